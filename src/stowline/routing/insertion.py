"""Farthest insertion over a whole map: the plan that a partial tour starts from."""

import numpy as np

from stowline.jit.decorators import inline, kernel, subroutine
from stowline.routing.graphs import FORWARD, Graph, Graphs, distance, graph_of, is_beyond
from stowline.routing.metrics import MATRIX

INSERTED = -1.0
BLOCK = 64  # cities whose largest gap is kept together, so that the farthest is quick to find
CROWD = 64  # With this many cities at one reach, a duplicate skips the scans of its surroundings.


def farthest_insertion(graphs: Graphs, slots: np.ndarray) -> None:
    cities = graphs.plan.shape[1]
    _plan(
        graphs, slots, np.empty(cities, np.int32), np.empty(cities), np.empty(cities // BLOCK + 1)
    )


@kernel
def _plan(
    graphs: Graphs, slots: np.ndarray, before: np.ndarray, gaps: np.ndarray, peaks: np.ndarray
) -> None:
    for slot in slots:
        graph, after = graph_of(graphs, slot), graphs.plan[slot]
        first, last = graphs.ends[slot, 0], graphs.ends[slot, 1]
        after[first] = before[first] = last
        after[last] = before[last] = first
        gaps.fill(np.inf)
        for end in (first, last):
            _close_gaps(graph, end, np.inf, gaps, peaks)
        for _ in range(graph.size - (1 if first == last else 2)):
            city = _farthest(graph, gaps, peaks)
            # An open route has no edge from its last city back to its first.
            barred = -1 if first == last else last
            twin = _twin_in_crowd(graph, city, barred, gaps)
            left = twin if twin >= 0 else _cheapest_edge(graph, city, barred, after, before, gaps)
            right = after[left]
            after[left] = before[right] = city
            before[city], after[city] = left, right
            if twin >= 0:
                gaps[city] = INSERTED
                _update_peak(graph, city // BLOCK, gaps, peaks)
            else:
                _close_gaps(graph, city, gaps[city], gaps, peaks)


@subroutine
def _twin_in_crowd(graph: Graph, city: int, barred: int, gaps: np.ndarray) -> int:
    """Return an inserted city at the same spot if many may stand there, and otherwise -1.

    Once the farthest city has no gap, no gap is left to close, and a twin's side is a free place.
    """
    if graph.metric == MATRIX or gaps[city] > 0:
        return -1
    low = max(0, city - CROWD)
    high = min(graph.size - 1, city + CROWD)
    if graph.reach[low] != graph.reach[city] and graph.reach[high] != graph.reach[city]:
        return -1
    for other in range(city - 1, low - 1, -1):
        if other != barred and gaps[other] == INSERTED and distance(graph, other, city) == 0:
            return other
    return -1


@inline
def _around(graph: Graph, city: int, radius: float) -> tuple[int, int]:
    """A range of city numbers that holds all cities within `radius`."""
    if graph.metric == MATRIX:
        return 0, graph.size
    low, high = city, city + 1
    while low > 0 and not is_beyond(graph, city, low - 1, radius):
        low -= 1
    while high < graph.size and not is_beyond(graph, city, high, radius):
        high += 1
    return low, high


@subroutine
def _farthest(graph: Graph, gaps: np.ndarray, peaks: np.ndarray) -> int:
    block = 0
    for other in range((graph.size - 1) // BLOCK + 1):
        if peaks[other] > peaks[block]:
            block = other
    city = block * BLOCK
    while gaps[city] < peaks[block]:
        city += 1
    return city


@subroutine
def _cheapest_edge(
    graph: Graph, city: int, last: int, after: np.ndarray, before: np.ndarray, gaps: np.ndarray
) -> int:
    """The city after which `city` adds least, among edges that touch a city within three gaps."""
    best, cheapest = 0, np.inf
    radius = np.inf if graph.metric == MATRIX else 3 * gaps[city]
    low, high = _around(graph, city, radius)
    for other in range(low, high):
        if gaps[other] == INSERTED and distance(graph, other, city) <= radius:
            for side in range(2):
                left = before[other] if side else other
                right = after[left]
                added = distance(graph, left, city) + distance(graph, city, right)
                added -= distance(graph, left, right)
                if added < cheapest and left != last:
                    best, cheapest = left, added
    return best


@subroutine
def _close_gaps(
    graph: Graph, city: int, widest: float, gaps: np.ndarray, peaks: np.ndarray
) -> None:
    """Update each city's gap to the tour, now that `city` is in it."""
    low, high = _around(graph, city, widest)
    gaps[city] = INSERTED
    for other in range(low, high):
        if gaps[other] > 0:
            gap = distance(graph, city, other)
            if graph.metric == MATRIX:
                gap = min(gap, distance(graph, other, city))
            gaps[other] = min(gaps[other], gap)
    for block in range(low // BLOCK, (high - 1) // BLOCK + 1):
        _update_peak(graph, block, gaps, peaks)


@inline
def _update_peak(graph: Graph, block: int, gaps: np.ndarray, peaks: np.ndarray) -> None:
    peak = INSERTED
    for other in range(block * BLOCK, min(graph.size, (block + 1) * BLOCK)):
        peak = max(peak, gaps[other])
    peaks[block] = peak


@kernel
def follow_links(links: np.ndarray, first: int, order: np.ndarray) -> None:
    city = first
    for at in range(len(order)):
        order[at] = city
        city = links[FORWARD, city]
