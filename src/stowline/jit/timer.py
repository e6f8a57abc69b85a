"""A clock that leaves out the time spent on compiling or loading kernels."""

import time
from typing import Any

from numba.core import event


def clock() -> float:
    """Return a time in seconds, which stands still while kernels are compiled or loaded."""
    return time.perf_counter() - _pauses.seconds


class _Pauses(event.Listener):  # type: ignore[misc]
    """This adds up the time during which any thread waits for, or holds, Numba's compiler."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self.depth = 0
        self.since = 0.0

    def on_start(self, _: Any) -> None:
        if self.depth == 0:
            self.since = time.perf_counter()
        self.depth += 1

    def on_end(self, _: Any) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.seconds += time.perf_counter() - self.since


_pauses = _Pauses()
event.register("numba:compiler_lock", _pauses)
