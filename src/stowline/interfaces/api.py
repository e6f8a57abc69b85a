"""The Python API. Each function mirrors the command of the same name.

A `source` is a path, an array, a data frame, an instance, or a list of those. Extra keywords are
the problem's options, such as `start` or `scenarios`. Bad input raises `InputError`.
"""

import json
import shlex
from collections.abc import Callable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stowline.core.errors import InputError, require
from stowline.core.files import check_writable, write_atomic
from stowline.core.problem import Decoder, Instance, Problem, Result
from stowline.core.rng import stream
from stowline.core.settings import merge, parse, plain, read_toml
from stowline.interfaces.inputs import FilePath, builtin, instances_of, policy_of, problem_of
from stowline.policy import solving
from stowline.policy.file import Policy

if TYPE_CHECKING:
    from stowline.reporting.comparison import Comparison

MAX_GENERATED = 1_000_000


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
    seed: int = 0,
    **options: Any,
) -> Iterator[Result]:
    """A checked result for each instance, in order, as soon as it is found.

    With no `policy` or `rule`, the shipped policy runs. `time_limit=0` is its single pass. Without
    a limit, the problem's best method gets about a second. `decode` forces sampling or a beam, and
    `width` gives it a fixed amount of work, which repeats exactly for a `seed`.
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
    return (solving.with_policy(kind, instance, agents, effort) for instance in instances)


def train(
    problem: str | Problem,
    source: Any = None,
    *,
    out: FilePath,
    minutes: float | None = None,
    steps: int | None = None,
    episodes: int | None = None,
    preset: str | None = None,
    config: FilePath | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    init: Policy | FilePath | None = None,
    part: str | None = None,
    resume: bool = False,
    device: str = "cpu",
    quiet: bool = False,
    callback: Callable[[Mapping[str, float]], bool | None] | None = None,
    **options: Any,
) -> Policy:
    """Train on `source`, or on the problem's generator, and return the best policy found.

    Settings are laid over each other: the `preset`, the TOML file `config`, then `settings`, as
    in `{"ppo": {"envs": 64}}`. `init` starts from a policy's weights. `callback` gets each
    evaluation's metrics, and ends the run by returning True.
    """
    kind = problem_of(problem)
    if part is not None and part not in kind.parts:
        raise InputError(
            f"a {kind.name} policy has no part {part!r}; it has {', '.join(kind.parts)}"
        )
    instances = instances_of(kind, source, options)
    start = None if init is None else policy_of(kind, init)
    budget = _given(minutes=minutes, steps=steps, episodes=episodes)
    layers = merge(read_toml(Path(config)) if config else {}, builtin(settings or {}))
    layers |= _given(preset=preset, seed=seed, budget=budget or None)
    flags = _given(out=out, **budget, preset=preset, config=config, seed=seed, init=init, part=part)
    flags |= _given(device=None if device == "cpu" else device, resume=resume or None, **options)
    command = _command(f"train {kind.name}", source, flags, builtin(settings or {}))

    require("train", "torch", "tensorboard", "filelock", "tomli_w")
    from stowline.learning import start as learning

    request = learning.Request(
        kind, Path(out), command, layers, instances, part, start, resume, device
    )
    return learning.train(request, quiet, callback)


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
    seed: int = 0,
    report: FilePath | None = None,
    **options: Any,
) -> "Comparison":
    """Set the policy's single pass beside every rule and the reference, on the same instances.

    Without a `source`, `instances` are generated like the policy's own, from a stream that
    training never draws on; `settings`, as in `{"problem": {"size": 20}}`, changes the generator.
    A `time_limit` or a `width` adds a search, guided once by the policy and once by the best rule.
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
    origin = "the given data" if chosen else "the generator"
    chosen = chosen or _generated(kind, loaded, instances, builtin(settings or {}), seed)

    from stowline.reporting.comparison import compare

    comparison = compare(kind, loaded, chosen, origin, effort)
    if report:
        from stowline.reporting.report import html

        write_atomic(Path(report), html(comparison))
    return comparison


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
        solving.Effort, _given(time_limit=time_limit, decode=decode, width=width, seed=seed)
    )


def _given(**values: Any) -> dict[str, Any]:
    return {key: builtin(value) for key, value in values.items() if value is not None}


def _command(name: str, source: Any, flags: Mapping[str, Any], settings: Mapping[str, Any]) -> str:
    """The command line that does what this call does, for the policy file's record."""
    sources = [] if source is None else source if isinstance(source, list | tuple) else [source]
    words = [
        *dict.fromkeys(builtin(s) if isinstance(s, str | PathLike) else "<data>" for s in sources)
    ]
    for key, value in flags.items():
        words += [f"--{key}"] + ([] if value is True else [str(value)])
    for assignment in _assignments(settings):
        words += ["--set", assignment]
    return f"stowline {name} {shlex.join(words)}"


def _assignments(settings: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _assignments(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}={value if isinstance(value, str) else json.dumps(value)}"
