"""Supervised fitting of a small network to weighted labels, with early stopping."""

from collections.abc import Callable

import numpy as np
import torch

from stowline.policy.networks import MLP
from stowline.training.model import Model
from stowline.training.threads import thread_pool

NUM_STEPS = 1500
STEPS_PER_VALIDATION = 25
MINIBATCH_SIZE = 512
LEARNING_RATE = 3e-3
MIN_DEVIATION = 1e-4  # A feature that varies less than this counts as constant.

Weights = dict[str, np.ndarray]


def fit_classifier(
    network: MLP,
    initial_weights: Weights,
    features: np.ndarray,
    label_weights: np.ndarray,
    validate: Callable[[Weights], float],
    rng: np.random.Generator,
) -> Weights:
    """Minimise the weighted cross-entropy with Adam, and return the weights that validated best.

    Args:
        network: The network, whose actions are the classes.
        initial_weights: The weights to start from.
        features: The training samples, of shape (samples, features).
        label_weights: How much it matters that a sample is put in a class, of shape
            (samples, classes). A one-hot row is an ordinary label.
        validate: Scores weights on held-out samples. Higher is better, and the earliest wins a tie.
        rng: Draws the minibatches.

    Returns:
        Weights that read the features as they are given, without standardisation.
    """
    mean = features.mean(axis=0)
    deviation = features.std(axis=0)
    # Dividing by infinity makes the network ignore a constant feature.
    deviation = np.where(deviation > MIN_DEVIATION, deviation, np.inf).astype(np.float32)
    standardised = (features - mean) / deviation
    mask = np.ones((MINIBATCH_SIZE, label_weights.shape[1]), np.bool_)
    model = Model(network, initial_weights)
    optimiser = torch.optim.Adam([model.flat], LEARNING_RATE, fused=True)

    snapshots = []
    # One thread is the fastest for so small a network, and gives the same result on any machine.
    with thread_pool(1):
        for step in range(1, NUM_STEPS + 1):
            rows = rng.choice(len(features), MINIBATCH_SIZE)
            log_probs = model.forward(standardised[rows], mask, critic=False).logits.log_softmax(1)
            targets = model.ops.tensor(label_weights[rows])
            loss = -(targets * log_probs).sum() / targets.sum()
            model.flat.grad = model.gradient(loss)
            optimiser.step()
            if step % STEPS_PER_VALIDATION == 0:
                snapshots.append(_for_raw_features(model.export(), mean, deviation))
    return max(snapshots, key=validate)


def _for_raw_features(weights: Weights, mean: np.ndarray, deviation: np.ndarray) -> Weights:
    """Fold the standardisation into the first layer, so that a policy file needs nothing else."""
    weight = weights["actor.0.weight"] / deviation[:, None]
    bias = weights["actor.0.bias"] - mean @ weight
    return weights | {"actor.0.weight": weight, "actor.0.bias": bias}
