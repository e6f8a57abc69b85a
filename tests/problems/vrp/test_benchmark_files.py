"""PyVRP's dialect of VRPLIB, and Li and Lim's files."""

import math

import pytest

import stowline
from stowline import Customers, InputError
from stowline.core.errors import Infeasible
from stowline.routing.vehicles import check

# The places lie on a line, so each distance can be read off.
HEAD = """NAME: line
DIMENSION: 5
EDGE_WEIGHT_TYPE: EUC_2D
"""
POINTS = "NODE_COORD_SECTION\n1 0 0\n2 10 0\n3 1 0\n4 3 0\n5 8.4 0\n"
DEMANDS = "DEMAND_SECTION\n1 0\n2 0\n3 4\n4 5\n5 6\n"
DEPOTS = "DEPOT_SECTION\n1\n2\n-1\n"
PAIRS = """PICKUP_AND_DELIVERY_SECTION
1 0 0 99 0 0 0
2 -4 0 99 1 4 0
3 5 0 99 1 0 5
4 4 0 99 1 0 2
5 -5 0 99 1 3 0
"""
LI_LIM = """2\t6\t1
0\t0\t0\t0\t0\t99\t0\t0\t0
1\t1\t1\t-4\t0\t99\t1\t3\t0
2\t2\t2\t5\t0\t99\t1\t0\t4
3\t3\t3\t4\t0\t99\t1\t0\t1
4\t4\t4\t-5\t0\t9\t1\t2\t0
"""


def section(name, *rows):
    return f"{name}_SECTION\n" + "".join(f"{number} {row}\n" for number, row in enumerate(rows, 1))


def vrplib(keywords="CAPACITY: 10\n", sections=DEMANDS + DEPOTS):
    return HEAD + keywords + POINTS + sections + "EOF\n"


FLEET = vrplib(
    "VEHICLES: 4\n",
    DEMANDS
    + section("CAPACITY", 10, 10, 6, 10)
    + section("VEHICLES_DEPOT", 1, 1, 2, 1)
    + section("VEHICLES_FIXED_COST", 100, 100, 50, 100)
    + section("VEHICLES_UNIT_DISTANCE_COST", 2, 2, 3, 2)
    + DEPOTS,
)


@pytest.fixture
def read(write):
    return lambda text, **options: stowline.read("vrp", write("a.vrp", text), **options)[0]


def cost(model, routes):
    total, _ = check.audit(model, routes)
    return total


def test_each_run_of_equal_vehicles_is_a_type_with_its_own_costs(read):
    model = read(FLEET)
    types = [(each.name, each.num_available, each.start_depot) for each in model.vehicle_types]
    assert types == [("type 1", 2, 1), ("type 2", 1, 2), ("type 1", 1, 1)]
    assert cost(model, [[3, 4], [], [5]]) == (100 + 2 * 6) + (50 + 3 * 4)


@pytest.mark.parametrize(
    ("rounding", "leg"),
    [(None, 2), ("nearest", 2), ("tenths", 1.6), ("thousandths", 1.655), ("none", 1.6554)],
)
def test_distances_are_rounded_as_asked(read, rounding, leg):
    model = read(FLEET.replace("8.4", "8.3446"), rounding=rounding)
    assert cost(model, [[], [], [5]]) == pytest.approx(50 + 3 * 2 * leg)


@pytest.mark.parametrize(
    ("rounding", "window", "service"),
    [(None, (1.26, 8.59), 2.5), ("nearest", (1, 9), 2), ("tenths", (1.2, 8.5), 2.5)],
)
def test_a_named_rounding_also_rounds_times_as_pyvrp_does(read, rounding, window, service):
    windows = section("TIME_WINDOW", "2 50", "0 60", *["1.26 8.59"] * 3)
    model = read(vrplib("SERVICE_TIME: 2.5\n", windows + DEPOTS), rounding=rounding)
    assert model.clients[0].time_windows == (window,)
    assert model.clients[0].service_duration == service
    assert (model.vehicles[0].tw_early, model.vehicles[0].tw_late) == (2, 50)
    assert model.depots[0].service_duration == 0


def test_a_file_that_customers_can_hold_stays_customers(read):
    text = vrplib("TYPE: HFVRP\nCAPACITY: 10\n", DEMANDS)
    assert isinstance(read(text), Customers)


def test_a_client_with_a_prize_is_optional(read):
    model = read(vrplib(sections=DEMANDS + section("PRIZE", 0, 0, 0, 0, 7) + DEPOTS))
    assert [client.required for client in model.clients] == [True, True, False]
    assert cost(model, [[3, 4]]) == 6 + 7


def test_a_vehicle_serves_only_its_allowed_clients(read):
    allowed = section("VEHICLES_ALLOWED_CLIENTS", "3 4", "4 3", "4 5", "")
    model = read(vrplib(sections=DEMANDS + allowed + DEPOTS))
    assert [each.num_available for each in model.vehicle_types] == [2, 1, 1]
    served = [
        [client.id for client in model.clients if set(client.skills) <= set(vehicle.skills)]
        for vehicle in model.vehicles
    ]
    assert served == [[3, 4], [3, 4], [4, 5], []]


def test_reloads_releases_and_limits(read):
    keywords = "CAPACITY: 6\nVEHICLES_MAX_RELOADS: 1\nVEHICLES_MAX_DISTANCE: 30\n"
    sections = section("RELEASE_TIME", 0, 0, 0, 40, 0) + section("VEHICLES_RELOAD_DEPOT", "1 2")
    model = read(vrplib(keywords, DEMANDS + sections + DEPOTS))
    [timetable] = check.timetables(model, [[3, 1, 4]])
    assert timetable.steps[3].arrival == 43
    assert model.vehicles[0].max_distance == 30
    with pytest.raises(Infeasible, match="reload"):
        cost(model, [[3, 1, 4, 2, 5]])


@pytest.mark.parametrize(("name", "backhauls"), [("VRPB", "strict"), ("VRPMPD", "mixed")])
def test_only_the_type_vrpb_puts_backhauls_last(read, name, backhauls):
    loads = DEMANDS.replace("DEMAND", "LINEHAUL") + section("BACKHAUL", 0, 3, 0, 0, 0)
    model = read(vrplib(f"TYPE: {name}\nCAPACITY: 10\n", loads))
    assert model.backhauls == backhauls
    assert [(client.delivery, client.pickup) for client in model.clients[:2]] == [(0, 3), (4, 0)]


@pytest.mark.parametrize("capacity", ["CAPACITY: 10 3\n", section("CAPACITY", "10 3")])
def test_several_kinds_of_capacity(read, capacity):
    model = read(vrplib(capacity, section("DEMAND", "0 0", *["1 2"] * 4)))
    assert cost(model, [[3]]) == 2
    with pytest.raises(Infeasible):
        cost(model, [[3, 4]])


def test_an_explicit_matrix_keeps_its_direction(read):
    text = "DIMENSION: 3\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: FULL_MATRIX\n"
    text += "EDGE_WEIGHT_SECTION\n0 1 20\n30 0 2\n4 50 0\n" + section("PRIZE", 0, 1, 1)
    assert cost(read(text), [[2, 3]]) == 1 + 2 + 4


def test_a_section_of_pairs_gives_shipments(read):
    model = read(vrplib("TYPE: PDPTW\nCAPACITY: 9\n", PAIRS))
    pairs = [(job.pickup.id, job.delivery.id, job.amount) for job in model.shipments]
    assert pairs == [(3, 5, 5), (4, 2, 4)]
    assert cost(model, [[3, 4, 5, 2]]) == 1 + 2 + 5 + 2 + 10


@pytest.mark.parametrize(
    "text", [LI_LIM, "\n" + LI_LIM.replace("\t", "  ").replace("\n", " \r\n") + "\x1a"]
)
def test_li_and_lim_have_unrounded_distances_and_a_fleet_limit(read, text):
    model = read(text)
    assert len(model.vehicles) == 2
    assert cost(model, [[2, 4, 3, 1]]) == pytest.approx(8 * math.sqrt(2))
    with pytest.raises(Infeasible):
        cost(model, [[2, 3, 4, 1]])


def test_options_apply(read):
    options = {"vehicles": 7, "capacity": 12, "shift": 40, "open": True, "speed": 30}
    [fleet] = read(LI_LIM, **options).vehicle_types
    assert (fleet.num_available, fleet.capacity, fleet.shift_duration) == (7, 12, 40)
    assert (fleet.end_depot, fleet.pace) == (None, 2)
    assert len(read(LI_LIM, vehicles=10**12).vehicles) == 2


@pytest.mark.parametrize(
    "plan",
    [
        "Route #1: 2 3\nRoute #2:\nRoute #3: 4\nRoute #4:\nCost: 1\n",
        "Route #1: 0 2 3 0\nRoute #3: 4\n",
        "vehicle,stop,id\n3,1,5\n1,2,4\n1,1,3\n",
        "vehicle,id\ntype 2,5\ntype 1,3\ntype 1,4\n",
    ],
)
def test_route_k_of_a_plan_belongs_to_vehicle_k(read, write, plan):
    assert read(FLEET, plan=write("plan.txt", plan)).plan == [[3, 4], [], [5]]


def test_a_plan_may_leave_jobs_out_but_not_break_a_limit(read, caplog):
    assert read(FLEET, plan=[[], [4]]).plan == [[], [4]]
    assert not read(FLEET, plan=[[4, 5]]).plan
    assert "Your plan is not feasible" in caplog.text


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (
            vrplib(sections=DEMANDS + DEPOTS + section("MUTUALLY_EXCLUSIVE_GROUP", "3 4")),
            {},
            "line 21: MUTUALLY_EXCLUSIVE_GROUP_SECTION is a constraint",
        ),
        (vrplib("CAPACITY: 9\nDISTANCE: 9\n"), {}, "line 5: DISTANCE is a constraint"),
        (vrplib("CAPACITY: 9\nTYPE: EVRP\n"), {}, "line 5: TYPE 'EVRP' is not supported"),
        (vrplib("CAPACITY: 9\nTYPE: VRPB\n"), {}, "BACKHAUL_SECTION is missing"),
        (vrplib(""), {}, "demands need a --capacity"),
        (vrplib().replace("4 5\n", "4 -5\n"), {}, "line 15: DEMAND is negative for node 4"),
        (vrplib().replace("4 5\n", "4 5 1\n"), {}, "line 15: DEMAND has 2 values for node 4"),
        (vrplib().replace("4 5\n", ""), {}, "line 11: DEMAND_SECTION has no row for node 4"),
        (vrplib().replace("4 5\n", "3 5\n"), {}, "line 15: DEMAND_SECTION has node 3 twice"),
        (vrplib().replace("\n2\n-1", "\n9\n-1"), {}, "line 17: the depot 9 is not one of"),
        (FLEET.replace("VEHICLES: 4", "VEHICLES: 5"), {}, "VEHICLES is 5, but .* has 4 rows"),
        (FLEET.replace("\n3 2\n", "\n3 4\n"), {}, "line 25: .* for vehicle 3, which is no depot"),
        (FLEET.replace("VEHICLES: 4", "CAPACITY: 4"), {}, "both give values"),
        (
            vrplib("TYPE: VRPB\nCAPACITY: 9\n", DEMANDS + section("BACKHAUL", 0, 1, 1, 0, 0)),
            {},
            "line 21: node 3 has a delivery and a backhaul",
        ),
        (vrplib(sections=PAIRS + DEMANDS), {}, "line 17: DEMAND is not supported beside"),
        (vrplib("TYPE: VRPSPD\n", PAIRS), {}, "does not go with VRPSPD"),
        (FLEET, {"vehicles": 2}, "drop --vehicles"),
        (FLEET, {"capacity": 2}, "drop --capacity"),
        (FLEET, {"depot": 2}, "drop --depot"),
        (FLEET, {"plan": [[3], [3]]}, "the plan has 3 twice"),
        (FLEET, {"plan": [[9]]}, "the plan has 9 but"),
        (LI_LIM.replace("\t3\t0\n", "\t2\t0\n"), {}, "line 3: node 1 is paired with 2, which"),
        (LI_LIM.replace("-5", "-6"), {}, "line 6: node 4 delivers 6, but its pickup loads 5"),
        (LI_LIM.replace("\t0\t4\n", "\t4\n"), {}, "line 4: expected a number, x, y"),
        (LI_LIM.replace("\t0\t9\t", "\t10\t9\t"), {}, "line 6: .* closes before it opens"),
        (LI_LIM.replace("2\t6", "0\t6"), {}, "line 1: expected the number of vehicles"),
    ],
)
def test_bad_input_names_the_cause(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


@pytest.mark.parametrize(
    "words",
    [
        ("solve", "--rule", "savings"),
        ("solve", "--decode", "beam"),
        ("solve", "--decode", "greedy"),
        ("evaluate",),
        ("train", "--out", "run"),
    ],
)
def test_what_needs_the_single_pass_is_refused(cli, write, tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    command, *flags = words
    outcome = cli(command, "vrp", write("a.vrp", FLEET), *flags)
    assert outcome.status == 2
    assert "line has constraints that the" in outcome.err
