"""The dates in a table of orders, and the day to which each order belongs.

Moments are minutes since 1970 on the local clock, and days count from 1970 too.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from msgspec import structs

from stowline.io import fits
from stowline.io.clocks import Times, dated_rows, read_times
from stowline.io.questions import columns_option
from stowline.io.tables import Role, Table
from stowline.problems.dispatch.instance import Wave
from stowline.routing.io.stops.headers import numbers_in
from stowline.routing.io.stops.job_columns import WINDOW_ROLES
from stowline.routing.io.stops.options import StopOptions
from stowline.routing.io.stops.timeline import Window, merged_windows, read_spans
from stowline.routing.io.stops.windows import DAY, from_midnight
from stowline.routing.vehicles.model import Client

ROLES = {
    "known": Role(
        names=(
            *("order time", "order date", "order datetime", "order date time", "order timestamp"),
            *("ordered", "ordered at", "ordered on", "time ordered", "timestamp", "request time"),
            *("booking time", "creation time"),
        ),
        words=("known", "created", "placed", "received", "booked", "submitted"),
        fillers=("at", "on", "time", "date", "datetime", "timestamp", "since", "from"),
        fits=fits.times,
    ),
    "date": Role(("day", "delivery date", "delivery day", "service date", "requested date")),
}


class Dates(NamedTuple):
    """What the rows say about dates. Each array is (rows,), with NaN where a row says nothing."""

    known: np.ndarray  # Without any date in the table, these are minutes from midnight.
    day: np.ndarray  # The order is for this day.
    windows: list[list[Window]]  # These are the windows that have dates.
    is_dated: bool


def read(table: Table, options: StopOptions) -> tuple[Dates, Table]:
    """Return the dates, and the table with those of windows and release times left blank."""
    day = np.full(len(table), np.nan)
    if any(table.texts("date")):
        day = _moments(table, read_times(table, options, "date"), "date", options)[0] // DAY
    times = read_times(table, options, "known")
    if times.kind == "dates":
        [known] = _moments(table, times, "known", options)
        _require_time_of_day(table, known, options)
    elif times.kind == "plain" and any(table.texts("known")):
        raise table.error(f"{table.heading('known')!r} needs times like 2026-03-02 09:15")
    else:
        known = times.minutes[0] + (DAY * day if np.isfinite(day).any() else 0)
    is_dated = times.kind == "dates" or bool(np.isfinite(day).any())
    windows: list[list[Window]] = [[] for _ in range(len(table))]
    if not is_dated:
        return Dates(known, day, windows, is_dated), table
    for number in numbers_in(table.places, *WINDOW_ROLES):
        table, rows, (opens, closes) = _take_dates(table, WINDOW_ROLES, number, options)
        opens, closes = from_midnight(opens, closes, 0)
        table.refuse(rows[closes < opens], "a window that closes before it opens")
        sides = (np.nan_to_num(opens, nan=-np.inf), np.nan_to_num(closes, nan=np.inf))
        for row, start, end in zip(rows.tolist(), *(side.tolist() for side in sides), strict=True):
            windows[row].append((start, end))
    # An order whose goods come later is of no use to a wave until then.
    table, rows, (release, _) = _take_dates(table, ("release", "no end", "no range"), "", options)
    known[rows] = np.maximum(known[rows], release)
    return Dates(known, day, windows, is_dated), table


def place(client: Client, dates: Dates, row: int, waves: Sequence[Wave]) -> tuple[int, Client]:
    """Return the day on which an order can be served, and the order with that day's clock times.

    An order that no day can serve stays with the day that it is for, and is unassigned there.
    """
    known = dates.known.item(row)
    day = math.ceil((known - waves[-1].cutoff) / DAY)  # It is the first with a cutoff to come.
    if dates.windows[row]:
        return _place_by_windows(client, merged_windows(dates.windows[row]), day, waves)
    if not math.isnan(dates.day[row]):
        return int(dates.day[row]), client
    _, closes = client.time_windows[-1] if client.time_windows else (0.0, math.inf)
    departure = next(wave.departure for wave in waves if known <= DAY * day + wave.cutoff)
    is_for_tomorrow = waves[0].departure < closes <= departure
    return day + is_for_tomorrow, client


def _place_by_windows(
    client: Client, windows: list[Window], first_day: int, waves: Sequence[Wave]
) -> tuple[int, Client]:
    is_ahead = [closes > DAY * first_day + waves[0].departure for _, closes in windows]
    if any(is_ahead):
        opens, closes = windows[is_ahead.index(True)]
        day = first_day if opens < DAY * first_day else int(opens // DAY)
        first = DAY * day + waves[0].departure
        last_night = DAY * (day - 1) + waves[-1].departure
        # A window in the small hours is for the waves of the evening before.
        if day > first_day and closes <= first and opens - last_night < first - opens:
            day -= 1
    else:
        _, closes = windows[-1]
        day = math.ceil(closes / DAY) - 1
    midnight = DAY * day
    own = [(max(0.0, opens - midnight), closes - midnight) for opens, closes in windows]
    kept = [(opens, closes) for opens, closes in own if closes >= 0]
    # The windows of later days are left out, or a vehicle would wait for them overnight.
    kept[1:] = [(opens, closes) for opens, closes in kept[1:] if opens < DAY + waves[0].departure]
    merged = merged_windows([*kept, *client.time_windows])
    return day, structs.replace(client, time_windows=tuple(merged))


def missing_known(table: Table, options: StopOptions) -> str:
    """Return the message for a table that does not say when its orders became known."""
    whole = table.whole()
    headers = [
        header
        for column, header in table.unread(*table.places).items()
        if (texts := list(filter(None, whole.column(column)))) and fits.dates(header, texts)
    ]
    option = columns_option({"known": headers[0] if headers else "NAME"}, options)
    return f"which column has the date and time at which each order became known? Add {option}"


def _take_dates(
    table: Table, stems: Sequence[str], number: str, options: StopOptions
) -> tuple[Table, np.ndarray, np.ndarray]:
    """Return the table without the dated windows of some columns, their rows and their sides."""
    roles = [stem + number for stem in stems if stem + number in table]
    is_dated = np.zeros(len(table), bool)
    for role in roles:
        is_dated |= dated_rows(table, role)
    # Numbers may be dates too, such as a spreadsheet's days, which only all of them together tell.
    chosen = np.flatnonzero(is_dated) if is_dated.any() else np.arange(len(table))
    spans = read_spans(table.select(chosen), stems, number, options)
    if spans.times.kind != "dates":
        return table, np.zeros(0, int), np.zeros((2, 0))
    moments = _moments(table, spans.times, roles[0], options)
    columns = {table.places[role] for role in roles}
    records = list(table.body.records)
    for index in table.indices[chosen].tolist():
        cells = enumerate(records[index])
        records[index] = tuple("" if column in columns else text for column, text in cells)
    return replace(table, body=replace(table.body, records=records)), chosen[spans.rows], moments


def _moments(table: Table, times: Times, role: str, options: StopOptions) -> np.ndarray:
    """Return dates on the local clock, which is the one that the waves go by."""
    heading = table.heading(role)
    if times.kind != "dates":
        raise table.error(f"{heading!r} needs dates like 2026-03-02; or drop it with --ignore")
    if options.timezone is None and (times.zone is not None or times.unit == "s"):
        cause = f"{heading!r} is not in local time, and --waves is"
        raise table.error(f"{cause}; name your zone, as in --timezone Europe/Amsterdam")
    # A spreadsheet's fractions of a day must not put 10:00 just after a cutoff at 10:00.
    return np.round(60 * times.on_their_own_clocks(), 2) / 60


def _require_time_of_day(table: Table, known: np.ndarray, options: StopOptions) -> None:
    if not (known % DAY > 0).any():
        option = columns_option({"known": f"{table.heading('known')}+TIME"}, options)
        cause = f"{table.heading('known')!r} has dates without a time of day"
        raise table.error(f"{cause}; if another column has that, add {option}")
