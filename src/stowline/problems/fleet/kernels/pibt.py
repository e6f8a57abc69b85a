"""One step of priority inheritance with backtracking (PIBT; Okumura and others 2022).

The robots choose their next cells in the order of their priorities. One that chooses an occupied
cell pushes its occupant, which must then choose another cell or send the pusher back to its next
choice. No two robots ever get the same cell, and none swap.

PIBT alone is stuck for good when a robot pushes into a dead end or a full room. Here the robots
that it corners inherit a higher priority than its own, and so push their way out first.
"""

import numpy as np

from stowline.jit.decorators import inline, int64, subroutine
from stowline.jit.random import uniform
from stowline.problems.fleet.kernels.preferences import make_way
from stowline.problems.fleet.kernels.records import (
    FORBIDDEN,
    NOBODY,
    NUM_ACTIONS,
    UNDECIDED,
    WAIT,
    Plan,
    Planner,
)

INHERITED_LEAD = 0.01  # A cornered robot's priority exceeds its pusher's by about this much.


@subroutine
def choose_cells(planner: Planner, time: int) -> None:
    """Give every undecided mover a direction, from the robots' cells at a time of the plan."""
    plan = planner.plan
    _sort_by_priority(plan.order, planner.robots)
    # A robot that has reached its goal in the plan has no aim, so it chooses after all others.
    for is_idle in (False, True):
        for robot in plan.order:
            mover = plan.movers[robot]
            if mover.direction == UNDECIDED and mover.is_idle == is_idle:
                _push(planner, int64(robot), time)


@inline
def _sort_by_priority(order: np.ndarray, robots: np.ndarray) -> None:
    """Sort by insertion, which is quick because few priorities change their rank in a step."""
    for index in range(1, len(order)):
        robot = order[index]
        priority = robots[robot].priority
        while index > 0 and robots[order[index - 1]].priority < priority:
            order[index] = order[index - 1]
            index -= 1
        order[index] = robot


@inline
def _push(planner: Planner, root: int, time: int) -> None:
    """Decide the move of a robot, and of all that it pushes."""
    plan = planner.plan
    now = plan.occupants[time]
    reserved = plan.occupants[time + 1]
    plan.stack[0] = root
    depth = 0
    num_cornered = 0
    is_first_choice = not plan.movers[root].is_idle
    while depth >= 0:
        robot = plan.stack[depth]
        mover = plan.movers[robot]
        mover.root = root
        direction, is_hemmed_in = _next_choice(planner, int64(robot), root, time)
        is_first_choice &= not is_hemmed_in
        if depth == 0 and num_cornered and is_first_choice:
            _promote(planner, root, num_cornered)
            is_first_choice = False
        mover.direction = WAIT if direction == UNDECIDED else direction
        mover.target = _target(planner, mover.cell, mover.direction)
        reserved[mover.target] = robot
        if direction == UNDECIDED:
            plan.cornered[num_cornered] = robot
            num_cornered += 1
            depth -= 1
            continue
        occupant = now[mover.target]
        if occupant == NOBODY or plan.movers[occupant].direction != UNDECIDED:
            return
        make_way(planner, int64(robot), int64(occupant), time)
        depth += 1
        plan.stack[depth] = occupant


@inline
def _target(planner: Planner, cell: int, direction: int) -> int:
    return cell if direction == WAIT else planner.graph.neighbours[cell, direction]


@inline
def _next_choice(planner: Planner, robot: int, root: int, time: int) -> tuple[int, bool]:
    """Use up a robot's best direction that is still open, and return it or `UNDECIDED`.

    The second value says whether a robot outside the root's chain had taken a better one.
    """
    plan = planner.plan
    mover = plan.movers[robot]
    is_hemmed_in = False
    while True:
        direction = 0
        for other in range(1, NUM_ACTIONS):
            if mover.scores[other] < mover.scores[direction]:
                direction = other
        if mover.scores[direction] >= FORBIDDEN:
            return UNDECIDED, is_hemmed_in
        mover.scores[direction] = FORBIDDEN
        target = _target(planner, mover.cell, direction)
        claimant = plan.occupants[time + 1, target]
        if claimant != NOBODY:
            is_hemmed_in |= plan.movers[claimant].root != root
            continue
        occupant = plan.occupants[time, target]
        if direction == WAIT or occupant == NOBODY:
            return direction, is_hemmed_in
        other = plan.movers[occupant]
        is_swap = other.direction != UNDECIDED and other.target == mover.cell
        # Robots that may not follow each other could never move in a circle.
        closes_circle = occupant == root and not planner.params.following
        if not (is_swap or closes_circle):
            return direction, is_hemmed_in


@subroutine
def _promote(planner: Planner, root: int, num_cornered: int) -> None:
    """Put the robots that the root has cornered ahead of it, from the next step on."""
    robots = planner.robots
    for robot in planner.plan.cornered[:num_cornered]:
        lead = INHERITED_LEAD * (1 + uniform(planner.streams, 0))
        robots[robot].priority = max(robots[robot].priority, robots[root].priority + lead)


@subroutine
def hold(plan: Plan, robot: int, time: int) -> None:
    """Keep a robot in its cell, and with it the queue of robots that were to follow it."""
    reserved = plan.occupants[time + 1]
    mover = plan.movers[robot]
    if mover.target == mover.cell:
        return
    reserved[mover.target] = NOBODY
    while robot != NOBODY:
        mover = plan.movers[robot]
        follower = int64(reserved[mover.cell])
        reserved[mover.cell] = robot
        mover.target = mover.cell
        robot = follower
