"""The scores by which a robot ranks its directions for PIBT.

A direction's score is its regret: what it adds to the cost of the robot's cheapest route.
"""

import numpy as np

from stowline.jit.decorators import float32, inline, int64, uint32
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

NOISE = float32(0.004 / 256)  # It is multiplied by a random byte, to break ties.
LAST_RESORT = float32(1e4)  # A direction with this added is taken only if there is no other.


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
        score += NOISE * float32((bits >> np.uint64(8 * direction)) & np.uint64(255))
        mover.scores[direction] = score


@inline
def _move(planner: Planner, state: int, direction: int) -> tuple[float, int]:
    """Return the cost of moving one cell in a direction, turns included, and the state then."""
    graph = planner.graph
    costs = planner.routes.costs
    if not graph.heading_bits:
        return costs[state, direction], graph.successors[state, direction]
    heading = int64(state) & (NUM_DIRECTIONS - 1)
    facing = uint32(int64(state) - heading + direction)
    turns = turns_between(heading, direction)
    num_turns = float32(min(turns, NUM_DIRECTIONS - turns))
    cost = num_turns * costs[state, CLOCKWISE] + costs[facing, FORWARD]
    return cost, graph.successors[facing, FORWARD]


@inline
def make_way(planner: Planner, pusher: int, pushed: int, time: int) -> None:
    """Make a pushed robot prefer free cells, and keep it out of a dead end that its pusher needs.

    It also avoids the next cell of the robot with the highest priority, whatever that cell is.
    """
    graph = planner.graph
    plan = planner.plan
    mover = plan.movers[pusher]
    scores = plan.movers[pushed].scores
    has_dead_end = False
    for direction, cell in enumerate(graph.neighbours[mover.target]):
        has_dead_end |= cell != mover.target and graph.way_out[cell] == mover.target
        if plan.occupants[time, cell] != NOBODY:
            scores[direction] += float32(planner.params.crowding)
    is_leader = pusher == plan.order[0]
    goes_on = not mover.is_idle and mover.target != planner.robots[pusher].goal
    if not (goes_on and (has_dead_end or is_leader)):
        return
    _, state = _move(planner, plan.paths[pusher, time], mover.direction)
    direction = _best_direction(planner, pusher, state)
    if is_leader or graph.way_out[graph.neighbours[mover.target, direction]] == mover.target:
        scores[direction] += LAST_RESORT


@inline
def _best_direction(planner: Planner, robot: int, state: int) -> int:
    """Return the direction in which a robot's cheapest route leaves the cell of a state."""
    best_direction = 0
    best_cost = FORBIDDEN
    for direction in range(NUM_DIRECTIONS):
        cost, after = _move(planner, state, direction)
        cost += cost_to_go(planner.graph, planner.routes, robot, after)
        best_direction = direction if cost < best_cost else best_direction
        best_cost = min(cost, best_cost)
    return best_direction


@inline
def turns_between(heading: int, direction: int) -> int:
    """Return the clockwise quarter turns, from 0 to 3, that lead from a heading to a direction."""
    return (direction - heading) & (NUM_DIRECTIONS - 1)
