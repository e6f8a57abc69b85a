"""Kernels that turn a measured route into the order of its picks.

Measuring leaves the sorted locations in `route.picks`, and its choices in `route.trace`. Tracing
writes the locations to `route.tour` in walking order. For an exact route it first recovers the
edges that the dynamic programme chose, which form an Eulerian graph, and then walks them all.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import int64, kernel, subroutine
from stowline.problems.picking.kernels.records import (
    NUM_CLASSES,
    NUM_WAYS,
    AisleWays,
    PartialTours,
    ProblemData,
    Route,
    RoutingMethod,
)
from stowline.problems.picking.kernels.route_length import (
    is_depot_a_pick,
    mark_location,
    measure_polished_route,
    walk_aisle,
)


class TourClass(IntEnum):
    """The index of each field of `PartialTours`."""

    ODD = 0
    FRONT = 1
    BACK = 2
    JOINED = 3
    APART = 4


class Way(IntEnum):
    """The index of each field of `AisleWays`."""

    THROUGH = 0
    TWICE = 1
    FROM_FRONT = 2
    FROM_BACK = 3
    SPLIT = 4


# An aisle has two ends: node 2 × aisle at the front, and the next node at the back.
# Arcs 2k and 2k + 1 are one edge in its two directions.
ARC = np.dtype(
    [
        ("head", np.int64),  # It is the node that the arc leads to.
        ("sibling", np.int64),  # It is the next arc out of the same node, or -1.
        ("start", np.int64),  # It passes the picks in range(start, stop, step).
        ("stop", np.int64),
        ("step", np.int64),
        ("used", np.bool_),
    ],
    align=True,
)
ARCS_PER_AISLE = 12  # There are at most two edges in an aisle, and four to the next.


def _resulting_classes(tour_class: TourClass, way: Way) -> np.ndarray:
    """Return which classes of partial tour can result from walking an aisle in one way."""
    tours = PartialTours(*(0.0 if other == tour_class else np.inf for other in TourClass))
    ways = AisleWays(*(0.0 if other == way else np.inf for other in Way))
    return np.isfinite(walk_aisle(tours, ways))


# Its axes are the class before an aisle, the way through the aisle, and the class after it.
LEADS_TO = np.array([[_resulting_classes(before, way) for way in Way] for before in TourClass])
# Sets of classes have a bit for each. A tour of one of these classes is complete.
COMPLETE_CLASSES = 1 << TourClass.FRONT | 1 << TourClass.BACK | 1 << TourClass.JOINED
# By class, these are the edges from the previous aisle along the front and along the back.
CROSSINGS = np.array([(1, 1), (2, 0), (0, 2), (2, 2), (2, 2)])


class Graph(NamedTuple):
    """Scratch space for one route at a time."""

    arcs: np.ndarray
    first_arc: np.ndarray  # (nodes,): -1 for a node without arcs
    path: np.ndarray  # It is a stack of arcs.
    bounds: np.ndarray  # It says where each visited aisle's picks begin.
    rank_of: np.ndarray  # (locations,): each one's place in the tour

    @classmethod
    def allocate(cls, data: ProblemData) -> "Graph":
        """Return scratch space that is large enough for any route."""
        num_aisles = len(data.aisle_x)
        return cls(
            arcs=np.zeros(ARCS_PER_AISLE * num_aisles, ARC),
            first_arc=np.zeros(2 * num_aisles, np.int64),
            path=np.zeros(ARCS_PER_AISLE * num_aisles, np.int64),
            bounds=np.zeros(num_aisles + 1, np.int64),
            rank_of=np.zeros(len(data.depth), np.int64),
        )


@kernel
def rank_stops(
    data: ProblemData,
    route: Route,
    graph: Graph,
    locations: np.ndarray,
    starts: np.ndarray,
    ranks: np.ndarray,
) -> None:
    """Fill in `ranks` with each stop's place in its cart's route, counted from the depot.

    `locations` and `ranks` are (stops,). `starts` is (carts + 1,), and says where each cart begins.
    """
    for cart in range(len(starts) - 1):
        num_picks = starts[cart + 1] - starts[cart]
        adds_depot = is_depot_a_pick(data)
        for stop in range(starts[cart], starts[cart + 1]):
            mark_location(route, locations[stop])
            if locations[stop] == data.depot:
                adds_depot = False
        if adds_depot:
            num_picks += 1
        measure_polished_route(data, route)  # In several blocks, this already leaves a tour.
        if data.routing == RoutingMethod.EXACT:
            _trace_exact(data, route, graph, num_picks)
        elif data.routing != RoutingMethod.INSERTION:
            _trace_rule(data, route, graph.bounds, num_picks)
        for rank in range(num_picks):
            graph.rank_of[route.tour[rank]] = rank
        depot_rank = graph.rank_of[data.depot] if is_depot_a_pick(data) else 0
        for stop in range(starts[cart], starts[cart + 1]):
            ranks[stop] = (graph.rank_of[locations[stop]] - depot_rank) % num_picks


@subroutine
def _append(route: Route, placed: int, start: int, stop: int, step: int) -> int:
    """Add the picks in range(start, stop, step) to the tour, and return its new size."""
    for pick in range(start, stop, step):
        route.tour[placed] = route.picks[pick]
        placed += 1
    return placed


@subroutine
def _trace_exact(data: ProblemData, route: Route, graph: Graph, num_picks: int) -> None:
    """Trace Ratliff and Rosenthal's programme back into edges, and follow them all."""
    first = int64(data.aisle[route.picks[0]])
    last = int64(data.aisle[route.picks[num_picks - 1]])
    if first == last:
        _append(route, 0, 0, num_picks, 1)
        return
    graph.first_arc.fill(-1)
    allowed = COMPLETE_CLASSES
    num_arcs = 0
    start = num_picks
    for aisle in range(last, first - 1, -1):
        end = start
        while start and data.aisle[route.picks[start - 1]] == aisle:
            start -= 1
        before, way = _best_step(route, aisle, allowed)
        num_arcs = _add_aisle(data, route, graph, num_arcs, aisle, way, (start, end))
        if aisle > first:
            for side in range(2):
                node = 2 * aisle + side
                for _ in range(CROSSINGS[before, side]):
                    num_arcs = _add_edge(graph, num_arcs, node, node - 2, 0, 0)
        allowed = 1 << before
        # A tour that touched both ends of the previous aisle may have gone on along only one.
        if before in (TourClass.FRONT.value, TourClass.BACK.value):
            allowed |= 1 << TourClass.JOINED.value
    _follow_edges(route, graph)


@subroutine
def _best_step(route: Route, aisle: int, allowed: int) -> tuple[int, int]:
    """Return the class before an aisle and the way through it that best reach an allowed class."""
    trace = route.trace[aisle]
    best = (0, 0)
    least = np.inf
    for before in range(NUM_CLASSES):
        for way in range(NUM_WAYS):
            length = trace.tours[before] + trace.ways[way]
            for after in range(NUM_CLASSES):
                is_allowed = allowed >> after & 1
                if is_allowed and LEADS_TO[before, way, after] and length < least:
                    best = (before, way)
                    least = length
    return best


@subroutine
def _add_aisle(
    data: ProblemData,
    route: Route,
    graph: Graph,
    num_arcs: int,
    aisle: int,
    way: int,
    picks: tuple[int, int],
) -> int:
    """Add the edges that pass a range of picks in one aisle, and return the number of arcs."""
    start, end = picks
    front = 2 * aisle
    back = front + 1
    if way in (Way.THROUGH.value, Way.TWICE.value):
        num_arcs = _add_edge(graph, num_arcs, front, back, start, end)
        return _add_edge(graph, num_arcs, front, back, 0, 0) if way == Way.TWICE else num_arcs
    cut = end if way == Way.FROM_FRONT else start
    if way == Way.SPLIT and start < end:
        cut = _after_largest_gap(data, route, start, end, with_ends=False)
    if start < cut:
        num_arcs = _add_edge(graph, num_arcs, front, front, start, cut)
    if cut < end:
        num_arcs = _add_edge(graph, num_arcs, back, back, cut, end)
    return num_arcs


@subroutine
def _add_edge(graph: Graph, num_arcs: int, tail: int, head: int, start: int, end: int) -> int:
    """Add an edge that passes the picks from `start` to `end`, and return the number of arcs."""
    _set_arc(graph, num_arcs, tail, head, start, end, 1)
    _set_arc(graph, num_arcs + 1, head, tail, end - 1, start - 1, -1)
    return num_arcs + 2


@subroutine
def _set_arc(
    graph: Graph, number: int, tail: int, head: int, start: int, stop: int, step: int
) -> None:
    arc = graph.arcs[number]
    arc.head = head
    arc.sibling = graph.first_arc[tail]
    arc.start = start
    arc.stop = stop
    arc.step = step
    arc.used = False
    graph.first_arc[tail] = number


@subroutine
def _follow_edges(route: Route, graph: Graph) -> None:
    """Walk every edge once, by Hierholzer's algorithm. The first edge always passes a pick."""
    origin = graph.arcs[0].head
    path_size = 0
    placed = 0
    while True:
        node = graph.arcs[graph.path[path_size - 1]].head if path_size else origin
        number = graph.first_arc[node]
        if number >= 0:
            graph.first_arc[node] = graph.arcs[number].sibling
            if not graph.arcs[number].used:
                graph.arcs[number ^ 1].used = True
                graph.path[path_size] = number
                path_size += 1
        elif path_size:
            path_size -= 1
            back = graph.arcs[graph.path[path_size] ^ 1]
            placed = _append(route, placed, back.start, back.stop, back.step)
        else:
            return


@subroutine
def _after_largest_gap(
    data: ProblemData, route: Route, start: int, end: int, with_ends: bool
) -> int:
    """Return the pick behind an aisle's largest gap. The gaps at its ends may count too."""
    previous = 0.0 if with_ends else data.depth[route.picks[start]]
    cut = start
    largest = -1.0
    for pick in range(start, end):
        depth = data.depth[route.picks[pick]]
        if depth - previous > largest:
            cut = pick
            largest = depth - previous
        previous = depth
    return end if with_ends and data.cross_aisles[-1] - previous > largest else cut


@subroutine
def _trace_rule(data: ProblemData, route: Route, bounds: np.ndarray, num_picks: int) -> None:
    """Order the picks as a routing rule prescribes."""
    num_aisles = 0
    for pick in range(num_picks):
        if not pick or data.aisle[route.picks[pick]] != data.aisle[route.picks[pick - 1]]:
            bounds[num_aisles] = pick
            num_aisles += 1
    bounds[num_aisles] = num_picks
    is_loop = data.routing in (RoutingMethod.MIDPOINT.value, RoutingMethod.LARGEST_GAP.value)
    if is_loop and num_aisles > 1:
        _trace_loop(data, route, bounds, num_aisles)
        return
    from_back = False
    for aisle in range(num_aisles - 1, -1, -1):
        start = bounds[aisle]
        end = bounds[aisle + 1]
        if data.routing == RoutingMethod.S_SHAPE:
            from_back = aisle % 2 == 1
        elif data.routing == RoutingMethod.COMBINED and num_aisles > 1:
            # Going backwards, `from_back` still holds the end at which this aisle is left.
            trace = route.trace[data.aisle[route.picks[start]]]
            is_crossed = trace.crosses_to_back if from_back else trace.crosses_to_front
            from_back = from_back != is_crossed
        if from_back:
            _append(route, start, end - 1, start - 1, -1)
        else:
            _append(route, start, start, end, 1)


@subroutine
def _trace_loop(data: ProblemData, route: Route, bounds: np.ndarray, num_aisles: int) -> None:
    """Go up the first aisle, along the back, down the last aisle, and home along the front."""
    depot_aisle = data.aisle[data.depot]
    placed = 0
    for aisle in range(num_aisles - 2, 0, -1):
        if data.aisle[route.picks[bounds[aisle]]] < depot_aisle:  # It is passed on the way out.
            cut = _first_from_back(data, route, bounds, aisle)
            placed = _append(route, placed, bounds[aisle], cut, 1)
    placed = _append(route, placed, 0, bounds[1], 1)
    for aisle in range(1, num_aisles - 1):
        cut = _first_from_back(data, route, bounds, aisle)
        placed = _append(route, placed, bounds[aisle + 1] - 1, cut - 1, -1)
    placed = _append(route, placed, bounds[num_aisles] - 1, bounds[num_aisles - 1] - 1, -1)
    for aisle in range(num_aisles - 2, 0, -1):
        if data.aisle[route.picks[bounds[aisle]]] >= depot_aisle:
            cut = _first_from_back(data, route, bounds, aisle)
            placed = _append(route, placed, bounds[aisle], cut, 1)


@subroutine
def _first_from_back(data: ProblemData, route: Route, bounds: np.ndarray, aisle: int) -> int:
    """Return the first of an aisle's picks that is reached from the back."""
    pick = bounds[aisle]
    end = bounds[aisle + 1]
    if data.routing == RoutingMethod.LARGEST_GAP:
        return _after_largest_gap(data, route, pick, end, with_ends=True)
    while pick < end and data.depth[route.picks[pick]] <= data.cross_aisles[-1] / 2:
        pick += 1
    return pick
