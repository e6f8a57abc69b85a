"""Columns and rows that people's own exports have, through each problem's reader."""

import pytest

import stowline
from stowline import InputError

YARD = '[[block]]\nname = "A"\nbays = 4\nrows = 3\ntiers = 3\npaired_bays = true\n'
STOPS = ("id,x,y,demand", "depot,0,0,0", "a,30,0,1", "b,30,30,1")
VISITS = ("container,arrival,departure", "A,2026-03-02,2026-03-04", "B,2026-03-02,2026-03-05")


@pytest.fixture
def read(write):
    def read_with_column(problem, rows, column, **options):
        text = "".join(f"{row},{cell}\n" for row, cell in zip(rows, column, strict=True))
        [instance] = stowline.read(problem, write("table.csv", text), **options)
        return instance

    return read_with_column


@pytest.mark.parametrize("header", ["Frist", "limite", "b"])
def test_a_possible_deadline_is_a_question_without_a_speed(read, header):
    column = (header, "", 45, 50)
    with pytest.raises(InputError, match=f"--columns closes={header}"):
        read("vrp", STOPS, column, capacity=9)
    customers = read("vrp", STOPS, column, capacity=9, columns=f"closes={header}")
    assert customers.closes[1:].tolist() == [45, 50]


@pytest.mark.parametrize("speed", [None, 60])
@pytest.mark.parametrize(
    "header", ["Store #", "Nº", "N°", "Zone", "Order", "Kunde", "Civico", "Amount due", "Altitude"]
)
def test_ids_addresses_and_other_measures_are_no_question(read, header, speed):
    customers = read("vrp", STOPS, (header, "", 104, 87), capacity=9, speed=speed)
    assert customers.demand.tolist() == [0, 1, 1]


def test_the_date_of_an_order_is_no_window(read):
    column = ("Order date", "", "2026-03-01", "2026-03-02")
    assert not read("vrp", STOPS, column, capacity=9, speed=60).clock


def test_short_clock_times_are_offered_as_service_times_first(read):
    with pytest.raises(InputError, match="could be service"):
        read("vrp", STOPS, ("Standzeit", "", "0:10", "0:15"), capacity=9, speed=60)


def test_whole_serial_numbers_close_at_the_end_of_their_day(read):
    customers = read("vrp", STOPS, ("closes", "", 46083, 46084), capacity=9, speed=60)
    assert customers.closes[1:].tolist() == [1440, 2880]


def test_customers_are_named_in_other_languages(read):
    rows = ("x,y,demand", "0,0,0", "3,4,1")
    customers = read("vrp", rows, ("Kunde", "Depot", "Meier"), capacity=9)
    assert list(customers.places.ids) == ["Depot", "Meier"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,x,y\nA,1,2\nB,3,4\nMean,2,3\n", "line 4.*--keep-totals"),
        ("name,x,y\nA,1,2\nB,3,4\nMittelwert,2,3\n", "line 4.*--keep-totals"),
        (",A,B,Total\nA,0,1,1\nB,2,0,2\nTotal,2,1,3\n", "line 4.*--keep-totals"),
        ("x (m),y (km)\n1000,2\n3000,4\n0,0\n", "different units"),
    ],
)
def test_what_is_no_city_or_no_distance_is_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        stowline.read("tsp", write("cities.csv", text))


def test_lengths_in_teu_are_asked_about_and_read(read, write):
    layout = write("yard.toml", YARD)
    with pytest.raises(InputError, match="--columns length_ft=TEU"):
        read("yard", VISITS, ("TEU", 1, 2), layout=layout)
    log = read("yard", VISITS, ("TEU", 1, 2), layout=layout, columns="length_ft=TEU")
    assert log.visits.length_ft.tolist() == [20, 40]


def test_reefer_flags_in_german_are_asked_about_and_read(read, write):
    layout = write("yard.toml", YARD)
    column = ("Kühlung", "ja", "nein")
    with pytest.raises(InputError, match="could be reefer"):
        read("yard", VISITS, column, layout=layout)
    log = read("yard", VISITS, column, layout=layout, columns="reefer=Kühlung")
    assert log.visits.cargo.tolist() == ["reefer", "dry"]
