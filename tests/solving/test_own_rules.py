from pathlib import Path

import numba
import numpy as np
import pytest
from yards import block, layout, time_at

import stowline
from stowline import Container, InputError, LiveYard
from stowline.core import user_rules

RULES = Path(__file__).parents[2] / "examples" / "rules.py"
SMALL = {
    "maze": ("no_turning_back", {"size": 5}),
    "tsp": ("outside_in", {"cities": 12}),
    "vrp": ("far_first", {"customers": 25, "most_customers": 25}),
    "yard": ("decking", {"slots": 300, "weeks": 1.5}),
    "relocation": ("tightest", {"stacks": [14, 16], "height": [3, 4], "crane_share": 0}),
    "picking": ("fill_cheaply", {"orders": [12, 12]}),
}


def untrained(name, out, **arguments):
    """A learning rate of 0 leaves the network where it starts."""
    ppo = {"envs": 8, "memory": 64, "learning_rate": 0}
    settings = {"problem": SMALL[name][1], "ppo": ppo, "evaluation": {"instances": 2}, "threads": 1}
    return stowline.train(
        name, out=out, steps=1, settings=settings, rules=RULES, quiet=True, **arguments
    )


def test_the_sample_file_has_a_rule_for_every_problem():
    covered = {rule.problem for rule in user_rules.load(RULES)}
    assert covered == {*SMALL, "dispatch", "fleet"}


def test_the_sample_rule_for_a_fleet_brings_robots_to_their_goals():
    options = {"robots": 20, "horizon": 60, "time_limit": 0, "rules": RULES}
    result = stowline.solve(
        "fleet", RULES.parent / "floor.txt", rule="against_the_stream", **options
    )
    assert result.feasible
    assert result.details["goals"] > 0


@pytest.mark.parametrize("name", SMALL)
def test_a_rule_is_a_baseline_a_proposer_and_the_level_to_start_from(name, tmp_path):
    rule = SMALL[name][0]
    policy = untrained(name, tmp_path, start_from=rule)
    comparison = stowline.evaluate(name, policy=policy, instances=2, rules=RULES)
    assert comparison.methods[rule].role == "rule"
    assert {row.rule: row.agreement for row in comparison.ablation}[rule] == 1
    assert rule in policy.parts["constructor"].record.config["problem"]["own"]
    if name in ("maze", "relocation", "yard"):  # elsewhere a proposal is improved, or planned anew
        ours, theirs = (comparison.methods[method].cost for method in ("policy", rule))
        assert (ours and ours.mean) == (theirs and theirs.mean)


def test_the_file_names_its_rules_and_holds_no_code(tmp_path, monkeypatch, cli):
    untrained("relocation", tmp_path)
    assert b"move.earliest" not in (tmp_path / "policy.safetensors").read_bytes()
    monkeypatch.setattr(user_rules, "_known", {})
    done = cli("evaluate", "relocation", "--policy", tmp_path, "--instances", 2)
    assert done.status == 2 and "needs your relocation rule 'tightest'" in done.err
    done = cli("evaluate", "relocation", "--policy", tmp_path, "--instances", 2, "--rules", RULES)
    assert "the policy agrees" in done.out


def test_a_compiled_copy_of_minmax_is_minmax_and_so_is_a_plain_one():
    bays = stowline.generate("relocation", 20)
    [compiled] = (rule for rule in user_rules.load(RULES) if rule.name == "tightest")
    plain = stowline.rule("relocation", "plain")(compiled.function.py_func)
    plans = [
        [
            result.solution
            for result in stowline.solve_all("relocation", bays, rule=name, rules=[compiled, plain])
        ]
        for name in ("minmax", "tightest", "plain")
    ]
    assert plans[0] == plans[1] == plans[2]


def test_a_rule_knows_cities_by_their_place_in_a_large_file():
    in_order = stowline.rule("tsp", "in-order")(numba.njit(lambda moves: -moves.city))
    points = np.random.default_rng(0).random((250, 2))
    assert stowline.solve("tsp", points, rule="in-order", rules=in_order).solution == list(
        range(250)
    )


def scribble(moves):
    moves.height[0] = 0


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (
            lambda moves: 1 / 0,
            r"test_own_rules.py, line \d+: the rule 'bad' raised ZeroDivisionError",
        ),
        (lambda moves: moves.heigth, "'bad' raised AttributeError"),
        (scribble, "'bad' raised ValueError.*read-only"),
        (lambda moves: len(moves), "'bad' picked an illegal move"),
        (lambda moves: -1, "'bad' picked an illegal move"),
        (lambda moves: None, "'bad' picked an illegal move"),
        (lambda moves: moves.height * np.nan, "'bad' picked an illegal move"),
        (numba.njit(lambda moves: 99), "'bad' picked an illegal move"),
        (numba.njit(lambda moves: 1 // (len(moves) - 2)), "'bad' raised an exception"),
        (
            numba.njit(lambda moves: moves.heigth),
            "'bad' does not compile. Moves have stack, height",
        ),
    ],
)
def test_a_faulty_rule_is_named(function, message):
    bad = stowline.rule("relocation", "bad")(function)
    with pytest.raises(InputError, match=message):
        stowline.solve("relocation", [[1, 2], [3], []], rule="bad", rules=bad)


def test_a_faulty_file_names_its_line(write):
    for text, message in (
        ("x = 1\nimport nothing_here\n", "line 2: ModuleNotFound"),
        ("def (\n", "line 1: SyntaxError"),
        ("x = 1\n", "no function marked"),
    ):
        with pytest.raises(InputError, match=message):
            stowline.solve("relocation", [[1]], rules=write("r.py", text))


def test_dropping_the_only_good_rule_costs_and_dropping_a_bad_one_does_not(tmp_path):
    settings = {
        "problem": {
            "customers": 40,
            "most_customers": 40,
            "heuristics": ["savings", "nearest"],
            "rounds": 1,
        },
        "evaluation": {"instances": 2},
    }
    policy = stowline.train("vrp", out=tmp_path, steps=1, settings=settings, quiet=True)
    instances = stowline.generate("vrp", 5)
    found = {
        row.rule: row
        for row in stowline.evaluate(
            "vrp", instances, policy=policy, report=tmp_path / "r.html"
        ).ablation
    }
    assert (
        found["savings"].agreement,
        found["nearest"].agreement,
        found["nearest"].dropped.mean,
    ) == (1, 0, 0)
    assert "the policy agrees" in (tmp_path / "r.html").read_text()
    dropped = {
        row.rule: row.dropped.mean
        for row in stowline.evaluate("tsp", instances=50, rules=RULES).ablation
    }
    assert max(dropped.values()) > 0


def test_a_live_yard_follows_the_rule_that_its_policy_started_from(tmp_path):
    yard = LiveYard(layout(block(rows=3)), untrained("yard", tmp_path, start_from="decking"))
    booked = {"outbound_mode": "vessel", "outbound_visit": "V", "planned_departure": time_at(50)}
    yard.place(Container("light", weight_kg=5000, **booked), ("A", 1, 2), time_at(0))
    heavy = Container("heavy", weight_kg=25_000, **booked)
    for offered in (None, [("A", 1, 1), ("A", 1, 2)]):
        assert yard.advise(heavy, time_at(1), offered)[0].slot == ("A", 1, 2, 2)
