"""From what a caller passes (names, paths, arrays, frames) to problems, instances and players."""

import functools
from collections.abc import Mapping, Sequence
from numbers import Real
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
from stowline.core.user_rules import UserRule
from stowline.policy.file import Policy
from stowline.solving.options import SolveOptions
from stowline.solving.players import PolicyPlayer
from stowline.solving.with_rules import baselines
from stowline.thesis import pairs
from stowline.thesis.presets import add_presets

FilePath = str | PathLike
OwnRules = FilePath | UserRule | Sequence[FilePath | UserRule]
PairMode = pairs.Mode

MAX_STEP_MS = 1_000_000


def problem_of(problem: str | Problem) -> Problem:
    """Return the given or named problem, with any presets that the thesis has for it."""
    if not isinstance(problem, Problem):
        problem = problems.get(problem)
    if missing := [name for name in Problem.__annotations__ if not hasattr(problem, name)]:
        raise InputError(
            f"{type(problem).__name__} lacks {', '.join(missing)}; "
            'see "Adding a problem" in docs/architecture.md'
        )
    add_presets(problem)
    return problem


def instances_of(
    problem: Problem, source: Any, options: Mapping[str, Any], policy: Policy | None = None
) -> list[Instance]:
    """Return the instances in a path, an array, a data frame, an instance, or a list of those.

    They are read with whatever further input the `policy` was trained with.
    """
    if source is None:
        if options:
            raise InputError(f"{', '.join(options)} only applies to files, and none was given")
        return []
    reader = problem.reader
    reader_options = parse(reader.options_type, to_builtins(options))
    if policy is not None:
        reader_options = reader.for_policy(reader_options, _settings_of(problem, policy))
    is_collection = isinstance(source, list | tuple) and reader.is_collection(source)
    instances = reader.read_all(source if is_collection else [source], reader_options)
    if not instances:
        raise InputError("the list of instances is empty")
    return instances


def require_single_pass(problem: Problem, instances: Sequence[Instance], wanted: str) -> None:
    """Refuse what was `wanted` if any instance is beyond the policy's single pass and the rules."""
    for instance in instances:
        if not problem.solver.has_single_pass(instance):
            cause = f"{instance.name} has constraints that the policy and the rules do not know"
            advice = f"a plain `solve {problem.name}` searches it"
            raise InputError(f"{cause}, so {wanted} does not apply; {advice}")


def unused_input(problem: Problem, instances: Sequence[Instance], policy: Policy | None) -> str:
    """Return a clause about what was read but plays no part with a policy, or else with a rule."""
    return problem.reader.unused(instances[0], _settings_of(problem, policy)) if instances else ""


def policy_of(problem: Problem, policy: Policy | FilePath | None) -> Policy:
    """Return the given policy, or else the shipped one, fitted to the problem's features."""
    if policy is None:
        return _shipped_policy(problem)
    if isinstance(policy, Policy):
        return policy.for_problem(problem)
    return Policy.load(policy).for_problem(problem, policy)


def given_policy(problem: Problem, policy: Policy | FilePath | None) -> Policy | None:
    """Return the given policy as `policy_of` does, or None if there is none."""
    return None if policy is None else policy_of(problem, policy)


def player_of(
    problem: Problem, policy: Policy | FilePath | None, pair: PairMode | None
) -> PolicyPlayer:
    """Return the player of the given or shipped policy. Nothing below this point knows `pair`."""
    return pairs.player_of(problem, policy_of(problem, policy), pair)


def load_rules(problem: Problem, rules: OwnRules | None) -> tuple[str, ...]:
    """Load the user's own rules, and return the names of those that are for this problem."""
    if rules is None:
        return ()
    loaded = []
    items: Sequence[Any] = rules if isinstance(rules, list | tuple) else [rules]
    for item in items:
        loaded += [item] if isinstance(item, UserRule) else user_rules.load(Path(item))
    names = tuple(dict.fromkeys(rule.name for rule in loaded if rule.problem == problem.name))
    if not names:
        raise InputError(f'--rules holds no function marked @stowline.rule("{problem.name}")')
    reserved = {*problem.rules.built_in, "policy", problem.evaluator.reference_name}
    taken = [name for name in names if name in reserved]
    if taken:
        raise InputError(f"the name {taken[0]!r} is taken; give your rule another")
    return names


def baselines_of(
    problem: Problem, settings: Any, own_rules: tuple[str, ...] = ()
) -> dict[str, Agent]:
    """Return the problem's rules and the user's own by name, for a policy with these settings."""
    return {**problem.rules.baselines(settings), **baselines(problem, settings, own_rules)}


def solve_options_of(**values: Any) -> SolveOptions:
    """Return the validated options. One that is None keeps its default."""
    return parse(SolveOptions, without_none(**values))


def time_limit_of(
    problem: Problem, time_limit: float | None, step_ms: float | None
) -> float | None:
    """Return the time limit in seconds, from whichever of the two options was given."""
    if step_ms is None:
        return time_limit
    if time_limit is not None:
        raise InputError("give --step-ms or --time-limit, not both")
    if not problem.solver.timed_step:
        raise InputError(
            f"{problem.name} does not search at every step, so --step-ms does not apply"
        )
    if not (isinstance(step_ms, Real) and 0 <= float(step_ms) <= MAX_STEP_MS):
        raise InputError(f"--step-ms is a number between 0 and {MAX_STEP_MS:,}")
    return step_ms / 1000


def to_builtins(value: Any) -> Any:
    """Return the value with its paths and NumPy values as the plain ones that settings hold."""
    if isinstance(value, Mapping):
        return {key: to_builtins(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_builtins(item) for item in value]
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return fspath(value) if isinstance(value, PathLike) else value


def without_none(**values: Any) -> dict[str, Any]:
    """Return the arguments that are not None, as plain values."""
    return {key: to_builtins(value) for key, value in values.items() if value is not None}


def _settings_of(problem: Problem, policy: Policy | None) -> Any:
    """Return the settings of the policy's main part, or else the problem's defaults."""
    main_part = problem.solver.parts[0]
    if policy is None or main_part not in policy.parts:
        return parse(problem.simulator.settings_type, {})
    return policy.agent(problem, main_part).settings


@functools.cache
def _shipped_policy(problem: Problem) -> Policy:
    if not problem.policies.shipped:
        raise InputError(f"{problem.name} ships no policy; train one, and give --policy")
    return Policy.load(problem.policies.shipped).for_problem(problem)
