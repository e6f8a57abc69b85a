"""The TSP as a `Problem`."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from stowline.core.checker import Checker
from stowline.core.env import Agent
from stowline.core.errors import InputError
from stowline.core.evaluator import Evaluator, Reference
from stowline.core.problem import Problem
from stowline.core.problem_io import Reader, Writer, one_by_one
from stowline.core.results import Answer, Solution
from stowline.core.simulator import PolicySpec, Rules, Simulator
from stowline.jit.timer import clock
from stowline.policy.file import FILE_NAME
from stowline.policy.networks import prior_rule
from stowline.problems.tsp import check, generator, plot
from stowline.problems.tsp.env import TourEnv
from stowline.problems.tsp.extended import ExtendedEnv
from stowline.problems.tsp.foresight import ForesightEnv
from stowline.problems.tsp.io import files
from stowline.problems.tsp.presets import PRESETS
from stowline.problems.tsp.rules import RULES
from stowline.problems.tsp.settings import TspSettings
from stowline.problems.tsp.thesis import HEURISTICS, ThesisEnv
from stowline.routing import exact, free_ends
from stowline.routing.cities import Cities
from stowline.routing.tour_search import OPERATOR_SET, TourSearch
from stowline.solving.solvers import LocalSearchSolver

UNTRAINED = "policy's prior alone"


class TspSolver(LocalSearchSolver):
    """Solves by iterated Lin–Kernighan search."""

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

    def initial_solution(self, instance: Cities) -> Solution | None:
        """Return the user's own tour, if there is one."""
        return list(instance.plan) or None


def _make_env(
    settings: TspSettings, size: int, seed: int, instances: Sequence[Cities] = ()
) -> TourEnv:
    if settings.alone:
        settings = replace(settings, environment="thesis", observation="none")
    elif settings.own and settings.environment == "thesis":
        raise InputError("own rules propose only in the extended environment")
    instances = [_with_fixed_ends(cities, settings) for cities in instances]
    if settings.environment == "extended":
        return ExtendedEnv(settings, size, seed, instances)
    kind = ForesightEnv if settings.observation == "candidates" else ThesisEnv
    return kind(settings, size, seed, instances)


def _solution(instance: Cities, env: TourEnv, row: int) -> Solution:
    return free_ends.ids_in_order(instance.ids, env.order(row))


def _baselines(settings: TspSettings) -> Mapping[str, Agent]:
    """With the policy's own look-ahead, less its network, where that is not a rule already."""
    if settings.environment == "thesis":
        own = settings.observation == "candidates"
    else:
        own = bool(settings.heuristics)
    return RULES | ({UNTRAINED: Agent(UNTRAINED, prior_rule, settings)} if own else {})


def _training_baselines(settings: TspSettings) -> Sequence[Agent]:
    if settings.environment == "thesis":
        return [RULES[name] for name in settings.heuristics or HEURISTICS if name in RULES]
    return list(RULES.values())


def _reference(instance: Cities) -> Answer | None:
    found = exact.cp_sat(free_ends.with_dummy_city(instance))
    if found is None:
        return None
    order, is_proven = found
    tour = free_ends.ids_in_order(instance.ids, order) or None
    return Answer(tour, "or-tools", optimal=is_proven)


def _with_fixed_ends(cities: Cities, settings: TspSettings) -> Cities:
    """Return the cities with any free end fixed, in a way that suits the environment."""
    if not cities.has_free_end:
        return cities
    # A dummy city has no place on a grid, and a rule that grows only from it has nothing to go by.
    shows_grid = settings.environment == "thesis" and settings.observation == "planes"
    growing_backward = {"2" in name.partition("-")[0] for name in settings.heuristics}
    only_backward = growing_backward == {True}
    if shows_grid or (only_backward and cities.end is None):
        return free_ends.with_farthest_ends(cities)
    if cities.start is None and growing_backward == {False}:
        first = free_ends.with_farthest_ends(cities).start
        cities = dataclasses.replace(cities, start=first)
    # With no toll, farthest insertion would find every city next to the tour already.
    return free_ends.with_dummy_city(cities, free_ends.typical_distance(cities))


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
        _make_env,
        _solution,
        warm_up_settings=({"cities": 210}, {"cities": 6}),
    )
    rules = Rules(RULES, for_settings=_baselines, for_training=_training_baselines)
    policies = PolicySpec(PRESETS, Path(__file__).with_name(FILE_NAME))
    solver = TspSolver()
    evaluator = Evaluator(test_instances=200, reference=Reference("or-tools", _reference))
