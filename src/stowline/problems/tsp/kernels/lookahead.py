"""The transition and the observation of `LookaheadEnv`.

Before each decision, every rule proposes a city, and the plan is repaired for that city in three
ways. The best repair is kept in the state and described in the observation. A step then only has to
adopt the repair of the chosen action.
"""

from typing import NamedTuple

import numpy as np

from stowline.core.env import Buffers
from stowline.jit.decorators import inline, kernel, subroutine
from stowline.problems.tsp.kernels.features import scaled, share_unvisited
from stowline.problems.tsp.kernels.rules import (
    FORWARD_RULES,
    RuleKind,
    alternative_distance,
    propose,
)
from stowline.problems.tsp.kernels.tour import (
    NO_CITY,
    NUM_SIDES,
    State,
    Tour,
    extend,
    link,
    opposite,
    start_tour,
    tour_of,
)
from stowline.problems.tsp.kernels.window import (
    NUM_REPAIRS,
    WINDOW_SIZE,
    Window,
    load_window,
    order_length,
    repair_plan,
)
from stowline.routing.graphs import FORWARD, Graph, Graphs, directed_distance, graph_of

FEATURES = (
    "gain",  # The best repair shortens the tour by this much. It is the look-ahead rule's score.
    "gain by shift",
    "gain by reversal",
    "gain by reinsertion",
    "new edges",  # It counts the best repair's edges that the plan lacks, in tens.
    "longest edge",  # It is the longest edge of the best repair.
    "next edge",  # It leads from the candidate onward.
    "edge",  # It leads to the candidate.
    "nearest other",  # It lies between the candidate and its nearest unvisited city.
    "second other",
    "other end",  # It leads from the candidate to the tour's other end.
    "keeps the plan",
    "cities left",
    *(f"proposed by {name}" for name in FORWARD_RULES),  # A backward rule counts as its mirror.
)
GAIN = FEATURES.index("gain")
GAIN_BY_REPAIR = FEATURES.index("gain by shift")  # It is the first of one for each `Repair`.
NEW_EDGES = FEATURES.index("new edges")
LONGEST_EDGE = FEATURES.index("longest edge")
NEXT_EDGE = FEATURES.index("next edge")
EDGE = FEATURES.index("edge")
NEAREST_OTHER = FEATURES.index("nearest other")
SECOND_OTHER = FEATURES.index("second other")
OTHER_END = FEATURES.index("other end")
KEEPS_PLAN = FEATURES.index("keeps the plan")
CITIES_LEFT = FEATURES.index("cities left")
PROPOSED_BY = FEATURES.index("proposed by nn")  # It is the first of one for each built-in kind.

# A repair has to beat an earlier one by this many mean edges, so that rounding cannot decide.
MIN_IMPROVEMENT = 1e-9


class Workspace(NamedTuple):
    """What all episodes of an environment share, and what is never cloned or stored."""

    rules: np.ndarray  # (actions,) of RULE
    ties: np.ndarray
    window: Window


class Decision(NamedTuple):
    """The context of judging the candidates for one end of a tour."""

    graph: Graph
    tour: Tour
    side: int
    window: Window  # It is loaded for this side.
    planned_length: float  # It is the present plan's length through the window.
    unit: float  # Features give lengths as multiples of it.


@kernel
def reset(
    graphs: Graphs, state: State, buffers: Buffers, workspace: Workspace, rows: np.ndarray
) -> None:
    """Start an episode in each of `rows`, and observe its first decision."""
    for row in rows:
        slot = buffers.instance[row]
        start_tour(graphs, slot, state, row)
        _observe(graph_of(graphs, slot), state, buffers, workspace, row)


@kernel
def step(
    graphs: Graphs, state: State, buffers: Buffers, workspace: Workspace, actions: np.ndarray
) -> None:
    """Adopt the city and the plan of one of `actions` (episodes,) in each unfinished episode."""
    for row in range(len(actions)):
        buffers.reward[row] = 0.0
        if buffers.terminated[row]:
            continue
        action = actions[row]
        tour = tour_of(state, row)
        side = workspace.rules[action].side
        proposal = state.proposals[row, action]
        extend(tour, side, proposal[0])
        position = 1
        while proposal[position] != NO_CITY:
            link(tour, side, proposal[position - 1], proposal[position])
            position += 1
        buffers.reward[row] = state.gains[row, action] / state.unit[row]
        _observe(graph_of(graphs, buffers.instance[row]), state, buffers, workspace, row)


@subroutine
def _observe(graph: Graph, state: State, buffers: Buffers, workspace: Workspace, row: int) -> None:
    """Let every rule propose a city, and describe each distinct proposal. Repeats are masked."""
    tour = tour_of(state, row)
    buffers.terminated[row] = tour.num_unvisited[0] == 0
    if buffers.terminated[row]:
        return
    rules = workspace.rules
    proposals = state.proposals[row]
    obs = buffers.obs[row]
    obs.fill(0)
    unit = 0.0
    for side in range(NUM_SIDES):
        planned_length = load_window(graph, tour, side, workspace.window)
        if side == FORWARD:
            unit = _local_unit(tour, planned_length, state.unit[row])
        decision = Decision(graph, tour, side, workspace.window, planned_length, unit)
        for action in range(len(rules)):
            rule = rules[action]
            if rule.side != side:
                continue
            propose(graph, tour, rule, workspace.ties)
            city = workspace.ties[0]
            proposals[action, 0] = city
            first_proposer = 0
            while rules[first_proposer].side != side or proposals[first_proposer, 0] != city:
                first_proposer += 1
            if rule.kind != RuleKind.USER:
                obs[first_proposer, PROPOSED_BY + rule.kind] = 1
            buffers.mask[row, action] = first_proposer == action
            if first_proposer == action:
                _describe_city(decision, city, obs[action])
                state.gains[row, action] = _choose_repair(decision, proposals[action], obs[action])


@inline
def _local_unit(tour: Tour, planned_length: float, overall_mean_edge: float) -> float:
    """Return the mean edge in the window. The overall mean counts as one more, to steady it."""
    num_edges = min(WINDOW_SIZE, tour.num_unvisited[0]) + 1
    return (planned_length + overall_mean_edge) / (num_edges + 1)


@inline
def _describe_city(decision: Decision, city: int, features: np.ndarray) -> None:
    """Fill in the features of a candidate that do not depend on the plan."""
    graph = decision.graph
    tour = decision.tour
    side = decision.side
    unit = decision.unit
    other_end = tour.ends[opposite(side)]
    features[EDGE] = scaled(directed_distance(graph, side, tour.ends[side], city), unit)
    features[NEAREST_OTHER] = scaled(alternative_distance(graph, tour, side, city, 0), unit)
    features[SECOND_OTHER] = scaled(alternative_distance(graph, tour, side, city, 1), unit)
    features[OTHER_END] = scaled(directed_distance(graph, side, city, other_end), unit)
    features[CITIES_LEFT] = share_unvisited(tour)


@inline
def _choose_repair(decision: Decision, proposal: np.ndarray, features: np.ndarray) -> float:
    """Write the best repair for the city `proposal[0]` into `proposal`, and return its gain."""
    window = decision.window
    unit = decision.unit
    num_stops, saving = repair_plan(
        decision.graph, decision.tour, decision.side, window, proposal[0]
    )
    best_repair = 0
    best_gain = -np.inf
    for repair in range(NUM_REPAIRS):
        repaired_length = order_length(window.cost, window.orders[repair], num_stops)
        gain = decision.planned_length + saving - repaired_length
        features[GAIN_BY_REPAIR + repair] = scaled(gain, unit)
        if gain > best_gain + MIN_IMPROVEMENT * unit:
            best_repair = repair
            best_gain = gain

    order = window.orders[best_repair]
    previous_stop = 0
    num_new_edges = 0
    longest_edge = 0.0
    for position in range(num_stops):
        stop = order[position]
        proposal[position] = window.cities[stop]
        if abs(stop - previous_stop) != 1:
            num_new_edges += 1
        longest_edge = max(longest_edge, window.cost[previous_stop, stop])
        previous_stop = stop
    proposal[num_stops] = NO_CITY

    features[GAIN] = scaled(best_gain, unit)
    features[NEW_EDGES] = num_new_edges / 10
    features[KEEPS_PLAN] = num_new_edges == 0
    features[LONGEST_EDGE] = scaled(longest_edge, unit)
    features[NEXT_EDGE] = scaled(window.cost[order[0], order[1]], unit)
    return best_gain
