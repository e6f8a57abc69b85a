"""All the moments in the tables of stops and vehicles, on one scale."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stowline.core.errors import InputError
from stowline.io.cells import Record
from stowline.io.clocks import Times, read_ranges, read_times
from stowline.io.tables import Table
from stowline.routing.io.stops.headers import numbers_in
from stowline.routing.io.stops.job_columns import WINDOW_ROLES
from stowline.routing.io.stops.options import StopOptions
from stowline.routing.io.stops.windows import DAY, from_midnight, over_midnight

Window = tuple[float, float]
SHIFT_ROLES = ("shift_start", "shift_end", "hours")
BREAK_ROLES = ("break_opens", "break_closes", "break_window")
_TIME = r"\d[\d:.h]*\s*(?:[ap]\.?m\.?)?"
_RANGE = re.compile(rf"{_TIME}\s*(?:[-–—]|to)\s*{_TIME}", re.IGNORECASE)
_BETWEEN_RANGES = re.compile(r"(?:[\s,;/|&+]|and|or)*", re.IGNORECASE)


class Timeline(NamedTuple):
    """The moments of a run, in minutes unless they are plain numbers."""

    windows: list[list[Window]]  # This and `release` have an entry for each row of the stops.
    release: list[float]
    shifts: list[Window]  # This has an entry for each row of the fleet.
    breaks: dict[str, list[list[Window]]]  # This has the same for each break's number.
    now: float
    kinds: set[str]  # These are the notations that were met, as in `Times.kind`.
    unit: str | None  # The windows were numbers in this unit.


@dataclass
class Spans:
    """The windows in one column or one pair of columns. A row may have several, or none."""

    table: Table
    header: str
    rows: np.ndarray
    times: Times

    def __post_init__(self) -> None:
        self.opens, self.closes = self.times.minutes


def split_windows(text: str) -> list[str]:
    """Return the windows in a cell such as `08:00-12:00; 14:00-17:00`."""
    ranges = _RANGE.findall(text)
    if len(ranges) > 1 and _BETWEEN_RANGES.fullmatch(_RANGE.sub("", text)):
        return [each.strip() for each in ranges]
    return [part.strip() for part in re.split(r"[;|\n]", text) if part.strip()]


def read(stops: Table, fleet: Table | None, is_depot: np.ndarray, options: StopOptions) -> Timeline:
    """Return the moments in both tables, and `--now`."""
    numbers = numbers_in(stops.places, *WINDOW_ROLES)
    windows = [read_spans(stops, WINDOW_ROLES, number, options) for number in numbers]
    release = _pair(stops, "release", "no end", options)
    now = _now(stops, options)
    vehicles = stops.select([]) if fleet is None else fleet
    shifts = read_spans(vehicles, SHIFT_ROLES, "", options)
    breaks = {
        number: read_spans(vehicles, BREAK_ROLES, number, options)
        for number in numbers_in(vehicles.places, *BREAK_ROLES)
    }
    every = [
        spans for spans in (*windows, shifts, release, now, *breaks.values()) if len(spans.rows)
    ]
    _require_one_scale(every)
    _count_from_first_midnight(every, release)
    _place_on_days(windows, shifts, is_depot)
    _follow_hours([release, now], [*windows, shifts])
    for spans in breaks.values():
        _follow_shifts(spans, shifts)
    hours = _by_row([shifts], len(vehicles))
    cause = "a vehicle has one period of working hours; give the gap as a break"
    vehicles.refuse([len(own) > 1 for own in hours], cause)
    return Timeline(
        windows=_by_row(windows, len(stops)),
        release=[own[0][0] if own else 0.0 for own in _by_row([release], len(stops))],
        shifts=[own[0] if own else (0.0, math.inf) for own in hours],
        breaks={number: _by_row([spans], len(vehicles)) for number, spans in breaks.items()},
        now=float(now.opens[0]) if len(now.rows) else 0.0,
        kinds={spans.times.kind for spans in every},
        unit=windows[0].times.unit if windows else None,
    )


def read_spans(table: Table, stems: Sequence[str], number: str, options: StopOptions) -> Spans:
    """Return the windows in the columns of three `stems` with a number, as in `WINDOW_ROLES`."""
    opens, closes, window = (stem + number for stem in stems)
    if window not in table:
        return _pair(table, opens, closes, options)
    if side := table.heading(opens) or table.heading(closes):
        cause = f"{table.heading(window)!r} and {side!r} both give a window"
        raise table.error(f"{cause}; drop one with --ignore")
    cells = table.parse(window, split_windows)
    rows = np.array([row for row, texts in enumerate(cells) for _ in texts], int)
    texts = [text for own in cells for text in own]
    if not texts:
        return _pair(table, opens, closes, options)
    records: list[Record] = [(text,) for text in texts]
    column = table.with_records({window: table.heading(window)}, table.lines[rows], records)
    times = read_ranges(column, options, window, options.has_travel_times)
    return _filled(table, table.heading(window), rows, times)


def _pair(table: Table, opens: str, closes: str, options: StopOptions) -> Spans:
    header = table.heading(opens) or table.heading(closes)
    times = Times(np.full((2, len(table)), np.nan), "plain")
    if any(table.texts(opens)) or any(table.texts(closes)):
        times = read_times(table, options, opens, closes, needs_unit=options.has_travel_times)
    return _filled(table, header, np.arange(len(table)), times)


def _filled(table: Table, header: str, rows: np.ndarray, times: Times) -> Spans:
    is_filled = np.isfinite(times.minutes).any(axis=0)
    return Spans(
        table, header, rows[is_filled], times._replace(minutes=times.minutes[:, is_filled])
    )


def _now(stops: Table, options: StopOptions) -> Spans:
    text = "" if options.now is None else str(options.now)
    column = stops.with_records({"now": "--now"}, np.zeros(1, int), [(text,)])
    try:
        return _pair(column, "now", "no end", options)
    except InputError:
        raise InputError(f"--now is {text!r}, which is no clear time like 11:30 or 04:30") from None


def _require_one_scale(every: list[Spans]) -> None:
    """Refuse bare numbers beside times in another unit, since they could be in either."""
    plain = [spans for spans in every if spans.times.kind == "plain"]
    plain = [spans for spans in plain if (spans.times.minutes > 0).any()]
    others = [spans for spans in every if spans.times.kind != "plain" and spans.times.unit != "min"]
    if plain and others:
        cause = f"{plain[0].header!r} has bare numbers, and {others[0].header!r} has not"
        advice = "write both in one way, or add --times min if they are minutes from midnight"
        raise plain[0].table.error(f"{cause}; {advice}")


def _count_from_first_midnight(every: list[Spans], release: Spans) -> None:
    """Put dates on the scale of the clock times, which are those of the first day of work."""
    dated = [spans for spans in every if spans.times.kind == "dates"]
    if not dated:
        return
    work = [spans for spans in dated if spans is not release]
    days = {day for spans in work for day in (spans.times.minutes // DAY).ravel() if day > 0}
    if not days:
        days = set((release.opens // DAY).tolist())
        if len(days) > 1 and len(dated) < len(every):
            cause = f"{release.header!r} has several dates, and the other times have none"
            raise release.table.error(f"{cause}; add the day of the plan, as in --now 2026-03-02")
    for spans in dated:
        opens, spans.closes = from_midnight(spans.opens, spans.closes, min(days) * DAY)
        spans.opens = np.maximum(opens, 0)


def _place_on_days(windows: list[Spans], shifts: Spans, is_depot: np.ndarray) -> None:
    """Move the clock times after midnight to the next day, going by the depots or the shifts."""
    if shifts.times.kind == "clock":
        shifts.closes = np.where(shifts.closes <= shifts.opens, shifts.closes + DAY, shifts.closes)
    on_clock = [spans for spans in windows if spans.times.kind == "clock"]
    if not on_clock:
        return
    opens = np.concatenate([spans.opens for spans in on_clock])
    closes = np.concatenate([spans.closes for spans in on_clock])
    sets_hours = np.concatenate([is_depot[spans.rows] for spans in on_clock])
    if not sets_hours.any():
        opens = np.append(opens, shifts.opens)
        closes = np.append(closes, shifts.closes)
        sets_hours = np.append(sets_hours, np.ones(len(shifts.rows), bool))
    opens, closes = over_midnight(on_clock[0].table, opens, closes, sets_hours)
    start = 0
    for spans in on_clock:
        spans.opens = opens[start : start + len(spans.rows)]
        spans.closes = closes[start : start + len(spans.rows)]
        start += len(spans.rows)


def _follow_hours(moments: list[Spans], hours: list[Spans]) -> None:
    """Move a clock time to the next day if it falls within the work only there."""
    opens = np.concatenate([spans.opens for spans in hours])
    closes = np.concatenate([spans.closes for spans in hours])
    first = opens[opens > 0].min(initial=DAY)
    last = closes[closes > 0].max(initial=0)
    for spans in moments:
        if spans.times.kind == "clock" and last - first < DAY:
            spans.opens = spans.opens + DAY * (spans.opens + DAY <= last)


def _follow_shifts(breaks: Spans, shifts: Spans) -> None:
    """Move a break to the next day if its shift runs past midnight."""
    if breaks.times.kind != "clock":
        return
    night_starts = np.zeros(len(breaks.table))
    night_starts[shifts.rows] = np.where(shifts.closes > DAY, shifts.opens, 0)
    closes = np.where(breaks.closes < breaks.opens, breaks.closes + DAY, breaks.closes)
    next_day = DAY * (np.fmax(breaks.opens, closes) < night_starts[breaks.rows])
    breaks.opens = breaks.opens + next_day
    breaks.closes = closes + next_day


def _by_row(columns: list[Spans], size: int) -> list[list[Window]]:
    """Return each row's windows in rising order, with those that overlap made one."""
    found: list[list[Window]] = [[] for _ in range(size)]
    for spans in columns:
        opens = np.nan_to_num(spans.opens)
        closes = np.nan_to_num(spans.closes, nan=np.inf)
        spans.table.refuse(spans.rows[opens < 0], f"{spans.header} is negative")
        advice = "; write a time after midnight as in 26:00" if spans.times.kind == "clock" else ""
        cause = f"a window that closes before it opens{advice}"
        spans.table.refuse(spans.rows[closes < opens], cause)
        for row, start, end in zip(spans.rows, opens.tolist(), closes.tolist(), strict=True):
            found[row].append((start, end))
    return list(map(merged_windows, found))


def merged_windows(windows: list[Window]) -> list[Window]:
    """Return windows in rising order, with those that overlap made one."""
    merged: list[Window] = []
    for start, end in sorted(windows):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged
