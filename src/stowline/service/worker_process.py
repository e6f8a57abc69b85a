"""A worker process: the server's handle on it, and the code that runs in it.

The two talk over a pipe. The server first sends a `WorkerSetup`, and then one `Order` at a time.
The worker answers the setup and each warm-up with `DONE`. It answers a solve with `BEGUN`, and
then with a `Reply`, or with `DONE` if the server has sent `STOP` meanwhile.
"""

import _thread
import asyncio
import logging
import multiprocessing
import os
import queue
import signal
import threading
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from stowline import problems
from stowline.core import user_rules
from stowline.policy.file import Policy
from stowline.service import solves, waves
from stowline.service.messages import WaveRequest, Work
from stowline.service.solves import Reply

log = logging.getLogger("stowline")

BEGUN = "begun"
DONE = "done"
STOP = "stop"


class WorkerSetup(NamedTuple):
    """What a new process must be told, since it inherits nothing from the server."""

    registered: Mapping[str, str]  # It gives each problem's class, as `problems.REGISTRY` does.
    policies: Mapping[str, Policy]  # These replace the shipped policies, by problem.
    rules_file: str | None


class Order(NamedTuple):
    """A problem to warm up or, with a request, to solve."""

    problem: str
    request: Work | None = None


class WorkerDied(Exception):
    """The worker's process has ended."""


class Worker:
    """The server's handle on one worker process."""

    def __init__(self) -> None:
        self.warmed = set[str]()
        self.order: Order | None = None  # The process is busy with this one.
        self._loop = asyncio.get_running_loop()
        self.ended = self._loop.create_future()
        self._messages = asyncio.Queue[Any]()
        context = multiprocessing.get_context("spawn")
        self._pipe, worker_end = context.Pipe()
        self._process = context.Process(target=_work, args=(worker_end,), daemon=True)
        self._process.start()
        # With our copy closed, the pipe reports the end of the process.
        worker_end.close()
        threading.Thread(target=self._pass_messages_on, daemon=True).start()

    async def send(self, message: WorkerSetup | Order | str) -> None:
        """Send a message. If the process has ended, the next `receive` says so."""
        with suppress(OSError):
            await asyncio.to_thread(self._pipe.send, message)

    async def receive(self) -> Any:
        """Return the next message of the process, or raise `WorkerDied`."""
        message = await self._messages.get()
        if message is None:
            raise WorkerDied
        return message

    async def stop(self) -> None:
        """End the process, and wait until it is gone."""
        self._process.kill()
        await asyncio.to_thread(self._process.join)

    def _pass_messages_on(self) -> None:
        # The event loop raises a RuntimeError once it is closed.
        with suppress(RuntimeError):
            with suppress(EOFError, OSError):
                while True:
                    self._loop.call_soon_threadsafe(self._messages.put_nowait, self._pipe.recv())
            self._loop.call_soon_threadsafe(self._note_end)

    def _note_end(self) -> None:
        self._messages.put_nowait(None)
        self.ended.set_result(None)


class _Stopped(BaseException):
    """This unwinds a solve. It is no `Exception`, so that a problem's code does not catch it."""


class _Inbox:
    """Reads the server's messages in a thread, so that they are heard during a solve too."""

    def __init__(self, pipe: Connection):
        self.messages = queue.SimpleQueue[Any]()
        self.is_solving = False
        self.must_stop = False
        # Ctrl-C reaches the whole process group, but only the server may stop a solve.
        signal.signal(signal.SIGINT, self._interrupt)
        threading.Thread(target=self._read, args=(pipe,), daemon=True).start()

    def _read(self, pipe: Connection) -> None:
        try:
            while True:
                message = pipe.recv()
                self.must_stop = message == STOP
                if self.must_stop:
                    _thread.interrupt_main()
                else:
                    self.messages.put(message)
        finally:
            os._exit(0)  # The server has gone, so nobody waits for the work in hand.

    def _interrupt(self, *_: object) -> None:
        if self.is_solving and self.must_stop:
            self.is_solving = False
            raise _Stopped


def _work(pipe: Connection) -> None:
    """Run in the worker's process, and carry out orders until the pipe closes."""
    inbox = _Inbox(pipe)
    setup = inbox.messages.get()
    problems.REGISTRY.update(setup.registered)
    if setup.rules_file:
        user_rules.load(Path(setup.rules_file))
    with suppress(OSError):
        pipe.send(DONE)
        while True:
            name, request = inbox.messages.get()
            policy = setup.policies.get(name)
            if request is None:
                _try_to_warm(name, policy)
                pipe.send(DONE)
            else:
                pipe.send(BEGUN)
                pipe.send(_answer_unless_stopped(name, request, policy, inbox) or DONE)


def _try_to_warm(name: str, policy: Policy | None) -> None:
    """Warm a problem up. A fault in a user's problem must not keep the others from being served."""
    try:
        solves.warm(name, policy)
    except Exception as error:
        log.warning("%s could not be warmed up: %r", name, error)


def _answer_unless_stopped(
    name: str, request: Work, policy: Policy | None, inbox: _Inbox
) -> Reply | None:
    """Answer a request. A fault in a user's problem must not cost the others a warm worker."""
    try:
        try:
            inbox.is_solving = True
            if inbox.must_stop:
                return None
            if isinstance(request, WaveRequest):
                return waves.answer(request, policy)
            return solves.answer(name, request, policy)
        finally:
            inbox.is_solving = False
    except _Stopped:
        return None
    except Exception:
        if inbox.must_stop:  # Numba turns an interruption of a kernel's call into another error.
            return None
        log.exception("%s failed on a request", name)
        return Reply.refusal(500, f"{name} failed; the service's log has the cause")
