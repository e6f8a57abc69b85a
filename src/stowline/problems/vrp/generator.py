"""Random instances, varied in the ways that Uchoa and others (2017) and Solomon (1987) describe."""

import math

import numpy as np

from stowline.problems.vrp.instance import Customers, VrpSettings
from stowline.routing.cities import Cities
from stowline.routing.generator import random_points

SIDE = 1000
DEMANDS = ((1, 1), (1, 10), (5, 10), (1, 100), (50, 100))


def generate(settings: VrpSettings, count: int, rng: np.random.Generator) -> list[Customers]:
    least, most = settings.customers, settings.most_customers or settings.customers
    return [
        _instance(round(math.exp(rng.uniform(math.log(least), math.log(most)))), settings, rng, at)
        for at in range(1, count + 1)
    ]


def _instance(size: int, settings: VrpSettings, rng: np.random.Generator, number: int) -> Customers:
    points = random_points(size + 1, rng)
    points[0] = ((0.5, 0.5), (0, 0), rng.random(2))[rng.integers(3)]
    places = Cities(
        (SIDE * points).round(), metric="EUC_2D", ids=range(1, size + 2), name=f"generated-{number}"
    )
    demand = rng.integers(*DEMANDS[rng.integers(len(DEMANDS))], size + 1, endpoint=True)
    if rng.random() < 0.15:  # many small, and a few large
        demand = np.where(
            rng.random(size + 1) < 0.85, demand // 10 + 1, rng.integers(50, 101, size + 1)
        )
    demand[0], stops = 0, rng.triangular(3, 6, 25)
    if rng.random() >= settings.window_share:
        return Customers(places, demand, max(demand.max(), math.ceil(stops * demand[1:].mean())))
    away = np.ceil(np.hypot(*(places.data - places.data[0]).T))
    service = np.append(0, np.full(size, rng.choice((50, 150))))
    horizon = math.ceil(2 * away.max() + rng.uniform(6, 40) * 200)
    centre = rng.uniform(away, horizon - away - service)
    half = np.where(
        rng.random(size + 1) < rng.uniform(0.3, 1), horizon * rng.uniform(0.02, 0.15), horizon
    )
    opens, closes = np.floor(centre - half).clip(0), np.ceil(centre + half).clip(None, horizon)
    opens[0], closes[0] = 0, horizon
    capacity = max(demand.max(), math.ceil(2 * stops * demand[1:].mean()))
    return Customers(places, demand, capacity, None, opens, closes, service)
