"""A run's folder: its checkpoint, policy, configuration and metrics."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock
import msgspec
import numpy as np

from stowline.core.errors import InputError
from stowline.core.settings import parse, plain
from stowline.io.files import check_writable, csv_text, write_atomic
from stowline.learning.config import Config, Progress
from stowline.policy import archive
from stowline.policy.file import FILE_NAME, Policy

FORMAT_VERSION = 1
CHECKPOINT, METRICS, CONFIG, BOARD = (
    "checkpoint.safetensors",
    "metrics.csv",
    "config.toml",
    "tensorboard",
)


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


def save(folder: Path, checkpoint: Checkpoint) -> None:
    """The checkpoint goes first: everything else can be written again from it."""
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
    checkpoint.best.save(folder / FILE_NAME)
    write_atomic(folder / CONFIG, msgspec.toml.encode(_without_none(record["config"])))
    write_atomic(folder / METRICS, csv_text(columns, (map(_cell, row) for row in table.tolist())))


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
