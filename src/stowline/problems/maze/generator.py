"""Random mazes: the thesis's scattered obstacles, and corridors with long detours."""

from typing import NamedTuple

import numpy as np

from stowline.core.rng import seeds
from stowline.jit.decorators import kernel, subroutine
from stowline.jit.random import below, uniform
from stowline.policy.planner import MOVES
from stowline.problems.maze.bfs import search
from stowline.problems.maze.instance import Maze, MazeSettings

# Walls opened after carving, so that a corridor maze has routes to choose between.
LOOP_SHARE = 0.05


class Mazes(NamedTuple):
    """Mazes stacked for the kernels."""

    walls: np.ndarray  # (mazes, height, width)
    start: np.ndarray  # (mazes, 2): x, y
    goal: np.ndarray
    step_limit: np.ndarray


def blank(count: int, height: int, width: int, step_limit: int) -> Mazes:
    start, goal = np.zeros((2, count, 2), np.int64)
    return Mazes(np.ones((count, height, width), np.bool_), start, goal, np.full(count, step_limit))


def fill(
    mazes: Mazes, slots: np.ndarray, settings: MazeSettings, mix: float, rng: np.random.Generator
) -> None:
    """Put a feasible maze in each slot; a share `mix` of them are corridor mazes."""
    corridors = 1.0 if settings.generator == "corridors" else mix
    moves = np.empty(mazes.walls.shape[1:], np.int8)
    cells = np.empty((moves.size, 2), np.int32)
    _fill(mazes, slots, settings.obstacles, corridors, seeds(rng, 1), moves, cells)


def generate(settings: MazeSettings, count: int, rng: np.random.Generator) -> list[Maze]:
    mazes = blank(count, settings.size, settings.size, settings.steps)
    fill(mazes, np.arange(count), settings, 0.0, rng)
    starts, goals = mazes.start.tolist(), mazes.goal.tolist()
    return [
        Maze(walls, tuple(starts[at]), tuple(goals[at]), f"generated-{at + 1}", settings.steps)
        for at, walls in enumerate(mazes.walls)
    ]


@kernel
def _fill(
    mazes: Mazes,
    slots: np.ndarray,
    obstacles: float,
    corridors: float,
    streams: np.ndarray,
    moves: np.ndarray,
    cells: np.ndarray,
) -> None:
    for slot in slots:
        walls, start, goal = mazes.walls[slot], mazes.start[slot], mazes.goal[slot]
        carved = uniform(streams, 0) < corridors
        if carved:
            _carve(walls, streams, cells)
        while True:
            for axis in range(2):
                start[axis] = below(streams, 0, len(walls))
                goal[axis] = below(streams, 0, len(walls))
            if start[0] == goal[0] and start[1] == goal[1]:
                continue
            if not carved:
                _scatter(walls, obstacles, streams)
                walls[start[1], start[0]] = walls[goal[1], goal[0]] = False
            if not walls[goal[1], goal[0]] and search(walls, start, goal, moves, cells):
                break


@subroutine
def _scatter(walls: np.ndarray, obstacles: float, streams: np.ndarray) -> None:
    for y in range(len(walls)):
        for x in range(len(walls)):
            walls[y, x] = uniform(streams, 0) < obstacles


@subroutine
def _carve(walls: np.ndarray, streams: np.ndarray, stack: np.ndarray) -> None:
    """A depth-first walk over the cells with even coordinates, then a few loops."""
    size = len(walls)
    walls.fill(True)
    walls[0, 0] = False
    stack[0, 0] = stack[0, 1] = 0
    depth = 1
    while depth:
        x, y = stack[depth - 1, 0], stack[depth - 1, 1]
        choices = dx = dy = 0
        for move in range(len(MOVES)):
            to_x, to_y = x + 2 * MOVES[move, 0], y + 2 * MOVES[move, 1]
            if 0 <= to_x < size and 0 <= to_y < size and walls[to_y, to_x]:
                choices += 1
                if below(streams, 0, choices) == 0:
                    dx, dy = MOVES[move, 0], MOVES[move, 1]
        if choices:
            walls[y + dy, x + dx] = walls[y + 2 * dy, x + 2 * dx] = False
            stack[depth, 0], stack[depth, 1] = x + 2 * dx, y + 2 * dy
        depth += 1 if choices else -1
    for y in range(size):
        for x in range(1 - y % 2, size, 2):
            if uniform(streams, 0) < LOOP_SHARE:
                walls[y, x] = False
