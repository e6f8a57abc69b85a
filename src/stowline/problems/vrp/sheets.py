"""Customers from a table."""

import dataclasses
import re
from typing import Any

import numpy as np

from stowline.core.errors import InputError
from stowline.io import clocks
from stowline.io.tables import Sheet, Table, find_table, ids, is_blank
from stowline.problems.tsp import sheets as city_sheets
from stowline.problems.tsp.instance import Cities, Id
from stowline.problems.vrp import windows
from stowline.problems.vrp.options import VrpOptions
from stowline.problems.vrp.vrplib import Draft

_WINDOWS = ("", "tw", "window", "time window", "delivery window")
_UNITS = ("", "s", "sec", "seconds", "min", "minutes", "h", "hours")
COLUMNS = {name: city_sheets.COLUMNS[name] for name in ("id", "x", "y", "z", "lat", "lon")} | {
    "demand": ("quantity", "qty", "load", "delivery"),
    "opens": (
        "open",
        "ready",
        "ready time",
        "earliest",
        "opening",
        "opening time",
        "time from",
        "start time",
        "from",
        "tw early",
        *(f"{window} {side}" for window in _WINDOWS for side in ("start", "open", "from")),
    ),
    "closes": (
        "close",
        "due",
        "due date",
        "due time",
        "latest",
        "closing",
        "closing time",
        "time to",
        "until",
        "end time",
        "to",
        "deadline",
        *(f"{window} {side}" for window in _WINDOWS for side in ("end", "close", "to", "late")),
    ),
    "window": _WINDOWS[1:],
    "service": tuple(f"service {it} {unit}" for it in ("", "time", "duration") for unit in _UNITS),
    "type": ("kind", "role", "is depot", "depot"),
}
# A header like these is a constraint that a plan would break, or one of ours under another name.
_CONSTRAINT = re.compile(
    r"pick.?up|backhaul|skill|priorit|volume|weight|pallet|demand|capacit|vehicle|driver|prize|penalt"
    r"|release|preced|compatib|break|max|window|service|\btw|earliest|latest",
    re.IGNORECASE,
)
_DEPOT = ("depot", "warehouse", "hub", "true", "yes", "1")
_CUSTOMER = ("customer", "client", "delivery", "stop", "drop", "false", "no", "0", "")


def read(sheet: Sheet, name: str, options: VrpOptions, matrix: Cities | None) -> Draft:
    """With a `matrix` of distances, coordinates only serve pictures."""
    needed = [city_sheets.PLANE, city_sheets.GLOBE, *([("demand",), ("id",)] if matrix else [])]
    if not (table := find_table(sheet, COLUMNS, *needed)):
        cause = "expected a header with demand, and x and y, or lat and lon, or else --matrix"
        line = sheet.rows[0].line if sheet.rows else None
        raise InputError(f"{cause}. Name other headers with --columns", sheet.source, line)
    _refuse_constraints(table, options)
    if any(all(axis in table for axis in axes) for axes in needed[:2]):
        places = city_sheets.points(table, name, *COLUMNS)
    elif not matrix:
        raise InputError("without coordinates, this needs a --matrix", sheet.source)
    else:
        table.report_ignored(*COLUMNS)
        labels = (
            ids(table.cells("id"), sheet.source) if "id" in table else range(1, len(table.rows) + 1)
        )
        places = Cities(np.zeros((len(table.rows), 2)), ids=labels, name=name)
    values: dict[str, Any] = {"on_globe": places.metric == "great-circle"}
    if matrix:
        points = places.points if places.data.any() else None
        places = dataclasses.replace(
            places, points=points, matrix=aligned(matrix, places, "--matrix")
        )
    demand = _numbers(table, "demand")
    depot = _depot(table, places, demand) if options.depot is None else options.depot
    for at in np.flatnonzero(np.isnan(demand)).tolist():
        if "demand" in table and str(places.ids[at]) != str(depot):
            raise InputError("demand is empty", sheet.source, table.rows[at].line)
    if "demand" in table:
        values["demand"] = np.nan_to_num(demand)
    opens, closes, values["clock"] = windows.read(table, options)
    values["opens"], values["closes"] = np.nan_to_num(opens), np.nan_to_num(closes, nan=np.inf)
    values["service"] = np.nan_to_num(_service(table))
    values["in_minutes"] = values["clock"] or any(windows.units(table))
    for at in (
        at for at, it in enumerate(places.ids) if str(it) == str(depot) and values["service"][at]
    ):
        cause = "service time at the depot is not supported; open the depot that much later"
        raise InputError(cause, sheet.source, table.rows[at].line)
    return Draft(places, values, depot, [row.line for row in table.rows])


def aligned(matrix: Cities, places: Cities, option: str) -> np.ndarray:
    """In the order of `places`: by label, or else as it stands."""
    if matrix.matrix is None:
        raise InputError(f"{option} takes a square matrix, or a table of from, to and distance")
    if isinstance(matrix.ids, range):
        if matrix.size != places.size:
            raise InputError(f"{option} has {matrix.size} places, and the table has {places.size}")
        return matrix.matrix
    position = {str(name): at for at, name in enumerate(matrix.ids)}
    for name in (name for name in places.ids if str(name) not in position):
        raise InputError(f"{option} has no row for {name}")
    order = [position[str(name)] for name in places.ids]
    return matrix.matrix[np.ix_(order, order)]


def _refuse_constraints(table: Table, options: VrpOptions) -> None:
    ignored = [name.strip().casefold() for name in (options.ignore or "").split(",")]
    for ours, at in list(table.places.items()):
        if table.header.cells[at].casefold() in ignored:
            del table.places[ours]
    for at, name in enumerate(table.header.cells):
        unused = at not in table.places.values() and name.casefold() not in ignored
        if unused and (_CONSTRAINT.search(name) or _holds_times(table, at)):
            raise InputError(
                f"the column {name!r} looks like a constraint that is not supported. Map it with "
                "--columns if it is demand, opens, closes or service, or drop it with --ignore",
                table.sheet.source,
                table.header.line,
            )
    for line, _, text in table.cells("type") if "type" in table else ():
        if text.casefold() not in (*_DEPOT, *_CUSTOMER):
            raise InputError(
                f"{text!r} is neither depot nor customer; if the column {table.heading('type')!r} "
                "sets no constraint, drop it with --ignore",
                table.sheet.source,
                line,
            )


def _holds_times(table: Table, at: int) -> bool:
    return any(clocks.clock_minutes(cells[at]) >= 0 for _, cells in table.rows if at < len(cells))


def _numbers(table: Table, name: str) -> np.ndarray:
    """NaN where blank."""
    if name not in table:
        return np.full(len(table.rows), np.nan)
    return table.sheet.optional_numbers(table.cells(name))


def _service(table: Table) -> np.ndarray:
    if "service" not in table:
        return np.zeros(len(table.rows))
    cells = table.cells("service")
    if not any(re.search("[:a-z]", it.text) for it in cells if not is_blank(it.text)):
        return _numbers(table, "service") * (clocks.unit_of(table.heading("service")) or 1)
    values = np.array([0 if is_blank(it.text) else clocks.span_minutes(it.text) for it in cells])
    for at in np.flatnonzero(np.isnan(values))[:1].tolist():
        raise InputError(
            f"service is {cells[at].text!r}, which is no length of time",
            table.sheet.source,
            cells[at].line,
        )
    return values


def _depot(table: Table, places: Cities, demand: np.ndarray) -> Id:
    """The row that says so; or else the only one without a demand, or the first if it has none."""
    marked = [
        at for at, name in enumerate(places.ids) if re.match(r"depot\b", str(name).casefold())
    ]
    if "type" in table:
        cells = table.cells("type")
        marked = [at for at, it in enumerate(cells) if it.text.casefold() in _DEPOT] or marked
    if len(marked) > 1:
        raise InputError(
            "a second depot; only one is supported", table.sheet.source, table.rows[marked[1]].line
        )
    free = np.flatnonzero(~(demand > 0)).tolist()
    if marked or len(free) == 1 or free[:1] == [0]:
        return places.ids[(marked or free)[0]]
    raise InputError("which row is the depot? Name its id with --depot", table.sheet.source)
