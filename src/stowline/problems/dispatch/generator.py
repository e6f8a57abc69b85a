"""Random days, like those of a supermarket that delivers to homes."""

import numpy as np

from stowline.problems.dispatch.instance import Day, DispatchSettings
from stowline.problems.dispatch.io.contest import HOUR, Catalogue, Contest
from stowline.routing.cities import Cities
from stowline.routing.generator import random_points


def generate(settings: DispatchSettings, count: int, rng: np.random.Generator) -> list[Day]:
    """Return `count` days, each in a region of its own."""
    return [Contest(_catalogue(number, rng)).day(rng.integers(2**31)) for number in range(count)]


def _catalogue(number: int, rng: np.random.Generator) -> Catalogue:
    size = 300
    places = Cities(
        3000 * random_points(size, rng), metric="EUC_2D", name=f"generated-{number + 1}"
    )
    opens = HOUR * rng.integers(2, 8, size).astype(float)
    closes = opens + HOUR * rng.integers(1, 5, size)
    opens[0] = 0
    closes[0] = 13 * HOUR
    return Catalogue(places, rng.integers(1, 16, size), opens, closes, np.full(size, 540.0), 145.0)
