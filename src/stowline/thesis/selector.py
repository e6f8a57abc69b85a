"""Fitting the selector, which chooses between a policy and its specialist before either acts.

Both members have played every instance, so this is classification: an instance's label is the
member that did better, weighted by how much better it did. The instances are dealt into five
folds. Three train the network, one stops the training early, and one tests the result.
"""

import numpy as np

from stowline.core.env import Space
from stowline.core.rng import stream
from stowline.policy.networks import MLP
from stowline.policy.ops import NUMPY
from stowline.training.classifier import Weights, fit_classifier

NETWORK = MLP(units=32)
NUM_MEMBERS = 2  # Action 0 is the first policy, and action 1 is the specialist.
NUM_FOLDS = 5
VALIDATION_FOLD = 0
TEST_FOLD = 1
STANDARD_ERRORS = 2.0  # On the test fold, choosing must beat the better member by this many.


def benefit(first: np.ndarray, specialist: np.ndarray) -> np.ndarray:
    """Return the share of each instance's cost that the specialist saves, from -1 to 1.

    Both arguments are costs, of shape (instances,). A failure is an infinite cost. If only one
    member fails, the benefit is 1 or -1, and if both do, it is 0.
    """
    with np.errstate(invalid="ignore"):
        saving = (first - specialist) / np.maximum(first, specialist)
    failure_avoided = np.isinf(first).astype(float) - np.isinf(specialist).astype(float)
    return np.where(np.isfinite(saving), saving, failure_avoided)


def fit(space: Space, features: np.ndarray, benefits: np.ndarray, seed: int) -> Weights:
    """Return weights for `NETWORK`. Unless choosing is shown to help, they pick the better member.

    Args:
        space: What the selector observes.
        features: Its observation of each instance, of shape (instances, features).
        benefits: The specialist's `benefit`, of shape (instances,).
        seed: Seeds the initial weights, the folds and the minibatches.
    """
    rng = stream(seed, "selector")
    initial_weights = NETWORK.initial(space, rng)
    better_member = 1 if benefits.sum() > 0 else 0
    constant = {name: np.zeros_like(weight) for name, weight in initial_weights.items()}
    constant["actor.head.bias"][better_member] = 1

    fold = rng.integers(NUM_FOLDS, size=len(features))
    members_differ = benefits != 0
    training = (fold > TEST_FOLD) & members_differ
    validation = (fold == VALIDATION_FOLD) & members_differ
    test = fold == TEST_FOLD
    if training.sum() < 2 or test.sum() < 2:
        return constant

    def gains(weights: Weights, selected: np.ndarray) -> np.ndarray:
        """Return what choosing gains over the better member, on each selected instance."""
        mask = np.ones((selected.sum(), NUM_MEMBERS), np.bool_)
        logits = NETWORK.forward(NUMPY, weights, features[selected], mask, critic=False).logits
        return (logits.argmax(axis=1) - better_member) * benefits[selected]

    def validate(weights: Weights) -> float:
        return gains(weights, validation).sum()

    label_weights = np.maximum(0, np.column_stack([-benefits, benefits]))
    weights = fit_classifier(
        NETWORK, initial_weights, features[training], label_weights[training], validate, rng
    )
    if validate(weights) <= 0:
        return constant
    test_gains = gains(weights, test)
    margin = STANDARD_ERRORS * test_gains.std() / np.sqrt(len(test_gains))
    return weights if test_gains.mean() > margin else constant
