"""The part of a problem that says how methods are compared on it."""

import datetime
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Generic, NamedTuple

import numpy as np

from stowline.core.env import Agent
from stowline.core.results import Answer, InstanceT, Result, Solution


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
        saving_parts: Given an instance and a result, splits the saving against the incumbent into
            named parts, which add up to the whole.
        instance_name: This names an instance, such as "day".
        unit: Returns the unit of an instance's cost, such as "km".
        date_of: Returns the day of an instance, so that savings can be scaled to a year.
        explanations: They say in a sentence what the policy and each rule do, by name.
        note: Given the instances and the policy, returns what a reader of the verdict must know.
    """

    test_instances: int
    reference: Reference | None = None
    incumbent: Callable[[InstanceT], tuple[str, float] | None] = lambda instance: None
    saving_parts: Callable[[InstanceT, Result], Mapping[str, float]] = lambda instance, result: {}
    instance_name: str = "instance"
    unit: Callable[[InstanceT], str] = lambda instance: "units of cost"
    date_of: Callable[[InstanceT], date | None] = lambda instance: None
    explanations: Mapping[str, str] = field(default_factory=dict)
    note: Callable[[Sequence[InstanceT], Any], str] = lambda instances, policy: ""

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
        job_name: This names what a solution may leave unassigned, such as "order".
        iterations: Each step's search makes so many, unless the user sets a limit.
        unseen: Given instances and a policy, returns those that the policy has not seen, and notes
            for the report. If there are none, all are played and no verdict is given.
        hindsight: Solves an instance with its future known.
        frames: Given an instance and a solution, returns a picture of each step.
    """

    job_name: str
    iterations: int
    unseen: Callable[[Sequence[InstanceT], Any], tuple[Sequence[InstanceT], Sequence[str]]]
    hindsight: Callable[[InstanceT, OnlinePlay], Hindsight] | None = None
    frames: Callable[[InstanceT, Solution], Sequence[Frame]] = lambda instance, solution: ()


class Animation(NamedTuple):
    """The first steps of a run of robots on a grid, in the compact form that a report plays.

    Args:
        rows: Each cell has a letter: "@" for a wall, "E" for a station, "S" for a shelf, and one
            of ">v<^" for a one-way cell.
        starts: These are the robots' cells, as row × width + column. All robots start facing east.
        steps: This many steps are held.
        actions: This is base64 of four bits for each step and robot, with the high bits first. The
            codes 0 to 3 are moves clockwise from east, 4 and 5 are turns clockwise and
            anticlockwise, and 6 is a wait. 8 is added if the robot reaches its goal.
        blockages: Each holds a cell, the first step in which it is blocked, and the first after.
    """

    rows: Sequence[str]
    starts: Sequence[int]
    steps: int
    actions: str
    blockages: Sequence[Sequence[int]]


@dataclass(frozen=True, kw_only=True)
class ThroughputEvaluator(Evaluator[InstanceT]):
    """Compares methods by the goals that robots reach on a floor, with and without a search.

    The checker's details must hold `goals_per_step`, `longest_wait`, `robots` and `steps`.

    Args:
        seeds: A single instance is played with this many seeds, unless the user sets a number.
        knows_floor: Says whether a policy with the given settings trained on an instance's floor.
        disturbances: Given an instance and a seed, returns disturbed copies by name, mildest first.
        with_robots: Given an instance, a number and a seed, returns a copy with so many robots.
        usual_sizes: Returns the numbers of robots that are worth trying on an instance's floor.
        animation: Given an instance and a solution, returns as much as a report should play.
        draw_waiting: Given matplotlib axes, an instance and a solution, shows where robots wait.
        draw_directions: Given axes, the problem, an instance, an agent and a seed, shows which way
            the agent sends the traffic.
    """

    seeds: int
    knows_floor: Callable[[InstanceT, Any], bool]
    disturbances: Callable[[InstanceT, int], Mapping[str, InstanceT]]
    with_robots: Callable[[InstanceT, int, int], InstanceT]
    usual_sizes: Callable[[InstanceT], Sequence[int]]
    animation: Callable[[InstanceT, Solution], Animation]
    draw_waiting: Callable[[Any, InstanceT, Solution], None]
    draw_directions: Callable[[Any, Any, InstanceT, Agent, int], None]


class Occupancy(NamedTuple):
    """The shares of a site's capacity that were in use during the scored period."""

    mean: float
    peak: float
    capacity: str  # It includes its unit, as in "3,096 TEU".


class Period(NamedTuple):
    """The scored part of one or more histories, with its first and last local dates."""

    first: datetime.date
    last: datetime.date
    days: float  # The days of several histories are added up.


class Tally(NamedTuple):
    """A checked replay. Its arrays list the scored jobs, in the same order for every method."""

    days: np.ndarray  # Each job's time is counted from the first scored moment.
    costs: np.ndarray
    moves: np.ndarray  # These are the extra moves, which perfect decisions would not need.
    period: Period
    groups: Mapping[str, np.ndarray]  # The report breaks the costs down by these labels.
    totals: Mapping[str, float]  # These few figures are columns of the main table.
    details: Mapping[str, float]  # These figures appear only in the report and in JSON.
    occupancy: Occupancy | None = None
    caveat: str = ""  # These sentences say what a record of the real operation leaves out.
    breaches: Mapping[str, int] = {}  # A record counts its moves that broke a rule, by kind.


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
        about_moves: Given the histories, says in a few sentences what counts as an extra move.
        about_frames: This says how to read a picture of the replay.
        verdict: Given a history and the settings of a policy's parts, returns the history scored
            only where they have not seen it, and notes for the report.
        tally: Returns the costs of the scored jobs in a solution, or raises `Infeasible`.
        recorded: Returns the tally of what was really done, if the history says.
        hindsight: Returns the same history with its future known.
        stresses: Given a history and a seed, returns copies with worse information, by name.
        frames: Given a history, a solution and a count, returns so many moments of the replay.
        beginning: Given a history and a size, returns as much of its beginning as has that size.
        allows_threads: Says whether several replays may run at once.
        calibration: Given the scored histories and a policy's settings, judges its forecasts.
    """

    cost_name: str
    job_name: str
    about_moves: Callable[[Sequence[InstanceT]], str]
    about_frames: str
    verdict: Callable[..., tuple[InstanceT, list[str]]]
    tally: Callable[[InstanceT, Solution], Tally]
    recorded: Callable[[InstanceT], Tally | None]
    hindsight: Callable[[InstanceT], InstanceT]
    stresses: Callable[[InstanceT, int], Mapping[str, InstanceT]]
    frames: Callable[[InstanceT, Solution, int], Sequence[Frame]]
    beginning: Callable[[InstanceT, int], InstanceT] = lambda history, size: history
    allows_threads: bool = False
    calibration: Callable[[Sequence[InstanceT], Any], Calibration | None] = lambda *_: None
