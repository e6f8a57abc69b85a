"""A user's table of orders, the forecasts of its days, and how training divides them."""

from pathlib import Path
from types import SimpleNamespace

import msgspec
import numpy as np
import pandas as pd
import pytest

import stowline
from stowline import InputError
from stowline.core.settings import parse, plain
from stowline.problems.dispatch import days, history, patterns
from stowline.problems.dispatch.instance import DispatchSettings
from stowline.problems.dispatch.io import files, options

EXAMPLE = Path(__file__).parents[3] / "examples" / "past-orders.csv"
OF_EXAMPLE = {"waves": "08:00,12:00,16:00", "lead": "30min", "speed": 30, "capacity": 60}
HEADER = "id,x,y,opens,closes,known\ndepot,0,0,07:00,20:00,\n"
MATRIX = ",depot,p,q\ndepot,0,5,7\np,5,0,3\nq,7,3,0\n"


@pytest.fixture
def read(write):
    def read(rows, header=HEADER, **given):
        values = {"waves": "08:00,12:00", "lead": "30min", "speed": 30} | given
        return stowline.read("dispatch", write("orders.csv", header + rows), **values)

    return read


@pytest.fixture(scope="module")
def example():
    return stowline.read("dispatch", EXAMPLE, **OF_EXAMPLE)


def read_with(pattern, sources, **given):
    settings = DispatchSettings(pattern=pattern)
    return files.read_all(sources, options.for_policy(options.DispatchOptions(**given), settings))


@pytest.mark.parametrize(
    ("opens", "closes", "known", "day", "minutes", "windows"),
    [
        ("", "", "03-02 11:30", "03-02", 690, ()),
        ("", "", "03-02 11:31", "03-03", 0, ()),
        ("09:00", "11:00", "03-02 07:30", "03-02", 450, ((540, 660),)),
        ("09:00", "11:00", "03-02 07:31", "03-03", 0, ((540, 660),)),
        ("2026-03-05 09:00", "2026-03-05 11:00", "03-02 07:00", "03-05", 0, ((540, 660),)),
        ("2026-03-02 09:00", "2026-03-03 11:00", "03-02 15:00", "03-03", 0, ((0, 660),)),
        ("2026-03-02 16:00", "2026-03-02 18:00", "03-02 15:00", "03-02", 900, ((960, 1080),)),
        ("2026-03-04", "2026-03-04", "03-02 15:00", "03-04", 0, ((0, 1440),)),
    ],
)
def test_an_order_belongs_to_the_day_on_which_it_can_be_served(
    read, opens, closes, known, day, minutes, windows
):
    [found] = read(f"a,3,4,{opens},{closes},2026-{known}\n")
    assert (found.name, found.known.tolist()) == (f"2026-{day}", [minutes])
    assert found.model.clients[0].time_windows == windows
    assert found.waves == [(1, 450, 480), (2, 690, 720)]
    assert found.model.depots[0].tw_early == 420


def test_a_column_of_dates_gives_the_day_and_a_table_without_dates_is_one_day(read):
    header = "id,x,y,delivery date,order time\ndepot,0,0,,\n"
    assert read("a,3,4,2026-03-09,2026-03-02 09:00\n", header)[0].name == "2026-03-09"
    assert read("a,3,4,2026-03-09,09:00\n", header)[0].known.tolist() == [540]
    [day] = read("a,3,4,,,09:00\nb,3,5,,,10:00\n")
    assert (day.name, day.known.tolist(), day.forecast) == ("orders", [540, 600], None)


def test_times_stay_on_the_local_clock_when_it_is_put_forward(read):
    rows = "a,3,4,,,2026-03-27T08:00Z\nb,3,4,,,2026-03-30T07:00Z\n"
    assert [day.known[0] for day in read(rows, timezone="Europe/Amsterdam")] == [540, 540]
    with pytest.raises(InputError, match="--timezone"):
        read(rows)


@pytest.mark.parametrize(
    ("rows", "given", "cause"),
    [
        ("a,3,4,,,\nb,3,4,,,2026-03-02 09:00\n", {}, "line 3: known is empty"),
        ("a,3,4,,,2026-03-02\n", {}, "without a time of day"),
        ("a,3,4,,2026-03-01 09:00,2026-03-02 09:00\n", {}, "after its window has closed"),
        ("a,3,4,,,09:00\n", {"waves": None}, "--waves 08:00"),
        ("a,3,4,,,09:00\n", {"waves": "12:00,08:00"}, "rising"),
        ("a,3,4,,,09:00\n", {"waves": "soon"}, "no time like"),
        ("a,3,4,,,09:00\n", {"lead": "30"}, "like 30min"),
        ("a,3,4,,,09:00\n", {"now": "09:00"}, "--now"),
        ("a,3,4,,,09:00\n", {"header": HEADER.replace("known", "seen")}, "known="),
    ],
)
def test_a_fault_is_named(read, rows, given, cause):
    with pytest.raises(InputError, match=cause):
        read(rows, **given)


def test_shipments_are_refused_by_name(read):
    header = "id,x,y,type,shipment,known\ndepot,0,0,depot,,\n"
    with pytest.raises(InputError, match="no shipments"):
        read("a,3,4,pickup,s,09:00\nb,3,5,delivery,s,09:00\n", header)


def test_a_skipped_row_does_not_shift_the_times_of_the_others(read):
    rows = "a,east,4,,,2026-03-02 08:00\nb,3,4,,,2026-03-02 09:00\n"
    assert read(rows, bad_rows="skip")[0].known.tolist() == [540]


def test_a_frame_and_overlapping_parts_give_the_days_of_the_file(example):
    frame = pd.read_csv(EXAMPLE, parse_dates=["known"])
    parts = [frame[:900], pd.concat([frame[:1], frame[800:]])]
    found = stowline.read("dispatch", parts, **OF_EXAMPLE)
    assert [day.fingerprint() for day in found] == [day.fingerprint() for day in example]


def test_a_forecast_is_of_earlier_days_with_the_same_weekday_first(example):
    assert example[0].forecast is None
    day = example[15]
    chosen = [example[index] for index in (8, 1, 14, 13)]
    assert day.forecast.known.tolist() == [time for own in chosen for time in own.known]
    points = [order.point for own in chosen for order in history.orders_of(own)]
    assert np.array_equal(day.model.places.points[day.forecast.place], points)
    assert day.model.places.size <= 1 + day.size + len(points)


def test_training_draws_on_the_earlier_days_alone(example):
    settings, training, validation = days.prepare(DispatchSettings(days=20), example)
    assert len(training) == 20 and training[:11] == example[:11] and validation == example[11:15]
    assert days.seen(example) == example[:15]

    def orders(day):
        return {(own.point, own.known, own.client.time_windows) for own in history.orders_of(day)}

    earlier = set().union(*map(orders, example[:11]))
    for day in training[11:]:
        assert orders(day) <= earlier
        expected = map(tuple, day.model.places.points[day.forecast.place].tolist())
        own = {(point, known) for point, known, _ in orders(day)}
        assert own.isdisjoint(zip(expected, day.forecast.known, strict=True))
    assert parse(DispatchSettings, plain(settings)) == settings
    assert len(msgspec.json.encode(settings)) < 100_000


def test_the_verdict_comes_from_later_days_even_with_other_waves(example):
    settings, *_ = days.prepare(DispatchSettings(days=1), example)
    part = SimpleNamespace(record=SimpleNamespace(config={"problem": plain(settings)}))
    policy = SimpleNamespace(parts={"constructor": part}, trained_on=lambda day: False)
    later, [note] = days.unseen(example, policy)
    assert later == example[15:] and "15 of the 21 days" in note


def test_a_pattern_gives_new_days_of_its_region_waves_and_a_forecast(example, write):
    pattern = patterns.pattern_of(example)
    text = "id,lat,lon,known\ndepot,52.1,5.06,\na,52.1,5.1,2026-05-04 09:00\n"
    [day] = read_with(pattern, [write("new.csv", text)], speed=30)
    assert day.waves == example[0].waves and day.forecast.day.max() == 3
    for other in (text.replace("52.1", "48.1"), text.replace("2026", "2025")):
        assert read_with(pattern, [write("new.csv", other)], speed=30)[0].forecast is None


def test_a_pattern_finds_its_places_in_a_matrix(write):
    matrix = str(write("matrix.csv", MATRIX))
    given = {"matrix": matrix, "speed": 60, "waves": "12:00"}
    text = "id,location,known\ndepot,depot,\na,p,2026-03-02 09:00\nb,p,2026-03-02 10:00\n"
    pattern = patterns.pattern_of(read_with(None, [write("old.csv", text)], **given))
    later = text.replace(",p,", ",q,").replace("03-02", "03-09")
    [day] = read_with(pattern, [write("new.csv", later)], **given)
    assert day.travel[0, day.forecast.place].tolist() == [5, 5]
    assert day.model.places.ids == ["depot", "q", "p"]


def test_a_table_may_have_more_orders_than_one_model(read, monkeypatch):
    monkeypatch.setattr("stowline.routing.vehicles.validation.MAX_STOPS", 3)
    monkeypatch.setattr("stowline.problems.dispatch.io.order_table.MAX_ORDERS", 2)
    rows = "".join(f"o{day},3,4,,,2026-03-0{day} 09:00\n" for day in range(1, 8))
    assert len(read(rows)) == 7


def test_a_mapping_or_two_columns_give_the_time_known(read, write):
    mapping = write("map.toml", '[columns]\nknown = "Eingang"\n')
    [day] = read("a,3,4,,,13.03.2026 09:00\n", HEADER.replace("known", "Eingang"), mapping=mapping)
    assert (day.name, day.known.tolist()) == ("2026-03-13", [540])
    header = "id,x,y,Date,Time\ndepot,0,0,,\n"
    [day] = read("a,3,4,2026-03-13,09:00\n", header, columns="known=Date+Time")
    assert (day.name, day.known.tolist()) == ("2026-03-13", [540])


def test_days_share_a_matrix_of_durations_and_a_fleet(read, write):
    header = "id,location,x,y,window,known\ndepot,depot,0,0,07:00-20:00,\n"
    rows = "a,p,3,4,2026-03-03 09:00 - 2026-03-03 11:00,2026-03-02 09:00\n"
    rows += "b,q,3,5,13:00-14:00,2026-03-04 09:00\n"
    fleet = write("fleet.csv", "name,count,shift start,shift end\nvan,2,08:00,18:00\n")
    first, second = read(rows, header, speed=None, durations=write("m.csv", MATRIX), fleet=fleet)
    assert first.model.clients[0].time_windows == ((540, 660),)
    assert first.travel is second.travel and second.travel[0, second.forecast.place] == 5
    assert second.model.vehicle_types[0].tw_early == 480
    _, training, _ = days.prepare(DispatchSettings(days=3), [first, second])
    assert [day.size for day in training] == [1, 1, 1]
