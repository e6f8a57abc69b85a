"""An order that fits no cart is listed, and all the others are solved."""

import json

import pytest

import stowline
from stowline import InputError, problems
from stowline.problems.picking.instance import PickingSettings

LAYOUT = {"aisles": 4, "aisle_pitch": 2, "cross_aisles": [0, 10]}
LINES = """wave,order,aisle,position,quantity,due
w1,a,1,2,1,30
w1,<big>,3,9,3,30
w1,b,1,3,1,30
w1,<big>,2,8,3,30
w1,c,2,1,4,30
w2,huge,1,1,9,30
w3,d,1,4,1,30
"""


@pytest.mark.parametrize(
    "effort",
    [{"iterations": 200}, {"time_limit": 0}, {"width": 2}, {"rule": "set-partitioning"}],
)
def test_the_rest_is_solved_in_every_wave(write, effort):
    path = write("o.csv", LINES)
    partial, empty, whole = stowline.solve_all("picking", path, layout=LAYOUT, capacity=4, **effort)
    assert (partial.feasible, partial.cost, partial.optimal) == (False, None, False)
    assert sorted(map(sorted, partial.solution)) == [[1, 3], [5]]
    assert partial.details["distance"] == 12
    reason = "order <big> fits no cart: it comes to 6, and the capacity is 4"
    assert partial.details["unassigned"] == [{"id": "<big>", "reason": reason}]
    assert (empty.feasible, empty.solution) == (False, [])
    assert empty.details["unassigned"][0]["id"] == "huge"
    assert whole.cost == 8
    assert "unassigned" not in whole.details


@pytest.mark.parametrize(
    ("suffix", "expected"),
    [(".csv", "o w1,2,1,5,c,2"), (".html", "<li>order &lt;big&gt; fits"), (".json", '"id":"huge"')],
)
def test_files_hold_the_partial_plan(cli, write, tmp_path, suffix, expected):
    layout = write("w.toml", "aisles = 4\naisle_pitch = 2\ncross_aisles = [0, 10]\n")
    out = tmp_path / f"lists{suffix}"
    options = ["--layout", layout, "--capacity", 4, "--json", "--plot", tmp_path / "floor.png"]
    done = cli("solve", "picking", write("o.csv", LINES), *options, "--out", out)
    assert done.status == 1
    assert [json.loads(line)["cost"] for line in done.out.splitlines()] == [None, None, 8]
    assert expected in out.read_text()
    assert (tmp_path / "floor.png").exists()


def test_training_takes_the_orders_that_fit(write):
    picking = problems.get("picking")
    settings = PickingSettings()
    path = write("o.csv", LINES)
    waves = stowline.read("picking", path, layout=LAYOUT, capacity=4)
    _, training, _ = picking.simulator.prepare(settings, waves)
    assert [stowline.solve("picking", wave).cost for wave in training] == [12, 8]
    too_large = stowline.read("picking", path, layout=LAYOUT, capacity=0.5)
    with pytest.raises(InputError, match="No other order fits"):
        picking.simulator.prepare(settings, too_large)


def test_evaluation_counts_a_partial_wave_as_unsolved_by_every_method(write):
    comparison = stowline.evaluate("picking", write("o.csv", LINES), layout=LAYOUT, capacity=4)
    shares = [method.solved.mean for method in comparison.methods.values()]
    assert shares == pytest.approx([1 / 3] * len(shares))
