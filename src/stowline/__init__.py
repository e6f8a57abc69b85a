"""Stowline learns logistics decisions with PPO: rules propose, and a small policy chooses."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stowline.core.errors import InputError, StowlineError
    from stowline.core.problem import Result
    from stowline.interfaces.api import evaluate, generate, read, solve, solve_all
    from stowline.interfaces.training import specialise, train
    from stowline.policy.file import Policy
    from stowline.problems.maze.instance import Maze
    from stowline.problems.relocation.instance import Bay
    from stowline.problems.tsp.instance import Cities
    from stowline.problems.vrp.instance import Customers
    from stowline.problems.yard.live import Container, LiveYard

__all__ = [
    "Bay",
    "Cities",
    "Container",
    "Customers",
    "InputError",
    "LiveYard",
    "Maze",
    "Policy",
    "Result",
    "StowlineError",
    "evaluate",
    "generate",
    "read",
    "solve",
    "solve_all",
    "specialise",
    "train",
]

# Imported on first use, so that the command line can answer --help without loading Numba.
_HOMES = {
    "Bay": "problems.relocation.instance",
    "Cities": "problems.tsp.instance",
    "Container": "problems.yard.live",
    "Customers": "problems.vrp.instance",
    "LiveYard": "problems.yard.live",
    "InputError": "core.errors",
    "Maze": "problems.maze.instance",
    "Policy": "policy.file",
    "Result": "core.problem",
    "StowlineError": "core.errors",
    "specialise": "interfaces.training",
    "train": "interfaces.training",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'stowline' has no attribute {name!r}")
    return getattr(importlib.import_module(f"stowline.{_HOMES.get(name, 'interfaces.api')}"), name)


def __dir__() -> list[str]:
    return __all__
