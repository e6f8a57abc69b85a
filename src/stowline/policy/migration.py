"""Making room in stored networks for the features that a problem has gained since."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from stowline.core.problem import Problem

FLAG = "proposed by "  # The features that start like this belong to user rules, and come last.
# The part of this name does not read the problem's features, but their means under this prefix.
SELECTOR = "selector"
MEAN = "mean "
FIRST_LAYERS = ("actor.0.weight", "critic.0.weight")
FEATURE_AXIS = -2  # A weight's last axis is its output.


def added_since(problem: Problem, version: int) -> tuple[str, ...] | None:
    """Return the features added after `version`, or None if that version cannot be migrated."""
    added_features = problem.policies.added_features
    later_versions = range(version + 1, problem.policies.feature_version + 1)
    if not later_versions or any(later not in added_features for later in later_versions):
        return None
    return tuple(name for later in later_versions for name in added_features[later])


def settings_before(problem: Problem, version: int) -> dict[str, Any]:
    """Return the problem's settings under which a policy of this version decides as it did."""
    settings: dict[str, Any] = {}
    for later, values in problem.policies.earlier_settings.items():
        if later > version:
            settings |= values
    return settings


def with_added(part: str, features: Sequence[str], added: Sequence[str]) -> tuple[str, ...]:
    """Return the features of the named part, with the added ones before the flags of user rules."""
    prefix = MEAN if part == SELECTOR else ""
    flags = [name for name in features if name.startswith(prefix + FLAG)]
    built_in = features[: len(features) - len(flags)]
    return (*built_in, *(prefix + name for name in added), *flags)


def widened(
    weights: Mapping[str, np.ndarray], old: Sequence[str], new: Sequence[str]
) -> dict[str, np.ndarray]:
    """Return weights for the `new` features, which are zero for those that `old` lacks."""
    added = [index for index, name in enumerate(new) if name not in old]
    # NumPy counts the positions in the array as it is before any insertion.
    positions = [index - num_earlier for num_earlier, index in enumerate(added)]
    return {
        name: np.insert(weight, positions, 0, FEATURE_AXIS) if name in FIRST_LAYERS else weight
        for name, weight in weights.items()
    }
