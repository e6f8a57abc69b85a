"""Many cities at few addresses, villages, and huge values for missing roads."""

import numpy as np
import pytest

import stowline
from stowline import Cities, problems
from stowline.routing.distances import without_huge_values

NUM_ADDRESSES = 40


def cost(cities, iterations=1500):
    return stowline.solve("tsp", cities, iterations=iterations).cost


def distances(points):
    return np.linalg.norm(points[:, None] - points, axis=2)


@pytest.mark.parametrize("ends", [{}, {"open": True}, {"start": 0}, {"start": 1, "end": 2}])
@pytest.mark.parametrize("jitter", [0, 1e-3])
@pytest.mark.parametrize("kind", ["points", "asymmetric"])
def test_cities_at_few_addresses_cost_what_the_addresses_do(kind, jitter, ends):
    rng = np.random.default_rng(3)
    points = 1000 * rng.random((NUM_ADDRESSES, 2))
    address = np.tile(np.arange(NUM_ADDRESSES), 8)
    if kind == "points":
        few = Cities(points=points, **ends)
        many = Cities(points=points[address] + jitter * rng.random((len(address), 2)), **ends)
    else:
        matrix = distances(points) * rng.uniform(1, 1.3, (NUM_ADDRESSES, NUM_ADDRESSES))
        few = Cities(matrix=matrix, **ends)
        noise = jitter * rng.random((len(address), len(address)))
        many = Cities(matrix=matrix[np.ix_(address, address)] + noise, **ends)
    assert cost(many) <= 1.005 * cost(few)


@pytest.mark.parametrize("ends", [{}, {"start": 0}, {"end": 0}])
def test_the_free_ends_of_a_large_route_follow_its_addresses(ends):
    points = 1000 * np.random.default_rng(0).random((15, 2))
    many = Cities(points=np.tile(points, (140, 1)), open=True, **ends)
    assert cost(many, 10) == pytest.approx(cost(Cities(points=points, open=True, **ends)))


def test_villages_are_taken_in_their_best_order():
    rng = np.random.default_rng(1)
    centres = 1000 * rng.random((NUM_ADDRESSES, 2))
    houses = 2 * rng.random((20, 2))
    points = (centres[:, None] + houses).reshape(-1, 2)
    assert cost(points) <= cost(centres) + NUM_ADDRESSES * cost(houses)


def test_evenly_spread_cities_are_not_merged():
    solver = problems.get("tsp").solver
    for cities in stowline.generate("tsp", 20, settings={"problem": {"cities": 150, "real": True}}):
        assert solver.local_search(cities, 0, np.inf).merged is None


@pytest.mark.parametrize("is_open", [False, True])
def test_a_huge_value_gives_the_same_cost_as_no_road(is_open):
    rng = np.random.default_rng(0)
    matrix = distances(1000 * rng.random((120, 2))).round()
    is_missing = rng.random(matrix.shape) < 0.85
    costs = {
        cost(Cities(matrix=np.where(is_missing, value, matrix), open=is_open))
        for value in (np.inf, 1e9, 1e12, 1e14)
    }
    assert len(costs) == 1
    assert costs.pop() < 1e6


def test_a_huge_value_is_scaled_down_beside_addresses_with_jitter():
    rng = np.random.default_rng(0)
    corners = np.array([(0, 0), (0, 30), (40, 0)])
    matrix = distances(corners.repeat(5, axis=0) + 1e-4 * rng.random((15, 2)))
    matrix[:5, 5:10] = 1e14
    scaled = without_huge_values(matrix)
    is_road = matrix < 1e14
    np.testing.assert_array_equal(scaled[is_road], matrix[is_road])
    assert 15 * 50 < scaled[0, 5] < 1e4


def test_real_distances_between_far_towns_keep_their_scale():
    points = np.random.default_rng(0).random((30, 2))
    points[:15] += 1e4
    matrix = distances(points)
    np.testing.assert_array_equal(without_huge_values(matrix), matrix)
