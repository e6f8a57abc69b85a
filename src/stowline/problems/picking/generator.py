"""Random waves, in the manner of Henn and Wäscher (2012)."""

import numpy as np

from stowline.problems.picking.instance import Lines, PickingSettings, Wave
from stowline.problems.picking.layout import Depot, Layout

NUM_CELLS = 45  # Each aisle has this many pick positions, one unit apart.
FIRST_CELL_POSITION = 1.5
CROSS_AISLES = (0, NUM_CELLS + 2)
CAPACITIES = (30, 45, 60, 75)
STANDARD_LAYOUT = Layout(aisles=10, cross_aisles=CROSS_AISLES, aisle_pitch=5, depot=Depot(aisle=1))
# These are the aisles' shares of the demand under class-based (ABC) storage.
ABC_SHARES = np.array([0.52, *[0.36 / 3] * 3, *[0.12 / 6] * 6])
UNIFORM_SHARES = np.full(len(ABC_SHARES), 1 / len(ABC_SHARES))


def generate(settings: PickingSettings, count: int, rng: np.random.Generator) -> list[Wave]:
    """Return `count` random waves."""
    return [_wave(settings, rng, f"generated-{number}") for number in range(1, count + 1)]


def _wave(settings: PickingSettings, rng: np.random.Generator, name: str) -> Wave:
    num_orders = int(rng.integers(min(settings.orders), max(settings.orders) + 1))
    layout = STANDARD_LAYOUT
    order_sizes = rng.integers(5, 26, num_orders)
    capacity = rng.choice(CAPACITIES)
    aisle_shares = ABC_SHARES if rng.random() < 0.5 else UNIFORM_SHARES
    if rng.random() < settings.varied_share:
        num_aisles = int(rng.integers(6, 25))
        aisle_pitch = rng.uniform(3, 12)
        depot = Depot(aisle=int(rng.integers(num_aisles)) + 1)
        layout = Layout(num_aisles, CROSS_AISLES, aisle_pitch, depot)
        order_sizes = rng.geometric(rng.uniform(0.2, 0.7), num_orders)
        aisle_shares = rng.dirichlet(np.full(num_aisles, 2.0))
        capacity = max(order_sizes.max(), round(order_sizes.mean() * rng.uniform(3, 15)))
    num_lines = order_sizes.sum()
    lines = Lines(
        row=np.arange(1, num_lines + 1),
        order=np.arange(num_orders).repeat(order_sizes),
        x=rng.choice(list(layout.x_by_aisle.values()), num_lines, p=aisle_shares),
        position=rng.integers(NUM_CELLS, size=num_lines) + FIRST_CELL_POSITION,
    )
    order_ids = [str(number) for number in range(1, num_orders + 1)]
    return Wave(layout, lines, order_ids, order_sizes.astype(float), float(capacity), name=name)
