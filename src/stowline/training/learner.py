"""One iteration of training: collect a rollout on several threads, and let PPO learn from it."""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np
import torch

from stowline.core.env import Env
from stowline.core.rng import stream
from stowline.jit.timer import clock
from stowline.policy.archive import prefixed
from stowline.policy.ops import Tensor
from stowline.training.buffer import RolloutBuffer
from stowline.training.config import Config, Progress, scheduled
from stowline.training.data_parallel import DataParallel
from stowline.training.distributed import SINGLE_PROCESS, ProcessGroup
from stowline.training.model import Model
from stowline.training.ppo import PPOAlgorithm
from stowline.training.rollouts import MAX_OBS_PER_STEP, RolloutCollector
from stowline.training.threads import ParallelMap

MakeEnv = Callable[[int, int], Env]  # It takes the number of environments and a seed.


class Learner:
    """Everything that training changes: the model, the optimiser and the environments.

    Args:
        config: The run's configuration.
        model: The model to train.
        make_env: Makes a batched environment. Each collector has one, with a share of `ppo.envs`.
        process_group: The processes that train together. Each has its own environments.
    """

    def __init__(
        self,
        config: Config,
        model: Model,
        make_env: MakeEnv,
        process_group: ProcessGroup = SINGLE_PROCESS,
    ):
        self.config = config
        self.model = model
        self.process_group = process_group
        self.seed = process_group.own_seed(config.seed)

        ppo = config.ppo
        env_ranges = _env_ranges(config)
        seeds = stream(self.seed, "training").integers(2**62, size=len(env_ranges)).tolist()
        envs = [
            make_env(stop - start, seed)
            for (start, stop), seed in zip(env_ranges, seeds, strict=True)
        ]
        # `ppo.memory` counts the steps of all environments. Each thread fills its own columns.
        self.buffer = RolloutBuffer.allocate(envs[0], ppo.memory // ppo.envs, ppo.envs)
        self.collectors = []
        for thread, (start, stop) in enumerate(env_ranges):
            buffer = self.buffer.for_envs(start, stop)
            first_obs_id = thread * MAX_OBS_PER_STEP * ppo.memory
            self.collectors.append(RolloutCollector(envs[thread], model, buffer, ppo, first_obs_id))
        self.algorithm = PPOAlgorithm(model, ppo)
        self.reward_scale = self.algorithm.reward_normaliser.moments

    def update(
        self, progress: Progress, parallel_map: ParallelMap
    ) -> tuple[Progress, dict[str, float]]:
        """Collect one rollout and learn from it. Return the new progress and the metrics.

        The caller keeps the time, so `Progress.seconds` comes back unchanged. The metric "reward"
        is the mean return of the episodes that ended, like Stable-Baselines3's `ep_rew_mean`.
        """
        config = self.config
        learning_rate = scheduled(config.ppo.learning_rate, progress, config.budget)
        entropy_weight = scheduled(config.ppo.entropy, progress, config.budget)

        start_time = clock()
        episode_returns = self._collect(progress.updates, parallel_map)
        collected_time = clock()

        own_totals = np.array(
            [self.buffer.active.sum(), len(episode_returns), episode_returns.sum()]
        )
        num_steps, num_episodes, total_return = self.process_group.all_reduce(own_totals)
        # The processes average every gradient, so all must take the same number of gradient steps.
        global_minibatch_size = self.process_group.world_size * config.ppo.minibatch
        num_minibatches = math.ceil(num_steps / global_minibatch_size)
        parallel = DataParallel(self.model, config.threads, parallel_map, self.process_group)
        rng = stream(self.seed, "minibatches", progress.updates)
        metrics = self.algorithm.update(
            self.buffer,
            learning_rate,
            entropy_weight,
            num_minibatches,
            parallel.compute_gradient,
            rng,
        )

        metrics["reward"] = total_return / num_episodes if num_episodes else np.nan
        metrics["learning_rate"] = learning_rate
        metrics["entropy_weight"] = entropy_weight
        metrics["collect_seconds"] = collected_time - start_time
        metrics["learn_seconds"] = clock() - collected_time
        progress = progress._replace(
            updates=progress.updates + 1,
            steps=progress.steps + int(num_steps),
            episodes=progress.episodes + int(num_episodes),
        )
        return progress, metrics

    def state_dict(self) -> dict[str, np.ndarray]:
        """Return all that a checkpoint needs, by name. The arrays need not be copies."""
        tensors = {name: self.model.ops.numpy(tensor) for name, tensor in self._tensors().items()}
        return tensors | self._arrays()

    def load_state_dict(self, state: dict[str, np.ndarray]) -> None:
        """Continue from a saved state.

        The episodes under way are saved by thread. If the state holds none, or was saved with
        another number of threads or by a version with other arrays, new episodes begin. All else
        is restored in either case.
        """
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.from_numpy(state[name]).view(tensor.shape))
        saved_envs = {name.partition("/")[0] for name in state if name.startswith("env")}
        arrays = self._arrays()
        fits = all(name in state and state[name].shape == arrays[name].shape for name in arrays)
        if len(saved_envs) != len(self.collectors) or not fits:
            state = {"scale/moments": state["scale/moments"]}
        for name, array in arrays.items():
            if name in state:
                array[...] = state[name]

    def _collect(self, num_updates: int, parallel_map: ParallelMap) -> np.ndarray:
        """Fill the buffer, and return the returns of the episodes that ended meanwhile."""
        num_threads = min(self.config.threads, len(self.collectors))

        def collect(thread: int) -> list[float]:
            returns = []
            for number in range(thread, len(self.collectors), num_threads):
                rng = stream(self.seed, "actions", num_updates, number)
                returns += self.collectors[number].collect(rng)
            return returns

        return np.concatenate(parallel_map(collect, range(num_threads)))

    def _tensors(self) -> dict[str, Tensor]:
        """Return the state that torch holds, under the names that checkpoints use."""
        adam_state = self.algorithm.optimiser.state[self.model.flat]
        adam_tensors = {name: tensor.view(-1) for name, tensor in adam_state.items()}
        return {"weights": self.model.flat} | prefixed("adam", adam_tensors)

    def _arrays(self) -> dict[str, np.ndarray]:
        """Return the state that NumPy holds, under the names that checkpoints use."""
        normaliser = self.algorithm.reward_normaliser
        arrays = {"scale/moments": normaliser.moments, "scale/returns": normaliser.returns}
        for thread, collector in enumerate(self.collectors):
            episodes = collector.env.arrays() | {"returns": collector.episode_returns}
            arrays |= prefixed(f"env{thread}", episodes)
        return arrays


def _env_ranges(config: Config) -> list[tuple[int, int]]:
    """Return the range of each collector's environments. No group of clones is split."""
    group_size = config.ppo.group_size
    num_groups = config.ppo.envs // group_size
    num_shares = math.ceil(config.ppo.envs / (config.ppo.envs_at_once or config.ppo.envs))
    num_shares = min(math.ceil(num_shares / config.threads) * config.threads, num_groups)
    bounds = [num_groups * share // num_shares * group_size for share in range(num_shares + 1)]
    return list(pairwise(bounds))
