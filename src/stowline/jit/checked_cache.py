"""Numba's cache with a checksum in every file. Only this module uses the cache's private members.

Numba runs whatever machine code it finds in a file, so a damaged one can crash the process. Here a
damaged file counts as missing: the kernel is compiled again, and the file is replaced.
"""

import functools
import io
import logging
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

log = logging.getLogger("stowline")

_FILE_METHODS = ("load", "save", "_load_index", "_load_data", "_data_path", "_open_for_write")
_CHECKSUM_BYTES = len("crc32:01234567")


def attach(dispatcher: Any, folder: Path) -> None:
    """Give a kernel its cache. Raise `AttributeError` if Numba lacks a member that this needs."""
    cache = _CheckedCache(dispatcher.py_func)
    _require(dispatcher, "_cache")
    _require(rtsys, "initialize")
    _require(cache, "_load_overload", "_cache_file")
    _require(cache._cache_file, "_index_path", *_FILE_METHODS)
    # Where Numba cannot write, it turns to a folder of its own, which would miss edits.
    if Path(cache.cache_path).is_relative_to(folder):
        cache._cache_file.__class__ = _CheckedFiles
        dispatcher._cache = cache


def _require(owner: object, *members: str) -> None:
    for member in members:
        getattr(owner, member)


class _CheckedCache(FunctionCache):  # type: ignore[misc]
    """No failure of this cache stops a run, since the kernel can always be compiled."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # Numba would set up its whole compiler here, which is half of a short run.
            rtsys.initialize(context)
            return self._load_overload(signature, context)
        except Exception:
            log.debug("A cached kernel cannot be loaded.", exc_info=True)
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except Exception as error:
            _warn_once(getattr(error, "strerror", None) or type(error).__name__)


class _CheckedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """These are a kernel's index and data files. Each ends in a checksum, which pickle ignores."""

    def save(self, key: Any, data: Any) -> None:
        # After a failed write or a race, the index may name the file of another signature.
        super().save(key, (key, data))

    def load(self, key: Any) -> Any:
        saved_key, data = super().load(key) or (None, None)
        return data if saved_key == key else None

    def _load_index(self) -> Any:
        return super()._load_index() if _is_intact(self._index_path) else {}

    def _load_data(self, name: str) -> Any:
        return super()._load_data(name) if _is_intact(self._data_path(name)) else None

    @contextmanager
    def _open_for_write(self, path: str) -> Iterator[io.BytesIO]:
        buffer = io.BytesIO()
        yield buffer
        content = buffer.getvalue()
        with super()._open_for_write(path) as file:
            file.write(content + _checksum(content))


def _checksum(content: bytes) -> bytes:
    return b"crc32:%08x" % zlib.crc32(content)


def _is_intact(path: str) -> bool:
    try:
        stored = Path(path).read_bytes()
    except OSError:
        return False
    return stored.endswith(_checksum(stored[:-_CHECKSUM_BYTES]))


@functools.cache
def _warn_once(cause: str) -> None:
    log.warning(
        "The kernel cache cannot be written (%s), so the next run compiles again. "
        "NUMBA_CACHE_DIR chooses another folder.",
        cause,
    )
