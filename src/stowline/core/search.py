"""What a problem adds so that its search can be steered: a walk, and a menu of settings for it."""

import copy
from abc import ABC, abstractmethod
from itertools import product
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
from msgspec import Meta

from stowline.core.env import EnvSettings
from stowline.core.problem import CONSTRUCTOR, Answer, I, Problem, Solution

STEERER = "steerer"
HEATS = (0.4, 1.0, 2.5)

# A walk's gauges. Work is counted in units of about a nanosecond, the same on every machine.
CURRENT, BEST, ITERATIONS, WORK, ACCEPTED, IMPROVED = range(6)
GAUGES = 6


class SearchSettings(EnvSettings, frozen=True):
    # The least and the most work in a steerer's training episodes, in about milliseconds.
    search_ms: tuple[Annotated[float, Meta(gt=0)], Annotated[float, Meta(le=1e6)]] = (10.0, 200.0)


class Setting(NamedTuple):
    """For one burst of iterations."""

    operator: int
    strength: int
    heat: float  # times the cooling schedule's temperature


class Menu(NamedTuple):
    """The settings that steering chooses among, and the fixed schedule that was tuned on them.

    Temperatures are in a walk's `unit`. They fall from `hot` to `cold` when there is a millisecond
    of work for each item; with more work, `hot` rises by the power `warming`.
    """

    operators: tuple[str, ...]
    strengths: tuple[int, ...]
    fixed: Setting
    hot: float
    cold: float
    warming: float

    @property
    def settings(self) -> list[Setting]:
        return [Setting(*it) for it in product(range(len(self.operators)), self.strengths, HEATS)]

    def temperature(self, progress: float, effort: float) -> float:
        hot = max(self.cold, self.hot * min(effort, 30.0) ** self.warming)
        return hot * (self.cold / hot) ** progress


class Walk(ABC):
    """Simulated annealing on one instance, a burst at a time. It always holds a best solution."""

    menu: ClassVar[Menu]
    name: ClassVar[str]
    size: int
    unit: float  # a typical small change in cost
    traits: tuple[float, float]  # of the instance, roughly within ±2, for the steerer
    closing_seconds = 0.0  # to read out and check the answer, beyond what any problem needs
    state: Any  # a named tuple of arrays, with `gauges` and `streams` among them

    @abstractmethod
    def run(self, setting: Setting, temperature: float, iterations: float, work: float) -> None:
        """Go on until the gauges reach either total."""

    @abstractmethod
    def solution(self) -> Solution:
        """The best one so far."""

    def fork(self) -> Self:
        twin = copy.copy(self)
        twin.state = type(self.state)(*(np.copy(array) for array in self.state))
        return twin


class SearchProblem(Problem[I]):
    """A problem whose best method, given any time at all, is a steered search."""

    parts = (CONSTRUCTOR, STEERER)
    menu: ClassVar[Menu]
    default_steering: ClassVar[str] = "fixed"  # whichever measured best

    @abstractmethod
    def walk(self, instance: I, seed: int, deadline: float, /) -> Walk:
        """A walk from a quick solution, or from the user's own plan if that is better."""

    def exact(self, instance: I, deadline: float, /) -> Answer | None:
        """A proven answer, if the instance is small enough to find it by the deadline."""
        return None

    def plan(self, instance: I, /) -> Solution | None:
        """The user's own feasible plan. No answer is ever worse."""
        return None
