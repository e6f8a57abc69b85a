"""Farthest insertion, which builds the tour that searches and environments start from.

A city's gap is its distance from the nearest city of the tour so far. The city with the largest
gap is inserted next, into the edge where it adds least. Only the surroundings of that city are
scanned, as `graphs` explains. The largest gap of each block of cities is kept, so that the
farthest city is quick to find.
"""

from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import inline, int64, kernel, subroutine
from stowline.routing.graphs import FORWARD, NO_CITY, Graph, Graphs, distance, graph_of, is_beyond
from stowline.routing.metrics import MATRIX

INSERTED = -1.0  # It is the gap of a city that is in the tour.
BLOCK_SIZE = 64
CROWD_SIZE = 64  # With this many cities at one reach, a duplicate skips the scans around it.


class Parents(NamedTuple):
    """Each city's nearest city in the tour when it was inserted, as arrays of (cities,)."""

    city: np.ndarray
    gap: np.ndarray  # It is the longer of the two ways between them, and infinite for an end.


def farthest_insertion(graphs: Graphs, slots: np.ndarray) -> Parents:
    """Build a tour for each of these prepared graphs, and store its successors in `graphs.plan`.

    Return the parents in the last of the graphs.
    """
    num_cities = graphs.plan.shape[1]
    predecessor = np.empty(num_cities, np.int32)
    gaps = np.empty(num_cities)
    block_gaps = np.empty(num_cities // BLOCK_SIZE + 1)
    parents = Parents(np.zeros(num_cities, np.int32), np.full(num_cities, np.inf))
    _build_tours(graphs, slots, predecessor, gaps, block_gaps, parents)
    return parents


@kernel
def follow_links(links: np.ndarray, first: int, order: np.ndarray) -> None:
    """Fill `order` with the cities from `first` on. `links[FORWARD]` holds their successors."""
    city = first
    for position in range(len(order)):
        order[position] = city
        city = links[FORWARD, city]


@kernel
def _build_tours(
    graphs: Graphs,
    slots: np.ndarray,
    predecessor: np.ndarray,
    gaps: np.ndarray,
    block_gaps: np.ndarray,
    parents: Parents,
) -> None:
    for slot in slots:
        graph = graph_of(graphs, slot)
        successor = graphs.plan[slot]
        first, last = graphs.ends[slot]
        _link(successor, predecessor, first, last)
        _link(successor, predecessor, last, first)
        gaps.fill(np.inf)
        for end in (first, last):
            _update_gaps(graph, end, np.inf, gaps, block_gaps, parents.city)
            parents.gap[end] = np.inf

        is_open = first != last
        # Nothing may follow the last city of an open route.
        terminus = last if is_open else NO_CITY
        for _ in range(graph.size - (2 if is_open else 1)):
            city = _farthest_city(graph, gaps, block_gaps)
            parent = int64(parents.city[city])
            parents.gap[city] = max(distance(graph, parent, city), distance(graph, city, parent))
            left = _duplicate_in_crowd(graph, city, terminus, gaps)
            if left == NO_CITY:
                left = _cheapest_edge(graph, city, terminus, successor, predecessor, gaps)
                _update_gaps(graph, city, gaps[city], gaps, block_gaps, parents.city)
            else:
                gaps[city] = INSERTED
                _update_block_gap(graph, city // BLOCK_SIZE, gaps, block_gaps)
            right = successor[left]
            _link(successor, predecessor, left, city)
            _link(successor, predecessor, city, right)


@inline
def _link(successor: np.ndarray, predecessor: np.ndarray, left: int, right: int) -> None:
    successor[left] = right
    predecessor[right] = left


@subroutine
def _farthest_city(graph: Graph, gaps: np.ndarray, block_gaps: np.ndarray) -> int:
    widest = 0
    for block in range((graph.size - 1) // BLOCK_SIZE + 1):
        if block_gaps[block] > block_gaps[widest]:
            widest = block
    city = widest * BLOCK_SIZE
    while gaps[city] < block_gaps[widest]:
        city += 1
    return city


@subroutine
def _duplicate_in_crowd(graph: Graph, city: int, terminus: int, gaps: np.ndarray) -> int:
    """Return an inserted city at the same spot if many may stand there, and otherwise NO_CITY.

    Scanning such a crowd for each of its cities would take quadratic time. It is not needed: the
    city follows its duplicate at no cost, and once the largest gap is 0, no other gap can shrink.
    """
    if graph.metric == MATRIX or gaps[city] > 0:
        return NO_CITY
    low = max(0, city - CROWD_SIZE)
    high = min(graph.size - 1, city + CROWD_SIZE)
    if graph.reach[low] != graph.reach[city] and graph.reach[high] != graph.reach[city]:
        return NO_CITY
    for other in range(city - 1, low - 1, -1):
        if other != terminus and gaps[other] == INSERTED and distance(graph, other, city) == 0:
            return other
    return NO_CITY


@subroutine
def _cheapest_edge(
    graph: Graph,
    city: int,
    terminus: int,
    successor: np.ndarray,
    predecessor: np.ndarray,
    gaps: np.ndarray,
) -> int:
    """Return the city after which `city` adds least.

    Without a matrix, only the edges that have an end within three times the city's gap are tried.
    """
    best = 0
    least_added = np.inf
    radius = np.inf if graph.metric == MATRIX else 3 * gaps[city]
    start, stop = _range_around(graph, city, radius)
    for other in range(start, stop):
        if gaps[other] == INSERTED and distance(graph, other, city) <= radius:
            for is_arriving_edge in (False, True):
                left = predecessor[other] if is_arriving_edge else other
                right = successor[left]
                added = distance(graph, left, city) + distance(graph, city, right)
                added -= distance(graph, left, right)
                if added < least_added and left != terminus:
                    best = left
                    least_added = added
    return best


@subroutine
def _update_gaps(
    graph: Graph,
    city: int,
    largest_gap: float,
    gaps: np.ndarray,
    block_gaps: np.ndarray,
    nearest: np.ndarray,
) -> None:
    """Mark `city` as inserted, and shrink the gaps around it. None exceeds `largest_gap`."""
    start, stop = _range_around(graph, city, largest_gap)
    gaps[city] = INSERTED
    for other in range(start, stop):
        if gaps[other] > 0:
            gap = distance(graph, city, other)
            if graph.metric == MATRIX:
                gap = min(gap, distance(graph, other, city))
            if gap < gaps[other]:
                gaps[other] = gap
                nearest[other] = city
    for block in range(start // BLOCK_SIZE, (stop - 1) // BLOCK_SIZE + 1):
        _update_block_gap(graph, block, gaps, block_gaps)


@inline
def _update_block_gap(graph: Graph, block: int, gaps: np.ndarray, block_gaps: np.ndarray) -> None:
    largest = INSERTED
    for city in range(block * BLOCK_SIZE, min(graph.size, (block + 1) * BLOCK_SIZE)):
        largest = max(largest, gaps[city])
    block_gaps[block] = largest


@inline
def _range_around(graph: Graph, city: int, radius: float) -> tuple[int, int]:
    """Return the start and stop of a range of city numbers that holds all within `radius`."""
    if graph.metric == MATRIX:
        return 0, graph.size
    start = city
    while start > 0 and not is_beyond(graph, city, start - 1, radius):
        start -= 1
    stop = city + 1
    while stop < graph.size and not is_beyond(graph, city, stop, radius):
        stop += 1
    return start, stop
