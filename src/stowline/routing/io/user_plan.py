"""A user's own plan, to start a search from."""

import dataclasses
import re
from collections.abc import Container, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from stowline.core.errors import InputError
from stowline.io.headers import find_header
from stowline.io.options import without_columns
from stowline.io.roles import Roles
from stowline.io.tables import Cell, Document, Table, TableOptions, find_table, read_rows
from stowline.routing.cities import Cities, Id
from stowline.routing.io import city_table, tsplib

COLUMNS: Roles = {
    "id": dataclasses.replace(
        city_table.COLUMNS["id"],
        names=[name for name in city_table.COLUMNS["id"].names if name != "stop"],
    ),
    "route": ("vehicle", "truck", "van", "tour", "trip", "route id", "vehicle id"),
    # Stowline's own output has the next three columns, which are not read.
    "instance": (),
    "demand": (),
    "time": (),
    "stop": ("sequence", "seq", "position", "order"),
}


def tour(source: Any, cities: Cities, options: TableOptions) -> list[Id]:
    """Return the tour in a list of ids, a TSPLIB tour file or a table.

    A round trip is rotated to begin at the first city.
    """
    if isinstance(source, str):
        cells = _stops_in(open_plan(source, options), Path(source), cities.ids)
    else:
        cells = [Cell(0, "id", str(city)) for city in source]
        source = "the plan"
    repeats_start = len(cells) > 1 and cells[0].text == cells[-1].text
    order = each_once(cells[:-1] if repeats_start else cells, cities.ids, source)
    if cities.is_open:
        start = order[0] if cities.start is None else cities.start
        end = order[-1] if cities.end is None else cities.end
        if (order[0], order[-1]) != (start, end):
            raise InputError(f"the plan does not run from {start} to {end}", source)
        return order
    first = order.index(cities.ids[cities.ends[0]])
    return order[first:] + order[:first]


def open_plan(source: str, options: TableOptions) -> Document:
    """Return the content of a plan's file. `--columns` is about the instance, and not about it."""
    return Document(source, without_columns(options), side=True)


def table_in(document: Document, roles: Roles, route_header: str) -> Table:
    """Return a plan's table. A message about its header calls the column of routes so."""
    sheet = document.sheet(lambda sheet: find_header(sheet, roles, ("id",)) is not None)
    table = find_table(sheet, roles, ("id",))
    if table is None:
        raise sheet.error(f"expected a header with id, and optionally {route_header} and stop")
    return table


def routes_in(document: Document) -> list[list[Cell]]:
    """Return a table's ids, by any `route` column, and in the order of any `stop` column."""
    routes, _ = read_rows(_routes, table_in(document, COLUMNS, "route"))
    return routes


def _routes(table: Table) -> list[list[Cell]]:
    table.report_ignored(*COLUMNS)
    cells = table.name_cells("id")
    table.refuse([not cell.text for cell in cells], "id is empty")
    names = table.texts("route")
    stops = table.numbers("stop")[:, 0] if "stop" in table else np.arange(len(table))
    routes: dict[str, list[Cell]] = {name: [] for name in names}
    for row in stops.argsort(kind="stable").tolist():
        routes[names[row]].append(cells[row])
    return list(routes.values())


def _stops_in(document: Document, path: Path, ids: Sequence[Id]) -> list[Cell]:
    """Return the stops of a tour's file. TSPLIB numbers cities with names by their place."""
    if "TOUR_SECTION" not in document.text.upper():
        return [cell for route in routes_in(document) for cell in route]
    lines = tsplib.parse(document.text, path).section("TOUR_SECTION")
    cells = [Cell(line, "id", node) for line, row in lines for node in row.split() if node != "-1"]
    are_nodes = all(isinstance(city, int) and city >= 0 for city in ids)
    return cells if are_nodes else by_place(cells, ids, 1)


def by_place(cells: Sequence[Cell], ids: Sequence[Id], first: int) -> list[Cell]:
    """Return cells that hold ids, for cells that count the places in `ids` from `first`."""
    names = {str(number): str(name) for number, name in enumerate(ids, first)}
    return [cell._replace(text=names.get(cell.text, f"number {cell.text}")) for cell in cells]


def id_text(text: str, known: Container[str]) -> str:
    """Return the text of the id in a plan's cell, given the texts of the known ids."""
    # Our own CSV guards formulas with an apostrophe, and spreadsheets write 7 as 7.0.
    return text if text in known else re.sub(r"^'|[.,]0$", "", text)


def each_once(cells: Sequence[Cell], ids: Sequence[Id], source: str) -> list[Id]:
    """Return the ids in the order of `cells`, which must name each of them exactly once."""
    unvisited = {str(name): name for name in ids}
    order: list[Id] = []
    for line, _, text in cells:
        key = id_text(text, unvisited)
        if key not in unvisited:
            is_repeated = any(str(name) == key for name in order)
            fault = "twice" if is_repeated else "but the instance has not"
            raise InputError(f"the plan has {text} {fault}", source, line)
        order.append(unvisited.pop(key))
    if unvisited:
        raise InputError(f"the plan leaves out {', '.join(list(unvisited)[:5])}", source)
    return order
