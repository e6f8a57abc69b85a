"""Any Gymnasium environment with discrete actions, as a problem. Its cost is minus its return."""

from collections.abc import Mapping
from typing import Any, ClassVar

import gymnasium
import numpy as np

from stowline.adapters.plain import Decision, Episode, PlainProblem
from stowline.core.env import Space
from stowline.core.errors import InputError

DEFAULT_MAX_STEPS = 10_000  # This applies where an environment has no limit of its own.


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
        """`name` has the form `gym:ID`."""
        self.name = name
        self._env_id = name.partition(":")[2]
        try:
            env = self._make_env()
        except (gymnasium.error.Error, ImportError) as error:
            raise InputError(str(error)) from None
        actions = env.action_space
        if not isinstance(actions, gymnasium.spaces.Discrete):
            raise InputError(
                f"{self._env_id} has the actions {actions}; only discrete ones are supported"
            )
        self._idle_envs = [env]  # Making an environment is slow, so finished ones are used again.
        self._first_action = int(actions.start)
        self._observation_space = env.observation_space
        length = gymnasium.spaces.flatdim(env.observation_space)
        self._space = Space("vector", (length,), _numbers(int(actions.n)), _numbers(length))
        is_box = isinstance(env.observation_space, gymnasium.spaces.Box)
        self._is_flat = is_box and env.observation_space.shape == (length,)
        self.most_decisions = (env.spec and env.spec.max_episode_steps) or DEFAULT_MAX_STEPS

    @property
    def space(self) -> Space:
        """The network sees the flattened observation. Actions and features go by their numbers."""
        return self._space

    def make(self, rng: np.random.Generator) -> int:
        """Return a seed for the environment's `reset`."""
        return int(rng.integers(2**31))

    def episode(self, data: int) -> Episode:
        """Play the episode that the seed `data` begins."""
        env = self._idle_envs.pop() if self._idle_envs else self._make_env()
        try:
            obs, info = env.reset(seed=data)
            reward = 0.0
            truncated = False
            for step in range(self.most_decisions + 1):
                if not self._is_flat:
                    obs = gymnasium.spaces.flatten(self._observation_space, obs)
                is_cut_off = truncated or step == self.most_decisions
                action = yield Decision(obs, -reward, info.get("action_mask"), is_cut_off)
                obs, raw_reward, terminated, truncated, info = env.step(self._first_action + action)
                reward = float(raw_reward)
                if terminated:
                    break
            return -reward
        finally:
            self._idle_envs.append(env)

    def _make_env(self) -> gymnasium.Env:
        return gymnasium.make(self._env_id, disable_env_checker=True)


def _numbers(count: int) -> tuple[str, ...]:
    return tuple(str(number) for number in range(count))
