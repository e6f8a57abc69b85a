"""The plan of a `RoutingModel` as a table, with a row for each step and for each stop left out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stowline.core.results import Result
from stowline.io.files import csv_text
from stowline.routing.cities import Id
from stowline.routing.vehicles import check
from stowline.routing.vehicles.model import Routes, RoutingModel
from stowline.routing.vehicles.timetable import Timetable

_OPTIONAL = "it is optional, and the plan leaves it out"
_FIRST_COLUMNS = ("vehicle", "type", "stop", "kind", "id", "arrival", "begin", "end", "distance")


class Row(NamedTuple):
    """One step of a route, or one stop that no route has. What does not apply is None.

    Vehicles count from 1, and a route's steps from 0.
    """

    kind: str  # It is the kind of a step, or else "unassigned" or "skipped".
    id: Id | None
    location: Id | None
    vehicle: int | None = None
    type: Id | None = None
    stop: int | None = None
    arrival: str | float | None = None
    begin: str | float | None = None
    end: str | float | None = None
    distance: float | None = None  # It is the distance from the start of the route.
    load: tuple[float, ...] = ()  # It is on board after the step.
    reason: str | None = None


def text(solved: Sequence[tuple[RoutingModel, Result]]) -> str:
    """Return the plans as CSV. Several kinds of capacity have a column each."""
    kinds = max(model.num_load_dimensions for model, _ in solved)
    rows = (
        [result.instance, *cells_of(row, kinds)]
        for model, result in solved
        if result.solution is not None
        for row in rows_of(model, result)
    )
    return csv_text(["instance", *columns(kinds)], rows)


def columns(kinds: int) -> list[str]:
    """Return the headers of a row's cells, with this many kinds of capacity."""
    loads = ["load"] if kinds == 1 else [f"load_{kind}" for kind in range(1, kinds + 1)]
    return [*_FIRST_COLUMNS, *loads, "reason"]


def rows_of(model: RoutingModel, result: Result) -> list[Row]:
    """Return the steps of each route of a result, followed by the stops that it leaves out."""
    routes = result.solution or ()
    return [*step_rows(model, routes), *left_out_rows(model, routes, result)]


def step_rows(model: RoutingModel, routes: Routes) -> list[Row]:
    """Return the steps of each route."""
    timetables = check.timetables(model, routes)
    return [row for timetable in timetables for row in _steps(model, timetable)]


def _steps(model: RoutingModel, timetable: Timetable) -> Iterator[Row]:
    for number, step in enumerate(timetable.steps):
        begin = step.arrival + step.waiting
        yield Row(
            kind=step.kind,
            id=step.id,
            location=step.location,
            vehicle=timetable.vehicle + 1,
            type=timetable.vehicle_type.name,
            stop=number,
            arrival=_moment(model, step.arrival),
            begin=_moment(model, begin),
            end=_moment(model, begin + step.setup + step.service),
            distance=_tidy(step.distance),
            load=tuple(map(_tidy, step.load)),
        )


def left_out_rows(model: RoutingModel, routes: Routes, result: Result) -> Iterator[Row]:
    """Yield the stops that some routes leave out, with the reasons that their result gives."""
    reasons = reasons_of(result)
    served = {name for route in routes for name in route}
    for job in check.left_out(model, routes):
        kind = "unassigned" if model.is_required(job) else "skipped"
        # A shipment's reason may stand under either of its stops.
        given = [reasons[stop.id] for stop in job.stops if stop.id in reasons]
        reason, *_ = [*given, None if model.is_required(job) else _OPTIONAL]
        for stop in job.stops:
            if stop.id not in served:
                yield Row(kind, stop.id, stop.location, reason=reason)


def reasons_of(result: Result) -> dict[Id, str]:
    """Return why each of a result's unassigned stops is left out, by its id."""
    return {entry["id"]: entry["reason"] for entry in result.details.get("unassigned", ())}


def cells_of(row: Row, kinds: int) -> list[object]:
    """Return a row's cells in the order of `columns`."""
    loads = [*row.load, *[None] * (kinds - len(row.load))]
    cells = [*(getattr(row, column) for column in _FIRST_COLUMNS), *loads, row.reason]
    return ["" if cell is None else cell for cell in cells]


def _moment(model: RoutingModel, value: float) -> str | float:
    moment = model.format_time(value)
    return moment if isinstance(moment, str) else _tidy(moment)


def _tidy(value: float) -> float:
    """Return a number without the noise of its sums, and as an int if it is whole."""
    rounded = round(float(value), 9)
    return int(rounded) if rounded.is_integer() else rounded
