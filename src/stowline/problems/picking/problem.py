"""Order picking as a `Problem`."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np

from stowline.core.checker import Checker
from stowline.core.env import Agent
from stowline.core.errors import InputError
from stowline.core.evaluator import Evaluator, Reference
from stowline.core.problem import Problem
from stowline.core.problem_io import Reader, Writer, one_by_one
from stowline.core.results import Answer, Solution, Unassigned
from stowline.core.rng import stream
from stowline.core.simulator import PolicySpec, Rules, Simulator
from stowline.policy.file import FILE_NAME
from stowline.policy.networks import prior_rule
from stowline.problems.picking import check, exact, generator, plot
from stowline.problems.picking.instance import PickingSettings, RuleName, Wave
from stowline.problems.picking.io import files, pick_lists
from stowline.problems.picking.io.options import PickingOptions
from stowline.problems.picking.local_search import OPERATOR_SET, CartSearch
from stowline.problems.picking.presets import PRESETS
from stowline.problems.picking.rules import Batching
from stowline.routing.replanning import NUM_TRAINING_INSTANCES, ReplanningEnv
from stowline.solving.solvers import LocalSearchSolver

log = logging.getLogger("stowline")

RULES = {
    it: Agent(it, prior_rule, PickingSettings(heuristics=(it,), rounds=1))
    for it in get_args(RuleName)
} | {"look-ahead": Agent("look-ahead", prior_rule, PickingSettings())}


class PickingSolver(LocalSearchSolver):
    """Solves by ruin and recreate on the carts."""

    operator_set = OPERATOR_SET

    def local_search(self, instance: Wave, seed: int, deadline: float) -> CartSearch:
        """Return a search from the best of the quick rules' carts."""
        return CartSearch(instance, seed, deadline)

    def exact(self, instance: Wave, deadline: float) -> Answer | None:
        """No two exact routes are shorter than one through all their picks."""
        fits = instance.loads.sum() <= instance.capacity and instance.routing == "exact"
        if instance.size > 2 and not (fits and exact.is_additive(instance)):
            return None
        one_cart = np.append(np.arange(1, instance.size), 0)
        carts = Batching(instance).carts(one_cart, deadline)
        is_block = len(instance.layout.cross_aisles) == 2
        if instance.routing != "exact":
            return Answer(carts, instance.routing)
        return Answer(carts, "ratliff-rosenthal" if is_block else "lin-kernighan", optimal=is_block)


def _make_env(
    settings: PickingSettings, size: int, seed: int, instances: Sequence[Wave] = ()
) -> ReplanningEnv:
    pool = instances or generator.generate(settings, NUM_TRAINING_INSTANCES, stream(seed, "waves"))
    rules = settings.heuristics or get_args(RuleName)
    return ReplanningEnv(pool, Batching, rules, settings, size, seed)


def _solution(instance: Wave, env: ReplanningEnv, row: int) -> Solution:
    return env.planner(row).carts(env.tour(row))


def _incumbent(instance: Wave) -> tuple[str, float] | None:
    if instance.present is None:
        return None
    # Like every other method, the present one has no cost where it leaves orders out.
    cost = math.inf if instance.unassigned else instance.present.cost
    return instance.present.method, cost


def _unassigned(instance: Wave, solution: Solution) -> Sequence[Unassigned]:
    """Return the orders that fit no cart."""
    return instance.unassigned


def _prepare(
    settings: PickingSettings, instances: Sequence[Wave]
) -> tuple[PickingSettings, Sequence[Wave], Sequence[Wave]]:
    """Return the waves without the orders that fit no cart, and drop those that are empty."""
    waves = [replace(wave, unassigned=()) for wave in instances if wave.orders]
    unassigned = [order for wave in instances for order in wave.unassigned]
    if unassigned and not waves:
        raise InputError(f"{unassigned[0].reason}. No other order fits; check --capacity")
    if unassigned:
        log.warning("Orders that fit no cart are left out: %d.", len(unassigned))
    return settings, waves, waves


def _reference(instance: Wave) -> Answer | None:
    found = exact.partition(instance)
    return found and Answer(found[0], "set-partitioning", optimal=found[1])


class PickingProblem(Problem[Wave]):
    """Order batching and picker routing."""

    name = "picking"
    summary = "which orders share a cart, and how each cart is walked"

    reader = Reader(PickingOptions, one_by_one(files.read, files.convert), max_request_size=5001)
    writer = Writer(
        pick_lists.export,
        files.texts,
        plot.plot,
        formats=(".csv", ".html"),
        joint_formats=(".csv", ".html"),
        total=pick_lists.total,
    )
    checker = Checker(check.audit, _unassigned)
    simulator = Simulator(PickingSettings, generator.generate, _make_env, _solution, _prepare)
    rules = Rules(RULES)
    policies = PolicySpec(PRESETS, Path(__file__).with_name(FILE_NAME))
    solver = PickingSolver()
    evaluator = Evaluator(
        test_instances=50, reference=Reference("set-partitioning", _reference), incumbent=_incumbent
    )
