"""Random instances, varied in the ways that Uchoa and others (2017) and Solomon (1987) describe."""

import math

import numpy as np

from stowline.problems.vrp.instance import Customers, VrpSettings
from stowline.routing.cities import Cities
from stowline.routing.generator import random_points

SIDE = 1000  # Places lie on whole coordinates in a square of this side.
DEMAND_RANGES = ((1, 1), (1, 10), (5, 10), (1, 100), (50, 100))
MIXED_DEMAND_SHARE = 0.15  # This share of the instances has many small demands and a few large.


def generate(settings: VrpSettings, count: int, rng: np.random.Generator) -> list[Customers]:
    """Return `count` instances, whose sizes are log-uniform over the settings' range."""
    fewest = settings.customers
    most = max(fewest, settings.most_customers or fewest)
    instances = []
    for number in range(1, count + 1):
        num_customers = round(math.exp(rng.uniform(math.log(fewest), math.log(most))))
        places = _places(num_customers + 1, f"generated-{number}", rng)
        demand = _demands(places.size, rng)
        route_size = rng.triangular(3, 6, 25)
        if rng.random() < settings.window_share:
            # The vehicles are twice as large, so that the windows are what limits a route.
            instances.append(_with_windows(places, demand, _capacity(demand, 2 * route_size), rng))
        else:
            instances.append(Customers(places, demand, _capacity(demand, route_size)))
    return instances


def _places(size: int, name: str, rng: np.random.Generator) -> Cities:
    """Return places with the depot in the centre, in a corner or anywhere."""
    points = random_points(size, rng)
    depot_choices = ((0.5, 0.5), (0, 0), rng.random(2))
    points[0] = depot_choices[rng.integers(len(depot_choices))]
    return Cities((SIDE * points).round(), metric="EUC_2D", ids=range(1, size + 1), name=name)


def _demands(size: int, rng: np.random.Generator) -> np.ndarray:
    least, most = DEMAND_RANGES[rng.integers(len(DEMAND_RANGES))]
    demand = rng.integers(least, most, size, endpoint=True)
    if rng.random() < MIXED_DEMAND_SHARE:
        is_small = rng.random(size) < 0.85
        demand = np.where(is_small, demand // 10 + 1, rng.integers(50, 101, size))
    demand[0] = 0
    return demand


def _capacity(demand: np.ndarray, route_size: float) -> float:
    """Return a capacity for `route_size` customers on average, which also fits the largest."""
    return max(demand.max(), math.ceil(route_size * demand[1:].mean()))


def _with_windows(
    places: Cities, demand: np.ndarray, capacity: float, rng: np.random.Generator
) -> Customers:
    """Return an instance with windows, each of which a vehicle of its own can keep."""
    from_depot = np.ceil(np.hypot(*(places.data - places.data[0]).T))
    service = np.append(0, np.full(places.size - 1, rng.choice((50, 150))))
    horizon = math.ceil(2 * from_depot.max() + rng.uniform(6, 40) * 200)
    centre = rng.uniform(from_depot, horizon - from_depot - service)
    has_window = rng.random(places.size) < rng.uniform(0.3, 1)
    half_width = np.where(has_window, horizon * rng.uniform(0.02, 0.15), horizon)
    opens = np.floor(centre - half_width).clip(0)
    closes = np.ceil(centre + half_width).clip(None, horizon)
    opens[0] = 0
    closes[0] = horizon
    return Customers(places, demand, capacity, opens=opens, closes=closes, service=service)
