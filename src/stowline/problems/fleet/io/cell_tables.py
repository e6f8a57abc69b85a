"""Starts, tasks, closed cells and blockages, from tables, the League's lists and Python's lists.

Every form becomes a `Table` first, so that all of them have the same checks and `--bad-rows`.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from stowline.core.errors import InputError
from stowline.io.grids import split_lines
from stowline.io.tables import Document, Role, Sheet, Table, find_table, read_rows, table_of
from stowline.problems.fleet import validation
from stowline.problems.fleet.instance import Floor
from stowline.problems.fleet.io import league
from stowline.problems.fleet.io.floors import Site
from stowline.problems.fleet.io.options import FleetOptions
from stowline.problems.fleet.validation import Flaw

_OWNERS = ("goal", "task", "target", "start", "robot", "grid", "index")
ROLES = {
    "row": Role(("row", "y"), ("row",), fillers=_OWNERS),
    "column": Role(("column", "col", "x"), ("column", "col"), fillers=_OWNERS),
    "cell": Role(("cell",), ("cell",), fillers=(*_OWNERS, "number")),
    "from": Role(("from", "start", "begin"), ("from",), fillers=("step", "blocked")),
    "until": Role(("until", "end"), ("until",), fillers=("step", "blocked")),
}
_PLACES = (("row", "column"), ("cell",))
_PERIOD = ("from", "until")
_LARGEST_NUMBER = 10**15
_PAIR = re.compile(r"[(\[]? ?(-?\d{1,9}) ?, ?(-?\d{1,9})(?!\d|,\d) ?[)\]]?")
_ONLY_NUMBERS = re.compile(r"[-\d\s,;()\[\]]+")

Record = tuple[int, tuple[str, ...]]  # It is a line's number and its cells.


def open_cells(source: Any, name: str, options: FleetOptions) -> Table:
    """Return the table in a file, a data frame, or a list of cells. `name` is its option."""
    if isinstance(source, list):
        return _listed(source, name, _PLACES, options)
    return _table_in(_document(source, name, options), source, options)


def read_tasks(table: Table, site: Site) -> np.ndarray:
    """Return the goals, between all of which robots can drive."""
    return _free_cells(table, site, "goal", lambda cells: validation.task_flaws(site.floor, cells))


def read_starts(table: Table, site: Site, goal: int) -> np.ndarray:
    """Return distinct starts, from each of which a robot can drive to the goal."""
    return _free_cells(
        table, site, "start", lambda cells: validation.start_flaws(site.floor, cells, goal)
    )


def read_closed(source: Any, floor: Floor, options: FleetOptions) -> np.ndarray:
    """Return the cells in a text such as "3,4;10,2", in a file of such a text, or in a table."""
    if _is_empty(source):
        return np.zeros(0, np.int64)
    if isinstance(source, list):
        table = _listed(source, "closed cells", _PLACES, options)
    elif isinstance(source, str) and _ONLY_NUMBERS.fullmatch(source):
        table = _pairs(source, "--closed", options)
    else:
        document = _document(source, "closed", options)
        if _ONLY_NUMBERS.fullmatch(document.text) and not league.is_list(document.text):
            table = _pairs(document.text, Path(source), options)
        else:
            table = _table_in(document, source, options)
    cells, _ = read_rows(lambda rows: _cells(rows, floor, "closed cell"), table)
    table.report_ignored(*_place_roles(table))
    return cells


def read_blockages(source: Any, site: Site, options: FleetOptions) -> np.ndarray:
    """Return each blockage's cell, its first step, and the first step after it."""
    if _is_empty(source):
        return np.zeros((0, 3), np.int64)
    layouts = [place + _PERIOD for place in _PLACES]
    if isinstance(source, list):
        table = _listed(source, "blockages", layouts, options)
    else:
        document = _document(source, "blockages", options)
        table = table_of(document, options, ROLES, *layouts, all_mapped=False)

    def read(rows: Table) -> np.ndarray:
        cells = _cells(rows, site.floor, "blockage")
        is_wall = validation.wall_flaw(site.floor, cells, "blockage")
        _refuse(rows, [is_wall._replace(is_wrong=is_wall.is_wrong & ~site.is_closed[cells])])
        first_steps = _whole_numbers(rows, "from")
        end_steps = _whole_numbers(rows, "until")
        _refuse(rows, validation.period_flaws(first_steps, end_steps))
        # A blockage in a closed cell changes nothing.
        return np.column_stack([cells, first_steps, end_steps])[~site.is_closed[cells]]

    blockages, _ = read_rows(read, table)
    table.report_ignored(*_place_roles(table), *_PERIOD)
    return blockages


def _free_cells(
    table: Table, site: Site, noun: str, more_flaws: Callable[[np.ndarray], Iterable[Flaw]]
) -> np.ndarray:
    """Return a table's cells, which must be free and have none of the further flaws."""

    def read(rows: Table) -> np.ndarray:
        floor = site.floor
        cells = _cells(rows, floor, noun)
        closed = validation.flaw_of(floor, cells, site.is_closed[cells], noun, "is closed")
        _refuse(rows, [closed, validation.wall_flaw(floor, cells, noun)])
        _refuse(rows, more_flaws(cells))
        return cells

    cells, _ = read_rows(read, table)
    table.report_ignored(*_place_roles(table))
    return cells


def _cells(table: Table, floor: Floor, noun: str) -> np.ndarray:
    """Return the numbers of a table's cells, which must be on the floor."""
    if _place_roles(table) == ("cell",):
        cells = _whole_numbers(table, "cell")
        _refuse(table, [validation.number_flaw(floor, cells, noun)])
        return cells
    rows = _whole_numbers(table, "row")
    columns = _whole_numbers(table, "column")
    is_outside = (rows < 0) | (rows >= floor.height) | (columns < 0) | (columns >= floor.width)
    extent = f"rows 0 to {floor.height - 1} and columns 0 to {floor.width - 1}"
    cause = f"is off the floor, which has {extent}"

    def describe(index: int) -> str:
        return f"the {noun} at row {rows[index]}, column {columns[index]} {cause}"

    table.refuse(is_outside, f"the {noun} {cause}", describe)
    return rows * floor.width + columns


def _place_roles(table: Table) -> tuple[str, ...]:
    return next(roles for roles in _PLACES if all(role in table for role in roles))


def _whole_numbers(table: Table, role: str) -> np.ndarray:
    values = table.numbers(role)[:, 0]
    table.refuse(values % 1 != 0, f"{role} is not a whole number")
    table.refuse(abs(values) > _LARGEST_NUMBER, f"{role} is too large")
    return values.astype(np.int64)


def _refuse(table: Table, flaws: Iterable[Flaw]) -> None:
    for flaw in flaws:
        table.refuse(*flaw)


def _is_empty(source: Any) -> bool:
    return isinstance(source, list | str) and not source


def _document(source: Any, name: str, options: FleetOptions) -> Document:
    if not (isinstance(source, str | PathLike) or hasattr(source, "columns")):
        raise InputError(f"{name} takes a file, a data frame or a list")
    return Document(source, options, side=True)


def _table_in(document: Document, source: Any, options: FleetOptions) -> Table:
    """Return the table of cells in a document, which may be one of the League's lists."""
    if not league.is_list(document.text):
        return table_of(document, options, ROLES, *_PLACES, all_mapped=False)
    records = [(number, (text,)) for number, text in league.parse_list(document.text, Path(source))]
    return _made_table(Path(source), ("cell",), records, options)


def _pairs(text: str, source: Path | str, options: FleetOptions) -> Table:
    """Return the table of a text in which semicolons or line breaks separate "row,column"."""
    records: list[Record] = []
    for number, line in split_lines(text):
        words = " ".join(line.split())
        if _PAIR.sub("", words).strip(" ,;"):
            cause = "expected a row and a column for each cell, as in 3,4;10,2"
            raise InputError(f"{cause}, or a table with the header row,column", source, number)
        records += [(number, pair) for pair in _PAIR.findall(words)]
    return _made_table(source, ("row", "column"), records, options)


def _listed(
    entries: list, name: str, layouts: Sequence[tuple[str, ...]], options: FleetOptions
) -> Table:
    """Return the table of a Python list, whose entries count as lines from 1."""
    rows = [entry if isinstance(entry, list | tuple) else [entry] for entry in entries]
    for header in layouts:
        if all(len(row) == len(header) for row in rows):
            records = [(number, tuple(map(str, row))) for number, row in enumerate(rows, 1)]
            return _made_table(f"the list of {name}", header, records, options)
    forms = " or ".join(f"({', '.join(header)})" for header in layouts)
    raise InputError(f"the entries of {name} must all be {forms}")


def _made_table(
    source: Path | str, header: tuple[str, ...], records: Sequence[Record], options: FleetOptions
) -> Table:
    """Return a table of records that have no header of their own."""
    if not records:
        raise InputError("there are no cells in it", source)
    plain = FleetOptions(decimal=".", keep_totals=True, bad_rows=options.bad_rows)
    table = find_table(Sheet(source, [(0, header), *records], plain), ROLES, header)
    assert table is not None
    return table
