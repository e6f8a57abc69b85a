"""The Python API for training. PyTorch is imported only once the arguments have been read."""

import json
import shlex
import time
from collections.abc import Callable, Iterator, Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stowline.api.inputs import (
    FilePath,
    OwnRules,
    given_policy,
    instances_of,
    load_rules,
    policy_of,
    problem_of,
    require_single_pass,
    to_builtins,
    unused_input,
    without_none,
)
from stowline.core.errors import InputError, require
from stowline.core.problem import Problem
from stowline.core.results import Instance
from stowline.core.settings import merge, parse
from stowline.io.toml import read_toml
from stowline.policy.file import FILE_NAME, Policy
from stowline.solving.with_rules import LEADER_PRIOR

if TYPE_CHECKING:
    from stowline.training.start import Request

BUDGET_FLAGS = ("minutes", "steps", "episodes")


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
    rules: OwnRules | None = None,
    start_from: str | None = None,
    resume: bool = False,
    device: str = "cpu",
    quiet: bool = False,
    callback: Callable[[Mapping[str, float]], bool | None] | None = None,
    started: float | None = None,
    **options: Any,
) -> Policy:
    """Train a policy with PPO, and return the best one that was found.

    Args:
        problem: This is a problem, or its name.
        source: Training uses these files or data, or else the problem's generator.
        out: The checkpoints, the metrics and the policy go into this folder.
        minutes: The whole call may take this long. With no budget at all, it takes two minutes.
        steps: The whole run may take this many steps.
        episodes: The whole run may play this many episodes.
        preset: The settings start from the preset of this name.
        config: The settings in this TOML file are laid over the preset.
        settings: These are laid over both, as in `{"ppo": {"epochs": 2}}`.
        seed: This seeds the run.
        init: Training starts from this policy's weights.
        part: This part of the policy is trained, by default the one that makes the single pass.
        rules: Your own rules propose beside the built-in ones: a Python file, a rule, or a list.
        start_from: Training begins at the level of the own rule of this name.
        resume: If true, the run in `out` goes on.
        device: This is "cpu", "cuda" or "cuda:N".
        quiet: If true, no progress is shown.
        callback: This gets each evaluation's metrics, and ends the run by returning True.
        started: The minutes count from this `time.perf_counter()`, by default from the call.
        **options: These are the problem's options for reading, such as `start` or `capacity`.
    """
    started = time.perf_counter() if started is None else started
    problem = problem_of(problem)
    if part is not None and part not in problem.solver.parts:
        parts = ", ".join(problem.solver.parts)
        raise InputError(f"a {problem.name} policy has no part {part!r}; it has {parts}")
    flags = without_none(out=out, minutes=minutes, steps=steps, episodes=episodes, preset=preset)
    flags |= without_none(config=config, seed=seed, init=init, part=part, resume=resume or None)
    flags |= without_none(device=device, rules=_rules_flag(rules), start_from=start_from)
    request = _request("train", problem, source, flags, settings, options)
    request = _with_own_rules(request, load_rules(problem, rules), start_from)
    if init is not None:
        request = request._replace(start=policy_of(problem, init))
    from stowline.training import start

    return start.train(request._replace(started=started), quiet, callback)


def specialise(
    problem: str | Problem,
    source: Any = None,
    *,
    out: FilePath,
    policy: Policy | FilePath | None = None,
    screen: int | None = None,
    share: float | None = None,
    fresh: bool = False,
    rules: OwnRules | None = None,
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

    Args:
        problem: This is a problem, or its name.
        source: The hard instances are sought in these files or data, or else in generated ones.
        out: The runs and the policy go into this folder.
        policy: This is the first policy, by default the shipped one.
        screen: This many generated instances are looked through.
        share: Every failure is kept, and at most this share of the instances besides (0.1).
        fresh: If true, the specialist starts from random weights instead of the first policy's.
        rules: These are the own rules that the first policy needs.
        minutes: The specialist may train for this long. With no budget at all, it gets two minutes.
        steps: The specialist may train for this many steps.
        episodes: The specialist may train for this many episodes.
        config: This TOML file holds the specialist's settings.
        settings: These are laid over that file, as in `{"ppo": {"epochs": 2}}`.
        seed: This seeds the run.
        resume: If true, the run in `out` goes on.
        device: This is "cpu", "cuda" or "cuda:N".
        quiet: If true, no progress is shown.
        **options: These are the problem's options for reading, such as `start` or `capacity`.
    """
    problem = problem_of(problem)
    if problem.policies.is_priced:
        raise InputError(f"{problem.name} has no specialists; train on your hard cases with --init")
    load_rules(problem, rules)
    mining_flags = without_none(screen=screen, share=share, fresh=fresh or None)
    flags = without_none(out=out, policy=policy, **mining_flags)
    flags |= without_none(minutes=minutes, steps=steps, episodes=episodes, config=config, seed=seed)
    flags |= without_none(resume=resume or None, device=device)
    request = _request("specialise", problem, source, flags, settings, options)
    from stowline.thesis import specialists

    screened = specialists.SCREENED.get(problem.name, specialists.USUALLY_SCREENED)
    mining = parse(specialists.Mining, {"screen": screened} | mining_flags)
    request = request._replace(start=policy_of(problem, policy))
    return specialists.specialise(request, mining, quiet)


def _request(
    command: str,
    problem: Problem,
    source: Any,
    flags: Mapping[str, Any],
    settings: Mapping[str, Any] | None,
    options: Mapping[str, Any],
) -> "Request":
    """Return the request for a run. `flags` holds the keyword arguments that the caller gave."""
    instances = _instances(problem, source, flags, options)
    require_single_pass(problem, instances, "training")
    overrides = to_builtins(settings or {})
    from_file = read_toml(Path(flags["config"])) if "config" in flags else {}
    budget = {name: flags[name] for name in BUDGET_FLAGS if name in flags}
    from_flags = without_none(
        preset=flags.get("preset"), seed=flags.get("seed"), budget=budget or None
    )
    all_flags = {**flags, **without_none(**options)}

    require("train", "torch", "tensorboard", "filelock", "tomli_w")
    from stowline.training.start import Request

    return Request(
        problem=problem,
        out=Path(flags["out"]),
        command=_command_line(f"{command} {problem.name}", source, all_flags, overrides),
        settings=merge(from_file, overrides) | from_flags,
        instances=instances,
        part=flags.get("part"),
        resume="resume" in flags,
        device=flags["device"],
    )


def _instances(
    problem: Problem, source: Any, flags: Mapping[str, Any], options: Mapping[str, Any]
) -> list[Instance]:
    """Return the instances, read as the run that is resumed or the first policy needs them."""
    out = Path(flags["out"])
    if "resume" not in flags or not (out / FILE_NAME).is_file():
        start = given_policy(problem, flags.get("init", flags.get("policy")))
        return instances_of(problem, source, options, start)
    resumed = policy_of(problem, out)
    instances = instances_of(problem, source, options, resumed)
    if unused := unused_input(problem, instances, resumed):
        raise InputError(f"{unused}; start one with --init", out)
    return instances


def _with_own_rules(request: "Request", names: tuple[str, ...], leader: str | None) -> "Request":
    """Return the request with settings that make these rules propose, and start from `leader`."""
    if not names and not leader:
        return request
    problem = request.problem
    main_part = problem.solver.parts[0]
    if request.part not in (None, main_part):
        raise InputError(f"own rules propose to the {main_part} only")
    # A standard rule that training starts from must propose, just as an own rule does.
    standard = [rule.name for rule in problem.rules.standard if rule.name == leader]
    settings: dict[str, Any] = {"problem": {"own": [*names, *standard]}}
    if leader:
        settings["problem"]["leader"] = leader
    if leader and not problem.policies.is_priced:  # A pricer always starts from its first feature.
        settings["network"] = {"prior": LEADER_PRIOR}
    if "own-rules" in problem.policies.presets:
        settings["preset"] = "own-rules"
    return request._replace(settings=merge(settings, request.settings))


def _rules_flag(rules: OwnRules | None) -> FilePath | None:
    """Return how `rules` appears on a command line, where only a file has a name."""
    return rules if rules is None or isinstance(rules, str | PathLike) else "<rules>"


def _command_line(
    command: str, source: Any, flags: Mapping[str, Any], settings: Mapping[str, Any]
) -> str:
    """Return the command line that does what this call does, for the policy file's record."""
    words = _source_words(source)
    for name, value in flags.items():
        if name == "device" and value == "cpu":
            continue
        words.append(f"--{name.replace('_', '-')}")
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            words.append(",".join(value))
        elif value is not True:
            words.append(str(value))
    for assignment in _assignments(settings):
        words += ["--set", assignment]
    return f"stowline {command} {shlex.join(words)}"


def _source_words(source: Any) -> list[str]:
    """Return each path in `source` once. One placeholder stands for all data in memory."""
    if source is None:
        return []
    items = source if isinstance(source, list | tuple) else [source]
    words = [fspath(item) if isinstance(item, str | PathLike) else "<data>" for item in items]
    return list(dict.fromkeys(words))


def _assignments(settings: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """Yield nested settings in the form that `--set` takes, such as `ppo.epochs=2`."""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _assignments(value, f"{prefix}{key}.")
        else:
            text = value if isinstance(value, str) else json.dumps(value)
            yield f"{prefix}{key}={text}"
