"""Comparing methods of dispatching: hindsight, the verdict, the report and the maps."""

import dataclasses
import itertools
import json

import numpy as np
import pytest
from matplotlib.figure import Figure

import stowline
from stowline import problems
from stowline.core.errors import InputError
from stowline.core.evaluator import OnlinePlay
from stowline.core.results import Result
from stowline.evaluation import figures, online
from stowline.evaluation.online import OnlineComparison, Outcome
from stowline.policy.file import Part, Policy, Record, fingerprint
from stowline.policy.pricer import Pricer
from stowline.problems.dispatch import hindsight, plot
from stowline.problems.dispatch.env import SPACE
from stowline.problems.dispatch.evaluation import cost_unit
from stowline.problems.dispatch.instance import Day, Wave
from stowline.routing.cities import Cities
from stowline.routing.distances import full_matrix
from stowline.routing.vehicles.model import Client, Depot, RoutingModel, VehicleType
from stowline.solving.options import SolveOptions

PROBLEM = problems.get("dispatch")
WAVES = [Wave(1, 0.0, 0.0), Wave(2, 100.0, 100.0), Wave(3, 200.0, 200.0)]


def make_day(points, known, closes, name="day", **vehicle):
    """Return a day with its depot at the origin, and orders of one unit that count from 1."""
    clients = [
        Client(number, number, 0.0, ((0.0, float(end)),), delivery=1.0)
        for number, end in enumerate(closes, 1)
    ]
    vehicle = {"num_available": None, "capacity": 3.0} | vehicle
    types = [VehicleType(start_depot=0, end_depot=0, **vehicle)]
    model = RoutingModel(Cities([(0, 0), *points]), [Depot(0, 0)], types, clients)
    return Day(model, np.array(known, float), WAVES, name=name)


def random_day(seed, size=5, **vehicle):
    rng = np.random.default_rng(seed)
    known = 100 * rng.integers(3, size=size)
    closes = known + 100 * rng.integers(3, size=size) + 45
    points = rng.uniform(-20, 20, (size, 2))
    return make_day(points, known, closes, f"2026-03-{seed + 1:02}", **vehicle)


def untrained_policy(seen=()):
    network = Pricer()
    layout = network.layout(SPACE)
    weights = {name: np.zeros(each.shape, np.float32) for name, each in layout.items()}
    prints = frozenset(map(fingerprint, seen))
    record = Record(network, (), SPACE.features, {"problem": {}}, (), prints)
    return Policy(
        "dispatch", PROBLEM.policies.feature_version, {"constructor": Part(record, weights)}
    )


def evaluate(days, seen=(), **options):
    options = {"iterations": 50} | options
    return stowline.evaluate("dispatch", days, policy=untrained_policy(seen), **options)


def checked_hindsight(day):
    relaxed, answer, caveat = hindsight.hindsight(day, OnlinePlay(None, None, 50, 0))
    return PROBLEM.checker.result(relaxed, answer), caveat


def brute_force(day):
    distance = full_matrix(day.model.places)

    def route_cost(route):
        time = max(day.known[order - 1] for order in route)
        for start, order in itertools.pairwise([0, *route]):
            time += distance[start, order]
            if time > day.model.clients[order - 1].time_windows[0][1]:
                return np.inf
        return sum(distance[leg] for leg in itertools.pairwise([0, *route, 0]))

    def best(orders):
        routes = (route for size in (1, 2, 3) for route in itertools.permutations(orders, size))
        with_first = (route for route in routes if min(orders) in route)
        return min((route_cost(each) + best(orders - set(each)) for each in with_first), default=0)

    return best(set(range(1, day.size + 1)))


def comparison_of(**methods):
    """Return a comparison of made-up days. Each is a cost, or a cost and the orders left out."""
    outcomes = {}
    for name, days in methods.items():
        pairs = [day if isinstance(day, tuple) else (day, ()) for day in days]
        outcomes[name] = [
            Outcome(
                Result("day", None if left else cost, not left, 0.0, name, {}),
                cost,
                frozenset(left),
            )
            for cost, left in pairs
        ]
    days = [random_day(seed) for seed in range(len(methods["policy"]))]
    return OnlineComparison(
        PROBLEM, untrained_policy(), days, "a test", 0, online._trials(PROBLEM, days, outcomes),
        evaluator=PROBLEM.evaluator, options=SolveOptions(iterations=1), outcomes=outcomes,
        notes=[], is_unseen=True,
    )  # fmt: skip


@pytest.mark.parametrize("seed", range(6))
def test_hindsight_finds_the_optimum_of_a_tiny_day(seed):
    day = random_day(seed)
    result, caveat = checked_hindsight(day)
    assert result.cost == pytest.approx(brute_force(day))
    assert not caveat


def test_hindsight_says_that_it_ignores_a_limited_fleet():
    day = make_day([(10, 0), (-10, 0)], [0, 0], [12, 12], num_available=1)
    comparison = evaluate([day])
    assert comparison.methods["hindsight"].cost.mean == pytest.approx(40)
    assert comparison.methods["policy"].cost is None
    assert comparison.unassigned["policy"].tolist() == [1]
    assert hindsight.IGNORES_FLEET in comparison.describe().findings


def test_hindsight_does_not_reload_with_orders_of_a_later_wave():
    reloading = {"capacity": 1.0, "fixed_cost": 100.0, "reload_depots": [0]}
    day = make_day([(10, 0), (-10, 0)], [0, 200], [50, 250], **reloading)
    result, _ = checked_hindsight(day)
    assert result.cost == pytest.approx(240)


def test_every_rule_and_hindsight_stand_beside_the_policy():
    days = [random_day(seed, size=12) for seed in range(3)]
    comparison = evaluate(days)
    assert list(comparison.methods) == ["policy", *PROBLEM.rules.built_in, "hindsight"]
    assert set(comparison.methods) == set(PROBLEM.evaluator.explanations)
    values = json.loads(json.dumps(comparison.to_dict(), allow_nan=False))
    for day, instance in zip(days, values["instances"], strict=True):
        costs = instance["costs"]
        assert costs["hindsight"] == min(costs.values())
        assert costs["late"] == stowline.solve("dispatch", day, rule="late", iterations=50).cost
    gaps = [each["costs"]["now"] / each["costs"]["hindsight"] - 1 for each in values["instances"]]
    assert comparison.methods["now"].gap.mean == pytest.approx(100 * np.mean(gaps))
    assert all(method["optimal"] is None for method in values["methods"])
    assert "2026-03-01 to 2026-03-03" in values["notes"][0]


def test_every_method_gets_the_same_limits(monkeypatch):
    limits = {}
    with_agent = online.Runner.with_agent

    def spy(runner, day, agent):
        limits[agent.name] = runner.options.time_limit, runner.options.iterations
        return with_agent(runner, day, agent)

    monkeypatch.setattr(online.Runner, "with_agent", spy)
    evaluate([random_day(0)], iterations=None, time_limit=0.002)
    assert limits == dict.fromkeys(["policy", *PROBLEM.rules.built_in], (0.002, None))
    with pytest.raises(InputError, match="decided online"):
        evaluate([random_day(0)], iterations=None, width=2)


def test_an_order_that_nobody_can_serve_leaves_the_costs_comparable():
    day = make_day([(10, 0), (-10, 0)], [0, 900], [50, 1000])
    comparison = evaluate([day, make_day([], [], [])])
    assert {method.cost.mean for method in comparison.methods.values()} == {10}
    assert "No method could serve 1 order" in comparison.describe().findings[-1]


def test_the_verdict_rests_on_days_that_the_policy_has_not_seen():
    days = [random_day(seed) for seed in range(4)]
    comparison = evaluate(days, seen=days[:2])
    assert comparison.instances == days[2:]
    assert [str(day) for day in comparison.given_dates] == [day.name for day in days]
    assert "2026-03-03 to 2026-03-04" in comparison.notes[0]
    assert not evaluate(days[:1], seen=days).is_unseen
    better = comparison_of(policy=[90, 91, 89], rule=[100, 100, 100])
    flattered = dataclasses.replace(better, is_unseen=False)
    assert flattered.saving.verdict == "not shown"
    assert "has not seen" in flattered.describe().findings[0]


@pytest.mark.parametrize(
    ("costs", "verdict", "words"),
    [
        ([90, 91, 89], "gain", "saves 10.0 units of distance a day (10.0%), with a 95% interval"),
        ([110, 111, 109], "loss", "costs 10.0 units of distance a day more"),
        ([80, 110, 95], "not shown", "includes zero"),
        ([100, 100, 100], "not shown", "costs the same"),
        ([50], "not shown", "too few"),
        ([90, 91, (10, [1])], "not shown", "leaves 1 order unserved"),
        ([(10, [1])] * 3, "loss", "leaves 3 orders unserved"),
    ],
)
def test_the_verdict_is_plain(costs, verdict, words):
    comparison = comparison_of(policy=costs, rule=[100] * len(costs))
    assert comparison.saving.verdict == verdict
    assert words in comparison.describe().findings[0]


def test_the_tables_percentages_follow_from_its_mean_costs():
    comparison = comparison_of(policy=[10, 990], rule=[20, 980], hindsight=[5, 795])
    header, rows = comparison.describe().tables[0]
    rule = dict(zip(header, rows[1], strict=True))
    assert (rule["cost"], rule["gap %"][:5], rule["vs policy %"][:5]) == (
        "500.00",
        "25.00",
        "+0.00",
    )


def test_a_shown_saving_on_dated_days_is_scaled_to_a_year():
    undated = comparison_of(policy=[90, 91, 89], rule=[100, 100, 100])
    names = ["2026-03-02", "2026-03-03", "2026-03-09"]  # These are two Mondays and a Tuesday.
    days = [dataclasses.replace(undated.instances[0], name=name) for name in names]
    dated = dataclasses.replace(undated, instances=days)
    text = " ".join(dated.describe().findings)
    assert "about 1,040 units of distance, with a 95% interval of 782 to 1,300" in text
    assert "a year as 104 days" in text
    assert "year" not in str(dataclasses.replace(dated, is_unseen=False))
    days = [dataclasses.replace(days[0], name="generated")] * 3
    assert "year" not in str(dataclasses.replace(undated, instances=days))


def test_a_rule_that_leaves_orders_out_never_looks_cheaper():
    comparison = comparison_of(
        policy=[90, 90], lazy=[50, (5, [1])], sound=[99, 98], hindsight=[9, 9]
    )
    lazy = comparison.methods["lazy"]
    assert lazy.cost is lazy.gap is lazy.versus_policy is None
    assert comparison.best_rule.name == "sound"


@pytest.mark.parametrize(("costs", "typical"), [([70, 99, 90], 2), ([70, 99], 1), ([70], 0)])
def test_the_pictured_day_is_the_median_and_never_the_better_one(costs, typical):
    assert comparison_of(policy=costs, rule=[100] * len(costs)).typical == typical


def test_the_report_keeps_a_users_text_as_text(tmp_path):
    day = dataclasses.replace(random_day(0), name="<script>alert(1)</script> $x^$")
    evaluate([day], report=tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "<script>alert" not in page
    assert "&lt;script&gt;alert" in page
    assert page.count("<figcaption") == len(WAVES)


def test_own_rules_join_the_comparison():
    @stowline.rule("dispatch")
    def send_all(orders):
        return orders.waves_left > 0

    comparison = evaluate([random_day(0)], rules=send_all)
    assert comparison.methods["send_all"].cost == comparison.methods["now"].cost


def test_the_frames_tell_urgent_early_waiting_and_unserved_orders_apart():
    day = make_day([(10, 0), (10, 1), (0, 9), (0, -9)], [0, 0, 0, 100], [50, 250, 250, 150])
    frames = plot.frames(day, {"1": [[1, 2]], "3": [[3]]})
    assert [frame.caption for frame in frames] == [
        "Wave 1, at 0, sends 1 vehicle with 2 orders (1 urgent), and keeps 1 order waiting.",
        "Wave 2, at 100, sends nothing, and keeps 1 order waiting. It leaves 1 order unserved.",
        "Wave 3, at 200, sends 1 vehicle with 1 order (1 urgent), and keeps 0 orders waiting.",
    ]
    axes = Figure().add_subplot()
    frames[0].draw(axes)
    drawn = {line.get_label(): line.get_xydata().tolist() for line in reversed(axes.lines)}
    assert drawn["urgent"] == [[10, 0]]
    assert drawn["leaves early"] == [[10, 1]]
    assert drawn["waits"] == [[0, 9]]


def test_a_matrix_without_coordinates_gets_estimated_places():
    day = random_day(0)
    places = Cities(matrix=full_matrix(day.model.places))
    day = dataclasses.replace(day, model=dataclasses.replace(day.model, places=places))
    result = stowline.solve("dispatch", day, rule="now", iterations=50)
    figure = figures.solutions(PROBLEM, [(day, result)])
    [axes] = figure.axes
    assert len(axes.child_axes) == len(WAVES)
    assert "estimated" in axes.get_legend().get_title().get_text()
    assert figures.render(figure).startswith(b"\x89PNG")


def test_the_unit_is_one_of_distance_only_if_nothing_else_costs():
    day = random_day(0)
    places = dataclasses.replace(day.model.places, metric="great-circle")
    on_globe = dataclasses.replace(day, model=dataclasses.replace(day.model, places=places))
    assert cost_unit(on_globe) == "km"
    assert cost_unit(random_day(0, fixed_cost=5.0)) == "units of cost"
