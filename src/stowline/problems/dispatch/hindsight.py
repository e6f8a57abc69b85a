"""The routes that one would drive if all of a day's orders were known from its start."""

import dataclasses
import math
from collections import defaultdict

import numpy as np
from msgspec.structs import replace

from stowline.core.evaluator import Hindsight
from stowline.core.results import Answer, Solution
from stowline.problems.dispatch.instance import Day
from stowline.problems.dispatch.prepared import Prepared, prepared
from stowline.problems.dispatch.waves import DayInPlay
from stowline.routing.vehicles import subsets
from stowline.routing.vehicles.encoding import Encoding, Route
from stowline.routing.vehicles.subsets import Effort, Part, Solved

NAME = "hindsight"
MIN_ITERATIONS_PER_ORDER = 100
EFFORT_FACTOR = 3  # Hindsight searches this many times as long as all of a day's waves together.
ITERATIONS_PER_SECOND = 50_000  # This rough speed turns a time limit into work that repeats.
IGNORES_FLEET = (
    "Hindsight ignores the limit on the number of vehicles, so part of each gap is the cost of "
    "that limit."
)


def hindsight_routes(day: Day, effort: Effort, seed: int) -> tuple[list[list[int]], float]:
    """Return routes of orders in which none leaves before it is known, and their cost.

    Every vehicle type is unlimited here, so with a limited fleet this may not be a plan.
    """
    solved = _with_release_times(day, effort, seed)
    return [_orders(prepared(day), route.stops).tolist() for route in solved.routes], solved.cost


def hindsight(day: Day, seconds: float | None, iterations: int | None, seed: int) -> Hindsight:
    """Return a solution by waves for an unlimited fleet, given the limits of an online wave."""
    caveat = ""
    vehicle_types = day.model.vehicle_types
    if any(each.num_available is not None for each in vehicle_types):
        unlimited = [replace(each, num_available=None) for each in vehicle_types]
        model = dataclasses.replace(day.model, vehicle_types=unlimited, validate=False)
        day = dataclasses.replace(day, model=model)
        caveat = IGNORES_FLEET
    if day.size == 0:
        return Hindsight(day, Answer({wave.number: [] for wave in day.waves}, NAME))
    for_a_wave = min(iterations or math.inf, ITERATIONS_PER_SECOND * (seconds or math.inf))
    total = max(MIN_ITERATIONS_PER_ORDER * day.size, EFFORT_FACTOR * len(day.waves) * for_a_wave)
    return Hindsight(day, Answer(_by_waves(day, total, seed % 2**64), NAME), caveat)


def _with_release_times(day: Day, effort: Effort, seed: int) -> Solved:
    """Solve the day as one routing problem, in which an order is released with its first wave."""
    arrays = prepared(day)
    orders = np.flatnonzero(arrays.first_wave < len(day.waves))
    releases = arrays.departures[arrays.first_wave.clip(None, len(day.waves) - 1)].tolist()
    clients = [
        replace(client, release_time=max(release, client.release_time))
        for client, release in zip(day.model.clients, releases, strict=True)
    ]
    encoding = Encoding(dataclasses.replace(day.model, clients=clients, validate=False))
    return subsets.solve(encoding, _part(arrays, orders, 0.0), effort, seed)


def _by_waves(day: Day, iterations: float, seed: int) -> Solution:
    """Send each route with the first wave that knows all of its orders.

    A route may fit no wave, as when it reloads with orders that were not known at its start. The
    orders of such routes are routed again, each with the wave of its own trip.
    """
    arrays = prepared(day)
    routes = defaultdict(list)
    new_wave = np.full(day.size, -1)
    for route in _with_release_times(day, Effort(iterations), seed).routes:
        orders = _orders(arrays, route.stops)
        trips = _trips(arrays, route)
        wave = int(arrays.first_wave[trips[0]].max())
        if arrays.first_wave[orders].max() <= wave <= arrays.last_wave[orders].min():
            routes[wave].append(route)
        else:
            for trip in trips:
                new_wave[trip] = np.minimum(arrays.first_wave[trip].max(), arrays.last_wave[trip])

    play = DayInPlay(day, seed)
    for wave, departure in enumerate(arrays.departures.tolist()):
        orders = np.flatnonzero(new_wave == wave)
        effort = Effort(math.ceil(iterations * len(orders) / day.size))
        again = subsets.solve(arrays.encoding, _part(arrays, orders, departure), effort, seed)
        play.dispatch(Solved([*routes[wave], *again.routes], cost=0.0))
    return play.solution


def _part(arrays: Prepared, orders: np.ndarray, departure: float) -> Part:
    """Return the task of serving all of some orders with an unlimited fleet."""
    num_available = np.full(len(arrays.encoding.data.vehicle_types), len(arrays.orders))
    return Part(arrays.client_of[orders], np.full(len(orders), np.inf), departure, num_available)


def _orders(arrays: Prepared, stops: list[int]) -> np.ndarray:
    return arrays.order_of[[stop for stop in stops if stop > 0]]


def _trips(arrays: Prepared, route: Route) -> list[np.ndarray]:
    """Return the orders between each two reloads of a route."""
    stops = np.array(route.stops)
    trips = [_orders(arrays, trip.tolist()) for trip in np.split(stops, np.flatnonzero(stops < 0))]
    return [trip for trip in trips if len(trip)]
