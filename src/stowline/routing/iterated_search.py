"""Iterated Lin–Kernighan search, with simulated annealing's rule of acceptance.

The search first descends to a local optimum. Each iteration then kicks the tour with a double
bridge among nearby cities, descends again from the cities that the kick touched, and either
accepts the result or undoes it. An iteration is local, so it takes about as long on any instance.
"""

from enum import IntEnum

from stowline.jit.decorators import inline, int64, kernel, subroutine
from stowline.jit.random import below
from stowline.routing.array_tour import (
    UNDO_CAPACITY,
    ArrayTour,
    adjacent,
    advance,
    dequeue,
    enqueue,
    save_as_best,
    steps_between,
    two_opt,
    undo,
)
from stowline.routing.candidates import Candidates, is_fixed
from stowline.routing.graphs import FORWARD, distance
from stowline.routing.lin_kernighan import MAX_REVERSALS, SearchContext, improve_from
from stowline.solving.local_search import Segment, acceptance_threshold

KICK_WORK = 200.0  # Work is counted in about nanoseconds.


class Kick(IntEnum):
    """How a kick gets from one of its four cities to the next."""

    ALONG_TOUR = 0  # It goes up to `strength` cities along the tour.
    RANDOM_WALK = 1  # It follows one random candidate edge, and one more for each 8 of `strength`.


KICK_NAMES = ("stretch", "wander")  # Stored policies know the kicks by these names.


@kernel
def run_segment(context: SearchContext, segment: Segment) -> None:
    """Finish the first descent, and then iterate until either limit of the segment is reached."""
    tour = context.tour
    stats = tour.stats[0]
    status = tour.status[0]
    tolerance = context.candidates.tolerance
    while stats.work < segment.max_work:
        status.undo_length = 0
        if status.queue_length > 0:
            # Only the first descent leaves cities queued here. It may take several segments.
            stats.current_cost -= improve_from(context, dequeue(tour))
            if status.queue_length > 0 and stats.work < segment.max_work:
                continue  # Saving the tour after each of its moves would take too long.
        elif stats.iterations < segment.max_iterations:
            change = _kick(context, segment)
            while status.queue_length > 0:
                city = dequeue(tour)
                if status.undo_length + MAX_REVERSALS < UNDO_CAPACITY:
                    change -= improve_from(context, city)
            stats.iterations += 1
            stats.work += KICK_WORK
            _accept_or_undo(tour, change, segment.temperature, tolerance)
        else:
            break
        if stats.current_cost < stats.best_cost - tolerance:
            stats.best_cost = stats.current_cost
            save_as_best(tour)


@inline
def _accept_or_undo(tour: ArrayTour, change: float, temperature: float, tolerance: float) -> None:
    """End an iteration that has added `change` to the tour's length."""
    stats = tour.stats[0]
    if change > tolerance + acceptance_threshold(temperature, tour.streams):
        undo(tour, 0)
    elif abs(change) > tolerance:
        stats.current_cost += change
        stats.accepted += 1
        if change < 0:
            stats.improved += 1


@subroutine
def _kick(context: SearchContext, segment: Segment) -> float:
    """Make a double bridge, and return the length that it adds.

    The tour is cut after four cities, and its parts A B C D are joined as A D C B. No part is
    reversed. Nothing happens if two cuts coincide, or if one would remove the fixed edge.
    """
    graph, candidates, tour, _ = context
    step = -1 if tour.status[0].is_mirrored else 1
    cuts = _draw_cuts(candidates, tour, segment, step)
    change = 0.0
    for index in range(4):
        city = cuts[index]
        successor = adjacent(tour, city, step)
        if city == cuts[(index + 1) % 4] or is_fixed(candidates, city, successor):
            return 0.0
        new_predecessor = cuts[(index + 2) % 4]
        change += distance(graph, new_predecessor, successor) - distance(graph, city, successor)
    for city in cuts:
        enqueue(tour, city)
        enqueue(tour, adjacent(tour, city, step))

    a_last, b_last, c_last, d_last = cuts
    b_first = adjacent(tour, a_last, step)
    c_first = adjacent(tour, b_last, step)
    d_first = adjacent(tour, c_last, step)
    # B C D is reversed as a whole, and then D, C and B are each turned back.
    moved = two_opt(tour, a_last, b_first, d_last)
    moved += two_opt(tour, a_last, d_last, d_first)
    moved += two_opt(tour, d_last, c_last, c_first)
    moved += two_opt(tour, c_last, b_last, b_first)
    tour.stats[0].work += moved
    return change


@inline
def _draw_cuts(
    candidates: Candidates, tour: ArrayTour, segment: Segment, step: int
) -> tuple[int, int, int, int]:
    """Return a random city and three near it, in the order in which the tour visits them."""
    first = below(tour.streams, 0, len(tour.order))
    second = _draw_nearby(candidates, tour, segment, first, step)
    third = _draw_nearby(candidates, tour, segment, second, step)
    fourth = _draw_nearby(candidates, tour, segment, third, step)
    to_second = steps_between(tour, first, second, step)
    to_third = steps_between(tour, first, third, step)
    to_fourth = steps_between(tour, first, fourth, step)
    lowest = min(to_second, to_third, to_fourth)
    highest = max(to_second, to_third, to_fourth)
    middle = to_second + to_third + to_fourth - lowest - highest
    return (
        first,
        advance(tour, first, step * lowest),
        advance(tour, first, step * middle),
        advance(tour, first, step * highest),
    )


@inline
def _draw_nearby(
    candidates: Candidates, tour: ArrayTour, segment: Segment, city: int, step: int
) -> int:
    """Return a random city near `city`, as the segment's kind of kick finds one."""
    if segment.operator == Kick.ALONG_TOUR:
        return advance(tour, city, step * (1 + below(tour.streams, 0, segment.strength)))
    for _ in range(1 + segment.strength // 8):
        rank = below(tour.streams, 0, candidates.cities.shape[2])
        city = int64(candidates.cities[FORWARD, city, rank])
    return city
