"""The parts of a problem that simulate its decisions, for rules and policies to make."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, NamedTuple

import numpy as np

from stowline.core.env import Agent, Env
from stowline.core.results import InstanceT, Solution
from stowline.core.settings import Settings
from stowline.core.user_rules import UserRule


def _use_as_they_are(settings: Any, instances: Sequence) -> tuple[Any, Sequence, Sequence]:
    return settings, instances, instances


class Variants(NamedTuple):
    """The settings with which a policy and the rules compete to start a run on histories."""

    for_policy: Any
    for_rules: Any


class Histories(NamedTuple):
    """What training needs to know of a problem whose instances are long, noisy histories.

    Args:
        split: Given the settings and a user's histories, returns the parts to train on and the
            later parts to choose the weights on, just as `Simulator.prepare` does.
        count_jobs: Returns the number of jobs that a replay's decisions are scored on.
        tune: Tunes the rules, given the settings from `Simulator.prepare`, the parts to train on,
            and the seconds that it may take or None.
        rule_features: For each rule that a run may start from, this names the feature that marks
            its candidate.
    """

    split: Callable[[Any, Sequence[Any]], tuple[Sequence[Any], Sequence[Any]]]
    count_jobs: Callable[[Any], int]
    tune: Callable[[Any, Sequence[Any], float | None], Variants]
    rule_features: Mapping[str, str]


class Lesson(NamedTuple):
    """What a teacher says about some candidates."""

    obs: np.ndarray  # (candidates, features)
    slopes: np.ndarray  # (candidates,): the derivative of its loss by each candidate's score


# Given the settings, the instances to train on, a function that scores (candidates, features) and
# a random generator, a teacher returns a lesson. It keeps nothing that would change a later one.
Teacher = Callable[[Any, Sequence[Any], Callable[[np.ndarray], np.ndarray], Any], Lesson]


@dataclass(frozen=True)
class Simulator(Generic[InstanceT]):
    """Generates instances, and plays them as episodes.

    Args:
        settings_type: Holds the `[problem]` table of a configuration.
        generate: Returns instances, given the settings, their number and a random generator.
        make_env: Returns an `Env` that is not yet reset, given the settings, the number of
            episodes, a seed and the instances. Without instances, it draws on the generator.
        solution: Returns what an episode has built, given its instance, the `Env` and its row.
        prepare: Given the settings and a user's instances, returns the settings fitted to them,
            the instances to train on, and those to choose the weights on.
        seen: Returns those of a user's instances that `prepare` does not hold back for a verdict.
        warm_up_settings: Small instances with these settings together use all the kernels.
        for_rollouts: Given the settings, the instances to train on, the number of episodes and a
            random generator, returns the instances that one thread's rollouts play.
        histories: If it is given, a run on a user's instances starts from the best of a policy and
            the rules, and keeps new weights only if they are better on a held-out part.
        teachers: Before a run explores over weights, each fits the network's expert of its name.
    """

    settings_type: type[Settings]
    generate: Callable[[Any, int, np.random.Generator], list[InstanceT]]
    make_env: Callable[..., Env]
    solution: Callable[[InstanceT, Any, int], Solution]
    prepare: Callable[
        [Any, Sequence[InstanceT]], tuple[Any, Sequence[InstanceT], Sequence[InstanceT]]
    ] = _use_as_they_are
    warm_up_settings: Sequence[Mapping[str, Any]] = ({},)
    histories: Histories | None = None
    teachers: Mapping[str, Teacher] = field(default_factory=dict)
    seen: Callable[[Sequence[InstanceT]], Sequence[InstanceT]] = lambda instances: instances
    for_rollouts: Callable[
        [Any, Sequence[InstanceT], int, np.random.Generator], Sequence[InstanceT]
    ] = lambda settings, instances, size, rng: instances


@dataclass(frozen=True)
class Rules:
    """The rules that a policy is compared with.

    Args:
        built_in: These are the rules with default settings, by name.
        standard: These are further baselines, written like a user's own rules.
        propose: Says whether actions are rules' proposals. If not, every legal move is an action.
        for_settings: Returns the rules for a policy with given settings, if they depend on those.
        for_training: Returns the fewer rules that such a policy meets while it trains.
    """

    built_in: Mapping[str, Agent] = field(default_factory=dict)
    standard: Sequence[UserRule] = ()
    propose: bool = True
    for_settings: Callable[[Any], Mapping[str, Agent]] | None = None
    for_training: Callable[[Any], Sequence[Agent]] | None = None

    def baselines(self, settings: Any) -> Mapping[str, Agent]:
        """Return the rules that a policy with these settings is evaluated against."""
        return self.for_settings(settings) if self.for_settings else self.built_in

    def training_baselines(self, settings: Any) -> Sequence[Agent]:
        """Return the rules that such a policy is measured against while it trains."""
        if self.for_training:
            return self.for_training(settings)
        return list(self.baselines(settings).values())


class PolicySpec(NamedTuple):
    """How a problem's policies are trained and stored."""

    # The preset "default" trains the first part of a policy. Other parts have one of their name.
    presets: Mapping[str, Mapping[str, Any]]
    shipped: Path | None = None
    # Raise the version whenever an observation or an action changes its meaning.
    feature_version: int = 1
    # These are the features that each version appended. Older policies get zero weights on them.
    added_features: Mapping[int, tuple[str, ...]] = {}
    # With these settings, the policies from before each version go on deciding as they did.
    earlier_settings: Mapping[int, Mapping[str, Any]] = {}
    # If it is true, a run on a user's instances starts from the shipped weights.
    fine_tunes: bool = False

    @property
    def is_priced(self) -> bool:
        """Whether the policies give prices, and so are trained by exploring over weights."""
        return self.presets.get("default", {}).get("network", {}).get("kind") == "pricer"
