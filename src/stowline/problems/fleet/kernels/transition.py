"""One step of a simulated run: the robots act as planned unless they are held up."""

import numpy as np

from stowline.jit.decorators import int64, kernel, subroutine
from stowline.problems.fleet.kernels.records import NOBODY, Planner, Run
from stowline.problems.fleet.kernels.routes import action_between


@kernel
def advance(planner: Planner, run: Run, is_delayed: np.ndarray, actions: np.ndarray) -> None:
    """Take the plan's first step, write each robot's action, and reveal the goals that are due."""
    graph = planner.graph
    num_robots = len(planner.robots)
    run.is_held[:] = False
    for robot in range(num_robots):
        if is_delayed[robot]:
            _hold_queue(planner, run, robot)
    for index, robot in enumerate(planner.robots):
        after = robot.state if run.is_held[index] else planner.plan.paths[index, 1]
        actions[index] = action_between(graph, robot.state, after)
        robot.state = after
        robot.has_new_goal = after >> graph.heading_bits == robot.goal
        robot.busy = max(robot.busy - 1, 0)
        if robot.has_new_goal:
            run.num_reached[index] += 1
            task = run.num_reached[index] * num_robots + index
            robot.goal = run.tasks[task % len(run.tasks)]
            robot.busy = planner.params.service_time


@subroutine
def _hold_queue(planner: Planner, run: Run, robot: int) -> None:
    """Hold a robot that fails to act, and each that would then drive into the one before it."""
    while robot != NOBODY and not run.is_held[robot]:
        run.is_held[robot] = True
        cell = planner.robots[robot].state >> planner.graph.heading_bits
        robot = int64(planner.plan.occupants[1, cell])
