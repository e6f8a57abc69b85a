"""The steered search, on each problem that has one."""

import os
import signal
import threading

import numpy as np
import pytest

import stowline
from stowline import Cities, InputError, problems
from stowline.core.solver import STEERER
from stowline.routing import exact
from stowline.solving import steering
from stowline.solving.local_search import Segment
from stowline.training import folder

SMALL = {
    "tsp": {"cities": 150, "real": True},
    "vrp": {"customers": 60, "most_customers": 60},
    "picking": {"orders": [40, 40]},
}
each = pytest.mark.parametrize("name", SMALL)


def instances(name, count=1):
    return stowline.generate(name, count, settings={"problem": SMALL[name]})


@each
@pytest.mark.parametrize("how", ["policy", "fixed", "uniform", "roulette"])
def test_an_iteration_limit_repeats_exactly_and_improves_on_the_start(name, how):
    one, again = (
        stowline.solve(name, instances(name), iterations=3000, steering=how) for _ in "ab"
    )
    assert one.solution == again.solution and how in one.method
    assert one.cost == pytest.approx(one.trace[-1][1]) and one.cost < one.trace[0][1]
    assert sorted((cost for _, cost in one.trace), reverse=True) == [cost for _, cost in one.trace]


@each
def test_every_setting_keeps_the_searchs_cost_equal_to_the_checkers(name):
    problem = problems.get(name)
    for instance in instances(name, 4):
        search = problem.solver.local_search(instance, 0, np.inf)
        for number, setting in enumerate(search.operator_set.settings, 1):
            search.run(Segment.of(setting, search.unit / number, 100 * number, np.inf))
        assert problem.checker.cost(instance, search.solution()) == pytest.approx(
            search.stats.best_cost
        )


@each
def test_workers_share_instances_or_one_search(name):
    several = instances(name, 3)
    alone, shared = (
        [result.solution for result in stowline.solve_all(name, several, iterations=500, workers=n)]
        for n in (1, 2)
    )
    assert alone == shared
    one, again = (stowline.solve(name, several[0], iterations=500, workers=2) for _ in "ab")
    assert one.feasible and one.solution == again.solution


def test_ctrl_c_gives_the_best_so_far_and_starts_nothing_new(monkeypatch):
    def interrupt(history, rng):
        if len(history.choices) == 2:
            os.kill(os.getpid(), signal.SIGINT)
        return steering.fixed(history, rng)

    if threading.current_thread() is not threading.main_thread():
        pytest.skip("signals reach only the main thread")
    monkeypatch.setitem(steering.RULES, "uniform", interrupt)
    results = stowline.solve_all("tsp", instances("tsp", 2), iterations=16_000, steering="uniform")
    first = next(results)
    assert first.method.endswith("interrupted") and first.cost < first.trace[0][1]
    with pytest.raises(KeyboardInterrupt):
        next(results)


@each
def test_a_steerer_trains_and_resumes_in_mid_search(name, tmp_path):
    settings = {
        "problem": SMALL[name] | {"search_ms": [0.2, 0.4]},
        "ppo": {"envs": 8, "memory": 80, "minibatch": 40},
        "evaluation": {"instances": 2},
    }
    arguments = {"part": STEERER, "settings": settings, "quiet": True}
    policy = stowline.train(name, out=tmp_path / "whole", steps=200, **arguments)
    stowline.train(name, out=tmp_path / "halves", steps=80, **arguments)
    stowline.train(name, out=tmp_path / "halves", steps=200, resume=True, **arguments)
    whole, halves = (folder.load(tmp_path / run).learner["weights"] for run in ("whole", "halves"))
    np.testing.assert_array_equal(whole, halves)
    assert (
        "by the policy"
        in stowline.solve(name, instances(name), policy=policy, iterations=50).method
    )
    assert (
        stowline.solve(name, instances(name), policy=policy, time_limit=0).method
        == "shipped constructor"
    )


def test_evaluate_compares_the_steerings_and_plots_them(tmp_path):
    comparison = stowline.evaluate(
        "vrp", instances("vrp", 3), iterations=300, report=tmp_path / "r.html"
    )
    assert list(comparison.searches) == [f"{name} steering" for name in steering.RULES]
    assert "Cost against time" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize("seed", range(12))
def test_lin_kernighan_finds_small_optima_of_every_kind(seed):
    rng = np.random.default_rng(seed)
    count = 9 + seed // 2
    ends = {"start": 3, "end": 5} if seed % 2 else {}
    if seed % 3:
        cities = Cities(matrix=rng.integers(50, size=(count, count)), **ends)
    else:
        cities = Cities(points=rng.random((count, 2)), **ends)
    tsp = problems.get("tsp")
    search = tsp.solver.local_search(cities, seed, np.inf)
    search.run(Segment.of(search.operator_set.fixed, search.unit, 3000, np.inf))
    optimum = tsp.checker.cost(cities, exact.held_karp(cities))
    assert tsp.checker.cost(cities, search.solution()) == pytest.approx(optimum)
    assert search.stats.best_cost == pytest.approx(optimum)


def test_a_large_grid_and_a_heap_of_one_point_need_no_matrix():
    grid = np.indices((20, 20)).reshape(2, -1).T
    assert stowline.solve("tsp", grid, iterations=3000).cost == pytest.approx(400)
    assert stowline.solve("tsp", np.zeros((300, 2)), iterations=100).cost == 0


def test_a_tour_of_your_own_is_never_made_worse(cli, write, tmp_path):
    [cities] = instances("tsp")
    path = write("a.csv", problems.get("tsp").writer.texts(cities)["generated-1.csv"])
    for suffix in ("tour", "csv"):
        plan = tmp_path / f"plan.{suffix}"
        [good] = cli("solve", "tsp", path, "--iterations", 3000, "--json", "--out", plan).lines
        for effort in (["--iterations", 1], ["--time-limit", 0], ["--rule", "nn"]):
            [again] = cli("solve", "tsp", path, "--plan", plan, "--json", *effort).lines
            assert (again["cost"], again["method"]) == (good["cost"], "your plan")
    with pytest.raises(InputError, match="has 1 twice"):
        stowline.solve("tsp", cities, plan=[0, 1, 1, 2])
