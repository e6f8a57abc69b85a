"""From plain arrays to `ProblemData`, and from giant tours back to the caller's ids."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import kernel
from stowline.routing import graphs
from stowline.routing.cities import Cities, Id
from stowline.routing.distances import distances_from
from stowline.routing.metrics import MATRIX, embed, metric_code, point_distance
from stowline.routing.vehicles.problem_data import DEPOT, LOCATION, ProblemData

NUM_NEIGHBOURS = 48
MAX_TABULATED = 1500  # With more locations, a distance is computed sooner than it is fetched.


class Clients(NamedTuple):
    """What each place asks for. Every array is (places,), and begins with the depot's entry."""

    demand: np.ndarray
    earliest: np.ndarray  # Service must begin between `earliest` and `latest`.
    latest: np.ndarray
    service_duration: np.ndarray


class VehicleType(NamedTuple):
    """The vehicles of a fleet. A limit that does not apply is infinite."""

    num_available: int
    capacity: float
    shift_duration: float
    is_open: bool  # Routes end at their last client.
    pace: float  # It is the duration of one unit of distance, unless `durations` are given.
    durations: np.ndarray | None  # (places, places)


class Detours(NamedTuple):
    """What the search must know of an instance in which some direct roads are of no use."""

    late_alone: Sequence[int]  # These places can be served in time only by way of others.
    missing_road_cost: (
        float  # This distance stands for a missing road. It is infinite if none does.
    )


class _Geometry(NamedTuple):
    """The distances between locations, under the names of `ProblemData` and LOCATION."""

    metric: int
    points: np.ndarray
    distances: np.ndarray
    distances_into: np.ndarray
    from_depot: np.ndarray
    to_depot: np.ndarray


class Model:
    """An instance's `ProblemData`, with the link between its locations and the caller's places.

    The first place is the depot. The others are renumbered by their angle round it, so clients that
    share a route tend to lie close together in memory, and a sweep takes them in their order.
    """

    def __init__(
        self,
        places: Cities,
        clients: Clients,
        vehicles: VehicleType,
        detours: Detours | None = None,
    ):
        self.ids = places.ids
        self.place_of = np.append(DEPOT, 1 + _angles(places)[1:].argsort(kind="stable"))
        self.location_of = self.place_of.argsort()
        self.missing_road_cost = detours.missing_road_cost if detours else np.inf
        self.data = self._problem_data(places, clients, vehicles, detours)

    def _problem_data(
        self, places: Cities, clients: Clients, vehicles: VehicleType, detours: Detours | None
    ) -> ProblemData:
        neighbours = self.location_of[graphs.neighbours(places, NUM_NEIGHBOURS)[self.place_of]]
        geometry = _geometry(places, self.place_of)
        durations = _renumbered(vehicles.durations, self.place_of)
        if vehicles.is_open:
            geometry = _with_free_return(geometry, durations)
        locations = _locations(clients, geometry, self.place_of)
        if detours:
            locations["round_trip"][self.location_of[list(detours.late_alone)]] = np.inf
        is_timed = bool(min(clients.latest.min(), vehicles.shift_duration) < np.inf)
        is_symmetric = geometry.distances_into is geometry.distances
        return ProblemData(
            num_locations=places.size,
            metric=geometry.metric,
            points=geometry.points,
            distances=geometry.distances,
            distances_into=geometry.distances_into,
            durations=durations,
            neighbours=neighbours.astype(np.uint32),
            locations=locations,
            pace=float(vehicles.pace),
            capacity=float(vehicles.capacity),
            shift_duration=float(vehicles.shift_duration),
            num_vehicles=min(vehicles.num_available, places.size),
            unassigned_penalty=_unassigned_penalty(geometry, self.missing_road_cost),
            is_timed=is_timed,
            is_open=bool(vehicles.is_open),
            is_reversible=is_symmetric and not is_timed and not vehicles.is_open,
            needs_detours=detours is not None,
        )

    def routes(self, tour: np.ndarray) -> list[list[Id]]:
        """Return a giant tour as routes of ids. It may be padded with visits to the depot."""
        routes: list[list[Id]] = [[]]
        for place in self.place_of[tour].tolist():
            if place != DEPOT:
                routes[-1].append(self.ids[place])
            elif routes[-1]:
                routes.append([])
        return [route for route in routes if route]

    def is_late_alone(self, tour: np.ndarray) -> np.ndarray:
        """Return the mask of a giant tour's clients that are late on a route of their own."""
        is_depot = np.pad(tour, 1) == DEPOT
        is_alone = is_depot[:-2] & is_depot[2:]
        return is_alone & np.isinf(self.data.locations["round_trip"][tour])


def _geometry(places: Cities, place_of: np.ndarray) -> _Geometry:
    """Return the distances as a table, or as points if a table would be too large."""
    empty = np.zeros((0, 0))
    if places.matrix is not None:
        distances = _renumbered(places.matrix, place_of)
        into = distances if np.array_equal(distances, distances.T) else distances.T.copy()
        return _Geometry(
            MATRIX, empty, distances, into, distances[DEPOT].copy(), into[DEPOT].copy()
        )
    points = embed(places)[place_of]
    from_depot = distances_from(places, DEPOT)[place_of]
    if places.size > MAX_TABULATED:
        return _Geometry(metric_code(places), points, empty, empty, from_depot, from_depot)
    distances = np.empty((places.size, places.size))
    _tabulate(metric_code(places), points, distances)
    return _Geometry(MATRIX, points, distances, distances, from_depot, from_depot)


def _renumbered(matrix: np.ndarray | None, place_of: np.ndarray) -> np.ndarray:
    """Return a copy of a matrix by location. It is empty for None, since kernels need an array."""
    if matrix is None:
        return np.zeros((0, 0))
    return np.ascontiguousarray(matrix[np.ix_(place_of, place_of)])


def _with_free_return(geometry: _Geometry, durations: np.ndarray) -> _Geometry:
    """Make the way back to the depot free, which turns closed routes into open ones."""
    for matrix in (geometry.distances, durations):
        if len(matrix):
            matrix[:, DEPOT] = 0
    return geometry._replace(to_depot=np.zeros_like(geometry.to_depot))


def _locations(clients: Clients, geometry: _Geometry, place_of: np.ndarray) -> np.ndarray:
    locations = np.empty(len(place_of), LOCATION)
    for name, values in clients._asdict().items():
        locations[name] = values[place_of]
    locations["from_depot"] = geometry.from_depot
    locations["to_depot"] = geometry.to_depot
    locations["round_trip"] = geometry.from_depot + geometry.to_depot
    return locations


def _unassigned_penalty(geometry: _Geometry, missing_road_cost: float) -> float:
    """Return a cost above all that leaving one client out could save."""
    farthest = float(max(geometry.from_depot.max(), geometry.to_depot.max()))
    penalty = 4 * farthest + 1e-9
    return max(penalty, 2 * missing_road_cost) if missing_road_cost < np.inf else penalty


def _angles(places: Cities) -> np.ndarray:
    """Return each place's angle round the depot. It needs only distances, so a matrix will do.

    The x axis leads to the farthest place, and the y axis to the place farthest from the x axis.
    """
    squared = distances_from(places, DEPOT) ** 2

    def project_toward(landmark: int) -> np.ndarray:
        # This is the law of cosines.
        twice_product = squared + squared[landmark] - distances_from(places, landmark) ** 2
        return twice_product / (2 * squared[landmark] ** 0.5 or 1)

    x = project_toward(int(squared.argmax()))
    y = project_toward(int((squared - x**2).argmax()))
    return np.arctan2(y, x)


@kernel
def _tabulate(metric: int, points: np.ndarray, distances: np.ndarray) -> None:
    for origin in range(len(distances)):
        for destination in range(len(distances)):
            distances[origin, destination] = point_distance(metric, points, origin, destination)
