"""The problems. A line here, or an entry point, makes a problem known to every interface.

No problem is imported until it is asked for.
"""

import functools
import importlib
from typing import TYPE_CHECKING

from stowline.core.errors import InputError, require

if TYPE_CHECKING:
    from stowline.core.problem import Problem

ENTRY_POINT_GROUP = "stowline.problems"
REGISTRY = {
    "maze": "stowline.problems.maze.problem:MazeProblem",
    "tsp": "stowline.problems.tsp.problem:TspProblem",
    "vrp": "stowline.problems.vrp.problem:VrpProblem",
    "yard": "stowline.problems.yard.problem:YardProblem",
    "relocation": "stowline.problems.relocation.problem:RelocationProblem",
    "picking": "stowline.problems.picking.problem:PickingProblem",
    "dispatch": "stowline.problems.dispatch.problem:DispatchProblem",
    "fleet": "stowline.problems.fleet.problem:FleetProblem",
}


def registered() -> dict[str, str]:
    """Return the class of every problem by name, with those that installed packages register."""
    # This import and the search of the installed packages are slow, so `get` avoids them.
    from importlib.metadata import entry_points

    installed = {point.name: point.value for point in entry_points(group=ENTRY_POINT_GROUP)}
    return installed | REGISTRY


@functools.cache
def get(name: str) -> "Problem":
    """Return a registered problem, or for `gym:ID` the Gymnasium environment of that id."""
    if name.startswith("gym:"):
        require("gym", "gymnasium")
        return importlib.import_module("stowline.adapters.gymnasium").GymnasiumProblem(name)
    target = REGISTRY.get(name) or registered().get(name)
    if not target:
        known = ", ".join(registered())
        raise InputError(f"there is no problem {name!r}; choose from {known} or gym:ID")
    module_name, _, class_name = target.partition(":")
    return getattr(importlib.import_module(module_name), class_name)()
