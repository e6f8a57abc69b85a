"""A file's dates are read in one order, or the reader asks."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from stowline import InputError
from stowline.io.dates import HOUR, TimeOptions, TimeReader, find_zone, stamp, stamps
from stowline.io.tables import table_of


def table(cells, options):
    return table_of(pd.DataFrame({"arrival": cells}), options, {"arrival": ()}, ("arrival",))


def read(*cells, others=(), **given):
    options = TimeOptions(**given)
    reader = TimeReader(options)
    tables = [table(column, options) for column in (cells, *others)]
    reader.settle(tables, ["arrival"])
    [seconds] = reader.columns(tables[0], "arrival")
    return [stamp(time, reader.zone) for time in seconds]


@pytest.mark.parametrize(
    "text",
    [
        "14-Mar-2026 1400",
        "14. 03. 2026 14.00",
        "14.03.2026 14",
        "14.03.2026 14h",
        "14 March 2026 2 PM",
        "March 14th, 2026 at 2:00 p.m.",
        "14MAR2026:14:00:00",
        "Sat Mar 14 14:00:00 2026",
        "14:00 14/03/2026",
        "2026-03-14 14",
        "2026031414",
        "20260314T140000",
    ],
)
def test_spellings(text):
    assert read(text) == ["2026-03-14T14:00:00"]


@pytest.mark.parametrize(
    ("pattern", "order"),
    [
        ("%y-%b-%d %H%M", "ymd"),
        ("%y/%m/%d %H:%M", "ymd"),
        ("%d-%b-%y %H.%M", "dmy"),
        ("%d. %m. %Y %H:%M", "dmy"),
        ("%d/%m/%y %H%M", "dmy"),
        ("%m/%d/%y %I:%M %p", "mdy"),
    ],
)
def test_a_log_is_read_rightly_or_asked_about(pattern, order):
    rng = np.random.default_rng(0)
    for _ in range(100):
        start = datetime(2020, 1, 1) + timedelta(days=int(rng.integers(3000)))
        minutes = rng.integers(rng.choice([1, 10, 60, 900]) * 1440, size=12).tolist()
        moments = [start + timedelta(minutes=minute) for minute in minutes]
        cells = [moment.strftime(pattern) for moment in moments]
        expected = [moment.isoformat() for moment in moments]
        assert read(*cells, dates=order) == expected
        try:
            assert read(*cells) == expected
        except InputError as question:
            assert f"--dates {order}" in str(question)


def test_a_year_in_doubt_shows_both_readings():
    with pytest.raises(InputError, match="dmy for 2002-03-26, or --dates ymd for 2026-03-02"):
        read("26-Mar-02 1415", "26-Mar-05 0900")
    assert read("14-Mar-26", "20-Mar-26")[0] == "2026-03-14T00:00:00"


def test_one_mistyped_day_does_not_turn_the_column_round():
    with pytest.raises(InputError, match="--dates ymd"):
        read("26-02-02", "26-02-27", "26-02-30")


def test_cells_against_the_order_are_bad_rows():
    with pytest.raises(InputError, match=r"line 2: .*03/14/2026.* day first"):
        read("03/14/2026", "13/03/2026", "15.03.2026")
    with pytest.raises(InputError, match=r"line 3: .*as --dates says"):
        read("2026-03-02", "13/03/2026", dates="mdy")


def test_a_file_follows_the_others_only_if_it_leaves_the_order_open():
    assert read("02/03/2026", others=[["03/14/2026"]]) == ["2026-02-03T00:00:00"]
    assert read("02/03/2026", "13/03/2026", others=[["03/14/2026"]])[0] == "2026-03-02T00:00:00"
    with pytest.raises(InputError, match="--dates"):
        read("02/03/2026", others=[["03/14/2026"], ["14/03/2026"]])
    with pytest.raises(InputError, match="--dates ymd"):
        read("26-Mar-02", others=[["14/03/2026"]])


def test_the_pattern_of_a_mapping():
    mapping = {"formats": {"time": ["%y-%b-%d %H%M"]}}
    cells = ("26-Mar-02 1415", "2026-03-02 14:15", datetime(2026, 3, 2, 14, 15))
    assert read(*cells, mapping=mapping) == ["2026-03-02T14:15:00"] * 3
    assert read("14.03.2026", mapping=mapping) == ["2026-03-14T00:00:00"]
    with pytest.raises(InputError, match=r"line 3: .*does not fit the mapping"):
        read("26-Mar-02 1415", "26-Mar-02 14", mapping=mapping)
    own = {"formats": {"time": "%d/%m/%y", "arrival": "%y/%m/%d"}}
    assert read("26/03/02", mapping=own) == ["2026-03-02T00:00:00"]


def test_a_zone_name_needs_its_zone():
    text = "2026-03-01 10:00 CST"
    assert read(text, timezone="America/Chicago") == ["2026-03-01T10:00:00-06:00"]
    assert read(text, timezone="Asia/Shanghai") == ["2026-03-01T10:00:00+08:00"]
    for zone in (None, "Europe/Amsterdam"):
        with pytest.raises(InputError, match="--timezone"):
            read(text, timezone=zone)


def test_the_repeated_hour_has_a_later_reading():
    options = TimeOptions(timezone="Europe/Amsterdam")
    reader = TimeReader(options)
    cells = ["2026-10-25 02:30", "2026-10-25 03:30", "2026-10-25 02:40 CEST", "2026-03-29 02:30"]
    [seconds] = reader.columns(table(cells, options), "arrival")
    assert (reader.later_reading(seconds) - seconds).tolist() == [HOUR, 0, 0, 0]


@pytest.mark.parametrize("name", [None, "UTC", "America/Santiago", "Australia/Lord_Howe"])
def test_many_stamps_equal_single_ones(name):
    zone = find_zone(name)
    rng = np.random.default_rng(0)
    this_year = np.arange(1.767e9, 1.8e9, 3000)
    times = np.concatenate([this_year, rng.integers(-2e9, 4e9, 500), rng.uniform(0, 2e9, 20)])
    rng.shuffle(times)
    assert stamps(times, zone) == [stamp(time, zone) for time in times.tolist()]
    assert stamps(times[:0], zone) == []
