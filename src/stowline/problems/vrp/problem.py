"""Vehicle routing as a `Problem`."""

from pathlib import Path

from stowline.core.checker import Checker
from stowline.core.evaluator import Evaluator
from stowline.core.problem import Problem
from stowline.core.problem_io import Reader, Writer, one_by_one
from stowline.core.results import Answer, Solution
from stowline.core.simulator import PolicySpec, Rules, Simulator
from stowline.policy.file import FILE_NAME
from stowline.problems.vrp import check, detours, env, generator, plot
from stowline.problems.vrp.instance import Customers, VrpSettings
from stowline.problems.vrp.io import exports, files
from stowline.problems.vrp.io.options import VrpOptions
from stowline.problems.vrp.model import build_model, initial_tour
from stowline.problems.vrp.presets import PRESETS
from stowline.problems.vrp.rules import RULES
from stowline.routing.vehicles.local_search import OPERATOR_SET, RuinAndRecreate
from stowline.solving.solvers import LocalSearchSolver


class VrpSolver(LocalSearchSolver):
    """The solver, which anneals by ruin and recreate."""

    operator_set = OPERATOR_SET

    def local_search(self, instance: Customers, seed: int, deadline: float) -> RuinAndRecreate:
        """Return a search from the savings routes, or from the user's own if those are better."""
        model = build_model(instance)
        return RuinAndRecreate(model, seed, initial_tour(instance, model))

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


class VrpProblem(Problem[Customers]):
    """The capacitated vehicle routing problem, with time windows."""

    name = "vrp"
    summary = "the shortest routes from a depot, within capacities and time windows"

    reader = Reader(VrpOptions, one_by_one(files.read, files.convert), max_request_size=5001)
    writer = Writer(
        exports.export,
        exports.texts,
        plot.plot,
        formats=(".csv", ".sol", ".geojson", ".vroom.json"),
        check_export=exports.check_export,
    )
    checker = Checker(check.audit, check.unassigned)
    simulator = Simulator(VrpSettings, generator.generate, env.make_env, env.episode_solution)
    rules = Rules(RULES)
    policies = PolicySpec(PRESETS, Path(__file__).with_name(FILE_NAME))
    solver = VrpSolver()
    evaluator = Evaluator(test_instances=100)
