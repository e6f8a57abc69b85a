"""Which reader an input goes to, and what the options add to it."""

import dataclasses
import logging
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from stowline.core.errors import Infeasible, InputError
from stowline.io.documents import with_index_as_column
from stowline.io.files import stem
from stowline.io.options import with_mapping_loaded
from stowline.io.tables import Document
from stowline.problems.vrp import check, detours
from stowline.problems.vrp.instance import Customers, Fault
from stowline.problems.vrp.io import (
    benchmark_files,
    customer_table,
    initial_solution,
    model_objects,
    model_plan,
)
from stowline.problems.vrp.io.draft import Draft
from stowline.problems.vrp.io.options import VrpOptions
from stowline.problems.vrp.io.reach import doubt_about_units
from stowline.problems.vrp.io.vroom import reader as vroom_reader, request as vroom_request
from stowline.routing.cities import Cities
from stowline.routing.io import city_table, user_plan
from stowline.routing.io.stops import tables, travel
from stowline.routing.rounding import with_rounding
from stowline.routing.vehicles.model import RoutingModel

log = logging.getLogger("stowline")


def read(path: Path, options: VrpOptions) -> list[Customers | RoutingModel]:
    """Return the one instance in VROOM's JSON, a benchmark file or a table."""
    options = _with_mapping(options)
    document = Document(path, tables.for_stops(options))
    text = document.text
    try:
        if vroom_request.is_vroom(text):
            return [vroom_reader.model_of(vroom_request.decode(text, path), stem(path), options)]
        if not benchmark_files.is_benchmark(text):
            return [_from_table(document, stem(path), options, path)]
        tables.refuse_table_options(options)
        content = benchmark_files.read(text, path, options)
        if isinstance(content, RoutingModel):
            return [model_plan.with_plan(content, options)]
        return [_finish(_with_named_depot(content, options), options, path)]
    except InputError as error:
        raise error.within(path) from None


def convert(data: Any, options: VrpOptions) -> Customers | RoutingModel:
    """Return the instance in `Customers`, VROOM's dict, a frame, or rows of x, y and demand."""
    options = _with_mapping(options)
    if isinstance(data, dict):
        return vroom_reader.model_of(vroom_request.convert(data), "jobs", options)
    if isinstance(data, RoutingModel):
        return model_objects.convert(data, options)
    if isinstance(data, Customers):
        return _from_customers(data, options)
    if hasattr(data, "columns"):
        data = with_index_as_column(data)
        document = Document(data, tables.for_stops(options))
        return _from_table(document, "customers", options, "the data frame")
    tables.refuse_table_options(options)
    rows = Cities(data).data
    if rows.shape[1] != 3 or options.matrix is not None:
        raise InputError("an array has x, y and demand; for anything else, use Customers")
    x, y, demand = rows.T
    places = Cities(np.column_stack([x, y]), name="customers")
    return _finish(_with_named_depot(Draft(places, {"demand": demand}, 0), options), options, None)


def _with_mapping(options: VrpOptions) -> VrpOptions:
    roles = (*tables.known_roles(options), *city_table.COLUMNS, *user_plan.COLUMNS)
    return with_mapping_loaded(options, roles)


def _from_table(
    document: Document, name: str, options: VrpOptions, source: Any
) -> Customers | RoutingModel:
    found = tables.find(document, options)
    options = tables.with_times_of_matrix(options, found)
    content = customer_table.read(found, name, options)
    if isinstance(content, RoutingModel):
        return content
    return _finish(content, options, source)


def _from_customers(customers: Customers, options: VrpOptions) -> Customers:
    tables.refuse_table_options(options)
    if customers.plan and options.plan is None:
        options = msgspec.structs.replace(options, plan=[list(route) for route in customers.plan])
    if options == VrpOptions():
        detours.require_reachable(customers)
        return customers
    keys = (field.name for field in dataclasses.fields(customers))
    values = {key: getattr(customers, key) for key in keys if key not in ("places", "plan")}
    draft = Draft(customers.places, values, customers.places.ids[0])
    return _finish(_with_named_depot(draft, options), options, None)


def _with_named_depot(draft: Draft, options: VrpOptions) -> Draft:
    return draft if options.depot is None else draft._replace(depot=str(options.depot))


def _finish(draft: Draft, options: VrpOptions, source: Any) -> Customers:
    """Return the instance that a file and the options describe together, with the depot first."""
    values = travel.with_travel_times(_with_fleet(draft.values, options), draft.places, options)
    order = _depot_first(draft, source)
    places = with_rounding(draft.places.reordered(order), options.rounding)
    values = {key: _reordered(value, order) for key, value in values.items()}
    if "demand" in values:
        values["demand"] = _without_depot_demand(values["demand"], places, options, source)
    customers = None
    try:
        customers = Customers(places, **values)
        detours.require_reachable(customers)
    except Fault as fault:
        doubt = doubt_about_units(customers, options) if customers else ""
        line = draft.lines[order[fault.place]] if draft.lines else None
        raise InputError(f"{fault}{doubt}", source, line) from None
    return customers if options.plan is None else _with_plan(customers, options)


def _with_fleet(values: dict[str, Any], options: VrpOptions) -> dict[str, Any]:
    values = dict(values)
    if options.capacity:
        values["capacity"] = options.capacity
    vehicles = options.vehicles or values.get("vehicles")
    values["vehicles"] = None if vehicles is None else int(vehicles)
    values["is_open"] = options.open or values.get("is_open", False)
    if "demand" in values and "capacity" not in values:
        raise InputError("demands need a --capacity")
    if "capacity" in values and "demand" not in values:
        raise InputError("a capacity needs demands; name their column with --columns demand=NAME")
    return values


def _depot_first(draft: Draft, source: Any) -> np.ndarray:
    """Return the order of the places that puts the depot first."""
    names = [str(name) for name in draft.places.ids]
    if str(draft.depot) not in names:
        raise InputError(f"the depot {draft.depot!r} is not one of the ids", source)
    first = names.index(str(draft.depot))
    return np.array([first, *range(first), *range(first + 1, len(names))])


def _reordered(value: Any, order: np.ndarray) -> Any:
    if not isinstance(value, np.ndarray):
        return value
    return value[order] if value.ndim == 1 else value[np.ix_(order, order)]


def _without_depot_demand(
    demand: np.ndarray, places: Cities, options: VrpOptions, source: Any
) -> np.ndarray:
    """Return the demands with none at the depot, if the user has confirmed that it is one."""
    depot = places.ids[0]
    if not demand[0]:
        return demand
    if options.depot is None:
        cause = f"the depot {depot} has a demand of {demand[0]:g}"
        raise InputError(f"{cause}; confirm it with --depot {depot}, or name another", source)
    log.warning("The depot %s has a demand of %g, which plays no part.", depot, demand[0])
    return np.concatenate([[0.0], demand[1:]])


def _with_plan(customers: Customers, options: VrpOptions) -> Customers:
    routes = initial_solution.read(customers.places.ids, options)
    try:
        check.audit(customers, routes)
    except Infeasible as reason:
        log.warning("Your plan is not feasible, and plays no part: %s.", reason)
        return customers
    return dataclasses.replace(customers, plan=routes)
