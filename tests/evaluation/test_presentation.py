"""How results and comparisons print, and the data frames that they convert to."""

import json
import math
import sys
from dataclasses import replace

import numpy as np
import pytest

import stowline
from stowline import Result, problems
from stowline.cli.results import as_text
from stowline.evaluation.comparison import Section
from stowline.evaluation.text import Table, format_duration

SOLVED = Result(
    "depot",
    cost=1234.5,
    feasible=True,
    seconds=0.25,
    method="policy",
    solution=list(range(1000)),
    optimal=True,
    details={"routes": 3, "loads": [4, 5, 6]},
)
PARTIAL = Result(
    "rush",
    cost=None,
    feasible=False,
    seconds=1.0,
    method="savings",
    solution=[],
    reason="2 jobs are left out",
    details={"cost": 9.0, "unassigned": [{"id": 1, "reason": "late"}, {"id": 2, "reason": "late"}]},
)


@pytest.fixture(scope="module")
def comparison():
    return stowline.evaluate("maze", instances=20)


@pytest.fixture(scope="module")
def replays():
    return stowline.evaluate("yard", settings={"problem": {"slots": 300, "weeks": 2}})


def test_a_result_prints_a_summary_without_its_solution():
    assert str(SOLVED) == "depot: cost 1,234.5 (optimal), by policy in 0.250 s\n  routes: 3"
    assert repr(SOLVED) == "Result(instance='depot', cost=1234.5, feasible=True, method='policy')"


def test_the_command_line_rounds_the_details():
    result = replace(SOLVED, details={"waiting": 673 / 6000, "seconds": 1563354.0, "steps": 1000})
    lines = as_text(problems.get("maze"), result, with_solution=False).splitlines()
    assert lines[1:] == ["  waiting: 0.112167", "  seconds: 1563354", "  steps: 1000"]


def test_a_partial_result_prints_its_reason_and_counts_what_is_left_out():
    assert str(PARTIAL).splitlines() == [
        "rush: not solved (2 jobs are left out), by savings in 1.000 s",
        "  cost: 9",
        "  unassigned: 2",
    ]


def test_a_result_is_one_row_of_single_values():
    [row] = SOLVED.to_frame().to_dict("records")
    assert row == {
        "instance": "depot",
        "cost": 1234.5,
        "feasible": True,
        "seconds": 0.25,
        "method": "policy",
        "optimal": True,
        "reason": "",
        "routes": 3,
    }


def test_many_results_share_a_frame():
    frame = stowline.to_frame(iter([SOLVED, PARTIAL]))
    np.testing.assert_array_equal(frame["cost"], [1234.5, math.nan])
    np.testing.assert_array_equal(frame["details.cost"], [math.nan, 9])
    np.testing.assert_array_equal(frame["unassigned"], [math.nan, 2])
    assert PARTIAL.to_frame()["cost"].dtype == float
    assert stowline.to_frame([])["cost"].empty


def test_without_pandas_a_frame_says_what_to_install(monkeypatch, comparison):
    monkeypatch.setitem(sys.modules, "pandas", None)
    for value in (SOLVED, comparison):
        with pytest.raises(stowline.StowlineError, match="pip install pandas"):
            value.to_frame()


@pytest.mark.parametrize("kind", ["comparison", "replays"])
def test_a_comparison_prints_its_table_and_verdict(kind, request):
    comparison = request.getfixturevalue(kind)
    text = comparison.describe()
    printed = " ".join(str(comparison).split())
    assert printed.startswith(text.title)
    assert all(name in printed for name in comparison.methods)
    assert "best rule" in text.findings[0]
    assert text.findings[0] in printed
    assert len(repr(comparison)) < 100


@pytest.mark.parametrize("kind", ["comparison", "replays"])
def test_a_comparison_is_a_row_of_numbers_for_each_method(kind, request):
    comparison = request.getfixturevalue(kind)
    frame = comparison.to_frame()
    assert list(frame.index) == list(comparison.methods)
    assert list(frame.select_dtypes(exclude=["number", "bool"])) == ["role"]
    for name, method in comparison.methods.items():
        expected = np.array(method.cost, float)
        np.testing.assert_array_equal(frame[["cost", "cost_low", "cost_high"]].loc[name], expected)
    assert math.isnan(frame.loc["policy", "versus_policy"])


def test_an_extra_section_reaches_the_text_the_page_and_the_json(comparison):
    section = Section({"weather": 7}, [Table(["sky", "share"], [["cloudy", "7%"]])], ["It rained."])
    extended = replace(comparison, sections=[section])
    for shown in (str(extended), extended.to_html()):
        assert "cloudy" in shown
        assert "It rained." in shown
    assert json.loads(json.dumps(extended.to_dict(), allow_nan=False))["weather"] == 7


def test_the_thesiss_keys_are_null_where_they_do_not_apply(comparison):
    values = comparison.to_dict()
    assert values["overlap"] is None
    assert values["gap_split"] is None


@pytest.mark.parametrize(
    ("seconds", "text"), [(None, ""), (2e-7, "0.2 µs"), (0.0015, "1.5 ms"), (61.2, "61 s")]
)
def test_a_duration_takes_the_unit_that_suits_it(seconds, text):
    assert format_duration(seconds) == text
