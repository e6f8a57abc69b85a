"""The comparison of throughput: known figures from a scripted robot, and then the real planner."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

import stowline
from stowline import InputError, problems
from stowline.api.inputs import player_of
from stowline.core.errors import Infeasible
from stowline.core.results import Answer
from stowline.evaluation import throughput, throughput_report
from stowline.problems.fleet import evaluation
from stowline.problems.fleet.instance import FleetInstance, Floor
from stowline.service import solves
from stowline.service.messages import SolveRequest
from stowline.solving.solvers import OnlineSolver

FLEET = problems.get("fleet")
# One robot shuttles between two cells, and so reaches a goal with every move.
SHUTTLE = FleetInstance("pair", Floor(("..",)), np.array([0]), np.array([1, 0]), 120, False)
PACES = {"policy": 1, "pibt": 4, "lanes": 3, "traffic": 2}
SMALL = {"problem": {"size": 8, "robots": 8, "horizon": 30, "floor": "random"}}


class Scripted(OnlineSolver):
    """Moves the robot in every `pace`-th step, and half as often without the search."""

    timed_step = "step"
    default_seconds = 0.001

    def __init__(self, pace):
        self.pace = pace

    def single_passes(self, problem, instances, agent, seed):
        return [self.play(each, 2 * self.pace(agent.name, seed)) for each in instances]

    def decode(self, problem, instance, agent, limits):
        return self.play(instance, self.pace(agent.name, limits.seed))

    def play(self, instance, pace):
        cell = 0
        letters = ""
        for step in range(instance.horizon):
            is_held = instance.delayed(step)[0] or 1 - cell in instance.blocked(step)
            if is_held or (step + 1) % pace:
                letters += "W"
            else:
                letters += "><"[cell]
                cell = 1 - cell
        return Answer([letters], "scripted", setup_seconds=4.0)


def scripted(pace=lambda name, seed: PACES[name], source=SHUTTLE, **options):
    problem = type(FLEET)()
    problem.solver = Scripted(pace)
    return stowline.evaluate(problem, source, **options)


def test_every_method_plays_with_the_search_and_without():
    comparison = scripted()
    lines = {
        name: (method.goals_per_step.mean, method.longest_wait)
        for name, method in comparison.methods.items()
    }
    expected = {f"{name} + search": (1 / pace, pace) for name, pace in PACES.items()}
    expected |= {name: (0.5 / pace, 2 * pace) for name, pace in PACES.items()}
    assert lines == {name: pytest.approx(line) for name, line in expected.items()}
    assert comparison.methods["pibt"].goals_versus_policy == (-75, -75, -75)
    assert comparison.best_rule.name == "traffic + search"
    text = comparison.describe()
    assert text.caption == "fleet: pair with 1 robot, a search of 1 ms a step, seeds 0 to 4"
    assert text.findings[0] == (
        "The policy reaches 100.0% more goals than the best rule, traffic, with a 95% interval of "
        "100.0% to 100.0%. That is 1.00 goals a step against 0.50."
    )
    assert "the planner's seeds" in text.legend
    assert comparison.to_frame().loc["pibt + search", "goals_per_step_low"] == 0.25


def test_no_time_means_no_search():
    assert list(scripted(step_ms=0).methods) == list(PACES)


@pytest.mark.parametrize(
    ("paces", "verdict", "words"),
    [
        ([4, 4, 4], "loss", "reaches 50.0% fewer goals than the best rule, traffic"),
        ([1, 2, 2], "not shown", "includes zero"),
        ([1], "not shown", "one run is too few to tell"),
    ],
)
def test_the_verdict_claims_no_more_than_the_runs_show(paces, verdict, words):
    def pace(name, seed):
        return paces[seed] if name == "policy" else PACES[name]

    comparison = scripted(pace, seeds=len(paces))
    assert comparison.gains[0].verdict == verdict
    assert words in comparison.describe().findings[0]


def test_robots_that_never_move_give_no_percentage_but_a_warning():
    comparison = scripted(lambda name, seed: 1000)
    assert "no rule reaches any goal" in str(comparison)
    assert "reached no goal for 120 of the 120 steps" in throughput_report.notes(comparison)[-1]
    json.dumps(comparison.to_dict(), allow_nan=False)


def test_the_time_of_a_step_leaves_out_the_set_up(monkeypatch):
    ticks = iter(range(0, 10_000, 10))
    monkeypatch.setattr(throughput, "clock", lambda: next(ticks))
    assert scripted().methods["policy"].decision_seconds == pytest.approx((10 - 4) / 120)


def test_a_refused_run_ends_the_comparison():
    with pytest.raises(Infeasible, match=r"policy \+ search is not feasible on pair"):
        scripted(source=replace(SHUTTLE, service_time=1))


def test_the_disturbed_runs_lose_the_failed_moves():
    calm, delayed, _, _ = scripted().to_dict()["disturbances"]
    failures = sum(replace(SHUTTLE, delay=0.05).delayed(step)[0] for step in range(120))
    assert calm["goals_per_step"] == {"policy + search": 1, "traffic + search": 0.5}
    assert failures and delayed["goals_per_step"]["policy + search"] == (120 - failures) / 120


def test_disturbances_come_on_top_of_an_instances_own():
    own = replace(SHUTTLE, floor=Floor(("." * 200,)), delay=0.2, blockages=np.array([[9, 0, 5]]))
    delayed, blocked, both = evaluation.disturbances(own, 0).values()
    assert delayed.delay == both.delay == pytest.approx(0.24) and blocked.delay == 0.2
    assert len(delayed.blockages) == 1 < len(blocked.blockages) == len(both.blockages)


def test_the_usual_sizes_fit_the_floor():
    crowd = replace(SHUTTLE, floor=Floor(("." * 12,)), starts=np.arange(8))
    assert evaluation.usual_sizes(crowd) == [2, 4, 6, 8, 10]


def test_training_on_the_floor_is_declared(monkeypatch):
    assert throughput_report.notes(scripted()) == ["The policy was not trained on this floor."]
    player = type(player_of(FLEET, None, None))
    agent = player_of(FLEET, None, None).agent()
    counts = {SHUTTLE.floor.fingerprint(): ((0, 1), (1, 1))}
    trained = agent._replace(settings=type(agent.settings)(goal_counts=counts))
    monkeypatch.setattr(player, "agent", lambda self: trained)
    comparison = scripted()
    assert comparison.trained_on == ["pair"]
    assert "The policy was trained on this floor" in throughput_report.notes(comparison)[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fleet_sizes": "1,x"}, "takes numbers of robots"),
        ({"fleet_sizes": [0]}, "takes numbers of robots"),
        ({"fleet_sizes": [3]}, "3 robots do not fit"),
        ({"seeds": 0}, "--seeds lies between"),
        ({"seeds": 2, "source": [SHUTTLE, SHUTTLE]}, "applies to a single instance"),
    ],
)
def test_wrong_options_are_refused_before_any_play(options, message):
    with pytest.raises(InputError, match=message):
        scripted(pace=None, **options)


def test_other_problems_have_no_fleet_sizes():
    maze = stowline.read("maze", np.zeros((2, 2)), start=(0, 0), goal=(1, 1))
    with pytest.raises(InputError, match="do not apply to maze"):
        stowline.evaluate("maze", maze, fleet_sizes="auto")


def test_the_real_planner_repeats_and_sizes_a_fleet(cli):
    words = ["evaluate", "fleet", "--instances", 2, "--iterations", 3, "--fleet-sizes", "6,2"]
    for name, value in SMALL["problem"].items():
        words += ["--set", f"problem.{name}={value}"]
    [first], [second] = (cli(*words, "--json").lines for _ in range(2))
    assert [size["robots"] for size in first["fleet_sizes"]] == [2, 6]
    for key in ("instances", "gains", "disturbances", "fleet_sizes"):
        assert first[key] == second[key]


def test_an_own_rule_joins_the_comparison():
    @stowline.rule("fleet")
    def level(edges):
        return np.ones(len(edges.row))

    comparison = stowline.evaluate("fleet", SHUTTLE, rules=level, iterations=1, seeds=1)
    for name in ("level", "level + search"):
        assert comparison.methods[name].goals_per_step.mean == 1


def test_the_service_gives_a_step_a_millisecond_by_default():
    body = {"text": "...\n...\n", "options": {"robots": 2, "horizon": 40}}
    assert solves.answer("fleet", SolveRequest(**body), None).status == 200
    refusal = solves.answer("fleet", SolveRequest(**body, step_ms=1000), None)
    assert b"40 steps may take 30 s in all; lower step_ms" in refusal.body


def test_the_report_opens_with_the_verdict_and_keeps_a_users_text_as_text(tmp_path):
    name = r"</script><b>$\x$"
    [instance] = stowline.generate("fleet", settings=SMALL)
    path = tmp_path / "report.html"
    source = replace(instance, name=name)
    stowline.evaluate("fleet", source, step_ms=0, seeds=2, fleet_sizes=[2, 4], report=path)
    page = path.read_text()
    assert name not in page and "&lt;/script&gt;&lt;b&gt;" in page
    assert not re.search(r"https?:|(src|href)=\"(?!data:)", page)
    parts = ["the best rule", "<canvas", "Where robots wait", "learned directions", "The evidence"]
    assert sorted(parts, key=page.index) == parts
    assert page.count(throughput_report.ABOUT_SIZES) == 1
    calm, disturbed = json.loads(re.search(r'id="scenes">(.*?)</script>', page)[1])
    assert (calm["steps"], len(calm["actions"]), calm["blockages"]) == (30, 2, [])
    assert disturbed["rows"] == list(instance.floor.rows)
