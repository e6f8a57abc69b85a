"""Worker processes for solves, so that a long solve never holds up another kind of request.

The server and a worker talk over a pipe. While it warms up, the worker sends the name of each
problem before it begins with it, and None when it is ready. After that, the server sends a
problem's name and a request, and the worker sends back a `Reply`.
"""

import asyncio
import logging
import multiprocessing
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import NamedTuple

from stowline import problems
from stowline.core import user_rules
from stowline.policy.file import Policy
from stowline.service import solves
from stowline.service.messages import MAX_SECONDS, SolveRequest
from stowline.service.solves import Reply

log = logging.getLogger("stowline")

TIMEOUT_SECONDS = MAX_SECONDS + 30  # A worker that is silent for this long is replaced.


class WorkerSetup(NamedTuple):
    """What a new process must be told, since it inherits nothing from the server."""

    registered: Mapping[str, str]  # It gives each problem's class, as `problems.REGISTRY` does.
    policies: Mapping[str, Policy]  # These replace the shipped policies, by problem.
    rules_file: str | None


class WorkerPool:
    """Hands each solve to an idle worker, and replaces a worker that dies or hangs."""

    def __init__(self, size: int, setup: WorkerSetup):
        self._workers = [Worker(setup) for _ in range(size)]
        self._idle = asyncio.Queue[Worker]()
        self._restarts = set[asyncio.Task]()  # The event loop keeps only weak references to tasks.

    async def start(self) -> None:
        """Start every worker, and return once all of them are warm."""
        await asyncio.gather(*map(self._start_worker, self._workers))

    def stop(self) -> None:
        """End every worker."""
        for restart in self._restarts:
            restart.cancel()
        for worker in self._workers:
            worker.stop()

    async def solve(self, problem: str, request: SolveRequest) -> Reply | None:
        """Return the reply of the next idle worker, or None if that worker dies or hangs."""
        worker = await self._idle.get()
        reply = await asyncio.to_thread(worker.solve, problem, request)
        if reply is None:
            restart = asyncio.create_task(self._start_worker(worker))
            self._restarts.add(restart)
            restart.add_done_callback(self._restarts.discard)
        else:
            self._idle.put_nowait(worker)
        return reply

    async def _start_worker(self, worker: "Worker") -> None:
        await worker.start()
        self._idle.put_nowait(worker)


class Worker:
    """The server's handle on one worker process."""

    def __init__(self, setup: WorkerSetup):
        self._setup = setup
        self._problems_to_warm = list(setup.registered)
        self._process: BaseProcess | None = None

    async def start(self) -> None:
        """Start a new process in place of any old one, and return once it is warm."""
        while True:
            self._spawn()
            fatal_problem = await asyncio.to_thread(self._wait_for_warm_up)
            if fatal_problem is None:
                return
            log.warning("%s could not be warmed up: it ended its process", fatal_problem)
            self._problems_to_warm.remove(fatal_problem)

    def stop(self) -> None:
        """End the process, if there is one."""
        if self._process:
            self._process.kill()
            self._process.join()

    def solve(self, problem: str, request: SolveRequest) -> Reply | None:
        """Wait for the process's reply. Return None if it dies or hangs."""
        try:
            self._pipe.send((problem, request))
            return self._pipe.recv() if self._pipe.poll(TIMEOUT_SECONDS) else None
        except (EOFError, OSError):
            return None

    def _spawn(self) -> None:
        self.stop()
        context = multiprocessing.get_context("spawn")
        self._pipe, worker_end = context.Pipe()
        arguments = (worker_end, self._setup, self._problems_to_warm)
        self._process = context.Process(target=_work, args=arguments, daemon=True)
        self._process.start()
        # With our copy closed, the pipe reports the end of the process.
        worker_end.close()

    def _wait_for_warm_up(self) -> str | None:
        """Return None once the process is ready, or the problem that it died of."""
        current_problem = None
        try:
            for name in iter(self._pipe.recv, None):
                current_problem = name
        except EOFError:
            if current_problem is None:
                raise
            return current_problem
        return None


def _work(pipe: Connection, setup: WorkerSetup, problems_to_warm: Sequence[str]) -> None:
    """Run in the worker's process: warm up, then answer requests until the pipe closes."""
    # Ctrl-C reaches the whole process group, but ending a worker is up to the server.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    problems.REGISTRY.update(setup.registered)
    if setup.rules_file:
        user_rules.load(Path(setup.rules_file))
    with suppress(EOFError, OSError):
        for name in problems_to_warm:
            pipe.send(name)
            _try_to_warm(name, setup.policies.get(name))
        pipe.send(None)
        while True:
            name, request = pipe.recv()
            pipe.send(_try_to_answer(name, request, setup.policies.get(name)))


def _try_to_warm(name: str, policy: Policy | None) -> None:
    """Warm a problem up. A fault in a user's problem must not keep the others from being served."""
    try:
        solves.warm(name, policy)
    except Exception as error:
        log.warning("%s could not be warmed up: %r", name, error)


def _try_to_answer(name: str, request: SolveRequest, policy: Policy | None) -> Reply:
    """Answer a request. A fault in a user's problem must not cost the others a warm worker."""
    try:
        return solves.answer(name, request, policy)
    except Exception:
        log.exception("%s failed on a request", name)
        return Reply.refusal(500, f"{name} failed; the service's log has the cause")
