"""Compiling Numba kernels: a cache that can be trusted, and a clock that leaves compiling out."""

import functools
import hashlib
import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
import numpy.ma
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable
from platformdirs import user_cache_path

F = TypeVar("F", bound=Callable[..., Any])

# Kernels store indices unsigned, which spares the check for negative ones, and widen them to count.
wide: Any = np.int64

log = logging.getLogger("stowline")


# Kernels allocate nothing, so they can do without reference counting, which would otherwise cost
# more than the work itself whenever a tuple of arrays is passed on.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_STOWLINE = Path(__file__).parent.parent


def kernel(function: F) -> F:
    """Compile a function that Python calls. It is cached, and releases the GIL."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    if folder := _cache_folder(Path(function.__code__.co_filename).parent):
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            dispatcher._cache = _QuickCache(function)
        finally:
            numba.config.CACHE_DIR = usual
    return dispatcher


def subroutine(function: F) -> F:
    """A function that only kernels call. It is compiled into them."""
    return register_jitable(**_OPTIONS)(function)


def inline(function: F) -> F:
    """A `subroutine` so small that a call would cost more than its body."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def inline_source(function: F) -> F:
    """Copy a function's body into its callers, which lets it return a tuple that holds records."""
    return register_jitable(inline="always", **_OPTIONS)(function)


def clock() -> float:
    """Seconds, standing still while kernels are compiled or loaded."""
    return time.perf_counter() - _pauses.seconds


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, without setting up the whole compiler to load from it: half of a short run."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


@functools.cache
def _cache_folder(package: Path) -> Path | None:
    """Return a folder named after all the code that `package`'s kernels can use, if it is writable.

    Numba's own check misses edits to a callee or a constant in another file.
    """
    digest = hashlib.sha256(str(numba.config.BOUNDSCHECK).encode())
    digest.update(_digest_of_sources(_STOWLINE))
    if not package.is_relative_to(_STOWLINE):
        digest.update(_digest_of_sources(_outermost_package(package)))
    root = Path(numba.config.CACHE_DIR or user_cache_path("stowline"))
    folder = root / f"{package.name}-{digest.hexdigest()[:16]}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


def _outermost_package(folder: Path) -> Path:
    """Return the top of the package that holds `folder`, or `folder` itself if none does."""
    top = folder
    for parent in folder.parents:
        if not _is_package(parent):
            break
        top = parent
    return top


def _is_package(folder: Path) -> bool:
    # `Path.is_file` would raise an error for a folder that may not be entered.
    return os.path.isfile(folder / "__init__.py")  # noqa: PTH113


@functools.cache
def _digest_of_sources(top: Path) -> bytes:
    """Return a hash of the Python files in a package, or of scripts and their packages."""
    whole_tree = _is_package(top)
    digest = hashlib.sha256()
    for folder, subfolders, names in os.walk(top):
        # A script's folder may be a home directory, which is far too large to search.
        subfolders[:] = sorted(
            name
            for name in subfolders
            if name != "__pycache__" and (whole_tree or _is_package(Path(folder, name)))
        )
        for name in sorted(names):
            if name.endswith(".py"):
                # What cannot be read, such as an editor's lock file, cannot be imported either.
                with suppress(OSError):
                    code = Path(folder, name).read_bytes()
                    digest.update(os.fsencode(name) + b"\0" + code + b"\0")
    return digest.digest()


class _Pauses(event.Listener):  # type: ignore[misc]
    """Adds up the time during which any thread waits for, or holds, Numba's compiler."""

    def __init__(self) -> None:
        self.seconds, self.depth, self.since = 0.0, 0, 0.0

    def on_start(self, _: Any) -> None:
        if self.depth == 0:
            self.since = time.perf_counter()
        self.depth += 1

    def on_end(self, _: Any) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.seconds += time.perf_counter() - self.since


class _FirstCompile(event.Listener):  # type: ignore[misc]
    """Explains the wait, once, when a kernel is not in the cache."""

    said = False

    def on_start(self, started: Any) -> None:
        function = started.data["dispatcher"].py_func
        if not self.said and function.__module__.startswith("stowline."):
            self.said = True
            cached = _cache_folder(Path(function.__code__.co_filename).parent)
            log.warning(
                "Compiling kernels for this machine, which takes some seconds. %s",
                "Later runs load them from the cache."
                if cached
                else "Set NUMBA_CACHE_DIR to a writable folder to keep them.",
            )

    def on_end(self, _: Any) -> None:
        pass


_pauses = _Pauses()
event.register("numba:compiler_lock", _pauses)
event.register("numba:compile", _FirstCompile())
