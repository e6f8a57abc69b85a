"""A day under way: which orders are open, which vehicles are back, and what each wave takes."""

import dataclasses
import math

import numpy as np

from stowline.problems.dispatch.features import Observation, observe
from stowline.problems.dispatch.instance import Day
from stowline.problems.dispatch.isolation import solve_alone
from stowline.problems.dispatch.prepared import prepared
from stowline.routing.cities import Id
from stowline.routing.vehicles import check, subsets
from stowline.routing.vehicles.encoding import Route
from stowline.routing.vehicles.subsets import Part, SearchBudget, Solved

MAX_SCORE = 5.0  # A higher finite score would be a price of some twenty round trips.
MAX_TRIP_SHARE = 0.99
LEFT_OUT_TRIPS = 2.0  # An order that is never served costs a policy this many round trips.


class DayInPlay:
    """One episode. It shows the present wave, and `dispatch` moves on to the next.

    Attributes:
        wave: The index of the present wave. It equals the number of waves once the day is over.
        urgent: The orders that must leave now.
        waiting: The orders that are known, and may leave now or later.
        observation: What a policy sees of the waiting orders.
        solution: The routes of the waves that have left, by their numbers.
        routes: The same routes in the kernels' numbers, by the waves' indices.
        back_by: When each vehicle of a limited type is back, if it has left, by its number.
    """

    urgent: np.ndarray
    waiting: np.ndarray
    observation: Observation

    def __init__(self, day: Day, seed: int):
        self.day = day
        self.arrays = prepared(day)
        self.seed = seed
        self.wave = 0
        self.is_served = np.zeros(day.size, bool)
        self.solution: dict[int, list[list[Id]]] = {}
        self.routes: list[list[Route]] = []
        self.back_by: dict[int, float] = {}
        self._is_limited = any(each.num_available is not None for each in day.model.vehicle_types)
        self.look()

    @property
    def is_over(self) -> bool:
        """Whether the last wave has left."""
        return self.wave == len(self.day.waves)

    def look(self) -> None:
        """Sort the open orders into the urgent and the waiting ones, and observe them."""
        arrays = self.arrays
        is_open = ~self.is_served & (arrays.first_wave <= self.wave)
        self.urgent = np.flatnonzero(is_open & (arrays.last_wave == self.wave))
        self.waiting = np.flatnonzero(is_open & (arrays.last_wave > self.wave))
        self.observation = observe(arrays, self.wave, self.urgent, self.waiting)

    def prices(self, scores: np.ndarray) -> np.ndarray:
        """Return the waiting orders' prices. An infinite score sends an order in any case."""
        prices = self.observation.price_unit * np.exp(np.minimum(scores, MAX_SCORE), dtype=float)
        # No order costs more later than a route of its own, so none leaves alone before it must.
        prices = np.minimum(prices, MAX_TRIP_SHARE * self.arrays.round_trip[self.waiting])
        return np.where(scores == np.inf, np.inf, prices)

    def route(self, prices: np.ndarray, budget: SearchBudget) -> Solved:
        """Return routes for the urgent orders, and for the waiting ones that cost less to add."""
        arrays = self.arrays
        has_price = prices > 0
        orders = np.append(self.urgent, self.waiting[has_price])
        prizes = np.append(np.full(len(self.urgent), np.inf), prices[has_price])
        free = self._free_vehicles()
        num_available = np.array([len(vehicles) for vehicles in free])
        part = Part(arrays.client_of[orders], prizes, arrays.departures[self.wave], num_available)
        if self._is_limited:  # An order that could wait must not take an urgent one's room.
            part = part._replace(is_urgent=np.arange(len(orders)) < len(self.urgent))
        seed = (self.seed + self.wave) % 2**64
        if arrays.is_uniform:
            return subsets.solve(arrays.encoding, part, budget, seed)
        return solve_alone(arrays.encoding, part, free, budget, seed)

    def orders_of(self, routes: list[Route]) -> np.ndarray:
        """Return the orders that some routes serve."""
        return self.arrays.orders_at([stop for route in routes for stop in route.stops])

    def dispatch(self, solved: Solved) -> float:
        """Let routes leave, and return their cost with that of the urgent orders left out."""
        self.is_served[self.orders_of(solved.routes)] = True
        routes = self.arrays.encoding.decode(solved.routes, self._free_vehicles())
        self.solution[self.day.waves[self.wave].number] = routes
        self.routes.append(solved.routes)
        if self._is_limited:
            self._note_returns(routes)
        left_out = self.urgent[~self.is_served[self.urgent]]
        self.wave += 1
        self.look()
        return solved.cost + LEFT_OUT_TRIPS * float(self.arrays.round_trip[left_out].sum())

    def _free_vehicles(self) -> list[list[int]]:
        """Return the numbers of the vehicles that can leave now, for each type of the kernels."""
        by_type = self.arrays.encoding.fleet.vehicles
        if not self.back_by:
            return by_type
        departure = self.arrays.departures[self.wave]
        return [
            [vehicle for vehicle in vehicles if self.back_by.get(vehicle, -math.inf) <= departure]
            for vehicles in by_type
        ]

    def _note_returns(self, routes: list[list[Id]]) -> None:
        departure = self.day.waves[self.wave].departure
        model = dataclasses.replace(self.day.model, now=departure, validate=False)
        for timetable in check.timetables(model, routes):
            if timetable.vehicle_type.num_available is not None:
                self.back_by[timetable.vehicle] = timetable.steps[-1].arrival
