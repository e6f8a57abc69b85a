"""The experience of one rollout: as it is collected, and as PPO learns from it."""

from typing import NamedTuple

import numpy as np

from stowline.core.env import Env


class Batch(NamedTuple):
    """Samples to learn from, each of which is one decision.

    Many samples have the same observation, so `obs` and `mask` are tables, of which they share one
    row. The observation of sample `i` is `obs[obs_index[i]]`.

    Attributes:
        obs: A table of observations, of shape (observations, *observation shape).
        mask: Their legal actions, of shape (observations, actions).
        obs_index: Each sample's row in those tables. It and all below have the shape (samples,).
        action: The action that was taken.
        log_prob: The action's log-probability under the policy that took it.
        advantage: How much better the action turned out than expected.
        returns: The critic's target, which is the advantage plus the value at the time.
    """

    obs: np.ndarray
    mask: np.ndarray
    obs_index: np.ndarray
    action: np.ndarray
    log_prob: np.ndarray
    advantage: np.ndarray
    returns: np.ndarray

    @property
    def num_samples(self) -> int:
        """Return the number of samples."""
        return len(self.action)

    def select(self, samples: np.ndarray) -> "Batch":
        """Return the samples that an index array or a mask selects. The tables are shared."""
        return Batch(
            obs=self.obs,
            mask=self.mask,
            obs_index=self.obs_index[samples],
            action=self.action[samples],
            log_prob=self.log_prob[samples],
            advantage=self.advantage[samples],
            returns=self.returns[samples],
        )


class RolloutBuffer(NamedTuple):
    """One rollout. Each array has the shape (steps, envs), unless another is given.

    Attributes:
        obs: The observation, of shape (steps, envs, *observation shape).
        mask: The legal actions, of shape (steps, envs, actions).
        obs_id: A number for the observation and its mask. Steps with equal numbers saw the same.
        action: The action that was taken.
        log_prob: The action's log-probability.
        entropy: The entropy of the policy's distribution over the actions.
        value: The critic's value of the observation, or 0 without a critic.
        reward: The reward that followed the action.
        done: Whether the episode was terminated or truncated by this step.
        bootstrap: The critic's value of the next observation, where the episode was truncated or
            the rollout stopped in the middle of it. Elsewhere it is 0.
        active: Whether the step was played. In a paired rollout, an environment whose episode has
            ended waits for the next rollout.
        event: The event that the decision belongs to, of shape (steps + 1, envs). The last row
            belongs to the decision that would come next. `advantages.paired` explains events.
        account: The account that the decision belongs to, of the same shape as `event`.
    """

    obs: np.ndarray
    mask: np.ndarray
    obs_id: np.ndarray
    action: np.ndarray
    log_prob: np.ndarray
    entropy: np.ndarray
    value: np.ndarray
    reward: np.ndarray
    done: np.ndarray
    bootstrap: np.ndarray
    active: np.ndarray
    event: np.ndarray
    account: np.ndarray

    @classmethod
    def allocate(cls, env: Env, num_steps: int, num_envs: int) -> "RolloutBuffer":
        """Return an empty buffer for observations and actions like those of `env`."""
        obs = env.buffers.obs
        shape = (num_steps, num_envs)
        return cls(
            obs=np.zeros(shape + obs.shape[1:], obs.dtype),
            mask=np.zeros(shape + env.buffers.mask.shape[1:], np.bool_),
            obs_id=np.zeros(shape, np.int64),
            action=np.zeros(shape, np.int64),
            log_prob=np.zeros(shape),
            entropy=np.zeros(shape),
            value=np.zeros(shape),
            reward=np.zeros(shape),
            done=np.zeros(shape, np.bool_),
            bootstrap=np.zeros(shape),
            active=np.zeros(shape, np.bool_),
            event=np.zeros((num_steps + 1, num_envs), np.int64),
            account=np.zeros((num_steps + 1, num_envs), np.int64),
        )

    @property
    def num_steps(self) -> int:
        """Return the number of steps that each environment takes in a rollout."""
        return len(self.action)

    def for_envs(self, start: int, stop: int) -> "RolloutBuffer":
        """Return a view of the environments from `start` up to `stop`, which shares the memory."""
        return RolloutBuffer(*(array[:, start:stop] for array in self))

    def to_batch(self, advantage: np.ndarray) -> Batch:
        """Return the steps that were played as samples, given advantages of shape (steps, envs)."""
        active = self.active
        _, first_sample, obs_index = np.unique(
            self.obs_id[active], return_index=True, return_inverse=True
        )
        obs = self.obs.reshape(active.size, *self.obs.shape[2:])
        mask = self.mask.reshape(active.size, -1)
        first_seen = np.flatnonzero(active)[first_sample]
        if len(first_seen) < len(obs_index):
            obs = obs[first_seen]
            mask = mask[first_seen]
        else:
            # Nothing repeats, so the buffer itself serves as the table, which spares a long copy.
            obs_index = first_seen[obs_index]
        return Batch(
            obs=obs,
            mask=mask,
            obs_index=obs_index,
            action=self.action[active],
            log_prob=self.log_prob[active],
            advantage=advantage[active],
            returns=(advantage + self.value)[active],
        )
