"""Routes as `.sol`, CSV and GeoJSON; and a generated instance as a VRPLIB file."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stowline.core.errors import InputError
from stowline.core.results import Result
from stowline.io.files import csv_text
from stowline.problems.vrp.instance import Customers
from stowline.problems.vrp.io import sol_file
from stowline.problems.vrp.io.vroom import writer as vroom_writer
from stowline.routing.cities import Id
from stowline.routing.io import geojson, route_table, vrplib
from stowline.routing.io.geojson import feature
from stowline.routing.vehicles.model import RoutingModel


class _Visit(NamedTuple):
    """One row of the CSV output. Routes count from 1, and stops from the depot's 0."""

    instance: str
    route: int
    stop: int
    id: Id
    demand: float
    time: str | float


def export(suffix: str, solved: Sequence[tuple[Customers | RoutingModel, Result]]) -> str:
    """Return the text of a file with that suffix. Only CSV holds several instances."""
    if suffix == ".csv":
        return _csv(solved)
    [(instance, result)] = solved
    if suffix == vroom_writer.SUFFIX:
        return vroom_writer.text(_model(instance), result)
    if suffix == ".sol":
        ids = instance.places.ids
        if isinstance(instance, RoutingModel):
            ids = sol_file.numbered_ids(instance)
        return sol_file.text(result.solution or (), ids, result.cost)
    if isinstance(instance, RoutingModel):
        return geojson.of_model(instance, result)
    return _geojson(instance, result)


def check_export(suffix: str, instance: Customers | RoutingModel) -> None:
    """Refuse, before any solving, a format in which the instance cannot be written."""
    if suffix == vroom_writer.SUFFIX:
        vroom_writer.check_export(_model(instance))
    if suffix == ".geojson":
        geojson.require_globe(instance.places, instance.on_globe, instance.name)


def outline(result: Result) -> list[str]:
    """Return a line for each vehicle that a `RoutingModel`'s plan uses. `Customers` have none."""
    lines = []
    for route in result.details.get("routes", ()):
        kind = "" if route["type"] == "vehicle" else f" ({route['type']})"
        names = [str(step["id"]) for step in route["steps"] if step["id"] is not None]
        lines.append(f"vehicle {route['vehicle']}{kind}: {', '.join(names)}")
    return lines


def texts(customers: Customers | RoutingModel) -> dict[str, str]:
    """Return a generated instance as a VRPLIB file, by its name. None is a `RoutingModel`."""
    if isinstance(customers, RoutingModel):
        raise InputError(f"{customers.name} is not a generated instance, and cannot be written")
    columns = {"DEMAND": [customers.demand]}
    if customers.is_timed:
        columns["TIME_WINDOW"] = [customers.opens, customers.closes]
        columns["SERVICE_TIME"] = [customers.service]
    return {f"{customers.name}.vrp": vrplib.text(customers.places, customers.capacity, columns)}


def _model(instance: Customers | RoutingModel) -> RoutingModel:
    return instance if isinstance(instance, RoutingModel) else instance.model


def _csv(solved: Sequence[tuple[Customers | RoutingModel, Result]]) -> str:
    """Return the columns of `Customers` if all instances are such, and else those of a model."""
    plain = [(each, result) for each, result in solved if isinstance(each, Customers)]
    if len(plain) < len(solved):
        return route_table.text([(_model(instance), result) for instance, result in solved])
    if not any(result.details.get("unassigned") for _, result in plain):
        return csv_text(_Visit._fields, (visit for pair in plain for visit in _visits(*pair)))
    rows: list[tuple[object, ...]] = []
    for customers, result in plain:
        rows += [(*visit, "") for visit in _visits(customers, result)]
        demands = _demands(customers)
        for name, reason in route_table.reasons_of(result).items():
            rows.append((result.instance, "", "", name, demands[name], "", reason))
    return csv_text([*_Visit._fields, "reason"], rows)


def _demands(customers: Customers) -> dict[Id, float]:
    demands = [int(each) if each.is_integer() else each for each in customers.demand.tolist()]
    return dict(zip(customers.places.ids, demands, strict=True))


def _visits(customers: Customers, result: Result) -> Iterator[_Visit]:
    """Yield each route's stops. It begins at the depot, and ends there unless it is open."""
    depot = customers.places.ids[0]
    details = result.details
    demands = _demands(customers)
    for index, route in enumerate(filter(None, result.solution or ())):
        stops = [depot, *route] if customers.is_open else [depot, *route, depot]
        times = [""] * len(stops)
        if "arrivals" in details:
            times = [details["departures"][index], *details["arrivals"][index]]
            times += details["returns"][index : index + 1]
        for stop, (name, time) in enumerate(zip(stops, times, strict=True)):
            yield _Visit(result.instance, index + 1, stop, name, demands[name], time)


def _geojson(customers: Customers, result: Result) -> str:
    positions = geojson.positions(customers.places)
    depot = customers.places.ids[0]
    features = [feature("Point", positions[depot], {"id": depot, "depot": True})]
    paths = defaultdict(list)
    for visit in _visits(customers, result):
        paths[visit.route].append(positions[visit.id])
        if visit.id != depot:
            properties = {key: getattr(visit, key) for key in ("id", "route", "stop", "demand")}
            properties["arrival"] = None if visit.time == "" else visit.time
            features.append(feature("Point", positions[visit.id], properties))
    for name, reason in route_table.reasons_of(result).items():
        properties = {"id": name, "unassigned": True, "reason": reason}
        features.append(feature("Point", positions[name], properties))
    features += [feature("LineString", path, {"route": route}) for route, path in paths.items()]
    return geojson.text(features)
