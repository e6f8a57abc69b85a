"""The constructive rules of vehicle routing, by the names that users know."""

import numpy as np

from stowline.core.env import Agent
from stowline.policy.networks import prior_rule
from stowline.problems.vrp import detours
from stowline.problems.vrp.instance import Customers, RuleName, VrpSettings
from stowline.problems.vrp.kernels import tours, user_rules
from stowline.problems.vrp.model import model_of
from stowline.routing.cities import Id
from stowline.routing.replanning import ItemData
from stowline.routing.vehicles import construction, savings
from stowline.routing.vehicles.encoding import Encoding, routes_of_tour
from stowline.routing.vehicles.problem_data import DEPOT

# A baseline is an episode with one round and one heuristic to choose from.
_BASELINES: tuple[RuleName, ...] = ("savings", "sweep", "nearest", "regret")
RULES: dict[str, Agent] = {
    name: Agent(name, prior_rule, VrpSettings(heuristics=(name,), rounds=1)) for name in _BASELINES
}
RULES["look-ahead"] = Agent("look-ahead", prior_rule, VrpSettings())
EXPLANATIONS = {
    "policy": "In each round, a trained network adopts the fullest routes of one rule's plan.",
    "savings": "Clarke and Wright's rule joins the two routes whose joining saves most, in turn.",
    "sweep": "Vehicles are filled with customers in the order of their angle around the depot.",
    "nearest": "A vehicle goes on to the nearest customer that it can still serve.",
    "regret": "The customer who would lose most by not getting the best route is inserted first.",
    "look-ahead": "In each round it adopts the shortest plan. It is the policy without learning.",
    "savings-0.6": "In a name such as savings-0.6, the number weighs the leg that a join adds.",
}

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
        self.encoding = Encoding(model_of(customers))
        data = self.encoding.plain_data
        self.data = data
        self.size = len(data.clients)
        self.fleet = min(customers.vehicles or self.size, self.size)
        self.penalty = data.unassigned_penalty
        self.timed = data.is_timed
        from_depot = data.clients["from_depot"]
        round_trip = from_depot + data.clients["to_depot"]
        load = data.clients["demand"] / data.vehicle_types["capacity"][0]
        self.item_data = ItemData(round_trip * load, load, from_depot)
        self._savings_pairs: dict[str, np.ndarray] = {}
        # Where roads are missing, their cost already stands for being late.
        is_unmarked = self.encoding.legs.missing_road_cost == np.inf
        stranded = list(detours.stranded(customers)) if is_unmarked else []
        self._late_alone = self.encoding.legs.location_of[stranded]

    def routes(self, tour: np.ndarray) -> list[list[Id]]:
        """Return a giant tour as routes of ids."""
        return [self.encoding.ids(route.stops) for route in routes_of_tour(tour)]

    def build(self, rule: str, waiting: np.ndarray) -> np.ndarray:
        """Return a giant tour of the `waiting` clients, with the fullest route first."""
        data = self.data
        if rule in _HEURISTICS:
            return _HEURISTICS[rule](data, waiting)
        if rule not in self._savings_pairs:
            self._savings_pairs[rule] = savings.rank_pairs(data, _SAVINGS_SHAPES[rule])
        return savings.savings(data, waiting, self._savings_pairs[rule])

    def build_with_user_rule(self, callback: int, waiting: np.ndarray) -> np.ndarray:
        """Return such a tour by the user's rule whose callback has that address."""
        return user_rules.build_routes(self.data, self.encoding.legs.place_of, waiting, callback)

    def measure_tour(self, tour: np.ndarray, lengths: np.ndarray) -> None:
        """Fill in the distance to each stop, with the penalty for a client that is late alone."""
        tours.measure_edges(self.data, tour, lengths)
        if len(self._late_alone):
            is_depot = np.pad(tour, 1) == DEPOT
            is_alone = is_depot[:-2] & is_depot[2:]
            lengths[is_alone & np.isin(tour, self._late_alone)] += self.penalty
