"""Making room in stored networks for the features that a problem has gained since."""

from collections.abc import Mapping, Sequence

import numpy as np

from stowline.core.problem import Problem

FLAG = "proposed by "  # The features that start like this belong to own rules, and come last.
SELECTOR = "selector"
MEAN = "mean "  # A selector sees the mean of each feature under this name.
FIRST_LAYERS = ("actor.0.weight", "critic.0.weight")
FEATURE_AXIS = -2  # A weight's last axis is its output.


def added_since(problem: Problem, version: int) -> tuple[str, ...] | None:
    """Return the features added after `version`, or None if that version cannot be migrated."""
    later = range(version + 1, problem.policies.feature_version + 1)
    if not later or any(each not in problem.policies.added_features for each in later):
        return None
    return tuple(name for each in later for name in problem.policies.added_features[each])


def with_added(features: Sequence[str], added: Sequence[str], prefix: str) -> tuple[str, ...]:
    """Return `features` with the added ones, under `prefix`, before the flags of own rules."""
    flags = [name for name in features if name.startswith(prefix + FLAG)]
    built_in = features[: len(features) - len(flags)]
    return (*built_in, *(prefix + name for name in added), *flags)


def widened(
    weights: Mapping[str, np.ndarray], old: Sequence[str], new: Sequence[str]
) -> dict[str, np.ndarray]:
    """Return weights for the `new` features, which are zero for those that `old` lacks."""
    added = [index for index, name in enumerate(new) if name not in old]
    # NumPy counts the places in the array as it is before any insertion.
    places = [index - earlier for earlier, index in enumerate(added)]
    return {
        name: np.insert(weight, places, 0, FEATURE_AXIS) if name in FIRST_LAYERS else weight
        for name, weight in weights.items()
    }
