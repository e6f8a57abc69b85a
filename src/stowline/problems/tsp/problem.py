"""The TSP as a `Problem`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from stowline.core.env import Agent
from stowline.core.errors import InputError
from stowline.core.kernels import clock
from stowline.core.problem import Answer, Solution
from stowline.core.search import SearchProblem
from stowline.policy.file import FILE_NAME
from stowline.policy.networks import prior_rule
from stowline.problems.tsp import ceiling, check, exact, files, generator, plot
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
        if settings.environment == "extended":
            return ExtendedEnv(settings, size, seed, instances)
        kind = ForesightEnv if settings.observation == "candidates" else ThesisEnv
        return kind(settings, size, seed, instances)

    def solution(self, instance: Cities, env: TourEnv, row: int) -> Solution:
        return _ids(instance, env.order(row))

    def ceiling(self, instance: Cities, settings: TspSettings) -> float | None:
        # In the extended environment actions also rewrite the plan, so states hardly ever merge.
        return ceiling.ceiling(instance, settings) if settings.environment == "thesis" else None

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
        found = exact.cp_sat(instance)
        return found and Answer(_ids(instance, found[0]), self.reference_name, optimal=found[1])

    def exact(self, instance: Cities, deadline: float) -> Answer | None:
        if not exact.is_tiny(instance, deadline - clock()):
            return None
        return Answer(_ids(instance, exact.held_karp(instance)), "held-karp", optimal=True)

    def plan(self, instance: Cities) -> Solution | None:
        return list(instance.plan) or None


def _ids(cities: Cities, order: Sequence[int]) -> Solution:
    return [cities.ids[at] for at in order]
