import functools

import numpy as np
import pytest

import stowline
from stowline import Cities, InputError, problems
from stowline.core.env import Agent
from stowline.core.rng import stream
from stowline.policy.networks import prior_rule
from stowline.problems.tsp.settings import TspSettings
from stowline.routing.distances import full_matrix
from stowline.solving.decoding import costs, play, single_pass
from stowline.thesis.ceiling import known_ceiling

TSP = problems.get("tsp")
FOUR = ("nn", "mr", "nn2", "mr2")


def thesis(**settings):
    return TspSettings(environment="thesis", **settings)


def by_recursion(cities, heuristics):
    """The thesis's rules from its own words, and the best expected tour that they allow."""
    d = full_matrix(cities)

    def best_of(scores):
        return [city for city, score in scores.items() if score >= max(scores.values()) - 1e-9]

    def proposed(name, end, left):
        if name.startswith("mr") and len(left) > 1:
            regrets = {c: min(d[other, c] for other in left - {c}) - d[end, c] for c in left}
            if max(regrets.values()) > 1e-9:
                return best_of(regrets)
        return best_of({c: -d[end, c] for c in left})

    @functools.cache
    def rest(tail, head, left):
        if not left:
            return d[tail, head]
        ends = (
            (name, *((head, tail) if name.endswith("2") else (tail, head))) for name in heuristics
        )
        return min(
            np.mean(
                [
                    d[end, c]
                    + rest(*((other, c) if name.endswith("2") else (c, other)), left - {c})
                    for c in proposed(name, end, left)
                ]
            )
            for name, end, other in ends
        )

    return rest(0, 0, frozenset(range(1, cities.size)))


@pytest.mark.parametrize("heuristics", [("nn",), ("nn", "mr"), FOUR])
def test_the_ceiling_matches_a_plain_recursion(heuristics):
    settings = thesis(cities=10, grid=6, heuristics=heuristics)
    for cities in TSP.simulator.generate(settings, 25, stream(0, "x")):
        assert known_ceiling(cities, settings) == pytest.approx(by_recursion(cities, heuristics))


def test_more_rules_lower_the_ceiling_toward_the_optimum():
    more = (*FOUR, "nn-2nd", "nn2-2nd", "insertion")
    totals = np.zeros(3)
    for cities in TSP.simulator.generate(thesis(cities=12), 20, stream(0, "x")):
        four, seven = (known_ceiling(cities, thesis(heuristics=rules)) for rules in (FOUR, more))
        optimum = stowline.solve("tsp", cities).cost
        assert optimum - 1e-9 <= seven <= four + 1e-9
        totals += optimum, seven, four
    assert totals[0] < totals[2] and totals[1] < totals[2]


def test_a_look_ahead_to_the_end_reaches_the_ceiling_where_nothing_ties():
    settings = thesis(cities=11, real=True, observation="candidates", depth=10)
    instances = TSP.simulator.generate(settings, 30, stream(0, "x"))
    tours = costs(TSP, instances, single_pass(TSP, instances, Agent("x", prior_rule, settings), 0))
    assert tours == pytest.approx([known_ceiling(cities, settings) for cities in instances])


def test_shaping_changes_each_return_by_the_same_constant():
    settings = thesis(observation="candidates", depth=2)
    [cities] = TSP.simulator.generate(settings, 1, stream(0, "x"))
    rng = np.random.default_rng(0)
    env = TSP.simulator.make_env(settings, 8, 0, [cities])
    env.reset(np.arange(8), np.zeros(8, int))
    returns = play(env, lambda env: rng.random((8, 4))).returns
    tours = np.array([TSP.checker.cost(cities, env.order(row)) for row in range(8)])
    assert np.ptp(tours) > 1
    assert np.ptp(returns * env.state.unit + tours) == pytest.approx(0, abs=1e-9)


def test_large_instances_have_no_ceiling_and_no_look_ahead():
    cities = Cities(np.random.default_rng(0).random((201, 2)))
    assert known_ceiling(cities, thesis()) is None
    with pytest.raises(InputError, match="200 cities"):
        TSP.simulator.make_env(thesis(observation="candidates"), 1, 0, [cities])


def test_evaluate_splits_the_gap_and_shows_the_prior_without_the_network(cli, tmp_path):
    small = [
        "--set",
        "problem.cities=12",
        "--set",
        "problem.depth=1",
        "--set",
        "evaluation.instances=5",
    ]
    cli("train", "tsp", "--preset", "four-heuristics", "--out", tmp_path, "--steps", 1, *small)
    [report] = cli("evaluate", "tsp", "--policy", tmp_path, "--instances", 40, "--json").lines
    means = {
        key: part["mean"] for key, part in report["gap_split"].items() if isinstance(part, dict)
    }
    assert means["gap"] == pytest.approx(means["rules"] + means["learning"])
    assert means["lowest"] < means["gap"] < means["highest"] and 0 < means["rules"] < means["gap"]
    assert "policy's prior alone" in [method["name"] for method in report["methods"]]
    assert (
        "no choice among its rules"
        in cli("evaluate", "tsp", "--policy", tmp_path, "--instances", 2).out
    )
