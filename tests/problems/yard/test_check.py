"""The yard checker, on move lists that were worked out on paper."""

import math
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from yards import block, layout

import stowline
from stowline import problems
from stowline.core.errors import Infeasible
from stowline.core.results import Answer
from stowline.io.dates import HOUR, stamp
from stowline.problems.yard.check import Box, Ground, boxes_of
from stowline.problems.yard.instance import Log, Move, Revisions, Visits
from stowline.problems.yard.io.writing import export
from stowline.problems.yard.layout import Slot, layout_of

YARD = problems.get("yard")
# These are the default crane's seconds.
LIFT = 30
ROW = 1.2
BAY = 3.5
GANTRY = 40


def visit(name, arrives=0, leaves=math.inf, ft=40, kg=10_000, imo="", cargo="dry"):
    return (name, arrives * HOUR, leaves * HOUR, ft, cargo, float(kg), imo)


def make_log(yard, *visits):
    *first, imo_class = map(np.array, zip(*visits, strict=True))
    count = len(visits)
    rest = {
        "mode": np.zeros(count, int),
        "call": np.full(count, ""),
        "port": np.full(count, ""),
        "planned": np.full(count, np.nan),
        "stack": np.full(count, -1),
        "tier": np.full(count, -1),
        "line": np.full(count, ""),
        "inbound_call": np.full(count, ""),
        "features": np.empty((count, 0), object),
    }
    return Log(layout_of(yard), Visits(*first, **rest, imo_class=imo_class))


def slot_of(text):
    name, *numbers = text.split("-")
    return Slot(name, *map(int, numbers))


def parse(script):
    """Turn "0 place a A-1-1-1; 2 retrieve a" into moves. Without a slot, a move overflows.

    "retrieve b/a" takes b instead of a.
    """
    moves = []
    for line in script.split(";"):
        hour, kind, container, *slot = line.split()
        place = slot_of(*slot)._asdict() if slot else dict.fromkeys(Slot._fields)
        time = stamp(float(hour) * HOUR, None)
        moves.append({"time": time, "kind": kind, "container": container, **place})
        if "/" in container:
            moves[-1].update(zip(("container", "instead_of"), container.split("/"), strict=True))
    return moves


def audit(log, script):
    return YARD.checker.audit(log, parse(script))


def assert_verdict(log, script, fault):
    """Assert that the moves are rejected for this fault, or accepted if there is none."""
    if fault is None:
        cost, details = audit(log, script)
        assert details["relocations"] == script.count("relocate")
        assert details.get("substitutions", 0) == script.count("/")
        assert details.get("housekeeping_moves", 0) == script.count("housekeeping")
        if details["retrievals"]:
            assert YARD.evaluator.tally(log, parse(script)).costs.sum() == cost
    else:
        with pytest.raises(Infeasible, match=fault):
            audit(log, script)


@pytest.mark.parametrize(
    ("first_ft", "first", "second_ft", "second", "fault"),
    [
        (20, "A-1-1-1", 20, "A-3-1-1", None),
        (20, "A-3-1-1", 45, "A-6-1-1", None),
        (20, "A-1-1-1", 40, "A-2-2-1", None),
        (40, "A-2-1-1", 45, "A-2-1-2", None),
        (40, "A-6-1-1", 20, "A-9-1-1", None),
        (20, "A-1-1-1", 40, "A-2-1-1", "same ground"),
        (20, "A-3-1-1", 40, "A-2-1-1", "same ground"),
        (40, "A-6-1-1", 20, "A-5-1-1", "same ground"),
        (40, "A-6-1-1", 20, "A-7-1-1", "same ground"),
        (40, "A-2-1-1", 20, "A-6-1-1", "not for 20 ft"),
        (40, "A-2-1-1", 40, "A-5-1-1", "not for 40 ft"),
        (20, "A-1-1-1", 40, "A-4-2-1", "no such stack"),
        (20, "A-1-1-1", 40, "A-10-1-1", "no such stack"),
        (20, "A-1-1-1", 40, "A-6-2-1", "closed"),
        (20, "B-1-1-1", 40, "B-1-1-2", "share a stack"),
        (20, "B-1-1-1", 40, "B-2-1-1", None),
    ],
)
def test_lengths_in_paired_and_unpaired_blocks(first_ft, first, second_ft, second, fault):
    yard = layout(block(bays=5, paired_bays=True, closed=[[7, 2]]), block("B", bays=2))
    log = make_log(yard, visit("a", ft=first_ft), visit("b", ft=second_ft))
    assert_verdict(log, f"0 place a {first}; 0 place b {second}", fault)


@pytest.mark.parametrize(
    ("middle_kg", "top_kg", "fault"),
    [
        (20_000, 15_000.4, None),
        (20_000, 15_001, "35000 kg"),
        (4520, math.nan, None),
        (math.nan, 4521, "35000 kg"),
    ],
)
def test_the_weight_on_the_bottom_container_is_limited(middle_kg, top_kg, fault):
    visits = visit("a", kg=40_000), visit("b", kg=middle_kg), visit("c", kg=top_kg)
    log = make_log(layout(block(max_weight_above_kg=35_000)), *visits)
    assert_verdict(log, "0 place a A-1-1-1; 0 place b A-1-1-2; 0 place c A-1-1-3", fault)


@pytest.mark.parametrize(
    ("other", "slot", "distance", "fault"),
    [
        ({"imo": "5.1", "ft": 20}, "A-5-2-1", (1, 1), "too close"),
        ({"imo": "5.1", "ft": 20}, "A-7-2-1", (1, 1), None),
        ({"imo": "5.1", "ft": 20}, "A-5-3-1", (1, 1), None),
        ({"imo": "5.1"}, "A-6-1-1", (1, 0), "too close"),
        ({"imo": "5.1"}, "A-10-1-1", (2, 0), None),
        ({"imo": "5.1"}, "A-10-1-1", (3, 0), "too close"),
        ({"imo": "5.1"}, "A-2-1-2", (0, 0), "too close"),
        ({"imo": "5.1"}, "A-2-2-1", (0, 0), None),
        ({"imo": "5.1", "ft": 20}, "A-3-2-1", (0, 1), "too close"),
        ({"imo": "5.1"}, "B-1-1-1", (9, 9), None),
        ({"imo": "5.2"}, "A-2-1-2", (1, 1), None),
        ({"imo": "3"}, "A-2-1-2", (1, 1), None),
        ({"imo": "5"}, "A-2-1-2", (1, 1), "too close"),
        ({"cargo": "dangerous"}, "A-2-1-2", (1, 1), "too close"),
    ],
)
@pytest.mark.parametrize("classes", [([3], [5.1]), ([5.1], [3])])
def test_dangerous_goods_are_kept_apart(classes, other, slot, distance, fault):
    rule = dict(zip(("classes", "away_from", "bays", "rows"), classes + distance, strict=True))
    yard = layout(block(bays=6, rows=3, paired_bays=True), block("B"), separation=[rule])
    log = make_log(yard, visit("a", imo="3"), visit("b", **other))
    assert_verdict(log, f"0 place a A-2-1-1; 0 place b {slot}", fault)


def test_a_relocated_container_is_not_kept_away_from_itself():
    yard = layout(separation=[{"classes": [3], "away_from": [3]}])
    log = make_log(yard, visit("a", leaves=1), visit("b", imo="3"))
    stacked = "0 place a A-1-1-1; 0 place b A-1-1-2"
    assert_verdict(log, f"{stacked}; 1 relocate b A-1-2-1; 1 retrieve a", None)
    assert_verdict(log, f"{stacked}; 1 relocate b; 1 retrieve a", "A-1-2 can take it")


@pytest.mark.parametrize(
    ("aisle", "first", "second", "fault"),
    [
        ("first", "A-1-2-1", "A-2-1-1", None),
        ("first", "A-1-1-1", "A-2-2-1", "reach stacker"),
        ("first", "A-1-1-1", "A-6-2-1", None),
        ("last", "A-1-1-1", "A-2-2-1", None),
        ("last", "A-3-2-1", "A-2-1-1", "reach stacker"),
    ],
)
def test_a_reach_stacker_cannot_place_behind_a_stack(aisle, first, second, fault):
    yard = layout(block(bays=4, paired_bays=True, reach_stacker=True, aisle=aisle))
    log = make_log(yard, visit("a", ft=20), visit("b"))
    assert_verdict(log, f"0 place a {first}; 0 place b {second}", fault)


def test_what_is_in_front_of_a_container_in_the_way_is_in_the_way_too():
    ground = Ground(layout_of(layout(block(bays=4, rows=3, paired_bays=True, reach_stacker=True))))
    places = {"a": (1, 3), "on a": (1, 3), "beside": (3, 3), "far": (5, 1), "front": (3, 1)}
    for name, place in places.items():
        ground.put(Box(name, 20, "dry"), ("A", *place))
    assert ground.in_the_way("a") == ["on a"]
    ground.put(Box("long", 40, "dry"), ("A", 2, 2))
    ground.put(Box("on long", 40, "dry"), ("A", 2, 2))
    assert ground.in_the_way("a") == ["front", "on long", "long", "on a"]
    assert ground.in_the_way("front") == []


@pytest.mark.parametrize(
    ("digging", "fault"),
    [
        ("1 relocate c A-5-1-1; 1 relocate b A-7-3-1", None),
        ("1 relocate c A-3-1-1; 1 relocate b A-7-3-1", "must leave its bay"),
        ("1 relocate b A-7-3-1; 1 relocate c A-5-1-1", "b cannot be lifted"),
        ("1 relocate c A-5-1-1; 1 relocate b A-5-2-1", "reach stacker"),
        ("1 relocate c A-5-1-1", "a cannot be lifted"),
    ],
)
def test_a_reach_stacker_digs_from_the_aisle(digging, fault):
    yard = layout(block(bays=4, rows=3, paired_bays=True, reach_stacker=True))
    log = make_log(yard, visit("a", leaves=1, ft=20), visit("b", ft=20), visit("c", ft=20))
    stacked = "0 place a A-1-3-1; 0 place b A-1-2-1; 0 place c A-1-1-1"
    assert_verdict(log, f"{stacked}; {digging}; 1 retrieve a", fault)


BAY_CLOSED = [[1, 2]]
BLOCK_CLOSED = [[1, 2], [2, 1], [2, 2]]


@pytest.mark.parametrize(
    ("closed", "within_bay", "other_cargo", "target", "fault"),
    [
        ([], True, "dry", "A-1-2-1", None),
        ([], True, "dry", "A-2-1-1", "own bay"),
        ([], True, "dry", "A-1-1-3", "another stack"),
        ([], False, "dry", "A-2-1-1", None),
        ([], False, "dry", "B-1-1-1", "own block"),
        (BAY_CLOSED, True, "dry", "A-2-1-1", None),
        (BAY_CLOSED, True, "dry", "B-1-1-1", "own block"),
        (BLOCK_CLOSED, True, "dry", "B-1-1-1", None),
        (BLOCK_CLOSED, True, "dry", "", "B-1-1 can take it"),
        (BLOCK_CLOSED, True, "reefer", "B-1-1-1", "takes no dry"),
        (BLOCK_CLOSED, True, "reefer", "", None),
    ],
)
def test_a_container_in_the_way_tries_its_bay_its_block_and_the_yard(
    closed, within_bay, other_cargo, target, fault
):
    blocks = block(bays=2, closed=closed), block("B", cargo=[other_cargo])
    log = make_log(layout(*blocks, relocate_within_bay=within_bay), visit("a", 0, 1), visit("b"))
    script = f"0 place a A-1-1-1; 0 place b A-1-1-2; 1 relocate b {target}; 1 retrieve a"
    assert_verdict(log, script, fault)


@pytest.mark.parametrize(
    ("leaving", "fault"),
    [
        ("1 retrieve b; 1 retrieve a; 1 retrieve c", None),
        ("1 retrieve c; 1 retrieve b; 1 retrieve a", None),
        ("1 relocate b A-1-3-1; 1 retrieve a; 1 retrieve b; 1 retrieve c", None),
        ("1 retrieve a; 1 retrieve b; 1 retrieve c", "a cannot be lifted"),
        ("1 relocate c A-1-3-1; 1 retrieve b; 1 retrieve a; 1 retrieve c", "should retrieve"),
        ("1 retrieve b; 1 retrieve b; 1 retrieve c", "should retrieve"),
        ("1 retrieve b; 1 retrieve a; 2 retrieve c", "should retrieve c"),
        ("1 retrieve b; 1 retrieve a", "should retrieve c"),
        ("1 retrieve b; 1 retrieve a; 1 retrieve c; 1 retrieve c", "after the log's end"),
    ],
)
def test_containers_that_leave_together_leave_in_any_order(leaving, fault):
    log = make_log(layout(block(rows=3)), *(visit(name, 0, 1) for name in "abc"))
    stacked = "0 place a A-1-1-1; 0 place b A-1-1-2; 0 place c A-1-2-1"
    assert_verdict(log, f"{stacked}; {leaving}", fault)


def test_a_visit_that_ends_as_it_begins_leaves_straight_after_its_arrival():
    log = make_log(layout(), visit("a", 1, 1), visit("b", 1))
    assert_verdict(log, "1 place a A-1-1-1; 1 retrieve a; 1 place b A-1-1-1", None)
    assert_verdict(log, "1 place a A-1-1-1; 1 place b A-1-2-1; 1 retrieve a", "should retrieve a")


CROWDED = make_log(
    layout(block(rows=1, tiers=2)),
    *(visit("a", 0, 2), visit("b", 0, 4), visit("c", 1, 3), visit("d", 3)),
    *(visit("e", 5), visit("f", 5)),
)
CROWDED_MOVES = (
    "0 place a A-1-1-1; 0 place b A-1-1-2; 1 place c; 2 relocate b; 2 retrieve a; 3 retrieve c;"
    "3 place d A-1-1-1; 4 retrieve b; 5 place e A-1-1-2; 5 place f"
)


def test_an_overflow_costs_two_and_is_retrieved_without_digging():
    cost, details = audit(CROWDED, CROWDED_MOVES)
    assert (cost, details["relocations"], details["overflows"]) == (7, 1, 3)
    # The crane stacks four containers and lifts two to the lane. It crosses nine rows in all.
    assert details["crane_seconds"] == pytest.approx(6 * LIFT + 9 * ROW)
    tally = YARD.evaluator.tally(CROWDED, parse(CROWDED_MOVES))
    assert tally.costs.tolist() == [1, 2, 4]
    assert tally.totals["overflows"] == 3
    assert tally.groups["block"].tolist() == ["A", "overflow area", "overflow area"]


@pytest.mark.parametrize(
    ("right", "wrong", "fault"),
    [
        ("d A-1-1-1", "d", "cannot go to the overflow area"),
        ("place c", "place c A-1-1-3", "full"),
        ("3 retrieve c", "3 relocate c A-1-1-1; 3 retrieve c", "should retrieve c"),
    ],
)
def test_the_overflow_area_is_only_a_last_resort(right, wrong, fault):
    assert_verdict(CROWDED, CROWDED_MOVES.replace(right, wrong), fault)


def test_a_slot_with_no_block_is_not_an_overflow():
    moves = parse(CROWDED_MOVES)
    moves[-1]["bay"] = 1
    with pytest.raises(Infeasible, match="a slot needs"):
        YARD.checker.cost(CROWDED, moves)


def test_a_move_between_blocks_takes_both_cranes():
    blocks = block(rows=1), block("B", bays=4, rows=3, paired_bays=True, aisle="last")
    log = make_log(layout(*blocks, crane={"weight": 0.5}), visit("a", 0, 1), visit("b"))
    script = "0 place a A-1-1-1; 0 place b A-1-1-2; 1 relocate b B-6-1-1; 1 retrieve a"
    in_a = 4 * LIFT + (1 + 2 + 1 + 2) * ROW
    in_b = LIFT + GANTRY + 2.5 * BAY + 3 * ROW
    cost, details = audit(log, script)
    assert details["crane_seconds"] == pytest.approx(in_a + in_b, abs=0.051)
    assert cost == pytest.approx(1 + 0.5 * (in_a + in_b) / 60)
    assert YARD.evaluator.tally(log, parse(script)).costs.sum() == pytest.approx(cost)


def test_tallies_list_tied_retrievals_in_one_order():
    log = make_log(layout(), visit("a", 0, 1), visit("b", 0, 1), visit("c"))
    stacked = "0 place a A-1-1-1; 0 place b A-1-2-1; 0 place c A-1-2-2"
    a_first = "1 retrieve a; 1 relocate c A-1-1-1; 1 retrieve b"
    assert YARD.evaluator.tally(log, parse(f"{stacked}; {a_first}")).costs.tolist() == [0, 1]
    b_first = "1 relocate c A-1-1-2; 1 retrieve b; 1 relocate c A-1-2-1; 1 retrieve a"
    assert YARD.evaluator.tally(log, parse(f"{stacked}; {b_first}")).costs.tolist() == [1, 1]


MIXED = make_log(
    layout(
        block(bays=4, rows=1, tiers=1, paired_bays=True),
        block("S", tiers=1, lengths_ft=[20]),
        block("L", tiers=1),
    ),
    *(visit("a", 0, 4), visit("b", 0, 1, ft=20), visit("c", 1, 4, ft=20), visit("d", 2, 4)),
)
MIXED_MOVES = (
    "0 place a A-2-1-1; 0 place b A-5-1-1; 1 retrieve b; 1 place c S-1-1-1; 2 place d L-1-1-1;"
    "4 retrieve a; 4 retrieve c; 4 retrieve d"
)


def operated(log, script):
    """Return the tally of a move log that records these moves."""
    names = log.visits.container.tolist()
    moves = []
    for line in script.split(";"):
        hour, kind, container, *slot = line.split()
        place = slot_of(*slot) if slot else None
        moves.append(Move(float(hour) * HOUR, names.index(container), kind, place))
    return YARD.evaluator.recorded(replace(log, moves=tuple(moves)))


def test_occupancy_is_counted_in_teu():
    # The blocks hold 4, 2 and 4 TEU. The stock is 3 TEU for two hours and then 5 for two.
    details = audit(MIXED, MIXED_MOVES)[1]
    assert (details["mean_occupancy"], details["peak_occupancy"]) == (0.4, 0.5)
    for tally in (YARD.evaluator.tally(MIXED, parse(MIXED_MOVES)), operated(MIXED, MIXED_MOVES)):
        assert tally.occupancy == (0.4, 0.5, "10 TEU")
        assert tally.details["block A: mean occupancy, %"] == 100 * 9 / 16
        assert tally.details["block A: peak occupancy, %"] == 75
        assert tally.details["block L: mean occupancy, %"] == 25
    later = YARD.evaluator.tally(replace(MIXED, scored_from=1.5 * HOUR), parse(MIXED_MOVES))
    assert later.occupancy.mean == pytest.approx((0.5 * 3 + 2 * 5) / 2.5 / 10)


def test_a_move_log_with_blocks_alone_has_occupancy_and_no_breaches():
    script = MIXED_MOVES.replace("A-2-1-1", "A-0-0-0").replace("A-5-1-1", "A-0-0-0")
    tally = operated(MIXED, script)
    assert (tally.occupancy.mean, tally.totals["breaches"]) == (0.4, 0)
    assert operated(MIXED, script.replace(" A-0-0-0", "")).occupancy is None


@pytest.mark.parametrize(
    ("second_hour", "breaches"),
    [
        # The order of these rows is the reverse of what was done.
        ("1 place d A-1-1-1; 1 retrieve a; 1 relocate b A-2-1-1; 1 place e A-1-2-2", 0),
        ("1 retrieve a; 1 relocate b A-2-1-1; 1 place d A-1-1-1; 1 place e A-2-1-2", 1),
        ("1 retrieve a; 1 relocate b A-1-2-2; 1 place d A-1-1-1; 1 place e A-1-1-2", 1),
    ],
)
def test_recorded_moves_of_one_instant_breach_only_what_they_would_in_any_order(
    second_hour, breaches
):
    visits = visit("a", 0, 1), visit("b"), visit("c"), visit("d", 1, ft=20), visit("e", 1)
    log = make_log(layout(block(bays=2, tiers=2)), *visits)
    first_hour = "0 place b A-1-1-2; 0 place a A-1-1-1; 0 place c A-1-2-1"
    tally = operated(log, f"{first_hour}; {second_hour}")
    assert tally.totals == {
        "relocations": 1,
        "overflows": 0,
        "housekeeping moves": 0,
        "breaches": breaches,
    }
    assert tally.costs.tolist() == [1]
    assert ("1 recorded move broke" in tally.caveat) == (breaches > 0)


def test_recorded_breaches_are_counted_by_kind_whichever_bay_they_name():
    visits = visit("a", 0, 1), visit("b", 1), visit("c", 1), visit("d", 1)
    log = make_log(layout(block(bays=4, paired_bays=True, closed=[[2, 1]])), *visits)
    script = "0 place a A-6-1-1; 1 retrieve a; 1 place b A-5-1-1; 1 place c A-7-2-1"
    assert operated(log, f"{script}; 1 place d A-2-1-1").breaches == {
        "the bay is not for containers of that length": 2,
        "the stack is closed": 1,
    }


def test_the_picture_shows_long_containers_across_two_positions_and_the_overflow():
    axes = Figure().add_subplot()
    YARD.evaluator.frames(MIXED, parse(MIXED_MOVES), 2)[0].draw(axes)
    lengths = [round(path.get_extents().width) for path in axes.collections[0].get_paths()]
    assert lengths == [2, 1]
    frame = YARD.evaluator.frames(CROWDED, parse(CROWDED_MOVES), 2)[0]
    assert "in the overflow area: 2" in frame.caption


def random_block(name, rng):
    paired = bool(rng.random() < 0.6)
    rules = {
        "paired_bays": paired,
        "reach_stacker": bool(rng.random() < 0.4),
        "aisle": str(rng.choice(["first", "last"])),
    }
    if rng.random() < 0.4:
        rules["max_weight_above_kg"] = int(rng.choice([0, 20_000, 45_000]))
    if rng.random() < 0.3:
        rules["closed"] = [[int(rng.integers(1, 3)), 1]]
    if rng.random() < 0.2:
        rules["lengths_ft"] = [[20], [40, 45]][rng.integers(2)]
    if rng.random() < 0.2:
        rules["cargo"] = ["dry"]
    bays, rows, tiers = rng.integers((2, 1, 1), (7, 5, 5)).tolist()
    return block(name, bays, rows, tiers, **rules)


def random_log(seed):
    """Return a small, often overfull yard that mixes all the rules, with many tied times."""
    rng = np.random.default_rng(seed)
    pairs = [([3], [5.1]), ([8], [8, 5])][: rng.integers(3)]
    separation = [
        {"classes": classes, "away_from": others, "bays": bays, "rows": rows}
        for classes, others in pairs
        for bays, rows in rng.integers(3, size=(1, 2)).tolist()
    ]
    yard = layout(
        *(random_block(name, rng) for name in "ABC"[: rng.integers(1, 4)]),
        separation=separation,
        relocate_within_bay=bool(rng.random() < 0.7),
        crane={"weight": float(rng.choice([0, 0.3]))},
    )
    visits = []
    longest_stay = rng.choice([6, 15, 30])
    for number in range(150):
        arrives = rng.integers(40)
        imo = rng.choice(["", "3", "5.1", "8", "5", "3 8"], p=[0.7, 0.1, 0.05, 0.05, 0.05, 0.05])
        visits.append(
            visit(
                f"c{number}",
                arrives,
                leaves=arrives + rng.integers(longest_stay) if rng.random() < 0.95 else math.inf,
                ft=rng.choice([20, 20, 40, 45]),
                kg=rng.choice([0, 4000, 10_000, 10_000.4, 25_000, math.nan]),
                imo=imo,
                cargo="dangerous" if imo or rng.random() < 0.03 else "dry",
            )
        )
    return make_log(yard, *visits)


@pytest.mark.parametrize("seed", range(15))
def test_the_search_for_a_legal_stack_agrees_with_trying_every_stack(seed):
    log = random_log(seed)
    rng = np.random.default_rng(seed)
    ground = Ground(log.layout)
    for box in boxes_of(log):
        legal = [stack for stack in log.layout.stacks() if not ground.breaches(box, stack, False)]
        assert ground.legal_stack(box, False) in (legal or [None])
        if legal:
            ground.put(box, legal[rng.integers(len(legal))])
        if ground.places and rng.random() < 0.4:
            ground.take(str(rng.choice(list(ground.places))))


def with_stock(log, count):
    """Return the log with its first visits standing in the yard from the start, where they fit."""
    ground = Ground(log.layout)
    visits = Visits(*map(np.copy, log.visits))
    for number, box in enumerate(boxes_of(log)[:count]):
        if stack := ground.legal_stack(box, False):
            ground.put(box, stack)
            visits.arrival[number] = 0
            visits.stack[number] = log.layout.stacks().index(stack)
            visits.tier[number] = len(ground.stacks[stack])
    return replace(log, visits=visits)


@pytest.mark.parametrize("rule", [None, *YARD.rules.built_in])
def test_every_method_passes_the_checker_on_random_yards(rule):
    overflows = []
    for seed in range(40):
        log = with_stock(random_log(seed), count=10 * (seed % 2))
        result = stowline.solve("yard", log, rule=rule, seed=seed)
        assert result.feasible, (seed, result.reason)
        assert YARD.evaluator.tally(log, result.solution).costs.sum() == pytest.approx(result.cost)
        overflows.append(result.details["overflows"])
    assert min(overflows) < 5 and max(overflows) > 50


EMPTIES = [{"same": [], "cargo": ["empty"]}]
STACKED = "0 place a A-1-1-1; 0 place b A-1-1-2"


def empty(name, arrives=0, leaves=math.inf, **others):
    return visit(name, arrives, leaves, cargo="empty", **others)


@pytest.mark.parametrize(
    ("other", "leaving", "fault"),
    [
        (empty("b", 0, 2), "1 retrieve b/a; 2 retrieve a", None),
        (empty("b", 0, 1), "1 retrieve b/a; 1 retrieve a", None),
        (empty("b"), "1 retrieve b/a", None),
        (empty("b", 0, 2), "1 relocate b A-1-2-1; 1 retrieve a; 2 retrieve b", None),
        (empty("b", 0, 2), "1 retrieve b/a; 2 retrieve b", "should retrieve a"),
        (empty("b", 0, 2), "1 retrieve b/a", "should retrieve a"),
        (empty("b", 0, 2), "1 retrieve b; 2 retrieve a", "should relocate b"),
        (empty("b", 0, 2), "1 retrieve a/b; 2 retrieve b", "should relocate b"),
        (empty("b", 0, 2), "1 retrieve a/a", "not another member"),
        (empty("b", 0, 2), "1 retrieve c/a", "in no stack"),
        (empty("b", 0, 2, ft=45), "1 retrieve b/a; 2 retrieve a", "not another member"),
        (visit("b", 0, 2), "1 retrieve b/a; 2 retrieve a", "not another member"),
    ],
)
def test_a_retrieval_may_take_another_member_of_the_pool(other, leaving, fault):
    log = make_log(layout(pool=EMPTIES), empty("a", 0, 1), other)
    assert_verdict(log, f"{STACKED}; {leaving}", fault)


def test_nothing_is_interchangeable_without_a_rule():
    log = make_log(layout(), empty("a", 0, 1), empty("b"))
    assert_verdict(log, f"{STACKED}; 1 retrieve b/a", "not another member")


@pytest.mark.parametrize(
    ("third", "leaving", "fault"),
    [
        (empty("c"), "1 relocate d A-1-3-1; 1 retrieve c/a", None),
        (empty("c"), "1 retrieve c/a", "c cannot be lifted"),
        (visit("c"), "1 relocate d A-1-3-1", "should relocate b"),
    ],
)
def test_only_members_of_the_pool_may_be_dug_out(third, leaving, fault):
    yard = layout(block(rows=3), pool=EMPTIES)
    log = make_log(yard, empty("a", 0, 1), visit("b"), third, visit("d"))
    assert_verdict(log, f"{STACKED}; 0 place c A-1-2-1; 0 place d A-1-2-2; {leaving}", fault)


def test_a_number_that_comes_back_while_its_container_has_stayed_names_the_one_that_left():
    visits = empty("a", 0, 1), empty("b", 0, 3), visit("a", 2, 4), visit("b", 5, 6)
    log = make_log(layout(pool=EMPTIES), *visits)
    traded = f"{STACKED}; 1 retrieve b/a"
    later = "2 place b A-1-2-1; 3 retrieve a; 4 retrieve b; 5 place a A-1-1-1; 6 retrieve a"
    assert_verdict(log, f"{traded}; {later}", None)
    assert_verdict(log, f"{traded}; 2 place a A-1-2-1", "should place b")


@pytest.mark.parametrize(
    ("rolled", "known", "fault"),
    [(1, 1.5, None), (1, 1, "b cannot leave"), (2, 1.5, "c cannot leave"), (0, 1.5, None)],
)
def test_news_moves_a_booking_to_another_pool(rolled, known, fault):
    yard = layout(pool=[{"same": ["outbound_visit"]}])
    log = make_log(yard, visit("a", 0, 1), visit("b", 0, 2), visit("c"))
    news = Revisions(*map(np.array, ([rolled], [known * HOUR], [np.nan], ["V2"], [False])))
    log = replace(log, visits=log.visits._replace(call=np.full(3, "V1")), revisions=news)
    first = f"{STACKED}; 0 place c A-1-2-1; 1 retrieve b/a"
    # After the first trade, the news of b's booking is a's.
    second = "2 retrieve a" if (rolled, fault) == (1, None) else "2 retrieve c/a"
    assert_verdict(log, f"{first}; {second}", fault)


def test_costs_pictures_and_exports_follow_a_trade():
    log = make_log(layout(pool=EMPTIES), empty("a", 0, 1), visit("c", 0, 3), empty("b", 0, 4))
    moves = parse(
        "0 place a A-1-1-1; 0 place c A-1-1-2; 0 place b A-1-2-1; 1 retrieve b/a; 3 retrieve c;"
        "4 retrieve a"
    )
    axes = Figure().add_subplot()
    YARD.evaluator.frames(log, moves, 2)[0].draw(axes)
    assert len(axes.lines[0].get_xdata()) == 0
    assert YARD.evaluator.tally(log, moves).details["substitutions"] == 1
    lines = export([(log, YARD.checker.result(log, Answer(moves, "paper")))]).splitlines()
    assert lines[0].endswith(",instead_of") and lines[4].endswith(",a")


def tidied(**rule):
    blocks = block(bays=2), block("B")
    yard = layout(*blocks, housekeeping={"moves_per_hour": 2, "idle_minutes": 30} | rule)
    return make_log(yard, visit("a", 0, 3), visit("b"))


@pytest.mark.parametrize(
    ("rule", "restacking", "fault"),
    [
        ({}, "0.5 housekeeping b A-2-1-1", None),
        ({"idle_minutes": 0}, "0 housekeeping b A-2-1-1", None),
        ({}, "0.25 housekeeping b A-2-1-1", "idle for 30 minutes"),
        ({}, "3 housekeeping b A-2-1-1", "must lie between"),
        ({}, "2 housekeeping b A-2-1-1; 1 housekeeping b A-1-2-1", "must lie between"),
        ({}, "1 housekeeping a A-2-1-1", "a cannot be lifted"),
        ({}, "1 housekeeping x A-2-1-1", "in no stack"),
        ({}, "1 housekeeping b B-1-1-1", "stay in the container's block"),
        ({}, "1 housekeeping b", "stay in the container's block"),
        ({}, "1 housekeeping b A-1-1-3", "another stack"),
        ({}, "1 housekeeping b A-2-1-2", "not the next one"),
        ({}, "1 housekeeping b A-3-1-1", "no such stack"),
        ({"quiet_hours": [1]}, "1.5 housekeeping b A-2-1-1", None),
        ({"quiet_hours": [1]}, "2 housekeeping b A-2-1-1", "quiet hours"),
        ({"moves_per_hour": 1}, "1.5 housekeeping b A-2-1-1; 2 housekeeping b A-2-2-1", None),
        ({"moves_per_hour": 1}, "1 housekeeping b A-2-1-1; 1.5 housekeeping b A-2-2-1", "budget"),
    ],
)
def test_housekeeping_keeps_to_the_layouts_rule(rule, restacking, fault):
    assert_verdict(tidied(**rule), f"{STACKED}; {restacking}; 3 retrieve a", fault)


def test_housekeeping_needs_a_rule_and_a_time():
    script = f"{STACKED}; 1 housekeeping b A-2-1-1; 3 retrieve a"
    log = make_log(layout(block(bays=2)), visit("a", 0, 3), visit("b"))
    assert_verdict(log, script, "should relocate b")
    moves = parse(script)
    moves[2]["time"] = "soon"
    with pytest.raises(Infeasible, match="must lie between"):
        YARD.checker.audit(tidied(), moves)


def test_recorded_housekeeping_is_an_extra_move_only_if_the_replay_may_keep_house_too():
    script = f"{STACKED}; 1 housekeeping b A-2-1-1; 3 retrieve a"
    assert operated(tidied(), script).moves.tolist() == [1]
    tally = operated(make_log(layout(block(bays=2)), visit("a", 0, 3), visit("b")), script)
    assert tally.moves.tolist() == [0]
    assert "leaves out 1 housekeeping move," in tally.caveat


def test_housekeeping_is_counted_apart():
    moves = parse(f"{STACKED}; 1 housekeeping b A-2-1-1; 3 retrieve a")
    tally = YARD.evaluator.tally(tidied(), moves)
    assert (tally.totals["housekeeping moves"], tally.totals["all moves"]) == (1, 4)
    assert (tally.costs.tolist(), tally.moves.tolist()) == ([0], [1])
    axes = Figure().add_subplot()
    YARD.evaluator.frames(tidied(), moves, 1)[0].draw(axes)
    [outline] = axes.collections[0].get_paths()
    assert math.floor(outline.get_extents().x0) == 1
