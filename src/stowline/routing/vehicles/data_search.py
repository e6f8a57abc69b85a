"""The ruin-and-recreate search on `ProblemData` alone, a segment at a time."""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np

from stowline.core.results import Solution
from stowline.routing.vehicles import perturbation, search
from stowline.routing.vehicles.encoding import Route
from stowline.routing.vehicles.phases import Phases
from stowline.routing.vehicles.problem_data import DEPOT, ProblemData
from stowline.routing.vehicles.search_state import SearchState, Workspace
from stowline.solving.local_search import LocalSearch, OperatorSet, Segment, Setting

# A strength is the mean number of clients that an iteration removes.
OPERATOR_SET = OperatorSet(
    operators=perturbation.OPERATORS,
    strengths=(6, 10, 15),
    fixed=Setting(operator=perturbation.OPERATORS.index("strings"), strength=10, heat=1.0),
    hot=2.0,
    cold=0.055,
    warming=0.05,
)

# Where only one capacity counts, a narrower range of temperatures does better.
UNTIMED_OPERATOR_SET = OPERATOR_SET._replace(hot=1.6, cold=0.075)

UNIT_OF_INSERTIONS = 0.55  # Insertions leave longer legs than savings, which would mean more heat.

_MOVE_COUNTS = ("iterations", "work", "accepted", "improved")  # These are fields of the statistics.
_NO_START = search.Start(np.zeros(0, search.STEP), np.zeros(0, np.int64), 0.0)
_NO_ITERATIONS = Segment(0, 0, 0.0, 0.0, 0.0)


class DataSearch(LocalSearch):
    """A search that knows no ids. It needs a state from `state_of` to `begin` with."""

    operator_set = OPERATOR_SET
    name = "ruin and recreate"
    state: SearchState

    def __init__(self, data: ProblemData, has_savings: bool = False):
        self.data = data
        self.size = data.num_clients + 1
        self.has_savings = has_savings
        if has_savings and not data.is_timed:
            self.operator_set = UNTIMED_OPERATOR_SET

    def solution(self) -> Solution:
        """Return the best routes, in the kernels' numbers."""
        return self.best_routes(self.state)

    def run(self, segment: Segment) -> None:
        """Iterate until the statistics reach either of the segment's totals."""
        if self._phases.advance(self.state.totals[0], segment.progress):
            self._return_to_best()
        self._phases.apply(self.state.totals[0])
        # Forks of a search run in several threads, so they must not share a workspace.
        workspace = Workspace.allocate(self.state)
        search.run(self.data, self.state, workspace, _NO_START, segment)

    def fork(self) -> Self:
        """Return an independent copy of the search."""
        other = copy.copy(self)
        other.state = copy.deepcopy(self.state)
        other._phases = copy.copy(self._phases)
        return other

    def begin(self, state: SearchState) -> None:
        """Make a state the search's first, and take the scale of the temperatures from it."""
        data = self.data
        self.state = state
        # Time windows make the landscape more rugged, which calls for a higher temperature.
        self.unit = self._mean_leg() * (2 if data.is_timed else 1)
        if not self.has_savings:
            self.unit *= UNIT_OF_INSERTIONS
        self._phases = Phases(data, self.unit, state.totals[0]["best_weight"])
        mean_route_size = self.size / max(1, state.totals[0]["num_routes"])
        self.traits = (float(np.log(min(mean_route_size, 100) / 10)), float(data.is_timed))

    def state_of(
        self, routes: Sequence[Route], streams: np.ndarray, credit: float = 0.0
    ) -> SearchState:
        """Return the state of a search that starts from some routes, with the other jobs added."""
        data = self.data
        steps = []
        for route in routes:
            steps.append((DEPOT, route.vehicle_type, True))
            for stop in route.stops:
                steps.append((stop, 0, False) if stop > 0 else (DEPOT, -1 - stop, False))
        clients = data.clients
        jobs = np.lexsort((-clients["from_depot"], -clients["weight"]))
        jobs = jobs[(clients["weight"] + clients["prize"])[jobs] > 0]
        state = SearchState.allocate(data, streams)
        start = search.Start(np.array(steps, search.STEP), jobs, credit)
        search.run(data, state, Workspace.allocate(state), start, _NO_ITERATIONS)
        for name in _MOVE_COUNTS:
            state.stats[name] = 0
        return state

    def _return_to_best(self) -> None:
        """Make the best solution the current one."""
        state = self.state_of(self.best_routes(self.state), self.state.streams)
        for name in _MOVE_COUNTS:
            state.stats[name] = self.state.stats[name]
        self.state = state

    def best_routes(self, state: SearchState) -> list[Route]:
        """Return the routes of the best solution that a state has had."""
        data = self.data
        following = state.best["next"].tolist()
        labels = state.best["label"].tolist()
        routes = []
        for start in range(data.first_route, state.totals[0]["end_of_routes"]):
            stops = []
            node = following[start]
            while node != DEPOT:
                stops.append(node if node <= data.num_clients else -1 - labels[node])
                node = following[node]
            if stops:
                routes.append(Route(labels[start], stops))
        return routes

    def leg_costs(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the costs of the current routes' legs, and the mask of those between stops."""
        solution = self.state.solution
        legs = solution.nodes[solution.routes["num_clients"][solution.nodes["route"]] > 0]
        types = solution.nodes["label"][legs["route"]]
        costs = self.data.vehicle_types["cost_scale"][types] * legs["length"]
        return costs, (legs["next"] != DEPOT) & (legs["previous"] != DEPOT)

    def _mean_leg(self) -> float:
        """Return the mean cost of the current legs between stops, or else of all legs.

        Legs at a depot are long, and say little about what a move can gain.
        """
        costs, is_inner = self.leg_costs()
        for sample in (costs[is_inner], costs):
            if sample.any():
                return float(sample.mean())
        return self.data.unassigned_penalty / 40


def rank_of_best(state: SearchState) -> tuple[float, float]:
    """Return a key by which states sort from the one with the best solution on."""
    return state.totals[0]["best_weight"], state.totals[0]["best_cost"]
