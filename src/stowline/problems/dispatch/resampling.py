"""Further days to train on, drawn from the orders of a user's days."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from stowline.problems.dispatch import history, patterns
from stowline.problems.dispatch.instance import Day

# All drawn days share one matrix of travel times, which has about this many places.
MAX_PLACES = 4000
# A day takes at most this share of the orders that it is drawn from, so that days differ.
MAX_SHARE = 0.9


def resample(days: Sequence[Day], count: int, rng: np.random.Generator) -> list[Day]:
    """Return days whose orders each keep their place, time known, window and load.

    Some of the given days are a drawn day's forecast, and its orders come from the others, since a
    policy must not learn that the forecast comes true. Each is as busy as one of those others.
    """
    days = _pool(days)
    latest = days[-1]
    orders = [order for day in days for order in history.orders_of(day)]
    model = history.with_orders(latest.model, orders)
    # Ids may repeat from day to day, and must differ from those of the depots.
    clients = [replace(client, id=f"order {index}") for index, client in enumerate(model.clients)]
    known = np.concatenate([day.known for day in days])
    day_of = np.repeat(np.arange(len(days)), [day.size for day in days])
    samples = [patterns.sample_of(day) for day in days]
    drawn = []
    for number in range(1, count + 1):
        shuffled = rng.permutation(len(days))
        chosen = patterns.choose([samples[index] for index in shuffled[: len(days) // 2]], None)
        others = [index for index in shuffled if not any(samples[index] is own for own in chosen)]
        candidates = np.flatnonzero(np.isin(day_of, others))
        size = min(days[rng.choice(others)].size, max(1, int(MAX_SHARE * len(candidates))))
        picked = rng.choice(candidates, size, replace=False)
        own = dataclasses.replace(model, clients=[clients[index] for index in picked])
        own, forecast = patterns.forecast_of(chosen, own)
        drawn.append(Day(own, known[picked], latest.waves, forecast, f"resampled-{number}"))
    return drawn


def _pool(days: Sequence[Day]) -> list[Day]:
    """Return the latest days that can share the places and the fleet of the last."""
    model = days[-1].model
    if history.has_matrices(model):
        ids = list(model.places.ids)
        return [
            day for day in days if list(day.model.places.ids) == ids and _is_like(day, days[-1])
        ]
    pool: list[Day] = []
    points: set[history.Point] = set()
    for day in reversed(days):
        if _is_like(day, days[-1]):
            points.update(order.point for order in history.orders_of(day))
            if len(points) > MAX_PLACES and len(pool) > 1:
                break
            pool.append(day)
    return pool[::-1]


def _is_like(day: Day, other: Day) -> bool:
    has_same_loads = day.model.num_load_dimensions == other.model.num_load_dimensions
    return has_same_loads and history.operation_of(day.model) == history.operation_of(other.model)
