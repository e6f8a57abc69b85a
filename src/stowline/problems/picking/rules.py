"""The batching rules by name, as a job that can be planned again and again."""

import numpy as np

from stowline.problems.picking import builders
from stowline.problems.picking.floor import Plan
from stowline.problems.picking.instance import Wave
from stowline.problems.picking.lengths import measure_tour
from stowline.problems.picking.sequence import rows_in_order

BIAS = {"": 0.0, "large": 0.7, "small": -0.4}  # toward joining large or small loads


class Batching(Plan):
    problem, fields = "picking", builders.FIELDS
    penalty, timed = 0.0, False

    def __init__(self, wave: Wave, routing: str | None = None):
        super().__init__(wave, routing)
        self.size = self.fleet = wave.size
        alone = np.column_stack([np.arange(1, self.size), np.zeros(self.size - 1, int)]).ravel()
        self.solo = np.append(0, self.lengths(alone)[1::2])
        self.facts = np.column_stack([self.solo * self.floor.load, self.floor.load, self.solo])

    def build(self, rule: str, waiting: np.ndarray) -> np.ndarray:
        floor, (kind, _, variant) = self.floor, rule.partition("-")
        cart, following = np.zeros((2, self.size), np.int64)
        cart[waiting] = -1
        if kind == "fcfs":
            builders.first_come(floor, waiting[self.origin[waiting].argsort()], cart)
        elif kind == "seed":
            keys = {"": self.solo, "far": np.arange(self.size), "large": floor.load}[variant]
            seeds = waiting[(-keys[waiting]).argsort(kind="stable")]
            builders.seed(floor, self.trolley(), seeds, self.solo, following, cart)
        else:
            slots = min(builders.WINDOW, len(waiting))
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

    def follow(self, desk: int, waiting: np.ndarray) -> np.ndarray:
        cart, following, offers = np.zeros((3, self.size), np.int64)
        by_arrival, floor = waiting[self.origin[waiting].argsort()], self.floor
        builders.follow(
            floor, self.trolley(), by_arrival, self.solo, desk, self.origin, following, cart, offers
        )
        return self.tour(waiting, cart[waiting])

    def tour(self, orders: np.ndarray, carts: np.ndarray) -> np.ndarray:
        """The orders of each cart with a 0 after them; the fullest carts first."""
        loads = np.bincount(carts, self.floor.load[orders]).round(9)
        order = np.lexsort((orders, carts, -loads[carts]))
        ends = np.flatnonzero(np.diff(carts[order], append=-1)) + 1
        return np.insert(orders[order], ends, 0)

    def measure(self, tour: np.ndarray, lengths: np.ndarray) -> None:
        measure_tour(self.floor, self.trolley(), tour, lengths)

    def lengths(self, tour: np.ndarray) -> np.ndarray:
        lengths = np.zeros(len(tour))
        self.measure(tour, lengths)
        return lengths

    def carts(self, tour: np.ndarray) -> list[list[int]]:
        """Data rows in walking order. Carts go by their first due time, or else by arrival."""
        starts, shift, trolley = self.floor.starts.tolist(), self.wave.shift, self.trolley()
        carts = [it[it > 0] for it in np.split(tour, np.flatnonzero(tour == 0)) if it.any()]
        rank = (
            self.origin
            if shift is None
            else shift.due.argsort(kind="stable").argsort()[self.origin]
        )
        return [
            rows_in_order(
                self,
                trolley,
                np.concatenate(
                    [self.by_order[starts[it] : starts[it + 1]] for it in cart.tolist()]
                ),
            )
            for cart in sorted(carts, key=lambda cart: rank[cart].min())
        ]
