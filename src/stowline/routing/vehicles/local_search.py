"""The ruin-and-recreate search as a `LocalSearch`, which annealing runs a segment at a time."""

import numpy as np

from stowline.core.rng import seeds, stream
from stowline.routing.cities import Id
from stowline.routing.vehicles import search
from stowline.routing.vehicles.encoding import Model
from stowline.routing.vehicles.problem_data import DEPOT
from stowline.routing.vehicles.savings import rank_pairs, savings
from stowline.routing.vehicles.search_state import SearchState, Workspace
from stowline.solving.local_search import LocalSearch, OperatorSet, Segment, Setting

# A strength is the mean number of clients that an iteration removes.
OPERATOR_SET = OperatorSet(
    operators=search.OPERATORS,
    strengths=(6, 10, 15),
    fixed=Setting(operator=search.OPERATORS.index("strings"), strength=10, heat=1.0),
    hot=2.0,
    cold=0.055,
    warming=0.05,
)


class RuinAndRecreate(LocalSearch):
    """A search from the savings routes, or from a given giant tour if that is no worse."""

    operator_set = OPERATOR_SET
    name = "ruin and recreate"
    state: SearchState

    def __init__(self, model: Model, seed: int, initial_tour: np.ndarray | None = None):
        data = model.data
        self.model = model
        self.size = data.num_locations
        self._pairs = rank_pairs(data)

        tours = [] if initial_tour is None else [initial_tour]
        tours.append(savings(data, np.arange(1, self.size), self._pairs))
        states = (self._initial_state(tour, seed) for tour in tours)
        self.state = min(states, key=lambda state: state.stats[0]["best_cost"])

        # Time windows make the landscape more rugged, which calls for a higher temperature.
        self.unit = self._mean_edge() * (2 if data.is_timed else 1)
        mean_route_size = self.size / max(1, self.state.counts[0]["num_routes"])
        self.traits = (float(np.log(min(mean_route_size, 100) / 10)), float(data.is_timed))

    def run(self, segment: Segment) -> None:
        """Iterate until the statistics reach either of the segment's totals."""
        data = self.model.data
        # Forks of a search run in several threads, so they must not share a workspace.
        search.run(data, self.state, Workspace.allocate(data), segment)

    def solution(self) -> list[list[Id]]:
        """Return the best routes. Clients that are unassigned get routes beyond the fleet."""
        best_next = self.state.best_next.tolist()
        tour = []
        # The nodes from `size` on are the routes' starts.
        for first in best_next[self.size :]:
            node = first
            while node != DEPOT:
                tour.append(node)
                node = best_next[node]
            if first != DEPOT:
                tour.append(DEPOT)
        visits = np.bincount(tour, minlength=self.size)
        unassigned = 1 + np.flatnonzero(visits[1:] == 0)
        if len(unassigned):
            tour += savings(self.model.data, unassigned, self._pairs).tolist()
        return self.model.routes(np.array(tour))

    def _initial_state(self, tour: np.ndarray, seed: int) -> SearchState:
        """Return the state of a search that starts from a giant tour."""
        # Seeded results depend on the name of the stream.
        state = SearchState.allocate(self.size, seeds(stream(seed, "walk"), 1))
        # A client that is late alone starts unassigned, until the search finds a way by others.
        is_late = self.model.is_late_alone(tour)
        late_clients = tour[is_late]
        state.unassigned[: len(late_clients)] = late_clients
        state.counts["num_unassigned"] = len(late_clients)
        # Such a client has a route of its own, so the DEPOT that follows it is left out too.
        ends_late_route = np.roll(is_late, 1)
        search.load_tour(self.model.data, state, tour[~(is_late | ends_late_route)])
        return state

    def _mean_edge(self) -> float:
        """Return the mean length of the current edges between clients, or else of all edges.

        Edges at the depot are long, and say little about what a move can gain.
        """
        clients = self.state.nodes[1 : self.size]
        edges = clients["distance_to_next"][clients["next"] != DEPOT]
        edges = edges[edges < self.model.missing_road_cost]
        if not edges.any():
            edges = self.state.nodes["distance_to_next"]
            edges = edges[edges < self.model.missing_road_cost]
        return float(edges.mean()) or 1.0
