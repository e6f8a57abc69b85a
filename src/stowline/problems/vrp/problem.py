"""Vehicle routing as a `Problem`."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from stowline.core.checker import Checker
from stowline.core.env import Agent
from stowline.core.evaluator import Evaluator
from stowline.core.problem import Problem
from stowline.core.problem_io import Reader, Writer, one_by_one
from stowline.core.results import Answer, Solution
from stowline.core.rng import stream
from stowline.core.simulator import PolicySpec, Rules, Simulator
from stowline.policy.file import FILE_NAME
from stowline.policy.networks import prior_rule
from stowline.problems.vrp import check, detours, generator, plot
from stowline.problems.vrp.instance import Customers, RuleName, VrpSettings
from stowline.problems.vrp.io import exports, files
from stowline.problems.vrp.io.options import VrpOptions
from stowline.problems.vrp.local_search import OPERATOR_SET, RouteSearch
from stowline.problems.vrp.presets import PRESETS
from stowline.problems.vrp.rules import Routing
from stowline.routing.replanning import NUM_TRAINING_INSTANCES, ReplanningEnv
from stowline.solving.solvers import LocalSearchSolver

_BASELINES: tuple[RuleName, ...] = ("savings", "sweep", "nearest", "regret")
RULES: dict[str, Agent] = {
    name: Agent(name, prior_rule, VrpSettings(heuristics=(name,), rounds=1)) for name in _BASELINES
}
RULES["look-ahead"] = Agent("look-ahead", prior_rule, VrpSettings())


class VrpSolver(LocalSearchSolver):
    """Solves by ruin and recreate."""

    operator_set = OPERATOR_SET

    def local_search(self, instance: Customers, seed: int, deadline: float) -> RouteSearch:
        """Return a search from the savings routes, or from the user's own if those are better."""
        return RouteSearch(instance, seed, deadline)

    def exact(self, instance: Customers, deadline: float) -> Answer | None:
        """Return the optimum for one customer, or for a few that need detours."""
        is_tiny = instance.size <= detours.MOST_ENUMERATED + 1
        if is_tiny and (instance.lacks_roads or detours.stranded(instance)):
            # Without a feasible plan, the search's best attempt gives the checker a reason to name.
            routes = detours.best_by_enumeration(instance)
            return Answer(routes, "enumeration", optimal=True) if routes else None
        if instance.size > 2:
            return None
        return Answer([[customer] for customer in instance.places.ids[1:]], "direct", optimal=True)

    def initial_solution(self, instance: Customers) -> Solution | None:
        """Return the user's own routes, if there are any."""
        return [list(route) for route in instance.plan] or None


def _make_env(
    settings: VrpSettings, size: int, seed: int, instances: Sequence[Customers] = ()
) -> ReplanningEnv:
    pool = instances or generator.generate(
        settings, NUM_TRAINING_INSTANCES, stream(seed, "customers")
    )
    rules = settings.heuristics or get_args(RuleName)
    return ReplanningEnv(pool, Routing, rules, settings, size, seed)


def _solution(instance: Customers, env: ReplanningEnv, row: int) -> Solution:
    return env.planner(row).routes(env.tour(row))


class VrpProblem(Problem[Customers]):
    """The capacitated vehicle routing problem, with time windows."""

    name = "vrp"
    summary = "the shortest routes from a depot, within capacities and time windows"

    reader = Reader(VrpOptions, one_by_one(files.read, files.convert), max_request_size=5001)
    writer = Writer(
        exports.export,
        exports.texts,
        plot.plot,
        formats=(".csv", ".sol", ".geojson"),
        check_export=exports.check_export,
    )
    checker = Checker(check.audit)
    simulator = Simulator(VrpSettings, generator.generate, _make_env, _solution)
    rules = Rules(RULES)
    policies = PolicySpec(PRESETS, Path(__file__).with_name(FILE_NAME))
    solver = VrpSolver()
    evaluator = Evaluator(test_instances=100)
