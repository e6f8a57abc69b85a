"""The rest of a day as a model of its own, since the search knows no done or promised stops.

A plan for the rest is feasible exactly when the whole plan is. Their costs differ by a constant.
"""

import dataclasses
import math
from typing import NamedTuple, TypeVar

from msgspec.structs import asdict, replace

from stowline.core.errors import Infeasible, InputError
from stowline.routing.cities import Id
from stowline.routing.vehicles.checking.constraints import on_board
from stowline.routing.vehicles.checking.nodes import Nodes
from stowline.routing.vehicles.checking.route import Route, breaks_after
from stowline.routing.vehicles.model import (
    Client,
    Depot,
    Routes,
    RoutingModel,
    Shipment,
    Stop,
    VehicleType,
)

# One promise outranks the priorities of all other jobs together.
PROMISED_PRIORITY = 10**7

JobT = TypeVar("JobT", Client, Shipment)


class Remaining(NamedTuple):
    """The rest of a day. Its model numbers the vehicles as the whole day's does."""

    model: RoutingModel
    done: dict[int, list[Id]]  # It has the done stops of each vehicle that has any.

    def whole(self, routes: Routes) -> list[list[Id]]:
        """Return routes for the rest of the day with the done stops before them."""
        whole = [list(route) for route in routes]
        for vehicle, done in self.done.items():
            whole += [[] for _ in range(len(whole), vehicle + 1)]
            whole[vehicle][:0] = done
        return whole


class _Pin(NamedTuple):
    """A skill that only one vehicle has, and that the jobs promised to it need."""

    vehicle_type: int


def remaining(model: RoutingModel) -> Remaining:
    """Return the rest of the day. It has the same model if the day has not begun."""
    if not model.now and not model.locked:
        return Remaining(model, {})
    nodes = Nodes(model)
    depots = list(model.depots)
    vehicle_types = []
    done = {}
    vehicle = 0
    for index, stated in enumerate(model.vehicle_types):
        if stated.done:
            done[vehicle] = list(stated.done)
            route = _route_so_far(nodes, stated)
            location = model.places.ids[route.places[route.present]]
            depots.append(Depot(_unused_id(nodes, f"position {index}"), location))
            rest = _under_way(route, depots[-1].id)
        else:
            breaks = breaks_after(model.now, stated.breaks)
            rest = replace(stated, tw_early=max(stated.tw_early, model.now), breaks=breaks)
        # An unlimited type would otherwise shrink with the jobs, and renumber the later vehicles.
        count = model.num_available(stated)
        rest = replace(rest, num_available=count, done=(), promised=())
        if stated.done or stated.promised:
            rest = replace(rest, skills=(*rest.skills, _Pin(index)))
        if model.num_load_dimensions > 1:  # The done jobs may have been the only ones to say so.
            rest = replace(rest, capacity=model.load_table([rest.capacity])[0].tolist())
        vehicle_types.append(_idle_if_spent(rest))
        vehicle += count
    clients, shipments = _jobs_left(model)
    plan = [route[len(done.get(vehicle, ())) :] for vehicle, route in enumerate(model.plan)]
    rest_of_day = dataclasses.replace(
        model,
        depots=depots,
        vehicle_types=vehicle_types,
        clients=clients,
        shipments=shipments,
        plan=plan,
        now=0.0,
        validate=False,
    )
    return Remaining(rest_of_day, done)


def _route_so_far(nodes: Nodes, vehicle_type: VehicleType) -> Route:
    try:
        return Route(nodes, vehicle_type, [nodes.number[name] for name in vehicle_type.done])
    except Infeasible as reason:
        whose = f"for the done stops of {vehicle_type.name} and its way home"
        raise InputError(f"{whose}, {reason}") from None


def _unused_id(nodes: Nodes, name: str) -> str:
    while name in nodes.number:
        name += "'"
    return name


def _under_way(route: Route, start_depot: Id) -> VehicleType:
    """Return a vehicle that starts at the last stop of a route, with what is left of its limits."""
    stated = route.vehicle_type
    nodes = route.nodes
    departure = route.departure()
    start = route.schedule().arrivals[0]
    home = nodes.legs(stated, route.places[-2:])
    time_cost = stated.unit_duration_cost + stated.unit_travel_cost
    way_home = stated.unit_distance_cost * home.distances[0] + time_cost * home.durations[0]
    collected = [route.collected(kind) for kind in range(len(route.loads))]
    loaded = sorted([*on_board(route), *route.carried()])
    return replace(
        stated,
        start_depot=start_depot,
        tw_early=departure,
        start_late=departure,
        tw_late=min(stated.tw_late, start + stated.shift_duration),
        shift_duration=math.inf,
        max_distance=stated.max_distance - math.fsum(route.legs.distances[:-1]),
        max_travel_duration=stated.max_travel_duration - math.fsum(route.legs.durations[:-1]),
        max_stops=max(0, stated.max_stops - (route.present - len(route.reloads))),
        max_reloads=max(0, stated.max_reloads - len(route.reloads)),
        # The search lets an unused vehicle cost nothing, but this one drives home in any case.
        fixed_cost=-(way_home + home.cost),
        breaks=breaks_after(departure, stated.breaks),
        initial_load=collected if len(collected) > 1 else collected[0],
        on_board=[nodes.model.stops[node].id for node in loaded],
    )


def _idle_if_spent(vehicle_type: VehicleType) -> VehicleType:
    """Return a vehicle that may make no stop in place of one whose limits contradict each other."""
    start = vehicle_type.tw_early
    is_late = start > min(vehicle_type.start_late, vehicle_type.tw_late)
    if not is_late and min(vehicle_type.max_distance, vehicle_type.max_travel_duration) >= 0:
        return vehicle_type
    return replace(
        vehicle_type,
        start_late=start,
        tw_late=start,
        max_distance=0.0,
        max_travel_duration=0.0,
        max_stops=0,
        max_reloads=0,
    )


def _jobs_left(model: RoutingModel) -> tuple[list[Client], list[Shipment]]:
    """Return the jobs that are not done. A shipment that is on board has become a client."""
    done = {name for each in model.vehicle_types for name in each.done}
    pins = {
        name: _Pin(index)
        for index, each in enumerate(model.vehicle_types)
        for name in (*each.done, *each.promised)
    }

    def pinned(job: JobT, stops: tuple[Stop, ...]) -> JobT:
        pin = next((pins[stop.id] for stop in stops if stop.id in pins), None)
        if pin is None:
            return job
        skills = (*job.skills, pin)
        return replace(job, skills=skills, required=True, prize=0.0, priority=PROMISED_PRIORITY)

    clients = [pinned(client, client.stops) for client in model.clients if client.id not in done]
    shipments = []
    for job in model.shipments:
        if job.pickup.id not in done:
            shipments.append(pinned(job, job.stops))
        elif job.delivery.id not in done:
            client = Client(**asdict(job.delivery), delivery=job.amount, skills=job.skills)
            clients.append(pinned(client, job.stops))
    return clients, shipments
