"""Routes as `.sol`, CSV and GeoJSON; and a generated instance as a VRPLIB file."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from stowline.core.errors import InputError
from stowline.core.problem import Result
from stowline.io.files import csv_text
from stowline.problems.vrp.instance import Customers


def export(suffix: str, solved: Sequence[tuple[Customers, Result]]) -> str:
    if suffix == ".csv":
        rows = (row for customers, result in solved for row in _rows(customers, result))
        return csv_text(("instance", "route", "stop", "id", "demand", "time"), rows)
    [(customers, result)] = solved
    return (_sol if suffix == ".sol" else _geojson)(customers, result)


def check_export(suffix: str, customers: Customers) -> None:
    if suffix == ".geojson" and not customers.on_globe:
        raise InputError(f"GeoJSON needs lat and lon, which {customers.name} does not have")


def texts(customers: Customers) -> dict[str, str]:
    places, timed = customers.places, customers.is_timed
    sections: dict[str, Any] = {"NODE_COORD": places.data.T, "DEMAND": [customers.demand]}
    if timed:
        sections |= {
            "TIME_WINDOW": [customers.opens, customers.closes],
            "SERVICE_TIME": [customers.service],
        }
    lines = [
        f"NAME : {places.name}",
        f"TYPE : {'VRPTW' if timed else 'CVRP'}",
        f"DIMENSION : {places.size}",
    ]
    lines += [f"EDGE_WEIGHT_TYPE : {places.metric}", f"CAPACITY : {customers.capacity:.0f}"]
    for name, columns in sections.items():
        rows = zip(places.ids, *columns, strict=True)
        lines += [f"{name}_SECTION", *(" ".join(f"{it:.0f}" for it in row) for row in rows)]
    return {f"{places.name}.vrp": "\n".join([*lines, "DEPOT_SECTION", "1", "-1", "EOF", ""])}


def _rows(customers: Customers, result: Result) -> Iterator[tuple[Any, ...]]:
    """Each route begins at the depot, and unless it is open ends there."""
    ids, details = customers.places.ids, result.details
    demand = dict(zip(ids, customers.demand.tolist(), strict=True))
    for at, route in enumerate(result.solution or ()):
        stops = [ids[0], *route] + [ids[0]] * (not customers.is_open)
        times = [""] * len(stops)
        if "arrivals" in details:
            times = [
                details["departures"][at],
                *details["arrivals"][at],
                *details["returns"][at : at + 1],
            ]
        for stop, (name, time) in enumerate(zip(stops, times, strict=True)):
            yield (
                result.instance,
                at + 1,
                stop,
                name,
                int(demand[name]) if demand[name] % 1 == 0 else demand[name],
                time,
            )


def _sol(customers: Customers, result: Result) -> str:
    """Customers go by their place in the file, with the depot as 0."""
    number = {name: str(at) for at, name in enumerate(customers.places.ids)}
    routes = enumerate(result.solution or (), 1)
    lines = [f"Route #{at}: {' '.join(number[it] for it in route)}\n" for at, route in routes]
    return "".join(lines) + f"Cost {result.cost}\n"


def _geojson(customers: Customers, result: Result) -> str:
    places = customers.places
    assert places.points is not None
    where = {
        name: [lon, lat]
        for name, (lat, lon) in zip(places.ids, places.points.tolist(), strict=True)
    }

    def feature(kind: str, coordinates: Any, **properties: Any) -> dict[str, Any]:
        geometry = {"type": kind, "coordinates": coordinates}
        return {"type": "Feature", "geometry": geometry, "properties": properties}

    features, lines = (
        [feature("Point", where[places.ids[0]], id=places.ids[0], depot=True)],
        dict[int, list](),
    )
    for _, route, stop, name, demand, time in _rows(customers, result):
        lines.setdefault(route, []).append(where[name])
        if name != places.ids[0]:
            features.append(
                feature(
                    "Point",
                    where[name],
                    id=name,
                    route=route,
                    stop=stop,
                    demand=demand,
                    arrival=time if time != "" else None,
                )
            )
    features += [feature("LineString", line, route=route) for route, line in lines.items()]
    return json.dumps({"type": "FeatureCollection", "features": features}) + "\n"
