"""The checker of vehicle routing. It shares no code with the kernels.

A plan may leave jobs out, and may omit the empty routes at its end. Messages and details count
vehicles from 1, as `.sol` files do.
"""

import math
from typing import Any

from stowline.core.errors import Infeasible
from stowline.routing.cities import Id
from stowline.routing.vehicles.checking.constraints import check_route
from stowline.routing.vehicles.checking.nodes import Nodes
from stowline.routing.vehicles.checking.route import Costs, Route
from stowline.routing.vehicles.checking.steps import steps_of
from stowline.routing.vehicles.model import Client, Routes, RoutingModel, Shipment
from stowline.routing.vehicles.timetable import Step, Timetable

# Checking a plan takes about this long for each stop, and this much more where there are breaks.
STOP_SECONDS = 6e-6
BREAK_SECONDS = 14e-6
REASON_SECONDS = 60e-6  # Saying why a stop is left out takes about this long.


def seconds_to_check(model: RoutingModel, num_served: int) -> float:
    """Return about how long it takes to check a plan with that many stops, and the user's own."""
    has_breaks = any(vehicle_type.breaks for vehicle_type in model.vehicle_types)
    num_required = sum(len(job.stops) for job in model.jobs if job.required)
    seconds = num_served * (STOP_SECONDS + BREAK_SECONDS * has_breaks)
    seconds += REASON_SECONDS * max(0, num_required - num_served)
    return 2 * seconds if model.plan else seconds


def timetables(model: RoutingModel, routes: Routes) -> list[Timetable]:
    """Return the timetable of each vehicle that is used, or raise `Infeasible` with the reason."""
    return [
        Timetable(vehicle, route.vehicle_type, steps_of(route), math.fsum(route.costs()))
        for vehicle, route in checked_routes(model, routes).items()
    ]


def audit(model: RoutingModel, routes: Routes) -> tuple[float, dict[str, Any]]:
    """Return a plan's cost and its details, or raise `Infeasible` with the reason.

    The cost is that of the routes, plus the prizes of the optional jobs that are left out.
    """
    used = checked_routes(model, routes)
    costs = [route.costs() for route in used.values()]
    parts = {name: math.fsum(getattr(each, name) for each in costs) for name in Costs._fields}
    skipped = [job for job in left_out(model, routes) if not model.is_required(job)]
    parts["uncollected_prizes"] = math.fsum(job.prize for job in skipped)
    distances = [distance for route in used.values() for distance in route.legs.distances]
    details: dict[str, Any] = {
        "unit": "km" if model.places.metric in ("great-circle", "GEO") else "the file's own",
        "time_unit": "clock" if model.clock else model.time_unit,
        "vehicles": len(used),
        "distance": tidy(math.fsum(distances)),
        "duration": round(math.fsum(route.duration for route in used.values()), 6),
        **{name: tidy(part) for name, part in parts.items()},
        "routes": [_route_details(vehicle, route) for vehicle, route in used.items()],
        "skipped": [stop.id for job in skipped for stop in job.stops],
    }
    return tidy(math.fsum(parts.values())), details


def left_out(model: RoutingModel, routes: Routes) -> list[Client | Shipment]:
    """Return the jobs, required or not, that a feasible plan does not complete."""
    served = {name for route in routes for name in route}
    clients = [client for client in model.clients if client.id not in served]
    return [*clients, *(job for job in model.shipments if job.delivery.id not in served)]


def checked_routes(model: RoutingModel, routes: Routes) -> dict[int, Route]:
    """Return the route of each vehicle that is used, or raise `Infeasible` with the reason."""
    nodes = Nodes(model)
    vehicles = model.vehicles
    _check_done(model, routes)
    seen: set[int] = set()
    used = {}
    for vehicle, names in enumerate(routes):
        if not len(names):
            continue
        if vehicle >= len(vehicles):
            fleet = f"the fleet is limited to {len(vehicles)}"
            raise Infeasible(f"the plan has a route for vehicle {vehicle + 1}, and {fleet}")
        try:
            visits = [_visit(nodes, name, seen) for name in names]
            used[vehicle] = Route(nodes, vehicles[vehicle], visits)
            check_route(used[vehicle])
        except Infeasible as reason:
            raise Infeasible(f"{_label(model, vehicle)}: {reason}") from None
    return used


def _visit(nodes: Nodes, name: Id, seen: set[int]) -> int:
    """Return the node of a stop or a reload, and note a stop as seen."""
    node = nodes.number.get(name, nodes.nowhere)
    if node == nodes.nowhere:
        raise Infeasible(f"{name!r} is neither a stop nor a depot")
    if node in seen:
        raise Infeasible(f"{name} is visited twice")
    if node < nodes.first_depot:
        seen.add(node)
    return node


def _check_done(model: RoutingModel, routes: Routes) -> None:
    vehicle = 0
    for vehicle_type in model.vehicle_types:
        done = list(vehicle_type.done)
        if done and (vehicle >= len(routes) or list(routes[vehicle][: len(done)]) != done):
            cause = f"the route does not begin with the done stops {', '.join(map(str, done))}"
            raise Infeasible(f"{_label(model, vehicle)}: {cause}")
        vehicle += model.num_available(vehicle_type)


def _label(model: RoutingModel, vehicle: int) -> str:
    name = model.vehicles[vehicle].name
    return f"vehicle {vehicle + 1}" + ("" if name == "vehicle" else f" ({name})")


def _route_details(vehicle: int, route: Route) -> dict[str, Any]:
    model = route.nodes.model
    steps = steps_of(route)
    return {
        "vehicle": vehicle + 1,
        "type": route.vehicle_type.name,
        "start_depot": route.vehicle_type.start_depot,
        "end_depot": route.vehicle_type.end_depot,
        "cost": tidy(math.fsum(route.costs())),
        "distance": tidy(math.fsum(route.legs.distances)),
        "duration": round(route.duration, 6),
        "loads": [round(max(loads), 9) for loads in route.loads],
        "done": route.present,
        "steps": [_step_details(model, step) for step in steps],
    }


def _step_details(model: RoutingModel, step: Step) -> dict[str, Any]:
    begin = step.arrival + step.waiting
    return {
        "kind": step.kind,
        "id": step.id,
        "arrival": model.format_time(step.arrival),
        "begin": model.format_time(begin),
        "end": model.format_time(begin + step.setup + step.service),
        "load": list(step.load),
    }


def tidy(total: float) -> float:
    """Return a sum without the noise in its last digit, and as an int if it is whole."""
    total = float(f"{total:.15g}")
    return int(total) if total.is_integer() else total
