"""From what a caller passes (times, waves, rows and frames) to the open orders of one day."""

import dataclasses
import math
from collections.abc import Mapping, Sequence, Sized
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from numbers import Real
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from stowline.core.errors import InputError
from stowline.io.clocks import clock_minutes, dated_rows, read_times
from stowline.io.dates import find_zone
from stowline.io.documents import with_index_as_column
from stowline.io.tables import Document, Table
from stowline.problems.dispatch import patterns
from stowline.problems.dispatch.instance import Wave
from stowline.problems.dispatch.io import (
    options as dispatch_options,
    order_dates,
    order_table,
    table_days,
)
from stowline.problems.dispatch.io.options import DispatchOptions
from stowline.problems.dispatch.io.order_dates import Dates
from stowline.problems.dispatch.io.order_table import EPOCH
from stowline.routing.cities import Id
from stowline.routing.io.stops import model_reader, tables
from stowline.routing.io.stops.job_columns import WINDOW_ROLES
from stowline.routing.io.stops.windows import DAY
from stowline.routing.vehicles.model import Client, RoutingModel

Time = float | str | time | datetime
Row = Mapping[Any, Any]

LATEST_CALL = 60  # A day lasts at least this many minutes beyond its last wave, also over midnight.
_NEEDS_DATE = "orders with dates need a `now` like 2026-03-02T10:00"


class OpenOrders(NamedTuple):
    """The orders of one call."""

    model: RoutingModel  # It has those of today.
    now: float  # It is on the scale of the model's times.
    today: date | None = None
    later: Sequence[Id] = ()  # These are for a later day,
    missed: Sequence[Id] = ()  # and these were for an earlier one.


class Frame:
    """Rows that map headers to values, as the data frame that the readers of tables take."""

    def __init__(self, rows: Sequence[Row]):
        self.rows = rows
        self.columns = list(dict.fromkeys(header for row in rows for header in row))

    def __getitem__(self, header: Any) -> list[Any]:
        return [row.get(header) for row in self.rows]


def moment_of(
    value: Time, name: str, timezone: str | None = None, today: date | None = None
) -> float:
    """Return a number as it is, and any other time in minutes from the local midnight.

    A time that has a date counts from the midnight that begins `today`, if that is known.
    """
    moment = _local(value, name, timezone)
    days = (moment.date() - today).days if today and isinstance(moment, datetime) else 0
    if isinstance(moment, datetime | time):
        return DAY * days + 60 * moment.hour + moment.minute + moment.second / 60
    if not (isinstance(moment, Real) and 0 <= float(moment) < math.inf):
        raise InputError(f"{name} is {value!r}, which is neither a number nor a time like 11:30")
    return float(moment)


def date_of(value: Time, name: str, timezone: str | None) -> date | None:
    """Return the local date of a time, if it has one."""
    moment = _local(value, name, timezone)
    return moment.date() if isinstance(moment, datetime) else None


def _local(value: Time, name: str, timezone: str | None) -> Any:
    """Return a time with any text in it read, and with any offset turned into local time."""
    moment: Any = value
    if isinstance(value, str):
        moment = clock_minutes(value.strip())
        with suppress(ValueError):
            moment = datetime.fromisoformat(value.strip())
    if isinstance(moment, datetime) and moment.tzinfo:
        if timezone is None:
            raise InputError(f"{name} is not in local time; name your zone with `timezone`")
        moment = moment.astimezone(find_zone(timezone))
    return moment


def waves_of(waves: str | Sequence[Any] | None, options: DispatchOptions) -> list[Wave]:
    """Return waves from clock times, from plain numbers, or else from the options' pattern."""
    if waves is None and dispatch_options.pattern_in(options) is None:
        raise InputError("give the waves, since the policy was not trained with any of yours")
    if waves is not None and not (isinstance(waves, Sized) and len(waves)):
        raise InputError("give a list of at least one wave")
    if waves is None or isinstance(waves, str):
        return dispatch_options.waves_of(replace(options, waves=waves))
    if not all(isinstance(wave, Wave | Real) for wave in waves):
        return dispatch_options.waves_of(replace(options, waves=list(map(str, waves))))
    if options.lead is not None:
        raise InputError("`lead` goes with waves that are clock times")
    return [
        wave if isinstance(wave, Wave) else Wave(number, float(wave), float(wave))
        for number, wave in enumerate(waves, 1)
    ]


def rows_of(table: Any, name: str) -> list[Row]:
    """Return the rows of a data frame, or of a list of mappings."""
    if hasattr(table, "columns"):
        table = with_index_as_column(table)
        headers = list(table.columns)
        cells = zip(*(table[header] for header in headers), strict=True)
        return [dict(zip(headers, row, strict=True)) for row in cells]
    if isinstance(table, list | tuple) and all(isinstance(row, Mapping) for row in table):
        return list(table)
    advice = "`Client` objects need a site that is a `RoutingModel`"
    raise InputError(f"{name} must be a data frame or a list of dicts; {advice}")


def from_clients(site: RoutingModel, orders: Any, now: Time) -> OpenOrders:
    """Return `Client` objects as the orders of a site."""
    is_table = hasattr(orders, "columns") or isinstance(orders, str | PathLike)
    clients = [] if is_table else list(orders)
    if is_table or not all(isinstance(order, Client) for order in clients):
        advice = "for a table of orders, give the site as rows of depots"
        raise InputError(f"this site takes a list of `Client` objects; {advice}")
    if not (site.clock or isinstance(now, Real)):
        raise InputError("`now` must be a number, since the site's model has no `clock`")
    model = dataclasses.replace(site, clients=clients, plan=(), now=0.0, validate=True)
    return OpenOrders(model, moment_of(now, "now"))


def from_table(
    table: Any, options: DispatchOptions, waves: Sequence[Wave], now: Time
) -> OpenOrders:
    """Return the orders in a table, which is read as one of past orders is. All are known now."""
    options = order_table.with_mapping(options)
    found = tables.find(Document(table, tables.for_stops(options)), options, order_dates.ROLES)
    has_travel_times = tables.with_fleet_speed(options, found.fleet).has_travel_times
    if not (has_travel_times or isinstance(now, Real)):
        raise InputError("times on the clock need a `speed`, or a matrix of `durations`")
    return model_reader.read_with(found, options, lambda rest: _read(rest, options, waves, now))


def _read(
    found: tables.Tables, options: DispatchOptions, waves: Sequence[Wave], now: Time
) -> OpenOrders:
    moment = moment_of(now, "now", options.timezone)
    stops = found.stops
    is_dated = False
    if not isinstance(now, Real):
        stops = _known_at(stops, str(now))
        known = read_times(stops, options, "known")
        is_dated = known.kind == "dates"
    if is_dated:
        dates, stops = order_dates.read(stops, options)
    elif any(dated_rows(stops, role).any() for role in (*WINDOW_ROLES, "date") if role in stops):
        raise InputError(_NEEDS_DATE)
    model, is_depot, kinds = model_reader.read_once(found._replace(stops=stops), "wave", options)
    if "dates" in kinds:
        raise InputError("the fleet's hours must have no dates" if is_dated else _NEEDS_DATE)
    clock = model.clock or not isinstance(now, Real)
    model = dataclasses.replace(model, clock=clock, validate=False)
    pattern = dispatch_options.pattern_in(options)
    if pattern and patterns.fits(pattern, model):
        model = table_days.with_places_of(pattern, model, found.roads)
    if not is_dated:
        return OpenOrders(model, moment)
    rows = np.flatnonzero(~is_depot).tolist()
    return _of_today(model, dates, rows, waves, known.on_their_own_clocks().item(0))


def _known_at(table: Table, now: str) -> Table:
    """Return the table with one more column, which makes every row known at one time."""
    width = len(table.header.cells)
    records = [(*(*record, *[""] * width)[:width], now) for record in table.body.records]
    # The table's own column keeps a role, so that it is not reported as ignored.
    places = {"ordered" if role == "known" else role: own for role, own in table.places.items()}
    return dataclasses.replace(
        table,
        header=table.header._replace(cells=(*table.header.cells, "now")),
        places=places | {"known": width},
        body=dataclasses.replace(table.body, records=records),
    )


def _of_today(
    model: RoutingModel, dates: Dates, rows: Sequence[int], waves: Sequence[Wave], now: float
) -> OpenOrders:
    """Sort dated orders by their day. `now` counts minutes from 1970, as the dates do."""
    today = int((now - max(0.0, waves[-1].departure + LATEST_CALL - DAY)) // DAY)
    midnight = DAY * today
    # `place` would move an order to tomorrow once today's last cutoff has passed.
    early = dates._replace(known=np.full(len(dates.known), midnight + waves[0].cutoff))
    clients = []
    later = []
    missed = []
    for row, client in zip(rows, model.clients, strict=True):
        day = today
        if dates.windows[row] or np.isfinite(dates.day[row]):
            day, client = order_dates.place(client, early, row, waves)
        release = dates.known.item(row) - midnight
        if day < today:
            missed.append(client.id)
        elif day > today or release >= max(DAY, waves[-1].departure):
            later.append(client.id)
        elif release > now - midnight + 1:  # The minute allows for rounding.
            clients.append(replace(client, release_time=release))
        else:
            clients.append(client)
    model = dataclasses.replace(model, clients=clients)
    return OpenOrders(model, round(now - midnight, 6), EPOCH + timedelta(today), later, missed)
