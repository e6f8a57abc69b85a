"""The construction rules, each of which proposes the next city for one end of a partial tour.

A rule may like several cities equally. It writes them all into `ties`, an array as long as a
neighbour list, and returns their number. The environment decides how to break the tie.
"""

from enum import IntEnum
from typing import Any

import numpy as np

from stowline.jit.callbacks import call_rule, write_candidate
from stowline.jit.decorators import inline, subroutine
from stowline.problems.tsp.kernels.tour import NO_CITY, Tour, opposite
from stowline.routing.graphs import (
    BACKWARD,
    FORWARD,
    Graph,
    directed_distance,
    distance,
    is_beyond,
    neighbour_count,
)

Record = Any  # It is one element of an array with named fields.


class RuleKind(IntEnum):
    """The ways to choose a city. The first four values are ranks in a neighbour list."""

    NEAREST = 0
    SECOND_NEAREST = 1
    THIRD_NEAREST = 2
    FOURTH_NEAREST = 3
    REGRET = 4  # It takes the city that would lose most by being reached from elsewhere.
    INSERTION = 5  # It takes the plan's next city.
    USER = 6


RULE = np.dtype(
    [
        ("side", np.int64),
        ("kind", np.int64),
        ("callback", np.int64),  # It is the address of a user's rule, and otherwise unused.
    ]
)

# These are the names of the built-in rules on each side, in the order of `RuleKind`.
FORWARD_RULES = ("nn", "nn-2nd", "nn-3rd", "nn-4th", "mr", "insertion")
BACKWARD_RULES = ("nn2", "nn2-2nd", "nn2-3rd", "nn2-4th", "mr2", "insertion2")

# A user's rule sees these fields of each unvisited city.
FIELDS = ("distance", "to_start", "nearest_other", "city", "last_city", "cities_left")

# Equal sums of square roots differ in their last bits, so ties have a relative tolerance.
TIE_TOLERANCE = 1e-9


def rule_table(names: tuple[str, ...], callbacks: np.ndarray) -> np.ndarray:
    """Return an array of RULE: the named built-in rules, then a user's rule for each address."""
    rules: list[tuple[int, int, int]] = []
    for name in names:
        if name in FORWARD_RULES:
            rules.append((FORWARD, FORWARD_RULES.index(name), 0))
        else:
            rules.append((BACKWARD, BACKWARD_RULES.index(name), 0))
    rules.extend((FORWARD, RuleKind.USER, address) for address in callbacks.tolist())
    return np.array(rules, RULE)


@subroutine
def propose(graph: Graph, tour: Tour, rule: Record, ties: np.ndarray) -> int:
    """Put the cities that `rule` likes best in `ties`, and return their number, at least 1."""
    side = rule.side
    if rule.kind == RuleKind.USER:
        ties[0] = _call_user_rule(graph, tour, rule.callback)
        return 1
    if rule.kind == RuleKind.INSERTION:
        ties[0] = tour.links[side, tour.ends[side]]
        return 1
    if rule.kind == RuleKind.REGRET:
        return propose_by_regret(graph, tour, side, ties)
    if rule.kind != RuleKind.NEAREST:
        ties[0] = _unvisited_neighbour(graph, tour, side, tour.ends[side], rule.kind)
        if ties[0] != NO_CITY:
            return 1
    return _propose_nearest(graph, tour, side, ties)


@subroutine
def propose_by_regret(graph: Graph, tour: Tour, side: int, ties: np.ndarray) -> int:
    """Propose the end's neighbours with the highest regret, or the nearest if none has any.

    A city's regret is the extra cost of reaching it from another unvisited city, not the end.
    """
    end = tour.ends[side]
    num_ties = 0
    max_regret = 0.0
    for rank in range(neighbour_count(graph)):
        city = graph.near[side, end, rank]
        if tour.visited[city]:
            continue
        alternative = alternative_distance(graph, tour, side, city, 0)
        regret = alternative - directed_distance(graph, side, end, city)
        tolerance = TIE_TOLERANCE * alternative
        if regret > max_regret + tolerance:
            num_ties = 0
            max_regret = regret
        if max_regret > 0 and regret >= max_regret - tolerance:
            ties[num_ties] = city
            num_ties += 1
    if num_ties > 0:
        return num_ties
    return _propose_nearest(graph, tour, side, ties)


@inline
def alternative_distance(graph: Graph, tour: Tour, side: int, city: int, rank: int) -> float:
    """Return the cost of reaching `city` from its nearest unvisited city, or the next for rank 1.

    If its neighbour list holds no such city, the list's last entry gives a lower bound.
    """
    other = _unvisited_neighbour(graph, tour, opposite(side), city, rank)
    if other == NO_CITY:
        other = graph.near[opposite(side), city, neighbour_count(graph) - 1]
    return directed_distance(graph, side, other, city)


@inline
def _unvisited_neighbour(graph: Graph, tour: Tour, side: int, city: int, rank: int) -> int:
    """Return the unvisited neighbour of `city` that has `rank` nearer ones, or NO_CITY."""
    for position in range(neighbour_count(graph)):
        other = graph.near[side, city, position]
        if not tour.visited[other]:
            if rank == 0:
                return other
            rank -= 1
    return NO_CITY


@subroutine
def _propose_nearest(graph: Graph, tour: Tour, side: int, ties: np.ndarray) -> int:
    """Propose the unvisited cities that are nearest to the end."""
    end = tour.ends[side]
    num_ties = 0
    shortest = np.inf
    for rank in range(neighbour_count(graph)):
        city = graph.near[side, end, rank]
        if tour.visited[city]:
            continue
        length = directed_distance(graph, side, end, city)
        if length > shortest * (1 + TIE_TOLERANCE):
            break
        ties[num_ties] = city
        shortest = length
        num_ties += 1
    if num_ties > 0:
        return num_ties

    # Every listed neighbour is visited, so scan the other cities outward from the end's number.
    for direction in (-1, 1):
        city = end + direction
        while 0 <= city < graph.size and not is_beyond(graph, end, city, shortest):
            if not tour.visited[city]:
                length = directed_distance(graph, side, end, city)
                if length < shortest:
                    ties[0] = city
                    shortest = length
            city += direction
    return 1


@subroutine
def _call_user_rule(graph: Graph, tour: Tour, callback: int) -> int:
    """Show the rule every unvisited city, in the order of the plan, and return the one it picks."""
    tail = tour.ends[FORWARD]
    num_unvisited = tour.num_unvisited[0]
    city = tail
    for position in range(num_unvisited):
        city = tour.links[FORWARD, city]
        fields = (
            distance(graph, tail, city),
            distance(graph, city, tour.ends[BACKWARD]),
            alternative_distance(graph, tour, FORWARD, city, 0),
            np.float64(graph.origin[city]),
            np.float64(graph.origin[tail]),
            np.float64(num_unvisited),
        )
        write_candidate(callback, position, fields)

    chosen_position = call_rule(callback, num_unvisited)
    city = tail
    for _ in range(chosen_position + 1):
        city = tour.links[FORWARD, city]
    return city
