"""Answering a request to `/solve`. This code runs in a worker process."""

import logging
import logging.handlers
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, get_type_hints

import msgspec

from stowline import problems
from stowline.api.evaluation import generate
from stowline.api.inputs import time_limit_of
from stowline.api.solving import read, solve_all
from stowline.core.errors import InputError, StowlineError
from stowline.core.problem import Problem
from stowline.core.results import Instance, Result
from stowline.io.files import files_in_memory
from stowline.policy.file import Policy
from stowline.service.messages import MAX_INSTANCES, MAX_SECONDS, SolveRequest

INPUT = "text"  # Messages call the request's input file by this name.
MAX_NOTES = 10**6
WARM_UP_SHARES = (0, 0.05)  # These shares of the default time run the single pass and the search.


class Reply(NamedTuple):
    """An HTTP status, and a body that is already encoded as JSON."""

    status: int
    body: bytes

    @classmethod
    def refusal(cls, status: int, detail: str) -> "Reply":
        """Return a reply that gives the reason why there are no results."""
        return cls(status, msgspec.json.encode({"detail": detail}))


def warm(name: str, policy: Policy | None) -> None:
    """Solve small generated instances, so that the kernels are loaded before a request comes."""
    problem = problems.get(name)
    instances = []
    for settings in problem.simulator.warm_up_settings:
        instances += generate(problem, 2, settings={"problem": settings})
    if policy or problem.policies.shipped:
        for share in WARM_UP_SHARES:
            time_limit = share * problem.solver.default_seconds
            list(solve_all(problem, instances, policy=policy, time_limit=time_limit))
    for rule in problem.rules.built_in:
        list(solve_all(problem, instances[:1], rule=rule, time_limit=0))


def answer(name: str, request: SolveRequest, policy: Policy | None) -> Reply:
    """Return the reply to a request. Its texts are the only files that can be read meanwhile."""
    return reply_of(lambda: {"results": _results(problems.get(name), request, policy)})


def reply_of(work: Callable[[], dict[str, Any]]) -> Reply:
    """Return what some work gives, with the notes that it logs, or else the reason why it fails."""
    log = logging.getLogger("stowline")
    handler = logging.handlers.BufferingHandler(MAX_NOTES)
    log.addHandler(handler)
    try:
        body = work()
        notes = [record.getMessage() for record in handler.buffer]
        return Reply(200, msgspec.json.encode({**body, "notes": notes}))
    except StowlineError as error:
        return Reply.refusal(422, str(error))
    finally:
        log.removeHandler(handler)


def files_and_options(
    name: str, options_type: type, given: Mapping[str, Any]
) -> tuple[dict[str, bytes], dict[str, Any]]:
    """Return the texts among a problem's options as files, and options that refer to them.

    An option that takes a file has the type `Any`. Its text becomes a file of the option's name.
    """
    types = get_type_hints(options_type)
    files = {}
    options: dict[str, Any] = {}
    for option, value in given.items():
        if option not in types:
            known = ", ".join(types) or "none"
            raise InputError(f"{name} has no option {option!r}; it has {known}")
        if types[option] is Any:
            files[option] = str(value).encode(errors="replace")
            options[option] = Path(option)
        else:
            options[option] = value
    return files, options


def _results(problem: Problem, request: SolveRequest, policy: Policy | None) -> list[dict]:
    files, options = files_and_options(problem.name, problem.reader.options_type, request.options)
    with files_in_memory({**files, INPUT: request.text.encode(errors="replace")}):
        deciding = None if request.rule else policy
        instances = read(problem, Path(INPUT), policy=deciding, **options)
        _check_size(problem, instances, request)
        return [result.to_dict() for result in _solve(problem, instances, request, policy)]


def _check_size(problem: Problem, instances: list[Instance], request: SolveRequest) -> None:
    """Refuse a request that would keep a worker for too long."""
    size = sum(instance.size for instance in instances)
    if len(instances) > MAX_INSTANCES or size > problem.reader.max_request_size:
        raise InputError(
            f"this {problem.name} input is too large for the service; use the command line"
        )
    count = sum(map(problem.solver.num_searches, instances))
    time_limit = time_limit_of(problem, request.time_limit, request.step_ms)
    if time_limit is None:
        time_limit = problem.solver.default_seconds
    if count * time_limit > MAX_SECONDS:
        unit = problem.solver.timed_step or "instance"
        option = "time_limit" if request.step_ms is None else "step_ms"
        raise InputError(f"{count} {unit}s may take {MAX_SECONDS:g} s in all; lower {option}")


def _solve(
    problem: Problem, instances: list[Instance], request: SolveRequest, policy: Policy | None
) -> list[Result]:
    rule = request.rule or None
    if rule and rule == problem.evaluator.reference_name:
        raise InputError(f"{rule} keeps to no time limit; use the command line")
    if not (rule or policy or problem.policies.shipped):
        raise InputError(
            f"{problem.name} ships no policy; name a rule, or start the service with --policy"
        )
    results = solve_all(
        problem,
        instances,
        policy=None if rule else policy,
        rule=rule,
        time_limit=request.time_limit,
        step_ms=request.step_ms,
        seed=request.seed,
    )
    return list(results)
