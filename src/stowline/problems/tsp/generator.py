"""Random cities, as in Verbakel (2024, section 7.1): squares of a grid, drawn with replacement."""

import numpy as np

from stowline.problems.tsp.settings import TspSettings
from stowline.routing.cities import Cities
from stowline.routing.generator import random_points
from stowline.routing.graphs import Graphs

# A varied training instance has from this many cities up to this multiple of `settings.cities`.
MIN_VARIED_CITIES = 5
VARIED_FACTOR = 5


def generate(settings: TspSettings, count: int, rng: np.random.Generator) -> list[Cities]:
    """Return `count` instances. With `most_cities`, their sizes are drawn log-uniformly."""
    if settings.most_cities:
        most = max(settings.cities, settings.most_cities)
        sizes = np.exp(rng.uniform(np.log(settings.cities), np.log(most), count))
        point_sets = [settings.grid * random_points(round(size), rng) for size in sizes]
    else:
        drawn = rng.uniform(0, settings.grid, (count, settings.cities, 2))
        point_sets = list(drawn if settings.real else np.floor(drawn))
    return [
        Cities(points, name=f"generated-{number}") for number, points in enumerate(point_sets, 1)
    ]


def most_cities(settings: TspSettings) -> int:
    """Return the size of the largest instance that `fill` can draw."""
    return settings.cities * VARIED_FACTOR if settings.varied_share else settings.cities


def fill(pool: Graphs, slots: np.ndarray, settings: TspSettings, rng: np.random.Generator) -> None:
    """Put the points of new training instances in the pool's `slots`."""
    max_size = most_cities(settings)
    min_size = min(MIN_VARIED_CITIES, settings.cities)
    is_varied = rng.random(len(slots)) < settings.varied_share
    points = rng.uniform(0, settings.grid, (len(slots), max_size, 2))
    varied_sizes = rng.integers(min_size, max_size, len(slots), endpoint=True)

    is_real = is_varied | settings.real
    pool.points[slots, :, :2] = np.where(is_real[:, None, None], points, np.floor(points))
    pool.size[slots] = np.where(is_varied, varied_sizes, settings.cities)
    pool.ends[slots] = 0
    pool.reach[slots] = 0
