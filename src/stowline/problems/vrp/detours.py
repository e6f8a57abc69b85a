"""Customers that a vehicle of their own cannot serve, though a route by way of others may.

A matrix may lack roads, or make a detour quicker than the direct road.
"""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stowline.core.errors import Infeasible
from stowline.problems.vrp.instance import Customers, Fault
from stowline.routing.check import distance_function
from stowline.routing.cities import Id
from stowline.routing.distances import distances_from
from stowline.routing.vehicles.checking.constraints import check_times
from stowline.routing.vehicles.checking.nodes import Nodes
from stowline.routing.vehicles.checking.route import Route
from stowline.routing.vehicles.checking.timing import SLACK

MOST_ENUMERATED = 7  # Up to this many customers, all routes are tried in a fraction of a second.


class Bounds(NamedTuple):
    """What no route can beat, for each place. A place that is out of reach has an infinity."""

    earliest: np.ndarray  # Service cannot begin sooner.
    latest: np.ndarray  # If service begins later, the vehicle cannot get home in time.
    outward: np.ndarray  # The way from the depot takes at least this long.
    homeward: np.ndarray  # So does the way back.


def stranded(customers: Customers) -> dict[int, str]:
    """Return why a vehicle of its own cannot serve a customer, by the customer's position."""
    if not customers.is_timed and not customers.lacks_roads:
        return {}
    nodes = Nodes(customers.model)
    customer_numbers = range(1, customers.size)
    reasons = {number: _fault(nodes, [number]) for number in customer_numbers}
    return {number: reason for number, reason in reasons.items() if reason}


def require_reachable(customers: Customers) -> None:
    """Raise a `Fault` that names a customer whom no route at all can serve."""
    reasons = stranded(customers)
    if not reasons:
        return
    hopeless = list(reasons)
    if not _keeps_triangle_inequality(customers):
        earliest, latest, outward, homeward = bounds(customers)
        duration = outward + customers.service + homeward
        fits = np.isfinite(earliest + duration) & (earliest <= latest)
        fits &= duration <= customers.shift * SLACK
        hopeless = [number for number in reasons if not fits[number]]
    if hopeless:
        cause = f"cannot be served even alone, nor by way of others: {reasons[hopeless[0]]}"
        raise Fault(customers, hopeless[0], cause)


def bounds(customers: Customers) -> Bounds:
    """Return bounds that heed windows and service times, but not the capacity."""
    closes = customers.closes * SLACK
    service = np.append(0, customers.service[1:])
    no_wait = np.zeros(customers.size)
    no_limit = np.full(customers.size, np.inf)

    def forward(place: int) -> np.ndarray:
        return service[place] + travel_times(customers, place)

    def backward(place: int) -> np.ndarray:
        return service + travel_times(customers, place, is_inward=True)

    earliest = _soonest(forward, customers.opens, closes)
    outward = _soonest(forward, no_wait, no_limit)
    if customers.is_open:
        return Bounds(earliest, closes, outward, no_wait)
    # With time running backward, the latest moments are the soonest.
    horizon = np.minimum(closes, np.finfo(float).max)
    latest = -_soonest(backward, -horizon, -customers.opens)
    return Bounds(earliest, latest, outward, _soonest(backward, no_wait, no_limit) - service)


def travel_times(customers: Customers, place: int, is_inward: bool = False) -> np.ndarray:
    """Return the times from a place to all places, or to it. They are infinite without a road."""
    places = customers.places
    if is_inward and places.matrix is not None:
        distances = places.matrix[:, place]
    else:
        distances = distances_from(places, place)
    if customers.durations is None:
        return customers.pace * distances
    durations = customers.durations[:, place] if is_inward else customers.durations[place]
    return np.where(np.isinf(distances), np.inf, durations)


def useless_depot_roads(customers: Customers) -> tuple[np.ndarray, np.ndarray]:
    """Return the masks of the roads from the depot, and to it, that are too slow for any route."""
    earliest, latest, outward, homeward = bounds(customers)
    there = travel_times(customers, 0)
    back = travel_times(customers, 0, is_inward=True)
    shift = customers.shift * SLACK
    from_depot = customers.opens[0] + there > latest
    from_depot |= there + customers.service + homeward > shift
    to_depot = earliest + customers.service + back > customers.closes[0] * SLACK
    to_depot |= outward + customers.service + back > shift
    from_depot[0] = False
    to_depot[0] = False
    return from_depot, to_depot & (not customers.is_open)


def best_by_enumeration(customers: Customers) -> list[list[Id]] | None:
    """Return the shortest feasible routes of a tiny instance, or None if there are none."""
    best_routes = _best_routes(customers)
    everyone = frozenset(range(1, customers.size))
    # Each set of customers has its shortest plan so far, and each round allows one more route.
    plans: dict[frozenset[int], tuple[float, list[list[int]]]] = {frozenset(): (0.0, [])}
    for _ in range(min(customers.vehicles or customers.size, customers.size)):
        for served, (length, routes) in list(plans.items()):
            # Always serving the lowest customer next builds each plan in only one order.
            first = min(everyone - served, default=None)
            for group, (added, route) in best_routes.items():
                if first not in group or not served.isdisjoint(group):
                    continue
                record, _ = plans.get(served | group, (math.inf, []))
                if length + added < record:
                    plans[served | group] = (length + added, [*routes, route])
    if everyone not in plans:
        return None
    _, routes = plans[everyone]
    return [[customers.places.ids[number] for number in route] for route in routes]


def _best_routes(customers: Customers) -> dict[frozenset[int], tuple[float, list[int]]]:
    """Return the length and the order of the best route for each group that one vehicle serves."""
    distance = distance_function(customers.places)
    nodes = Nodes(customers.model)
    demand = customers.demand.tolist()
    best: dict[frozenset[int], tuple[float, list[int]]] = {}

    def extend(route: list[int], load: float) -> None:
        for number in range(1, customers.size):
            if number in route or load + demand[number] > customers.capacity * SLACK:
                continue
            longer = [*route, number]
            trip = [0, *longer] if customers.is_open else [0, *longer, 0]
            length = sum(distance(*leg) for leg in pairwise(trip))
            record, _ = best.get(frozenset(longer), (math.inf, []))
            if length < record and not _fault(nodes, longer):
                best[frozenset(longer)] = (length, longer)
            extend(longer, load + demand[number])

    extend([], 0.0)
    return best


def _fault(nodes: Nodes, route: list[int]) -> str:
    """Return why the checker rejects a route's roads or times, or else an empty text."""
    (vehicle_type,) = nodes.model.vehicle_types
    try:
        # The first customer is place 1 and node 0.
        check_times(Route(nodes, vehicle_type, [place - 1 for place in route]))
    except Infeasible as reason:
        return str(reason)
    return ""


def _keeps_triangle_inequality(customers: Customers) -> bool:
    places = customers.places
    is_exact = places.metric in ("euclidean", "great-circle") and places.rounding is None
    return is_exact and customers.durations is None


def _soonest(
    times_from: Callable[[int], np.ndarray], opens: np.ndarray, closes: np.ndarray
) -> np.ndarray:
    """Return the soonest moment within each place's window, by Dijkstra's method from the depot."""
    soonest = np.full(len(opens), np.inf)
    soonest[0] = opens[0]
    is_settled = np.zeros(len(opens), bool)
    while np.isfinite(waiting := np.where(is_settled, np.inf, soonest)).any():
        place = int(waiting.argmin())
        is_settled[place] = True
        moments = np.maximum(soonest[place] + times_from(place), opens)
        np.minimum(soonest, moments, out=soonest, where=~is_settled & (moments <= closes))
    return soonest
