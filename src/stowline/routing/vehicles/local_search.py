"""The ruin-and-recreate search as a `LocalSearch`, which annealing runs a segment at a time."""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np

from stowline.core.rng import seeds, stream
from stowline.routing.cities import Id
from stowline.routing.vehicles import merging, perturbation, search
from stowline.routing.vehicles.check import seconds_to_check
from stowline.routing.vehicles.encoding import Encoding, Route, routes_of_tour
from stowline.routing.vehicles.model import Routes, RoutingModel
from stowline.routing.vehicles.phases import Phases
from stowline.routing.vehicles.problem_data import DEPOT
from stowline.routing.vehicles.replanning import remaining
from stowline.routing.vehicles.savings import rank_pairs, savings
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
CROWDED_RATIO = 3  # Clients may stand in crowds if the mean leg is this many times the median.

_EFFORT = ("iterations", "work", "accepted", "improved")  # These statistics count the moves.
_NO_START = search.Start(np.zeros(0, search.STEP), np.zeros(0, np.int64), 0.0)
_NO_ITERATIONS = Segment(0, 0, 0.0, 0.0, 0.0)


class RuinAndRecreate(LocalSearch):
    """A search from a quick solution, or from the model's own plan if that is no worse."""

    operator_set = OPERATOR_SET
    name = "ruin and recreate"
    merged_share = 0.5
    merged_effort = 30
    state: SearchState

    def __init__(self, model: RoutingModel, seed: int):
        self._remaining = remaining(model)
        self.encoding = Encoding(self._remaining.model)
        data = self.encoding.data
        self.size = data.num_clients + 1
        self._has_savings = self.encoding.is_plain and data.clients["weight"][1:].all()
        if self._has_savings and not data.is_timed:
            self.operator_set = UNTIMED_OPERATOR_SET
        starts = [self.encoding.encode(self._remaining.model.plan)] if model.plan else []
        starts.append(self._quick_routes())
        # Seeded results depend on the name of the stream.
        states = [self._state_of(start, seeds(stream(seed, "walk"), 1)) for start in starts]
        self._first_state = min(states, key=_rank_of_best)
        if data.has_optional and not model.plan:
            # The search drops jobs that do not pay more easily than it finds routes that do.
            self._begin(self._state_of([], self._first_state.streams, credit=np.inf))
        else:
            self._begin(self._first_state)
        if data.is_timed or not self.encoding.is_plain:
            num_served = int(self.state.solution.routes["num_clients"].sum())
            self.closing_seconds = seconds_to_check(model, num_served)
        costs, _ = self._legs()
        is_crowded = len(costs) > 0 and costs.mean() > CROWDED_RATIO * np.median(costs)
        self._merged = merging.merge(self.encoding) if is_crowded else None
        self.merged = self._merged.model if self._merged else None

    def expand(self, solution: Routes) -> None:
        """Go on from a solution of the merged model, unless the present one is better."""
        assert self._merged is not None
        routes = self.encoding.encode(self._merged.expand(solution))
        expanded = self._state_of(routes, self.state.streams)
        self._begin(min(expanded, self.state, key=_rank_of_best))

    def run(self, segment: Segment) -> None:
        """Iterate until the statistics reach either of the segment's totals."""
        if self._phases.advance(self.state.totals[0], segment.progress):
            self._return_to_best()
        self._phases.apply(self.state.totals[0])
        # Forks of a search run in several threads, so they must not share a workspace.
        workspace = Workspace.allocate(self.state)
        search.run(self.encoding.data, self.state, workspace, _NO_START, segment)

    def fork(self) -> Self:
        """Return an independent copy of the search."""
        other = copy.copy(self)
        other.state = copy.deepcopy(self.state)
        other._phases = copy.copy(self._phases)
        return other

    def solution(self) -> list[list[Id]]:
        """Return the best routes, which leave out the jobs that do not fit."""
        state = min(self.state, self._first_state, key=_rank_of_best)
        return self._remaining.whole(self.encoding.decode(self._best_routes(state)))

    def _begin(self, state: SearchState) -> None:
        """Make a state the search's first, and take the scale of the temperatures from it."""
        data = self.encoding.data
        self.state = state
        # Time windows make the landscape more rugged, which calls for a higher temperature.
        self.unit = self._mean_leg() * (2 if data.is_timed else 1)
        if not self._has_savings:
            self.unit *= UNIT_OF_INSERTIONS
        self._phases = Phases(data, self.unit, state.totals[0]["best_weight"])
        mean_route_size = self.size / max(1, state.totals[0]["num_routes"])
        self.traits = (float(np.log(min(mean_route_size, 100) / 10)), float(data.is_timed))

    def _quick_routes(self) -> list[Route]:
        """Return the savings routes where they apply. Elsewhere, all jobs are inserted in turn."""
        data = self.encoding.plain_data
        if not self._has_savings:
            return []
        tour = savings(data, np.arange(1, self.size), rank_pairs(data))
        return list(routes_of_tour(tour))

    def _state_of(
        self, routes: Sequence[Route], streams: np.ndarray, credit: float = 0.0
    ) -> SearchState:
        """Return the state of a search that starts from some routes, with the other jobs added."""
        data = self.encoding.data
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
        for name in _EFFORT:
            state.stats[name] = 0
        return state

    def _return_to_best(self) -> None:
        """Make the best solution the current one."""
        state = self._state_of(self._best_routes(self.state), self.state.streams)
        for name in _EFFORT:
            state.stats[name] = self.state.stats[name]
        self.state = state

    def _best_routes(self, state: SearchState) -> list[Route]:
        data = self.encoding.data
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

    def _legs(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the costs of the current routes' legs, and the mask of those between stops."""
        solution = self.state.solution
        legs = solution.nodes[solution.routes["num_clients"][solution.nodes["route"]] > 0]
        types = solution.nodes["label"][legs["route"]]
        costs = self.encoding.data.vehicle_types["cost_scale"][types] * legs["length"]
        return costs, (legs["next"] != DEPOT) & (legs["previous"] != DEPOT)

    def _mean_leg(self) -> float:
        """Return the mean cost of the current legs between stops, or else of all legs.

        Legs at a depot are long, and say little about what a move can gain.
        """
        costs, is_inner = self._legs()
        for sample in (costs[is_inner], costs):
            if sample.any():
                return float(sample.mean())
        return self.encoding.data.unassigned_penalty / 40


def _rank_of_best(state: SearchState) -> tuple[float, float]:
    return state.totals[0]["best_weight"], state.totals[0]["best_cost"]
