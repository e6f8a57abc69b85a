"""The cities in a picture, on which a problem then draws its routes."""

from typing import Any

import numpy as np

from stowline.routing.cities import Cities


def draw_cities(axes: Any, cities: Cities, mark_first: bool = True) -> tuple[np.ndarray, float]:
    """Draw the cities, the first in red. Return their (cities, 2) places and the size of a dot."""
    points = layout(cities)
    dot_size = max(0.2, min(4.0, 40 / cities.size**0.5))
    axes.plot(*points.T, "o", color="0.2", markersize=dot_size)
    if mark_first:
        axes.plot(*points[cities.ends[0]], "o", color="tab:red")
    axes.set(xticks=[], yticks=[])
    axes.set_aspect("equal", "datalim")
    if cities.points is None:
        axes.set_xlabel("places estimated from the distances", fontsize="small")
    return points, dot_size


def layout(cities: Cities) -> np.ndarray:
    """Return where the cities lie in the picture. Places on Earth are projected onto a plane."""
    if cities.points is None:
        return _multidimensional_scaling(_with_all_roads(cities.data))
    if cities.metric in ("GEO", "great-circle"):
        latitude, longitude = cities.points.T
        return np.stack([longitude * np.cos(np.radians(latitude.mean())), latitude], axis=1)
    return cities.points[:, :2]


def _with_all_roads(matrix: np.ndarray) -> np.ndarray:
    """Return a matrix in which a missing road is half as long again as the longest real one."""
    is_road = np.isfinite(matrix)
    return np.where(is_road, matrix, 1.5 * matrix[is_road].max())


def _multidimensional_scaling(matrix: np.ndarray) -> np.ndarray:
    """Return points in the plane whose distances are close to those of the matrix."""
    squared = ((matrix + matrix.T) / 2) ** 2
    centred = squared - squared.mean(0) - squared.mean(1)[:, None] + squared.mean()
    values, vectors = np.linalg.eigh(-centred / 2)
    # The largest eigenvalues come last. A single city has only one, hence the padding.
    points = (vectors * np.sqrt(values.clip(0)))[:, ::-1][:, :2]
    return np.pad(points, ((0, 0), (0, 2 - points.shape[1])))
