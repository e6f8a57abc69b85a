"""Time windows in a table: numbers, times of day, or dates with times."""

import math
import re

import numpy as np

from stowline.core.errors import InputError
from stowline.io.clocks import clock_minutes, unit_of, with_colons
from stowline.io.dates import DAY, TimeOptions, TimeReader
from stowline.io.tables import Cell, Table, is_blank


def read(table: Table, options: TimeOptions) -> tuple[np.ndarray, np.ndarray, bool]:
    """When each row opens and closes, NaN where blank; and whether these are times of day."""
    blank = [Cell(row.line, "", "") for row in table.rows]
    sides = [table.cells(name) if name in table else blank for name in ("opens", "closes")]
    if "window" in table:
        for other in {"opens", "closes"} & table.places.keys():
            cause = f"{table.heading('window')!r} and {table.heading(other)!r} both give a window"
            raise InputError(
                f"{cause}; drop one with --ignore", table.sheet.source, table.header.line
            )
        halves = [
            [*re.split(r"\s*(?:-|–|to)\s*", it.text, maxsplit=1), "?"]
            for it in table.cells("window")
        ]
        sides = [
            [
                it._replace(text="" if is_blank(it.text) else half[side])
                for it, half in zip(table.cells("window"), halves, strict=True)
            ]
            for side in range(2)
        ]
    cells = sides[0] + sides[1]
    given = [at for at, cell in enumerate(cells) if not is_blank(cell.text)]
    values, clock = np.full(len(cells), np.nan), True
    values[given] = [*map(clock_minutes, with_colons([cells[at].text for at in given]))]
    if np.isfinite(values).any():
        for at in (at for at in given if math.isnan(values[at])):
            line, column, text = cells[at]
            raise InputError(
                f"{column} is {text!r}, which is no time like 08:30", table.sheet.source, line
            )
    elif any(":" in cells[at].text for at in given):  # with dates: from the first one's midnight
        reader = TimeReader(options)
        seconds = np.concatenate(reader.columns(table, "opens", "closes"))
        first = np.nanmin(seconds, initial=np.inf)
        if first == np.inf:
            raise InputError(
                "a window is written as 08:30-12:00", table.sheet.source, cells[given[0]].line
            )
        values = (seconds - first + reader.on_the_wall(first) % DAY) / 60
    else:
        values[given], clock = table.sheet.numbers([cells[at] for at in given]), False
        values *= np.repeat([it or 1 for it in units(table)], len(blank))
    return values[: len(blank)], values[len(blank) :], clock


def units(table: Table) -> list[float | None]:
    """The minutes in the units that the headers name for opening and closing. One does for both."""
    opens, closes, both = (unit_of(table.heading(it)) for it in ("opens", "closes", "window"))
    return [opens or closes or both, closes or opens or both]
