"""The routes, and running them."""

import asyncio
import gc
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Literal

import prometheus_client as prometheus
import uvicorn
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from msgspec import Meta

from stowline import problems
from stowline.api.inputs import policy_of
from stowline.core import user_rules
from stowline.core.errors import InputError
from stowline.core.settings import Settings
from stowline.policy.file import Policy
from stowline.service import slots
from stowline.service.guard import Guard, is_loopback
from stowline.service.messages import (
    Refusal,
    SlotAnswer,
    SlotRequest,
    SolveAnswer,
    SolveRequest,
    Status,
)
from stowline.service.solves import Worker

log = logging.getLogger("stowline")

ProblemName = Literal["maze", "tsp", "vrp", "yard", "relocation", "picking"]
REFUSALS: dict[int | str, Any] = {code: {"model": Refusal} for code in (401, 413, 422, 503)}


class Service(Settings, frozen=True):
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 8000
    workers: Annotated[int, Meta(ge=1, le=16)] = 1
    policies: tuple[str, ...] = ()
    rules: str | None = None
    token: Annotated[str, Meta(min_length=16)] | None = None


def serve(service: Service) -> None:
    if not (service.token or is_loopback(service.host)):
        raise InputError(
            f"to listen on {service.host}, set STOWLINE_TOKEN to 16 characters or more"
        )
    app, family = create(service), socket.AF_INET6 if ":" in service.host else socket.AF_INET
    try:
        listener = socket.create_server((service.host, service.port), family=family)
    except OSError as error:
        raise InputError(
            f"cannot listen on {service.host}:{service.port}: {error.strerror}"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    log.info("Listening on %s port %d", *listener.getsockname()[:2])
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=5)
    uvicorn.Server(config).run([listener])


def create(service: Service) -> FastAPI:
    policies = _policies(service)
    stacker = policy_of(problems.get("yard"), policies.get("yard"))
    workers = [Worker(policies, service.rules) for _ in range(service.workers)]
    idle, ready, tasks = asyncio.Queue[Worker](), asyncio.Event(), set[asyncio.Task]()

    async def enlist(worker: Worker) -> None:
        worker.stop()
        await worker.start()
        idle.put_nowait(worker)

    async def warm_up() -> None:
        await asyncio.gather(asyncio.to_thread(slots.warm, stacker), *map(enlist, workers))
        gc.freeze()  # or a collection would now and then search all that was imported
        ready.set()
        log.info("Ready")

    def later(work: Any) -> None:
        tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(tasks.discard)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        later(warm_up())
        yield
        for task in tasks:
            task.cancel()
        for worker in workers:
            worker.stop()

    # FastAPI's own pages for the description load scripts from another host.
    app = FastAPI(
        title="Stowline",
        version=version("stowline"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
    )
    registry = prometheus.CollectorRegistry()
    prometheus.ProcessCollector(registry=registry)
    app.add_middleware(Guard, token=service.token, workers=service.workers, registry=registry)
    app.add_exception_handler(InputError, _bad_input)
    app.add_exception_handler(RequestValidationError, _bad_input)

    @app.get("/health")
    async def health() -> Status:
        return Status()

    @app.get("/ready", responses={503: {"model": Refusal}})
    async def readiness() -> Status:
        """Passes once the kernels are warm."""
        if not ready.is_set():
            raise HTTPException(503, "the kernels are not warm yet", {"Retry-After": "5"})
        return Status()

    @app.get("/metrics", response_class=Response)
    async def metrics() -> Response:
        """In Prometheus's text format."""
        return Response(
            prometheus.generate_latest(registry), media_type=prometheus.CONTENT_TYPE_LATEST
        )

    @app.post("/solve/{problem}", response_model=SolveAnswer, responses=REFUSALS)
    async def solve(problem: ProblemName, request: SolveRequest) -> Response:
        """As `stowline solve --json`, on text in place of files."""
        await readiness()
        worker = await idle.get()
        if not (reply := await worker.solve(problem, request)):
            later(enlist(worker))
            raise HTTPException(503, "the solve did not finish; try a smaller input")
        idle.put_nowait(worker)
        return Response(reply[1], reply[0], media_type="application/json")

    @app.post("/yard/slots", responses=REFUSALS)
    async def rank_slots(request: SlotRequest) -> SlotAnswer:
        """Legal slots for a container, best first, with reasons."""
        await readiness()
        return slots.answer(request, stacker)

    return app


def _policies(service: Service) -> dict[str, Policy]:
    if service.rules:
        user_rules.load(Path(service.rules))
    policies: dict[str, Policy] = {}
    for path in service.policies:
        policy = Policy.load(path)
        if policy.problem in policies or policy.problem not in problems.REGISTRY:
            raise InputError("the service takes one policy for each built-in problem", path)
        problem = problems.get(policy.problem)
        policy = policy.for_problem(problem, path)
        for name in policy.agent(problem).settings.own:
            user_rules.find(problem.name, name)
        policies[policy.problem] = policy
    return policies


async def _bad_input(_: Request, error: Exception) -> Response:
    """The request is never echoed: it may be large, or hold what JSON cannot."""
    detail = str(error) if isinstance(error, InputError) else ""
    if isinstance(error, RequestValidationError):
        detail = "; ".join(
            f"{'.'.join(map(str, it['loc']))}: {it['msg']}" for it in error.errors()[:5]
        )
    return JSONResponse({"detail": detail[:2000].encode(errors="replace").decode()}, 422)
