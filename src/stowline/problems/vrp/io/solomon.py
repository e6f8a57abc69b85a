"""Solomon's files: a title, the fleet, and then a row of numbers for each place."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from stowline.core.errors import InputError
from stowline.io.files import stem
from stowline.io.grids import Line
from stowline.io.tables import Cell, ids
from stowline.problems.vrp.io.draft import Draft
from stowline.routing.cities import Cities
from stowline.routing.io import tsplib

_COLUMNS = ("number", "x", "y", "demand", "opens", "closes", "service")
_SIGNATURE = re.compile(r"NUMBER\s+CAPACITY|CUST\s*NO\.?\s+XCOORD", re.IGNORECASE)
_HEADER = re.compile(r"NUMBER|CUST", re.IGNORECASE)
_NOT_DATA = re.compile(r"CUST|EOF", re.IGNORECASE)


def is_solomon(text: str) -> bool:
    """Return whether a text has one of the headers of a Solomon file near its start."""
    return bool(_SIGNATURE.search(text[:2000]))


def read(text: str, path: Path) -> Draft:
    """Return what a Solomon file says. Distances are cut to one decimal, as for its optima."""
    lines = tsplib.stripped_lines(text)
    header = next((line.number for line in lines if _HEADER.match(line.text)), len(lines))
    rows = [line for line in lines[header:] if line.text and not _NOT_DATA.match(line.text)]
    values: dict[str, Any] = {}
    if rows and len(rows[0].text.split()) == 2:
        values["vehicles"], values["capacity"] = tsplib.numbers([rows.pop(0)], path).tolist()
    # A file without any place is reported at its last line.
    _check_widths(rows or [Line(len(lines), "")], path)

    table = tsplib.numbers(list(rows), path).reshape(-1, len(_COLUMNS))
    columns = dict(zip(_COLUMNS, table.T, strict=True))
    names = ids([Cell(row.number, "customer", row.text.split()[0]) for row in rows], path)
    depot = names[int(columns.pop("number").argmin())]
    points = np.column_stack([columns.pop("x"), columns.pop("y")])
    places = Cities(points, metric="solomon", ids=names, name=_name(lines, path))
    return Draft(places, values | columns, depot, [row.number for row in rows])


def _check_widths(rows: list[Line], path: Path) -> None:
    for row in rows:
        if len(row.text.split()) != len(_COLUMNS):
            cause = "expected a number, x, y, demand, ready time, due date and service time"
            raise InputError(f"{cause}; found {row.text[:60]!r}", path, row.number)


def _name(lines: list[Line], path: Path) -> str:
    """Return the file's title, or its stem if it begins with a header."""
    title = next(line.text for line in lines if line.text)
    return stem(path) if title.upper().startswith(("VEHICLE", "NUMBER", "CUST")) else title
