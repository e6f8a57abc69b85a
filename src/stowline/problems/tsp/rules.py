"""Each rule on its own: the baselines."""

import numpy as np

from stowline.core.env import Agent, Env
from stowline.problems.tsp.extended import GAIN
from stowline.problems.tsp.instance import RuleName, TspSettings


def _only_action(env: Env) -> np.ndarray:
    return np.zeros((env.size, 1))


def _alone(name: RuleName) -> Agent:
    settings = TspSettings(environment="thesis", heuristics=(name,), observation="none")
    return Agent(name, _only_action, settings)


def _look_ahead(env: Env) -> np.ndarray:
    """The proposal with the shortest planned tour: the extended environment without learning."""
    return env.buffers.obs[:, :, GAIN].copy()


_ALONE: tuple[RuleName, ...] = ("nn", "mr", "nn2", "mr2", "insertion")
RULES = {name: _alone(name) for name in _ALONE} | {
    "look-ahead": Agent("look-ahead", _look_ahead, TspSettings())
}
