"""Each rule on its own: the baselines."""

import numpy as np

from stowline.core.env import Agent, Env
from stowline.policy.networks import prior_rule
from stowline.problems.tsp.settings import RuleName, TspSettings


def _only_action(env: Env) -> np.ndarray:
    return np.zeros((env.size, 1))


def _alone(name: RuleName) -> Agent:
    settings = TspSettings(environment="thesis", heuristics=(name,), observation="none")
    return Agent(name, _only_action, settings)


_ALONE: tuple[RuleName, ...] = ("nn", "mr", "nn2", "mr2", "insertion")
RULES = {name: _alone(name) for name in _ALONE} | {
    "look-ahead": Agent("look-ahead", prior_rule, TspSettings())
}
