"""Problems as Gymnasium environments. Importing this registers `stowline/NAME-v1` for each.

Legal actions are in `info["action_mask"]` and `action_masks()`. In place of an illegal action the
first legal one is taken, and `info["replaced"]` says so.
"""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from stowline import problems
from stowline.api.inputs import instances_of, problem_of
from stowline.core.errors import InputError
from stowline.core.problem import Problem
from stowline.core.settings import parse
from stowline.solving.with_rules import episodes

FEATURE_BOUND = 1e9
MAX_REDRAWS = 1000


class StowlineVectorEnv(VectorEnv):
    """Steps all episodes in one kernel call. A finished episode is reset by the next step.

    Args:
        problem: This is a problem, or its name.
        num_envs: This many episodes run side by side.
        source: Episodes are drawn from these files or data, or else from the problem's generator.
        settings: This is the `[problem]` table of a configuration.
        render_mode: Gymnasium may pass this, but nothing is rendered.
        **options: These are the problem's options for reading `source`.
    """

    def __init__(
        self,
        problem: str | Problem,
        num_envs: int = 1,
        source: Any = None,
        settings: Mapping[str, Any] | None = None,
        render_mode: None = None,
        **options: Any,
    ):
        problem = problem_of(problem)
        if problem.policies.is_priced:
            raise InputError(
                f"{problem.name} is no Gymnasium environment: its decision is a price for each of "
                "a changing number of candidates, which fits no fixed space; use stowline.train"
            )
        env_settings = parse(problem.simulator.settings_type, settings or {})
        instances = instances_of(problem, source, options)
        self.env = episodes(problem, env_settings, num_envs, 0, instances)
        self.num_envs = num_envs
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}
        space = self.env.space
        self.single_observation_space = gymnasium.spaces.Box(
            -FEATURE_BOUND, FEATURE_BOUND, space.shape
        )
        self.single_action_space = gymnasium.spaces.Discrete(len(space.actions))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        """Start new episodes: all of them, or those that `options["reset_mask"]` marks."""
        mask = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        if mask.dtype != bool or mask.shape != (self.num_envs,):
            raise InputError(f"reset_mask must be an array of {self.num_envs} booleans")
        super().reset(seed=seed)
        self.env.reseed(int(self.np_random.integers(2**62)))
        self._restart(np.flatnonzero(mask))
        return self._observe(replaced=np.zeros(self.num_envs, bool))

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict]:
        """Take `actions`, of shape (num_envs,), and reset the episodes that had already ended."""
        buffers = self.env.buffers
        actions = np.asarray(actions, np.int64)
        had_ended = self.env.done
        # A comparison, unlike an index, also copes with an action that is out of range.
        one_hot = actions[:, None] == np.arange(buffers.mask.shape[1])
        is_legal = (buffers.mask & one_hot).any(axis=1)
        replaced = ~had_ended & ~is_legal
        first_legal = buffers.mask.argmax(axis=1)
        self.env.step(np.where(replaced | had_ended, first_legal, actions))
        reward = buffers.reward.copy()
        self._restart(np.flatnonzero(had_ended))
        obs, info = self._observe(replaced)
        return obs, reward, buffers.terminated.copy(), buffers.truncated.copy(), info

    def action_masks(self) -> np.ndarray:
        """Return which actions are legal, as booleans of shape (num_envs, actions)."""
        return self.env.buffers.mask.copy()

    def _restart(self, rows: np.ndarray) -> None:
        """Reset these episodes. If an instance needs no decision at all, another is drawn."""
        for _ in range(MAX_REDRAWS):
            if not len(rows):
                return
            self.env.reset(rows)
            rows = rows[self.env.done[rows]]
        raise InputError("these instances leave nothing to decide")

    def _observe(self, replaced: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        info = {"action_mask": self.action_masks(), "replaced": replaced}
        # By Gymnasium's convention, `_KEY` marks the episodes that have a value for `KEY`.
        has_value = {f"_{key}": np.ones(self.num_envs, bool) for key in info}
        return self.env.buffers.obs.astype(np.float32), info | has_value


class StowlineEnv(gymnasium.Env):
    """Plays one episode at a time. It takes the arguments of `StowlineVectorEnv` but `num_envs`."""

    def __init__(
        self,
        problem: str | Problem,
        source: Any = None,
        settings: Mapping[str, Any] | None = None,
        render_mode: None = None,
        **options: Any,
    ):
        self.batch = StowlineVectorEnv(problem, 1, source, settings, render_mode, **options)
        self.observation_space = self.batch.single_observation_space
        self.action_space = self.batch.single_action_space

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        """Start a new episode, and return its first observation and the info."""
        super().reset(seed=seed)
        self.batch.np_random = self.np_random
        obs, info = self.batch.reset()
        return obs[0], _first_info(info)

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict]:
        """Take an action, and return the observation, reward, terminated, truncated and info."""
        obs, reward, terminated, truncated, info = self.batch.step([action])
        return obs[0], float(reward[0]), bool(terminated[0]), bool(truncated[0]), _first_info(info)

    def action_masks(self) -> np.ndarray:
        """Return which actions are legal, as booleans of shape (actions,), for MaskablePPO."""
        return self.batch.action_masks()[0]


def _first_info(info: Mapping[str, np.ndarray]) -> dict[str, Any]:
    return {"action_mask": info["action_mask"][0], "replaced": bool(info["replaced"][0])}


def _register_problems() -> None:
    for name in problems.registered():
        gymnasium.register(
            f"stowline/{name}-v1",
            f"{__name__}:StowlineEnv",
            vector_entry_point=f"{__name__}:StowlineVectorEnv",
            kwargs={"problem": name},
        )


_register_problems()
