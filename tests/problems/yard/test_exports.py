"""A terminal's exports as they come: in pieces, out of order, with duplicates and bad rows."""

import tomllib
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from yards import START, block, layout, time_at

import stowline
from stowline import InputError
from stowline.io.dates import HOUR, stamp, to_seconds
from stowline.problems.yard.layout import layout_of

YARD = layout(block(bays=4, rows=3, paired_bays=True))
MOVES = "container,time,kind,position"
VISITS = "container,arrival,departure,call"
STOCK = "container,size,position"
KINDS = ("Receival", "Yard Shift", "Delivery")


def table(header, *rows):
    """Return a data frame in which a number in the second or third column is an hour."""
    columns = header.split(",")
    cells = [
        [
            time_at(cell) if isinstance(cell, int) and cell_at in (1, 2) else cell
            for cell_at, cell in row
        ]
        for row in map(enumerate, rows)
    ]
    return pd.DataFrame([row + [""] * (len(columns) - len(row)) for row in cells], columns=columns)


def read(source, **options):
    [log] = stowline.read("yard", source, **{"layout": YARD} | options)
    return log


def stays(log):
    """Return each visit's container, and its hours; the arrival of starting stock is None."""
    visits = log.visits
    start = to_seconds(START, None)
    arrivals = np.where(visits.tier >= 0, None, (visits.arrival - start) / HOUR)
    return set(zip(visits.container, arrivals, (visits.departure - start) / HOUR, strict=True))


def history(seed, hours=500):
    """Return rows of moves in whole hours, where a container often has several in one hour."""
    rng = np.random.default_rng(seed)
    rows = []
    for name in range(30):
        hour = int(rng.integers(100))
        last_hours = {}
        while hour < hours:
            for kind in KINDS:
                hour += int(rng.choice([0, 0, 30]))
                if last_hours.get(kind) == hour:  # The row could be an exact duplicate.
                    hour += 1
                last_hours[kind] = hour
                rows.append((f"c{name}", hour, kind, f"A-2-{rng.integers(1, 4)}-1"))
    return sorted(rows, key=lambda row: row[1])


@pytest.mark.parametrize("seed", range(5))
def test_the_order_of_rows_and_their_duplicates_change_nothing(seed):
    rows = history(seed)
    clean = read(table(MOVES, *rows))
    assert clean.size == sum(row[2] == "Receival" for row in rows)
    mixed = [*rows, *rows[:7]]
    np.random.default_rng(seed).shuffle(mixed)
    shuffled = read(table(MOVES, *mixed))
    assert stays(shuffled) == stays(clean)
    [note] = shuffled.notes
    assert note.startswith("Duplicate rows, which count once: 7.")


@pytest.mark.parametrize("overlap", [0, 100])
def test_weekly_exports_in_any_order_are_one_log(overlap):
    rows = history(0)
    weeks = [[row for row in rows if start - overlap <= row[1] < start + 200] for start in (0, 200)]
    weeks.append([row for row in rows if row[1] >= 400])
    exports = [table(MOVES, *weeks[2]), table(MOVES, *weeks[0]), table(MOVES, *weeks[1][::-1])]
    exports[0]["crane"] = "RTG 1"
    joined = read(exports)
    whole = read(table(MOVES, *rows))
    assert stays(joined) == stays(whole)
    assert [move[::2] for move in joined.moves] == [move[::2] for move in whole.moves]
    assert "read as one log" in joined.notes[0]
    assert len(stowline.read("yard", exports, layout=YARD, logs="separate")) == 3


def test_logs_of_one_period_or_far_apart_stay_separate():
    first = table(VISITS, ("a", 0, 50), ("b", 20, 60))
    for other in (table(VISITS, ("c", 1, 55), ("d", 30, 70)), table(VISITS, ("c", 900, 950))):
        logs = stowline.read("yard", [first, other], layout=YARD)
        assert len(logs) == 2
        assert "--logs one" in logs[0].notes[0]
        assert read([first, other], logs="one").size == 2 + len(other)


def test_a_visit_that_a_later_export_closes_keeps_what_was_known_first():
    first = table(VISITS, ("a", 0, "", "V1"), ("b", 100, "", "V1"), ("c", 150, 160))
    second = table(VISITS, ("a", 0, 200, "V2"), ("b", "", 210, "V2"), ("d", 170, ""))
    log = read([second, first])
    assert stays(log) == {("a", 0, 200), ("b", 100, 210), ("c", 150, 160), ("d", 170, np.inf)}
    assert log.visits.call.tolist() == ["V1", "V1", "", ""]


def test_moves_outside_the_yard_are_ignored_and_a_retrieval_has_no_slot():
    rows = [("a", 0, "Rail Discharge", "A-2-1-1"), ("b", "never", "Shift O.B.", "V-1")]
    rows += [("a", 1, "Yard Move", "A-2-2-1"), ("a", 2, "Weigh"), ("a", 3, "Rail Load", "R-77")]
    log = read(table(MOVES, *rows), kinds="ignore=Weigh")
    assert [move.kind for move in log.moves] == ["place", "housekeeping", "retrieve"]


def test_a_table_with_both_sets_of_columns_is_a_move_log_if_visits_repeat():
    header = "container,arrival,time,kind,departure"
    rows = [("a", 0, 5, "out", time_at(5)), ("a", 0, 0, "in", time_at(5))]
    assert len(read(table(header, *rows)).moves) == 2
    assert read(table(header, rows[0])).moves == ()


@pytest.mark.parametrize("as_moves", [False, True])
def test_a_visit_in_the_repeated_autumn_hour_stays_in_order(as_moves):
    arrival = "2026-10-25 02:50"
    departure = "2026-10-25 02:10"
    moves = table(MOVES, ("a", departure, "out"), ("a", arrival, "in"))
    source = moves if as_moves else table(VISITS, ("a", arrival, departure))
    log = read(source, timezone="Europe/Amsterdam")
    assert stamp(log.visits.departure[0], log.zone) == "2026-10-25T02:10:00+01:00"
    assert (log.visits.departure - log.visits.arrival).tolist() == [20 * 60]


@pytest.mark.parametrize("column", ["time", "kind", "size"])
@pytest.mark.parametrize("bad", range(9))
def test_a_bad_row_takes_only_its_own_stay_with_it(column, bad):
    moves = table(MOVES, *[("a", hour, KINDS[hour % 3]) for hour in range(9)]).assign(size="40")
    moves.loc[bad, column] = "?"
    with pytest.raises(InputError, match=f"line {bad + 2}") as error:
        read(moves)
    assert str(error.value).count("line") == 1
    log = read(moves, bad_rows="skip")
    expected = {("a", hour, hour + 2) for hour in (0, 3, 6) if bad not in (hour, hour + 2)}
    assert stays(log) == expected
    assert any("Stays left out" in note for note in log.notes) == (len(expected) == 2)


def test_one_run_reports_the_bad_rows_of_all_files_and_skipping_lets_the_stock_sink(write):
    moves = table(MOVES, ("low", 1, "out"), ("mid", "?", "out"), ("top", 3, "out"))
    stock = f"{STOCK}\nlow,40,A-2-9-1\nmid,40,A-2-1-2\ntop,40,A-2-1-3\nshort,20,A-6-1-1\n"
    options = {
        "inventory": write("stock.csv", stock),
        "schedule": write("calls.csv", f"visit,etd\nV1,soon\nV2,{time_at(9)}\n"),
    }
    with pytest.raises(InputError) as error:
        read(moves, **options)
    for cause in ("'soon'", "'?'", "low has no slot", "short is 20 ft long"):
        assert cause in str(error.value)
    log = read(moves, bad_rows="skip", **options)
    assert stays(log) == {("top", None, 3)}
    assert log.visits.tier.tolist() == [1]


def test_an_inventory_cannot_put_two_containers_on_the_same_ground():
    stock = table(STOCK, ("long", "40", "A-2-1-1"), ("short", "20", "A-3-1-1"))
    with pytest.raises(InputError, match="line 3: A-3-1-1 overlaps A-2-1-1"):
        read(table(MOVES, ("long", 1, "out")), inventory=stock)


def test_a_schedule_gives_plans_to_the_log_and_the_inventory_but_no_actual_times():
    schedule = table("Visit,ETD,ATD", ("V1", 50, 57), ("V2", 80, 88))
    stock = table("container,position,call", ("old", "A-2-1-1", "v2"))
    log = read(
        table(VISITS, ("a", 0, 57, "V1"), ("b", 1, 9, "V3")), schedule=schedule, inventory=stock
    )
    hours = (log.visits.planned - to_seconds(START, None)) / HOUR
    np.testing.assert_array_equal(hours, [50, np.nan, 80])
    assert log.notes[0].endswith("no planned departure: V3.")


def test_a_layout_is_drafted_from_full_positions():
    rows = [("a", 0, "in", "A-6-2-1", "45G1"), ("b", 1, "in", "A-1-3-2", "22G1")]
    rows += [("c", 2, "in", "R-1-1-1", "45R1"), ("c", 3, "shift", "R-3-2-1", "45R1")]
    moves = table(f"{MOVES},iso", *rows)
    expected = layout(
        block("A", 4, 3, 2, paired_bays=True, cargo=["dry"]),
        block("R", 3, 2, 1, paired_bays=False, cargo=["reefer"], lengths_ft=[40]),
    )
    with pytest.raises(InputError, match="--layout draft") as error:
        read(moves, layout=None)
    _, offered = str(error.value).split("\n\n", 1)
    assert tomllib.loads(offered) == expected
    assert read(moves, layout="draft").layout == layout_of(expected)


MAPPING = r"""
[columns]
container = "Kasten"
time = "Zeit"
kind = "Art"
position = "Platz"
iso = "Typ"
freight = "Zustand"
[formats]
time = "%d%m%y/%H"
position = '(?P<row>[A-C])(?P<tier>\d)/(?P<bay>\d+)@(?P<block>\w+)'
[values]
kind = { EIN = "place", UM = "relocate", AUS = "retrieve" }
freight = { L = "empty" }
block = { Nord = "A" }
"""


def test_weekly_workbooks_of_another_terminal_give_the_plain_logs_result(cli, write, tmp_path):
    rows = history(1)
    codes = dict(zip(KINDS, ("EIN", "UM", "AUS"), strict=True))
    theirs = pd.DataFrame(
        {
            "Kasten": name,
            "Zeit": (START + timedelta(hours=hour)).strftime("%d%m%y/%H"),
            "Art": codes[kind],
            "Platz": "LKW" if kind == "Delivery" else f"{'ABC'[int(position[4]) - 1]}1/02@Nord",
            "Typ": 4510,
            "Zustand": "NULL",
        }
        for name, hour, kind, position in rows
    )
    is_early = np.array([row[1] < 200 for row in rows])
    theirs[is_early].to_excel(tmp_path / "w1.xlsx", index=False, startrow=2)
    theirs[~is_early].to_excel(tmp_path / "w2.xlsx", index=False)
    paths = [tmp_path / "w2.xlsx", tmp_path / "w1.xlsx"]
    mapping = write("mapping.toml", MAPPING)
    plain = read(table(MOVES, *rows))
    assert read(paths, mapping=mapping).moves == plain.moves
    yard = write("yard.toml", plain.layout.to_toml())
    done = cli("solve", "yard", *paths, "--mapping", mapping, "--layout", yard, "--json")
    [line] = done.lines
    assert line["instance"] == "w1 to w2"
    assert line["solution"] == stowline.solve("yard", plain).solution
