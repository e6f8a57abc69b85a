"""Random cities, as in Verbakel (2024, section 7.1): squares of a grid, drawn with replacement."""

import numpy as np

from stowline.problems.tsp.instance import Cities, TspSettings
from stowline.problems.tsp.maps import Maps

VARIED_FACTOR = 5


def generate(settings: TspSettings, count: int, rng: np.random.Generator) -> list[Cities]:
    if settings.most_cities:
        sizes = np.exp(rng.uniform(np.log(settings.cities), np.log(settings.most_cities), count))
        return [
            Cities(settings.grid * scatter(round(size), rng), name=f"generated-{at}")
            for at, size in enumerate(sizes, 1)
        ]
    points = rng.uniform(0, settings.grid, (count, settings.cities, 2))
    points = points if settings.real else np.floor(points)
    return [Cities(each, name=f"generated-{at}") for at, each in enumerate(points, 1)]


def scatter(count: int, rng: np.random.Generator) -> np.ndarray:
    """Points in the unit square: uniform, in clusters, or half of each."""
    clusters = rng.integers(3, 4 + int(count**0.4))
    centres, spreads = rng.uniform(0.1, 0.9, (clusters, 2)), rng.uniform(0.01, 0.07, (clusters, 1))
    home = rng.integers(clusters, size=count)
    clustered = centres[home] + spreads[home] * rng.laplace(size=(count, 2))
    inside = (rng.random(count) < rng.choice((0, 0.5, 1))) & (np.abs(clustered - 0.5) < 0.5).all(1)
    return np.where(inside[:, None], clustered, rng.random((count, 2)))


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
