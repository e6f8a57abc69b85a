"""The scores of the built-in rules, and the fields that a user's rule sees of each move."""

import math

import numpy as np

from stowline.core.env import Buffers
from stowline.jit.decorators import kernel
from stowline.policy.planner import MOVES
from stowline.problems.maze.kernels.records import (
    NUM_MOVES,
    Pool,
    State,
    get_cell,
    is_free,
    neighbour,
)

FIELDS = ("dx", "dy", "blocked", "is_back", "distance", "goal_dx", "goal_dy")
MOVE_FIELDS = np.dtype([(name, np.float32) for name in FIELDS])

BLOCKED_SCORE = -1e9

# A row is the last move and a column the next, both in the order up, down, left, right.
# Turning right scores 3, going straight on 2, turning left 1 and going back 0.
RIGHT_HAND_SCORES = np.array([(2, 0, 1, 3), (0, 2, 3, 1), (3, 1, 2, 0), (1, 3, 0, 2)])


@kernel
def score_moves(
    follows_wall: bool, pool: Pool, state: State, buffers: Buffers, scores: np.ndarray
) -> None:
    """Fill `scores` (episodes, moves) by the right-hand rule, or else by nearness to the goal."""
    for row in range(len(scores)):
        if buffers.terminated[row] or buffers.truncated[row]:
            continue
        slot = buffers.instance[row]
        from_x, from_y = get_cell(state.position, row)
        goal_x, goal_y = get_cell(pool.goal, slot)
        num_moved = state.moved[row]
        last_move = state.trail[row, num_moved - 1] if num_moved > 0 else 0
        for move in range(NUM_MOVES):
            x, y = neighbour(from_x, from_y, move)
            if not is_free(pool.walls[slot], x, y):
                scores[row, move] = BLOCKED_SCORE
            elif follows_wall:
                scores[row, move] = RIGHT_HAND_SCORES[last_move, move]
            else:
                scores[row, move] = -math.sqrt((x - goal_x) ** 2 + (y - goal_y) ** 2)


@kernel
def describe_moves(pool: Pool, state: State, slots: np.ndarray, moves: np.ndarray) -> None:
    """Fill `moves`, an (episodes, moves) array of MOVE_FIELDS. `slots` names their mazes."""
    for row, slot in enumerate(slots):
        from_x, from_y = get_cell(state.position, row)
        goal_x, goal_y = get_cell(pool.goal, slot)
        num_moved = state.moved[row]
        last_dx, last_dy = get_cell(MOVES, state.trail[row, max(0, num_moved - 1)])
        for move in range(NUM_MOVES):
            dx, dy = get_cell(MOVES, move)
            x, y = neighbour(from_x, from_y, move)
            fields = moves[row, move]
            fields.dx = dx
            fields.dy = dy
            fields.blocked = not is_free(pool.walls[slot], x, y)
            fields.is_back = num_moved > 0 and last_dx == -dx and last_dy == -dy
            fields.distance = abs(goal_x - x) + abs(goal_y - y)
            fields.goal_dx = goal_x - x
            fields.goal_dy = goal_y - y
