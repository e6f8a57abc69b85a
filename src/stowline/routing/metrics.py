"""Distances between points, as TSPLIB and geography define them, for the kernels.

A kernel knows a metric by a whole number, its code. The code is one of the metrics below, plus any
rounding: ROUNDS or CUTS, and PER_DECIMAL for each decimal that is kept. Checkpoints store codes.
"""

import math

import numpy as np

from stowline.jit.decorators import inline, kernel, subroutine
from stowline.routing.cities import CUT_MARGIN, EARTH_RADIUS_KM, Cities, Rounding

MATRIX = 0  # Distances are looked up, not computed.
EXACT = 1  # This and the next two are Euclidean.
ROUNDED = 2
CEILED = 3
ATT = 4
MANHATTAN = 5
MAXIMUM = 6
GEO = 7
GREAT_CIRCLE = 8
XRAY1 = 9
XRAY2 = 10
TENTHS = 11  # It is Euclidean, cut to one decimal.

ROUNDS = 16
CUTS = 32
PER_DECIMAL = 64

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

# TSPLIB's published optima for GEO depend on these very values.
TSPLIB_PI = 3.141592
TSPLIB_RADIUS_KM = 6378.388


def metric_code(cities: Cities) -> int:
    """Return the code of the cities' metric and rounding."""
    code = CODES[cities.metric]
    rounding = cities.rounding
    if rounding is None or code == MATRIX:
        return code
    if code == EXACT and rounding == Rounding(decimals=0):
        return ROUNDED
    return code + (CUTS if rounding.is_cut else ROUNDS) + PER_DECIMAL * rounding.decimals


def embed(cities: Cities) -> np.ndarray:
    """Return the points that `point_distance` takes, as (cities, 3).

    Places on Earth go onto the unit sphere, where the chord between two gives their angle.
    """
    points = cities.data
    if cities.metric not in ("GEO", "great-circle"):
        embedded = np.zeros((len(points), 3))
        embedded[:, : points.shape[1]] = points
        return embedded
    if cities.metric == "GEO":
        degrees = np.trunc(points)  # The decimals are minutes: 10.30 is ten and a half degrees.
        latitude, longitude = (TSPLIB_PI * (degrees + 5 * (points - degrees) / 3) / 180).T
    else:
        latitude, longitude = np.radians(points).T
    x = np.cos(latitude) * np.cos(longitude)
    y = np.cos(latitude) * np.sin(longitude)
    return np.stack([x, y, np.sin(latitude)], axis=1)


@kernel
def point_distances(metric: int, points: np.ndarray, city: int, out: np.ndarray) -> None:
    """Fill `out` with the distances from one of the points to the first `len(out)` of them."""
    for other in range(len(out)):
        out[other] = point_distance(metric, points, city, other)


@inline
def point_distance(metric: int, points: np.ndarray, i: int, j: int) -> float:
    """Return the distance between rows i and j of the points from `embed`."""
    dx = abs(points[i, 0] - points[j, 0])
    dy = abs(points[i, 1] - points[j, 1])
    dz = abs(points[i, 2] - points[j, 2])
    # Only the two usual metrics are inlined, which keeps the searches' inner loops small.
    if metric > ROUNDED:
        return _uncommon_distance(metric, dx, dy, dz)
    length = math.sqrt(dx * dx + dy * dy + dz * dz)
    return length if metric == EXACT else np.floor(length + 0.5)


@subroutine
def _uncommon_distance(metric: int, dx: float, dy: float, dz: float) -> float:
    squared = dx * dx + dy * dy + dz * dz
    if metric >= ROUNDS:
        return _rounded_distance(metric, math.sqrt(squared))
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
        angle = _central_angle(math.sqrt(squared))
        return np.floor(TSPLIB_RADIUS_KM * angle + 1) if metric == GEO else EARTH_RADIUS_KM * angle
    # The X-ray metrics time the slowest of three motors, of which the first turns full circle.
    dx = min(dx, abs(dx - 360))
    slowest = max(dx, dy, dz) if metric == XRAY1 else max(dx / 1.25, dy / 1.5, dz / 1.15)
    return np.floor(100 * slowest + 0.5)


@inline
def _rounded_distance(metric: int, length: float) -> float:
    """Return the distance for a straight line of this length, rounded as the code says."""
    if metric % ROUNDS == GREAT_CIRCLE:
        length = EARTH_RADIUS_KM * _central_angle(length)
    scale = 10.0 ** (metric // PER_DECIMAL)
    margin = CUT_MARGIN if metric & CUTS else 0.5
    return np.floor(length * scale + margin) / scale


@inline
def _central_angle(chord: float) -> float:
    return 2 * math.asin(min(1.0, chord / 2))
