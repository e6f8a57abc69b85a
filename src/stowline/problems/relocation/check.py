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

TRUCK_LANE = 0  # It is the row beside the first.


class Lift(NamedTuple):
    """A relocation or a retrieval. Stacks count from 0."""

    origin: int
    target: int | None  # It is None for a retrieval.
    stacks: list[list[float]]  # It is the bay just before the lift, and changes afterwards.


def lifts(bay: Bay, moves: Sequence[Sequence[int]]) -> Iterator[Lift]:
    """Yield every lift of a plan, or raise Infeasible at its first fault.

    Between the relocations, whatever is due and on top leaves, leftmost first.
    """
    stacks = [list(stack) for stack in bay.stacks]
    holders = defaultdict(list)  # It lists the stack of each container with a label.
    for index, stack in enumerate(stacks):
        for label in stack:
            holders[label].append(index)
    remaining_moves = iter(moves)
    for due in sorted(holders):
        while holders[due]:
            uncovered = [index for index in holders[due] if stacks[index][-1] == due]
            if uncovered:
                origin = min(uncovered)
                yield Lift(origin, None, stacks)
                stacks[origin].pop()
                holders[due].remove(origin)
                continue
            move = next(remaining_moves, None)
            if move is None:
                raise Infeasible(_why_stuck(bay, stacks, holders[due], due))
            origin = move[0] - 1
            target = move[1] - 1
            if origin not in holders[due]:
                raise Infeasible(f"stack {origin + 1} does not hold the next container, {due:g}")
            is_another_stack = target != origin and 0 <= target < len(stacks)
            if not is_another_stack or len(stacks[target]) >= bay.limit:
                raise Infeasible(f"stack {target + 1} cannot take the top of stack {origin + 1}")
            yield Lift(origin, target, stacks)
            label = stacks[origin].pop()
            stacks[target].append(label)
            holders[label].remove(origin)
            holders[label].append(target)
    if next(remaining_moves, None) is not None:
        raise Infeasible("there are moves after the bay is empty")


def audit(bay: Bay, moves: Sequence[Sequence[int]]) -> tuple[float, dict[str, Any]]:
    """Return a plan's cost and details. The cost is relocations, or crane seconds in a yard."""
    plan = list(lifts(bay, moves))
    if bay.places:
        return _crane_seconds(bay, plan), {"unit": "crane seconds", "relocations": len(moves)}
    details = {"stacks": list(bay.stack_names)} if bay.stack_names else {}
    return len(moves), details


def stacks_in_same_bays(bay: Bay, *stacks: int) -> list[int]:
    """Return the stacks that share a bay with any of these, by bay and row."""
    if not bay.places:
        return list(range(len(bay.stacks)))
    bay_of = [bay_number for bay_number, _ in bay.places]
    wanted = {bay_of[stack] for stack in stacks}
    found = [stack for stack, bay_number in enumerate(bay_of) if bay_number in wanted]
    return sorted(found, key=lambda stack: bay.places[stack])


def _crane_seconds(yard: Bay, plan: list[Lift]) -> float:
    """Return the time of a crane that starts above its first container."""
    stops = []
    for origin, target, _ in plan:
        bay_number, _ = yard.places[origin]
        stops.append(yard.places[origin])
        stops.append((bay_number, TRUCK_LANE) if target is None else yard.places[target])
    seconds = [LIFT_SECONDS * len(plan)]
    for (from_bay, from_row), (to_bay, to_row) in pairwise(stops):
        seconds.append(ROW_SECONDS * abs(to_row - from_row))
        if to_bay != from_bay:
            seconds.append(GANTRY_SECONDS + BAY_SECONDS * abs(to_bay - from_bay))
    return round(math.fsum(seconds), 1)


def _why_stuck(bay: Bay, stacks: list[list[float]], holders: list[int], due: float) -> str:
    """Say why a plan has no more moves while `holders` still hold the label `due`."""
    free_slots = bay.limit * len(stacks) - sum(map(len, stacks))
    for holder in holders:
        covering = stacks[holder][::-1].index(due)
        room_elsewhere = free_slots - (bay.limit - len(stacks[holder]))
        if covering <= room_elsewhere:
            return f"the plan ends before container {due:g} has left"
    return (
        f"it cannot be emptied under a height limit of {bay.limit}: "
        f"the other stacks have no room for what stands on container {due:g}"
    )
