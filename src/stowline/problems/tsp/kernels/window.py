"""Three quick ways to repair the plan when a candidate city is moved to its front.

They work on a window of the plan, whose places are called stops. Stop 0 is the tour's end, stops 1
to `count` are the plan's next cities, and stop `count` + 1 is the anchor, which stays where it is.
A candidate from farther along the plan is pulled in as one more stop. The window's size bounds the
work, so a step costs the same on an instance of any size.

An order lists stops. It begins with the candidate and ends with the anchor.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import inline, subroutine
from stowline.problems.tsp.kernels.tour import Tour, opposite
from stowline.routing.graphs import Graph, directed_distance

WINDOW_SIZE = 19
MAX_STOPS = WINDOW_SIZE + 3  # The other three are the end, the anchor and a candidate from afar.


class Repair(IntEnum):
    """The ways to order the window's other cities after a candidate."""

    SHIFT = 0  # It moves a segment that begins with the candidate to the front, as in Or-opt.
    REVERSAL = 1  # It reverses the plan up to the candidate, as in 2-opt.
    REINSERTION = 2  # It orders the cities anew by farthest insertion.


NUM_REPAIRS = len(Repair)


class Window(NamedTuple):
    """The stops ahead of one end of a tour. It is scratch space that all episodes share."""

    cities: np.ndarray  # (stops,): the city of each stop
    cost: np.ndarray  # (stops, stops): distances, in the direction of growth
    orders: np.ndarray  # (repairs, stops)
    waiting: np.ndarray  # (stops,): the stops that farthest insertion has yet to insert
    gaps: np.ndarray  # (stops,): the distance from the inserted stops to each waiting one

    @classmethod
    def allocate(cls) -> "Window":
        """Return an empty window."""
        return cls(
            cities=np.zeros(MAX_STOPS, np.int64),
            cost=np.zeros((MAX_STOPS, MAX_STOPS)),
            orders=np.zeros((NUM_REPAIRS, MAX_STOPS), np.int64),
            waiting=np.zeros(MAX_STOPS, np.int64),
            gaps=np.zeros(MAX_STOPS),
        )


@subroutine
def load_window(graph: Graph, tour: Tour, side: int, window: Window) -> float:
    """Load the stops ahead of one end, and return the plan's length through them."""
    count = min(WINDOW_SIZE, tour.num_unvisited[0])
    city = tour.ends[side]
    length = 0.0
    for stop in range(count + 2):
        _add_stop(graph, side, window, stop, city)
        city = tour.links[side, city]
        if stop > 0:
            length += window.cost[stop - 1, stop]
    return length


@subroutine
def repair_plan(
    graph: Graph, tour: Tour, side: int, window: Window, candidate: int
) -> tuple[int, float]:
    """Fill in a loaded window's `orders` for a candidate city.

    Return the number of stops in each order, and the length that leaves the plan beyond the window.
    """
    shifted = window.orders[Repair.SHIFT.value]
    reversed_order = window.orders[Repair.REVERSAL.value]
    count = min(WINDOW_SIZE, tour.num_unvisited[0])
    stop = 1
    while stop <= count + 1 and window.cities[stop] != candidate:
        stop += 1

    saving = 0.0
    if stop == count + 1:
        # The candidate is the anchor. It joins the window, and the next city becomes the anchor.
        _add_stop(graph, side, window, stop + 1, tour.links[side, candidate])
        saving = window.cost[stop, stop + 1]
        count += 1
    if stop <= count:
        _shift(window.cost, count, stop, shifted)
        _reverse(count, stop, reversed_order)
    else:
        # The candidate lies beyond the window, so the window's own cities can keep their order.
        _add_stop(graph, side, window, stop, candidate)
        saving = _removal_saving(graph, tour, side, candidate)
        count += 1
        for position in range(count + 1):
            shifted[position] = position
            reversed_order[position] = position
        shifted[0] = stop
        reversed_order[0] = stop
    _reinsert(window, count, shifted, window.orders[Repair.REINSERTION.value])
    return count + 1, saving


@subroutine
def reinserted_length(tour: Tour, window: Window) -> float:
    """Return the length through a loaded window if farthest insertion orders all its cities."""
    anchor = min(WINDOW_SIZE, tour.num_unvisited[0]) + 1
    stops = window.orders[Repair.SHIFT.value]  # It serves as scratch space here.
    order = window.orders[Repair.REINSERTION.value]
    for stop in range(anchor + 1):
        stops[stop] = stop
    _reinsert(window, anchor, stops, order)
    return order_length(window.cost, order, anchor + 1)


@inline
def order_length(cost: np.ndarray, order: np.ndarray, num_stops: int) -> float:
    """Return the length from the tour's end through the first `num_stops` stops of `order`."""
    length = cost[0, order[0]]
    for position in range(1, num_stops):
        length += cost[order[position - 1], order[position]]
    return length


@inline
def _add_stop(graph: Graph, side: int, window: Window, stop: int, city: int) -> None:
    window.cities[stop] = city
    for other in range(stop):
        window.cost[stop, other] = directed_distance(graph, side, city, window.cities[other])
        window.cost[other, stop] = directed_distance(graph, side, window.cities[other], city)


@inline
def _removal_saving(graph: Graph, tour: Tour, side: int, city: int) -> float:
    """Return how much shorter the plan is without `city`."""
    before = tour.links[opposite(side), city]
    after = tour.links[side, city]
    return (
        directed_distance(graph, side, before, city)
        + directed_distance(graph, side, city, after)
        - directed_distance(graph, side, before, after)
    )


@inline
def _shift(cost: np.ndarray, count: int, first: int, order: np.ndarray) -> None:
    """Bring the best segment of the plan that begins with the stop `first` to the front."""
    last = first
    cheapest = np.inf
    for stop in range(first, count + 1):
        # The segment is followed by stop 1, and the gap that it leaves is closed.
        change = cost[stop, 1] + cost[first - 1, stop + 1] - cost[stop, stop + 1]
        if change < cheapest:
            last = stop
            cheapest = change
    segment_size = last - first + 1
    for position in range(count + 1):
        if position < segment_size:
            order[position] = first + position
        elif position < last:
            order[position] = position + 1 - segment_size
        else:
            order[position] = position + 1


@inline
def _reverse(count: int, first: int, order: np.ndarray) -> None:
    """Go backward from the stop `first` to stop 1, and then on to the stops after `first`."""
    for position in range(count + 1):
        order[position] = first - position if position < first else position + 1


@subroutine
def _reinsert(window: Window, count: int, stops: np.ndarray, order: np.ndarray) -> None:
    """Order the stops between `stops[0]` and `stops[count]` by farthest insertion."""
    cost = window.cost
    waiting = window.waiting
    gaps = window.gaps
    anchor = stops[count]
    order[0] = stops[0]
    order[1] = anchor
    for index in range(count - 1):
        waiting[index] = stops[index + 1]
        gaps[index] = cost[anchor, stops[index + 1]]

    newest = order[0]
    for num_placed in range(2, count + 1):
        num_waiting = count + 1 - num_placed
        farthest = 0
        widest_gap = -1.0
        for index in range(num_waiting):
            gap = min(gaps[index], cost[newest, waiting[index]])
            gaps[index] = gap
            if gap > widest_gap:
                farthest = index
                widest_gap = gap
        newest = waiting[farthest]
        waiting[farthest] = waiting[num_waiting - 1]
        gaps[farthest] = gaps[num_waiting - 1]
        _insert_cheapest(cost, order, num_placed, newest)


@inline
def _insert_cheapest(cost: np.ndarray, order: np.ndarray, num_placed: int, stop: int) -> None:
    """Insert `stop` between the two placed stops where it adds least."""
    best_position = 1
    cheapest = np.inf
    for position in range(1, num_placed):
        before = order[position - 1]
        after = order[position]
        added = cost[before, stop] + cost[stop, after] - cost[before, after]
        if added < cheapest:
            best_position = position
            cheapest = added
    for position in range(num_placed, best_position, -1):
        order[position] = order[position - 1]
    order[best_position] = stop
