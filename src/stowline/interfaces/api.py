"""The Python API for reading, solving and evaluating. Each mirrors the command of its name.

A `source` is a path, an array, a data frame, an instance, or a list of those. Extra keywords are
the problem's options, such as `start` or `scenarios`. Bad input raises `InputError`.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stowline.core.errors import InputError, require
from stowline.core.files import check_writable, write_atomic
from stowline.core.problem import Decoder, Instance, Problem, Result
from stowline.core.replay import ReplayProblem
from stowline.core.rng import stream
from stowline.core.settings import merge, parse, plain
from stowline.interfaces.inputs import FilePath, builtin, given, instances_of, policy_of, problem_of
from stowline.policy import solving
from stowline.policy.file import Policy
from stowline.policy.pair import Mode, Pair

if TYPE_CHECKING:
    from stowline.reporting.comparison import Comparison
    from stowline.reporting.replay import ReplayComparison

MAX_GENERATED = 1_000_000
MAX_RUNS = 10_000


def read(problem: str | Problem, source: Any, **options: Any) -> list[Instance]:
    """The instances in `source`, validated."""
    return instances_of(problem_of(problem), source, options)


def solve(problem: str | Problem, source: Any, **arguments: Any) -> Result:
    """Solve one instance. It takes the arguments of `solve_all`."""
    options = {
        key: arguments.pop(key)
        for key in problem_of(problem).options_type.__struct_fields__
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
    time_limit: float | None = None,
    decode: Decoder | None = None,
    width: int | None = None,
    pair: Mode | None = None,
    seed: int = 0,
    **options: Any,
) -> Iterator[Result]:
    """A checked result for each instance, in order, as soon as it is found.

    With no `policy` or `rule`, the shipped policy runs. `time_limit=0` is its single pass. Without
    a limit, the problem's best method gets about a second. `decode` forces sampling or a beam, and
    `width` gives it a fixed amount of work, which repeats exactly for a `seed`. A policy with a
    specialist runs "both" members, or lets its selector "select" one, as `pair` says.
    """
    kind = problem_of(problem)
    effort = _effort(time_limit, decode, width, seed)
    instances = instances_of(kind, source, options)
    if rule is not None:
        if policy is not None:
            raise InputError("give a policy or a rule, not both")
        return (solving.with_rule(kind, instance, rule, effort) for instance in instances)
    loaded = policy_of(kind, policy)
    agents = {part: loaded.agent(kind, part) for part in kind.parts}
    team = Pair.of(kind, loaded, pair)
    return (solving.with_policy(kind, instance, agents, team, effort) for instance in instances)


def evaluate(
    problem: str | Problem,
    source: Any = None,
    *,
    policy: Policy | FilePath | None = None,
    instances: int | None = None,
    settings: Mapping[str, Any] | None = None,
    time_limit: float | None = None,
    decode: Decoder | None = None,
    width: int | None = None,
    pair: Mode | None = None,
    seed: int = 0,
    runs: int = 8,
    report: FilePath | None = None,
    **options: Any,
) -> "Comparison | ReplayComparison":
    """Set the policy's single pass beside every rule and the reference, on the same instances.

    Without a `source`, `instances` are generated like the policy's own, from a stream that
    training never draws on; `settings`, as in `{"problem": {"size": 20}}`, changes the generator.
    A `time_limit` or a `width` adds a search, guided once by the policy and once by the best rule.
    Where the rules' ceiling is known, the gap is split over `runs` passes with other tie-breaks.
    """
    kind = problem_of(problem)
    effort = _effort(time_limit, decode, width, seed)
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
    chosen = chosen or _generated(kind, loaded, instances, builtin(settings or {}), seed)

    team = Pair.of(kind, loaded, pair)
    if isinstance(kind, ReplayProblem):
        from stowline.reporting import replay, replay_report

        if effort.asks_for_search:
            raise InputError(f"{kind.name} is decided online: there is no search to compare")
        replays = replay.compare_replays(kind, loaded, chosen, origin, effort.seed, team)
        if report:
            write_atomic(Path(report), replay_report.html(replays))
        return replays

    from stowline.reporting.comparison import compare

    comparison = compare(kind, loaded, chosen, origin, effort, team, runs)
    if report:
        from stowline.reporting.report import html

        write_atomic(Path(report), html(comparison))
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
        policy_of(kind, None),
        instances,
        builtin(settings or {}),
        _effort(None, None, None, seed).seed,
    )


def _generated(
    problem: Problem, policy: Policy, count: int | None, changes: Mapping[str, Any], seed: int
) -> list[Instance]:
    count = problem.test_instances if count is None else count
    if not 1 <= count <= MAX_GENERATED:
        raise InputError(f"--instances lies between 1 and {MAX_GENERATED:,}")
    if set(changes) - {"problem"}:
        raise InputError("only the generator can be set here, as in --set problem.NAME=VALUE")
    values = merge({"problem": plain(policy.agent(problem).settings)}, changes)["problem"]
    return problem.generate(parse(problem.settings_type, values), count, stream(seed, "test"))


def _effort(
    time_limit: float | None, decode: str | None, width: int | None, seed: int
) -> solving.Effort:
    return parse(
        solving.Effort, given(time_limit=time_limit, decode=decode, width=width, seed=seed)
    )
