"""Open routes whose first or last city is left to the solver."""

import itertools

import numpy as np
import pytest

import stowline
from stowline import Cities, InputError
from stowline.problems.tsp.check import check
from stowline.problems.tsp.rules import RULES
from stowline.routing import free_ends

LINE = "id,x,y\na,0,0\nb,1,0\nc,3,0\nd,7,0\n"
METHODS = [{}, {"time_limit": 0}, {"width": 4}, *({"rule": rule} for rule in (*RULES, "or-tools"))]


@pytest.mark.parametrize("how", METHODS)
@pytest.mark.parametrize("ends", [{"start": "a"}, {"end": "d"}, {}])
def test_every_method_walks_along_the_line(write, how, ends):
    assert stowline.solve("tsp", write("line.csv", LINE), open=True, **ends, **how).cost == 7


@pytest.mark.parametrize("ends", [{"start": 2}, {"end": 2}, {}])
@pytest.mark.parametrize("seed", range(3))
def test_exact_methods_agree_with_brute_force(seed, ends):
    matrix = np.random.default_rng(seed).integers(1, 50, (6, 6))
    cities = Cities(matrix=matrix, open=True, **ends)
    best = min(
        check(cities, order)
        for order in itertools.permutations(range(6))
        if order[0] == ends.get("start", order[0]) and order[-1] == ends.get("end", order[-1])
    )
    assert stowline.solve("tsp", cities).cost == best
    assert stowline.solve("tsp", cities, rule="or-tools").cost == best


@pytest.mark.parametrize("ends", [{"start": 2}, {"end": 2}, {}])
def test_the_search_finds_the_best_end(ends):
    cities = Cities(np.random.default_rng(0).random((35, 2)), open=True, **ends)
    optimum = stowline.solve("tsp", cities, rule="or-tools").cost
    assert stowline.solve("tsp", cities, iterations=3000).cost == pytest.approx(optimum)


def test_a_plan_may_end_anywhere_but_must_begin_at_the_start(write):
    path = write("line.csv", LINE)
    assert stowline.solve("tsp", path, start="a", open=True, plan=list("adcb")).cost == 7
    kept = stowline.solve("tsp", path, open=True, plan=list("dcba"))
    assert kept.solution == list("dcba")
    with pytest.raises(InputError, match="does not run from a"):
        stowline.read("tsp", path, start="a", open=True, plan=list("bacd"))


def test_a_large_route_ends_at_the_farthest_city():
    count = free_ends.MOST_POINTS + 1
    points = np.column_stack([np.arange(count), np.zeros(count)])
    assert stowline.solve("tsp", points, start=5, open=True, iterations=10).cost == count + 4


@pytest.mark.parametrize("how", METHODS)
def test_one_city_is_a_route_of_no_length(how):
    assert stowline.solve("tsp", Cities([(1, 2)], start=0, open=True), **how).cost == 0
