"""What a problem provides so that its local search can be annealed and steered.

An iteration tries one move. A segment is many iterations at one temperature, and is one call of the
problem's kernel. A burst is a few segments with one `Setting`, and a search is a fixed number of
bursts (`cooling`). Steering is operator selection: it chooses each burst's setting, and a network
that does so is called the steerer (`steering`). An instance's items are what its `size` counts,
such as the locations of a routing problem.
"""

import copy
import math
from abc import ABC, abstractmethod
from itertools import product
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
from msgspec import Meta

from stowline.core.env import EnvSettings
from stowline.core.results import Solution
from stowline.jit.decorators import inline
from stowline.jit.random import uniform

HEATS = (0.4, 1.0, 2.5)  # Steering may multiply the scheduled temperature by one of these.


class Stats(NamedTuple):
    """What a search has done so far."""

    current_cost: float
    best_cost: float
    iterations: float
    work: float  # Its unit is about a nanosecond, and the same on every machine.
    accepted: float  # It counts the moves that were kept and changed the cost.
    improved: float  # It counts those that lowered the current cost.


STATS = np.dtype((np.record, [(name, np.float64) for name in Stats._fields]))


def new_stats() -> np.ndarray:
    """Return the statistics of a search that has not begun, as (1,) of STATS."""
    return np.zeros(1, STATS)


class SearchSettings(EnvSettings, frozen=True):
    """What the settings of a problem with a local search say about training its steerer."""

    # A training episode has between these amounts of work, in about milliseconds.
    search_ms: tuple[Annotated[float, Meta(gt=0)], Annotated[float, Meta(le=1e6)]] = (10.0, 200.0)


class Setting(NamedTuple):
    """What steering chooses for one burst of iterations."""

    operator: int  # It is an index into `OperatorSet.operators`.
    strength: int  # It is the size of a move, such as the mean number of clients to remove.
    heat: float  # It multiplies the cooling schedule's temperature.


class Segment(NamedTuple):
    """A stretch of a search at one temperature. It ends when either total is reached.

    `max_iterations` and `max_work` count from the start of the search, and not of the segment.
    """

    operator: int
    strength: int
    temperature: float
    max_iterations: float
    max_work: float
    progress: float = 1.0  # The search has come this far when the segment ends, from 0 to 1.

    @classmethod
    def of(cls, setting: Setting, temperature: float, iterations: float, work: float) -> "Segment":
        """Return a segment with the types that the kernels are compiled for."""
        operator = int(setting.operator)
        strength = int(setting.strength)
        return cls(operator, strength, float(temperature), float(iterations), float(work))


class OperatorSet(NamedTuple):
    """The settings that steering chooses among, and the fixed schedule that was tuned on them.

    Temperatures are in a search's `unit`. They fall from `hot` to `cold` when there is a
    millisecond of work for each item. Otherwise `hot` is multiplied by those milliseconds, up to
    30, to the power `warming`, since a longer search has time to recover from a hotter start.
    """

    operators: tuple[str, ...]
    strengths: tuple[int, ...]
    fixed: Setting  # The fixed schedule uses it in every burst.
    hot: float
    cold: float
    warming: float

    @property
    def settings(self) -> list[Setting]:
        """Every combination of an operator, a strength and a heat."""
        combinations = product(range(len(self.operators)), self.strengths, HEATS)
        return list(map(Setting._make, combinations))

    def temperature(self, progress: float, effort: float) -> float:
        """Return the temperature at `progress`, which goes from 0 to 1. It falls geometrically.

        `effort` is the whole search's work, in milliseconds for each item.
        """
        hot = max(self.cold, self.hot * min(effort, 30.0) ** self.warming)
        return hot * (self.cold / hot) ** progress


class LocalSearch(ABC):
    """Simulated annealing on one instance, a segment at a time. It always has a best solution."""

    operator_set: OperatorSet
    name: ClassVar[str]
    size: int  # It is the number of items.
    unit: float  # It is a typical small change in cost, and the unit of the temperatures.
    traits: tuple[float, float]  # They describe the instance to the steerer, roughly within ±2.
    closing_seconds = 0.0  # Reading out the answer takes this much longer than for most problems.
    # A search may ask for a smaller instance to be solved first, in a share of the time.
    merged: Any = None
    merged_share = 0.0
    merged_effort = 3  # It needs at most this many iterations for each pair of its items.
    state: Any  # It is a named tuple of arrays, with `stats` and `streams` among them.

    @property
    def stats(self) -> Stats:
        """A snapshot of the search's statistics."""
        return Stats._make(self.state.stats.item(0))

    @abstractmethod
    def run(self, segment: Segment) -> None:
        """Go on until the statistics reach either of the segment's totals."""

    @abstractmethod
    def solution(self) -> Solution:
        """Return the best solution so far."""

    def expand(self, solution: Solution) -> None:
        """Go on from this solution of the `merged` instance."""
        raise NotImplementedError

    def fork(self) -> Self:
        """Return an independent copy of the search."""
        other = copy.copy(self)
        other.state = type(self.state)(*(np.copy(array) for array in self.state))
        return other


@inline
def acceptance_threshold(temperature: float, streams: np.ndarray) -> float:
    """Draw the largest rise in cost that annealing accepts in this iteration.

    A rise d is below it with the chance exp(-d / temperature). Drawing it first lets an operator
    give up as soon as it is exceeded.
    """
    return -temperature * math.log(1 - uniform(streams, 0))
