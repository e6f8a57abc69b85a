"""The files and pictures of routing models, and of partial plans."""

import csv
import dataclasses
import io
import json

import pytest

import stowline
from stowline import Cities, Customers, problems
from stowline.cli import results
from stowline.core.results import Result
from stowline.evaluation import figures
from stowline.problems.vrp.io import model_plan
from stowline.problems.vrp.io.options import VrpOptions
from stowline.routing.vehicles.model import (
    Break,
    Client,
    Depot,
    RoutingModel,
    Shipment,
    Stop,
    VehicleType,
)

VRP = problems.get("vrp")
ODD_NAME = "_$\\frac$"  # Matplotlib would hide it from a legend, and fail to typeset it.
IDS = ["north", "south", "drop", "=a", "b", "heavy", "spare", "collect"]
PLACES = Cities(
    points=[[52 + row / 100, 5 + row % 3 / 100] for row in range(8)],
    matrix=[[abs(row - column) for column in range(8)] for row in range(8)],
    ids=IDS,
    name="day",
)
MODEL = RoutingModel(
    PLACES,
    depots=[Depot("north", "north"), Depot("south", "south")],
    vehicle_types=[
        VehicleType(
            name="van",
            num_available=2,
            capacity=(5, 2),
            start_depot="north",
            end_depot="north",
            reload_depots=["south"],
        ),
        VehicleType(
            name=ODD_NAME,
            capacity=(5, 2),
            start_depot="south",
            end_depot=None,
            breaks=[Break(1, [(0, 0)])],
        ),
    ],
    clients=[
        Client("=a", "=a", service_duration=2, delivery=(4, 1)),
        Client("b", "b", delivery=(4, 2)),
        Client("heavy", "heavy", delivery=(9, 0)),
        Client("spare", "spare", required=False, prize=1),
    ],
    shipments=[Shipment(Stop("collect", "collect"), Stop("drop", "drop"), amount=(1, 1))],
    on_globe=True,
)
ROUTES = [[], ["=a", "south", "b"], ["collect", "drop"]]
CUSTOMERS = Customers(PLACES, demand=[0, 1, 1, 1, 1, 2, 1, 1], capacity=5, on_globe=True)
CUSTOMER_ROUTES = [["south", "drop", "=a"], ["b", "spare", "collect"]]


def partial(routes):
    details = {"unassigned": [{"id": "heavy", "reason": "too heavy"}]}
    return Result("day", None, False, 0.0, "search", routes, details=details)


def export(suffix, instance=MODEL, routes=ROUTES):
    return VRP.writer.export(suffix, [(instance, partial(routes))])


def records(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_a_sol_file_counts_depots_and_then_stops_by_place():
    assert export(".sol") == "Route #1:\nRoute #2: 3 1 4\nRoute #3: 7 2\n"


def test_the_table_has_each_step_and_each_stop_that_is_left_out():
    lines = export(".csv").splitlines()
    assert lines[:6] == [
        "instance,vehicle,type,stop,kind,id,arrival,begin,end,distance,load_1,load_2,reason",
        "day,2,van,0,start,north,0,0,0,0,4,1,",
        "day,2,van,1,client,'=a,3,3,5,3,0,0,",
        "day,2,van,2,reload,south,7,7,7,5,4,2,",
        "day,2,van,3,client,b,10,10,10,8,0,0,",
        "day,2,van,4,end,north,14,14,14,12,0,0,",
    ]
    kinds = [record["kind"] for record in records(export(".csv"))[5:]]
    assert kinds == ["start", "break", "pickup", "delivery", "end", "unassigned", "skipped"]
    assert lines[-2] == "day,,,,unassigned,heavy,,,,,,,too heavy"


@pytest.mark.parametrize("suffix", [".sol", ".csv"])
def test_an_output_reads_back_as_a_plan(write, caplog, suffix):
    options = VrpOptions(plan=str(write(f"plan{suffix}", export(suffix))))
    assert model_plan.with_plan(MODEL, options).plan == ROUTES
    assert not caplog.text


def test_geojson_shows_depots_types_and_reasons():
    features = json.loads(export(".geojson"))["features"]
    points = {each["properties"].get("id"): each["properties"] for each in features}
    assert points["north"]["depot"]
    assert points["south"]["depot"]
    assert (points["b"]["vehicle"], points["b"]["type"], points["b"]["arrival"]) == (2, "van", 10)
    assert (points["heavy"]["unassigned"], points["heavy"]["reason"]) == (True, "too heavy")
    assert points["spare"]["kind"] == "skipped"
    *_, line = features
    assert line["properties"]["type"] == ODD_NAME
    positions = [PLACES.points[row, ::-1].tolist() for row in (1, 7, 2)]
    assert line["geometry"]["coordinates"] == positions


def test_customers_keep_their_columns_and_gain_the_reason():
    table = records(export(".csv", CUSTOMERS, CUSTOMER_ROUTES))
    assert list(table[0]) == ["instance", "route", "stop", "id", "demand", "time", "reason"]
    assert list(table[-1].values()) == ["day", "", "", "heavy", "2", "", "too heavy"]
    features = json.loads(export(".geojson", CUSTOMERS, CUSTOMER_ROUTES))["features"]
    properties = [each["properties"] for each in features]
    assert {"id": "heavy", "unassigned": True, "reason": "too heavy"} in properties


def test_one_table_holds_both_kinds_of_instance():
    solved = [(MODEL, partial(ROUTES)), (CUSTOMERS, partial(CUSTOMER_ROUTES))]
    table = records(VRP.writer.export(".csv", solved))
    assert [record["id"] for record in table if record["kind"] == "unassigned"] == ["heavy"] * 2


def test_geojson_is_refused_without_latitudes():
    with pytest.raises(stowline.InputError, match="GeoJSON needs lat and lon"):
        VRP.writer.check_export(".geojson", dataclasses.replace(MODEL, on_globe=False))


@pytest.mark.parametrize(
    ("instance", "routes", "labels"),
    [
        (MODEL, ROUTES, ["van (1)", f"{ODD_NAME} (1)", "optional, left out (1)", "unassigned (1)"]),
        (MODEL, [], ["optional, left out (1)", "unassigned (5)"]),
        (MODEL, None, []),
        (CUSTOMERS, CUSTOMER_ROUTES, ["unassigned (1)"]),
    ],
)
def test_the_legend_names_types_and_what_is_left_out(instance, routes, labels):
    figure = figures.solutions(VRP, [(instance, partial(routes))])
    assert figures.render(figure).startswith(b"\x89PNG")
    [axes] = figure.axes
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["depot", *labels]


def test_a_partial_plan_is_written(tmp_path):
    solved = [(MODEL, partial(ROUTES))]
    results.write_solutions(VRP, solved, 1, tmp_path / "a.csv")
    results.write_plot(VRP, solved, 1, tmp_path / "a.svg")
    assert "too heavy" in (tmp_path / "a.csv").read_text()
    assert "partly solved" in (tmp_path / "a.svg").read_text()
