"""The file format of policies and checkpoints, which needs no pickles.

It is a safetensors file whose metadata holds one JSON record, with a version and a checksum.
"""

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

METADATA_KEY = "stowline"


def save(
    path: Path, kind: str, version: int, record: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    """Write the file atomically.

    Args:
        path: Where to write it.
        kind: What it holds, such as "policy" or "checkpoint".
        version: The version of that kind's format.
        record: Values that JSON can hold.
        arrays: The arrays, by name.
    """
    header = {"kind": kind, "format_version": version, **record}
    header["checksum"] = _checksum(header, arrays)
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    write_atomic(path, safetensors.numpy.save(contiguous, {METADATA_KEY: json.dumps(header)}))


def load(path: Path, kind: str, version: int) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return the record and the arrays that `save` was given.

    Raise `InputError` if the file is missing, damaged, of another kind or newer than `version`.
    """
    if not path.is_file():
        raise InputError(f"there is no such {kind} file", path)
    try:
        with safetensors.safe_open(path, "numpy") as file:
            record = json.loads((file.metadata() or {})[METADATA_KEY])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        checksum = record.pop("checksum")
        file_kind = record["kind"]
        file_version = record["format_version"]
        is_newer = file_version > version
    except (safetensors.SafetensorError, OSError, ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"not a Stowline {kind} file, or a damaged one", path) from None
    if file_kind != kind:
        raise InputError(f"this is a {file_kind} file, not a {kind} file", path)
    if is_newer:
        cause = f"format version {file_version} is newer than this Stowline's ({version})"
        raise InputError(f"{cause}; upgrade it", path)
    if checksum != _checksum(record, arrays):
        raise InputError(f"this {kind} file is damaged: its checksum does not match", path)
    del record["kind"], record["format_version"]
    return record, arrays


def under(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return the arrays named `prefix/...`, without the prefix."""
    start = f"{prefix}/"
    return {
        name.removeprefix(start): array for name, array in arrays.items() if name.startswith(start)
    }


def prefixed(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return the arrays with `prefix/` before their names."""
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def _checksum(record: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(json.dumps(record, sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(f"{name} {arrays[name].dtype} {arrays[name].shape}".encode())
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()
