"""Distances between points, as TSPLIB and geography define them."""

import math

import numpy as np

from stowline.jit.decorators import inline, kernel, subroutine
from stowline.routing.cities import CUT_MARGIN, EARTH_RADIUS_KM, Cities, Rounding

MATRIX, EXACT, ROUNDED, CEILED, ATT, MANHATTAN, MAXIMUM = range(7)
GEO, GREAT_CIRCLE, XRAY1, XRAY2, TENTHS = range(7, 12)

CODES = {
    "matrix": MATRIX,
    "euclidean": EXACT,
    "great-circle": GREAT_CIRCLE,
    "solomon": TENTHS,
    "EUC_2D": ROUNDED,
    "EUC_3D": ROUNDED,
    "CEIL_2D": CEILED,
    "MAN_2D": MANHATTAN,
    "MAN_3D": MANHATTAN,
    "MAX_2D": MAXIMUM,
    "MAX_3D": MAXIMUM,
    "ATT": ATT,
    "GEO": GEO,
    "XRAY1": XRAY1,
    "XRAY2": XRAY2,
}
TSPLIB_PI, TSPLIB_RADIUS = 3.141592, 6378.388
# A metric's code also carries any rounding, as multiples of these that are added to it.
ROUNDS = 16
CUTS = 32
DECIMAL = 64


def metric_code(cities: Cities) -> int:
    """Return the code under which `point_distance` knows the cities' metric and rounding."""
    code = CODES[cities.metric]
    if cities.rounding is None or code == MATRIX:
        return code
    if code == EXACT and cities.rounding == Rounding(decimals=0):
        return ROUNDED
    return code + (CUTS if cities.rounding.is_cut else ROUNDS) + DECIMAL * cities.rounding.decimals


def embed(cities: Cities) -> np.ndarray:
    """(cities, 3) coordinates for `point_distance`. Places on Earth go onto the unit sphere."""
    points = cities.data
    if cities.metric not in ("GEO", "great-circle"):
        embedded = np.zeros((len(points), 3))
        embedded[:, : points.shape[1]] = points
        return embedded
    if cities.metric == "GEO":  # degrees.minutes
        whole = np.trunc(points)
        latitude, longitude = (TSPLIB_PI * (whole + 5 * (points - whole) / 3) / 180).T
    else:
        latitude, longitude = np.radians(points).T
    ring = np.cos(latitude)
    return np.stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)], axis=1)


@inline
def point_distance(metric: int, points: np.ndarray, i: int, j: int) -> float:
    dx = abs(points[i, 0] - points[j, 0])
    dy = abs(points[i, 1] - points[j, 1])
    dz = abs(points[i, 2] - points[j, 2])
    if metric > ROUNDED:
        return _rarer(metric, dx, dy, dz)
    length = math.sqrt(dx * dx + dy * dy + dz * dz)
    return length if metric == EXACT else np.floor(length + 0.5)


@subroutine
def _rarer(metric: int, dx: float, dy: float, dz: float) -> float:
    squared = dx * dx + dy * dy + dz * dz
    if metric >= ROUNDS:
        return _with_rounding(metric, math.sqrt(squared))
    if metric == CEILED:
        return np.ceil(math.sqrt(squared))
    if metric == TENTHS:
        return np.floor(math.sqrt(100 * squared)) / 10
    if metric == ATT:
        return np.ceil(math.sqrt(squared / 10))
    if metric == MANHATTAN:
        return np.floor(dx + dy + dz + 0.5)
    if metric == MAXIMUM:
        return np.floor(max(dx, dy, dz) + 0.5)
    if metric in (GEO, GREAT_CIRCLE):
        angle = 2 * math.asin(min(1.0, math.sqrt(squared) / 2))
        return np.floor(TSPLIB_RADIUS * angle + 1) if metric == GEO else EARTH_RADIUS_KM * angle
    dx = min(dx, abs(dx - 360))
    slowest = max(dx, dy, dz) if metric == XRAY1 else max(dx / 1.25, dy / 1.5, dz / 1.15)
    return np.floor(100 * slowest + 0.5)


@inline
def _with_rounding(metric: int, length: float) -> float:
    if metric % ROUNDS == GREAT_CIRCLE:
        length = EARTH_RADIUS_KM * 2 * math.asin(min(1.0, length / 2))
    scale = 10.0 ** (metric // DECIMAL)
    return np.floor(length * scale + (CUT_MARGIN if metric & CUTS else 0.5)) / scale


@kernel
def point_distances(metric: int, points: np.ndarray, city: int, out: np.ndarray) -> None:
    for other in range(len(out)):
        out[other] = point_distance(metric, points, city, other)
