"""A tour held in an array, for Lin–Kernighan search.

Every change is a 2-opt move, which reverses a segment of the array. An undo log records the
reversals, so that a change that did not pay is taken back without copying the tour.

Reversing a segment gives the same cycle as reversing all the rest, so the shorter of the two is
reversed. When that is the rest, the array afterwards runs against the direction of travel, and is
said to be mirrored. A `step` is a direction in the array: 1 is rightward and -1 is leftward.

The tour also has a queue of the cities from which a move may gain. It plays the part of the
usual don't-look bits.
"""

from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import inline, int64, subroutine

UNDO_CAPACITY = 4096

REVERSAL = np.dtype([("start", np.int32), ("length", np.int32), ("mirrors", np.bool_)], align=True)

STATUS = np.dtype(
    [
        ("undo_length", np.int64),
        ("queue_head", np.int64),
        ("queue_length", np.int64),
        ("is_mirrored", np.bool_),
    ],
    align=True,
)


class ArrayTour(NamedTuple):
    """The whole state of one search. Copying its arrays forks the search."""

    order: np.ndarray  # (cities,): the city at each position
    position: np.ndarray  # (cities,): each city's position in `order`
    best: np.ndarray  # (cities,): the shortest tour so far, in the direction of travel
    undo_log: np.ndarray  # (UNDO_CAPACITY,) of REVERSAL
    queue: np.ndarray  # (cities,): a ring buffer of the cities to search from
    is_queued: np.ndarray  # (cities,)
    status: np.ndarray  # (1,) of STATUS
    stats: np.ndarray  # (1,) of the local search's STATS
    streams: np.ndarray  # (1,): the random state

    @classmethod
    def from_order(cls, order: np.ndarray, stats: np.ndarray, streams: np.ndarray) -> "ArrayTour":
        """Return the tour that visits the cities in this order, with all of them queued."""
        order = order.astype(np.uint32)
        status = np.zeros(1, STATUS)
        status["queue_length"] = len(order)
        return cls(
            order=order,
            position=order.argsort().astype(np.uint32),
            best=order.copy(),
            undo_log=np.empty(UNDO_CAPACITY, REVERSAL),
            queue=order.copy(),
            is_queued=np.ones(len(order), np.bool_),
            status=status,
            stats=stats,
            streams=streams,
        )


@inline
def adjacent(tour: ArrayTour, city: int, step: int) -> int:
    """Return the city next to `city` in the direction `step`."""
    position = tour.position[city] + step
    if position == len(tour.order):
        position = 0
    elif position < 0:
        position = len(tour.order) - 1
    return int64(tour.order[np.uint32(position)])


@inline
def advance(tour: ArrayTour, city: int, offset: int) -> int:
    """Return the city `offset` positions to the right of `city`, or left if negative."""
    return int64(tour.order[(tour.position[city] + offset) % len(tour.order)])


@inline
def steps_between(tour: ArrayTour, origin: int, target: int, step: int) -> int:
    """Return the number of edges from `origin` to `target` in the direction `step`."""
    steps = (int64(tour.position[target]) - int64(tour.position[origin])) * step
    return steps + len(tour.order) if steps < 0 else steps


@subroutine
def two_opt(tour: ArrayTour, outside: int, first: int, last: int) -> int:
    """Reverse the segment from `first` to `last`, and return how many cities were moved.

    `outside` is the neighbour of `first` that is not in the segment. Afterwards it is next to
    `last`.
    """
    size = len(tour.order)
    is_rightward = adjacent(tour, outside, 1) == first
    left = first if is_rightward else last
    right = last if is_rightward else first
    start = int64(tour.position[left])
    length = steps_between(tour, left, right, 1) + 1
    mirrors = 2 * length > size
    if mirrors:
        start = (start + length) % size
        length = size - length

    status = tour.status[0]
    reversal = tour.undo_log[status.undo_length]
    reversal.start = start
    reversal.length = length
    reversal.mirrors = mirrors
    status.undo_length += 1
    _reverse(tour, start, length, mirrors)
    return length


@subroutine
def undo(tour: ArrayTour, undo_length: int) -> None:
    """Take back the latest reversals, until the undo log has this length."""
    status = tour.status[0]
    while status.undo_length > undo_length:
        status.undo_length -= 1
        reversal = tour.undo_log[status.undo_length]
        _reverse(tour, int64(reversal.start), int64(reversal.length), reversal.mirrors)


@subroutine
def _reverse(tour: ArrayTour, start: int, length: int, mirrors: bool) -> None:
    """Reverse `length` cities from the position `start` on, which may wrap round the array."""
    size = len(tour.order)
    tour.status[0].is_mirrored ^= mirrors
    low = start
    high = (start + length - 1) % size
    swaps_left = length // 2
    while swaps_left > 0:
        # Neither end wraps round within a run, so the inner loop needs no division.
        run = min(swaps_left, size - low, high + 1)
        for offset in range(run):
            left = np.uint32(low + offset)
            right = np.uint32(high - offset)
            left_city = tour.order[left]
            right_city = tour.order[right]
            tour.order[left] = right_city
            tour.order[right] = left_city
            tour.position[left_city] = right
            tour.position[right_city] = left
        low = (low + run) % size
        high = (high - run) % size
        swaps_left -= run


@inline
def enqueue(tour: ArrayTour, city: int) -> None:
    """Put a city at the back of the queue, unless it is queued already."""
    if tour.is_queued[city]:
        return
    status = tour.status[0]
    back = status.queue_head + status.queue_length
    if back >= len(tour.queue):
        back -= len(tour.queue)
    tour.queue[back] = city
    tour.is_queued[city] = True
    status.queue_length += 1


@inline
def dequeue(tour: ArrayTour) -> int:
    """Remove the city at the front of the queue, and return it."""
    status = tour.status[0]
    city = int64(tour.queue[status.queue_head])
    status.queue_head += 1
    if status.queue_head == len(tour.queue):
        status.queue_head = 0
    status.queue_length -= 1
    tour.is_queued[city] = False
    return city


@subroutine
def save_as_best(tour: ArrayTour) -> None:
    """Copy the tour to `tour.best`, in the direction of travel."""
    size = len(tour.order)
    if tour.status[0].is_mirrored:
        for position in range(size):
            tour.best[position] = tour.order[np.uint32(size - 1 - position)]
    else:
        for position in range(size):
            tour.best[position] = tour.order[position]
