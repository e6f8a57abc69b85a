"""Compiling Numba kernels: a cache that can be trusted, and a clock that leaves compiling out."""

import functools
import hashlib
import logging
import os
import re
import time
from collections.abc import Callable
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
_SHARED = ("env.py", "search.py")  # hold constants and tuples that kernels use
_PROBLEMS = Path(__file__).parent.parent / "problems"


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
    """A folder named after all the code that `package`'s kernels can call, if one is writable.

    Numba's own check misses edits to a callee in another file.
    """
    digest = hashlib.sha256(str(numba.config.BOUNDSCHECK).encode())
    folders = [package, Path(__file__).parent]
    for folder in folders:
        for source in sorted(folder.glob("*.py")):
            code = source.read_bytes()
            if re.search(rb"@(kernel|subroutine|inline)\s", code) or source.name in _SHARED:
                digest.update(code)
                others = re.findall(rb"from stowline\.problems\.(\w+)", code)
                folders += sorted({_PROBLEMS / it.decode() for it in others} - set(folders))
    root = Path(numba.config.CACHE_DIR or user_cache_path("stowline"))
    folder = root / f"{package.name}-{digest.hexdigest()[:16]}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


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
