"""The part of a problem that says how methods are compared on it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple

import numpy as np

from stowline.core.results import Answer, InstanceT, Solution


class Reference(NamedTuple):
    """A classical solver, whose proven optima give each method's gap."""

    name: str
    solve: Callable[[Any], Answer | None]  # It returns None for an instance that is beyond it.
    is_quick: bool = False  # A quick one is also run on the validation instances of training.


@dataclass(frozen=True, kw_only=True)
class Evaluator(Generic[InstanceT]):
    """Compares methods instance by instance.

    Args:
        test_instances: `evaluate` generates this many instances by default.
        reference: This solver stands beside the rules.
        incumbent: Returns the name and the cost of what the user does today, if the input says.
    """

    test_instances: int
    reference: Reference | None = None
    incumbent: Callable[[InstanceT], tuple[str, float] | None] = lambda instance: None

    @property
    def reference_name(self) -> str | None:
        """The name by which `--rule` runs the reference solver, if there is one."""
        return self.reference.name if self.reference else None


class OnlinePlay(NamedTuple):
    """The best that the online methods did on an instance, and their limits for each step."""

    solution: Solution | None
    seconds: float | None
    iterations: int | None
    seed: int


class Hindsight(NamedTuple):
    """A solution that was found with the whole future known. It is no bound, and no proof."""

    instance: Any  # The answer is checked on this, which may lack some limits of the original.
    answer: Answer
    caveat: str = ""  # This sentence says which limits those are.


class Frame(NamedTuple):
    """One step of a solution in a report."""

    caption: str
    draw: Callable[[Any], None]  # It takes matplotlib axes.


@dataclass(frozen=True, kw_only=True)
class OnlineEvaluator(Evaluator[InstanceT]):
    """Compares online methods that search at every step, by giving all of them the same effort.

    Args:
        instance_name: This names an instance, such as "day".
        job_name: This names what a solution may leave unassigned, such as "order".
        iterations: Each step's search makes so many, unless the user sets a limit.
        unit: Returns the unit of an instance's cost, such as "km".
        explanations: They say in a sentence what the policy and each rule do, by name.
        unseen: Given instances and a policy, returns those that the policy has not seen, and notes
            for the report. If there are none, all are played and no verdict is given.
        hindsight: Solves an instance with its future known.
        frames: Given an instance and a solution, returns a picture of each step.
    """

    instance_name: str
    job_name: str
    iterations: int
    unit: Callable[[InstanceT], str]
    explanations: Mapping[str, str]
    unseen: Callable[[Sequence[InstanceT], Any], tuple[Sequence[InstanceT], Sequence[str]]]
    hindsight: Callable[[InstanceT, OnlinePlay], Hindsight] | None = None
    frames: Callable[[InstanceT, Solution], Sequence[Frame]] = lambda instance, solution: ()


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


class Calibration(NamedTuple):
    """How well the forecasts behind the decisions held: in sentences, in a table and for JSON."""

    findings: list[str]
    header: list[str]
    rows: list[list[str]]
    legend: str
    values: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class ReplayEvaluator(Evaluator[InstanceT]):
    """Compares methods over time, by replaying instances that are histories.

    Args:
        cost_name: This names what is counted, such as "relocations".
        job_name: This names what it is counted for, such as "retrieval".
        verdict: Given a history and the settings of a policy's parts, returns the history scored
            only where they have not seen it, and notes for the report.
        tally: Returns the costs of the scored jobs in a solution, or raises `Infeasible`.
        recorded: Returns the tally of what was really done, if the history says.
        hindsight: Returns the same history with its future known.
        stresses: Given a history and a seed, returns copies with worse information, by name.
        frames: Given a history, a solution and a count, returns functions that each draw one
            moment of the replay on matplotlib axes.
        beginning: Given a history and a size, returns as much of its beginning as has that size.
        allows_threads: Says whether several replays may run at once.
        calibration: Given the scored histories and a policy's settings, judges its forecasts.
    """

    cost_name: str
    job_name: str
    verdict: Callable[..., tuple[InstanceT, list[str]]]
    tally: Callable[[InstanceT, Solution], Tally]
    recorded: Callable[[InstanceT], Tally | None]
    hindsight: Callable[[InstanceT], InstanceT]
    stresses: Callable[[InstanceT, int], Mapping[str, InstanceT]]
    frames: Callable[[InstanceT, Solution, int], Sequence[Callable[[Any], None]]]
    beginning: Callable[[InstanceT, int], InstanceT] = lambda history, size: history
    allows_threads: bool = False
    calibration: Callable[[Sequence[InstanceT], Any], Calibration | None] = lambda *_: None
