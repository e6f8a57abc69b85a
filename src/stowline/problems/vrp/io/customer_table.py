"""Customers from a table."""

import dataclasses
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from stowline.core.errors import InputError
from stowline.io import clocks
from stowline.io.cells import to_number
from stowline.io.headers import find_header
from stowline.io.tables import Document, Table, find_table, read_rows
from stowline.problems.tsp import sheets as city_sheets
from stowline.problems.tsp.instance import Cities, Id
from stowline.problems.vrp.io import windows
from stowline.problems.vrp.io.options import VrpOptions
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
_DEPOT_NAME = re.compile(r"depot\b", re.IGNORECASE)
_SPAN = re.compile("[:a-z]")  # a length of time with a colon or a unit
_CUSTOMER = ("customer", "client", "delivery", "stop", "drop", "false", "no", "0", "")


def read(document: Document, name: str, options: VrpOptions, matrix: Cities | None) -> Draft:
    """Return the customers of a table. With a `matrix`, coordinates only serve pictures."""
    needed = [city_sheets.PLANE, city_sheets.GLOBE, *([("demand",), ("id",)] if matrix else [])]
    # A matrix or a plan in the same workbook may have ids too, so demands are looked for first.
    with_demand = [(*columns, "demand") for columns in needed]
    sheet = document.sheet(
        lambda sheet: find_header(sheet, COLUMNS, *with_demand) is not None,
        lambda sheet: find_header(sheet, COLUMNS, *needed) is not None,
    )
    table = find_table(sheet, COLUMNS, *needed)
    if table is None:
        cause = "expected a header with demand, and x and y, or lat and lon, or else --matrix"
        raise sheet.error(f"{cause}. Name other headers with --columns or --mapping")
    ignored = [heading.strip().casefold() for heading in (options.ignore or "").split(",")]
    kept = [role for role in table.places if table.heading(role).casefold() not in ignored]
    table = dataclasses.replace(table, places={role: table.places[role] for role in kept})
    if table.mapping is None:
        _refuse_constraints(table.whole(), ignored)
    draft, _ = read_rows(lambda rows: _draft(rows, name, options, matrix), table)
    return draft


def _draft(table: Table, name: str, options: VrpOptions, matrix: Cities | None) -> Draft:
    marked = table.parse("type", lambda text: _marks_depot(text, table.heading("type")))
    places = _places(table, name, matrix)
    values: dict[str, Any] = {"on_globe": places.metric == "great-circle"}
    demand = _numbers(table, "demand")
    depot = _depot(table, places, demand, marked) if options.depot is None else options.depot
    is_depot = np.array([str(place) == str(depot) for place in places.ids])
    if "demand" in table:
        table.refuse(np.isnan(demand) & ~is_depot, "demand is empty")
        values["demand"] = np.nan_to_num(demand)
    opens, closes, values["clock"] = windows.read(table, options)
    values["opens"] = np.nan_to_num(opens)
    values["closes"] = np.nan_to_num(closes, nan=np.inf)
    values["service"] = np.nan_to_num(_service(table))
    values["in_minutes"] = values["clock"] or any(windows.units(table))
    _refuse_impossible(table, places.ids, values, ~is_depot)
    if values["service"][is_depot].any():
        cause = "service time at the depot is not supported; open the depot that much later"
        raise InputError(cause, table.source, table.lines[is_depot][0])
    if matrix:
        points = places.points if places.data.any() else None
        distances = aligned(matrix, places, "--matrix")
        places = dataclasses.replace(places, points=points, matrix=distances)
    return Draft(places, values, depot, table.lines.tolist())


def _places(table: Table, name: str, matrix: Cities | None) -> Cities:
    if any(set(axes) <= table.places.keys() for axes in (city_sheets.PLANE, city_sheets.GLOBE)):
        return city_sheets.points(table, name, *COLUMNS)
    if not matrix:
        raise InputError("without coordinates, this needs a --matrix", table.source)
    table.report_ignored(*COLUMNS)
    return Cities(np.zeros((len(table), 2)), ids=city_sheets.row_ids(table), name=name)


def _refuse_impossible(
    table: Table, names: Sequence[Id], values: dict[str, Any], is_customer: np.ndarray
) -> None:
    """Find together the rows that `Customers` would refuse one at a time."""

    def refuse_negative(role: str) -> None:
        column = values[role]
        table.refuse(
            is_customer & (column < 0),
            f"{role} is negative",
            lambda row: f"customer {names[row]} has {column[row]:g} for {role}, which cannot be",
        )

    for role in ("demand", "opens", "closes", "service"):
        if role in values:
            refuse_negative(role)
    cause = "a window that closes before it opens"
    if values["clock"]:
        cause += "; write a time after midnight as in 26:00"
    is_reversed = is_customer & (values["closes"] < values["opens"])
    table.refuse(is_reversed, cause, lambda row: f"customer {names[row]} has {cause}")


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


def _refuse_constraints(table: Table, ignored: Sequence[str]) -> None:
    for column, heading in table.unread(*COLUMNS).items():
        if heading.casefold() in ignored:
            continue
        times = (clocks.clock_minutes(text) >= 0 for text in set(table.column(column)))
        if _CONSTRAINT.search(heading) or any(times):
            raise table.error(
                f"the column {heading!r} looks like a constraint that is not supported. Map it "
                "with --columns if it is demand, opens, closes or service, or drop it with --ignore"
            )


def _marks_depot(text: str, heading: str) -> bool:
    if text.casefold() not in (*_DEPOT, *_CUSTOMER):
        advice = f"if the column {heading!r} sets no constraint, drop it with --ignore"
        raise InputError(f"{text!r} is neither depot nor customer; {advice}")
    return text.casefold() in _DEPOT


def _numbers(table: Table, role: str) -> np.ndarray:
    """Return NaN where a cell is blank or the column is missing."""
    return table.numbers(role, optional=True)[:, 0]


def _service(table: Table) -> np.ndarray:
    unit = clocks.unit_of(table.heading("service")) or 1
    if not any(_SPAN.search(text) for text in table.texts("service")):
        return _numbers(table, "service") * unit

    def minutes(text: str) -> float:
        span = clocks.span_minutes(text) if text else 0.0
        if math.isnan(span):
            raise InputError(f"service is {text!r}, which is no length of time")
        return span if _SPAN.search(text) else span * unit

    return np.array(table.parse("service", minutes))


def _depot(table: Table, places: Cities, demand: np.ndarray, marked: list[bool]) -> Id:
    """Return the row that says so, the only one without a demand, or the first if it has none."""
    named = [_DEPOT_NAME.match(str(place)) is not None for place in places.ids]
    rows = np.flatnonzero(marked if any(marked) else named).tolist()
    if len(rows) > 1:
        cause = "a second depot; only one is supported"
        raise InputError(cause, table.source, table.lines[rows[1]])
    free = np.flatnonzero(~(demand > 0)).tolist()
    if not rows and not _may_have_lost_depot(table) and (len(free) == 1 or free[:1] == [0]):
        rows = free
    if not rows:
        raise InputError("which row is the depot? Name its id with --depot", table.source)
    return places.ids[rows[0]]


def _may_have_lost_depot(table: Table) -> bool:
    """Return whether the depot may be among the skipped rows, so that no customer replaces it."""
    skipped = table.left_out()
    is_marked = any(text.casefold() in _DEPOT for text in skipped.texts("type"))
    is_named = any(_DEPOT_NAME.match(text) for text in skipped.texts("id"))
    is_first = 0 in skipped.indices and not to_number(skipped.texts("demand")[0]) > 0
    return is_marked or is_named or is_first
