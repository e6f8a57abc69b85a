"""A training run's configuration. Nothing here imports torch."""

import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta

from stowline.core.errors import InputError
from stowline.core.problem import Problem
from stowline.core.settings import Count, Settings, Share, Weight, merge, parse, plain
from stowline.policy.file import AnyNetwork

Positive = Annotated[float, Meta(gt=0, le=1e18)]
Samples = Annotated[int, Meta(ge=1, le=2**22)]

DEFAULT_MINUTES = 2.0
DEFAULT_THREADS = 4


class Progress(NamedTuple):
    """How far a run has come."""

    updates: int = 0
    steps: int = 0
    episodes: int = 0
    seconds: float = 0.0


class Budget(Settings, frozen=True):
    """A run's whole length, resumed stretches included. The first limit reached ends it."""

    minutes: Positive | None = None
    steps: Count | None = None
    episodes: Count | None = None

    def used(self, progress: Progress) -> float:
        spent = (progress.seconds / 60, progress.steps, progress.episodes)
        limits = (self.minutes, self.steps, self.episodes)
        return max(part / limit for part, limit in zip(spent, limits, strict=True) if limit)


class Schedule(Settings, frozen=True):
    """A straight line from `start` to `end` over so many units, and flat after that."""

    start: Weight
    end: Weight = 0.0
    over: Positive = 1.0
    unit: Literal["budget", "steps", "episodes"] = "budget"


def scheduled(value: float | Schedule, progress: Progress, budget: Budget) -> float:
    if not isinstance(value, Schedule):
        return value
    passed = budget.used(progress) if value.unit == "budget" else getattr(progress, value.unit)
    return value.start + (value.end - value.start) * min(1.0, passed / value.over)


class PPO(Settings, frozen=True):
    envs: Annotated[int, Meta(ge=1, le=2**16)] = 256
    memory: Samples = 4096  # steps collected for each update
    minibatch: Samples = 512
    epochs: Count = 1
    clip: Share = 0.2
    discount: Share = 0.99
    advantage: Literal["gae", "paired"] = "gae"
    gae_lambda: Share = 0.95
    group: Annotated[int, Meta(ge=2)] = 8  # clones that share a future in paired rollouts
    value_weight: Weight = 0.5
    learning_rate: Weight | Schedule = 3e-4
    entropy: Weight | Schedule = 0.01
    entropy_in: Literal["loss", "advantage"] = "loss"
    max_grad_norm: Weight = 0.5  # 0 turns clipping off
    adam_epsilon: Positive = 1e-7
    normalise_rewards: bool = True
    normalise_advantages: bool = True

    def __post_init__(self) -> None:
        if self.memory % self.envs:
            raise ValueError(f"memory ({self.memory}) must be a multiple of envs ({self.envs})")
        if self.envs % self.team:
            raise ValueError(f"envs ({self.envs}) must be a multiple of group ({self.group})")

    @property
    def team(self) -> int:
        """How many environments must stay together."""
        return self.group if self.advantage == "paired" else 1


class Evaluation(Settings, frozen=True):
    every: Count = 100_000
    unit: Literal["steps", "episodes"] = "steps"
    instances: Annotated[int, Meta(ge=1, le=100_000)] = 500


class Config(Settings, frozen=True, kw_only=True):
    preset: str = "default"  # what the other settings were laid over
    seed: Annotated[int, Meta(ge=0)] = 0
    # Results depend on it, so a run records it. By default the cores, up to four.
    threads: Annotated[int, Meta(ge=1, le=256)]
    workers: Count = 1  # the processes that `torchrun` started; each has `ppo.envs` of its own
    # Train on this many generated instances, instead of on new ones all the time.
    instances: Annotated[int, Meta(ge=1, le=1_000_000)] | None = None
    budget: Budget
    problem: dict[str, Any]
    network: AnyNetwork
    ppo: PPO = PPO()
    evaluation: Evaluation = Evaluation()


def build(problem: Problem, *layers: Mapping[str, Any]) -> Config:
    """Merge and validate layers of settings, and spell out every default."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cores = (cores or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    values = merge({"threads": min(cores or 1, DEFAULT_THREADS), "problem": {}}, *layers)
    # Limits do not add up across layers: asking for steps must not keep a preset's minutes.
    budgets = [layer["budget"] for layer in layers if layer.get("budget")]
    values["budget"] = budgets[-1] if budgets else {"minutes": DEFAULT_MINUTES}
    config = parse(Config, values)
    if config.budget == Budget():
        raise InputError("the budget needs minutes, steps or episodes")
    settings = parse(problem.simulator.settings_type, config.problem)
    return msgspec.structs.replace(config, problem=plain(settings))


def preset(problem: Problem, name: str) -> Mapping[str, Any]:
    if name not in problem.policies.presets:
        known = ", ".join(problem.policies.presets)
        raise InputError(f"{problem.name} has no preset {name!r}; choose from {known}")
    return problem.policies.presets[name]
