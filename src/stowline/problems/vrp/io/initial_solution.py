"""The user's own routes, from which the search starts."""

from collections.abc import Sequence

from stowline.core.errors import InputError
from stowline.io.tables import Cell, Document
from stowline.problems.vrp.io import sol_file
from stowline.problems.vrp.io.options import VrpOptions
from stowline.routing.cities import Id
from stowline.routing.io import user_plan


def read(ids: Sequence[Id], options: VrpOptions) -> list[list[Id]]:
    """Return the routes in lists of ids, a `.sol` file or a table, without visits to the depot."""
    source = options.plan
    if isinstance(source, str):
        routes = _routes_in(user_plan.open_plan(source, options), ids)
    elif all(isinstance(route, list) for route in source):
        routes = [[Cell(0, "id", str(stop)) for stop in route] for route in source]
        source = "the plan"
    else:
        raise InputError("a plan is a list of routes, each a list of ids")
    routes = [[cell for cell in route if cell.text != str(ids[0])] for route in routes]
    order = iter(user_plan.each_once([cell for route in routes for cell in route], ids[1:], source))
    return [[next(order) for _ in route] for route in routes if route]


def _routes_in(document: Document, ids: Sequence[Id]) -> list[list[Cell]]:
    """Return the routes in a `.sol` file or a table."""
    return sol_file.read(document.text, ids) or user_plan.routes_in(document)
