"""The stacks that a blocker may go to, and what each would cost in the end.

The candidates are the stacks that MinMax likes best, in its order, and then the choice of each of
the user's rules. A candidate's cost is that of its move and of a MinMax rollout after it.
"""

from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import inline, kernel, subroutine
from stowline.problems.relocation.kernels.features import describe
from stowline.problems.relocation.kernels.rules import (
    NO_CALLBACK,
    Rule,
    best_by_user_rule,
    key_by,
    rollout,
)
from stowline.problems.relocation.kernels.stacks import (
    NONE,
    WORST_KEY,
    Stacks,
    all_stacks,
    bay_of,
    copy_into,
    height_of,
    relocate,
    stack_in,
)

NUM_CANDIDATES = 12  # The user's rules add to these.
HORIZON = 200  # A candidate's rollout ends after this many retrievals.


class Candidates(NamedTuple):
    """The candidates of several states. Each array has the shape (states, actions)."""

    targets: np.ndarray  # It holds stacks, or NONE for a missing candidate.
    costs: np.ndarray  # A missing or repeated candidate costs infinitely much.
    features: np.ndarray  # It is of FEATURES, and has no states if no network will read it.


@kernel
def find_candidates(
    rows: np.ndarray,
    cells: np.ndarray,
    sizes: np.ndarray,
    origins: np.ndarray,
    candidates: Candidates,
    scratch: np.ndarray,
    callbacks: np.ndarray,
) -> None:
    """Fill in the candidates of each state in `rows`.

    `cells`, `sizes` and `origins` have the states as their first axis. `scratch` has the shape of
    one state's cells, and `callbacks` holds the addresses of the user's rules.
    """
    for row in rows:
        origin = origins[row]
        targets = candidates.targets[row]
        costs = candidates.costs[row]
        costs.fill(np.inf)
        if origin == NONE:
            continue
        yard = all_stacks(cells[row], sizes[row])
        stacks = bay_of(yard, origin)
        if _shortlist(stacks, origin, targets) == 0:
            stacks = yard  # A container leaves its bay only if that is full.
            if _shortlist(stacks, origin, targets) == 0:
                continue
        for index, callback in enumerate(callbacks):
            targets[NUM_CANDIDATES + index] = best_by_user_rule(callback, yard, origin)
        for action, target in enumerate(targets):
            if target != NONE and not _is_repeated(targets, action):
                costs[action] = _look_ahead(copy_into(stacks, scratch), origin, target)
        if len(candidates.features):
            describe(stacks, origin, targets, costs, candidates.features[row])


@subroutine
def _shortlist(stacks: Stacks, origin: int, targets: np.ndarray) -> int:
    """Write MinMax's best stacks to `targets`, best first, and return how many there are."""
    keys = targets  # The array holds keys while they are sorted by insertion.
    keys.fill(WORST_KEY)
    count = 0
    has_seen_empty = False
    for stack in range(stacks.start, stacks.stop):
        # Without a crane, all empty stacks are alike, so the first stands for them all.
        if height_of(stacks, stack) == 0 and not stacks.dimensions.has_crane:
            if has_seen_empty:
                continue
            has_seen_empty = True
        key = key_by(Rule.CRANE_MINMAX, stacks, origin, stack)
        position = min(count, NUM_CANDIDATES - 1)
        if key < keys[position]:
            while position > 0 and keys[position - 1] > key:
                keys[position] = keys[position - 1]
                position -= 1
            keys[position] = key
            count = min(count + 1, NUM_CANDIDATES)
    for action in range(len(targets)):
        targets[action] = stack_in(keys[action]) if action < count else NONE
    return count


@inline
def _is_repeated(targets: np.ndarray, action: int) -> bool:
    """Return whether a user's rule has chosen the stack of an earlier action."""
    if action >= NUM_CANDIDATES:
        for earlier in range(action):
            if targets[earlier] == targets[action]:
                return True
    return False


@inline
def _look_ahead(stacks: Stacks, origin: int, target: int) -> float:
    """Make a move and a MinMax rollout after it, and return the cost of both."""
    move_cost = relocate(stacks, origin, target)
    rollout_cost, _ = rollout(Rule.CRANE_MINMAX, NO_CALLBACK, stacks, HORIZON, None)
    return move_cost + rollout_cost
