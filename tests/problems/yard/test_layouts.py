"""Known answers for the kernels in yards with paired bays, further rules, and too little room."""

import json

import numpy as np
import pytest
from yards import block, frame, layout, time_at

import stowline
from stowline import Container, InputError, LiveYard, problems
from stowline.problems.yard import departures, imo
from stowline.problems.yard.instance import YardSettings
from stowline.problems.yard.layout import layout_of

YARD = problems.get("yard")
every_method = pytest.mark.parametrize(
    "method", [{}, *({"rule": name} for name in YARD.rules.built_in)], ids=str
)


def replay(visits, yard, **arguments):
    result = stowline.solve("yard", frame(*visits), layout=yard, **arguments)
    assert result.feasible, result.reason
    return result


def stock(*rows):
    """Return an inventory from (container, block, bay, row, tier) tuples."""
    columns = ("block", "bay", "row", "tier")
    return frame(*((name, 0, None, dict(zip(columns, slot, strict=True))) for name, *slot in rows))


def legal_stacks(yard, container):
    every_stack = yard._layout.stacks()
    return {advice.slot[:3] for advice in yard.advise(container, time_at(1), every_stack, top=1000)}


@every_method
def test_a_long_container_takes_two_positions(method):
    yard = layout(block(bays=5, rows=1, tiers=1, paired_bays=True))
    visits = [(f"c{hour}", hour, None, {"length_ft": 40}) for hour in range(3)]
    result = replay([*visits, ("short", 3, None, {"length_ft": 20})], yard, **method)
    bays = [move["bay"] for move in result.solution]
    assert sorted(bays[:2]) == [2, 6]
    assert bays[2:] == [None, 9]
    assert result.cost == 2
    assert result.details["peak_occupancy"] == 1


def test_a_short_container_splits_a_pair_and_the_policy_sees_it():
    visits = [(name, 0, None, {"length_ft": 20}) for name in "ab"]
    yard = layout(block(bays=4, rows=1, tiers=1, paired_bays=True))
    [log] = stowline.read("yard", frame(*visits), layout=yard)
    env = YARD.simulator.make_env(YardSettings(), 1, 0, [log])
    env.reset(np.arange(1), np.arange(1))
    env.step(np.zeros(1, int))
    offered = env.workspace.obs[0][env.buffers.mask[0]]
    assert offered["splits_pair"].tolist() == [0, 1, 1]
    assert offered["partner_height"].tolist() == [1, 0, 0]
    assert offered["free_pairs"] == pytest.approx(2 * 0.5**0.5)


@every_method
def test_a_container_in_the_way_tries_its_bay_its_block_other_blocks_and_the_overflow(method):
    yard = layout(block(bays=2, rows=2, tiers=5, closed=[[2, 2]]), block("B", rows=1, tiers=1))
    heights = {(1, 1): 5, (1, 2): 4, (2, 1): 4}
    inventory = stock(
        *(
            (f"{bay}{row}{tier}", "A", bay, row, tier)
            for (bay, row), height in heights.items()
            for tier in range(1, height + 1)
        )
    )
    result = replay([("111", None, 1), ("112", None, 2)], yard, inventory=inventory, **method)
    targets = [(move["block"], move["bay"]) for move in result.solution[:4]]
    assert targets == [("A", 1), ("A", 2), ("B", 1), (None, None)]
    assert [move["kind"] for move in result.solution[4:]] == ["retrieve", "retrieve"]
    assert result.cost == 4 + 2
    assert result.details["overflows"] == 1


@every_method
def test_containers_that_leave_at_one_instant_go_top_first(method):
    visits = [(name, hour, 9) for hour, name in enumerate("abc")]
    result = replay(visits, layout(block(rows=1)), **method)
    assert [move["container"] for move in result.solution] == list("abccba")
    assert result.cost == 0


def test_free_containers_of_an_instant_leave_before_any_digging():
    inventory = stock(("buried", "A", 1, 1, 1), ("stays", "A", 1, 1, 2), ("free", "A", 1, 2, 1))
    visits = [("buried", None, 5), ("free", None, 5)]
    result = replay(visits, layout(), inventory=inventory, rule="random")
    assert [move["container"] for move in result.solution] == ["free", "stays", "buried"]


def test_the_model_learns_that_a_call_leaves_at_one_instant():
    booking = {"outbound_mode": "vessel", "outbound_visit": "V"}
    visits = [(f"c{hour}", hour, 100, booking) for hour in range(91)]
    [log] = stowline.read("yard", frame(*visits), layout=layout())
    assert departures.fit(log, log.departures[-1], ()).ties == {"vessel": 0.9}


@every_method
@pytest.mark.parametrize(("aisle", "front", "back"), [("first", 1, 2), ("last", 2, 1)])
def test_a_reach_stacker_clears_the_rows_in_front(method, aisle, front, back):
    yard = layout(block(bays=2, reach_stacker=True, aisle=aisle))
    inventory = stock(("wanted", "A", 1, back, 1), ("in front", "A", 1, front, 1))
    result = replay([("wanted", None, 1)], yard, inventory=inventory, **method)
    moved = result.solution[0]
    assert (moved["container"], moved["bay"], moved["row"]) == ("in front", 2, back)
    assert result.cost == 1


def test_a_reach_stacker_cannot_put_a_container_behind_another():
    yard = LiveYard(layout(block(bays=2, rows=3, paired_bays=True, reach_stacker=True)))
    yard.place(Container("a", 20), ("A", 1, "B"), time_at(0))
    assert legal_stacks(yard, Container("x", 40)) == {("A", 2, 1)}
    assert legal_stacks(yard, Container("x", 20)) == {
        *(("A", 1, row) for row in (1, 2)),
        *(("A", 3, row) for row in (1, 2, 3)),
    }


@pytest.mark.parametrize(("weight_kg", "fits"), [(10_000, True), (10_001, False), (None, False)])
def test_the_weight_above_the_bottom_container_is_limited(weight_kg, fits):
    yard = LiveYard(layout(block(rows=1, max_weight_above_kg=30_000)))
    yard.place(Container("bottom", weight_kg=32_000), ("A", 1, 1), time_at(0))
    yard.place(Container("middle", weight_kg=20_000), ("A", 1, 1), time_at(0))
    assert bool(legal_stacks(yard, Container("x", weight_kg=weight_kg))) == fits


@pytest.mark.parametrize(
    ("container", "bays"),
    [
        (Container("x", 20, imo_class="5.1"), {7, 9, 11}),
        (Container("x", 40, imo_class="5"), {10}),
        (Container("x", 20, "dangerous"), {7, 9, 11}),
        (Container("x", 40, imo_class="8"), {2, 6, 10}),
        (Container("x", 40), {2, 6, 10}),
    ],
)
def test_dangerous_goods_keep_their_distance(container, bays):
    rule = {"classes": [5.1], "away_from": ["3"], "bays": 1}
    yard = LiveYard(layout(block(bays=6, rows=1, paired_bays=True), separation=[rule]))
    yard.place(Container("flammable", 40, imo_class="3"), ("A", 2, 1), time_at(0))
    assert {bay for _, bay, _ in legal_stacks(yard, container)} == bays


def test_closing_a_stack_closes_those_on_its_ground():
    yard = LiveYard(layout(block(bays=2, rows=1, paired_bays=True)))
    yard.close(("A", 1, 1))
    assert legal_stacks(yard, Container("x", 20)) == {("A", 3, 1)}
    assert not legal_stacks(yard, Container("x", 40))
    yard.close(("A", 1, 1), closed=False)
    assert legal_stacks(yard, Container("x", 40)) == {("A", 2, 1)}


@pytest.mark.parametrize("slot", [("A", 1, "?"), ("A", 1), "A-1-1", None, ("A", 1, 1, "?")])
def test_a_slot_that_cannot_be_read_is_an_input_error(slot):
    yard = LiveYard(layout())
    with pytest.raises(InputError):
        yard.place(Container("x"), slot, time_at(0))
    assert len(yard) == 0


@pytest.mark.parametrize(
    ("text", "classes"),
    [("3.0", "3"), ("5,1", "5.1"), ("3,8", "3 8"), ("3(6.1)", "3 6.1"), ("IMO 1.4S", "1.4")],
)
def test_imo_classes_in_any_spelling(text, classes):
    assert imo.imo_class(text) == classes


@pytest.mark.parametrize("text", ["UN1203", "33", "5.7", "fragile"])
def test_what_is_no_imo_class_is_refused(text):
    with pytest.raises(InputError, match="IMO class"):
        imo.imo_class(text)


def test_a_layout_survives_being_written(write):
    original = layout_of(
        layout(
            block('Q"é', paired_bays=False, closed=[[1, 2]], max_weight_above_kg=5.0),
            separation=[{"classes": [3], "away_from": ["8"], "rows": 0}],
            crane={"weight": 0.5},
            relocate_within_bay=False,
        )
    )
    assert layout_of(write("layout.toml", original.to_toml())) == original


def test_rules_that_are_not_in_use_leave_the_fingerprint_of_stored_runs_alone():
    fingerprint = layout_of(layout(block(paired_bays=False))).fingerprint()
    assert list(json.loads(fingerprint)) == ["block", "relocate_within_bay", "crane"]
    assert list(json.loads(fingerprint)["block"][0])[4:] == ["lengths_ft", "cargo", "closed"]
    assert layout_of(layout(block(paired_bays=True))).fingerprint() != fingerprint
