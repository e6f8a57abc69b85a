"""The routing checker. It shares no code with the kernels."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

from stowline.core.errors import Infeasible
from stowline.problems.vrp.instance import TOLERANCE, Customers
from stowline.routing.check import distance_function, require_roads, total_length
from stowline.routing.cities import Id

Ruler = Callable[[int, int], float]


def audit(customers: Customers, routes: Sequence[Sequence[Id]]) -> tuple[float, dict[str, Any]]:
    """The distance; and the depot, units, loads and any times."""
    places, distance = customers.places, distance_function(customers.places)
    position = {name: at for at, name in enumerate(places.ids)}
    served = sorted(position.get(name, 0) for route in routes for name in route)
    if served != list(range(1, places.size)) or not all(routes):
        raise Infeasible("the routes do not visit every customer exactly once")
    trips = [
        [0, *map(position.__getitem__, route)] + [0] * (not customers.is_open) for route in routes
    ]
    for trip in trips:
        require_roads(places, places.matrix, trip)
        require_roads(places, customers.durations, trip)
    demand, capacity = customers.demand.tolist(), customers.capacity
    loads = [math.fsum(demand[at] for at in trip) for trip in trips]
    for route, load in zip(routes, loads, strict=True):
        if _over(load, capacity):
            raise Infeasible(f"the route from {route[0]} carries {load:g}, over {capacity:g}")
    if customers.vehicles and len(routes) > customers.vehicles:
        raise Infeasible(_too_few(customers, customers.vehicles, len(routes), sum(loads)))
    details: dict[str, Any] = {
        "depot": places.ids[0],
        "unit": "km" if places.metric in ("great-circle", "GEO") else "the file's own",
        "vehicles": len(routes),
        "loads": loads,
    }
    if customers.is_timed or customers.clock:
        times = [[*map(customers.time, timetable(customers, it, distance))] for it in trips]
        details["time_unit"] = "clock" if customers.clock else customers.time_unit
        details["departures"] = [it[0] for it in times]
        details["arrivals"] = [
            it[1 : len(route) + 1] for it, route in zip(times, routes, strict=True)
        ]
        details["returns"] = [] if customers.is_open else [it[-1] for it in times]
    return total_length(
        places, (distance(*leg) for trip in trips for leg in pairwise(trip))
    ), details


def timetable(customers: Customers, trip: Sequence[int], distance: Ruler) -> list[float]:
    """When the vehicle leaves, and arrives at each stop. It leaves late rather than wait."""
    durations, ids = customers.durations, customers.places.ids
    opens, closes, service = (
        it[trip].tolist() for it in (customers.opens, customers.closes, customers.service)
    )
    legs = [
        customers.pace * distance(i, j) if durations is None else durations.item(i, j)
        for i, j in pairwise(trip)
    ]

    def drive(start: float) -> tuple[list[float], float, float]:
        """The times, the end, and by how much the start could be put off to save waiting."""
        times, now, waited, slack = [start], start, 0.0, closes[0] - start
        for at, leg in enumerate(legs, 1):
            times.append(now := now + leg)
            if _over(now, closes[at]):
                reached, closed = customers.time(now), customers.time(closes[at])
                raise Infeasible(f"{ids[trip[at]]} is reached at {reached} and closes at {closed}")
            slack = min(slack, waited + closes[at] - now)
            waited += max(0.0, opens[at] - now)
            now = max(now, opens[at]) + service[at] * bool(trip[at])
        return times, now, max(0.0, min(slack, waited))

    times, end, _ = drive(opens[0] + drive(opens[0])[2])
    if _over(end - times[0], customers.shift):
        took = f"{end - times[0]:g}{' minutes' * customers.clock}"
        raise Infeasible(f"the route takes {took}, and the shift is {customers.shift:g}")
    return times


def _over(value: float, limit: float) -> bool:
    return value > limit + 4 * TOLERANCE * limit


def _too_few(customers: Customers, fleet: int, used: int, demand: float) -> str:
    if _over(demand, fleet * customers.capacity):
        return f"{fleet} vehicles of {customers.capacity:g} cannot carry a demand of {demand:g}"
    return f"the plan needs {used} vehicles, and the fleet is limited to {fleet}"
