"""Proximal policy optimisation with the clipped objective (Schulman and others 2017).

`PPOAlgorithm.update` learns from one rollout. It estimates each action's advantage, and then makes
several epochs of minibatch gradient steps on `PPOAlgorithm.loss`. It differs from CleanRL's PPO in
these ways:

- Illegal actions are masked.
- Advantages come from GAE and a critic, or from paired rollouts, which need no critic.
- The entropy bonus is part of the loss, or else it is added to the rewards.
- Actions that were almost certain may be left out. See `PPO.max_probability`.
- Samples with equal observations share one forward pass. See `buffer.Batch`.
- The value loss is neither clipped nor halved, as in Stable-Baselines3 by default.

The class `PPO` holds only the hyperparameters. Adam sees a single parameter, `Model.flat`, which is
all the weights of the actor and the critic in one vector.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch

from stowline.core.errors import TrainingError
from stowline.policy.ops import Tensor
from stowline.training.advantages import RewardNormaliser, gae, paired, standardise
from stowline.training.buffer import Batch, RolloutBuffer
from stowline.training.config import PPO
from stowline.training.model import Model

LOSS_METRICS = ("policy_loss", "value_loss", "entropy", "approx_kl", "clipped_share")
MASKED_LOGIT = -1e30  # It is finite, so that a masked action adds 0 to the entropy, and not NaN.

# It returns the loss and the `LOSS_METRICS`, each summed over the samples of a batch.
LossFunction = Callable[[Batch], tuple[Tensor, Tensor]]
# It stands in for `loss.backward()`. It returns the gradient of a minibatch's mean loss, flat like
# `Model.flat`, and the summed `LOSS_METRICS`.
ComputeGradient = Callable[[LossFunction, Batch], tuple[Tensor, np.ndarray]]


class PPOAlgorithm:
    """The PPO update, with the optimiser and the reward statistics that it keeps between updates.

    Args:
        model: The actor and the critic, whose weights are changed in place.
        config: The hyperparameters.
    """

    def __init__(self, model: Model, config: PPO):
        self.model = model
        self.config = config
        self.reward_normaliser = RewardNormaliser(config.envs)
        self.optimiser = new_adam(model.flat, config.adam_epsilon)

    def update(
        self,
        buffer: RolloutBuffer,
        learning_rate: float,
        entropy_weight: float,
        num_minibatches: int,
        compute_gradient: ComputeGradient,
        rng: np.random.Generator,
    ) -> dict[str, float]:
        """Improve the model on one rollout, and return the mean of each of the `LOSS_METRICS`.

        Args:
            buffer: A rollout that the model's present weights have played.
            learning_rate: Adam's learning rate for this update.
            entropy_weight: The weight of the entropy bonus for this update.
            num_minibatches: The number of gradient steps in each epoch.
            compute_gradient: Differentiates the loss of a minibatch.
            rng: Shuffles the samples.
        """
        config = self.config
        self.optimiser.param_groups[0]["lr"] = learning_rate
        entropy_in_loss = entropy_weight if config.entropy_in == "loss" else 0.0
        entropy_in_reward = entropy_weight if config.entropy_in == "advantage" else 0.0
        loss_function = partial(self.loss, entropy_weight=entropy_in_loss)

        advantage = self.estimate_advantages(buffer, entropy_in_reward)
        batch = buffer.to_batch(advantage)
        is_open = np.exp(batch.log_prob) <= config.max_probability
        if is_open.any():
            batch = batch.select(is_open)

        metric_sums = np.zeros(len(LOSS_METRICS))
        for _ in range(config.epochs):
            for minibatch in shuffled_minibatches(batch, num_minibatches, rng):
                if config.normalise_advantages:
                    minibatch = minibatch._replace(advantage=standardise(minibatch.advantage))

                gradient, metrics = compute_gradient(loss_function, minibatch)
                # The norm serves for clipping, and is not finite if any entry is not.
                norm = float(gradient.dot(gradient)) ** 0.5
                if not np.isfinite(norm + metrics.sum()):
                    raise TrainingError(
                        "the loss is no longer finite; try a lower ppo.learning_rate"
                    )
                if config.max_grad_norm > 0 and norm > config.max_grad_norm:
                    gradient *= config.max_grad_norm / norm

                self.model.flat.grad = gradient
                self.optimiser.step()
                metric_sums += metrics

        means = metric_sums / (config.epochs * batch.num_samples)
        return dict(zip(LOSS_METRICS, means, strict=True))

    def estimate_advantages(self, buffer: RolloutBuffer, entropy_weight: float) -> np.ndarray:
        """Return the advantage of each action in the buffer, of shape (steps, envs).

        Each step's reward gains `entropy_weight` times the policy's entropy at that step. That
        entropy is the same whichever action is taken, so an action is credited only for that of the
        states it leads to. A bonus in the loss raises only the entropy of the state at hand.
        """
        config = self.config
        reward = buffer.reward
        if config.normalise_rewards:
            reward = reward / self.reward_normaliser.update(reward, buffer.done, config.discount)
        reward = reward + entropy_weight * np.where(buffer.active, buffer.entropy, 0.0)

        if config.advantage == "paired":
            finished = np.asarray(buffer.done.any(axis=0))
            return paired(
                reward, buffer.event, buffer.account, finished, config.group, config.discount
            )
        return gae(
            reward, buffer.value, buffer.bootstrap, buffer.done, config.discount, config.gae_lambda
        )

    def loss(self, batch: Batch, entropy_weight: float) -> tuple[Tensor, Tensor]:
        """Return the loss, a scalar, and a vector of the `LOSS_METRICS`.

        Both are sums over the samples and not means, so that the parts of a minibatch add up.
        """
        config = self.config
        ops = self.model.ops
        obs_index = ops.to_device(batch.obs_index)  # (samples,)
        action = ops.to_device(batch.action)  # (samples,)
        old_log_prob = ops.tensor(batch.log_prob)  # (samples,)
        advantage = ops.tensor(batch.advantage)  # (samples,)

        # The network runs once for each distinct observation. Each sample then picks its row.
        logits, values = self.model.forward(batch.obs, batch.mask, critic=config.uses_critic)
        logits = logits.masked_fill(ops.to_device(~batch.mask), MASKED_LOGIT)
        log_probs = logits.log_softmax(dim=1).index_select(0, obs_index)  # (samples, actions)
        new_log_prob = log_probs.gather(1, action[:, None])[:, 0]

        log_ratio = new_log_prob - old_log_prob
        ratio = log_ratio.exp()
        policy_loss, num_clipped = clipped_loss(ratio, advantage, config.clip)

        entropy = -(log_probs.exp() * log_probs).sum()

        if values is None:
            value_loss = torch.zeros_like(entropy)
        else:
            new_value = values.index_select(0, obs_index)
            value_loss = (new_value - ops.tensor(batch.returns)).square().sum()

        with torch.no_grad():
            # This is Schulman's estimator of the KL divergence, which is never negative.
            approx_kl = (ratio - 1 - log_ratio).sum()
            metrics = torch.stack([policy_loss, value_loss, entropy, approx_kl, num_clipped])

        loss = policy_loss + config.value_weight * value_loss - entropy_weight * entropy
        return loss, metrics


def new_adam(parameter: Tensor, epsilon: float) -> torch.optim.Adam:
    """Return Adam for one vector of weights, with its state in place for a checkpoint."""
    optimiser = torch.optim.Adam([parameter], eps=epsilon, fused=True)
    # Adam creates its state in its first step. With a zero gradient, that changes no weight.
    parameter.grad = torch.zeros_like(parameter)
    optimiser.step()
    optimiser.state[parameter]["step"].zero_()
    return optimiser


def clipped_loss(ratio: Tensor, advantage: Tensor, clip: float) -> tuple[Tensor, Tensor]:
    """Return PPO's policy loss, summed over the samples, and the number that were clipped.

    `ratio` is each action's new probability over its old one. An action gains nothing from moving
    that beyond the clipping range.
    """
    clipped_ratio = ratio.clamp(1 - clip, 1 + clip)
    loss = -torch.minimum(ratio * advantage, clipped_ratio * advantage).sum()
    return loss, (clipped_ratio != ratio).sum()


def shuffled_minibatches(
    batch: Batch, num_minibatches: int, rng: np.random.Generator
) -> Iterator[Batch]:
    """Yield the minibatches of one epoch, whose sizes differ by at most one.

    The distinct observations are shuffled, and the samples follow their observation. Samples that
    share an observation thus stay together, and an epoch runs the network on it about once.
    """
    position_of_obs = rng.permutation(len(batch.obs))
    order = np.argsort(position_of_obs[batch.obs_index], kind="stable")
    if batch.num_samples < num_minibatches:
        # Samples are repeated, so that no minibatch is empty.
        order = np.resize(order, num_minibatches)
    for samples in np.array_split(order, num_minibatches):
        yield batch.select(samples)
