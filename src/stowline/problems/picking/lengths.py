"""The length of one cart's route, under each routing."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from stowline.jit.decorators import inline, int64, kernel, subroutine
from stowline.problems.picking.floor import (
    BLOCKS,
    COMBINED,
    EXACT,
    LARGEST_GAP,
    RETURN,
    S_SHAPE,
    Floor,
    Trolley,
    index,
    mark,
    mark_spot,
)

# Ratliff and Rosenthal's (1983) classes of partial tours, by which ends of an aisle they touch:
# both an odd number of times; only one; both, connected; both, not yet connected.
ODD, FRONT, BACK, JOINED, APART = range(5)
# How an aisle is walked. `SPLIT` enters from both ends, and leaves out the largest gap.
THROUGH, TWICE, FROM_FRONT, FROM_BACK, SPLIT = range(5)
Five = tuple[float, float, float, float, float]


@inline
def walk_across(tours: Five, width: float) -> Five:
    """On to the next aisle."""
    odd, front, back, joined, apart = tours
    two = 2 * width
    return (
        odd + two,
        min(front, joined) + two,
        min(back, joined) + two,
        joined + 2 * two,
        apart + 2 * two,
    )


@inline
def walk_aisle(tours: Five, ways: Five) -> Five:
    """The shortest partial tour of each class, from those before it and each way's length."""
    odd, front, back, joined, apart = tours
    through, twice, from_front, from_back, split = ways
    even, side = min(min(front, back), min(joined, apart)), min(min(from_front, from_back), split)
    return (
        min(even + through, odd + side),
        front + from_front,
        back + from_back,
        min(min(odd + through, even + twice), joined + side),
        min(min(front + min(from_back, split), back + min(from_front, split)), apart + side),
    )


@subroutine
def measure(floor: Floor, trolley: Trolley) -> float:
    """Of the marked spots."""
    if floor.routing in (EXACT, BLOCKS):
        mark_spot(trolley, floor.depot)
    count = 0
    for word in range(len(trolley.marked)):
        bits, trolley.marked[word] = trolley.marked[word], 0
        while bits:
            trolley.picks[index(count)] = 64 * word + int64(trailing_zeros(bits))
            bits &= bits - np.uint64(1)
            count += 1
    if floor.routing == EXACT:
        return floor.approach + _exact(floor, trolley, count)
    if floor.routing == BLOCKS:
        return floor.approach + _by_insertion(floor, trolley, count)
    return floor.approach + _by_rule(floor, trolley, count)


@inline
def _exact(floor: Floor, trolley: Trolley, count: int) -> float:
    """The table gets each column's tours before it is walked, and its ways."""
    picks, at = trolley.picks, 0
    first, last = int64(floor.column[picks[0]]), int64(floor.column[picks[index(count - 1)]])
    if first == last:
        return 2 * (floor.depth[picks[index(count - 1)]] - floor.depth[picks[0]])
    tours: Five = (np.inf, 0.0, 0.0, np.inf, 0.0)
    for column in range(first, last + 1):
        length, start, nearest, deepest, gap = floor.length[index(column)], at, 0.0, 0.0, 0.0
        while at < count and floor.column[picks[index(at)]] == column:
            depth = floor.depth[picks[index(at)]]
            nearest, gap = (depth, 0.0) if at == start else (nearest, max(gap, depth - deepest))
            deepest, at = depth, at + 1
        ways = (length, 2 * length, 2 * deepest, 2 * (length - nearest), 2 * (length - gap))
        if at == start:
            ways = (length, 2 * length, 0.0, 0.0, 0.0)
        if column > first:
            tours = walk_across(tours, floor.x[index(column)] - floor.x[index(column - 1)])
        for number in range(5):
            trolley.table[index(column), number], trolley.table[index(column), 5 + number] = (
                tours[number],
                ways[number],
            )
        tours = walk_aisle(tours, ways)
    return min(min(tours[FRONT], tours[BACK]), tours[JOINED])


@inline
def _by_rule(floor: Floor, trolley: Trolley, count: int) -> float:
    """For combined routing, the table says if an aisle is walked through to reach either end."""
    picks, length, rule = trolley.picks, floor.cross[-1], floor.routing
    at, aisles, front, back, deepest = 0, 0, 0.0, np.inf, 0.0
    while at < count:
        column, nearest, start = floor.column[picks[at]], floor.depth[picks[at]], at
        deepest = gap = 0.0
        while at < count and floor.column[picks[at]] == column:
            depth = floor.depth[picks[at]]
            gap = (
                max(gap, depth - deepest)
                if rule == LARGEST_GAP
                else depth - deepest
                if deepest <= length / 2
                else gap
            )
            deepest, at = depth, at + 1
        if rule == LARGEST_GAP or deepest <= length / 2:
            gap = max(gap, length - deepest) if rule == LARGEST_GAP else length - deepest
        aisles += 1
        if rule == RETURN or (start == 0 and at == count):
            front += 2 * deepest
        elif rule == S_SHAPE:
            front += 2 * deepest if at == count and aisles % 2 else length
        elif rule == COMBINED:
            stay_front, stay_back = front + 2 * deepest, back + 2 * (length - nearest)
            trolley.table[column, 0], trolley.table[column, 1] = (
                back + length < stay_front,
                front + length < stay_back,
            )
            front, back = min(stay_front, back + length), min(stay_back, front + length)
        else:
            front += length if start == 0 or at == count else 2 * (length - gap)
    home = floor.x[floor.column[floor.depot]]
    across = max(home, floor.x[floor.column[picks[count - 1]]]) - min(
        home, floor.x[floor.column[picks[0]]]
    )
    return front + 2 * (across + floor.depth[floor.depot])


@inline
def between(floor: Floor, a: int, b: int) -> float:
    one, other, least = floor.depth[a], floor.depth[b], np.inf
    if floor.column[a] == floor.column[b]:
        return abs(one - other)
    for cross in floor.cross:
        least = min(least, abs(one - cross) + abs(other - cross))
    return least + abs(floor.x[floor.column[a]] - floor.x[floor.column[b]])


@subroutine
def _by_insertion(floor: Floor, trolley: Trolley, count: int) -> float:
    """In several blocks: a quick tour, which the TSP search shortens at the end."""
    tour, total, stride, placed = trolley.tour, 0.0, 1, 1
    tour[0] = tour[1] = trolley.picks[0]
    while stride < count:
        stride *= 2
    # Every other pick, then those between: an outline first, as in farthest insertion.
    while stride > 1:
        for number in range(stride // 2, count, stride):
            spot, best, least = trolley.picks[number], 0, np.inf
            there = between(floor, tour[0], spot)
            for at in range(placed):
                onward = between(floor, spot, tour[at + 1])
                added = there + onward - between(floor, tour[at], tour[at + 1])
                if added < least:
                    best, least = at, added
                there = onward
            for at in range(placed, best, -1):
                tour[at + 1] = tour[at]
            tour[best + 1], total, placed = spot, total + least, placed + 1
        stride //= 2
    return total


@kernel
def measure_tour(floor: Floor, trolley: Trolley, tour: np.ndarray, lengths: np.ndarray) -> None:
    """Each cart's length, at the 0 that follows its orders."""
    for at, order in enumerate(tour):
        if order:
            mark(floor, trolley, order)
        elif at and tour[at - 1]:
            lengths[at] = measure(floor, trolley)
