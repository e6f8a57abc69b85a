"""Notations are settled for a whole column, and a malformed file is an error at its line."""

import csv
import io

import openpyxl
import pytest

from stowline.core.errors import InputError
from stowline.io.files import csv_text, decode
from stowline.io.tables import TableOptions, table_of

ROLES = dict.fromkeys(("id", "x", "y", "lat", "demand", "due"), ())
ROWS = "id,x,y,demand,note\ndepot,0,0,0,\nA,1,0,4,ok\nB,5,0,2,ok\nC,0,5,3,ok\n"


@pytest.fixture
def opened(tmp_path):
    def open_table(content, **options):
        path = tmp_path / "f.csv"
        if isinstance(content, str):
            path.write_text(content, encoding="utf-8")
        else:
            content.save(path)
        return table_of(path, TableOptions(**options), ROLES, ("id",))

    return open_table


@pytest.mark.parametrize(
    ("text", "role", "expected"),
    [
        ("id,demand\na,1.200\nb,900\n", "demand", None),
        ("id,demand,lat\na,1.200,52.37\nb,900,4.8\n", "demand", None),
        ("id,demand,x\na,0,0.5\nb,1.250,1\n", "demand", None),
        ("id;demand\na;1,200\nb;900\n", "demand", None),
        ("id;demand;lat\na;1,200;52.37\nb;900;4.8\n", "demand", None),
        ("id,x\na,1.200\nb,900\n", "x", None),
        ("id;demand;x\na;1.200;0,5\nb;900;1\n", "demand", [1200, 900]),
        ('id,demand,x\na,"1,200",0.5\nb,900,1\n', "demand", [1200, 900]),
        ("id,demand\na,1.200\nb,0.125\n", "demand", [1.2, 0.125]),
        ("id,demand,x\na,1.125,0.5\nb,2,1\n", "demand", [1.125, 2]),
        ("id,x\na,52.371\nb,4.895\nc,0\n", "x", [52.371, 4.895, 0]),
        ("id;lat\na;52.370\nb;4\n", "lat", [52.37, 4]),
    ],
)
def test_a_column_has_one_notation_or_is_a_question(opened, text, role, expected):
    if expected is None:
        with pytest.raises(InputError, match="--decimal"):
            opened(text).numbers(role)
    else:
        assert opened(text).numbers(role)[:, 0].tolist() == expected


def test_the_cell_that_contradicts_its_column_is_the_bad_row(opened):
    with pytest.raises(InputError, match=r"line 2: .*another decimal mark"):
        opened("id;x\na;1.5\nb;2,5\nc;3,5\n").numbers("x")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ROWS.replace("4,ok", '4,"ring'), "line 3: .*never closed"),
        (ROWS.replace("3,ok", '3,"ring'), "line 5: .*never closed"),
        (ROWS.replace("4,ok", '4,"ring').replace("3,ok", '3,5"'), "line 3: .*other rows"),
        (ROWS.replace("4,ok", '4,"ring').replace("2,ok", '2,"ok"'), "line 3: .*other rows"),
        (ROWS.replace("A", '"A').replace("B", 'B"'), "line 3: .*other rows"),
        (ROWS.removesuffix(",ok\n"), "line 5: .*cut off"),
        ("id,due\na,2026-03-01 08:00\nb,2026-03-01 1", "line 3: .*cut off"),
        (ROWS.replace("B,5,0,2,ok", "B,5,2"), "line 4: 3 cells"),
        ("id,x,y,zip\na,1,1,11\nb,2,2,12\nc,3,13\nd,4,4,14\n", "line 4: 3 cells"),
        (ROWS + "\nvehicle,capacity\nV1,9\n", "line 7: a second table"),
        (ROWS + "id,y,x,demand\nD,1,2,3\n", "line 6: a second table"),
        (ROWS.replace("B", "\0\0"), "line 4: a NUL"),
        (ROWS.replace("B", "4.50012E+11"), "line 4: .*rounded"),
        *[
            (ROWS.replace("B", label), "line 4: .*--keep-totals")
            for label in ("Total", "SUB-TOTAL east", "North Total", "Summe:", "Total (2)")
        ],
        (ROWS + "Total east,1,1,9,\n", "line 6: .*--keep-totals"),
    ],
)
def test_a_malformed_file_is_an_error_at_its_line(opened, text, message):
    with pytest.raises(InputError, match=message):
        opened(text).names("id")


@pytest.mark.parametrize(
    "text",
    [
        ROWS.replace("4,ok", '4,"ring twice,\nthen wait, please, at gate 4, door 2"'),
        ROWS.replace("A", '"Main St 1\n1011 Town"'),
        ROWS.replace("4,ok", '4,5" pipe'),
        ROWS.replace("2,ok", "2"),
        ROWS.replace("depot,0,0,0,", "depot,0,0"),
        ROWS.replace(",ok", "").rstrip(),
        ROWS.replace("B", "Total Wine"),
        ROWS.replace("B", "Dim Sum"),
    ],
)
def test_ordinary_files_keep_all_their_rows(opened, text):
    assert len(opened(text).names("id")) == 4


def test_a_row_called_total_can_be_kept(opened):
    assert opened(ROWS.replace("B", "Total"), keep_totals=True).names("id")[2] == "Total"


def test_both_ways_to_store_an_accent_give_one_id(opened):
    assert opened("id,x\nZo\u00eb,1\nZoe\u0308,2\n").names("id") == ["Zoë", "Zoë"]


def workbook(rows, *merged):
    book = openpyxl.Workbook()
    for row in [("id", "x", "demand"), *rows]:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    return book


def test_workbooks_hide_nothing_behind_blanks(opened):
    table = opened(workbook([("a", 1, 2), (None, 3, None)], "A2:A3", "C2:C3"))
    assert table.names("id") == ["a", "a"]
    with pytest.raises(InputError, match="line 3: demand is merged"):
        table.numbers("demand", optional=True)
    with pytest.raises(InputError, match="line 2: demand is merged"):
        opened(workbook([("a", 1, None)], "B2:C2")).texts("demand")
    with pytest.raises(InputError, match=r"line 3: .*formula without a value"):
        opened(workbook([("a", 1, 2), ("b", 3, "=B3*2")])).numbers("demand", optional=True)
    with pytest.raises(InputError, match=r"line 2: .*rounded"):
        opened(workbook([(1234567890123456, 1, 2)])).names("id")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["é", "@@..T\n#°×.#\n", "charset=windows-1252\nKöln,m³,€"])
def test_text_survives_every_documented_encoding(tmp_path, encoding, text):
    assert decode(text.encode(encoding), tmp_path) == text


def test_output_runs_nowhere_and_reads_back(opened):
    names = ["a;=1+1", "b\t@x", "c|+1", "d\n=2", "-e", "'=f", 'g;"=1', "O'Neil"]
    text = csv_text(("id", "x"), [(name, -1) for name in names])
    for delimiter in ",;\t|":
        rows = csv.reader(io.StringIO(text), delimiter=delimiter)
        cells = [cell for row in rows for cell in row if cell != "-1"]
        assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)
    assert opened(text).names("id") == names
