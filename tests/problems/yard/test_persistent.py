"""A persistent yard's events, reservations and files."""

import contextlib
import gzip
import json
import shutil
import sqlite3
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import msgspec
import numpy as np
import pytest
from yards import block, layout, time_at

import stowline
from stowline import Conflict, Container, InputError, PersistentYard, StorageError
from stowline.problems.yard.ground import Box, Ground
from stowline.problems.yard.layout import layout_of
from stowline.problems.yard.live import shadow
from stowline.problems.yard.live.store import DATABASE

STORED = Path(__file__).parents[2] / "stored"
LAYOUT = layout(block(bays=2, rows=3, tiers=2), block("R", cargo=["reefer"]))


def event(kind, event_id, hour=0, **fields):
    return {"event_id": event_id, "kind": kind, "time": time_at(hour), **fields}


def slot(*parts):
    return dict(zip(("block", "bay", "row", "tier"), parts, strict=False))


def place(name, *parts, hour=0, **known):
    return event("place", f"in {name}", hour, container={"id": name, **known}, slot=slot(*parts))


def retrieve(name, hour=1):
    return event("retrieve", f"out {name}", hour, container=name)


def slots(yard):
    return {entry["id"]: tuple(entry[key] for key in slot(*"1234")) for entry in yard.stock()}


def plans(yard):
    return {each["id"]: each["appointment"] or each["planned_departure"] for each in yard.stock()}


def observed(yard):
    """Return all that a user can see of a yard."""
    advice = yard.advise({"id": "probe"}, time_at(2), top=20)
    return yard.stock(), yard.occupancy(), yard.shadow_report(), advice


@pytest.fixture
def yard(tmp_path):
    with PersistentYard(LAYOUT, tmp_path / "state") as yard:
        yard.apply([place("a", "A", 1, 1), place("b", "A", 1, 1)])
        yield yard


@pytest.mark.parametrize(
    "fields",
    [
        {"container": 7, "slot": {"block": "A", "bay": 2, "row": 3}},
        {"container": {"id": "7"}, "slot": {"block": "A", "bay": "02", "row": "C", "tier": 1}},
        {"container": Container("7"), "slot": ("A", 2, 3)},
        {"container": np.str_("7"), "block": "A", "bay": np.int64(2), "row": 3.0, "tier": None},
        {"container": "7", "slot": ["A", 2, 3, 1], "time": "2026-03-02T01:00+01:00"},
        {"container": "7", "slot": ["A", 2, 3], "time": datetime(2026, 3, 2)},
    ],
)
def test_the_usual_spellings_mean_the_same(yard, fields):
    yard.apply([event("place", 1) | fields])
    assert slots(yard)["7"] == ("A", 2, 3, 1)
    assert yard.stock()[-1]["arrival"] == time_at(0)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (event("place", "x", container="c"), "event x: it needs a slot"),
        (event("place", "x", slot=None), "event x: it needs a container"),
        (event("place", "x", container="c", slot=slot("A", 1)), "needs a bay and a row"),
        (place("c", "A", 1, 2, length_ft="big"), "event in c: 'BIG' is neither"),
        (place("c", "A", 1, 2, weigth_kg=1), "unknown field `weigth_kg`"),
        (retrieve("b") | {"time": "soon"}, "neither a datetime"),
        (retrieve("b") | {"time": "0001-01-01"}, "not between"),
        (event("revise", "x", container="a"), "needs a planned_departure"),
        (event("stock", "x"), "needs the key stock"),
        (event("close", "x", slot=None), "needs a stack"),
        (event("fly", "x"), r"\$\[1\].kind"),
        (retrieve(object()), "cannot be written as JSON"),
    ],
)
def test_a_malformed_event_refuses_its_batch(yard, bad, message):
    with pytest.raises(InputError, match=message):
        yard.apply([place("fine", "A", 2, 1), bad])
    assert len(yard) == 2


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (retrieve("nobody"), "nobody is not in the yard"),
        (event("relocate", "x", container="nobody", slot=None), "not in the yard"),
        (place("a", "A", 1, 2) | {"event_id": "x"}, "a is already in the yard, in A-1-1"),
        (place("fine", "A", 1, 2) | {"event_id": "x"}, "already in the yard"),
        (retrieve("a"), "a is buried under b"),
        (place("c", "A", 2, 1, 1), "taken by fine"),
        (place("c", "A", 1, 2, 2), "would float"),
        (place("c", "A", 9, 1), "no stack A-9-1"),
        (event("close", "x", stack=slot("Z", 1, 1)), "no stack Z-1-1"),
        (place("a", "A", 1, 2), "already has this event_id"),
        (place("fine", "A", 2, 2), "already has this event_id"),
        (event("stock", "x", stock=[{"id": "a", "slot": None}] * 2), "listed twice"),
        (event("stock", "x", stock=[{"id": "a", **slot("A", 1, 1, 2)}]), "would float"),
    ],
)
def test_an_impossible_event_refuses_its_batch(yard, bad, message):
    before = observed(yard)
    with pytest.raises(Conflict, match=message) as refusal:
        yard.apply([place("fine", "A", 2, 1), bad])
    assert refusal.value.event_id == bad["event_id"] and observed(yard) == before
    assert yard.apply([place("fine", "A", 2, 1)])[0].status == "applied"


@pytest.mark.parametrize(
    ("odd", "breach"),
    [
        (place("c", "R", 1, 1), "takes no dry"),
        (place("c", "A", 1, 1), "full"),
        (place("c", "A", 2, 1), "closed"),
        (place("c", "A", 2, 2, length_ft=20), "share a stack"),
        (place("c", None), "overflow area, although"),
        (event("relocate", "x", container="b", slot=slot("A", 2, 3)), "own bay"),
        (event("housekeeping", "x", container="b", slot=slot("A", 2, 3)), "no housekeeping"),
    ],
)
def test_a_broken_rule_is_recorded_and_flagged(yard, tmp_path, odd, breach):
    yard.apply([event("close", "shut", slot=slot("A", 2, 1)), place("long", "A", 2, 2)])
    [receipt] = yard.apply([odd])
    assert receipt.status == "applied" and breach in receipt.breaches[0]
    assert yard.apply([odd])[0] == msgspec.structs.replace(receipt, status="repeated")
    before = observed(yard)
    assert before[2].total.flagged == 1
    yard.close()
    with PersistentYard(LAYOUT, tmp_path / "state") as again:
        assert observed(again) == before


def test_a_repeated_event_counts_once(yard):
    batch = [retrieve("b"), place("a", "A", 1, 1), retrieve("b") | {"container": {"id": "b"}}]
    receipts = yard.apply(json.dumps(batch).encode())
    assert [receipt.status for receipt in receipts] == ["applied", "repeated", "repeated"]
    assert yard.occupancy().events == 3 and len(yard) == 1


def test_a_full_disk_leaves_memory_and_file_as_they_were(yard):
    before = observed(yard)
    batch = [place(f"c{number}", "A", 2, 1, outbound_visit=number) for number in range(300)]
    yard._store.execute("PRAGMA max_page_count = 1")
    with pytest.raises(StorageError, match="full"):
        yard.apply(batch)
    assert observed(yard) == before
    yard._store.execute("PRAGMA max_page_count = 100000")
    assert {receipt.status for receipt in yard.apply(batch)} == {"applied"}


def test_a_revised_call_reaches_later_arrivals_unless_they_bring_a_newer_plan(yard):
    def booked(name, hour, planned):
        known = {"outbound_visit": "V1", "planned_departure": time_at(planned)}
        return place(name, None, hour=hour, **known)

    delay = event("revise", "late", 2, outbound_visit="V1", planned_departure=time_at(80))
    arrivals = [booked("stale", 3, 50), booked("blank", 3, None), booked("newer", 3, 70)]
    yard.apply([booked("first", 1, 50), delay, *arrivals, booked("next week", 200, None)])
    expected = {"first": 80, "stale": 80, "blank": 80, "newer": 70, "next week": None}
    assert {name: plans(yard)[name] or "" for name in expected} == {
        name: time_at(hour) for name, hour in expected.items()
    }


def test_an_appointment_may_come_before_its_container_and_be_withdrawn(yard):
    [early] = yard.apply([event("appointment", 1, container="c", appointment=time_at(9))])
    yard.apply([place("c", "A", 1, 2, hour=1)])
    assert "kept for its arrival" in early.breaches[0] and plans(yard)["c"] == time_at(9)
    yard.apply([event("appointment", 2, container="c", appointment=None)])
    assert plans(yard)["c"] is None


def test_a_snapshot_reconciles_and_keeps_what_is_known(yard):
    known = {"weight_kg": 9000, "planned_departure": time_at(30), "features": {"owner": "x"}}
    yard.apply([place("c", "A", 1, 2, **known), place("d", "A", 1, 3)])
    before = yard.stock()
    [same] = yard.apply([event("stock", "same", 1, stock=before)])
    assert (same.added, same.moved, same.removed, yard.stock()) == ([], [], [], before)

    listed = [
        {"id": "new", **slot("A", 2, 1)},
        {"container": "c", "slot": slot("A", 2, 1, 1)},
        {"id": "a", "planned_departure": time_at(40), **slot("A", 1, 1, 1)},
        {"id": "d", "slot": None},
    ]
    receipt, _ = yard.apply([event("stock", "count", 1, stock=listed), retrieve("a")])
    assert (receipt.added, receipt.moved, receipt.removed) == (["new"], ["c", "d"], ["b"])
    assert slots(yard) == {"c": ("A", 2, 1, 1), "d": (None,) * 4, "new": ("A", 2, 1, 2)}
    assert known.items() <= yard.stock()[0].items() and yard.occupancy().overflow == 1


def test_a_reservation_holds_until_the_move_its_release_or_its_end(yard, tmp_path):
    def offered(yard, name, hour=1):
        return [each.slot for each in yard.advise({"id": name}, time_at(hour), top=99)]

    def is_free(yard, reserved, hour=1):
        return bool(yard.advise({"id": "other"}, time_at(hour), [reserved]))

    first, second, third = (
        yard.advise({"id": name}, time_at(1), reserve_seconds=3600)[0].slot for name in "xyz"
    )
    assert len({first, second, third}) == 3
    yard.close()
    with PersistentYard(LAYOUT, tmp_path / "state") as again:
        assert not {first, second, third} & set(offered(again, "other"))
        assert [offered(again, name)[0] for name in "xyz"] == [first, second, third]
        assert is_free(again, first, hour=2) and not is_free(again, first)
        assert again.release("x") and not again.release("x") and is_free(again, first)
        again.apply([place("y", "R", 1, 1, hour=1)])
        assert is_free(again, second) and again.occupancy().blocks[0].reserved == [third[1:3]]
        again.apply([retrieve("b", hour=2)])
        assert not again.occupancy().blocks[0].reserved


@pytest.mark.parametrize("seed", range(4))
def test_reserved_moves_are_legal_in_any_order(tmp_path, seed):
    rng = np.random.default_rng(seed)
    blocks = [
        block("A", bays=6, rows=3, paired_bays=True),
        block("B", bays=4, rows=3, paired_bays=True, reach_stacker=True),
    ]
    rules = layout(*blocks, separation=[{"classes": [3], "away_from": [5.1], "bays": 1}])
    moves = []
    with PersistentYard(rules, tmp_path) as yard:
        for number in range(30):
            length_ft = int(rng.choice([20, 40]))
            imo_class = str(rng.choice(["", "3", "5.1"]))
            unit = {"id": number, "length_ft": length_ft, "imo_class": imo_class}
            if advice := yard.advise(unit, time_at(0), reserve_seconds=60):
                moves.append((Box(str(number), length_ft, "dry", 1, imo_class), advice[0].slot[:3]))
    assert len(moves) > 5
    for _ in range(10):
        ground = Ground(layout_of(rules))
        for index in rng.permutation(len(moves)):
            assert not ground.breaches(*moves[index], False)
            ground.put(*moves[index])


def test_advice_is_recorded_beside_what_was_done(yard, monkeypatch):
    best = yard.advise({"id": "c"}, time_at(30))[0].slot
    yard.apply([place("c", *best, hour=30)])
    yard.advise("b", time_at(31))
    yard.apply([event("relocate", 1, 31, container="b", slot=None), retrieve("a", 31)])
    assert [(each.container, each.status, each.done) for each in yard.recent_advice()] == [
        ("b", "overruled", None),
        ("c", "followed", best),
    ]
    day = yard.shadow_report().days[1]
    assert (day.day, day.asked, day.agreement) == ("2026-03-03", 2, 0.5)
    assert day.relocations_per_retrieval == 1

    monkeypatch.setattr(shadow, "MAX_OPEN", 20)
    for number in range(100):
        yard.advise({"id": number}, time_at(32))
    assert len(yard._advice._open) <= 20


def test_another_policy_takes_over_the_state(yard, tmp_path):
    yard.advise({"id": "x"}, time_at(1), reserve_seconds=9000)
    before = observed(yard)
    with pytest.raises(InputError, match="not for yard"):
        yard.use_policy(STORED / "format-1" / "tsp")
    assert observed(yard) == before
    yard.use_policy(STORED / "format-1" / "yard")
    after = observed(yard)
    assert after[:3] == before[:3] and after[3] != before[3]
    yard.close()
    with PersistentYard(LAYOUT, tmp_path / "state", STORED / "format-1" / "yard") as again:
        assert observed(again) == after


def test_a_folder_has_one_user_until_that_is_killed(yard, tmp_path):
    with pytest.raises(InputError, match="in use"):
        PersistentYard(LAYOUT, tmp_path / "state")
    yard.close()
    with pytest.raises(StorageError, match="closed"):
        yard.stock()
    code = (
        "import sys, pathlib; from stowline.problems.yard.live.store import Store;"
        "store = Store(pathlib.Path(sys.argv[1])); print(flush=True); input()"
    )
    command = [sys.executable, "-c", code, tmp_path / "state"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        with pytest.raises(InputError, match="in use"):
            PersistentYard(LAYOUT, tmp_path / "state")
        other.kill()
    with PersistentYard(LAYOUT, tmp_path / "state") as again:
        assert len(again) == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("PRAGMA user_version = 2", "has format 2.*newer Stowline"),
        ("PRAGMA application_id = 1", "not the state of a yard"),
        ("UPDATE stock SET stay = x'7b'", "is damaged"),
        (None, "is damaged"),
    ],
)
def test_a_file_that_cannot_be_read_is_named(yard, tmp_path, change, message):
    yard.close()
    path = tmp_path / "state" / DATABASE
    if change:
        with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as db:
            db.execute(change)
    else:
        path.write_bytes(path.read_bytes()[:9000])
    for _ in range(2):
        with pytest.raises(InputError, match=f"{DATABASE}.*{message}"):
            PersistentYard(LAYOUT, tmp_path / "state")


def test_a_changed_layout_must_hold_the_stock_and_the_zone_stays(tmp_path):
    with PersistentYard(LAYOUT, tmp_path, timezone="Asia/Tokyo") as yard:
        yard.apply([place("a", "A", 2, 1), place("b", "A", 2, 1)])
        stock = yard.stock()
    for smaller in (block(bays=1), block(bays=2, tiers=1), block("B", bays=2)):
        with pytest.raises(InputError, match=r"does not fit it: . at A-2-1-"):
            PersistentYard(layout(smaller), tmp_path)
    with pytest.raises(InputError, match="times are in Asia/Tokyo"):
        PersistentYard(LAYOUT, tmp_path, timezone="Europe/Paris")
    larger = layout(block("N"), block(bays=5, tiers=4), pool=[{"same": [], "cargo": ["dry"]}])
    with PersistentYard(larger, tmp_path) as yard:
        assert yard.stock() == stock and stock[0]["arrival"].endswith("+09:00")
        assert yard.member_to_take("a") == "b"


def test_an_untidy_journal_exports_as_a_log_that_needs_no_answers(tmp_path):
    features = {"owner": "=x", "Departure": "north", "tonnes": 21.5, "cell": "A-1-1-1"}
    tall = [{"id": number, **slot("A", 1, 1), "appointment": time_at(9)} for number in range(3)]
    events = [
        event("stock", "start", 5, stock=[*tall, {"id": "aside", "slot": None}]),
        place("c", "A", 2, 1, hour=6, length_ft=20, weight_kg=5e5, features=features),
        retrieve("c", hour=4),
        place("c", None, hour=3, outbound_visit="V", imo_class=3) | {"event_id": "again"},
        event("revise", "late", 7, outbound_visit="V", planned_departure=time_at(50)),
        event(
            "stock", "count", 8, stock=[{"id": "c", **slot("A", 1, 2)}, {"id": "n", "slot": None}]
        ),
    ]
    with PersistentYard(LAYOUT, tmp_path / "state") as yard:
        yard.apply(events)
        options = yard.export(tmp_path / "moves.csv")
        with pytest.raises(InputError, match=r"must end in \.csv"):
            yard.export(tmp_path / "state" / DATABASE)
    assert stowline.read("yard", tmp_path / "moves.csv", **options)
    [log] = stowline.read("yard", tmp_path / "moves.csv", features="owner", **options)
    assert sorted(log.visits.container) == ["0", "1", "2", "aside", "c", "c", "n"]
    assert "=x" in log.visits.features and len(log.revisions.visit) == 4


def test_the_stored_format_opens_and_goes_on(tmp_path):
    sample = shutil.copytree(STORED / "live-yard-1", tmp_path / "state")
    expected = json.loads(gzip.decompress((sample / "expected.json.gz").read_bytes()))
    with PersistentYard(sample / "layout.toml", sample) as yard:
        assert yard.stock() == expected["stock"]
        assert msgspec.to_builtins(yard.shadow_report().total) == expected["total"]
        assert yard.apply([expected["event"]])[0].status == "repeated"
        advice = yard.advise({"id": "reserved"}, expected["time"])
        assert list(advice[0].slot) == expected["reserved"]
        yard.apply([event("place", "new", container="reserved", slot=advice[0].slot)])
        assert stowline.read("yard", tmp_path / "log.csv", **yard.export(tmp_path / "log.csv"))


def test_a_misdated_event_does_not_upset_a_crane_for_good(tmp_path):
    plan = layout(block(bays=2, rows=3, tiers=2), housekeeping={"moves_per_hour": 1})
    next_year = 24 * 365

    def restack(event_id, hour, row):
        return event("housekeeping", event_id, hour, container="a", slot=slot("A", 1, row))

    with PersistentYard(plan, tmp_path) as yard:
        yard.apply([place("a", "A", 1, 1, hour=next_year), restack("wrong", next_year + 1, 2)])
        yard.apply([place("b", "A", 2, 1, hour=1), place("late", "A", 2, 2, hour=0)])
        events = [restack("soon", 1.01, 1), restack("idle", 3, 2), restack("again", 3.5, 1)]
        soon, idle, again = (receipt.breaches for receipt in yard.apply(events))
    assert soon == ["its crane has not been idle for 5 minutes"]
    assert idle == []
    assert again == ["its crane has used up its budget of 1 in that hour"]
