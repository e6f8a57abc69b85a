"""Floors from MovingAI maps, text grids and arrays."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from stowline.core.errors import InputError
from stowline.io import grids
from stowline.problems.fleet.instance import FREE, WALL, Floor
from stowline.problems.fleet.validation import check_floor_size, validate_floor

CLOSED = "X"
SYMBOLS = ".G@TOW#ES>vV<^X"
_OUR_LETTERS = str.maketrans("GTOW#VX", ".@@@@v@")
_GRID_ROW = re.compile(f"(?=.*[.@#])[{re.escape(SYMBOLS)} ]+")


class Site(NamedTuple):
    """A floor on which closed cells are walls, and whether each cell is such a closed one."""

    floor: Floor
    is_closed: np.ndarray

    @classmethod
    def of(cls, floor: Floor) -> "Site":
        """Return a valid floor without closed cells."""
        validate_floor(floor)
        return cls(floor, np.zeros(floor.letters.size, np.bool_))

    def closing(self, cells: np.ndarray) -> "Site":
        """Return the site with these cells closed too."""
        letters = self.floor.letters.copy()
        is_closed = self.is_closed.copy()
        is_closed[cells] |= letters[cells] != WALL
        letters[cells] = WALL
        floor = Floor.from_letters(letters.reshape(self.floor.height, -1))
        validate_floor(floor)
        return Site(floor, is_closed)


def parse(text: str, path: Path) -> Site:
    """Return the floor in the text of a MovingAI map or of a plain grid."""
    lines = grids.split_lines(text)
    if grids.is_map(lines):
        rows, width = grids.map_rows(lines, path)
        return _site(rows, width, path)
    rows = grids.text_rows(lines)
    return _site(rows, len(rows[0].text), path)


def is_grid(data: Any) -> bool:
    """Return whether the data is a list of a floor's rows, and not of files' names."""
    if not isinstance(data, list | tuple) or not all(isinstance(row, str) for row in data):
        return False
    return any(map(_GRID_ROW.fullmatch, data))


def convert(data: Any) -> Site:
    """Return the floor in a `Floor`, a list of strings, or an array that is true at the walls."""
    if isinstance(data, Floor):
        return Site.of(data)
    if is_grid(data):
        rows = grids.text_rows(grids.split_lines("\n".join(data)))
        return _site(rows, len(rows[0].text), "the grid")
    cause = "a floor is a file, a Floor, a list of strings, or a grid that is 0 where it is free"
    try:
        grid = np.asarray(data, float)
    except (TypeError, ValueError):
        raise InputError(cause) from None
    if grid.ndim != 2 or np.isnan(grid).any():
        raise InputError(cause)
    check_floor_size(*grid.shape)
    return Site.of(Floor.from_letters(np.where(grid != 0, WALL, FREE)))


def map_text(floor: Floor) -> str:
    """Return the floor as a MovingAI map."""
    header = ("type octile", f"height {floor.height}", f"width {floor.width}", "map")
    return "\n".join(header + floor.rows) + "\n"


def _site(rows: list[grids.Line], width: int, source: Path | str) -> Site:
    try:
        check_floor_size(len(rows), width)
        symbols = grids.parse_characters(rows, SYMBOLS, width, source)
        floor = Floor(tuple(row.text.translate(_OUR_LETTERS) for row in rows))
        validate_floor(floor)
    except InputError as error:
        raise error.within(source) from None
    return Site(floor, symbols.ravel() == CLOSED.encode())
