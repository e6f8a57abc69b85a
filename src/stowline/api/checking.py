"""The Python API for testing that a problem keeps the protocol."""

from collections.abc import Mapping
from typing import Any

from stowline.adapters.conformance import check_promises
from stowline.api.inputs import baselines_of, problem_of
from stowline.core.problem import Problem
from stowline.core.settings import parse


def check(problem: str | Problem, settings: Mapping[str, Any] | None = None) -> list[str]:
    """Return the promises that the problem keeps. The first broken one raises a `StowlineError`.

    Args:
        problem: This is a problem, or its name.
        settings: These change the generator, as in `{"problem": {"size": 5}}`.
    """
    problem = problem_of(problem)
    env_settings = parse(problem.simulator.settings_type, (settings or {}).get("problem", {}))
    return check_promises(problem, env_settings, baselines_of(problem, env_settings))
