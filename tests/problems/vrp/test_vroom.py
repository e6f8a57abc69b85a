"""VROOM's JSON, in and out. The expected costs and times are those of VROOM 1.15."""

import copy
import gzip
import json
import re
from pathlib import Path

import numpy as np
import pytest

import stowline
from stowline import problems
from stowline.cli.results import write_solutions
from stowline.core.results import Result
from stowline.io.files import files_in_memory
from stowline.routing.vehicles import check
from stowline.routing.vehicles.model import Client, Depot, RoutingModel, VehicleType

VRP = problems.get("vrp")
EXAMPLES = Path(__file__).parents[3] / "examples"
SECONDS = [[0, 1000, 2000], [1000, 0, 1500], [2000, 1500, 0]]
METRES = (10 * np.array(SECONDS)).tolist()
POINTS = [[5.0, 52.0], [5.1, 52.0], [5.0, 52.1]]
NOON = 1_800_000_000
DAY = {"time_window": [0, 86400]}


def document(vehicle=(), job=(), matrices=(), **keys):
    """Return one vehicle and two jobs, of which the first takes the keys in `job`."""
    return {
        "vehicles": [{"id": 7, "start_index": 0, "end_index": 0, **dict(vehicle)}],
        "jobs": [{"id": 1, "location_index": 1, **dict(job)}, {"id": 2, "location_index": 2}],
        "matrices": {"car": {"durations": SECONDS, **dict(matrices)}},
        **keys,
    }


def with_coordinates(**vehicle):
    return {
        "vehicles": [{"id": 7, "start": POINTS[0], "end": POINTS[0], **vehicle}],
        "jobs": [{"id": 1, "location": POINTS[1]}, {"id": 2, "location": POINTS[2]}],
    }


def shipment(pickup, delivery, **keys):
    return {
        "pickup": {"id": pickup, "location_index": 1},
        "delivery": {"id": delivery, "location_index": 2},
        **keys,
    }


def read(source, **options):
    [model] = stowline.read("vrp", source, **options)
    return model


def result_of(routes):
    return Result("jobs", None, False, 0.0, "given", routes)


def output(model, routes):
    return json.loads(VRP.writer.export(".vroom.json", [(model, result_of(routes))]))


def column(route, key):
    return [step.get(key) for step in route["steps"]]


@pytest.mark.parametrize(
    ("source", "cost"),
    [
        (document(), 4500),
        (document({"costs": {"fixed": 7, "per_hour": 1800}}), 2257),
        (document({"speed_factor": 0.7} | DAY), 6435),
        (document({"speed_factor": 1.6} | DAY), 2835),
        (document({"speed_factor": 0.3}), 15000),
        (document({"speed_factor": 2}, matrices={"costs": METRES}), 45000),
        (document({"costs": {"per_km": 100}}, matrices={"distances": METRES}), 9000),
        (document({"costs": {"per_task_hour": 7200}}, {"setup": 10, "service": 100}), 4720),
        (document({"costs": {"per_task_hour": 3600}, "breaks": [{"id": 1, "service": 99}]}), 4599),
        (
            document(
                {"type": "a", "costs": {"per_task_hour": 3600}},
                {"service": 9, "service_per_type": {"a": 50}, "setup_per_type": {"b": 7}},
            ),
            4550,
        ),
        (document({"start_index": None}), 3500),
        (document({"end_index": None}), 2500),
        (document() | {"matrices": {}, "matrix": SECONDS}, 4500),
        (document(options={"g": False}), 4500),
    ],
)
def test_costs_are_vrooms(source, cost):
    model = read(source)
    assert check.audit(model, [[1, 2]])[0] == pytest.approx(cost)
    assert output(model, [[1, 2]])["summary"]["cost"] == cost


def test_each_vehicle_has_the_matrices_of_its_profile():
    source = document()
    source["vehicles"].append({"id": 3, "profile": "bike", "start_index": 0})
    source["matrices"]["bike"] = {"durations": METRES}
    routes = output(read(source), [[1], [2]])["routes"]
    assert [(route["vehicle"], route["cost"]) for route in routes] == [(7, 2000), (3, 20000)]


STEPS = {"steps": [{"type": "start"}, {"type": "job", "id": 1}, {"type": "job", "id": 2}]}
BREAK = {"id": 1, "time_windows": [[0, 0]], "max_load": [0]}


@pytest.mark.parametrize(
    ("vehicle", "job"),
    [
        ({"max_tasks": 1}, {}),
        ({"max_travel_time": 4499}, {}),
        ({"max_distance": 44999}, {}),
        ({"skills": [1]}, {"skills": [1, 2]}),
        ({"capacity": [5, 1]}, {"amount": [1, 2]}),
        ({"capacity": [1]}, {"pickup": [2]}),
        ({"capacity": [1], "breaks": [BREAK]}, {"delivery": [1]}),
        ({"time_window": [NOON, NOON + 4499]}, {}),
        ({"time_window": [NOON, NOON + 9000]}, {"time_windows": [[0, NOON + 999]]}),
    ],
)
def test_steps_must_keep_each_constraint_to_the_second(vehicle, job):
    source = document(vehicle | STEPS, job, {"distances": METRES})
    with pytest.raises(stowline.InputError, match=r"vehicles\[0\].steps is not a valid route"):
        read(source)


def test_steps_or_a_plan_start_the_search():
    assert read(document(STEPS)).plan == [[1, 2]]
    assert read(document(), plan=[[2, 1]]).plan == [[2, 1]]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (document(job={"foo": 1}), "jobs[0].foo is not a key"),
        (document(foo=1), "foo is not a key"),
        (document({"costs": {"per_mile": 1}}), "vehicles[0].costs.per_mile is not a key"),
        (document(options={"g": True}), "options.g"),
        (document(options={"c": True}), "options.c"),
        (document(job={"priority": 101}), "jobs[0].priority"),
        (document(job={"service": 1.5}), "jobs[0].service"),
        (document(job={"id": 2}), "jobs[1].id: job 2 is also at jobs[0]"),
        (document(job={"location_index": 3}), "jobs[0].location_index is 3"),
        (document(job={"location_index": None}), "jobs[0].location_index is missing"),
        (document(job={"delivery": [1]}), "jobs[0].delivery has length 1"),
        (document({"capacity": [3]}, {"amount": [1], "pickup": [1]}), "jobs[0].amount"),
        (document(job={"time_windows": [[5, 9], [0, 5]]}), "jobs[0].time_windows: two"),
        (document(job={"time_windows": [[9, 5]]}), "ends before it starts"),
        (document(job={"time_windows": [[1000 * NOON] * 2]}), "jobs[0].time_windows[0][0]"),
        (document(DAY, {"time_windows": [[NOON, NOON]]}), "has relative times"),
        (document({"start_index": None, "end_index": None}), "vehicles[0] needs one of"),
        (document({"breaks": [{"id": 1}, {"id": 1}]}), "vehicles[0].breaks[1].id"),
        (document({"steps": [{"type": "end", "service_at": 0}]}), "steps[0].service_at"),
        (document({"steps": [{"type": "pickup", "id": 1}]}), "steps[0].id"),
        (document({"steps": [{"type": "job", "id": 1}] * 2}), "steps[1]: job 1 is also at"),
        (document({"costs": {"per_hour": 1}}, matrices={"costs": METRES}), "costs.per_hour"),
        (document({"costs": {"per_km": 1}}), "per_km needs matrices.car.distances"),
        (document({"max_distance": 1}), "max_distance needs matrices.car.distances"),
        (document({"profile": "bike"}), "needs matrices.bike.durations"),
        (document(matrix=SECONDS), "matrix would play no part"),
        (document(matrices={"costs": [[0, 1, 1], [1, 0], []]}), "matrices.car.costs[1] has 2"),
        (document(matrices={"costs": [[0, 1, "x"]] * 3}), "matrices.car.costs[0][2]"),
        (document(matrices={"costs": [[0, -1, 1]] * 3}), "matrices.car.costs[0][1]"),
        (document(job={"location_index": 0}, matrices={"costs": [[1] * 3] * 3}), "[0][0] must"),
        (document(jobs=[]), "no jobs"),
        ({"jobs": []}, "vehicles is missing"),
        (with_coordinates(), "VROOM would ask a routing server"),
    ],
)
def test_refusals_name_the_key(source, message):
    with pytest.raises(stowline.InputError, match=re.escape(message)):
        read(source)


@pytest.mark.parametrize("options", [{"capacity": 3}, {"speed": 30}, {"rounding": "none"}])
def test_an_option_that_would_play_no_part_is_refused(options):
    with pytest.raises(stowline.InputError, match=f"--{next(iter(options))}"):
        read(document(), **options)


def test_files_may_be_zipped_and_dicts_may_hold_arrays(write):
    zipped = write("day.json.gz", gzip.compress(json.dumps(document()).encode("utf-8-sig")))
    arrays = document(job={"service": np.float64(0)}, matrices={"durations": np.array(SECONDS)})
    assert read(zipped).name == "day"
    assert output(read(zipped), [[1, 2]]) == output(read(arrays), [[1, 2]])


@pytest.mark.parametrize(
    ("text", "line"), [('{\n"jobs": [],\n}', 3), ('// Monday\n{"jobs": []}', 1)]
)
def test_broken_json_is_refused_with_its_line(write, text, line):
    with pytest.raises(stowline.InputError, match=f"json, line {line}: JSON is malformed"):
        read(write("a.json", text))


def test_only_ids_that_collide_get_a_prefix():
    model = read(document(shipments=[shipment(2, 3), shipment(4, 4)]))
    route = [stop.id for stop in model.stops]
    assert route == [1, 2, "pickup-2", 3, "pickup-4", "delivery-4"]
    assert column(output(model, [route])["routes"][0], "id") == [None, 1, 2, 2, 3, 4, 4, None]


def test_a_speed_gives_straight_lines():
    [route] = output(read(with_coordinates(), speed=36), [[2]])["routes"]
    assert column(route, "distance") == [0, 11120, 22240]  # A degree of latitude is 111.2 km.
    assert column(route, "arrival") == [0, 1112, 2224]


@pytest.mark.parametrize("option", ["matrix", "durations"])
def test_a_table_answer_is_matched_by_its_coordinates_or_taken_in_order(write, option):
    order = [2, 0, 1]
    shuffled = {
        "code": "Ok",
        "durations": (np.array(SECONDS)[np.ix_(order, order)] * 1.0001).tolist(),
        "distances": np.array(METRES)[np.ix_(order, order)].tolist(),
        "sources": [{"location": [POINTS[row][0] + 1e-4, POINTS[row][1]]} for row in order],
    }
    for answer in (write("table.json", json.dumps(shuffled)), {"durations": SECONDS}):
        [route] = output(read(with_coordinates(), **{option: answer}), [[1, 2]])["routes"]
        assert column(route, "arrival") == [0, 1000, 2500, 4500]
    shuffled["sources"][0]["location"] = [6, 52]
    with pytest.raises(stowline.InputError, match=r"none of its sources lies at jobs\[1\]"):
        read(with_coordinates(), **{option: shuffled})
    with pytest.raises(stowline.InputError, match="2 rows for 3 locations"):
        read(with_coordinates(), **{option: {"durations": [[0, 1], [1, 0]]}})


def test_a_request_to_the_service_reads_no_path(write):
    table = write("table.json", json.dumps({"durations": SECONDS}))
    files = {"text": json.dumps(with_coordinates()).encode(), "matrix": table.read_bytes()}
    with files_in_memory(files):
        assert read("text", matrix="matrix").size == 3
        with pytest.raises(stowline.InputError, match="a file cannot be named here"):
            read("text", matrix=table)


def test_the_output_has_every_key_and_vrooms_times():
    lunch = {"id": 5, "service": 60, "time_windows": [[NOON + 500] * 2], "description": "lunch"}
    vehicle = {"capacity": [9], "description": "van", "breaks": [lunch], "start": POINTS[0]}
    job = {"delivery": [2], "setup": 10, "service": 20, "priority": 3, "description": "shop"}
    job["time_windows"] = [[NOON + 2000, NOON + 3000]]
    source = document(vehicle, job, {"distances": METRES})
    model = read(source)
    written = output(model, [[1]])
    [route] = written["routes"]
    totals = {"cost": 2000, "delivery": [2], "amount": [2], "pickup": [0], "setup": 10}
    totals |= {"service": 80, "duration": 2000, "waiting_time": 440, "priority": 3}
    totals |= {"distance": 20000, "violations": []}
    assert written["summary"].pop("computing_times").keys() == {"loading", "solving", "routing"}
    assert written["summary"] == totals | {"routes": 1, "unassigned": 1}
    assert written["unassigned"] == [{"id": 2, "type": "job", "location_index": 2}]
    assert route == totals | {"vehicle": 7, "description": "van", "steps": route["steps"]}
    assert column(route, "type") == ["start", "break", "job", "end"]
    assert column(route, "arrival") == [NOON + 500, NOON + 500, NOON + 1560, NOON + 3030]
    assert column(route, "waiting_time") == [0, 0, 440, 0]
    assert column(route, "duration") == [0, 0, 1000, 2000]
    assert column(route, "load") == [[2], [2], [0], [0]]
    assert column(route, "description") == [None, "lunch", "shop", None]
    assert column(route, "location") == [POINTS[0], None, None, None]
    assert check.audit(model, [[1]])[1]["routes"][0]["steps"][-1]["arrival"] == NOON + 3030
    assert str(NOON + 3030) in VRP.writer.export(".csv", [(model, result_of([[1]]))])


def test_a_route_ends_soonest_even_if_a_later_one_would_be_shorter():
    source = document(job={"time_windows": [[9000, 9000], [1000, 1000]]})
    source["jobs"][1]["time_windows"] = [[3000, 3000], [10500, 10500]]
    [route] = output(read(source), [[1, 2]])["routes"]
    assert column(route, "arrival") == [0, 1000, 2500, 5000]


def test_breaks_are_taken_in_the_order_of_their_windows():
    breaks = [{"id": 1, "time_windows": [[5000, 6000]]}, {"id": 2, "time_windows": [[500, 600]]}]
    [route] = output(read(document({"breaks": breaks})), [[1]])["routes"]
    assert [step["id"] for step in route["steps"] if step["type"] == "break"] == [2, 1]


def test_a_shipment_counts_its_priority_twice_and_missing_ends_lie_at_stops():
    vehicle = {"capacity": [5], "start_index": None}
    source = document(vehicle, shipments=[shipment(3, 4, amount=[4], priority=6)])
    [route] = output(read(source), [[3, 4]])["routes"]
    assert (route["priority"], route["pickup"], route["delivery"]) == (12, [4], [4])
    assert column(route, "location_index") == [1, 1, 2, 0]


def test_a_plan_that_serves_nothing_is_written_and_plain_json_keeps_its_meaning(tmp_path):
    solved = [(read(document()), result_of([]))]
    for name in ("a.VROOM.json", "a.json"):
        write_solutions(VRP, solved, 1, tmp_path / name)
    assert json.loads((tmp_path / "a.VROOM.json").read_text())["summary"]["unassigned"] == 2
    assert json.loads((tmp_path / "a.json").read_text())["method"] == "given"


def test_a_table_is_written_in_seconds_and_metres(cli, write, tmp_path):
    rows = "id,lat,lon,demand,opens,closes\ndepot,52,5,0,8:00,17:00\nshop,52.1,5,2,9:00,10:00\n"
    out = tmp_path / "a.vroom.json"
    done = cli("solve", "vrp", write("a.csv", rows), "--capacity", 5, "--speed", 36, "--out", out)
    [route] = json.loads(out.read_text())["routes"]
    assert done.status == 0
    assert (route["steps"][1]["arrival"], route["distance"]) == (9 * 3600, 22239)
    assert (route["steps"][1]["id"], route["steps"][1]["description"]) == (1, "shop")
    assert route["steps"][1]["location"] == [5, 52.1]


@pytest.mark.parametrize(("demand", "message"), [(0.5, "whole loads"), (1, "add --speed")])
def test_an_output_that_would_mislead_is_refused_at_once(cli, write, tmp_path, demand, message):
    path = write("a.csv", f"id,lat,lon,demand\ndepot,52,5,0\nshop,52.1,5,{demand}\n")
    done = cli("solve", "vrp", path, "--capacity", 5, "--out", tmp_path / "a.vroom.json")
    assert (done.status, done.out) == (2, "")
    assert message in done.err


def test_a_reload_is_a_pickup_at_the_depot():
    van = VehicleType(capacity=1, start_depot="d", end_depot="d", reload_depots=["d"])
    clients = [Client(4, 1, delivery=1), Client(9, 2, delivery=1)]
    model = RoutingModel(stowline.Cities(matrix=SECONDS), [Depot("d", 0)], [van], clients)
    [route] = output(model, [[4, "d", 9]])["routes"]
    assert column(route, "type") == ["start", "job", "pickup", "job", "end"]
    assert column(route, "id") == [None, 4, 10, 9, None]
    assert column(route, "load") == [[1], [0], [1], [0], [0]]


def values_in(parent):
    """Yield each container of a document with each of its keys."""
    for key in list(parent) if isinstance(parent, dict) else range(len(parent)):
        yield parent, key
        if isinstance(parent[key], dict | list):
            yield from values_in(parent[key])


def test_any_wrong_value_gives_a_model_or_an_input_error():
    rng = np.random.default_rng(0)
    example = json.loads((EXAMPLES / "jobs.json").read_text())
    indexed = document(STEPS | DAY, {"setup": 1}, {"distances": METRES, "costs": METRES})
    wrong = [None, 0, 1, -1, 0.5, 1e300, 10**30, NOON, "", "nan", "inf", [], [0], [[]], {}, True]
    refused = 0
    for clean, options in [(example, {"speed": 30}), (indexed, {})] * 300:
        source = copy.deepcopy(clean)
        places = list(values_in(source))
        parent, key = places[rng.integers(len(places))]
        parent[key] = wrong[rng.integers(len(wrong))]
        try:
            model = read(source, **options)
        except stowline.InputError:
            refused += 1
            continue
        assert output(model, model.plan)["code"] == 0
    assert 0 < refused < 600
