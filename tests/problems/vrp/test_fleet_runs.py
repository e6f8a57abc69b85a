"""Tables of stops and vehicles, solved from the command line."""

from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[3] / "examples"
STOPS = "id,type,x,y,weight (kg)\nWest,depot,0,0,\nEast,depot,20,0,\na,,3,4,900\nb,,23,4,1500\n"
FLEET = "name,depot,capacity (t),fixed cost,cost per km\nvan,West,1,7,1\ntruck,East,2,30,2\n"


@pytest.fixture
def solve(cli, write):
    def solve_tables(stops, fleet, *flags):
        files = (write("stops.csv", stops), "--fleet", write("fleet.csv", fleet))
        return cli("solve", "vrp", *files, "--iterations", 200, "--json", *flags)

    return solve_tables


def test_each_depot_serves_its_own_stop_at_its_vehicles_cost(solve):
    [result] = solve(STOPS, FLEET).lines
    assert result["solution"] == [["a"], ["b"]]
    assert result["cost"] == pytest.approx(7 + 10 + 30 + 2 * 10)


def test_a_job_that_fits_no_vehicle_is_unassigned(solve):
    done = solve(STOPS.replace("1500", "2500"), FLEET)
    assert done.status == 1
    assert [job["id"] for job in done.lines[0]["details"]["unassigned"]] == ["b"]


def test_a_done_stop_stays_with_its_vehicle(solve):
    stops = "id,x,y,vehicle,status\ndepot,0,0,,\na,3,0,van 2,done\nb,3,4,,\n"
    flags = ("--speed", 60, "--now", "11:30")
    [result] = solve(stops, "name,count\nvan,2\n", *flags).lines
    assert (result["solution"], result["cost"]) == ([[], ["a", "b"]], 12)


def test_the_examples_routes_serve_as_a_plan(solve, tmp_path):
    tables = [(EXAMPLES / name).read_text() for name in ("stops.csv", "fleet.csv")]
    [first] = solve(*tables, "--out", tmp_path / "routes.csv").lines
    [again] = solve(*tables, "--plan", tmp_path / "routes.csv", "--iterations", 1).lines
    assert first["feasible"] and again["cost"] <= first["cost"] + 1e-9
