"""A yard as the kernels see it, and the moves that change it.

A container's label is its rank in the order of retrieval, from 0. The container with the smallest
label left is due, and the stack that holds it is the origin of the next relocation. A blocker is a
container that stands above one with a smaller label. Stacks are numbered from 0, bay by bay and
row by row, and a lone bay is a yard of one bay.

A yard is one int32 array, `cells`, of shape (2 + 2 × tiers, stacks). Its first line holds the
heights, and its second each stack's smallest label. Then come two lines for each tier: the label
there, and the smallest label beneath it. Where there is no container, the smallest label is the
number of containers. This layout lets the compiler vectorise the loops over stacks.

Costs are in relocations. A crane that fetches a container and comes back pays for each row twice,
so a relocation toward the truck lane costs no travel in the end, and one away from it costs double.
"""

from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import inline, int64, subroutine
from stowline.problems.relocation.instance import LIFT_SECONDS, ROW_SECONDS

NONE = -1
ROW_COST = 4 * ROW_SECONDS / LIFT_SECONDS  # A relocation pays it for each row away from the lane.

# These are the lines of `cells`. Those of a higher tier are LINES_PER_TIER further on.
HEIGHT = 0
EARLIEST = 1
LABEL = 2
EARLIEST_BELOW = 3
LINES_PER_TIER = 2

# These are the columns of an array of moves.
ORIGIN = 0
TARGET = 1

# A key holds a score in its high bits and a stack in its low bits, so `min` finds both at once.
STACK_BITS = 13
WORST_KEY = 2**62

unsigned = np.uint32  # An unsigned index spares the check for negative ones.


class Dimensions(NamedTuple):
    """What never changes about a yard. The arrays called `sizes` hold it as a row of int64."""

    num_stacks: int
    rows: int  # It counts the stacks of one bay.
    tiers: int
    num_containers: int
    has_ties: bool  # Some labels are equal.
    has_crane: bool  # The crane's travel adds to the cost.


class Stacks(NamedTuple):
    """The stacks of a yard from `start` up to `stop`, which are one bay or all of them."""

    cells: np.ndarray
    dimensions: Dimensions
    start: int
    stop: int


@inline
def all_stacks(cells: np.ndarray, sizes: np.ndarray) -> Stacks:
    """Return a view of the whole yard in `cells`, whose `Dimensions` are in `sizes`."""
    num_stacks, rows, tiers, num_containers, has_ties, has_crane = sizes
    dimensions = Dimensions(num_stacks, rows, tiers, num_containers, has_ties > 0, has_crane > 0)
    return Stacks(cells, dimensions, 0, num_stacks)


@inline
def bay_of(stacks: Stacks, stack: int) -> Stacks:
    """Return a view of the bay that holds this stack."""
    rows = stacks.dimensions.rows
    is_one_bay = stacks.stop - stacks.start == rows  # The usual case needs no division.
    start = stacks.start if is_one_bay else stack - stack % rows
    return Stacks(stacks.cells, stacks.dimensions, start, start + rows)


@inline
def copy_into(stacks: Stacks, cells: np.ndarray) -> Stacks:
    """Copy the stacks into `cells`, and return a view of the copy."""
    for line in range(len(cells)):
        for stack in range(stacks.start, stacks.stop):
            cells[line, unsigned(stack)] = stacks.cells[line, unsigned(stack)]
    return Stacks(cells, stacks.dimensions, stacks.start, stacks.stop)


@inline
def make_key(score: int, stack: int) -> int:
    """Return a number that sorts by the score, and then by the stack."""
    return (score << STACK_BITS) | stack


@inline
def stack_in(key: int) -> int:
    """Return the stack that a key was made from."""
    return key & ((1 << STACK_BITS) - 1)


@inline
def height_of(stacks: Stacks, stack: int) -> int:
    """Return the number of containers in a stack."""
    return int64(stacks.cells[HEIGHT, unsigned(stack)])


@inline
def has_room(stacks: Stacks, stack: int) -> bool:
    """Return whether a stack can take another container."""
    return height_of(stacks, stack) < stacks.dimensions.tiers


@inline
def earliest_in(stacks: Stacks, stack: int) -> int:
    """Return the smallest label in a stack."""
    return int64(stacks.cells[EARLIEST, unsigned(stack)])


@inline
def earliest_below(stacks: Stacks, stack: int, tier: int) -> int:
    """Return the smallest label beneath a tier of a stack."""
    return int64(stacks.cells[unsigned(EARLIEST_BELOW + LINES_PER_TIER * tier), unsigned(stack)])


@inline
def label_at(stacks: Stacks, stack: int, tier: int) -> int:
    """Return the label in a tier of a stack. The ground tier is 0."""
    return int64(stacks.cells[unsigned(LABEL + LINES_PER_TIER * tier), unsigned(stack)])


@inline
def top_of(stacks: Stacks, stack: int) -> int:
    """Return the label on top of a stack that is not empty."""
    return label_at(stacks, stack, height_of(stacks, stack) - 1)


@inline
def tier_of_earliest(stacks: Stacks, stack: int) -> int:
    """Return the highest tier that holds the stack's smallest label."""
    tier = height_of(stacks, stack) - 1
    while label_at(stacks, stack, tier) != earliest_in(stacks, stack):
        tier -= 1
    return tier


@inline
def blockers_in(stacks: Stacks, stack: int) -> int:
    """Count the blockers in one stack."""
    count = 0
    for tier in range(height_of(stacks, stack)):
        if label_at(stacks, stack, tier) > earliest_below(stacks, stack, tier):
            count += 1
    return count


@inline
def count_blockers(stacks: Stacks) -> int:
    """Count the blockers in all the stacks. Each needs at least one relocation."""
    count = 0
    for stack in range(stacks.start, stacks.stop):
        count += blockers_in(stacks, stack)
    return count


@inline
def remove_top(stacks: Stacks, stack: int) -> None:
    """Take the top container off a stack."""
    tier = height_of(stacks, stack) - 1
    stacks.cells[HEIGHT, unsigned(stack)] = tier
    stacks.cells[EARLIEST, unsigned(stack)] = earliest_below(stacks, stack, tier)


@inline
def relocate(stacks: Stacks, origin: int, target: int) -> float:
    """Move the top container of `origin` onto `target`, and return the cost."""
    label = top_of(stacks, origin)
    tier = height_of(stacks, target)
    earliest = earliest_in(stacks, target)
    remove_top(stacks, origin)

    cells = stacks.cells
    column = unsigned(target)
    cells[unsigned(LABEL + LINES_PER_TIER * tier), column] = label
    cells[unsigned(EARLIEST_BELOW + LINES_PER_TIER * tier), column] = earliest
    cells[HEIGHT, column] = tier + 1
    cells[EARLIEST, column] = min(earliest, label)

    if not stacks.dimensions.has_crane:
        return 1.0
    rows_away = min(max(0, target - origin), stacks.dimensions.rows)
    return 1 + ROW_COST * rows_away


@inline
def retrieve_due(stacks: Stacks) -> tuple[int, int]:
    """Retrieve containers for as long as the one that is due is on top.

    Return the origin of the next relocation, or NONE if the stacks are empty, and the number of
    retrievals.
    """
    retrieved = 0
    while True:
        best_key = WORST_KEY
        for stack in range(stacks.start, stacks.stop):
            best_key = min(best_key, make_key(earliest_in(stacks, stack), stack))
        due = best_key >> STACK_BITS
        if due == stacks.dimensions.num_containers:
            return NONE, retrieved
        origin = _easiest_origin(stacks, due) if stacks.dimensions.has_ties else stack_in(best_key)
        if top_of(stacks, origin) != due:
            return origin, retrieved
        remove_top(stacks, origin)
        retrieved += 1


@subroutine
def _easiest_origin(stacks: Stacks, due: int) -> int:
    """Return the stack where the fewest containers cover the label `due`.

    A stack comes last if the others have no room for what covers that label.
    """
    tiers = stacks.dimensions.tiers
    free_slots = 0
    for stack in range(stacks.start, stacks.stop):
        free_slots += tiers - height_of(stacks, stack)
    best_key = WORST_KEY
    for stack in range(stacks.start, stacks.stop):
        if earliest_in(stacks, stack) != due:
            continue
        covering = height_of(stacks, stack) - 1 - tier_of_earliest(stacks, stack)
        room_elsewhere = free_slots - (tiers - height_of(stacks, stack))
        score = covering + tiers if covering > room_elsewhere else covering
        best_key = min(best_key, make_key(score, stack))
    return stack_in(best_key)
