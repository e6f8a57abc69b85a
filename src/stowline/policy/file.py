"""A policy: named parts, each a network with the record of how it was trained."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from stowline.core.env import Agent, Env, Space
from stowline.core.errors import InputError
from stowline.core.problem import Problem
from stowline.core.results import Instance
from stowline.core.settings import merge, parse, plain
from stowline.core.solver import CONSTRUCTOR, STEERER
from stowline.policy import archive, migration
from stowline.policy.networks import CNN, MLP, Scorer
from stowline.policy.ops import NUMPY
from stowline.policy.planner import Planner
from stowline.policy.pricer import Pricer
from stowline.policy.scoring import score_running

FORMAT_VERSION = 1
FILE_NAME = "policy.safetensors"

AnyNetwork = Scorer | Pricer | Planner | CNN | MLP


class Record(msgspec.Struct, frozen=True):
    """How a part was made.

    Attributes:
        network: The architecture.
        rules: The names of its actions, in order.
        features: The names of the features that it reads, in order.
        config: The configuration of its training run.
        commands: The training command, after those of any runs that it started from.
        trained_on: The fingerprints of the instances that it was given.
        steps: The steps of training up to the weights that were kept.
        episodes: The episodes of training up to those weights.
        seconds: The duration of the whole run.
        reward_scale: The count, the mean and the variance of the reward normaliser.
        curve: The periodic validations, by metric.
    """

    network: AnyNetwork
    rules: tuple[str, ...]
    features: tuple[str, ...]
    config: dict[str, Any]
    commands: tuple[str, ...]
    trained_on: frozenset[str] = frozenset()
    steps: int = 0
    episodes: int = 0
    seconds: float = 0.0
    reward_scale: tuple[float, float, float] = (0, 0, 0)
    curve: dict[str, list[float]] = {}


@dataclass(eq=False)
class Part:
    """A trained network. Called on an environment, it scores the actions with NumPy."""

    record: Record
    weights: dict[str, np.ndarray]
    _checked_space: Space | None = None

    def __call__(self, env: Env) -> np.ndarray:
        """Return the logits of each episode, of shape (envs, actions)."""
        if env.space is not self._checked_space:
            self.check(env.space)
            self._checked_space = env.space
        return score_running(env, self.logits)

    def logits(self, obs: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """Return the logits, of shape (batch, actions). Illegal actions are not yet masked."""
        return self.record.network.forward(NUMPY, self.weights, obs, mask, critic=False).logits

    def check(self, space: Space) -> None:
        """Raise `InputError` unless the part was trained on these actions and features."""
        if self.record.rules != space.actions or self.record.features != space.features:
            raise InputError("this policy was trained on other rules or features")
        self.record.network.check(space, self.weights)

    def with_features(self, features: tuple[str, ...]) -> "Part":
        """Return a part that reads more features, and gives the new ones no weight."""
        weights = migration.widened(self.weights, self.record.features, features)
        return Part(msgspec.structs.replace(self.record, features=features), weights)

    def with_settings(self, settings: Mapping[str, Any]) -> "Part":
        """Return a part that plays with these of the problem's settings changed."""
        config = merge(self.record.config, {"problem": settings})
        return Part(msgspec.structs.replace(self.record, config=config), self.weights)


class _Header(msgspec.Struct):
    """The JSON record of a policy file."""

    problem: str
    feature_version: int
    parts: dict[str, Record]


@dataclass(frozen=True)
class Policy:
    """What `train` makes and `solve` uses. Loading one runs no code and needs no torch.

    Attributes:
        problem: The name of its problem.
        feature_version: The version of the problem's features that it reads.
        parts: Its networks by name, such as the constructor and the steerer.
    """

    problem: str
    feature_version: int
    parts: dict[str, Part]
    _agents: dict[str, Agent] = field(default_factory=dict, init=False, compare=False)

    def __repr__(self) -> str:
        return f"Policy({self.problem!r}, parts={list(self.parts)})"

    @classmethod
    def load(cls, path: str | PathLike) -> "Policy":
        """Open a policy file, or the policy in a run's folder."""
        path = Path(path)
        if path.is_dir():
            path /= FILE_NAME
        header, arrays = archive.load(path, "policy", FORMAT_VERSION)
        return cls.unpack(header, arrays, path)

    def save(self, path: str | PathLike) -> None:
        """Write the policy to a safetensors file, atomically."""
        header, arrays = self.pack()
        archive.save(Path(path), "policy", FORMAT_VERSION, header, arrays)

    def pack(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Return the JSON header, and the weights of all parts under `part/weight`."""
        records = {name: part.record for name, part in self.parts.items()}
        arrays: dict[str, np.ndarray] = {}
        for name, part in self.parts.items():
            arrays |= archive.prefixed(name, part.weights)
        return plain(_Header(self.problem, self.feature_version, records)), arrays

    @classmethod
    def unpack(cls, values: dict[str, Any], arrays: dict[str, np.ndarray], path: Path) -> "Policy":
        """Return the policy that `pack` took apart. `path` is the file that an error names."""
        header = parse(_Header, values, path)
        if not all(map(_is_valid_weight, arrays.values())):
            raise InputError("this policy file is damaged: a weight is not a finite number", path)
        parts = {
            name: Part(record, archive.under(name, arrays)) for name, record in header.parts.items()
        }
        return cls(header.problem, header.feature_version, parts)

    def for_problem(self, problem: Problem, source: str | PathLike | None = None) -> "Policy":
        """Return the policy as it reads the problem's present features, or raise `InputError`.

        Features added since it was trained get zero weights, so it scores candidates as before.
        `source` is the file that an error names.
        """
        if self.problem != problem.name:
            raise InputError(f"this is a policy for {self.problem}, not for {problem.name}", source)
        if self.feature_version == problem.policies.feature_version:
            return self
        added = migration.added_since(problem, self.feature_version)
        if added is None:
            raise InputError(
                f"this policy uses version {self.feature_version} of the {problem.name} features; "
                f"this Stowline has version {problem.policies.feature_version}",
                source,
            )
        settings = migration.settings_before(problem, self.feature_version)
        parts = {}
        for name, part in self.parts.items():
            if name == STEERER:
                # This part observes the search, and none of the problem's features.
                parts[name] = part
            else:
                features = migration.with_added(name, part.record.features, added)
                parts[name] = part.with_features(features).with_settings(settings)
        return Policy(self.problem, problem.policies.feature_version, parts)

    def agent(self, problem: Problem, part: str = CONSTRUCTOR) -> Agent:
        """Return a part, ready to play. A missing one comes from the shipped policy."""
        if part in self._agents:
            return self._agents[part]
        if part in self.parts:
            name = "policy"
            network = self.parts[part]
        elif not problem.policies.shipped:
            raise InputError(f"this policy has no {part}, and {problem.name} ships none")
        else:
            name = f"shipped {part}"
            network = Policy.load(problem.policies.shipped).for_problem(problem).parts[part]
        settings = parse(problem.simulator.settings_type, network.record.config["problem"])
        return self._agents.setdefault(part, Agent(name, network, settings))

    def trained_on(self, instance: Instance) -> bool:
        """Return whether any part was given this instance during training."""
        records = [part.record for part in self.parts.values()]
        # A fingerprint takes time, so none is computed for a policy that trained on the generator.
        return any(
            fingerprint(instance) in record.trained_on for record in records if record.trained_on
        )


def fingerprint(instance: Instance) -> str:
    """Return a short hash by which a policy recognises an instance that it was trained on."""
    return hashlib.sha256(instance.fingerprint()).hexdigest()[:16]


def _is_valid_weight(array: np.ndarray) -> bool:
    return array.dtype == np.float32 and bool(np.isfinite(array).all())
