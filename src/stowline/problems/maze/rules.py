"""Rules of thumb that see only the cells beside the agent. Neither is sure to arrive."""

from functools import partial

import numpy as np

from stowline.core.env import Agent
from stowline.problems.maze.env import MazeEnv
from stowline.problems.maze.instance import MazeSettings
from stowline.problems.maze.kernels.rules import score_moves


def _scores(env: MazeEnv, follows_wall: bool) -> np.ndarray:
    scores = np.empty(env.buffers.mask.shape)
    score_moves(follows_wall, env.pool, env.state, env.buffers, scores)
    return scores


RULES = {
    "toward-goal": Agent("toward-goal", partial(_scores, follows_wall=False), MazeSettings()),
    "wall-follower": Agent("wall-follower", partial(_scores, follows_wall=True), MazeSettings()),
}
