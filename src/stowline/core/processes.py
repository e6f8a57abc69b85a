"""A pool of worker processes that do not outlive the process that started them."""

import multiprocessing
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

SECONDS_TO_SAVE = 10  # A worker that was stopped together with its parent may be saving its run.


def process_pool(workers: int, initializer: Callable[[], object]) -> ProcessPoolExecutor:
    """Return a pool of newly started processes, each of which calls `initializer` first."""
    spawn = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(workers, spawn, initializer=_start_worker, initargs=(initializer,))


def _start_worker(initializer: Callable[[], object]) -> None:
    threading.Thread(target=_exit_after_parent, daemon=True).start()
    initializer()


def _exit_after_parent() -> None:
    """End this worker once its parent is gone, since it would otherwise wait for work forever."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    time.sleep(SECONDS_TO_SAVE)
    os._exit(1)
