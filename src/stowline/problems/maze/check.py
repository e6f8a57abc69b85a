"""The maze checker. It shares no code with the kernels."""

from itertools import pairwise

from stowline.core.errors import Infeasible
from stowline.problems.maze.instance import Maze


def check(maze: Maze, path: list[list[int]]) -> int:
    """Return the number of steps in the path, or raise `Infeasible` with what is wrong."""
    if not path or tuple(path[0]) != tuple(maze.start):
        raise Infeasible("the path does not begin at the start")
    if tuple(path[-1]) != tuple(maze.goal):
        raise Infeasible("the path does not reach the goal")
    height, width = maze.walls.shape
    for (from_x, from_y), (x, y) in pairwise(path):
        if abs(x - from_x) + abs(y - from_y) != 1:
            raise Infeasible(f"{x},{y} is not beside {from_x},{from_y}")
        if not (0 <= x < width and 0 <= y < height) or maze.walls[y, x]:
            raise Infeasible(f"{x},{y} is not a free cell")
    return len(path) - 1
