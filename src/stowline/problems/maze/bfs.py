"""Shortest paths by breadth-first search, which is the maze's reference method."""

import numpy as np

from stowline.problems.maze.instance import Maze
from stowline.problems.maze.kernels.bfs import breadth_first_search, trace_path


def shortest_path(maze: Maze) -> list[list[int]] | None:
    """Return the cells of a shortest path, or None if the goal cannot be reached."""
    moves = np.empty(maze.walls.shape, np.int8)
    queue = np.empty((maze.size, 2), np.int32)
    if not breadth_first_search(
        maze.walls, np.array(maze.start), np.array(maze.goal), moves, queue
    ):
        return None
    return follow(maze, moves)


def follow(maze: Maze, moves: np.ndarray) -> list[list[int]]:
    """Return the cells that `moves` (height, width) lead through from the start.

    The path falls short of the goal if the moves run into an obstacle or a loop.
    """
    path = np.empty((maze.size, 2), np.int32)
    length = trace_path(maze.walls, np.array(maze.start), np.array(maze.goal), moves, path)
    return path[:length].tolist()
