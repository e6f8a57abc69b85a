"""The orders in one table, by the day on which they can be served."""

import dataclasses
import logging
from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from stowline.core.errors import InputError
from stowline.io.options import with_mapping_loaded
from stowline.io.tables import Document, Table
from stowline.problems.dispatch import history
from stowline.problems.dispatch.history import Order
from stowline.problems.dispatch.instance import MAX_ORDERS, Wave
from stowline.problems.dispatch.io import order_dates
from stowline.problems.dispatch.io.options import DispatchOptions, waves_of
from stowline.problems.dispatch.io.order_dates import Dates
from stowline.routing.io import city_table
from stowline.routing.io.stops import depots, model_reader, tables
from stowline.routing.io.stops.profiles import RoadMatrices
from stowline.routing.io.stops.windows import DAY
from stowline.routing.vehicles.model import RoutingModel

log = logging.getLogger("stowline")

EPOCH = date(1970, 1, 1)


class OrderTable(NamedTuple):
    """What one table says."""

    model: RoutingModel  # It has the depots, the fleet and the places of all the days.
    roads: RoadMatrices
    days: dict[str, list[Order]]  # A table without dates has one day, which has the table's name.
    is_dated: bool
    has_own_ids: bool  # Its locations are the rows of a matrix without labels.


def with_mapping(options: DispatchOptions) -> DispatchOptions:
    """Return the options with their mapping read, and checked against the columns of orders."""
    roles = (*tables.known_roles(options), *city_table.COLUMNS, *order_dates.ROLES)
    return with_mapping_loaded(options, roles)


def read(document: Document, name: str, options: DispatchOptions) -> OrderTable:
    """Return the orders of a table. Its bad rows are reported together."""
    if options.now is not None:
        raise InputError("--now does not go with whole days of orders")
    if options.arrivals_seed:
        raise InputError("--arrivals-seed goes with a VRPLIB file, and not with a table")
    found = tables.find(document, options, order_dates.ROLES)
    stops = found.stops
    if "known" not in stops:
        raise stops.error(order_dates.missing_known(stops, options))
    for role, what in (("shipment", "shipments"), ("vehicle", "done or promised stops")):
        if role in stops:
            cause = f"dispatch takes no {what}, which the column {stops.heading(role)!r} gives"
            raise stops.error(f"{cause}; if it sets no constraint, drop it with --ignore")
    waves = waves_of(options)
    return model_reader.read_with(found, options, lambda rest: _read(rest, name, options, waves))


def _read(
    found: tables.Tables, name: str, options: DispatchOptions, waves: Sequence[Wave]
) -> OrderTable:
    if not tables.with_fleet_speed(options, found.fleet).has_travel_times:
        raise InputError("the times of orders need a --speed, or a matrix of --durations")
    dates, stops = order_dates.read(found.stops, options)
    found = found._replace(stops=stops)
    model, is_depot, kinds = model_reader.read_once(found, name, options, batch=MAX_ORDERS)
    if model.shipments:
        raise stops.error("dispatch takes no shipments: goods come from a depot, or go to one")
    if "dates" in kinds:
        dated = f"the dates in {stops.heading('known')!r} are missing, and other times have them"
        of_fleet = "the fleet's hours hold every day, so they are clock times without dates"
        raise InputError(of_fleet if dates.is_dated else dated)
    _check_rows(stops, dates, is_depot, options)
    if is_depot.all():
        raise stops.error("the table has no orders")
    model = dataclasses.replace(model, clock=True, validate=False)
    days = _by_day(model, dates, np.flatnonzero(~is_depot).tolist(), waves)
    has_own_ids = "location" not in stops and any(
        isinstance(matrix.ids, range) for matrix in found.roads.matrices
    )
    return OrderTable(model, found.roads, days, dates.is_dated, has_own_ids)


def _check_rows(stops: Table, dates: Dates, is_depot: np.ndarray, options: DispatchOptions) -> None:
    has_time = np.isfinite(dates.known)
    is_named = options.depot is not None or depots.candidates(stops.whole(), by_place=False)
    is_guessed = not is_named and options.fleet is None and "demand" not in stops
    if is_guessed and (is_depot & has_time).any():
        raise depots.missing(stops, options)
    has_dates = np.array(list(map(bool, dates.windows)))
    cause = "a depot's hours hold every day, so they are clock times without dates"
    stops.refuse(is_depot & has_dates, cause)
    is_empty = np.array([not text for text in stops.texts("known")])
    stops.refuse(~is_depot & is_empty, "known is empty")
    stops.refuse(~is_depot & ~has_time, "date is empty")
    ends = [max((closes for _, closes in own), default=np.inf) for own in dates.windows]
    stops.refuse(~is_depot & (dates.known > ends), "an order is known after its window has closed")
    is_past = ~is_depot & (dates.known >= DAY * (dates.day + 2))
    stops.refuse(is_past, "an order is known days after the date that it is for")


def _by_day(
    model: RoutingModel, dates: Dates, rows: Sequence[int], waves: Sequence[Wave]
) -> dict[str, list[Order]]:
    points = history.points_of(model, [client.location for client in model.clients])
    if not dates.is_dated:
        return {model.name: list(map(Order, model.clients, dates.known[rows].tolist(), points))}
    days = defaultdict(list)
    num_moved = 0
    for row, client, point in zip(rows, model.clients, points, strict=True):
        day, placed = order_dates.place(client, dates, row, waves)
        known = round(dates.known.item(row) - DAY * day, 6)
        num_moved += known < 0
        days[day].append(Order(placed, max(0.0, known), point))
    if num_moved:
        log.info("%s: %d orders are served on a later day than they came.", model.name, num_moved)
    return {str(EPOCH + timedelta(day)): days[day] for day in sorted(days)}
