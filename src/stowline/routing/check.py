"""The TSP checker. It shares no code with the kernels, and follows TSPLIB's formulas as written."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

import numpy as np

from stowline.core.errors import Infeasible
from stowline.routing.cities import CUT_MARGIN, EARTH_RADIUS_KM, Cities

Point = Sequence[float]


def require_roads(cities: Cities, matrix: np.ndarray | None, stops: Sequence[int]) -> None:
    """Raise `Infeasible` if the matrix has no road between two consecutive stops."""
    if matrix is None:
        return
    for origin, target in pairwise(stops):
        if math.isinf(matrix.item(origin, target)):
            road = f"a road from {cities.ids[origin]} to {cities.ids[target]}"
            raise Infeasible(f"the route needs {road}, and there is none")


def distance_function(cities: Cities) -> Callable[[int, int], float]:
    """The distance between two positions."""
    if cities.matrix is not None:
        return cities.matrix.item
    points, measure = cities.data.tolist(), _METRICS[cities.metric]
    if cities.rounding is None:
        return lambda i, j: measure(points[i], points[j])
    scale = 10**cities.rounding.decimals
    margin = CUT_MARGIN if cities.rounding.is_cut else 0.5
    return lambda i, j: int(measure(points[i], points[j]) * scale + margin) / scale


def total_length(cities: Cities, lengths: Iterable[float]) -> float:
    length = math.fsum(lengths)
    if cities.rounding is not None:
        return round(length, cities.rounding.decimals or None)
    if cities.metric == "solomon":
        return round(length, 1)
    whole = length.is_integer() and cities.metric not in ("euclidean", "great-circle")
    return int(length) if whole else length


def _nint(value: float) -> int:
    return int(value + 0.5)


def _offsets(a: Point, b: Point) -> list[float]:
    return [abs(p - q) for p, q in zip(a, b, strict=True)]


def _squared(a: Point, b: Point) -> float:
    dx, dy, dz = a[0] - b[0], a[1] - b[1], a[2] - b[2] if len(a) > 2 else 0
    return dx * dx + dy * dy + dz * dz


def _att(a: Point, b: Point) -> int:
    exact = math.sqrt(_squared(a, b) / 10)
    return _nint(exact) + (_nint(exact) < exact)


def _geo(a: Point, b: Point) -> int:
    lat_a, lon_a, lat_b, lon_b = (
        3.141592 * (int(v) + 5 * (v - int(v)) / 3) / 180 for v in (*a, *b)
    )
    q1, q2, q3 = math.cos(lon_a - lon_b), math.cos(lat_a - lat_b), math.cos(lat_a + lat_b)
    return int(6378.388 * math.acos(max(-1, min(1, ((1 + q1) * q2 - (1 - q1) * q3) / 2))) + 1)


def _haversine(a: Point, b: Point) -> float:
    lat_a, lon_a, lat_b, lon_b = map(math.radians, (*a, *b))
    across = math.cos(lat_a) * math.cos(lat_b) * math.sin((lon_b - lon_a) / 2) ** 2
    half_chord = math.sqrt(math.sin((lat_b - lat_a) / 2) ** 2 + across)
    return 2 * EARTH_RADIUS_KM * math.asin(min(1, half_chord))


def _xray(a: Point, b: Point, speeds: Point) -> int:
    phi, chi, theta = _offsets(a, b)
    turns = (min(phi, abs(phi - 360)), chi, theta)
    return _nint(100 * max(turn / speed for turn, speed in zip(turns, speeds, strict=True)))


_METRICS: dict[str, Callable[[Point, Point], float]] = {
    "euclidean": math.dist,
    "great-circle": _haversine,
    **dict.fromkeys(("EUC_2D", "EUC_3D"), lambda a, b: _nint(math.sqrt(_squared(a, b)))),
    **dict.fromkeys(("MAN_2D", "MAN_3D"), lambda a, b: _nint(sum(_offsets(a, b)))),
    **dict.fromkeys(("MAX_2D", "MAX_3D"), lambda a, b: _nint(max(_offsets(a, b)))),
    "solomon": lambda a, b: int(math.sqrt(100 * _squared(a, b))) / 10,
    "CEIL_2D": lambda a, b: math.ceil(math.sqrt(_squared(a, b))),
    "ATT": _att,
    "GEO": _geo,
    "XRAY1": lambda a, b: _xray(a, b, (1, 1, 1)),
    "XRAY2": lambda a, b: _xray(a, b, (1.25, 1.5, 1.15)),
}
