"""Proximal policy optimisation (Schulman and others 2017): collect, estimate, improve."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch

from stowline.core.env import Env
from stowline.core.errors import TrainingError
from stowline.core.rng import stream
from stowline.jit.timer import clock
from stowline.policy.archive import prefixed
from stowline.policy.ops import Tensor
from stowline.training import advantages
from stowline.training.config import PPO, Config, Progress, scheduled
from stowline.training.distributed import ALONE, Crew
from stowline.training.model import Model
from stowline.training.rollouts import Collector, Memory
from stowline.training.threads import ParallelMap

LOSS_METRICS = ("policy_loss", "value_loss", "entropy", "approx_kl", "clipped_share")
MASKED = -1e30  # finite, so that a masked action's 0 × log 0 is 0 and not NaN
SMALLEST_SHARE = 32  # observations; a thread given fewer costs more than it saves


class Batch(NamedTuple):
    """Samples to learn from. `view` gives each sample's row in `obs` and `mask`."""

    obs: np.ndarray
    mask: np.ndarray
    view: np.ndarray
    action: np.ndarray
    log_prob: np.ndarray
    advantage: np.ndarray
    target: np.ndarray  # for the critic


def loss(model: Model, batch: Batch, ppo: PPO, entropy_weight: float) -> tuple[Tensor, Tensor]:
    """The loss, and the `LOSS_METRICS`, each summed over the batch."""
    ops = model.ops
    logits, value = model.forward(batch.obs, batch.mask, critic=ppo.advantage == "gae")
    illegal = torch.from_numpy(~batch.mask).to(ops.device)
    view, action = (
        torch.from_numpy(it).to(ops.device) for it in (batch.view, batch.action[:, None])
    )
    log_probs = logits.masked_fill(illegal, MASKED).log_softmax(1).index_select(0, view)
    log_ratio = log_probs.gather(1, action)[:, 0] - ops.tensor(batch.log_prob)
    ratio, advantage = log_ratio.exp(), ops.tensor(batch.advantage)
    clipped = ratio.clamp(1 - ppo.clip, 1 + ppo.clip)

    policy_loss = -torch.minimum(ratio * advantage, clipped * advantage).sum()
    entropy = -(log_probs.exp() * log_probs).sum()
    value_loss = torch.zeros_like(entropy)
    if value is not None:
        value_loss = (value.index_select(0, view) - ops.tensor(batch.target)).square().sum()
    with torch.no_grad():
        drift = ((ratio - 1 - log_ratio).sum(), (clipped != ratio).sum())
        metrics = torch.stack([policy_loss, value_loss, entropy, *drift])
    return policy_loss + ppo.value_weight * value_loss - entropy_weight * entropy, metrics


class Learner:
    """Everything that training changes. Each thread owns a share of the environments."""

    def __init__(
        self, config: Config, model: Model, make_env: Callable[[int, int], Env], crew: Crew = ALONE
    ):
        """`make_env` takes a size and a seed."""
        self.config, self.ppo, self.model, self.crew = config, config.ppo, model, crew
        self.seed = config.seed + (crew.rank << 64)
        ppo, teams = self.ppo, config.ppo.envs // config.ppo.team
        threads = min(config.threads, teams)
        shares = list(pairwise(teams * at // threads * ppo.team for at in range(threads + 1)))
        seeds = stream(self.seed, "training").integers(2**62, size=threads).tolist()
        envs = [make_env(b - a, seed) for (a, b), seed in zip(shares, seeds, strict=True)]
        self.memory = Memory.allocate(envs[0], ppo.memory // ppo.envs, ppo.envs)
        self.collectors = [
            Collector(env, model, self.memory.columns(*share), ppo, first_view=2 * ppo.memory * at)
            for at, (env, share) in enumerate(zip(envs, shares, strict=True))
        ]
        self.scale = advantages.RewardScale(ppo.envs)
        self.adam = torch.optim.Adam([model.flat], eps=ppo.adam_epsilon, fused=True)
        # A step without a gradient changes nothing, but makes the state that checkpoints hold.
        model.flat.grad = torch.zeros_like(model.flat)
        self.adam.step()
        self.adam.state[model.flat]["step"].zero_()

    def update(self, progress: Progress, spread: ParallelMap) -> tuple[Progress, dict[str, float]]:
        """One rollout and its epochs. The progress that comes back has the old `seconds`."""
        ppo, seed, started = self.ppo, self.seed, clock()
        learning_rate = scheduled(ppo.learning_rate, progress, self.config.budget)
        entropy_weight = scheduled(ppo.entropy, progress, self.config.budget)
        self.adam.param_groups[0]["lr"] = learning_rate

        def collect(at: int) -> list[float]:
            return self.collectors[at].collect(stream(seed, "actions", progress.updates, at))

        returns = np.concatenate(spread(collect, range(len(self.collectors))))
        collected = clock()

        in_loss = entropy_weight if ppo.entropy_in == "loss" else 0.0
        batch, played = self._estimate(entropy_weight - in_loss), np.flatnonzero(self.memory.played)
        rng, sums = stream(seed, "minibatches", progress.updates), np.zeros(len(LOSS_METRICS))
        distinct, view = np.unique(batch.view[played], return_inverse=True)
        steps, episodes, earned = self.crew.add_up(
            np.array([len(played), len(returns), returns.sum()])
        )
        # All workers take the same number of steps, since they average each one's gradient.
        minibatches = -(-int(steps) // (self.crew.size * ppo.minibatch))
        for _ in range(ppo.epochs):
            # Samples of one observation stay together, so an epoch computes it only once.
            order = played[np.argsort(rng.permutation(len(distinct))[view], kind="stable")]
            for rows in np.array_split(np.resize(order, max(len(order), minibatches)), minibatches):
                sums += self._improve(batch, rows, in_loss, spread)

        metrics = dict(zip(LOSS_METRICS, sums / (ppo.epochs * len(played)), strict=True)) | {
            "reward": earned / episodes if episodes else np.nan,
            "learning_rate": learning_rate,
            "entropy_weight": entropy_weight,
            "collect_seconds": collected - started,
            "learn_seconds": clock() - collected,
        }
        steps, episodes = progress.steps + int(steps), progress.episodes + int(episodes)
        return Progress(progress.updates + 1, steps, episodes, progress.seconds), metrics

    def _estimate(self, entropy_weight: float) -> Batch:
        memory, ppo = self.memory, self.ppo
        reward = memory.reward
        if ppo.normalise_rewards:
            reward = reward / self.scale.update(reward, memory.ended, ppo.discount)
        reward = reward + entropy_weight * memory.entropy * memory.played
        if ppo.advantage == "gae":
            advantage = advantages.gae(
                reward, memory.value, memory.bootstrap, memory.ended, ppo.discount, ppo.gae_lambda
            )
        else:
            advantage = advantages.paired(
                reward, memory.event, memory.account, memory.ended.max(0), ppo.group, ppo.discount
            )
        target = advantage + memory.value
        arrays = (
            memory.obs,
            memory.mask,
            memory.view,
            memory.action,
            memory.log_prob,
            advantage,
            target,
        )
        return Batch(*(array.reshape(ppo.memory, *array.shape[2:]) for array in arrays))

    def _improve(
        self, batch: Batch, rows: np.ndarray, entropy_weight: float, spread: ParallelMap
    ) -> np.ndarray:
        """One gradient step, its distinct observations split among the threads."""
        advantage = batch.advantage[rows]
        if self.ppo.normalise_advantages:
            advantage = advantages.standardise(advantage)

        _, first, view = np.unique(batch.view[rows], return_index=True, return_inverse=True)
        threads = max(1, min(self.config.threads, len(first) // SMALLEST_SHARE))

        def differentiate(thread: int) -> tuple[Tensor, Tensor]:
            mine = view % threads == thread
            seen, taken = rows[first[thread::threads]], rows[mine]
            samples = Batch(
                *(batch.obs[seen], batch.mask[seen], view[mine] // threads),
                *(batch.action[taken], batch.log_prob[taken], advantage[mine], batch.target[taken]),
            )
            total, metrics = loss(self.model, samples, self.ppo, entropy_weight)
            return self.model.gradient(total / len(rows)), metrics

        (gradient, metrics), *others = spread(differentiate, range(threads))
        for other_gradient, other_metrics in others:
            gradient += other_gradient
            metrics += other_metrics
        if self.crew.size > 1:
            ops = self.model.ops
            gradient = ops.tensor(self.crew.add_up(ops.numpy(gradient))) / self.crew.size
        norm, sums = float(gradient.dot(gradient)) ** 0.5, self.model.ops.numpy(metrics)
        if not np.isfinite(norm + sums.sum()):
            raise TrainingError("the loss is no longer finite; try a lower ppo.learning_rate")
        if 0 < self.ppo.max_grad_norm < norm:
            gradient *= self.ppo.max_grad_norm / norm
        self.model.flat.grad = gradient
        self.adam.step()
        return sums

    def state(self) -> dict[str, np.ndarray]:
        return {name: self.model.ops.numpy(tensor) for name, tensor in self._tensors().items()} | (
            self._arrays()
        )

    def restore(self, state: dict[str, np.ndarray]) -> None:
        """Go on from a saved `state`.

        New episodes begin if it holds none, or if it shares them among another number of threads.
        """
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.from_numpy(state[name]).view(tensor.shape))
        shares = {name.partition("/")[0] for name in state if name.startswith("env")}
        if len(shares) != len(self.collectors):
            state = {"scale/moments": state["scale/moments"]}
        for name, array in self._arrays().items():
            if name in state:
                array[...] = state[name]

    def _tensors(self) -> dict[str, Tensor]:
        adam = self.adam.state[self.model.flat]
        return {
            "weights": self.model.flat,
            **prefixed("adam", {k: v.view(-1) for k, v in adam.items()}),
        }

    def _arrays(self) -> dict[str, np.ndarray]:
        arrays = {"scale/moments": self.scale.moments, "scale/returns": self.scale.returns}
        for at, collector in enumerate(self.collectors):
            arrays |= prefixed(f"env{at}", collector.env.arrays() | {"returns": collector.returns})
        return arrays
