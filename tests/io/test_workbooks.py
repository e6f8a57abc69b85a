"""Workbooks and gzipped files give what the plain file gives."""

import gzip
import io
import zipfile
from datetime import datetime, time, timedelta

import openpyxl
import pandas as pd
import pytest

import stowline
from stowline import InputError
from stowline.io import files
from stowline.io.dates import TimeOptions, TimeReader, stamp
from stowline.io.tables import table_of

POINTS = [["id", "x", "y"], ["a", 0, 0], ["b", 3, 0], ["c", 3, 4]]
STOPS = [["id", "demand"], ["depot", 0], ["a", 1], ["b", 1]]
MATRIX = [[None, "depot", "a", "b"], ["depot", 0, 3, 5], ["a", 3, 0, 4], ["b", 5, 4, 0]]
LAYOUT = {"aisles": 2, "aisle_pitch": 3, "cross_aisles": [0, 10], "depot": {"aisle": 1}}


def workbook(hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def times(path):
    options = TimeOptions(dates="mdy")
    table = table_of(path, options, {"time": ()}, ("time",))
    return [stamp(seconds, None) for seconds in TimeReader(options).columns(table, "time")[0]]


@pytest.mark.parametrize("name", ["day.xlsx", "day.csv", "day.xlsx.gz"])
def test_content_decides_the_format(write, name):
    data = workbook(Cities=[["Our cities"], [], *POINTS])
    path = write(name, gzip.compress(data) if name.endswith(".gz") else data)
    [cities] = stowline.read("tsp", path)
    assert cities.name == "day"
    assert list(cities.ids) == ["a", "b", "c"]
    assert cities.points.tolist() == [[0, 0], [3, 0], [3, 4]]


@pytest.mark.parametrize(
    ("problem", "name", "text"),
    [("maze", "m.txt.gz", "S.G\n"), ("relocation", "m.dat.gz", "2 2\n2 1 2\n0\n")],
)
def test_a_gzipped_file_is_named_as_the_plain_one(write, problem, name, text):
    assert stowline.read(problem, write(name, gzip.compress(text.encode())))[0].name == "m"


def test_lines_are_row_numbers_and_errors_are_not_blanks(write):
    rows = [["Title"], [], ["id", "x", "y", "demand"], ["d", 0, 0, 0], ["a", 1, 1, "#REF!"]]
    with pytest.raises(InputError, match=r"line 5: demand .*#REF!"):
        stowline.read("vrp", write("a.xlsx", workbook(S=rows)), capacity=5)


@pytest.mark.parametrize("decimal", [None, ","])
def test_typed_numbers_are_exact(write, decimal):
    rows = [["x", "y"], [1.234, "0,5"], [2.5, 1e-7], [3, 1]]
    frame = pd.DataFrame(rows[1:], columns=rows[0])
    for source in (write("a.xlsx", workbook(S=rows)), frame):
        [cities] = stowline.read("tsp", source, decimal=decimal)
        assert cities.points.tolist() == [[1.234, 0.5], [2.5, 1e-7], [3, 1]]


def test_date_cells_are_rounded_and_keep_their_order(write):
    rows = [["time"], [datetime(2026, 3, 2, 14, 14, 59, 700_000)], [datetime(2026, 3, 14)]]
    assert times(write("a.xlsx", workbook(S=rows))) == [
        "2026-03-02T14:15:00",
        "2026-03-14T00:00:00",
    ]


def test_half_converted_dates_are_refused(write):
    rows = [["time"], [datetime(2026, 2, 3, 10)], ["13/03/2026 10:00"]]
    with pytest.raises(InputError, match="swapped the days and months"):
        times(write("a.xlsx", workbook(S=rows)))


def test_time_and_duration_cells(write):
    rows = [
        ["id", "x", "y", "demand", "opens", "closes", "service"],
        ["depot", 0, 0, 0],
        ["a", 1, 1, 1, time(8, 30), timedelta(hours=26), timedelta(minutes=10)],
    ]
    [day] = stowline.read("vrp", write("a.xlsx", workbook(S=rows)), capacity=5, speed=50)
    assert (day.opens[1], day.closes[1], day.service[1]) == (510, 1560, 10)


def test_the_sheet_is_the_one_that_fits_or_is_named(write):
    path = write("a.xlsx", workbook(["Old"], Notes=[["Hello"]], Old=POINTS[:3], New=POINTS))
    assert stowline.read("tsp", path)[0].size == 3
    assert stowline.read("tsp", path, sheet="old")[0].size == 2
    with pytest.raises(InputError, match="the sheets are 'Notes', 'Old', 'New'"):
        stowline.read("tsp", path, sheet="Other")
    with pytest.raises(InputError, match=r"'Mon', 'Tue' could each .*--sheet"):
        stowline.read("tsp", write("b.xlsx", workbook(Mon=POINTS, Tue=POINTS)))


def test_side_files_may_be_workbooks_or_their_sheets(write):
    plan = [["route", "id"], [1, "b"], [1, "a"]]
    path = write("a.xlsx", workbook(Stops=STOPS, Km=MATRIX, Plan=plan))
    alone = write("b.xlsx", workbook(Notes=[["Hello"]], Km=MATRIX))
    for options in ({"matrix": f"{path}#Km"}, {"matrix": alone, "sheet": "Stops"}):
        [day] = stowline.read("vrp", path, capacity=5, plan=f"{path}#Plan", **options)
        assert day.places.matrix.tolist() == [[0, 3, 5], [3, 0, 4], [5, 4, 0]]
        assert [list(route) for route in day.plan] == [["b", "a"]]


def test_order_lines_locations_and_bays(write):
    lines = [["order", "location"], [1001, "H1"]]
    locations = [["location", "aisle", "position"], ["H1", 2, 4.5]]
    bay = [["stack", "tier", "order"], [1, 1, 2], [1, 2, 1], [2]]
    path = write("a.xlsx", workbook(Lines=lines, Locations=locations, Bay=bay))
    [wave] = stowline.read("picking", path, layout=LAYOUT, locations=path)
    assert (wave.orders, wave.lines.position.tolist()) == (["1001"], [4.5])
    assert [list(stack) for stack in stowline.read("relocation", path)[0].stacks] == [[2, 1], []]


def test_the_limit_is_on_the_unpacked_size(write, monkeypatch):
    text = "x,y\n" + "1,2\n" * 10_000
    book = workbook(S=[["x", "y"], *[[1, 2]] * 1000])
    monkeypatch.setattr(files, "MAX_BYTES", 30_000)
    for data in (gzip.compress(text.encode()), book):
        assert len(data) < files.MAX_BYTES
        with pytest.raises(InputError, match="unpacked"):
            stowline.read("tsp", write("a", data))


def test_damaged_workbooks_and_other_archives(write):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr("a.csv", "x,y\n")
    for data in (workbook(S=POINTS)[:900], archive.getvalue()):
        with pytest.raises(InputError, match="cannot be read as a workbook"):
            stowline.read("tsp", write("a.xlsx", data))
