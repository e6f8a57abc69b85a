"""From what a caller passes (names, paths, arrays, frames) to problems, instances and policies."""

import functools
from collections.abc import Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np

from stowline import problems
from stowline.core import user_rules
from stowline.core.env import Agent
from stowline.core.errors import InputError
from stowline.core.problem import Problem
from stowline.core.results import Instance
from stowline.core.settings import parse
from stowline.policy.file import Policy
from stowline.solving.with_rules import baselines
from stowline.thesis.presets import add_presets

FilePath = str | PathLike


def problem_of(problem: str | Problem) -> Problem:
    """Return the given or named problem, with any presets that the thesis has for it."""
    if not isinstance(problem, Problem):
        problem = problems.get(problem)
    add_presets(problem)
    return problem


def instances_of(problem: Problem, source: Any, options: Mapping[str, Any]) -> list[Instance]:
    """`source` is a path, an array, a data frame, an instance, or a list of those."""
    if source is None:
        if options:
            raise InputError(f"{', '.join(options)} only applies to files, and none was given")
        return []
    settings = parse(problem.reader.options_type, builtin(options))
    instances = problem.reader.read_all(
        source
        if isinstance(source, list | tuple) and problem.reader.is_collection(source)
        else [source],
        settings,
    )
    if not instances:
        raise InputError("the list of instances is empty")
    return instances


def policy_of(problem: Problem, policy: Policy | FilePath | None) -> Policy:
    """Return the given policy, or else the shipped one, fitted to the problem's features."""
    if policy is None:
        return _shipped(problem)
    if isinstance(policy, Policy):
        return policy.for_problem(problem)
    return Policy.load(policy).for_problem(problem, policy)


def rules_of(problem: Problem, rules: Any) -> tuple[str, ...]:
    """The names of this problem's own rules, in a Python file, a rule, or a list of those."""
    if rules is None:
        return ()
    loaded = []
    for item in rules if isinstance(rules, list | tuple) else [rules]:
        loaded += [item] if isinstance(item, user_rules.UserRule) else user_rules.load(Path(item))
    if not (names := tuple(dict.fromkeys(it.name for it in loaded if it.problem == problem.name))):
        raise InputError(f'--rules holds no function marked @stowline.rule("{problem.name}")')
    for name in set(names) & {*problem.rules.built_in, "policy", problem.evaluator.reference_name}:
        raise InputError(f"the name {name!r} is taken; give your rule another")
    return names


def default_settings(problem: Problem) -> Any:
    """Of the shipped policy, if there is one."""
    if problem.policies.shipped:
        return policy_of(problem, None).agent(problem).settings
    return parse(
        problem.simulator.settings_type, problem.policies.presets["default"].get("problem", {})
    )


def baselines_of(problem: Problem, settings: Any, names: tuple[str, ...] = ()) -> dict[str, Agent]:
    return {**problem.rules.baselines(settings), **baselines(problem, settings, names)}


def builtin(value: Any) -> Any:
    """Paths and NumPy values as the plain ones that settings are made of."""
    if isinstance(value, Mapping):
        return {key: builtin(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [builtin(item) for item in value]
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return fspath(value) if isinstance(value, PathLike) else value


def given(**values: Any) -> dict[str, Any]:
    """The arguments that were not left out."""
    return {key: builtin(value) for key, value in values.items() if value is not None}


@functools.cache
def _shipped(problem: Problem) -> Policy:
    if not problem.policies.shipped:
        raise InputError(f"{problem.name} ships no policy; train one, and give --policy")
    return Policy.load(problem.policies.shipped).for_problem(problem)
