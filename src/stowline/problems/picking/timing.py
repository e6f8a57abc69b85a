"""The times in a table of order lines: which wave a line is in, and when it is due."""

import math
import re
from collections.abc import Sequence
from datetime import datetime

import numpy as np

from stowline.core.errors import InputError
from stowline.io import clocks
from stowline.io.dates import DAY, TimeReader, stamp, to_seconds
from stowline.io.tables import Cell, Table, header_key, is_blank
from stowline.problems.picking.instance import Shift
from stowline.problems.picking.options import PickingOptions

DAY_MINUTES = DAY / 60
_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}"
    r"|[A-Za-z]{3,9}\.? \d\d?,? \d{4}"
)


def wave_names(table: Table, options: PickingOptions) -> Sequence[str]:
    names = [""] * len(table.rows) if "wave" not in table else table.names("wave")
    if options.wave is None:
        _ask_about_dates(table, options, names)
    if options.window is None:
        return names
    span = DAY if options.window.casefold() == "day" else 60 * clocks.span_minutes(options.window)
    if not 1 <= span <= DAY:
        raise InputError(f"the window {options.window!r} is not day, or a length like 2h or 30min")
    seconds, is_dated = _seconds(table, "wave", options)
    if np.isnan(seconds).any():
        raise InputError(
            "wave is no time", table.sheet.source, table.rows[int(np.isnan(seconds).argmax())].line
        )
    begins = seconds - seconds % DAY % span
    return [
        stamp(it, None)[0 if is_dated else 11 : 10 if span == DAY else 16] for it in begins.tolist()
    ]


def _ask_about_dates(table: Table, options: PickingOptions, waves: Sequence[str]) -> None:
    """Where a wave, or the whole file, holds several."""
    if options.window and "wave" not in table:
        raise InputError("--window needs a column; name it with --wave")
    for at, name in enumerate(table.header.cells):
        if at in table.places.values() or options.window:
            continue
        pairs = {
            (wave, row[at])
            for wave, (_, row) in zip(waves, table.rows, strict=True)
            if at < len(row) and not is_blank(row[at])
        }
        texts = {text for _, text in pairs}
        dated = [(wave, match[0]) for wave, text in pairs if (match := _DATE.match(text))]
        dates, days = {it for _, it in dated}, set(dated) or pairs
        is_date = header_key(name).endswith(("date", "day")) or 2 * len(dated) > len(pairs)
        if is_date and len(days) > len({wave for wave, _ in days}):
            by_day = " --window day" * (len(texts) > len(dates) > 0)
            raise InputError(
                f"the column {name} has {len(dates or texts)} dates. May orders of different "
                f'days share a cart? If not, add --wave "{name}"{by_day}; if so, add --wave none',
                table.sheet.source,
                table.header.line,
            )


def _seconds(table: Table, name: str, options: PickingOptions) -> tuple[np.ndarray, bool]:
    """On the wall clock, NaN where blank; and whether they have dates."""
    cells = table.cells(name)
    given = [at for at, cell in enumerate(cells) if not is_blank(cell.text)]
    minutes = np.full(len(cells), np.nan)
    minutes[given] = [
        *map(clocks.clock_minutes, clocks.with_colons([cells[at].text for at in given]))
    ]
    if np.isfinite(minutes[given]).all():
        return 60 * minutes, False
    reader = TimeReader(options)
    [seconds] = reader.columns(table, name)
    return np.array([reader.on_the_wall(it) for it in seconds.tolist()]), True


def due_times(table: Table, options: PickingOptions) -> np.ndarray | None:
    """Minutes: after the wave's start, or else from a midnight, where `--start` is given."""
    cells: list[Cell] = table.cells("due") if "due" in table else []
    given = [at for at, cell in enumerate(cells) if not is_blank(cell.text)]
    if not given:
        if options.lateness:
            raise InputError(
                "--lateness needs the column due", table.sheet.source, table.header.line
            )
        return None
    due = np.full(len(cells), np.inf)
    if options.start is None:
        if any(
            ":" in it or _DATE.match(it)
            for it in clocks.with_colons([cells[at].text for at in given])
        ):
            raise InputError(
                "due times need --start, as in --start 08:00",
                table.sheet.source,
                cells[given[0]].line,
            )
        due[given] = table.sheet.numbers([cells[at] for at in given])
    elif math.isnan(clocks.clock_minutes(options.start)):
        raise InputError(f"the start {options.start!r} is no time like 08:00")
    else:
        due[given] = _seconds(table, "due", options)[0][given] / 60
        due[[at for at in given if _DATE.fullmatch(cells[at].text)]] += (
            DAY_MINUTES  # that day's end
        )
    return due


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
