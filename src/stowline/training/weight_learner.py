"""PPO that explores over weights, for problems whose decisions are prices.

Where hundreds of candidates share one reward, noise on each price drowns the signal. So here an
episode has one action: a Gaussian draw of the network's head, which then prices every candidate of
the whole episode. Two mirrored draws play the same future, and the advantage of each is their
relative difference in return. The Gaussian's mean moves by PPO's clipped loss. This is close kin to
evolution strategies (Salimans and others 2017), which it equals with one epoch.

The Gaussian is not round in the weights, but in what they do: it is shaped once, on a sample of
observations, so that every direction moves the scores about equally far.

If the problem has teachers, they first fit the network's experts (`teaching`).
"""

from collections.abc import Mapping
from functools import partial

import numpy as np
import torch

from stowline.core.env import Env
from stowline.core.errors import InputError, TrainingError
from stowline.core.rng import stream
from stowline.jit.timer import clock
from stowline.policy.archive import prefixed
from stowline.policy.ops import NUMPY, Tensor
from stowline.policy.pricer import EXPLORED
from stowline.solving.decoding import play
from stowline.training.advantages import standardise
from stowline.training.config import Exploration, Progress, scheduled
from stowline.training.distributed import ProcessGroup
from stowline.training.job import Dataset, Job
from stowline.training.learner import MakeEnv
from stowline.training.model import Model
from stowline.training.ppo import clipped_loss, new_adam
from stowline.training.teaching import Teaching
from stowline.training.threads import ParallelMap

SHAPING_EPISODES = 24  # The Gaussian is shaped on the observations of this many episodes.
MAX_SHAPING_SAMPLES = 20_000
NUDGE = 1e-2  # A weight is changed by this to see what it does to the scores.
DAMPING = 0.02  # It keeps the noise bounded in directions that hardly change any score.


class WeightLearner:
    """Everything that such training changes. It has the methods of `Learner`."""

    def __init__(
        self, job: Job, dataset: Dataset, model: Model, make_env: MakeEnv, group: ProcessGroup
    ):
        self.config = job.config
        self.exploration = job.config.exploration or Exploration()
        self.model = model
        self.process_group = group
        self.reward_scale = np.zeros(3)  # Advantages are relative, so rewards need no scale.
        self.seed = group.own_seed(job.config.seed)
        self.envs = [make_env(1, 0) for _ in range(job.config.threads)]
        self.teaching = Teaching(job, dataset, model, group)

        self.names = [name for name in sorted(model.weights) if name.startswith(EXPLORED)]
        size = sum(model.weights[name].numel() for name in self.names)
        if size == 0:
            raise InputError('this problem needs a network of the kind "pricer"')
        # The head is `origin + basis @ point`, where a draw of `point` is round about `mean`.
        self.origin = np.zeros(size)
        self.basis = np.zeros((size, size))  # It stays zero until exploring begins.
        self.mean = torch.zeros(size, dtype=torch.float64)
        self.deviation = self.exploration.noise / size**0.5
        self.optimiser = new_adam(self.mean, job.config.ppo.adam_epsilon)

    def update(
        self, progress: Progress, parallel_map: ParallelMap
    ) -> tuple[Progress, dict[str, float]]:
        """Give lessons or play pairs, and learn from them. Return the progress and the metrics."""
        started = clock()
        if self.teaching.is_due(progress) and not self.basis.any():
            num_episodes = self.teaching.update(progress, parallel_map)
            num_steps = num_episodes
            metrics: dict[str, float] = {}
        else:
            if not self.basis.any():
                self._shape_gaussian()
            num_steps, num_episodes, metrics = self._explore(progress, parallel_map)
        metrics["collect_seconds"] = clock() - started
        metrics["learn_seconds"] = 0.0
        progress = progress._replace(
            updates=progress.updates + 1,
            steps=progress.steps + num_steps,
            episodes=progress.episodes + num_episodes,
        )
        return progress, metrics

    def state_dict(self) -> dict[str, np.ndarray]:
        """Return all that a checkpoint needs, by name. No episode lasts beyond an update."""
        tensors = {name: self.model.ops.numpy(tensor) for name, tensor in self._tensors().items()}
        return tensors | {"origin": self.origin, "basis": self.basis}

    def load_state_dict(self, state: dict[str, np.ndarray]) -> None:
        """Continue from a saved state."""
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.from_numpy(state[name]).view(tensor.shape))
        self.origin[:] = state["origin"]
        self.basis[:] = state["basis"]

    def _explore(
        self, progress: Progress, parallel_map: ParallelMap
    ) -> tuple[int, int, dict[str, float]]:
        """Play pairs and move the mean. Return the steps, the episodes and the metrics."""
        rng = stream(self.seed, "draws", progress.updates)
        noise = rng.standard_normal((self.exploration.pairs, len(self.origin)))
        seeds = rng.integers(2**62, size=len(noise)).tolist()
        returns, num_steps = self._play_pairs(noise, seeds, parallel_map)
        if not np.isfinite(returns).all():
            raise TrainingError("a return is no longer finite; try a lower exploration.noise")
        difference = (returns[:, 0] - returns[:, 1]) / (np.abs(returns).mean(axis=1) + 1e-300)
        limit = self.exploration.max_advantage
        advantage = difference.clip(-limit, limit)

        learning_rate = scheduled(
            self.config.ppo.learning_rate, self.teaching.after(progress), self.config.budget
        )
        self.optimiser.param_groups[0]["lr"] = learning_rate
        advantage = standardise(np.append(advantage, -advantage))
        clipped_share = self._move_mean(np.vstack([noise, -noise]), advantage)
        self._set_head()

        own = np.array([num_steps, returns.size, returns.sum()])
        num_steps, num_episodes, total = self.process_group.all_reduce(own)
        metrics = {
            "reward": total / num_episodes,
            "learning_rate": learning_rate,
            "clipped_share": clipped_share,
        }
        return int(num_steps), int(num_episodes), metrics

    def _play_pairs(
        self, noise: np.ndarray, seeds: list[int], parallel_map: ParallelMap
    ) -> tuple[np.ndarray, int]:
        """Return the (pairs, 2) returns of the draws and of their mirrors, and the steps taken."""
        weights = self.model.export()
        mean = self.mean.numpy()
        returns = np.zeros((len(noise), 2))
        waiting = iter(range(returns.size))  # The threads share it, so none waits for another.

        def play_some(env: Env) -> int:
            num_steps = 0
            for episode in waiting:
                pair, side = divmod(episode, 2)
                point = mean + (1 - 2 * side) * self.deviation * noise[pair]
                drawn = weights | self._head(self.origin + self.basis @ point)
                _begin_episode(env, seeds[pair])
                played = play(env, partial(self._scores, drawn))
                returns[pair, side] = played.returns[0]
                num_steps += int(played.decisions[0])
            return num_steps

        return returns, sum(parallel_map(play_some, self.envs))

    def _move_mean(self, noise: np.ndarray, advantage: np.ndarray) -> float:
        """Take PPO's steps on the draws, and return the share that was clipped in the last."""
        draws = self.mean + self.deviation * torch.from_numpy(noise)

        def log_density(mean: Tensor) -> Tensor:
            return -((draws - mean) / self.deviation).square().sum(dim=1) / 2

        old_log_density = log_density(self.mean)
        for _ in range(self.config.ppo.epochs):
            mean = self.mean.clone().requires_grad_()
            ratio = (log_density(mean) - old_log_density).exp()
            loss, num_clipped = clipped_loss(
                ratio, torch.from_numpy(advantage), self.config.ppo.clip
            )
            [gradient] = torch.autograd.grad(loss / len(draws), mean)
            self.mean.grad = torch.from_numpy(self.process_group.all_reduce(gradient.numpy()))
            self.optimiser.step()
        return float(num_clipped) / len(draws)

    def _shape_gaussian(self) -> None:
        """Set the origin to the present head, and whiten the scores' derivatives by its weights."""
        weights = self.model.export()
        self.origin[:] = np.concatenate([weights[name].ravel() for name in self.names])
        obs = self._sample_observations(weights)[None]
        mask = np.ones(obs.shape[:2], np.bool_)

        def scores(head: np.ndarray) -> np.ndarray:
            changed = weights | self._head(head)
            return self.model.network.forward(NUMPY, changed, obs, mask, critic=False).logits[0]

        nudged = [scores(head) for head in self.origin + NUDGE * np.eye(len(self.origin))]
        slopes = (np.array(nudged, float) - scores(self.origin)) / NUDGE
        moments = self.process_group.all_reduce(slopes @ slopes.T / max(1, obs.shape[1]))
        moments /= self.process_group.world_size
        scale = np.sqrt(moments.diagonal() + DAMPING)
        values, vectors = np.linalg.eigh(moments / np.outer(scale, scale))
        basis = vectors / np.sqrt(values + DAMPING) / scale[:, None]
        if self.exploration.min_variance:
            basis[:, values < self.exploration.min_variance] = 0
        # Eigenvectors may differ from one processor to another, so all take the main process's.
        self.basis[:] = self.process_group.all_reduce(basis * self.process_group.is_main)

    def _sample_observations(self, weights: Mapping[str, np.ndarray]) -> np.ndarray:
        """Return (candidates, features) from some episodes that the present weights play."""
        seen = []

        def recording(env: Env) -> np.ndarray:
            seen.append(env.buffers.obs[env.buffers.mask])
            return self._scores(weights, env)

        for seed in stream(self.seed, "shaping").integers(2**62, size=SHAPING_EPISODES).tolist():
            _begin_episode(self.envs[0], seed)
            play(self.envs[0], recording)
        obs = np.concatenate(seen)
        return obs[:: 1 + len(obs) // MAX_SHAPING_SAMPLES]

    def _scores(self, weights: Mapping[str, np.ndarray], env: Env) -> np.ndarray:
        buffers = env.buffers
        return self.model.network.forward(NUMPY, weights, buffers.obs, buffers.mask, False).logits

    def _head(self, vector: np.ndarray) -> dict[str, np.ndarray]:
        """Return the explored weights by name, given all of them in one vector."""
        head = {}
        for name in self.names:
            weight = self.model.weights[name]
            head[name] = vector[: weight.numel()].reshape(weight.shape).astype(np.float32)
            vector = vector[weight.numel() :]
        return head

    def _set_head(self) -> None:
        """Give the model the head that the Gaussian's mean stands for."""
        with torch.no_grad():
            for name, weight in self._head(self.origin + self.basis @ self.mean.numpy()).items():
                self.model.weights[name].copy_(torch.from_numpy(weight))

    def _tensors(self) -> dict[str, Tensor]:
        tensors = {"weights": self.model.flat, "mean": self.mean}
        for name, optimiser in (("adam", self.optimiser), ("teaching", self.teaching.optimiser)):
            [state] = optimiser.state.values()
            tensors |= prefixed(name, {key: tensor.view(-1) for key, tensor in state.items()})
        return tensors


def _begin_episode(env: Env, seed: int) -> None:
    """Start an episode whose instance and future depend on the seed alone."""
    env.reseed(seed)
    env.reset(np.zeros(1, np.int64))
