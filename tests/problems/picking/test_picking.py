import itertools
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from samples import DATED, HESSLER, LAYOUT, LINES

import stowline
from stowline import InputError, problems
from stowline.core.errors import Infeasible
from stowline.problems.picking import check
from stowline.problems.picking.instance import Routing
from stowline.problems.picking.rules import BatchingPlanner

PICKING = problems.get("picking")


def solve(write, text, **options):
    arguments = {"layout": LAYOUT, "capacity": 4, "iterations": 500} | options
    return list(stowline.solve_all("picking", write("o.csv", text), **arguments))


def one_order(seed, cross=(0, 10), picks=6, **options):
    """Uneven aisles, and a depot in an aisle, between two, or outside."""
    rng = np.random.default_rng(seed)
    aisles = dict(zip("abcde", rng.uniform(0.5, 4, 5).cumsum().tolist(), strict=True))
    place = {"aisle": str(rng.choice(list(aisles)))} if seed % 2 else {"x": rng.uniform(-3, 15)}
    layout = {
        "aisles": aisles,
        "cross_aisles": cross,
        "depot": place | {"position": float(rng.choice([0, 10, -2, 3, 8]))},
    }
    count = rng.integers(1, picks + 1)
    frame = pd.DataFrame(
        {
            "order": 1,
            "aisle": rng.choice(list(aisles), count),
            "position": rng.integers(11, size=count),
        }
    )
    return stowline.read("picking", frame, layout=layout, **options)[0]


@pytest.mark.parametrize("cross", [(0, 10), (0, 4, 10)])
def test_the_exact_route_is_the_shortest_of_all_orders(cross):
    for wave in (one_order(seed, cross) for seed in range(150 if len(cross) == 2 else 30)):
        orders = itertools.permutations(wave.lines.row.tolist())
        shortest = min(check.price(wave, [rows], "exact")[0] for rows in orders)
        result = stowline.solve("picking", wave)
        assert result.cost == pytest.approx(shortest) and result.optimal == (len(cross) == 2)


@pytest.mark.parametrize("routing", get_args(Routing))
def test_kernel_walking_order_and_checker_agree(routing):
    for wave in (one_order(seed, picks=20, routing=routing) for seed in range(150)):
        assert stowline.solve("picking", wave).cost == pytest.approx(
            BatchingPlanner(wave).solo_length[1]
        )


@pytest.mark.parametrize(
    ("routing", "length"),
    [
        ("s-shape", 52),
        ("return", 62),
        ("midpoint", 52),
        ("largest-gap", 48),
        ("combined", 48),
        ("exact", 42),
    ],
)
def test_routings_by_hand(write, routing, length):
    picks = ((1, 9), (2, 4), (2, 6), (3, 8), (4, 2))
    text = "order,aisle,position\n" + "".join(
        f"a,{aisle},{position}\n" for aisle, position in picks
    )
    assert solve(write, text, routing=routing, capacity=9)[0].cost == length


def test_the_search_meets_set_partitioning_and_the_pass_beats_every_rule():
    small = {"problem": {"orders": [8, 12]}}
    methods = stowline.evaluate("picking", instances=10, settings=small, iterations=20_000).methods
    assert methods["fixed steering"].optimal.mean == 1 > methods["fcfs"].optimal.mean
    methods = stowline.evaluate(
        "picking", instances=8, settings={"problem": {"orders": [101, 200]}}
    ).methods
    assert all(
        method.versus_policy.mean > 0
        for name, method in methods.items()
        if name[:2] in ("fc", "se", "sa")
    )


def test_several_blocks_are_batched_and_use_the_middle_cross_aisle(write):
    rng = np.random.default_rng(0)
    text = "order,aisle,position\n" + "".join(
        f"{line // 4},{rng.integers(1, 5)},{rng.integers(3, 8)}\n" for line in range(60)
    )
    one, two = (
        solve(write, text, capacity=20, layout=LAYOUT | {"cross_aisles": cross_aisles})[0]
        for cross_aisles in ([0, 10], [0, 5, 10])
    )
    assert two.cost < one.cost and two.details["saved"] > 0


def test_capacities_and_the_present_method(write):
    [result] = solve(write, LINES)
    assert (result.cost, sorted(map(sorted, result.solution))) == (40, [[1, 2, 3], [4]])
    assert solve(write, LINES, capacity=1, capacity_in="orders")[0].details["carts"] == 3
    assert solve(write, LINES.replace("quantity", "weight"), capacity=6, capacity_in="weight")[
        0
    ].optimal
    recorded = "order,aisle,position,cart\na,1,2,x\nb,3,9,y\na,2,8,x\nc,3,1,y\n"
    details = solve(write, recorded, present="as-listed")[0].details
    assert (details["present_method"], details["present_distance"]) == (
        "recorded carts, as-listed",
        24 + 26,
    )


def test_dates_are_a_question_and_waves_stay_apart(write):
    with pytest.raises(InputError, match=r'2 dates.*--wave "Date" --window day'):
        solve(write, DATED)
    for options, carts in (
        ({"wave": "none"}, [[[1, 2, 3]]]),
        ({"wave": "date", "window": "day"}, [[[1, 2]], [[3]]]),
        ({"wave": "date", "window": "2h"}, [[[1]], [[2]], [[3]]]),
    ):
        assert [result.solution for result in solve(write, DATED, **options)] == carts


def test_lateness_is_reported_and_can_be_weighted_in(write):
    text = "order,aisle,position,due\na,4,9,09:00\nb,1,1,08:06\n"
    times = {"start": "08:00", "speed": 1, "cart_seconds": 60, "line_seconds": 60}
    [plain], [weighted] = (solve(write, text, lateness=weight, **times) for weight in (0, 1))
    assert (plain.cost, plain.details["late_minutes"]) == (32, 29)
    assert (weighted.solution, weighted.cost, weighted.details["late_orders"]) == (
        [[2], [1]],
        32,
        0,
    )
    assert weighted.cost == weighted.trace[-1][1]


@pytest.mark.parametrize(
    ("wave", "due", "options", "minutes"),
    [
        ("w", "2026-03-03 02:00", {"start": "22:00"}, 240),
        ("w", "02:00", {"start": "22:00"}, 240),
        ("w", "0830", {}, 30),
        ("2026-03-02", "2026-03-03 07:00", {}, 23 * 60),
        ("2026-03-02", "2026-03-02", {}, 16 * 60),
        ("2026-03-02 14:10", "2026-03-02 14:01", {"window": "2h"}, 1),
    ],
)
def test_due_times_count_from_the_waves_own_start(write, wave, due, options, minutes):
    path = write("o.csv", f"order,aisle,position,wave,due\na,1,1,{wave},{due}\n")
    [instance] = stowline.read("picking", path, layout=LAYOUT, **{"start": "08:00"} | options)
    assert instance.shift.due.tolist() == [minutes]


def test_a_trolleys_name_is_no_baseline(write):
    text = "order,aisle,position,cart\n" + "".join(f"{order},1,{order},C1\n" for order in range(6))
    assert solve(write, text, capacity=2)[0].details["present_method"].startswith("first come")


def test_locations_pairs_and_hesslers_format(write):
    places = write("l.csv", "location,aisle,position\nL1,01,2\nL2,2,8\n")
    assert solve(write, "order,bin\na,l1\na,L2\n", locations=places)[0].cost == 24
    assert solve(write, 'order,alley,coord\na,1,"[0.5, 2]"\n')[0].cost == 4
    result = stowline.solve("picking", write("h.txt", HESSLER))
    assert (result.cost, result.solution) == (2 * (0.5 + 3 + 2), [[2]])


def test_pick_lists_keep_users_text_as_text(cli, write, tmp_path):
    path = write("o.csv", "order,aisle,position,sku,wave\n<b>x</b>,1,2,=1+1,w1\nb,1,3,s,w2\n")
    layout = write("w.toml", "aisles = 1\ncross_aisles = [0, 10]\n")
    for name in ("p.html", "p.csv"):
        done = cli(
            "solve",
            "picking",
            path,
            "--layout",
            layout,
            "--capacity",
            2,
            "--out",
            tmp_path / name,
            "--plot",
            tmp_path / "p.png",
        )
    assert "2 carts walk 10" in done.err and ",'=1+1," in (tmp_path / "p.csv").read_text()
    page = (tmp_path / "p.html").read_text()
    assert "<td>&lt;b&gt;x" in page and "<b>" not in page


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("order,aisle,position,day,wave\n1,1,1,Mon,1\n2,1,1,Tue,1\n", {}, "2 dates"),
        (DATED.replace("Date", "Made").replace("2026-03-02 10:30", "TBD"), {}, "2 dates"),
        (LINES, {"capacity": None}, "--capacity"),
        (LINES, {"layout": None}, "--layout"),
        (LINES, {"capacity_in": "weight"}, "needs the column weight"),
        (LINES.replace("b,3", "b,7"), {}, "line 3: the layout has no aisle '7'"),
        (LINES.replace("3,9", "3,19"), {}, "line 3: position 19"),
        (LINES, {"layout": LAYOUT | {"depot": {"aisle": 9}}}, "the depot"),
        (LINES, {"layout": LAYOUT | {"aisles": 10**9}}, "aisles"),
        (DATED.replace(",c,", ",a,"), {"wave": "Date"}, "line 4: order a is in .* on line 2"),
        ("order,aisle,position,due\na,1,1,09:00\n", {}, "line 2: .*--start"),
        (HESSLER.replace("ID 0 AISLE", "ID 1 AISLE"), {"layout": None}, "line 15: .*scattered"),
    ],
)
def test_bad_input_names_the_cause(write, text, options, message):
    with pytest.raises(InputError, match=message):
        solve(write, text, **options)


@pytest.mark.parametrize(
    "carts", [[[1, 2, 3]], [[1, 2], [3, 4]], [[1, 2, 3, 4]], [[1, 3], [2, 4], [4]]]
)
def test_the_checker_refuses(write, carts):
    [wave] = stowline.read("picking", write("o.csv", LINES), layout=LAYOUT, capacity=4)
    with pytest.raises(Infeasible):
        PICKING.checker.cost(wave, carts)
