"""Days from tables of orders, each with a forecast from the days before it."""

import dataclasses
import logging
from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence

import numpy as np
from msgspec import structs

from stowline.core.errors import InputError
from stowline.problems.dispatch import history, patterns
from stowline.problems.dispatch.history import Order
from stowline.problems.dispatch.instance import MAX_ORDERS, Day, Pattern, Wave
from stowline.problems.dispatch.io.order_table import OrderTable
from stowline.routing.cities import Cities
from stowline.routing.io.stops import travel
from stowline.routing.io.stops.profiles import SHARED, RoadMatrices
from stowline.routing.vehicles.model import RoutingModel

log = logging.getLogger("stowline")


def days_of(
    tables: Sequence[OrderTable], waves: Sequence[Wave], pattern: Pattern | None
) -> list[Day]:
    """Return the days of some tables. Those with the same depots and fleet are one history."""
    groups: dict[Hashable, list[OrderTable]] = defaultdict(list)
    for index, table in enumerate(tables):
        model = history.with_orders(table.model, [])
        operation = (history.operation_of(model), repr(model.depots), repr(model.vehicle_types))
        groups[operation if table.is_dated and not table.has_own_ids else index].append(table)
    return [day for group in groups.values() for day in _history(group, waves, pattern)]


def with_places_of(pattern: Pattern, model: RoutingModel, roads: RoadMatrices) -> RoutingModel:
    """Return a model whose matrices also have those places of a pattern that the `roads` have."""
    points: dict[str, history.Point] = {}
    for day in pattern.days:
        points |= zip(day.locations, day.points or [()] * len(day.known), strict=False)
    return _with_places(model, roads, points)


def _history(
    tables: Sequence[OrderTable], waves: Sequence[Wave], pattern: Pattern | None
) -> list[Day]:
    first = tables[0]
    by_name = _merged(tables)
    orders = (order for own in by_name.values() for order in own)
    points = {str(order.client.location): order.point for order in orders}
    model = _with_places(first.model, first.roads, points)
    samples = {}
    if pattern and patterns.fits(pattern, model) and not first.has_own_ids:
        model = with_places_of(pattern, model, first.roads)
        samples = {sample.name: sample for sample in pattern.days}
    elif pattern:
        log.warning(
            "The policy's days are of other places than %s, and are no forecast.", model.name
        )
    days = [_day(model, name, by_name[name], waves) for name in sorted(by_name)]
    if first.is_dated:
        samples |= {day.name: patterns.sample_of(day) for day in days}
    with_forecasts = []
    for day in days:
        chosen = patterns.choose(list(samples.values()), history.date_of(day.name))
        own, forecast = patterns.forecast_of(chosen, day.model)
        with_forecasts.append(dataclasses.replace(day, model=own, forecast=forecast))
    return with_forecasts


def _day(model: RoutingModel, name: str, orders: list[Order], waves: Sequence[Wave]) -> Day:
    if len(orders) > MAX_ORDERS:
        raise InputError(
            f"{name} has {len(orders):,} orders, and a day is limited to {MAX_ORDERS:,}"
        )
    known = np.array([order.known for order in orders])
    return Day(history.with_orders(model, orders), known, waves, name=name)


def _merged(tables: Sequence[OrderTable]) -> dict[str, list[Order]]:
    """Return each day's orders from all tables, which may overlap, and may each count from 1."""
    days: dict[str, dict[Hashable, Order]] = defaultdict(dict)
    for table in tables:
        for name, orders in table.days.items():
            day = days[name]
            for order in orders:
                client = order.client
                other = day.setdefault(client.id, order)
                if (other.known, other.point) != (order.known, order.point):
                    renamed = structs.replace(client, id=f"{client.id} ({table.model.name})")
                    day[renamed.id] = order._replace(client=renamed)
    return {name: list(day.values()) for name, day in days.items()}


def _with_places(
    model: RoutingModel, roads: RoadMatrices, points: dict[str, history.Point]
) -> RoutingModel:
    """Return the model with further places of its labelled matrices, given by the ids' texts."""
    places = model.places
    if not roads.matrices or any(isinstance(matrix.ids, range) for matrix in roads.matrices):
        return model
    wanted: Collection[str] = points.keys() - set(map(str, places.ids))
    for matrix in roads.matrices:
        wanted = set(wanted).intersection(map(str, matrix.ids))
    added = [name for name in roads.matrices[0].ids if str(name) in wanted]
    if not added:
        return model
    ids = [*places.ids, *added]
    coordinates = None
    if places.points is not None:
        middle = places.points.mean(axis=0)
        coordinates = np.vstack([places.points, *(points[str(name)] or middle for name in added)])
    distances = None
    if roads.matrix:
        distances = travel.aligned(
            roads.matrix.places, Cities(np.zeros((len(ids), 2)), ids=ids), "--matrix"
        )
    places = dataclasses.replace(places, points=coordinates, matrix=distances, ids=ids)
    durations = roads.minutes(SHARED, places)
    return dataclasses.replace(
        model, places=places, durations=durations, profiles=roads.profiles(places)
    )
