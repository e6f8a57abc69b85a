"""The saved answer of a table service, as the matrices that VROOM would have fetched itself."""

from pathlib import Path
from typing import Any

import numpy as np

from stowline.core.errors import InputError
from stowline.io.files import read_text
from stowline.io.units import KILOMETRES
from stowline.problems.vrp.io.vroom.request import Site
from stowline.routing.cities import EARTH_RADIUS_KM, Cities
from stowline.routing.io import json_matrix
from stowline.routing.metrics import embed

ORDER = (
    "each location once, in the order of first mention: the start and end of each vehicle, "
    "the jobs, and the pickup and delivery of each shipment"
)
_MATCH_METRES = 250  # A waypoint may lie this much further off than the answer says it was moved.


def read(source: Any, option: str, sites: list[Site]) -> dict[str, np.ndarray]:
    """Return an answer's "durations" and "distances" between the sites, in whole s and m."""
    path = Path(source) if isinstance(source, str) else None
    try:
        text = read_text(path) if path else ""
        answer = json_matrix.parse(text, path) if path and json_matrix.is_json(text) else source
        if not isinstance(answer, dict):
            raise InputError(
                f"with VROOM's JSON, {option} takes the JSON answer of OSRM's or "
                "openrouteservice's table service; put any other matrix under matrices"
            )
        json_matrix.table_rows(answer, "durations", "distances")
        metres = 1000 * KILOMETRES[json_matrix.distance_unit(answer) or "m"]
        scales = {"durations": 1.0, "distances": metres}
        matrices = {
            key: np.floor(scale * Cities(matrix=answer[key]).data + 0.5)
            for key, scale in scales.items()
            if answer.get(key) is not None
        }
        rows = _rows(answer, min(map(len, matrices.values())), sites)
    except InputError as error:
        raise error.within(path or option) from None
    return {key: matrix[np.ix_(rows, rows)] for key, matrix in matrices.items()}


def on_globe(sites: list[Site]) -> Cities:
    """Return the sites as points on the globe, or refuse one that has no such coordinates."""
    points = []
    for site in sites:
        if site.coordinates is None:
            raise InputError(f"{site.path} is missing, and straight lines need coordinates")
        longitude, latitude = site.coordinates
        if abs(latitude) > 90 or abs(longitude) > 360:
            raise InputError(f"{site.path} is not [longitude, latitude]")
        points.append((latitude, longitude))
    return Cities(np.array(points), metric="great-circle")


def _rows(answer: dict[str, Any], size: int, sites: list[Site]) -> list[int]:
    """Return each site's row: by its index, by the answer's coordinates, or else in `ORDER`."""
    rows = [site.row for site in sites if site.row is not None]
    if rows:
        if max(rows) >= size:
            raise InputError(f"it has {size} rows, but {sites[-1].path}_index is {max(rows)}")
        return rows
    waypoints = _waypoints(answer)
    if len(waypoints) == size >= len(sites):
        return _matched(waypoints, sites)
    if size != len(sites):
        raise InputError(f"it has {size} rows for {len(sites)} locations; it must list {ORDER}")
    return list(range(size))


def _waypoints(answer: dict[str, Any]) -> list[tuple[float, float, float]]:
    """Return each row's latitude and longitude, and the metres by which it was moved to a road."""
    sources = answer.get("sources") or answer.get("destinations")
    if not isinstance(sources, list):
        return []
    waypoints = []
    for source in sources:
        match source:
            case {"location": [int() | float() as longitude, int() | float() as latitude]}:
                moved = source.get("distance", source.get("snapped_distance"))
                is_known = isinstance(moved, int | float) and 0 <= moved < np.inf
                waypoints.append((latitude, longitude, moved if is_known else 0.0))
    return waypoints


def _matched(waypoints: list[tuple[float, float, float]], sites: list[Site]) -> list[int]:
    """Give each site a waypoint of its own, which lies as far off as it was moved."""
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    points, moved = np.hsplit(np.array(waypoints, float), [2])
    chords = cdist(embed(on_globe(sites)), embed(Cities(points, metric="great-circle")))
    excess = 1000 * EARTH_RADIUS_KM * chords - moved.T
    numbers, rows = linear_sum_assignment(np.abs(excess))
    if excess[numbers, rows].max() > _MATCH_METRES:
        site = sites[excess[numbers, rows].argmax()]
        raise InputError(f"none of its sources lies at {site.path}; it must list each location")
    return rows.tolist()
