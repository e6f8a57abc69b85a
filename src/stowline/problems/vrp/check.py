"""The routing checker. It shares no code with the kernels.

A trip is a route as positions among the places, with the depot at its start, and at its end too
unless routes are open.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from stowline.core.errors import Infeasible
from stowline.problems.vrp.instance import TOLERANCE, Customers
from stowline.routing.check import distance_function, require_roads, total_length
from stowline.routing.cities import Id

Distance = Callable[[int, int], float]


class _Drive(NamedTuple):
    """What happens on a trip that starts at a given moment."""

    times: list[float]  # These are the departure, and the arrival at each later stop.
    end: float
    useful_delay: float  # A start this much later would save waiting, and miss no window.


def audit(customers: Customers, routes: Sequence[Sequence[Id]]) -> tuple[float, dict[str, Any]]:
    """Return the routes' distance and their details, or raise `Infeasible` with the reason."""
    places = customers.places
    distance = distance_function(places)
    trips = _trips(customers, routes)
    for trip in trips:
        require_roads(places, places.matrix, trip)
        require_roads(places, customers.durations, trip)
    demand = customers.demand.tolist()
    loads = [math.fsum(demand[place] for place in trip) for trip in trips]
    _check_fleet(customers, routes, loads)
    details: dict[str, Any] = {
        "depot": places.ids[0],
        "unit": "km" if places.metric in ("great-circle", "GEO") else "the file's own",
        "vehicles": len(routes),
        "loads": loads,
    }
    if customers.is_timed or customers.clock:
        details |= _time_details(customers, trips, distance)
    lengths = (distance(*leg) for trip in trips for leg in pairwise(trip))
    return total_length(places, lengths), details


def trip_of(customers: Customers, route: Sequence[int]) -> list[int]:
    """Return the trip that visits the customers in these positions."""
    return [0, *route] if customers.is_open else [0, *route, 0]


def timetable(customers: Customers, trip: Sequence[int], distance: Distance) -> list[float]:
    """Return when the vehicle leaves, and when it arrives at each stop.

    It leaves late rather than wait. Raise `Infeasible` if the trip misses a window or is longer
    than the shift.
    """
    opens = customers.opens[trip].tolist()
    closes = customers.closes[trip].tolist()
    service = customers.service[trip].tolist()
    if customers.durations is None:
        legs = [customers.pace * distance(*leg) for leg in pairwise(trip)]
    else:
        legs = [customers.durations.item(*leg) for leg in pairwise(trip)]

    def drive(start: float) -> _Drive:
        times = [start]
        now = start
        waited = 0.0
        slack = closes[0] - start
        for stop, leg in enumerate(legs, 1):
            now += leg
            times.append(now)
            if _is_over(now, closes[stop]):
                raise _too_late(customers, trip[stop], now)
            slack = min(slack, waited + closes[stop] - now)
            waited += max(0.0, opens[stop] - now)
            now = max(now, opens[stop])
            if trip[stop] != 0:
                now += service[stop]
        return _Drive(times, now, max(0.0, min(slack, waited)))

    departure = opens[0] + drive(opens[0]).useful_delay
    times, end, _ = drive(departure)
    if _is_over(end - departure, customers.shift):
        unit = " minutes" if customers.clock else ""
        took = f"{end - departure:g}{unit}"
        raise Infeasible(f"the route takes {took}, and the shift is {customers.shift:g}")
    return times


def _trips(customers: Customers, routes: Sequence[Sequence[Id]]) -> list[list[int]]:
    """Return the trips of routes that visit every customer once, or else raise `Infeasible`."""
    position = {name: index for index, name in enumerate(customers.places.ids)}
    served = sorted(position.get(name, 0) for route in routes for name in route)
    if served != list(range(1, customers.size)) or not all(routes):
        raise Infeasible("the routes do not visit every customer exactly once")
    return [trip_of(customers, [position[name] for name in route]) for route in routes]


def _check_fleet(customers: Customers, routes: Sequence[Sequence[Id]], loads: list[float]) -> None:
    capacity = customers.capacity
    for route, load in zip(routes, loads, strict=True):
        if _is_over(load, capacity):
            raise Infeasible(f"the route from {route[0]} carries {load:g}, over {capacity:g}")
    fleet = customers.vehicles
    if not fleet or len(routes) <= fleet:
        return
    demand = sum(loads)
    if _is_over(demand, fleet * capacity):
        raise Infeasible(f"{fleet} vehicles of {capacity:g} cannot carry a demand of {demand:g}")
    raise Infeasible(f"the plan needs {len(routes)} vehicles, and the fleet is limited to {fleet}")


def _time_details(
    customers: Customers, trips: list[list[int]], distance: Distance
) -> dict[str, Any]:
    departures = []
    arrivals = []
    returns = []
    for trip in trips:
        departure, *times = map(customers.format_time, timetable(customers, trip, distance))
        if not customers.is_open:
            returns.append(times.pop())
        departures.append(departure)
        arrivals.append(times)
    unit = "clock" if customers.clock else customers.time_unit
    return {"time_unit": unit, "departures": departures, "arrivals": arrivals, "returns": returns}


def _too_late(customers: Customers, place: int, arrival: float) -> Infeasible:
    reached = customers.format_time(arrival)
    closed = customers.format_time(customers.closes.item(place))
    return Infeasible(
        f"{customers.places.ids[place]} is reached at {reached} and closes at {closed}"
    )


def _is_over(value: float, limit: float) -> bool:
    # The kernels allow one TOLERANCE. The checker allows more, since it adds in another order.
    return value > limit + 4 * TOLERANCE * limit
