"""What a run is to train, and the instances that it trains and validates on."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from stowline.core.errors import InputError
from stowline.core.problem import Problem
from stowline.core.results import Instance
from stowline.core.rng import stream
from stowline.core.settings import parse
from stowline.policy.file import Policy
from stowline.training.config import Config


class Job(NamedTuple):
    """What to train, with every setting resolved.

    Attributes:
        problem: The problem.
        config: The run's configuration.
        part: The name of the policy's part to train.
        instances: The user's instances. Without any, the problem's generator is used.
        command: The command that the policy file records.
        start: A policy that gives the part its first weights, and the result its other parts.
        held_out: Instances to validate on. If there are any, `instances` are used as they are.
        started: The `time.perf_counter()` from which a budget of minutes counts.
    """

    problem: Problem
    config: Config
    part: str
    instances: Sequence[Instance]
    command: str
    start: Policy | None = None
    held_out: Sequence[Instance] = ()
    started: float = 0.0

    @property
    def settings(self) -> Any:
        """The problem's settings, before anything is fitted."""
        return parse(self.problem.simulator.settings_type, self.config.problem)

    @property
    def splits_histories(self) -> bool:
        """Whether the run holds out the later part of each of the user's histories."""
        return bool(self.problem.simulator.histories and self.instances and not self.held_out)


class Dataset(NamedTuple):
    """The instances of a run.

    Attributes:
        settings: The problem's settings, which may have been fitted to the user's instances.
        training: The instances to train on. Without any, each episode generates a new one.
        validation: The fixed instances on which the best weights are chosen.
    """

    settings: Any
    training: Sequence[Instance]
    validation: Sequence[Instance]


def make_dataset(job: Job, fitted: Any = None) -> Dataset:
    """Return the job's instances, with at most `evaluation.instances` of them to validate on.

    `fitted` holds the settings if they have been fitted to the job's histories already.
    """
    simulator = job.problem.simulator
    config = job.config
    settings = job.settings
    max_validation = config.evaluation.instances
    if job.instances and config.instances:
        raise InputError("the setting `instances` generates instances; it does not apply to files")
    if job.held_out:
        training = job.instances
        validation = job.held_out
    elif job.instances and simulator.histories and fitted is not None:
        settings = fitted
        training, validation = simulator.histories.split(settings, job.instances)
    elif job.instances:
        settings, training, validation = simulator.prepare(settings, job.instances)
    elif config.instances:
        # These are the first that `evaluate` generates from this seed, so a user can look at them.
        training = simulator.generate(settings, config.instances, stream(config.seed, "test"))
        validation = training
    else:
        training = ()
        validation = simulator.generate(settings, max_validation, stream(0, "validation"))
    stride = math.ceil(len(validation) / max_validation)
    return Dataset(settings, training, validation[::stride])
