"""Heßler and Irnich's (2022) files, each of which has one order in a single block.

Aisles and cells count from 0 there, and cell 0 is at the top.
"""

import re
from pathlib import Path
from typing import NamedTuple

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


class _Warehouse(NamedTuple):
    layout: Layout
    num_cells: float
    cell_pitch: float
    bottom_cell_position: float
    has_negative_distance: bool

    def holds(self, aisle: int, cell: int) -> bool:
        has_aisle = str(aisle + 1) in self.layout.x_by_aisle
        return has_aisle and cell < self.num_cells and not self.has_negative_distance


class _Sku(NamedTuple):
    row: int
    aisle: int
    cell: int
    quantity: int


def is_hessler_file(text: str) -> bool:
    """Return whether a file's text is in this format."""
    return bool(re.search(r"^\s*NUM_AISLES\s*:", text[:5000], re.MULTILINE | re.IGNORECASE))


def read(text: str, path: Path, routing: Routing) -> Wave:
    """Return the file's order as a wave. Its data rows are those of SKU_SECTION."""
    document = tsplib.parse(text, path)
    document.word("LAYOUT", ["SINGLE-BLOCK"])
    warehouse = _warehouse(document)
    stock = _stock(document, warehouse)
    picks = []
    for line, (article, quantity) in _section_rows(document, "ORDER_SECTION", _ORDERED):
        if article not in stock or stock[article].quantity < quantity:
            raise InputError(f"article {article} is not in stock", path, line)
        picks.append(stock.pop(article))
    rows, aisles, cells, _ = zip(*sorted(picks), strict=True)
    aisle_x = list(warehouse.layout.x_by_aisle.values())
    cells_from_bottom = warehouse.num_cells - 1 - np.array(cells)
    lines = Lines(
        row=np.array(rows),
        order=np.zeros(len(rows), np.int64),
        x=np.array([aisle_x[aisle] for aisle in aisles]),
        position=warehouse.bottom_cell_position + cells_from_bottom * warehouse.cell_pitch,
    )
    loads = np.array([float(len(rows))])
    return Wave(warehouse.layout, lines, ["1"], loads, routing=routing, name=stem(path))


def _warehouse(document: tsplib.Document) -> _Warehouse:
    num_cells = _number(document, "NUM_CELLS")
    cell_pitch = _number(document, "DISTANCE_CELL_TO_CELL")
    bottom_margin = _number(document, "DISTANCE_BOTTOM_TO_CELL")
    approach = _number(document, "DISTANCE_TOP_OR_BOTTOM_TO_DEPOT")
    top_margin = _number(document, "DISTANCE_TOP_TO_CELL")
    top = bottom_margin + (num_cells - 1) * cell_pitch + top_margin
    is_depot_on_top = document.word("DEPOT_LOCATION", ["TOP", "BOTTOM"]) == "TOP"
    depot = {
        "aisle": _number(document, "DEPOT_AISLE") + 1,
        "position": top + approach if is_depot_on_top else -approach,
    }
    settings = {
        "aisles": _number(document, "NUM_AISLES"),
        "aisle_pitch": _number(document, "DISTANCE_AISLE_TO_AISLE"),
        "cross_aisles": [0, top],
        "depot": depot,
    }
    layout = parse(Layout, settings, document.path)
    has_negative_distance = min(cell_pitch, bottom_margin, approach, top_margin) < 0
    return _Warehouse(layout, num_cells, cell_pitch, bottom_margin, has_negative_distance)


def _stock(document: tsplib.Document, warehouse: _Warehouse) -> dict[int, _Sku]:
    """Return where each article is stored."""
    stock: dict[int, _Sku] = {}
    rows = _section_rows(document, "SKU_SECTION", _SKU)
    for row, (line, (article, aisle, cell, quantity)) in enumerate(rows, 1):
        if article in stock:
            message = f"article {article} has a second place; scattered storage is not supported"
            raise InputError(message, document.path, line)
        if not warehouse.holds(aisle, cell):
            message = f"aisle {aisle}, cell {cell} is outside the warehouse"
            raise InputError(message, document.path, line)
        stock[article] = _Sku(row, aisle, cell, quantity)
    return stock


def _number(document: tsplib.Document, key: str) -> float:
    if key in document.entries:
        values = tsplib.numbers([document.entries[key]], document.path)
        if len(values) == 1:
            return float(values[0])
    raise InputError(f"{key} needs one number", document.path)


def _section_rows(
    document: tsplib.Document, name: str, pattern: re.Pattern
) -> list[tuple[int, list[int]]]:
    """Return the line number and the numbers in each row of a section."""
    (header_line, _), *body = document.section(name)
    if not body:
        raise InputError(f"{name} is empty", document.path, header_line)
    rows = []
    for line, text in body:
        match = pattern.fullmatch(text)
        if match is None:
            raise InputError(f"{text[:60]!r} is not a row of {name}", document.path, line)
        rows.append((line, [int(number) for number in match.groups()]))
    return rows
