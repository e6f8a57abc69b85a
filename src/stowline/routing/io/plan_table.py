"""A user's plan for a `RoutingModel` as a table, such as the one that `route_table` writes."""

from collections.abc import Sequence

import numpy as np

from stowline.core.errors import InputError
from stowline.io.fits import number_in
from stowline.io.roles import Roles
from stowline.io.tables import Cell, Document, Table, read_rows
from stowline.routing.io import user_plan
from stowline.routing.vehicles.model import RoutingModel

COLUMNS: Roles = {
    **user_plan.COLUMNS,
    "kind": (),
    "type": ("vehicle type",),
    # Stowline's own output has these columns too, which are not read.
    **dict.fromkeys(("arrival", "begin", "end", "distance", "reason"), ()),
}
_NOT_IN_A_ROUTE = ("start", "end", "break", "unassigned", "skipped")


def read(document: Document, model: RoutingModel) -> list[list[Cell]]:
    """Return the ids of each vehicle's route, in the order of any `stop` column."""
    table = user_plan.table_in(document, COLUMNS, "vehicle")
    routes, _ = read_rows(lambda rows: _routes(rows, model), table)
    return routes


def _routes(table: Table, model: RoutingModel) -> list[list[Cell]]:
    is_own_output = "kind" in table and "type" in table
    if not is_own_output:
        table.report_ignored(*COLUMNS)
    labels = table.texts("route")
    is_visit = np.array([kind.casefold() not in _NOT_IN_A_ROUTE for kind in table.texts("kind")])
    if "route" in table:
        is_visit &= [bool(label) for label in labels]  # A job without a vehicle is left out.
    cells = table.name_cells("id")
    table.refuse(is_visit & [not cell.text for cell in cells], "id is empty")
    stops = np.arange(len(table), dtype=float)
    if "stop" in table:
        stops = np.array([number_in(text) for text in table.texts("stop")])
        table.refuse(is_visit & np.isnan(stops), "stop is not a number")
    by_label: dict[str, list[Cell]] = {labels[row]: [] for row in np.flatnonzero(is_visit)}
    for row in stops.argsort(kind="stable").tolist():
        if is_visit[row]:
            by_label[labels[row]].append(cells[row])
    vehicles = _vehicles(by_label, model, table, is_own_output)
    routes: list[list[Cell]] = [[] for _ in range(max(vehicles, default=-1) + 1)]
    for vehicle, route in zip(vehicles, by_label.values(), strict=True):
        routes[vehicle] = route
    return routes


def _vehicles(
    by_label: dict[str, list[Cell]], model: RoutingModel, table: Table, are_numbers: bool
) -> Sequence[int]:
    """Return the vehicle of each route, whose label is a vehicle's name or its number from 1."""
    named: dict[str, int] = {}
    for vehicle, vehicle_type in enumerate(model.vehicles):
        named.setdefault(str(vehicle_type.name), vehicle)
    if not are_numbers and all(label in named for label in by_label):
        return [named[label] for label in by_label]
    numbers = [number_in(label) for label in by_label]
    is_known = [number % 1 == 0 and 1 <= number <= len(model.vehicles) for number in numbers]
    if all(is_known) and len(set(numbers)) == len(numbers):
        return [int(number) - 1 for number in numbers]
    if len(model.vehicle_types) == 1:
        return range(len(by_label))
    unknown = [label for label, known in zip(by_label, is_known, strict=True) if not known]
    label, *_ = [label for label in unknown if label not in named] or by_label
    cause = f"the plan has a route for {label!r}" if label else "the plan has no vehicle column"
    advice = f"give all vehicles by their names, or all by numbers from 1 to {len(model.vehicles)}"
    raise InputError(f"{cause}; {advice}", table.source, by_label[label][0].line)
