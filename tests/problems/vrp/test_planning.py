"""A planner's runs: partial plans, the user's own plan, and what the terminal shows."""

import json
from pathlib import Path

import pytest

import stowline
from stowline import Cities, Client, Depot, RoutingModel, VehicleType, problems
from stowline.api.solving import read
from stowline.core.results import Answer
from stowline.solving.options import SolveOptions
from stowline.solving.runner import Runner

VRP = problems.get("vrp")
PLACES = Cities([[0, 0], [1, 0], [5, 0], [9, 0]], ids=["hub", "near", "mid", "far"])
STOPS = "id,x,y,demand\ndepot,0,0,0\na,3,4,4\nb,6,8,4\nc,0,9,1\n"
SECONDS = [[0, 600, 1200], [600, 0, 660], [1200, None, 0]]
METRES = [[0, 5000, 9000], [5000, 0, 4000], [9000, None, 0]]


def model(clients, plan=(), **fields):
    van = VehicleType(start_depot="D", end_depot="D", **fields)
    return RoutingModel(PLACES, [Depot("D", "hub")], [van], clients, plan=plan)


@pytest.mark.parametrize(
    ("better", "worse", "fields"),
    [
        (Client("a", "far", priority=5), Client("b", "near"), {}),
        (Client("a", "near"), Client("b", "far"), {}),
        (Client("a", "far"), Client("b", "near", required=False, priority=9), {}),
        (Client("a", "far", required=False, priority=1), Client("b", "near", required=False), {}),
        (Client("a", "far"), Client("b", "near", priority=100), {"promised": ["a"]}),
    ],
)
def test_the_better_ranked_of_plan_and_answer_is_kept(better, worse, fields):
    runner = Runner(VRP, SolveOptions())
    for plan, answer in ("ab", "ba"):
        instance = model([better, worse], [[plan]], max_stops=1, **fields)
        assert runner._checked(instance, Answer([[answer]], "search"), 0.0).solution == [["a"]]


@pytest.mark.parametrize(
    ("fields", "given", "kept"),
    [
        ({"on_board": []}, ["D", "a"], ["D", "a"]),
        ({"on_board": []}, ["D", "D", "a", "D"], ["D", "a"]),
        ({"on_board": ["a"]}, ["D", "a", "D"], ["a"]),
        ({"initial_load": 2}, ["D", "a"], ["D", "a"]),
        ({"done": ["a", "D"]}, ["D", "a", "D", "D"], ["a", "D"]),
        ({}, ["D", "a", "D"], ["a"]),
    ],
)
def test_a_plan_keeps_real_reloads_at_its_ends(fields, given, kept):
    clients = [Client("a", "mid", delivery=2)]
    [instance] = read("vrp", [model(clients, [given], capacity=2, reload_depots=["D"], **fields)])
    assert instance.plan == [kept]


@pytest.mark.parametrize("method", [("--time-limit", 0), ("--rule", "savings")])
def test_a_pass_with_too_few_vehicles_gives_a_partial_plan(cli, write, method):
    path = write("stops.csv", STOPS)
    done = cli("solve", "vrp", path, "--capacity", 5, "--vehicles", 1, "--json", *method)
    [result] = done.lines
    [route] = result["solution"]
    [left_out] = result["details"]["unassigned"]
    assert done.status == 1 and result["cost"] is None
    assert sorted([*route, left_out["id"]]) == ["a", "b", "c"]


@pytest.mark.parametrize("target", ["fleet.csv", "van.csv", "rest.csv"])
def test_no_output_replaces_the_fleet_or_a_profile(cli, write, tmp_path, target):
    matrix = "0,1,1,1\n1,0,1,1\n1,1,0,1\n1,1,1,0\n"
    fleet = write("fleet.csv", "name,capacity\nvan,5\ntruck,9\n")
    durations = f"{write('rest.csv', matrix)},van={write('van.csv', matrix)}"
    options = ("--fleet", fleet, "--durations", durations, "--out", tmp_path / target)
    done = cli("solve", "vrp", write("stops.csv", STOPS), *options)
    assert done.status == 2 and "is one of the inputs" in done.err


def test_the_terminal_shows_only_the_vehicles_in_use(cli, write):
    fleet = write("fleet.csv", "name,count,capacity\nbike,300,0.5\nvan,1,9\n")
    stops = write("stops.csv", "id,x,y,demand\ndepot,0,0,0\na,3,4,4\n")
    done = cli("solve", "vrp", stops, "--fleet", fleet, "--time-limit", 0)
    assert done.out.splitlines()[-1] == "vehicle 301 (van): depot, a, depot"


def test_demands_of_zero_go_with_a_fleet(write):
    fleet = write("fleet.csv", "name,capacity\nvan,5\n")
    for rows, cost in (("", 0), ("a,3,4,0\n", 10)):
        stops = write("stops.csv", f"id,x,y,demand\ndepot,0,0,0\n{rows}")
        assert stowline.solve("vrp", stops, fleet=fleet, time_limit=0).cost == cost


def test_an_option_that_the_fleet_overrides_is_reported(cli, write):
    fleet = write("fleet.csv", "name,capacity\nvan,9\n")
    options = ("--fleet", fleet, "--capacity", 5, "--time-limit", 0)
    done = cli("solve", "vrp", write("stops.csv", STOPS), *options)
    assert done.status == 0 and "--capacity plays no part" in done.err


@pytest.mark.parametrize("has_fleet", [False, True])
def test_a_routing_answer_as_matrix_also_gives_the_times(write, has_fleet):
    answer = write("table.json", json.dumps({"durations": SECONDS, "distances": METRES}))
    rows = "depot,0,08:00-18:00\na,1,08:00-08:10\nb,1,08:00-08:20\n"
    stops = write("stops.csv", f"id,demand,window\n{rows}")
    fleet = write("fleet.csv", "count,capacity\n2,5\n")
    options = {"fleet": fleet} if has_fleet else {"capacity": 5}
    result = stowline.solve("vrp", stops, matrix=answer, iterations=200, **options)
    assert sorted(result.solution) == [["a"], ["b"]] and result.cost == 28_000


def test_an_optional_job_without_a_prize_is_served_if_it_fits(write):
    stops = write("stops.csv", "id,x,y,demand,optional\ndepot,0,0,0,\na,3,4,1,yes\nb,-1,0,1,no\n")
    [route] = stowline.solve("vrp", stops, capacity=5, iterations=200).solution
    assert sorted(route) == ["a", "b"]


def test_seconds_are_never_paid_for_as_kilometres(write):
    answer = write("table.json", json.dumps({"durations": SECONDS}))
    stops = write("stops.csv", "id,demand\ndepot,0\na,1\nb,1\n")
    fleet = write("fleet.csv", "capacity,cost per km\n5,0.4\n")
    with pytest.raises(stowline.InputError, match="only durations, and 'cost per km' needs"):
        stowline.solve("vrp", stops, matrix=answer, fleet=fleet)


def test_a_speed_is_said_to_play_no_part_only_if_it_was_given(cli):
    examples = Path(__file__).parents[3] / "examples"
    words = ["solve", "vrp", examples / "stops.csv", "--fleet", examples / "fleet.csv"]
    assert "--speed" not in cli(*words, "--iterations", "10").err
    assert "--speed plays no part" in cli(*words, "--iterations", "10", "--speed", "30").err
