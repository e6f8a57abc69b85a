"""The checker of both kinds of instance. `Customers` are judged as the model that they equal."""

from collections.abc import Sequence
from typing import Any

from stowline.core.errors import Infeasible
from stowline.core.results import Unassigned
from stowline.problems.vrp.instance import Customers
from stowline.routing.check import total_length
from stowline.routing.vehicles import check, ranking, reasons
from stowline.routing.vehicles.checking.constraints import check_stops, check_times
from stowline.routing.vehicles.checking.nodes import Nodes
from stowline.routing.vehicles.checking.route import Route
from stowline.routing.vehicles.checking.timing import SLACK
from stowline.routing.vehicles.model import Routes, RoutingModel


def audit(instance: Customers | RoutingModel, routes: Routes) -> tuple[float, dict[str, Any]]:
    """Return the routes' cost and their details, or raise `Infeasible` with the reason.

    The routes may leave jobs out, which `unassigned` then lists.
    """
    if isinstance(instance, RoutingModel):
        return check.audit(instance, routes)
    places = instance.places
    checked = _checked_routes(instance, routes)
    loads = [route.loads[0][0] for route in checked]
    _check_fleet(instance, loads)
    details: dict[str, Any] = {
        "depot": places.ids[0],
        "unit": "km" if places.metric in ("great-circle", "GEO") else "the file's own",
        "vehicles": len(routes),
        "loads": loads,
    }
    if instance.is_timed or instance.clock:
        details |= _time_details(instance, checked)
    lengths = [length for route in checked for length in route.legs.distances]
    return total_length(places, lengths), details


def unassigned(instance: Customers | RoutingModel, routes: Routes) -> Sequence[Unassigned]:
    """Return the required stops that feasible routes leave out, each with its reason."""
    if isinstance(instance, RoutingModel):
        return reasons.unassigned(instance, routes)
    is_complete = sum(map(len, routes)) == instance.size - 1
    return [] if is_complete else reasons.unassigned(instance.model, routes)


def shortfall(instance: Customers | RoutingModel, routes: Routes) -> tuple[int, ...]:
    """Return what feasible routes leave out, as numbers that outrank their cost."""
    if isinstance(instance, RoutingModel):
        return ranking.shortfall(instance, routes)
    return (instance.size - 1 - sum(map(len, routes)),)


def _checked_routes(customers: Customers, routes: Routes) -> list[Route]:
    """Return routes that visit no customer twice and keep the capacity, or raise `Infeasible`."""
    nodes = Nodes(customers.model)
    visits = [[nodes.number.get(name, nodes.nowhere) for name in route] for route in routes]
    served = set().union(*visits)
    are_customers = max(served, default=-1) < nodes.num_clients
    if not (are_customers and all(visits) and len(served) == sum(map(len, visits))):
        raise Infeasible("the routes do not visit every customer exactly once")
    (vehicle_type,) = customers.model.vehicle_types
    checked = [Route(nodes, vehicle_type, each) for each in visits]
    for route in checked:
        check_stops(route)
    return checked


def _check_fleet(customers: Customers, loads: list[float]) -> None:
    fleet = customers.vehicles
    if not fleet or len(loads) <= fleet:
        return
    capacity = customers.capacity
    demand = sum(loads)
    if demand > fleet * capacity * SLACK:
        raise Infeasible(f"{fleet} vehicles of {capacity:g} cannot carry a demand of {demand:g}")
    raise Infeasible(f"the plan needs {len(loads)} vehicles, and the fleet is limited to {fleet}")


def _time_details(customers: Customers, routes: list[Route]) -> dict[str, Any]:
    departures = []
    arrivals = []
    returns = []
    for route in routes:
        check_times(route)
        departure, *times, end = map(customers.format_time, route.schedule().arrivals)
        departures.append(departure)
        arrivals.append(times)
        if not customers.is_open:
            returns.append(end)
    unit = "clock" if customers.clock else customers.time_unit
    return {"time_unit": unit, "departures": departures, "arrivals": arrivals, "returns": returns}
