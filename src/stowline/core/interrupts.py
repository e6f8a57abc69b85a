"""Ctrl-C and SIGTERM as requests to stop at the next good moment."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def deferred_interrupt(event: threading.Event) -> Iterator[threading.Event]:
    """Let the first Ctrl-C or SIGTERM only set the event. A second one acts as usual."""
    if not _can_handle_signals():
        yield event
        return
    usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def defer(*_: object) -> None:
        event.set()
        restore()

    try:
        for number in usual:
            signal.signal(number, defer)
        yield event
    finally:
        restore()


@contextmanager
def sigterm_as_interrupt() -> Iterator[None]:
    """Let SIGTERM raise `KeyboardInterrupt`, so that finished work can still be saved."""
    if not _can_handle_signals():
        yield
        return
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, usual)


def _can_handle_signals() -> bool:
    return threading.current_thread() is threading.main_thread()
