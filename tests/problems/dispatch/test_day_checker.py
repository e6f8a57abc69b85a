"""The checker of dispatching, and what is written from a checked day."""

import csv
import io
import json

import numpy as np
import pytest

from stowline import Cities, Client, Day, Depot, Infeasible, RoutingModel, VehicleType, Wave
from stowline.core.errors import InputError
from stowline.core.results import Answer
from stowline.problems.dispatch import check
from stowline.problems.dispatch.io import exports
from stowline.problems.dispatch.problem import DispatchProblem

WAVES = [Wave(1, 0, 10), Wave(2, 20, 30), Wave(3, 40, 50)]
LINE = Cities([(0, 0), (15, 0), (20, 0), (5, 0)])


def day_of(known=(0, 0, 20), vehicles=None, places=LINE, closes=100):
    orders = [
        Client("a", 1, delivery=1),
        Client("b", 2, delivery=1, time_windows=((0, closes),)),
        Client("c", 3, delivery=1),
    ]
    van = VehicleType(num_available=vehicles, capacity=2, start_depot="d", end_depot="d")
    return Day(RoutingModel(places, [Depot("d", 0)], [van], orders), known, WAVES)


def test_a_day_costs_its_routes_whether_waves_are_numbers_or_texts():
    cost, details = check.audit(day_of(), {1: [["a"]], "3": [[], ["c", "b"]]})
    assert cost == 70
    by_wave = [(wave["orders"], wave["cost"], wave["waiting"]) for wave in details["waves"]]
    assert by_wave == [(1, 30, 1), (0, 0, 2), (2, 40, 0)]


@pytest.mark.parametrize(
    ("solution", "reason"),
    [
        ({1: [["c"]]}, "wave 1: c becomes known at 20"),
        ({1: [["a"]], 2: [["a"]]}, "a has already left with wave 1"),
        ({2: [["a", "b", "c"]]}, "carries 3"),
        ({3: [["b"]]}, "b is reached at 70"),
        ({1: [["a"]], 2: [["c"]]}, "vehicle 1 is back at 40"),
        ({1: [["a"], ["b"], ["c"]]}, "limited to 2"),
        ({4: []}, "no wave 4"),
        ({1: [], "1": []}, "given twice"),
        ([["a"]], "maps the number"),
    ],
)
def test_each_broken_rule_is_named(solution, reason):
    with pytest.raises(Infeasible, match=reason):
        check.audit(day_of(vehicles=2, closes=60), solution)


def test_a_vehicle_leaves_again_with_the_wave_that_it_is_just_back_for():
    assert check.audit(day_of(vehicles=1), {1: [["a", "b"]], 3: [["c"]]})[0] == 50


def test_a_shortcut_does_not_let_an_order_wait_past_its_last_wave():
    matrix = np.ones((4, 4))
    matrix[0, 2] = 20
    day = day_of(places=Cities(matrix=matrix), closes=55)
    assert check.audit(day, {2: [["a", "b"]]})[0] == 3
    with pytest.raises(Infeasible, match="b had to leave with an earlier wave"):
        check.audit(day, {3: [["a", "b"]]})


def test_orders_that_never_leave_are_listed_with_reasons_and_written():
    day = day_of(known=(0, 0, 41), closes=25)
    result = DispatchProblem.checker.result(day, Answer({1: [["a"]]}, "mine", 0))
    assert result.cost is None and not result.feasible
    late, unknown = result.details["unassigned"]
    assert "b is reached at 30" in late["reason"] and "last wave" in unknown["reason"]
    rows = list(csv.DictReader(io.StringIO(exports.export(".csv", [(day, result)]))))
    assert [(row["wave"], row["id"], row["arrival"]) for row in rows] == [
        ("1", "d", "10"),
        ("1", "a", "25"),
        ("1", "d", "40"),
        ("", "b", ""),
        ("", "c", ""),
    ]
    features = json.loads(exports.export(".geojson", [(day, result)]))["features"]
    assert [each["properties"].get("wave") for each in features] == [None, 1, 1, None, None]


def test_a_day_refuses_times_that_do_not_fit():
    with pytest.raises(InputError, match="each of the 3 orders"):
        day_of(known=[0])
    with pytest.raises(InputError, match="wave 2 must come after wave 3"):
        Day(day_of().model, [0, 0, 0], WAVES[::-1])
