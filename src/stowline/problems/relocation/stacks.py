"""A bay as the kernels see it, the simple rules, and playing one of them out.

Labels are ranks. A crane that fetches a container and comes back pays for each row twice, so a
relocation toward the truck lane costs no travel in the end, and one away from it costs double.
"""

from collections.abc import Sequence
from typing import NamedTuple, get_args

import numpy as np

from stowline.jit.callbacks import call_rule, first_field, write_candidate
from stowline.jit.decorators import inline, int64, subroutine
from stowline.problems.relocation.instance import LIFT_SECONDS, ROW_SECONDS, Bay, RuleName

RULE_NAMES: tuple[str, ...] = get_args(RuleName)
# The last is MinMax that also minds the crane's travel, where there is any. Look-ahead plays it.
LOWEST, RESHUFFLE_INDEX, MINMAX, THRIFTY = range(4)
STACKS, ROWS, TIERS, COUNT, TIED, HAS_CRANE = range(6)  # a bay's dimensions
# A stack is its height and its smallest label; then each tier's label, and the smallest beneath it.
HEIGHT, FLOOR, LABELS = range(3)
AWAY = 4 * ROW_SECONDS / LIFT_SECONDS  # relocations that a row away from the lane costs
FIELDS = ("stack", "height", "earliest", "blockers", "container", "origin", "tiers")
NONE, NEVER, BITS = -1, 2**62, 13
index = np.uint32


class Bays(NamedTuple):
    cells: np.ndarray  # (bays, 2 + 2 × tiers, stacks), by bay and row
    dimensions: np.ndarray


def pack(bays: Sequence[Bay]) -> Bays:
    most, tiers = max(len(it.stacks) for it in bays), max(it.limit for it in bays)
    cells = np.zeros((len(bays), LABELS + 2 * tiers, most), np.int32)
    dimensions = np.zeros((len(bays), 6), np.int64)
    for slot, bay in enumerate(bays):
        labels = sorted(label for stack in bay.stacks for label in stack)
        rank = {label: at for at, label in reversed(list(enumerate(labels)))}
        count, columns = len(labels), []
        for at in numbers(bay):
            column, floor = [], count
            for label in bay.stacks[at - 1]:
                column += [rank[label], floor]
                floor = min(floor, rank[label])
            columns.append([len(column) // 2, floor, *column] + [0] * (2 * tiers - len(column)))
        cells[slot, :, : len(columns)] = np.transpose(columns)
        dimensions[slot] = (
            len(columns),
            bay.rows,
            bay.limit,
            count,
            len(rank) < count,
            bool(bay.places),
        )
    return Bays(cells, dimensions)


def numbers(bay: Bay) -> list[int]:
    """The user's number of each stack of the kernels."""
    every = range(1, len(bay.stacks) + 1)
    return sorted(every, key=lambda at: bay.places[at - 1]) if bay.places else list(every)


@inline
def label_at(cells: np.ndarray, stack: int, tier: int) -> int:
    return int64(cells[index(LABELS + 2 * tier), index(stack)])


@inline
def top_of(cells: np.ndarray, stack: int) -> int:
    return label_at(cells, stack, cells[HEIGHT, index(stack)] - 1)


@inline
def lift(cells: np.ndarray, stack: int) -> None:
    at = index(stack)
    cells[HEIGHT, at] -= 1
    cells[FLOOR, at] = cells[index(LABELS + 2 * cells[HEIGHT, at] + 1), at]


@inline
def relocate(cells: np.ndarray, size: np.ndarray, origin: int, target: int) -> float:
    """Returns the cost, in relocations."""
    label, at = top_of(cells, origin), index(target)
    tier = index(LABELS + 2 * cells[HEIGHT, at])
    lift(cells, origin)
    cells[tier, at], cells[tier + index(1), at] = label, cells[FLOOR, at]
    cells[HEIGHT, at] += 1
    cells[FLOOR, at] = min(cells[FLOOR, at], label)
    return 1 + AWAY * size[HAS_CRANE] * min(max(0, target - origin), size[ROWS])


@inline
def copy(source: np.ndarray, target: np.ndarray, low: int, high: int) -> None:
    for line in range(len(source)):
        for stack in range(low, high):
            target[line, index(stack)] = source[line, index(stack)]


@inline
def next_dig(cells: np.ndarray, size: np.ndarray, low: int, high: int) -> tuple[int, int]:
    """Retrieve what is due and on top. Returns the stack to dig in, if any, and the retrievals."""
    retrieved = 0
    while True:
        least = NEVER
        for stack in range(low, high):
            least = min(least, int64(cells[FLOOR, index(stack)]) << BITS | stack)
        due, origin = least >> BITS, least & (1 << BITS) - 1
        if due == size[COUNT]:
            return NONE, retrieved
        if size[TIED]:
            origin = _easiest(cells, size, low, high, due)
        if top_of(cells, origin) != due:
            return origin, retrieved
        lift(cells, origin)
        retrieved += 1


@subroutine
def _easiest(cells: np.ndarray, size: np.ndarray, low: int, high: int, due: int) -> int:
    """Of equal labels, the one with the fewest on it among those that there is room to dig out."""
    room, least = 0, NEVER
    for stack in range(low, high):
        room += size[TIERS] - cells[HEIGHT, stack]
    for stack in range(low, high):
        if cells[FLOOR, stack] == due:
            tier = cells[HEIGHT, stack] - 1
            while label_at(cells, stack, tier) != due:
                tier -= 1
            above = cells[HEIGHT, stack] - 1 - tier + size[TIERS] * (size[TIERS] - 1 - tier > room)
            least = min(least, above << BITS | stack)
    return least & (1 << BITS) - 1


@inline
def dislike(
    rule: int, cells: np.ndarray, size: np.ndarray, label: int, origin: int, stack: int
) -> int:
    """A key whose smallest value is the rule's choice; its low bits are the stack."""
    height, floor = int64(cells[HEIGHT, index(stack)]), int64(cells[FLOOR, index(stack)])
    key = floor - label if floor >= label else size[COUNT] + label - floor
    if rule == THRIFTY:
        key += (
            size[HAS_CRANE] * size[COUNT] * (max(0, stack - origin) * 12 + abs(stack - origin)) >> 7
        )
    elif rule == LOWEST:
        key = height
    elif rule == RESHUFFLE_INDEX:
        key = size[TIERS] - height
        for tier in range(height):
            key += size[TIERS] * (label_at(cells, stack, tier) < label)
    return NEVER if stack == origin or height >= size[TIERS] else key << BITS | stack


@inline
def _choice(
    rule: int, cells: np.ndarray, size: np.ndarray, origin: int, low: int, high: int
) -> int:
    """Within the bay while it has room."""
    if rule > THRIFTY:
        return own_choice(rule, cells, size, origin)
    label, least = top_of(cells, origin), NEVER
    first = low if high - low == size[ROWS] else origin - origin % size[ROWS]
    start, stop = first, first + size[ROWS]
    for _ in range(2):
        for stack in range(start, stop):
            least = min(least, dislike(rule, cells, size, label, origin, stack))
        if least != NEVER:
            return least & (1 << BITS) - 1
        start, stop = low, high
    return NONE


@subroutine
def own_choice(desk: int, cells: np.ndarray, size: np.ndarray, origin: int) -> int:
    """An own rule's number is its desk's address."""
    start, count = origin - origin % size[ROWS], 0
    stop, shared = (
        start + size[ROWS],
        (1.0 * top_of(cells, origin), origin + 1.0, 1.0 * size[TIERS]),
    )
    for _ in range(2):
        for stack in range(start, stop):
            if stack != origin and cells[HEIGHT, stack] < size[TIERS]:
                own = stack + 1.0, 1.0 * cells[HEIGHT, stack], 1.0 * cells[FLOOR, stack]
                write_candidate(
                    desk, count, (*own, 1.0 * blockers(cells, stack, stack + 1), *shared)
                )
                count += 1
        if count:
            return int(first_field(desk, call_rule(desk, count), len(FIELDS))) - 1
        start, stop = 0, size[STACKS]
    return NONE


@inline
def play_out(
    rule: int,
    cells: np.ndarray,
    size: np.ndarray,
    low: int,
    high: int,
    horizon: int,
    moves: np.ndarray,
) -> tuple[float, int]:
    """The cost and the count of a rule's moves, for so many retrievals or up to a dead end.

    They are written to `moves`, unless that is empty.
    """
    cost, count = 0.0, 0
    origin, retrieved = next_dig(cells, size, low, high)
    while origin != NONE and retrieved < horizon:
        target = _choice(rule, cells, size, origin, low, high)
        if target == NONE:
            break
        if len(moves):
            moves[count, 0], moves[count, 1] = origin, target
        cost, count = cost + relocate(cells, size, origin, target), count + 1
        if top_of(cells, origin) == cells[FLOOR, index(origin)]:
            origin, more = next_dig(cells, size, low, high)
            retrieved += more
    return cost + (0 if origin == NONE else blockers(cells, low, high)), count


@inline
def blockers(cells: np.ndarray, low: int, high: int) -> int:
    """Containers that stand above an earlier one. Each needs a relocation."""
    count = 0
    for stack in range(low, high):
        for tier in range(cells[HEIGHT, index(stack)]):
            count += (
                label_at(cells, stack, tier) > cells[index(LABELS + 2 * tier + 1), index(stack)]
            )
    return count


@inline
def lower_bound(cells: np.ndarray, size: np.ndarray) -> int:
    """Zhu and others' (2012): a blocker that finds no stack that outlasts it moves twice.

    It empties `cells`. With equal labels the order of digging is open, so blockers count once.
    """
    count = blockers(cells, 0, size[STACKS])
    origin = NONE if size[TIED] else next_dig(cells, size, 0, size[STACKS])[0]
    while origin != NONE:
        latest = 0
        for stack in range(size[STACKS]):
            latest = max(latest, cells[FLOOR, stack] if cells[HEIGHT, stack] < size[TIERS] else 0)
        while top_of(cells, origin) != cells[FLOOR, index(origin)]:
            count += top_of(cells, origin) > latest
            lift(cells, origin)
        origin = next_dig(cells, size, 0, size[STACKS])[0]
    return count
