"""The constructive rules by name, as a job that can be planned again and again."""

import numpy as np

from stowline.jit.decorators import kernel
from stowline.problems.vrp import builders
from stowline.problems.vrp.instance import Customers
from stowline.problems.vrp.roads import DEMAND, HOMEWARD, OUTWARD, Prepared, Roads, leg
from stowline.problems.vrp.routes import LOAD, STOPS, Routes, blank_routes
from stowline.routing.replanning import ItemData


class Routing(Prepared):
    problem, fields = "vrp", builders.FIELDS

    def __init__(self, customers: Customers):
        super().__init__(customers)
        roads, facts = self.roads, self.roads.facts
        self.size, self.fleet, self.timed = roads.size, roads.fleet, roads.timed
        load = facts[:, DEMAND] / roads.capacity
        trip = facts[:, OUTWARD] + facts[:, HOMEWARD]
        self.item_data = ItemData(trip * load, load, facts[:, OUTWARD])

    def build(self, rule: str, waiting: np.ndarray) -> np.ndarray:
        roads, unused = self.roads, np.zeros(1, np.uint64)
        routes = blank_routes(roads.size)
        if rule.startswith("savings"):
            shape = float(rule.partition("-")[2] or 1)
            builders.savings(roads, routes, waiting, self.savings(shape))
        elif rule == "sweep":
            builders.sweep(roads, routes, np.sort(waiting), unused)
        elif rule == "nearest":
            builders.nearest(roads, routes, waiting.copy())
        else:
            far_first = waiting[(-roads.facts[waiting, OUTWARD]).argsort(kind="stable")]
            builders.regret(
                roads, routes, far_first, np.empty((builders.BATCH, len(waiting))), unused
            )
        return _tour(routes, len(waiting))

    def build_with_user_rule(self, callback: int, waiting: np.ndarray) -> np.ndarray:
        routes, offers = blank_routes(self.size), np.zeros((len(waiting), 2), np.int64)
        builders.follow(
            self.roads, routes, waiting, callback, self.origin, offers, np.zeros(1, np.uint64)
        )
        return _tour(routes, len(waiting))

    def measure_tour(self, tour: np.ndarray, lengths: np.ndarray) -> None:
        _measure(self.roads, tour, lengths)
        if self.roads.needs_detours:
            lengths[self.is_late_alone(tour)] += self.penalty


def _tour(routes: Routes, customers: int) -> np.ndarray:
    starts = routes.links[:, STOPS].nonzero()[0]
    starts = starts[np.lexsort((starts, -routes.marks[starts, LOAD].round(9)))]
    tour = np.empty(customers + len(starts), np.int64)
    builders.write_out(routes, starts, tour)
    return tour


@kernel
def _measure(roads: Roads, tour: np.ndarray, lengths: np.ndarray) -> None:
    for at, stop in enumerate(tour):
        lengths[at] = leg(roads, tour[at - 1] if at else 0, stop)
