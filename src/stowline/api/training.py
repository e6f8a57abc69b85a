"""The Python API for training. Each function mirrors the command of the same name."""

import json
import shlex
from collections.abc import Callable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stowline.api.inputs import (
    FilePath,
    builtin,
    given,
    instances_of,
    policy_of,
    problem_of,
    rules_of,
)
from stowline.core.errors import InputError, require
from stowline.core.problem import Problem
from stowline.core.settings import merge, parse
from stowline.io.toml import read_toml
from stowline.policy.file import Policy
from stowline.solving.with_rules import LEADER_PRIOR

if TYPE_CHECKING:
    from stowline.training.start import Request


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
    rules: Any = None,
    start_from: str | None = None,
    resume: bool = False,
    device: str = "cpu",
    quiet: bool = False,
    callback: Callable[[Mapping[str, float]], bool | None] | None = None,
    **options: Any,
) -> Policy:
    """Train on `source`, or on the problem's generator, and return the best policy found.

    Settings are laid over each other: the `preset`, the TOML file `config`, then `settings`, as
    in `{"ppo": {"envs": 64}}`. `init` starts from a policy's weights. `callback` gets each
    evaluation's metrics, and ends the run by returning True. Your own `rules` propose beside the
    built-in ones, and training may `start_from` one of them.
    """
    kind = problem_of(problem)
    if part is not None and part not in kind.solver.parts:
        raise InputError(
            f"a {kind.name} policy has no part {part!r}; it has {', '.join(kind.solver.parts)}"
        )
    flags = given(minutes=minutes, steps=steps, episodes=episodes, preset=preset, config=config)
    flags |= given(seed=seed, init=init, part=part, resume=resume or None, device=device)
    is_path = isinstance(rules, str | PathLike)
    flags |= given(rules=rules if is_path else rules and "<rules>", start_from=start_from)
    request = _request("train", kind, source, out, flags, settings, options)
    from stowline.training import start

    if (names := rules_of(kind, rules)) or start_from:
        if part not in (None, kind.solver.parts[0]):
            raise InputError(f"own rules propose to the {kind.solver.parts[0]} only")
        request = request._replace(settings=merge(_own(kind, names, start_from), request.settings))

    return start.train(
        request._replace(start=None if init is None else policy_of(kind, init)), quiet, callback
    )


def specialise(
    problem: str | Problem,
    source: Any = None,
    *,
    out: FilePath,
    policy: Policy | FilePath | None = None,
    screen: int | None = None,
    share: float | None = None,
    fresh: bool = False,
    rules: Any = None,
    minutes: float | None = None,
    steps: int | None = None,
    episodes: int | None = None,
    config: FilePath | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    resume: bool = False,
    device: str = "cpu",
    quiet: bool = False,
    **options: Any,
) -> Policy:
    """Train a second policy on what `policy` does worst, and return the two as one policy.

    It looks through `source`, or `screen` generated instances, and keeps every failure and at
    most a `share` of the instances besides. The budget and settings are the specialist's, which
    starts from `policy`'s weights unless it is `fresh`.
    """
    kind = problem_of(problem)
    rules_of(kind, rules)
    mining = given(screen=screen, share=share, fresh=fresh or None)
    flags = given(policy=policy, **mining, minutes=minutes, steps=steps, episodes=episodes)
    flags |= given(config=config, seed=seed, resume=resume or None, device=device)
    request = _request("specialise", kind, source, out, flags, settings, options)
    from stowline.thesis import specialists

    screened = specialists.SCREENED.get(kind.name, specialists.USUALLY_SCREENED)
    checked = parse(specialists.Mining, {"screen": screened} | mining)
    return specialists.specialise(request._replace(start=policy_of(kind, policy)), checked, quiet)


def _own(problem: Problem, names: tuple[str, ...], leader: str | None) -> dict[str, Any]:
    standard = [it.name for it in problem.rules.standard if it.name == leader]
    settings: dict[str, Any] = {"problem": {"own": [*names, *standard]}}
    if leader:
        settings = merge(
            settings, {"problem": {"leader": leader}, "network": {"prior": LEADER_PRIOR}}
        )
    return settings | ({"preset": "own-rules"} if "own-rules" in problem.policies.presets else {})


def _request(
    command: str,
    problem: Problem,
    source: Any,
    out: FilePath,
    flags: dict[str, Any],
    settings: Mapping[str, Any] | None,
    options: Mapping[str, Any],
) -> "Request":
    instances, settings = instances_of(problem, source, options), builtin(settings or {})
    budget = {key: flags[key] for key in ("minutes", "steps", "episodes") if key in flags}
    layers = merge(read_toml(Path(flags["config"])) if "config" in flags else {}, settings or {})
    layers |= given(preset=flags.get("preset"), seed=flags.get("seed"), budget=budget or None)
    shown = given(out=out) | {k: v for k, v in flags.items() if (k, v) != ("device", "cpu")}
    typed = _command(f"{command} {problem.name}", source, shown | given(**options), settings or {})

    require("train", "torch", "tensorboard", "filelock", "tomli_w")
    from stowline.training.start import Request

    resume, device = "resume" in flags, flags["device"]
    return Request(
        problem, Path(out), typed, layers, instances, flags.get("part"), None, resume, device
    )


def _command(name: str, source: Any, flags: Mapping[str, Any], settings: Mapping[str, Any]) -> str:
    """The command line that does what this call does, for the policy file's record."""
    sources = [] if source is None else source if isinstance(source, list | tuple) else [source]
    words = [
        *dict.fromkeys(builtin(s) if isinstance(s, str | PathLike) else "<data>" for s in sources)
    ]
    for key, value in flags.items():
        words += [f"--{key.replace('_', '-')}"] + ([] if value is True else [str(value)])
    for assignment in _assignments(settings):
        words += ["--set", assignment]
    return f"stowline {name} {shlex.join(words)}"


def _assignments(settings: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _assignments(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}={value if isinstance(value, str) else json.dumps(value)}"
