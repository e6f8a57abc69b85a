"""The TSP as a `Problem`."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from stowline.core.env import Agent
from stowline.core.errors import InputError
from stowline.core.kernels import clock
from stowline.core.problem import Answer, Solution
from stowline.core.search import SearchProblem
from stowline.policy.file import FILE_NAME
from stowline.policy.networks import prior_rule
from stowline.problems.tsp import ceiling, check, exact, files, free_ends, generator, plot
from stowline.problems.tsp.env import TourEnv
from stowline.problems.tsp.extended import ExtendedEnv
from stowline.problems.tsp.foresight import ForesightEnv
from stowline.problems.tsp.instance import Cities, TspSettings
from stowline.problems.tsp.presets import PRESETS
from stowline.problems.tsp.rules import RULES
from stowline.problems.tsp.thesis import HEURISTICS, ThesisEnv
from stowline.problems.tsp.walk import MENU, TourWalk

UNTRAINED = "policy's prior alone"


class TspProblem(SearchProblem[Cities]):
    name = "tsp"
    summary = "the shortest tour through a set of cities"
    feature_version = 1
    settings_type = TspSettings
    options_type = files.TspOptions
    presets = PRESETS
    rules = RULES
    menu = MENU
    reference_name = "or-tools"
    formats = (".csv", ".tour")
    test_instances = 200
    screen_instances = 20_000
    shipped_policy = Path(__file__).with_name(FILE_NAME)

    read = staticmethod(files.read)
    convert = staticmethod(files.convert)
    export = staticmethod(files.export)
    texts = staticmethod(files.texts)
    generate = staticmethod(generator.generate)
    check = staticmethod(check.check)
    walk = staticmethod(TourWalk)
    plot = staticmethod(plot.plot)

    def env(
        self, settings: TspSettings, size: int, seed: int, instances: Sequence[Cities] = ()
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

    def solution(self, instance: Cities, env: TourEnv, row: int) -> Solution:
        return free_ends.ids_in_order(instance.ids, env.order(row))

    def ceiling(self, instance: Cities, settings: TspSettings) -> float | None:
        # In the extended environment actions also rewrite the plan, so states hardly ever merge.
        if settings.environment != "thesis" or instance.has_free_end:
            return None
        return ceiling.ceiling(instance, settings) if np.isfinite(instance.data).all() else None

    def baselines(self, settings: TspSettings) -> Mapping[str, Agent]:
        """With the policy's own look-ahead, less its network, where that is not a rule already."""
        if settings.environment == "thesis":
            own = settings.observation == "candidates"
        else:
            own = bool(settings.heuristics)
        return RULES | ({UNTRAINED: Agent(UNTRAINED, prior_rule, settings)} if own else {})

    def rivals(self, settings: TspSettings) -> Sequence[Agent]:
        if settings.environment == "thesis":
            return [RULES[name] for name in settings.heuristics or HEURISTICS if name in RULES]
        return list(RULES.values())

    def reference(self, instance: Cities) -> Answer | None:
        found = exact.cp_sat(free_ends.with_dummy_city(instance))
        if found is None:
            return None
        order, is_proven = found
        tour = free_ends.ids_in_order(instance.ids, order) or None
        return Answer(tour, self.reference_name, optimal=is_proven)

    def exact(self, instance: Cities, deadline: float) -> Answer | None:
        if instance.size > exact.TINY:
            return None
        cities = free_ends.with_dummy_city(instance)
        if not exact.is_tiny(cities, deadline - clock()):
            return None
        tour = free_ends.ids_in_order(instance.ids, exact.held_karp(cities))
        return Answer(tour, "held-karp", optimal=True)

    def plan(self, instance: Cities) -> Solution | None:
        return list(instance.plan) or None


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
