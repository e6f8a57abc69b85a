"""Answering dispatching's own route, which decides one wave. This code runs in a worker process."""

from dataclasses import dataclass, field
from typing import Any

from stowline.core.errors import InputError
from stowline.io.files import files_in_memory
from stowline.policy.file import Policy
from stowline.problems.dispatch.io.options import DispatchOptions
from stowline.problems.dispatch.live.decision import WaveDecision
from stowline.problems.dispatch.live.dispatcher import Dispatcher
from stowline.service import solves
from stowline.service.messages import MAX_COLUMNS, WaveRequest

PROBLEM = "dispatch"
PATH = "/dispatch/wave"


@dataclass(frozen=True)
class WaveAnswer(WaveDecision):
    """The decision of one wave, with notes such as columns that were ignored."""

    notes: list[str] = field(default_factory=list)


def answer(request: WaveRequest, policy: Policy | None) -> solves.Reply:
    """Return the reply to a request. Its texts are the only files that can be read meanwhile."""
    return solves.reply_of(lambda: _decide(request, policy))


def _decide(request: WaveRequest, policy: Policy | None) -> dict[str, Any]:
    for rows in ([*request.depots, *request.orders], request.fleet or []):
        if len({header for row in rows for header in row}) > MAX_COLUMNS:
            raise InputError(f"a table is limited to {MAX_COLUMNS} columns here")
    files, options = solves.files_and_options(PROBLEM, DispatchOptions, request.options)
    waves = options.pop("waves", request.waves)
    if request.fleet is not None:
        if "fleet" in options:
            raise InputError("give the fleet as rows or as an option, not both")
        options["fleet"] = request.fleet
    with files_in_memory(files):
        deciding = None if request.rule else policy
        dispatcher = Dispatcher(
            request.depots, waves, deciding, rule=request.rule or None, **options
        )
        decision = dispatcher.decide(
            request.orders,
            request.now,
            away=request.away,
            time_limit=request.time_limit,
            iterations=request.iterations,
            seed=request.seed,
        )
    return decision.to_dict()
