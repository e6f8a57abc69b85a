"""Rules of thumb that see only the cells beside the agent. Neither is sure to arrive."""

import math
from functools import partial

import numpy as np

from stowline.core.env import Agent, Buffers
from stowline.jit.decorators import kernel
from stowline.policy.planner import MOVES
from stowline.problems.maze.bfs import is_free
from stowline.problems.maze.env import MazeEnv, Walks
from stowline.problems.maze.generator import Mazes
from stowline.problems.maze.instance import MazeSettings

TOWARD_GOAL, WALL_FOLLOWER = range(2)
# For each last move, the rank of each next one: right, straight on, left, back.
RIGHT_HAND = np.array([(2, 0, 1, 3), (0, 2, 3, 1), (3, 1, 2, 0), (1, 3, 0, 2)])
BLOCKED = -1e9


def _scores(rule: int, env: MazeEnv) -> np.ndarray:
    scores = np.empty(env.buffers.mask.shape)
    _score(rule, env.pool, env.state, env.buffers, scores)
    return scores


@kernel
def _score(rule: int, mazes: Mazes, walks: Walks, buffers: Buffers, scores: np.ndarray) -> None:
    for row in range(len(scores)):
        if buffers.terminated[row] or buffers.truncated[row]:
            continue
        maze, here, moved = buffers.instance[row], walks.position[row], walks.moved[row]
        for move in range(len(MOVES)):
            x, y = here[0] + MOVES[move, 0], here[1] + MOVES[move, 1]
            if not is_free(mazes.walls[maze], x, y):
                scores[row, move] = BLOCKED
            elif rule == TOWARD_GOAL:
                scores[row, move] = -math.sqrt(
                    (x - mazes.goal[maze, 0]) ** 2 + (y - mazes.goal[maze, 1]) ** 2
                )
            else:
                scores[row, move] = RIGHT_HAND[walks.trail[row, moved - 1] if moved else 0, move]


RULES = {
    name: Agent(name, partial(_scores, rule), MazeSettings())
    for name, rule in (("toward-goal", TOWARD_GOAL), ("wall-follower", WALL_FOLLOWER))
}
