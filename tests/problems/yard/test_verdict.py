"""The opening of the yard's report, on tallies whose answers are known."""

import json
import math
from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from yards import simulated

import stowline
from stowline import InputError
from stowline.core.evaluator import Occupancy, Period, Tally
from stowline.evaluation.ablation import RuleAblation, ablation_tables
from stowline.evaluation.replay import Replays
from stowline.evaluation.replay_saving import MoveRates
from stowline.evaluation.statistics import Estimate

DAYS = 73  # This is a fifth of a year.
PERIOD = Period(date(2025, 12, 1), date(2026, 2, 12), DAYS)


@pytest.fixture(scope="module")
def real():
    return stowline.evaluate("yard", simulated(slots=300, weeks=2))


def replays(name, role, relocations, housekeeping=0, hours=100.0, days=DAYS):
    """Return a method that makes so many moves a day, for one retrieval a day."""
    costs = np.resize(np.array(relocations, float), days)
    totals = {"crane hours": hours}
    occupancy = Occupancy(0.6, 0.8, "1,000 TEU")
    tally = Tally(np.arange(days), costs, costs + housekeeping, PERIOD, {}, totals, {}, occupancy)
    return Replays(name, role, [[tally]])


def scripted(real, *methods, **rates):
    outcomes = {
        method.name: replace(real.methods["policy"], name=method.name, totals=method.totals)
        for method in methods
    }
    return replace(
        real,
        replays=methods,
        methods=outcomes,
        saving=None,
        solution=None,
        rates=MoveRates(**rates),
    )


def words(comparison):
    return " ".join(str(comparison).split())


def test_a_gain_is_scaled_to_a_year_in_moves_hours_and_money(real):
    methods = replays("policy", "policy", 6), replays("risk", "rule", 8, hours=110)
    comparison = scripted(real, *methods, minutes=3, cost=20, currency="<EUR>")
    yearly = comparison.to_dict()["verdict"]["yearly"]
    assert yearly["moves"] == pytest.approx({"mean": 730, "low": 730, "high": 730})
    assert (yearly["crane_hours"]["mean"], yearly["money"]["mean"]) == pytest.approx((36.5, 14_600))
    text = words(comparison)
    assert text.startswith("The learned policy saves about 730 moves a year")
    assert "15,000 <EUR> a year, at 20 <EUR> a move" in text
    assert "from 1 December 2025 to 12 February 2026 (73 days)" in text
    assert "60% full on average and 80% full at its peak" in text
    assert "made 438 extra moves" in text and "made 584" in text and "or 25%" in text
    assert "scale the scored days up" in text and "estimates" in text
    assert "rounded to two digits" in text
    assert "assumed" not in text and "caution" not in text
    assert "<EUR>" not in comparison.to_html()


def test_the_default_minutes_are_labelled_and_checked_against_the_layouts_cranes(real):
    methods = replays("policy", "policy", 6), replays("risk", "rule", 8, hours=101)
    comparison = scripted(real, *methods)
    assert "24 crane hours a year, at an assumed 2 minutes a move" in words(comparison)
    assert "a smaller saving, of about 5.0 hours a year" in words(comparison)
    assert comparison.verdict.yearly.money is None


@pytest.mark.parametrize(
    ("policy", "days", "outcome", "phrase"),
    [
        (10, DAYS, "loss", "146 more for the policy, or 25%"),
        ([0] * 10 + [16] * 10, DAYS, "not shown", "could be chance"),
        (8, DAYS, "not shown", "no difference"),
        (1, 5, "not shown", "6 scored days or more"),
    ],
)
def test_no_year_is_claimed_without_a_gain(real, policy, days, outcome, phrase):
    methods = replays("policy", "policy", policy, days=days), replays("risk", "rule", 8, days=days)
    comparison = scripted(real, *methods, cost=20)
    assert (comparison.verdict.outcome, comparison.verdict.yearly) == (outcome, None)
    assert phrase in words(comparison)
    assert "a year" not in words(comparison) and "a year" not in comparison.to_html()


def test_housekeeping_counts_against_the_policy_and_in_the_choice_of_the_best_rule(real):
    comparison = scripted(
        real,
        replays("policy", "policy", 2, housekeeping=8),
        replays("risk", "rule", 7, housekeeping=5),
        replays("minmax", "rule", 9),
    )
    assert (comparison.verdict.outcome, comparison.verdict.against) == ("loss", "minmax")
    assert comparison.verdict.moves_saved.mean == pytest.approx(-DAYS)


def test_a_gain_that_comes_from_overflows_says_so(real):
    policy = replays("policy", "policy", 6)
    rule = replays("risk", "rule", 8)
    policy.all_tallies[0].totals.update(relocations=438, overflows=0)
    rule.all_tallies[0].totals.update(relocations=384, overflows=100)
    text = words(scripted(real, policy, rule))
    assert "438 relocations against 384, and 0 overflows against 100" in text
    assert "no crane time saved" in text and "leaves out all work in the overflow area" in text


def test_a_gain_names_a_worse_rule_that_it_does_not_clearly_beat(real):
    erratic = replays("minmax", "rule", [0] * 10 + [20] * 10)
    comparison = scripted(real, replays("policy", "policy", 7), replays("risk", "rule", 8), erratic)
    assert (comparison.verdict.outcome, comparison.verdict.against) == ("gain", "risk")
    assert "Against 'minmax', however, the difference could be chance" in words(comparison)


def test_a_policy_that_failed_has_no_verdict(real):
    failed = Replays("policy", "policy", [], failure="it broke a rule")
    comparison = scripted(real, failed, replays("risk", "rule", 8))
    assert comparison.to_dict()["verdict"] is None
    assert "no saving is claimed" in words(comparison) and "it broke a rule" in words(comparison)


def test_the_page_gives_the_verdict_then_the_picture_then_the_evidence(real):
    page = replace(real, solution=None, notes=["Warning: this flatters it."]).to_html()
    parts = ["<h1>", "flatters", 'class="bars"', "The evidence", "<details>", "Results by week"]
    positions = [page.index(part) for part in parts]
    assert positions == sorted(positions)
    assert all(f"<dt>{name}</dt>" in page for name in real.methods)
    assert "own rules" not in page and "hindsight bound" not in page


def test_the_former_name_of_the_row_with_hindsight_still_finds_it(real):
    assert real.methods["with hindsight"].role == "bound"
    with pytest.raises(KeyError):
        real.methods["no such rule"]


def test_the_command_takes_the_rates(cli):
    small = ["--set", "problem.slots=300", "--set", "problem.weeks=1"]
    rates = ["--move-minutes", "1.5", "--move-cost", "20", "--currency", "EUR"]
    verdict = json.loads(cli("evaluate", "yard", *small, *rates, "--json").out)["verdict"]
    assert (verdict["move_minutes"], verdict["move_cost"], verdict["currency"]) == (1.5, 20, "EUR")


@pytest.mark.parametrize(
    ("problem", "rates", "message"),
    [
        ("yard", {"move_minutes": 0}, "--move-minutes takes"),
        ("yard", {"move_cost": math.nan}, "--move-cost takes"),
        ("yard", {"move_cost": "20"}, "--move-cost takes"),
        ("yard", {"currency": "EUR"}, "so give that too"),
        ("maze", {"move_cost": 20}, "do not apply to maze"),
    ],
)
def test_wrong_rates_are_refused(problem, rates, message):
    with pytest.raises(InputError, match=message):
        stowline.evaluate(problem, instances=1, **rates)


def test_the_ablation_shows_only_real_effects_and_the_users_own_rules():
    ablation = [
        RuleAblation("needed", 0.5, Estimate(10, 8, 12)),
        RuleAblation("lucky", 0.2, Estimate(2.1, 0.1, 4.1)),
        RuleAblation("unused", 0.0, Estimate(0, 0, 0)),
        RuleAblation("mine", 0.3, Estimate(1, -1, 3), is_own=True),
    ]
    [table] = ablation_tables(ablation)
    assert table.rows == [
        ["needed", "50%", "+10.00 ± 2.00"],
        ["mine", "30%", "no effect shown"],
        ["each of 2 other rules", "", "no effect shown"],
    ]
