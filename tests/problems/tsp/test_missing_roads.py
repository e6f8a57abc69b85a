"""Matrices that lack roads, or that hold huge numbers for them."""

import itertools
import json
import math

import numpy as np
import pytest

import stowline
from stowline import Cities, Infeasible, InputError
from stowline.problems.tsp.check import check

RING = [[0, 3, None, 4], [3, 0, 5, None], [None, 5, 0, 6], [4, None, 6, 0]]
LABELLED = ",A,B,C,D\nA,0,3,{0},4\nB,3,0,5,{0}\nC,{0},5,0,6\nD,4,{0},6,0\n"
UNLABELLED = "0,3,{0},4\n3,0,5,{0}\n{0},5,0,6\n4,{0},6,0\n"
PAIRS = "from,to,distance\nA,B,3\nB,C,5\nC,D,6\nD,A,4\n"
NO_ROAD = ("", "inf", "Infinity", "∞", "null", "NaN", "-")


def shortest(matrix):
    """Return the length of the best tour, by trying them all."""
    tours = ((0, *order, 0) for order in itertools.permutations(range(1, len(matrix))))
    return min(math.fsum(matrix[leg] for leg in itertools.pairwise(tour)) for tour in tours)


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RING),
        json.dumps(RING).replace("null", "Infinity"),
        json.dumps({"code": "Ok", "durations": RING}),
        json.dumps({"durations": np.ones((4, 4)).tolist(), "distances": RING}, indent=1),
        PAIRS,
        ",A,B,C,D\nA,0,3,9,4\nB,,0,5,9\nC,,,0,6\nD,,,,0\n",
        "from_id,to_id,distance_km" + PAIRS[16:],
        *(form.format(word) for form in (LABELLED, UNLABELLED) for word in NO_ROAD),
        *(f"{PAIRS}A,C,{word}\n" for word in NO_ROAD),
    ],
)
def test_every_spelling_of_a_missing_road_gives_the_ring(write, text):
    assert stowline.solve("tsp", write("roads.txt", text)).cost == 18


def test_arrays_and_answers_in_memory_may_lack_roads():
    with_nan = np.array(RING, float)
    masked = np.ma.masked_equal(np.nan_to_num(with_nan, nan=1), 1)
    for data in (with_nan, np.nan_to_num(with_nan, nan=np.inf), masked, {"distances": RING}):
        assert stowline.solve("tsp", data).cost == 18


def test_a_blank_way_back_makes_a_road_one_way(write):
    [cities] = stowline.read("tsp", write("roads.csv", f"{PAIRS}B,A,\n"))
    assert check(cities, list("ABCD")) == 18
    with pytest.raises(Infeasible, match="road from B to A"):
        check(cities, list("ADCB"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"code": "TooBig", "message": "Too many coordinates"}', "Too many coordinates"),
        ('{"routes": []}', "'distances' or 'durations'"),
        ('{"durations": [[0, 1, 2], [1, 0, 2]]}', "not square"),
        ('{"durations": [[0]], "sources": [[1, 2]], "destinations": [[3, 4]]}', "same places"),
        (",A,B,C\nA,0,1,2\nB,1,0\nC,2,1,0\n", "line 3: this row has 2 distances"),
    ],
)
def test_a_faulty_matrix_names_its_cause(write, text, cause):
    with pytest.raises(InputError, match=cause):
        stowline.read("tsp", write("roads.txt", text))


@pytest.mark.parametrize("how", [{}, {"time_limit": 0}, {"rule": "nn"}, {"rule": "or-tools"}])
def test_a_dead_end_is_not_feasible(write, how):
    result = stowline.solve("tsp", write("roads.csv", f"{PAIRS}D,E,1\n"), **how)
    assert not result.feasible
    assert result.cost is None
    assert result.reason


@pytest.mark.parametrize("huge", [1e9, 1e12, 1e15, math.inf])
@pytest.mark.parametrize("seed", range(6))
def test_exact_methods_agree_with_brute_force_beside_huge_edges(seed, huge):
    rng = np.random.default_rng(seed)
    matrix = rng.integers(1, 30, (7, 7)) / (100 if seed % 2 else 1)
    matrix[rng.random((7, 7)) < 0.3] = huge
    if seed > 3 and huge < 1e15:  # Every tour must take a huge edge.
        matrix[3] += huge
    best = shortest(matrix)
    for how in ({}, {"rule": "or-tools"}):
        result = stowline.solve("tsp", Cities(matrix=matrix), **how)
        assert (result.cost or math.inf) == pytest.approx(best, abs=2e-3, rel=0)
        # Hundredths beside an unavoidable 1e12 are beyond CP-SAT's whole numbers.
        assert result.optimal == result.feasible or (seed, huge) == (5, 1e12)


@pytest.mark.parametrize("is_directed", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_the_search_finds_the_optimum_of_a_sparse_network(seed, is_directed):
    rng = np.random.default_rng(seed)
    ring = rng.permutation(30)
    is_road = rng.random((30, 30)) < 0.1
    is_road[ring, np.roll(ring, 1)] = True
    matrix = np.where(is_road, rng.integers(1, 100, (30, 30)), np.inf)
    cities = Cities(matrix=matrix if is_directed else np.minimum(matrix, matrix.T))
    optimum = stowline.solve("tsp", cities, rule="or-tools").cost
    assert stowline.solve("tsp", cities, iterations=20_000).cost <= 1.02 * optimum
