"""The problems. Each is one folder and one line here; none is imported until it is asked for."""

import functools
import importlib
from typing import TYPE_CHECKING

from stowline.core.errors import InputError, require

if TYPE_CHECKING:
    from stowline.core.problem import Problem

GROUP = "stowline.problems"  # of entry points
REGISTRY = {
    "maze": "stowline.problems.maze.problem:MazeProblem",
    "tsp": "stowline.problems.tsp.problem:TspProblem",
    "vrp": "stowline.problems.vrp.problem:VrpProblem",
    "yard": "stowline.problems.yard.problem:YardProblem",
    "relocation": "stowline.problems.relocation.problem:RelocationProblem",
    "picking": "stowline.problems.picking.problem:PickingProblem",
}


def names() -> dict[str, str]:
    """With those that installed packages register. Looking for them takes a while."""
    from importlib.metadata import entry_points

    return {it.name: it.value for it in entry_points(group=GROUP)} | REGISTRY


@functools.cache
def get(name: str) -> "Problem":
    if name.startswith("gym:"):
        require("gym", "gymnasium")
        return importlib.import_module("stowline.adapters.gymnasium").GymnasiumProblem(name)
    if not (target := REGISTRY.get(name) or names().get(name)):
        known = ", ".join(names())
        raise InputError(f"there is no problem {name!r}; choose from {known} or gym:ID")
    module, _, attribute = target.partition(":")
    return getattr(importlib.import_module(module), attribute)()
