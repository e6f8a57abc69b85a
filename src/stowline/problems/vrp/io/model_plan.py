"""The user's own routes for a `RoutingModel`, of which route k belongs to vehicle k."""

import dataclasses
import logging
import re
from typing import Any

from stowline.core.errors import Infeasible, InputError
from stowline.io.tables import Cell, Document
from stowline.problems.vrp.io import sol_file
from stowline.problems.vrp.io.options import VrpOptions
from stowline.routing.cities import Id
from stowline.routing.io import plan_table, user_plan
from stowline.routing.vehicles import check
from stowline.routing.vehicles.model import RoutingModel

log = logging.getLogger("stowline")


def with_plan(model: RoutingModel, options: VrpOptions) -> RoutingModel:
    """Return the model with the routes of `--plan`, which may leave jobs out."""
    if options.plan is None:
        return model
    source = options.plan
    if isinstance(source, str):
        cells = _routes_in(user_plan.open_plan(source, options), model)
    else:
        cells = _listed_routes(source)
        source = "the plan"
    routes = _with_ids(cells, model, source)
    try:
        check.checked_routes(model, routes)
    except Infeasible as reason:
        log.warning("Your plan is not feasible, and plays no part: %s.", reason)
        return model
    return dataclasses.replace(model, plan=routes)


def _listed_routes(routes: Any) -> list[list[Cell]]:
    is_list = isinstance(routes, list | tuple)
    if not (is_list and all(isinstance(route, list | tuple) for route in routes)):
        raise InputError("a plan is a list of routes, each a list of ids")
    return [[Cell(0, "id", str(stop)) for stop in route] for route in routes]


def _routes_in(document: Document, model: RoutingModel) -> list[list[Cell]]:
    routes = sol_file.read(document.text, sol_file.numbered_ids(model))
    return routes or plan_table.read(document, model)


def _with_ids(routes: list[list[Cell]], model: RoutingModel, source: str) -> list[list[Id]]:
    """Return the routes as ids, without any depots at their two ends."""
    depots = {str(depot.id): depot.id for depot in model.depots}
    stops = {str(stop.id): stop.id for stop in model.stops}
    known = depots | stops
    seen = set()
    plan = []
    for route in routes:
        names = []
        for line, _, text in route:
            # Our own CSV guards formulas with an apostrophe, and spreadsheets write 7 as 7.0.
            name = text if text in known else re.sub(r"^'|[.,]0$", "", text)
            if name not in known:
                raise InputError(f"the plan has {text} but the instance has not", source, line)
            if name in stops and name in seen:
                raise InputError(f"the plan has {text} twice", source, line)
            seen.add(name)
            names.append(name)
        served = [index for index, name in enumerate(names) if name in stops]
        plan.append([known[name] for name in names[served[0] : served[-1] + 1]] if served else [])
    while plan and not plan[-1]:
        plan.pop()
    return plan
