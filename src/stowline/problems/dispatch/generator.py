"""Random days, like those of a supermarket that delivers to homes.

A region has towns of unequal size, some countryside between them, and a depot. Most regions have
the slots, loads and pace of orders of a grocer. A minority differs in each of these respects, so
that a policy also meets the days of other trades. Lengths are in kilometres and times in seconds.
"""

import math
from dataclasses import replace

import numpy as np

from stowline.problems.dispatch.instance import Day, DispatchSettings
from stowline.problems.dispatch.io.contest import DRAWS, HOUR, Catalogue, Contest
from stowline.routing.cities import Cities

DAYS_PER_REGION = 4
UNUSUAL_SHARE = 0.1  # This share of the regions differs from a grocer's in any one respect.
MINUTE = 60


def generate(settings: DispatchSettings, count: int, rng: np.random.Generator) -> list[Day]:
    """Return `count` days. The regions take turns, so that neighbours are from different ones."""
    num_regions = max(math.ceil(count / DAYS_PER_REGION), min(count, DAYS_PER_REGION))
    regions = [Contest(random_region(settings, rng)) for _ in range(num_regions)]
    days = (regions[index % num_regions].day(rng.integers(2**31)) for index in range(count))
    return [replace(day, name=f"generated-{number}") for number, day in enumerate(days, 1)]


def random_region(settings: DispatchSettings, rng: np.random.Generator) -> Catalogue:
    """Return a depot and the customers that its orders are drawn from."""
    size = int(rng.integers(200, 401))
    radius = _log_uniform(9, 65, rng)
    points = np.vstack([_depot(radius, rng), _homes(size, radius, rng)])
    places = Cities(points, _travel_times(points, rng), name="generated")
    opens, closes = _slots(size, rng)
    depot_closes = max(closes.max() + rng.uniform(0.5, 2) * HOUR, rng.uniform(11, 13) * HOUR)
    capacity = round(_log_uniform(110, 205, rng))
    demand = _demands(size, capacity, rng)
    service = _service_times(size, radius, rng)
    draws = int(rng.integers(20, 201)) if rng.random() < 2 * UNUSUAL_SHARE else DRAWS
    return Catalogue(
        places,
        demand=np.append(0, demand),
        opens=np.append(0, opens),
        closes=np.append(round(depot_closes), closes),
        service=np.append(0, service),
        capacity=float(capacity),
        draws=settings.orders_per_hour or draws,
    )


def _homes(size: int, radius: float, rng: np.random.Generator) -> np.ndarray:
    """Return (size, 2) points in an oblong area around the origin."""
    stretch = rng.uniform(1, 1.6)
    axes = radius * np.array([stretch, 1 / stretch])
    num_towns = round(_log_uniform(6, 50, rng))
    shares = rng.dirichlet(np.full(num_towns, rng.uniform(0.6, 2)))
    widths = radius * rng.uniform(0.15, 0.45) * np.sqrt(shares)
    town = rng.choice(num_towns, size, p=shares)
    centres = axes * _in_disc(num_towns, rng)
    in_town = centres[town] + widths[town, None] * rng.normal(size=(size, 2))
    is_rural = rng.random((size, 1)) < rng.uniform(0.02, 0.3)
    return np.where(is_rural, axes * _in_disc(size, rng), in_town)


def _depot(radius: float, rng: np.random.Generator) -> np.ndarray:
    """Return a point that is often far outside a small region, and inside a large one."""
    is_central = rng.random() < radius / 120
    distance = rng.uniform(0, radius / 2) if is_central else rng.uniform(15, 42 - radius / 3)
    return distance * _directions(1, rng)


def _travel_times(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return whole seconds. Long legs are faster, and every leg takes time to begin and to end.

    A concave function of the distance keeps the triangle inequality, and so do the times that
    belong to a leg's ends. Only the slight noise can break it.
    """
    size = len(points)
    x, y = points.T
    distance = np.hypot(x[:, None] - x, y[:, None] - y)
    # The first factor is the time for ten kilometres.
    driving = rng.uniform(900, 1050) * (distance / 10) ** rng.uniform(0.7, 0.9)
    driving *= rng.uniform(0.96, 1.04, (size, size))
    access = rng.uniform(4, 28)
    leaving = rng.exponential(access, (size, 1))
    arriving = rng.exponential(access, size)
    times = np.ceil(leaving + driving + arriving)
    np.fill_diagonal(times, 0)
    return times


def _slots(size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return when each customer's window opens and closes. It is one of the region's slots."""
    first = rng.choice([0.5, 1.5, 2.5, 3.5], p=[0.05, 0.55, 0.3, 0.1]) - rng.choice([0, 0.25, 0.5])
    last = rng.integers(9, 14) if _is_unusual(rng) else rng.choice([6, 7, 8], p=[0.45, 0.35, 0.2])
    starts = np.arange(first, last + 0.75)
    # Where late slots are on offer, fewer customers choose them.
    popularity = rng.gamma(6, size=len(starts)) * np.where(starts > max(6.5, last - 1.5), 0.4, 1)
    opens = rng.choice(starts, size, p=popularity / popularity.sum())
    width = rng.choice([1, 1.5, 3, 4]) if _is_unusual(rng) else rng.uniform(1.8, 2.25)
    closes = opens + width + (rng.random(size) < rng.uniform(0, 0.3))

    # Some customers accept a delivery in most of the day, or at any time in its second half.
    wide_share = rng.uniform(0.4, 1) if _is_unusual(rng) else rng.uniform(0.05, 0.28)
    is_wide = rng.random(size) < wide_share
    is_late = rng.random(size) < rng.uniform(0, 0.3)
    wide_opens = np.where(is_late, starts[len(starts) // 2], first + rng.choice([0.5, 1, 1.5]))
    wide_closes = np.where(is_late, last + rng.uniform(2.5, 4), max(8, last) + rng.uniform(0, 1.5))
    opens = np.where(is_wide, wide_opens, opens)
    closes = np.where(is_wide, wide_closes, closes)
    return np.round(HOUR * opens), np.round(HOUR * closes)


def _demands(size: int, capacity: int, rng: np.random.Generator) -> np.ndarray:
    """Return whole numbers of crates, of which a few are several times the usual."""
    median = _log_uniform(1.5, 25, rng) if _is_unusual(rng) else rng.uniform(5, 6.5)
    crates = median * rng.lognormal(0, rng.uniform(0.3, 0.55), size)
    return crates.round().clip(1, capacity).astype(np.int64)


def _service_times(size: int, radius: float, rng: np.random.Generator) -> np.ndarray:
    """Return whole minutes as seconds. A stop takes longer where homes are close together."""
    usual = rng.uniform(7.5, 11) * (22 / radius) ** 0.2
    median = rng.uniform(1, 6) if _is_unusual(rng) else usual
    minutes = median * rng.lognormal(0, rng.uniform(0.28, 0.45), size)
    return MINUTE * minutes.round().clip(1)


def _is_unusual(rng: np.random.Generator) -> bool:
    return rng.random() < UNUSUAL_SHARE


def _log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return low * (high / low) ** rng.random()


def _directions(count: int, rng: np.random.Generator) -> np.ndarray:
    angles = rng.uniform(0, 2 * np.pi, count)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _in_disc(count: int, rng: np.random.Generator) -> np.ndarray:
    return np.sqrt(rng.random((count, 1))) * _directions(count, rng)
