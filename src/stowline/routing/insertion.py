"""Farthest insertion over a whole map: the plan that a partial tour starts from."""

import numpy as np

from stowline.jit.decorators import inline, kernel, subroutine
from stowline.routing.maps import FORWARD, Map, Maps, beyond, distance, map_of
from stowline.routing.metrics import MATRIX

INSERTED = -1.0
BLOCK = 64  # cities whose largest gap is kept together, so that the farthest is quick to find
CROWD = 64  # With this many cities at one reach, a duplicate skips the scans of its surroundings.


def plan(maps: Maps, slots: np.ndarray) -> None:
    cities = maps.plan.shape[1]
    _plan(maps, slots, np.empty(cities, np.int32), np.empty(cities), np.empty(cities // BLOCK + 1))


@kernel
def _plan(
    maps: Maps, slots: np.ndarray, before: np.ndarray, gaps: np.ndarray, peaks: np.ndarray
) -> None:
    for slot in slots:
        land, after = map_of(maps, slot), maps.plan[slot]
        first, last = maps.ends[slot, 0], maps.ends[slot, 1]
        after[first] = before[first] = last
        after[last] = before[last] = first
        gaps.fill(np.inf)
        for end in (first, last):
            _close_gaps(land, end, np.inf, gaps, peaks)
        for _ in range(land.size - (1 if first == last else 2)):
            city = _farthest(land, gaps, peaks)
            # An open route has no edge from its last city back to its first.
            barred = -1 if first == last else last
            twin = _twin_in_crowd(land, city, barred, gaps)
            left = twin if twin >= 0 else _cheapest_edge(land, city, barred, after, before, gaps)
            right = after[left]
            after[left] = before[right] = city
            before[city], after[city] = left, right
            if twin >= 0:
                gaps[city] = INSERTED
                _update_peak(land, city // BLOCK, gaps, peaks)
            else:
                _close_gaps(land, city, gaps[city], gaps, peaks)


@subroutine
def _twin_in_crowd(land: Map, city: int, barred: int, gaps: np.ndarray) -> int:
    """Return an inserted city at the same spot if many may stand there, and otherwise -1.

    Once the farthest city has no gap, no gap is left to close, and a twin's side is a free place.
    """
    if land.metric == MATRIX or gaps[city] > 0:
        return -1
    low = max(0, city - CROWD)
    high = min(land.size - 1, city + CROWD)
    if land.reach[low] != land.reach[city] and land.reach[high] != land.reach[city]:
        return -1
    for other in range(city - 1, low - 1, -1):
        if other != barred and gaps[other] == INSERTED and distance(land, other, city) == 0:
            return other
    return -1


@inline
def _around(land: Map, city: int, radius: float) -> tuple[int, int]:
    """A range of city numbers that holds all cities within `radius`."""
    if land.metric == MATRIX:
        return 0, land.size
    low, high = city, city + 1
    while low > 0 and not beyond(land, city, low - 1, radius):
        low -= 1
    while high < land.size and not beyond(land, city, high, radius):
        high += 1
    return low, high


@subroutine
def _farthest(land: Map, gaps: np.ndarray, peaks: np.ndarray) -> int:
    block = 0
    for other in range((land.size - 1) // BLOCK + 1):
        if peaks[other] > peaks[block]:
            block = other
    city = block * BLOCK
    while gaps[city] < peaks[block]:
        city += 1
    return city


@subroutine
def _cheapest_edge(
    land: Map, city: int, last: int, after: np.ndarray, before: np.ndarray, gaps: np.ndarray
) -> int:
    """The city after which `city` adds least, among edges that touch a city within three gaps."""
    best, cheapest = 0, np.inf
    radius = np.inf if land.metric == MATRIX else 3 * gaps[city]
    low, high = _around(land, city, radius)
    for other in range(low, high):
        if gaps[other] == INSERTED and distance(land, other, city) <= radius:
            for side in range(2):
                left = before[other] if side else other
                right = after[left]
                added = distance(land, left, city) + distance(land, city, right)
                added -= distance(land, left, right)
                if added < cheapest and left != last:
                    best, cheapest = left, added
    return best


@subroutine
def _close_gaps(land: Map, city: int, widest: float, gaps: np.ndarray, peaks: np.ndarray) -> None:
    """Update each city's gap to the tour, now that `city` is in it."""
    low, high = _around(land, city, widest)
    gaps[city] = INSERTED
    for other in range(low, high):
        if gaps[other] > 0:
            gap = distance(land, city, other)
            if land.metric == MATRIX:
                gap = min(gap, distance(land, other, city))
            gaps[other] = min(gaps[other], gap)
    for block in range(low // BLOCK, (high - 1) // BLOCK + 1):
        _update_peak(land, block, gaps, peaks)


@inline
def _update_peak(land: Map, block: int, gaps: np.ndarray, peaks: np.ndarray) -> None:
    peak = INSERTED
    for other in range(block * BLOCK, min(land.size, (block + 1) * BLOCK)):
        peak = max(peak, gaps[other])
    peaks[block] = peak


@kernel
def read_out(links: np.ndarray, first: int, order: np.ndarray) -> None:
    city = first
    for at in range(len(order)):
        order[at] = city
        city = links[FORWARD, city]
