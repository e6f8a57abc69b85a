"""From a `RoutingModel` to `ProblemData`, and between the kernels' routes and the model's."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from stowline.routing.cities import Id
from stowline.routing.vehicles.client_data import ClientData
from stowline.routing.vehicles.fleet_data import FleetData
from stowline.routing.vehicles.legs import Legs
from stowline.routing.vehicles.model import Routes, RoutingModel
from stowline.routing.vehicles.neighbours import companions, nearest_clients
from stowline.routing.vehicles.problem_data import DEPOT, NEVER, Extras, ProblemData

MAX_TINY = 20  # With so few clients, the search has the time to finish every move.


class Route(NamedTuple):
    """A route in the kernels' numbers. Among its stops, -1 - d is a reload at depot d."""

    vehicle_type: int
    stops: list[int]


class Encoding:
    """A model's `ProblemData`, with the link between its numbers and the model's ids.

    The model has stops and vehicles, and nothing done or promised; see `replanning`.
    """

    def __init__(self, model: RoutingModel):
        self.model = model
        self.legs = Legs(model)
        self.clients = ClientData(model, self.legs)
        self.fleet = FleetData(model, self.legs, self.clients)
        self.data = self._problem_data()

    @property
    def plain_data(self) -> ProblemData:
        """The data as the constructive rules take them. To those, a missing road is just long."""
        return self.data._replace(extras=None)

    def insertion_may_gain(self, num_clients: int) -> bool:
        """Return the field of `ProblemData` of this name, for that many of the clients."""
        has_waiting_costs = self.fleet.records["unit_duration_cost"].any()
        lacks_roads = self.legs.missing_road_cost < np.inf
        return bool(lacks_roads or has_waiting_costs or num_clients <= MAX_TINY)

    def encode(self, routes: Routes) -> list[Route]:
        """Return a solution of the model in the kernels' numbers."""
        numbers = {stop.id: client for client, stop in enumerate(self.clients.stops, 1)}
        numbers |= {depot.id: -1 - index for index, depot in enumerate(self.model.depots)}
        type_of = {
            vehicle: vehicle_type
            for vehicle_type, vehicles in enumerate(self.fleet.vehicles)
            for vehicle in vehicles
        }
        return [
            Route(type_of[vehicle], [numbers[name] for name in route])
            for vehicle, route in enumerate(routes)
            if route
        ]

    def decode(
        self, routes: Sequence[Route], available: Sequence[Sequence[int]] | None = None
    ) -> list[list[Id]]:
        """Return the kernels' routes as a solution of the model. It ends with the last one used.

        `available` has the numbers of the vehicles that each type may use. By default all may be.
        """
        free = [iter(vehicles) for vehicles in available or self.fleet.vehicles]
        by_vehicle = {next(free[route.vehicle_type]): self.ids(route.stops) for route in routes}
        return [by_vehicle.get(vehicle, []) for vehicle in range(max(by_vehicle, default=-1) + 1)]

    def ids(self, stops: Sequence[int]) -> list[Id]:
        """Return the ids of a route's stops and reloads."""
        clients = self.clients.stops
        depots = self.model.depots
        return [clients[stop - 1].id if stop > 0 else depots[-1 - stop].id for stop in stops]

    def _problem_data(self) -> ProblemData:
        clients = self.clients.records
        types = self.fleet.records
        extras = self._extras()
        self.is_plain = self._is_plain(extras)  # The constructive rules need that.
        self._set_depot_legs()
        self._drop_hopeless_jobs()
        neighbours = nearest_clients(self.legs, clients["location"].astype(np.int64))
        num_clients = len(clients) - 1
        minds_duration = (types["shift_duration"] < np.inf) | (types["unit_duration_cost"] > 0)
        is_timed = self._has_deadlines() or minds_duration.any() or _needs_times(extras)
        is_closed = (types["start_location"] == types["end_location"]).all()
        is_symmetric = (types["cost_table"] == types["inward_table"]).all()
        prizes = clients["prize"][clients["prize"] > 0]
        return ProblemData(
            num_clients=num_clients,
            first_route=1 + num_clients + (3 * num_clients + 8 if extras.has_reloads else 0),
            metric=self.legs.metric,
            anywhere=self.legs.anywhere,
            points=self.legs.points,
            tables=self.legs.stacked(),
            neighbours=neighbours,
            companions=companions(self.legs, types[0], clients, neighbours),
            clients=clients,
            vehicle_types=types,
            unassigned_penalty=self._unassigned_penalty(),
            typical_prize=float(np.median(prizes)) if len(prizes) else 0.0,
            is_timed=bool(is_timed),
            minds_duration=bool(minds_duration.any()),
            is_reversible=bool(is_symmetric and is_closed and not is_timed),
            has_optional=len(prizes) > 0,
            insertion_may_gain=self.insertion_may_gain(num_clients),
            extras=None if self.is_plain and not extras.lacks_roads else extras,
        )

    def _has_deadlines(self) -> bool:
        types = self.fleet.records
        ends = (self.clients.records["latest"], types["latest_start"], types["latest_end"])
        return min(each.min() for each in ends) < NEVER

    def _extras(self) -> Extras:
        """Return the extras, and give the clients and the types the first of the sums."""
        fleet = self.fleet
        clients = self.clients
        types = fleet.records
        demands, capacities = fleet.sums()
        clients.records["demand"] = demands[:, 0]
        types["capacity"] = capacities[:, 0]
        work = clients.work(fleet.categories)
        clients.records["service_duration"] = work["service_duration"][0]
        breaks, break_windows, break_loads = fleet.breaks(len(clients.windows))
        depots, may_reload = fleet.depots()
        flags = self._flags(has_gaps=bool(len(breaks) or work["setup_duration"].any()))
        return Extras(
            is_allowed=fleet.is_allowed,
            demands=demands[:, 1:].copy(),
            capacities=capacities[:, 1:].copy(),
            amounts=clients.amounts,
            holds=fleet.holds,
            work=work,
            windows=np.append(clients.windows, break_windows),
            breaks=breaks,
            break_loads=break_loads,
            depots=depots,
            may_reload=may_reload,
            has_pairs=bool(self.model.shipments),
            has_reloads=bool(types["max_reloads"].any()),
            has_families=bool((types["end_relative"] - types["first_relative"]).max() > 1),
            has_strict_backhauls=self.model.backhauls == "strict",
            lacks_roads=self.legs.missing_road_cost < np.inf,
            minds_trips=any(flags.values()),
            **flags,
        )

    def _flags(self, has_gaps: bool) -> dict[str, bool]:
        types = self.fleet.records
        clients = self.clients.records
        has_kinds = clients["kind"].any() or types["is_under_way"].any()
        limits = np.minimum(types["max_distance"], types["max_travel_duration"])
        flags = {
            "minds_loads": self.fleet.minds_loads,
            "minds_kinds": has_kinds or self.model.shipments,
            "minds_releases": clients["release_time"].any(),
            "minds_distances": limits.min() < np.inf,
            "minds_gaps": has_gaps or len(self.clients.windows) >= len(clients),
            "minds_time_costs": types["unit_duration_cost"].any()
            | types["unit_service_cost"].any(),
        }
        return {name: bool(value) for name, value in flags.items()}

    def _is_plain(self, extras: Extras) -> bool:
        vehicle = self.fleet.records[0]
        is_one_type = len(self.fleet.records) == 1 and extras.is_allowed.all()
        has_plain_costs = vehicle["fixed_cost"] == 0 and vehicle["cost_scale"] == 1
        has_one_limit = not extras.demands.size and vehicle["max_stops"] == np.inf
        return bool(is_one_type and has_plain_costs and has_one_limit and not extras.minds_trips)

    def _set_depot_legs(self) -> None:
        """Give each client the cost of its cheapest legs from and to a depot, and of a route."""
        clients = self.clients.records[1:]
        locations = clients["location"]
        # A shipment's route goes home from its delivery.
        is_pickup = (clients["partner"] > 0) & (clients["job"] != clients["partner"])
        last = np.where(is_pickup, clients["partner"].astype(int) - 1, np.arange(len(clients)))
        for name in ("from_depot", "to_depot", "round_trip"):
            clients[name] = np.inf
        for vehicle in self.fleet.records:
            table = vehicle["cost_table"]
            scale = vehicle["cost_scale"]
            there = scale * self.legs.between(table, vehicle["start_location"], locations)
            back = scale * self.legs.between(table, locations, vehicle["end_location"])
            clients["from_depot"] = np.minimum(clients["from_depot"], there)
            clients["to_depot"] = np.minimum(clients["to_depot"], back)
            route_cost = vehicle["fixed_cost"] + there + back[last]
            clients["round_trip"] = np.minimum(clients["round_trip"], route_cost)

    def _drop_hopeless_jobs(self) -> None:
        """Take the worth off the jobs that no type can carry or reach, so that no move tries."""
        clients = self.clients.records
        amounts = self.clients.amounts
        sizes = np.maximum(amounts["delivery"], amounts["pickup"])
        has_hope = np.zeros(len(clients), bool)
        reached: dict[tuple[int, ...], np.ndarray] = {}
        for index, vehicle in enumerate(self.fleet.records):
            ends = tuple(vehicle[["cost_table", "start_location", "end_location"]].item())
            if ends not in reached:
                reached[ends] = _on_the_way(self.legs, *ends)[clients["location"]]
            fits = (sizes <= self.fleet.holds["capacity"][index]).all(axis=1)
            fits &= self.fleet.is_allowed[index] & reached[ends]
            has_hope |= fits & ((clients["partner"] == 0) | fits[clients["partner"]])
        clients["weight"] *= has_hope
        clients["prize"] *= has_hope

    def _unassigned_penalty(self) -> float:
        """Return a cost above all that leaving one client out could save."""
        clients = self.clients.records
        farthest = float(max(clients["from_depot"].max(), clients["to_depot"].max()))
        penalty = 4 * farthest + max(0.0, float(self.fleet.records["fixed_cost"].max())) + 1e-9
        road_cost = self.legs.missing_road_cost
        return max(penalty, 2 * road_cost) if road_cost < np.inf else penalty


def routes_of_tour(tour: np.ndarray) -> Iterator[Route]:
    """Yield the routes of a giant tour, which may be padded with visits to the depot."""
    stops: list[int] = []
    for stop in [*tour.tolist(), DEPOT]:
        if stop != DEPOT:
            stops.append(stop)
        elif stops:
            yield Route(0, stops)
            stops = []


def _needs_times(extras: Extras) -> bool:
    """Return whether the search needs the times of routes, even if nothing has a deadline."""
    has_chains = extras.has_pairs or extras.has_reloads or extras.minds_releases
    return has_chains or extras.minds_distances or extras.minds_gaps or extras.minds_time_costs


def _on_the_way(legs: Legs, table: int, start: int, end: int) -> np.ndarray:
    """Return the mask of the locations that roads join to a start and to an end."""
    has_road = legs.has_road(table)
    if has_road is None:
        return np.ones(legs.anywhere + 1, bool)
    return _reachable(has_road, start) & _reachable(has_road.T, end)


def _reachable(has_road: np.ndarray, origin: int) -> np.ndarray:
    is_reached = has_road[origin].copy()
    is_new = is_reached.copy()
    while is_new[:-1].any():
        # No way leads through the last location, which is `anywhere`.
        is_new = has_road[:-1][is_new[:-1]].any(axis=0) & ~is_reached
        is_reached |= is_new
    return is_reached
