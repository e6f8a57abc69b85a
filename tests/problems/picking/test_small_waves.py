"""Small waves against brute force, in one block and in several."""

from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import stowline
from stowline import Cities
from stowline.routing.exact import held_karp

AISLE_PITCH = 4
CAPACITY = 10


def walked(lines, cross_aisles):
    x = AISLE_PITCH * (np.append(1, lines["aisle"]) - 1)
    y = np.append(0, lines["position"])
    across = np.abs(x[:, None] - x)
    around = np.min([np.abs(y[:, None] - cross) + np.abs(y - cross) for cross in cross_aisles], 0)
    matrix = np.where(across == 0, np.abs(y[:, None] - y), across + around)
    tour = held_karp(Cities(matrix=matrix))
    return matrix[tour, np.roll(tour, -1)].sum()


def optimum(lines, cross_aisles):
    @cache
    def length(cart):
        picked = lines[np.isin(lines["order"], cart)]
        return walked(picked, cross_aisles) if len(picked) <= CAPACITY else np.inf

    @cache
    def best(orders):
        if not orders:
            return 0
        first, *others = orders
        return min(
            length((first, *mates)) + best(tuple(order for order in others if order not in mates))
            for count in range(len(orders))
            for mates in combinations(others, count)
        )

    return best(tuple(np.unique(lines["order"])))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("num_locations", [5, 100])
@pytest.mark.parametrize("cross_aisles", [[0, 40], [0, 18, 40], [0, 10, 20, 30, 40]])
def test_the_search_finds_the_shortest_walk(cross_aisles, num_locations, seed):
    rng = np.random.default_rng(seed)
    orders = np.arange(8).repeat(rng.integers(1, 6, 8))
    locations = rng.integers((1, 0), (9, 41), (num_locations, 2))
    aisles, positions = rng.choice(locations, len(orders)).T
    lines = np.rec.fromarrays([orders, aisles, positions], names="order,aisle,position")
    layout = {"aisles": 8, "aisle_pitch": AISLE_PITCH, "cross_aisles": cross_aisles}
    result = stowline.solve(
        "picking", pd.DataFrame(lines), layout=layout, capacity=CAPACITY, iterations=20_000
    )
    assert result.cost == optimum(lines, cross_aisles)


def test_many_lines_at_few_locations_get_a_cart_for_each_location():
    aisles = np.tile(np.arange(1, 9), 30)
    lines = pd.DataFrame({"order": np.arange(len(aisles)), "aisle": aisles, "position": 15})
    layout = {"aisles": 8, "aisle_pitch": AISLE_PITCH, "cross_aisles": [0, 20, 40]}
    result = stowline.solve("picking", lines, layout=layout, capacity=30, iterations=2000)
    assert result.cost == sum(2 * (AISLE_PITCH * aisle + 15) for aisle in range(8))
