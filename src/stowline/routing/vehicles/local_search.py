"""The ruin-and-recreate search on a `RoutingModel`, from its first solution to its answer."""

import numpy as np

from stowline.core.rng import seeds, stream
from stowline.routing.cities import Id
from stowline.routing.vehicles import merging
from stowline.routing.vehicles.check import seconds_to_check
from stowline.routing.vehicles.data_search import DataSearch, rank_of_best
from stowline.routing.vehicles.encoding import Encoding, Route, routes_of_tour
from stowline.routing.vehicles.model import Routes, RoutingModel
from stowline.routing.vehicles.replanning import remaining
from stowline.routing.vehicles.savings import rank_pairs, savings

CROWDED_RATIO = 3  # Clients may stand in crowds if the mean leg is this many times the median.


class RuinAndRecreate(DataSearch):
    """A search from a quick solution, or from the model's own plan if that is no worse."""

    merged_share = 0.5
    merged_effort = 30

    def __init__(self, model: RoutingModel, seed: int):
        self._remaining = remaining(model)
        self.encoding = Encoding(self._remaining.model)
        data = self.encoding.data
        are_all_required = bool(data.clients["weight"][1:].all())
        super().__init__(data, self.encoding.is_plain and are_all_required)
        starts = [self.encoding.encode(self._remaining.model.plan)] if model.plan else []
        starts.append(self._quick_routes())
        # Seeded results depend on the name of the stream.
        states = [self.state_of(start, seeds(stream(seed, "walk"), 1)) for start in starts]
        self._first_state = min(states, key=rank_of_best)
        if data.has_optional and not model.plan:
            # The search drops jobs that do not pay more easily than it finds routes that do.
            self.begin(self.state_of([], self._first_state.streams, credit=np.inf))
        else:
            self.begin(self._first_state)
        if data.is_timed or not self.encoding.is_plain:
            num_served = int(self.state.solution.routes["num_clients"].sum())
            self.closing_seconds = seconds_to_check(model, num_served)
        costs, _ = self.leg_costs()
        is_crowded = len(costs) > 0 and costs.mean() > CROWDED_RATIO * np.median(costs)
        self._merged = merging.merge(self.encoding) if is_crowded else None
        self.merged = self._merged.model if self._merged else None

    def expand(self, solution: Routes) -> None:
        """Go on from a solution of the merged model, unless the present one is better."""
        assert self._merged is not None
        routes = self.encoding.encode(self._merged.expand(solution))
        expanded = self.state_of(routes, self.state.streams)
        self.begin(min(expanded, self.state, key=rank_of_best))

    def solution(self) -> list[list[Id]]:
        """Return the best routes, which leave out the jobs that do not fit."""
        state = min(self.state, self._first_state, key=rank_of_best)
        return self._remaining.whole(self.encoding.decode(self.best_routes(state)))

    def _quick_routes(self) -> list[Route]:
        """Return the savings routes where they apply. Elsewhere, all jobs are inserted in turn."""
        data = self.encoding.plain_data
        if not self.has_savings:
            return []
        tour = savings(data, np.arange(1, self.size), rank_pairs(data))
        return list(routes_of_tour(tour))
