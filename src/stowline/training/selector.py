"""Fitting the third model, which chooses between a policy and its specialist before either acts."""

import numpy as np
import torch

from stowline.core.env import Space
from stowline.core.rng import stream
from stowline.policy.networks import MLP
from stowline.policy.ops import NUMPY
from stowline.training.model import Model

NETWORK = MLP(units=32)
STEPS, CHECK_EVERY, MINIBATCH, LEARNING_RATE = 1500, 25, 512, 3e-3
STANDARD_ERRORS = 2.0  # by which choosing must beat the better member, on held-out instances


def benefit(first: np.ndarray, specialist: np.ndarray) -> np.ndarray:
    """Of the specialist over the first policy: relative cost, where a failure counts as 1."""
    with np.errstate(invalid="ignore"):
        share = (first - specialist) / np.maximum(first, specialist)
    one_fails = np.isinf(first).astype(float) - np.isinf(specialist)
    return np.where(np.isfinite(share), share, one_fails)


def fit(space: Space, cues: np.ndarray, benefits: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """Weights for `NETWORK`. Unless choosing is shown to help, they always pick the better member.

    Both outcomes are known for each instance, so this is classification, weighted by what is at
    stake. A fifth of the instances stop the training, and another fifth judge it.
    """
    rng = stream(seed, "selector")
    weights = NETWORK.initial(space, rng)
    always = int(benefits.sum() > 0)
    constant = {name: np.zeros_like(weight) for name, weight in weights.items()}
    constant["actor.head.bias"][always] = 1
    fold = rng.integers(5, size=len(cues))
    at_stake = np.flatnonzero((fold > 1) & (benefits != 0))
    if len(at_stake) < 2 or (fold == 1).sum() < 2:
        return constant

    def gains(weights: dict[str, np.ndarray], rows: np.ndarray) -> np.ndarray:
        legal = np.ones((rows.sum(), 2), np.bool_)
        chosen = NETWORK.forward(NUMPY, weights, cues[rows], legal, False).logits.argmax(1)
        return (chosen - always) * benefits[rows]

    centre, spread = cues[at_stake].mean(0), cues[at_stake].std(0)
    spread = np.where(spread > 1e-4, spread, np.inf).astype(np.float32)
    model, stopping = Model(NETWORK, weights), (fold == 0) & (benefits != 0)
    adam, best, most = torch.optim.Adam([model.flat], LEARNING_RATE, fused=True), constant, 0.0
    for step in range(1, STEPS + 1):
        rows = rng.choice(at_stake, MINIBATCH)
        logits = model.forward(
            (cues[rows] - centre) / spread, np.ones((MINIBATCH, 2), np.bool_), False
        ).logits
        stakes = model.ops.tensor(np.maximum(0, benefits[rows, None] * (-1, 1)))
        model.flat.grad = model.gradient(-(stakes * logits.log_softmax(1)).sum() / stakes.sum())
        adam.step()
        if step % CHECK_EVERY == 0:
            weights = model.export()
            # The standardisation goes into the first layer, so the file needs nothing else.
            weights["actor.0.weight"] /= spread[:, None]
            weights["actor.0.bias"] -= centre @ weights["actor.0.weight"]
            if (gain := gains(weights, stopping).sum()) > most:
                best, most = weights, gain
    verdict = gains(best, fold == 1)
    shown = verdict.mean() > STANDARD_ERRORS * verdict.std() / np.sqrt(len(verdict))
    return best if shown else constant
