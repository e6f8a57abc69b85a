"""What an online problem adds, so that a history can be replayed as evidence."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from stowline.core.problem import I, Problem, Solution


class Occupancy(NamedTuple):
    """The shares of a site's capacity that were in use during the scored period."""

    mean: float
    peak: float
    capacity: str  # It includes its unit, as in "3,096 TEU".


class Tally(NamedTuple):
    """A checked replay. Its arrays list the scored jobs, in the same order for every method."""

    days: np.ndarray  # Each job's time is counted from the first scored moment.
    costs: np.ndarray
    groups: Mapping[str, np.ndarray]  # The report breaks the costs down by these labels.
    totals: Mapping[str, float]  # These few figures are columns of the main table.
    details: Mapping[str, float]  # These figures appear only in the report and in JSON.
    occupancy: Occupancy | None = None
    caveat: str = ""  # This clause says what a record of the real operation leaves out.


class ReplayProblem(Problem[I]):
    """A problem whose instances are histories, on which methods are compared by replaying them."""

    online = True
    cost_name: ClassVar[str]  # An example is "relocations".
    job_name: ClassVar[str]  # An example is "retrieval".

    @abstractmethod
    def verdict(self, instance: I, /, *settings: Any) -> tuple[I, list[str]]:
        """Return the instance, scored only where these settings have not seen it, and notes."""

    @abstractmethod
    def tally(self, instance: I, solution: Solution, /) -> Tally:
        """Return the costs of the scored jobs, or raise `Infeasible` as `check` does."""

    @abstractmethod
    def recorded(self, instance: I, /) -> Tally | None:
        """Return the tally of what was really done, if the history says."""

    @abstractmethod
    def hindsight(self, instance: I, /) -> I:
        """Return the same history with its future known."""

    @abstractmethod
    def stresses(self, instance: I, seed: int, /) -> Mapping[str, I]:
        """Return copies of the history with worse information, by their descriptions."""

    @abstractmethod
    def frames(
        self, instance: I, solution: Solution, count: int, /
    ) -> Sequence[Callable[[Any], None]]:
        """Return functions that each draw one moment of a replay on matplotlib axes."""
