import math
import re
import shlex

import pandas as pd
import pytest

import stowline
from stowline import InputError

TRIANGLE = "id,x,y,demand\ndepot,0,0,0\na,3,0,1\nb,3,4,1\n"
NO_DEPOT = "id,x,y,demand\na,3,0,1\nb,3,4,1\n"


@pytest.fixture
def read(write):
    def read_text(text, capacity=9, **options):
        [customers] = stowline.read("vrp", write("stops.csv", text), capacity=capacity, **options)
        return customers

    return read_text


def solve(customers):
    return stowline.solve("vrp", customers, iterations=50)


def with_columns(header, depot, first, second, text=TRIANGLE):
    rows = zip(text.splitlines(), (header, depot, first, second), strict=True)
    return "".join(f"{row},{cells}\n" for row, cells in rows)


def pasted(words):
    words = shlex.split(words)
    return {
        flag[2:].replace("-", "_"): value
        for flag, value in zip(words[::2], words[1::2], strict=True)
    }


@pytest.mark.parametrize("header", ["deadline_min", "Latest arrival", "DueBy", "tw_end_min"])
def test_a_deadline_is_kept(read, header):
    text = f"id,x,y,demand,{header}\ndepot,0,0,0,\na,30,0,1,45\nb,30,30,1,45\n"
    assert solve(read(text, speed=60)).cost == pytest.approx(60 + 60 * math.sqrt(2))


@pytest.mark.parametrize("header", ["unload minutes", "service_time_min", "Dwell time"])
def test_service_times_are_read(read, header):
    assert read(with_columns(header, 0, 60, 15), speed=60).service.tolist() == [0, 60, 15]


@pytest.mark.parametrize("header", ["delivery_id", "Order No.", "customer code", "ShipmentRef"])
def test_ids_go_by_their_words(read, header):
    assert read(TRIANGLE.replace("id", header)).places.ids == ["depot", "a", "b"]


def test_the_id_is_the_column_that_tells_the_rows_apart(read):
    text = with_columns("order no,city", "0,Ede", "7,Ede", "8,Epe").replace("id", "customer id")
    assert read(text.replace("b,", "a,")).places.ids == [0, 7, 8]


@pytest.mark.parametrize(
    ("header", "cells", "options"),
    [
        ("phone,notes,zip", "0612345678,ring twice,1234", {"speed": 30}),
        ("driver name,order date", "Ann,2026-03-02", {"speed": 30}),
        ("score", "17", {}),
        ("pickup", "0", {}),
    ],
)
def test_harmless_columns_cause_no_question(read, header, cells, options):
    assert read(with_columns(header, cells, cells, cells), **options).size == 3


def test_one_question_covers_a_whole_table_and_its_answer_can_be_pasted(read):
    text = (
        "Order ID,Client name,point.lat,point.lon,demand_kg,demand_m3,promised,precedence\n"
        "A7,Smith,52.1,5.1,30,0.5,10:00,2\nA8,Jones,52.2,5.1,40,0.7,11:30,1\n"
    )
    with pytest.raises(InputError) as question:
        read(text, capacity=100, speed=40)
    message = str(question.value)
    assert "'precedence' looks like a constraint" in message
    assert "--depot LAT,LON" in message
    assert "--columns closes=promised" in message
    answer = pasted(re.search("as in (.*)", message)[1])
    customers = read(text, capacity=100, speed=40, depot="52,5", **answer)
    assert customers.places.ids == ["depot", "A7", "A8"]
    assert customers.demand.tolist() == [0, 30, 40]
    assert customers.closes.tolist() == [math.inf, 600, 690]


def test_missing_options_are_named_together(read):
    with pytest.raises(InputError, match=r"--capacity.*--speed.*--depot X,Y"):
        read("x,y,demand,closes\n1,1,1,09:00\n", capacity=None)


def test_hhmm_is_a_question_with_a_speed_and_plain_numbers_without(read):
    text = "id,x,y,demand,opens,closes\nD,0,0,0,800,1800\nA,40,0,1,850,900\nB,40,30,1,850,900\n"
    with pytest.raises(InputError, match="--times hhmm"):
        read(text, speed=60)
    assert solve(read(text, speed=60, times="hhmm")).cost == 180
    assert read(text).opens.tolist() == [800, 850, 850]


@pytest.mark.parametrize(
    ("windows", "opens", "closes"),
    [
        (("", "1:00-5:00 PM", "9:00-11:00 AM"), [0, 780, 540], [math.inf, 1020, 660]),
        (("20:00-06:00", "22:00-02:00", "01:00-03:00"), [1200, 1320, 1500], [1800, 1560, 1620]),
        (("04:00-18:00", "22:00-06:00", "any"), [240, 0, 0], [1080, 360, math.inf]),
        (("", "18:00-00:00", "22:00-02:00"), [0, 1080, 1320], [math.inf, 1440, 1560]),
    ],
)
def test_ranges_and_nights(read, windows, opens, closes):
    customers = read(with_columns("window", *windows), speed=60)
    assert customers.opens.tolist() == opens
    assert customers.closes.tolist() == closes


def test_an_early_window_beside_an_overnight_one_needs_the_depots_hours(read):
    with pytest.raises(InputError, match="either day"):
        read(with_columns("window", "", "22:00-04:00", "01:00-03:00"), speed=60)


def test_unix_times_and_fractions_of_a_day_are_clock_times(read):
    midnight = 1_713_312_000
    for notation in (lambda hour: midnight + 3600 * hour, lambda hour: f"{hour / 24:.9f}"):
        cells = (f"{notation(hour)},{notation(hour + 2)}" for hour in (7, 8, 7))
        customers = read(with_columns("opens,closes", *cells), speed=40)
        assert customers.clock
        assert customers.opens.tolist() == pytest.approx([420, 480, 420])


def test_a_bare_due_date_ends_with_its_day(read):
    customers = read(with_columns("due date", "", "2026-03-02", "2026-03-03"), speed=40)
    assert customers.closes.tolist() == [math.inf, 1440, 2880]


def test_degrees_under_x_and_y_are_a_question_when_there_is_a_speed(read):
    text = "x,y,demand,ready,due\n105.8,21,0,480,1080\n105.9,21,1,540,545\n105.9,21.1,1,540,545\n"
    with pytest.raises(InputError, match="--columns lon=x,lat=y; if not, add --distance-unit km"):
        read(text, speed=60)
    assert solve(read(text, speed=60, columns="lon=x,lat=y")).cost == pytest.approx(51.18, abs=0.01)
    assert read(text, speed=60, distance_unit="km").pace == 1
    assert read(text).places.metric == "euclidean"


def test_metres_keep_their_cost_and_a_speed_is_in_km(read, write):
    timed = with_columns("window", "08:00-18:00", "08:00-09:00", "08:00-09:00")
    metres = timed.replace(",3,", ",3000,").replace(",4,", ",4000,")
    pairs = write("m.csv", "from,to,distance (m)\ndepot,a,3000\na,b,4000\ndepot,b,5000\n")
    square = write("s.csv", "metres,depot,a,b\ndepot,0,3000,5000\na,3000,0,4000\nb,5000,4000,0\n")
    for customers in (
        read(metres.replace("x,y", "x (m),y (m)"), speed=30),
        read(metres.replace("x,y", "x_m,y_m"), speed=30_000),
        read(metres, speed=30, distance_unit="m"),
        read(timed, speed=30, matrix=pairs),
        read(timed, speed=30, matrix=square),
    ):
        assert customers.pace == pytest.approx(0.002)
        assert solve(customers).cost == 12_000
    with pytest.raises(InputError, match=r"2 of 2 customers .* --distance-unit m"):
        read(metres, speed=30)
    assert read(timed.replace("x,y", "x (miles),y (miles)"), speed=30).pace == 2


def test_demands_are_converted_to_the_unit_of_the_capacity(read):
    tonnes = TRIANGLE.replace("demand", "weight (t)")
    with pytest.raises(InputError, match="--capacity-unit kg"):
        read(tonnes, capacity=1500)
    assert read(tonnes, capacity=1500, capacity_unit="kg").demand.tolist() == [0, 1000, 1000]
    mixed = "x,y,demand\n0,0,0\n1,0,500 kg\n2,0,1.5 t\n"
    with pytest.raises(InputError, match="mixes units"):
        read(mixed)
    assert read(mixed, capacity_unit="t").demand.tolist() == [0, 0.5, 1.5]


def test_a_customer_without_a_demand_is_not_the_depot(read):
    text = "id,name,x,y,demand\nA,Inn,1,0,3\nB,Home Depot,5,0,0\nC,Mill,0,5,2\n"
    with pytest.raises(InputError, match="which row is the depot"):
        read(text)
    assert read(text.replace("Home Depot", "Main warehouse")).places.ids[0] == "B"
    assert read(text.replace("B,", "0,")).places.ids[0] == "0"


def test_a_depot_with_a_demand_must_be_named(read):
    text = TRIANGLE.replace("0,0,0", "0,0,30")
    with pytest.raises(InputError, match="--depot depot"):
        read(text)
    assert solve(read(text, depot="depot")).cost == 12


@pytest.mark.parametrize("depot", ["0,0", "0.0, 0.0", "0,0;0,0", (0, 0)])
def test_a_depot_may_be_coordinates(read, depot):
    assert solve(read(NO_DEPOT, depot=depot)).cost == 12


def test_a_depot_may_be_negative_on_the_command_line(cli, write):
    flags = ("--capacity", 9, "--depot", "-1,0", "--iterations", 5, "--json")
    [result] = cli("solve", "vrp", write("stops.csv", NO_DEPOT), *flags).lines
    assert result["cost"] == pytest.approx(8 + math.sqrt(32))


def test_a_depot_may_be_only_in_the_matrix(read, write):
    matrix = write("m.csv", "from,to,distance\nyard,a,3\na,b,4\nyard,b,5\n")
    assert solve(read("id,demand\na,1\nb,1\n", matrix=matrix, depot="yard")).cost == 12


def test_an_id_wins_over_coordinates_and_latitude_comes_first(read):
    assert read(NO_DEPOT.replace("b,", '"1,2",'), depot="1,2").size == 2
    with pytest.raises(InputError, match=r"--depot 52\.0,5\.0"):
        read("lat,lon,demand\n52.1,5.1,1\n", depot="5,52")


def test_a_data_frame_takes_a_depot_too():
    frame = pd.DataFrame({"x": [3, 3], "y": [0, 4], "qty ordered": [1, 1]})
    assert stowline.solve("vrp", frame, capacity=9, depot=(0, 0), iterations=5).cost == 12


def test_the_question_suggests_the_likely_role_of_each_column(read):
    text = with_columns("deliver by,time on site", ",", "10:00,5", "11:00,7")
    with pytest.raises(InputError, match="'closes=deliver by,service=time on site'"):
        read(text, speed=30)
    with pytest.raises(InputError, match="--columns window=Tijdvak"):
        read(with_columns("Tijdvak", "", "9-12", "13-17"), speed=30)
