"""Breadth-first search, and the walk along the moves that a search has chosen."""

import numpy as np

from stowline.jit.decorators import kernel
from stowline.policy.planner import MOVES
from stowline.problems.maze.kernels.records import (
    NUM_MOVES,
    X,
    Y,
    get_cell,
    is_free,
    neighbour,
    set_cell,
)

UNREACHED = -1


@kernel
def breadth_first_search(
    walls: np.ndarray, start: np.ndarray, goal: np.ndarray, moves: np.ndarray, queue: np.ndarray
) -> bool:
    """Search backward from the goal until the start is met, and return whether it was.

    `moves` (height, width) receives each cell's move toward the goal, or UNREACHED.
    `queue` (cells, 2) is scratch space.
    """
    moves.fill(UNREACHED)
    moves[goal[Y], goal[X]] = 0  # Any move marks the goal as reached.
    set_cell(queue, 0, goal[X], goal[Y])
    head = 0
    tail = 1
    while head < tail and moves[start[Y], start[X]] == UNREACHED:
        reached_x, reached_y = get_cell(queue, head)
        for move in range(NUM_MOVES):
            x = reached_x - MOVES[move, X]
            y = reached_y - MOVES[move, Y]
            if is_free(walls, x, y) and moves[y, x] == UNREACHED:
                moves[y, x] = move
                set_cell(queue, tail, x, y)
                tail += 1
        head += 1
    return moves[start[Y], start[X]] != UNREACHED


@kernel
def trace_path(
    walls: np.ndarray, start: np.ndarray, goal: np.ndarray, moves: np.ndarray, path: np.ndarray
) -> int:
    """Follow `moves` (height, width) from the start, fill `path` (cells, 2) and return its length.

    The walk ends on the goal, before an obstacle, or when a loop has filled `path`.
    """
    x = start[X]
    y = start[Y]
    length = 0
    while length < len(path) and is_free(walls, x, y):
        set_cell(path, length, x, y)
        length += 1
        if x == goal[X] and y == goal[Y]:
            break
        x, y = neighbour(x, y, moves[y, x])
    return length
