"""Instances, the answers that methods give for them, and the checked results that users see."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

from stowline.core.errors import MissingExtra

if TYPE_CHECKING:
    import pandas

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
    setup_seconds: float = 0.0  # An online solver may report its time before the first step.
    prices: Any = None  # These are any prices that the method set once for the whole instance.


class Unassigned(NamedTuple):
    """A required job or order that a solution leaves out."""

    id: str | int
    reason: str


@dataclass(frozen=True, repr=False)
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
    solution: Solution | None
    optimal: bool = False
    reason: str = ""
    details: Mapping[str, Any] = field(default_factory=dict)  # It holds parts of the cost.
    trace: Sequence[tuple[float, float]] = ()
    prices: Any = field(default=None, compare=False)  # For a fleet they are the edge costs.

    def __repr__(self) -> str:
        return (
            f"Result(instance={self.instance!r}, cost={self.cost!r}, "
            f"feasible={self.feasible!r}, method={self.method!r})"
        )

    def __str__(self) -> str:
        if self.cost is None:
            outcome = f"not solved ({self.reason})" if self.reason else "not solved"
        elif self.optimal:
            outcome = f"cost {_format_scalar(self.cost)} (optimal)"
        else:
            outcome = f"cost {_format_scalar(self.cost)}"
        lines = [f"{self.instance}: {outcome}, by {self.method} in {self.seconds:,.3f} s"]
        for name, value in self._scalar_details().items():
            lines.append(f"  {name}: {_format_scalar(value)}")
        return "\n".join(lines)

    def to_dict(self) -> dict[str, Any]:
        """Return the values of a line of `solve --json`."""
        values = vars(self) | {"seconds": round(self.seconds, 6)}
        return {key: value for key, value in values.items() if key not in ("trace", "prices")}

    def to_frame(self) -> "pandas.DataFrame":
        """Return a pandas data frame of one row, as `stowline.to_frame` does for many results."""
        return to_frame([self])

    def _scalar_details(self) -> dict[str, Any]:
        """Return the details that are single values, and the number of unassigned jobs."""
        scalars: dict[str, Any] = {}
        for name, value in self.details.items():
            if isinstance(value, Real | str):
                scalars[name] = value
            elif name == "unassigned":
                scalars[name] = len(value)
        return scalars


def to_frame(results: Iterable[Result]) -> "pandas.DataFrame":
    """Return a pandas data frame with a row for each result, and without the solutions.

    The columns are a result's single values, followed by those in its details. A cost of None
    becomes NaN, and `unassigned` counts the jobs that a partial result leaves out.
    """
    columns = ["instance", "cost", "feasible", "seconds", "method", "optimal", "reason"]
    rows = []
    for result in results:
        row = {name: getattr(result, name) for name in columns}
        row["cost"] = math.nan if result.cost is None else result.cost
        for name, value in result._scalar_details().items():
            # A detail must not hide a field of the same name.
            row[f"details.{name}" if name in columns else name] = value
        rows.append(row)
    return data_frame(rows or {name: [] for name in columns})


def data_frame(data: Iterable[Any]) -> "pandas.DataFrame":
    """Return `pandas.DataFrame(data)`, or say how to install pandas if it is missing."""
    try:
        import pandas
    except ImportError as error:
        raise MissingExtra("to_frame needs pandas; run: pip install pandas") from error
    return pandas.DataFrame(data)


def _format_scalar(value: Any) -> str:
    if isinstance(value, str | bool):
        return str(value)
    return f"{value:,.10g}" if abs(value) >= 1e6 else f"{value:,.7g}"
