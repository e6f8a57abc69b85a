"""The observation of `ExpectimaxEnv`: what a search expects of each action."""

import numpy as np

from stowline.core.env import Buffers
from stowline.jit.decorators import kernel, subroutine
from stowline.problems.tsp.kernels.expectimax import (
    NUM_ESTIMATES,
    ROOT,
    Estimate,
    Search,
    action_value,
    expectimax,
)
from stowline.problems.tsp.kernels.features import MAX_FEATURE, scaled, share_unvisited
from stowline.problems.tsp.kernels.tour import State, Tour, plan_length, tour_of
from stowline.routing.graphs import Graph, Graphs, directed_distance, graph_of

# An action's loss is the length that it adds over the best action. The features hold its negative.
FEATURES = (
    "loss",  # It is the look-ahead rule's score.
    "loss by insertion",
    "loss by regret",
    "loss with lucky ties",
    "doubt",  # It is the estimate by regret less the estimate by insertion.
    "edge",  # It leads to the rule's first city.
    "ties",  # It is the chance that the rule takes another city than its first.
    "cities left",
)
LOSS = FEATURES.index("loss")  # It is the first of one for each `Estimate`.
DOUBT = FEATURES.index("doubt")
EDGE = FEATURES.index("edge")
TIES = FEATURES.index("ties")
CITIES_LEFT = FEATURES.index("cities left")


@kernel
def observe(
    graphs: Graphs, state: State, buffers: Buffers, search: Search, rows: np.ndarray
) -> None:
    """Search from the tour of each of `rows`, and fill in its observation and `state.outlook`."""
    for row in rows:
        state.outlook[row] = 0
        if buffers.terminated[row]:
            continue
        graph = graph_of(graphs, buffers.instance[row])
        tour = tour_of(state, row)
        expectimax(graph, tour, search)
        expected_change = search.tree.value[ROOT, Estimate.BLEND.value]
        state.outlook[row] = plan_length(graph, tour) + expected_change
        _describe_actions(graph, tour, search, state.unit[row], buffers.obs[row])


@subroutine
def _describe_actions(
    graph: Graph, tour: Tour, search: Search, unit: float, obs: np.ndarray
) -> None:
    """Fill `obs` (actions, features) from the root of a finished search."""
    tree = search.tree
    for action in range(len(search.rules)):
        features = obs[action]
        for estimate in range(NUM_ESTIMATES):
            loss = action_value(tree, ROOT, action, estimate) - tree.value[ROOT, estimate]
            features[LOSS + estimate] = -min(MAX_FEATURE, loss / unit)
        by_regret = action_value(tree, ROOT, action, Estimate.REGRET.value)
        by_insertion = action_value(tree, ROOT, action, Estimate.INSERTION.value)
        features[DOUBT] = scaled(by_regret - by_insertion, unit)

        side = search.rules[action].side
        first_edge = tree.first_edge[ROOT, action]
        num_ties = tree.first_edge[ROOT, action + 1] - first_edge
        city = tree.move[tree.child[first_edge]].city
        edge_length = directed_distance(graph, side, tour.ends[side], city)
        features[EDGE] = min(MAX_FEATURE, edge_length / unit)
        features[TIES] = 1 - 1 / num_ties
        features[CITIES_LEFT] = share_unvisited(tour)
