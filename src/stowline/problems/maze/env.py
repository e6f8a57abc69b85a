"""The maze environment of Verbakel (2024, section 6.1)."""

from collections.abc import Sequence

import numpy as np

from stowline.core.env import Env, Space
from stowline.policy.planner import MOVES, PLANES
from stowline.problems.maze import generator
from stowline.problems.maze.instance import Maze, MazeSettings
from stowline.problems.maze.kernels import transition
from stowline.problems.maze.kernels.records import Pool, State
from stowline.problems.maze.kernels.rules import FIELDS, MOVE_FIELDS, describe_moves

ACTIONS = ("up", "down", "left", "right")


class MazeEnv(Env):
    """An agent walks through a grid, one cell a step.

    Observation: (height, width, 3) binary planes that mark the obstacles, the agent and the goal.
    Action: up, down, left or right. None is masked, so the agent has to learn to avoid obstacles.
    Reward: -3 for walking into an obstacle or the edge, 0 for reaching the goal, otherwise -1.
    Ending: an episode is terminated on the goal, and truncated at the step limit.
    """

    pool: Pool
    state: State

    def __init__(self, settings: MazeSettings, size: int, seed: int, mazes: Sequence[Maze] = ()):
        self.settings = settings
        if mazes:
            self.pool = _pool_of(mazes)
        else:
            self.pool = Pool.allocate(size, settings.size, settings.size, settings.steps)
        _, height, width = self.pool.walls.shape
        space = Space("grid", (height, width, len(PLANES)), ACTIONS, PLANES)
        super().__init__(space, size, seed, len(mazes))
        self.state = State.allocate(size, self.pool.step_limit.max())

    def step(self, actions: np.ndarray) -> None:
        """Take one of `actions` (episodes,) in each unfinished episode."""
        transition.step(self.pool, self.state, self.buffers, actions)

    def view(self) -> tuple[Sequence[str], np.ndarray]:
        """Return the fields that a user's rule sees, and their (episodes, moves, fields) values."""
        moves = np.empty((self.size, len(ACTIONS)), MOVE_FIELDS)
        describe_moves(self.pool, self.state, self.buffers.instance, moves)
        return FIELDS, moves[..., None].view(np.float32)

    def path(self, row: int) -> list[list[int]]:
        """Return the cells that the agent of one episode has stood on, in order."""
        start = self.pool.start[self.buffers.instance[row]]
        moves = self.state.trail[row, : self.state.moved[row]]
        cells = start + MOVES[moves].cumsum(axis=0)
        return [start.tolist(), *cells.tolist()]

    def _begin(self, rows: np.ndarray) -> None:
        transition.reset(self.pool, self.state, self.buffers, rows)

    def _generate(self, slots: np.ndarray, rng: np.random.Generator) -> None:
        generator.fill(self.pool, slots, self.settings, self.settings.corridor_share, rng)


def _pool_of(mazes: Sequence[Maze]) -> Pool:
    """Return a pool of the mazes, in which the smaller ones are padded with obstacles."""
    max_height, max_width = np.max([maze.shape for maze in mazes], axis=0)
    pool = Pool.allocate(len(mazes), max_height, max_width, step_limit=0)
    for slot, maze in enumerate(mazes):
        height, width = maze.shape
        pool.walls[slot, :height, :width] = maze.walls
        pool.start[slot] = maze.start
        pool.goal[slot] = maze.goal
        pool.step_limit[slot] = maze.step_limit
    return pool
