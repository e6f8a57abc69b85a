"""Solving in worker processes, so that a long solve never holds up a slot request."""

import asyncio
import logging
import logging.handlers
import multiprocessing
import signal
from collections.abc import Mapping
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, get_type_hints

import msgspec

from stowline import problems
from stowline.api import solving
from stowline.core import user_rules
from stowline.core.errors import InputError, StowlineError
from stowline.core.results import Instance, Result
from stowline.io.files import files_in_memory
from stowline.policy.file import Policy
from stowline.service.messages import MAX_SECONDS, SolveRequest

MAX_INSTANCES = 1000
INPUT = "text"  # Messages call the request's input file by this name.
PATIENCE = MAX_SECONDS + 30  # then a worker is replaced

Reply = tuple[int, bytes]  # an HTTP status, and JSON


class Worker:
    """One process. If it dies or hangs, the request fails and another takes its place."""

    def __init__(self, policies: Mapping[str, Policy], rules: str | None):
        self._arguments = policies, rules

    async def start(self) -> None:
        """Returns once the kernels are warm."""
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_work, args=(theirs, *self._arguments), daemon=True)
        self._process.start()
        theirs.close()
        await asyncio.to_thread(self._pipe.recv)

    def stop(self) -> None:
        if process := getattr(self, "_process", None):
            process.kill()
            process.join()

    async def solve(self, problem: str, request: SolveRequest) -> Reply | None:
        def exchange() -> Reply | None:
            try:
                self._pipe.send((problem, request))
                return self._pipe.recv() if self._pipe.poll(PATIENCE) else None
            except (EOFError, OSError):
                return None

        return await asyncio.to_thread(exchange)


def _work(pipe: Connection, policies: Mapping[str, Policy], rules: str | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server ends it
    if rules:
        user_rules.load(Path(rules))
    for name in problems.REGISTRY:
        _warm(name, policies.get(name))
    try:
        pipe.send(None)
        while True:
            name, request = pipe.recv()
            pipe.send(answer(name, request, policies.get(name)))
    except (EOFError, OSError):
        return


def _warm(name: str, policy: Policy | None) -> None:
    instances = []
    for settings in problems.get(name).simulator.warm_up_settings:
        instances += solving.generate(name, 2, settings={"problem": settings})
    for limit in (0, 0.05):
        list(solving.solve_all(name, instances, policy=policy, time_limit=limit))
    for rule in problems.get(name).rules.built_in:
        list(solving.solve_all(name, instances[:1], rule=rule))


def answer(name: str, request: SolveRequest, policy: Policy | None) -> Reply:
    """Return the reply to a request. Its texts are the only files that can be read meanwhile."""
    log = logging.getLogger("stowline")
    handler = logging.handlers.BufferingHandler(10**6)
    log.addHandler(handler)
    try:
        files, options = _files_and_options(name, request)
        with files_in_memory(files):
            instances = solving.read(name, Path(INPUT), **options)
            results = [result.to_dict() for result in _solve(name, instances, request, policy)]
        notes = [record.getMessage() for record in handler.buffer]
        return 200, msgspec.json.encode({"results": results, "notes": notes})
    except StowlineError as error:
        return 422, msgspec.json.encode({"detail": str(error)})
    finally:
        log.removeHandler(handler)


def _files_and_options(name: str, request: SolveRequest) -> tuple[dict[str, bytes], dict[str, Any]]:
    """Return the request's texts as files, and options that refer to them.

    An option that takes a file has the type `Any`. Its text becomes a file of the option's name.
    """
    types = get_type_hints(problems.get(name).reader.options_type)
    files = {INPUT: request.text.encode(errors="replace")}
    options: dict[str, Any] = {}
    for option, value in request.options.items():
        if option not in types:
            raise InputError(f"{name} has no option {option!r}; it has {', '.join(types)}")
        if types[option] is Any:
            files[option] = str(value).encode(errors="replace")
            options[option] = Path(option)
        else:
            options[option] = value
    return files, options


def _solve(
    name: str, instances: list[Instance], request: SolveRequest, policy: Policy | None
) -> list[Result]:
    size = sum(instance.size for instance in instances)
    if len(instances) > MAX_INSTANCES or size > problems.get(name).reader.max_request_size:
        raise InputError(f"this {name} input is too large for the service; use the command line")
    if len(instances) * request.time_limit > MAX_SECONDS:
        raise InputError(
            f"{len(instances)} instances may take {MAX_SECONDS:g} s in all; lower time_limit"
        )
    method: dict[str, Any] = {"rule": request.rule} if request.rule else {"policy": policy}
    if "time_limit" in request.model_fields_set:
        method["time_limit"] = request.time_limit
    if request.rule and request.rule == problems.get(name).evaluator.reference_name:
        raise InputError(f"{request.rule} keeps to no time limit; use the command line")
    return list(solving.solve_all(name, instances, seed=request.seed, **method))
