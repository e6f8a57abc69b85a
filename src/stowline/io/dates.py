"""Dates and times in tables, however they are spelt, as seconds since 1970."""

import math
import re
import warnings
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Annotated, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
from msgspec import Meta

from stowline.core.errors import InputError
from stowline.io.tables import Cell, Table, TableOptions, is_blank

HOUR, DAY = 3600.0, 86400.0
YEARS = range(1971, 2200)  # outside them lie placeholders such as 1900-01-01 and 9999-12-31
_EPOCH, _SPREADSHEET_EPOCH = datetime(1970, 1, 1), datetime(1899, 12, 30)
_NUMERIC_DATE = re.compile(r"(\d\d?)[./-](\d\d?)[./-](\d{4}|\d\d)\b,?(.*)", re.ASCII)
_YEAR_IN_DOUBT = re.compile(r"\d\d-\d\d-\d\d\b", re.ASCII)
_DOTTED_CLOCK = re.compile(r"(?<=[\sT])(\d\d?)\.(\d\d)(?:\.(\d\d))?(?![\d.])", re.ASCII)
_NAMED_OFFSET = re.compile(r"\s*(UTC|GMT)\s*(?=[+-])")
_SERIAL, _UNIX = re.compile(r"\d{5}([.,]\d*)?", re.ASCII), re.compile(r"\d{10}(\.\d*)?", re.ASCII)


class TimeOptions(TableOptions, frozen=True):
    dates: Annotated[
        Literal["dmy", "mdy", "ymd"] | None,
        Meta(description="dmy, mdy or ymd, where 01/02/2026 or 26-03-13 leaves it open"),
    ] = None
    timezone: Annotated[
        str | None, Meta(description="of times without an offset, as in Europe/Amsterdam")
    ] = None


def find_zone(name: str | None) -> tzinfo | None:
    try:
        return ZoneInfo(name) if name else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"there is no time zone {name!r}; try one like Europe/Amsterdam") from None


def to_seconds(moment: datetime, zone: tzinfo | None) -> float:
    """A time with neither an offset nor a `zone` is taken as it stands."""
    if moment.tzinfo is None:
        if zone is None:
            return (moment - _EPOCH).total_seconds()
        moment = moment.replace(tzinfo=zone)
    return moment.timestamp()


def stamp(seconds: float, zone: tzinfo | None) -> str:
    """ISO 8601; with an offset if there is a zone."""
    moment = datetime.fromtimestamp(seconds, zone) if zone else _EPOCH + timedelta(seconds=seconds)
    return moment.isoformat()


class TimeReader:
    """Reads the time columns of files that belong together, and holds them to one convention."""

    def __init__(self, options: TimeOptions):
        self.order, self.given_zone = options.dates, find_zone(options.timezone)
        self._told = options.dates is not None
        self._examples: dict[bool, str] = {}  # of a time with an offset, and of one without

    @property
    def zone(self) -> tzinfo | None:
        """The zone to write times in."""
        return self.given_zone or (UTC if True in self._examples else None)

    def on_the_wall(self, seconds: float) -> float:
        """The same moment, counted as if the local clock showed UTC."""
        if math.isnan(seconds) or self.zone is None:
            return seconds
        return to_seconds(datetime.fromtimestamp(seconds, self.zone).replace(tzinfo=None), None)

    def columns(self, table: Table, *names: str) -> list[np.ndarray]:
        """NaN where a cell is blank, or a column is missing."""
        present = [name for name in names if name in table]
        self.order = self.order or _order(cell for name in present for cell in table.cells(name))
        return [
            np.array([self._read(cell, table) for cell in table.cells(name)])
            if name in table
            else np.full(len(table.rows), math.nan)
            for name in names
        ]

    def _read(self, cell: Cell, table: Table) -> float:
        line, column, text = cell
        if ":" not in text:  # 10.45 is a quarter to eleven, and no fraction
            text = _DOTTED_CLOCK.sub(lambda it: ":".join(filter(None, it.groups())), text)
        if "UTC" in text or "GMT" in text:  # dateutil would reverse the sign, as POSIX does
            text = _NAMED_OFFSET.sub("", text)
        try:
            is_iso = text[4:5] == "-" and text[:4].isdigit()
            moment = datetime.fromisoformat(text) if is_iso else self._spelt(text)
        except InputError as error:
            raise error.within(table.sheet.source, line) from None
        except (ValueError, OverflowError):
            moment = _written_out(text)
        if moment is None or moment.year not in YEARS:
            if is_blank(text):
                return math.nan
            raise InputError(f"{column} is {text!r}, which is not a date", table.sheet.source, line)
        if (aware := moment.tzinfo is not None) not in self._examples:
            self._examples[aware] = text
            if len(self._examples) == 2 and not self.given_zone:
                cause = f"{self._examples[True]} has an offset and {self._examples[False]} has none"
                raise InputError(
                    f"{cause}; name its zone with --timezone", table.sheet.source, line
                )
        return to_seconds(moment, self.given_zone)

    def _spelt(self, text: str) -> datetime | None:
        if is_blank(text):
            return None
        if _SERIAL.fullmatch(text):
            return _SPREADSHEET_EPOCH + timedelta(
                seconds=round(float(text.replace(",", ".")) * DAY)
            )
        if _UNIX.fullmatch(text):
            return datetime.fromtimestamp(float(text), UTC)
        if not (match := _NUMERIC_DATE.fullmatch(text)):
            return _written_out(text)
        first, second, year, clock = match.groups()
        if not self._told and _YEAR_IN_DOUBT.match(text):
            raise InputError(f"{text} could be year first or last; add --dates ymd, dmy or mdy")
        if self.order == "ymd":
            first, year = year, first.zfill(2)
        if self.order is None and int(first) != int(second):
            raise InputError(f"{text} could be day or month first; add --dates dmy or --dates mdy")
        month, day = (first, second) if self.order == "mdy" else (second, first)
        year = year if len(year) == 4 else f"20{year}"
        iso = f"{year}-{month:0>2}-{day:0>2} {clock.strip()}".strip()
        try:
            return datetime.fromisoformat(iso)
        except ValueError:
            return _written_out(iso) if int(month) <= 12 else None


def _order(cells: Iterable[Cell]) -> Literal["dmy", "mdy"] | None:
    """The first day past the twelfth settles it."""
    for _, _, text in cells:
        if match := _NUMERIC_DATE.match(text):
            if int(match[1]) > 12:
                return "dmy"
            if int(match[2]) > 12:
                return "mdy"
    return None


def _written_out(text: str) -> datetime | None:
    """Month names, AM and PM, and the like. None unless the text holds a whole date."""
    from dateutil import parser

    with warnings.catch_warnings(action="error"):  # an unknown zone name only warns
        try:
            one, other = (
                parser.parse(text, default=datetime(y, y - 2000, y - 2000)) for y in (2001, 2003)
            )
        except (ValueError, OverflowError, Warning):
            return None
    return one if one == other else None
