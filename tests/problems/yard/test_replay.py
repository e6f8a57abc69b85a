import functools
from dataclasses import replace

import numpy as np
import pytest
from yards import block, frame, layout, simulated, time_at

import stowline
from stowline import Policy, problems
from stowline.io.dates import DAY, HOUR, stamp
from stowline.problems.yard import departures
from stowline.problems.yard.instance import DepartureParameters, YardSettings
from stowline.problems.yard.layout import layout_of
from stowline.solving.decoding import play

YARD = problems.get("yard")
METHODS = [{}, *({"rule": name} for name in YARD.rules.built_in)]


def solve(visits, yard=None, **arguments):
    return stowline.solve("yard", frame(*visits), layout=yard or layout(), **arguments)


def summary(result):
    return [
        " ".join(
            str(move.get(key, "")) for key in ("kind", "container", "bay", "row", "tier")
        ).strip()
        for move in result.solution
    ]


def test_a_worked_example_with_its_relocation_and_crane_time():
    yard = layout(block(bays=2, rows=1, tiers=2), relocate_within_bay=True)
    inventory = frame(
        ("a", 0, 2, {"block": "A", "bay": 1, "row": 1, "tier": 1}),
        ("b", 0, None, {"block": "A", "bay": 1, "row": 1, "tier": 2}),
    )
    result = solve([("c", 3, 4)], yard, inventory=inventory, rule="lowest")
    assert summary(result) == ["relocate b 2 1 1", "retrieve a", "place c 1 1 1", "retrieve c"]
    assert result.solution[0]["time"] == time_at(2) and result.cost == 1
    # Four lifts, two changes of bay, and four rows.
    assert result.details["crane_seconds"] == pytest.approx(4 * 30 + 2 * 43.5 + 4 * 1.2)
    weighted = solve(
        [("c", 3, 4)], yard | {"crane": {"weight": 0.5}}, inventory=inventory, rule="lowest"
    )
    assert weighted.cost == pytest.approx(1 + 0.5 * result.details["crane_seconds"] / 60)


def test_at_equal_times_retrievals_come_first_and_then_file_order():
    visits = [("late", 5, None), ("a", 0, 5), ("instant", 5, 5), ("a", 5, 6)]
    result = solve(visits, layout(block(rows=3, tiers=1)))
    assert [(move["kind"], move["container"]) for move in result.solution] == [
        ("place", "a"), ("retrieve", "a"), ("place", "late"), ("place", "instant"),
        ("retrieve", "instant"), ("place", "a"), ("retrieve", "a"),
    ]  # fmt: skip


@functools.cache
def awkward(within_bay):
    """Return a log for too small a yard, whose blocks share cargo and have every kind of rule."""
    yard = layout(
        block("M", 5, 3, 4, cargo=["dry", "empty", "dangerous"], closed=[[1, 1], [4, 2]]),
        block("N", 5, 4, 5, closed=[[2, 2]], paired_bays=True, max_weight_above_kg=50_000),
        block("S", 6, 3, 3, paired_bays=True, reach_stacker=True, aisle="last"),
        relocate_within_bay=within_bay,
        separation=[{"classes": [3], "away_from": [8], "bays": 0}],
        crane={"weight": 0.1 * within_bay},
    )
    return replace(simulated(occupancy=0.3), layout=layout_of(yard))


@pytest.mark.parametrize("method", METHODS, ids=str)
@pytest.mark.parametrize("within_bay", [True, False])
def test_no_method_breaks_a_hard_rule(method, within_bay):
    result = stowline.solve("yard", awkward(within_bay), **method)
    assert result.feasible, result.reason
    assert result.details["retrievals"] == len(awkward(within_bay).departures)
    assert result.details["overflows"] > 0


@pytest.mark.parametrize("within_bay", [True, False])
def test_rewards_in_hindsight_add_up_to_the_checked_cost(within_bay):
    log = awkward(within_bay)
    rng = np.random.default_rng(0)
    env = YARD.simulator.make_env(YardSettings(), 1, 0, [log])
    env.reset(np.arange(1), np.arange(1))
    [earned] = play(env, lambda env: rng.random(env.buffers.mask.shape)).returns
    assert -earned == pytest.approx(YARD.checker.cost(log, env.moves(log, 0))) and earned < -50


@pytest.mark.parametrize("method", METHODS, ids=str)
@pytest.mark.parametrize("seed", [0, 1])
def test_changing_the_future_changes_no_decision_before_it(method, seed):
    log = simulated()
    rng = np.random.default_rng(seed)
    visits = log.visits
    news = log.revisions
    now = log.departures[(150, 400)[seed]] + 1
    later = visits.arrival > now
    shift = rng.uniform(0, 3 * DAY, log.size).round()
    altered = visits._replace(
        departure=np.where(visits.departure > now, visits.departure + shift, visits.departure),
        port=np.where(later, "ELSE", visits.port),
        call=np.where(later, "OTHER", visits.call),
        planned=np.where(later, np.nan, visits.planned),
    )
    revised = news._replace(planned=np.where(news.known > now, news.planned + DAY, news.planned))
    other = replace(log, visits=altered, revisions=revised).only(
        ~later | (rng.random(log.size) < 0.3)
    )
    roomy = layout_of(
        layout(block("A", 12, 6, 5, lengths_ft=[20]), block("B", 14, 6, 5, lengths_ft=[40, 45]))
    )
    before, after = (
        stowline.solve("yard", replace(history, layout=roomy), **method).solution
        for history in (log, other)
    )
    count = sum(move["time"] <= stamp(now, None) for move in before)
    assert count > 300 and before[:count] == after[:count] and before[count:] != after[count:]


def test_an_appointment_counts_only_from_its_announcement():
    def row_of_c(announced):
        booking = {
            "outbound_mode": "truck",
            "appointment": time_at(4),
            "announced": time_at(announced),
        }
        soon = {"planned_departure": time_at(150)}
        late = {"planned_departure": time_at(20)}
        visits = [
            ("a", 0, 4, booking | {"cargo": "empty"}),
            ("b", 0, 500, late | {"length_ft": 45}),
            ("c", 2, 500, soon),
        ]
        inventory = frame(
            *(
                (name, 0, None, {"block": "A", "bay": 1, "row": row, "tier": 1})
                for name, row in (("a", 1), ("b", 2))
            )
        )
        visits[0][3]["length_ft"] = 40
        soon["length_ft"] = 40
        return solve(visits, inventory=inventory, rule="minmax").solution[0]["row"]

    # Unannounced, the empty seems to stay for weeks; announced, it leaves before anything else.
    assert (row_of_c(3), row_of_c(1)) == (1, 2)


def chances(beneath, own, fitted=None):
    """The chance that `own` blocks a single stack of `beneath`."""
    visits = [(f"c{n}", n, None, columns) for n, columns in enumerate([*beneath, own])]
    [log] = stowline.read("yard", frame(*visits), layout=layout(block(rows=1, tiers=6)))
    env = YARD.simulator.make_env(
        YardSettings(departure_parameters=fitted or DepartureParameters()), 1, 0, [log]
    )
    env.reset(np.arange(1), np.arange(1))
    for _ in beneath:
        env.step(np.zeros(1, int))
    return env.workspace.obs[0, 0]["blocking_chance"]


def test_chances_of_blocking_with_known_answers():
    def on(call, hour, **rest):
        return {
            "outbound_mode": "vessel",
            "outbound_visit": call,
            "planned_departure": time_at(hour),
            **rest,
        }

    assert chances([on("V", 200)], on("W", 100)) == pytest.approx(0, abs=0.01)
    assert chances([on("V", 100)], on("W", 200)) == pytest.approx(1, abs=0.01)
    assert chances([on("V", 100)], on("W", 100)) == pytest.approx(0.5, abs=0.03)
    assert chances([on("V", 100)] * 3, on("V", 100)) == pytest.approx(3 / 4)
    assert chances([{"outbound_mode": "truck"}] * 2, {"outbound_mode": "truck"}) == pytest.approx(
        2 / 3, abs=0.04
    )
    known = DepartureParameters(ports={"X": 0.2, "Y": 0.8}, order={"vessel": (0.99, 0.9, 0.5)})
    light, heavy = (on("V", 100, discharge_port="Y", weight_kg=kg) for kg in (5000, 25000))
    assert chances([light], heavy, known) == pytest.approx(0.1)
    assert chances([heavy], light | {"discharge_port": "X"}, known) == pytest.approx(0.01, abs=1e-6)


def test_kaplan_meier_on_a_worked_example():
    times, survival = departures.kaplan_meier(
        np.array([3.0, 1, 2, 2]), np.array([True, True, False, True])
    )
    assert times.tolist() == [1, 2, 2, 3] and survival == pytest.approx([3 / 4, 1 / 2, 1 / 2, 0])


def test_open_visits_keep_dwell_times_from_looking_short():
    rng = np.random.default_rng(0)
    arrival = rng.uniform(0, 300, 20_000)
    dwell = rng.exponential(150, 20_000)
    visits = [
        (f"c{n}", a, a + d if a + d < 300 else None)
        for n, (a, d) in enumerate(zip(arrival, dwell, strict=True))
    ]
    [log] = stowline.read("yard", frame(*visits), layout=layout())
    median = np.median(departures.fit(log, log.start + 300 * HOUR, ()).dwell["unknown/laden"])
    assert median == pytest.approx(150 * np.log(2), rel=0.05)
    assert np.median(dwell[arrival + dwell < 300]) < 0.6 * median


def test_delays_and_loading_order_are_recovered_from_a_log():
    log = simulated(slots=1200, weeks=8)
    fitted = departures.fit(log, log.departures[-1], (10_000, 20_000))
    visits = log.visits.where(np.isfinite(log.visits.departure) & (log.visits.port != ""))
    assert np.median(fitted.delay["vessel"]) == pytest.approx(
        np.median(visits.departure - visits.planned) / HOUR, abs=1
    )
    assert fitted.ports["P000"] < fitted.ports["P001"] and min(fitted.order["vessel"][:2]) > 0.97
    assert fitted.order["train"][1] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("occupancy", [0.5, 0.8])
def test_the_simulator_holds_its_occupancy(occupancy):
    log = simulated(occupancy=occupancy, slots=1200, weeks=6)
    moments = log.start + DAY * np.linspace(15, 41, 100)
    present = np.searchsorted(np.sort(log.visits.arrival), moments) - np.searchsorted(
        log.departures, moments
    )
    assert present.mean() / sum(block.slots for block in log.layout.block) == pytest.approx(
        occupancy, abs=0.03
    )


def test_better_information_helps_and_the_shipped_policy_beats_the_rules():
    good, poor, none = (
        simulated(information=level, slots=900, weeks=6) for level in ("good", "poor", "none")
    )
    risk = [stowline.solve("yard", history, rule="risk").cost for history in (good, poor, none)]
    assert risk == sorted(risk)
    costs = [stowline.solve("yard", good, **method).cost for method in METHODS]
    assert costs[0] < min(costs[1:]) and costs[1] == max(costs)


def test_a_time_limit_changes_nothing_and_searching_is_refused():
    log = simulated()
    assert (
        stowline.solve("yard", log, rule="risk", time_limit=1).solution
        == stowline.solve("yard", log, rule="risk").solution
    )
    with pytest.raises(stowline.InputError, match="online"):
        stowline.solve("yard", log, policy=Policy.load(YARD.policies.shipped), decode="sample")


def test_the_forecasts_do_not_depend_on_the_order_of_the_rows():
    log = simulated(information="poor")
    order = np.random.default_rng(0).permutation(log.size)
    shuffled = replace(log, visits=log.visits.where(order))
    fits = [departures.fit(each, log.departures[-1], (10_000, 20_000)) for each in (log, shuffled)]
    assert fits[0] == fits[1]
