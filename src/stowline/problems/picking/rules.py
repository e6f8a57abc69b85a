"""The batching rules by name, as a planner that can batch any subset of a wave's orders.

A *tour* is a plan in one array: the orders of each cart, by the kernels' numbers, and then a 0.
"""

import math

import numpy as np

from stowline.problems.picking.instance import Wave
from stowline.problems.picking.kernels import construction, route_length
from stowline.problems.picking.kernels.construction import Construction, SavingsTable
from stowline.problems.picking.kernels.records import Route
from stowline.problems.picking.prepared import PreparedWave
from stowline.problems.picking.walking_order import walking_orders
from stowline.routing.replanning import ItemData

# A positive exponent favours merging large loads, and a negative one small loads.
SAVINGS_LOAD_EXPONENTS = {"savings": 0.0, "savings-large": 0.7, "savings-small": -0.4}


class BatchingPlanner(PreparedWave):
    """Builds and measures tours for one wave. It is the `Planner` of a `ReplanningEnv`."""

    problem = "picking"
    fields = construction.FIELDS
    penalty = 0.0
    timed = False

    def __init__(self, wave: Wave, routing: str | None = None):
        super().__init__(wave, routing)
        self.size = wave.size
        self.fleet = wave.size  # Carts never run out.
        one_order_a_cart = np.zeros(2 * len(wave.orders), np.int64)
        one_order_a_cart[::2] = np.arange(1, self.size)
        self.solo_length = np.append(0, self.lengths(one_order_a_cart)[1::2])
        load = self.data.load
        self.item_data = ItemData(self.solo_length * load, load, self.solo_length)

    def build(
        self, rule: str, waiting: np.ndarray, window: int = construction.WINDOW
    ) -> np.ndarray:
        """Return a rule's tour of the waiting orders. It compares `window` of them at a time."""
        if rule == "fcfs":
            return self.fill_in_turn(self._by_arrival(waiting))
        context = self._new_construction(waiting)
        if rule in SAVINGS_LOAD_EXPONENTS:
            table = SavingsTable.allocate(min(window, len(waiting)), SAVINGS_LOAD_EXPONENTS[rule])
            farthest_first = np.sort(waiting)[::-1].copy()
            construction.savings(context, farthest_first, table)
        else:
            construction.seed(context, self._seeds(rule, waiting), window)
        return self.to_tour(waiting, context.cart_of[waiting])

    def fill_in_turn(self, orders: np.ndarray) -> np.ndarray:
        """Return the tour that takes the orders as they come, until the next one does not fit."""
        cart_of = np.zeros(self.size, np.int64)
        construction.first_come(self.data.load, orders, cart_of)
        return self.to_tour(orders, cart_of[orders])

    def build_with_user_rule(self, callback: int, waiting: np.ndarray) -> np.ndarray:
        """Return the tour of the waiting orders that the user's rule at this address builds."""
        context = self._new_construction(waiting)
        candidates = np.zeros(self.size, np.int64)
        by_arrival = self._by_arrival(waiting)
        construction.user_rule(context, by_arrival, callback, self.original_index, candidates)
        return self.to_tour(waiting, context.cart_of[waiting])

    def to_tour(self, orders: np.ndarray, carts: np.ndarray) -> np.ndarray:
        """Return the tour in which `orders[i]` is in `carts[i]`, with the fullest carts first."""
        cart_loads = np.bincount(carts, self.data.load[orders]).round(9)
        ranking = np.lexsort((orders, carts, -cart_loads[carts]))
        cart_ends = np.flatnonzero(np.diff(carts[ranking], append=-1)) + 1
        return np.insert(orders[ranking], cart_ends, 0)

    def measure_tour(self, tour: np.ndarray, lengths: np.ndarray) -> None:
        """Write each cart's length into `lengths`, at the 0 that follows its orders in `tour`."""
        route_length.measure_tour(self.data, Route.allocate(self.data), tour, lengths)

    def lengths(self, tour: np.ndarray) -> np.ndarray:
        """Return an array like the tour, with each cart's length in place of its closing 0."""
        lengths = np.zeros(len(tour))
        self.measure_tour(tour, lengths)
        return lengths

    def solution(self, tour: np.ndarray, deadline: float = math.inf) -> list[list[int]]:
        """Return each cart's data rows in walking order.

        Carts go by their first due time, or else by their first order's arrival. In several blocks,
        routes are only improved until the deadline.
        """
        orders, carts = orders_and_carts(tour)
        if not len(orders):
            return []
        order_rank = self.original_index
        if self.wave.shift is not None:
            order_rank = self.wave.shift.due.argsort(kind="stable").argsort()[self.original_index]
        cart_of = np.zeros(self.size, np.int64)
        cart_of[orders] = carts
        cart_rank = np.full(len(tour), self.size)
        np.minimum.at(cart_rank, carts, order_rank[orders])
        lines_per_order = np.diff(self.data.first_line)
        cart_of_line = np.empty(len(self.lines_by_order), np.int64)
        cart_of_line[self.lines_by_order] = cart_rank[cart_of].repeat(lines_per_order)
        return walking_orders(self, cart_of_line, deadline)

    def _by_arrival(self, orders: np.ndarray) -> np.ndarray:
        return orders[self.original_index[orders].argsort()]

    def _seeds(self, rule: str, waiting: np.ndarray) -> np.ndarray:
        """Return the waiting orders, with those first that a seed rule prefers to open a cart."""
        priority = {
            "seed": self.solo_length,
            "seed-far": np.arange(self.size),
            "seed-large": self.data.load,
        }[rule]
        return waiting[(-priority[waiting]).argsort(kind="stable")]

    def _new_construction(self, waiting: np.ndarray) -> Construction:
        next_order = np.zeros(self.size, np.int64)
        cart_of = np.zeros(self.size, np.int64)
        cart_of[waiting] = construction.WAITING
        route = Route.allocate(self.data)
        return Construction(self.data, route, self.solo_length, next_order, cart_of)


def orders_and_carts(tour: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the orders of a tour, and the cart of each, counted from 0."""
    is_order = tour > 0
    return tour[is_order], np.cumsum(~is_order)[is_order]
