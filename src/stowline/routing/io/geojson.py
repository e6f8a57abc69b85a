"""Routes on a map, as GeoJSON."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from stowline.core.errors import InputError
from stowline.core.results import Result
from stowline.routing.cities import Cities, Id
from stowline.routing.io import route_table
from stowline.routing.vehicles.model import RoutingModel

Feature = dict[str, Any]


def require_globe(places: Cities, on_globe: bool, name: str) -> None:
    """Refuse the instance of this name unless its places have latitudes and longitudes."""
    if not on_globe or places.points is None:
        raise InputError(f"GeoJSON needs lat and lon, which {name} does not have")


def of_model(model: RoutingModel, result: Result) -> str:
    """Return a point for each depot and stop, and a line for each route."""
    rows = route_table.rows_of(model, result)
    return text([*depot_features(model), *row_features(model, rows)])


def depot_features(model: RoutingModel) -> list[Feature]:
    """Return a point for each depot."""
    position = positions(model.places)
    return [
        feature("Point", position[depot.location], {"id": depot.id, "kind": "depot", "depot": True})
        for depot in model.depots
    ]


def row_features(model: RoutingModel, steps: Iterable[route_table.Row]) -> list[Feature]:
    """Return a point for each stop among some rows, and a line for each route."""
    position = positions(model.places)
    features = []
    routes = defaultdict(list)
    for row in steps:
        if row.location is None:
            continue
        if row.vehicle is not None:
            routes[row.vehicle].append(row)
        if row.kind not in ("start", "reload", "end"):
            features.append(feature("Point", position[row.location], _properties(row)))
    for vehicle, rows in routes.items():
        path = [position[row.location] for row in rows if row.location is not None]
        properties = {"route": vehicle, "vehicle": vehicle, "type": rows[0].type}
        # A line needs two positions, also for a route of one stop and no depots.
        features.append(feature("LineString", path if len(path) > 1 else 2 * path, properties))
    return features


def positions(places: Cities) -> dict[Id, list[float]]:
    """Return each place's position, which in GeoJSON has the longitude first."""
    assert places.points is not None
    points = zip(places.ids, places.points.tolist(), strict=True)
    return {name: [longitude, latitude] for name, (latitude, longitude) in points}


def feature(kind: str, coordinates: Any, properties: dict[str, Any]) -> Feature:
    """Return a feature with this kind of geometry."""
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def text(features: Sequence[Feature]) -> str:
    """Return the text of a file with these features."""
    return json.dumps({"type": "FeatureCollection", "features": features}) + "\n"


def _properties(row: route_table.Row) -> dict[str, Any]:
    if row.vehicle is None:
        return {"id": row.id, "kind": row.kind, row.kind: True, "reason": row.reason}
    keys = ("id", "kind", "vehicle", "type", "stop", "arrival", "begin", "end", "load")
    return {**{key: getattr(row, key) for key in keys}, "route": row.vehicle}
