"""The Python API for reading and solving instances."""

import functools
import logging
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import Any, NamedTuple

from msgspec.structs import replace

from stowline.api.inputs import (
    FilePath,
    OwnRules,
    PairMode,
    baselines_of,
    given_policy,
    instances_of,
    load_rules,
    player_of,
    problem_of,
    require_single_pass,
    solve_options_of,
    time_limit_of,
    unused_input,
)
from stowline.core.errors import InputError
from stowline.core.interrupts import deferred_interrupt
from stowline.core.problem import Problem
from stowline.core.results import Instance, Result
from stowline.core.settings import parse
from stowline.core.solver import STEERER, Decoder
from stowline.policy.file import Policy
from stowline.solving.options import SolveOptions, SteeringName
from stowline.solving.players import PolicyPlayer
from stowline.solving.runner import Runner

logger = logging.getLogger("stowline")


def read(
    problem: str | Problem, source: Any, *, policy: Policy | FilePath | None = None, **options: Any
) -> list[Instance]:
    """Return the validated instances in `source`, or raise `InputError`.

    Args:
        problem: This is a problem, or its name.
        source: This is a path, an array, a data frame, an instance, or a list of those.
        policy: Any further columns that this policy was trained with are read too.
        **options: These are the problem's options for reading, such as `start` or `capacity`.
    """
    problem = problem_of(problem)
    return instances_of(problem, source, options, given_policy(problem, policy))


def solve(
    problem: str | Problem,
    source: Any,
    *,
    policy: Policy | FilePath | None = None,
    rule: str | None = None,
    rules: OwnRules | None = None,
    pair: PairMode | None = None,
    time_limit: float | None = None,
    step_ms: float | None = None,
    decode: Decoder | None = None,
    width: int | None = None,
    iterations: int | None = None,
    steering: SteeringName | None = None,
    workers: int = 1,
    seed: int = 0,
    **options: Any,
) -> Result:
    """Solve one instance, and return its checked result. Bad input raises `InputError`.

    Ctrl-C ends a search or a beam with its best so far.

    Args:
        problem: This is a problem, or its name.
        source: This is a path, an array, a data frame or an instance.
        policy: This policy, policy file or run's folder takes the place of the shipped policy.
        rule: The rule or reference solver of this name runs instead of a policy.
        rules: These are your own rules: a Python file, a rule, or a list of those.
        pair: A policy with a specialist runs "both" members, or lets its selector "select" one.
        time_limit: The problem's best method gets this many seconds, by default about one. With 0,
            the policy makes its single pass. Where every step is a search, as each wave of vehicles
            is, this and `iterations` hold for each step, also with a rule.
        step_ms: Where every step is a search, this is its time limit in milliseconds.
        decode: This forces the single pass ("greedy"), sampling or a beam.
        width: Sampling or the beam runs once at this width, which repeats exactly for a seed.
        iterations: A local search runs for this many iterations, which also repeats exactly.
        steering: This chooses the operators of a local search.
        workers: This many cores search together.
        seed: This seeds all random draws.
        **options: These are the problem's options for reading, such as `start` or `capacity`.
    """
    policy = given_policy(problem_of(problem), policy)
    instances = read(problem, source, policy=policy, **options)
    if len(instances) != 1:
        raise InputError(f"there are {len(instances)} instances; use solve_all")
    results = solve_all(
        problem,
        instances,
        policy=policy,
        rule=rule,
        rules=rules,
        pair=pair,
        time_limit=time_limit,
        step_ms=step_ms,
        decode=decode,
        width=width,
        iterations=iterations,
        steering=steering,
        workers=workers,
        seed=seed,
    )
    return next(results)


def solve_all(
    problem: str | Problem,
    source: Any,
    *,
    policy: Policy | FilePath | None = None,
    rule: str | None = None,
    rules: OwnRules | None = None,
    pair: PairMode | None = None,
    time_limit: float | None = None,
    step_ms: float | None = None,
    decode: Decoder | None = None,
    width: int | None = None,
    iterations: int | None = None,
    steering: SteeringName | None = None,
    workers: int = 1,
    seed: int = 0,
    **options: Any,
) -> Generator[Result, None, None]:
    """Yield a checked result for each instance, in order, as soon as it is found.

    Ctrl-C ends the searches under way with their best so far. Bad input raises `InputError`.

    Args:
        problem: This is a problem, or its name.
        source: This is a path, an array, a data frame, an instance, or a list of those.
        policy: This policy, policy file or run's folder takes the place of the shipped policy.
        rule: The rule or reference solver of this name runs instead of a policy.
        rules: These are your own rules: a Python file, a rule, or a list of those.
        pair: A policy with a specialist runs "both" members, or lets its selector "select" one.
        time_limit: The problem's best method gets this many seconds an instance, by default about
            one. With 0, the policy makes its single pass. Where every step is a search, as each
            wave of vehicles is, this and `iterations` hold for each step, also with a rule.
        step_ms: Where every step is a search, this is its time limit in milliseconds.
        decode: This forces the single pass ("greedy"), sampling or a beam.
        width: Sampling or the beam runs once at this width, which repeats exactly for a seed.
        iterations: A local search runs for this many iterations, which also repeats exactly.
        steering: This chooses the operators of a local search.
        workers: This many cores share the instances. Any that are left over join in the searches.
        seed: This seeds all random draws.
        **options: These are the problem's options for reading, such as `start` or `capacity`.
    """
    problem = problem_of(problem)
    time_limit = time_limit_of(problem, time_limit, step_ms)
    solve_options = solve_options_of(
        time_limit=time_limit, decode=decode, width=width, iterations=iterations,
        steering=steering, workers=workers, seed=seed,
    )  # fmt: skip
    if rule is not None and policy is not None:
        raise InputError("give a policy or a rule, not both")
    policy = given_policy(problem, policy)
    instances = instances_of(problem, source, options, policy)
    if rule is not None or decode is not None or width is not None:
        require_single_pass(problem, instances, "--rule" if rule else "--decode or --width")
    if unused := unused_input(problem, instances, policy):
        logger.warning("Warning: %s.", unused)
    own_rules = load_rules(problem, rules)
    threads = min(solve_options.workers, len(instances))
    solve_options = replace(solve_options, workers=solve_options.workers // threads)
    if rule is not None:
        method = _rule_method(problem, rule, own_rules, solve_options)
    elif own_rules and policy is None:
        raise InputError(f"the shipped policy uses no own rule; add --rule {own_rules[0]}")
    else:
        player = player_of(problem, policy, pair)
        method = _policy_method(player, solve_options, is_shipped=policy is None)
    return _results_in_order(method, instances, threads)


class _Method(NamedTuple):
    """A way to answer instances. If it searches, setting `stop` makes it answer at once."""

    answer: Callable[[Instance], Result]
    stop: threading.Event | None


def _rule_method(
    problem: Problem, name: str, own_rules: tuple[str, ...], options: SolveOptions
) -> _Method:
    runner = Runner(problem, options)
    rules = baselines_of(problem, parse(problem.simulator.settings_type, {}), own_rules)
    answer = functools.partial(runner.with_rule, name=name, rules=rules)
    # A name outside the rules is the reference solver's, which cannot be stopped.
    can_stop = name in rules and runner.rule_searches
    return _Method(answer, runner.stop if can_stop else None)


def _policy_method(player: PolicyPlayer, options: SolveOptions, is_shipped: bool) -> _Method:
    # Whoever trained a steerer means it to be used. The shipped ones must be asked for.
    if options.uses_best_method and not is_shipped and STEERER in player.policy.parts:
        options = replace(options, steering=options.steering or "policy")
    runner = Runner(player.problem, options)
    answer = functools.partial(runner.with_policy, player=player)
    return _Method(answer, runner.stop if runner.policy_searches else None)


def _results_in_order(
    method: _Method, instances: Sequence[Instance], threads: int
) -> Generator[Result, None, None]:
    """Yield each instance's result, with several threads at work.

    If the method has a `stop`, Ctrl-C sets it. The searches under way then answer, and the
    interrupt is raised if more instances remain.
    """
    stop = method.stop
    waiting = deque(instances)
    running: deque[Callable[[], Result]] = deque()  # Calling an entry waits for its result.
    with ThreadPoolExecutor(threads) as pool:
        try:
            while running or waiting:
                with deferred_interrupt(stop) if stop else nullcontext():
                    while waiting and len(running) < threads and not (stop and stop.is_set()):
                        work = functools.partial(method.answer, waiting.popleft())
                        running.append(work if threads == 1 else pool.submit(work).result)
                    if not running:
                        raise KeyboardInterrupt
                    wait_for_result = running.popleft()
                    result = wait_for_result()
                yield result
        finally:
            # The pool waits for its threads, whose answers are no longer wanted.
            if stop:
                stop.set()
