"""What a dispatcher answers. Times are written as in results: on the clock, or as numbers."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from stowline.problems.dispatch.check import model_at
from stowline.problems.dispatch.waves import DayInPlay
from stowline.routing.cities import Id
from stowline.routing.vehicles import check, reasons
from stowline.routing.vehicles.model import RoutingModel


@dataclass(frozen=True)
class LeavingRoute:
    """A route that leaves with this wave.

    Attributes:
        vehicle: It counts from 1 through the types that have a limited number, and is else None.
        type: It is the name of the vehicle's type.
        orders: They are in the order of their visits.
        back_by: The route ends then.
        steps: Each has a `kind`, an `id`, an `arrival`, a `begin`, an `end` and a `load`.
    """

    vehicle: int | None
    type: Id
    orders: list[Id]
    back_by: str | float
    cost: float
    distance: float
    steps: list[dict[str, Any]]


@dataclass(frozen=True)
class PricedOrder:
    """An order that leaves or waits.

    Attributes:
        price: It leaves if it adds less than this to the cost. It is None if it goes at any cost.
        last_wave: It is the number of the last wave that can serve the order. An order for a
            later day has None, and a price of 0.
    """

    id: Id
    price: float | None
    last_wave: int | None


@dataclass(frozen=True)
class UnservedOrder:
    """An order that does not leave now, and that no later wave can serve."""

    id: Id
    reason: str


@dataclass(frozen=True)
class WaveDecision:
    """One wave. Each open order is in exactly one of `leaving`, `waiting` and `unassigned`."""

    wave: int
    departure: str | float
    cost: float = 0.0
    routes: list[LeavingRoute] = dataclasses.field(default_factory=list)
    leaving: list[PricedOrder] = dataclasses.field(default_factory=list)
    waiting: list[PricedOrder] = dataclasses.field(default_factory=list)
    unassigned: list[UnservedOrder] = dataclasses.field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        """Return the decision in the types of JSON."""
        return dataclasses.asdict(self)


def limited_vehicles(model: RoutingModel) -> list[int]:
    """Return the indices of the vehicles of limited types. Live use numbers only these.

    A type without a limit has a vehicle for each order, so any numbers after it would not last.
    """
    return [index for index, each in enumerate(model.vehicles) if each.num_available is not None]


def decision_of(play: DayInPlay, prices: np.ndarray) -> WaveDecision:
    """Return the wave that has just left, given the price that each of the day's orders had."""
    day = play.day
    wave = day.waves[play.wave - 1]
    model = model_at(day, wave)
    routes = _routes(model, play.solution[wave.number])
    priced = [
        PricedOrder(order.id, price if price < np.inf else None, day.waves[last].number)
        for order, price, last in zip(
            model.clients, prices.tolist(), play.arrays.last_wave.tolist(), strict=True
        )
    ]
    can_wait = ~play.is_served & (play.arrays.last_wave >= play.wave)
    return WaveDecision(
        wave.number,
        model.format_time(wave.departure),
        check.tidy(sum(route.cost for route in routes)),
        routes,
        leaving=[priced[order] for order in np.flatnonzero(play.is_served)],
        waiting=[priced[order] for order in np.flatnonzero(can_wait)],
        unassigned=_unserved(model, np.flatnonzero(~play.is_served & ~can_wait)),
    )


def _routes(model: RoutingModel, solution: list[list[Id]]) -> list[LeavingRoute]:
    """Return the routes with their times, after the checker has accepted them."""
    numbers = {index + 1: number for number, index in enumerate(limited_vehicles(model), 1)}
    _, details = check.audit(model, solution)
    return [
        LeavingRoute(
            vehicle=numbers.get(route["vehicle"]),
            type=route["type"],
            orders=[step["id"] for step in route["steps"] if step["kind"] == "client"],
            back_by=route["steps"][-1]["arrival"],
            cost=route["cost"],
            distance=route["distance"],
            steps=route["steps"],
        )
        for route in details["routes"]
    ]


def _unserved(model: RoutingModel, orders: np.ndarray) -> list[UnservedOrder]:
    clients = [model.clients[order] for order in orders]
    found = dict(reasons.unassigned(dataclasses.replace(model, clients=clients), []))
    optional = "is optional, and its last wave leaves it out"
    return [UnservedOrder(each.id, found.get(each.id, f"{each.id} {optional}")) for each in clients]
