"""Packing the first steps of a run for the report, which plays them."""

import base64
from collections.abc import Sequence
from itertools import islice

import numpy as np

from stowline.core.evaluator import Animation
from stowline.problems.fleet.check import replay
from stowline.problems.fleet.instance import EAST, FleetInstance

MAX_STEPS = 1000
MAX_ROBOT_STEPS = 600_000  # They take 400 kB of a page.
MAX_BLOCKAGES = 20_000  # A run with more is cut short.
CLOCKWISE_CODE = 4
ANTICLOCKWISE_CODE = 5
WAIT_CODE = 6
REACHED_BIT = 8


def animation(instance: FleetInstance, solution: Sequence[str]) -> Animation:
    """Return as many of the first steps as keep a page small."""
    steps = _steps_to_show(instance)
    codes = np.empty((steps, instance.num_robots), np.uint8)
    cells = instance.starts
    headings = np.full(instance.num_robots, EAST)
    for step, frame in enumerate(islice(replay(instance, solution), steps)):
        turns = (frame.headings - headings) % 4
        actions = np.select(
            [frame.cells != cells, turns == 1, turns == 3],
            [frame.headings, CLOCKWISE_CODE, ANTICLOCKWISE_CODE],
            WAIT_CODE,
        )
        codes[step] = actions + REACHED_BIT * frame.reached
        cells = frame.cells
        headings = frame.headings
    _, first_steps, _ = instance.blockages.T
    blockages = instance.blockages[first_steps < steps].tolist()
    return Animation(instance.floor.rows, instance.starts.tolist(), steps, _pack(codes), blockages)


def _steps_to_show(instance: FleetInstance) -> int:
    steps = min(instance.horizon, MAX_STEPS, MAX_ROBOT_STEPS // instance.num_robots)
    _, first_steps, _ = instance.blockages.T
    if len(first_steps) > MAX_BLOCKAGES:
        steps = min(steps, int(np.sort(first_steps)[MAX_BLOCKAGES]))
    return max(steps, 1)


def _pack(codes: np.ndarray) -> str:
    """Return the codes as base64, with two of them in each byte."""
    high, low = np.pad(codes.ravel(), (0, codes.size % 2)).reshape(-1, 2).T
    return base64.b64encode((high << 4 | low).tobytes()).decode()
