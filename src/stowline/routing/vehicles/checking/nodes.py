"""A model as the checker looks it up.

A node is a number: the clients come first, then each shipment's pickup and delivery, then the
depots, and last `nowhere`, where a route without a depot starts or ends.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from stowline.core.errors import Infeasible
from stowline.routing.check import distance_function
from stowline.routing.cities import Id
from stowline.routing.vehicles.model import (
    Client,
    RoutingModel,
    Shipment,
    TimeWindows,
    VehicleType,
)

ALWAYS = ((0.0, math.inf),)
NO_PLACE = -1


class Legs(NamedTuple):
    """The legs between the consecutive nodes of a path."""

    distances: list[float]
    durations: list[float]
    cost: float  # It is the sum over the profile's matrix of costs.


class Nodes:
    """The stops and depots of a model, with a list for each of their properties."""

    def __init__(self, model: RoutingModel):
        self.model = model
        self.num_clients = len(model.clients)
        self.first_depot = len(model.stops)
        self.nowhere = model.size
        stops = model.stops
        depots = model.depots
        self.ids: list[Id | None] = [stop.id for stop in stops]
        self.ids += [depot.id for depot in depots]
        self.number = dict(zip(self.ids, range(model.size), strict=True))
        self.ids.append(None)
        self.number[None] = self.nowhere
        position = dict(zip(model.places.ids, range(model.places.size), strict=True))
        self.places = [position[stop.location] for stop in stops]
        self.places += [*(position[depot.location] for depot in depots), NO_PLACE]
        self._distance = distance_function(model.places)
        self._work: dict[str | None, tuple[list[float], list[float]]] = {}

    @cached_property
    def windows(self) -> list[TimeWindows]:
        """The windows of each node, of which there is at least one."""
        windows = [stop.time_windows or ALWAYS for stop in self.model.stops]
        windows += [((depot.tw_early, depot.tw_late),) for depot in self.model.depots]
        return [*windows, ALWAYS]

    @cached_property
    def releases(self) -> dict[int, float]:
        """The release time of each client that has one."""
        clients = enumerate(self.model.clients)
        return {node: client.release_time for node, client in clients if client.release_time}

    @cached_property
    def loads(self) -> list[tuple[list[float], list[float]]]:
        """For each kind of capacity, what each node needs from a depot and adds to the load."""
        model = self.model
        deliveries = model.load_table([client.delivery for client in model.clients])
        changes = model.load_table([client.pickup for client in model.clients]) - deliveries
        amounts = model.load_table([shipment.amount for shipment in model.shipments])
        at_depots = [0.0] * (len(model.depots) + 1)
        loads = []
        for kind in range(model.num_load_dimensions):
            moved = [sign * amount for amount in amounts[:, kind].tolist() for sign in (1, -1)]
            from_depot = deliveries[:, kind].tolist() + [0.0] * len(moved) + at_depots
            loads.append((from_depot, changes[:, kind].tolist() + moved + at_depots))
        return loads

    @cached_property
    def owners(self) -> dict[int, VehicleType]:
        """The vehicle of each stop whose job is done, promised or on board."""
        owners = {}
        for owner in self.model.vehicle_types:
            for name in (*owner.done, *owner.promised, *(owner.on_board or ())):
                if self.number[name] < self.first_depot:
                    owners.update(dict.fromkeys(self.job_nodes(self.number[name]), owner))
        return owners

    @cached_property
    def has_skills(self) -> bool:
        """Whether any job needs a skill."""
        return any(job.skills for job in self.model.jobs)

    def job(self, node: int) -> Client | Shipment:
        """Return the job that a stop belongs to."""
        if node < self.num_clients:
            return self.model.clients[node]
        return self.model.shipments[(node - self.num_clients) // 2]

    def job_nodes(self, node: int) -> tuple[int, ...]:
        """Return the stops of the job that a stop belongs to, with a pickup first."""
        if node < self.num_clients:
            return (node,)
        pickup = node - (node - self.num_clients) % 2
        return (pickup, pickup + 1)

    def has_delivery(self, node: int) -> bool:
        """Return whether a node is a client that gets goods from a depot."""
        return any(from_depot[node] for from_depot, _ in self.loads)

    def work(self, category: str | None) -> tuple[list[float], list[float]]:
        """Return the setup and the service at each node, for a category of vehicle."""
        if category not in self._work:
            stops = self.model.stops
            setups = [stop.setup_duration for stop in stops]
            services = [stop.service_duration for stop in stops]
            if category is not None:
                for node, stop in enumerate(stops):
                    setups[node] = (stop.setup_by_category or {}).get(category, setups[node])
                    services[node] = (stop.service_by_category or {}).get(category, services[node])
            setups += [0.0] * (len(self.model.depots) + 1)
            services += [*(depot.service_duration for depot in self.model.depots), 0.0]
            self._work[category] = (setups, services)
        return self._work[category]

    def legs(self, vehicle_type: VehicleType, places: Sequence[int]) -> Legs:
        """Return the legs between some places, or raise `Infeasible` if one has no road."""
        distance = self._distance
        times = self.model.durations
        cost = 0.0
        if vehicle_type.profile is not None:
            profile = self.model.profiles[vehicle_type.profile]
            if profile.distances is not None:
                distance = profile.distances.item
            if profile.durations is not None:
                times = profile.durations
            if profile.costs is not None:
                cost = math.fsum(self._along(profile.costs.item, places))
        distances = self._along(distance, places)
        durations = distances if times is None else self._along(times.item, places)
        if vehicle_type.pace != 1:
            durations = [vehicle_type.pace * duration for duration in durations]
        return Legs(distances, durations, cost)

    def _along(self, measure: Callable[[int, int], float], places: Sequence[int]) -> list[float]:
        values = [
            measure(origin, target) if NO_PLACE != origin != target != NO_PLACE else 0.0
            for origin, target in pairwise(places)
        ]
        if math.inf in values:
            leg = values.index(math.inf)
            origin, target = (self.model.places.ids[place] for place in places[leg : leg + 2])
            raise Infeasible(f"the route needs a road from {origin} to {target}, and there is none")
        return values
