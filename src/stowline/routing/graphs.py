"""Cities as the kernels see them: distances, neighbour lists and a way to skip far cities.

Large instances with coordinates get no matrix. Their cities are renumbered in the order of their
`reach`, which is the distance from one outlying city, the landmark. By the triangle inequality, two
cities are at least as far apart as their reaches differ. A scan around a city can therefore run
outward from its number, and stop once the reaches differ by more than the radius. This brings the
scans of all n cities down from n² distances to about n^1.5.

In a graph with a matrix every reach is zero, and the same scans simply cover all cities.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import inline, kernel, subroutine
from stowline.routing.cities import Cities
from stowline.routing.distances import with_penalties, without_huge_values
from stowline.routing.metrics import (
    EXACT,
    GREAT_CIRCLE,
    MATRIX,
    embed,
    metric_code,
    point_distance,
    point_distances,
)

NEIGHBOURS = 20  # It is the default length of a neighbour list.
TABULATED = 200  # Instances with coordinates get a matrix up to this size.

# These are the two sides of a city: the edges that leave it, and the edges that arrive at it.
FORWARD = 0
BACKWARD = 1

NO_CITY = -1


class Graphs(NamedTuple):
    """A batch of instances, padded to the largest. An instance's index is called its slot.

    Checkpoints store the arrays under these names.
    """

    size: np.ndarray  # (graphs,): the number of cities
    metric: np.ndarray  # (graphs,): the code from `metric_code`
    ends: np.ndarray  # (graphs, 2): the first and the last city, which are one in a round trip
    points: np.ndarray  # (graphs, cities, 3)
    matrix: np.ndarray  # (graphs, n, n): the distances of the graphs that have at most n cities
    reach: np.ndarray  # (graphs, cities): the distance from the landmark, in rising order
    near: np.ndarray  # (graphs, sides, cities, neighbours): the neighbour lists, nearest first
    plan: np.ndarray  # (graphs, cities): each city's successor in the farthest-insertion tour
    origin: np.ndarray  # (graphs, cities): each city's position in the user's instance


class Graph(NamedTuple):
    """One instance of `Graphs`. Its metric is MATRIX whenever it has a matrix."""

    size: int
    metric: int
    points: np.ndarray
    matrix: np.ndarray
    reach: np.ndarray
    near: np.ndarray
    origin: np.ndarray


def empty(
    num_graphs: int, num_cities: int, matrix_size: int, num_neighbours: int = NEIGHBOURS
) -> Graphs:
    """Return a batch of Euclidean round trips whose points are still to be set."""
    num_neighbours = min(num_neighbours, num_cities - 1)
    return Graphs(
        size=np.full(num_graphs, num_cities),
        metric=np.full(num_graphs, EXACT),
        ends=np.zeros((num_graphs, 2), np.int64),
        points=np.zeros((num_graphs, num_cities, 3)),
        matrix=np.zeros((num_graphs, matrix_size, matrix_size)),
        reach=np.zeros((num_graphs, num_cities)),
        near=np.zeros((num_graphs, 2, num_cities, num_neighbours), np.int32),
        plan=np.zeros((num_graphs, num_cities), np.int32),
        origin=np.tile(np.arange(num_cities, dtype=np.int32), (num_graphs, 1)),
    )


def stack(instances: Sequence[Cities], num_neighbours: int = NEIGHBOURS) -> Graphs:
    """Return the instances as a batch, which still needs `prepare`."""
    matrix_sizes = [
        cities.size for cities in instances if cities.metric == "matrix" or cities.size <= TABULATED
    ]
    num_cities = max(cities.size for cities in instances)
    graphs = empty(len(instances), num_cities, max(matrix_sizes, default=0), num_neighbours)
    for slot, cities in enumerate(instances):
        size = cities.size
        graphs.size[slot] = size
        graphs.metric[slot] = metric_code(cities)
        graphs.ends[slot] = cities.ends
        if cities.metric == "matrix":
            graphs.matrix[slot, :size, :size] = with_penalties(without_huge_values(cities.data))
        else:
            graphs.points[slot, :size] = embed(cities)
    return graphs


def prepare(graphs: Graphs, slots: np.ndarray) -> None:
    """Give these graphs their neighbour lists, and either a matrix or a numbering by reach."""
    lacks_matrix = graphs.size[slots] > graphs.matrix.shape[1]
    for slot in slots[lacks_matrix]:
        _renumber_by_reach(graphs, slot)
    _fill_matrices_and_neighbours(graphs, slots, np.empty(graphs.near.shape[3]))


def first_graph(graphs: Graphs) -> Graph:
    """Return the first graph of a batch, with the types that Python passes to a kernel."""
    graph = graph_of(graphs, 0)
    return graph._replace(size=int(graph.size), metric=int(graph.metric))


def neighbours(cities: Cities, count: int) -> np.ndarray:
    """Return the positions of each city's nearest cities, as (cities, at most `count`)."""
    graphs = stack([cities], count)
    prepare(graphs, np.zeros(1, np.int64))
    origin = graphs.origin[0]
    return origin[graphs.near[0, FORWARD]][origin.argsort()]


def _renumber_by_reach(graphs: Graphs, slot: int) -> None:
    size = graphs.size[slot]
    points = graphs.points[slot, :size]
    reach = _landmark_distances(graphs.metric[slot], points)
    order = reach.argsort(kind="stable")
    graphs.origin[slot, :size] = order
    graphs.points[slot, :size] = points[order]
    graphs.reach[slot, :size] = reach[order]
    graphs.ends[slot] = order.argsort()[graphs.ends[slot]]


def _landmark_distances(metric: int, points: np.ndarray) -> np.ndarray:
    """Return the distances from a landmark that tells the cities well apart.

    The landmark is usually the city farthest from the first. If that is an outlier, the cities on
    a line across its view are all about equally far, and a city on the rim of the rest is better.
    """

    def distances_from(city: int | np.integer) -> np.ndarray:
        distances = np.empty(len(points))
        point_distances(metric, points, int(city), distances)
        return distances

    from_farthest = distances_from(distances_from(0).argmax())
    median_rank = len(points) // 2
    from_median = distances_from(from_farthest.argpartition(median_rank)[median_rank])
    rim_rank = 9 * len(points) // 10
    from_rim = distances_from(from_median.argpartition(rim_rank)[rim_rank])
    if _interdecile_range(from_rim) > 4 * _interdecile_range(from_farthest):
        return from_rim
    return from_farthest


def _interdecile_range(values: np.ndarray) -> float:
    ordered = np.sort(values)
    tenth = len(values) // 10
    return float(ordered[-1 - tenth] - ordered[tenth])


@inline
def graph_of(graphs: Graphs, slot: int) -> Graph:
    """Return a view of one graph of a batch."""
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
    """Return the distance from city i to city j."""
    if graph.metric == MATRIX:
        return graph.matrix[i, j]
    return point_distance(graph.metric, graph.points, i, j)


@inline
def directed_distance(graph: Graph, side: int, i: int, j: int) -> float:
    """Return the distance from i to j on the side FORWARD, and from j to i on the side BACKWARD."""
    return distance(graph, i, j) if side == FORWARD else distance(graph, j, i)


@inline
def is_beyond(graph: Graph, i: int, j: int, radius: float) -> bool:
    """Return whether reach proves j, and all cities numbered past it, over `radius` from i."""
    # Rounding can break the triangle inequality by one unit.
    slack = 0.0 if graph.metric in (EXACT, GREAT_CIRCLE) else 1.0
    return abs(graph.reach[i] - graph.reach[j]) > radius + slack


@inline
def neighbour_count(graph: Graph) -> int:
    """Return the number of filled entries in each of the graph's neighbour lists."""
    return min(graph.near.shape[2], graph.size - 1)


@inline
def insert_sorted(cities: np.ndarray, keys: np.ndarray, last: int, city: int, key: float) -> None:
    """Insert a city into a list that is sorted by `keys`, at the cost of the entry `last`."""
    rank = last
    while rank > 0 and keys[rank - 1] > key:
        cities[rank] = cities[rank - 1]
        keys[rank] = keys[rank - 1]
        rank -= 1
    cities[rank] = city
    keys[rank] = key


@kernel
def _fill_matrices_and_neighbours(graphs: Graphs, slots: np.ndarray, lengths: np.ndarray) -> None:
    for slot in slots:
        graph = graph_of(graphs, slot)
        given_metric = graphs.metric[slot]
        has_coordinates = given_metric != MATRIX
        if has_coordinates and graph.metric == MATRIX:
            for city in range(graph.size):
                point_distances(given_metric, graph.points, city, graph.matrix[city, : graph.size])
        for city in range(graph.size):
            # Distances between coordinates are symmetric, so one list serves both sides.
            for side in range(1 if has_coordinates else 2):
                _list_neighbours(graph, side, city, lengths)
            if has_coordinates:
                for rank in range(neighbour_count(graph)):
                    graph.near[BACKWARD, city, rank] = graph.near[FORWARD, city, rank]


@subroutine
def _list_neighbours(graph: Graph, side: int, city: int, lengths: np.ndarray) -> None:
    """Fill in one neighbour list, and `lengths` with its distances, by scanning outward."""
    nearest = graph.near[side, city]
    capacity = neighbour_count(graph)
    num_found = 0
    radius = np.inf  # Once the list is full, it is the distance of the last entry.
    for offset in range(1, graph.size):
        is_within_reach = False
        for other in (city - offset, city + offset):
            if not 0 <= other < graph.size or is_beyond(graph, city, other, radius):
                continue
            is_within_reach = True
            length = directed_distance(graph, side, city, other)
            if length < radius:
                insert_sorted(nearest, lengths, min(num_found, capacity - 1), other, length)
                num_found += 1
                if num_found >= capacity:
                    radius = lengths[capacity - 1]
        if not is_within_reach or radius == 0:
            return
