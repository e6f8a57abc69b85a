from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from yards import block, layout, simulated, time_at

import stowline
from stowline import Container, InputError, LiveYard, Policy, problems
from stowline.io.dates import stamp
from stowline.problems.yard import departures
from stowline.problems.yard.instance import MODES

YARD = problems.get("yard")


def leaving(name, hour, **rest):
    return Container(
        name,
        outbound_mode="vessel",
        outbound_visit=f"V{hour}",
        planned_departure=time_at(hour),
        **rest,
    )


@pytest.fixture
def yard():
    yard = LiveYard(layout(block(rows=3, tiers=2), block("R", cargo=["reefer"])))
    for row, hour in ((1, 20), (2, 110), (3, 60)):
        yard.place(leaving(f"r{row}", hour), ("A", 1, row), time_at(0))
    return yard


def test_slots_come_ranked_with_reasons(yard):
    advice = yard.advise(leaving("x", 90), time_at(1))
    assert advice[0].slot == ("A", 1, 2, 2) and len(advice) == 3
    assert (
        sum(option.preference for option in advice) == pytest.approx(1)
        and advice[0].preference > advice[1].preference
    )
    assert advice[0].reasons[0] == "0% chance that it blocks one of the 1 beneath"
    assert advice[1].chance_of_blocking > 0.99


def test_the_callers_candidates_are_ranked_if_they_are_legal(yard):
    offered = [("R", 1, 1), ("A", 1, 3), ("A", 1, 1, 2)]
    assert {option.slot for option in yard.advise(leaving("x", 90), time_at(1), offered)} == {
        ("A", 1, 1, 2),
        ("A", 1, 3, 2),
    }
    assert (
        yard.advise(leaving("x", 90), time_at(1), offered[:1])
        == yard.advise(leaving("x", 90), time_at(1), [])
        == []
    )
    assert {option.slot.block for option in yard.advise(Container("y", "22R1"), time_at(1))} == {
        "R"
    }


def test_news_and_closures_change_the_advice(yard):
    yard.revise("r2", appointment=time_at(3))
    yard.revise("r1", planned_departure=time_at(120), outbound_visit="W")
    assert yard.advise(leaving("x", 90), time_at(1))[0].slot.row == 1
    yard.close(("A", 1, 1))
    assert 1 not in [option.slot.row for option in yard.advise(leaving("x", 90), time_at(1))]
    yard.close(("A", 1, 1), closed=False)
    assert yard.place(leaving("x", 90), ("A", 1, 1), time_at(1)).breaches == ()


def test_in_shadow_it_accepts_and_records_whatever_was_done(yard):
    advised = yard.advise(leaving("x", 90), time_at(1))[0].slot
    assert yard.place(leaving("x", 90), ("A", 1, 1), time_at(1))[3:] == (
        advised,
        ("A", 1, 1, 2),
        (),
    )
    assert len(yard.place(Container("short", 20), ("A", 1, 1), time_at(2)).breaches) == 2
    assert yard.place(Container("stray"), ("Quay", 1, 1), time_at(3)).breaches == (
        "the layout has no such stack",
    )
    assert yard.in_the_way("r1") == ["short", "x"]
    assert yard.retrieve("r1", time_at(4)).breaches == ("it was under short, x",)
    assert yard.slot_of("short") == ("A", 1, 1, 2) and len(yard) == 5
    assert (
        yard.place("stray", yard.advise("stray", time_at(5))[0].slot, time_at(5)).kind == "relocate"
    )
    assert [entry.kind for entry in yard.record][3:] == ["place"] * 3 + ["retrieve", "relocate"]


@pytest.mark.parametrize(
    "call",
    [
        lambda yard: yard.advise("nobody", time_at(1)),
        lambda yard: yard.advise(Container("x"), "soon"),
        lambda yard: yard.advise(Container("x", "big"), time_at(1)),
        lambda yard: yard.advise(Container("x"), time_at(1), [("Z", 1, 1)]),
        lambda yard: yard.place(Container("x", planned_departure="later"), ("A", 1, 1), time_at(1)),
    ],
)
def test_mistakes_are_named_and_change_nothing(yard, call):
    with pytest.raises(InputError):
        call(yard)
    assert len(yard) == len(yard.record) == 3


def test_surprises_are_recorded_and_blanks_are_unknown(yard):
    assert yard.retrieve("nobody", time_at(1)).breaches == ("it was not known to be here",)
    blank = Container("x", None, float("nan"), 12.5, None, None, None, pd.NaT)
    assert blank == Container("x", weight_kg=12.5)
    assert "tier 1 was reported" in yard.place(blank, ("A", 1, 1, 1), time_at(1)).breaches[0]


def test_a_starting_stock_gives_the_same_advice_as_its_moves(yard, write):
    rows = [f"r{n},A,1,{n},1,vessel,V{h},{time_at(h)}" for n, h in ((1, 20), (2, 110), (3, 60))]
    loaded = LiveYard(layout(block(rows=3, tiers=2), block("R", cargo=["reefer"])))
    loaded.load(
        write("s.csv", "\n".join(["id,block,bay,row,tier,mode,call,etd", *rows])), time_at(0)
    )
    # Moves advance the random stream that breaks ties, so the preferences may differ.
    advice = [each.advise(leaving("x", 90), time_at(1)) for each in (loaded, yard)]
    seen = [[(option.slot, option.chance_of_blocking) for option in options] for options in advice]
    assert seen[0] == seen[1]
    assert len(loaded) == 3 and not loaded.record


def test_shadowing_a_replay_gives_the_replays_own_choices():
    log = simulated(appointments=0)
    policy = Policy.load(YARD.policies.shipped)
    fitted = stowline.core.settings.plain(departures.fit(log, log.departures[-1], (10_000, 20_000)))
    policy.parts["constructor"].record.config["problem"]["beliefs"] = fitted
    yard = LiveYard(log.layout, policy)
    agreed = []
    containers = {
        name: Container(
            name,
            ft,
            cargo,
            kg,
            MODES[mode],
            call,
            port,
            None if np.isnan(plan) else stamp(plan, None),
        )
        for name, _, _, ft, cargo, kg, mode, call, port, plan, *_ in zip(
            *(column.tolist() for column in log.visits), strict=True
        )
    }
    for move in stowline.solve("yard", log, policy=policy).solution:
        name = move["container"]
        time = datetime.fromisoformat(move["time"])
        if move["kind"] == "retrieve":
            yard.retrieve(name, time)
            continue
        advice = yard.advise(containers[name], time, top=12)
        slot = tuple(move[key] for key in ("block", "bay", "row", "tier"))
        # Ties between equal stacks are broken by another random stream.
        agreed.append(advice[0].slot == slot or (advice[0].slot.tier == 1 == slot[3]))
        assert yard.place(containers[name], slot, time).done == slot
    assert np.mean(agreed) > 0.9 and not any(entry.breaches for entry in yard.record)
