"""Answering one instance: which method runs, for how long, and the check at the end."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated

from msgspec import Meta

from stowline.core.env import Agent
from stowline.core.errors import InputError
from stowline.core.kernels import clock
from stowline.core.problem import Answer, Decoder, Instance, Problem, Result, Search
from stowline.core.settings import Count, Settings
from stowline.policy.decoding import decode, single_pass
from stowline.policy.pair import Pair

DEFAULT_SECONDS = 1.0
SEARCH_SHARE = 0.97  # of a time limit; the rest is for reading out and checking the answer


class Effort(Settings, frozen=True):
    """What a user may say about the work on each instance."""

    time_limit: Annotated[float, Meta(ge=0, le=1e9)] | None = None
    decode: Decoder | None = None
    width: Count | None = None
    seed: Annotated[int, Meta(ge=0)] = 0

    def __post_init__(self) -> None:
        if self.is_single_pass and (self.width or self.decode in ("sample", "beam")):
            raise ValueError(
                "a single pass has no search: drop --width, or allow sample or beam time"
            )

    @property
    def is_single_pass(self) -> bool:
        return self.time_limit == 0 or self.decode == "greedy"

    @property
    def asks_for_search(self) -> bool:
        return not self.is_single_pass and bool(self.time_limit or self.decode or self.width)

    def search(self) -> Search:
        """The clock starts now."""
        seconds = self.time_limit or (math.inf if self.width else DEFAULT_SECONDS)
        return Search(clock() + SEARCH_SHARE * seconds, self.seed, self.decode, self.width)


def with_policy(
    problem: Problem,
    instance: Instance,
    agents: Mapping[str, Agent],
    pair: Pair | None,
    effort: Effort,
) -> Result:
    """The single pass, the decoder that was asked for, or else the problem's best method.

    Of a pair, the member that wins the single pass, or that is selected, goes on to search.
    """
    started, search, main = clock(), effort.search(), problem.parts[0]
    agent, answer = pair.play(problem, [instance], effort.seed)[0] if pair else (agents[main], None)
    if effort.is_single_pass:
        answer = answer or single_pass(problem, [instance], agent, effort.seed)[0]
    elif effort.decode or effort.width:
        answer = decode(problem, instance, agent, search)
    else:
        answer = problem.solve(instance, {**agents, main: agent}, search)
    return _checked(problem, instance, answer, started)


def with_agent(problem: Problem, instance: Instance, agent: Agent, effort: Effort) -> Result:
    """One pass of a rule or a network, or a search that it guides."""
    started = clock()
    # An online problem has no search to spend a time limit on.
    if effort.asks_for_search and (effort.decode or effort.width or not problem.online):
        answer = decode(problem, instance, agent, effort.search())
    else:
        [answer] = single_pass(problem, [instance], agent, effort.seed)
    return _checked(problem, instance, answer, started)


def with_rule(problem: Problem, instance: Instance, name: str, effort: Effort) -> Result:
    if name in problem.rules:
        return with_agent(problem, instance, problem.rules[name], effort)
    if name != problem.reference_name:
        known = ", ".join(filter(None, [*problem.rules, problem.reference_name]))
        raise InputError(f"{problem.name} has no rule {name!r}; choose from {known}")
    started = clock()
    if (answer := problem.reference(instance)) is None:
        raise InputError(f"{instance.name} is too large for {name}")
    return _checked(problem, instance, answer, started)


def _checked(problem: Problem, instance: Instance, answer: Answer, started: float) -> Result:
    result = problem.result(instance, answer)
    return replace(result, seconds=clock() - started)
