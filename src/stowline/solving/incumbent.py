"""Keeping a search from answering worse than the policy's single pass or a rule would.

The passes are made before the search, and the best of them, the incumbent, is the answer unless the
search does as well. Without a deadline all of them are made, so results repeat exactly.

With a deadline, they get only a small share of the time, and those that do not fit are left out.
But if the time is too short for the search to catch up with them, they come first.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from stowline.core.env import Agent
from stowline.core.errors import Infeasible, InputError
from stowline.core.problem import Problem
from stowline.core.results import Answer, Instance
from stowline.core.solver import SearchLimits
from stowline.jit.timer import clock
from stowline.solving.decoding import greedy_answer

SMALL_SHARE = 0.05
LARGE_SHARE = 0.7  # The passes get this share of a time that is too short for the search.
GRACE_SECONDS = 0.25  # They may then take this long, even if the limit is shorter.
LOOK_AHEAD = "look-ahead"  # This rule is the policy's pass without its network, and is as slow.


class PassTimes(NamedTuple):
    """Rough estimates for one instance, in seconds."""

    policy: float
    rule: float
    catch_up: float  # A search that gets this long is ahead of every pass, unless it stalls.


class Incumbent(NamedTuple):
    """The best feasible answer of the passes."""

    answer: Answer
    cost: float
    check_seconds: float  # Comparing the search's answer with it will take about this long.


def find_incumbent(
    problem: Problem,
    instance: Instance,
    policy: Callable[[], Agent],
    times: PassTimes,
    limits: SearchLimits,
) -> Incumbent | None:
    """Return the best of the passes that there is time for. `policy` returns the first's agent."""
    end = clock() + _allowance(times, limits.deadline - clock())
    # An estimate may be far too low, as for a policy of the user's own.
    limits = limits._replace(deadline=max(end, limits.deadline))
    rules = problem.rules.built_in
    passes = [(policy, times.policy)]
    for name in sorted(rules, key=lambda name: name != LOOK_AHEAD):
        seconds = times.policy if name == LOOK_AHEAD else times.rule
        passes.append((partial(rules.__getitem__, name), seconds))
    best = None
    for agent, seconds in passes:
        if clock() + seconds > end or limits.stop.is_set():
            continue
        found = _checked_pass(problem, instance, agent, limits)
        if found and (best is None or found.cost < best.cost):
            best = found
    return best


def search_or_incumbent(
    problem: Problem,
    instance: Instance,
    search: Callable[[SearchLimits], Answer],
    incumbent: Incumbent | None,
    limits: SearchLimits,
) -> Answer:
    """Run the search, and return its answer unless the incumbent is better."""
    if incumbent is None:
        return search(limits)
    answer = search(limits._replace(deadline=limits.deadline - incumbent.check_seconds))
    cost = _cost(problem, instance, answer)
    is_as_good = cost <= incumbent.cost or (answer.optimal and math.isclose(cost, incumbent.cost))
    if is_as_good and not _leaves_out_more(problem, instance, answer, incumbent.answer):
        return answer
    trace = list(answer.trace)
    if trace:
        seconds, _ = trace.pop()
        trace.append((seconds, incumbent.cost))
    method = f"{incumbent.answer.method}, ahead of {answer.method}"
    return incumbent.answer._replace(method=method, trace=trace)


def _allowance(times: PassTimes, seconds_left: float) -> float:
    """Return the time that the passes may take."""
    generous = max(LARGE_SHARE * seconds_left, GRACE_SECONDS)
    if seconds_left < times.catch_up and times.policy < generous:
        return generous
    return SMALL_SHARE * seconds_left


def _checked_pass(
    problem: Problem, instance: Instance, agent: Callable[[], Agent], limits: SearchLimits
) -> Incumbent | None:
    try:
        answer = greedy_answer(problem, instance, agent(), limits)
    except InputError:
        return None  # The search needs no policy, so one that cannot read the instance is no error.
    started = clock()
    cost = _cost(problem, instance, answer)
    return Incumbent(answer, cost, clock() - started) if cost < math.inf else None


def _leaves_out_more(problem: Problem, instance: Instance, answer: Answer, other: Answer) -> bool:
    """Return whether an answer leaves more jobs unassigned, which must not count as a saving."""
    unassigned = problem.checker.unassigned
    if unassigned is None or not (left_out := unassigned(instance, answer.solution)):
        return False
    return len(left_out) > len(unassigned(instance, other.solution))


def _cost(problem: Problem, instance: Instance, answer: Answer) -> float:
    """Return an answer's cost, even if it leaves out jobs that no plan can hold."""
    if answer.solution is None:
        return math.inf
    try:
        return problem.checker.cost(instance, answer.solution)
    except Infeasible:
        return math.inf
