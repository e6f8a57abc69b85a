"""The TSP as a `Problem`."""

from pathlib import Path

from stowline.core.checker import Checker
from stowline.core.evaluator import Evaluator, Reference
from stowline.core.problem import Problem
from stowline.core.problem_io import Reader, Writer, one_by_one
from stowline.core.results import Answer, Solution
from stowline.core.simulator import PolicySpec, Rules, Simulator
from stowline.jit.timer import clock
from stowline.policy.file import FILE_NAME
from stowline.problems.tsp import check, generator, plot
from stowline.problems.tsp.env import TourEnv, make_env
from stowline.problems.tsp.io import files
from stowline.problems.tsp.presets import PRESETS
from stowline.problems.tsp.rules import EXPLANATIONS, RULES, baselines, training_baselines
from stowline.problems.tsp.settings import TspSettings
from stowline.routing import exact, free_ends
from stowline.routing.cities import Cities
from stowline.routing.distances import distance_unit
from stowline.routing.tour_search import OPERATOR_SET, TourSearch
from stowline.solving.incumbent import PassTimes
from stowline.solving.solvers import LocalSearchSolver


class TspSolver(LocalSearchSolver):
    """A solver that improves a tour by iterated Lin–Kernighan search."""

    operator_set = OPERATOR_SET

    def local_search(self, instance: Cities, seed: int, deadline: float) -> TourSearch:
        """Return a search from farthest insertion, or from the user's tour if that is shorter."""
        return TourSearch(instance, seed, deadline)

    def exact(self, instance: Cities, deadline: float) -> Answer | None:
        """Return the optimum of a tiny instance, by dynamic programming."""
        if instance.size > exact.TINY:
            return None
        cities = free_ends.with_dummy_city(instance)
        if not exact.is_tiny(cities, deadline - clock()):
            return None
        tour = free_ends.ids_in_order(instance.ids, exact.held_karp(cities))
        return Answer(tour, "held-karp", optimal=True)

    def pass_times(self, instance: Cities) -> PassTimes:
        """Return how long the single passes take. The search is ahead after its first descent."""
        has_matrix = instance.matrix is not None or instance.has_free_end
        rule = 1e-3 + 1.5e-5 * instance.size + (5e-8 * instance.size**2 if has_matrix else 0.0)
        policy = rule + 4.5e-5 * instance.size
        return PassTimes(policy, rule, catch_up=2e-3 + 1.5 * rule)

    def initial_solution(self, instance: Cities) -> Solution | None:
        """Return the user's own tour, if there is one."""
        return list(instance.plan) or None


def _solution(instance: Cities, env: TourEnv, row: int) -> Solution:
    return free_ends.ids_in_order(instance.ids, env.order(row))


def _reference(instance: Cities) -> Answer | None:
    """Return CP-SAT's best tour, or None if it has no answer."""
    found = exact.cp_sat(free_ends.with_dummy_city(instance))
    if found is None:
        return None
    order, is_proven = found
    tour = free_ends.ids_in_order(instance.ids, order) or None
    return Answer(tour, "or-tools", optimal=is_proven)


class TspProblem(Problem[Cities]):
    """The travelling salesman problem."""

    name = "tsp"
    summary = "the shortest tour through a set of cities"

    reader = Reader(
        files.TspOptions, one_by_one(files.read, files.convert), max_request_size=20_000
    )
    writer = Writer(files.export, files.texts, plot.plot, formats=(".csv", ".tour"))
    checker = Checker.from_cost(check.check)
    simulator = Simulator(
        TspSettings,
        generator.generate,
        make_env,
        _solution,
        warm_up_settings=({"cities": 210}, {"cities": 6}),
    )
    rules = Rules(RULES, for_settings=baselines, for_training=training_baselines)
    policies = PolicySpec(PRESETS, Path(__file__).with_name(FILE_NAME))
    solver = TspSolver()
    evaluator = Evaluator(
        test_instances=200,
        reference=Reference("or-tools", _reference),
        instance_name="tour",
        unit=distance_unit,
        explanations=EXPLANATIONS,
    )
