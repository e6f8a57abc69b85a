"""Every problem as a Gymnasium environment. Importing this registers `stowline/NAME-v1` for each.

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

LIMIT = 1e9  # of any feature
REDRAWS = 1000


class StowlineVectorEnv(VectorEnv):
    """Steps all episodes in one kernel call. A finished one is reset by the next step."""

    def __init__(
        self,
        problem: str | Problem,
        num_envs: int = 1,
        source: Any = None,
        settings: Mapping[str, Any] | None = None,
        render_mode: None = None,
        **options: Any,
    ):
        """`settings` is the `[problem]` table. With a `source`, episodes are drawn from that."""
        kind = problem_of(problem)
        chosen = parse(kind.simulator.settings_type, settings or {})
        self.env = episodes(kind, chosen, num_envs, 0, instances_of(kind, source, options))
        self.num_envs, self.metadata = num_envs, {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.single_observation_space = gymnasium.spaces.Box(-LIMIT, LIMIT, self.env.space.shape)
        self.single_action_space = gymnasium.spaces.Discrete(len(self.env.space.actions))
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
        return self._observe(np.zeros(self.num_envs, bool))

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict]:
        env, actions = self.env, np.asarray(actions, np.int64)
        over, mask = env.done, env.buffers.mask
        replaced = ~over & ~(mask & (actions[:, None] == np.arange(mask.shape[1]))).any(1)
        env.step(np.where(replaced | over, mask.argmax(1), actions))
        reward = env.buffers.reward.copy()
        self._restart(np.flatnonzero(over))
        obs, info = self._observe(replaced)
        return obs, reward, env.buffers.terminated.copy(), env.buffers.truncated.copy(), info

    def action_masks(self) -> np.ndarray:
        return self.env.buffers.mask.copy()

    def _restart(self, rows: np.ndarray) -> None:
        """An instance may need no decision at all, and then another is drawn."""
        for _ in range(REDRAWS):
            if not len(rows):
                return
            self.env.reset(rows)
            rows = rows[self.env.done[rows]]
        raise InputError("these instances leave nothing to decide")

    def _observe(self, replaced: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        info = {"action_mask": self.action_masks(), "replaced": replaced}
        present = {f"_{key}": np.ones(self.num_envs, bool) for key in info}
        return self.env.buffers.obs.astype(np.float32), info | present


class StowlineEnv(gymnasium.Env):
    """It takes the arguments of `StowlineVectorEnv`."""

    def __init__(self, problem: str | Problem, **arguments: Any):
        self.batch = StowlineVectorEnv(problem, 1, **arguments)
        self.observation_space = self.batch.single_observation_space
        self.action_space = self.batch.single_action_space

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.batch.np_random = self.np_random
        obs, info = self.batch.reset()
        return obs[0], _first(info)

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict]:
        obs, reward, terminated, truncated, info = self.batch.step([action])
        return obs[0], float(reward[0]), bool(terminated[0]), bool(truncated[0]), _first(info)

    def action_masks(self) -> np.ndarray:
        return self.batch.action_masks()[0]


def _first(info: Mapping[str, np.ndarray]) -> dict[str, Any]:
    return {"action_mask": info["action_mask"][0], "replaced": bool(info["replaced"][0])}


for _name in problems.names():
    gymnasium.register(
        f"stowline/{_name}-v1",
        f"{__name__}:StowlineEnv",
        vector_entry_point=f"{__name__}:StowlineVectorEnv",
        kwargs={"problem": _name},
    )
