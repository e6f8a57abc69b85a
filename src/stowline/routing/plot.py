"""A picture of a tour."""

from typing import Any

import numpy as np

from stowline.routing.cities import Cities


def draw_cities(axes: Any, cities: Cities) -> tuple[np.ndarray, float]:
    """Draw the cities, the first in red. Returns where they lie, and the size of a dot."""
    points = _layout(cities)
    dot = max(0.2, min(4.0, 40 / cities.size**0.5))
    axes.plot(*points.T, "o", color="0.2", markersize=dot)
    axes.plot(*points[cities.ends[0]], "o", color="tab:red")
    axes.set(xticks=[], yticks=[])
    axes.set_aspect("equal", "datalim")
    if cities.points is None:
        axes.set_xlabel("places estimated from the distances", fontsize="small")
    return points, dot


def _layout(cities: Cities) -> np.ndarray:
    if cities.points is None:
        return _scaling(_without_gaps(cities.data))
    if cities.metric in ("GEO", "great-circle"):
        latitude, longitude = cities.points.T
        return np.stack([longitude * np.cos(np.radians(latitude.mean())), latitude], axis=1)
    return cities.points[:, :2]


def _without_gaps(matrix: np.ndarray) -> np.ndarray:
    """Return a matrix in which a missing road is half as long again as the longest real one."""
    is_road = np.isfinite(matrix)
    return np.where(is_road, matrix, 1.5 * matrix[is_road].max())


def _scaling(matrix: np.ndarray) -> np.ndarray:
    """Classical multidimensional scaling into the plane."""
    squared = ((matrix + matrix.T) / 2) ** 2
    centred = squared - squared.mean(0) - squared.mean(1)[:, None] + squared.mean()
    values, vectors = np.linalg.eigh(-centred / 2)
    points = (vectors * np.sqrt(values.clip(0)))[:, ::-1][:, :2]
    return np.pad(points, ((0, 0), (0, 2 - points.shape[1])))
