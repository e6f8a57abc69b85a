"""A partial tour, and the rules that propose its next city.

All cities are linked in one cycle. The stretch from the head to the tail is final; the rest is a
plan for the cities not yet visited. So a tour is whole at every moment.
"""

from typing import NamedTuple, get_args

import numpy as np

from stowline.jit.callbacks import call_rule, write_candidate
from stowline.jit.decorators import inline, subroutine
from stowline.problems.tsp.settings import RuleName
from stowline.routing.graphs import (
    BACKWARD,
    FORWARD,
    Graph,
    Graphs,
    directed_distance,
    distance,
    graph_of,
    is_beyond,
    neighbour_count,
)

# A rule's number is its side × RULES_A_SIDE + its kind. Kinds 0 to 3 are ranks of nearness.
# An own rule grows the tail, and its number is minus its desk's address.
RULE_NAMES: tuple[str, ...] = get_args(RuleName)
NEAREST, REGRET, INSERTION, RULES_A_SIDE = 0, 4, 5, 6
FIELDS = ("distance", "to_start", "nearest_other", "city", "last_city", "cities_left")
NO_CITY = -1
TIE = 1e-9  # relative: sums of square roots that are equal differ in their last bits


class Tours(NamedTuple):
    links: np.ndarray  # (episodes, 2, cities): the next city forward, and backward
    visited: np.ndarray
    ends: np.ndarray  # (episodes, 2): the tail, which grows forward, and the head
    left: np.ndarray  # (episodes, 1): how many cities are not visited
    proposals: np.ndarray  # (episodes, actions, window): what each action would plan
    gains: np.ndarray  # (episodes, actions): how much shorter that plan is
    unit: np.ndarray  # the first plan's mean edge
    outlook: np.ndarray  # the length that a look-ahead expects is still to come


class Tour(NamedTuple):
    """One of `Tours`."""

    links: np.ndarray
    visited: np.ndarray
    ends: np.ndarray
    left: np.ndarray


def blank_tours(size: int, cities: int, actions: int = 0, window: int = 0) -> Tours:
    return Tours(
        links=np.zeros((size, 2, cities), np.int32),
        visited=np.zeros((size, cities), np.bool_),
        ends=np.zeros((size, 2), np.int64),
        left=np.zeros((size, 1), np.int64),
        proposals=np.zeros((size, actions, window), np.int32),
        gains=np.zeros((size, actions)),
        unit=np.ones(size),
        outlook=np.zeros(size),
    )


@inline
def tour_of(tours: Tours, row: int) -> Tour:
    return Tour(tours.links[row], tours.visited[row], tours.ends[row], tours.left[row])


@subroutine
def start(graphs: Graphs, slot: int, tours: Tours, row: int) -> None:
    """Only the first city is visited, and the last one of an open route."""
    first, last = graphs.ends[slot, 0], graphs.ends[slot, 1]
    graph, tour, length = graph_of(graphs, slot), tour_of(tours, row), 0.0
    for city in range(graph.size):
        length += distance(graph, city, graphs.plan[slot, city])
        join(tour, FORWARD, city, graphs.plan[slot, city])
        tour.visited[city] = city in (first, last)
    tour.ends[FORWARD], tour.ends[BACKWARD] = first, last
    tour.left[0] = graph.size - (1 if first == last else 2)
    tours.unit[row] = length / graph.size if length > 0 else 1.0


@subroutine
def open_length(graph: Graph, tour: Tour) -> float:
    """The length of the plan, from the tail to the head."""
    city, length = tour.ends[FORWARD], 0.0
    for _ in range(tour.left[0] + 1):
        length += distance(graph, city, tour.links[FORWARD, city])
        city = tour.links[FORWARD, city]
    return length


@inline
def join(tour: Tour, side: int, city: int, then: int) -> None:
    tour.links[side, city], tour.links[1 - side, then] = then, city


@subroutine
def extend(tour: Tour, side: int, city: int) -> None:
    """Take `city` out of the plan and make it the end on that side."""
    end = tour.ends[side]
    join(tour, side, tour.links[1 - side, city], tour.links[side, city])
    join(tour, side, city, tour.links[side, end])
    join(tour, side, end, city)
    tour.visited[city], tour.ends[side] = True, city
    tour.left[0] -= 1


@subroutine
def propose(graph: Graph, tour: Tour, rule: int, ties: np.ndarray) -> int:
    """Put the cities that `rule` likes best in `ties`, and count them. There is at least one."""
    if rule < 0:
        ties[0] = _own(graph, tour, -rule)
        return 1
    side, kind = side_of(rule), rule % RULES_A_SIDE
    if kind == INSERTION:
        ties[0] = tour.links[side, tour.ends[side]]
        return 1
    count = 0
    if kind == REGRET:
        count = _most_regret(graph, tour, side, ties)
    elif kind > NEAREST:
        ties[0] = _ranked(graph, tour, side, tour.ends[side], kind)
        count = 0 if ties[0] == NO_CITY else 1
    return count if count else _nearest(graph, tour, side, ties)


@inline
def side_of(rule: int) -> int:
    return max(rule, 0) // RULES_A_SIDE


@subroutine
def _own(graph: Graph, tour: Tour, desk: int) -> int:
    """Every unvisited city is a move, in the order of the plan."""
    tail = city = tour.ends[FORWARD]
    for place in range(tour.left[0]):
        city = tour.links[FORWARD, city]
        lengths = distance(graph, tail, city), distance(graph, city, tour.ends[BACKWARD])
        numbers = 1.0 * graph.origin[city], 1.0 * graph.origin[tail], 1.0 * tour.left[0]
        write_candidate(desk, place, (*lengths, fallback(graph, tour, FORWARD, city, 0), *numbers))
    city = tail
    for _ in range(call_rule(desk, tour.left[0]) + 1):
        city = tour.links[FORWARD, city]
    return city


@inline
def _ranked(graph: Graph, tour: Tour, side: int, city: int, rank: int) -> int:
    """The unvisited neighbour of `city` with `rank` nearer ones, if its list holds that many."""
    for at in range(neighbour_count(graph)):
        other = graph.near[side, city, at]
        if not tour.visited[other]:
            if rank == 0:
                return other
            rank -= 1
    return NO_CITY


@inline
def fallback(graph: Graph, tour: Tour, side: int, city: int, rank: int) -> float:
    """What reaching `city` from another unvisited city would cost: its nearest, or the next."""
    other = _ranked(graph, tour, 1 - side, city, rank)
    if other == NO_CITY:  # at least the distance to its last neighbour
        other = graph.near[1 - side, city, neighbour_count(graph) - 1]
    return directed_distance(graph, side, other, city)


@subroutine
def _nearest(graph: Graph, tour: Tour, side: int, ties: np.ndarray) -> int:
    end, count, shortest = tour.ends[side], 0, np.inf
    for at in range(neighbour_count(graph)):
        city = graph.near[side, end, at]
        if not tour.visited[city]:
            length = directed_distance(graph, side, end, city)
            if length > shortest * (1 + TIE):
                break
            ties[count], shortest = city, length
            count += 1
    if count:
        return count
    # Every neighbour is visited: scan outward.
    for direction in (-1, 1):
        city = end + direction
        while 0 <= city < graph.size and not is_beyond(graph, end, city, shortest):
            if not tour.visited[city] and directed_distance(graph, side, end, city) < shortest:
                ties[0], shortest = city, directed_distance(graph, side, end, city)
            city += direction
    return 1


@subroutine
def _most_regret(graph: Graph, tour: Tour, side: int, ties: np.ndarray) -> int:
    """The neighbours that lose most if they are not next; none if none would lose anything."""
    end, count, most = tour.ends[side], 0, 0.0
    for at in range(neighbour_count(graph)):
        city = graph.near[side, end, at]
        if not tour.visited[city]:
            otherwise = fallback(graph, tour, side, city, 0)
            regret = otherwise - directed_distance(graph, side, end, city)
            if regret > most + TIE * otherwise:
                count, most = 0, regret
            if most > 0 and regret >= most - TIE * otherwise:
                ties[count] = city
                count += 1
    return count
