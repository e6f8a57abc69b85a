"""Mapping files name a site's headers and codes for every table of a run."""

import pandas as pd
import pytest

import stowline
from stowline import InputError
from stowline.io.tables import TableOptions, table_of

ROLES = {"arrival": ("time in",), "departure": (), "kind": ("move",)}
LAYOUT = {"aisles": 2, "aisle_pitch": 3, "cross_aisles": [0, 10], "depot": {"aisle": 1}}


def table(columns, mapping, **options):
    options = TableOptions(mapping=mapping, **options)
    return table_of(pd.DataFrame(columns), options, ROLES, ("kind",))


@pytest.mark.parametrize(
    ("mapped", "told", "expected"),
    [
        ({"arrival": "T (b)"}, None, {"arrival": "T (b)"}),
        ({"arrival": ["Lacking", "T (a)", "T (b)"]}, None, {"arrival": "T (a)"}),
        ({"arrival": "Lacking"}, None, {"arrival": "Time In"}),
        (
            {"arrival": "T (a)", "departure": "T (a)"},
            None,
            {"arrival": "T (a)", "departure": "T (a)"},
        ),
        ({"arrival": "T (a)"}, "arrival=T (b)", {"arrival": "T (b)"}),
        ({"owner": "T (a)"}, None, {"arrival": "Time In"}),
    ],
)
def test_which_column_has_a_role(mapped, told, expected):
    columns = {name: ["1"] for name in ("Move", "Time In", "T (a)", "T (b)")}
    options = TableOptions(mapping={"columns": mapped}, columns=told)
    found = table_of(pd.DataFrame(columns), options, ROLES, ("kind",))
    assert {role: found.heading(role) for role in found.places} == {"kind": "Move", **expected}


def test_values_are_translated_in_any_case_and_blanks_are_empty():
    mapping = {"values": {"kind": {"Recv": "place", 7: 20, "none": "kept"}}}
    found = table({"kind": ["RECV", "7.0", "NULL", "None", "other"]}, mapping)
    assert found.texts("kind") == ["place", "20", "", "kept", "other"]
    assert found.texts("arrival") == [""] * 5
    assert found.mapping.translate("kind", "recv") == "place"


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ({"columns": {"arival": "In"}}, "did you mean arrival"),
        ({"values": {"kinds": {"a": "b"}}}, "did you mean kind"),
        ({"colums": {}}, "colums"),
        ({"columns": {"kind": {"a": 1}}}, "columns.kind takes text"),
        ({"formats": {"position": "(?P<bay>"}}, "not a regular expression"),
        ({"formats": {"position": "A1"}}, "named groups"),
        ({"formats": {"time": "dd/mm/yyyy"}}, "not a strptime pattern"),
        ({"formats": {"time": "%Y-%m-%d %Z"}}, "%Z"),
    ],
)
def test_a_wrong_mapping_is_an_error(mapping, message):
    with pytest.raises(InputError, match=message):
        table({"kind": ["a"]}, mapping)


def test_two_files_may_name_one_column_differently(write):
    mapping = write("m.toml", '[columns]\nlocation = ["locations", "originalLocation"]\n')
    locations = write("l.csv", "originalLocation,aisle,position\nH-06-13,1,5\n")
    lines = write("o.csv", "order,locations,date\n1,H-06-13,2026-03-01\n2,H-06-13,2026-03-02\n")
    options = {"layout": LAYOUT, "capacity": 5, "locations": locations, "mapping": mapping}
    [wave] = stowline.read("picking", lines, **options)
    assert wave.lines.position.tolist() == [5, 5]


def test_a_mapping_serves_the_matrix_and_lists_unread_columns(write, caplog):
    stops = write("s.csv", "Kunde,Menge,Priority\ndepot,0,\na,2,1\n")
    matrix = write("m.csv", "Von,Nach,Strecke\ndepot,a,7\n")
    columns = {"id": "Kunde", "demand": "Menge", "from": "Von", "to": "Nach", "distance": "Strecke"}
    [day] = stowline.read("vrp", stops, capacity=5, matrix=matrix, mapping={"columns": columns})
    assert (day.demand.tolist(), day.places.matrix[0, 1]) == ([0, 2], 7)
    assert "ignored the columns Priority" in caplog.text
