"""Iterative conditional dispatch, after Lan and others (2024).

The open orders are routed together with each of some sampled next waves. An order that leaves now
in most of these plans is fixed to leave, one that rarely does is fixed to wait, and the next round
of samples is solved under those conditions. What is still undecided at the end waits.
"""

import dataclasses
import math

import numpy as np
from msgspec.structs import replace

from stowline.jit.timer import clock
from stowline.problems.dispatch.instance import Forecast
from stowline.problems.dispatch.waves import DayInPlay
from stowline.routing.vehicles import subsets
from stowline.routing.vehicles.encoding import Encoding, Route
from stowline.routing.vehicles.model import Client, VehicleType
from stowline.routing.vehicles.subsets import Part, SearchBudget

ROUNDS = 3
FUTURES_PER_ROUND = 8
LEAVES_FROM = 0.5  # An order is fixed to leave if it does so in at least this share of the futures,
WAITS_UP_TO = 0.2  # and to wait if it leaves in at most this share.
POOL_DAYS = 4  # Futures are drawn from as many orders as this many days bring to the next wave.
PROMPT = "prompt"  # The vehicle types of this name cannot wait for the next wave.


def orders_to_send(day: DayInPlay, budget: SearchBudget) -> np.ndarray:
    """Return the mask of the waiting orders that should leave now. All samples share the budget."""
    if len(day.waiting) == 0:
        return np.zeros(0, bool)
    futures = _Futures(day)
    is_leaving = np.zeros(len(day.waiting), bool)
    is_staying = np.zeros(len(day.waiting), bool)
    num_left = ROUNDS * FUTURES_PER_ROUND
    iterations = budget.iterations / num_left
    iterations = math.ceil(iterations) if iterations < math.inf else iterations
    for _ in range(ROUNDS):
        votes: list[np.ndarray] = []
        while len(votes) < FUTURES_PER_ROUND and (now := clock()) < budget.deadline:
            share = SearchBudget(iterations, now + (budget.deadline - now) / num_left)
            votes.append(futures.vote(is_leaving, is_staying, share))
            num_left -= 1
        if not votes:
            break
        shares = np.mean(votes, axis=0)
        is_leaving |= ~is_staying & (shares >= LEAVES_FROM)
        is_staying |= ~is_leaving & (shares <= WAITS_UP_TO)
        if (is_leaving | is_staying).all():
            break
    return is_leaving


class _Futures:
    """A routing model of the open orders, and of a pool of orders that the next wave may bring.

    Its jobs are the waiting orders, the urgent ones and the pool, in this order. Release times keep
    an order from leaving now. To keep one from waiting, each vehicle type has a prompt twin.
    """

    def __init__(self, day: DayInPlay):
        self.day = day
        self.rng = np.random.default_rng([day.seed, day.wave])
        self.now, self.then = day.arrays.departures[day.wave : day.wave + 2].tolist()
        model = day.day.model
        orders = [model.clients[order] for order in (*day.waiting, *day.urgent)]
        pool, self.sizes = self._pool()
        self.num_open = len(orders)
        types = [replace(each, name="") for each in model.vehicle_types]
        types += [self._prompt(each) for each in types]
        self.encoding = Encoding(
            dataclasses.replace(model, clients=orders + pool, vehicle_types=types, validate=False)
        )
        self.job_of = np.append(-1, self.encoding.clients.order)  # It is by client.
        self.can_wait = np.array([each.name != PROMPT for each in self.encoding.fleet.sources])
        self.is_allowed = self.encoding.fleet.is_allowed.copy()
        records = self.encoding.data.vehicle_types
        can_start = records["earliest_start"].clip(self.now) <= records["latest_start"]
        self.num_available = records["num_available"] * can_start

    def vote(
        self, is_leaving: np.ndarray, is_staying: np.ndarray, budget: SearchBudget
    ) -> np.ndarray:
        """Return the mask of the waiting orders that leave now in a plan for one more future."""
        client_of = self.encoding.clients.client_of
        pool_size = len(client_of) - self.num_open
        size = min(pool_size, self.rng.choice(self.sizes))
        arrivals = self.num_open + self.rng.choice(pool_size, size, replace=False)
        clients = client_of[np.append(np.arange(self.num_open), arrivals)]

        release_times = self.encoding.data.clients["release_time"][client_of]
        staying = np.flatnonzero(is_staying)
        release_times[staying] = release_times[staying].clip(self.then)
        is_allowed = self.encoding.fleet.is_allowed
        is_allowed[:] = self.is_allowed
        is_allowed[np.ix_(self.can_wait, client_of[np.flatnonzero(is_leaving)])] = False

        prizes = np.full(len(clients), np.inf)
        releases = release_times[self.job_of[clients]]
        part = Part(clients, prizes, self.now, self.num_available, releases)
        solved = subsets.solve(self.encoding, part, budget, int(self.rng.integers(2**62)))
        must_leave = np.zeros(len(client_of), bool)
        must_leave[: self.num_open] = np.append(is_leaving, np.ones(len(self.day.urgent), bool))
        leaves = np.zeros(len(client_of), bool)
        for route in solved.routes:
            jobs = self.job_of[[stop for stop in route.stops if stop > 0]]
            if release_times[jobs].max() < self.then:
                leaves[jobs] = must_leave[jobs].any() or self._latest_start(route) < self.then
        return leaves[: len(is_leaving)]

    def _latest_start(self, route: Route) -> float:
        """Return when a route must start at the latest, if breaks and reloads take no time."""
        vehicle = self.encoding.data.vehicle_types[route.vehicle_type]
        clients = self.encoding.data.clients[[stop for stop in route.stops if stop > 0]]
        path = np.hstack([vehicle["start_location"], clients["location"], vehicle["end_location"]])
        legs = self.encoding.legs.between(vehicle["duration_table"], path[:-1], path[1:])
        work = np.append(vehicle["loading_duration"], clients["service_duration"])
        arrivals = (vehicle["pace"] * legs + work).cumsum()
        return float((np.append(clients["latest"], vehicle["latest_end"]) - arrivals).min())

    def _prompt(self, vehicle: VehicleType) -> VehicleType:
        """Return a type's twin. It is slightly dearer, so a route has it only where it must."""
        start_late = min(vehicle.start_late, self.now + 0.999 * (self.then - self.now))
        fixed_cost = vehicle.fixed_cost + 1e-4 * self.day.observation.price_unit
        return replace(vehicle, name=PROMPT, start_late=start_late, fixed_cost=fixed_cost)

    def _pool(self) -> tuple[list[Client], np.ndarray]:
        """Return orders that the next wave may bring, and how many it brings on each other day."""
        day = self.day
        forecast = day.day.forecast
        if forecast is None or len(forecast.day) == 0:
            forecast = _as_before(day)
        _, first, last = day.arrays.forecast_records(forecast)
        chosen = np.flatnonzero((first == day.wave + 1) & (last >= first))
        sizes = np.bincount(forecast.day[chosen], minlength=forecast.day.max() + 1)
        chosen = self.rng.permutation(chosen)[: POOL_DAYS * sizes.max()]
        model = day.day.model
        other_loads = [0.0] * (model.num_load_dimensions - 1)
        columns = (forecast.place, forecast.opens, forecast.closes, forecast.service)
        rows = zip(*(each[chosen].tolist() for each in (*columns, forecast.demand)), strict=True)
        pool = [
            Client(
                f"forecast {number}",
                model.places.ids[place],
                service,
                ((opens, closes),),
                delivery=[demand, *other_loads] if other_loads else demand,
                release_time=self.then,
            )
            for number, (place, opens, closes, service, demand) in enumerate(rows)
        ]
        return pool, sizes


def _as_before(day: DayInPlay) -> Forecast:
    """Return a forecast in which each wave so far is a day, and comes again as the next wave."""
    arrays = day.arrays
    known = np.flatnonzero(arrays.first_wave <= day.wave)
    orders = arrays.orders[known]
    waves = arrays.first_wave[known]
    delay = arrays.departures[day.wave + 1] - arrays.departures[waves]
    return Forecast(
        day=waves - waves.min(),
        place=orders["place"],
        known=np.full(len(known), arrays.cutoffs[day.wave + 1]),
        opens=orders["opens"] + delay * (orders["opens"] > 0),
        closes=orders["closes"] + delay,
        service=orders["service"],
        demand=arrays.encoding.clients.amounts["delivery"][arrays.client_of[known], 0],
    )
