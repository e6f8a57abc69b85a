"""Headers are recognised by their words, and unread columns that fit a role are a question."""

import re
import shlex

import pandas as pd
import pytest

import stowline
from stowline.core.errors import InputError
from stowline.io import fits
from stowline.io.tables import Role, TableOptions, table_of

ROLES = {
    "id": Role(("name",), ("id",)),
    "x": (),
    "demand": Role(("qty",), ("demand", "qty", "quantity", "weight"), fits.amounts),
    "closes": Role((), ("deadline",), fits.times),
}
LAYOUT = {"block": [{"name": "A", "bays": 2, "rows": 2, "tiers": 3, "paired_bays": False}]}


def table(cells, **options):
    frame = pd.DataFrame({"x": ["1", "5", "2"], **cells})
    return table_of(frame, TableOptions(**options), ROLES, ("x",))


def pasted(text):
    words = shlex.split(text)
    return {name[2:]: value for name, value in zip(words[::2], words[1::2], strict=True)}


@pytest.mark.parametrize(
    ("header", "role"),
    [
        *[(name, "demand") for name in ("demand_kg", "Qty ordered", "QUANTITY_TO_PICK")],
        *[(name, "demand") for name in ("weightInKg", "Total Weight (t)")],
        ("deadline_min", "closes"),
        ("delivery_id", "id"),
        ("CustomerID", "id"),
        *[(name, None) for name in ("pickup_qty", "max weight", "vehicle_id", "min_qty")],
        *[(name, None) for name in ("weight_min", "Qty (pickup)", "weight per unit")],
    ],
)
def test_a_header_takes_a_role_by_its_words(header, role):
    places = table({header: ["4", "9", "2"]}).places
    assert places == ({"x": 0, role: 1} if role else {"x": 0})


def test_exact_names_win_and_rivals_ask():
    cells = ["4", "9", "2"]
    assert table({"demand_kg": cells, "Qty": cells}).heading("demand") == "Qty"
    rivals = {"demand_kg": cells, "Qty ordered": cells}
    with pytest.raises(InputError, match="--columns 'demand=Qty ordered'"):
        table(rivals)
    assert table(rivals, ignore="demand_kg").heading("demand") == "Qty ordered"


@pytest.mark.parametrize("header", ["Colli", "Colli, net", 'Colli "A"', "Driver's\ncolli", ""])
def test_the_printed_options_settle_the_question(header):
    columns = {header: ["4", "9", "2"], "By": ["08:00", "09:30", "10:00"], "Rolls": list("717")}
    with pytest.raises(InputError, match="3 columns are not read") as caught:
        table(columns).ask_about_unread(*ROLES)
    read = table(columns, **pasted(re.search("as in (.*)", str(caught.value))[1]))
    read.ask_about_unread(*ROLES)
    assert (read.heading("demand"), read.heading("closes")) == (header, "By")
    left_out = table(columns, **pasted(re.search("no part, add (.*)", str(caught.value))[1]))
    assert left_out.fitting_unread(*ROLES) == {}
    assert table(columns, mapping={}).fitting_unread(*ROLES) == {}


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Phone", ["5551234", "5559876", "5550000"]),
        ("Reach us", ["+31 20 123 4567", "+31 20 765 4321", "+31 10 111 2222"]),
        ("ZIP", ["1011", "3012", "9700"]),
        ("Area", ["10115", "80331", "20095"]),
        ("House no", ["12", "7", "140"]),
        ("Hausnummer", ["12", "7", "140"]),
        ("Entry", ["1", "2", "3"]),
        ("vehicle_id", ["4", "9", "2"]),
        ("Notes", ["ring at 08:00", "", "2"]),
        ("Mail", ["a@b.example", "c@d.example", ""]),
        ("Spare", ["", "-", ""]),
    ],
)
def test_labels_cause_no_question(header, cells):
    assert table({header: cells}).fitting_unread(*ROLES) == {}


def yard_log(header, cells, **options):
    times = {"arrival": ["2026-03-01 08:00"] * 2, "departure": ["2026-03-09 08:00"] * 2}
    frame = pd.DataFrame({"container": ["A", "B"], **times, header: cells})
    [log] = stowline.read("yard", frame, layout=LAYOUT, **options)
    return log.visits


@pytest.mark.parametrize(
    ("header", "cells", "role"),
    [
        ("Laenge", ["20", "40"], "length_ft"),
        ("Eqp code", ["22G1", "45R1"], "iso"),
        ("Goods", ["dry", "reefer"], "cargo"),
        ("Status", ["F", "E"], "freight"),
        ("Needs power", ["Y", "N"], "reefer"),
        ("Klasse", ["", "5.1"], "imo_class"),
        ("Brutto", ["12400", "8200"], "weight_kg"),
        ("Leaves by", ["truck", "rail"], "outbound_mode"),
        ("Cut-off", ["2026-03-08 10:00", "2026-03-07 12:00"], "planned_departure"),
    ],
)
def test_the_yard_asks_about_columns_that_fit(header, cells, role):
    with pytest.raises(InputError, match=f"{header}' could be {role}:"):
        yard_log(header, cells)
    assert len(yard_log(header, cells, columns=f"{role}={header}").container) == 2
    assert len(yard_log(header, cells, ignore=header).container) == 2


def test_the_yard_reads_headers_by_their_words():
    assert yard_log("CNTR_SIZE_FT", ["20", "40"]).length_ft.tolist() == [20, 40]
    assert yard_log("VGM kg", ["9000", "21000"]).weight_kg.tolist() == [9000, 21000]
    assert yard_log("is_reefer", ["N", "Y"]).cargo.tolist() == ["dry", "reefer"]
    assert yard_log("consignee", ["MAEU", "Acme"]).cargo.tolist() == ["dry", "dry"]


def test_relocation_reads_headers_by_their_words():
    frame = pd.DataFrame({"Stack No": [1, 1, 2], "tierNr": [1, 2, 1], "Retrieval Seq": [1, 3, 2]})
    [bay] = stowline.read("relocation", frame)
    assert [list(stack) for stack in bay.stacks] == [[1, 3], [2]]
