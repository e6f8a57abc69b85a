"""Routes as `.sol`, CSV and GeoJSON; and a generated instance as a VRPLIB file."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from stowline.core.errors import InputError
from stowline.core.results import Result
from stowline.io.files import csv_text
from stowline.problems.vrp.instance import Customers
from stowline.routing.cities import Id


class _Visit(NamedTuple):
    """One row of the CSV output. Routes count from 1, and stops from the depot's 0."""

    instance: str
    route: int
    stop: int
    id: Id
    demand: float
    time: str | float


def export(suffix: str, solved: Sequence[tuple[Customers, Result]]) -> str:
    """Return the text of a file with that suffix. Only CSV holds several instances."""
    if suffix == ".csv":
        visits = (visit for customers, result in solved for visit in _visits(customers, result))
        return csv_text(_Visit._fields, visits)
    [(customers, result)] = solved
    return _sol(customers, result) if suffix == ".sol" else _geojson(customers, result)


def check_export(suffix: str, customers: Customers) -> None:
    """Refuse, before any solving, a format in which the instance cannot be written."""
    if suffix == ".geojson" and not customers.on_globe:
        raise InputError(f"GeoJSON needs lat and lon, which {customers.name} does not have")


def texts(customers: Customers) -> dict[str, str]:
    """Return a generated instance as a VRPLIB file, by its name."""
    places = customers.places
    sections: dict[str, Any] = {"NODE_COORD": places.data.T, "DEMAND": [customers.demand]}
    if customers.is_timed:
        sections["TIME_WINDOW"] = [customers.opens, customers.closes]
        sections["SERVICE_TIME"] = [customers.service]
    lines = [
        f"NAME : {places.name}",
        f"TYPE : {'VRPTW' if customers.is_timed else 'CVRP'}",
        f"DIMENSION : {places.size}",
        f"EDGE_WEIGHT_TYPE : {places.metric}",
        f"CAPACITY : {customers.capacity:.0f}",
    ]
    for name, columns in sections.items():
        lines.append(f"{name}_SECTION")
        for row in zip(places.ids, *columns, strict=True):
            lines.append(" ".join(f"{number:.0f}" for number in row))
    return {f"{places.name}.vrp": "\n".join([*lines, "DEPOT_SECTION", "1", "-1", "EOF", ""])}


def _visits(customers: Customers, result: Result) -> Iterator[_Visit]:
    """Yield each route's stops. It begins at the depot, and ends there unless it is open."""
    depot = customers.places.ids[0]
    details = result.details
    demands = dict(zip(customers.places.ids, customers.demand.tolist(), strict=True))
    for index, route in enumerate(result.solution or ()):
        stops = [depot, *route] if customers.is_open else [depot, *route, depot]
        times = [""] * len(stops)
        if "arrivals" in details:
            times = [details["departures"][index], *details["arrivals"][index]]
            times += details["returns"][index : index + 1]
        for stop, (name, time) in enumerate(zip(stops, times, strict=True)):
            demand = int(demands[name]) if demands[name].is_integer() else demands[name]
            yield _Visit(result.instance, index + 1, stop, name, demand, time)


def _sol(customers: Customers, result: Result) -> str:
    """Return a `.sol` file, in which customers go by their place in the file and the depot is 0."""
    numbers = {name: str(index) for index, name in enumerate(customers.places.ids)}
    lines = [
        f"Route #{number}: {' '.join(numbers[name] for name in route)}\n"
        for number, route in enumerate(result.solution or (), 1)
    ]
    return "".join(lines) + f"Cost {result.cost}\n"


def _geojson(customers: Customers, result: Result) -> str:
    places = customers.places
    assert places.points is not None
    points = zip(places.ids, places.points.tolist(), strict=True)
    positions = {name: [longitude, latitude] for name, (latitude, longitude) in points}
    depot = places.ids[0]
    features = [_feature("Point", positions[depot], {"id": depot, "depot": True})]
    paths = defaultdict(list)
    for visit in _visits(customers, result):
        paths[visit.route].append(positions[visit.id])
        if visit.id != depot:
            properties = {key: getattr(visit, key) for key in ("id", "route", "stop", "demand")}
            properties["arrival"] = None if visit.time == "" else visit.time
            features.append(_feature("Point", positions[visit.id], properties))
    features += [_feature("LineString", path, {"route": route}) for route, path in paths.items()]
    return json.dumps({"type": "FeatureCollection", "features": features}) + "\n"


def _feature(kind: str, coordinates: Any, properties: dict[str, Any]) -> dict[str, Any]:
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "geometry": geometry, "properties": properties}
