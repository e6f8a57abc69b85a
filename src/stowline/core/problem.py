"""What a problem provides. The rest of Stowline knows problems only through this."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Protocol, TypeVar

import numpy as np

from stowline.core.env import Agent, Env
from stowline.core.errors import Infeasible
from stowline.core.own import OwnRule
from stowline.core.settings import Settings

Solution = Any  # as the user sees it: plain lists and dicts of the file's own ids
Decoder = Literal["greedy", "sample", "beam"]

CONSTRUCTOR = "constructor"


class Instance(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def size(self) -> int:
        """Its cities, cells or containers: what memory grows with."""

    @property
    def shape(self) -> Hashable:
        """Instances of one shape are played in one batch."""

    def fingerprint(self) -> bytes:
        """Equal for the same instance under any name."""


I = TypeVar("I", bound=Instance)  # noqa: E741


class Search(NamedTuple):
    """How much work to spend on an instance."""

    deadline: float  # on `kernels.clock`
    seed: int = 0
    decoder: Decoder | None = None
    width: int | None = None  # a fixed amount of work, which repeats exactly
    iterations: int | None = None  # likewise, for a steered search
    workers: int = 1
    stop: threading.Event = threading.Event()  # once it is set, the best so far is the answer


class Answer(NamedTuple):
    """A solution that has not been checked yet. None stands for no solution."""

    solution: Solution | None
    method: str
    decisions: int = 0
    optimal: bool = False
    trace: Sequence[tuple[float, float]] = ()  # of a search: seconds, and the best cost by then


class Unassigned(NamedTuple):
    """A required job or order that a solution leaves out."""

    id: str | int
    reason: str


@dataclass(frozen=True)
class Result:
    """A checked answer. `cost` is the checker's; if it is None, `reason` says why.

    A partial result is not feasible and has no cost, but `solution` holds a checked plan for all
    that was assigned. `details["unassigned"]` lists the `id` and the `reason` of the rest.
    """

    instance: str
    cost: float | None
    feasible: bool
    seconds: float
    method: str
    solution: Solution | None = field(repr=False)
    optimal: bool = False
    reason: str = ""
    details: Mapping[str, Any] = field(default_factory=dict)  # parts of the cost, units, times
    trace: Sequence[tuple[float, float]] = field(default=(), repr=False)

    def to_dict(self) -> dict[str, Any]:
        """A line of `solve --json`."""
        values = vars(self) | {"seconds": round(self.seconds, 6)}
        return {key: value for key, value in values.items() if key != "trace"}


class Problem(ABC, Generic[I]):
    """One kind of decision: its files, generator, environment, rules, checker and picture."""

    name: ClassVar[str]
    summary: ClassVar[str]
    # Raise it whenever an observation or an action changes its meaning.
    feature_version: ClassVar[int]
    # These are the names that each version appended to the features. Policies of the version before
    # it then still open, with zero weights on them.
    added_features: ClassVar[Mapping[int, tuple[str, ...]]] = {}
    # An online problem cannot try several runs and keep the best.
    online: ClassVar[bool] = False
    # The generator and the environment: the `[problem]` table of a configuration.
    settings_type: ClassVar[type[Settings]]
    # How to read an input. Each field becomes a command-line option.
    options_type: ClassVar[type[Settings]]
    # The networks that a policy holds. The first one makes the single pass.
    parts: ClassVar[tuple[str, ...]] = (CONSTRUCTOR,)
    # Training configurations by name. "default" trains the first part; other parts use their name.
    presets: ClassVar[Mapping[str, Mapping[str, Any]]]
    rules: ClassVar[Mapping[str, Agent]] = {}
    standard_rules: Sequence[OwnRule] = ()  # more baselines, written like a user's own
    # Whether its actions are rules' proposals. If not, every legal move is an action.
    proposes: ClassVar[bool] = True
    reference_name: ClassVar[str | None] = None
    # Whether the reference is quick enough to be computed for every training run.
    quick_reference: ClassVar[bool] = False
    formats: ClassVar[tuple[str, ...]]  # the suffixes that `export` writes
    joint_formats: ClassVar[tuple[str, ...]] = (".csv",)  # those that hold several solutions
    test_instances: ClassVar[int]  # how many `evaluate` generates by default
    screen_instances: ClassVar[int]  # and how many `specialise` looks through
    shipped_policy: ClassVar[Path | None] = None

    @abstractmethod
    def read(self, path: Path, options: Any) -> list[I]:
        """The instances in a file, or an `InputError` with its line."""

    @abstractmethod
    def convert(self, data: Any, options: Any) -> I | list[I]:
        """An instance, or several, from an array, a data frame or an instance."""

    @abstractmethod
    def generate(self, settings: Any, count: int, rng: np.random.Generator) -> list[I]: ...

    @abstractmethod
    def env(self, settings: Any, size: int, seed: int, instances: Sequence[I] = (), /) -> Env:
        """`size` episodes, not yet reset, over `instances` or else over the generator."""

    @abstractmethod
    def solution(self, instance: I, env: Any, row: int) -> Solution:
        """What episode `row` has built."""

    @abstractmethod
    def check(self, instance: I, solution: Solution, /) -> float:
        """The cost, or `Infeasible`. Plain Python that shares no code with the kernels."""

    @abstractmethod
    def texts(self, instance: I, /) -> Mapping[str, str]:
        """A generated instance as the files that `read` takes, by file name."""

    @abstractmethod
    def export(self, suffix: str, solved: Sequence[tuple[I, Result]]) -> str:
        """The text of an output file in one of `formats`."""

    @abstractmethod
    def plot(self, axes: Any, instance: I, solution: Solution | None, /) -> None:
        """Draw on matplotlib axes."""

    def read_all(self, sources: Sequence[Any], options: Any, /) -> list[I]:
        """Return the instances in several paths or data. A problem may join some into one."""
        instances: list[I] = []
        for source in sources:
            if isinstance(source, str | PathLike):
                instances += self.read(Path(source), options)
            else:
                converted = self.convert(source, options)
                instances += converted if isinstance(converted, list) else [converted]
        return instances

    def solve(self, instance: I, agent: Agent, search: Search, /) -> Answer | None:
        """The best answer by the deadline, if a method of its own beats the agent's beam."""
        return None

    def beam(self, instance: I, agent: Agent, search: Search, /) -> Answer | None:
        """A beam of its own that the agent guides, in place of the general one."""
        return None

    def incumbent(self, instance: I, /) -> tuple[str, float] | None:
        """The name and the cost of what the user does today, if the input says."""
        return None

    def total(self, results: Sequence[Result], /) -> str | None:
        """A sentence about several results together."""
        return None

    def check_export(self, suffix: str, instance: I, /) -> None:
        """Refuse a format that this instance cannot be written in, before any work is spent."""
        return None

    def reference(self, instance: I) -> Answer | None:
        """A classical solver's answer, or None if the instance is beyond it."""
        return None

    def audit(self, instance: I, solution: Solution, /) -> tuple[float, Mapping[str, Any]]:
        """`check`, with any parts of the cost that a result should show."""
        return self.check(instance, solution), {}

    def unassigned(self, instance: I, solution: Solution, /) -> Sequence[Unassigned]:
        """Return the required jobs or orders that an audited solution leaves out."""
        return ()

    def assignable(self, instances: Sequence[I], /) -> Sequence[I]:
        """Return the instances without what no solution can assign, so that they have a cost."""
        return instances

    def shortcut(self, instance: I, agent: Agent) -> Answer | None:
        """The agent's single pass, where there is a faster way than stepping an environment."""
        return None

    def prepare(
        self, settings: Any, instances: Sequence[I], /
    ) -> tuple[Any, Sequence[I], Sequence[I]]:
        """From a user's instances: settings, instances to train on, and ones to choose weights on.

        Whatever is fitted to the instances goes into the settings, which the policy file keeps.
        """
        instances = self.assignable(instances)
        return settings, instances, instances

    def ceiling(self, instance: I, settings: Any) -> float | None:
        """The best expected cost that these settings' actions allow, if it can be computed."""
        return None

    def baselines(self, settings: Any, /) -> Mapping[str, Agent]:
        """The rules that a policy with these settings is evaluated against, fitted as it is."""
        return self.rules

    def rivals(self, settings: Any) -> Sequence[Agent]:
        """Those that it is measured against while it trains."""
        return list(self.baselines(settings).values())

    def result(self, instance: I, answer: Answer) -> Result:
        """Every answer passes through the checker here before a user sees it."""
        solution, method, _, optimal, trace = answer
        try:
            if solution is None:
                raise Infeasible("no solution exists" if optimal else "no solution was found")
            cost, details = self.audit(instance, solution)
        except Infeasible as reason:
            return Result(instance.name, None, False, 0.0, method, None, reason=str(reason))
        result = Result(
            instance.name, cost, True, 0.0, method, solution, optimal, "", details, trace
        )
        unassigned = self.unassigned(instance, solution)
        return _partial(result, unassigned) if unassigned else result


def _partial(result: Result, unassigned: Sequence[Unassigned]) -> Result:
    """Return the result without a cost, since leaving work out must never look like a saving."""
    reason = unassigned[0].reason
    if len(unassigned) > 1:
        reason += f"; {len(unassigned):,} are unassigned in all"
    details = {**result.details, "unassigned": [entry._asdict() for entry in unassigned]}
    return replace(
        result, cost=None, feasible=False, optimal=False, reason=reason, details=details, trace=()
    )
