"""Days as the EURO Meets NeurIPS 2022 contest draws them from an instance with time windows.

Every hour, a hundred orders are drawn. Each takes its place, its window, its demand and its service
time from four customers of the instance, and is dropped if no vehicle could serve it in time. The
routes of an hour leave an hour after it begins.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from stowline.problems.dispatch.instance import Day, Forecast, Wave
from stowline.routing.cities import Cities
from stowline.routing.distances import full_matrix
from stowline.routing.vehicles.model import Client, Depot, RoutingModel, VehicleType

HOUR = 3600
DRAWS = 100
FORECAST_DAYS = 4
DEPOT_ID = 0  # The orders are numbered from 1, in the order of their draws.


class Catalogue(NamedTuple):
    """The customers that orders are drawn from. Each array begins with the depot's entry."""

    places: Cities  # Their distances are travel times in seconds.
    demand: np.ndarray
    opens: np.ndarray
    closes: np.ndarray
    service: np.ndarray
    capacity: float
    draws: int = DRAWS


class Contest:
    """Draws days from one catalogue."""

    def __init__(self, catalogue: Catalogue):
        self.catalogue = catalogue
        self.travel = full_matrix(catalogue.places)
        opens = catalogue.opens[1:]
        first, last = (max(0, int(time // HOUR) - 1) for time in (opens.min(), opens.max()))
        hours = range(first, last + 1)
        self.waves = [Wave(hour, float(HOUR * hour), float(HOUR * (hour + 1))) for hour in hours]

    def day(self, seed: Any) -> Day:
        """Return the day that the contest plays with a seed."""
        catalogue = self.catalogue
        places = catalogue.places
        orders = self._draw(seed, 0)
        rows = zip(*(column.tolist() for column in orders), strict=True)
        clients = [
            Client(number, places.ids[place], service, ((opens, closes),), delivery=demand)
            for number, (_, place, _, opens, closes, service, demand) in enumerate(rows, 1)
        ]
        depot = Depot(DEPOT_ID, places.ids[0], catalogue.opens.item(0), catalogue.closes.item(0))
        vehicle = VehicleType(
            num_available=None, capacity=catalogue.capacity, start_depot=0, end_depot=0
        )
        model = RoutingModel(places, [depot], [vehicle], clients, time_unit="s", validate=False)
        return Day(model, orders.known, self.waves, self.forecast, places.name, self.day)

    @cached_property
    def forecast(self) -> Forecast:
        """Some days whose seeds no single number gives, so that none is a day that is played."""
        days = [self._draw([day, 1, 2022], day) for day in range(FORECAST_DAYS)]
        return Forecast(*map(np.concatenate, zip(*days, strict=True)))

    def _draw(self, seed: Any, day: int) -> Forecast:
        catalogue = self.catalogue
        rng = np.random.default_rng(seed)
        num_customers = catalogue.places.size - 1
        hours = []
        for wave in self.waves:
            # The contest's results depend on the order of these four draws.
            place, window, demand, service = (
                1 + rng.integers(num_customers, size=catalogue.draws) for _ in range(4)
            )
            orders = Forecast(
                day=np.full(catalogue.draws, day),
                place=place,
                known=np.full(catalogue.draws, wave.cutoff),
                opens=catalogue.opens[window],
                closes=catalogue.closes[window],
                service=catalogue.service[service],
                demand=catalogue.demand[demand],
            )
            begin = np.maximum(wave.departure + self.travel[0, place], orders.opens)
            back = begin + orders.service + self.travel[place, 0]
            is_feasible = (begin <= orders.closes) & (back <= catalogue.closes[0])
            hours.append([column[is_feasible] for column in orders])
        return Forecast(*map(np.concatenate, zip(*hours, strict=True)))
