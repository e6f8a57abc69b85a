"""Opening the service's yard, and letting requests take turns with it."""

import asyncio
import logging
import sys
from collections.abc import AsyncIterator, Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TypeVar

from fastapi import HTTPException

from stowline.core.errors import InputError
from stowline.problems.yard.live.persistent import PersistentYard
from stowline.service.messages import NOT_WARM, RETRY_SOON

log = logging.getLogger("stowline")

T = TypeVar("T")

WARM_UP_WAIT_SECONDS = 30  # A request that comes before the kernels are loaded waits this long.
# A busy thread keeps the event loop waiting this long each time. Python's default is 5 ms.
SWITCH_SECONDS = 0.0002


class YardKeeper:
    """Holds the yard, and runs the requests' work on it one at a time, in their order.

    Args:
        layout: This is the layout file.
        state: This folder holds the state.
        policy_paths: These are the paths of `--policy`, by problem.
        timezone: Times without an offset are in this zone.
    """

    def __init__(
        self, layout: str, state: str, policy_paths: Mapping[str, str], timezone: str | None
    ):
        self._policy_path = policy_paths.get("yard")
        self.yard = PersistentYard(Path(layout), Path(state), self._policy_path, timezone=timezone)
        self._thread = ThreadPoolExecutor(1, "live-yard")
        self._last_job: Future | None = None
        self.warm_up: asyncio.Future  # It is done once the kernels are loaded.

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Load the kernels in the background, and at the end finish the job in hand and close."""
        usual_interval = sys.getswitchinterval()
        sys.setswitchinterval(SWITCH_SECONDS)
        self.warm_up = asyncio.wrap_future(self._thread.submit(self.yard.warm_up))
        try:
            yield
        finally:
            await asyncio.to_thread(self._thread.shutdown, cancel_futures=True)
            self.yard.close()
            sys.setswitchinterval(usual_interval)

    @property
    def is_warm(self) -> bool:
        """Whether the yard's kernels are loaded."""
        warm_up = self.warm_up
        return warm_up.done() and not warm_up.cancelled() and warm_up.exception() is None

    async def wait_until_warm(self) -> None:
        """Wait a while for the yard's kernels, and refuse the current request if in vain."""
        if not self.warm_up.done():
            await asyncio.wait([self.warm_up], timeout=WARM_UP_WAIT_SECONDS)
        if not self.is_warm:
            raise HTTPException(503, NOT_WARM, RETRY_SOON)

    async def run(self, job: Callable[..., T], *arguments: Any) -> T:
        """Run a job in the yard's thread, so that it holds up no other route."""
        await self.wait_until_warm()
        self._last_job = self._thread.submit(job, *arguments)
        return await asyncio.wrap_future(self._last_job)

    async def run_brief(self, job: Callable[..., T], *arguments: Any) -> T:
        """Run a brief job at once if the yard is free, since changing threads would take longer."""
        is_free = self.is_warm and (self._last_job is None or self._last_job.done())
        if is_free and not self.yard.has_backlog:
            return job(*arguments)
        return await self.run(job, *arguments)

    def reload_policy(self) -> None:
        """Read the file of `--policy` again. If it is refused, the present policy stays."""
        if self._policy_path is None:
            raise InputError("the service was started without a --policy for its yard")
        self.yard.use_policy(self._policy_path)
        log.info("Took up the policy in %s", self._policy_path)
