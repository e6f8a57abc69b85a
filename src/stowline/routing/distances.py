"""Whole rows and matrices of distances, for use outside the kernels."""

import numpy as np

from stowline.routing.cities import Cities
from stowline.routing.metrics import embed, metric_code, point_distances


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
