"""The times in a table of order lines: which wave a line is in, and when it is due."""

import math
from collections.abc import Sequence
from datetime import datetime

import numpy as np

from stowline.core.errors import InputError
from stowline.io import clocks, fits
from stowline.io.dates import DAY, TimeReader, stamp, to_seconds
from stowline.io.tables import Table
from stowline.problems.picking.instance import Shift
from stowline.problems.picking.io.options import PickingOptions

DAY_MINUTES = DAY / 60
SURELY_LATE = 120  # A due time up to this many minutes before the start is not tomorrow's.
LONGEST_SHIFT = 720  # A due time up to this many minutes after the start is tomorrow's.
# Beyond these bounds, plain due times could be fractions of a day, or clock times such as 830.
USUAL_MINUTES = (2, 400)


def wave_names(table: Table, options: PickingOptions) -> Sequence[str]:
    """Return the name of each line's wave, which is empty if there is only one."""
    if options.window and "wave" not in table and not options.is_pooled:
        raise InputError("--window needs a column; name it with --wave")
    if options.is_pooled or "wave" not in table:
        return [""] * len(table)
    names = table.names("wave")
    if options.window is None:
        return names
    span = DAY if options.window.casefold() == "day" else 60 * clocks.span_minutes(options.window)
    if not 1 <= span <= DAY:
        raise InputError(f"the window {options.window!r} is not day, or a length like 2h or 30min")
    times = _times(table, "wave", options)
    seconds = np.round(60 * times.minutes, 3)
    begins = seconds - seconds % DAY % span
    stamps = [stamp(begin, None) for begin in begins.tolist()]
    if times.kind != "dates":
        return [text[len("2026-03-02T") : len("2026-03-02T08:00")] for text in stamps]
    width = len("2026-03-02" if span == DAY else "2026-03-02T08:00")
    return [text[:width] for text in stamps]


def _times(
    table: Table, role: str, options: PickingOptions, needs_unit: bool = True
) -> clocks.Times:
    """Return a column's times. The dates of waves and of due times share one order."""
    texts = list(filter(None, table.texts(role)))
    if not (fits.dates("", texts) or (options.times is None and clocks.are_serial_days(texts))):
        times = clocks.read_times(table, options, role, needs_unit=needs_unit)
        return times._replace(minutes=times.minutes[0])
    reader = TimeReader(options)
    reader.settle([table], ("wave", "due"))
    [seconds] = reader.columns(table, role)
    on_the_wall = np.array([reader.on_the_wall(time) for time in seconds.tolist()])
    return clocks.Times(on_the_wall / 60, "dates")


def due_times(table: Table, options: PickingOptions) -> np.ndarray | None:
    """Return minutes after the wave's start, or with `--start`, minutes after a midnight."""
    if not any(table.texts("due")):
        if options.lateness:
            raise table.error("--lateness needs the column due")
        return None
    if options.start is None:
        due = _minutes_from_start(table, options)
    else:
        due = _minutes_from_midnight(table, options.start, options)
    return np.where(np.isnan(due), np.inf, due)


def _minutes_from_start(table: Table, options: PickingOptions) -> np.ndarray:
    times = _times(table, "due", options, needs_unit=False)
    least, most = USUAL_MINUTES
    if times.kind == "plain" and not least <= np.nanmedian(times.minutes) < most:
        times = _times(table, "due", options)
    if times.kind in ("clock", "dates"):
        line = table.lines[np.isfinite(times.minutes).argmax()]
        raise InputError("due times need --start, as in --start 08:00", table.source, line)
    return times.minutes


def _minutes_from_midnight(table: Table, start: str, options: PickingOptions) -> np.ndarray:
    if math.isnan(clocks.clock_minutes(start)):
        raise InputError(f"the start {start!r} is no time like 08:00")
    times = _times(table, "due", options)
    if times.kind == "dates":
        # A bare date means that day's end.
        is_bare = np.array([":" not in text for text in table.texts("due")])
        is_midnight = times.minutes % DAY_MINUTES == 0
        return np.where(is_bare & is_midnight, times.minutes + DAY_MINUTES, times.minutes)
    if times.kind != "clock" and options.times is None:
        raise table.error(
            f"the numbers in {table.heading('due')!r} are no times of day. If they count from "
            f"the wave's start, drop --start; if from midnight, add --times {times.unit or 'min'}"
        )
    is_next_day = _is_next_day(table, times.minutes, start, options)
    return np.where(is_next_day, times.minutes + DAY_MINUTES, times.minutes)


def _is_next_day(table: Table, due: np.ndarray, start: str, options: PickingOptions) -> np.ndarray:
    """Return which times of day are tomorrow's, or ask if they could as well be overdue."""
    before = clocks.clock_minutes(start) - due
    if options.before_start:
        return (before > 0) & (options.before_start == "next-day")
    is_within_shift = DAY_MINUTES - before <= LONGEST_SHIFT
    is_next_day = (before > SURELY_LATE) & (is_within_shift | (due == 0))
    is_unclear = (before > SURELY_LATE) & ~is_next_day
    if is_unclear.any():
        row = int(is_unclear.argmax())
        raise InputError(
            f"the due time {table.texts('due')[row]} is before the start at {start}. If such "
            "orders are overdue, add --before-start late; if not, add --before-start next-day",
            table.source,
            table.lines[row],
        )
    return is_next_day


def releases(table: Table, waves: np.ndarray, options: PickingOptions) -> np.ndarray:
    """Return when each line's wave is released, in minutes, or NaN if waves are only names."""
    names = sorted(set(waves.tolist()))
    if options.window and not options.is_pooled:
        stamps = {name: name if "-" in name else f"1970-01-01T{name}" for name in names}
        seconds = {name: to_seconds(datetime.fromisoformat(stamps[name]), None) for name in names}
        return np.array([seconds[name] for name in waves.tolist()]) / 60
    if all(clocks.clock_minutes(name) >= 0 or fits.dates("", [name]) for name in names):
        return _times(table, "wave", options).minutes
    return np.full(len(waves), np.nan)


def _is_overdue(due: float, start: float, options: PickingOptions) -> bool:
    if options.before_start:
        return due < start and options.before_start == "late"
    return 0 < start - due <= SURELY_LATE


def shift(due: np.ndarray, order: np.ndarray, release: float, options: PickingOptions) -> Shift:
    """Return a wave's shift, given each line's due time and order.

    An order is due when the first of its lines is.

    A wave starts at `--start` on its own day, or at its release if that is later. Without a day of
    its own, it starts at the last `--start` before its first due time, unless that is overdue.
    """
    earliest = np.full(order.max() + 1, np.inf)
    np.minimum.at(earliest, order, due)
    if options.start is not None and (first := earliest.min()) < np.inf:
        start = clocks.clock_minutes(options.start)
        begins = np.fmax(start, release % DAY_MINUTES)
        if first < 2 * DAY_MINUTES:  # These are times of day.
            earliest -= begins
        elif release >= 2 * DAY_MINUTES:
            earliest -= release - release % DAY_MINUTES + begins
        else:
            ahead = (first - start) % DAY_MINUTES
            if _is_overdue(first % DAY_MINUTES, start, options):
                ahead -= DAY_MINUTES
            earliest -= first - ahead + begins - start
    return Shift(
        earliest,
        options.pickers,
        options.speed,
        options.line_seconds / 60,
        options.cart_seconds / 60,
        options.lateness,
    )
