"""A search is never worse than the single pass or a rule."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

import stowline
from stowline import problems
from stowline.core.solver import SearchLimits
from stowline.problems.relocation import yard_search
from stowline.problems.relocation.instance import Bay
from stowline.solving import incumbent
from stowline.solving.incumbent import PassTimes

CASES = {
    "tsp": ({"cities": 25, "real": True}, {"iterations": 1}),
    "vrp": ({"customers": 40}, {"iterations": 1}),
    "picking": ({"orders": [30, 30], "varied_share": 0.5}, {"iterations": 1}),
    "relocation": ({"crane_share": 0.5}, {"width": 1}),
    "maze": ({}, {}),
}


def best_pass(name, instance):
    results = [stowline.solve(name, instance, time_limit=0)]
    for rule in problems.get(name).rules.built_in:
        results.append(stowline.solve(name, instance, rule=rule))
    return min(result.cost for result in results if result.feasible)


@pytest.mark.parametrize("name", CASES)
def test_the_shortest_search_is_as_good_as_every_pass(name):
    settings, effort = CASES[name]
    for instance in stowline.generate(name, 8, settings={"problem": settings}):
        result = stowline.solve(name, instance, **effort)
        assert result.cost <= best_pass(name, instance) + 1e-9
        assert result.solution == stowline.solve(name, instance, **effort).solution


def test_the_method_and_the_trace_show_a_pass_that_won():
    instances = stowline.generate("picking", 8, settings={"problem": {"orders": [30, 30]}})
    results = stowline.solve_all("picking", instances, iterations=1)
    won = [result for result in results if ", ahead of ruin and recreate" in result.method]
    assert won
    assert all(result.trace[-1][1] == result.cost for result in won)


@pytest.mark.parametrize(
    ("seconds", "catch_up", "expected"),
    [
        (math.inf, 0, ["policy", "look-ahead", "savings", "sweep", "nearest", "regret"]),
        (25, 0, ["policy", "savings", "sweep"]),
        (3, 0, ["savings"]),
        (3, 4, ["policy", "look-ahead"]),
        (1, 4, []),
    ],
)
def test_passes_take_a_small_share_unless_the_search_cannot_catch_up(
    monkeypatch, seconds, catch_up, expected
):
    times = PassTimes(policy=1.0, rule=0.11, catch_up=catch_up)
    made = []

    def clock():
        return sum(
            times.policy if name in ("policy", "look-ahead") else times.rule for name in made
        )

    def make_pass(problem, instance, agent, limits):
        made.append(agent().name)

    monkeypatch.setattr(incumbent, "clock", clock)
    monkeypatch.setattr(incumbent, "_checked_pass", make_pass)
    policy = SimpleNamespace(name="policy")
    limits = SearchLimits(deadline=seconds)
    incumbent.find_incumbent(problems.get("vrp"), None, lambda: policy, times, limits)
    assert made == expected


@pytest.mark.parametrize("num_labels", [10, 1000])
@pytest.mark.parametrize("seed", range(5))
def test_a_beam_without_time_keeps_the_pass_in_every_bay(seed, num_labels):
    rng = np.random.default_rng(seed)
    places = [(bay, row) for bay in range(1, 5) for row in range(1, 7)]
    stacks = [rng.integers(num_labels, size=rng.integers(2, 6)).tolist() for _ in places]
    yard = Bay(stacks, 6, places)
    single = stowline.solve("relocation", yard, time_limit=0)
    answer = yard_search.search(yard, single.solution, None, "", SearchLimits(-math.inf))
    cost = problems.get("relocation").checker.cost(yard, answer.solution)
    # The crane's way between the bays may change a little with their plans.
    assert cost <= (1.002 if num_labels > 10 else 1.05) * single.cost
    assert stowline.solve("relocation", yard, width=1).cost <= single.cost
