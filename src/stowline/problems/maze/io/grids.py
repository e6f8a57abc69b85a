"""Grids of characters: the plain text format, and what it shares with MovingAI maps."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stowline.core.errors import InputError
from stowline.io.files import read_text
from stowline.problems.maze.instance import MAX_SIDE, Cell


class Line(NamedTuple):
    """A line of a file, with its number for error messages."""

    number: int
    text: str


def read_lines(path: Path) -> list[Line]:
    """Return the file's lines, stripped, without the empty ones."""
    numbered = enumerate(read_text(path).split("\n"), 1)
    return [Line(number, text.strip()) for number, text in numbered if text.strip()]


def parse_characters(lines: list[Line], symbols: str, width: int, path: Path) -> np.ndarray:
    """Return a (lines, width) array of bytes, after checking that each is one of `symbols`."""
    if max(len(lines), width) > MAX_SIDE:
        raise InputError(f"a maze is limited to {MAX_SIDE}×{MAX_SIDE} cells", path)
    for number, text in lines:
        if stray := re.search(f"[^{re.escape(symbols)}]", text):
            cause = f"{stray[0]!r} in column {stray.start() + 1} is none of {' '.join(symbols)}"
            raise InputError(cause, path, number)
        if len(text) != width:
            raise InputError(f"this row has {len(text)} cells instead of {width}", path, number)
    characters = "".join(line.text for line in lines).encode()
    return np.frombuffer(characters, "S1").reshape(len(lines), width)


def parse_text_grid(lines: list[Line], path: Path) -> tuple[np.ndarray, dict[str, Cell]]:
    """Return the walls of a grid of `.#SG`, and the cells marked as "start" and "goal", if any."""
    # People space cells out to make them square, and spreadsheets put a delimiter between them.
    cleaned = [Line(number, re.sub(r'[\s,;"]', "", text).upper()) for number, text in lines]
    rows = [line for line in cleaned if line.text] or cleaned
    grid = parse_characters(rows, ".#SG", len(rows[0].text), path)
    marked = {}
    for role, symbol in (("start", b"S"), ("goal", b"G")):
        ys, xs = np.nonzero(grid == symbol)
        if len(ys) > 1:
            raise InputError(f"a second {role}", path, rows[ys[1]].number)
        if len(ys) == 1:
            marked[role] = (int(xs[0]), int(ys[0]))
    return grid == b"#", marked
