"""Shortening a cart's quick tour through several blocks, by iterated 2-opt and Or-opt moves.

The quick tour is a few per cent too long, and by more for some carts than for others. Batching by
its length would therefore prefer the wrong carts. The result here depends only on the cart's picks,
so it can be cached, and found again when the route is listed.

A `tour` here lists indices into `distances`, and repeats its first entry at its end.
"""

import numpy as np

from stowline.jit.decorators import inline, int64, subroutine
from stowline.jit.random import scramble
from stowline.problems.picking.kernels.records import index

MAX_MOVED_PICKS = 3
MIN_PICKS_TO_KICK = 6  # The moves alone reach every better order of fewer picks.
RELATIVE_TOLERANCE = 1e-9


@subroutine
def polish(distances: np.ndarray, best: np.ndarray, tour: np.ndarray, descents: int) -> float:
    """Fill `best` with the shortest tour of that many descents, and return its length.

    The first descent starts from the order of `distances`, and the others from a kicked `best`.
    """
    num_picks = len(tour) - 1
    for position in range(num_picks + 1):
        tour[position] = position % num_picks
    tolerance = RELATIVE_TOLERANCE * _length(distances, tour)
    shortest = np.inf
    for descent in range(descents if num_picks >= MIN_PICKS_TO_KICK else 1):
        if descent > 0:
            _copy(best, tour)
            _kick(tour, descent)
        while _two_opt(distances, tour, tolerance) or _or_opt(distances, tour, tolerance):
            pass
        length = _length(distances, tour)
        # Aisles make many tours equally long, and moving among them leads to new kicks.
        if length <= shortest + tolerance:
            shortest = length
            _copy(tour, best)
    return shortest


@inline
def _length(distances: np.ndarray, tour: np.ndarray) -> float:
    length = 0.0
    for position in range(1, len(tour)):
        length += distances[tour[position - 1], tour[position]]
    return length


@inline
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for position in range(len(source)):
        target[position] = source[position]


@subroutine
def _reverse(tour: np.ndarray, start: int, stop: int) -> None:
    for offset in range((stop - start) // 2):
        left = index(start + offset)
        right = index(stop - 1 - offset)
        pick = tour[left]
        tour[left] = tour[right]
        tour[right] = pick


@subroutine
def _swap_stretches(tour: np.ndarray, start: int, middle: int, stop: int) -> None:
    """Let the stretches before and after `middle` change places."""
    _reverse(tour, start, middle)
    _reverse(tour, middle, stop)
    _reverse(tour, start, stop)


@inline
def _kick(tour: np.ndarray, descent: int) -> None:
    """Swap two stretches twice, at places that follow from the descent's number."""
    for draw in range(6 * descent, 6 * descent + 6, 3):
        a = _cut(tour, draw)
        b = _cut(tour, draw + 1)
        c = _cut(tour, draw + 2)
        start = min(a, b, c)
        stop = max(a, b, c)
        _swap_stretches(tour, start, a + b + c - start - stop, stop)


@inline
def _cut(tour: np.ndarray, draw: int) -> int:
    return 1 + int64(scramble(np.uint64(draw)) % np.uint64(len(tour) - 1))


@inline
def _two_opt(distances: np.ndarray, tour: np.ndarray, tolerance: float) -> bool:
    """Reverse every stretch whose reversal gains, and return whether there was one."""
    has_gained = False
    for start in range(1, len(tour) - 2):
        before = tour[start - 1]
        for stop in range(start + 2, len(tour)):
            first = tour[start]
            last = tour[stop - 1]
            after = tour[stop]
            removed = distances[before, first] + distances[last, after]
            if distances[before, last] + distances[first, after] < removed - tolerance:
                _reverse(tour, start, stop)
                has_gained = True
    return has_gained


@inline
def _or_opt(distances: np.ndarray, tour: np.ndarray, tolerance: float) -> bool:
    """Move every short stretch that fits better elsewhere, and return whether there was one."""
    has_gained = False
    for start in range(1, len(tour) - 1):
        for stop in range(start + 1, min(start + MAX_MOVED_PICKS + 1, len(tour))):
            has_gained |= _move_stretch(distances, tour, start, stop, tolerance)
    return has_gained


@inline
def _move_stretch(
    distances: np.ndarray, tour: np.ndarray, start: int, stop: int, tolerance: float
) -> bool:
    """Move a stretch into the first edge where that gains, either way round, if there is one."""
    before = tour[start - 1]
    first = tour[start]
    last = tour[stop - 1]
    after = tour[stop]
    saved = distances[before, first] + distances[last, after] - distances[before, after]
    if saved <= tolerance:
        return False
    for position in range(1, len(tour)):
        left = tour[position - 1]
        right = tour[position]
        forward = distances[first, left] + distances[last, right]
        backward = distances[last, left] + distances[first, right]
        gains = min(forward, backward) - distances[left, right] < saved - tolerance
        if gains and not start <= position <= stop:
            if backward < forward:
                _reverse(tour, start, stop)
            if position < start:
                _swap_stretches(tour, position, start, stop)
            else:
                _swap_stretches(tour, start, stop, position)
            return True
    return False
