"""The part of a problem that verifies and costs its solutions."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic

from stowline.core.errors import Infeasible
from stowline.core.results import Answer, InstanceT, Result, Solution, Unassigned


@dataclass(frozen=True)
class Checker(Generic[InstanceT]):
    """Verifies solutions in plain Python, with code that the kernels do not share.

    Args:
        audit: Returns a solution's cost and the details that a result shows, or raises
            `Infeasible`.
        unassigned: Returns the required jobs that a solution leaves out.
        shortfall: Returns what a solution leaves out, as numbers that outrank its cost. By default
            that is the number of unassigned jobs.
    """

    audit: Callable[[InstanceT, Solution], tuple[float, Mapping[str, Any]]]
    unassigned: Callable[[InstanceT, Solution], Sequence[Unassigned]] | None = None
    shortfall: Callable[[InstanceT, Solution], tuple[float, ...]] | None = None

    @classmethod
    def from_cost(cls, cost: Callable[[InstanceT, Solution], float]) -> "Checker[InstanceT]":
        """Return a checker whose results have no details."""
        return cls(lambda instance, solution: (cost(instance, solution), {}))

    def cost(self, instance: InstanceT, solution: Solution) -> float:
        """Return a solution's cost, or raise `Infeasible`."""
        cost, _ = self.audit(instance, solution)
        return cost

    def result(self, instance: InstanceT, answer: Answer) -> Result:
        """Check an answer. Every answer passes through here before a user sees it."""
        try:
            if answer.solution is None:
                reason = "no solution exists" if answer.optimal else "no solution was found"
                raise Infeasible(reason)
            cost, details = self.audit(instance, answer.solution)
        except Infeasible as error:
            return Result(instance.name, None, False, 0.0, answer.method, None, reason=str(error))
        result = Result(
            instance=instance.name,
            cost=cost,
            feasible=True,
            seconds=0.0,
            method=answer.method,
            solution=answer.solution,
            optimal=answer.optimal,
            details=details,
            trace=answer.trace,
            prices=answer.prices,
        )
        unassigned = self.unassigned(instance, answer.solution) if self.unassigned else ()
        return _partial(result, unassigned) if unassigned else result

    def rank(self, instance: InstanceT, result: Result) -> tuple[float, ...]:
        """Return a key that is lower for a better result, and that also orders partial ones."""
        if result.solution is None:
            return (math.inf,)
        cost = self.cost(instance, result.solution) if result.cost is None else result.cost
        if self.shortfall:
            return (*self.shortfall(instance, result.solution), cost)
        return (len(result.details.get("unassigned", ())), cost)


def _partial(result: Result, unassigned: Sequence[Unassigned]) -> Result:
    """Return the result without a cost, since leaving work out must never look like a saving."""
    reason = unassigned[0].reason
    if len(unassigned) > 1:
        reason += f"; {len(unassigned):,} are unassigned in all"
    details = {**result.details, "unassigned": [entry._asdict() for entry in unassigned]}
    return replace(
        result, cost=None, feasible=False, optimal=False, reason=reason, details=details, trace=()
    )
