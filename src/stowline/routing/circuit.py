"""A whole tour in an array, changed by reversing stretches, with a journal to take them back."""

from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import inline, int64, subroutine

JOURNAL = 4096
# Whether the array runs against the direction of travel; the journal's length; the queue's span.
MIRRORED, WRITTEN, HEAD, WAITING = range(4)


class Circuit(NamedTuple):
    order: np.ndarray
    place: np.ndarray  # of each city in `order`
    best: np.ndarray  # the shortest order so far, in the direction of travel
    journal: np.ndarray  # (entries, 3): a reversal's first place, its length, and if it mirrored
    queue: np.ndarray  # cities from which a move may gain
    queued: np.ndarray
    counters: np.ndarray
    stats: np.ndarray
    streams: np.ndarray


def circuit_of(order: np.ndarray, stats: np.ndarray, streams: np.ndarray) -> Circuit:
    """With every city waiting in the queue."""
    order, count = order.astype(np.uint32), len(order)
    return Circuit(
        order,
        order.argsort().astype(np.uint32),
        order.copy(),
        np.empty((JOURNAL, 3), np.int32),
        order.copy(),
        np.ones(count, np.bool_),
        np.array([0, 0, 0, count]),
        stats,
        streams,
    )


@inline
def beside(tour: Circuit, city: int, step: int) -> int:
    """The next city in the array, or with a `step` of -1 the one before."""
    at, count = tour.place[city] + step, len(tour.order)
    return int64(tour.order[np.uint32(0 if at == count else count - 1 if at < 0 else at)])


@inline
def steps_to(tour: Circuit, start: int, city: int, step: int) -> int:
    apart = (int64(tour.place[city]) - int64(tour.place[start])) * step
    return apart + len(tour.order) if apart < 0 else apart


@subroutine
def exchange(tour: Circuit, a: int, b: int, c: int) -> int:
    """Reverse the stretch from b to c, where b is beside a. Returns the places that were swapped.

    If the rest of the tour is shorter, that is reversed instead, which mirrors the array.
    """
    count = len(tour.order)
    first, last = (b, c) if beside(tour, a, 1) == b else (c, b)
    start, length = int64(tour.place[first]), steps_to(tour, first, last, 1) + 1
    mirrors = 2 * length > count
    if mirrors:
        start, length = (start + length) % count, count - length
    entry = tour.journal[tour.counters[WRITTEN]]
    entry[0], entry[1], entry[2] = start, length, mirrors
    tour.counters[WRITTEN] += 1
    _reverse(tour, start, length, mirrors)
    return length


@subroutine
def take_back(tour: Circuit, written: int) -> None:
    while tour.counters[WRITTEN] > written:
        tour.counters[WRITTEN] -= 1
        entry = tour.journal[tour.counters[WRITTEN]]
        _reverse(tour, int64(entry[0]), int64(entry[1]), entry[2] == 1)


@subroutine
def _reverse(tour: Circuit, low: int, length: int, mirrors: bool) -> None:
    order, place, count = tour.order, tour.place, len(tour.order)
    tour.counters[MIRRORED] ^= mirrors
    high, left = (low + length - 1) % count, length // 2
    while left > 0:
        run = min(left, count - low, high + 1)  # until either end wraps round
        for offset in range(run):
            i, j = np.uint32(low + offset), np.uint32(high - offset)
            one, other = order[i], order[j]
            order[i], order[j] = other, one
            place[one], place[other] = j, i
        low, high, left = (low + run) % count, (high - run) % count, left - run


@inline
def push(tour: Circuit, city: int) -> None:
    if not tour.queued[city]:
        at = tour.counters[HEAD] + tour.counters[WAITING]
        tour.queue[at - len(tour.queue) if at >= len(tour.queue) else at] = city
        tour.queued[city] = True
        tour.counters[WAITING] += 1


@inline
def pop(tour: Circuit) -> int:
    city = int64(tour.queue[tour.counters[HEAD]])
    tour.counters[HEAD] = (
        0 if tour.counters[HEAD] + 1 == len(tour.queue) else tour.counters[HEAD] + 1
    )
    tour.counters[WAITING] -= 1
    tour.queued[city] = False
    return city


@subroutine
def keep_as_best(tour: Circuit) -> None:
    count = len(tour.order)
    if tour.counters[MIRRORED]:
        for at in range(count):
            tour.best[at] = tour.order[np.uint32(count - 1 - at)]
    else:
        for at in range(count):
            tour.best[at] = tour.order[at]
