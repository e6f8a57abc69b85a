"""The Python API for comparing a policy with the rules, and for generating test instances."""

import functools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from stowline.api.inputs import (
    FilePath,
    OwnRules,
    PairMode,
    baselines_of,
    instances_of,
    load_rules,
    player_of,
    policy_of,
    problem_of,
    require_single_pass,
    solve_options_of,
    time_limit_of,
    to_builtins,
)
from stowline.core.errors import InputError, require
from stowline.core.problem import Problem
from stowline.core.results import Instance
from stowline.core.rng import stream
from stowline.core.settings import merge, parse, plain
from stowline.core.solver import Decoder
from stowline.io.files import check_writable, write_atomic
from stowline.policy.file import Policy
from stowline.solving.options import SteeringName
from stowline.solving.players import PolicyPlayer

if TYPE_CHECKING:
    from stowline.evaluation.comparison import Comparison
    from stowline.evaluation.replay import ReplayComparison

MAX_GENERATED = 1_000_000
MAX_RUNS = 10_000


class _TestSet(NamedTuple):
    instances: Sequence[Instance]
    origin: str  # The comparison's title says where the instances came from in these words.


def evaluate(
    problem: str | Problem,
    source: Any = None,
    *,
    policy: Policy | FilePath | None = None,
    instances: int | None = None,
    settings: Mapping[str, Any] | None = None,
    rules: OwnRules | None = None,
    pair: PairMode | None = None,
    runs: int = 8,
    seeds: int | None = None,
    fleet_sizes: Sequence[int] | str | None = None,
    move_minutes: float | None = None,
    move_cost: float | None = None,
    currency: str | None = None,
    report: FilePath | None = None,
    time_limit: float | None = None,
    step_ms: float | None = None,
    decode: Decoder | None = None,
    width: int | None = None,
    iterations: int | None = None,
    steering: SteeringName | None = None,
    workers: int = 1,
    seed: int = 0,
    quiet: bool = False,
    **options: Any,
) -> "Comparison | ReplayComparison":
    """Set the policy's single pass beside every rule and the reference, on the same instances.

    Args:
        problem: This is a problem, or its name.
        source: This is a path, an array, a data frame, an instance, or a list of those. Without
            it, instances are generated like the policy's own, from a stream that training never
            draws on.
        policy: This policy, policy file or run's folder takes the place of the shipped policy.
        instances: This many instances are generated. The default depends on the problem.
        settings: These change the generator, as in `{"problem": {"size": 20}}`.
        rules: Your own rules join the comparison: a Python file, a rule, or a list of those.
        pair: A policy with a specialist runs "both" members, or lets its selector "select" one.
        runs: Where the rules' ceiling is known, the gap is split over this many passes with
            different tie-breaks.
        seeds: Where robots are compared on a single instance, it is played with this many seeds.
        fleet_sizes: This adds the throughput of so many robots, as in `[100, 200]` or "100,200".
            With "auto", the numbers are chosen around the instance's own.
        move_minutes: A yard's verdict counts each move that is saved as so many minutes of crane
            time. Without it, the verdict assumes 2 and says so.
        move_cost: A yard's verdict also gives the saving in money, at this cost for one move.
        currency: This text, such as "EUR", stands after each amount of money.
        report: A self-contained HTML page is written to this path.
        time_limit: This adds a search of so many seconds an instance, with and without the policy.
        step_ms: Where every step is a search, this is its time limit in milliseconds.
        decode: This makes that search sampling or a beam.
        width: This adds sampling or a beam of a fixed width, which repeats exactly for a seed.
        iterations: This adds a local search of a fixed length, which also repeats exactly.
        steering: This chooses the operators of the local search.
        workers: A search uses this many cores.
        seed: This seeds the generated instances and all other random draws.
        quiet: If true, the replays of an online problem show no progress bar on a terminal.
        **options: These are the problem's options for reading, such as `start` or `capacity`.
    """
    # This is slow to import, and no other command needs it.
    from stowline.evaluation.replay_saving import MoveRates

    problem = problem_of(problem)
    time_limit = time_limit_of(problem, time_limit, step_ms)
    solve_options = solve_options_of(
        time_limit=time_limit, decode=decode, width=width, iterations=iterations,
        steering=steering, workers=workers, seed=seed,
    )  # fmt: skip
    if report:
        require("report", "matplotlib", "jinja2")
        check_writable(Path(report))
    if not 1 <= runs <= MAX_RUNS:
        raise InputError(f"--runs lies between 1 and {MAX_RUNS:,}")
    if seeds is not None and not 1 <= seeds <= MAX_RUNS:
        raise InputError(f"--seeds lies between 1 and {MAX_RUNS:,}")
    sizes = _fleet_sizes(fleet_sizes)
    rates = MoveRates(move_minutes, move_cost, currency)
    own_rules = load_rules(problem, rules)
    player = player_of(problem, policy, pair)
    given = instances_of(problem, source, options, player.policy)
    require_single_pass(problem, given, "evaluate")
    test_set = _test_set(player, given, instances, settings, solve_options.seed)
    comparison = _compare(
        player, test_set, own_rules, runs, solve_options=solve_options, rates=rates,
        with_ablation=bool(report or own_rules), quiet=quiet, seeds=seeds, fleet_sizes=sizes,
    )  # fmt: skip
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
    """Return the instances that `evaluate` generates for the shipped policy.

    Args:
        problem: This is a problem, or its name.
        instances: This many are generated.
        settings: These change the generator, as in `{"problem": {"size": 20}}`.
        seed: The same seed gives the same instances.
    """
    problem = problem_of(problem)
    checked_seed = solve_options_of(seed=seed).seed
    return _generate(problem, _default_settings(problem), instances, settings, checked_seed)


def _fleet_sizes(given: Sequence[int] | str | None) -> Sequence[int] | str:
    """Return the distinct numbers of robots in rising order, or else "auto"."""
    if given is None:
        return ()
    if isinstance(given, str) and given == "auto":
        return given
    words = given.split(",") if isinstance(given, str) else map(str, np.ravel(given))
    texts = [word.strip() for word in words]
    if not all(re.fullmatch("0*[1-9][0-9]{0,8}", text) for text in texts):
        raise InputError("--fleet-sizes takes numbers of robots, as in 100,200,300, or auto")
    return sorted(set(map(int, texts)))


def _test_set(
    player: PolicyPlayer,
    given: Sequence[Instance],
    count: int | None,
    changes: Mapping[str, Any] | None,
    seed: int,
) -> _TestSet:
    """Return the given instances, or else generate some with the policy's own settings."""
    if not given:
        generated = _generate(player.problem, player.agent().settings, count, changes, seed)
        return _TestSet(generated, "the generator")
    if count is not None or changes:
        raise InputError(
            "--instances and --set shape generated instances; they do not apply to files"
        )
    return _TestSet(given, "the given data")


def _compare(
    player: PolicyPlayer, test_set: _TestSet, own_rules: tuple[str, ...], runs: int, **further: Any
) -> "Comparison | ReplayComparison":
    """Return the comparison. The `further` keywords are fields of `CompareOptions`."""
    # These are slow to import, and no other command needs them.
    from stowline.evaluation.compare import CompareOptions, compare
    from stowline.thesis.sections import thesis_sections

    options = CompareOptions(
        source=test_set.origin,
        rules=baselines_of(player.problem, player.agent().settings, own_rules),
        extra_sections=functools.partial(thesis_sections, player=player, runs=runs),
        **further,
    )
    return compare(player, test_set.instances, options)


def _default_settings(problem: Problem) -> Any:
    """Return the generator's settings in the shipped policy, or else in the default preset."""
    if problem.policies.shipped:
        return policy_of(problem, None).agent(problem).settings
    preset = problem.policies.presets["default"]
    return parse(problem.simulator.settings_type, preset.get("problem", {}))


def _generate(
    problem: Problem,
    base_settings: Any,
    count: int | None,
    changes: Mapping[str, Any] | None,
    seed: int,
) -> list[Instance]:
    if count is None:
        count = problem.evaluator.test_instances
    if not 1 <= count <= MAX_GENERATED:
        raise InputError(f"--instances lies between 1 and {MAX_GENERATED:,}")
    if set(changes or {}) - {"problem"}:
        raise InputError("only the generator can be set here, as in --set problem.NAME=VALUE")
    values = merge({"problem": plain(base_settings)}, to_builtins(changes or {}))["problem"]
    settings = parse(problem.simulator.settings_type, values)
    return problem.simulator.generate(settings, count, stream(seed, "test"))
