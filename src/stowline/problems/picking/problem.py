"""Order picking as a `Problem`."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np

from stowline.core.env import Agent
from stowline.core.errors import InputError
from stowline.core.problem import Answer, Solution, Unassigned
from stowline.core.rng import stream
from stowline.core.search import SearchProblem
from stowline.policy.file import FILE_NAME
from stowline.policy.networks import prior_rule
from stowline.policy.replanning import POOL, ReplanningEnv
from stowline.problems.picking import check, exact, generator, plot
from stowline.problems.picking.instance import PickingSettings, RuleName, Wave
from stowline.problems.picking.io import files, pick_lists
from stowline.problems.picking.io.options import PickingOptions
from stowline.problems.picking.presets import PRESETS
from stowline.problems.picking.rules import Batching
from stowline.problems.picking.walk import MENU, CartWalk

log = logging.getLogger("stowline")

RULES = {
    it: Agent(it, prior_rule, PickingSettings(heuristics=(it,), rounds=1))
    for it in get_args(RuleName)
} | {"look-ahead": Agent("look-ahead", prior_rule, PickingSettings())}


class PickingProblem(SearchProblem[Wave]):
    name = "picking"
    summary = "which orders share a cart, and how each cart is walked"
    feature_version = 1
    settings_type = PickingSettings
    options_type = PickingOptions
    presets = PRESETS
    rules = RULES
    menu = MENU
    reference_name = "set-partitioning"
    formats = joint_formats = (".csv", ".html")
    test_instances = 50
    screen_instances = 2000
    shipped_policy = Path(__file__).with_name(FILE_NAME)

    read = staticmethod(files.read)
    convert = staticmethod(files.convert)
    export = staticmethod(pick_lists.export)
    total = staticmethod(pick_lists.total)
    texts = staticmethod(files.texts)
    generate = staticmethod(generator.generate)
    audit = staticmethod(check.audit)
    walk = staticmethod(CartWalk)
    plot = staticmethod(plot.plot)

    def env(
        self, settings: PickingSettings, size: int, seed: int, instances: Sequence[Wave] = ()
    ) -> ReplanningEnv:
        pool = instances or generator.generate(settings, POOL, stream(seed, "waves"))
        rules = settings.heuristics or get_args(RuleName)
        return ReplanningEnv(pool, Batching, rules, settings, size, seed)

    def solution(self, instance: Wave, env: ReplanningEnv, row: int) -> Solution:
        return env.job(row).carts(env.tour(row))

    def check(self, instance: Wave, solution: Solution) -> float:
        return self.audit(instance, solution)[0]

    def incumbent(self, instance: Wave) -> tuple[str, float] | None:
        if instance.present is None:
            return None
        # Like every other method, the present one has no cost where it leaves orders out.
        cost = math.inf if instance.unassigned else instance.present.cost
        return instance.present.method, cost

    def unassigned(self, instance: Wave, solution: Solution) -> Sequence[Unassigned]:
        """Return the orders that fit no cart."""
        return instance.unassigned

    def assignable(self, instances: Sequence[Wave]) -> Sequence[Wave]:
        """Return the waves without the orders that fit no cart, and drop those that are empty."""
        waves = [replace(wave, unassigned=()) for wave in instances if wave.orders]
        unassigned = [order for wave in instances for order in wave.unassigned]
        if unassigned and not waves:
            raise InputError(f"{unassigned[0].reason}. No other order fits; check --capacity")
        if unassigned:
            log.warning("Orders that fit no cart are left out: %d.", len(unassigned))
        return waves

    def reference(self, instance: Wave) -> Answer | None:
        found = exact.partition(instance)
        return found and Answer(found[0], self.reference_name, optimal=found[1])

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
