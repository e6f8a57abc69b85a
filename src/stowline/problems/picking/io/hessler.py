"""Heßler and Irnich's (2022) files: one order in a single block."""

import re
from pathlib import Path

import numpy as np

from stowline.core.errors import InputError
from stowline.core.settings import parse
from stowline.io.files import stem
from stowline.problems.picking.instance import Lines, Routing, Wave
from stowline.problems.picking.layout import Layout
from stowline.routing.io import tsplib

_SKU = re.compile(
    r"ID\s+(\d+)\s+AISLE\s+(\d+)\s+CELL\s+(\d+)\s+QUANTITY\s+(\d+)\b.*", re.IGNORECASE
)
_ORDERED = re.compile(r"ID\s+(\d+)\s+QUANTITY\s+(\d+)", re.IGNORECASE)


def is_theirs(text: str) -> bool:
    return bool(re.search(r"^\s*NUM_AISLES\s*:", text[:5000], re.MULTILINE | re.IGNORECASE))


def read(text: str, path: Path, routing: Routing) -> Wave:
    """Rows are those of SKU_SECTION. Aisles and cells count from 0, and cell 0 is at the top."""
    document = tsplib.parse(text, path)
    document.word("LAYOUT", ["SINGLE-BLOCK"])

    def number(key: str) -> float:
        if (
            key not in document.entries
            or len(values := tsplib.numbers([document.entries[key]], path)) != 1
        ):
            raise InputError(f"{key} needs one number", path)
        return float(values[0])

    cells, step = number("NUM_CELLS"), number("DISTANCE_CELL_TO_CELL")
    bottom, approach = number("DISTANCE_BOTTOM_TO_CELL"), number("DISTANCE_TOP_OR_BOTTOM_TO_DEPOT")
    top = bottom + (cells - 1) * step + number("DISTANCE_TOP_TO_CELL")
    on_top = document.word("DEPOT_LOCATION", ["TOP", "BOTTOM"]) == "TOP"
    depot = {
        "aisle": number("DEPOT_AISLE") + 1,
        "position": top + approach if on_top else -approach,
    }
    shape = {"aisles": number("NUM_AISLES"), "aisle_pitch": number("DISTANCE_AISLE_TO_AISLE")}
    layout = parse(Layout, shape | {"cross_aisles": [0, top], "depot": depot}, path)

    stock, picks = dict[int, tuple[int, ...]](), []
    for row, (line, (article, aisle, cell, held)) in enumerate(
        _rows(document, "SKU_SECTION", _SKU), 1
    ):
        if article in stock:
            raise InputError(
                f"article {article} has a second place; scattered storage is not supported",
                path,
                line,
            )
        if (
            str(aisle + 1) not in layout.places
            or cell >= cells
            or min(step, bottom, approach, top - bottom - (cells - 1) * step) < 0
        ):
            raise InputError(f"aisle {aisle}, cell {cell} is outside the warehouse", path, line)
        stock[article] = row, aisle, cell, held
    for line, (article, wanted) in _rows(document, "ORDER_SECTION", _ORDERED):
        if article not in stock or stock[article][3] < wanted:
            raise InputError(f"article {article} is not in stock", path, line)
        picks.append(stock.pop(article)[:3])
    rows, aisles, depths = np.array(sorted(picks)).T
    x = np.array(list(layout.places.values()))[aisles]
    lines = Lines(rows, np.zeros_like(rows), x, bottom + (cells - 1 - depths) * step)
    return Wave(
        layout, lines, ["1"], np.array([float(len(rows))]), routing=routing, name=stem(path)
    )


def _rows(document: tsplib.Document, name: str, form: re.Pattern) -> list[tuple[int, list[int]]]:
    rows, section = [], document.section(name)
    for line, text in section[1:]:
        if not (match := form.fullmatch(text)):
            raise InputError(f"{text[:60]!r} is not a row of {name}", document.path, line)
        rows.append((line, [int(it) for it in match.groups()]))
    if not rows:
        raise InputError(f"{name} is empty", document.path, section[0][0])
    return rows
