"""The routes that one would drive if all of a day's orders were known from its start."""

import dataclasses
import math
from collections import defaultdict

import numpy as np
from msgspec.structs import replace

from stowline.core.evaluator import Hindsight, OnlinePlay
from stowline.core.results import Answer, Solution
from stowline.problems.dispatch.instance import Day
from stowline.problems.dispatch.prepared import Prepared, prepared
from stowline.routing.cities import Id
from stowline.routing.vehicles import subsets
from stowline.routing.vehicles.data_search import DataSearch
from stowline.routing.vehicles.encoding import Encoding, Route
from stowline.routing.vehicles.subsets import Part, SearchBudget

NAME = "hindsight"
MIN_ITERATIONS_PER_ORDER = 300
EFFORT_FACTOR = 3  # Hindsight searches this many times as long as all of a day's waves together.
ITERATIONS_PER_SECOND = 50_000  # This rough speed turns a time limit into work that repeats.
HEAT = 0.5  # A search from a good start does better at this share of the usual temperatures.
IGNORES_FLEET = (
    "Hindsight ignores the limit on the number of vehicles, so part of each gap is the cost of "
    "that limit."
)


def hindsight_routes(day: Day, budget: SearchBudget, seed: int) -> tuple[list[list[int]], float]:
    """Return routes of orders in which none leaves before it is known, and their cost.

    Every vehicle type is unlimited here, so with a limited fleet this may not be a plan.
    """
    arrays = prepared(day)
    orders = np.flatnonzero(arrays.first_wave < len(day.waves))
    solved = subsets.solve(_with_release_times(day), _part(arrays, orders, 0.0), budget, seed)
    return [arrays.orders_at(route.stops).tolist() for route in solved.routes], solved.cost


def hindsight(day: Day, online: OnlinePlay) -> Hindsight:
    """Improve the best online solution with all orders known, and with an unlimited fleet."""
    if day.size == 0:
        return Hindsight(day, Answer({wave.number: [] for wave in day.waves}, NAME))
    start = _as_one_plan(day, online.solution or {})
    caveat = ""
    vehicle_types = day.model.vehicle_types
    if any(each.num_available is not None for each in vehicle_types):
        unlimited = [replace(each, num_available=None) for each in vehicle_types]
        model = dataclasses.replace(day.model, vehicle_types=unlimited, validate=False)
        day = dataclasses.replace(day, model=model)
        caveat = IGNORES_FLEET
    in_time = ITERATIONS_PER_SECOND * (online.seconds or math.inf)
    for_a_day = len(day.waves) * min(online.iterations or math.inf, in_time)
    iterations = max(MIN_ITERATIONS_PER_ORDER * day.size, EFFORT_FACTOR * for_a_day)
    seed = online.seed % 2**64
    routes = _improved(day, start, iterations, seed)
    return Hindsight(day, Answer(_by_waves(day, routes, iterations, seed), NAME), caveat)


def _as_one_plan(day: Day, solution: Solution) -> list[list[Id]]:
    """Return the routes of all waves as one plan, in which each type has a vehicle an order."""
    model = day.model
    counts = [model.num_available(each) for each in model.vehicle_types]
    type_of = np.repeat(np.arange(len(counts)), counts)
    by_type: list[list[list[Id]]] = [[] for _ in counts]
    for routes in solution.values():
        for vehicle, route in enumerate(routes):
            if route:
                by_type[type_of[vehicle]].append(route)
    return [route for own in by_type for route in own + [[]] * (day.size - len(own))]


def _with_release_times(day: Day) -> Encoding:
    """Return the day as one routing problem, in which an order is released with its first wave."""
    arrays = prepared(day)
    releases = arrays.departures[arrays.first_wave.clip(None, len(day.waves) - 1)].tolist()
    clients = [
        replace(client, release_time=max(release, client.release_time))
        for client, release in zip(day.model.clients, releases, strict=True)
    ]
    return Encoding(dataclasses.replace(day.model, clients=clients, validate=False))


def _improved(day: Day, start: list[list[Id]], iterations: float, seed: int) -> list[Route]:
    arrays = prepared(day)
    encoding = _with_release_times(day)
    # The search never tries a client without a worth, and no wave knows these.
    too_late = arrays.client_of[arrays.first_wave == len(day.waves)]
    encoding.data.clients["weight"][too_late] = 0
    encoding.data.clients["prize"][too_late] = 0
    search = DataSearch(encoding.data)
    search.begin(search.state_of(encoding.encode(start), np.array([seed], np.uint64)))
    search.unit *= HEAT
    subsets.anneal(search, SearchBudget(iterations))
    return search.solution()


def _by_waves(day: Day, plan: list[Route], iterations: float, seed: int) -> Solution:
    """Send each route with the first wave that knows all of its orders.

    A route may fit no wave, as when it reloads with orders that were not known at its start. The
    orders of such routes are routed again, each with the wave of its own trip.
    """
    arrays = prepared(day)
    routes = defaultdict(list)
    new_wave = np.full(day.size, -1)
    for route in plan:
        orders = arrays.orders_at(route.stops)
        trips = _trips(arrays, route)
        wave = int(arrays.first_wave[trips[0]].max())
        if arrays.first_wave[orders].max() <= wave <= arrays.last_wave[orders].min():
            routes[wave].append(route)
        else:
            for trip in trips:
                new_wave[trip] = np.minimum(arrays.first_wave[trip].max(), arrays.last_wave[trip])

    solution = {}
    for index, (number, _, departure) in enumerate(day.waves):
        orders = np.flatnonzero(new_wave == index)
        budget = SearchBudget(math.ceil(iterations * len(orders) / day.size))
        again = subsets.solve(arrays.encoding, _part(arrays, orders, departure), budget, seed)
        solution[number] = arrays.encoding.decode([*routes[index], *again.routes])
    return solution


def _part(arrays: Prepared, orders: np.ndarray, departure: float) -> Part:
    """Return the task of serving all of some orders with an unlimited fleet."""
    num_available = np.full(len(arrays.encoding.data.vehicle_types), len(arrays.orders))
    return Part(arrays.client_of[orders], np.full(len(orders), np.inf), departure, num_available)


def _trips(arrays: Prepared, route: Route) -> list[np.ndarray]:
    """Return the orders between each two reloads of a route."""
    stops = np.array(route.stops)
    trips = [arrays.orders_at(trip.tolist()) for trip in np.split(stops, np.flatnonzero(stops < 0))]
    return [trip for trip in trips if len(trip)]
