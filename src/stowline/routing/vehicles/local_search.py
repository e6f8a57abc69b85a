"""The ruin-and-recreate search as a `LocalSearch`, which annealing runs a segment at a time."""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np

from stowline.core.rng import seeds, stream
from stowline.routing.cities import Id
from stowline.routing.vehicles import search
from stowline.routing.vehicles.encoding import Encoding, Route, routes_of_tour
from stowline.routing.vehicles.model import RoutingModel
from stowline.routing.vehicles.replanning import remaining
from stowline.routing.vehicles.problem_data import DEPOT
from stowline.routing.vehicles.savings import rank_pairs, savings
from stowline.routing.vehicles.search_state import TUNING as P, SearchState, Workspace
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
P[:24] = [24, .3, 3, .1, .03, .02, 12, .5, 2, 25, .01, .2, .05, .5, .05, .001, 1, 0, 0, 1, 1, .7, 0, 0]

_NO_START = search.Start(np.zeros(0, search.STEP), np.zeros(0, np.int64))
_NO_ITERATIONS = Segment(0, 0, 0.0, 0.0, 0.0)


class RuinAndRecreate(LocalSearch):
    """A search from a quick solution, or from the best of some given ones if that is no worse."""

    operator_set = OPERATOR_SET
    name = "ruin and recreate"
    state: SearchState

    def __init__(self, model: RoutingModel, seed: int):
        self._remaining = remaining(model)
        self.encoding = encoding = Encoding(self._remaining.model)
        data = encoding.data
        self.size = data.num_clients + 1
        starts = [encoding.encode(encoding.model.plan)] if model.plan else []
        starts.append(self._quick_routes())
        # Seeded results depend on the name of the stream.
        states = (self._state_of(start, seeds(stream(seed, "walk"), 1)) for start in starts)
        self.state = min(states, key=_rank_of_best)
        self._is_ejecting = True
        self._last_gain = (0.0, self.state.totals[0]["best_weight"])

        # Time windows make the landscape more rugged, which calls for a higher temperature.
        self.unit = self._mean_leg() * (2 if data.is_timed else 1) * P[19]
        mean_route_size = self.size / max(1, self.state.totals[0]["num_routes"])
        self.traits = (float(np.log(min(mean_route_size, 100) / 10)), float(data.is_timed))

    def run(self, segment: Segment) -> None:
        """Iterate until the statistics reach either of the segment's totals."""
        self._plan_ejections(segment.progress)
        self._plan_penalty(segment.progress)
        segment = segment._replace(temperature=segment.temperature * P[20] ** segment.progress)
        # Forks of a search run in several threads, so they must not share a workspace.
        workspace = Workspace.allocate(self.state)
        search.run(self.encoding.data, self.state, workspace, _NO_START, segment)

    def fork(self) -> Self:
        """Return an independent copy of the search."""
        other = copy.copy(self)
        other.state = copy.deepcopy(self.state)
        return other

    def solution(self) -> list[list[Id]]:
        """Return the best routes, which leave out the jobs that do not fit."""
        return self._remaining.whole(self.encoding.decode(self._best_routes()))

    def _best_routes(self) -> list[Route]:
        data = self.encoding.data
        following = self.state.best["next"].tolist()
        labels = self.state.best["label"].tolist()
        routes = []
        for start in range(data.first_route, self.state.totals[0]["end_of_routes"]):
            stops = []
            node = following[start]
            while node != DEPOT:
                stops.append(node if node <= data.num_clients else -1 - labels[node])
                node = following[node]
            if stops:
                routes.append(Route(labels[start], stops))
        return routes

    def _quick_routes(self) -> list[Route]:
        """Return the savings routes where they apply. Elsewhere, all jobs are inserted in turn."""
        data = self.encoding.plain_data
        if not self.encoding.is_plain or not data.clients["weight"][1:].all():
            return []
        tour = savings(data, np.arange(1, self.size), rank_pairs(data))
        return list(routes_of_tour(tour))

    def _state_of(self, routes: Sequence[Route], streams: np.ndarray) -> SearchState:
        """Return the state of a search that starts from some routes, with the other jobs added."""
        data = self.encoding.data
        rows = []
        for route in routes:
            rows.append((DEPOT, route.vehicle_type, True))
            rows += [(stop, 0, False) if stop > 0 else (DEPOT, ~stop, False) for stop in route.stops]
        clients = data.clients
        jobs = np.lexsort((-clients["from_depot"], -clients["weight"]))
        jobs = jobs[(clients["weight"] + clients["prize"])[jobs] > 0]
        state = SearchState.allocate(data, streams)
        start = search.Start(np.array(rows, search.STEP), jobs)
        search.run(data, state, Workspace.allocate(state), start, _NO_ITERATIONS)
        best_cost = state.stats[0]["best_cost"]
        state.stats[:] = (state.stats[0]["current_cost"], best_cost, 0, 0, 0, 0)
        return state

    def _return_to_best(self) -> None:
        """Make the best solution the current one."""
        state = self._state_of(self._best_routes(), self.state.streams)
        for name in ("iterations", "work", "accepted", "improved"):
            state.stats[name] = self.state.stats[name]
        self.state = state

    def _plan_ejections(self, progress: float) -> None:
        totals = self.state.totals[0]
        since, weight = self._last_gain
        if totals["best_weight"] < weight:
            since = progress
            self._last_gain = (since, totals["best_weight"])
        is_ejecting = self._is_ejecting and progress < min(0.8, max(0.25, 2 * since))
        if self._is_ejecting and not is_ejecting and totals["best_weight"] > 0:
            self._return_to_best()
        self._is_ejecting = is_ejecting
        self.state.totals["allows_off_road"] = is_ejecting or totals["best_weight"] == 0
        self.state.totals["ejection_rate"] = 0.5 if is_ejecting else 0.0

    def _plan_penalty(self, progress: float) -> None:
        data = self.encoding.data
        totals = self.state.totals[0]
        if not P[18] or totals["weight"] > 0 or (data.extras and data.extras.minds_loads):
            return
        if totals["penalty"] == np.inf:
            totals["penalty"] = P[18] * self.unit / (data.clients["demand"].mean() or 1)
        totals["allowed_overloaded"] = P[22] * totals["num_routes"] * max(0, 1 - progress / P[21])

    def _mean_leg(self) -> float:
        """Return the mean cost of the current legs between clients, or else of all legs.

        Legs at a depot are long, and say little about what a move can gain.
        """
        data = self.encoding.data
        nodes = self.state.solution.nodes
        legs = nodes[nodes["route"] > 0]
        scales = data.vehicle_types["cost_scale"][nodes["label"][legs["route"]]]
        is_road = legs["length"] < self.encoding.legs.missing_road_cost
        costs = (scales * legs["length"])[is_road]
        is_inner = ((legs["next"] != DEPOT) & (legs["previous"] != DEPOT))[is_road]
        for sample in (costs[is_inner], costs):
            if sample.any():
                return float(sample.mean())
        return data.unassigned_penalty / 40


def _rank_of_best(state: SearchState) -> tuple[float, float]:
    return state.totals[0]["best_weight"], state.totals[0]["best_cost"]
