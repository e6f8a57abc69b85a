"""A run's folder: its checkpoint, policy, configuration and metrics."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import filelock
import msgspec
import numpy as np

from stowline.core.errors import InputError
from stowline.core.problem import Problem
from stowline.core.settings import parse, plain
from stowline.io.files import check_writable, csv_text, write_atomic
from stowline.policy import archive, migration
from stowline.policy.file import FILE_NAME, Part, Policy
from stowline.training.config import Config, Progress

FORMAT_VERSION = 1
CHECKPOINT = "checkpoint.safetensors"
METRICS = "metrics.csv"
CONFIG = "config.toml"
BOARD = "tensorboard"

# These entries of a learner's state outlast a change of features. Each worker has its own.
_ONE_PER_WEIGHT = ("weights", "adam/exp_avg", "adam/exp_avg_sq")
_UNCHANGED = ("adam/step", "scale/moments")
_WORKER = re.compile(r"^worker\d+/")


@dataclass
class Checkpoint:
    """All that a run needs to go on as if it had never stopped."""

    config: Config
    part: str
    inputs: list[str]  # fingerprints of the instances that it was given
    progress: Progress
    history: list[dict[str, float]]  # a row of metrics an update
    best: Policy
    learner: dict[str, np.ndarray]

    def for_problem(self, problem: Problem, source: Path) -> "Checkpoint":
        """Return the checkpoint as it fits the problem's present features, or raise `InputError`.

        An older one keeps its weights and Adam's moments, but not the episodes under way, since
        the environment that played them has changed.
        """
        best = self.best.for_problem(problem, source)
        if best.feature_version == self.best.feature_version:
            return self
        old = self.best.parts[self.part]
        features = best.parts[self.part].record.features
        learner = {}
        for name, array in self.learner.items():
            entry = _WORKER.sub("", name)
            if entry in _ONE_PER_WEIGHT:
                learner[name] = _widened_flat(array, old, features)
            elif entry in _UNCHANGED:
                learner[name] = array
        return replace(self, best=best, learner=learner)


def _widened_flat(flat: np.ndarray, part: Part, features: tuple[str, ...]) -> np.ndarray:
    """Add zeros for new features to an array that holds the part's weights in order of name."""
    names = sorted(part.weights)
    ends = np.cumsum([part.weights[name].size for name in names])
    pieces = {
        name: piece.reshape(part.weights[name].shape)
        for name, piece in zip(names, np.split(flat, ends[:-1]), strict=True)
    }
    widened = migration.widened(pieces, part.record.features, features)
    return np.concatenate([widened[name].ravel() for name in names])


@contextmanager
def claim(folder: Path, resume: bool) -> Iterator[None]:
    """Hold the folder for one process, and refuse to start over in one that has results."""
    if resume and not folder.is_dir():
        raise InputError("there is no run to resume", folder)
    check_writable(folder / CHECKPOINT)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError("another process is training here", folder) from None
    with lock:
        found = [
            name for name in (CHECKPOINT, FILE_NAME, METRICS, CONFIG) if (folder / name).exists()
        ]
        if CHECKPOINT in found and not resume:
            raise InputError("there is a run here; add --resume, or choose another --out", folder)
        if found and CHECKPOINT not in found:
            raise InputError(f"training would overwrite {found[0]}; choose another --out", folder)
        yield


def save(folder: Path, checkpoint: Checkpoint) -> dict[str, InputError]:
    """Write the checkpoint, and then the files that can be made again from it.

    Return the error for each of those that could not be replaced, by name. On Windows, that
    happens to a file that another program has open.
    """
    history = checkpoint.history
    columns = list(dict.fromkeys(name for row in history for name in row))
    columns.sort(key=lambda name: name.count("/") > 0)
    table = np.array([[row.get(name, math.nan) for name in columns] for row in history], float)
    policy, weights = checkpoint.best.pack()
    record = {
        "config": plain(checkpoint.config),
        "part": checkpoint.part,
        "inputs": checkpoint.inputs,
        "progress": list(checkpoint.progress),
        "columns": columns,
        "policy": policy,
    }
    arrays = archive.prefixed("learner", checkpoint.learner) | archive.prefixed("policy", weights)
    archive.save(
        folder / CHECKPOINT, "checkpoint", FORMAT_VERSION, record, arrays | {"history": table}
    )
    config = msgspec.toml.encode(_without_none(record["config"]))
    metrics = csv_text(columns, (map(_cell, row) for row in table.tolist()))
    writers: dict[str, Callable[[Path], None]] = {
        FILE_NAME: checkpoint.best.save,
        CONFIG: partial(write_atomic, data=config),
        METRICS: partial(write_atomic, data=metrics),
    }
    errors = {}
    for name, write in writers.items():
        try:
            write(folder / name)
        except InputError as error:
            errors[name] = error
    return errors


def load(folder: Path) -> Checkpoint | None:
    path = folder / CHECKPOINT
    if not path.exists():
        return None
    record, arrays = archive.load(path, "checkpoint", FORMAT_VERSION)
    history = [
        {
            name: value
            for name, value in zip(record["columns"], row, strict=True)
            if not math.isnan(value)
        }
        for row in arrays["history"].tolist()
    ]
    return Checkpoint(
        parse(Config, record["config"], path),
        record["part"],
        record["inputs"],
        Progress(*record["progress"]),
        history,
        Policy.unpack(record["policy"], archive.under("policy", arrays), path),
        archive.under("learner", arrays),
    )


def _cell(value: float) -> float | str:
    if math.isnan(value):
        return ""
    return int(value) if value.is_integer() else float(f"{value:.7g}")


def _without_none(values: Any) -> Any:
    """TOML has no null."""
    if not isinstance(values, dict):
        return values
    return {key: _without_none(value) for key, value in values.items() if value is not None}
