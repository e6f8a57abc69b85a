"""Giving each kernel the best cache that this machine and this version of Numba allow."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import event

from stowline.jit.folders import cache_folder

log = logging.getLogger("stowline")


def enable_cache(dispatcher: Any, function: Callable[..., Any]) -> None:
    """Give a kernel the checked cache, or else Numba's ordinary one, or else none."""
    folder = _folder_of(function)
    if folder is None:
        return
    try:
        from stowline.jit import checked_cache

        with _caching_in(folder):
            checked_cache.attach(dispatcher, folder)
    except (ImportError, AttributeError, TypeError):
        # Numba's private members have changed. Its own files differ from ours, so they lie apart.
        with suppress(AttributeError, OSError, RuntimeError), _caching_in(folder / "unchecked"):
            dispatcher.enable_caching()
    except (OSError, RuntimeError):
        pass  # Numba found no place to write, so the kernel runs uncached.


def _folder_of(function: Callable[..., Any]) -> Path | None:
    return cache_folder(Path(function.__code__.co_filename).parent)


@contextmanager
def _caching_in(folder: Path) -> Iterator[None]:
    usual = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder)
    try:
        yield
    finally:
        numba.config.CACHE_DIR = usual


class _FirstCompile(event.Listener):  # type: ignore[misc]
    """This explains the wait, once, when a kernel is not in the cache."""

    said = False

    def on_start(self, started: Any) -> None:
        function = started.data["dispatcher"].py_func
        if self.said or not function.__module__.startswith("stowline."):
            return
        self.said = True
        if _folder_of(function):
            outlook = "Later runs load them from the cache."
        else:
            outlook = "Set NUMBA_CACHE_DIR to a writable folder to keep them."
        log.warning("Compiling kernels for this machine, which takes some seconds. %s", outlook)

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compile", _FirstCompile())
