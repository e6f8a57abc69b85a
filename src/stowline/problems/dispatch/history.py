"""Orders apart from their models, so that those of several days or files can be put together."""

import dataclasses
from collections.abc import Hashable, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from stowline.problems.dispatch.instance import Day
from stowline.routing.cities import Id
from stowline.routing.vehicles.model import Client, RoutingModel

Point = tuple[float, ...]


class Order(NamedTuple):
    """A client, with the time at which it became known. Without coordinates, its point is empty."""

    client: Client
    known: float
    point: Point


def date_of(name: str) -> date | None:
    """Return the date that a day is named by, if it is."""
    try:
        return date.fromisoformat(name) if len(name) == len("2026-03-02") else None
    except ValueError:
        return None


def has_matrices(model: RoutingModel) -> bool:
    """Return whether a model knows its places by their ids, and not by their coordinates alone."""
    return model.places.matrix is not None or model.durations is not None or bool(model.profiles)


def points_of(model: RoutingModel, locations: Sequence[Id]) -> list[Point]:
    """Return the coordinates of some locations."""
    places = model.places
    if places.points is None:
        return [()] * len(locations)
    return list(map(tuple, places.points[places.positions(locations)].tolist()))


def orders_of(day: Day) -> list[Order]:
    """Return the orders of a day."""
    clients = day.model.clients
    points = points_of(day.model, [client.location for client in clients])
    return list(map(Order, clients, day.known.tolist(), points))


def operation_of(model: RoutingModel) -> Hashable:
    """Return a value that is the same for models with the same depots and kind of places."""
    locations: Sequence[Hashable] = [depot.location for depot in model.depots]
    if not has_matrices(model):
        locations = points_of(model, [depot.location for depot in model.depots])
    return model.places.metric, frozenset(locations)


def with_orders(model: RoutingModel, orders: Sequence[Order]) -> RoutingModel:
    """Return the model with these orders instead of its own.

    Its matrices are shared, and must have the orders' places. Without any, it gets only the places
    of its depots and these orders.
    """
    if has_matrices(model):
        clients = [order.client for order in orders]
        return dataclasses.replace(model, clients=clients, validate=False)
    number: dict[Point, int] = {}
    depot_points = points_of(model, [depot.location for depot in model.depots])
    depots = [
        replace(depot, location=number.setdefault(point, len(number)))
        for depot, point in zip(model.depots, depot_points, strict=True)
    ]
    clients = [
        replace(order.client, location=number.setdefault(order.point, len(number)))
        for order in orders
    ]
    places = dataclasses.replace(model.places, points=np.array(list(number)), ids=())
    return dataclasses.replace(model, places=places, depots=depots, clients=clients, validate=False)
