"""Breadth-first search: the reference, and the generator's test of feasibility."""

import numpy as np

from stowline.jit.decorators import inline, kernel
from stowline.policy.planner import MOVES
from stowline.problems.maze.instance import Maze

UNREACHED = -1


def shortest_path(maze: Maze) -> list[list[int]] | None:
    moves = np.empty(maze.walls.shape, np.int8)
    queue = np.empty((maze.size, 2), np.int32)
    if not search(maze.walls, np.array(maze.start), np.array(maze.goal), moves, queue):
        return None
    return follow(maze, moves)


def follow(maze: Maze, moves: np.ndarray) -> list[list[int]]:
    """The cells that a move for every cell leads through, until the goal, a wall or a loop."""
    path = np.empty((maze.size, 2), np.int32)
    length = _follow(maze.walls, np.array(maze.start), np.array(maze.goal), moves, path)
    return path[:length].tolist()


@inline
def is_free(walls: np.ndarray, x: int, y: int) -> bool:
    return 0 <= y < walls.shape[0] and 0 <= x < walls.shape[1] and not walls[y, x]


@kernel
def search(
    walls: np.ndarray, start: np.ndarray, goal: np.ndarray, moves: np.ndarray, queue: np.ndarray
) -> bool:
    """Flood from the goal until the start is met, noting each cell's move toward the goal."""
    moves.fill(UNREACHED)
    moves[goal[1], goal[0]] = 0
    queue[0, 0], queue[0, 1] = goal[0], goal[1]
    head, tail = 0, 1
    while head < tail and moves[start[1], start[0]] == UNREACHED:
        for move in range(len(MOVES)):
            x, y = queue[head, 0] - MOVES[move, 0], queue[head, 1] - MOVES[move, 1]
            if is_free(walls, x, y) and moves[y, x] == UNREACHED:
                moves[y, x] = move
                queue[tail, 0], queue[tail, 1] = x, y
                tail += 1
        head += 1
    return moves[start[1], start[0]] != UNREACHED


@kernel
def _follow(
    walls: np.ndarray, start: np.ndarray, goal: np.ndarray, moves: np.ndarray, path: np.ndarray
) -> int:
    x, y, length = start[0], start[1], 0
    while length < len(path) and is_free(walls, x, y):
        path[length, 0], path[length, 1] = x, y
        length += 1
        if x == goal[0] and y == goal[1]:
            break
        x, y = x + MOVES[moves[y, x], 0], y + MOVES[moves[y, x], 1]
    return length
