"""Playing the policy to fill a rollout buffer.

With GAE, an environment starts a new episode as soon as one ends, as in Stable-Baselines3. With
paired advantages, the environments form groups of clones. Before each rollout, every clone becomes
a copy of the first in its group, random stream included, and one that finishes waits for the next
rollout. The clones of a group differ only in the actions that they sample.
"""

import numpy as np

from stowline.core.env import Env
from stowline.core.errors import TrainingError
from stowline.training.buffer import RolloutBuffer
from stowline.training.config import PPO
from stowline.training.model import Model
from stowline.training.observation_cache import cache_for

MAX_OBS_PER_STEP = 2  # A step has its own observation, and perhaps one to bootstrap from.
NO_OBS = -1
MAX_RESETS = 10_000


class RolloutCollector:
    """Plays one batched environment on one thread.

    Args:
        env: The environments to play.
        model: The policy and the critic.
        buffer: The part of the rollout buffer that belongs to these environments.
        config: The hyperparameters of PPO.
        first_obs_id: The number from which it counts in `RolloutBuffer.obs_id`, so that its numbers
            differ from those of the other threads.

    Attributes:
        episode_returns: What each episode under way has earned so far, of shape (envs,).
    """

    def __init__(
        self, env: Env, model: Model, buffer: RolloutBuffer, config: PPO, first_obs_id: int
    ):
        self.env = env
        self.buffer = buffer
        self.config = config
        self.first_obs_id = first_obs_id
        capacity = MAX_OBS_PER_STEP * buffer.action.size
        self.cache = cache_for(model, env, capacity, critic=config.uses_critic)
        self.episode_returns = np.zeros(env.size)

    def collect(self, rng: np.random.Generator) -> list[float]:
        """Fill the buffer with one rollout, and return the returns of the episodes that ended."""
        buffer = self.buffer
        cache = self.cache
        uniforms = rng.random(buffer.action.shape)
        bootstrap_id = np.full(buffer.action.shape, NO_OBS)
        finished_returns: list[float] = []

        cache.clear()
        self._reset_finished()
        for step in range(buffer.num_steps):
            self._play_step(step, uniforms[step])
            finished_returns += self.episode_returns[buffer.done[step]].tolist()
            if self.config.advantage == "gae":
                # The reset overwrites the observation to bootstrap from, so that is noted first.
                self._note_bootstrap(step, bootstrap_id[step])
                self._reset_finished()
        self._record_events(buffer.num_steps)

        # The cache has kept the network's outputs, so they are copied for all steps at once.
        cache.evaluate()
        buffer.log_prob[:] = cache.log_probs[buffer.obs_id, buffer.action]
        buffer.entropy[:] = cache.entropy[buffer.obs_id]
        buffer.value[:] = cache.values[buffer.obs_id]
        buffer.bootstrap[:] = np.where(bootstrap_id == NO_OBS, 0, cache.values[bootstrap_id])
        buffer.obs_id[:] += self.first_obs_id
        return finished_returns

    def _play_step(self, step: int, uniforms: np.ndarray) -> None:
        """Sample an action in each environment, take it, and record the transition."""
        env = self.env
        buffer = self.buffer
        obs = env.buffers.obs
        mask = env.buffers.mask
        active = ~env.done
        buffer.active[step] = active
        buffer.obs[step] = obs
        buffer.mask[step] = mask
        self._record_events(step)

        # A finished environment ignores its action, so any observation's number does for it.
        obs_id = np.zeros(env.size, np.int64)
        rows = slice(None) if active.all() else active  # A slice spares copying the observations.
        obs_id[rows] = self.cache.add(obs[rows], mask[rows])
        self.cache.evaluate()
        action = self.cache.sample(obs_id, uniforms)
        env.step(action)

        buffer.obs_id[step] = obs_id
        buffer.action[step] = action
        buffer.reward[step] = env.buffers.reward
        buffer.done[step] = active & env.done
        self.episode_returns += env.buffers.reward

    def _record_events(self, step: int) -> None:
        """Record the event and the account of each environment's next decision."""
        # By default, each step is an event of its own, and there is one account.
        event, account = self.env.ledger() or (step, 0)
        self.buffer.event[step] = event
        self.buffer.account[step] = account

    def _note_bootstrap(self, step: int, bootstrap_id: np.ndarray) -> None:
        """Cache the observations of episodes that are cut off here, and write their numbers."""
        buffers = self.env.buffers
        is_last_step = step == self.buffer.num_steps - 1
        cut_off = ~buffers.terminated if is_last_step else buffers.truncated
        if cut_off.any():
            bootstrap_id[cut_off] = self.cache.add(buffers.obs[cut_off], buffers.mask[cut_off])

    def _reset_finished(self) -> None:
        """Give finished episodes a new instance, and copy each group's first to its clones."""
        env = self.env
        group_size = self.config.group_size
        # An instance may need no decision at all, and then another is drawn.
        for _ in range(MAX_RESETS):
            rows = np.flatnonzero(env.done[::group_size]) * group_size
            if len(rows) == 0:
                break
            env.reset(rows)
            self.episode_returns[rows] = 0
        else:
            raise TrainingError("these instances leave nothing to decide")
        if group_size > 1:
            first_of_group = np.arange(env.size) // group_size * group_size
            env.clone(first_of_group)
            self.episode_returns[:] = self.episode_returns[first_of_group]
