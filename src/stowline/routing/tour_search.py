"""The TSP's search, as a walk that can be steered."""

import numpy as np

from stowline.core.rng import seeds, stream
from stowline.jit.decorators import int64, kernel
from stowline.jit.timer import clock
from stowline.routing import exact, free_ends, graphs, insertion, lin_kernighan, nearness
from stowline.routing.circuit import circuit_of
from stowline.routing.cities import Cities, Id
from stowline.routing.distances import missing_road_cost
from stowline.routing.graphs import Graph, distance
from stowline.routing.insertion import follow_links
from stowline.solving.local_search import (
    LocalSearch,
    OperatorSet,
    Segment,
    Setting,
    new_stats,
)

OPERATOR_SET = OperatorSet(
    lin_kernighan.OPERATORS, (30, 80, 200), Setting(0, 80, 1.0), hot=1.5, cold=0.05, warming=0.3
)


class TourSearch(LocalSearch):
    operator_set = OPERATOR_SET
    name = "lin-kernighan"

    def __init__(self, cities: Cities, seed: int, deadline: float):
        self.ids = cities.ids
        cities = free_ends.with_dummy_city(cities)
        self.cities = cities
        self.size = cities.size
        pool, slots = graphs.stack([cities]), np.zeros(1, np.int64)
        graphs.prepare(pool, slots)
        insertion.farthest_insertion(pool, slots)
        self.graph = graph = graphs.first_graph(pool)
        self.origin, self.ends = pool.origin[0], pool.ends[0].tolist()
        orders = [np.empty(self.size, np.int32)]
        follow_links(pool.plan, self.ends[0], orders[0])
        if cities.plan:
            orders.append(self.origin.argsort().astype(np.int32)[cities.positions(cities.plan)])
        stats, order = new_stats(), min(orders, key=lambda it: _length(graph, it))
        closing = _path(graph, order[[-1, 0]]) if cities.is_open else 0
        stats[0].current_cost = stats[0].best_cost = _length(graph, order) - closing
        self.state = circuit_of(order, stats, seeds(stream(seed, "walk"), 1))

        directed = cities.matrix is not None and not np.array_equal(cities.matrix, cities.matrix.T)
        ends, costs = nearness.candidates(graph, directed, deadline - clock())
        fixed = self.ends if cities.is_open else (-1, -1)
        mean = stats[0].best_cost / self.size or 1.0
        nearby = costs
        if cities.matrix is not None and np.isinf(cities.matrix).any():
            # The penalties for missing roads must not set the temperature.
            is_road = costs < missing_road_cost(cities.matrix)
            mean = costs.mean(where=is_road) if (is_road & (costs > 0)).any() else 1.0
            nearby = np.where(is_road, costs, mean)
        self.edges = lin_kernighan.Candidates(
            ends, costs, directed, fixed[0], fixed[1], 1e-9 * mean
        )
        # Clusters make the mean edge long, and ties make the median one 0.
        spread = np.ptp(nearby[0], axis=1) if directed else nearby[0, :, :4].mean(1)
        self.unit = max(float(np.median(spread)), 0.05 * mean)
        self.traits = (float(np.log(self.unit / mean).clip(-2, 2)), float(directed))

    def run(self, segment: Segment) -> None:
        setting = segment
        _, _, temperature, iterations, work = segment
        chain = np.zeros((lin_kernighan.DEPTH, 5), np.int64)
        arguments = (*setting[:2], temperature, float(iterations), work)
        lin_kernighan.iterate(self.graph, self.edges, self.state, chain, *arguments)

    def solution(self) -> list[Id]:
        order = np.roll(self.state.best, -int((self.state.best == self.ends[0]).argmax()))
        if self.cities.is_open and order[-1] != self.ends[1]:
            order = np.roll(order[::-1], 1)
        return free_ends.ids_in_order(self.ids, self.origin[order].tolist())


def short_tour(cities: Cities) -> list[int]:
    """For a caller with many small instances, whose ids are their positions. It repeats exactly."""
    if exact.is_tiny(cities, 0):
        return exact.held_karp(cities)
    walk = TourSearch(cities, 0, np.inf)
    walk.run(
        Segment.of(
            Setting(lin_kernighan.STRETCH, cities.size // 3, 1.0), 0.0, 2 * cities.size, np.inf
        )
    )
    return [int(it) for it in walk.solution()]


def _length(graph: Graph, order: np.ndarray) -> float:
    return _path(graph, np.append(order, order[0]))


@kernel
def _path(graph: Graph, order: np.ndarray) -> float:
    length = 0.0
    for at in range(1, len(order)):
        length += distance(graph, int64(order[at - 1]), int64(order[at]))
    return length
