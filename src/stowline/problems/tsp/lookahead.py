"""What a candidate would do to the plan: three quick ways to finish the tour after it.

They work on a window: the tour's end (stop 0), the next cities of the plan (stops 1 to `count`)
and the city after those (the anchor, stop `count` + 1), which stays where it is. A candidate
from farther along the plan is pulled in as one more stop. The window's size bounds the work, so
a step costs the same on any map.
"""

from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import inline, subroutine
from stowline.problems.tsp.tour import Tour
from stowline.routing.graphs import Graph, directed_distance

WINDOW = 19
STOPS = WINDOW + 3
SHIFT, REVERSAL, REINSERTION = range(3)
WAYS = 3


class Window(NamedTuple):
    cities: np.ndarray  # the city at each stop
    cost: np.ndarray  # (stops, stops), in the direction of growth
    orders: np.ndarray  # (ways, stops): the candidate, the other stops, the anchor
    waiting: np.ndarray  # scratch for farthest insertion
    gaps: np.ndarray


def blank_window() -> Window:
    stops = np.zeros(STOPS, np.int64)
    orders = np.zeros((WAYS, STOPS), np.int64)
    return Window(stops, np.zeros((STOPS, STOPS)), orders, stops.copy(), np.zeros(STOPS))


@subroutine
def open_window(graph: Graph, tour: Tour, side: int, window: Window) -> float:
    """Load the stops ahead of one end, and return the plan's length through them."""
    count = min(WINDOW, tour.left[0])
    city, length = tour.ends[side], 0.0
    for stop in range(count + 2):
        _add_stop(graph, side, window, stop, city)
        city = tour.links[side, city]
        if stop:
            length += window.cost[stop - 1, stop]
    return length


@inline
def _add_stop(graph: Graph, side: int, window: Window, stop: int, city: int) -> None:
    window.cities[stop] = city
    for other in range(stop):
        window.cost[stop, other] = directed_distance(graph, side, city, window.cities[other])
        window.cost[other, stop] = directed_distance(graph, side, window.cities[other], city)


@subroutine
def complete(graph: Graph, tour: Tour, side: int, window: Window, city: int) -> tuple[int, float]:
    """Fill in `orders` for a candidate. Returns their length, and the saving beyond the window."""
    count = min(WINDOW, tour.left[0])
    stop = 1
    while stop <= count + 1 and window.cities[stop] != city:
        stop += 1
    saved = 0.0
    if stop == count + 1:  # the anchor itself: it joins the window, and the next city anchors
        _add_stop(graph, side, window, stop + 1, tour.links[side, city])
        saved = window.cost[stop, stop + 1]
        count += 1
    if stop <= count:
        _shift(window.cost, count, stop, window.orders[SHIFT])
        _reverse(count, stop, window.orders[REVERSAL])
    else:
        _add_stop(graph, side, window, stop, city)
        before, after = tour.links[1 - side, city], tour.links[side, city]
        saved = directed_distance(graph, side, before, city) + directed_distance(
            graph, side, city, after
        )
        saved -= directed_distance(graph, side, before, after)
        count += 1
        for at in range(count + 1):
            window.orders[SHIFT, at] = window.orders[REVERSAL, at] = at if at else stop
    _reinsert(window, count, window.orders[SHIFT], window.orders[REINSERTION])
    return count + 1, saved


@subroutine
def reinserted_length(tour: Tour, window: Window) -> float:
    """The length through an open window, if all its cities are inserted anew."""
    count, stops, order = (
        min(WINDOW, tour.left[0]) + 1,
        window.orders[SHIFT],
        window.orders[REINSERTION],
    )
    for stop in range(count + 1):
        stops[stop] = stop
    _reinsert(window, count, stops, order)
    return length_of(window.cost, order, count + 1)


@inline
def length_of(cost: np.ndarray, order: np.ndarray, stops: int) -> float:
    length = cost[0, order[0]]
    for at in range(1, stops):
        length += cost[order[at - 1], order[at]]
    return length


@inline
def _shift(cost: np.ndarray, count: int, stop: int, order: np.ndarray) -> None:
    """Bring the best stretch of the plan that begins at `stop` to the front."""
    last, cheapest = stop, np.inf
    for end in range(stop, count + 1):
        change = cost[end, 1] + cost[stop - 1, end + 1] - cost[end, end + 1]
        if change < cheapest:
            last, cheapest = end, change
    moved = last - stop + 1
    for at in range(count + 1):
        order[at] = stop + at if at < moved else at + 1 - (moved if at < last else 0)


@inline
def _reverse(count: int, stop: int, order: np.ndarray) -> None:
    """Walk the plan backward from `stop`, then go on after it."""
    for at in range(count + 1):
        order[at] = stop - at if at < stop else at + 1


@subroutine
def _reinsert(window: Window, count: int, stops: np.ndarray, order: np.ndarray) -> None:
    """Farthest insertion of the other `stops` between the candidate and the anchor."""
    cost, waiting, gaps = window.cost, window.waiting, window.gaps
    order[0], order[1] = stops[0], stops[count]
    for at in range(count - 1):
        waiting[at], gaps[at] = stops[at + 1], cost[order[1], stops[at + 1]]
    newest = order[0]
    for placed in range(2, count + 1):
        left, farthest, widest = count + 1 - placed, 0, -1.0
        for at in range(left):
            gap = gaps[at] = min(gaps[at], cost[newest, waiting[at]])
            if gap > widest:
                farthest, widest = at, gap
        newest = waiting[farthest]
        waiting[farthest], gaps[farthest] = waiting[left - 1], gaps[left - 1]
        best, cheapest = 1, np.inf
        for at in range(1, placed):
            before, after = order[at - 1], order[at]
            added = cost[before, newest] + cost[newest, after] - cost[before, after]
            if added < cheapest:
                best, cheapest = at, added
        for at in range(placed, best, -1):
            order[at] = order[at - 1]
        order[best] = newest
