"""The configuration of a training run. Nothing here imports torch."""

import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta

from stowline.core.cores import available_cores
from stowline.core.errors import InputError
from stowline.core.problem import Problem
from stowline.core.settings import Count, Settings, Share, Weight, merge, parse, plain
from stowline.policy.file import AnyNetwork

Positive = Annotated[float, Meta(gt=0, le=1e18)]
Samples = Annotated[int, Meta(ge=1, le=2**22)]

DEFAULT_MINUTES = 2.0
DEFAULT_THREADS = 4


class Progress(NamedTuple):
    """How far a run has come. Steps and episodes are counted over all workers."""

    updates: int = 0
    steps: int = 0
    episodes: int = 0
    seconds: float = 0.0


class Budget(Settings, frozen=True):
    """The whole length of a run, resumed stretches included. The first limit reached ends it."""

    minutes: Positive | None = None
    steps: Count | None = None
    episodes: Count | None = None

    def used(self, progress: Progress) -> float:
        """Return the share of the budget that is spent, which reaches 1 at the first limit."""
        shares = []
        if self.minutes:
            shares.append(progress.seconds / 60 / self.minutes)
        if self.steps:
            shares.append(progress.steps / self.steps)
        if self.episodes:
            shares.append(progress.episodes / self.episodes)
        return max(shares)


class Schedule(Settings, frozen=True):
    """A value that goes linearly from `start` to `end`, and then stays there.

    It takes `over` of the `unit` to get there. The unit "budget" is the whole run.
    """

    start: Weight
    end: Weight = 0.0
    over: Positive = 1.0
    unit: Literal["budget", "steps", "episodes"] = "budget"


def scheduled(value: float | Schedule, progress: Progress, budget: Budget) -> float:
    """Return the present value of a setting that is either a constant or a schedule."""
    if not isinstance(value, Schedule):
        return value
    elapsed = budget.used(progress) if value.unit == "budget" else getattr(progress, value.unit)
    return value.start + (value.end - value.start) * min(1.0, elapsed / value.over)


class PPO(Settings, frozen=True):
    """The hyperparameters of PPO. Stable-Baselines3's names are in brackets.

    Attributes:
        envs: The number of environments in each worker (`n_envs`).
        envs_at_once: The most environments that a thread steps together. If they are large, fewer
            stay in the processor's cache. By default it steps all of its share.
        memory: The size of the rollout buffer, which is the steps of all those environments in one
            update (`n_steps * n_envs`).
        minibatch: The number of samples in a gradient step (`batch_size`).
        epochs: The number of passes over each rollout (`n_epochs`).
        max_probability: An action that was more likely than this is not learned from. Its gradient
            is nearly zero, so this saves time where many decisions are obvious.
        clip: How far the probability ratio may move from 1 and still count (`clip_range`).
        discount: The discount factor (`gamma`).
        advantage: The advantage estimator, which is a function in `advantages`.
        gae_lambda: GAE's trade between bias and variance.
        group: The number of clones that share a future in a paired rollout.
        value_weight: The weight of the value loss (`vf_coef`).
        learning_rate: Adam's learning rate.
        entropy: The weight of the entropy bonus (`ent_coef`).
        entropy_in: Whether the bonus is part of the loss, or enters the advantage as a reward.
        max_grad_norm: The norm to which a longer gradient is clipped. 0 turns clipping off.
        adam_epsilon: The number that Adam adds to its denominator.
        normalise_rewards: Whether rewards are divided by the running deviation of the returns.
        normalise_advantages: Whether the advantages of each minibatch are standardised.
    """

    envs: Annotated[int, Meta(ge=1, le=2**16)] = 256
    envs_at_once: Count | None = None
    memory: Samples = 4096
    minibatch: Samples = 512
    epochs: Count = 1
    max_probability: Share = 1.0
    clip: Share = 0.2
    discount: Share = 0.99
    advantage: Literal["gae", "paired"] = "gae"
    gae_lambda: Share = 0.95
    group: Annotated[int, Meta(ge=2)] = 8
    value_weight: Weight = 0.5
    learning_rate: Weight | Schedule = 3e-4
    entropy: Weight | Schedule = 0.01
    entropy_in: Literal["loss", "advantage"] = "loss"
    max_grad_norm: Weight = 0.5
    adam_epsilon: Positive = 1e-7
    normalise_rewards: bool = True
    normalise_advantages: bool = True

    def __post_init__(self) -> None:
        if self.memory % self.envs:
            raise ValueError(f"memory ({self.memory}) must be a multiple of envs ({self.envs})")
        if self.envs % self.group_size:
            raise ValueError(f"envs ({self.envs}) must be a multiple of group ({self.group})")

    @property
    def uses_critic(self) -> bool:
        """Return whether the advantages need a critic's values."""
        return self.advantage == "gae"

    @property
    def group_size(self) -> int:
        """Return the number of clones in a group, which is 1 unless rollouts are paired."""
        return self.group if self.advantage == "paired" else 1


class Exploration(Settings, frozen=True):
    """The settings of exploring over weights, which problems with priced decisions train by.

    Of `PPO`, such a run reads `epochs`, `clip`, `learning_rate` and `adam_epsilon`.

    Attributes:
        pairs: The number of mirrored pairs of episodes in each worker's update.
        noise: About how far a draw of the weights moves a typical candidate's score.
        max_advantage: A pair's relative difference in return counts up to this.
        min_variance: The weights stay as they are in each direction that moves the scores less than
            this. The episodes cannot judge such a direction, but other instances may depend on it.
        teaching: The share of the budget in which the problem's teachers fit the experts first.
        lessons: The number of lessons that each teacher gives in each worker's update.
        teaching_rate: Adam's first learning rate for the experts. It falls to 0.
    """

    pairs: Annotated[int, Meta(ge=1, le=2**16)] = 16
    noise: Positive = 0.33
    max_advantage: Positive = 0.06
    min_variance: Share = 0.0
    teaching: Annotated[float, Meta(ge=0, lt=1)] = 0.0
    lessons: Annotated[int, Meta(ge=1, le=2**16)] = 16
    teaching_rate: Weight = 3e-3


class Evaluation(Settings, frozen=True):
    """How often a run validates its model, in steps or episodes, and on how many instances."""

    every: Count = 100_000
    unit: Literal["steps", "episodes"] = "steps"
    instances: Annotated[int, Meta(ge=1, le=100_000)] = 500


class Config(Settings, frozen=True, kw_only=True):
    """All the settings of a run, as its `config.toml` holds them.

    Attributes:
        preset: The preset that the other settings were laid over.
        seed: The seed of the weights, the instances and the sampled actions.
        threads: The threads of each worker. Results depend on it, so a run records it.
        workers: The number of processes that `torchrun` started.
        instances: If it is given, the run generates this many instances and trains on those alone.
        budget: When the run ends.
        problem: The settings of the problem's environment and generator.
        network: The network's architecture.
        ppo: The hyperparameters of PPO.
        exploration: The settings of exploring over weights, if the problem trains that way.
        evaluation: The settings of the periodic validation.
    """

    preset: str = "default"
    seed: Annotated[int, Meta(ge=0)] = 0
    threads: Annotated[int, Meta(ge=1, le=256)]
    workers: Count = 1
    instances: Annotated[int, Meta(ge=1, le=1_000_000)] | None = None
    budget: Budget
    problem: dict[str, Any]
    network: AnyNetwork
    ppo: PPO = PPO()
    exploration: Exploration | None = None
    evaluation: Evaluation = Evaluation()


def build(problem: Problem, *layers: Mapping[str, Any]) -> Config:
    """Return the validated configuration, with every default spelled out. Later layers win."""
    values = merge({"threads": _default_threads(), "problem": {}}, *layers)
    # Limits do not add up across layers: asking for steps must not keep a preset's minutes.
    budgets = [layer["budget"] for layer in layers if layer.get("budget")]
    values["budget"] = budgets[-1] if budgets else {"minutes": DEFAULT_MINUTES}
    config = parse(Config, values)
    if config.budget == Budget():
        raise InputError("the budget needs minutes, steps or episodes")
    if config.exploration and not problem.policies.is_priced:
        raise InputError(f"`exploration` does not apply: {problem.name} explores over actions")
    settings = parse(problem.simulator.settings_type, config.problem)
    return msgspec.structs.replace(config, problem=plain(settings))


def preset(problem: Problem, name: str) -> Mapping[str, Any]:
    """Return the settings of one of the problem's presets, or raise `InputError`."""
    if name not in problem.policies.presets:
        known = ", ".join(problem.policies.presets)
        raise InputError(f"{problem.name} has no preset {name!r}; choose from {known}")
    return problem.policies.presets[name]


def _default_threads() -> int:
    """Return this worker's share of the machine's cores, up to `DEFAULT_THREADS`."""
    local_workers = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    cores_per_worker = available_cores() // local_workers
    return max(1, min(cores_per_worker, DEFAULT_THREADS))
