"""Whole rows and matrices of distances, for use outside the kernels."""

import numpy as np

from stowline.routing.cities import Cities
from stowline.routing.metrics import embed, metric_code, point_distances

# People write a huge number for a missing road. The largest values of a matrix are taken for such
# numbers if it holds nothing between these two shares of the largest.
EMPTY_BAND = (0.02, 0.1)
SAMPLE_SIZE = 1000
MIN_STAND_IN = 1e9  # From here on, such numbers are no distances even if they differ.


def distance_unit(cities: Cities) -> str:
    """Return the unit of the distances. It is only known for latitudes and longitudes."""
    return "km" if cities.metric in ("great-circle", "GEO") else "units of distance"


def longest_road(matrix: np.ndarray) -> float:
    """Return the largest distance that is neither infinite nor far above all the shorter ones."""
    return _tops_below_gaps(matrix)[-1]


def without_huge_values(matrix: np.ndarray) -> np.ndarray:
    """Return the matrix with its stand-ins for infinity scaled down to `missing_road_cost`.

    They remain a last resort, but no longer drown the roads' lengths in rounding errors.
    """
    for longest in reversed(_tops_below_gaps(matrix)[1:]):
        is_road = matrix <= longest
        is_huge = ~is_road & np.isfinite(matrix)
        penalty = missing_road_cost(np.where(is_road, matrix, np.inf))
        huge = matrix[is_huge]
        # Values that differ may be real distances between far towns, which must keep their scale.
        is_stand_in = huge.min() == huge.max() or huge.min() >= MIN_STAND_IN
        if is_stand_in and huge.min() > penalty:
            return np.where(is_huge, matrix / huge.min() * penalty, matrix)
    return matrix


def _tops_below_gaps(matrix: np.ndarray) -> list[float]:
    """Return the largest finite value, and then the largest below each empty band in turn."""
    tops = [float(matrix.max(where=np.isfinite(matrix), initial=0))]
    # Nearly every ordinary matrix shows in a sample that the band is not empty.
    sample = matrix.flat[:: matrix.size // SAMPLE_SIZE + 1]
    while True:
        low, high = (share * tops[-1] for share in EMPTY_BAND)
        if ((low <= sample) & (sample < high)).any():
            return tops
        shorter = float(matrix.max(where=matrix < high, initial=0))
        if not 0 < shorter < low:
            return tops
        tops.append(shorter)


def missing_road_cost(matrix: np.ndarray) -> float:
    """Return a cost above that of any tour, or any routes from the first place, on real roads."""
    # Each place is left once, but the first may be left once for each route.
    longest = matrix.max(axis=1, where=np.isfinite(matrix), initial=0)
    return float(2 * longest.sum() + len(matrix) * longest[0]) or 1.0


def with_penalties(matrix: np.ndarray) -> np.ndarray:
    """Return a finite matrix for the kernels, in which a missing road is a last resort."""
    missing = np.isinf(matrix)
    return np.where(missing, missing_road_cost(matrix), matrix) if missing.any() else matrix


def distances_from(cities: Cities, origin: int) -> np.ndarray:
    """Return the distances from the city at that position to all cities."""
    if cities.matrix is not None:
        return cities.matrix[origin]
    distances = np.empty(cities.size)
    point_distances(metric_code(cities), embed(cities), origin, distances)
    return distances


def full_matrix(cities: Cities) -> np.ndarray:
    """Return all distances as (cities, cities), with infinity where there is no road."""
    if cities.metric == "matrix":
        return cities.data
    matrix = np.empty((cities.size, cities.size))
    metric = metric_code(cities)
    points = embed(cities)
    for city, row in enumerate(matrix):
        point_distances(metric, points, city, row)
    return matrix
