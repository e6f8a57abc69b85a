"""Random points for generated instances."""

import numpy as np


def random_points(count: int, rng: np.random.Generator) -> np.ndarray:
    """Return (count, 2) points in the unit square: uniform, in clusters, or half of each."""
    num_clusters = rng.integers(3, 4 + int(count**0.4))
    centres = rng.uniform(0.1, 0.9, (num_clusters, 2))
    spreads = rng.uniform(0.01, 0.07, (num_clusters, 1))
    cluster = rng.integers(num_clusters, size=count)
    clustered = centres[cluster] + spreads[cluster] * rng.laplace(size=(count, 2))

    draws = rng.random(count)
    clustered_share = rng.choice((0, 0.5, 1))
    is_in_square = (np.abs(clustered - 0.5) < 0.5).all(1)
    is_clustered = (draws < clustered_share) & is_in_square
    return np.where(is_clustered[:, None], clustered, rng.random((count, 2)))
