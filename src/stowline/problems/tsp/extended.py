"""The extended hyper-heuristic: twelve rules propose, and each proposal comes with a look-ahead.

Observation: (rules, features). A row describes one rule's city and the best plan found for the
cities after it. Lengths are in units of the plan's mean edge nearby, so no size or scale shows.
Actions: which rule's city to add; its plan is adopted with it. Repeated cities are masked.
Reward: how much shorter the planned tour became, in units of its first mean edge.
Ending: terminated when every city is visited. The plan is a whole tour at every step.
"""

from collections.abc import Sequence

import numpy as np

from stowline.core.env import Buffers, Space
from stowline.jit.decorators import inline, kernel, subroutine
from stowline.problems.tsp.env import TourEnv
from stowline.problems.tsp.lookahead import (
    STOPS,
    WAYS,
    WINDOW,
    Window,
    blank_window,
    complete,
    length_of,
    open_window,
)
from stowline.problems.tsp.settings import TspSettings
from stowline.problems.tsp.tour import (
    NO_CITY,
    RULE_NAMES,
    RULES_A_SIDE,
    Tour,
    Tours,
    extend,
    fallback,
    join,
    propose,
    side_of,
    start,
    tour_of,
)
from stowline.routing.cities import Cities
from stowline.routing.graphs import FORWARD, Graph, Graphs, directed_distance, graph_of

FEATURES = (
    "gain",  # of the best way to finish, over the present plan: the look-ahead rule's score
    "gain by shift",
    "gain by reversal",
    "gain by reinsertion",
    "new edges",  # in the best way to finish, as a share of ten
    "longest edge",
    "next edge",  # from the candidate onward
    "edge",  # to the candidate
    "nearest other",  # from the candidate to the nearest unvisited city
    "second other",
    "other end",
    "keeps the plan",
    "cities left",  # as a share of the window
    *(f"proposed by {name}" for name in RULE_NAMES[:RULES_A_SIDE]),
)
(
    GAIN, GAIN_BY_WAY, _, _, NEW_EDGES, LONGEST_EDGE, NEXT_EDGE, EDGE, NEAREST_OTHER, SECOND_OTHER,
    OTHER_END, KEEPS_PLAN, CITIES_LEFT, PROPOSED_BY,
) = range(len(FEATURES) - RULES_A_SIDE + 1)  # fmt: skip
FAR = 6.0  # lengths and losses are cut off at this many mean edges


class ExtendedEnv(TourEnv):
    anytime = True

    def __init__(
        self, settings: TspSettings, size: int, seed: int, instances: Sequence[Cities] = ()
    ):
        rules = (*(settings.heuristics or RULE_NAMES), *settings.own)
        space = Space("candidates", (len(rules), len(FEATURES)), rules, FEATURES)
        super().__init__(space, STOPS, settings, size, seed, instances)
        self.window = blank_window()

    def step(self, actions: np.ndarray) -> None:
        _step(self.pool, self.state, self.buffers, self.rules, self.window, self.ties, actions)

    def proposals(self) -> np.ndarray:
        return 2 * self.state.proposals[:, :, 0] + [side_of(it) for it in self.rules.tolist()]

    def _begin(self, rows: np.ndarray) -> None:
        _begin(self.pool, self.state, self.buffers, self.rules, self.window, self.ties, rows)


@kernel
def _begin(
    graphs: Graphs,
    tours: Tours,
    buffers: Buffers,
    rules: np.ndarray,
    window: Window,
    ties: np.ndarray,
    rows: np.ndarray,
) -> None:
    for row in rows:
        slot = buffers.instance[row]
        start(graphs, slot, tours, row)
        _observe(graph_of(graphs, slot), tours, buffers, row, rules, window, ties)


@kernel
def _step(
    graphs: Graphs,
    tours: Tours,
    buffers: Buffers,
    rules: np.ndarray,
    window: Window,
    ties: np.ndarray,
    actions: np.ndarray,
) -> None:
    for row in range(len(actions)):
        buffers.reward[row] = 0.0
        if buffers.terminated[row]:
            continue
        action, tour = actions[row], tour_of(tours, row)
        side, plan = side_of(rules[action]), tours.proposals[row, action]
        extend(tour, side, plan[0])
        at = 1
        while plan[at] != NO_CITY:
            join(tour, side, plan[at - 1], plan[at])
            at += 1
        buffers.reward[row] = tours.gains[row, action] / tours.unit[row]
        _observe(graph_of(graphs, buffers.instance[row]), tours, buffers, row, rules, window, ties)


@subroutine
def _observe(
    graph: Graph,
    tours: Tours,
    buffers: Buffers,
    row: int,
    rules: np.ndarray,
    window: Window,
    ties: np.ndarray,
) -> None:
    tour, obs, mask = tour_of(tours, row), buffers.obs[row], buffers.mask[row]
    proposals = tours.proposals[row]
    buffers.terminated[row] = tour.left[0] == 0
    if buffers.terminated[row]:
        return
    obs.fill(0)
    unit = 0.0
    for side in range(2):
        planned = open_window(graph, tour, side, window)
        if side == FORWARD:
            unit = _local_unit(tour, planned, tours.unit[row])
        for action in range(len(rules)):
            if side_of(rules[action]) != side:
                continue
            propose(graph, tour, rules[action], ties)
            proposals[action, 0] = ties[0]
            first = 0
            while side_of(rules[first]) != side or proposals[first, 0] != ties[0]:
                first += 1
            if rules[action] >= 0:
                obs[first, PROPOSED_BY + rules[action] % RULES_A_SIDE] = 1
            mask[action] = first == action
            if mask[action]:
                _describe_city(graph, tour, side, ties[0], unit, obs[action])
                tours.gains[row, action] = _describe_plan(
                    graph, tour, side, window, planned, unit, proposals[action], obs[action]
                )


@inline
def _local_unit(tour: Tour, planned: float, overall: float) -> float:
    """The plan's mean edge ahead of the tail, steadied by its mean edge overall."""
    return (planned + overall) / (min(WINDOW, tour.left[0]) + 2)


@inline
def _scaled(length: float, unit: float) -> float:
    return max(-FAR, min(FAR, length / unit))


@subroutine
def _describe_city(
    graph: Graph, tour: Tour, side: int, city: int, unit: float, features: np.ndarray
) -> None:
    features[EDGE] = _scaled(directed_distance(graph, side, tour.ends[side], city), unit)
    features[NEAREST_OTHER] = _scaled(fallback(graph, tour, side, city, 0), unit)
    features[SECOND_OTHER] = _scaled(fallback(graph, tour, side, city, 1), unit)
    features[OTHER_END] = _scaled(directed_distance(graph, side, city, tour.ends[1 - side]), unit)
    features[CITIES_LEFT] = min(WINDOW + 1, tour.left[0]) / WINDOW


@subroutine
def _describe_plan(
    graph: Graph,
    tour: Tour,
    side: int,
    window: Window,
    planned: float,
    unit: float,
    plan: np.ndarray,
    features: np.ndarray,
) -> float:
    """Keep the best way to finish after `plan[0]` in `plan`, and return what it gains."""
    stops, saved = complete(graph, tour, side, window, plan[0])
    best, most = 0, -np.inf
    for way in range(WAYS):
        gain = planned + saved - length_of(window.cost, window.orders[way], stops)
        features[GAIN_BY_WAY + way] = _scaled(gain, unit)
        if gain > most + 1e-9 * unit:
            best, most = way, gain
    order, previous, changed, longest = window.orders[best], 0, 0, 0.0
    for at in range(stops):
        plan[at] = window.cities[order[at]]
        changed += abs(order[at] - previous) != 1
        longest = max(longest, window.cost[previous, order[at]])
        previous = order[at]
    plan[stops] = NO_CITY
    features[GAIN] = _scaled(most, unit)
    features[NEW_EDGES] = changed / 10
    features[KEEPS_PLAN] = changed == 0
    features[LONGEST_EDGE] = _scaled(longest, unit)
    features[NEXT_EDGE] = _scaled(window.cost[order[0], order[1]], unit)
    return most
