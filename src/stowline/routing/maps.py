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
from stowline.routing.metrics import (
    EXACT,
    GREAT_CIRCLE,
    MATRIX,
    code_of,
    embed,
    measure,
    measure_from,
)

NEIGHBOURS = 20
TABULATED = 200  # coordinate instances up to this size get a matrix

# A partial tour grows at both ends: forward from its tail, and backward from its head.
FORWARD, BACKWARD = range(2)


class Maps(NamedTuple):
    """Instances stacked, and padded to the largest."""

    size: np.ndarray
    metric: np.ndarray
    ends: np.ndarray  # (maps, 2): the first and the last city
    points: np.ndarray  # (maps, cities, 3)
    matrix: np.ndarray
    reach: np.ndarray
    near: np.ndarray  # (maps, 2, cities, neighbours): nearest first, forward and backward
    plan: np.ndarray  # (maps, cities): each city's successor in the farthest-insertion tour
    origin: np.ndarray  # each city's position in the user's instance


class Map(NamedTuple):
    """One of `Maps`."""

    size: int
    metric: int
    points: np.ndarray
    matrix: np.ndarray
    reach: np.ndarray
    near: np.ndarray
    origin: np.ndarray


def blank(maps: int, cities: int, tabulated: int, near: int = NEIGHBOURS) -> Maps:
    return Maps(
        size=np.full(maps, cities),
        metric=np.full(maps, EXACT),
        ends=np.zeros((maps, 2), np.int64),
        points=np.zeros((maps, cities, 3)),
        matrix=np.zeros((maps, tabulated, tabulated)),
        reach=np.zeros((maps, cities)),
        near=np.zeros((maps, 2, cities, min(near, cities - 1)), np.int32),
        plan=np.zeros((maps, cities), np.int32),
        origin=np.tile(np.arange(cities, dtype=np.int32), (maps, 1)),
    )


def stack(instances: Sequence[Cities], near: int = NEIGHBOURS) -> Maps:
    """Maps that still need `prepare`."""
    tabulated = [c.size for c in instances if c.metric == "matrix" or c.size <= TABULATED]
    maps = blank(len(instances), max(c.size for c in instances), max(tabulated, default=0), near)
    for slot, cities in enumerate(instances):
        count = maps.size[slot] = cities.size
        maps.metric[slot] = code_of(cities)
        maps.ends[slot] = cities.ends
        if cities.metric == "matrix":
            maps.matrix[slot, :count, :count] = with_penalties(cities.data)
        else:
            maps.points[slot, :count] = embed(cities)
    return maps


def prepare(maps: Maps, slots: np.ndarray) -> None:
    """Fill in the matrices, reaches and neighbour lists of maps whose points or matrix are set."""
    for slot in slots[(maps.size[slots] > maps.matrix.shape[1])]:
        _renumber(maps, slot)
    _prepare(maps, slots, np.empty(maps.near.shape[3]))


def single(maps: Maps) -> Map:
    """The first map, outside a kernel."""
    size = int(maps.size[0])
    metric = MATRIX if size <= maps.matrix.shape[1] else int(maps.metric[0])
    return Map(
        size, metric, maps.points[0], maps.matrix[0], maps.reach[0], maps.near[0], maps.origin[0]
    )


def neighbours(cities: Cities, count: int) -> np.ndarray:
    """Each city's nearest ones, in the user's numbering."""
    maps = stack([cities], count)
    prepare(maps, np.zeros(1, np.int64))
    return maps.origin[0][maps.near[0, FORWARD]][maps.origin[0].argsort()]


def missing_road_cost(matrix: np.ndarray) -> float:
    """Return a cost above that of any tour, or any routes from the first place, on real roads."""
    longest = matrix.max(axis=1, where=np.isfinite(matrix), initial=0)
    return float(2 * longest.sum() + len(matrix) * longest[0]) or 1.0


def with_penalties(matrix: np.ndarray) -> np.ndarray:
    """Return a finite matrix for the kernels, in which a missing road is a last resort."""
    missing = np.isinf(matrix)
    return np.where(missing, missing_road_cost(matrix), matrix) if missing.any() else matrix


def distances_from(cities: Cities, origin: int) -> np.ndarray:
    """Return the distances from the city at that position to all cities."""
    if cities.matrix is not None:
        return cities.matrix[origin]
    distances = np.empty(cities.size)
    measure_from(code_of(cities), embed(cities), origin, distances)
    return distances


def full_matrix(cities: Cities) -> np.ndarray:
    """Return all distances, with infinity where there is no road."""
    if cities.metric == "matrix":
        return cities.data
    matrix, points = np.empty((cities.size, cities.size)), embed(cities)
    for city, row in enumerate(matrix):
        measure_from(code_of(cities), points, city, row)
    return matrix


def _spread_reach(metric: int, points: np.ndarray, reach: np.ndarray) -> None:
    """Measure from the rim of the other cities instead, if that tells them apart far better.

    Seen from an outlier, the cities on a line across its view are all about equally far.
    """
    count = len(points)
    other = np.empty(count)
    measure_from(metric, points, int(reach.argpartition(count // 2)[count // 2]), other)
    rim = 9 * count // 10
    measure_from(metric, points, int(other.argpartition(rim)[rim]), other)
    if _middle_range(other) > 4 * _middle_range(reach):
        reach[:] = other


def _middle_range(values: np.ndarray) -> float:
    """Return the range of the values without their lowest and their highest tenth."""
    ordered = np.sort(values)
    tenth = len(values) // 10
    return float(ordered[-1 - tenth] - ordered[tenth])


def _renumber(maps: Maps, slot: int) -> None:
    count, metric = maps.size[slot], maps.metric[slot]
    points, reach = maps.points[slot, :count], maps.reach[slot, :count]
    measure_from(metric, points, 0, reach)
    measure_from(metric, points, int(reach.argmax()), reach)
    _spread_reach(metric, points, reach)
    order = maps.origin[slot, :count] = reach.argsort(kind="stable")
    points[:], reach[:] = points[order], reach[order]
    maps.ends[slot] = order.argsort()[maps.ends[slot]]


@inline
def map_of(maps: Maps, slot: int) -> Map:
    size = maps.size[slot]
    metric = MATRIX if size <= maps.matrix.shape[1] else maps.metric[slot]
    return Map(
        size,
        metric,
        maps.points[slot],
        maps.matrix[slot],
        maps.reach[slot],
        maps.near[slot],
        maps.origin[slot],
    )


@inline
def distance(land: Map, i: int, j: int) -> float:
    return land.matrix[i, j] if land.metric == MATRIX else measure(land.metric, land.points, i, j)


@inline
def hop(land: Map, side: int, i: int, j: int) -> float:
    """The cost of growing the end i, on that side of the tour, to j."""
    return distance(land, i, j) if side == FORWARD else distance(land, j, i)


@inline
def beyond(land: Map, i: int, j: int, radius: float) -> bool:
    """Whether j, and every city numbered past it, is farther from i than `radius`."""
    # Rounding can break the triangle inequality by one unit.
    slack = 0.0 if land.metric in (EXACT, GREAT_CIRCLE) else 1.0
    return abs(land.reach[i] - land.reach[j]) > radius + slack


@inline
def listed(land: Map) -> int:
    """The length of a neighbour list."""
    return min(land.near.shape[2], land.size - 1)


@kernel
def _prepare(maps: Maps, slots: np.ndarray, lengths: np.ndarray) -> None:
    for slot in slots:
        land, metric = map_of(maps, slot), maps.metric[slot]
        if land.metric == MATRIX and metric != MATRIX:
            for city in range(land.size):
                measure_from(metric, land.points, city, land.matrix[city, : land.size])
        for city in range(land.size):
            for side in range(2 if metric == MATRIX else 1):
                _list_neighbours(land, side, city, lengths)
            if metric != MATRIX:
                for rank in range(listed(land)):
                    land.near[BACKWARD, city, rank] = land.near[FORWARD, city, rank]


@subroutine
def _list_neighbours(land: Map, side: int, city: int, lengths: np.ndarray) -> None:
    near, room = land.near[side, city], listed(land)
    found, radius = 0, np.inf
    for offset in range(1, land.size):
        inside = False
        for other in (city - offset, city + offset):
            if not 0 <= other < land.size or beyond(land, city, other, radius):
                continue
            inside = True
            length = hop(land, side, city, other)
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
