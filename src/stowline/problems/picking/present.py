"""What the site's present method costs: its recorded carts, or first come, first served."""

import logging
import math
from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np

from stowline.problems.picking import check
from stowline.problems.picking.instance import PresentMethod, Wave
from stowline.problems.picking.prepared import PreparedWave
from stowline.problems.picking.rules import BatchingPlanner, orders_and_carts
from stowline.problems.picking.walking_order import walking_orders

log = logging.getLogger("stowline")

# If a recorded cart holds more capacities than this, its id names a trolley that made many trips.
MAX_RECORDED_LOAD = 1.5
# In several blocks, the present carts of a wave with more lines than this keep their quick routes.
MAX_SEARCHED_LINES = 20_000


def present_method(wave: Wave, routing: str) -> PresentMethod:
    """Price the present method. The routing `as-listed` walks each cart in the file's order."""
    planner = BatchingPlanner(wave, "exact" if routing == "as-listed" else routing)
    if _has_recorded_trips(wave):
        batching = "recorded carts"
        cart_of_line = _recorded_carts(wave)
    else:
        batching = "first come, first served"
        cart_of_line = _first_come_carts(planner)
    rows_by_cart = defaultdict(list)
    for row, cart in zip(wave.lines.row.tolist(), cart_of_line, strict=True):
        rows_by_cart[cart].append(row)
    number_of = {cart: number for number, cart in enumerate(rows_by_cart)}
    numbers = np.array([number_of[cart] for cart in cart_of_line], np.int64)
    if routing == "as-listed":
        carts = list(rows_by_cart.values())
    else:
        carts = walking_orders(planner, numbers)
    cost, details = check.price(wave, carts, planner.routing)
    distance = details["distance"]
    rerouted = distance if routing == wave.routing else _rerouted_distance(wave, numbers)
    return PresentMethod(f"{batching}, {routing}", cost, distance, rerouted)


def _rerouted_distance(wave: Wave, cart_of_line: np.ndarray) -> float:
    """Return how far these carts walk under the wave's own routing."""
    deadline = math.inf if len(cart_of_line) <= MAX_SEARCHED_LINES else -math.inf
    carts = walking_orders(PreparedWave(wave), cart_of_line, deadline)
    _, details = check.price(wave, carts, wave.routing)
    return details["distance"]


def _has_recorded_trips(wave: Wave) -> bool:
    """Return whether the file names carts, and each name stands for a single trip."""
    if not any(wave.labels.get("batch", ())):
        return False
    load_of_cart: defaultdict[str, float] = defaultdict(float)
    for cart, order in set(zip(wave.labels["batch"], wave.lines.order.tolist(), strict=True)):
        if cart:
            load_of_cart[cart] += wave.loads[order]
    largest = max(load_of_cart.values())
    if largest > MAX_RECORDED_LOAD * wave.capacity:
        outcome = "so the recorded carts are not taken as the baseline"
        log.warning("%s: a cart holds %g, far over the capacity, %s.", wave.name, largest, outcome)
        return False
    return True


def _recorded_carts(wave: Wave) -> Sequence[Hashable]:
    """Return each line's cart. One without a name is taken to have gone with its order alone."""
    orders = wave.lines.order.tolist()
    return [name or order for name, order in zip(wave.labels["batch"], orders, strict=True)]


def _first_come_carts(planner: BatchingPlanner) -> Sequence[Hashable]:
    """Return each line's cart if orders are batched as they arrive."""
    orders, carts = orders_and_carts(planner.build("fcfs", np.arange(1, planner.size)))
    cart_of_order = np.zeros(len(orders), int)
    cart_of_order[planner.original_index[orders]] = carts
    return cart_of_order[planner.wave.lines.order].tolist()
