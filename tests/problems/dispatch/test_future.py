"""A decision never sees a later arrival: whatever comes later, the earlier waves stay the same."""

import dataclasses

import numpy as np
import pytest
from dispatch_days import (
    MIXED,
    PLACES,
    VANS,
    WAVES,
    day_of,
    play,
    random_forecast,
    random_orders,
    random_places,
    random_pricer,
)
from msgspec.structs import replace

from stowline import Cities
from stowline.core.env import Agent
from stowline.problems.dispatch.instance import DispatchSettings
from stowline.problems.dispatch.rules import RULES

AGENTS = {**RULES, "pricer": random_pricer()}
PAST = 2  # The days share this many waves.
# Each of these changes how a model is encoded.
UNUSUAL = (
    {"pickup": 2.0},
    {"skills": ["cold"]},
    {"priority": 7},
    {"required": False, "prize": 30.0},
    {"time_windows": [(300.0, 400.0), (500.0, 600.0)]},
    {"release_time": 320.0},
    {"setup_duration": 2.0},
    {"delivery": 1000.0},
)


def days_with_one_past(fleet, has_forecast, changes=None):
    """Return days whose later orders are others, more, none, far away and larger, and unusual."""
    rng = np.random.default_rng(3)
    places = random_places(rng)
    forecast = random_forecast(rng) if has_forecast else None
    past = random_orders(rng, WAVES[:PAST], 9)
    past[::3] = [(replace(order, **changes or {}), known) for order, known in past[::3]]
    later = WAVES[PAST:]
    wider = Cities(np.vstack([places.points, rng.uniform(-10, 50, (10, 2))]))
    elsewhere = random_orders(rng, later, 4, range(PLACES, PLACES + 10))
    unusual = zip(random_orders(rng, later, 4), UNUSUAL, strict=True)
    futures = [
        (places, random_orders(rng, later, 3)),
        (places, random_orders(rng, later, 12)),
        (places, []),
        (wider, [(replace(order, delivery=9.0), known) for order, known in elsewhere]),
        (places, [(replace(order, **change), known) for (order, known), change in unusual]),
    ]
    # The later orders stand on both sides of the others, so that all numbers change.
    return [
        day_of([*future[::2], *past, *future[1::2]], where, fleet, forecast)
        for where, future in futures
    ]


def different_pasts(days, agent):
    """Return how many different decisions of the shared waves the days lead to."""
    seen = set()
    for day in days:
        shown = []

        def scores(env, shown=shown):
            shown.append(env.buffers.obs.tobytes())
            return agent.scores(env)

        solution = play(day, agent._replace(scores=scores))
        seen.add(repr([(shown[wave], solution[wave]) for wave in range(PAST)]))
    return len(seen)


@pytest.mark.parametrize("has_forecast", [True, False], ids=["forecast", "no forecast"])
@pytest.mark.parametrize("fleet", [VANS, MIXED], ids=["one depot", "limited mixed fleet"])
@pytest.mark.parametrize("name", AGENTS)
def test_earlier_waves_do_not_depend_on_later_orders(name, fleet, has_forecast):
    assert different_pasts(days_with_one_past(fleet, has_forecast), AGENTS[name]) == 1


@pytest.mark.parametrize("changes", [*UNUSUAL, {"time_windows": []}], ids=",".join)
def test_nor_do_they_if_some_earlier_orders_are_unusual(changes):
    assert different_pasts(days_with_one_past(MIXED, False, changes), AGENTS["pricer"]) == 1


def test_nor_do_they_if_roads_are_missing():
    rng = np.random.default_rng(1)
    is_missing = rng.random((PLACES + 10, PLACES + 10)) < 0.1
    np.fill_diagonal(is_missing, False)
    days = []
    for day in days_with_one_past(VANS, False):
        points = day.model.places.points
        matrix = np.linalg.norm(points[:, None] - points, axis=2)
        matrix[is_missing[: len(points), : len(points)]] = np.inf
        model = dataclasses.replace(day.model, places=Cities(matrix=matrix))
        days.append(dataclasses.replace(day, model=model))
    assert different_pasts(days, AGENTS["pricer"]) == 1


def test_a_rule_that_cheats_is_found_out():
    def wait_if_much_is_coming(env):
        day = env.days[0]
        coming = (day.day.known > WAVES[PAST - 1].cutoff).sum()
        return np.full(env.buffers.mask.shape, -np.inf if coming > 10 else np.inf)

    cheat = Agent("cheat", wait_if_much_is_coming, DispatchSettings())
    assert different_pasts(days_with_one_past(VANS, False), cheat) == 2
