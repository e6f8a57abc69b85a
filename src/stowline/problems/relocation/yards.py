"""Searching a yard bay by bay. Leaving a bay costs about three relocations, so it rarely pays."""

import heapq
from collections.abc import Iterator

from stowline.core.errors import Infeasible
from stowline.core.kernels import clock
from stowline.core.problem import Answer, Search
from stowline.problems.relocation import beam, check
from stowline.problems.relocation.instance import Bay
from stowline.problems.relocation.stacks import numbers

CHECK_SECONDS = 1.2e-6  # for each unit of a bay's size


def search(
    yard: Bay, quick: list[list[int]], guide: beam.Guide | None, name: str, limits: Search
) -> Answer:
    """`quick` is a rule's plan. It is kept up to its last move out of a full bay."""
    try:
        opening, stacks = _opening(yard, quick)
    except Infeasible:
        return Answer(quick, name)
    order, rows, deadline = numbers(yard), yard.rows, limits.deadline - CHECK_SECONDS * yard.size
    bays, plans, widths, optimal = (
        [order[at : at + rows] for at in range(0, len(order), rows)],
        [],
        [],
        False,
    )
    for done, members in enumerate(bays):
        places = [(1, row + 1) for row in range(rows)] if yard.places else []
        bay = Bay([stacks[at - 1] for at in members], yard.limit, places)
        share = clock() + (deadline - clock()) / (len(bays) - done)
        moves, _, optimal, width = beam.search(bay, guide, share, limits.width)
        plans.append(
            [
                (due, [members[it] for it in move])
                for due, move in zip(_dues(bay, moves), moves, strict=True)
            ]
        )
        widths.append(width)
    moves = opening + [move for _, move in heapq.merge(*plans, key=lambda it: it[0])]
    # The crane's first job saves its approach, so even a lone bay's proof would not quite hold.
    return Answer(moves, f"{name}, beam of {max(widths) or 1}", optimal=optimal and not yard.places)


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
