"""The locations of a model, and the tables of the legs between them."""

import dataclasses
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from stowline.core.errors import InputError
from stowline.jit.decorators import kernel
from stowline.routing.cities import MAX_VALUE, Cities
from stowline.routing.distances import distances_from, missing_road_cost
from stowline.routing.metrics import MATRIX, embed, metric_code, point_distance
from stowline.routing.vehicles.model import Profile, RoutingModel, VehicleType

MAX_TABULATED = 1500  # With more locations, a distance is computed sooner than it is fetched.
MAX_TABLE_BYTES = 4e9


class Tables(NamedTuple):
    """Where a vehicle type finds its legs, under the names of VEHICLE_TYPE."""

    cost_table: int
    inward_table: int
    duration_table: int
    distance_table: int
    cost_scale: float
    missing_road: float


class Legs:
    """Numbers the places that are in use, and makes each table that the vehicle types need once.

    The depots come first. The others follow by their angle round the first depot, so clients that
    share a route tend to lie close together in memory, and a sweep takes them in their order. The
    last location is `anywhere`.
    """

    def __init__(self, model: RoutingModel):
        self.model = model
        places = model.places
        self.position = {name: index for index, name in enumerate(places.ids)}
        at_depots = list(dict.fromkeys(self.position[depot.location] for depot in model.depots))
        self.stop_places = np.array([self.position[stop.location] for stop in model.stops], int)
        others = np.setdiff1d(self.stop_places, at_depots)
        angles = _angles(places, at_depots[0] if at_depots else 0)
        self.place_of = np.append(at_depots, others[angles[others].argsort(kind="stable")])
        self.place_of = self.place_of.astype(np.int64)
        self.anywhere = len(self.place_of)
        self.location_of = np.full(places.size, self.anywhere)
        self.location_of[self.place_of] = np.arange(self.anywhere)

        has_matrices = places.matrix is not None or model.durations is not None or model.profiles
        is_tabulated = has_matrices or self.anywhere <= MAX_TABULATED
        self.metric = MATRIX if is_tabulated else metric_code(places)
        self.points = np.zeros((0, 3)) if places.matrix is not None else embed(places)
        if len(self.points):
            self.points = self.points[self.place_of]
        self._missing_roads: dict[int, float] = {}  # Some cost tables have this for no road.
        self._tables: list[np.ndarray] = []
        self._indices: dict[Hashable, int] = {}
        self._gaps: dict[int, np.ndarray] = {}  # They mark the missing roads of some tables.

    @property
    def missing_road_cost(self) -> float:
        """The least that a cost table has for a missing road, or infinity if none is missing."""
        return min(self._missing_roads.values(), default=np.inf)

    def location(self, name: Any) -> int:
        """Return the location of the place with an id."""
        return int(self.location_of[self.position[name]])

    def used_places(self) -> tuple[Cities, np.ndarray]:
        """Return the places that are in use, in the model's order, and the location of each."""
        places = self.model.places
        used = np.sort(self.place_of)
        if len(used) < places.size:
            points = None if places.points is None else places.points[used]
            matrix = None if places.matrix is None else places.matrix[np.ix_(used, used)]
            places = dataclasses.replace(places, points=points, matrix=matrix, ids=range(len(used)))
        return places, self.location_of[used]

    def tables_of(self, vehicle: VehicleType) -> Tables:
        """Return the tables of a vehicle type. Types whose costs are in proportion share them."""
        time_cost = (vehicle.unit_duration_cost + vehicle.unit_travel_cost) * vehicle.pace
        if self.metric != MATRIX:
            return Tables(0, 0, 0, 0, vehicle.unit_distance_cost + time_cost, np.inf)
        model = self.model
        profile = Profile() if vehicle.profile is None else model.profiles[vehicle.profile]
        distances = self._source(_first_given(profile.distances, model.places.matrix))
        timing = _first_given(profile.durations, model.durations)
        durations = distances if timing is None else self._source(timing)
        weights = {distances: vehicle.unit_distance_cost}
        weights[durations] = weights.get(durations, 0.0) + time_cost
        if profile.costs is not None:
            costs = self._source(profile.costs)
            weights[costs] = weights.get(costs, 0.0) + 1.0
        scale = max(weights.values()) or 1.0
        cost_table = self._blend({table: weight / scale for table, weight in weights.items()})
        missing_road = self._missing_roads.get(cost_table, np.inf)
        inward_table = self._transposed(cost_table)
        return Tables(cost_table, inward_table, durations, distances, scale, missing_road)

    def stacked(self) -> np.ndarray:
        """Return all tables as one array, after which no more can be made."""
        if len(self._tables) <= 1:
            return self._tables[0][None] if self._tables else np.zeros((1, self.anywhere + 1, 0))
        stacked = np.stack(self._tables)
        self._tables = list(stacked)
        return stacked

    def between(self, table: int, origins: Any, destinations: Any) -> np.ndarray:
        """Return a table's entries for arrays of locations, which are broadcast together."""
        if self.metric == MATRIX:
            return self._tables[table][origins, destinations]
        ends = np.array(np.broadcast_arrays(origins, destinations), np.int64, order="C")
        lengths = np.empty(ends.shape[1:])
        _measure(self.metric, self.points, ends.reshape(2, -1), lengths.reshape(-1))
        return lengths

    def has_road(self, table: int) -> np.ndarray | None:
        """Return the mask of the roads in a cost table, or None if it has them all."""
        return ~self._gaps[table] if table in self._gaps else None

    def _source(self, matrix: np.ndarray | None) -> int:
        """Return the table of a matrix, or of the places' distances. Missing roads are 0 in it."""
        key = id(matrix)
        if key not in self._indices:
            table = np.zeros((self.anywhere + 1, self.anywhere + 1))
            if matrix is None:
                _tabulate(metric_code(self.model.places), self.points, table)
            else:
                table[:-1, :-1] = matrix[np.ix_(self.place_of, self.place_of)]
                is_missing = np.isinf(table)
                if is_missing.any():
                    table[is_missing] = 0.0
                    self._gaps[len(self._tables)] = is_missing
            self._add(key, table)
        return self._indices[key]

    def _blend(self, weights: dict[int, float]) -> int:
        """Return the table of a weighted sum of tables, in which a missing road is a last resort.

        The search can then start from routes that take such roads, and work its way off them.
        """
        gaps = [self._gaps[table] for table in weights if table in self._gaps]
        terms = {table: weight for table, weight in weights.items() if weight}
        if list(terms.values()) == [1.0] and not gaps:
            return next(iter(terms))
        key = tuple((table, f"{weight:.12g}") for table, weight in weights.items())
        if key not in self._indices:
            blend = np.zeros((self.anywhere + 1, self.anywhere + 1))
            for table, weight in terms.items():
                blend += weight * self._tables[table]
            if gaps:
                is_missing = np.logical_or.reduce(gaps)
                self._gaps[len(self._tables)] = is_missing
                cost = min(2 * missing_road_cost(blend), MAX_VALUE)
                self._missing_roads[len(self._tables)] = cost
                blend[is_missing] = cost
            self._add(key, blend)
        return self._indices[key]

    def _transposed(self, index: int) -> int:
        key = ("transposed", index)
        if key not in self._indices:
            table = self._tables[index]
            is_from_points = index == self._indices.get(id(None))
            if is_from_points or np.array_equal(table, table.T):
                self._indices[key] = index
            else:
                self._add(key, table.T.copy())
        return self._indices[key]

    def _add(self, key: Hashable, table: np.ndarray) -> None:
        if (len(self._tables) + 1) * table.nbytes > MAX_TABLE_BYTES:
            raise InputError(
                f"the vehicles' costs and profiles need over {MAX_TABLE_BYTES / 1e9:g} GB of "
                "matrices; give more vehicles the same ratio of time costs to distance costs"
            )
        self._indices[key] = len(self._tables)
        self._tables.append(table)


def _first_given(first: Any, second: Any) -> Any:
    return second if first is None else first


def _angles(places: Cities, centre: int) -> np.ndarray:
    """Return each place's angle round a centre. It needs only distances, so a matrix will do.

    The x axis leads to the farthest place, and the y axis to the place farthest from the x axis.
    """

    def squared_distances(origin: int) -> np.ndarray:
        distances = distances_from(places, origin)
        return np.where(np.isinf(distances), 0.0, distances) ** 2

    squared = squared_distances(centre)

    def project_toward(landmark: int) -> np.ndarray:
        # This is the law of cosines.
        twice_product = squared + squared[landmark] - squared_distances(landmark)
        return twice_product / (2 * squared[landmark] ** 0.5 or 1)

    x = project_toward(int(squared.argmax()))
    y = project_toward(int((squared - x**2).argmax()))
    return np.arctan2(y, x)


@kernel
def _tabulate(metric: int, points: np.ndarray, table: np.ndarray) -> None:
    for origin in range(len(points)):
        for destination in range(len(points)):
            table[origin, destination] = point_distance(metric, points, origin, destination)


@kernel
def _measure(metric: int, points: np.ndarray, ends: np.ndarray, lengths: np.ndarray) -> None:
    anywhere = len(points)
    for index in range(len(lengths)):
        origin = ends[0, index]
        destination = ends[1, index]
        if origin == anywhere or destination == anywhere:
            origin = 0
            destination = 0
        lengths[index] = point_distance(metric, points, origin, destination)
