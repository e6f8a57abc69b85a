import numpy as np
import pytest
from toy import LampProblem

import stowline
from stowline import InputError, Policy, problems
from stowline.core.env import Space
from stowline.core.rng import stream
from stowline.policy.ops import NUMPY
from stowline.problems.maze.instance import MazeSettings
from stowline.problems.tsp.settings import TspSettings
from stowline.solving.decoding import costs, single_pass
from stowline.solving.solvers import OnlineSolver
from stowline.thesis import selector, specialists
from stowline.training import folder

MAZE = problems.get("maze")
TSP = problems.get("tsp")
SMALL = {"network": {"filters": 8, "units": 32}, "problem": {"size": 4}, "threads": 1}
MAZES = MAZE.simulator.generate(MazeSettings(size=4), 300, stream(0, "x"))


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    root = tmp_path_factory.mktemp("runs")
    stowline.train(
        "maze", out=root / "first", preset="cnn", steps=80_000, settings=SMALL, quiet=True
    )
    arguments = {
        "policy": root / "first",
        "screen": 3000,
        "steps": 80_000,
        "settings": {"threads": 1},
    }
    stowline.specialise("maze", out=root / "pair", quiet=True, **arguments)
    return root


def passes(policy, **arguments):
    return list(stowline.solve_all("maze", MAZES, policy=policy, time_limit=0, **arguments))


def test_running_both_solves_whatever_either_member_solves(runs):
    pair = Policy.load(runs / "pair")
    specialist = Policy("maze", 1, {"constructor": pair.parts["specialist"]})
    first, second, both = (
        np.array([result.feasible for result in passes(policy)])
        for policy in (runs / "first", specialist, pair)
    )
    assert (both == first | second).all() and both.sum() > first.sum()
    assert {result.method for result in passes(pair)} == {"policy", "specialist"}


def test_the_selected_member_answers_alone(runs):
    pair = Policy.load(runs / "pair")
    for member, name in enumerate(("policy", "specialist")):
        pair.parts["selector"].weights["actor.head.bias"][:] = 1e6 * np.eye(2)[member]
        assert {result.method for result in passes(pair, pair="select")} == {name}


def test_evaluate_shows_table_6_1_and_a_control_of_the_same_steps(runs, cli, tmp_path):
    comparison = stowline.evaluate("maze", MAZES, policy=runs / "pair", report=tmp_path / "r.html")
    cells = comparison.to_dict()["overlap"]
    methods = comparison.methods
    assert cells.pop("test") == "Solved"
    assert sum(cells.values()) == pytest.approx(1)
    assert cells["both"] + cells["first only"] == pytest.approx(methods["first alone"].solved.mean)
    assert 1 - cells["neither"] == pytest.approx(methods["policy"].solved.mean)
    assert {"selector", "specialist alone", "one policy, same steps"} < methods.keys()
    first, second, control = (
        folder.load(runs / name) for name in ("first", "pair/specialist", "pair/control")
    )
    kept = first.best.parts["constructor"].record.steps
    assert kept + control.progress.steps == first.progress.steps + second.progress.steps
    done = cli("evaluate", "maze", "--policy", runs / "pair", "--instances", 20, "--pair", "select")
    assert "specialist: yes" in done.out and "run both" in done.out


def test_a_pair_works_wherever_a_policy_does(runs, tmp_path):
    assert stowline.solve("maze", MAZES[0], policy=runs / "pair").optimal
    searched = stowline.solve_all("maze", MAZES[:20], policy=runs / "pair", width=8)
    assert all(
        a.feasible >= b.feasible for a, b in zip(searched, passes(runs / "pair"), strict=False)
    )
    other_size = stowline.solve(
        "maze", np.zeros((9, 9)), start=(0, 0), goal=(8, 8), policy=runs / "pair"
    )
    assert (other_size.method, other_size.cost) == ("bfs", 16)
    again = stowline.train("maze", out=tmp_path, init=runs / "pair", steps=1, quiet=True)
    assert list(again.parts) == ["constructor"]


@pytest.mark.parametrize("name", ["vrp", "relocation", "picking"])
def test_every_problem_takes_a_specialist(name, tmp_path):
    settings = {"ppo": {"envs": 8, "memory": 64}, "evaluation": {"instances": 2}, "threads": 1}
    instances = stowline.generate(name, 6)
    first = stowline.train(
        name, instances, out=tmp_path / "first", steps=1, settings=settings, quiet=True
    )
    pair = stowline.specialise(name, instances, policy=first, out=tmp_path, steps=1, quiet=True)
    methods = stowline.evaluate(name, instances[:2], policy=pair).methods
    assert methods["policy"].cost.mean <= methods["first alone"].cost.mean
    assert stowline.solve(name, instances[0], policy=pair, time_limit=0.01).feasible


def test_specialising_never_overwrites_and_resumes_to_the_same_pair(runs, cli):
    before = (runs / "pair" / "policy.safetensors").read_bytes()
    command = [
        "specialise",
        "maze",
        "--policy",
        runs / "first",
        "--screen",
        3000,
        "--steps",
        80_000,
        "--set",
        "threads=1",
    ]
    assert "--resume" in cli(*command, "--out", runs / "pair").err
    assert "overwrite" in cli(*command, "--out", runs / "first", "--resume").err
    assert (runs / "pair" / "policy.safetensors").read_bytes() == before
    old = Policy.load(runs / "pair").pack()[1]
    assert cli(*command, "--out", runs / "pair", "--resume").status == 0
    for name, weight in Policy.load(runs / "pair").pack()[1].items():
        np.testing.assert_array_equal(weight, old[name])


def test_mining_takes_every_failure_and_nothing_that_is_optimal():
    rule = MAZE.rules.built_in["toward-goal"]
    failed = np.isinf(costs(MAZE, MAZES, single_pass(MAZE, MAZES, rule, 0)))
    assert specialists.mine(MAZE, rule, MAZES, 1e-9, 2) == [
        MAZES[index] for index in np.flatnonzero(failed)
    ]
    with pytest.raises(InputError, match="needs no specialist"):
        specialists.mine(MAZE, Policy.load(MAZE.policies.shipped).agent(MAZE), MAZES, 0.5, 1)


def test_mining_a_cost_takes_the_worst_against_the_best_rule():
    instances = TSP.simulator.generate(TspSettings(), 50, stream(0, "x"))
    agent = TSP.rules.built_in["look-ahead"]._replace(scores=lambda env: -env.buffers.obs[:, :, 7])
    ours, *rules = (
        costs(TSP, instances, single_pass(TSP, instances, method, 0))
        for method in (agent, *TSP.rules.built_in.values())
    )
    worst = sorted(np.argsort(-ours / np.min(rules, 0))[:5])
    assert specialists.mine(TSP, agent, instances, 0.1, 1) == [instances[index] for index in worst]


def test_an_online_problem_only_selects(tmp_path):
    class Online(LampProblem):
        solver = OnlineSolver()

    lamps = Online()
    first = stowline.train(lamps, out=tmp_path / "first", steps=256, quiet=True)
    pair = stowline.specialise(
        lamps, out=tmp_path / "pair", policy=first, screen=100, steps=4096, quiet=True
    )
    methods = stowline.evaluate(lamps, policy=pair).methods
    assert "run both" not in methods
    assert (
        methods["policy"].cost.mean
        == methods["specialist alone"].cost.mean
        < methods["first alone"].cost.mean
    )
    for arguments in ({"pair": "both"}, {"width": 4}):
        with pytest.raises(InputError, match="online"):
            stowline.evaluate(lamps, policy=pair, **arguments)
    with pytest.raises(InputError, match="needs a policy with a specialist"):
        stowline.evaluate(lamps, policy=first, pair="select")


def test_benefit_is_relative_and_counts_a_failure_as_one():
    first, second = np.array([[10, 8], [np.inf, 3], [3, np.inf], [np.inf, np.inf], [0, 0]]).T
    assert selector.benefit(first, second) == pytest.approx([0.2, 1, -1, 0, 0])


@pytest.mark.parametrize("informative", [True, False])
def test_the_selector_chooses_only_where_its_features_are_shown_to_help(informative):
    rng = np.random.default_rng(0)
    features = rng.normal((1000, 0), (100, 1), (4000, 2)).astype(np.float32)
    wins = features[:, 0] > 1050 if informative else rng.random(4000) < 0.3
    space = Space("vector", (2,), ("first", "specialist"), ("a", "b"))
    weights = selector.fit(space, features, np.where(wins, 1.0, -1.0), 0)
    chosen = selector.NETWORK.forward(NUMPY, weights, features, None, False).logits.argmax(1)
    assert (chosen == wins).mean() > 0.97 if informative else not chosen.any()
