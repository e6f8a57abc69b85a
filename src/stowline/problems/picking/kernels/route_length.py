"""The length of one cart's route, under each routing method.

A caller marks the locations to visit, and then calls `measure_route`. The marks are bits, which
sorts the picks and merges repeated ones at almost no cost.

Exact routing is Ratliff and Rosenthal's (1983) dynamic programme. It sweeps over the aisles from
left to right and keeps the shortest partial tour of each class, alternating between `walk_aisle`
and `walk_to_next_aisle`.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from stowline.jit.decorators import inline, int64, kernel, outlined, subroutine
from stowline.problems.picking.kernels.polishing import polish
from stowline.problems.picking.kernels.records import (
    NUM_CLASSES,
    NUM_WAYS,
    AisleWays,
    PartialTours,
    ProblemData,
    Route,
    RoutingMethod,
    index,
)


@kernel
def measure_tour(data: ProblemData, route: Route, tour: np.ndarray, lengths: np.ndarray) -> None:
    """Write each cart's length into `lengths`, at the 0 that follows its orders in `tour`."""
    for position, order in enumerate(tour):
        if order:
            mark_order(data, route, order)
        elif position > 0 and tour[position - 1]:
            lengths[position] = measure_route(data, route)


@inline
def mark_location(route: Route, location: int) -> None:
    """Add a location to the route."""
    route.marked[index(location) >> index(6)] |= np.uint64(1) << np.uint64(location & 63)


@inline
def mark_order(data: ProblemData, route: Route, order: int) -> None:
    """Add the locations of an order's lines to the route."""
    start = int64(data.first_line[index(order)])
    stop = int64(data.first_line[index(order + 1)])
    for line in range(start, stop):
        mark_location(route, data.line_location[index(line)])


@inline
def mark_orders(data: ProblemData, route: Route, order: int, next_order: np.ndarray) -> None:
    """Add the locations of the linked list that begins with `order` to the route."""
    while order:
        mark_order(data, route, order)
        order = int64(next_order[index(order)])


@inline
def is_depot_a_pick(data: ProblemData) -> bool:
    """Return whether the routing method treats the depot like any other location of the route."""
    is_exact = data.routing == RoutingMethod.EXACT
    return is_exact or data.routing == RoutingMethod.INSERTION


@subroutine
def measure_route(data: ProblemData, route: Route) -> float:
    """Return the length of the route through the marked locations, and clear the marks."""
    if is_depot_a_pick(data):
        mark_location(route, data.depot)
    num_picks = _list_picks(route)
    if data.routing == RoutingMethod.EXACT:
        return data.approach + _exact_length(data, route, num_picks)
    if data.routing == RoutingMethod.INSERTION:
        return data.approach + _insertion_length(data, route, num_picks)
    return data.approach + _rule_length(data, route, num_picks)


@inline
def _list_picks(route: Route) -> int:
    """Move the marked locations to `route.picks`, and return their number."""
    num_picks = 0
    for word in range(len(route.marked)):
        bits = route.marked[word]
        route.marked[word] = 0
        while bits:
            route.picks[index(num_picks)] = 64 * word + int64(trailing_zeros(bits))
            bits &= bits - np.uint64(1)  # This clears the lowest bit.
            num_picks += 1
    return num_picks


@inline
def _exact_length(data: ProblemData, route: Route, num_picks: int) -> float:
    """Return the length of the shortest route in a single block."""
    first_pick = route.picks[0]
    last_pick = route.picks[index(num_picks - 1)]
    first_aisle = int64(data.aisle[first_pick])
    last_aisle = int64(data.aisle[last_pick])
    if first_aisle == last_aisle:
        return 2 * (data.depth[last_pick] - data.depth[first_pick])
    tours = PartialTours(odd=np.inf, front=0.0, back=0.0, joined=np.inf, apart=0.0)
    next_pick = 0
    for aisle in range(first_aisle, last_aisle + 1):
        ways, next_pick = _aisle_ways(data, route, aisle, next_pick, num_picks)
        if aisle > first_aisle:
            width = data.aisle_x[index(aisle)] - data.aisle_x[index(aisle - 1)]
            tours = walk_to_next_aisle(tours, width)
        trace = route.trace[index(aisle)]
        for tour_class in range(NUM_CLASSES):
            trace.tours[tour_class] = tours[tour_class]
        for way in range(NUM_WAYS):
            trace.ways[way] = ways[way]
        tours = walk_aisle(tours, ways)
    return min(min(tours.front, tours.back), tours.joined)


@inline
def _aisle_ways(
    data: ProblemData, route: Route, aisle: int, start: int, num_picks: int
) -> tuple[AisleWays, int]:
    """Return the ways through an aisle whose picks begin at `start`, and where those picks end."""
    length = data.aisle_length[index(aisle)]
    nearest = 0.0
    deepest = 0.0
    largest_gap = 0.0
    end = start
    while end < num_picks and data.aisle[route.picks[index(end)]] == aisle:
        depth = data.depth[route.picks[index(end)]]
        if end == start:
            nearest = depth
        else:
            largest_gap = max(largest_gap, depth - deepest)
        deepest = depth
        end += 1
    if end == start:
        return AisleWays(length, 2 * length, 0.0, 0.0, 0.0), end
    ways = AisleWays(
        through=length,
        twice=2 * length,
        from_front=2 * deepest,
        from_back=2 * (length - nearest),
        split=2 * (length - largest_gap),
    )
    return ways, end


@inline
def walk_to_next_aisle(tours: PartialTours, width: float) -> PartialTours:
    """Return the partial tours extended along the cross aisles to an aisle `width` away."""
    two_edges = 2 * width
    return PartialTours(
        odd=tours.odd + two_edges,
        front=min(tours.front, tours.joined) + two_edges,
        back=min(tours.back, tours.joined) + two_edges,
        joined=tours.joined + 2 * two_edges,
        apart=tours.apart + 2 * two_edges,
    )


@inline
def walk_aisle(tours: PartialTours, ways: AisleWays) -> PartialTours:
    """Return the partial tours extended by the best way to collect an aisle's picks."""
    even = min(min(tours.front, tours.back), min(tours.joined, tours.apart))
    # These ways turn back in the aisle, so they neither join its ends nor change their parity.
    turning = min(min(ways.from_front, ways.from_back), ways.split)
    front_and_new_back = tours.front + min(ways.from_back, ways.split)
    back_and_new_front = tours.back + min(ways.from_front, ways.split)
    return PartialTours(
        odd=min(even + ways.through, tours.odd + turning),
        front=tours.front + ways.from_front,
        back=tours.back + ways.from_back,
        joined=min(min(tours.odd + ways.through, even + ways.twice), tours.joined + turning),
        apart=min(min(front_and_new_back, back_and_new_front), tours.apart + turning),
    )


@inline
def _rule_length(data: ProblemData, route: Route, num_picks: int) -> float:
    """Return the length of the route that a routing rule prescribes."""
    aisle_length = data.cross_aisles[-1]
    # These are the distances walked in aisles so far, for a picker who is now at either end. Only
    # combined routing has a choice; the other rules add up their whole distance in the first.
    to_front = 0.0
    to_back = np.inf
    num_aisles = 0
    start = 0
    while start < num_picks:
        end, deepest, gap = _scan_aisle(data, route, start, num_picks)
        num_aisles += 1
        is_first = start == 0
        is_last = end == num_picks
        if data.routing == RoutingMethod.RETURN or (is_first and is_last):
            to_front += 2 * deepest
        elif data.routing == RoutingMethod.S_SHAPE:
            to_front += 2 * deepest if is_last and num_aisles % 2 == 1 else aisle_length
        elif data.routing == RoutingMethod.COMBINED:
            stay_front = to_front + 2 * deepest
            stay_back = to_back + 2 * (aisle_length - data.depth[route.picks[start]])
            cross_to_front = to_back + aisle_length
            cross_to_back = to_front + aisle_length
            trace = route.trace[data.aisle[route.picks[start]]]
            trace.crosses_to_front = cross_to_front < stay_front
            trace.crosses_to_back = cross_to_back < stay_back
            to_front = min(stay_front, cross_to_front)
            to_back = min(stay_back, cross_to_back)
        else:
            to_front += aisle_length if is_first or is_last else 2 * (aisle_length - gap)
        start = end
    depot_x = data.aisle_x[data.aisle[data.depot]]
    leftmost = min(depot_x, data.aisle_x[data.aisle[route.picks[0]]])
    rightmost = max(depot_x, data.aisle_x[data.aisle[route.picks[num_picks - 1]]])
    return to_front + 2 * (rightmost - leftmost + data.depth[data.depot])


@inline
def _scan_aisle(
    data: ProblemData, route: Route, start: int, num_picks: int
) -> tuple[int, float, float]:
    """Return where the aisle of the pick at `start` ends, its deepest pick, and the gap left out.

    That gap is the largest one under largest-gap routing, and otherwise the one at the midpoint.
    """
    aisle = data.aisle[route.picks[start]]
    deepest = 0.0
    gap = 0.0
    end = start
    while end < num_picks and data.aisle[route.picks[end]] == aisle:
        depth = data.depth[route.picks[end]]
        gap = _gap_left_out(data, gap, deepest, depth)
        deepest = depth
        end += 1
    return end, deepest, _gap_left_out(data, gap, deepest, data.cross_aisles[-1])


@inline
def _gap_left_out(data: ProblemData, gap: float, low: float, high: float) -> float:
    """Choose between the `gap` so far and the next one, which runs from depth `low` to `high`."""
    if data.routing == RoutingMethod.LARGEST_GAP:
        return max(gap, high - low)
    return high - low if low <= data.cross_aisles[-1] / 2 else gap


@inline
def _distance(data: ProblemData, origin: int, destination: int) -> float:
    """Return the length of the shortest way between two locations."""
    origin_depth = data.depth[origin]
    destination_depth = data.depth[destination]
    if data.aisle[origin] == data.aisle[destination]:
        return abs(origin_depth - destination_depth)
    in_aisles = np.inf
    for cross_aisle in data.cross_aisles:
        by_this_one = abs(origin_depth - cross_aisle) + abs(destination_depth - cross_aisle)
        in_aisles = min(in_aisles, by_this_one)
    return in_aisles + abs(data.aisle_x[data.aisle[origin]] - data.aisle_x[data.aisle[destination]])


@subroutine
def _insertion_length(data: ProblemData, route: Route, num_picks: int) -> float:
    """Build a quick tour through several blocks in `route.tour`, and return its length."""
    # The tour repeats its first location at its end.
    route.tour[0] = route.picks[0]
    route.tour[1] = route.picks[0]
    num_placed = 1
    length = 0.0
    stride = 1
    while stride < num_picks:
        stride *= 2
    # Picks that lie far apart go in first and give an outline, as in farthest insertion.
    while stride > 1:
        for pick in range(stride // 2, num_picks, stride):
            length += _insert(data, route.tour, num_placed, route.picks[pick])
            num_placed += 1
        stride //= 2
    return length


@outlined
def measure_polished_route(data: ProblemData, route: Route) -> float:
    """Do what `measure_route` does, and shorten a quick tour in `route.tour` by `data.descents`.

    The rules do without it, which keeps their kernels quick to compile.
    """
    if data.descents == 0:
        return measure_route(data, route)
    mark_location(route, data.depot)
    num_picks = _list_picks(route)
    quick_length = _insertion_length(data, route, num_picks)
    if num_picks > len(route.distances):
        return data.approach + quick_length
    for one in range(num_picks):
        for other in range(one + 1):
            length = _distance(data, route.tour[one], route.tour[other])
            route.distances[one, other] = length
            route.distances[other, one] = length
    best = route.orders[0, : num_picks + 1]
    length = polish(route.distances, best, route.orders[1, : num_picks + 1], data.descents)
    for position in range(num_picks):
        best[position] = route.tour[best[position]]
    for position in range(num_picks):
        route.tour[position] = best[position]
    return data.approach + length


@inline
def _insert(data: ProblemData, tour: np.ndarray, num_placed: int, location: int) -> float:
    """Insert a location into a tour at the cheapest place, and return the added distance."""
    best_edge = 0
    least_added = np.inf
    inward = _distance(data, tour[0], location)
    for edge in range(num_placed):
        onward = _distance(data, location, tour[edge + 1])
        added = inward + onward - _distance(data, tour[edge], tour[edge + 1])
        if added < least_added:
            best_edge = edge
            least_added = added
        inward = onward
    for position in range(num_placed, best_edge, -1):
        tour[position + 1] = tour[position]
    tour[best_edge + 1] = location
    return least_added
