"""The batching rules by name, as a job that can be planned again and again."""

import math

import numpy as np

from stowline.problems.picking import builders
from stowline.problems.picking.floor import Plan
from stowline.problems.picking.instance import Wave
from stowline.problems.picking.lengths import measure_tour
from stowline.problems.picking.sequence import walking_orders
from stowline.routing.replanning import ItemData

BIAS = {"": 0.0, "large": 0.7, "small": -0.4}  # toward joining large or small loads


class Batching(Plan):
    problem, fields = "picking", builders.FIELDS
    penalty, timed = 0.0, False

    def __init__(self, wave: Wave, routing: str | None = None):
        super().__init__(wave, routing)
        self.size = self.fleet = wave.size
        alone = np.column_stack([np.arange(1, self.size), np.zeros(self.size - 1, int)]).ravel()
        self.solo = np.append(0, self.lengths(alone)[1::2])
        self.item_data = ItemData(self.solo * self.floor.load, self.floor.load, self.solo)

    def build(self, rule: str, waiting: np.ndarray, window: int = builders.WINDOW) -> np.ndarray:
        """Return a tour of the waiting orders. A rule compares `window` of them at a time."""
        floor, (kind, _, variant) = self.floor, rule.partition("-")
        cart, following = np.zeros((2, self.size), np.int64)
        cart[waiting] = -1
        if kind == "fcfs":
            builders.first_come(floor, waiting[self.origin[waiting].argsort()], cart)
        elif kind == "seed":
            keys = {"": self.solo, "far": np.arange(self.size), "large": floor.load}[variant]
            seeds = waiting[(-keys[waiting]).argsort(kind="stable")]
            builders.seed(floor, self.trolley(), seeds, self.solo, following, cart, window)
        else:
            slots = min(window, len(waiting))
            scratch = np.zeros(slots, np.int64), np.zeros((slots + 3, slots))
            far_first = np.sort(waiting)[::-1].copy()
            builders.savings(
                floor,
                self.trolley(),
                far_first,
                self.solo,
                BIAS[variant],
                following,
                cart,
                *scratch,
            )
        return self.tour(waiting, cart[waiting])

    def fill_in_turn(self, orders: np.ndarray) -> np.ndarray:
        """Return the tour that takes the orders as they come, until the next one does not fit."""
        cart = np.zeros(self.size, np.int64)
        builders.first_come(self.floor, orders, cart)
        return self.tour(orders, cart[orders])

    def build_with_user_rule(self, callback: int, waiting: np.ndarray) -> np.ndarray:
        cart, following, offers = np.zeros((3, self.size), np.int64)
        by_arrival, floor = waiting[self.origin[waiting].argsort()], self.floor
        builders.follow(
            floor,
            self.trolley(),
            by_arrival,
            self.solo,
            callback,
            self.origin,
            following,
            cart,
            offers,
        )
        return self.tour(waiting, cart[waiting])

    def tour(self, orders: np.ndarray, carts: np.ndarray) -> np.ndarray:
        """The orders of each cart with a 0 after them; the fullest carts first."""
        loads = np.bincount(carts, self.floor.load[orders]).round(9)
        order = np.lexsort((orders, carts, -loads[carts]))
        ends = np.flatnonzero(np.diff(carts[order], append=-1)) + 1
        return np.insert(orders[order], ends, 0)

    def measure_tour(self, tour: np.ndarray, lengths: np.ndarray) -> None:
        measure_tour(self.floor, self.trolley(), tour, lengths)

    def lengths(self, tour: np.ndarray) -> np.ndarray:
        lengths = np.zeros(len(tour))
        self.measure_tour(tour, lengths)
        return lengths

    def carts(self, tour: np.ndarray, deadline: float = math.inf) -> list[list[int]]:
        """Return data rows in walking order. Carts go by their first due time, or by arrival.

        In several blocks, routes are only improved until the deadline.
        """
        orders = tour[tour > 0]
        if not len(orders):
            return []
        rank = self.origin
        if self.wave.shift is not None:
            rank = self.wave.shift.due.argsort(kind="stable").argsort()[self.origin]
        cart_of = np.zeros(self.size, np.int64)
        cart_of[orders] = (tour == 0).cumsum()[tour > 0]
        cart_rank = np.full(len(tour), self.size)
        np.minimum.at(cart_rank, cart_of[orders], rank[orders])
        rank_of_line = np.empty(len(self.by_order), np.int64)
        rank_of_line[self.by_order] = cart_rank[cart_of].repeat(np.diff(self.floor.starts))
        return walking_orders(self, rank_of_line, deadline)
