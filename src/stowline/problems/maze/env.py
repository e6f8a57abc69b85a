"""The maze environment of Verbakel (2024, section 6.1).

Observation: (height, width, 3) binary planes of obstacles, agent and goal.
Actions: up, down, left and right. None is masked: bumping is something to unlearn.
Reward: -3 for walking into an obstacle or the edge, 0 for reaching the goal, otherwise -1.
Ending: terminated at the goal; truncated at the step limit.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stowline.core.env import Buffers, Env, Space
from stowline.jit.decorators import int64, kernel
from stowline.policy.planner import MOVES, PLANES
from stowline.problems.maze.bfs import is_free
from stowline.problems.maze.generator import Mazes, blank, fill
from stowline.problems.maze.instance import Maze, MazeSettings

ACTIONS = ("up", "down", "left", "right")
FIELDS = ("dx", "dy", "blocked", "is_back", "distance", "goal_dx", "goal_dy")
OBSTACLES, AGENT, GOAL = range(len(PLANES))
BUMP_REWARD, GOAL_REWARD, STEP_REWARD = -3.0, 0.0, -1.0


class Walks(NamedTuple):
    position: np.ndarray  # (episodes, 2): x, y
    steps: np.ndarray  # bumps included
    moved: np.ndarray  # how many of `trail` are filled
    trail: np.ndarray  # (episodes, step limit): the moves that succeeded


class MazeEnv(Env):
    pool: Mazes
    state: Walks

    def __init__(self, settings: MazeSettings, size: int, seed: int, mazes: Sequence[Maze] = ()):
        self.settings = settings
        side = settings.size
        self.pool = _stack(mazes) if mazes else blank(size, side, side, settings.steps)
        shape = (*self.pool.walls.shape[1:], len(PLANES))
        super().__init__(Space("grid", shape, ACTIONS, PLANES), size, seed, len(mazes))
        self.state = Walks(
            position=np.zeros((size, 2), np.int64),
            steps=np.zeros(size, np.int64),
            moved=np.zeros(size, np.int64),
            trail=np.zeros((size, self.pool.step_limit.max()), np.int8),
        )

    def step(self, actions: np.ndarray) -> None:
        _step(self.pool, self.state, self.buffers, actions)

    def view(self) -> tuple[Sequence[str], np.ndarray]:
        view = np.empty((self.size, len(ACTIONS), len(FIELDS)), np.float32)
        _view(self.pool, self.state, self.buffers.instance, view)
        return FIELDS, view

    def path(self, row: int) -> list[list[int]]:
        start = self.pool.start[self.buffers.instance[row]]
        moves = MOVES[self.state.trail[row, : self.state.moved[row]]]
        return [start.tolist(), *(start + moves.cumsum(0)).tolist()]

    def _begin(self, rows: np.ndarray) -> None:
        _begin(self.pool, self.state, self.buffers, rows)

    def _generate(self, slots: np.ndarray, rng: np.random.Generator) -> None:
        fill(self.pool, slots, self.settings, self.settings.corridor_share, rng)


def _stack(mazes: Sequence[Maze]) -> Mazes:
    """Smaller mazes are padded with obstacles."""
    height, width = np.max([maze.shape for maze in mazes], axis=0)
    pool = blank(len(mazes), height, width, 0)
    for slot, maze in enumerate(mazes):
        pool.walls[slot, : maze.shape[0], : maze.shape[1]] = maze.walls
        pool.start[slot], pool.goal[slot] = maze.start, maze.goal
        pool.step_limit[slot] = maze.step_limit
    return pool


@kernel
def _begin(mazes: Mazes, walks: Walks, buffers: Buffers, rows: np.ndarray) -> None:
    for row in rows:
        maze, planes = buffers.instance[row], buffers.obs[row]
        start, goal = mazes.start[maze], mazes.goal[maze]
        for y in range(planes.shape[0]):
            for x in range(planes.shape[1]):
                planes[y, x, OBSTACLES] = mazes.walls[maze, y, x]
                planes[y, x, AGENT] = planes[y, x, GOAL] = 0
        planes[start[1], start[0], AGENT] = planes[goal[1], goal[0], GOAL] = 1
        walks.position[row, 0], walks.position[row, 1] = start[0], start[1]
        walks.steps[row] = walks.moved[row] = 0
        buffers.terminated[row] = start[0] == goal[0] and start[1] == goal[1]


@kernel
def _view(mazes: Mazes, walks: Walks, instance: np.ndarray, view: np.ndarray) -> None:
    for row, maze in enumerate(instance):
        last = MOVES[walks.trail[row, max(0, walks.moved[row] - 1)]]
        for move in range(len(MOVES)):
            dx, dy = int64(MOVES[move, 0]), int64(MOVES[move, 1])
            x, y = walks.position[row, 0] + dx, walks.position[row, 1] + dy
            across, down = mazes.goal[maze, 0] - x, mazes.goal[maze, 1] - y
            blocked = not is_free(mazes.walls[maze], x, y)
            is_back = walks.moved[row] > 0 and last[0] == -dx and last[1] == -dy
            values = (dx, dy, int64(blocked), int64(is_back), abs(across) + abs(down), across, down)
            for at in range(len(FIELDS)):
                view[row, move, at] = values[at]


@kernel
def _step(mazes: Mazes, walks: Walks, buffers: Buffers, actions: np.ndarray) -> None:
    for row in range(len(actions)):
        buffers.reward[row] = 0.0
        if buffers.terminated[row] or buffers.truncated[row]:
            continue
        maze, planes, here = buffers.instance[row], buffers.obs[row], walks.position[row]
        x, y = here[0] + MOVES[actions[row], 0], here[1] + MOVES[actions[row], 1]
        if is_free(mazes.walls[maze], x, y):
            planes[here[1], here[0], AGENT], planes[y, x, AGENT] = 0, 1
            here[0], here[1] = x, y
            walks.trail[row, walks.moved[row]] = actions[row]
            walks.moved[row] += 1
            buffers.terminated[row] = planes[y, x, GOAL]
            buffers.reward[row] = GOAL_REWARD if planes[y, x, GOAL] else STEP_REWARD
        else:
            buffers.reward[row] = BUMP_REWARD
        walks.steps[row] += 1
        out_of_steps = walks.steps[row] >= mazes.step_limit[maze]
        buffers.truncated[row] = out_of_steps and not buffers.terminated[row]
