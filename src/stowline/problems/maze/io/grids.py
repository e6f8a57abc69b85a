"""Mazes as grids of characters."""

from pathlib import Path

import numpy as np

from stowline.core.errors import InputError
from stowline.io.grids import Line, parse_characters, text_rows
from stowline.problems.maze.instance import MAX_SIDE, Cell


def parse_grid(rows: list[Line], symbols: str, width: int, path: Path) -> np.ndarray:
    """Return a (rows, width) array of bytes, unless it is too large for a maze."""
    if max(len(rows), width) > MAX_SIDE:
        raise InputError(f"a maze is limited to {MAX_SIDE}×{MAX_SIDE} cells", path)
    return parse_characters(rows, symbols, width, path)


def parse_text_grid(lines: list[Line], path: Path) -> tuple[np.ndarray, dict[str, Cell]]:
    """Return the walls of a grid of `.#SG`, and the cells marked as "start" and "goal", if any."""
    rows = text_rows(lines)
    grid = parse_grid(rows, ".#SG", len(rows[0].text), path)
    marked = {}
    for role, symbol in (("start", b"S"), ("goal", b"G")):
        ys, xs = np.nonzero(grid == symbol)
        if len(ys) > 1:
            raise InputError(f"a second {role}", path, rows[ys[1]].number)
        if len(ys) == 1:
            marked[role] = (int(xs[0]), int(ys[0]))
    return grid == b"#", marked
