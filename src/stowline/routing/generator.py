"""Random points for generated instances."""

import numpy as np


def random_points(count: int, rng: np.random.Generator) -> np.ndarray:
    """Points in the unit square: uniform, in clusters, or half of each."""
    clusters = rng.integers(3, 4 + int(count**0.4))
    centres, spreads = rng.uniform(0.1, 0.9, (clusters, 2)), rng.uniform(0.01, 0.07, (clusters, 1))
    home = rng.integers(clusters, size=count)
    clustered = centres[home] + spreads[home] * rng.laplace(size=(count, 2))
    inside = (rng.random(count) < rng.choice((0, 0.5, 1))) & (np.abs(clustered - 0.5) < 0.5).all(1)
    return np.where(inside[:, None], clustered, rng.random((count, 2)))
