"""Traffic assignment: routing the expected trips and pricing the edges, in turn.

Each round sends trips to a sample of goals by their cheapest routes, and blends their flows into
those so far. A rule or a network then prices each edge from the flows around it. Opposing flows
make an edge dear, so the floor settles into one-way lanes that suit its own shape and demand.
"""

import numpy as np

from stowline.problems.fleet import params
from stowline.problems.fleet.graph import FloorGraph
from stowline.problems.fleet.kernels import features, records, shortest_paths
from stowline.problems.fleet.kernels.features import FEATURES
from stowline.problems.fleet.kernels.shortest_paths import BATCH_SIZE
from stowline.problems.fleet.routes import new_batch

MAX_SCORE = 4.0  # An edge costs at most exp(4) times, and at least exp(-4) times, the usual one.
AGAINST_LANE = 1.2  # The first round leans toward alternating lanes, which breaks the symmetry.
FIRST_NOISE = 0.05
# The prices gain their full strength over this share of the rounds. Lanes then form where the
# shortest routes need them most, and not where the first samples happened to go.
WARM_UP = 0.6
BLEND = 0.2  # A round's flows replace about this share of the earlier ones.
SETTLING = 0.45  # That share falls during this last part of the rounds.


def follows_lane(floor_graph: FloorGraph) -> np.ndarray:
    """Return which edges run with a pattern in which rows and columns alternate in direction."""
    starts, directions = floor_graph.edges
    graph = floor_graph.graph
    is_along_row = directions % 2 == 0
    line = np.where(is_along_row, graph.rows[starts], graph.columns[starts])
    return line % 2 == directions // 2


class TrafficAssignment:
    """The rounds of pricing one floor.

    Args:
        floor_graph: The floor.
        demand: Each cell's share of the goals, and so of the trips' origins.
        num_robots: The number of robots.
        num_rounds: The edges are priced so many times.
        rng: It draws the goals of each round.

    Attributes:
        obs: The `FEATURES` of each edge, for the next pricing.
        edge_costs: The present cost of each edge.
    """

    def __init__(
        self,
        floor_graph: FloorGraph,
        demand: np.ndarray,
        num_robots: int,
        num_rounds: int,
        rng: np.random.Generator,
    ):
        self.floor_graph = floor_graph
        self.demand = demand
        self.num_robots = num_robots
        self.num_rounds = num_rounds
        self.round = 0
        num_cells = len(demand)
        is_with_lane = follows_lane(floor_graph)
        self.obs = np.zeros((len(is_with_lane), len(FEATURES)), np.float32)
        self.edge_costs = np.where(is_with_lane, 1, AGAINST_LANE)
        self.edge_costs += FIRST_NOISE * rng.random(len(is_with_lane))
        self._goals = _spread_samples(demand, num_rounds, rng)
        self._origins = demand.astype(np.float32)
        self._batch = new_batch(floor_graph)
        self._flows = np.zeros((floor_graph.num_states, records.NUM_DIRECTIONS), np.float32)
        self._edge_flows = np.zeros(len(is_with_lane))
        self._traffic = features.Traffic(
            moves=np.zeros((num_cells + 1, records.NUM_DIRECTIONS), np.float32),
            turns=np.zeros(num_cells, np.float32),
            beside=floor_graph.beside,
            cells=np.zeros(num_cells + 1, features.CELL),
            density=num_robots / num_cells,
        )
        self._route_trips()

    @property
    def is_over(self) -> bool:
        """Whether the edges have their final costs."""
        return self.round == self.num_rounds

    @property
    def edge_flows(self) -> np.ndarray:
        """The number of robots that would be on each edge at any time, if none ever waited."""
        return self._edge_flows

    def action_costs(self) -> np.ndarray:
        """Return the present cost of each action, as (states, 5)."""
        wait = params.WAIT_COST_WITH_TURNING if self.floor_graph.turning else params.WAIT_COST
        return self.floor_graph.action_costs(self.edge_costs, params.TURN_COST, wait)

    def price(self, scores: np.ndarray) -> None:
        """Set each edge's cost from its logarithm, and go on to the next round if there is one."""
        if len(scores):  # A floor of one cell has no edges.
            self._set_edge_costs(scores)
        self.round += 1
        if not self.is_over:
            self._route_trips()

    def _set_edge_costs(self, scores: np.ndarray) -> None:
        """Turn scores into costs, at which the average move of the expected traffic costs 1."""
        strength = min(1.0, (self.round + 1) / (WARM_UP * self.num_rounds))
        scores = strength * scores.clip(-50, 50)
        weights = self._edge_flows + 1e-9
        usual = (scores * weights).sum() / weights.sum()
        costs = np.exp((scores - usual).clip(-MAX_SCORE, MAX_SCORE))
        self.edge_costs = costs * (weights.sum() / (costs * weights).sum())

    def _route_trips(self) -> None:
        """Blend the routes to this round's goals into the flows, and describe the edges."""
        floor_graph = self.floor_graph
        costs = self.action_costs()
        new_flows = np.zeros_like(self._flows)
        self._batch.goals[:] = self._goals[self.round]
        shortest_paths.sweep(floor_graph.graph, costs, self._batch)
        shortest_paths.add_traffic(floor_graph.graph, costs, self._batch, self._origins, new_flows)
        share_left = 1 - self.round / self.num_rounds
        blend = max(1 / (self.round + 1), BLEND * min(1, share_left / SETTLING))
        self._flows *= 1 - blend
        self._flows += new_flows * (blend * self.num_robots / max(new_flows.sum(), 1e-9))

        self._edge_flows = self._flows[floor_graph.edge_actions].astype(float)
        self._traffic.moves[floor_graph.edges] = self._edge_flows
        if floor_graph.turning:
            turns = self._flows[:, records.CLOCKWISE] + self._flows[:, records.ANTICLOCKWISE]
            self._traffic.turns[:] = turns.reshape(-1, records.NUM_DIRECTIONS) @ np.ones(4)
        features.describe_edges(floor_graph.graph, self._traffic, self.obs)


def _spread_samples(demand: np.ndarray, num_rounds: int, rng: np.random.Generator) -> np.ndarray:
    """Return (rounds, batch) goals. Each round has one from every equal slice of the demand."""
    quantiles = (np.arange(BATCH_SIZE) + rng.random((num_rounds, BATCH_SIZE))) / BATCH_SIZE
    cumulative = demand.cumsum()
    return np.searchsorted(cumulative, quantiles * cumulative[-1], side="right")
