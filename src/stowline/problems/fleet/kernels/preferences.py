"""The scores by which a robot ranks its directions for PIBT.

A direction's score is its regret: what it adds to the cost of the robot's cheapest route.
"""

import numpy as np

from stowline.jit.decorators import inline, int64
from stowline.jit.random import scramble
from stowline.problems.fleet.kernels.pibt import turns_between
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
        if planner.plan.occupants[time, cell] != NOBODY:
            score += np.float32(planner.params.crowding)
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
def note_wishes(planner: Planner, robot: int, time: int) -> None:
    """Make the robot in the cell that this one wants next avoid the cell that it wants after."""
    graph = planner.graph
    plan = planner.plan
    mover = plan.movers[robot]
    state = plan.paths[robot, time]
    first = mover.wish
    cell = graph.neighbours[mover.cell, first]
    occupant = plan.occupants[time, cell]
    if occupant == NOBODY or occupant == robot or cell == planner.robots[robot].goal:
        return
    _, state = _move(planner, state, first)
    to_go = cost_to_go(graph, planner.routes, robot, state)
    for direction in range(NUM_DIRECTIONS):
        if graph.neighbours[cell, direction] == cell:
            continue
        cost, after = _move(planner, state, direction)
        if cost + cost_to_go(graph, planner.routes, robot, after) - to_go < 0.01:
            plan.movers[occupant].scores[direction] += np.float32(planner.params.hindrance)
