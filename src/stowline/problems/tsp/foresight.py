"""The thesis's actions and random ties, seen as candidates with a look-ahead instead of as a grid.

Observation: (rules, features): what each rule is expected to lose against the best one, looking
`depth` decisions ahead, under several estimates of what comes after.
Reward: the thesis's, shaped by that look-ahead, in units of the first plan's mean edge. Shaping
changes each episode's return by a constant, and so leaves the best policy as it is.
"""

from collections.abc import Sequence

import numpy as np

from stowline.core.env import Buffers, Space
from stowline.core.errors import InputError
from stowline.jit.decorators import kernel, subroutine
from stowline.problems.tsp.expectimax import (
    BLEND,
    BY_INSERTION,
    BY_REGRET,
    OUTLOOKS,
    ROOT,
    Tree,
    action_value,
    blank_tree,
    search,
)
from stowline.problems.tsp.lookahead import WINDOW, Window, blank_window
from stowline.problems.tsp.settings import TspSettings
from stowline.problems.tsp.thesis import HEURISTICS, ThesisEnv
from stowline.problems.tsp.tour import RULES_A_SIDE, Tour, Tours, open_length, tour_of
from stowline.routing.cities import Cities
from stowline.routing.graphs import Graph, Graphs, directed_distance, graph_of

FEATURES = (
    "loss",  # minus the expected loss: the look-ahead rule's score
    "loss by insertion",
    "loss by regret",
    "loss with lucky ties",
    "doubt",  # how far the two estimates lie apart
    "edge",
    "ties",
    "cities left",
)
DOUBT, EDGE, TIES, CITIES_LEFT = range(OUTLOOKS, len(FEATURES))
NODES = 2**11
MAX_CITIES = 200  # each leaf is played out, so a tour costs the square of its cities
FAR = 6.0


class ForesightEnv(ThesisEnv):
    def __init__(
        self, settings: TspSettings, size: int, seed: int, instances: Sequence[Cities] = ()
    ):
        if max((cities.size for cities in instances), default=settings.cities) > MAX_CITIES:
            raise InputError(
                f"a policy that looks ahead over the thesis's rules takes up to {MAX_CITIES} cities"
            )
        super().__init__(settings, size, seed, instances)
        self.tree = blank_tree(NODES, len(self.rules), self.pool.plan.shape[1])
        self.window = blank_window()

    def _space(self, settings: TspSettings) -> Space:
        rules = settings.heuristics or HEURISTICS
        return Space("candidates", (len(rules), len(FEATURES)), rules, FEATURES)

    def step(self, actions: np.ndarray) -> None:
        before = self.state.outlook.copy()
        super().step(actions)
        reward = self.buffers.reward
        reward[:] = (reward + before - self.state.outlook) / self.state.unit

    def _observe(self, rows: np.ndarray) -> None:
        scratch = (self.tree, self.window, self.ties)
        _observe(
            self.pool, self.state, self.buffers, self.rules, self.settings.depth, rows, *scratch
        )


@kernel
def _observe(
    graphs: Graphs,
    tours: Tours,
    buffers: Buffers,
    rules: np.ndarray,
    depth: int,
    rows: np.ndarray,
    tree: Tree,
    window: Window,
    ties: np.ndarray,
) -> None:
    for row in rows:
        tours.outlook[row] = 0
        if not buffers.terminated[row]:
            graph, tour = graph_of(graphs, buffers.instance[row]), tour_of(tours, row)
            search(graph, tour, rules, depth, tree, window, ties)
            tours.outlook[row] = open_length(graph, tour) + tree.value[ROOT, BLEND]
            _describe(graph, tour, rules, tree, tours.unit[row], buffers.obs[row])


@subroutine
def _describe(
    graph: Graph, tour: Tour, rules: np.ndarray, tree: Tree, unit: float, obs: np.ndarray
) -> None:
    for action, rule in enumerate(rules):
        features, side = obs[action], rule // RULES_A_SIDE
        for outlook in range(OUTLOOKS):
            loss = action_value(tree, ROOT, action, outlook) - tree.value[ROOT, outlook]
            features[outlook] = -min(FAR, loss / unit)
        doubt = action_value(tree, ROOT, action, BY_REGRET) - action_value(
            tree, ROOT, action, BY_INSERTION
        )
        features[DOUBT] = max(-FAR, min(FAR, doubt / unit))
        first, last = tree.edges[ROOT, action], tree.edges[ROOT, action + 1]
        city = tree.move[tree.child[first], 2]
        features[EDGE] = min(FAR, directed_distance(graph, side, tour.ends[side], city) / unit)
        features[TIES] = 1 - 1 / (last - first)
        features[CITIES_LEFT] = min(WINDOW + 1, tour.left[0]) / WINDOW
