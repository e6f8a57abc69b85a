"""Playing an instance from its first step to its last."""

import threading
from typing import NamedTuple

import numpy as np

from stowline.jit.timer import clock
from stowline.problems.fleet import instance as letters
from stowline.problems.fleet.controller import Controller, SearchBudget
from stowline.problems.fleet.instance import EAST, NO_CELL, FleetInstance
from stowline.problems.fleet.kernels.records import Run
from stowline.problems.fleet.kernels.transition import advance
from stowline.problems.fleet.traffic import TrafficAssignment

# These are the letters of the actions. With turning, the fourth action is never taken.
TURNING_LETTERS = letters.FORWARD + letters.CLOCKWISE + letters.ANTICLOCKWISE + 2 * letters.WAIT
MOVING_LETTERS = letters.ARROWS + letters.WAIT


class PlayedRun(NamedTuple):
    """What the robots did."""

    actions: np.ndarray  # (steps, robots)
    num_goals: int
    window: int  # They planned this many steps ahead.
    began: float  # The first step began at this time on `jit.timer.clock`.

    def solution(self, turning: bool) -> list[str]:
        """Return a string for each robot, with a letter for each step."""
        return [action_letters(actions, turning) for actions in self.actions.T]


def action_letters(actions: np.ndarray, turning: bool) -> str:
    """Return a letter for each of some actions."""
    alphabet = TURNING_LETTERS if turning else MOVING_LETTERS
    return np.frombuffer(alphabet.encode(), np.uint8)[actions].tobytes().decode()


def simulate(
    instance: FleetInstance,
    traffic: TrafficAssignment,
    budget: SearchBudget,
    rng: np.random.Generator,
    stop: threading.Event,
) -> PlayedRun:
    """Play an instance at the costs of a finished assignment. After `stop`, no step is searched."""
    floor_graph = traffic.floor_graph
    num_robots = instance.num_robots
    controller = Controller(
        traffic, num_robots, instance.following, instance.service_time, budget, rng
    )
    controller.stop = stop
    run = Run(
        tasks=floor_graph.indices(instance.tasks),
        num_reached=np.zeros(num_robots, np.int64),
        is_held=np.zeros(num_robots, np.bool_),
    )
    starts = floor_graph.indices(instance.starts)
    controller.robots["state"] = (starts << floor_graph.graph.heading_bits) + EAST
    controller.robots["goal"] = np.resize(run.tasks, num_robots)
    controller.robots["has_new_goal"] = True

    actions = np.zeros((instance.horizon, num_robots), np.uint8)
    is_delayed = np.zeros(num_robots, np.bool_)
    began = clock()
    for step in range(instance.horizon):
        started = clock()
        if len(instance.blockages):
            blocked = floor_graph.indices(instance.blocked(step))
            controller.block(blocked[blocked != NO_CELL])
        if instance.delay:
            is_delayed = instance.delayed(step)
        controller.decide(started)
        advance(controller.planner, run, is_delayed, actions[step])
    return PlayedRun(actions, int(run.num_reached.sum()), controller.window, began)
