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
    """

    problem: Problem
    config: Config
    part: str
    instances: Sequence[Instance]
    command: str
    start: Policy | None = None
    held_out: Sequence[Instance] = ()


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


def make_dataset(job: Job) -> Dataset:
    """Return the job's instances, with at most `evaluation.instances` of them to validate on."""
    simulator = job.problem.simulator
    config = job.config
    settings = parse(simulator.settings_type, config.problem)
    max_validation = config.evaluation.instances
    if job.instances and config.instances:
        raise InputError("the setting `instances` generates instances; it does not apply to files")
    if job.held_out:
        training = job.instances
        validation = job.held_out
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
