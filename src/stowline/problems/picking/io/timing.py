"""The times in a table of order lines: which wave a line is in, and when it is due."""

import math
import re
from collections.abc import Sequence
from datetime import datetime

import numpy as np

from stowline.core.errors import InputError
from stowline.io import clocks
from stowline.io.dates import DAY, TimeReader, stamp, to_seconds
from stowline.io.tables import Table, header_key, is_blank
from stowline.problems.picking.instance import Shift
from stowline.problems.picking.io.options import PickingOptions

DAY_MINUTES = DAY / 60
_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?(?:[-/]|\. ?)\d\d?(?:[-/]|\. ?)\d{2,4}"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9}\.? \d\d?,? \d{4}"
)


def wave_names(table: Table, options: PickingOptions) -> Sequence[str]:
    names = [""] * len(table) if "wave" not in table else table.names("wave")
    if options.window and "wave" not in table:
        raise InputError("--window needs a column; name it with --wave")
    if options.wave is None and options.window is None and table.mapping is None:
        _ask_about_dates(table, names)
    if options.window is None:
        return names
    span = DAY if options.window.casefold() == "day" else 60 * clocks.span_minutes(options.window)
    if not 1 <= span <= DAY:
        raise InputError(f"the window {options.window!r} is not day, or a length like 2h or 30min")
    seconds, is_dated = _seconds(table, "wave", options)
    begins = seconds - seconds % DAY % span
    return [
        stamp(it, None)[0 if is_dated else 11 : 10 if span == DAY else 16] for it in begins.tolist()
    ]


def _ask_about_dates(table: Table, waves: Sequence[str]) -> None:
    """Ask whether days may share a cart, if an unread column has several dates in one wave."""
    for column, name in table.unread(*table.places).items():
        cells = set(zip(waves, table.column(column), strict=True))
        pairs = {(wave, text) for wave, text in cells if not is_blank(text)}
        texts = {text for _, text in pairs}
        dated = [(wave, match[0]) for wave, text in pairs if (match := _DATE.match(text))]
        dates = {date for _, date in dated}
        days = set(dated) or pairs
        is_date = header_key(name).endswith(("date", "day")) or 2 * len(dated) > len(pairs)
        if is_date and len(days) > len({wave for wave, _ in days}):
            by_day = " --window day" if len(texts) > len(dates) > 0 else ""
            raise table.error(
                f"the column {name} has {len(dates or texts)} dates. May orders of different "
                f'days share a cart? If not, add --wave "{name}"{by_day}; if so, add --wave none'
            )


def _seconds(table: Table, role: str, options: PickingOptions) -> tuple[np.ndarray, bool]:
    """Return times on the wall clock, NaN where blank, and whether they have dates."""
    texts = table.texts(role)
    given = np.array([bool(text) for text in texts])
    minutes = np.full(len(texts), np.nan)
    minutes[given] = [*map(clocks.clock_minutes, clocks.with_colons([*filter(None, texts)]))]
    if 2 * np.isfinite(minutes).sum() >= given.sum():
        table.refuse(
            given & np.isnan(minutes),
            f"{role} is no time like 08:30",
            lambda row: f"{role} is {texts[row]!r}, which is no time like 08:30",
        )
        return 60 * minutes, False
    reader = TimeReader(options)
    reader.settle([table], ("wave", "due"))
    [seconds] = reader.columns(table, role)
    return np.array([reader.on_the_wall(time) for time in seconds.tolist()]), True


def due_times(table: Table, options: PickingOptions) -> np.ndarray | None:
    """Return minutes after the wave's start, or with `--start`, minutes after a midnight."""
    if not any(texts := table.texts("due")):
        if options.lateness:
            raise table.error("--lateness needs the column due")
        return None
    if options.start is None:
        written = clocks.with_colons([*filter(None, texts)])
        if any(":" in text or _DATE.match(text) for text in written):
            line = table.lines[[bool(text) for text in texts].index(True)]
            raise InputError("due times need --start, as in --start 08:00", table.source, line)
        due = table.numbers("due", optional=True)[:, 0]
    elif math.isnan(clocks.clock_minutes(options.start)):
        raise InputError(f"the start {options.start!r} is no time like 08:00")
    else:
        seconds, _ = _seconds(table, "due", options)
        is_whole_day = np.array([_DATE.fullmatch(text) is not None for text in texts])
        due = seconds / 60 + DAY_MINUTES * is_whole_day  # A bare date means that day's end.
    return np.where(np.isnan(due), np.inf, due)


def releases(table: Table, groups: np.ndarray, options: PickingOptions) -> np.ndarray:
    """When each line's wave is released, in minutes, if the waves are dates or times; or NaN."""
    names = set(groups.tolist())
    if options.window:
        whole = {it: it if "-" in it else f"1970-01-01T{it}" for it in names}
        return np.array(
            [to_seconds(datetime.fromisoformat(whole[it]), None) / 60 for it in groups.tolist()]
        )
    if all(_DATE.match(it) or clocks.clock_minutes(it) >= 0 for it in names):
        return _seconds(table, "wave", options)[0] / 60
    return np.full(len(groups), np.nan)


def shift(due: np.ndarray, order: np.ndarray, release: float, options: PickingOptions) -> Shift:
    """An order is due when the first of its lines is.

    A wave starts at `--start` on its own day, or at its release if that is later. Without a day of
    its own, it starts at the last `--start` before its first due time.
    """
    earliest = np.full(order.max() + 1, np.inf)
    np.minimum.at(earliest, order, due)
    if options.start is not None and (first := earliest.min()) < np.inf:
        start = clocks.clock_minutes(options.start)
        begins = np.fmax(start, release % DAY_MINUTES)
        if first < 2 * DAY_MINUTES:  # times of day: those before the start are tomorrow's
            earliest += DAY_MINUTES * (earliest < start) - begins
        elif release >= 2 * DAY_MINUTES:
            earliest -= release - release % DAY_MINUTES + begins
        else:
            earliest -= first - (first - start) % DAY_MINUTES + begins - start
    return Shift(
        earliest,
        options.pickers,
        options.speed,
        options.line_seconds / 60,
        options.cart_seconds / 60,
        options.lateness,
    )
