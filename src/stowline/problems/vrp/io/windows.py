"""Time windows in a table: numbers, times of day, or dates with times."""

import math
import re

import numpy as np

from stowline.core.errors import InputError
from stowline.io.bad_rows import BadRows, Fault
from stowline.io.cells import to_number
from stowline.io.clocks import clock_minutes, unit_of, with_colons
from stowline.io.dates import DAY, TimeOptions, TimeReader
from stowline.io.spellings import Spelling, from_patterns, spelling
from stowline.io.tables import Cell, Table, is_blank

SIDES = ("opens", "closes")


def read(table: Table, options: TimeOptions) -> tuple[np.ndarray, np.ndarray, bool]:
    """Return when each row opens and closes, NaN where blank, and whether these are clock times."""
    cells = _cells(table)
    given = [index for index, cell in enumerate(cells) if cell.text]
    values = np.full(len(cells), np.nan)
    values[given] = [*map(clock_minutes, with_colons([cells[index].text for index in given]))]
    is_clock = True
    if np.isfinite(values).any():
        _refuse_no_clocks(table, [cells[index] for index in given if math.isnan(values[index])])
    elif any(_has_time_of_day(table, cells[index]) for index in given):
        if "window" in table:
            line = cells[given[0]].line
            raise InputError("a window is written as 08:30-12:00", table.source, line)
        values = _from_first_midnight(table, options)
    else:
        is_clock = False
        values[given] = table.sheet.numbers([cells[index] for index in given])
        values *= np.repeat([unit or 1 for unit in units(table)], len(table))
    return values[: len(table)], values[len(table) :], is_clock


def _cells(table: Table) -> list[Cell]:
    """Return the opening of each row, and then the closing of each."""
    if "window" not in table:
        return [cell for side in SIDES for cell in table.cells(side)]
    for side in SIDES:
        if side in table:
            cause = f"{table.heading('window')!r} and {table.heading(side)!r} both give a window"
            raise table.error(f"{cause}; drop one with --ignore")
    openings = []
    closings = []
    for cell in table.cells("window"):
        halves = re.split(r"\s*(?:-|–|to)\s*", cell.text, maxsplit=1)
        opens, closes = halves if len(halves) == 2 else (cell.text, cell.text and "?")
        openings.append(cell._replace(text="" if is_blank(opens) else opens))
        closings.append(cell._replace(text="" if is_blank(closes) else closes))
    return openings + closings


def _refuse_no_clocks(table: Table, cells: list[Cell]) -> None:
    cause = "is no time like 08:30"
    if cells:
        raise BadRows(
            Fault(table.source, line, f"{role} {cause}", f"{role} is {text!r}, which {cause}", text)
            for line, role, text in cells
        )


def _has_time_of_day(table: Table, cell: Cell) -> bool:
    if ":" in cell.text:
        return True
    if table.mapping and from_patterns(cell.text, table.mapping.patterns(cell.column)):
        return True
    parts = spelling(cell.text) if math.isnan(to_number(cell.text)) else None
    return isinstance(parts, Spelling) and bool(parts.clock.since_midnight)


def _from_first_midnight(table: Table, options: TimeOptions) -> np.ndarray:
    """Return dates with times as minutes after the midnight before the first of them."""
    reader = TimeReader(options)
    seconds = np.concatenate(reader.columns(table, *SIDES))
    first = np.nanmin(seconds)
    return (seconds - first + reader.on_the_wall(first) % DAY) / 60


def units(table: Table) -> list[float | None]:
    """The minutes in the units that the headers name for opening and closing. One does for both."""
    opens, closes, both = (unit_of(table.heading(it)) for it in ("opens", "closes", "window"))
    return [opens or closes or both, closes or opens or both]
