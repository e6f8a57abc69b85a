"""The checker of dispatching. It shares no code with the arrays that policies and rules play on.

Each wave's routes are judged by the routing checker, as a plan that starts at the wave's departure.
"""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from stowline.core.errors import Infeasible
from stowline.core.results import Solution, Unassigned
from stowline.problems.dispatch.instance import Day, Wave
from stowline.routing.cities import Id
from stowline.routing.vehicles import check, reasons
from stowline.routing.vehicles.checking.nodes import Nodes
from stowline.routing.vehicles.checking.route import Route
from stowline.routing.vehicles.checking.timing import SLACK
from stowline.routing.vehicles.model import Client, Routes, RoutingModel, VehicleType


def audit(day: Day, solution: Solution) -> tuple[float, dict[str, Any]]:
    """Return the cost of a day's routes and its details, or raise `Infeasible` with the reason.

    The routes may leave orders out. `unassigned` lists the required ones, and the others add their
    prizes to the cost.
    """
    referee = _Referee(day)
    waves = []
    for wave, routes in routes_by_wave(day, solution).items():
        try:
            waves.append(referee.dispatch(wave, routes))
        except Infeasible as reason:
            raise Infeasible(f"wave {wave.number}: {reason}") from None
    model = day.model
    skipped = [order for order in _left_out(day, solution) if not order.required]
    details = {
        "unit": "km" if model.places.metric in ("great-circle", "GEO") else "the file's own",
        "time_unit": "clock" if model.clock else model.time_unit,
        "orders": day.size,
        "routes": sum(wave["routes"] for wave in waves),
        "distance": check.tidy(math.fsum(wave["distance"] for wave in waves)),
        "waves": waves,
        "skipped": [order.id for order in skipped],
    }
    costs = [*(wave["cost"] for wave in waves), *(order.prize for order in skipped)]
    return check.tidy(math.fsum(costs)), details


def unassigned(day: Day, solution: Solution) -> list[Unassigned]:
    """Return each required order that a feasible solution leaves out, with the reason."""
    required = [order for order in _left_out(day, solution) if order.required]
    known = _known_times(day)
    by_first_wave = defaultdict(list)
    for order in required:
        waves = (wave for wave in day.waves if known[order.id] <= wave.cutoff)
        by_first_wave[next(waves, None)].append(order)
    found: dict[Id, str] = {}
    for wave, orders in by_first_wave.items():
        if wave is None:
            cause = "becomes known after the cutoff of the last wave"
            found |= {order.id: f"{order.id} {cause}" for order in orders}
        else:
            model = dataclasses.replace(model_at(day, wave), clients=orders)
            found |= dict(reasons.unassigned(model, []))
    return [Unassigned(order.id, found[order.id]) for order in required]


def routes_by_wave(day: Day, solution: Solution) -> dict[Wave, Routes]:
    """Return the routes of every wave, in the order of time. JSON makes the numbers texts."""
    if not isinstance(solution, Mapping):
        raise Infeasible("a solution maps the number of each wave to its routes")
    numbers = [str(wave.number) for wave in day.waves]
    given: dict[str, Routes] = {}
    for number, routes in solution.items():
        if str(number) not in numbers:
            raise Infeasible(f"there is no wave {number}; these are: {', '.join(numbers)}")
        if str(number) in given:
            raise Infeasible(f"wave {number} is given twice")
        given[str(number)] = routes
    return {wave: given.get(str(wave.number), []) for wave in day.waves}


def model_at(day: Day, wave: Wave) -> RoutingModel:
    """Return the model of which a wave's routes are a partial plan."""
    return dataclasses.replace(day.model, now=wave.departure, validate=False)


class _Referee:
    """Follows a day wave by wave, and remembers which orders and vehicles have left."""

    def __init__(self, day: Day):
        self.day = day
        self.known = _known_times(day)
        self.left_with: dict[Id, int] = {}
        self.back_by: dict[int, float] = {}

    def dispatch(self, wave: Wave, routes: Routes) -> dict[str, Any]:
        """Check a wave's routes, and return its details."""
        used = check.checked_routes(model_at(self.day, wave), routes) if len(routes) else {}
        orders = [name for route in routes for name in route if name in self.known]
        for order in orders:
            self._note_order(wave, order)
        for vehicle, route in used.items():
            self._note_vehicle(wave, vehicle, route)
            for node in _reached_by_shortcut(route):
                self._check_last_wave(wave, route.nodes, node)
        num_known = sum(time <= wave.cutoff for time in self.known.values())
        distances = [leg for route in used.values() for leg in route.legs.distances]
        return {
            "wave": wave.number,
            "departure": self.day.model.format_time(wave.departure),
            "orders": len(orders),
            "routes": len(used),
            "cost": check.tidy(math.fsum(part for each in used.values() for part in each.costs())),
            "distance": check.tidy(math.fsum(distances)),
            "waiting": num_known - len(self.left_with),
        }

    def _note_order(self, wave: Wave, order: Id) -> None:
        if order in self.left_with:
            raise Infeasible(f"{order} has already left with wave {self.left_with[order]}")
        if self.known[order] > wave.cutoff:
            known, cutoff = map(self.day.model.format_time, (self.known[order], wave.cutoff))
            raise Infeasible(f"{order} becomes known at {known}, after the cutoff at {cutoff}")
        self.left_with[order] = wave.number

    def _note_vehicle(self, wave: Wave, vehicle: int, route: Route) -> None:
        if route.vehicle_type.num_available is None:
            return
        if self.back_by.get(vehicle, -math.inf) > wave.departure * SLACK:
            times = (self.back_by[vehicle], wave.departure)
            back, departure = map(self.day.model.format_time, times)
            cause = f"is back at {back}, after the departure at {departure}"
            raise Infeasible(f"vehicle {vehicle + 1} {cause}")
        self.back_by[vehicle] = route.schedule().arrivals[-1]

    def _check_last_wave(self, wave: Wave, nodes: Nodes, node: int) -> None:
        """Refuse an order that has waited until no vehicle of its own could serve it in time."""
        order = nodes.model.clients[node].id
        waves = self.day.waves
        has_waited = any(self.known[order] <= each.cutoff < wave.cutoff for each in waves)
        types = nodes.model.vehicle_types
        if has_waited and not any(_is_in_time_alone(nodes, each, node) for each in types):
            raise Infeasible(f"{order} had to leave with an earlier wave")


def _reached_by_shortcut(route: Route) -> Sequence[int]:
    """Return the orders to or from which a route is quicker than the direct road.

    Only these can be in time on the route although they would be late on a route of their own.
    """
    nodes = route.nodes
    start, *_, end = route.places
    total = math.fsum(route.legs.durations)
    driven = 0.0
    found = []
    for node, leg in zip(route.path[1:], route.legs.durations, strict=True):
        driven += leg
        if node >= nodes.num_clients:
            continue
        try:
            outward, homeward = nodes.legs(
                route.vehicle_type, [start, nodes.places[node], end]
            ).durations
        except Infeasible:  # Without a direct road, the order has no last wave of its own.
            continue
        if outward > driven * SLACK or driven + homeward > total * SLACK:
            found.append(node)
    return found


def _is_in_time_alone(nodes: Nodes, vehicle_type: VehicleType, node: int) -> bool:
    try:
        Route(nodes, vehicle_type, [node]).schedule()
    except Infeasible:
        return False
    return True


def _known_times(day: Day) -> dict[Id, float]:
    return dict(zip((order.id for order in day.model.clients), day.known.tolist(), strict=True))


def _left_out(day: Day, solution: Solution) -> list[Client]:
    served = {name for routes in solution.values() for route in routes for name in route}
    return [order for order in day.model.clients if order.id not in served]
