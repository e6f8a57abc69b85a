"""Which reader an input goes to, and what the options add to it."""

import dataclasses
import logging
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from stowline.core.errors import Infeasible, InputError
from stowline.io import clocks
from stowline.io.files import stem
from stowline.io.headers import find_header
from stowline.io.options import with_mapping_loaded, without_columns
from stowline.io.tables import Cell, Document, Sheet, find_table
from stowline.problems.tsp import files as city_files, plans, sheets as city_sheets, tsplib
from stowline.problems.tsp.instance import Cities, Id
from stowline.problems.vrp import check, vrplib
from stowline.problems.vrp.instance import Customers, Fault
from stowline.problems.vrp.io import customer_table
from stowline.problems.vrp.io.options import VrpOptions
from stowline.problems.vrp.vrplib import Draft

log = logging.getLogger("stowline")


def read(path: Path, options: VrpOptions) -> list[Customers]:
    """Return the one instance in a VRPLIB file, a Solomon file or a table."""
    options = _with_mapping(options)
    document = Document(path, options)
    text = document.text
    try:
        if not (tsplib.is_tsplib(text) or vrplib.is_solomon(text)):
            draft = customer_table.read(
                document, stem(path), options, _matrix(options.matrix, options)
            )
        elif options.matrix is not None:
            raise InputError("--matrix goes with a table; this file has its own distances")
        else:
            draft = (vrplib.read if tsplib.is_tsplib(text) else vrplib.read_solomon)(text, path)
        return [_finish(draft, options, path)]
    except InputError as error:
        raise error.within(path) from None


def convert(data: Any, options: VrpOptions) -> Customers:
    """From `Customers`, a data frame, or an array of x, y and demand with the depot first."""
    options = _with_mapping(options)
    if isinstance(data, Customers):
        if data.plan and options.plan is None:
            options = msgspec.structs.replace(options, plan=[list(it) for it in data.plan])
        if options == VrpOptions():
            check.require_reachable(data)
            return data
        values = {key: it for key, it in vars(data).items() if key not in ("places", "plan")}
        return _finish(Draft(data.places, values, data.places.ids[0]), options, None)
    if hasattr(data, "columns"):
        data = (
            data
            if getattr(getattr(data, "index", None), "name", None) is None
            else data.reset_index()
        )
        matrix = _matrix(options.matrix, options)
        draft = customer_table.read(Document(data, options), "customers", options, matrix)
        return _finish(draft, options, "the data frame")
    table = Cities(data).data
    if table.shape[1] != 3 or options.matrix is not None:
        raise InputError("an array has x, y and demand; for anything else, use Customers")
    places = Cities(table[:, :2], name="customers")
    return _finish(Draft(places, {"demand": table[:, 2]}, 0), options, None)


def _with_mapping(options: VrpOptions) -> VrpOptions:
    return with_mapping_loaded(
        options, (*customer_table.COLUMNS, *city_sheets.COLUMNS, *plans.COLUMNS)
    )


def _matrix(source: Any, options: VrpOptions) -> Cities | None:
    options = without_columns(options)
    if isinstance(source, str):
        return city_files.from_document(Document(source, options, side=True), Path(source))
    # A square frame with pandas' own numbering has no labels.
    if hasattr(source, "columns") and list(source.columns) != list(range(len(source))):
        return city_files.from_frame(source, options)
    return None if source is None else Cities(matrix=source)


def _durations(options: VrpOptions) -> tuple[Cities, float]:
    """Return the matrix, and the minutes in its unit. A list of pairs may hold distances too."""
    source = options.durations
    minutes = clocks.MINUTES[options.duration_unit]
    if isinstance(source, str) or hasattr(source, "columns"):
        document = Document(source, without_columns(options), side=True)
        sheet = document.sheet(_lists_durations, city_sheets.fits)
        if table := find_table(sheet, city_sheets.COLUMNS, city_sheets.TIMES):
            unit = clocks.unit_of(table.heading("duration"))
            return city_sheets.pairs(table, "", "duration"), unit or minutes
        if isinstance(source, str):
            return city_files.from_document(document, Path(source)), minutes
    matrix = _matrix(source, options)
    assert matrix is not None
    return matrix, minutes


def _lists_durations(sheet: Sheet) -> bool:
    return find_header(sheet, city_sheets.COLUMNS, city_sheets.TIMES) is not None


def _finish(draft: Draft, options: VrpOptions, source: Any) -> Customers:
    places, values = draft.places, _with_options(draft, options)
    depot = draft.depot if options.depot is None else options.depot
    names = [str(name) for name in places.ids]
    if str(depot) not in names:
        raise InputError(f"the depot {depot!r} is not one of the ids", source)
    first = names.index(str(depot))
    order = np.array([first, *range(first), *range(first + 1, places.size)])

    def reordered(it: Any) -> Any:
        if not isinstance(it, np.ndarray):
            return it
        return it[order] if it.ndim == 1 else it[np.ix_(order, order)]

    points = None if places.points is None else places.points[order]
    ids = [places.ids[at] for at in order]
    places = dataclasses.replace(places, points=points, matrix=reordered(places.matrix), ids=ids)
    try:
        customers = Customers(places, **{key: reordered(it) for key, it in values.items()})
        check.require_reachable(customers)
    except Fault as fault:
        raise fault.within(source, draft.lines[order[fault.at]] if draft.lines else None) from None
    if options.plan is None:
        return customers
    routes = _plan(options.plan, customers, options)
    try:
        check.audit(customers, routes)
    except Infeasible as reason:
        log.warning("Your plan is not feasible, and plays no part: %s.", reason)
        return customers
    return dataclasses.replace(customers, plan=routes)


def _with_options(draft: Draft, options: VrpOptions) -> dict[str, Any]:
    values = dict(draft.values)
    values |= {key: it for key in ("capacity", "vehicles") if (it := getattr(options, key))}
    values["is_open"] = options.open or values.get("is_open", False)
    values["vehicles"] = None if values.get("vehicles") is None else int(values["vehicles"])
    if ("demand" in values) != ("capacity" in values):
        cause = "demands need a --capacity" if "demand" in values else "a capacity needs demands"
        raise InputError(cause)
    if options.shift is not None:
        values["shift"] = clocks.span_minutes(str(options.shift))
        if math.isnan(values["shift"]):
            raise InputError(f"the shift {options.shift!r} is not a length of time like 8h or 7:30")
        values["clock"] = values.get("clock") or bool(re.search("[:hms]", str(options.shift)))
    in_minutes = values.pop("in_minutes", False)
    if (durations := options.durations) is not None:
        matrix, minutes = _durations(options)
        values["durations"] = minutes * customer_table.aligned(matrix, draft.places, "--durations")
        if minutes != 1 and not in_minutes and np.isfinite(values.get("closes", np.inf)).any():
            raise InputError("the windows are plain numbers; name their unit, as in closes (s)")
    if options.speed and durations is not None:
        raise InputError("give --speed or --durations, not both")
    if options.speed:
        values["pace"] = 60 / options.speed
    if options.speed or durations is not None:
        values["time_unit"] = "minutes"
    timed = "shift" in values or np.isfinite(values.get("closes", np.inf)).any()
    needs_speed = values.get("clock") or in_minutes or (timed and values.get("on_globe"))
    if needs_speed and not {"pace", "durations"} & values.keys():
        raise InputError("these times need a --speed, or a matrix of --durations")
    return values


def _plan(source: Any, customers: Customers, options: VrpOptions) -> list[list[Id]]:
    """From lists of ids, a `.sol` file or a table. Visits to the depot may be in it."""
    ids = customers.places.ids
    if not isinstance(source, str):
        if not all(isinstance(route, list) for route in source):
            raise InputError("a plan is a list of routes, each a list of ids")
        routes = [[Cell(0, "id", str(stop)) for stop in route] for route in source]
        source = "the plan"
    else:
        routes = _routes_in(plans.open_plan(source, options), ids)
    routes = [[cell for cell in route if cell.text != str(ids[0])] for route in routes]
    order = iter(plans.each_once([cell for route in routes for cell in route], ids[1:], source))
    return [[next(order) for _ in route] for route in routes if route]


def _routes_in(document: Document, ids: Sequence[Id]) -> list[list[Cell]]:
    """Return the routes in a `.sol` file or a table."""
    routes = []
    for line, text in enumerate(document.text.split("\n"), 1):
        if route := re.match(r"\s*route\s*#?\s*\d+\s*:(.*)", text, re.IGNORECASE):
            cells = [Cell(line, "id", stop) for stop in route[1].split()]
            routes.append(plans.by_place(cells, ids, 0))
    return routes or plans.routes_in(document)
