"""The arrays that the maze's kernels work on, and the geometry of the grid.

A cell is (x, y): its column and its row, from 0. Grids are indexed as `[y, x]`.
"""

from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import inline
from stowline.policy.planner import MOVES

# These index the last axis of an array of cells, and of `MOVES`.
X = 0
Y = 1

NUM_MOVES = len(MOVES)


class Pool(NamedTuple):
    """The mazes of an environment, padded with obstacles to one shape."""

    walls: np.ndarray  # (mazes, height, width) of bool
    start: np.ndarray  # (mazes, 2)
    goal: np.ndarray  # (mazes, 2)
    step_limit: np.ndarray  # (mazes,)

    @classmethod
    def allocate(cls, num_mazes: int, height: int, width: int, step_limit: int) -> "Pool":
        """Return mazes in which every cell is an obstacle."""
        return cls(
            walls=np.ones((num_mazes, height, width), np.bool_),
            start=np.zeros((num_mazes, 2), np.int64),
            goal=np.zeros((num_mazes, 2), np.int64),
            step_limit=np.full(num_mazes, step_limit),
        )


class State(NamedTuple):
    """All that changes during episodes."""

    position: np.ndarray  # (episodes, 2): the agent's cell
    steps: np.ndarray  # (episodes,): the actions taken, with those that hit an obstacle
    moved: np.ndarray  # (episodes,): the actions that succeeded
    trail: np.ndarray  # (episodes, step limit): those actions, in order

    @classmethod
    def allocate(cls, num_episodes: int, step_limit: int) -> "State":
        """Return the state of episodes that have not begun."""
        return cls(
            position=np.zeros((num_episodes, 2), np.int64),
            steps=np.zeros(num_episodes, np.int64),
            moved=np.zeros(num_episodes, np.int64),
            trail=np.zeros((num_episodes, step_limit), np.int8),
        )


@inline
def get_cell(cells: np.ndarray, index: int) -> tuple[int, int]:
    """Return one row of a (cells, 2) array as x and y."""
    return cells[index, X], cells[index, Y]


@inline
def set_cell(cells: np.ndarray, index: int, x: int, y: int) -> None:
    """Write x and y into one row of a (cells, 2) array."""
    cells[index, X] = x
    cells[index, Y] = y


@inline
def neighbour(x: int, y: int, move: int) -> tuple[int, int]:
    """Return the cell that a move leads to. It may be an obstacle, or lie outside the grid."""
    return x + MOVES[move, X], y + MOVES[move, Y]


@inline
def is_free(walls: np.ndarray, x: int, y: int) -> bool:
    """Return whether the cell lies inside the grid and is no obstacle."""
    height, width = walls.shape
    return 0 <= y < height and 0 <= x < width and not walls[y, x]
