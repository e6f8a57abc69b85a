import itertools
import json
import math

import numpy as np
import pytest
from samples import DAY, SOLOMON, VRPLIB

import stowline
from stowline import Cities, Customers, InputError, problems
from stowline.core.errors import Infeasible

VRP = problems.get("vrp")


def table(*demands):
    rows = (f"{number},{number},1,{demand}\n" for number, demand in enumerate(demands, 1))
    return "id,x,y,demand\n0,0,0,0\n" + "".join(rows)


def solve(write, text, **options):
    return stowline.solve("vrp", write("a.txt", text), **{"iterations": 2000} | options)


def tiny(seed):
    """Six customers, with each kind of constraint in turn. Matrices break the triangle rule."""
    rng = np.random.default_rng(seed)
    places = (
        Cities(matrix=rng.integers(1, 30, (7, 7))) if seed % 2 else Cities(20 * rng.random((7, 2)))
    )
    opens = np.append(0, rng.uniform(0, 60, 6))
    windows = (
        {"opens": opens, "closes": np.append(200, opens[1:] + 35), "service": 3} if seed % 3 else {}
    )
    return Customers(
        places,
        [0, *rng.integers(1, 6, 6)],
        capacity=10,
        vehicles=3 if seed % 4 == 1 else None,
        shift=65 if seed % 5 < 2 else math.inf,
        is_open=seed % 7 < 2,
        durations=rng.integers(1, 25, (7, 7)) if seed % 6 == 5 else None,
        **windows,
    )


def brute_force(customers):
    """The best order of every set of customers, by the checker; then the best split."""
    best = {}
    for count in range(1, 7):
        for route in itertools.permutations(range(1, 7), count):
            if customers.demand[list(route)].sum() <= 10:
                best[frozenset(route)] = min(
                    best.get(frozenset(route), math.inf), alone(customers, route)
                )

    def split(left, vehicles):
        if not left or not vehicles:
            return math.inf if left else 0
        return min(
            cost + split(left - group, vehicles - 1)
            for group, cost in best.items()
            if min(left) in group and group <= left
        )

    return split(frozenset(range(1, 7)), customers.vehicles or 6)


def alone(customers, route):
    try:
        return VRP.checker.cost(customers, [[customers.places.ids[place] for place in route]])
    except Infeasible:
        return math.inf


@pytest.mark.parametrize("seed", range(40))
def test_the_search_finds_the_optimum_and_rules_break_no_window(seed):
    customers = tiny(seed)
    result = stowline.solve("vrp", customers, iterations=20_000)
    assert (result.cost or math.inf) == pytest.approx(brute_force(customers))
    for rule in VRP.rules.built_in:
        result = stowline.solve("vrp", customers, rule=rule)
        assert result.feasible or "fleet" in result.reason or "cannot carry" in result.reason


def test_the_policy_and_look_ahead_beat_savings_and_a_tight_fleet_is_met():
    comparison = stowline.evaluate("vrp", instances=20)
    costs = {name: method.cost.mean for name, method in comparison.methods.items()}
    assert max(costs["policy"], costs["look-ahead"]) < costs["savings"] < costs["nearest"]
    # Thirty triples that fill a vehicle exactly.
    rng = np.random.default_rng(0)
    two = rng.integers(25, 38, (30, 2))
    demand = np.append(0, rng.permutation(np.append(two, 100 - two.sum(1))))
    tight = Customers(Cities(rng.random((91, 2))), demand, 100, vehicles=31)
    assert not stowline.solve("vrp", tight, rule="sweep").feasible
    assert stowline.solve("vrp", tight, iterations=30_000).details["vehicles"] <= 31


def test_many_customers_without_a_matrix():
    rng = np.random.default_rng(0)
    customers = Customers(Cities(rng.random((1600, 2))), np.arange(1600) > 0, 12, is_open=True)
    result = stowline.solve("vrp", customers, iterations=5000)
    assert result.cost == pytest.approx(result.trace[-1][1]) and result.cost < result.trace[0][1]


def test_more_customers_than_the_preset_has_are_generated():
    [customers] = stowline.generate("vrp", settings={"problem": {"customers": 300}})
    assert customers.size == 301


def test_known_answers(write):
    result = solve(write, VRPLIB)
    assert (result.solution, result.cost, result.details["depot"]) == ([[2, 1]], 100, 3)
    assert solve(write, VRPLIB.replace("NAME", "AUTHOR : me\nNAME")).cost == 100
    assert solve(write, SOLOMON).cost == 11.0 and solve(write, SOLOMON).details["arrivals"] == [
        [912]
    ]
    assert len(solve(write, table(0.6, 0.6), capacity=1).solution) == 2
    assert len(solve(write, table(0.1, 0.1, 0.1), capacity=0.3).solution) == 1
    assert solve(write, table(1, 1), capacity=2, open=True).cost == pytest.approx(1 + 2**0.5)
    assert solve(write, table(), capacity=2).solution == []
    assert stowline.solve("vrp", [[0, 0, 0], [3, 4, 1]], capacity=1).cost == 10


def test_too_small_a_fleet_is_not_feasible(cli, write):
    path = write("a.csv", table(6, 6, 6))
    for fleet, reason in ((2, "limited to 2"), (1, "cannot carry a demand of 18")):
        done = cli("solve", "vrp", path, "--capacity", 10, "--vehicles", fleet, "--json")
        assert done.status == 1 and reason in done.lines[0]["reason"]


def test_clock_times_give_a_timetable_and_a_shift_splits_it(cli, write, tmp_path):
    result = solve(write, DAY, capacity=5, speed=41.075)  # ten minutes a tenth of a degree
    assert result.solution == [["a", "b"]] and result.details["unit"] == "km"
    times = [result.details[key] for key in ("departures", "arrivals", "returns")]
    assert times == [["09:20:00"], [["09:30:00", "09:50:00"]], ["10:30:00"]]
    assert solve(write, DAY, capacity=5, speed=41.075, shift="1h").details["vehicles"] == 2
    joined = "id,lat,lon,demand,time window\nDepot,52,4,,\nb,52,4.2,1,10:00-11:00\n"
    joined += "a,52,4.1,1,09:00 - 09:30\n"
    dated = (
        joined.replace("time window", "opens,closes")
        .replace(" - ", "-")
        .replace(",1,", ",1,2026-03-02 ")
        .replace("0-", "0,2026-03-02 ")
    )
    for text in (joined, dated):
        assert solve(write, text, capacity=5, speed=41.075).details["arrivals"] == [
            ["09:30:00", "09:40:00"]
        ]
    flags = ("--capacity", 5, "--speed", 41.075, "--iterations", 50)
    for name in ("r.geojson", "r.csv"):
        cli(
            "solve",
            "vrp",
            write("d.csv", DAY),
            *flags,
            "--out",
            tmp_path / name,
            "--plot",
            tmp_path / "p.png",
        )
    line = json.loads((tmp_path / "r.geojson").read_text())["features"][-1]["geometry"]
    assert line["coordinates"] == [[4, 52], [4.1, 52], [4.2, 52], [4, 52]]
    assert "d,1,1,a,1,09:30:00" in (tmp_path / "r.csv").read_text()


def test_matrices_go_by_label_or_by_place(write):
    text = "id,demand\na,1\nhub,0\nb,1\n"
    labelled = write("m.csv", ",hub,a,b\nhub,0,1,9\na,9,0,2\nb,4,9,0\n")
    assert solve(write, text, capacity=2, matrix=labelled).cost == 7
    assert solve(write, text, capacity=2, matrix=write("n.csv", "0,9,2\n1,0,9\n9,4,0\n")).cost == 7
    timed = solve(
        write, text, capacity=2, matrix=labelled, durations=labelled, duration_unit="h", shift="14h"
    )
    assert timed.details["returns"] == ["07:00:00"]


def test_units_of_time_come_from_headers_and_bare_clock_times_are_clock_times(write):
    pairs = write(
        "od.csv", "from,to,distance,duration (h)\nDepot,A,10,0.5\nDepot,B,10,0.5\nA,B,5,0.75\n"
    )
    text = "id,demand,opens,closes\nDepot,0,,\nA,1,0800,08.30\nB,1,0800,0830\n"
    in_seconds = (
        text.replace("closes", "closes (s)")
        .replace("0800", "0")
        .replace("08.30", "3600")
        .replace("0830", "3600")
    )
    for each, unit in ((text, "clock"), (in_seconds, "minutes")):
        result = solve(write, each, capacity=2, matrix=pairs, durations=pairs)
        assert (result.cost, result.details["time_unit"]) == (40, unit)
    with pytest.raises(InputError, match="--times s"):
        solve(write, in_seconds.replace(" (s)", ""), capacity=2, matrix=pairs, durations=pairs)


def test_one_decimal_mark_holds_for_the_whole_table(write):
    text = "Name\tCustomer ID\tx\ty\tdemand\nShop\t0\t0,5\t0\t0\n"
    text += "Shop\t1\t1\t0\t1.200\nShop\t2\t2\t0\t900\n"
    assert sorted(solve(write, text, capacity=1500).details["loads"]) == [900, 1200]


def test_a_plan_inside_an_instance_is_checked_too():
    with pytest.raises(InputError, match="leaves out 2"):
        stowline.solve("vrp", Customers(Cities(np.eye(3)[:, :2]), [0, 1, 1], 2, plan=[[1]]))


@pytest.mark.parametrize("suffix", ["sol", "csv"])
def test_routes_of_your_own_are_never_made_worse(cli, write, tmp_path, suffix, caplog):
    [(name, text)] = VRP.writer.texts(stowline.generate("vrp")[0]).items()
    path = write(name, text)
    plan = tmp_path / f"plan.{suffix}"
    [good] = cli("solve", "vrp", path, "--iterations", 5000, "--json", "--out", plan).lines
    [again] = cli("solve", "vrp", path, "--iterations", 5, "--json", "--plan", plan).lines
    assert again["cost"] <= good["cost"] < stowline.solve("vrp", path, iterations=5).cost
    assert len(solve(write, table(6, 6), capacity=10, plan=[[1, 2]]).solution) == 2
    assert "Your plan is not feasible" in caplog.text


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (table(1, 11), {"capacity": 10}, "line 4: customer 2 has a demand of 11"),
        (table(1, -1), {"capacity": 10}, "line 4: customer 2 has -1 for demand"),
        (table(1, ""), {"capacity": 10}, "line 4: demand is empty"),
        (table(1), {}, "--capacity"),
        (table(1).replace("0,0,0,0", "0,0,0,2"), {"capacity": 9}, "--depot"),
        (
            "x,y,demand,precedence\n0,0,0,0\n1,1,1,2\n",
            {"capacity": 9},
            "'precedence' looks like a constraint",
        ),
        (DAY, {"capacity": 5}, "--speed"),
        (DAY.replace("opens", "from when"), {"capacity": 5}, "'from when' could be opens"),
        (DAY.replace("opens", "window"), {"capacity": 5}, "both give a window"),
        (DAY, {"capacity": 5, "ignore": "lat,lon"}, "or else --matrix"),
        (
            "x,y,demand,type\n0,0,0,depot\n1,1,1,exchange\n",
            {"capacity": 5},
            "line 3: 'exchange'",
        ),
        (DAY, {"capacity": 5, "speed": 1}, "line 3: customer b cannot be served even alone"),
        (DAY, {"capacity": 5, "speed": 50, "shift": 8}, "the shift is 8"),
        (DAY.replace("11:00", "11"), {"capacity": 5, "speed": 50}, "line 3: closes is '11'"),
        (DAY.replace("11:00", "02:00"), {"capacity": 5, "speed": 50}, "line 3: .*26:00"),
        (
            VRPLIB.replace("CAPACITY", "DISTANCE : 9\nCAPACITY"),
            {},
            "line 6: DISTANCE is a constraint",
        ),
        (VRPLIB.replace("EOF", "BACKHAUL_SECTION\n1 1"), {}, "line 18: BACKHAUL_SECTION"),
        (VRPLIB.replace("3\n-1", "3\n1\n-1"), {}, "line 12: the depot 1 has a demand"),
        (VRPLIB.replace(": 3", ": 1000000000"), {}, "over the limit"),
        (SOLOMON.replace("  90", ""), {}, "line 10: expected a number"),
        (table(1), {"capacity": 9, "plan": [[7]]}, "the plan has 7"),
    ],
)
def test_bad_input_names_the_cause(write, text, options, message):
    with pytest.raises(InputError, match=message):
        solve(write, text, **options)


@pytest.mark.parametrize("routes", [[[3]], [[1, 2], [2]], [[1, 2], []], [[0, 1], [2]], [[1, 2]]])
def test_the_checker_refuses(routes):
    with pytest.raises(Infeasible):
        VRP.checker.cost(Customers(Cities(np.eye(3)[:, :2]), [0, 6, 6], 10), routes)
