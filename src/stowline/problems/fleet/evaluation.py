"""What a comparison needs to know of a fleet: its words, its disturbances and its pictures."""

from dataclasses import replace
from typing import Any

import numpy as np

from stowline.core.env import Agent
from stowline.core.evaluator import ThroughputEvaluator
from stowline.core.problem import Problem
from stowline.core.rng import stream
from stowline.problems.fleet import guidance, plot
from stowline.problems.fleet.animation import animation
from stowline.problems.fleet.connectivity import main_part
from stowline.problems.fleet.instance import FleetInstance, FleetSettings
from stowline.problems.fleet.tasks import draw_blockages, with_robots

DELAY = 0.05
BLOCKED_SHARE = 0.01
SIZE_FACTORS = (0.25, 0.5, 0.75, 1, 1.25, 1.5)
MAX_DENSITY = 0.9  # Robots on more of the cells than this can hardly move.
EXPLANATIONS = {
    "policy": "A network corrects the traffic rule's price for each move on the floor.",
    "pibt": "Every robot takes its shortest way, and gives way to those that have waited longer.",
    "lanes": "Rows and columns are lanes of alternating direction, and going against one is dear.",
    "traffic": "A tuned formula makes a move dearer the more traffic it is expected to meet.",
}


def disturbances(instance: FleetInstance, seed: int) -> dict[str, FleetInstance]:
    """Return the same run with delays, with blocked cells and with both, on top of its own."""
    delay = 1 - (1 - instance.delay) * (1 - DELAY)
    rng = stream(seed, "disturbances")
    drawn = draw_blockages(instance.floor, BLOCKED_SHARE, instance.horizon, rng)
    blockages = np.concatenate([instance.blockages, drawn])
    return {
        f"{DELAY:.0%} of moves fail": replace(instance, delay=delay),
        f"{BLOCKED_SHARE:.0%} of cells blocked": replace(instance, blockages=blockages),
        "failed moves and blocked cells": replace(instance, delay=delay, blockages=blockages),
    }


def usual_sizes(instance: FleetInstance) -> list[int]:
    """Return numbers of robots from a quarter of the instance's to half as many again."""
    most = max(instance.num_robots, MAX_DENSITY * len(main_part(instance.floor)))
    sizes = {round(factor * instance.num_robots) for factor in SIZE_FACTORS}
    return sorted(size for size in sizes if 1 <= size <= most)


def _knows_floor(instance: FleetInstance, settings: FleetSettings) -> bool:
    return instance.floor.fingerprint() in settings.goal_counts


def _draw_directions(
    axes: Any, problem: Problem, instance: FleetInstance, agent: Agent, seed: int
) -> None:
    costs = guidance.edge_costs(problem, instance, agent, seed)
    plot.draw_directions(axes, instance.floor, costs)


EVALUATOR = ThroughputEvaluator(
    test_instances=5,
    seeds=5,
    explanations=EXPLANATIONS,
    knows_floor=_knows_floor,
    disturbances=disturbances,
    with_robots=with_robots,
    usual_sizes=usual_sizes,
    animation=animation,
    draw_waiting=plot.draw_waiting,
    draw_directions=_draw_directions,
)
