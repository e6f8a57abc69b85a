"""Searching a yard bay by bay. Leaving a bay costs about three relocations, so it rarely pays."""

import heapq
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from stowline.core.errors import Infeasible
from stowline.core.results import Answer
from stowline.core.solver import SearchLimits
from stowline.jit.timer import clock
from stowline.problems.relocation import beam, check
from stowline.problems.relocation.encoding import numbers
from stowline.problems.relocation.instance import Bay

CHECK_SECONDS = 1.2e-6  # Checking the answer takes this long for each unit of `Bay.size`.

Moves = list[list[int]]


class _Relocation(NamedTuple):
    due: float  # It is the label that the move makes way for.
    move: list[int]


def search(
    yard: Bay, pass_moves: Moves, guide: beam.Guide | None, name: str, limits: SearchLimits
) -> Answer:
    """Run a beam on each bay, and merge the plans in the order of retrieval.

    A beam cannot leave its bay, so the answer begins with a single pass, `pass_moves`, up to its
    last move out of a full bay. The rest of that pass is the plan to beat in each bay. A lone bay
    is a yard of one bay.
    """
    opening = _up_to_last_change_of_bay(yard, pass_moves)
    try:
        stacks = _stacks_after(yard, pass_moves, len(opening))
    except Infeasible:
        return Answer(pass_moves, name)
    order = numbers(yard)
    bays = [order[first : first + yard.rows] for first in range(0, len(order), yard.rows)]
    places = [(1, row + 1) for row in range(yard.rows)] if yard.places else []
    known = _by_bay(pass_moves[len(opening) :], bays)
    deadline = limits.deadline - CHECK_SECONDS * yard.size
    relocations = []
    width = 1
    optimal = False
    for num_searched, stack_numbers in enumerate(bays):
        bay = Bay([stacks[number - 1] for number in stack_numbers], yard.limit, places)
        seconds = (deadline - clock()) / (len(bays) - num_searched)
        bay_limits = limits._replace(deadline=clock() + seconds)
        plan = beam.search(bay, guide, bay_limits, known[num_searched])
        relocations.append(list(_relocations(bay, plan.moves, stack_numbers)))
        width = max(width, plan.width)
        # The crane's first job saves its approach, so even a lone bay's proof would not quite hold.
        optimal = plan.optimal and not yard.places
    merged = heapq.merge(*relocations, key=attrgetter("due"))
    moves = opening + [relocation.move for relocation in merged]
    return Answer(moves, f"{name}, beam of {width}", optimal=optimal)


def _by_bay(moves: Moves, bays: list[list[int]]) -> list[Moves]:
    """Return the moves within each bay, as rows counted from 0. `bays` has the stacks' numbers."""
    bay_of = {number: bay for bay, stacks in enumerate(bays) for number in stacks}
    row_of = {number: row for stacks in bays for row, number in enumerate(stacks)}
    by_bay: list[Moves] = [[] for _ in bays]
    for origin, target in moves:
        by_bay[bay_of[origin]].append([row_of[origin], row_of[target]])
    return by_bay


def _up_to_last_change_of_bay(yard: Bay, moves: Moves) -> Moves:
    if not yard.places:
        return []
    bay_of = {number: bay for number, (bay, _) in enumerate(yard.places, 1)}
    length = 0
    for count, (origin, target) in enumerate(moves, 1):
        if bay_of[origin] != bay_of[target]:
            length = count
    return moves[:length]


def _stacks_after(yard: Bay, moves: Moves, count: int) -> list[list[float]]:
    """Verify a whole plan, and return the stacks after its first `count` moves."""
    stacks = None
    num_made = 0
    for lift in check.lifts(yard, moves):
        if num_made == count and stacks is None:
            stacks = [list(stack) for stack in lift.stacks]
        if lift.target is not None:
            num_made += 1
    return stacks or [[] for _ in yard.stacks]


def _relocations(bay: Bay, moves: Moves, stack_numbers: list[int]) -> Iterator[_Relocation]:
    """Yield the moves of one bay's beam, in the yard's numbers of the stacks."""
    numbered = [[origin + 1, target + 1] for origin, target in moves]
    for origin, target, stacks in check.lifts(bay, numbered):
        if target is not None:
            yield _Relocation(min(stacks[origin]), [stack_numbers[origin], stack_numbers[target]])
