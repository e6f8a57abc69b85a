"""What a run needs before its first update: its instances, first weights and validation."""

from typing import Any, NamedTuple

import msgspec
import safetensors.numpy
from msgspec.structs import replace

from stowline.core.env import Space
from stowline.core.settings import parse
from stowline.policy.file import Part, Record
from stowline.solving import with_rules
from stowline.training import first_weights
from stowline.training.distributed import ProcessGroup
from stowline.training.folder import Checkpoint
from stowline.training.job import Dataset, Job, make_dataset
from stowline.training.replays import ReplayValidation
from stowline.training.validation import Validation


class Preparation(NamedTuple):
    """What a run begins with. Only the main process has a validation."""

    dataset: Dataset
    first: Part  # On resuming, these are the best weights so far.
    validation: Validation | ReplayValidation | None


def prepare(
    job: Job, checkpoint: Checkpoint | None, group: ProcessGroup, quiet: bool
) -> Preparation:
    """Return what the run begins with. Every process must call this."""
    if job.splits_histories and not checkpoint:
        return _with_best_start(job, group, quiet)
    fitted = None
    if checkpoint:
        job = job._replace(start=checkpoint.best)
    if checkpoint and job.splits_histories:
        # Tuning goes by the clock, so a run must go on with what it found the first time.
        stored = checkpoint.best.parts[job.part]
        job = job._replace(config=replace(job.config, network=stored.record.network))
        fitted = _settings_of(job, stored)
    dataset = make_dataset(job, fitted)
    first = first_weights.given_or_random(job, dataset.settings, _space(job, dataset))
    return Preparation(dataset, first, _validation(job, dataset) if group.is_main else None)


def _with_best_start(job: Job, group: ProcessGroup, quiet: bool) -> Preparation:
    """Let the main process fit the settings and choose the first weights for all."""
    if not group.is_main:
        record = msgspec.json.decode(group.broadcast_bytes(b""), type=Record)
        first = Part(record, safetensors.numpy.load(group.broadcast_bytes(b"")))
        return Preparation(make_dataset(job, _settings_of(job, first)), first, None)
    dataset = make_dataset(job)
    first, validation = first_weights.best_on_histories(job, dataset, _space(job, dataset), quiet)
    if group.world_size > 1:
        group.broadcast_bytes(msgspec.json.encode(first.record))
        group.broadcast_bytes(safetensors.numpy.save(first.weights))
    return Preparation(dataset._replace(settings=_settings_of(job, first)), first, validation)


def _settings_of(job: Job, part: Part) -> Any:
    return parse(job.problem.simulator.settings_type, part.record.config["problem"])


def _space(job: Job, dataset: Dataset) -> Space:
    return with_rules.episodes(job.problem, dataset.settings, 1, 0, dataset.training).space


def _validation(job: Job, dataset: Dataset) -> Validation | ReplayValidation:
    problem = job.problem
    if problem.simulator.histories:
        return ReplayValidation(problem, dataset.settings, dataset.validation, job.config.budget)
    return Validation(problem, dataset.settings, dataset.validation)
