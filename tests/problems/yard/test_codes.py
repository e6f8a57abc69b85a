"""What the cells of a terminal's export mean."""

import numpy as np
import pandas as pd
import pytest
from yards import block, layout, time_at

import stowline
from stowline import InputError
from stowline.problems.yard.io.codes import cargo_of, size_type, slot_number
from stowline.problems.yard.layout import Slot, layout_of

YARD = layout(block("A", 20, 6, paired_bays=False), block("7", 20, 6, paired_bays=False))


def visits(columns, yard=YARD, **options):
    table = pd.DataFrame(columns)
    table["container"] = [f"c{row}" for row in range(len(table))]
    table["arrival"] = time_at(0)
    table["departure"] = ""
    [log] = stowline.read("yard", table, layout=yard, **options)
    return log.visits


def move_log(positions, **options):
    names = [f"c{row}" for row in range(len(positions))]
    table = pd.DataFrame(
        {"container": names, "time": time_at(0), "kind": "in", "position": positions}
    )
    [log] = stowline.read("yard", table, layout=YARD, **options)
    return log


def slots(positions, **options):
    return [move.slot for move in move_log(positions, **options).moves]


@pytest.mark.parametrize(
    ("codes", "length_ft", "is_reefer"),
    [
        ("20 20.0 20ft 22G1 2210 22T6 20HT 20DV 20'GP DC20 22HC", 20, False),
        ("40' 45G1 4510 42U1 45GP 40HC 40HQ 40DV 40GP 40FR HC40 4351", 40, False),
        ("45 L5G1 LEG1 9510 55G1 K2G1 45HC 45HQ", 45, False),
        ("22R1 2232 2040 22H0 20RF 20RE", 20, True),
        ("45R1 45r8 4532 4242 42H1 45RT 40HR 40RH 40RF", 40, True),
        ("L5R1 9532", 45, True),
        ("A2G1", 23, False),
        ("F2G1", 27, False),
        ("G2G1", 41, False),
        ("H2G1", 43, False),
        ("M5G1 48HC", 48, False),
        ("N5G1", 49, False),
        ("P5G1 53 53HC", 53, False),
    ],
)
def test_size_and_type_codes(codes, length_ft, is_reefer):
    assert {code: size_type(code) for code in codes.split()} == dict.fromkeys(
        codes.split(), (length_ft, is_reefer)
    )


@pytest.mark.parametrize("word", ["FEET", "HIGH", "FULL", "-1", "12", "62G1"])
def test_a_word_is_no_size_code(word):
    with pytest.raises(InputError, match="neither a length"):
        size_type(word)


def test_bays_rows_and_tiers_may_be_letters():
    assert list(map(slot_number, ["07", "3.0", "A", "f", "AA"])) == [7, 3, 1, 6, 27]


def test_cargo_follows_the_imo_class_then_the_freight_kind_then_the_iso_code():
    found = visits(
        {
            "Type ISO": ["45R1", "45R1", "45R1", "45G1"],
            "Frght Kind": ["Empty", "Empty", "FCL", "LCL"],
            "IMDG": ["5,1", "", "NULL", ""],
        }
    )
    assert found.cargo.tolist() == ["dangerous", "empty", "reefer", "dry"]
    assert found.imo_class.tolist() == ["5.1", "", "", ""]


def test_a_cargo_word_hides_neither_a_reefer_nor_an_imo_class():
    own_word = layout_of(layout(block(cargo=["frozen"])))
    both_words = layout_of(layout(block(cargo=["frozen", "reefer"])))
    for word in ("FCL", "laden", "fish", ""):
        assert cargo_of(word, True, "", own_word) == "reefer"
        assert cargo_of(word, False, "3", own_word) == "dangerous"
    assert cargo_of("Frozen", True, "", own_word) == "frozen"
    assert cargo_of("Frozen", True, "", both_words) == "reefer"
    assert cargo_of("MT", True, "", own_word) == "empty"
    assert cargo_of("Loaded", False, "", own_word) == "dry"


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("weight", ["99", "100", "24.5"], [99_000, 100_000, 24_500]),
        ("weight", ["2200", "0", "1", "-1", "20 t"], [2200, np.nan, np.nan, np.nan, 20_000]),
        ("weight", ["24.5", "20.125", "3800 KG", "1"], [24_500, 20_125, 3800, np.nan]),
        ("Weight (lbs)", ["44,000", "10000", "5 t"], [19_958, 4536, 5000]),
    ],
)
def test_a_column_of_weights_has_one_unit(header, cells, expected):
    np.testing.assert_allclose(visits({header: cells}).weight_kg, expected, atol=0.5)


def test_a_weight_that_is_impossible_in_its_columns_unit_is_a_bad_row():
    with pytest.raises(InputError, match=r"line 3: no container weighs 24\.5 kg"):
        visits({"weight": ["20000", "24.5", "18000"]})


def test_positions_with_separators_or_blocks_only():
    assert slots(["A-12-C-4", "a.01.2.1", "07 3 B 2", "A", ""]) == [
        Slot("A", 12, 3, 4),
        Slot("A", 1, 2, 1),
        Slot("7", 3, 2, 2),
        Slot("A", 0, 0, 0),
        None,
    ]


def test_positions_in_a_mappings_format():
    full = {"formats": {"position": r"(?P<block>[A-Z]+)(?P<bay>\d\d)(?P<row>[A-Z])(?P<tier>\d)"}}
    assert slots(["Y-T1-A12C4"], mapping=full) == [Slot("A", 12, 3, 4)]
    with pytest.raises(InputError, match="line 3: the position 'Y-T1-A12C4'"):
        slots(["A12C4", "Y-T1-A12C4"], mapping=full)
    renamed = {"formats": {"position": r"(?P<block>\w+)/.*"}, "values": {"block": {"North": "A"}}}
    assert slots(["North/x"], mapping=renamed) == [Slot("A", 0, 0, 0)]


def test_positions_that_need_a_format_stay_unread():
    log = move_log(["A12C4", "A14C1"])
    assert [move.slot for move in log.moves] == [None, None]
    assert "were not read" in log.notes[0]


def test_a_replay_asks_about_paired_bays_where_both_lengths_come():
    yard = layout(block("A"), block("B", lengths_ft=[40]), block("C"), block("R", cargo=["reefer"]))
    with pytest.raises(InputError, match=r"blocks A, C\. .*paired_bays = true.*= false"):
        visits({"Container Size": [20, 40]}, yard)
    assert visits({"Container Size": [40, 45]}, yard).length_ft.tolist() == [40, 45]


def test_a_replay_asks_for_the_columns_that_the_layouts_rules_need():
    with pytest.raises(InputError, match="--columns weight_kg=NAME"):
        visits({"size": [40]}, layout(block(max_weight_above_kg=50_000)))
    separated = layout(separation=[{"classes": ["3"], "away_from": ["5.1"]}])
    with pytest.raises(InputError, match="--columns imo_class=NAME"):
        visits({"cargo": ["dangerous"]}, separated)
    assert visits({"cargo": ["dry"]}, separated).cargo.tolist() == ["dry"]


def test_containers_that_no_block_takes_are_noted(caplog):
    visits({"iso": ["45R1", "45G1", "45R1"]}, layout(block(cargo=["dry"])))
    assert "No block takes 2 of the containers (40 ft reefer)" in caplog.text
