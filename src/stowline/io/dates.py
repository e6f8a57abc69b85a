"""Dates and times in tables, however they are spelt, as seconds since 1970."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Annotated, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
from msgspec import Meta

from stowline.core.errors import InputError
from stowline.io.bad_rows import BadRows, Fault
from stowline.io.cells import TypedDate
from stowline.io.date_orders import Evidence
from stowline.io.options import TableOptions
from stowline.io.sheets import Sheet
from stowline.io.spellings import YEARS, Spelling, from_iso, from_patterns, readings, spelling
from stowline.io.table import Table

HOUR = 3600.0
DAY = 86400.0
_EPOCH = datetime(1970, 1, 1)
_STAMP_LENGTH = len("1970-01-01T00:00:00")
_DAY_AND_MONTH = re.compile(r"(\d\d?)[./ -]+(\d\d?)[./ -]+\d\d(?:\d\d)?", re.ASCII)
_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}

Parsed = datetime | Spelling | None


class TimeOptions(TableOptions, frozen=True):
    """What a user may say about tables that hold dates."""

    dates: Annotated[
        Literal["dmy", "mdy", "ymd"] | None,
        Meta(description="dmy, mdy or ymd, where 01/02/2026 or 26-03-13 leaves it open"),
    ] = None
    timezone: Annotated[
        str | None, Meta(description="of times without an offset, as in Europe/Amsterdam")
    ] = None


def find_zone(name: str | None) -> tzinfo | None:
    """Return the time zone with that IANA name, or None without a name."""
    try:
        return ZoneInfo(name) if name else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"there is no time zone {name!r}; try one like Europe/Amsterdam") from None


def to_seconds(moment: datetime, zone: tzinfo | None) -> float:
    """Return seconds since 1970. A time with neither an offset nor a `zone` counts as UTC."""
    if moment.tzinfo is None:
        if zone is None:
            return (moment - _EPOCH).total_seconds()
        moment = moment.replace(tzinfo=zone)
    return moment.timestamp()


def on_local_clock(seconds: float, zone: tzinfo | None) -> float:
    """Return the same moment, counted as if the zone's clocks showed UTC."""
    if math.isnan(seconds) or zone is None:
        return seconds
    return to_seconds(datetime.fromtimestamp(seconds, zone).replace(tzinfo=None), None)


def stamp(seconds: float, zone: tzinfo | None) -> str:
    """Return a time in ISO 8601, with an offset if there is a zone."""
    moment = datetime.fromtimestamp(seconds, zone) if zone else _EPOCH + timedelta(seconds=seconds)
    return moment.isoformat()


def stamps(seconds: np.ndarray, zone: tzinfo | None) -> list[str]:
    """Return the `stamp` of each of many times, in a fraction of the time."""
    distinct, inverse = np.unique(seconds, return_inverse=True)
    days, day_of = np.unique(distinct // DAY, return_inverse=True)
    midnights = [datetime.fromtimestamp(0, UTC) + timedelta(day) for day in days.tolist()]
    offsets = np.array([_offset(midnight, zone) for midnight in midnights])
    next_offsets = np.array([_offset(midnight + timedelta(1), zone) for midnight in midnights])
    local = (distinct + offsets[day_of]).astype(np.int64).astype("datetime64[s]")
    texts = local.astype(f"S{_STAMP_LENGTH}").astype(str).astype(object)
    if zone:
        suffixes = [stamp(DAY * day, zone)[_STAMP_LENGTH:] for day in days.tolist()]
        texts += np.array(suffixes, object)[day_of]
    # Fractions of a second and the days on which the clocks change are rare.
    is_unusual = (distinct % 1 != 0) | (offsets != next_offsets)[day_of]
    texts[is_unusual] = [stamp(time, zone) for time in distinct[is_unusual].tolist()]
    return texts[inverse].tolist()


def _offset(moment: datetime, zone: tzinfo | None) -> float:
    """Return the seconds by which the zone's clocks are ahead of UTC."""
    return (moment.astimezone(zone or UTC).utcoffset() or timedelta()).total_seconds()


class _BadTime(Exception):
    """One cell is no time. The argument says what it is instead, as in `is not a date`."""


class TimeReader:
    """Reads the time columns of files that belong together, and holds each file to one order."""

    def __init__(self, options: TimeOptions):
        self.given_zone = find_zone(options.timezone)
        self._given_order = options.dates
        self._evidence: dict[Sheet, Evidence] = {}
        self._parsed: dict[tuple[Sheet, str], dict[str, Parsed]] = {}
        self._patterns: dict[tuple[Sheet, str], list[str]] = {}  # of the columns that fit them
        self._examples: dict[bool, str] = {}  # of a time with an offset, and of one without
        self._with_offset: set[float] = set()

    @property
    def zone(self) -> tzinfo | None:
        """The zone to write times in."""
        return self.given_zone or (UTC if True in self._examples else None)

    def on_the_wall(self, seconds: float) -> float:
        """Return `on_local_clock` in the zone of the times that have been read."""
        return on_local_clock(seconds, self.zone)

    def later_reading(self, seconds: np.ndarray) -> np.ndarray:
        """Return the second reading of times in the hour that autumn repeats.

        Other times stay as they are, and so do those that were written with an offset.
        """
        if self.given_zone is None:
            return np.array(seconds, float)
        distinct, inverse = np.unique(np.asarray(seconds, float), return_inverse=True)
        for index, time in enumerate(distinct.tolist()):
            if math.isfinite(time) and time not in self._with_offset:
                moment = datetime.fromtimestamp(time, self.given_zone)
                distinct[index] += moment.replace(fold=1).timestamp() - moment.timestamp()
        return distinct[inverse]

    def settle(self, tables: Iterable[Table], roles: Sequence[str]) -> None:
        """Look at several files first, so that one which leaves its order open follows the rest."""
        for table in tables:
            for role in roles:
                if role in table and (table.sheet, role) not in self._parsed:
                    self._parse_column(table.whole(), role)

    def columns(self, table: Table, *roles: str) -> list[np.ndarray]:
        """Return the times of each role, with NaN where a cell is blank or a column is missing."""
        self.settle([table], roles)
        orders = self._orders(table.sheet)
        columns = []
        faults: list[Fault] = []
        for role in roles:
            try:
                columns.append(self._column(table, role, orders))
            except BadRows as error:
                faults += error.faults
        if faults:
            raise BadRows(dict.fromkeys(faults))
        return columns

    def _parse_column(self, table: Table, role: str) -> None:
        """Parse a column's distinct texts, and note what they say about the order."""
        counts = Counter(filter(None, table.texts(role)))
        _refuse_half_converted(table, role, list(counts))
        patterns = table.mapping.patterns(role) if table.mapping else []
        written = [text for text in counts if not isinstance(text, TypedDate)] if patterns else []
        fitted = {text: from_patterns(text, patterns) for text in written}
        parsed: dict[str, Parsed]
        if any(fitted.values()):
            parsed = {text: fitted.get(text) or from_iso(text) for text in counts}
            self._patterns[table.sheet, role] = patterns
        else:
            parsed = {text: spelling(text) for text in counts}
        self._parsed[table.sheet, role] = parsed
        dates = Counter[str]()
        ordinals = set()
        for text, found in parsed.items():
            if isinstance(found, Spelling):
                dates[found.date] += counts[text]
            elif found and found.year in YEARS:
                ordinals.add(found.toordinal())
        evidence = self._evidence.setdefault(table.sheet, Evidence())
        evidence.known_days.update(map(datetime.fromordinal, ordinals))
        for date, count in dates.items():
            evidence.add(date, count)

    def _orders(self, sheet: Sheet) -> list[str]:
        """Return the orders that a file may have: by its own dates, or else by the others'."""
        if self._given_order:
            return [self._given_order]
        own = self._evidence.get(sheet, Evidence()).orders()
        decided = [part.orders() for part in self._evidence.values()]
        if len(own) == 1 or len({orders[0] for orders in decided if len(orders) == 1}) > 1:
            return own
        shared = Evidence.pooled(self._evidence.values()).orders()
        return [order for order in own if order in shared] or own

    def _column(self, table: Table, role: str, orders: list[str]) -> np.ndarray:
        texts = table.texts(role)
        seconds = {"": math.nan}
        failures = {}
        for text in filter(None, dict.fromkeys(texts)):
            try:
                seconds[text] = self._seconds(text, (table.sheet, role), orders)
            except _BadTime as error:
                failures[text] = str(error)
            except InputError as question:
                raise question.within(table.source, table.lines[texts.index(text)]) from None
        if failures:
            raise BadRows(
                Fault.of_cell(table.source, cell, failures[cell.text])
                for cell in table.cells(role)
                if cell.text in failures
            )
        return np.array([seconds[text] for text in texts], float)

    def _seconds(self, text: str, column: tuple[Sheet, str], orders: list[str]) -> float:
        moment = self._parsed[column].get(text)
        if isinstance(moment, Spelling):
            moment = self._moment(moment, text, orders)
        if moment is None and column in self._patterns:
            raise _BadTime(f"does not fit the mapping's {' or '.join(self._patterns[column])}")
        if moment is None or moment.year not in YEARS:
            raise _BadTime("is not a date")
        has_offset = moment.tzinfo is not None
        self._examples.setdefault(has_offset, text)
        if len(self._examples) == 2 and not self.given_zone:
            cause = f"{self._examples[True]} has an offset and {self._examples[False]} has none"
            raise InputError(f"{cause}; name its zone with --timezone")
        seconds = to_seconds(moment, self.given_zone)
        if has_offset:
            self._with_offset.add(seconds)
        return seconds

    def _moment(self, parts: Spelling, text: str, orders: list[str]) -> datetime | None:
        possible = readings(parts.date)
        if not possible:
            return None
        day = possible.get(orders[0])
        if len(orders) > 1 and any(possible.get(order) != day for order in orders):
            raise _order_question(text, possible, orders)
        if day is None:
            reason = "as --dates says" if self._given_order else "as the other dates are"
            raise _BadTime(f"is not a date with the {_ORDER_NAMES[orders[0]]}, {reason}")
        moment = day + parts.clock.since_midnight
        if parts.clock.zone_name:
            return self._in_named_zone(moment, parts.clock.zone_name)
        return moment.replace(tzinfo=parts.clock.offset) if parts.clock.offset else moment

    def _in_named_zone(self, moment: datetime, name: str) -> datetime:
        """Place a time by an abbreviation, which means several zones unless the user names one."""
        if self.given_zone is None:
            advice = "name it with --timezone, as in America/Chicago"
            raise InputError(f"{name} does not say which time zone is meant; {advice}")
        for fold in (0, 1):
            local = moment.replace(tzinfo=self.given_zone, fold=fold)
            if local.tzname() == name:
                return local
        cause = f"{name} is not the time in {self.given_zone} on {moment.date()}"
        raise InputError(f"{cause}; name its zone with --timezone")


def _order_question(text: str, possible: dict[str, datetime], orders: list[str]) -> InputError:
    choices = [
        f"--dates {order} for {possible[order].date() if order in possible else 'a bad row'}"
        for order in orders
    ]
    doubt = "year first or last" if "ymd" in orders else "day or month first"
    return InputError(f"{text} could be {doubt}; add {', or '.join(choices)}")


def _refuse_half_converted(table: Table, role: str, texts: list[str]) -> None:
    """Refuse dates that a spreadsheet converted only where day and month could change places."""
    typed = [from_iso(text) for text in texts if isinstance(text, TypedDate)]
    if not typed or any(moment is None or moment.day > 12 for moment in typed):
        return
    matches = [match for text in texts if (match := _DAY_AND_MONTH.match(text))]
    dated = [match for match in matches if readings(match[0])]
    left = [match.string for match in dated if max(map(int, match.groups())) > 12]
    if left:
        raise table.error(
            f"{table.heading(role)} mixes date cells with text such as {left[0]!r}, so a "
            "spreadsheet has probably swapped the days and months of those that it converted. "
            "Use the original export, or import this column as text"
        )
