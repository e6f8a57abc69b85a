"""Making the children of a beam's states, with a lower bound and a hash for each."""

from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import inline, kernel
from stowline.jit.random import scramble
from stowline.problems.relocation.kernels.stacks import (
    NONE,
    Stacks,
    all_stacks,
    copy_into,
    count_blockers,
    earliest_in,
    has_room,
    height_of,
    label_at,
    relocate,
    remove_top,
    retrieve_due,
    top_of,
)


class Level(NamedTuple):
    """States after the same number of moves. Each array has the states as its first axis."""

    cells: np.ndarray
    origins: np.ndarray
    costs: np.ndarray  # It holds the cost of the moves so far.
    bounds: np.ndarray  # It holds lower bounds on the cost of a whole plan.
    hashes: np.ndarray  # They are equal for states with the same stacks and cost.

    @classmethod
    def allocate(cls, count: int, shape: tuple[int, ...]) -> "Level":
        """Return room for `count` states whose cells have this shape."""
        return cls(
            cells=np.empty((count, *shape), np.int32),
            origins=np.empty(count, np.int64),
            costs=np.empty(count),
            bounds=np.empty(count),
            hashes=np.empty(count, np.int64),
        )

    def select(self, rows: np.ndarray) -> "Level":
        """Return the states in `rows`."""
        return Level(*[array[rows] for array in self])


class Branches(NamedTuple):
    """The moves that lead from one level to the next, with an entry for each child."""

    parents: np.ndarray
    origins: np.ndarray
    targets: np.ndarray

    def select(self, rows: np.ndarray) -> "Branches":
        """Return the branches in `rows`."""
        return Branches(self.parents[rows], self.origins[rows], self.targets[rows])


@kernel
def expand(
    level: Level, branches: Branches, sizes: np.ndarray, scratch: np.ndarray, children: Level
) -> None:
    """Write the state that each branch leads to in `children`. `scratch` is one state's cells."""
    for child, parent in enumerate(branches.parents):
        stacks = copy_into(all_stacks(level.cells[parent], sizes), children.cells[child])
        move_cost = relocate(stacks, branches.origins[child], branches.targets[child])
        cost = level.costs[parent] + move_cost
        origin, _ = retrieve_due(stacks)
        children.origins[child] = origin
        children.costs[child] = cost
        children.bounds[child] = cost + _lower_bound(copy_into(stacks, scratch))
        children.hashes[child] = _hash(stacks) + np.uint64(round(100 * cost))


@kernel
def apply_move(cells: np.ndarray, sizes: np.ndarray, origin: int, target: int) -> float:
    """Make one relocation, and return its cost."""
    return relocate(all_stacks(cells, sizes), origin, target)


@kernel
def lower_bound(cells: np.ndarray, sizes: np.ndarray) -> float:
    """Return a lower bound on the relocations that a bay needs. This empties `cells`."""
    return float(_lower_bound(all_stacks(cells, sizes)))


@inline
def _lower_bound(stacks: Stacks) -> int:
    """Return the bound of Zhu and others (2012), and empty the stacks on the way.

    Every blocker moves once, and twice if it must block again wherever it goes.
    """
    bound = count_blockers(stacks)
    if stacks.dimensions.has_ties:  # The order of retrieval is open, so no second move is certain.
        return bound
    origin, _ = retrieve_due(stacks)
    while origin != NONE:
        latest_safe_label = 0
        for stack in range(stacks.start, stacks.stop):
            safe_label = earliest_in(stacks, stack) if has_room(stacks, stack) else 0
            latest_safe_label = max(latest_safe_label, safe_label)
        while top_of(stacks, origin) != earliest_in(stacks, origin):
            if top_of(stacks, origin) > latest_safe_label:
                bound += 1
            remove_top(stacks, origin)
        origin, _ = retrieve_due(stacks)
    return bound


@inline
def _hash(stacks: Stacks) -> np.uint64:
    """Return a hash of the stacks. Their order counts only if there is a crane."""
    total = np.uint64(0)
    for stack in range(stacks.start, stacks.stop):
        value = np.uint64(stack if stacks.dimensions.has_crane else 0)
        for tier in range(height_of(stacks, stack)):
            value = value * np.uint64(1_000_003) + np.uint64(label_at(stacks, stack, tier) + 1)
        total += scramble(value)
    return total
