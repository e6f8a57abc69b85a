"""VRPLIB's `.sol` files, which have a line for each route and count the places from 0."""

import re
from collections.abc import Sequence

from stowline.io.tables import Cell
from stowline.routing.cities import Id
from stowline.routing.io import user_plan
from stowline.routing.vehicles.model import Routes, RoutingModel

_ROUTE = re.compile(r"\s*route\s*#?\s*(\d+)\s*:(.*)", re.IGNORECASE)
_MOST_ROUTES = 1_000_000


def numbered_ids(model: RoutingModel) -> list[Id]:
    """Return the ids in the order of their numbers: the depots, and then the stops by place."""
    position = {name: index for index, name in enumerate(model.places.ids)}
    stops = sorted(model.stops, key=lambda stop: position[stop.location])
    return [*(depot.id for depot in model.depots), *(stop.id for stop in stops)]


def read(text: str, ids: Sequence[Id]) -> list[list[Cell]]:
    """Return the routes in a text. Where their numbers skip a vehicle, it has an empty route."""
    routes: list[list[Cell]] = []
    for line, row in enumerate(text.split("\n"), 1):
        if route := _ROUTE.match(row):
            number = min(float(route[1]), _MOST_ROUTES)
            routes += [[] for _ in range(len(routes) + 1, int(number))]
            cells = [Cell(line, "id", stop) for stop in route[2].split()]
            routes.append(user_plan.by_place(cells, ids, 0) if cells else [])
    return routes


def text(routes: Routes, ids: Sequence[Id], cost: float | None) -> str:
    """Return a file with these routes. A partial plan has no cost, and so no line for one."""
    numbers = {name: str(index) for index, name in enumerate(ids)}
    lines = [
        " ".join([f"Route #{number}:", *(numbers[name] for name in route)]) + "\n"
        for number, route in enumerate(routes, 1)
    ]
    return "".join(lines) + ("" if cost is None else f"Cost {cost}\n")
