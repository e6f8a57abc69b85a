"""The Python API for reading, solving and evaluating. Each mirrors the command of its name.

A `source` is a path, an array, a data frame, an instance, or a list of those. Extra keywords are
the problem's options, such as `start` or `scenarios`. Bad input raises `InputError`.
"""

import functools
import threading
from collections import deque
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from stowline.api.inputs import (
    FilePath,
    baselines_of,
    builtin,
    default_settings,
    given,
    instances_of,
    policy_of,
    problem_of,
    rules_of,
)
from stowline.core.errors import InputError, require
from stowline.core.interrupts import deferred_interrupt
from stowline.core.problem import Problem
from stowline.core.results import Instance, Result
from stowline.core.rng import stream
from stowline.core.settings import merge, parse, plain
from stowline.core.solver import STEERER
from stowline.io.files import check_writable, write_atomic
from stowline.policy.file import Policy
from stowline.solving.options import SolveOptions
from stowline.solving.runner import Runner
from stowline.thesis.pairs import Mode, player_of

if TYPE_CHECKING:
    from stowline.evaluation.comparison import Comparison
    from stowline.evaluation.replay import ReplayComparison

MAX_GENERATED = 1_000_000
MAX_RUNS = 10_000


def read(problem: str | Problem, source: Any, **options: Any) -> list[Instance]:
    """The instances in `source`, validated."""
    return instances_of(problem_of(problem), source, options)


def solve(problem: str | Problem, source: Any, **arguments: Any) -> Result:
    """Solve one instance. It takes the arguments of `solve_all`."""
    options = {
        key: arguments.pop(key)
        for key in problem_of(problem).reader.options_type.__struct_fields__
        if key in arguments
    }
    instances = read(problem, source, **options)
    if len(instances) != 1:
        raise InputError(f"there are {len(instances)} instances; use solve_all")
    return next(solve_all(problem, instances, **arguments))


def solve_all(
    problem: str | Problem,
    source: Any,
    *,
    policy: Policy | FilePath | None = None,
    rule: str | None = None,
    rules: Any = None,
    pair: Mode | None = None,
    **arguments: Any,
) -> Generator[Result, None, None]:
    """Yield a checked result for each instance, in order, as soon as it is found.

    With no `policy` or `rule`, the shipped policy runs. `time_limit=0` is its single pass. Without
    a limit, the problem's best method gets about a second. `decode` forces sampling or a beam.
    `width` gives that a fixed amount of work, as `iterations` does a steered search; both repeat
    exactly for a `seed`. `steering` is "policy", "fixed", "uniform" or "roulette". `workers` share
    the instances, or search one together. A policy with a specialist runs "both" members, or lets
    its selector "select" one, as `pair` says. Ctrl-C ends a search or a beam with its best so far.
    `rules` are your own: a Python file, a rule, or a list of those.
    """
    problem = problem_of(problem)
    effort, options = _effort(arguments)
    instances = instances_of(problem, source, options)
    own_rules = rules_of(problem, rules)
    threads = min(effort.workers, len(instances))
    solver = Runner(problem, replace(effort, workers=effort.workers // threads))
    if rule is not None:
        if policy is not None:
            raise InputError("give a policy or a rule, not both")
        known = baselines_of(problem, parse(problem.simulator.settings_type, {}), own_rules)
        answer = functools.partial(solver.with_rule, name=rule, rules=known)
        can_stop = rule in known and solver.rule_searches
    elif own_rules and policy is None:
        raise InputError(f"the shipped policy uses no own rule; add --rule {own_rules[0]}")
    else:
        loaded = policy_of(problem, policy)
        if effort.uses_best_method and policy is not None and STEERER in loaded.parts:
            solver.options = replace(solver.options, steering=effort.steering or "policy")
        player = player_of(problem, loaded, pair)
        answer = functools.partial(solver.with_policy, player=player)
        can_stop = solver.policy_searches
    return _in_order(answer, instances, threads, solver.stop if can_stop else None)


def _in_order(
    answer: Callable[[Instance], Result],
    instances: Sequence[Instance],
    threads: int,
    stop: threading.Event | None,
) -> Generator[Result, None, None]:
    """Yield each instance's result, with several threads at work.

    If there is a `stop`, Ctrl-C sets it. The searches under way then answer, and the interrupt is
    raised if more instances remain.
    """
    running: deque[Callable[[], Result]] = deque()
    waiting = deque(instances)
    with ThreadPoolExecutor(threads) as pool:
        try:
            while running or waiting:
                with deferred_interrupt(stop) if stop else nullcontext():
                    while waiting and len(running) < threads and not (stop and stop.is_set()):
                        work = functools.partial(answer, waiting.popleft())
                        running.append(work if threads == 1 else pool.submit(work).result)
                    if not running:
                        raise KeyboardInterrupt
                    result = running.popleft()()
                yield result
        finally:
            # The pool waits for its threads, whose answers are no longer wanted.
            if stop:
                stop.set()


def evaluate(
    problem: str | Problem,
    source: Any = None,
    *,
    policy: Policy | FilePath | None = None,
    instances: int | None = None,
    settings: Mapping[str, Any] | None = None,
    rules: Any = None,
    pair: Mode | None = None,
    runs: int = 8,
    report: FilePath | None = None,
    **arguments: Any,
) -> "Comparison | ReplayComparison":
    """Set the policy's single pass beside every rule and the reference, on the same instances.

    Without a `source`, `instances` are generated like the policy's own, from a stream that
    training never draws on; `settings`, as in `{"problem": {"size": 20}}`, changes the generator.
    A `time_limit`, `width` or `iterations` adds the search, with and without the policy.
    Where the rules' ceiling is known, the gap is split over `runs` passes with other tie-breaks.
    """
    kind = problem_of(problem)
    effort, options = _effort(arguments)
    loaded, chosen = policy_of(kind, policy), instances_of(kind, source, options)
    if report:
        require("report", "matplotlib", "jinja2")
        check_writable(Path(report))
    if chosen and (instances is not None or settings):
        raise InputError(
            "--instances and --set shape generated instances; they do not apply to files"
        )
    if not 1 <= runs <= MAX_RUNS:
        raise InputError(f"--runs lies between 1 and {MAX_RUNS:,}")
    origin = "the given data" if chosen else "the generator"
    agent, names = loaded.agent(kind), rules_of(kind, rules)
    known = baselines_of(kind, agent.settings, names)
    chosen = chosen or _generated(
        kind, agent.settings, instances, builtin(settings or {}), effort.seed
    )

    player = player_of(kind, loaded, pair)
    from stowline.evaluation.compare import CompareOptions, compare
    from stowline.thesis.sections import thesis_sections

    compare_options = CompareOptions(
        source=origin,
        rules=known,
        solve_options=effort,
        with_ablation=bool(report or names),
        extra_sections=functools.partial(thesis_sections, player=player, runs=runs),
    )
    comparison = compare(player, chosen, compare_options)
    if report:
        write_atomic(Path(report), comparison.to_html())
    return comparison


def generate(
    problem: str | Problem,
    instances: int = 1,
    *,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> list[Instance]:
    """The instances that `evaluate` generates for the shipped policy."""
    kind = problem_of(problem)
    return _generated(
        kind,
        default_settings(kind),
        instances,
        builtin(settings or {}),
        _effort({"seed": seed})[0].seed,
    )


def _generated(
    problem: Problem, settings: Any, count: int | None, changes: Mapping[str, Any], seed: int
) -> list[Instance]:
    count = problem.evaluator.test_instances if count is None else count
    if not 1 <= count <= MAX_GENERATED:
        raise InputError(f"--instances lies between 1 and {MAX_GENERATED:,}")
    if set(changes) - {"problem"}:
        raise InputError("only the generator can be set here, as in --set problem.NAME=VALUE")
    values = merge({"problem": plain(settings)}, changes)["problem"]
    return problem.simulator.generate(
        parse(problem.simulator.settings_type, values), count, stream(seed, "test")
    )


def _effort(arguments: Mapping[str, Any]) -> tuple[SolveOptions, dict[str, Any]]:
    """The keywords that say how much work to spend, and the rest, which are the problem's."""
    ours = {key: it for key, it in arguments.items() if key in SolveOptions.__struct_fields__}
    return parse(SolveOptions, given(**ours)), {
        k: it for k, it in arguments.items() if k not in ours
    }
