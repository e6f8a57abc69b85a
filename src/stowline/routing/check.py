"""Distances for the checkers. They share no code with the kernels, and follow TSPLIB's text."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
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
    """Return a function that gives the distance from the city at one position to another."""
    if cities.matrix is not None:
        return cities.matrix.item
    points = cities.data.tolist()
    formula = _FORMULAS[cities.metric]
    if cities.rounding is None:
        return lambda i, j: formula(points[i], points[j])
    scale = 10**cities.rounding.decimals
    margin = CUT_MARGIN if cities.rounding.is_cut else 0.5
    return lambda i, j: int(formula(points[i], points[j]) * scale + margin) / scale


def total_length(cities: Cities, lengths: Iterable[float]) -> float:
    """Return the sum of some distances, with as many decimals as they have.

    It is an int if it is a whole number in a metric of whole numbers, or in a matrix.
    """
    length = math.fsum(lengths)
    if cities.rounding is not None:
        return round(length, cities.rounding.decimals or None)
    if cities.metric == "solomon":
        return round(length, 1)
    is_whole = length.is_integer() and cities.metric not in ("euclidean", "great-circle")
    return int(length) if is_whole else length


def _nint(value: float) -> int:
    """Return the nearest integer, with halves going up, like TSPLIB's function of this name."""
    return int(value + 0.5)


def _offsets(a: Point, b: Point) -> list[float]:
    return [abs(p - q) for p, q in zip(a, b, strict=True)]


def _squared_distance(a: Point, b: Point) -> float:
    dx = a[0] - b[0]
    dy = a[1] - b[1]
    dz = a[2] - b[2] if len(a) > 2 else 0
    return dx * dx + dy * dy + dz * dz


def _rounded_euclidean(a: Point, b: Point) -> int:
    return _nint(math.sqrt(_squared_distance(a, b)))


def _ceiled_euclidean(a: Point, b: Point) -> int:
    return math.ceil(math.sqrt(_squared_distance(a, b)))


def _solomon(a: Point, b: Point) -> float:
    return int(math.sqrt(100 * _squared_distance(a, b))) / 10


def _manhattan(a: Point, b: Point) -> int:
    return _nint(sum(_offsets(a, b)))


def _maximum(a: Point, b: Point) -> int:
    return _nint(max(_offsets(a, b)))


def _att(a: Point, b: Point) -> int:
    exact = math.sqrt(_squared_distance(a, b) / 10)
    rounded = _nint(exact)
    return rounded + 1 if rounded < exact else rounded


def _geo_radians(coordinate: float) -> float:
    degrees = int(coordinate)
    minutes = coordinate - degrees
    return 3.141592 * (degrees + 5 * minutes / 3) / 180


def _geo(a: Point, b: Point) -> int:
    lat_a, lon_a, lat_b, lon_b = map(_geo_radians, (*a, *b))
    q1 = math.cos(lon_a - lon_b)
    q2 = math.cos(lat_a - lat_b)
    q3 = math.cos(lat_a + lat_b)
    cosine = ((1 + q1) * q2 - (1 - q1) * q3) / 2
    return int(6378.388 * math.acos(max(-1, min(1, cosine))) + 1)


def _haversine(a: Point, b: Point) -> float:
    lat_a, lon_a, lat_b, lon_b = map(math.radians, (*a, *b))
    across = math.cos(lat_a) * math.cos(lat_b) * math.sin((lon_b - lon_a) / 2) ** 2
    half_chord = math.sqrt(math.sin((lat_b - lat_a) / 2) ** 2 + across)
    return 2 * EARTH_RADIUS_KM * math.asin(min(1, half_chord))


def _xray(a: Point, b: Point, speeds: Point) -> int:
    phi, chi, theta = _offsets(a, b)
    turns = (min(phi, abs(phi - 360)), chi, theta)
    return _nint(100 * max(turn / speed for turn, speed in zip(turns, speeds, strict=True)))


_FORMULAS: dict[str, Callable[[Point, Point], float]] = {
    "euclidean": math.dist,
    "great-circle": _haversine,
    "solomon": _solomon,
    "EUC_2D": _rounded_euclidean,
    "EUC_3D": _rounded_euclidean,
    "CEIL_2D": _ceiled_euclidean,
    "MAN_2D": _manhattan,
    "MAN_3D": _manhattan,
    "MAX_2D": _maximum,
    "MAX_3D": _maximum,
    "ATT": _att,
    "GEO": _geo,
    "XRAY1": partial(_xray, speeds=(1, 1, 1)),
    "XRAY2": partial(_xray, speeds=(1.25, 1.5, 1.15)),
}
