"""Random square mazes of two kinds, each with a path from its start to its goal.

In a scattered maze, as in Verbakel (2024), each cell is an obstacle with the same chance. A
corridor maze is carved by randomised depth-first search, and so has long detours.

Every `stream` is a random state of shape (1,).
"""

import numpy as np

from stowline.jit.decorators import inline, kernel, subroutine
from stowline.jit.random import below, uniform
from stowline.problems.maze.kernels.bfs import breadth_first_search
from stowline.problems.maze.kernels.records import (
    NUM_MOVES,
    Pool,
    X,
    Y,
    get_cell,
    neighbour,
    set_cell,
)

# This share of the walls is opened after carving, so that there are routes to choose between.
LOOP_SHARE = 0.05
NO_MOVE = -1


@kernel
def draw_mazes(
    pool: Pool,
    slots: np.ndarray,
    obstacle_share: float,
    corridor_share: float,
    stream: np.ndarray,
    moves: np.ndarray,
    cells: np.ndarray,
) -> None:
    """Put a maze in each of the pool's `slots`, drawing again until its goal can be reached.

    `moves` (height, width) and `cells` (height × width, 2) are scratch space.
    """
    for slot in slots:
        walls = pool.walls[slot]
        start = pool.start[slot]
        goal = pool.goal[slot]
        has_corridors = uniform(stream, 0) < corridor_share
        if has_corridors:
            _carve_corridors(walls, stream, cells)
            _open_loops(walls, stream)
        while True:
            for axis in (X, Y):
                start[axis] = below(stream, 0, len(walls))
                goal[axis] = below(stream, 0, len(walls))
            if start[X] == goal[X] and start[Y] == goal[Y]:
                continue
            if not has_corridors:
                _scatter_obstacles(walls, obstacle_share, stream)
                walls[start[Y], start[X]] = False
                walls[goal[Y], goal[X]] = False
            goal_is_free = not walls[goal[Y], goal[X]]
            if goal_is_free and breadth_first_search(walls, start, goal, moves, cells):
                break


@subroutine
def _scatter_obstacles(walls: np.ndarray, obstacle_share: float, stream: np.ndarray) -> None:
    for y in range(len(walls)):
        for x in range(len(walls)):
            walls[y, x] = uniform(stream, 0) < obstacle_share


@subroutine
def _carve_corridors(walls: np.ndarray, stream: np.ndarray, stack: np.ndarray) -> None:
    """Join the junctions, which are the cells with two even coordinates, into a random tree."""
    walls.fill(True)
    walls[0, 0] = False
    set_cell(stack, 0, 0, 0)
    depth = 1
    while depth > 0:
        x, y = get_cell(stack, depth - 1)
        move = _draw_move_to_new_junction(walls, x, y, stream)
        if move == NO_MOVE:
            depth -= 1
            continue
        passage_x, passage_y = neighbour(x, y, move)
        junction_x, junction_y = neighbour(passage_x, passage_y, move)
        walls[passage_y, passage_x] = False
        walls[junction_y, junction_x] = False
        set_cell(stack, depth, junction_x, junction_y)
        depth += 1


@inline
def _draw_move_to_new_junction(walls: np.ndarray, x: int, y: int, stream: np.ndarray) -> int:
    """Return a move toward a junction that is not carved yet, by reservoir sampling, or NO_MOVE."""
    size = len(walls)
    num_choices = 0
    chosen = NO_MOVE
    for move in range(NUM_MOVES):
        passage_x, passage_y = neighbour(x, y, move)
        junction_x, junction_y = neighbour(passage_x, passage_y, move)
        if 0 <= junction_x < size and 0 <= junction_y < size and walls[junction_y, junction_x]:
            num_choices += 1
            if below(stream, 0, num_choices) == 0:
                chosen = move
    return chosen


@subroutine
def _open_loops(walls: np.ndarray, stream: np.ndarray) -> None:
    """Open a few of the cells between junctions, which are those with one odd coordinate."""
    size = len(walls)
    for y in range(size):
        first_x = 1 if y % 2 == 0 else 0
        for x in range(first_x, size, 2):
            if uniform(stream, 0) < LOOP_SHARE:
                walls[y, x] = False
