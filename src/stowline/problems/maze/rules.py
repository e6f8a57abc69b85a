"""Rules of thumb that see only the cells beside the agent. Neither is sure to arrive."""

import numpy as np

from stowline.core.env import Agent
from stowline.policy.planner import MOVES
from stowline.problems.maze.env import MazeEnv
from stowline.problems.maze.instance import MazeSettings

# For each last move, the rank of each next one: right, straight on, left, back.
RIGHT_HAND = np.array([(2, 0, 1, 3), (0, 2, 3, 1), (3, 1, 2, 0), (1, 3, 0, 2)], float)
BLOCKED = -1e9


def toward_goal(env: MazeEnv) -> np.ndarray:
    """The free cell nearest to the goal in a straight line."""
    offsets = _targets(env) - env.pool.goal[env.buffers.instance, None]
    return np.where(_free(env), -np.hypot(offsets[..., 0], offsets[..., 1]), BLOCKED)


def wall_follower(env: MazeEnv) -> np.ndarray:
    """Keep the right hand on the wall."""
    moved = env.state.moved
    last = np.where(moved > 0, env.state.trail[np.arange(env.size), moved - 1], 0)
    return np.where(_free(env), RIGHT_HAND[last], BLOCKED)


def _targets(env: MazeEnv) -> np.ndarray:
    return env.state.position[:, None] + MOVES


def _free(env: MazeEnv) -> np.ndarray:
    targets = _targets(env)
    inside = targets.clip(0, np.array(env.space.shape[1::-1]) - 1)
    blocked = env.pool.walls[env.buffers.instance[:, None], inside[..., 1], inside[..., 0]]
    return (inside == targets).all(2) & ~blocked


RULES = {
    name: Agent(name, rule, MazeSettings())
    for name, rule in (("toward-goal", toward_goal), ("wall-follower", wall_follower))
}
