"""Arrays and one JSON record in a safetensors file, with a version and a checksum. No pickles."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from stowline.core.errors import InputError
from stowline.io.files import write_atomic

KEY = "stowline"


def save(
    path: Path, kind: str, version: int, record: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    whole = {"kind": kind, "format_version": version, **record}
    whole["checksum"] = _checksum(whole, arrays)
    packed = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    write_atomic(path, safetensors.numpy.save(packed, {KEY: json.dumps(whole)}))


def load(path: Path, kind: str, version: int) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The record and the arrays that `save` was given."""
    if not path.is_file():
        raise InputError(f"there is no such {kind} file", path)
    try:
        with safetensors.safe_open(path, "numpy") as file:
            record = json.loads((file.metadata() or {})[KEY])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        checksum, found, written = record.pop("checksum"), record["kind"], record["format_version"]
        newer = written > version
    except (safetensors.SafetensorError, OSError, ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"not a Stowline {kind} file, or a damaged one", path) from None
    if found != kind:
        raise InputError(f"this is a {found} file, not a {kind} file", path)
    if newer:
        cause = f"format version {written} is newer than this Stowline's ({version}); upgrade it"
        raise InputError(cause, path)
    if checksum != _checksum(record, arrays):
        raise InputError(f"this {kind} file is damaged: its checksum does not match", path)
    del record["kind"], record["format_version"]
    return record, arrays


def under(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The arrays named `prefix/...`, without the prefix."""
    start = f"{prefix}/"
    return {name[len(start) :]: array for name, array in arrays.items() if name.startswith(start)}


def prefixed(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def _checksum(record: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(json.dumps(record, sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(f"{name} {arrays[name].dtype} {arrays[name].shape}".encode())
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()
