"""A user's own plan, to start a search from."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from stowline.core.errors import InputError
from stowline.io.files import read_text
from stowline.io.tables import Cell, Sheet, TableOptions, find_table
from stowline.problems.tsp import sheets, tsplib
from stowline.problems.tsp.instance import Cities, Id

COLUMNS = {
    "id": tuple(name for name in sheets.COLUMNS["id"] if name != "stop"),
    "route": ("vehicle", "truck", "van", "tour", "trip", "route id", "vehicle id"),
    **dict.fromkeys(("instance", "demand", "time"), ()),  # in Stowline's own output
    "stop": ("sequence", "seq", "position", "order"),
}


def tour(source: Any, cities: Cities, options: TableOptions) -> list[Id]:
    """From a list of ids, a TSPLIB tour or a table. It is turned to begin where it must."""
    if not isinstance(source, str):
        cells, source = [Cell(0, "id", str(city)) for city in source], "the plan"
    elif "TOUR_SECTION" in (text := read_text(Path(source))).upper():
        lines = tsplib.split(text, Path(source)).section("TOUR_SECTION")
        cells = [Cell(line, "id", it) for line, row in lines for it in row.split() if it != "-1"]
        if not all(isinstance(city, int) and city >= 0 for city in cities.ids):
            cells = by_place(cells, cities.ids, 1)
    else:
        cells = [cell for route in routes_in(text, source, options) for cell in route]
    closes = len(cells) > 1 and cells[0].text == cells[-1].text
    order = each_once(cells[: len(cells) - closes], cities.ids, source)
    if cities.is_open and (order[0], order[-1]) != (cities.start, cities.end):
        raise InputError(f"the plan does not run from {cities.start} to {cities.end}", source)
    first = order.index(cities.ids[cities.ends[0]])
    return order[first:] + order[:first]


def routes_in(text: str, source: str, options: TableOptions) -> list[list[Cell]]:
    """The ids of a table, by any `route` column, and in the order of any `stop` column."""
    sheet = Sheet.from_text(text, source, msgspec.structs.replace(options, columns=None))
    if not (table := find_table(sheet, COLUMNS, ("id",))):
        raise InputError("expected a header with id, and optionally route and stop", source, 1)
    table.report_ignored(*COLUMNS)
    cells, routes = table.cells("id"), dict[str, list[Cell]]()
    names = [it.text for it in table.cells("route")] if "route" in table else [""] * len(cells)
    stops = (
        table.numbers("stop")[:, 0].argsort(kind="stable") if "stop" in table else range(len(cells))
    )
    for name in names:
        routes.setdefault(name, [])
    for at in stops:
        routes[names[at]].append(cells[at])
    return list(routes.values())


def by_place(cells: Sequence[Cell], ids: Sequence[Id], first: int) -> list[Cell]:
    """Cells that number the stops from `first`, as cells that name them."""
    names = {str(at): str(name) for at, name in enumerate(ids, first)}
    return [cell._replace(text=names.get(cell.text, f"number {cell.text}")) for cell in cells]


def each_once(cells: Sequence[Cell], ids: Sequence[Id], source: str) -> list[Id]:
    """The ids that `cells` name, which must be all of them."""
    waiting = {str(name): name for name in ids}
    order: list[Id] = []
    for line, _, text in cells:
        # Our own CSV guards formulas with an apostrophe, and spreadsheets write 7 as 7.0.
        key = text if text in waiting else re.sub(r"^'|[.,]0$", "", text)
        if key not in waiting:
            fault = (
                "twice" if any(str(name) == key for name in order) else "but the instance has not"
            )
            raise InputError(f"the plan has {text} {fault}", source, line)
        order.append(waiting.pop(key))
    if waiting:
        raise InputError(f"the plan leaves out {', '.join(list(waiting)[:5])}", source)
    return order
