"""The cheapest routes to a batch of goals at once, and the traffic that takes them.

The goals of a batch lie on the last axis, so that one vector instruction serves many of them.
"""

from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import inline, int32, int64, kernel, subroutine, uint32
from stowline.problems.fleet.kernels.records import FORBIDDEN, NUM_DIRECTIONS, Graph

BATCH_SIZE = 32  # So many goals are swept at once.
DRAINED = 255  # A state's traffic has been passed on.


class Batch(NamedTuple):
    """The memory for one batch of goals."""

    goals: np.ndarray  # (goals,): cells
    to_go: np.ndarray  # (states, goals): the cost to go
    is_dirty: np.ndarray  # (states,): its cost to go has fallen since it was passed on
    best_actions: np.ndarray  # (states, goals)
    actions: np.ndarray  # (states,): the best actions toward one goal
    num_feeders: np.ndarray  # (states,): how many states have yet to pass their traffic here
    loads: np.ndarray  # (states,)


@kernel
def sweep(graph: Graph, costs: np.ndarray, batch: Batch) -> None:
    """Fill `batch.to_go` by the Bellman-Ford algorithm, going up and down the states in turn."""
    to_go = batch.to_go
    is_dirty = batch.is_dirty
    num_states = len(to_go)
    to_go[:] = FORBIDDEN
    for column, goal in enumerate(batch.goals):
        for heading in range(1 << graph.heading_bits):
            state = (int64(goal) << graph.heading_bits) + heading
            to_go[state, column] = 0
            is_dirty[state] = True

    is_upward = True
    has_changed = True
    while has_changed:
        has_changed = False
        for index in range(num_states):
            state = uint32(index if is_upward else num_states - 1 - index)
            if not is_dirty[state]:
                continue
            is_dirty[state] = False
            for action in range(NUM_DIRECTIONS):
                before = graph.predecessors[state, action]
                if before != state and _relax(to_go[before], to_go[state], costs[before, action]):
                    is_dirty[before] = True
                    has_changed = True
        is_upward = not is_upward


@inline
def _relax(before: np.ndarray, after: np.ndarray, cost: float) -> bool:
    """Lower the costs to go of a state by those of its successor, and say whether any fell."""
    num_lowered = int32(0)
    for column in range(BATCH_SIZE):
        old = before[column]
        new = after[column] + cost
        num_lowered = int32(num_lowered + int32(new < old))
        before[column] = new if new < old else old
    return num_lowered > 0


@kernel
def copy_out(batch: Batch, table: np.ndarray) -> None:
    """Write the costs to go into `table`, which is (goals, states) and may have fewer goals."""
    block = 64  # The rows of a block of states stay in the processor's cache.
    num_states = len(batch.to_go)
    for start in range(0, num_states, block):
        for column in range(len(table)):
            for state in range(start, min(start + block, num_states)):
                table[column, uint32(state)] = batch.to_go[uint32(state), column]


@kernel
def add_traffic(
    graph: Graph, costs: np.ndarray, batch: Batch, origins: np.ndarray, flows: np.ndarray
) -> None:
    """Send `origins[cell]` from every cell to each goal of a swept batch, by the cheapest route.

    `flows` is (states, 4), and gains the traffic that takes each action.
    """
    _find_best_actions(graph, costs, batch)
    actions = batch.actions
    num_feeders = batch.num_feeders
    loads = batch.loads
    for column, goal in enumerate(batch.goals):
        num_feeders[:] = 0
        for state in range(len(actions)):
            actions[state] = batch.best_actions[state, column]
            loads[state] = origins[state >> graph.heading_bits]
            if state >> graph.heading_bits != goal:
                num_feeders[graph.successors[state, actions[state]]] += 1
        # The routes form a tree. A state passes its traffic on once all its feeders have done so.
        for leaf in range(len(actions)):
            state = uint32(leaf)
            while num_feeders[state] == 0 and state >> graph.heading_bits != goal:
                after = graph.successors[state, actions[state]]
                flows[state, actions[state]] += loads[state]
                loads[after] += loads[state]
                num_feeders[state] = DRAINED
                num_feeders[after] -= 1
                state = after


@subroutine
def _find_best_actions(graph: Graph, costs: np.ndarray, batch: Batch) -> None:
    """Set the action that begins the cheapest route from each state to each goal."""
    for state in range(len(batch.to_go)):
        here = batch.to_go[state]
        best_actions = batch.best_actions[state]
        for action in range(NUM_DIRECTIONS):
            after = batch.to_go[graph.successors[state, action]]
            cost = costs[state, action]
            for column in range(BATCH_SIZE):
                # The sweep made this very sum, so the cheapest action gives it exactly.
                is_best = after[column] + cost <= here[column]
                best_actions[column] = action if is_best else best_actions[column]
