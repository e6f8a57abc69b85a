"""Grids of characters, as plain text and as the maps of the MovingAI benchmarks."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stowline.core.errors import InputError
from stowline.io.files import read_text

MAX_HEADER_LINES = 10


class Line(NamedTuple):
    """A line of a file, with its number for error messages."""

    number: int
    text: str


def read_lines(path: Path) -> list[Line]:
    """Return the file's lines, stripped, without the empty ones."""
    return split_lines(read_text(path))


def split_lines(text: str) -> list[Line]:
    """Return a text's lines, stripped, without the empty ones."""
    numbered = enumerate(text.split("\n"), 1)
    return [Line(number, line.strip()) for number, line in numbered if line.strip()]


def is_map(lines: list[Line]) -> bool:
    """Return whether the lines begin with the header of a MovingAI map."""
    return lines[0].text.lower().startswith(("type", "height", "width"))


def map_rows(lines: list[Line], path: Path) -> tuple[list[Line], int]:
    """Return the rows under a MovingAI map's header, and the width that it gives."""
    first_lines = [line.text.lower().split() for line in lines[:MAX_HEADER_LINES]]
    if ["map"] not in first_lines:
        raise InputError("the header has no line 'map'", path)
    header_end = first_lines.index(["map"])
    header = {words[0]: words[-1] for words in first_lines[:header_end]}
    for key in ("height", "width"):
        if not re.fullmatch(r"[1-9]\d{0,17}", header.get(key, "")):
            raise InputError(f"the header needs '{key}' and a whole number", path)
    rows = lines[header_end + 1 :]
    if len(rows) != int(header["height"]):
        cause = f"the map has {len(rows)} rows, but its height is {header['height']}"
        raise InputError(cause, path, lines[-1].number)
    return rows, int(header["width"])


def text_rows(lines: list[Line]) -> list[Line]:
    """Return the rows of a plain grid in upper case, with nothing between their cells."""
    # People space cells out to make them square, and spreadsheets put a delimiter between them.
    cleaned = [Line(number, re.sub(r'[\s,;"]', "", text).upper()) for number, text in lines]
    return [line for line in cleaned if line.text] or cleaned


def parse_characters(rows: list[Line], symbols: str, width: int, path: Path | str) -> np.ndarray:
    """Return a (rows, width) array of bytes, after checking that each is one of `symbols`."""
    for number, text in rows:
        if stray := re.search(f"[^{re.escape(symbols)}]", text):
            cause = f"{stray[0]!r} in column {stray.start() + 1} is none of {' '.join(symbols)}"
            raise InputError(cause, path, number)
        if len(text) != width:
            raise InputError(f"this row has {len(text)} cells instead of {width}", path, number)
    characters = "".join(row.text for row in rows).encode()
    return np.frombuffer(characters, "S1").reshape(len(rows), width)
