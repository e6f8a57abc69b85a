"""Keeping a plan of the next few steps: moving it on, repairing it, and extending it by PIBT.

Without a search the window is one step long, and each step is PIBT's alone.
"""

import numpy as np

from stowline.jit.decorators import float32, inline, int64, kernel, subroutine
from stowline.jit.random import uniform
from stowline.problems.fleet.kernels.pibt import choose_cells, hold
from stowline.problems.fleet.kernels.preferences import score_directions, turns_between
from stowline.problems.fleet.kernels.records import (
    ANTICLOCKWISE,
    CLOCKWISE,
    FORBIDDEN,
    NOBODY,
    NOT_ARRIVED,
    NUM_DIRECTIONS,
    UNDECIDED,
    WAIT,
    Planner,
)
from stowline.problems.fleet.kernels.routes import set_goal, update_detour

PREFERRED = float32(-1)  # This score puts a direction before all others.


@kernel
def update_plan(planner: Planner, is_first: bool, has_obstacles: bool) -> None:
    """Make the plan begin at the robots' present states, and fill its window.

    Args:
        planner: The planner, whose robots have been brought up to date.
        is_first: Whether there is no plan yet.
        has_obstacles: Whether any cell is blocked, or was in the step before.
    """
    graph = planner.graph
    plan = planner.plan
    window = plan.paths.shape[1] - 1
    needs_repair = False
    for index, robot in enumerate(planner.robots):
        needs_repair = needs_repair or not _is_path_valid(planner, index, has_obstacles)
        if robot.has_new_goal:
            set_goal(graph, planner.routes, index, int64(robot.goal))
            robot.priority = uniform(planner.streams, 0)
        else:
            robot.priority += 1
        if has_obstacles:
            update_detour(graph, planner.routes, index, int64(robot.state), int64(robot.goal))

    first_open = 0 if is_first or needs_repair else window - 1 - planner.params.num_redone
    _move_on(planner, first_open)
    for time in range(first_open, window):
        _extend(planner, time, needs_repair and not is_first and time < window - 1)


@inline
def _is_path_valid(planner: Planner, robot: int, has_obstacles: bool) -> bool:
    """Return whether a robot is where its path has it after one step, and can follow the rest."""
    path = planner.plan.paths[robot]
    bits = planner.graph.heading_bits
    busy = planner.robots[robot].busy
    if planner.robots[robot].state != path[1]:
        return False
    if busy or has_obstacles:
        for time in range(2, len(path)):
            cell = path[time] >> bits
            if time <= busy + 1 and path[time] != path[1]:
                return False
            if planner.routes.is_blocked[cell] and cell != path[time - 1] >> bits:
                return False
    return True


@subroutine
def _move_on(planner: Planner, num_kept: int) -> None:
    """Drop the step that has passed, and keep so many of the next. The rest is open."""
    plan = planner.plan
    bits = planner.graph.heading_bits
    for robot in range(len(plan.paths)):
        for time in range(plan.paths.shape[1]):
            plan.occupants[time, plan.paths[robot, time] >> bits] = NOBODY
            plan.earlier_paths[robot, time] = plan.paths[robot, time]
    for robot in range(len(plan.paths)):
        state = planner.robots[robot].state
        # A robot that was held up takes its earlier path from the beginning.
        plan.movers[robot].progress = int(state == plan.earlier_paths[robot, 1])
        for time in range(num_kept + 1):
            plan.paths[robot, time] = plan.earlier_paths[robot, time + 1] if time else state
            plan.occupants[time, plan.paths[robot, time] >> bits] = robot


@subroutine
def _extend(planner: Planner, time: int, is_repair: bool) -> None:
    """Plan the step after a time by PIBT. In a repair, robots prefer their earlier paths."""
    plan = planner.plan
    salt = np.uint64(uniform(planner.streams, 0) * 2.0**53)
    for robot in range(len(plan.paths)):
        _prepare_mover(planner, robot, time, salt)
        if is_repair and plan.movers[robot].direction == UNDECIDED:
            _prefer_earlier_path(planner, robot, time)
    choose_cells(planner, time)
    for robot in range(len(plan.paths)):
        _hold_unless_ready(planner, robot, time)
    for robot in range(len(plan.paths)):
        mover = plan.movers[robot]
        state = int64(mover.state_in_place)
        if mover.target != mover.cell:
            heading = mover.direction if planner.graph.heading_bits else 0
            state = (int64(mover.target) << planner.graph.heading_bits) + heading
        plan.paths[robot, time + 1] = state
        if is_repair and state == plan.earlier_paths[robot, mover.progress + 1]:
            mover.progress += 1


@inline
def _prepare_mover(planner: Planner, robot: int, time: int, salt: np.uint64) -> None:
    """Score a robot's directions, or let it keep its cell if it is busy."""
    plan = planner.plan
    mover = plan.movers[robot]
    mover.state_in_place = plan.paths[robot, time]
    mover.cell = mover.state_in_place >> planner.graph.heading_bits
    mover.root = NOBODY
    arrival = _arrival(planner, robot, time)
    mover.is_idle = arrival != NOT_ARRIVED
    is_served = mover.is_idle and time < arrival + planner.params.service_time
    if is_served or time < planner.robots[robot].busy:
        mover.direction = WAIT
        mover.target = mover.cell
        plan.occupants[time + 1, mover.cell] = robot
        return
    mover.direction = UNDECIDED
    score_directions(planner, robot, time, salt)
    if mover.is_idle or mover.cell == planner.robots[robot].goal:
        mover.scores[WAIT] = PREFERRED


@inline
def _arrival(planner: Planner, robot: int, until: int) -> int:
    """Return the first time up to `until` at which the plan has a robot reach its goal."""
    goal = planner.robots[robot].goal
    for time in range(1, until + 1):
        if planner.plan.paths[robot, time] >> planner.graph.heading_bits == goal:
            return time
    return NOT_ARRIVED


@inline
def _prefer_earlier_path(planner: Planner, robot: int, time: int) -> None:
    """Put the next action of a robot's earlier path first, if it is still on that path."""
    plan = planner.plan
    mover = plan.movers[robot]
    if plan.earlier_paths[robot, mover.progress] != plan.paths[robot, time]:
        return
    after = plan.earlier_paths[robot, mover.progress + 1]
    cell = after >> planner.graph.heading_bits
    if cell == mover.cell:
        mover.scores[WAIT] = PREFERRED
        mover.state_in_place = after
        return
    for direction in range(NUM_DIRECTIONS):
        is_open = mover.scores[direction] < FORBIDDEN
        if is_open and planner.graph.neighbours[mover.cell, direction] == cell:
            mover.scores[direction] = 2 * PREFERRED


@inline
def _hold_unless_ready(planner: Planner, robot: int, time: int) -> None:
    """Keep a robot in its cell if it must turn first, or if it may not follow the one ahead."""
    plan = planner.plan
    mover = plan.movers[robot]
    if mover.direction == WAIT:
        return
    if planner.graph.heading_bits:
        state = plan.paths[robot, time]
        turns = turns_between(int64(state) & (NUM_DIRECTIONS - 1), mover.direction)
        mover.state_in_place = state
        if turns:
            action = ANTICLOCKWISE if turns == NUM_DIRECTIONS - 1 else CLOCKWISE
            mover.state_in_place = planner.graph.successors[state, action]
            hold(plan, robot, time)
    if not planner.params.following and plan.occupants[time, mover.target] != NOBODY:
        hold(plan, robot, time)
