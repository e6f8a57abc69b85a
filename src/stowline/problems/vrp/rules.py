"""The constructive rules of vehicle routing, by the names that users know."""

import numpy as np

from stowline.core.env import Agent
from stowline.policy.networks import prior_rule
from stowline.problems.vrp.instance import Customers, RuleName, VrpSettings
from stowline.problems.vrp.kernels import tours, user_rules
from stowline.problems.vrp.model import build_model
from stowline.routing.replanning import ItemData
from stowline.routing.vehicles import construction, savings

# A baseline is an episode with one round and one heuristic to choose from.
_BASELINES: tuple[RuleName, ...] = ("savings", "sweep", "nearest", "regret")
RULES: dict[str, Agent] = {
    name: Agent(name, prior_rule, VrpSettings(heuristics=(name,), rounds=1)) for name in _BASELINES
}
RULES["look-ahead"] = Agent("look-ahead", prior_rule, VrpSettings())

_SAVINGS_SHAPES = {"savings": 1.0, "savings-0.6": 0.6, "savings-1.4": 1.4, "savings-1.8": 1.8}
_HEURISTICS = {
    "sweep": construction.sweep,
    "nearest": construction.nearest_neighbour,
    "regret": construction.regret_insertion,
}


class RoutePlanner:
    """The `Planner` of one instance. It routes any subset of the clients by any rule."""

    problem = "vrp"
    fields = user_rules.FIELDS

    def __init__(self, customers: Customers):
        self.model = build_model(customers)
        data = self.model.data
        self.size = data.num_locations
        self.fleet = data.num_vehicles
        self.penalty = data.unassigned_penalty
        self.timed = data.is_timed
        from_depot = data.locations["from_depot"]
        round_trip = from_depot + data.locations["to_depot"]
        load = data.locations["demand"] / data.capacity
        self.item_data = ItemData(round_trip * load, load, from_depot)
        self._savings_pairs: dict[str, np.ndarray] = {}

    def build(self, rule: str, waiting: np.ndarray) -> np.ndarray:
        """Return a giant tour of the `waiting` clients, with the fullest route first."""
        data = self.model.data
        if rule in _HEURISTICS:
            return _HEURISTICS[rule](data, waiting)
        if rule not in self._savings_pairs:
            self._savings_pairs[rule] = savings.rank_pairs(data, _SAVINGS_SHAPES[rule])
        return savings.savings(data, waiting, self._savings_pairs[rule])

    def build_with_user_rule(self, callback: int, waiting: np.ndarray) -> np.ndarray:
        """Return such a tour by the user's rule whose callback has that address."""
        return user_rules.build_routes(self.model, waiting, callback)

    def measure_tour(self, tour: np.ndarray, lengths: np.ndarray) -> None:
        """Fill in the distance to each stop, with the penalty for a client that is late alone."""
        tours.measure_edges(self.model.data, tour, lengths)
        if self.model.data.needs_detours:
            lengths[self.model.is_late_alone(tour)] += self.penalty
