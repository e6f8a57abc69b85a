"""Tables of stops and of vehicles that give a `RoutingModel`."""

import json
import math
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import stowline
from stowline import InputError
from stowline.problems.vrp.instance import Customers
from stowline.routing.vehicles import check

EXAMPLES = Path(__file__).parents[2] / "examples"
STOPS = "id,x,y,demand\ndepot,0,0,0\na,3,0,1\nb,3,4,2\n"
PLACES = "id,x,y\ndepot,0,0\na,3,0\nb,3,4\n"
VAN = "name,capacity\nvan,9\n"
TWO_DEPOTS = "id,type,x,y,demand\nNorth,depot,0,9,\nSouth,depot,0,0,\na,,3,0,1\n"
PAIR = "id,type,x,y,qty,shipment\nD,depot,0,0,,\np,pickup,3,0,4,T1\nd,delivery,3,4,4,T1\n"


@pytest.fixture
def read(write):
    def read_tables(stops, fleet=None, **options):
        if fleet is not None:
            options["fleet"] = write("fleet.csv", fleet)
        elif "demand" in stops or "qty" in stops:
            options.setdefault("capacity", 9)
        [model] = stowline.read("vrp", write("stops.csv", stops), **options)
        return model

    return read_tables


def plus(text, *cells):
    return "".join(f"{row},{own}\n" for row, own in zip(text.splitlines(), cells, strict=True))


def test_the_example_is_read_as_it_is_written():
    [model] = stowline.read("vrp", EXAMPLES / "stops.csv", fleet=EXAMPLES / "fleet.csv")
    truck, van, cold_van = model.vehicle_types
    assert [(own.id, own.tw_early, own.service_duration) for own in model.depots] == [
        ("Tilburg", 360, 20),
        ("Eindhoven", 360, 20),
    ]
    assert (truck.capacity, truck.fixed_cost, truck.unit_distance_cost) == ((5000, 30), 120, 0.65)
    assert (truck.tw_early, truck.tw_late, truck.shift_duration) == (390, 1020, 540)
    assert (truck.unit_duration_cost, truck.pace) == pytest.approx((32 / 60, 60 / 45))
    assert [(own.duration, own.time_windows) for own in truck.breaks] == [(45, ((660, 810),))]
    assert (van.num_available, van.end_depot, van.reload_depots) == (2, "Eindhoven", ("Eindhoven",))
    assert (truck.reload_depots, cold_van.breaks, cold_van.skills) == ((), (), {"cold"})
    clients = {client.id: client for client in model.clients}
    assert clients["S03"].time_windows == ((480, 600), (840, 1020))
    assert (clients["S10"].delivery, clients["S10"].pickup) == ((0, 0), (300, 4))
    assert (clients["S09"].required, clients["S09"].prize) == (False, 15)
    assert clients["S03"].priority > clients["S01"].priority > clients["S09"].priority
    assert clients["S04"].location == clients["S05"].location
    assert [(job.pickup.id, job.delivery.id, job.amount) for job in model.shipments] == [
        ("S12", "S13", (200, 1))
    ]


@pytest.mark.parametrize(
    "cells",
    [
        ("pickup", 0, 0, 0),
        ("priority", "", "", ""),
        ("status", "", "new", "on hold"),
        ("route,status", ",", "R1,confirmed", "R2,confirmed"),
        ("required", "", "yes", "yes"),
        ("location", "Ede", "Epe", "Epe"),
        ("type,order id", "depot,", "delivery,7", "delivery,7"),
        ("opens 1,closes 1", ",", "1,50", "2,60"),
    ],
)
def test_a_table_that_needs_nothing_new_gives_customers(read, cells):
    assert isinstance(read(plus(STOPS, *cells)), Customers)


def test_each_depot_has_vehicles_of_its_own_without_a_fleet(read):
    model = read(TWO_DEPOTS, open=True, shift=50)
    assert [
        (own.start_depot, own.end_depot, own.num_available, own.capacity, own.shift_duration)
        for own in model.vehicle_types
    ] == [("North", None, None, (9,), 50), ("South", None, None, (9,), 50)]


@pytest.mark.parametrize("header", ["service", "loading time"])
def test_a_depot_has_a_loading_time(read, header):
    assert read(plus(STOPS, header, 20, "", "")).depots[0].service_duration == 20


@pytest.mark.parametrize(
    ("loads", "capacities"),
    [
        ("weight (kg),volume (l)", "capacity (t),capacity (m3)"),
        ("demand_kg,demand_litres", "Max weight (tonnes),Max volume m³"),
        ("Gross Weight KG,Vol (l)", "payload_t,cbm"),
    ],
)
def test_kinds_of_load_are_matched_by_name_and_converted(read, loads, capacities):
    model = read(plus(PLACES, loads, ",", "500,250", "1500,"), f"name,{capacities}\nvan,2,8\n")
    assert [client.delivery for client in model.clients] == [(0.5, 0.25), (1.5, 0)]
    assert model.vehicle_types[0].capacity == (2, 8)


def test_any_kind_may_be_delivered_and_picked_up_in_any_order_of_columns(read):
    stops = plus(PLACES, "Pallets,frozen,Pick-up pallets", ",,", "1,2,3", "4,,")
    model = read(stops, "name,frozen capacity,pallet capacity\nvan,5,\n")
    assert model.vehicle_types[0].capacity == (5, math.inf)
    assert (model.clients[0].delivery, model.clients[0].pickup) == ((2, 1), (0, 3))


def test_pickups_are_a_column_or_a_type(read):
    by_column = read(plus(STOPS.replace("4,2", "4,"), "pickup qty", "", "", 2), backhauls="last")
    by_type = read(plus(STOPS, "Action", "", "Delivery", "Collection"))
    assert by_column.clients == by_type.clients
    assert [(own.delivery, own.pickup) for own in by_type.clients] == [((1,), (0,)), ((0,), (2,))]
    assert (by_column.backhauls, by_type.backhauls) == ("last", "mixed")


@pytest.mark.parametrize("amount", ["4", "", "-4"])
def test_two_rows_with_one_shipment_are_a_pair(read, amount):
    [job] = read(PAIR.replace("3,4,4", f"3,4,{amount}")).shipments
    assert (job.pickup.id, job.delivery.id, job.amount) == ("p", "d", (4,))


def test_a_pair_may_share_its_order_id(read):
    rows = "D,depot,0,0,\n7,delivery,3,4,4\n7,pickup,3,0,4\n8,pickup,1,1,2\n"
    model = read(f"order id,type,x,y,qty\n{rows}")
    assert [stop.id for stop in model.stops] == ["8", "7 pickup", "7 delivery"]


def test_skipping_half_a_shipment_skips_the_other_half(read):
    model = read(PAIR.replace("3,0,4", "?,0,4") + "c,pickup,1,1,1,\n", bad_rows="skip")
    assert [stop.id for stop in model.stops] == ["c"]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("window", "14:00-17:00; 08:00-12:00"),
        ("window", '"8:00-12:00, 2-5 PM"'),
        ("window", "08:00-11:00 / 10:00-12:00 and 14:00-17:00"),
        ("window 1,window 2", "08:00-12:00,14:00-17:00"),
        ("Opening hours,Opening hours 2", "08:00-12:00,14:00-17:00"),
        ("opens,closes,opens2,closes2", "08:00,12:00,14:00,17:00"),
        ("tw1_start,tw1_end,tw2_start,tw2_end", "0800,1200,14:00,17:00"),
    ],
)
def test_several_windows(read, header, cells):
    blank = "," * header.count(",")
    model = read(plus(STOPS, header, blank, cells, blank), speed=60)
    assert [own.time_windows for own in model.clients] == [((480, 720), (840, 1020)), ()]


def test_dates_and_clock_times_share_the_first_day(read):
    cells = ("2026-03-02 12:00,2026-03-01 18:00", "2026-03-03 09:00,2026-03-02 10:00")
    stops = plus(STOPS, "due,release time", ",", *cells)
    model = read(stops, plus(VAN, "start", "08:00"), speed=60, now="2026-03-02 08:30")
    assert [(own.time_windows, own.release_time) for own in model.clients] == [
        (((0, 720),), 0),
        (((0, 1980),), 600),
    ]
    assert (model.vehicle_types[0].tw_early, model.now) == (480, 510)


def test_a_night_shift_sets_the_day_of_windows_and_breaks(read):
    fleet = plus(VAN, "shift,break,break window", "22:00-06:00,30,01:00-02:00")
    model = read(plus(STOPS, "window", "", "23:00-01:00", "02:00-04:00"), fleet, speed=60)
    [van] = model.vehicle_types
    assert (van.tw_early, van.tw_late, van.breaks[0].time_windows) == (1320, 1800, ((1500, 1560),))
    assert [own.time_windows for own in model.clients] == [((1380, 1500),), ((1560, 1680),)]


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        ((10, 80), {}, [10, 80]),
        ((1, 3), {"top_priority": "highest"}, [1, 3]),
        ((1, 3), {"top_priority": "lowest"}, [3, 1]),
        (("P1", "P2"), {}, [2, 1]),
        (("High", ""), {}, [25, 5]),
        (("A", "B"), {"mapping": {"values": {"priority": {"A": 2, "B": 1}}}}, [2, 1]),
    ],
)
def test_priorities(read, cells, options, expected):
    model = read(plus(STOPS, "Priority", "", *cells), **options)
    assert [client.priority for client in model.clients] == expected


def test_an_optional_job_without_a_prize_is_served_if_it_fits(read):
    model = read(plus(STOPS, "optional,penalty,setup", ",,", "yes,,4", "no,€9,"))
    assert [
        (own.required, own.prize, own.priority, own.setup_duration) for own in model.clients
    ] == [
        (False, 0, 1, 4),
        (True, 0, 0, 0),
    ]


def test_skills_go_by_the_fleets_spelling_and_a_missing_one_is_no_error(read):
    stops = plus(STOPS, "Required skills", "", "TAIL-LIFT; zone 1", "zone 2")
    model = read(stops, plus(VAN, "equipment", '"tail lift, zone 1"'))
    assert [own.skills for own in model.clients] == [{"tail lift", "zone 1"}, {"zone 2"}]


def test_locations_refer_to_a_smaller_matrix(read, write):
    matrix = write("m.csv", "from,to,distance\nyard,mill,3\nmill,inn,4\nyard,inn,5\n")
    stops = "id,location,demand\ndepot,yard,0\n1,mill,1\n2,inn,1\n3,mill,1\n"
    by_number = stops.replace("yard", "0").replace("mill", "1").replace("inn", "2")
    rows = [[0, 3, 5], [3, 0, 4], [5, 4, 0]]
    for model in (read(stops, matrix=matrix), read(by_number, matrix=rows)):
        assert model.places.size == 3
        assert check.audit(model, [["1", "3", "2"]])[0] == 12
    with pytest.raises(InputError, match=r"line 4: .*'inm'; .*inn"):
        read(stops.replace("inn", "inm"), matrix=matrix)


def test_costs_limits_and_speeds_are_put_in_the_unit_of_the_distances(read):
    header = "Cost (€/km),Hourly rate,Max km,Max driving time,Speed (mph),Speed factor,Max stops"
    [van] = read(
        STOPS, plus(VAN, header, "0.5,30,200,4:30,30,2,7"), distance_unit="m"
    ).vehicle_types
    assert (van.unit_distance_cost, van.unit_duration_cost) == pytest.approx((0.0005, 0.5))
    assert (van.max_distance, van.max_travel_duration, van.max_stops) == (200_000, 270, 7)
    assert van.pace == pytest.approx(1 / 1609.344)


def test_options_are_the_defaults_for_blank_cells(read):
    fleet = "name,count,capacity,speed,max hours\nvan,,,,\ntruck,unlimited,20,30,9\nbike,0,1,,\n"
    types = read(STOPS, fleet, capacity=5, speed=60, shift="8h").vehicle_types
    assert [(own.num_available, own.capacity, own.pace, own.shift_duration) for own in types] == [
        (1, (5,), 1, 480),
        (None, (20,), 2, 540),
    ]


def test_vehicles_start_end_and_reload_where_the_fleet_says(read):
    fleet = (
        "name,capacity,start,home x,home y,end,reload at,max trips\n"
        "a1,9,north,,,South,North; South,3\na2,9,,5,5,,,\na3,9,South,,,none,,2\n"
    )
    model = read(TWO_DEPOTS, fleet)
    assert [
        (own.start_depot, own.end_depot, own.reload_depots, own.max_reloads)
        for own in model.vehicle_types
    ] == [
        ("North", "South", ("North", "South"), 2),
        ("a2 start", "a2 start", (), math.inf),
        ("South", None, ("South",), 1),
    ]
    assert check.audit(model, [[], ["a"]])[0] == pytest.approx(2 * math.sqrt(29))


def test_one_type_may_have_a_row_for_each_depot(read):
    model = read(TWO_DEPOTS, "type,depot,capacity\nvan,North,5\nvan,South,5\n")
    assert [own.name for own in model.vehicle_types] == ["van North", "van South"]


def test_the_fleet_says_which_rows_are_depots(read):
    model = read("id,x,y,demand\n1,3,0,0\n2,0,0,\n3,1,1,1\n", plus(VAN, "depot", 2))
    assert [depot.id for depot in model.depots] == [2]


def test_several_breaks_are_taken_in_the_order_of_their_windows(read):
    header = "lunch,break 2 (min),break 2 earliest,break 2 latest"
    [van] = read(STOPS, plus(VAN, header, "12:00-12:30,15,09:00,10:00"), speed=60).vehicle_types
    assert [(own.duration, own.time_windows) for own in van.breaks] == [
        (15, ((540, 600),)),
        (30, ((720, 720),)),
    ]


def test_profiles_have_their_own_travel_times(read, write):
    answers = {
        name: {"code": "Ok", "durations": [[0, seconds, seconds]] * 3}
        for name, seconds in (("hgv", 120), ("bike", 600))
    }
    named = ",".join(f"{name}={write(name, json.dumps(own))}" for name, own in answers.items())
    fleet = "name,capacity,profile\ntruck,9,HGV\nbike,2,\n"
    for durations in (named, answers, write("both.json", json.dumps(answers))):
        model = read(STOPS, fleet, durations=durations)
        assert [model.profiles[own.profile].durations[0, 1] for own in model.vehicle_types] == [
            2,
            10,
        ]


def test_done_and_promised_stops_are_locked_to_their_vehicles(read):
    stops = STOPS + "c,1,1,1\ne,2,2,1\n"
    cells = (",,", "van 2,Delivered,2", "Van-2,done,1", "van 1,promised,", "van 1,planned,")
    stops = plus(stops, "vehicle,status,sequence", *cells)
    model = read(stops, plus(VAN, "count", 3), now="11:30", speed=60)
    assert [(own.name, own.done, own.promised) for own in model.vehicle_types] == [
        ("van 1", (), ("c",)),
        ("van 2", ("b", "a"), ()),
        ("van 3", (), ()),
    ]
    assert model.now == 690
    without_fleet = read(stops, now="11:30", speed=60, vehicles=3)
    assert [own.done for own in without_fleet.vehicles] == [("b", "a"), (), ()]


def test_columns_and_mappings_serve_both_tables(read):
    stops = plus(PLACES, "Colli", "", 1, 2)
    fleet = "Wagen,Laadvermogen,Aantal\nbus,9,2\n"
    names = {"demand": "Colli", "name": "Wagen", "capacity": "Laadvermogen", "count": "Aantal"}
    told = ",".join(map("=".join, names.items()))
    for options in ({"columns": told}, {"mapping": {"columns": names}}):
        model = read(stops, fleet, **options)
        assert [(own.name, own.capacity) for own in model.vehicles] == [("bus", (9,))] * 2
        assert model.clients[1].delivery == (2,)


def test_data_frames_and_one_workbook_give_the_same_model(tmp_path):
    stops, fleet = (pd.read_csv(EXAMPLES / name) for name in ("stops.csv", "fleet.csv"))
    book = tmp_path / "day.xlsx"
    with pd.ExcelWriter(book) as writer:
        stops.to_excel(writer, sheet_name="Stops", index=False)
        fleet.to_excel(writer, sheet_name="Fleet", index=False)
    [expected] = stowline.read("vrp", EXAMPLES / "stops.csv", fleet=EXAMPLES / "fleet.csv")
    for model in (
        *stowline.read("vrp", stops, fleet=fleet),
        *stowline.read("vrp", book, fleet=book),
    ):
        assert (model.clients, model.vehicle_types) == (expected.clients, expected.vehicle_types)


def test_a_plan_names_its_vehicles(read, write):
    plan = write("plan.csv", "vehicle,id\nvan 2,b\ntruck,a\n")
    model = read(STOPS, "name,count,capacity\ntruck,1,9\nvan,2,9\n", plan=plan)
    assert model.plan == [["a"], [], ["b"]]


@pytest.mark.parametrize(
    ("stops", "fleet", "field", "expected"),
    [
        (plus(STOPS, "truck", "", "van", ""), VAN, "promised", ("a",)),
        (STOPS, plus(VAN, "Duty", "08:00-16:00"), "tw_late", 960),
        (STOPS, plus(VAN, "time cost", "30"), "unit_duration_cost", 0.5),
    ],
)
def test_the_answer_to_a_question_can_be_pasted(read, stops, fleet, field, expected):
    with pytest.raises(InputError) as question:
        read(stops, fleet, speed=60)
    columns = shlex.split(re.search("--columns (.*)", str(question.value))[1])[0]
    [van] = read(stops, fleet, speed=60, columns=columns).vehicle_types
    assert getattr(van, field) == expected


@pytest.mark.parametrize(
    ("stops", "fleet", "options", "message"),
    [
        (TWO_DEPOTS, None, {"vehicles": 3}, "each of the 2 depots, or for all"),
        (TWO_DEPOTS, VAN, {}, "fleet.csv, line 2: this vehicle has no start"),
        (TWO_DEPOTS, plus(VAN, "depot", "Nroth"), {}, "fleet.csv, line 2: .*did you mean North"),
        (TWO_DEPOTS.replace("9,", "9,5"), None, {}, "line 2: a depot has a load"),
        (STOPS, VAN, {"vehicles": 2}, "--vehicles does not go with --fleet"),
        (STOPS, "name\nvan\n", {}, "needs a --capacity, or a capacity column"),
        (STOPS, VAN + "van,3\n", {}, "fleet.csv, line 3: name 'van' is also on line 2"),
        (STOPS, plus(VAN, "count", 1.5), {}, "line 2: count is not a whole number"),
        (STOPS, plus(VAN, "max height", 3), {}, "fleet.csv, line 1: .*\n.*'max height'"),
        (STOPS, plus(VAN, "crane", "yes"), {}, "'crane' looks like a constraint"),
        (STOPS, plus(VAN, "max duration", 8), {"speed": 50}, "unit of 'max duration' is unclear"),
        (STOPS, plus(VAN, "cost per hour", 8), {}, "need a --speed"),
        (STOPS, plus(VAN, "profile", "hgv"), {}, "line 2: .*--durations hgv=FILE"),
        (STOPS, "name,capacity,speed\na,9,50\nb,9,\n", {}, "line 3: .*no travel times"),
        (STOPS, plus(VAN, "break,break window", ",12:00-13:00"), {"speed": 9}, "no length"),
        (plus(STOPS, "volume", "", 1, 2), VAN, {}, "'volume' is a load, .*no capacity column"),
        (plus(STOPS, "volume", "", 1, 2), None, {}, "with a --fleet"),
        (plus(PLACES, "weight", "", 500, 800), "name,capacity (t)\nvan,3\n", {}, "has no unit"),
        (plus(STOPS, "skills", "", "cold", ""), VAN, {}, "a column of skills"),
        (plus(STOPS, "skills", "", "", "colt"), plus(VAN, "skills", "cold"), {}, "line 4: .*cold"),
        (plus(STOPS, "Needs kit", "", "", "cold"), plus(VAN, "skills", "cold"), {}, "be skills"),
        (plus(STOPS, "priority", "", 1, 3), None, {}, "--top-priority lowest"),
        (plus(STOPS, "priority", "", 1, 300), None, {}, "line 4: .* from 0 to 100"),
        (plus(STOPS, "closes,release", ",", "09:00,300", ","), None, {"speed": 9}, "--times min"),
        (PAIR + "q,pickup,1,1,1,T2\n", None, {}, "line 5: .*'T2' has no other half"),
        (PAIR.replace("4,4,T1", "4,5,T1"), None, {}, "line 4: .*different loads"),
        (PAIR.replace("shipment", "Rit"), None, {}, "--columns shipment=Rit"),
        (plus(STOPS, "vehicle,status", ",", "vna,promised", ","), VAN, {}, "line 3: .*'vna'"),
        (plus(STOPS, "vehicle,status", ",", "van,done", ","), VAN, {}, "--now"),
        (plus(STOPS, "vehicle,status", ",", "van,done", "van,done"), VAN, {"now": 5}, "sequence"),
        (plus(STOPS, "status", "", "done", ""), VAN, {"now": 5}, "line 3: .*needs a vehicle"),
        (STOPS, plus(VAN, "fixed cost", "1e16"), {}, "fleet.csv, line 2: vehicle van has"),
        (plus(TWO_DEPOTS, "from depot", "", "", "North"), None, {}, "'from depot' looks like"),
        (plus(STOPS, "Crane?", "", "yes", ""), plus(VAN, "skills", "crane"), {}, "'Crane.' looks"),
        (STOPS, VAN, {"now": "soon"}, "--now is 'soon'"),
    ],
)
def test_what_is_wrong_or_unclear_is_named(read, stops, fleet, options, message):
    with pytest.raises(InputError, match=message):
        read(stops, fleet, **options)


def test_the_bad_rows_of_both_tables_are_listed_together(read):
    with pytest.raises(InputError, match=r"stops.csv, line 3: .*\n.*fleet.csv, line 3: "):
        read(STOPS.replace("3,0", "?,0"), VAN + "truck,lots\n")


def test_a_fleet_goes_only_with_a_table(write):
    with pytest.raises(InputError, match="--fleet goes with a table"):
        stowline.read("vrp", [[0, 0, 0], [3, 4, 1]], fleet=write("fleet.csv", VAN))
