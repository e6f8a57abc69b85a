"""What an online problem adds, so that a history can be replayed as evidence."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from stowline.core.problem import I, Problem, Solution


class Tally(NamedTuple):
    """A checked replay, with an entry for each scored job, in the history's own order."""

    days: np.ndarray  # when, counted from the first scored moment
    costs: np.ndarray
    groups: Mapping[str, np.ndarray]  # labels to break the costs down by
    totals: Mapping[str, float]  # a few figures for the main table
    details: Mapping[str, float]  # and more for the report


class ReplayProblem(Problem[I]):
    online = True
    cost_name: ClassVar[str]  # as in "relocations"
    job_name: ClassVar[str]  # as in "retrieval"

    @abstractmethod
    def verdict(self, instance: I, /, *settings: Any) -> tuple[I, list[str]]:
        """The instance, scored only where parts of these settings have not seen it; and notes."""

    @abstractmethod
    def tally(self, instance: I, solution: Solution, /) -> Tally:
        """Raises `Infeasible`, like `check`."""

    @abstractmethod
    def recorded(self, instance: I, /) -> Tally | None:
        """What was really done, if the history says."""

    @abstractmethod
    def hindsight(self, instance: I, /) -> I:
        """The same history with its future known."""

    @abstractmethod
    def stresses(self, instance: I, seed: int, /) -> Mapping[str, I]:
        """The same history with worse information, by description."""

    @abstractmethod
    def frames(
        self, instance: I, solution: Solution, count: int, /
    ) -> Sequence[Callable[[Any], None]]:
        """Functions that each draw one moment of a replay on matplotlib axes."""
