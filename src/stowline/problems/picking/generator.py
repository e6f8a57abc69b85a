"""Random waves, in the manner of Henn and Wäscher (2012)."""

import numpy as np

from stowline.problems.picking.instance import Lines, PickingSettings, Wave
from stowline.problems.picking.layout import Depot, Layout

CELLS, CAPACITIES = 45, (30, 45, 60, 75)
STANDARD = Layout(10, (0, CELLS + 2), 5, Depot(1))
ABC = np.array([0.52, *[0.36 / 3] * 3, *[0.12 / 6] * 6])  # each aisle's share of the demand


def generate(settings: PickingSettings, count: int, rng: np.random.Generator) -> list[Wave]:
    return [_wave(settings, rng, f"generated-{at}") for at in range(1, count + 1)]


def _wave(settings: PickingSettings, rng: np.random.Generator, name: str) -> Wave:
    count = int(rng.integers(min(settings.orders), max(settings.orders) + 1))
    layout, items, capacity = STANDARD, rng.integers(5, 26, count), rng.choice(CAPACITIES)
    shares = ABC if rng.random() < 0.5 else np.full(len(ABC), 1 / len(ABC))
    if rng.random() < settings.varied_share:
        aisles = int(rng.integers(6, 25))
        layout = Layout(
            aisles, (0, CELLS + 2), rng.uniform(3, 12), Depot(int(rng.integers(aisles)) + 1)
        )
        items, shares = (
            rng.geometric(rng.uniform(0.2, 0.7), count),
            rng.dirichlet(np.full(aisles, 2.0)),
        )
        capacity = max(items.max(), round(items.mean() * rng.uniform(3, 15)))
    order = np.arange(count).repeat(items)
    x = rng.choice(list(layout.places.values()), len(order), p=shares)
    lines = Lines(
        np.arange(1, len(order) + 1), order, x, rng.integers(CELLS, size=len(order)) + 1.5
    )
    return Wave(
        layout,
        lines,
        [str(at + 1) for at in range(count)],
        items.astype(float),
        float(capacity),
        name=name,
    )
