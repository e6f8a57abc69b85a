"""Columns of times. One notation is settled for each, from its header and all its values."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo
from typing import Annotated, Literal, NamedTuple

import numpy as np
from msgspec import Meta

from stowline.core.errors import InputError
from stowline.io import notations
from stowline.io.bad_rows import BadRows, Fault
from stowline.io.cells import Cell, is_blank, is_number
from stowline.io.dates import TimeOptions, TimeReader, find_zone, on_local_clock, to_seconds
from stowline.io.dials import clock_minutes, is_clock, read_dials
from stowline.io.durations import has_unit, span_minutes
from stowline.io.spellings import from_patterns, is_date, spelling
from stowline.io.table import Table
from stowline.io.units import MINUTES, time_unit

__all__ = [
    "ClockOptions",
    "Times",
    "are_serial_days",
    "clock_minutes",
    "dated_rows",
    "read_ranges",
    "read_times",
    "span_minutes",
]

_SERIAL_OF_1970 = 25_569
_COMPACT_DATE = re.compile(r"20\d\d[01]\d[0-3]\d(\d{4}|\d{6})?")
_BETWEEN = re.compile(
    r"\s*(?:[-–—~/]|\bto\b|(?<=\d)to|until|till|\bbis\b|\btot\b)\s*", re.IGNORECASE
)
_BETWEEN_DATES = re.compile(r"\s+(?:[-–—~]|to)\s+|/(?=\d{4}-)", re.IGNORECASE)
_ONE_SIDED = re.compile(r"(?:(before|by|until|till)|after|from)\s+([^-–—]+)", re.IGNORECASE)
_ANY_TIME = re.compile(r"any(\s?time)?|all[ -]day", re.IGNORECASE)


class ClockOptions(TimeOptions, frozen=True):
    """What a user may say about tables that hold times of day."""

    times: Annotated[
        Literal["hhmm", "hhmmss", "hh.mm", "12h", "24h", "day", "h", "min", "s"] | None,
        Meta(description="what 850, 8.5 or 5:00 means: hhmm, hh.mm, 12h, 24h, day, h, min or s"),
    ] = None


class Times(NamedTuple):
    """Some columns of times. `minutes` has a row for each column, with NaN where a cell is blank.

    What they count depends on `kind`:

    - `clock`: minutes since midnight.
    - `dates`: minutes since 1970, counted as if the local clock at the first of them showed UTC.
    - `minutes`: minutes since some start, from numbers that were in `unit`.
    - `plain`: the numbers as they are written, for which nothing names a unit.
    """

    minutes: np.ndarray
    kind: Literal["clock", "dates", "minutes", "plain"]
    unit: str | None = None
    zone: tzinfo | None = None  # It is UTC for dates with offsets, unless the user names another.

    def on_their_own_clocks(self) -> np.ndarray:
        """Return dates as the local clock showed each, also after it was put forward or back."""
        if self.zone is None or not np.isfinite(self.minutes).any():
            return self.minutes
        first = 60 * float(np.nanmin(self.minutes))
        offset = first - to_seconds(datetime(1970, 1, 1) + timedelta(seconds=first), self.zone)
        distinct, inverse = np.unique(60 * self.minutes - offset, return_inverse=True)
        local = np.array([on_local_clock(seconds, self.zone) for seconds in distinct.tolist()])
        return local[inverse].reshape(self.minutes.shape) / 60


def read_times(table: Table, options: ClockOptions, *roles: str, needs_unit: bool = True) -> Times:
    """Return the times in the columns of some roles, which share one notation.

    Two roles are the start and the end of a window. `needs_unit` says that plain numbers will be
    taken for minutes, so that those which could as well be hours or HHMM are a question.
    """
    return _read(table, options, roles, needs_unit, is_range=False)


def read_ranges(table: Table, options: ClockOptions, role: str, needs_unit: bool = True) -> Times:
    """Return the starts and the ends of a column of windows such as 08:00-12:00, 9-5 or 1-5 PM."""
    halves = table.parse(role, _halves)
    # Each half becomes a column of its own, so that all that follows can treat them as usual.
    headers = dict.fromkeys(("opens", "closes"), table.heading(role))
    split = table.with_records(headers, table.lines, list(halves))
    return _read(split, options, tuple(headers), needs_unit, is_range=True)


def dated_rows(table: Table, role: str) -> np.ndarray:
    """Return which cells of a column of times or of windows have a date written in them."""

    def has_date(text: str) -> bool:
        first, *_ = _BETWEEN_DATES.split(text.strip("[]() "))
        return bool(first) and not is_clock(first) and _is_date(table, Cell(0, role, first))

    return np.array(table.parse(role, has_date), bool)


def are_serial_days(texts: Sequence[str]) -> bool:
    """Return whether whole numbers are a spreadsheet's days, within a year of each other."""
    if not all(text.isdecimal() and len(text) == len("46083") for text in texts):
        return False
    years = {day.year if isinstance(day := spelling(text), datetime) else 0 for text in set(texts)}
    return min(years) >= 2000 and max(years) <= min(min(years) + 1, 2099)


def _halves(text: str) -> tuple[str, str]:
    if not text or _ANY_TIME.fullmatch(text):
        return "", ""
    one_sided = _ONE_SIDED.fullmatch(text)
    if one_sided and not _BETWEEN.search(one_sided[2]):
        return ("", one_sided[2]) if one_sided[1] else (one_sided[2], "")
    bare = re.sub(r"^from\s+", "", text.strip("[]() "), flags=re.IGNORECASE)
    for separator in (_BETWEEN_DATES, _BETWEEN, re.compile(r",\s*")):
        halves = separator.split(bare)
        if len(halves) == 2:
            start, end = ("" if is_blank(half) else half for half in halves)
            return start, end
    raise InputError(f"the window {text!r} is not one range like 08:30-12:00")


def _read(
    table: Table, options: ClockOptions, roles: Sequence[str], needs_unit: bool, is_range: bool
) -> Times:
    columns = [table.cells(role) for role in roles]
    given = {cell.text: cell for column in columns for cell in column if cell.text}
    are_hours = bool(given) and all(text.isdigit() and int(text) <= 24 for text in given)
    if are_hours:
        is_dial = options.times in ("12h", "24h") or (is_range and _runs_backwards(*columns))
    else:
        is_dial = any(map(is_clock, given))
    if is_dial:
        return Times(read_dials(table, columns, options.times, is_range or are_hours), "clock")
    if any(_is_date(table, cell) for cell in given.values()):
        reader = TimeReader(options)
        seconds = np.array(reader.columns(table, *roles))
        return _local_dates(seconds, reader.zone)
    if any(map(has_unit, given)):
        minutes = [table.parse(role, _spelt_minutes) for role in roles]
        return Times(np.array(minutes), "minutes")
    return _read_numbers(table, options, roles, needs_unit)


def _read_numbers(
    table: Table, options: ClockOptions, roles: Sequence[str], needs_unit: bool
) -> Times:
    values = table.numbers(*roles, optional=True).T
    headers = [table.heading(role) for role in roles]
    units = [time_unit(header) for header in headers]
    notation: str | None = None if options.times in ("12h", "24h") else options.times
    if notation is None and all(units) and len(set(units)) > 1:
        factors = [[MINUTES[unit]] for unit in units if unit]
        return Times(values * factors, "minutes")
    if notation is None:
        header = max(headers, key=lambda header: (bool(time_unit(header)), bool(header)))
        texts = [text for role in roles for text in table.texts(role) if text]
        try:
            notation = notations.settle(header, texts, values[np.isfinite(values)], needs_unit)
        except InputError as question:
            raise question.within(table.source, table.header.line) from None
    if notation is None:
        return Times(values, "plain")
    if notation in MINUTES:
        kind: Literal["clock", "minutes"] = "clock" if notation == "day" else "minutes"
        return Times(notations.to_minutes(values, notation), kind, notation)
    values[notations.is_no_limit(values.ravel()).reshape(values.shape)] = np.nan
    if notation in notations.DIGITS:
        return Times(_from_digits(table, roles, values, notation), "clock")
    values[values == 0] = np.nan
    if notation == "serial":
        return Times(notations.to_minutes(values - _SERIAL_OF_1970, "day"), "dates", "day")
    seconds = values / 1000 if notation == "unix-ms" else values
    return _local_dates(seconds, find_zone(options.timezone))._replace(unit="s")


def _from_digits(
    table: Table, roles: Sequence[str], values: np.ndarray, notation: str
) -> np.ndarray:
    minutes = notations.to_minutes(values, notation)
    if notation == "hhmm":
        minutes = np.where(values % 1 > 0, notations.to_minutes(values, "hh.mm"), minutes)
    faults = [
        Fault.of_cell(table.source, cell, f"is no time in the form {notation}")
        for role, is_bad in zip(roles, np.isnan(minutes) & np.isfinite(values), strict=True)
        for cell in table.select(is_bad).cells(role)
    ]
    if faults:
        raise BadRows(faults)
    return minutes


def _local_dates(seconds: np.ndarray, zone: tzinfo | None) -> Times:
    first = float(np.nanmin(seconds))
    return Times((seconds - first + on_local_clock(first, zone)) / 60, "dates", zone=zone)


def _runs_backwards(starts: list[Cell], ends: list[Cell]) -> bool:
    pairs = zip(starts, ends, strict=True)
    return any(start.text and end.text and int(end.text) < int(start.text) for start, end in pairs)


def _is_date(table: Table, cell: Cell) -> bool:
    if table.mapping and from_patterns(cell.text, table.mapping.patterns(cell.column)):
        return True
    if is_number(cell.text):
        return _COMPACT_DATE.fullmatch(cell.text) is not None and spelling(cell.text) is not None
    return is_date(cell.text)


def _spelt_minutes(text: str) -> float:
    if text and not has_unit(text):
        raise InputError(f"{text!r} has no unit of time, and others in its column have one")
    return span_minutes(text)
