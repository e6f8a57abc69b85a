"""The routing search, as a walk that can be steered."""

import numpy as np

from stowline.core.rng import seeds, stream
from stowline.problems.vrp import ruin
from stowline.problems.vrp.instance import Customers
from stowline.problems.vrp.routes import EDGE, blank_routes
from stowline.problems.vrp.rules import Routing
from stowline.routing.cities import Id
from stowline.solving.local_search import (
    LocalSearch,
    OperatorSet,
    Segment,
    Setting,
    new_stats,
)

OPERATOR_SET = OperatorSet(
    ruin.OPERATORS, (6, 10, 15), Setting(1, 10, 1.0), hot=2.0, cold=0.055, warming=0.05
)


class RouteSearch(LocalSearch):
    operator_set = OPERATOR_SET
    name = "ruin and recreate"
    state: ruin.Plan

    def __init__(self, customers: Customers, seed: int, deadline: float):
        self.prepared = prepared = Routing(customers)
        roads, self.size = prepared.roads, customers.size
        tours = [prepared.build("savings", np.arange(1, self.size))]
        if customers.plan:
            stops = [it for route in customers.plan for it in (*route, prepared.ids[0])]
            tours.insert(0, prepared.number[customers.places.positions(stops)])
        self.state = min(
            (self._load(it, seed) for it in tours), key=lambda it: it.stats[0].best_cost
        )
        # Edges between customers: those to the depot say nothing about what a move can gain.
        inner = self.state.marks[1 : self.size, EDGE][self.state.links[1 : self.size, 0] > 0]
        inner = inner[inner < prepared.missing_road]
        inner = inner if inner.any() else self.state.marks[:, EDGE]
        inner = inner[inner < prepared.missing_road]
        self.unit = (float(inner.mean()) or 1.0) * (
            2 if roads.timed else 1
        )  # windows make it rugged
        length = self.size / max(1, self.state.counters[ruin.USED])
        self.traits = (float(np.log(min(length, 100) / 10)), float(roads.timed))

    def run(self, segment: Segment) -> None:
        setting = segment
        _, _, temperature, iterations, work = segment
        roads, arguments = self.prepared.roads, (*setting[:2], temperature, float(iterations), work)
        ruin.iterate(
            roads, self.state, ruin.blank_scratch(roads), self.prepared.penalty, *arguments
        )

    def solution(self) -> list[list[Id]]:
        """Customers that are still aside get routes of their own, beyond the fleet."""
        after, tour = self.state.best.tolist(), []
        for node in filter(None, after[self.size :]):
            while node:
                tour.append(node)
                node = after[node]
            tour.append(0)
        aside = np.flatnonzero(np.bincount(tour, minlength=self.size)[1:] == 0) + 1
        extra = self.prepared.build("savings", aside).tolist() if len(aside) else []
        return self.prepared.routes(np.array(tour + extra))

    def _load(self, tour: np.ndarray, seed: int) -> ruin.Plan:
        size, streams = self.size, seeds(stream(seed, "walk"), 1)
        aside, failures = np.zeros((2, size + 1), np.int64)
        best, counters = np.zeros(2 * size, np.uint32), np.zeros(3, np.int64)
        links, marks = blank_routes(size)
        plan = ruin.Plan(links, marks, best, aside, failures, counters, new_stats(), streams)
        # A customer who is late alone waits aside, until the search finds a way by others.
        is_late = self.prepared.is_late_alone(tour)
        aside[: is_late.sum()] = tour[is_late]
        counters[ruin.ASIDE] = is_late.sum()
        on_time = tour[~(is_late | np.roll(is_late, 1))]
        ruin.load(self.prepared.roads, plan, on_time, self.prepared.penalty)
        return plan
