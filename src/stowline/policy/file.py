"""A policy: named parts, each a network with the record of how it was trained."""

import hashlib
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
from stowline.core.settings import parse, plain
from stowline.core.solver import CONSTRUCTOR, STEERER
from stowline.policy import archive, migration
from stowline.policy.networks import CNN, MLP, Scorer
from stowline.policy.ops import NUMPY
from stowline.policy.planner import Planner
from stowline.solving.decoding import score_running

FORMAT_VERSION = 1
FILE_NAME = "policy.safetensors"

AnyNetwork = Scorer | Planner | CNN | MLP


class Record(msgspec.Struct, frozen=True):
    """How a part was made."""

    network: AnyNetwork
    rules: tuple[str, ...]  # its actions, in order
    features: tuple[str, ...]
    config: dict[str, Any]
    commands: tuple[str, ...]  # the training command, after those of any run that it started from
    trained_on: frozenset[str] = frozenset()  # fingerprints of the instances that it was given
    steps: int = 0  # up to the weights that were kept
    episodes: int = 0
    seconds: float = 0.0  # of the whole run
    reward_scale: tuple[float, float, float] = (0, 0, 0)  # the normaliser: count, mean, variance
    curve: dict[str, list[float]] = {}  # the periodic evaluations, by metric


@dataclass(eq=False)
class Part:
    """A trained network. Called on an environment, it scores the actions with NumPy."""

    record: Record
    weights: dict[str, np.ndarray]
    _fits: Space | None = None

    def __call__(self, env: Env) -> np.ndarray:
        if env.space is not self._fits:
            self.check(env.space)
            self._fits = env.space
        return score_running(env, self.logits)

    def logits(self, obs: np.ndarray, mask: np.ndarray) -> np.ndarray:
        return self.record.network.forward(NUMPY, self.weights, obs, mask, critic=False).logits

    def check(self, space: Space) -> None:
        if (self.record.rules, self.record.features) != (space.actions, space.features):
            raise InputError("this policy was trained on other rules or features")
        self.record.network.check(space, self.weights)

    def with_features(self, features: tuple[str, ...]) -> "Part":
        """Return a part that reads more features, and gives the new ones no weight."""
        weights = migration.widened(self.weights, self.record.features, features)
        return Part(msgspec.structs.replace(self.record, features=features), weights)


class _Header(msgspec.Struct):
    problem: str
    feature_version: int
    parts: dict[str, Record]


@dataclass(frozen=True)
class Policy:
    """What `train` makes and `solve` uses. Loading one runs no code and needs no torch."""

    problem: str
    feature_version: int
    parts: dict[str, Part]
    _agents: dict[str, Agent] = field(default_factory=dict, init=False, compare=False)

    def __repr__(self) -> str:
        return f"Policy({self.problem!r}, parts={list(self.parts)})"

    @classmethod
    def load(cls, path: str | PathLike) -> "Policy":
        """Open a policy file, or the policy in a run's folder."""
        path = Path(path) / FILE_NAME if Path(path).is_dir() else Path(path)
        return cls.unpack(*archive.load(path, "policy", FORMAT_VERSION), path)

    def save(self, path: str | PathLike) -> None:
        archive.save(Path(path), "policy", FORMAT_VERSION, *self.pack())

    def pack(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        records = {name: part.record for name, part in self.parts.items()}
        arrays: dict[str, np.ndarray] = {}
        for name, part in self.parts.items():
            arrays |= archive.prefixed(name, part.weights)
        return plain(_Header(self.problem, self.feature_version, records)), arrays

    @classmethod
    def unpack(cls, record: dict[str, Any], arrays: dict[str, np.ndarray], path: Path) -> "Policy":
        header = parse(_Header, record, path)
        if not all(a.dtype == np.float32 and np.isfinite(a).all() for a in arrays.values()):
            raise InputError("this policy file is damaged: a weight is not a finite number", path)
        parts = {name: Part(it, archive.under(name, arrays)) for name, it in header.parts.items()}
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
        parts = {}
        for name, part in self.parts.items():
            prefix = migration.MEAN if name == migration.SELECTOR else ""
            features = migration.with_added(part.record.features, added, prefix)
            # A steerer observes the search, and none of the problem's features.
            parts[name] = part if name == STEERER else part.with_features(features)
        return Policy(self.problem, problem.policies.feature_version, parts)

    def agent(self, problem: Problem, part: str = CONSTRUCTOR) -> Agent:
        """A part, ready to play. One that this policy lacks comes from the shipped policy."""
        if part in self._agents:
            return self._agents[part]
        if part in self.parts:
            name = "policy"
            found = self.parts[part]
        elif not problem.policies.shipped:
            raise InputError(f"this policy has no {part}, and {problem.name} ships none")
        else:
            name = f"shipped {part}"
            found = Policy.load(problem.policies.shipped).for_problem(problem).parts[part]
        settings = parse(problem.simulator.settings_type, found.record.config["problem"])
        return self._agents.setdefault(part, Agent(name, found, settings))

    def trained_on(self, instance: Instance) -> bool:
        given = [part.record.trained_on for part in self.parts.values() if part.record.trained_on]
        return bool(given) and any(fingerprint(instance) in known for known in given)


def fingerprint(instance: Instance) -> str:
    return hashlib.sha256(instance.fingerprint()).hexdigest()[:16]
