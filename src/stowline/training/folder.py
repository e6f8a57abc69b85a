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
RUN_EXISTS = "there is a run here; add --resume, or choose another --out"

# These entries of a learner's state outlast a change of features. Each worker has its own.
_ONE_PER_WEIGHT = ("weights", "adam/exp_avg", "adam/exp_avg_sq")
_UNCHANGED = ("adam/step", "scale/moments")
_WORKER = re.compile(r"^worker\d+/")


@dataclass
class Checkpoint:
    """All that a run needs to go on as if it had never stopped.

    Attributes:
        config: The run's configuration.
        part: The name of the policy's part that it trains.
        inputs: The fingerprints of the user's instances.
        progress: How far it has come.
        history: A row of metrics for each update, after one for the start.
        best: The policy with the weights that have validated best.
        learner: The main worker's `Learner.state_dict`, and those of the others under `workerN/`.
    """

    config: Config
    part: str
    inputs: list[str]
    progress: Progress
    history: list[dict[str, float]]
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
        earlier = migration.settings_before(problem, self.best.feature_version)
        config = msgspec.structs.replace(self.config, problem=self.config.problem | earlier)
        return replace(self, config=config, best=best, learner=learner)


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
            raise InputError(RUN_EXISTS, folder)
        if found and CHECKPOINT not in found:
            raise InputError(f"training would overwrite {found[0]}; choose another --out", folder)
        yield


def save(folder: Path, checkpoint: Checkpoint) -> dict[str, InputError]:
    """Write the checkpoint, and then the files that can be made again from it.

    Return the error for each of those that could not be replaced, by name. On Windows, that
    happens to a file that another program has open.
    """
    columns, table = _history_table(checkpoint.history)
    policy_header, weights = checkpoint.best.pack()
    record = {
        "config": plain(checkpoint.config),
        "part": checkpoint.part,
        "inputs": checkpoint.inputs,
        "progress": list(checkpoint.progress),
        "columns": columns,
        "policy": policy_header,
    }
    arrays = archive.prefixed("learner", checkpoint.learner) | archive.prefixed("policy", weights)
    arrays["history"] = table
    archive.save(folder / CHECKPOINT, "checkpoint", FORMAT_VERSION, record, arrays)

    config = msgspec.toml.encode(_without_none(record["config"]))
    metrics = csv_text(columns, (map(_csv_cell, row) for row in table.tolist()))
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
    """Return the folder's checkpoint, or None if it has none."""
    path = folder / CHECKPOINT
    if not path.exists():
        return None
    record, arrays = archive.load(path, "checkpoint", FORMAT_VERSION)
    return Checkpoint(
        config=parse(Config, record["config"], path),
        part=record["part"],
        inputs=record["inputs"],
        progress=Progress(*record["progress"]),
        history=_history_rows(record["columns"], arrays["history"]),
        best=Policy.unpack(record["policy"], archive.under("policy", arrays), path),
        learner=archive.under("learner", arrays),
    )


def _history_table(history: list[dict[str, float]]) -> tuple[list[str], np.ndarray]:
    """Return the metrics' names, and a table of shape (rows, names) with NaN in the gaps."""
    columns = list(dict.fromkeys(name for row in history for name in row))
    # The counters, whose names have no slash, come first.
    columns.sort(key=lambda name: "/" in name)
    table = np.array([[row.get(name, math.nan) for name in columns] for row in history], float)
    return columns, table


def _history_rows(columns: list[str], table: np.ndarray) -> list[dict[str, float]]:
    """Return the history from which `_history_table` made these columns and this table."""
    history = []
    for values in table.tolist():
        cells = zip(columns, values, strict=True)
        history.append({name: value for name, value in cells if not math.isnan(value)})
    return history


def _csv_cell(value: float) -> float | str:
    if math.isnan(value):
        return ""
    return int(value) if value.is_integer() else float(f"{value:.7g}")


def _without_none(values: Any) -> Any:
    """Return nested settings without those that are None, since TOML has no null."""
    if not isinstance(values, dict):
        return values
    return {key: _without_none(value) for key, value in values.items() if value is not None}
