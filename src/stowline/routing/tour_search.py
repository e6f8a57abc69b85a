"""Iterated Lin–Kernighan search as a `LocalSearch`, which can be annealed and steered.

This module prepares an instance and reads out the answer. The search is in `iterated_search`, and
its moves are in `lin_kernighan`.
"""

import numpy as np

from stowline.core.rng import seeds, stream
from stowline.jit.decorators import int64, kernel
from stowline.jit.timer import clock
from stowline.routing import exact, free_ends, graphs, insertion
from stowline.routing.array_tour import ArrayTour
from stowline.routing.candidates import Candidates, candidate_lists
from stowline.routing.cities import Cities, Id
from stowline.routing.distances import missing_road_cost
from stowline.routing.graphs import FORWARD, NO_CITY, Graph, Graphs, distance
from stowline.routing.iterated_search import KICK_NAMES, Kick, run_segment
from stowline.routing.lin_kernighan import MAX_DEPTH, STEP, SearchContext
from stowline.solving.local_search import LocalSearch, OperatorSet, Segment, Setting, new_stats

OPERATOR_SET = OperatorSet(
    operators=KICK_NAMES,
    strengths=(30, 80, 200),
    fixed=Setting(operator=Kick.ALONG_TOUR.value, strength=80, heat=1.0),
    hot=1.5,
    cold=0.05,
    warming=0.3,
)
RELATIVE_TOLERANCE = 1e-9  # A gain below this share of the mean edge is a rounding error.


class TourSearch(LocalSearch):
    """A search that starts from farthest insertion, or from the user's tour if that is shorter."""

    operator_set = OPERATOR_SET
    name = "lin-kernighan"

    def __init__(self, cities: Cities, seed: int, deadline: float):
        self.ids = cities.ids
        self.cities = free_ends.with_dummy_city(cities)
        self.size = self.cities.size
        batch = graphs.stack([self.cities])
        graphs.prepare(batch, np.zeros(1, np.int64))
        self.graph = graphs.first_graph(batch)
        self.first_city, self.last_city = batch.ends[0].tolist()

        order = self._initial_order(batch)
        cost = _tour_length(self.graph, order)
        if self.cities.is_open:
            cost -= _path_length(self.graph, order[[-1, 0]])
        stats = new_stats()
        stats["current_cost"] = cost
        stats["best_cost"] = cost
        self.state = ArrayTour.from_order(order, stats, seeds(stream(seed, "walk"), 1))
        self._choose_candidates(cost, deadline)

    def run(self, segment: Segment) -> None:
        """Go on until the statistics reach either of the segment's totals."""
        chain = np.zeros(MAX_DEPTH, STEP)
        run_segment(SearchContext(self.graph, self.candidates, self.state, chain), segment)

    def solution(self) -> list[Id]:
        """Return the ids of the best tour so far, from its first city on."""
        best = self.state.best
        order = np.roll(best, -int((best == self.first_city).argmax()))
        if self.cities.is_open and order[-1] != self.last_city:
            # With symmetric distances, the search may have turned the route round.
            order = np.roll(order[::-1], 1)
        return free_ends.ids_in_order(self.ids, self.graph.origin[order].tolist())

    def _initial_order(self, batch: Graphs) -> np.ndarray:
        """Return the tour to start from, in the graph's numbering."""
        insertion.farthest_insertion(batch, np.zeros(1, np.int64))
        built = np.empty(self.size, np.int32)
        insertion.follow_links(batch.plan, self.first_city, built)
        if not self.cities.plan:
            return built
        graph_number = self.graph.origin.argsort().astype(np.int32)
        given = graph_number[self.cities.positions(self.cities.plan)]
        return min(built, given, key=lambda order: _tour_length(self.graph, order))

    def _choose_candidates(self, initial_cost: float, deadline: float) -> None:
        """Set the candidate edges, and the `unit` and `traits` that follow from their costs."""
        matrix = self.cities.matrix
        is_directed = matrix is not None and not np.array_equal(matrix, matrix.T)
        cities, costs = candidate_lists(self.graph, is_directed, deadline - clock())
        mean_edge = initial_cost / self.size or 1.0
        road_costs = costs
        if matrix is not None and np.isinf(matrix).any():
            # The penalties for missing roads must not set the temperature.
            is_road = costs < missing_road_cost(matrix)
            mean_edge = costs.mean(where=is_road) if (is_road & (costs > 0)).any() else 1.0
            road_costs = np.where(is_road, costs, mean_edge)

        fixed_edge = (NO_CITY, NO_CITY)
        if self.cities.is_open:
            fixed_edge = (self.first_city, self.last_city)
        tolerance = RELATIVE_TOLERANCE * mean_edge
        self.candidates = Candidates(cities, costs, is_directed, fixed_edge, tolerance)
        self.unit = _typical_change(road_costs[FORWARD], mean_edge, is_directed)
        self.traits = (float(np.log(self.unit / mean_edge).clip(-2, 2)), float(is_directed))


def short_tour(cities: Cities) -> list[int]:
    """Return a short tour quickly, and the same one each time. The ids must be positions."""
    if exact.is_tiny(cities, 0):
        return exact.held_karp(cities)
    search = TourSearch(cities, seed=0, deadline=np.inf)
    setting = Setting(operator=Kick.ALONG_TOUR, strength=cities.size // 3, heat=1.0)
    search.run(Segment.of(setting, temperature=0.0, iterations=2 * cities.size, work=np.inf))
    return [int(city) for city in search.solution()]


def _typical_change(costs: np.ndarray, mean_edge: float, is_directed: bool) -> float:
    """Return a typical small change in length, given the costs of (cities, candidates)."""
    changes = np.ptp(costs, axis=1) if is_directed else costs[:, :4].mean(1)
    # Clusters make the mean edge long, and ties make the median 0, so neither serves alone.
    return max(float(np.median(changes)), 0.05 * mean_edge)


def _tour_length(graph: Graph, order: np.ndarray) -> float:
    return _path_length(graph, np.append(order, order[0]))


@kernel
def _path_length(graph: Graph, order: np.ndarray) -> float:
    length = 0.0
    for position in range(1, len(order)):
        length += distance(graph, int64(order[position - 1]), int64(order[position]))
    return length
