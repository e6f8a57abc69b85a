"""Order picking as a `Problem`."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

from stowline.core.checker import Checker
from stowline.core.env import Agent
from stowline.core.errors import InputError
from stowline.core.problem import Problem
from stowline.core.problem_io import Reader, Writer, one_by_one
from stowline.core.results import Answer, Solution, Unassigned
from stowline.core.simulator import PolicySpec, Rules, Simulator
from stowline.policy.file import FILE_NAME
from stowline.policy.networks import prior_rule
from stowline.problems.picking import check, env, exact, generator, plot
from stowline.problems.picking.evaluation import EVALUATOR
from stowline.problems.picking.instance import PickingSettings, RuleName, Wave
from stowline.problems.picking.io import files, pick_lists
from stowline.problems.picking.io.options import PickingOptions
from stowline.problems.picking.local_search import OPERATOR_SET, CartSearch, pass_times
from stowline.problems.picking.presets import PRESETS
from stowline.solving.incumbent import PassTimes
from stowline.solving.solvers import LocalSearchSolver

log = logging.getLogger("stowline")

# A rule alone is a pass with one action and one round. With all actions, the prior looks ahead.
RULES = {
    name: Agent(name, prior_rule, PickingSettings(heuristics=(name,), rounds=1))
    for name in get_args(RuleName)
}
RULES["look-ahead"] = Agent("look-ahead", prior_rule, PickingSettings())


class PickingSolver(LocalSearchSolver):
    """Solves by ruin and recreate on the carts."""

    operator_set = OPERATOR_SET

    def local_search(self, instance: Wave, seed: int, deadline: float) -> CartSearch:
        """Return a search from the best of the quick rules' carts."""
        return CartSearch(instance, seed, deadline)

    def exact(self, instance: Wave, deadline: float) -> Answer | None:
        """Return a single cart if that is known to be best."""
        return exact.single_cart(instance, deadline)

    def pass_times(self, instance: Wave) -> PassTimes:
        """Return how long the single passes take."""
        return pass_times(instance)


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


class PickingProblem(Problem[Wave]):
    """Order batching and picker routing."""

    name = "picking"
    summary = "which orders share a cart, and how each cart is walked"

    reader = Reader(PickingOptions, one_by_one(files.read, files.convert), max_request_size=5001)
    writer = Writer(
        pick_lists.export,
        files.generated_files,
        plot.plot,
        formats=(".csv", ".html"),
        joint_formats=(".csv", ".html"),
        total=pick_lists.total,
    )
    checker = Checker(check.audit, _unassigned)
    simulator = Simulator(
        PickingSettings, generator.generate, env.make_env, env.episode_solution, _prepare
    )
    rules = Rules(RULES)
    policies = PolicySpec(PRESETS, Path(__file__).with_name(FILE_NAME))
    solver = PickingSolver()
    evaluator = EVALUATOR
