"""Searching a yard bay by bay. Leaving a bay costs about three relocations, so it rarely pays."""

import heapq
from collections.abc import Iterator
from operator import itemgetter

from stowline.core.errors import Infeasible
from stowline.core.results import Answer
from stowline.core.solver import SearchLimits
from stowline.jit.timer import clock
from stowline.problems.relocation import beam, check
from stowline.problems.relocation.instance import Bay
from stowline.problems.relocation.stacks import numbers

CHECK_SECONDS = 1.2e-6  # for each unit of a bay's size


def search(
    yard: Bay, quick: list[list[int]], guide: beam.Guide | None, name: str, limits: SearchLimits
) -> Answer:
    """Search each bay. A rule's plan, `quick`, is kept up to its last move out of a full bay."""
    try:
        opening, stacks = _opening(yard, quick)
    except Infeasible:
        return Answer(quick, name)
    order = numbers(yard)
    bays = [order[first : first + yard.rows] for first in range(0, len(order), yard.rows)]
    places = [(1, row + 1) for row in range(yard.rows)] if yard.places else []
    deadline = limits.deadline - CHECK_SECONDS * yard.size
    plans = []
    widest = 1
    optimal = False
    for done, members in enumerate(bays):
        bay = Bay([stacks[number - 1] for number in members], yard.limit, places)
        share = (deadline - clock()) / (len(bays) - done)
        found = beam.search(bay, guide, limits._replace(deadline=clock() + share))
        renumbered = [[members[stack] for stack in move] for move in found.moves]
        plans.append(list(zip(_dues(bay, found.moves), renumbered, strict=True)))
        widest = max(widest, found.width)
        # The crane's first job saves its approach, so even a lone bay's proof would not quite hold.
        optimal = found.optimal and not yard.places
    moves = opening + [move for _, move in heapq.merge(*plans, key=itemgetter(0))]
    return Answer(moves, f"{name}, beam of {widest}", optimal=optimal)


def _opening(yard: Bay, moves: list[list[int]]) -> tuple[list[list[int]], list[list[float]]]:
    """The moves up to the last one between bays, and the stacks after them."""
    places = yard.places or [(1, 1)] * len(yard.stacks)
    last = max(
        (at for at, (a, b) in enumerate(moves, 1) if places[a - 1][0] != places[b - 1][0]),
        default=0,
    )
    made, stacks = 0, None
    for _, target, now in check.lifts(yard, moves):
        if made == last and stacks is None:
            stacks = [list(it) for it in now]
        made += target is not None
    return moves[:last], stacks or [[] for _ in yard.stacks]


def _dues(bay: Bay, moves: list[list[int]]) -> Iterator[float]:
    """The label that each move digs for."""
    for origin, target, stacks in check.lifts(bay, [[a + 1, b + 1] for a, b in moves]):
        if target is not None:
            yield min(stacks[origin])
