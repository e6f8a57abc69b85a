"""The service's routes, and the server that runs them.

The service answers for every registered problem. Solves run in worker processes, and slot
requests are answered in the server's own process, so that they never wait for a solve.
"""

import asyncio
import gc
import logging
import socket
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager, nullcontext
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import fastapi
import prometheus_client as prometheus
import uvicorn
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from msgspec import Meta
from starlette.routing import Route

from stowline import problems
from stowline.core import user_rules
from stowline.core.errors import InputError
from stowline.core.settings import Settings
from stowline.policy.file import Policy
from stowline.service import slots, waves
from stowline.service.connections import Connection
from stowline.service.guard import Guard, is_loopback
from stowline.service.live import routes as live_routes
from stowline.service.live.keeper import YardKeeper
from stowline.service.messages import (
    CLIENT_GONE,
    NOT_WARM,
    REFUSALS,
    RETRY_SOON,
    Refusal,
    SolveAnswer,
    SolveRequest,
    Status,
    WaveRequest,
    Work,
)
from stowline.service.worker_process import WorkerSetup
from stowline.service.workers import Unavailable, WorkerPool

log = logging.getLogger("stowline")

MAX_LISTED_ERRORS = 5
MAX_DETAIL_CHARACTERS = 2000
SHUTDOWN_SECONDS = 3  # Requests have this long to finish once the service is told to stop.


class ServiceSettings(Settings, frozen=True):
    """The options of `stowline serve`, and the token from its environment."""

    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 8000
    workers: Annotated[int, Meta(ge=1, le=16)] = 1
    policies: tuple[str, ...] = ()
    rules: str | None = None
    token: Annotated[str, Meta(min_length=16)] | None = None
    yard: str | None = None
    state: str | None = None
    timezone: str | None = None


def serve(settings: ServiceSettings) -> None:
    """Run the service until the process is told to stop."""
    if not (settings.token or is_loopback(settings.host)):
        raise InputError(
            f"to listen on {settings.host}, set STOWLINE_TOKEN to 16 characters or more"
        )
    app = create(settings)
    listener = _listen(settings.host, settings.port)
    log.info("Listening on %s port %d", *listener.getsockname()[:2])
    config = uvicorn.Config(
        app,
        http=Connection,
        ws="none",
        proxy_headers=False,
        log_level="warning",
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    uvicorn.Server(config).run([listener])


def create(settings: ServiceSettings) -> FastAPI:
    """Return the application. It starts its workers and warms its kernels once it runs."""
    registered = problems.registered()
    policies = _load_policies(settings, registered)
    pool = WorkerPool(settings.workers, WorkerSetup(registered, policies, settings.rules))
    slot_policy = slots.choose_policy(policies)
    keeper = _open_yard(settings, dict(zip(policies, settings.policies, strict=True)))
    warm_up = _WarmUp(pool, slot_policy, keeper)
    app = FastAPI(
        title="Stowline",
        version=version("stowline"),
        lifespan=warm_up.lifespan,
        # FastAPI's own pages for the description would load scripts from another host.
        docs_url=None,
        redoc_url=None,
    )
    registry = prometheus.CollectorRegistry()
    prometheus.ProcessCollector(registry=registry)
    _add_monitoring_routes(app, registry, warm_up.require_all)
    _add_solve_route(app, list(registered), pool)
    _add_wave_route(app, pool)
    slots.add_route(app, slot_policy, warm_up.require_done)
    live_paths = live_routes.add_routes(app, keeper) if keeper else []

    paths = [route.path for route in app.routes if isinstance(route, Route)]
    app.add_middleware(
        Guard,
        paths=paths,
        token=settings.token,
        workers=settings.workers,
        registry=registry,
        quick_paths=live_paths,
    )
    app.add_exception_handler(InputError, _refuse_bad_input)
    app.add_exception_handler(RequestValidationError, _refuse_bad_input)
    return app


class _WarmUp:
    """Loads the kernels in the background, so that `/health` answers from the start."""

    def __init__(self, pool: WorkerPool, slot_policy: Policy, keeper: YardKeeper | None):
        self._pool = pool
        self._slot_policy = slot_policy
        self._keeper = keeper
        self._is_done = False

    @asynccontextmanager
    async def lifespan(self, app: FastAPI) -> AsyncIterator[None]:
        """Begin the warm-up when the application starts, and end the workers when it stops."""
        self._pool.start()
        async with self._keeper.running() if self._keeper else nullcontext():
            task = asyncio.create_task(self._run())
            yield
            task.cancel()
            await self._pool.stop()

    def require_done(self) -> None:
        """Refuse the current request if the yard's kernels in this process are not warm yet."""
        if not self._is_done:
            raise HTTPException(503, NOT_WARM, RETRY_SOON)

    def require_all(self) -> None:
        """Refuse the current request unless a worker is warm too."""
        self.require_done()
        if not self._pool.is_ready:
            raise HTTPException(503, "no worker is warm for every problem yet", RETRY_SOON)

    async def _run(self) -> None:
        try:
            if self._keeper:
                await self._keeper.warm_up
            await asyncio.to_thread(slots.warm, self._slot_policy)
        except Exception:
            log.exception("The yard's kernels could not be warmed up")
            return
        # Otherwise a garbage collection would now and then search all that was imported.
        gc.freeze()
        self._is_done = True
        while not self._pool.is_ready:
            await asyncio.sleep(0.1)
        log.info("Ready")


def _add_monitoring_routes(
    app: FastAPI, registry: prometheus.CollectorRegistry, require_ready: Callable[[], None]
) -> None:
    @app.get("/health")
    async def health() -> Status:
        """Pass as soon as the service runs."""
        return Status()

    @app.get("/ready", responses={503: {"model": Refusal}})
    async def readiness() -> Status:
        """Pass while the yard's kernels and a worker are warm."""
        require_ready()
        return Status()

    @app.get("/metrics", response_class=Response)
    async def metrics() -> Response:
        """Return the counts and times of requests, in Prometheus's text format."""
        text = prometheus.generate_latest(registry)
        return Response(text, media_type=prometheus.CONTENT_TYPE_LATEST)


def _add_solve_route(app: FastAPI, names: list[str], pool: WorkerPool) -> None:
    @app.post("/solve/{problem}", response_model=SolveAnswer, responses=REFUSALS)
    async def solve(
        problem: Annotated[str, fastapi.Path(json_schema_extra={"enum": names})],
        request: SolveRequest,
        connection: Request,
    ) -> Response:
        """Answer as `stowline solve --json` does, with text in place of files."""
        # Only a registered name may pass, because a `gym:` name can import any module.
        if problem not in names:
            raise InputError(f"there is no such problem; choose from {', '.join(names)}")
        return await _ask_a_worker(pool, problem, request, connection)


def _add_wave_route(app: FastAPI, pool: WorkerPool) -> None:
    @app.post(waves.PATH, response_model=waves.WaveAnswer, responses=REFUSALS)
    async def decide_wave(request: WaveRequest, connection: Request) -> Response:
        """Return the routes that leave now, and the orders that wait, with their prices."""
        return await _ask_a_worker(pool, waves.PROBLEM, request, connection)


async def _ask_a_worker(
    pool: WorkerPool, problem: str, request: Work, connection: Request
) -> Response:
    """Return a worker's reply. Its work is stopped if the client goes away."""
    solving = asyncio.create_task(pool.solve(problem, request))
    # The body has been read, so the next message says that the client has gone.
    leaving = asyncio.ensure_future(connection.receive())
    try:
        await asyncio.wait([solving, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not solving.done():
            return Response(status_code=CLIENT_GONE)
        reply = solving.result()
    except Unavailable as cause:
        raise HTTPException(503, str(cause), RETRY_SOON) from None
    finally:
        solving.cancel()
        leaving.cancel()
    return Response(reply.body, reply.status, media_type="application/json")


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(f"cannot listen on {host}:{port}: {error.strerror}") from None
    # Connections inherit this option, which sends a small answer without delay.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _open_yard(settings: ServiceSettings, policy_paths: dict[str, str]) -> YardKeeper | None:
    """Return the keeper of the live yard, if the options ask for one."""
    if settings.yard and settings.state:
        return YardKeeper(settings.yard, settings.state, policy_paths, settings.timezone)
    if settings.yard is not None:
        raise InputError("--yard LAYOUT needs --state DIR, the folder that keeps the yard's state")
    if settings.state is not None:
        raise InputError("--state DIR needs --yard LAYOUT, the yard's layout file")
    if settings.timezone is not None:
        raise InputError("--timezone is for a live yard, so it needs --yard and --state")
    return None


def _load_policies(settings: ServiceSettings, names: Collection[str]) -> dict[str, Policy]:
    """Return the policies of `--policy` by problem. A fault in one stops the service's start."""
    if settings.rules:
        user_rules.load(Path(settings.rules))
    policies: dict[str, Policy] = {}
    for path in settings.policies:
        policy = Policy.load(path)
        if policy.problem in policies or policy.problem not in names:
            raise InputError("the service takes one policy for each registered problem", path)
        problem = problems.get(policy.problem)
        policy = policy.for_problem(problem, path)
        for rule_name in getattr(policy.agent(problem).settings, "own", ()):
            user_rules.find(problem.name, rule_name)
        policies[policy.problem] = policy
    return policies


async def _refuse_bad_input(request: Request, error: Exception) -> Response:
    """Name the cause. The request is never echoed, since it may be large or hold a NaN."""
    if isinstance(error, RequestValidationError):
        if why_no_json := await _why_no_json(request, error):
            return JSONResponse({"detail": why_no_json}, 400)
        causes = []
        for fault in error.errors()[:MAX_LISTED_ERRORS]:
            location = ".".join(map(str, fault["loc"]))
            causes.append(f"{location}: {fault['msg']}")
        detail = "; ".join(causes)
    else:
        detail = str(error)
    valid_text = detail[:MAX_DETAIL_CHARACTERS].encode(errors="replace").decode()
    return JSONResponse({"detail": valid_text}, 422)


async def _why_no_json(request: Request, error: RequestValidationError) -> str | None:
    """Return why a request's body could not be read as JSON, or None if it could."""
    fault = error.errors()[0]
    if fault["type"] == "json_invalid":
        return f"the body is no JSON: {fault['ctx']['error']} (character {fault['loc'][-1]})"
    if isinstance(error.body, bytes):
        return "the body must be JSON, with the header Content-Type: application/json"
    if fault["loc"] == ("body",) and error.body is None and not await request.body():
        return "the body is empty, and must be JSON"
    return None
