"""The single pass of vehicle routing, in which a policy picks among the rules' plans.

`stowline.routing.replanning` states the observation, the actions, the reward and the ending.
"""

from collections.abc import Sequence
from typing import get_args

from stowline.core.errors import InputError
from stowline.core.results import Solution
from stowline.core.rng import stream
from stowline.problems.vrp.generator import generate
from stowline.problems.vrp.instance import Customers, RuleName, VrpSettings
from stowline.problems.vrp.rules import RoutePlanner
from stowline.routing.replanning import NUM_TRAINING_INSTANCES, ReplanningEnv


def make_env(
    settings: VrpSettings, size: int, seed: int, instances: Sequence[Customers] = ()
) -> ReplanningEnv:
    """Return `size` episodes on the given instances, or else on generated ones."""
    for instance in instances:
        if not isinstance(instance, Customers):
            raise InputError(f"{instance.name} has constraints that the single pass does not know")
    pool = instances or generate(settings, NUM_TRAINING_INSTANCES, stream(seed, "customers"))
    rules = settings.heuristics or get_args(RuleName)
    return ReplanningEnv(pool, RoutePlanner, rules, settings, size, seed)


def episode_solution(instance: Customers, env: ReplanningEnv, row: int) -> Solution:
    """Return the routes of the episode in a row, as lists of ids."""
    return env.planner(row).routes(env.tour(row))
