"""Ctrl-C as a request to stop at the next good moment."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def deferred_interrupt(event: threading.Event) -> Iterator[threading.Event]:
    """The first Ctrl-C or SIGTERM only sets the event; a second one acts as usual."""
    if threading.current_thread() is not threading.main_thread():
        yield event
        return

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def defer(*_: object) -> None:
        event.set()
        restore()

    usual = {number: signal.signal(number, defer) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield event
    finally:
        restore()
