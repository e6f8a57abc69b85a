"""The scores by which a robot ranks its directions for PIBT.

A direction's score is its regret: what it adds to the cost of the robot's cheapest route.
"""

import numpy as np

from stowline.jit.decorators import inline, int64
from stowline.jit.random import scramble
from stowline.problems.fleet.kernels.records import (
    CLOCKWISE,
    FORBIDDEN,
    FORWARD,
    NOBODY,
    NUM_DIRECTIONS,
    WAIT,
    Planner,
)
from stowline.problems.fleet.kernels.routes import cost_to_go

NOISE = np.float32(0.004 / 256)  # It is multiplied by a random byte, to break ties.
STRONG_HINDRANCE = 1000.0  # A pushed robot takes such a direction only if it has no other.


@inline
def score_directions(planner: Planner, robot: int, time: int, salt: np.uint64) -> None:
    """Set the scores of a robot's mover, at a time of the plan. `salt` is random."""
    graph = planner.graph
    routes = planner.routes
    mover = planner.plan.movers[robot]
    state = planner.plan.paths[robot, time]
    to_go = cost_to_go(graph, routes, robot, state)
    bits = scramble(salt + np.uint64(robot))
    mover.scores[WAIT] = routes.costs[state, WAIT]
    for direction in range(NUM_DIRECTIONS):
        cell = graph.neighbours[mover.cell, direction]
        if cell == mover.cell or routes.is_blocked[cell]:
            mover.scores[direction] = FORBIDDEN
            continue
        cost, after = _move(planner, state, direction)
        score = cost + cost_to_go(graph, routes, robot, after) - to_go
        score += NOISE * np.float32((bits >> np.uint64(8 * direction)) & np.uint64(255))
        mover.scores[direction] = score


@inline
def _move(planner: Planner, state: int, direction: int) -> tuple[np.float32, int]:
    """Return the cost of moving one cell in a direction, turns included, and the state then."""
    graph = planner.graph
    costs = planner.routes.costs
    if not graph.heading_bits:
        return costs[state, direction], graph.successors[state, direction]
    heading = int64(state) & (NUM_DIRECTIONS - 1)
    facing = np.uint32(int64(state) - heading + direction)
    turns = turns_between(heading, direction)
    num_turns = np.float32(min(turns, NUM_DIRECTIONS - turns))
    cost = num_turns * costs[state, CLOCKWISE] + costs[facing, FORWARD]
    return cost, graph.successors[facing, FORWARD]


@inline
def make_way(planner: Planner, pusher: int, pushed: int, time: int) -> None:
    """Make a pushed robot avoid the cell that its pusher needs next, so as not to block it again.

    That matters most if the cell lies in a dead end, or if the pusher has waited for long.
    """
    graph = planner.graph
    mover = planner.plan.movers[pusher]
    for direction in range(NUM_DIRECTIONS):
        if planner.plan.occupants[time, graph.neighbours[mover.target, direction]] != NOBODY:
            planner.plan.movers[pushed].scores[direction] += np.float32(planner.params.crowding)
    if mover.is_idle or mover.target == planner.robots[pusher].goal:
        return
    _, state = _move(planner, planner.plan.paths[pusher, time], mover.direction)
    best_direction = 0
    best_cost = FORBIDDEN
    for direction in range(NUM_DIRECTIONS):
        cost, after = _move(planner, state, direction)
        cost += cost_to_go(graph, planner.routes, pusher, after)
        best_direction = direction if cost < best_cost else best_direction
        best_cost = min(cost, best_cost)
    is_dead_end = graph.is_dead_end[graph.neighbours[mover.target, best_direction]]
    is_overdue = planner.robots[pusher].priority >= planner.robots[planner.plan.order[int(planner.params.overdue)]].priority
    penalty = STRONG_HINDRANCE if is_dead_end or is_overdue else planner.params.hindrance
    planner.plan.movers[pushed].scores[best_direction] += np.float32(penalty)


@inline
def turns_between(heading: int, direction: int) -> int:
    """Return the clockwise quarter turns, from 0 to 3, that lead from a heading to a direction."""
    return (direction - heading) & (NUM_DIRECTIONS - 1)
