"""The rules that choose a stack for a blocker, and rollouts that follow one of them.

Every rule keeps a container in its bay while that has room.
"""

from enum import IntEnum

import numpy as np

from stowline.jit.callbacks import call_rule, first_field, write_candidate
from stowline.jit.decorators import inline, kernel, subroutine
from stowline.problems.relocation.kernels.stacks import (
    NONE,
    ORIGIN,
    TARGET,
    WORST_KEY,
    Stacks,
    all_stacks,
    bay_of,
    blockers_in,
    count_blockers,
    earliest_in,
    has_room,
    height_of,
    label_at,
    make_key,
    relocate,
    retrieve_due,
    stack_in,
    top_of,
)

# A user's rule sees these fields of each legal move.
FIELDS = ("stack", "height", "earliest", "blockers", "container", "origin", "tiers")
NO_CALLBACK = 0  # It stands in for the address of a user's rule when a built-in one decides.


class Rule(IntEnum):
    """The built-in rules, and the user's."""

    LOWEST = 0
    RESHUFFLE_INDEX = 1  # It covers as few earlier containers as it can.
    MINMAX = 2
    CRANE_MINMAX = 3  # It is MinMax that also minds the crane's travel, where there is any.
    USER = 4


@inline
def key_by(rule: Rule, stacks: Stacks, origin: int, target: int) -> int:
    """Return a built-in rule's key for a move. It takes the smallest, and never WORST_KEY."""
    tiers = stacks.dimensions.tiers
    label = top_of(stacks, origin)
    height = height_of(stacks, target)
    if rule == Rule.LOWEST:
        score = height
    elif rule == Rule.RESHUFFLE_INDEX:
        score = tiers - height  # The higher stack wins a tie.
        for tier in range(height):
            if label_at(stacks, target, tier) < label:
                score += tiers
    else:
        score = _minmax_score(stacks, label, target)
        if rule == Rule.CRANE_MINMAX and stacks.dimensions.has_crane:
            score += _travel_score(stacks, origin, target)
    is_illegal = target == origin or height >= tiers
    return WORST_KEY if is_illegal else make_key(score, target)


@inline
def _minmax_score(stacks: Stacks, label: int, target: int) -> int:
    """Prefer the tightest fit that blocks nothing, or else the stack that is needed last."""
    earliest = earliest_in(stacks, target)
    if earliest >= label:
        return earliest - label
    return stacks.dimensions.num_containers + label - earliest


@inline
def _travel_score(stacks: Stacks, origin: int, target: int) -> int:
    """Charge 1/128 of the range of labels for each row, or 13/128 away from the truck lane."""
    weighted_rows = 12 * max(0, target - origin) + abs(target - origin)
    return (stacks.dimensions.num_containers * weighted_rows) >> 7


@inline
def _best_key(rule: Rule, stacks: Stacks, origin: int) -> int:
    best_key = WORST_KEY
    for target in range(stacks.start, stacks.stop):
        best_key = min(best_key, key_by(rule, stacks, origin, target))
    return best_key


@inline
def _best_by(rule: Rule, stacks: Stacks, origin: int) -> int:
    """Return a built-in rule's target for the top of `origin`, or NONE if no stack has room."""
    key = _best_key(rule, bay_of(stacks, origin), origin)
    if key == WORST_KEY:
        key = _best_key(rule, stacks, origin)
    return NONE if key == WORST_KEY else stack_in(key)


@subroutine
def best_by_user_rule(callback: int, stacks: Stacks, origin: int) -> int:
    """Return the target that the user's rule at the address `callback` chooses, or NONE."""
    count = _write_moves(callback, bay_of(stacks, origin), origin)
    if count == 0:
        count = _write_moves(callback, stacks, origin)
    if count == 0:
        return NONE
    choice = call_rule(callback, count)
    return int(first_field(callback, choice, len(FIELDS))) - 1


@subroutine
def _write_moves(callback: int, stacks: Stacks, origin: int) -> int:
    """Show a user's rule the FIELDS of each legal move, with stacks from 1. Return their count."""
    count = 0
    for target in range(stacks.start, stacks.stop):
        if target == origin or not has_room(stacks, target):
            continue
        values = (
            float(target + 1),
            float(height_of(stacks, target)),
            float(earliest_in(stacks, target)),
            float(blockers_in(stacks, target)),
            float(top_of(stacks, origin)),
            float(origin + 1),
            float(stacks.dimensions.tiers),
        )
        write_candidate(callback, count, values)
        count += 1
    return count


@inline
def rollout(
    rule: Rule, callback: int, stacks: Stacks, horizon: int, moves: np.ndarray | None
) -> tuple[float, int]:
    """Follow a rule for `horizon` retrievals, or until the stacks are empty or none has room.

    Return the cost, with one relocation for each blocker that is left, and the number of moves.
    They are written to `moves`, of shape (moves, 2), if that is given. Only `Rule.USER` reads
    `callback`.
    """
    cost = 0.0
    num_moves = 0
    origin, retrieved = retrieve_due(stacks)
    while origin != NONE and retrieved < horizon:
        if rule == Rule.USER:
            target = best_by_user_rule(callback, stacks, origin)
        else:
            target = _best_by(rule, stacks, origin)
        if target == NONE:
            break
        if moves is not None:
            moves[num_moves, ORIGIN] = origin
            moves[num_moves, TARGET] = target
        cost += relocate(stacks, origin, target)
        num_moves += 1
        if top_of(stacks, origin) == earliest_in(stacks, origin):
            origin, newly_retrieved = retrieve_due(stacks)
            retrieved += newly_retrieved
    if origin != NONE:
        cost += count_blockers(stacks)
    return cost, num_moves


@kernel
def rollout_to_end(
    rule: Rule, callback: int, cells: np.ndarray, sizes: np.ndarray, moves: np.ndarray
) -> tuple[float, int]:
    """Make a `rollout` of a whole yard, with no horizon."""
    stacks = all_stacks(cells, sizes)
    return rollout(rule, callback, stacks, stacks.dimensions.num_containers, moves)
