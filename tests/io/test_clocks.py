import math

import numpy as np
import pytest

from stowline import InputError
from stowline.io import clocks, units
from stowline.io.durations import read_durations, span_minutes
from stowline.io.tables import table_of

ROLES = {"id": (), "opens": (), "closes": (), "window": (), "service": ()}
MARCH_2 = 20_514 * 1440


@pytest.fixture
def table(tmp_path):
    def make(header, rows):
        path = tmp_path / "times.csv"
        lines = [f"id,{header}", *(f"c{index},{row}" for index, row in enumerate(rows))]
        path.write_text("\n".join(lines))
        return table_of(path, clocks.ClockOptions(), ROLES, ("id",))

    return make


def read(table, needs_unit=True, **options):
    settings = clocks.ClockOptions(**options)
    if "window" in table:
        return clocks.read_ranges(table, settings, "window", needs_unit)
    return clocks.read_times(table, settings, "opens", "closes", needs_unit=needs_unit)


@pytest.mark.parametrize(
    ("header", "row", "kind", "minutes"),
    [
        ("opens,closes", "08:30,5:15 PM", "clock", [510, 1035]),
        ("opens,closes", "9:00,5:00", "clock", [540, 1020]),
        ("opens,closes", "0830,1200", "clock", [510, 720]),
        ("opens,closes", "08.30,12.15", "clock", [510, 735]),
        ("opens (HHMM),closes", "850,1200", "clock", [530, 720]),
        ("opens,closes", "0.291666667,0.75", "clock", [420, 1080]),
        ("opens (h),closes", "8.5,12", "minutes", [510, 720]),
        ("opens (min),closes (h)", "90,12", "minutes", [90, 720]),
        ("opens,closes", "90 min,2 h", "minutes", [90, 120]),
        ("opens,closes", "480,1080", "plain", [480, 1080]),
        ("opens,closes", "30,99999", "plain", [30, 99999]),
        ("opens,closes", "1772438400,1772442000", "dates", [MARCH_2 + 480, MARCH_2 + 540]),
        ("opens,closes", "1772438400000,1772442000000", "dates", [MARCH_2 + 480, MARCH_2 + 540]),
        ("opens,closes", "46083.333333,46083.375", "dates", [MARCH_2 + 480, MARCH_2 + 540]),
        ("opens,closes", "202603020800,202603020900", "dates", [MARCH_2 + 480, MARCH_2 + 540]),
        ("window", "2026-03-02 08:00 - 2026-03-02 09:00", "dates", [MARCH_2 + 480, MARCH_2 + 540]),
        ("window", "1:00-5:00 PM", "clock", [780, 1020]),
        ("window", "11:00-1:00 PM", "clock", [660, 780]),
        ("window", "12-2pm", "clock", [720, 840]),
        ("window", "9am to 5", "clock", [540, 1020]),
        ("window", "10-2 AM", "clock", [1320, 120]),
        ("window", "9-5", "clock", [540, 1020]),
        ("window", "22:00-02:00", "clock", [1320, 120]),
        ("window", "8-12 Uhr", "clock", [480, 720]),
        ("window", "before 10:30", "clock", [math.nan, 630]),
        ("window", '"(480, 600)"', "plain", [480, 600]),
    ],
)
def test_a_notation_that_is_certain_is_read(table, header, row, kind, minutes):
    times = read(table(header, [row]))
    assert times.kind == kind
    np.testing.assert_allclose(times.minutes[:, 0], minutes, rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("header", "row", "answer", "minutes"),
    [
        ("opens,closes", "850,1200", "hhmm", [530, 720]),
        ("opens,closes", "850,1200", "min", [850, 1200]),
        ("opens,closes", "83000,120000", "hhmmss", [510, 720]),
        ("opens,closes", "8.30,12.15", "hh.mm", [510, 735]),
        ("opens (h),closes", "8.30,12.15", "hh.mm", [510, 735]),
        ("opens,closes", "8.5,12", "h", [510, 720]),
        ("opens,closes", "9,5", "12h", [540, 1020]),
        ("opens,closes", "0.25,0.5", "day", [360, 720]),
        ("opens,closes", "28800,32400", "s", [480, 540]),
        ("window", "1:00-3:00", "12h", [780, 900]),
        ("window", "1:00-3:00", "24h", [60, 180]),
    ],
)
def test_two_readings_are_a_question_that_the_option_settles(table, header, row, answer, minutes):
    with pytest.raises(InputError, match=f"line 1: .*--times {answer} "):
        read(table(header, [row]))
    assert read(table(header, [row]), times=answer).minutes[:, 0].tolist() == minutes


def test_one_value_settles_its_whole_column(table):
    assert read(table("window", ["1:00-3:00", "13:00-14:00"])).minutes[0].tolist() == [60, 780]
    assert read(table("window", ["1-3", "9-5"])).minutes[0].tolist() == [780, 540]
    assert read(table("opens,closes", ["850,900", "870,900"])).kind == "plain"


@pytest.mark.parametrize("row", ["850,900", "8,12", "0.25,0.5", "28800,32400"])
def test_numbers_that_need_no_unit_stay_as_they_are(table, row):
    times = read(table("opens,closes", [row]), needs_unit=False)
    assert times.minutes[:, 0].tolist() == [float(text) for text in row.split(",")]


def test_a_number_that_is_no_time_in_the_given_notation_is_a_bad_row(table):
    with pytest.raises(InputError, match="line 3: opens is '870'"):
        read(table("opens,closes", ["850,900", "870,900"]), times="hhmm")


@pytest.mark.parametrize("text", ["1:30", "01:30:00", "1.5h", "1,5 h", "1 h 30 min", "PT90M", "90"])
def test_lengths_of_time(text):
    assert span_minutes(text) == 90


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("service", "15"),
        ("service", "0:15"),
        ("service", "15 Min"),
        ("service", "0.010416667"),
        ("service (h)", "0.25"),
        ("service [s]", "900"),
        ("service (mm:ss)", "15:00"),
    ],
)
def test_columns_of_lengths_of_time(table, header, cell):
    assert read_durations(table(header, [cell]), "service", None).tolist() == [15]


@pytest.mark.parametrize(("cell", "unit"), [("0.25", "h"), ("900", "s"), ("15:00", "min")])
def test_an_unlikely_length_of_time_is_a_question(table, cell, unit):
    with pytest.raises(InputError, match=f"--service-unit {unit} "):
        read_durations(table("service", [cell]), "service", None)
    assert read_durations(table("service", [cell]), "service", unit).tolist() == [15]


def test_headers_name_units():
    assert list(map(units.time_unit, ["dueMin", "min time", "seconds late"])) == ["min", None, "s"]
    assert list(map(units.distance_unit, ["x (m)", "Miles driven", "x"])) == ["m", "mi", None]
    assert list(map(units.weight_unit, ["demand_kg", "1.2t", "weight"])) == ["kg", "t", None]


def test_one_slip_does_not_turn_hhmm_into_minutes(table):
    rows = [f"{hour}00,{hour}30" for hour in range(8, 16)]
    with pytest.raises(InputError, match="--times hhmm"):
        read(table("opens,closes", [*rows, "900,1275"]))
