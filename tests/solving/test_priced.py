"""The limits of each wave, and own rules that give prices, on small days of dispatching."""

import json
import math
import signal
from pathlib import Path

import numba
import numpy as np
import pytest

import stowline
from stowline import InputError, problems
from stowline.core import user_rules
from stowline.problems.dispatch.instance import Day, Wave
from stowline.routing.cities import Cities
from stowline.routing.vehicles import subsets
from stowline.routing.vehicles.model import Client, Depot, RoutingModel, VehicleType
from stowline.service import solves
from stowline.service.messages import SolveRequest

RULES = Path(__file__).parents[2] / "examples" / "rules.py"
DISPATCH = problems.get("dispatch")
# The depot is at 0 on a line. Each order has its place, when it is known, and when it closes.
ORDERS = {"due": (10, 0, 50), "near": (13, 0, 150), "far": (-40, 0, 300), "new": (-41, 100, 300)}
WAVES = [Wave(number, 100.0 * number, 100.0 * number + 5) for number in range(3)]
TINY = {
    "threads": 1,
    "problem": {"iterations": 20, "days": 2, "orders_per_hour": 5},
    "exploration": {"pairs": 1, "lessons": 1},
    "evaluation": {"instances": 2},
}


@pytest.fixture(scope="module")
def day():
    points = np.array([[0.0, 0.0], *([x, 0] for x, _, _ in ORDERS.values())])
    places = Cities(points, metric="EUC_2D")
    clients = [
        Client(name, places.ids[place], 2, ((0, closes),), delivery=place)
        for place, (name, (_, _, closes)) in enumerate(ORDERS.items(), 1)
    ]
    vehicle = VehicleType(num_available=None, capacity=10, start_depot=0, end_depot=0)
    model = RoutingModel(places, [Depot(0, places.ids[0], 0, 1000)], [vehicle], clients)
    return Day(model, np.array([known for _, known, _ in ORDERS.values()], float), WAVES)


@pytest.fixture
def efforts(monkeypatch):
    """Record the iterations and the seconds that each search is given, and cut it short."""
    recorded = []
    solve = subsets.solve

    def recording(encoding, part, effort, seed):
        recorded.append((effort.iterations, effort.deadline - subsets.clock()))
        return solve(encoding, part, subsets.SearchBudget(20), seed)

    monkeypatch.setattr(subsets, "solve", recording)
    return recorded


def waves_of(day, function):
    """Return the wave with which each order leaves under a rule."""
    rule = stowline.rule("dispatch", "mine")(function)
    result = stowline.solve("dispatch", day, rule="mine", rules=rule, iterations=50)
    assert result.feasible
    solution = result.solution.items()
    return {order: int(wave) for wave, routes in solution for route in routes for order in route}


@pytest.mark.parametrize("method", [{}, {"rule": "prize"}], ids=["policy", "rule"])
@pytest.mark.parametrize(
    ("options", "iterations", "seconds"),
    [
        ({"time_limit": 1e5}, math.inf, 1e5),
        ({"step_ms": 1e6}, math.inf, 1e3),
        ({"iterations": 70}, 70, math.inf),
        ({"iterations": 70, "time_limit": 1e5}, 70, 1e5),
    ],
)
def test_each_wave_gets_the_limits(day, efforts, method, options, iterations, seconds):
    assert stowline.solve("dispatch", day, **method, **options).feasible
    assert efforts == [(iterations, pytest.approx(seconds, rel=0.05))] * len(WAVES)


def test_no_time_means_the_iterations_of_the_settings(day, efforts):
    stowline.solve("dispatch", day, rule="late", time_limit=0)
    assert efforts == [(DISPATCH.simulator.settings_type().iterations, math.inf)] * len(WAVES)


def test_a_rule_has_a_deadline_by_default(day, efforts):
    stowline.solve("dispatch", day, rule="late")
    assert [(count, seconds <= 1) for count, seconds in efforts] == [(math.inf, True)] * len(WAVES)


def test_after_ctrl_c_the_day_is_finished_with_short_searches(day, efforts):
    @stowline.rule("dispatch")
    def impatient(orders):
        if orders.departure[0] == WAVES[1].departure:
            signal.raise_signal(signal.SIGINT)
        return orders.prize

    result = stowline.solve("dispatch", day, rule="impatient", rules=impatient, time_limit=1e5)
    assert result.feasible and result.method == "impatient, interrupted"
    short = DISPATCH.simulator.settings_type().iterations
    assert [count for count, _ in efforts] == [math.inf, short, short]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"decode": "beam"}, "--decode and --width do not apply"),
        ({"width": 4}, "--decode and --width do not apply"),
        ({"steering": "fixed"}, "no steered search"),
    ],
)
def test_other_searches_are_refused(day, options, message):
    with pytest.raises(InputError, match=message):
        stowline.solve("dispatch", day, rule="now", **options)


def test_a_specialist_is_refused(tmp_path):
    with pytest.raises(InputError, match="no specialists"):
        stowline.specialise("dispatch", out=tmp_path)


@pytest.mark.parametrize(("option", "most"), [("time_limit", 5), ("step_ms", 5000)])
def test_the_service_counts_the_time_of_every_wave(day, option, most):
    solves._check_size(DISPATCH, [day, day], SolveRequest(text="", **{option: most}))
    with pytest.raises(InputError, match=f"6 waves may take 30 s in all; lower {option}"):
        solves._check_size(DISPATCH, [day, day], SolveRequest(text="", **{option: 1.02 * most}))


def test_the_runner_and_the_service_follow_the_solvers_default_time(day, efforts, monkeypatch):
    monkeypatch.setattr(type(DISPATCH.solver), "default_seconds", 1e5)
    stowline.solve("dispatch", day, rule="late")
    assert efforts == [(math.inf, pytest.approx(1e5, rel=0.05))] * len(WAVES)
    with pytest.raises(InputError, match="3 waves may take 30 s in all"):
        solves._check_size(DISPATCH, [day], SolveRequest(text=""))


@pytest.mark.parametrize(
    ("problem", "options", "message"),
    [
        ("dispatch", {"step_ms": 1, "time_limit": 1}, "not both"),
        ("dispatch", {"step_ms": -1}, "between 0 and"),
        ("dispatch", {"step_ms": math.nan}, "between 0 and"),
        ("tsp", {"step_ms": 1}, "--step-ms does not apply"),
    ],
)
def test_a_wrong_use_of_step_ms_is_refused(problem, options, message):
    with pytest.raises(InputError, match=message):
        stowline.evaluate(problem, **options)


def test_a_rule_sees_the_waiting_orders_in_the_users_units(day):
    seen = []
    waves_of(day, lambda orders: seen.append(orders) or orders.prize)
    expected = {
        "waves_left": [1, 2],
        "spare_time": [150 - 13 - 105, 300 - 40 - 105],
        "known": [0, 0],
        "opens": [0, 0],
        "closes": [150, 300],
        "service": [2, 2],
        "demand": [2, 3],
        "load": [0.2, 0.3],
        "round_trip": [26, 80],
        "from_depot": [13, 40],
        "urgent_gap": [3, 50],
        "waiting_gap": [53, 53],
        "departure": [5, 5],
        "next_departure": [105, 105],
        "later_waves": [2, 2],
        "urgent_orders": [1, 1],
    }
    assert {name: seen[0][name].tolist() for name in expected} == expected
    assert set(seen[0].dtype.names) == {"prize", *expected}


@pytest.mark.parametrize(("price", "wave"), [(5.9, 1), (6.1, 0), (-1, 1), (np.inf, 0)])
def test_an_order_leaves_if_it_adds_less_than_its_price(day, price, wave):
    # Going on from the due order to the near one adds 6.
    waves = waves_of(day, lambda orders: np.where(orders.from_depot == 13, price, 0))
    assert waves == {"due": 0, "near": wave, "far": 2, "new": 2}


@pytest.mark.parametrize("wrap", [lambda function: function, numba.njit], ids=["plain", "compiled"])
def test_booleans_send_an_order_or_hold_it(day, wrap):
    waves = waves_of(day, wrap(lambda orders: orders.from_depot > 20))
    assert waves == {"due": 0, "near": 1, "far": 0, "new": 1}


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda orders: orders.colour, r"test_priced.py.*\d+.*'mine' raised AttributeError"),
        (lambda orders: orders.prize.fill(0), "'mine' raised ValueError.*read-only"),
        (lambda orders: 0, "'mine' must return a price.*each of the 2"),
        (lambda orders: None, "must return a price"),
        (lambda orders: ["now", "later"], "must return a price"),
        (lambda orders: orders.prize * np.nan, "not NaN"),
    ],
)
def test_a_faulty_rule_is_named(day, function, message):
    with pytest.raises(InputError, match=message):
        waves_of(day, function)


def test_a_rule_is_a_baseline_a_feature_and_the_level_to_start_from(day, tmp_path, monkeypatch):
    arguments = {"settings": TINY, "rules": RULES, "start_from": "ride_along", "quiet": True}
    policy = stowline.train("dispatch", out=tmp_path, episodes=4, **arguments)
    features = policy.parts["constructor"].record.features
    assert (features[0], features[-1]) == ("follows ride_along", "proposed by ride_along")
    assert stowline.solve("dispatch", day, policy=policy, iterations=20).feasible
    comparison = stowline.evaluate("dispatch", day, policy=policy, rules=RULES, iterations=20)
    assert "ride_along" in json.dumps(comparison.to_dict())
    monkeypatch.setattr(user_rules, "_known", {})
    with pytest.raises(InputError, match="needs your dispatch rule 'ride_along'"):
        stowline.solve("dispatch", day, policy=policy)
