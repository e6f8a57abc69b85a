"""The user's own routes for a `RoutingModel`, of which route k belongs to vehicle k."""

import dataclasses
import logging
from typing import Any

import numpy as np

from stowline.core.errors import Infeasible, InputError
from stowline.io.tables import Cell, Document
from stowline.problems.vrp.io import sol_file
from stowline.problems.vrp.io.options import VrpOptions
from stowline.routing.cities import Id
from stowline.routing.io import plan_table, user_plan
from stowline.routing.vehicles import check
from stowline.routing.vehicles.model import RoutingModel, VehicleType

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
    """Return the routes as ids, without the depots at which they start and end."""
    depots = {str(depot.id): depot.id for depot in model.depots}
    stops = {str(stop.id): stop.id for stop in model.stops}
    known = depots | stops
    depot_ids = set(depots.values())
    seen = set()
    plan = []
    for vehicle, route in enumerate(routes):
        names = []
        for line, _, text in route:
            name = user_plan.id_text(text, known)
            if name not in known:
                raise InputError(f"the plan has {text} but the instance has not", source, line)
            if name in stops and name in seen:
                raise InputError(f"the plan has {text} twice", source, line)
            seen.add(name)
            names.append(name)
        visits = [known[name] for name in names]
        if vehicle < len(model.vehicles):
            visits = _without_ends(visits, model.vehicles[vehicle], depot_ids)
        elif depot_ids.issuperset(visits):
            visits = []
        plan.append(visits)
    while plan and not plan[-1]:
        plan.pop()
    return plan


def _without_ends(visits: list[Id], vehicle_type: VehicleType, depots: set[Id]) -> list[Id]:
    """Return a route without depots at its ends, apart from done reloads and a first reload."""
    done = list(vehicle_type.done)
    served = [index for index, name in enumerate(visits) if name not in depots]
    first = served[0] if served else len(visits)
    end = served[-1] + 1 if served else 0
    if done:
        starts = (index for index in range(first + 1) if visits[index : index + len(done)] == done)
        start = next(starts, first)
        return visits[start : max(end, start + len(done))]
    if served and first and _is_first_reload(visits, first - 1, vehicle_type):
        first -= 1
    return visits[first:end]


def _is_first_reload(visits: list[Id], index: int, vehicle_type: VehicleType) -> bool:
    """Return whether the depot before a route's first stop is a reload rather than its start."""
    depot = visits[index]
    if depot not in vehicle_type.reload_depots:
        return False
    if index or depot != vehicle_type.start_depot:
        return True
    if vehicle_type.on_board is not None:
        return set(vehicle_type.on_board).isdisjoint(visits)
    return bool(np.any(vehicle_type.initial_load))
