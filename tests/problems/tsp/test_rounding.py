"""The rounding of distances, in tours and in routes."""

import numpy as np
import pytest

import stowline
from stowline import Cities, InputError
from stowline.routing.check import distance_function
from stowline.routing.distances import full_matrix
from stowline.routing.rounding import ROUNDINGS, with_rounding

SIDE = 1.4567
CORNERS = [(0, 0), (SIDE, 0), (SIDE, SIDE), (0, SIDE)]
NODES = "".join(f"{node} {x} {y}\n" for node, (x, y) in enumerate(CORNERS, 1))
TSP = f"DIMENSION : 4\nEDGE_WEIGHT_TYPE : EUC_2D\nNODE_COORD_SECTION\n{NODES}"
VRP = f"CAPACITY : 9\n{TSP}DEMAND_SECTION\n1 0\n2 1\n3 1\n4 1\n"
SOLOMON = "NUMBER CAPACITY\n2 9\nCUST NO. XCOORD\n" + "".join(
    f"{node} {x} {y} {min(node, 1)} 0 99 0\n" for node, (x, y) in enumerate(CORNERS)
)
TABLE = "x,y\n" + "".join(f"{x},{y}\n" for x, y in CORNERS)
MATRIX = str(full_matrix(Cities(CORNERS)).tolist())
FILES = [("tsp", TSP, 4), ("vrp", VRP, 4), ("vrp", SOLOMON, 5.6), ("tsp", TABLE, 4 * SIDE)]
FILES += [("tsp", MATRIX, 4 * SIDE)]


@pytest.mark.parametrize(("problem", "text", "own"), FILES)
def test_a_rounding_replaces_the_files_own(write, problem, text, own):
    path = write("square.txt", text)
    costs = {None: own, "nearest": 4, "tenths": 5.6, "thousandths": 5.828, "none": 4 * SIDE}
    for rounding, cost in costs.items():
        result = stowline.solve(problem, path, rounding=rounding, iterations=200)
        assert result.cost == pytest.approx(cost, rel=1e-12)


def test_cutting_keeps_a_distance_that_has_one_decimal():
    assert stowline.solve("tsp", Cities([(0, 0), (1.4, 0)]), rounding="tenths").cost == 2.8


@pytest.mark.parametrize(("problem", "text"), [("tsp", TSP), ("vrp", VRP)])
def test_a_file_may_ask_for_exact_or_scaled_distances(write, problem, text):
    def cost(changed, **options):
        return stowline.solve(problem, write("a.txt", changed), iterations=200, **options).cost

    assert cost(text.replace("EUC_2D", "EXACT_2D")) == pytest.approx(4 * SIDE)
    assert cost(f"SCALE : 100\n{text}") == 5.84
    assert cost(f"SCALE : 100\n{text}", rounding="nearest") == 4
    with pytest.raises(InputError, match="line 1: SCALE '7'"):
        cost(f"SCALE : 7\n{text}")
    with pytest.raises(InputError, match="drop --rounding"):
        cost(text.replace("EUC_2D", "ATT"), rounding="none")


@pytest.mark.parametrize("metric", ["euclidean", "great-circle"])
@pytest.mark.parametrize("name", ROUNDINGS)
def test_kernels_round_as_the_checker_does(metric, name):
    points = 50 * np.random.default_rng(0).random((12, 2))
    cities = with_rounding(Cities(points, metric=metric), name)
    distance = distance_function(cities)
    expected = [[distance(i, j) for j in range(12)] for i in range(12)]
    np.testing.assert_allclose(full_matrix(cities), expected, rtol=1e-10)


@pytest.mark.parametrize(
    "line",
    ["CAPACITY2 : 5", "MAX-DISTANCE : 5", "2ND_CAPACITY: 5", "CAPACITY : 5", "ROUTE LENGTH : 5"],
)
def test_a_header_key_that_could_matter_is_refused(write, line):
    with pytest.raises(InputError, match=r"line \d: .*(not supported|differs)"):
        stowline.read("vrp", write("a.vrp", f"{line}\n{VRP}"))


@pytest.mark.parametrize(("problem", "text"), [("tsp", TSP), ("vrp", VRP)])
def test_other_header_keys_are_reported(write, caplog, problem, text):
    stowline.read(problem, write("a.txt", f"AUTHOR-2 : me\nDIMENSION : 4\n{text}"))
    assert "line 1: ignored AUTHOR_2" in caplog.text
    assert "ignored a second DIMENSION" in caplog.text


def test_a_hyphen_in_a_key_is_an_underscore(write):
    [customers] = stowline.read("vrp", write("a.vrp", f"SERVICE-TIME : 7\n{VRP}"))
    assert customers.service[1] == 7
