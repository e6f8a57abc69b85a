"""Iterated Lin–Kernighan search as a `LocalSearch`, which can be annealed and steered.

This module prepares an instance and reads out the answer. The search is in `iterated_search`, and
its moves are in `lin_kernighan`.
"""

from collections.abc import Sequence

import numpy as np

from stowline.core.rng import seeds, stream
from stowline.jit.decorators import int64, kernel
from stowline.jit.timer import clock
from stowline.routing import clusters, exact, free_ends, graphs, insertion
from stowline.routing.array_tour import ArrayTour
from stowline.routing.candidates import Candidates, candidate_lists
from stowline.routing.cities import Cities, Id
from stowline.routing.distances import longest_road
from stowline.routing.graphs import FORWARD, NO_CITY, Graph, Graphs, distance
from stowline.routing.insertion import Parents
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
PRECISION = 4e-15  # So is a gain below this share of the longest edge.
MERGED_SHARES = (0.1, 0.85)  # The order of the clusters gets between these shares of the time.


class TourSearch(LocalSearch):
    """A search that starts from farthest insertion, or from the user's tour if that is shorter."""

    operator_set = OPERATOR_SET
    name = "lin-kernighan"
    candidates: Candidates

    def __init__(self, cities: Cities, seed: int, deadline: float):
        self.given = cities
        self.ids = cities.ids
        self.cities = free_ends.with_dummy_city(cities)
        self.size = self.cities.size
        self.longest_road = np.inf if cities.matrix is None else longest_road(cities.matrix)
        batch, parents = clusters.inserted(self.cities)
        self.graph = graphs.first_graph(batch)
        self.first_city, self.last_city = batch.ends[0].tolist()

        order = self._initial_order(batch)
        cost = self._cost(order)
        stats = new_stats()
        stats["current_cost"] = cost
        stats["best_cost"] = cost
        self.state = ArrayTour.from_order(order, stats, seeds(stream(seed, "walk"), 1))
        self._find_clusters(parents)
        # Where only the order of the clusters counts, choosing candidates well would waste time.
        seconds = 0.0 if self.merged_share == MERGED_SHARES[-1] else deadline - clock()
        self._choose_candidates(cost, seconds)

    def expand(self, solution: Sequence[int]) -> None:
        """Go on with the clusters in this order, unless that makes the tour clearly longer."""
        assert self.clusters is not None
        rank = np.argsort(solution)[self.clusters.cluster_of]
        rank = np.append(rank, len(solution))[self.graph.origin]  # A dummy city comes last.
        has_new_ends = self.given.has_free_end and self.size == self.given.size
        if has_new_ends:
            self._free_ends_at(rank)
        if self.cities.is_open:
            rank[self.first_city] = -1
            rank[self.last_city] = self.size
        present = self.state.order
        order = present[rank[present].argsort(kind="stable")]
        cost = self._cost(order)
        # A cluster may now be entered from its far side, which the search soon mends.
        slack = 0.0 if self.given.plan else len(solution) * self.clusters.radius
        if cost > self.stats.current_cost + slack and not has_new_ends:
            return
        stats = self.state.stats
        stats["current_cost"] = cost
        state = ArrayTour.from_order(order, stats, self.state.streams)
        if cost < self.stats.best_cost or has_new_ends:
            stats["best_cost"] = cost
        else:
            state.best[:] = present
        self.state = state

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
        built = np.empty(self.size, np.int32)
        insertion.follow_links(batch.plan, self.first_city, built)
        if not self.cities.plan:
            return built
        graph_number = self.graph.origin.argsort().astype(np.int32)
        given = graph_number[self.cities.positions(self.cities.plan)]
        return min(built, given, key=lambda order: _tour_length(self.graph, order))

    def _cost(self, order: np.ndarray) -> float:
        """Return the length of a route, which lists the cities from the first on if it is open."""
        order = order.astype(np.int32)
        return (_path_length if self.cities.is_open else _tour_length)(self.graph, order)

    def _find_clusters(self, parents: Parents) -> None:
        """Set the `clusters`, and if there are any, the instance that merges each into one city."""
        cities = self.given
        if self.size > cities.size:
            # Every city lies beside the dummy city, which hides the gaps.
            _, parents = clusters.inserted(free_ends.with_farthest_ends(cities))
        self.clusters = clusters.find_clusters(parents, self.longest_road)
        if self.clusters is not None:
            self.merged = clusters.merged(cities, self.clusters)
            self.merged_share = float(np.clip(self.clusters.outer_share, *MERGED_SHARES))

    def _free_ends_at(self, rank: np.ndarray) -> None:
        """Move the free ends of a route without a dummy city to the first and last in rank."""
        if self.given.start is None:
            self.first_city = int(rank.argmin())
        if self.given.end is None:
            self.last_city = int(rank.argmax())
        self.candidates = self.candidates._replace(fixed_edge=(self.first_city, self.last_city))

    def _choose_candidates(self, initial_cost: float, seconds: float) -> None:
        """Set the candidate edges, and the `unit` and `traits` that follow from their costs."""
        matrix = self.cities.matrix
        is_directed = matrix is not None and not np.array_equal(matrix, matrix.T)
        cities, costs = candidate_lists(self.graph, is_directed, seconds)
        mean_edge = initial_cost / self.size or 1.0
        road_costs = costs
        if matrix is not None and matrix.max() > self.longest_road:
            # The penalties for missing roads must not set the temperature.
            is_road = costs <= self.longest_road
            mean_edge = costs.mean(where=is_road) if (is_road & (costs > 0)).any() else 1.0
            road_costs = np.where(is_road, costs, mean_edge)

        fixed_edge = (NO_CITY, NO_CITY)
        if self.cities.is_open:
            fixed_edge = (self.first_city, self.last_city)
        rounding_error = PRECISION * float(self.graph.matrix.max(initial=0))
        tolerance = max(RELATIVE_TOLERANCE * mean_edge, rounding_error)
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
