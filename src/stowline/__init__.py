"""Stowline learns logistics decisions with PPO: rules propose, and a small policy chooses."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stowline.adapters.plain import Decision as Decision, PlainProblem as PlainProblem
    from stowline.api.checking import check as check
    from stowline.api.evaluation import evaluate as evaluate, generate as generate
    from stowline.api.solving import read as read, solve as solve, solve_all as solve_all
    from stowline.api.training import specialise as specialise, train as train
    from stowline.api.tuning import tune as tune
    from stowline.core.env import (
        Agent as Agent,
        Env as Env,
        EnvSettings as EnvSettings,
        Space as Space,
    )
    from stowline.core.errors import (
        Conflict as Conflict,
        Infeasible as Infeasible,
        InputError as InputError,
        StorageError as StorageError,
        StowlineError as StowlineError,
    )
    from stowline.core.problem import Problem as Problem
    from stowline.core.results import Result as Result, to_frame as to_frame
    from stowline.core.user_rules import rule as rule
    from stowline.policy.file import Policy as Policy
    from stowline.problems.dispatch.instance import Day as Day, Wave as Wave
    from stowline.problems.dispatch.live.dispatcher import Dispatcher as Dispatcher
    from stowline.problems.fleet.instance import FleetInstance as FleetInstance, Floor as Floor
    from stowline.problems.fleet.live import LiveFleet as LiveFleet
    from stowline.problems.maze.instance import Maze as Maze
    from stowline.problems.relocation.instance import Bay as Bay
    from stowline.problems.vrp.instance import Customers as Customers
    from stowline.problems.yard.live.advice import Container as Container
    from stowline.problems.yard.live.persistent import PersistentYard as PersistentYard
    from stowline.problems.yard.live.yard import LiveYard as LiveYard
    from stowline.routing.cities import Cities as Cities
    from stowline.routing.vehicles.model import (
        Break as Break,
        Client as Client,
        Depot as Depot,
        Profile as Profile,
        RoutingModel as RoutingModel,
        Shipment as Shipment,
        Stop as Stop,
        VehicleType as VehicleType,
    )

# Each name is imported on first use, so that the command line can answer --help without Numba.
_NAMES_BY_MODULE = {
    "adapters.plain": ["Decision", "PlainProblem"],
    "api.checking": ["check"],
    "api.evaluation": ["evaluate", "generate"],
    "api.solving": ["read", "solve", "solve_all"],
    "api.training": ["specialise", "train"],
    "api.tuning": ["tune"],
    "core.env": ["Agent", "Env", "EnvSettings", "Space"],
    "core.errors": ["Conflict", "Infeasible", "InputError", "StorageError", "StowlineError"],
    "core.problem": ["Problem"],
    "core.results": ["Result", "to_frame"],
    "core.user_rules": ["rule"],
    "policy.file": ["Policy"],
    "problems.dispatch.instance": ["Day", "Wave"],
    "problems.dispatch.live.dispatcher": ["Dispatcher"],
    "problems.fleet.instance": ["FleetInstance", "Floor"],
    "problems.fleet.live": ["LiveFleet"],
    "problems.maze.instance": ["Maze"],
    "problems.relocation.instance": ["Bay"],
    "problems.vrp.instance": ["Customers"],
    "problems.yard.live.advice": ["Container"],
    "problems.yard.live.persistent": ["PersistentYard"],
    "problems.yard.live.yard": ["LiveYard"],
    "routing.cities": ["Cities"],
    "routing.vehicles.model": [
        "Break",
        "Client",
        "Depot",
        "Profile",
        "RoutingModel",
        "Shipment",
        "Stop",
        "VehicleType",
    ],
}
_MODULE_BY_NAME = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}
__all__ = sorted(_MODULE_BY_NAME)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'stowline' has no attribute {name!r}")
    return getattr(importlib.import_module(f"stowline.{_MODULE_BY_NAME[name]}"), name)


def __dir__() -> list[str]:
    return __all__
