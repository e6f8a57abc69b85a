"""Instances, the answers that methods give for them, and the checked results that users see."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeVar

Solution = Any  # A solution is made of plain lists and dicts, with the ids of the user's file.


class Instance(Protocol):
    """One case of a problem, such as a set of cities or a terminal's log."""

    @property
    def name(self) -> str:
        """The name that results and messages use."""

    @property
    def size(self) -> int:
        """The number of cities, cells or containers, which memory grows with."""

    @property
    def shape(self) -> Hashable:
        """A value that is equal for instances that can be played in one batch."""

    def fingerprint(self) -> bytes:
        """Return bytes that are equal for the same instance under any name."""


InstanceT = TypeVar("InstanceT", bound=Instance)


class Answer(NamedTuple):
    """A solution that has not been checked yet. A solution of None means that none was found."""

    solution: Solution | None
    method: str
    decisions: int = 0
    optimal: bool = False
    trace: Sequence[tuple[float, float]] = ()  # A search lists seconds and its best cost by then.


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
    details: Mapping[str, Any] = field(default_factory=dict)  # It holds parts of the cost.
    trace: Sequence[tuple[float, float]] = field(default=(), repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the values of a line of `solve --json`."""
        values = vars(self) | {"seconds": round(self.seconds, 6)}
        return {key: value for key, value in values.items() if key != "trace"}
