"""Customers that can only be served by way of others."""

import itertools
import json
import math

import numpy as np
import pytest

import stowline
from stowline import Cities, Customers, Infeasible, InputError
from stowline.problems.vrp import detours
from stowline.problems.vrp.check import audit
from stowline.problems.vrp.rules import RULES

STOPS = "id,demand,opens,closes\ndepot,0,0,500\na,1,0,500\nb,1,0,25\n"
ROADS = ",depot,a,b\ndepot,0,10,60\na,10,0,10\nb,20,10,0\n"


def tiny(seed):
    """Return five customers on a matrix with slow and missing roads, with windows or a shift."""
    rng = np.random.default_rng(seed)

    def matrix():
        slow = math.inf if seed % 3 == 0 else 70
        return np.where(rng.random((6, 6)) < 0.3, slow, rng.integers(1, 15, (6, 6)))

    opens = np.append(0, rng.integers(0, 20, 5))
    windows = {"opens": opens, "closes": np.append(90, opens[1:] + 30), "service": 2}
    return Customers(
        Cities(matrix=matrix()),
        [0, *rng.integers(1, 5, 5)],
        capacity=10,
        vehicles=2 if seed % 4 == 1 else None,
        shift=55 if seed % 5 < 2 else math.inf,
        is_open=seed % 7 == 0,
        durations=matrix() if seed % 8 == 5 else None,
        **(windows if seed % 2 else {}),
    )


def brute_force(customers):
    """Return the least cost that the checker accepts, over all orders and all ways to cut them."""
    best = math.inf
    for order in itertools.permutations(range(1, 6)):
        for cuts in itertools.product((False, True), repeat=4):
            ends = [0, *itertools.compress(range(1, 5), cuts), 5]
            routes = [list(order[start:stop]) for start, stop in itertools.pairwise(ends)]
            if routes == sorted(routes):
                best = min(best, cost_of(customers, routes))
    return best


def cost_of(customers, routes):
    try:
        return audit(customers, routes)[0]
    except Infeasible:
        return math.inf


@pytest.mark.parametrize("how", [{}, {"time_limit": 0}, {"rule": "savings"}])
def test_a_customer_is_reached_in_time_by_way_of_another(write, how):
    matrix = write("roads.csv", ROADS)
    result = stowline.solve("vrp", write("stops.csv", STOPS), capacity=9, matrix=matrix, **how)
    assert result.solution == [["a", "b"]]
    assert result.cost == 40


def test_a_customer_that_no_detour_reaches_is_refused_at_its_line(write):
    stops = write("stops.csv", STOPS.replace("25", "15"))
    with pytest.raises(InputError, match="line 4: customer b cannot be served"):
        stowline.read("vrp", stops, capacity=9, matrix=write("roads.csv", ROADS))


@pytest.mark.parametrize("seed", range(48))
def test_enumeration_and_the_search_agree_with_brute_force(seed, monkeypatch):
    customers = tiny(seed)
    best = brute_force(customers)
    try:
        detours.require_reachable(customers)
    except InputError:
        assert best == math.inf
        return
    assert (stowline.solve("vrp", customers, iterations=5000).cost or math.inf) == best
    monkeypatch.setattr(detours, "MOST_ENUMERATED", 0)
    assert (stowline.solve("vrp", customers, iterations=20_000).cost or math.inf) == best
    for rule in RULES:
        assert (stowline.solve("vrp", customers, rule=rule).cost or math.inf) >= best


def test_a_one_way_ring_is_the_only_route():
    ring = np.append(0, 1 + np.random.default_rng(0).permutation(19))
    matrix = np.full((20, 20), np.inf)
    matrix[ring, np.roll(ring, -1)] = 2
    demand = np.sign(np.arange(20))
    customers = Customers(Cities(matrix=matrix), demand, capacity=19)
    assert stowline.solve("vrp", customers, iterations=2000).solution == [ring[1:].tolist()]
    result = stowline.solve("vrp", customers, capacity=10, iterations=2000)
    assert result.cost is None
    assert "needs a road from" in result.reason


def test_a_routing_services_answer_gives_distances_and_seconds(write):
    answer = {
        "code": "Ok",
        "distances": [[0, 1000, None], [1000, 0, 1000], [2000, 1000, 0]],
        "durations": [[0, 600, None], [600, 0, 600], [1200, 600, 0]],
    }
    table = write("table.json", json.dumps(answer))
    stops = write("stops.csv", "id,demand,closes\ndepot,0,09:00\na,1,09:00\nb,1,00:25\n")
    result = stowline.solve("vrp", stops, capacity=9, matrix=table, durations=table)
    assert result.cost == 4000
    assert result.details["arrivals"] == [["00:10:00", "00:20:00"]]
    at_speed = stowline.solve("vrp", stops, capacity=9, matrix=answer, speed=6)
    assert at_speed.details["arrivals"] == result.details["arrivals"]
