"""The relocation checker. It shares no code with the kernels."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from stowline.core.errors import Infeasible
from stowline.problems.relocation.instance import (
    BAY_SECONDS,
    GANTRY_SECONDS,
    LIFT_SECONDS,
    ROW_SECONDS,
    Bay,
)


class Lift(NamedTuple):
    """Stacks count from 0. `stacks` is the bay just before the lift, and changes afterwards."""

    origin: int
    target: int | None  # None for a retrieval
    stacks: list[list[float]]


def lifts(bay: Bay, moves: Sequence[Sequence[int]]) -> Iterator[Lift]:
    """Verify the relocations. Between them, whatever is due and on top leaves, leftmost first."""
    stacks, homes, waiting = [list(it) for it in bay.stacks], defaultdict(list), iter(moves)
    for at, stack in enumerate(stacks):
        for label in stack:
            homes[label].append(at)
    for due in sorted(homes):
        while homes[due]:
            if free := [at for at in homes[due] if stacks[at][-1] == due]:
                yield Lift(min(free), None, stacks)
                stacks[min(free)].pop()
                homes[due].remove(min(free))
                continue
            if (move := next(waiting, None)) is None:
                raise Infeasible(_why_stuck(bay, stacks, homes[due], due))
            origin, target = move[0] - 1, move[1] - 1
            if origin not in homes[due]:
                raise Infeasible(f"stack {origin + 1} does not hold the next container, {due:g}")
            if (
                target == origin
                or not 0 <= target < len(stacks)
                or len(stacks[target]) >= bay.limit
            ):
                raise Infeasible(f"stack {target + 1} cannot take the top of stack {origin + 1}")
            yield Lift(origin, target, stacks)
            stacks[target].append(label := stacks[origin].pop())
            homes[label].remove(origin)
            homes[label].append(target)
    if next(waiting, None) is not None:
        raise Infeasible("there are moves after the bay is empty")


def audit(bay: Bay, moves: Sequence[Sequence[int]]) -> tuple[float, dict[str, Any]]:
    """Relocations; or for a yard, crane seconds. The crane starts at its first job."""
    jobs = [(origin, target) for origin, target, _ in lifts(bay, moves)]
    if not bay.places:
        return len(moves), {"stacks": list(bay.stack_names)} if bay.stack_names else {}
    seconds, stops = [LIFT_SECONDS * len(jobs)], []
    for origin, target in jobs:
        stops += [
            bay.places[origin],
            (bay.places[origin][0], 0) if target is None else bay.places[target],
        ]
    for (from_bay, from_row), (to_bay, to_row) in pairwise(stops):
        seconds.append(ROW_SECONDS * abs(to_row - from_row))
        if to_bay != from_bay:
            seconds.append(GANTRY_SECONDS + BAY_SECONDS * abs(to_bay - from_bay))
    return round(math.fsum(seconds), 1), {"unit": "crane seconds", "relocations": len(moves)}


def _why_stuck(bay: Bay, stacks: list[list[float]], homes: list[int], due: float) -> str:
    room = bay.limit * len(stacks) - sum(map(len, stacks))
    if any(stacks[at][::-1].index(due) <= room - bay.limit + len(stacks[at]) for at in homes):
        return f"the plan ends before container {due:g} has left"
    return (
        f"it cannot be emptied under a height limit of {bay.limit}: "
        f"the other stacks have no room for what stands on container {due:g}"
    )


def beside(bay: Bay, *stacks: int) -> list[int]:
    """The stacks that share a bay with any of these, in order."""
    if not bay.places:
        return list(range(len(bay.stacks)))
    bays = {bay.places[at][0] for at in stacks}
    return sorted(
        (at for at, it in enumerate(bay.places) if it[0] in bays), key=bay.places.__getitem__
    )
