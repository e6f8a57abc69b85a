"""Vehicle routing as a `Problem`."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from stowline.core.env import Agent
from stowline.core.problem import Answer, Solution
from stowline.core.rng import stream
from stowline.core.search import SearchProblem
from stowline.policy.file import FILE_NAME
from stowline.policy.networks import prior_rule
from stowline.policy.replanning import POOL, ReplanningEnv
from stowline.problems.vrp import check, detours, generator, plot
from stowline.problems.vrp.instance import Customers, RuleName, VrpSettings
from stowline.problems.vrp.io import exports, files
from stowline.problems.vrp.io.options import VrpOptions
from stowline.problems.vrp.presets import PRESETS
from stowline.problems.vrp.rules import Routing
from stowline.problems.vrp.walk import MENU, RouteWalk

_ALONE: tuple[RuleName, ...] = ("savings", "sweep", "nearest", "regret")
RULES = {it: Agent(it, prior_rule, VrpSettings(heuristics=(it,), rounds=1)) for it in _ALONE} | {
    "look-ahead": Agent("look-ahead", prior_rule, VrpSettings())
}


class VrpProblem(SearchProblem[Customers]):
    name = "vrp"
    summary = "the shortest routes from a depot, within capacities and time windows"
    feature_version = 1
    settings_type = VrpSettings
    options_type = VrpOptions
    presets = PRESETS
    rules = RULES
    menu = MENU
    formats = (".csv", ".sol", ".geojson")
    test_instances = 100
    screen_instances = 2000
    shipped_policy = Path(__file__).with_name(FILE_NAME)

    read = staticmethod(files.read)
    convert = staticmethod(files.convert)
    export = staticmethod(exports.export)
    check_export = staticmethod(exports.check_export)
    texts = staticmethod(exports.texts)
    generate = staticmethod(generator.generate)
    audit = staticmethod(check.audit)
    walk = staticmethod(RouteWalk)
    plot = staticmethod(plot.plot)

    def env(
        self, settings: VrpSettings, size: int, seed: int, instances: Sequence[Customers] = ()
    ) -> ReplanningEnv:
        pool = instances or generator.generate(settings, POOL, stream(seed, "customers"))
        rules = settings.heuristics or get_args(RuleName)
        return ReplanningEnv(pool, Routing, rules, settings, size, seed)

    def solution(self, instance: Customers, env: ReplanningEnv, row: int) -> Solution:
        return env.job(row).routes(env.tour(row))

    def check(self, instance: Customers, solution: Solution) -> float:
        return self.audit(instance, solution)[0]

    def exact(self, instance: Customers, deadline: float) -> Answer | None:
        is_tiny = instance.size <= detours.MOST_ENUMERATED + 1
        if is_tiny and (instance.lacks_roads or detours.stranded(instance)):
            # Without a feasible plan, the search's best attempt gives the checker a reason to name.
            routes = detours.best_by_enumeration(instance)
            return Answer(routes, "enumeration", optimal=True) if routes else None
        if instance.size > 2:
            return None
        return Answer([[it] for it in instance.places.ids[1:]], "direct", optimal=True)

    def plan(self, instance: Customers) -> Solution | None:
        return [list(route) for route in instance.plan] or None
