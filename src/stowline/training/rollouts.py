"""Playing the policy to collect experience."""

from typing import NamedTuple

import numpy as np

from stowline.core.env import Env
from stowline.core.errors import TrainingError
from stowline.training.config import PPO
from stowline.training.model import Model
from stowline.training.observation_cache import Views

NO_VIEW = -1


class Memory(NamedTuple):
    """One rollout. Every array begins with (steps, envs)."""

    obs: np.ndarray
    mask: np.ndarray
    action: np.ndarray
    log_prob: np.ndarray
    entropy: np.ndarray
    value: np.ndarray
    reward: np.ndarray
    ended: np.ndarray  # terminated or truncated
    bootstrap: np.ndarray  # the value of what follows a truncation, or the rollout's last step
    played: np.ndarray  # false where a clone had already finished
    event: np.ndarray  # these two have one more step: where each clone stood at the end
    account: np.ndarray
    view: np.ndarray  # equal where the observation and the mask are

    @classmethod
    def allocate(cls, env: Env, steps: int, envs: int) -> "Memory":
        obs, mask = env.buffers[:2]
        size = (steps, envs)
        return cls(
            obs=np.zeros(size + obs.shape[1:], obs.dtype),
            mask=np.zeros(size + mask.shape[1:], np.bool_),
            action=np.zeros(size, np.int64),
            log_prob=np.zeros(size),
            entropy=np.zeros(size),
            value=np.zeros(size),
            reward=np.zeros(size),
            ended=np.zeros(size, np.bool_),
            bootstrap=np.zeros(size),
            played=np.zeros(size, np.bool_),
            event=np.zeros((steps + 1, envs), np.int64),
            account=np.zeros((steps + 1, envs), np.int64),
            view=np.zeros(size, np.int64),
        )

    def columns(self, start: int, stop: int) -> "Memory":
        return Memory(*(array[:, start:stop] for array in self))


class Collector:
    """Fills its columns of the memory from its own environments, on one thread."""

    def __init__(self, env: Env, model: Model, memory: Memory, ppo: PPO, first_view: int):
        self.env, self.memory, self.ppo, self.first_view = env, memory, ppo, first_view
        # A step has at most two observations: its own, and one to bootstrap from.
        self.views = Views(model, ppo.advantage == "gae", 2 * memory.view.size, *env.buffers[:2])
        self.returns = np.zeros(env.size)  # of the episodes under way

    def collect(self, rng: np.random.Generator) -> list[float]:
        """Play one rollout, and return what the episodes that ended in it earned."""
        env, memory, views, steps = self.env, self.memory, self.views, len(self.memory.reward)
        obs, mask, reward, terminated, truncated, *_ = env.buffers
        uniforms, follows = rng.random(memory.view.shape), np.full(memory.view.shape, NO_VIEW)
        finished: list[float] = []
        views.clear()
        self._restart()
        for t in range(steps):
            running = memory.played[t] = ~env.done
            memory.obs[t], memory.mask[t] = obs, mask
            memory.event[t], memory.account[t] = env.ledger() or (t, 0)
            seen = np.zeros(env.size, np.int64)
            seen[running] = views.number(obs[running], mask[running])
            views.evaluate()
            action = views.sample(seen, uniforms[t])
            env.step(action)
            memory.view[t], memory.action[t] = seen, action
            memory.reward[t], memory.ended[t] = reward, running & env.done
            self.returns += reward
            finished += self.returns[memory.ended[t]].tolist()
            if self.ppo.advantage == "gae":
                # What follows a cut must be noted before the reset overwrites it.
                if (cut := ~terminated if t == steps - 1 else truncated).any():
                    follows[t, cut] = views.number(obs[cut], mask[cut])
                self._restart()
        memory.event[-1], memory.account[-1] = env.ledger() or (steps, 0)
        views.evaluate()
        memory.log_prob[:] = views.log_probs[memory.view, memory.action]
        memory.entropy[:], memory.value[:] = views.entropy[memory.view], views.values[memory.view]
        memory.bootstrap[:] = np.where(follows == NO_VIEW, 0, views.values[follows])
        memory.view[:] += self.first_view
        return finished

    def _restart(self) -> None:
        """Give finished episodes a new instance, and make each group a copy of its first member."""
        env, team = self.env, self.ppo.team
        # An instance may need no decision at all, and then another is drawn.
        for _ in range(10_000):
            rows = np.flatnonzero(env.done[::team]) * team
            if not len(rows):
                break
            env.reset(rows)
            self.returns[rows] = 0
        else:
            raise TrainingError("these instances leave nothing to decide")
        if team > 1:
            leaders = np.arange(env.size) // team * team
            env.clone(leaders)
            self.returns[:] = self.returns[leaders]
