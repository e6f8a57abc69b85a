"""Random cities, as in Verbakel (2024, section 7.1): squares of a grid, drawn with replacement."""

import numpy as np

from stowline.problems.tsp.settings import TspSettings
from stowline.routing.cities import Cities
from stowline.routing.generator import random_points
from stowline.routing.graphs import Graphs

VARIED_FACTOR = 5


def generate(settings: TspSettings, count: int, rng: np.random.Generator) -> list[Cities]:
    if settings.most_cities:
        sizes = np.exp(rng.uniform(np.log(settings.cities), np.log(settings.most_cities), count))
        return [
            Cities(settings.grid * random_points(round(size), rng), name=f"generated-{at}")
            for at, size in enumerate(sizes, 1)
        ]
    points = rng.uniform(0, settings.grid, (count, settings.cities, 2))
    points = points if settings.real else np.floor(points)
    return [Cities(each, name=f"generated-{at}") for at, each in enumerate(points, 1)]


def most_cities(settings: TspSettings) -> int:
    return settings.cities * (VARIED_FACTOR if settings.varied_share else 1)


def fill(
    graphs: Graphs, slots: np.ndarray, settings: TspSettings, rng: np.random.Generator
) -> None:
    """Put training instances in `slots`."""
    most = most_cities(settings)
    varied = rng.random(len(slots)) < settings.varied_share
    points = rng.uniform(0, settings.grid, (len(slots), most, 2))
    real = (varied | settings.real)[:, None, None]
    graphs.points[slots, :, :2] = np.where(real, points, np.floor(points))
    sizes = rng.integers(min(5, settings.cities), most, len(slots), endpoint=True)
    graphs.size[slots] = np.where(varied, sizes, settings.cities)
    graphs.ends[slots] = graphs.reach[slots] = 0
