"""Random cities, as in Verbakel (2024, section 7.1): squares of a grid, drawn with replacement."""

import numpy as np

from stowline.problems.tsp.instance import Cities, TspSettings
from stowline.problems.tsp.maps import Maps

VARIED_FACTOR = 5


def generate(settings: TspSettings, count: int, rng: np.random.Generator) -> list[Cities]:
    points = rng.uniform(0, settings.grid, (count, settings.cities, 2))
    points = points if settings.real else np.floor(points)
    return [Cities(each, name=f"generated-{at}") for at, each in enumerate(points, 1)]


def most_cities(settings: TspSettings) -> int:
    return settings.cities * (VARIED_FACTOR if settings.varied_share else 1)


def fill(maps: Maps, slots: np.ndarray, settings: TspSettings, rng: np.random.Generator) -> None:
    """Put training instances in `slots`."""
    most = most_cities(settings)
    varied = rng.random(len(slots)) < settings.varied_share
    points = rng.uniform(0, settings.grid, (len(slots), most, 2))
    real = (varied | settings.real)[:, None, None]
    maps.points[slots, :, :2] = np.where(real, points, np.floor(points))
    sizes = rng.integers(min(5, settings.cities), most, len(slots), endpoint=True)
    maps.size[slots] = np.where(varied, sizes, settings.cities)
    maps.ends[slots] = maps.reach[slots] = 0
