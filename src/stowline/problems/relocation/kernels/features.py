"""What the network sees of each candidate stack. Every feature is scaled to a few units."""

import math
from typing import Any, NamedTuple

import numpy as np

from stowline.jit.decorators import inline, subroutine
from stowline.problems.relocation.kernels.stacks import (
    ROW_COST,
    Stacks,
    blockers_in,
    count_blockers,
    earliest_below,
    earliest_in,
    has_room,
    height_of,
    label_at,
    tier_of_earliest,
    top_of,
)

Record = Any  # One element of an array with named fields.

# It maps each feature's field to the name that policy files store.
STORED_NAMES = {
    "gain": "gain",  # It compares the cost with the best. The look-ahead rule follows it.
    "gain_over_mean": "gain over the mean",
    "minmax_rank": "rank",
    "blocks": "blocks",  # The container would be a blocker again.
    "gap": "gap",  # It counts the labels between the container and the stack's earliest.
    "shut_out": "spoilt",  # These blockers would fit on the stack, but not after the move.
    "shut_out_now": "spoilt now",  # These are those of them that are about to be moved.
    "stack_wait": "stack's turn",  # It says how soon the stack's earliest container leaves.
    "height": "height",
    "is_empty": "is ground",
    "fills_stack": "fills the stack",
    "stack_blockers": "blockers there",
    "other_safe_stacks": "refuges",
    "travel": "travel",
    "row": "row",
    # The rest are the same for every candidate.
    "container_wait": "turn",
    "still_to_move": "to dig",  # These stand between the container and the one that is due.
    "later_to_move": "later to dig",  # These are those of them that leave after the container.
    "room": "room",
    "containers": "left",
    "blockers": "blockers",
    "has_crane": "has a crane",
}
FEATURES = np.dtype([(field, np.float32) for field in STORED_NAMES], align=True)


class _Decision(NamedTuple):
    """What all the candidates for one blocker have in common."""

    origin: int
    label: int  # It is the blocker's.
    due: int
    labels_left: int  # It counts the labels from `due` on, in the whole yard.
    num_containers: int
    num_blockers: int
    num_safe_stacks: int  # On these the container would block nothing.


@subroutine
def describe(
    stacks: Stacks, origin: int, targets: np.ndarray, costs: np.ndarray, features: np.ndarray
) -> None:
    """Write the FEATURES of each candidate with a finite cost. The arrays are (actions,)."""
    best_cost = np.inf
    total_cost = 0.0
    count = 0
    for cost in costs:
        if cost < np.inf:
            best_cost = min(best_cost, cost)
            total_cost += cost
            count += 1
    mean_cost = total_cost / count

    decision = _decision(stacks, origin)
    for action, target in enumerate(targets):
        if costs[action] == np.inf:
            continue
        candidate = features[action]
        candidate.gain = max(-8.0, best_cost - costs[action])
        candidate.gain_over_mean = max(-3.0, min(3.0, (mean_cost - costs[action]) / 2))
        candidate.minmax_rank = math.sqrt(action) / 2
        _describe_fit(stacks, decision, target, candidate)
        _describe_stack(stacks, decision, target, candidate)
        _describe_decision(stacks, decision, candidate)


@inline
def _decision(stacks: Stacks, origin: int) -> _Decision:
    label = top_of(stacks, origin)
    due = earliest_in(stacks, origin)
    num_containers = 0
    num_safe_stacks = 0
    for stack in range(stacks.start, stacks.stop):
        num_containers += height_of(stacks, stack)
        if earliest_in(stacks, stack) >= label and has_room(stacks, stack):
            num_safe_stacks += 1
    labels_left = stacks.dimensions.num_containers - due
    num_blockers = count_blockers(stacks)
    return _Decision(origin, label, due, labels_left, num_containers, num_blockers, num_safe_stacks)


@inline
def _describe_fit(stacks: Stacks, decision: _Decision, target: int, candidate: Record) -> None:
    """Write how well the container's label suits the target's."""
    label = decision.label
    earliest = earliest_in(stacks, target)
    blocks = earliest < label
    gap = abs(earliest - label) * decision.num_containers / decision.labels_left
    other_safe_stacks = decision.num_safe_stacks if blocks else decision.num_safe_stacks - 1
    shut_out = 0
    if earliest > label:
        for stack in range(stacks.start, stacks.stop):
            shut_out += _blockers_between(stacks, stack, 0, label, earliest)
    candidate.blocks = blocks
    candidate.gap = math.log(1 + gap) / 2
    candidate.shut_out = math.sqrt(4 * shut_out / decision.num_blockers)
    candidate.shut_out_now = _later_to_move(stacks, decision, earliest) / 2
    candidate.stack_wait = 2 * math.sqrt((earliest - decision.due) / decision.labels_left) - 1
    candidate.other_safe_stacks = math.sqrt(min(9, other_safe_stacks)) / 2


@inline
def _describe_stack(stacks: Stacks, decision: _Decision, target: int, candidate: Record) -> None:
    """Write how full the target is, and where it stands."""
    tiers = stacks.dimensions.tiers
    height = height_of(stacks, target)
    candidate.height = 2 * height / tiers - 1
    candidate.is_empty = height == 0
    candidate.fills_stack = height + 1 == tiers
    candidate.stack_blockers = blockers_in(stacks, target) / 3
    if stacks.dimensions.has_crane:
        candidate.travel = min(3.0, ROW_COST * max(0, target - decision.origin))
        candidate.row = 2 * (target - stacks.start) / (stacks.stop - stacks.start) - 1
    else:
        candidate.travel = 0.0
        candidate.row = 0.0


@inline
def _describe_decision(stacks: Stacks, decision: _Decision, candidate: Record) -> None:
    """Write the features that are the same for every candidate."""
    dimensions = stacks.dimensions
    num_slots = (stacks.stop - stacks.start) * dimensions.tiers
    top_tier = height_of(stacks, decision.origin) - 1
    still_to_move = top_tier - tier_of_earliest(stacks, decision.origin) - 1
    later_to_move = _later_to_move(stacks, decision, dimensions.num_containers)
    candidate.container_wait = 2 * (decision.label - decision.due) / decision.labels_left - 1
    candidate.still_to_move = min(still_to_move, 6) / 3
    candidate.later_to_move = min(later_to_move, 6) / 3
    candidate.room = 2 - 4 * decision.num_containers / num_slots
    candidate.containers = math.log(min(decision.num_containers, 150) / 30)
    candidate.blockers = 2 * decision.num_blockers / decision.num_containers - 1
    candidate.has_crane = dimensions.has_crane


@inline
def _later_to_move(stacks: Stacks, decision: _Decision, limit: int) -> int:
    """Count the blockers of the due container with labels between the top one's and `limit`."""
    first_tier = tier_of_earliest(stacks, decision.origin) + 1
    return _blockers_between(stacks, decision.origin, first_tier, decision.label, limit)


@inline
def _blockers_between(stacks: Stacks, stack: int, first_tier: int, low: int, high: int) -> int:
    """Count the blockers from `first_tier` up whose labels lie strictly between the two bounds."""
    count = 0
    for tier in range(first_tier, height_of(stacks, stack)):
        label = label_at(stacks, stack, tier)
        is_blocker = label > earliest_below(stacks, stack, tier)
        # The outcome is hard to predict, so `&` is faster than the branches of `and`.
        if is_blocker & (low < label) & (label < high):
            count += 1
    return count
