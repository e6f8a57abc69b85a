"""Playing the policy to collect experience."""

from typing import NamedTuple

import numpy as np

from stowline.core.env import Env
from stowline.core.errors import TrainingError
from stowline.learning.config import PPO
from stowline.learning.model import Model
from stowline.policy.decoding import log_softmax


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
        )

    def columns(self, start: int, stop: int) -> "Memory":
        return Memory(*(array[:, start:stop] for array in self))


class Collector:
    """Fills its columns of the memory from its own environments, on one thread."""

    def __init__(self, env: Env, model: Model, memory: Memory, ppo: PPO):
        self.env, self.model, self.memory, self.ppo = env, model, memory, ppo
        self.returns = np.zeros(env.size)  # of the episodes under way

    def collect(self, rng: np.random.Generator) -> list[float]:
        """Play one rollout, and return what the episodes that ended in it earned."""
        env, memory, paired = self.env, self.memory, self.ppo.advantage == "paired"
        self._restart()
        memory.bootstrap[:] = 0
        finished: list[float] = []
        for t in range(len(memory.reward)):
            running = memory.played[t] = ~env.done
            memory.event[t], memory.account[t] = env.ledger() or (t, 0)
            if running.any():
                self._act(t, np.flatnonzero(running) if paired else slice(None), rng)
            env.step(np.ascontiguousarray(memory.action[t]))
            memory.reward[t], memory.ended[t] = env.buffers.reward, running & env.done
            self.returns += env.buffers.reward
            finished += self.returns[memory.ended[t]].tolist()
            if not paired:
                last = t == len(memory.reward) - 1
                self._bootstrap(t, ~env.buffers.terminated if last else env.buffers.truncated)
                self._restart()
        memory.event[-1], memory.account[-1] = env.ledger() or (len(memory.reward), 0)
        return finished

    def _act(self, t: int, rows: np.ndarray | slice, rng: np.random.Generator) -> None:
        memory = self.memory
        obs = memory.obs[t, rows] = self.env.buffers.obs[rows]
        mask = memory.mask[t, rows] = self.env.buffers.mask[rows]
        logits, memory.value[t, rows] = self.model.predict(obs, mask, self.ppo.advantage == "gae")
        log_probs = log_softmax(logits, mask)
        action = memory.action[t, rows] = (log_probs + rng.gumbel(size=mask.shape)).argmax(1)
        memory.log_prob[t, rows] = log_probs[np.arange(len(action)), action]
        memory.entropy[t, rows] = -(np.exp(log_probs) * np.where(mask, log_probs, 0)).sum(1)

    def _bootstrap(self, t: int, rows: np.ndarray) -> None:
        """Must come before the reset, which overwrites the observation."""
        if rows.any():
            obs, mask = self.env.buffers.obs[rows], self.env.buffers.mask[rows]
            self.memory.bootstrap[t, rows] = self.model.predict(obs, mask, critic=True)[1]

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
