"""A day as arrays. What they hold about an order depends on no other order of that day."""

import dataclasses
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from stowline.problems.dispatch.instance import Day, Forecast
from stowline.problems.dispatch.isolation import is_uniform
from stowline.problems.dispatch.kernels.company import NOBODY, ORDER
from stowline.problems.dispatch.travel import travel_times
from stowline.routing.vehicles.encoding import Encoding
from stowline.routing.vehicles.model import Client

_prepared: WeakKeyDictionary[Day, "Prepared"] = WeakKeyDictionary()


def prepared(day: Day) -> "Prepared":
    """Return the arrays of a day, which are made once and kept while the day is."""
    if day not in _prepared:
        _prepared[day] = Prepared(day)
    return _prepared[day]


class Prepared:
    """Orders are counted from 0 in the model's order, and waves are counted from 0 too."""

    def __init__(self, day: Day):
        model = day.model
        if not model.clients:  # An encoding needs a client. This one is never among the orders.
            placeholder = Client("", model.places.ids[0])
            model = dataclasses.replace(model, clients=[placeholder], validate=False)
        self.encoding = Encoding(model)
        self.model = model
        self.is_uniform = is_uniform(self.encoding)
        self.forecast = day.forecast
        self.cutoffs = np.array([wave.cutoff for wave in day.waves], float)
        self.departures = np.array([wave.departure for wave in day.waves], float)
        self.client_of = self.encoding.clients.client_of[: day.size]
        self.order_of = np.append(NOBODY, self.encoding.clients.order)  # It is by client.
        self.depots = [self.encoding.legs.position[depot.location] for depot in model.depots]
        clients = self.encoding.data.clients[self.client_of]
        self.orders = self.records(
            self.encoding.legs.stop_places[: day.size],
            clients["earliest"],
            clients["latest"],
            clients["service_duration"],
        )
        self.orders["number"] = np.arange(len(clients))
        amounts = self.encoding.clients.amounts[self.client_of]
        self.loads = np.maximum(amounts["delivery"], amounts["pickup"])  # (orders, kinds of load)
        self.round_trip = self._round_trip()  # It is a cost, where the records have times.
        self.load_share = self._load_share()
        self.first_wave = self.cutoffs.searchsorted(day.known)  # It is past the last if too late.
        self.last_wave = np.maximum(self._last_wave(), self.first_wave)
        self.cache: dict[str, object] = {}  # Other modules keep here what they work out once.

    @property
    def travel(self) -> np.ndarray:
        """The day's travel times. They are not kept here, since a year's would not fit."""
        return travel_times(self.model)

    @cached_property
    def interval(self) -> float:
        """The usual time between two waves."""
        return float(np.median(np.diff(self.departures))) if len(self.departures) > 1 else 1.0

    def orders_at(self, stops: list[int]) -> np.ndarray:
        """Return the orders among some stops of the kernels, which include reloads."""
        return self.order_of[[stop for stop in stops if stop > 0]]

    def records(
        self, place: np.ndarray, opens: np.ndarray, closes: np.ndarray, service: np.ndarray
    ) -> np.ndarray:
        """Return some orders as ORDER. No window is left open beyond the vehicles' hours."""
        records = np.zeros(len(place), ORDER)
        records["number"] = NOBODY
        records["place"] = place
        records["opens"] = opens
        records["closes"] = np.minimum(closes, self.encoding.data.vehicle_types["latest_end"].max())
        records["service"] = service
        records["from_depot"] = self.travel[self.depots][:, place].min(axis=0)
        records["to_depot"] = self.travel[:, self.depots][place].min(axis=1)
        return records

    def forecast_records(self, forecast: Forecast) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return a forecast's orders as ORDER, with the first and the last wave of each."""
        records = self.records(forecast.place, forecast.opens, forecast.closes, forecast.service)
        latest_end = self.encoding.data.vehicle_types["latest_end"].max()
        latest = np.minimum(records["closes"], latest_end - records["to_depot"] - forecast.service)
        last = self.departures.searchsorted(latest - records["from_depot"], side="right") - 1
        return records, self.cutoffs.searchsorted(forecast.known), last

    def _load_share(self) -> np.ndarray:
        """Return the share of the largest vehicle that each order takes, in its tightest kind."""
        capacity = self.encoding.fleet.holds["capacity"].max(axis=0)
        return (self.loads / capacity.clip(1e-300)).max(axis=1).clip(None, 1.0)

    def _can_carry(self, index: int) -> np.ndarray:
        """Return the mask of the orders for which a vehicle type has the room and the skills."""
        fleet = self.encoding.fleet
        has_room = (self.loads <= fleet.holds["capacity"][index]).all(axis=1)
        return has_room & fleet.is_allowed[index, self.client_of]

    def _round_trip(self) -> np.ndarray:
        """Return the cost of each order's own route, in the cheapest type that can carry it.

        The encoding has only a bound, which goes by every type and leaves out the time at the stop.
        """
        legs = self.encoding.legs
        clients = self.encoding.data.clients[self.client_of]
        least = np.full(len(clients), np.inf)
        for index, vehicle in enumerate(self.encoding.data.vehicle_types):
            table = vehicle["cost_table"]
            scale = vehicle["cost_scale"]
            there = scale * legs.between(table, vehicle["start_location"], clients["location"])
            back = scale * legs.between(table, clients["location"], vehicle["end_location"])
            rate = vehicle["unit_duration_cost"] + vehicle["unit_service_cost"]
            cost = vehicle["fixed_cost"] + there + back + rate * clients["service_duration"]
            least = np.where(self._can_carry(index), np.minimum(least, cost), least)
        return np.where(least < np.inf, least, clients["round_trip"])

    def _has_direct_roads(self, vehicle: np.void, locations: np.ndarray) -> np.ndarray | bool:
        """Return the mask of the locations that have a road from the start and one to the end."""
        has_road = self.encoding.legs.has_road(vehicle["cost_table"])
        if has_road is None:
            return True
        there = has_road[vehicle["start_location"], locations]
        return there & has_road[locations, vehicle["end_location"]]

    def _last_wave(self) -> np.ndarray:
        """Return the last wave from which a vehicle of its own could serve each order, or -1."""
        encoding = self.encoding
        clients = encoding.data.clients[self.client_of]
        latest = np.full(len(clients), -np.inf)
        for index, vehicle in enumerate(encoding.data.vehicle_types):
            table = vehicle["duration_table"]
            there = encoding.legs.between(table, vehicle["start_location"], clients["location"])
            back = encoding.legs.between(table, clients["location"], vehicle["end_location"])
            rest = clients["service_duration"] + vehicle["pace"] * back + vehicle["break_duration"]
            begin = np.minimum(clients["latest"], vehicle["latest_end"] - rest)
            start = begin - vehicle["pace"] * there - vehicle["loading_duration"]
            fits = self._can_carry(index) & self._has_direct_roads(vehicle, clients["location"])
            fits &= (start >= vehicle["earliest_start"]) & (begin >= clients["earliest"])
            start = np.minimum(start, vehicle["latest_start"])
            latest = np.where(fits, np.maximum(latest, start), latest)
        return self.departures.searchsorted(latest, side="right") - 1
