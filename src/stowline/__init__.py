"""Stowline learns logistics decisions with PPO: rules propose, and a small policy chooses."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stowline.adapters.conformance import check as check
    from stowline.adapters.plain import Decision as Decision, PlainProblem as PlainProblem
    from stowline.adapters.tuning import tune as tune
    from stowline.api.solving import (
        evaluate as evaluate,
        generate as generate,
        read as read,
        solve as solve,
        solve_all as solve_all,
    )
    from stowline.api.training import specialise as specialise, train as train
    from stowline.core.env import (
        Agent as Agent,
        Env as Env,
        EnvSettings as EnvSettings,
        Space as Space,
    )
    from stowline.core.errors import (
        Infeasible as Infeasible,
        InputError as InputError,
        StowlineError as StowlineError,
    )
    from stowline.core.problem import Problem as Problem
    from stowline.core.results import Result as Result, to_frame as to_frame
    from stowline.core.user_rules import rule as rule
    from stowline.policy.file import Policy as Policy
    from stowline.problems.maze.instance import Maze as Maze
    from stowline.problems.relocation.instance import Bay as Bay
    from stowline.problems.vrp.instance import Customers as Customers
    from stowline.problems.yard.advice import Container as Container
    from stowline.problems.yard.live import LiveYard as LiveYard
    from stowline.routing.cities import Cities as Cities

# Imported on first use, so that the command line can answer --help without loading Numba.
_MODULES = {
    "core.env": "Agent Env EnvSettings Space",
    "core.errors": "Infeasible InputError StowlineError",
    "core.user_rules": "rule",
    "adapters.plain": "Decision PlainProblem",
    "core.problem": "Problem",
    "core.results": "Result to_frame",
    "api.solving": "evaluate generate read solve solve_all",
    "adapters.conformance": "check",
    "api.training": "specialise train",
    "adapters.tuning": "tune",
    "policy.file": "Policy",
    "problems.maze.instance": "Maze",
    "problems.relocation.instance": "Bay",
    "routing.cities": "Cities",
    "problems.vrp.instance": "Customers",
    "problems.yard.advice": "Container",
    "problems.yard.live": "LiveYard",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'stowline' has no attribute {name!r}")
    return getattr(importlib.import_module(f"stowline.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
