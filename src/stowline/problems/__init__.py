"""The problems. Each is one folder and one line here; none is imported until it is asked for."""

import functools
import importlib
from typing import TYPE_CHECKING

from stowline.core.errors import InputError

if TYPE_CHECKING:
    from stowline.core.problem import Problem

REGISTRY = {
    "maze": "stowline.problems.maze.problem:MazeProblem",
    "tsp": "stowline.problems.tsp.problem:TspProblem",
    "vrp": "stowline.problems.vrp.problem:VrpProblem",
    "yard": "stowline.problems.yard.problem:YardProblem",
    "relocation": "stowline.problems.relocation.problem:RelocationProblem",
    "picking": "stowline.problems.picking.problem:PickingProblem",
}


@functools.cache
def get(name: str) -> "Problem":
    if name not in REGISTRY:
        raise InputError(f"there is no problem {name!r}; choose from {', '.join(REGISTRY)}")
    module, _, attribute = REGISTRY[name].partition(":")
    return getattr(importlib.import_module(module), attribute)()
