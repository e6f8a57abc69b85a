"""The generator of home-delivery days."""

import numpy as np
import pytest

from stowline.problems.dispatch.generator import generate, random_region
from stowline.problems.dispatch.instance import DispatchSettings
from stowline.routing.distances import full_matrix

TINY = DispatchSettings(orders_per_hour=5)


def test_a_seed_gives_the_same_days():
    def fingerprints(seed):
        return [day.fingerprint() for day in generate(TINY, 3, np.random.default_rng(seed))]

    assert fingerprints(1) == fingerprints(1)
    assert not set(fingerprints(1)) & set(fingerprints(2))


@pytest.mark.parametrize("count", [0, 1, 2, 5, 21])
def test_days_differ_and_neighbours_are_from_different_regions(count):
    days = generate(TINY, count, np.random.default_rng(0))
    assert len({day.name for day in days}) == count
    assert len({day.fingerprint() for day in days}) == count
    for index in range(1, count):
        assert days[index].model.places is not days[index - 1].model.places


def test_the_setting_limits_the_orders_of_each_hour():
    for day in generate(TINY, 8, np.random.default_rng(0)):
        _, counts = np.unique(day.known, return_counts=True)
        assert counts.max() == 5


def test_a_vehicle_of_its_own_can_serve_every_order():
    for day in generate(TINY, 120, np.random.default_rng(0)):
        departures = {wave.cutoff: wave.departure for wave in day.waves}
        for client, known in zip(day.model.clients, day.known, strict=True):
            ((opens, closes),) = client.time_windows
            assert opens < closes
            assert departures[known] + day.travel[0, client.location] <= closes
            assert 0 < client.delivery <= day.model.vehicle_types[0].capacity


@pytest.mark.parametrize("seed", range(5))
def test_travel_is_asymmetric_and_no_detour_saves_much(seed):
    travel = full_matrix(random_region(TINY, np.random.default_rng(seed)).places)[:80, :80]
    assert (travel != travel.T).mean() > 0.5
    assert ((travel == 0) == np.eye(80, dtype=bool)).all()
    best_detour = (travel[:, :, None] + travel[None]).min(axis=1)
    assert (best_detour >= 0.92 * travel).all()
