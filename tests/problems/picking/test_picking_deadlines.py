"""What the search gives up when it has no time."""

import math
from typing import get_args

import numpy as np
import pandas as pd
import pytest

import stowline
from stowline.problems.picking import check, walking_order
from stowline.problems.picking.instance import Routing
from stowline.problems.picking.kernels import construction
from stowline.problems.picking.local_search import CartSearch


def random_wave(cross_aisles, **options):
    rng = np.random.default_rng(0)
    lines = {"aisle": rng.integers(1, 9, 600), "position": rng.integers(41, size=600)}
    frame = pd.DataFrame({"order": np.arange(600) // 3, **lines})
    layout = {"aisles": 8, "aisle_pitch": 3, "cross_aisles": cross_aisles}
    return stowline.read("picking", frame, layout=layout, **options)[0]


@pytest.mark.parametrize("routing", get_args(Routing))
@pytest.mark.parametrize("cross_aisles", [[0, 40], [0, 20, 40]])
def test_a_past_deadline_gives_a_feasible_plan_without_any_search(
    monkeypatch, cross_aisles, routing
):
    wave = random_wave(cross_aisles, capacity=150, routing=routing)
    monkeypatch.delattr(construction, "seed")
    monkeypatch.delattr(walking_order, "short_tour")
    _, details = check.audit(wave, CartSearch(wave, 0, -math.inf).solution())
    assert details["carts"] == 4


def test_a_hurried_route_is_no_longer_than_in_one_block():
    one = stowline.solve("picking", random_wave([0, 40], capacity=600))
    wave = random_wave([0, 20, 40], capacity=600)
    assert check.audit(wave, CartSearch(wave, 0, -math.inf).solution())[0] <= one.cost
