"""Any Gymnasium environment with discrete actions, as a problem. Its cost is minus its return."""

from collections.abc import Mapping
from typing import Any, ClassVar

import gymnasium
import numpy as np

from stowline.adapters.plain import Decision, Episode, PlainProblem
from stowline.core.env import Space
from stowline.core.errors import InputError

LONGEST = 10_000  # steps, where an environment has no limit of its own


class GymnasiumProblem(PlainProblem):
    """An instance is a seed. A mask in `info["action_mask"]` is obeyed."""

    summary = "a Gymnasium environment"
    online = True
    test_instances = 100
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "default": {
            "threads": 1,
            "network": {"kind": "mlp", "shared": False},
            "ppo": {
                "envs": 16,
                "memory": 512,
                "minibatch": 256,
                "epochs": 4,
                "discount": 0.98,
                "gae_lambda": 0.9,
                "learning_rate": 4e-3,
                "entropy": 0.0,
            },
            "evaluation": {"every": 10_000, "instances": 20},
        }
    }

    def __init__(self, name: str):
        self.name, self._id = name, name.partition(":")[2]
        try:
            self._idle = [env := gymnasium.make(self._id, disable_env_checker=True)]
        except (gymnasium.error.Error, ImportError) as error:
            raise InputError(str(error)) from None
        actions, self._observations = env.action_space, env.observation_space
        if not isinstance(actions, gymnasium.spaces.Discrete):
            raise InputError(
                f"{self._id} has the actions {actions}; only discrete ones are supported"
            )
        self._first, count = int(actions.start), gymnasium.spaces.flatdim(self._observations)
        self._space = Space(
            "vector", (count,), tuple(map(str, range(actions.n))), tuple(map(str, range(count)))
        )
        self.most_decisions = (env.spec and env.spec.max_episode_steps) or LONGEST

    @property
    def space(self) -> Space:
        return self._space

    def make(self, rng: np.random.Generator) -> int:
        return int(rng.integers(2**31))

    def episode(self, data: int) -> Episode:
        env = self._idle.pop() if self._idle else gymnasium.make(self._id, disable_env_checker=True)
        is_flat = self._observations.shape == self._space.shape and isinstance(
            self._observations, gymnasium.spaces.Box
        )
        try:
            (obs, info), reward, truncated = env.reset(seed=data), 0.0, False
            for step in range(self.most_decisions + 1):
                obs = obs if is_flat else gymnasium.spaces.flatten(self._observations, obs)
                action = yield Decision(
                    obs, -reward, info.get("action_mask"), truncated or step == self.most_decisions
                )
                obs, earned, terminated, truncated, info = env.step(self._first + action)
                reward = float(earned)
                if terminated:
                    break
            return -reward
        finally:
            self._idle.append(env)
