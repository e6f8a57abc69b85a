"""The opening of a comparison, and tables whose percentages follow from the means beside them."""

import json
from dataclasses import replace
from datetime import date

import numpy as np
import pytest

import stowline
from stowline import Bay, Cities, Result, problems
from stowline.evaluation import figures, report
from stowline.evaluation.ablation import RuleAblation
from stowline.evaluation.comparison import Comparison, Trial
from stowline.evaluation.savings import yearly_sentences
from stowline.evaluation.statistics import Estimate, percent_of_means
from stowline.policy.file import Policy
from stowline.solving.options import SolveOptions

RELOCATION = problems.get("relocation")
POLICY = Policy.load(RELOCATION.policies.shipped)
ROLES = {"policy": "policy", "exact": "reference", "guided": "search", "plain": "search"}


def comparison_of(crane_bays=0, **costs):
    """Return a comparison of bays with these costs, in which None stands for a failure."""
    count = len(costs["policy"])
    bays = [
        Bay([[1]], places=[(1, 1)] if index < crane_bays else (), name=f"bay{index}")
        for index in range(count)
    ]
    trials = []
    for name, values in costs.items():
        results = [
            Result("bay", cost, cost is not None, 0.0, name, None, optimal=name == "exact")
            for cost in values
        ]
        trials.append(Trial(name, ROLES.get(name, "rule"), results, seconds=1.0))
    options = SolveOptions(width=8) if "guided" in costs else None
    return Comparison(RELOCATION, POLICY, bays, "the given data", 0, trials, search_options=options)


def row_of(table, name):
    [row] = (row for row in table.rows if row[0] == name)
    return dict(zip(table.header, row, strict=True))


def test_a_percentage_is_that_of_the_means_beside_it():
    # The mean of the two ratios says that the rule costs 45% more, although it costs less.
    comparison = comparison_of(policy=[10, 990], rule=[20, 880], exact=[5, 795])
    [table] = comparison.describe().tables
    row = row_of(table, "rule")
    assert (row_of(table, "policy")["cost"], row["cost"]) == ("500.00", "450.00")
    assert row["vs policy %"].startswith("-10.00 ±")
    assert row["gap %"].startswith("12.50 ±")
    method = comparison.to_dict()["methods"][1]
    assert method["total_versus_policy"]["mean"] == pytest.approx(-10)
    assert method["versus_policy"]["mean"] == pytest.approx(100 * (1 - 110 / 990) / 2)


def test_the_best_rule_is_the_one_with_the_lowest_mean():
    comparison = comparison_of(policy=[10, 990], small=[5, 990], large=[20, 880])
    assert comparison.best_rule.name == "large"


def test_a_row_that_rests_on_fewer_instances_shows_what_it_is_compared_with():
    comparison = comparison_of(policy=[10, 990], rule=[20, None], exact=[8, 792])
    costs, gaps = comparison.describe().tables
    row = row_of(costs, "rule")
    assert (row["cost"], row["policy's cost"], row["vs policy %"]) == ("20.00", "10.00", "+100.00")
    row = row_of(gaps, "rule")
    assert (row["cost"], row["optimum"], row["gap %"]) == ("20.00", "8.000", "150.00")
    assert (
        "solves 100%, and the best rule, rule, solves 50.00%" in comparison.describe().findings[0]
    )


def test_costs_in_different_units_are_never_added_up():
    comparison = comparison_of(crane_bays=1, policy=[3000, 9, 11], rule=[3300, 11, 13])
    relocations, seconds, _ = comparison.describe().tables
    assert relocations.header[0] == "2 bays costed in relocations"
    assert row_of(relocations, "rule")["cost"] == "12.00"
    assert row_of(seconds, "rule")["cost"] == "3,300.00"
    savings = comparison.to_dict()["savings"]
    assert [(each["unit"], each["saved"]["mean"]) for each in savings] == [
        ("relocations", 2),
        ("crane seconds", 300),
    ]


def test_a_higher_negative_cost_is_a_positive_percentage():
    assert percent_of_means(np.array([-9.0]), np.array([-10.0])).mean == pytest.approx(10)


@pytest.mark.parametrize(
    ("costs", "verdict", "words"),
    [
        (
            [90, 91, 89],
            "gain",
            "10.0 relocations a bay (10.0%), with a 95% interval of 7.52 to 12.5 relocations",
        ),
        ([110, 111, 109], "loss", "costs 10.0 relocations a bay more"),
        ([80, 110, 95], "not shown", "No gain is shown."),
        ([100, 100 + 1e-12], "not shown", "costs the same"),
        ([50], "not shown", "one bay is too few"),
    ],
)
def test_the_verdict_is_in_the_problems_unit_and_claims_no_more_than_is_shown(
    costs, verdict, words
):
    comparison = comparison_of(policy=costs, rule=[100] * len(costs))
    headline, compared = comparison.describe().findings
    assert words in headline
    assert "of yours (bay0" in compared
    [saving] = json.loads(json.dumps(comparison.to_dict(), allow_nan=False))["savings"]
    assert saving["verdict"] == verdict


@pytest.mark.parametrize(
    ("plain", "opening"),
    [
        ([81, 80, 79], "The gain comes from the search, and none is shown to come from learning."),
        ([82, 83, 81], "Most of the gain comes from the search"),
        ([98, 99, 97], "Without any learning, the best search, plain, saves 2.00 relocations"),
    ],
)
def test_the_verdict_tells_the_search_from_learning(plain, opening):
    comparison = comparison_of(policy=[99] * 3, rule=[100] * 3, guided=[80, 81, 79], plain=plain)
    headline, _, origin = comparison.describe().findings
    assert "the search with the policy saves 20.0 relocations" in headline
    assert origin.startswith(opening)


def test_a_users_own_plan_is_the_baseline():
    square = Cities([(0, 0), (3, 0), (3, 4), (0, 4)], plan=[0, 2, 1, 3])
    comparison = stowline.evaluate("tsp", square)
    assert (comparison.saving.baseline_cost, comparison.saving.cost) == (18, 14)
    assert "“your plan”, the policy saves 4.00 units of distance" in str(comparison)


def test_a_maze_report_says_that_the_search_is_built_in():
    findings = stowline.evaluate("maze", instances=5).describe().findings
    assert "on 5 generated mazes" in findings[1]
    assert "Shortest-path search is built into" in findings[2]


@pytest.mark.parametrize("name", ["maze", "tsp", "vrp", "relocation", "picking", "fleet"])
def test_every_rule_is_explained(name):
    problem = problems.get(name)
    assert {"policy", *problem.rules.built_in} <= set(problem.evaluator.explanations)


def test_a_year_has_52_of_each_weekday_in_the_data():
    weekdays = [date(2026, 3, day) for day in (2, 3, 4, 5, 6, 9, 10)]
    saved = Estimate(10, 5, 15)
    text = yearly_sentences(saved, weekdays, [], "km", "day")
    assert "about 2,600 km, with a 95% interval of 1,300 to 3,900" in text
    assert "52 weeks of the 5 weekdays in the data" in text
    assert "260 days of 2 waves each" in yearly_sentences(saved, 2 * weekdays, [], "km", "wave")
    assert yearly_sentences(Estimate(10, -5, 25), weekdays, [], "km", "day") == ""
    assert yearly_sentences(saved, [*weekdays, None], [], "km", "day") == ""


def test_a_year_counts_weekdays_that_are_missing_from_the_days_compared():
    week = [date(2026, 3, day) for day in range(2, 9)]
    text = yearly_sentences(Estimate(10, 5, 15), week[-2:], week, "km", "day")
    assert "about 3,640 km" in text


def test_a_rule_that_only_proposes_is_explained_below_the_ablation():
    ablation = [RuleAblation("minmax-1", 0.7, Estimate(5, 4, 6))]
    text = replace(comparison_of(policy=[1], minmax=[2]), ablation=ablation).describe()
    assert text.tables[-1].rows[0][0] == "minmax-1"
    assert "proposes minmax's best stack" in text.remarks[-1]


@pytest.mark.parametrize(("points", "panels"), [(2, 0), (3, 1)])
def test_a_learning_curve_needs_three_points(points, panels, monkeypatch):
    curve = {"steps": list(range(points)), "test/reward": [0.5] * points}
    assert len(figures.learning_curves({"run": curve}).axes) == panels
    monkeypatch.setattr(figures, "MIN_CURVE_POINTS", 10**6)
    page = report.render_page("policy.html", **report.policy_values(POLICY))
    assert "Learning curves" not in page and "<img" not in page


def test_the_page_has_the_verdict_the_picture_the_evidence_and_then_folded_details():
    page = comparison_of(policy=[90, 91], minmax=[100, 100]).to_html()
    parts = ["Against the best rule", "<img", "<table", "<b>minmax</b>", "<details", "<pre"]
    assert sorted(parts, key=page.index) == parts


def test_the_page_shows_a_policys_settings_but_not_the_orders_that_it_remembers():
    policy = Policy.load(RELOCATION.policies.shipped)
    settings = policy.parts["constructor"].record.config["problem"]
    settings.update(pattern={"days": [{"points": [[52.0976, 5.1256]]}]}, stacks=[4, 17])
    page = report.render_page("policy.html", **report.policy_values(policy))
    assert "[4, 17]" in page and report.LEFT_OUT in page
    assert "52.0976" not in page
