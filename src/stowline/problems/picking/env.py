"""The environment of the single pass: a `ReplanningEnv` whose trips are carts.

Observation: a row of features for each batching rule's plan of the orders that are left.
Action: whose plan to adopt. Its fullest carts become final.
Reward: the percentage by which the plan became shorter.
Ending: an episode terminates when every cart is final.
"""

from collections.abc import Sequence
from typing import get_args

from stowline.core.results import Solution
from stowline.core.rng import stream
from stowline.problems.picking.generator import generate
from stowline.problems.picking.instance import PickingSettings, RuleName, Wave
from stowline.problems.picking.rules import BatchingPlanner
from stowline.routing.replanning import NUM_TRAINING_INSTANCES, ReplanningEnv


def make_env(
    settings: PickingSettings, size: int, seed: int, instances: Sequence[Wave] = ()
) -> ReplanningEnv:
    """Return `size` episodes on the given waves, or else on generated ones."""
    pool = instances or generate(settings, NUM_TRAINING_INSTANCES, stream(seed, "waves"))
    rules = settings.heuristics or get_args(RuleName)
    return ReplanningEnv(pool, BatchingPlanner, rules, settings, size, seed)


def episode_solution(instance: Wave, env: ReplanningEnv, row: int) -> Solution:
    """Return the carts of a finished episode."""
    return env.planner(row).solution(env.tour(row))
