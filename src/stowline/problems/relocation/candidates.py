"""The stacks that a blocker may go to, what each would cost in the end, and their features."""

import math

import numpy as np

from stowline.core.env import Space
from stowline.jit.decorators import inline, kernel, subroutine
from stowline.problems.relocation.stacks import (
    AWAY,
    BITS,
    COUNT,
    FLOOR,
    HAS_CRANE,
    HEIGHT,
    LABELS,
    NEVER,
    NONE,
    ROWS,
    STACKS,
    THRIFTY,
    TIERS,
    blockers,
    copy,
    dislike,
    label_at,
    own_choice,
    play_out,
    relocate,
    top_of,
)

CANDIDATES = 12
HORIZON = 200  # retrievals that a look-ahead plays out
FEATURES = (
    "gain",  # of playing MinMax out from here, against the best: the look-ahead rule's score
    "gain over the mean",
    "rank",  # by MinMax
    "blocks",
    "gap",  # the logarithm of the labels between the container and the stack's earliest
    "spoilt",  # blockers that the stack could have taken, and no longer can
    "spoilt now",  # those of them that are about to be dug out
    "stack's turn",  # how soon its earliest leaves
    "height",
    "is ground",
    "fills the stack",
    "blockers there",
    "refuges",  # other stacks that outlast the container
    "travel",
    "row",
    # The rest are the same for every candidate.
    "turn",
    "to dig",
    "later to dig",  # of those, the ones that leave after this one
    "room",
    "left",
    "blockers",
    "has a crane",
)
SHARED = FEATURES.index("turn")
SPACE = Space(
    "candidates",
    (CANDIDATES, len(FEATURES)),
    tuple(f"minmax-{at + 1}" for at in range(CANDIDATES)),
    FEATURES,
)


@kernel
def appraise(
    states: np.ndarray,
    sizes: np.ndarray,
    origins: np.ndarray,
    spare: np.ndarray,
    desks: np.ndarray,
    offers: np.ndarray,
    totals: np.ndarray,
    obs: np.ndarray,
) -> None:
    """For each state that has a stack to dig in: its offers, best by MinMax first, and their costs.

    Then come own rules' offers. Missing and repeated ones cost infinitely much. `obs` may be empty.
    """
    for row, origin in enumerate(origins):
        cells, size = states[row], sizes[row]
        totals[row].fill(np.inf)
        if origin == NONE:
            continue
        low = origin - origin % size[ROWS]
        high = low + size[ROWS]
        count = _shortlist(cells, size, origin, low, high, offers[row])
        if not count:
            low, high = 0, size[STACKS]
            count = _shortlist(cells, size, origin, low, high, offers[row])
        for at in range(len(desks) if count else 0):
            offers[row, CANDIDATES + at] = own_choice(desks[at], cells, size, origin)
        for at, stack in enumerate(offers[row]):
            is_new = stack != NONE
            for earlier in range(at if at >= CANDIDATES else 0):
                is_new &= offers[row, earlier] != stack
            if not is_new:
                continue
            copy(cells, spare, low, high)
            totals[row, at] = relocate(spare, size, origin, offers[row, at])
            totals[row, at] += play_out(THRIFTY, spare, size, low, high, HORIZON, offers[:0])[0]
        if len(obs) and count:
            _describe(cells, size, origin, low, high, offers[row], totals[row], obs[row])


@subroutine
def _shortlist(
    cells: np.ndarray, size: np.ndarray, origin: int, low: int, high: int, offers: np.ndarray
) -> int:
    label, count, seen_ground = top_of(cells, origin), 0, False
    offers.fill(NEVER)
    for stack in range(low, high):
        key, at = dislike(THRIFTY, cells, size, label, origin, stack), min(count, CANDIDATES - 1)
        # Without a crane, all empty stacks are alike.
        is_ground = cells[HEIGHT, stack] == 0 and not size[HAS_CRANE]
        if key < offers[at] and not (is_ground and seen_ground):
            while at > 0 and offers[at - 1] > key:
                offers[at] = offers[at - 1]
                at -= 1
            offers[at], count = key, min(count + 1, CANDIDATES)
        seen_ground |= is_ground
    for at in range(len(offers)):
        offers[at] = offers[at] & (1 << BITS) - 1 if at < count else NONE
    return count


@subroutine
def _describe(
    cells: np.ndarray,
    size: np.ndarray,
    origin: int,
    low: int,
    high: int,
    offers: np.ndarray,
    totals: np.ndarray,
    obs: np.ndarray,
) -> None:
    label, due, tiers, rows = top_of(cells, origin), cells[FLOOR, origin], size[TIERS], high - low
    span, best, mean = size[COUNT] - due, np.inf, 0.0
    count = 0
    for total in totals:
        if total < np.inf:
            best, mean, count = min(best, total), mean + total, count + 1
    mean /= count
    left = refuges = 0
    for stack in range(low, high):
        left += cells[HEIGHT, stack]
        refuges += cells[FLOOR, stack] >= label and cells[HEIGHT, stack] < tiers
    bottom = cells[HEIGHT, origin] - 1
    while label_at(cells, origin, bottom - 1) != due:
        bottom -= 1
    top, blocking = cells[HEIGHT, origin] - 1, blockers(cells, low, high)
    later = _between(cells, origin, bottom, top, label, NEVER)
    shared = (
        2 * (label - due) / span - 1,
        min(top - bottom, 6) / 3,
        min(later, 6) / 3,
        2 - 4 * left / (rows * tiers),
        math.log(min(left, 150) / 30),
        2 * blocking / left - 1,
        float(size[HAS_CRANE]),
    )
    for at, stack in enumerate(offers):
        if totals[at] == np.inf:
            continue
        floor, height, spoilt = cells[FLOOR, stack], cells[HEIGHT, stack], 0
        for other in range(low, high if floor > label else low):
            spoilt += _between(cells, other, 0, cells[HEIGHT, other], label, floor)
        features = (
            max(-8.0, best - totals[at]),
            max(-3.0, min(3.0, (mean - totals[at]) / 2)),
            math.sqrt(at) / 2,
            1.0 * (floor < label),
            math.log(1 + abs(floor - label) * left / span) / 2,
            math.sqrt(4 * spoilt / blocking),
            _between(cells, origin, bottom, top, label, floor) / 2,
            2 * math.sqrt((floor - due) / span) - 1,
            2 * height / tiers - 1,
            1.0 * (height == 0),
            1.0 * (height + 1 == tiers),
            blockers(cells, stack, stack + 1) / 3,
            math.sqrt(min(9, refuges - (floor >= label))) / 2,
            min(3.0, AWAY * size[HAS_CRANE] * max(0, stack - origin)),
            size[HAS_CRANE] * (2 * (stack - low) / rows - 1),
        )
        for number in range(SHARED):
            obs[at, number] = features[number]
        for number in range(len(shared)):
            obs[at, SHARED + number] = shared[number]


@inline
def _between(cells: np.ndarray, stack: int, bottom: int, top: int, low: int, high: int) -> int:
    """Blockers in these tiers whose labels lie between `low` and `high`."""
    count = 0
    for tier in range(bottom, top):
        label = label_at(cells, stack, tier)
        count += (low < label) & (label < high) & (label > cells[LABELS + 2 * tier + 1, stack])
    return count
