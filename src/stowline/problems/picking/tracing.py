"""Kernels that turn a measured route into the order of its picks.

Measuring leaves the sorted spots in `trolley.picks`. Tracing writes them to `trolley.tour`.
"""

from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import int64, kernel, subroutine
from stowline.problems.picking.floor import (
    BLOCKS,
    COMBINED,
    EXACT,
    LARGEST_GAP,
    MIDPOINT,
    S_SHAPE,
    Floor,
    Trolley,
    mark_spot,
)
from stowline.problems.picking.lengths import (
    BACK,
    FROM_FRONT,
    FRONT,
    JOINED,
    SPLIT,
    THROUGH,
    TWICE,
    Five,
    measure,
    walk_aisle,
)

# An aisle has two ends: node 2 × column at the front, and the next node at the back.
# Arcs 2k and 2k + 1 are one edge in its two directions.
ARC = np.dtype(
    [
        ("head", np.int64),  # the node that it leads to
        ("sibling", np.int64),  # the next arc out of the same node, or -1
        ("start", np.int64),  # It passes the picks in range(start, stop, step).
        ("stop", np.int64),
        ("step", np.int64),
        ("used", np.bool_),
    ],
    align=True,
)
ARCS_PER_COLUMN = 12  # two edges in the aisle, and four to the next
CLASSES = WAYS = 5


def _only(number: int) -> Five:
    return tuple(np.where(np.arange(CLASSES) == number, 0.0, np.inf))


# By class of partial tour and way through an aisle, this holds 0 for the class that results.
LEADS_TO = np.array(
    [[walk_aisle(_only(kind), _only(way)) for way in range(WAYS)] for kind in range(CLASSES)]
)
# By class, these are the edges from the previous aisle along the front and along the back.
CROSSINGS = np.array([(1, 1), (2, 0), (0, 2), (2, 2), (2, 2)])


class Graph(NamedTuple):
    """Scratch space for one route at a time."""

    arcs: np.ndarray
    first_arc: np.ndarray  # by node, or -1
    path: np.ndarray  # a stack of arcs
    bounds: np.ndarray  # where each aisle's picks begin
    turn_of: np.ndarray  # by spot


def graph_for(floor: Floor) -> Graph:
    """Return scratch space that is large enough for any route on the floor."""
    columns = len(floor.x)
    return Graph(
        np.zeros(ARCS_PER_COLUMN * columns, ARC),
        np.zeros(2 * columns, np.int64),
        np.zeros(ARCS_PER_COLUMN * columns, np.int64),
        np.zeros(columns + 1, np.int64),
        np.zeros(len(floor.depth), np.int64),
    )


@kernel
def number_stops(
    floor: Floor,
    trolley: Trolley,
    graph: Graph,
    spots: np.ndarray,
    starts: np.ndarray,
    turns: np.ndarray,
) -> None:
    """Fill in each stop's place in its route. A cart's `spots` begin at its entry in `starts`."""
    is_circuit = floor.routing in (EXACT, BLOCKS)
    for cart in range(len(starts) - 1):
        count = starts[cart + 1] - starts[cart] + int64(is_circuit)
        for stop in range(starts[cart], starts[cart + 1]):
            mark_spot(trolley, spots[stop])
            if is_circuit and spots[stop] == floor.depot:
                count -= 1
        measure(floor, trolley)  # In several blocks, this already leaves a tour.
        if floor.routing == EXACT:
            _trace_exact(floor, trolley, graph, count)
        elif floor.routing != BLOCKS:
            _trace_rule(floor, trolley, graph.bounds, count)
        for turn in range(count):
            graph.turn_of[trolley.tour[turn]] = turn
        depot_turn = graph.turn_of[floor.depot] if is_circuit else 0
        for stop in range(starts[cart], starts[cart + 1]):
            turns[stop] = (graph.turn_of[spots[stop]] - depot_turn) % count


@subroutine
def _append(trolley: Trolley, placed: int, start: int, stop: int, step: int) -> int:
    """Add the picks in range(start, stop, step) to the tour, and return its new size."""
    for pick in range(start, stop, step):
        trolley.tour[placed] = trolley.picks[pick]
        placed += 1
    return placed


@subroutine
def _trace_exact(floor: Floor, trolley: Trolley, graph: Graph, count: int) -> None:
    """Trace Ratliff and Rosenthal's programme back into edges, and follow them all."""
    first = int64(floor.column[trolley.picks[0]])
    last = int64(floor.column[trolley.picks[count - 1]])
    if first == last:
        _append(trolley, 0, 0, count, 1)
        return
    graph.first_arc.fill(-1)
    allowed = 1 << FRONT | 1 << BACK | 1 << JOINED
    arcs = 0
    start = count
    for column in range(last, first - 1, -1):
        end = start
        while start and floor.column[trolley.picks[start - 1]] == column:
            start -= 1
        kind, way = _best_step(trolley, column, allowed)
        arcs = _add_aisle(floor, trolley, graph, arcs, column, way, (start, end))
        for side in range(2 if column > first else 0):
            node = 2 * column + side
            for _ in range(CROSSINGS[kind, side]):
                arcs = _add_edge(graph, arcs, node, node - 2, 0, 0)
        allowed = 1 << kind
        if kind in (FRONT, BACK):
            allowed |= 1 << JOINED
    _follow_edges(trolley, graph)


@subroutine
def _best_step(trolley: Trolley, column: int, allowed: int) -> tuple[int, int]:
    """Return the class before an aisle and the way through it that best reach an allowed class."""
    best = (0, 0)
    least = np.inf
    for kind in range(CLASSES):
        for way in range(WAYS):
            length = trolley.table[column, kind] + trolley.table[column, CLASSES + way]
            for after in range(CLASSES):
                if allowed >> after & 1 and length + LEADS_TO[kind, way, after] < least:
                    best = (kind, way)
                    least = length
    return best


@subroutine
def _add_aisle(
    floor: Floor,
    trolley: Trolley,
    graph: Graph,
    arcs: int,
    column: int,
    way: int,
    picks: tuple[int, int],
) -> int:
    """Add the edges that pass a range of picks in one aisle, and return the number of arcs."""
    start, end = picks
    front = 2 * column
    back = front + 1
    if way in (THROUGH, TWICE):
        arcs = _add_edge(graph, arcs, front, back, start, end)
        return _add_edge(graph, arcs, front, back, 0, 0) if way == TWICE else arcs
    cut = end if way == FROM_FRONT else start
    if way == SPLIT and start < end:
        cut = _after_largest_gap(floor, trolley, start, end, False)
    if start < cut:
        arcs = _add_edge(graph, arcs, front, front, start, cut)
    if cut < end:
        arcs = _add_edge(graph, arcs, back, back, cut, end)
    return arcs


@subroutine
def _add_edge(graph: Graph, arcs: int, tail: int, head: int, start: int, end: int) -> int:
    _set_arc(graph, arcs, tail, head, start, end, 1)
    _set_arc(graph, arcs + 1, head, tail, end - 1, start - 1, -1)
    return arcs + 2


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
def _follow_edges(trolley: Trolley, graph: Graph) -> None:
    """Walk every edge once, by Hierholzer's algorithm. The first edge always passes a pick."""
    origin = graph.arcs[0].head
    depth = 0
    placed = 0
    while True:
        node = graph.arcs[graph.path[depth - 1]].head if depth else origin
        number = graph.first_arc[node]
        if number >= 0:
            graph.first_arc[node] = graph.arcs[number].sibling
            if not graph.arcs[number].used:
                graph.arcs[number ^ 1].used = True
                graph.path[depth] = number
                depth += 1
        elif depth:
            depth -= 1
            back = graph.arcs[graph.path[depth] ^ 1]
            placed = _append(trolley, placed, back.start, back.stop, back.step)
        else:
            return


@subroutine
def _after_largest_gap(
    floor: Floor, trolley: Trolley, start: int, end: int, with_ends: bool
) -> int:
    """Return the pick behind an aisle's largest gap. The gaps at its ends may count too."""
    previous = 0.0 if with_ends else floor.depth[trolley.picks[start]]
    cut = start
    largest = -1.0
    for pick in range(start, end):
        depth = floor.depth[trolley.picks[pick]]
        if depth - previous > largest:
            cut = pick
            largest = depth - previous
        previous = depth
    return end if with_ends and floor.cross[-1] - previous > largest else cut


@subroutine
def _trace_rule(floor: Floor, trolley: Trolley, bounds: np.ndarray, count: int) -> None:
    """Order the picks as a routing rule prescribes."""
    aisles = 0
    for pick in range(count):
        if not pick or floor.column[trolley.picks[pick]] != floor.column[trolley.picks[pick - 1]]:
            bounds[aisles] = pick
            aisles += 1
    bounds[aisles] = count
    if floor.routing in (MIDPOINT, LARGEST_GAP) and aisles > 1:
        _trace_loop(floor, trolley, bounds, aisles)
        return
    from_back = False
    for aisle in range(aisles - 1, -1, -1):
        start = bounds[aisle]
        end = bounds[aisle + 1]
        if floor.routing == S_SHAPE:
            from_back = aisle % 2 == 1
        elif floor.routing == COMBINED and aisles > 1:
            is_through = trolley.table[floor.column[trolley.picks[start]], int64(from_back)] > 0
            from_back = from_back != is_through
        if from_back:
            _append(trolley, start, end - 1, start - 1, -1)
        else:
            _append(trolley, start, start, end, 1)


@subroutine
def _trace_loop(floor: Floor, trolley: Trolley, bounds: np.ndarray, aisles: int) -> None:
    """Go up the first aisle, along the back, down the last aisle, and home along the front."""
    home = floor.column[floor.depot]
    placed = 0
    for aisle in range(aisles - 2, 0, -1):
        if floor.column[trolley.picks[bounds[aisle]]] < home:  # It is passed on the way out.
            placed = _append(trolley, placed, bounds[aisle], _cut(floor, trolley, bounds, aisle), 1)
    placed = _append(trolley, placed, 0, bounds[1], 1)
    for aisle in range(1, aisles - 1):
        cut = _cut(floor, trolley, bounds, aisle)
        placed = _append(trolley, placed, bounds[aisle + 1] - 1, cut - 1, -1)
    placed = _append(trolley, placed, bounds[aisles] - 1, bounds[aisles - 1] - 1, -1)
    for aisle in range(aisles - 2, 0, -1):
        if floor.column[trolley.picks[bounds[aisle]]] >= home:
            placed = _append(trolley, placed, bounds[aisle], _cut(floor, trolley, bounds, aisle), 1)


@subroutine
def _cut(floor: Floor, trolley: Trolley, bounds: np.ndarray, aisle: int) -> int:
    """Return the first of an aisle's picks that is reached from the back."""
    pick = bounds[aisle]
    end = bounds[aisle + 1]
    if floor.routing == LARGEST_GAP:
        return _after_largest_gap(floor, trolley, pick, end, True)
    while pick < end and floor.depth[trolley.picks[pick]] <= floor.cross[-1] / 2:
        pick += 1
    return pick
