"""Cities as the kernels see them: distances, neighbour lists and a way to skip far cities.

Large coordinate instances get no matrix. Their cities are renumbered by `reach`, the distance
from an outlying city. By the triangle inequality, a search around city i may stop as soon as
`reach` differs from i's by more than the radius, which brings n² scans down to about n^1.5.
Everywhere else `reach` is zero, and the same scans simply cover all cities.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import inline, kernel, subroutine
from stowline.routing.cities import Cities
from stowline.routing.distances import with_penalties
from stowline.routing.metrics import (
    EXACT,
    GREAT_CIRCLE,
    MATRIX,
    embed,
    metric_code,
    point_distance,
    point_distances,
)

NEIGHBOURS = 20
TABULATED = 200  # coordinate instances up to this size get a matrix

# A partial tour grows at both ends: forward from its tail, and backward from its head.
FORWARD, BACKWARD = range(2)


class Graphs(NamedTuple):
    """Instances stacked, and padded to the largest."""

    size: np.ndarray
    metric: np.ndarray
    ends: np.ndarray  # (graphs, 2): the first and the last city
    points: np.ndarray  # (graphs, cities, 3)
    matrix: np.ndarray
    reach: np.ndarray
    near: np.ndarray  # (graphs, 2, cities, neighbours): nearest first, forward and backward
    plan: np.ndarray  # (graphs, cities): each city's successor in the farthest-insertion tour
    origin: np.ndarray  # each city's position in the user's instance


class Graph(NamedTuple):
    """One of `Graphs`."""

    size: int
    metric: int
    points: np.ndarray
    matrix: np.ndarray
    reach: np.ndarray
    near: np.ndarray
    origin: np.ndarray


def empty(graphs: int, cities: int, tabulated: int, near: int = NEIGHBOURS) -> Graphs:
    return Graphs(
        size=np.full(graphs, cities),
        metric=np.full(graphs, EXACT),
        ends=np.zeros((graphs, 2), np.int64),
        points=np.zeros((graphs, cities, 3)),
        matrix=np.zeros((graphs, tabulated, tabulated)),
        reach=np.zeros((graphs, cities)),
        near=np.zeros((graphs, 2, cities, min(near, cities - 1)), np.int32),
        plan=np.zeros((graphs, cities), np.int32),
        origin=np.tile(np.arange(cities, dtype=np.int32), (graphs, 1)),
    )


def stack(instances: Sequence[Cities], near: int = NEIGHBOURS) -> Graphs:
    """Graphs that still need `prepare`."""
    tabulated = [c.size for c in instances if c.metric == "matrix" or c.size <= TABULATED]
    graphs = empty(len(instances), max(c.size for c in instances), max(tabulated, default=0), near)
    for slot, cities in enumerate(instances):
        count = graphs.size[slot] = cities.size
        graphs.metric[slot] = metric_code(cities)
        graphs.ends[slot] = cities.ends
        if cities.metric == "matrix":
            graphs.matrix[slot, :count, :count] = with_penalties(cities.data)
        else:
            graphs.points[slot, :count] = embed(cities)
    return graphs


def prepare(graphs: Graphs, slots: np.ndarray) -> None:
    """Fill in the matrices and neighbour lists of graphs whose points or matrix are set."""
    for slot in slots[(graphs.size[slots] > graphs.matrix.shape[1])]:
        _renumber(graphs, slot)
    _prepare(graphs, slots, np.empty(graphs.near.shape[3]))


def first_graph(graphs: Graphs) -> Graph:
    """The first map, outside a kernel."""
    size = int(graphs.size[0])
    metric = MATRIX if size <= graphs.matrix.shape[1] else int(graphs.metric[0])
    return Graph(
        size,
        metric,
        graphs.points[0],
        graphs.matrix[0],
        graphs.reach[0],
        graphs.near[0],
        graphs.origin[0],
    )


def neighbours(cities: Cities, count: int) -> np.ndarray:
    """Each city's nearest ones, in the user's numbering."""
    graphs = stack([cities], count)
    prepare(graphs, np.zeros(1, np.int64))
    return graphs.origin[0][graphs.near[0, FORWARD]][graphs.origin[0].argsort()]


def _spread_reach(metric: int, points: np.ndarray, reach: np.ndarray) -> None:
    """Measure from the rim of the other cities instead, if that tells them apart far better.

    Seen from an outlier, the cities on a line across its view are all about equally far.
    """
    count = len(points)
    other = np.empty(count)
    point_distances(metric, points, int(reach.argpartition(count // 2)[count // 2]), other)
    rim = 9 * count // 10
    point_distances(metric, points, int(other.argpartition(rim)[rim]), other)
    if _middle_range(other) > 4 * _middle_range(reach):
        reach[:] = other


def _middle_range(values: np.ndarray) -> float:
    """Return the range of the values without their lowest and their highest tenth."""
    ordered = np.sort(values)
    tenth = len(values) // 10
    return float(ordered[-1 - tenth] - ordered[tenth])


def _renumber(graphs: Graphs, slot: int) -> None:
    count, metric = graphs.size[slot], graphs.metric[slot]
    points, reach = graphs.points[slot, :count], graphs.reach[slot, :count]
    point_distances(metric, points, 0, reach)
    point_distances(metric, points, int(reach.argmax()), reach)
    _spread_reach(metric, points, reach)
    order = graphs.origin[slot, :count] = reach.argsort(kind="stable")
    points[:], reach[:] = points[order], reach[order]
    graphs.ends[slot] = order.argsort()[graphs.ends[slot]]


@inline
def graph_of(graphs: Graphs, slot: int) -> Graph:
    size = graphs.size[slot]
    metric = MATRIX if size <= graphs.matrix.shape[1] else graphs.metric[slot]
    return Graph(
        size,
        metric,
        graphs.points[slot],
        graphs.matrix[slot],
        graphs.reach[slot],
        graphs.near[slot],
        graphs.origin[slot],
    )


@inline
def distance(graph: Graph, i: int, j: int) -> float:
    return (
        graph.matrix[i, j]
        if graph.metric == MATRIX
        else point_distance(graph.metric, graph.points, i, j)
    )


@inline
def directed_distance(graph: Graph, side: int, i: int, j: int) -> float:
    """The cost of growing the end i, on that side of the tour, to j."""
    return distance(graph, i, j) if side == FORWARD else distance(graph, j, i)


@inline
def is_beyond(graph: Graph, i: int, j: int, radius: float) -> bool:
    """Whether j, and every city numbered past it, is farther from i than `radius`."""
    # Rounding can break the triangle inequality by one unit.
    slack = 0.0 if graph.metric in (EXACT, GREAT_CIRCLE) else 1.0
    return abs(graph.reach[i] - graph.reach[j]) > radius + slack


@inline
def neighbour_count(graph: Graph) -> int:
    """The length of a neighbour list."""
    return min(graph.near.shape[2], graph.size - 1)


@kernel
def _prepare(graphs: Graphs, slots: np.ndarray, lengths: np.ndarray) -> None:
    for slot in slots:
        graph, metric = graph_of(graphs, slot), graphs.metric[slot]
        if graph.metric == MATRIX and metric != MATRIX:
            for city in range(graph.size):
                point_distances(metric, graph.points, city, graph.matrix[city, : graph.size])
        for city in range(graph.size):
            for side in range(2 if metric == MATRIX else 1):
                _list_neighbours(graph, side, city, lengths)
            if metric != MATRIX:
                for rank in range(neighbour_count(graph)):
                    graph.near[BACKWARD, city, rank] = graph.near[FORWARD, city, rank]


@subroutine
def _list_neighbours(graph: Graph, side: int, city: int, lengths: np.ndarray) -> None:
    near, room = graph.near[side, city], neighbour_count(graph)
    found, radius = 0, np.inf
    for offset in range(1, graph.size):
        inside = False
        for other in (city - offset, city + offset):
            if not 0 <= other < graph.size or is_beyond(graph, city, other, radius):
                continue
            inside = True
            length = directed_distance(graph, side, city, other)
            if length < radius:
                at = min(found, room - 1)
                while at > 0 and lengths[at - 1] > length:
                    near[at], lengths[at] = near[at - 1], lengths[at - 1]
                    at -= 1
                near[at], lengths[at] = other, length
                found += 1
                if found >= room:
                    radius = lengths[room - 1]
        if not inside or radius == 0:
            return
