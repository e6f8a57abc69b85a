"""The pool of worker processes, so that a long solve never holds up another kind of request.

Each worker has a task that tends it. The task gives it a waiting solve if there is one, and else
the next problem to warm up, and replaces it when it dies or hangs. While a slow warm-up keeps
other problems waiting, one spare worker serves those.
"""

import asyncio
import logging
import time
from collections import Counter
from typing import NamedTuple

from stowline.service.messages import MAX_SECONDS, Work
from stowline.service.solves import Reply
from stowline.service.worker_process import STOP, Order, Worker, WorkerDied, WorkerSetup

log = logging.getLogger("stowline")

SOLVE_SECONDS = MAX_SECONDS + 30  # A worker that is silent for this long in a solve is replaced.
WARM_UP_SECONDS = 600  # One problem's warm-up may take this long, with compiling.
STOP_SECONDS = 2  # A worker that takes longer to drop an abandoned solve is replaced.
SPARE_AFTER_SECONDS = 2  # Once a warm-up has taken this long, others do not wait for it.
FIRST_PAUSE_SECONDS = 0.25  # The pause before a new worker doubles with each failure in a row.
LONGEST_PAUSE_SECONDS = 15
HEALTHY_SECONDS = 60  # The end of a worker that lived this long begins a new count of failures.
MAX_FAILED_STARTS = 3  # From this many in a row on, the waiting solves are refused.
MAX_DEATHS = 2  # A problem's warm-up is left out after this many, since one may be chance.


class Unavailable(Exception):
    """No worker answered a solve. The message says why."""


class _Solve(NamedTuple):
    order: Order
    reply: asyncio.Future[Reply]  # It is cancelled when nobody waits for it any more.


class WorkerPool:
    """Hands each solve to a worker that is warm for it, and replaces one that dies or hangs."""

    def __init__(self, size: int, setup: WorkerSetup):
        self._size = size
        self._setup = setup
        self._workers = set[Worker]()  # These have started.
        self._tasks: list[asyncio.Task[None]] = []
        self._spare: asyncio.Task[None] | None = None
        self._waiting: list[_Solve] = []
        self._idle = set[asyncio.Future[None]]()  # Each wakes the task of an idle worker.
        self._warming_since: dict[Worker, float] = {}
        self._never_warmed = set(setup.registered)
        self._asked_for = set[str]()
        self._deaths = Counter[str]()  # These count the deaths in each problem's warm-up.
        self._left_cold = set[str]()
        self._failures = 0
        self._failed_starts = 0

    @property
    def is_ready(self) -> bool:
        """Return whether a living worker is warm for every problem."""
        return any(not (worker.ended.done() or self._cold(worker)) for worker in self._workers)

    def start(self) -> None:
        """Start the workers, which then warm up in the background."""
        self._tasks = [asyncio.create_task(self._keep_a_worker()) for _ in range(self._size)]

    async def stop(self) -> None:
        """End every worker, and wait until they are gone."""
        self._refuse_waiting("the service is stopping")
        tasks = [*self._tasks, self._spare] if self._spare else self._tasks
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def solve(self, problem: str, request: Work) -> Reply:
        """Return a worker's reply, or raise `Unavailable`. Cancelling this stops the solve."""
        if problem in self._never_warmed:
            self._asked_for.add(problem)
            self._start_spare_if_needed()
            self._wake_idle()
            raise Unavailable(f"the kernels of {problem} are not warm yet")
        solve = _Solve(Order(problem, request), asyncio.get_running_loop().create_future())
        self._waiting.append(solve)
        self._wake_idle()
        last_progress = time.monotonic()
        try:
            while not solve.reply.done():
                if any(map(_is_solving, self._workers)):
                    last_progress = time.monotonic()
                if time.monotonic() - last_progress > SOLVE_SECONDS:
                    raise Unavailable("no worker became ready in time")
                self._start_spare_if_needed()
                await asyncio.wait([solve.reply], timeout=SPARE_AFTER_SECONDS / 4)
            return solve.reply.result()
        finally:
            solve.reply.cancel()
            self._waiting = [other for other in self._waiting if other is not solve]

    async def _keep_a_worker(self) -> None:
        while True:
            await self._run_a_worker(is_spare=False)

    async def _run_a_worker(self, is_spare: bool) -> None:
        """Tend one process until it ends. After a failure, pause before the next may start."""
        born = time.monotonic()
        worker = None
        try:
            worker = Worker()
            await self._wait_for_start(worker)
            await self._tend(worker, is_spare)
            return
        except WorkerDied:
            cause = "ended"
        except TimeoutError:
            cause = "did not answer in time"
        except OSError as error:
            cause = f"could not be started ({error.strerror})"
        finally:
            if worker:
                self._workers.discard(worker)
                await worker.stop()
        log.warning("A worker process %s, and will be replaced", cause)
        # Requests set the pace of deaths in a solve, so those need no pause.
        if time.monotonic() - born > HEALTHY_SECONDS or (worker and _is_solving(worker)):
            self._failures = 0
            return
        # The cap on the exponent keeps the power finite.
        pause = FIRST_PAUSE_SECONDS * 2 ** min(self._failures, 20)
        self._failures += 1
        await asyncio.sleep(min(pause, LONGEST_PAUSE_SECONDS))

    async def _wait_for_start(self, worker: Worker) -> None:
        try:
            async with asyncio.timeout(WARM_UP_SECONDS):
                await worker.send(self._setup)
                await worker.receive()
        except (WorkerDied, TimeoutError):
            self._failed_starts += 1
            if self._failed_starts >= MAX_FAILED_STARTS and not self._workers:
                self._refuse_waiting("no worker process starts; the service's log has the cause")
            raise
        self._failed_starts = 0
        self._workers.add(worker)

    async def _tend(self, worker: Worker, is_spare: bool) -> None:
        """Keep a worker busy. Return only when it is the spare, and is no longer needed."""
        while not worker.ended.done():
            cold = self._cold(worker)
            solve = self._take_solve(cold)
            wanted = [name for name in self._wanted() if name in cold]
            if solve:
                await self._carry_out(worker, solve)
            elif wanted:
                await self._warm(worker, wanted[0])
            elif cold and not is_spare:
                await self._warm(worker, cold[0])
            elif is_spare and not self._warming_since:
                return
            else:
                await self._wait_for_news(worker)
        raise WorkerDied

    async def _warm(self, worker: Worker, problem: str) -> None:
        worker.order = Order(problem)
        self._warming_since[worker] = time.monotonic()
        try:
            async with asyncio.timeout(WARM_UP_SECONDS):
                await worker.send(worker.order)
                await worker.receive()
        except TimeoutError:
            self._leave_cold(problem, f"it took over {WARM_UP_SECONDS} s")
            raise
        except WorkerDied:
            self._deaths[problem] += 1
            if self._deaths[problem] >= MAX_DEATHS:
                self._leave_cold(problem, "it ended its process")
            raise
        finally:
            del self._warming_since[worker]
            self._wake_idle()
        worker.order = None
        worker.warmed.add(problem)
        self._never_warmed.discard(problem)
        del self._deaths[problem]

    async def _carry_out(self, worker: Worker, solve: _Solve) -> None:
        worker.order = solve.order
        has_begun = False
        try:
            async with asyncio.timeout(SOLVE_SECONDS):
                await worker.send(solve.order)
                await worker.receive()
                has_begun = True
                await _deliver_reply(worker, solve)
        except TimeoutError:
            _refuse(solve, "the solve did not finish; try a smaller input")
            raise
        except WorkerDied:
            if has_begun:
                _refuse(solve, "the worker process ended during the solve")
            else:  # It had died while idle, which is no fault of this request.
                worker.order = None
                self._waiting.insert(0, solve)
                self._wake_idle()
            raise
        except asyncio.CancelledError:
            _refuse(solve, "the service is stopping")
            raise
        worker.order = None
        self._failures = 0

    async def _wait_for_news(self, worker: Worker) -> None:
        news = asyncio.get_running_loop().create_future()
        self._idle.add(news)
        await asyncio.wait([news, worker.ended], return_when=asyncio.FIRST_COMPLETED)

    def _wake_idle(self) -> None:
        while self._idle:
            self._idle.pop().set_result(None)

    def _take_solve(self, cold: list[str]) -> _Solve | None:
        """Return the first waiting solve, unless its problem must be warmed up first."""
        self._waiting = [solve for solve in self._waiting if not solve.reply.done()]
        for position, solve in enumerate(self._waiting):
            if solve.order.problem not in cold:
                return self._waiting.pop(position)
            if solve.order.problem not in self._being_warmed():
                break
        return None

    def _cold(self, worker: Worker) -> list[str]:
        """Return the problems that a worker has yet to warm up."""
        settled = worker.warmed | self._left_cold
        return [name for name in self._setup.registered if name not in settled]

    def _being_warmed(self) -> set[str]:
        return {worker.order.problem for worker in self._warming_since if worker.order}

    def _wanted(self) -> list[str]:
        """Return the problems that callers wait for, and that no worker is warming up."""
        names = [solve.order.problem for solve in self._waiting]
        names += self._asked_for & self._never_warmed
        return [name for name in names if name not in self._being_warmed()]

    def _start_spare_if_needed(self) -> None:
        if self._spare and not self._spare.done():
            return
        long_ago = time.monotonic() - SPARE_AFTER_SECONDS
        held_up = sum(since < long_ago for since in self._warming_since.values())
        if held_up == self._size and self._wanted():
            self._spare = asyncio.create_task(self._run_a_worker(is_spare=True))

    def _leave_cold(self, problem: str, cause: str) -> None:
        log.warning("%s could not be warmed up: %s", problem, cause)
        self._left_cold.add(problem)
        self._never_warmed.discard(problem)
        self._failures = 0  # The next worker will not fail in this way.

    def _refuse_waiting(self, reason: str) -> None:
        for solve in self._waiting:
            _refuse(solve, reason)


async def _deliver_reply(worker: Worker, solve: _Solve) -> None:
    """Pass the worker's reply on. If the caller leaves first, stop the solve."""
    receiving = asyncio.create_task(worker.receive())
    try:
        await asyncio.wait([receiving, solve.reply], return_when=asyncio.FIRST_COMPLETED)
        async with asyncio.timeout(STOP_SECONDS):
            if not receiving.done():
                await worker.send(STOP)
            reply = await receiving
    finally:
        receiving.cancel()
    if not solve.reply.done():
        solve.reply.set_result(reply)


def _is_solving(worker: Worker) -> bool:
    return worker.order is not None and worker.order.request is not None


def _refuse(solve: _Solve, reason: str) -> None:
    if not solve.reply.done():
        solve.reply.set_exception(Unavailable(reason))
