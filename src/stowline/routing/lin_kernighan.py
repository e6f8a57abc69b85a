"""Iterated Lin–Kernighan search, in steps of three edges (Helsgaun 2000), with local kicks.

Cities t1, t2, ... alternate as usual: t1–t2 is removed, t2–t3 added, t3–t4 removed, and so on.
Where direction matters, only the step that swaps two stretches is used, since it reverses nothing.
"""

import math
from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import inline, int64, kernel, subroutine
from stowline.jit.random import below, uniform
from stowline.routing.circuit import (
    JOURNAL,
    MIRRORED,
    WAITING,
    WRITTEN,
    Circuit,
    beside,
    exchange,
    keep_as_best,
    pop,
    push,
    steps_to,
    take_back,
)
from stowline.routing.graphs import Graph, directed_distance

OPERATORS = ("stretch", "wander")
STRETCH, WANDER = range(len(OPERATORS))
DEPTH = 5  # steps in a chain
LONGEST_TRIAL = 1000  # cities that a step may reverse before it is known to gain
NONE = -1
TWO_OPT, TWO_REVERSALS, SWAP, SWAP_REVERSED = range(4)  # kinds of step
TRY_WORK, KICK_WORK = 9.0, 200.0


class Candidates(NamedTuple):
    """The edges that a step may add."""

    ends: np.ndarray  # (2, cities, candidates), forward and backward; cheapest first
    costs: np.ndarray
    directed: bool
    first: int  # the edge from `last` to `first` stays, where a route is open
    last: int
    tolerance: float  # of gains


@kernel
def iterate(
    graph: Graph,
    edges: Candidates,
    tour: Circuit,
    chain: np.ndarray,
    operator: int,
    strength: int,
    temperature: float,
    iterations: float,
    work: float,
) -> None:
    """Finish the first descent; then kick, descend, and accept or take back."""
    stats, counters = tour.stats, tour.counters
    while stats[0].work < work and (stats[0].iterations < iterations or counters[WAITING]):
        counters[WRITTEN] = 0
        if counters[WAITING]:
            stats[0].current_cost -= _improve(graph, edges, tour, chain, pop(tour))
            if counters[WAITING] and stats[0].work < work:
                continue
        else:
            change = _kick(graph, edges, tour, chain[0], operator, strength)
            while counters[WAITING]:
                city = pop(tour)
                if counters[WRITTEN] + 3 * DEPTH < JOURNAL:
                    change -= _improve(graph, edges, tour, chain, city)
            stats[0].iterations += 1
            stats[0].work += KICK_WORK
            if change > edges.tolerance - temperature * math.log(1 - uniform(tour.streams, 0)):
                take_back(tour, 0)
            elif abs(change) > edges.tolerance:
                stats[0].current_cost += change
                stats[0].accepted += 1
                stats[0].improved += change < 0
        if stats[0].current_cost < stats[0].best_cost - edges.tolerance:
            stats[0].best_cost = stats[0].current_cost
            keep_as_best(tour)


@inline
def _is_fixed(edges: Candidates, a: int, b: int) -> bool:
    return (a == edges.first and b == edges.last) or (a == edges.last and b == edges.first)


@subroutine
def _kick(
    graph: Graph, edges: Candidates, tour: Circuit, cuts: np.ndarray, operator: int, strength: int
) -> float:
    """A double bridge among nearby cities: A B C D becomes A D C B. Returns the added length."""
    step = -1 if tour.counters[MIRRORED] else 1
    start = city = cuts[0] = below(tour.streams, 0, graph.size)
    for number in range(1, 4):
        if operator == STRETCH:
            places = step * (1 + below(tour.streams, 0, strength))
            city = int64(tour.order[(tour.place[city] + places) % graph.size])
        else:
            for _ in range(1 + strength // 8):
                city = int64(edges.ends[0, city, below(tour.streams, 0, edges.ends.shape[2])])
        at = number
        while at > 1 and steps_to(tour, start, cuts[at - 1], step) > steps_to(
            tour, start, city, step
        ):
            cuts[at] = cuts[at - 1]
            at -= 1
        cuts[at] = city
    change = 0.0
    for at in range(4):
        after = beside(tour, cuts[at], step)
        if cuts[at] == cuts[(at + 1) % 4] or _is_fixed(edges, cuts[at], after):
            return 0.0
        change += directed_distance(graph, 0, cuts[at ^ 2], after) - directed_distance(
            graph, 0, cuts[at], after
        )
    a, b, c, d = start, cuts[1], cuts[2], cuts[3]
    after_a, after_b, after_c = beside(tour, a, step), beside(tour, b, step), beside(tour, c, step)
    for at in range(4):
        push(tour, cuts[at])
        push(tour, beside(tour, cuts[at], step))
    swapped = exchange(tour, a, after_a, d) + exchange(tour, a, d, after_c)
    tour.stats[0].work += swapped + exchange(tour, d, c, after_b) + exchange(tour, c, b, after_a)
    return change


@subroutine
def _improve(graph: Graph, edges: Candidates, tour: Circuit, chain: np.ndarray, t1: int) -> float:
    """The first chain of steps from either edge of t1 that shortens the tour. Returns the gain."""
    written = tour.counters[WRITTEN]
    for way in range(2):
        t2 = beside(tour, t1, 1 - 2 * way)
        if _is_fixed(edges, t1, t2):
            continue
        gain = directed_distance(graph, way ^ tour.counters[MIRRORED], t1, t2)
        for depth in range(DEPTH):
            kind, gain, closed = _best_step(graph, edges, tour, chain, depth, t1, t2, gain)
            if kind == NONE:
                break
            _take_step(tour, kind, t1, chain[depth])
            if closed:
                push(tour, t1)
                for earlier in range(depth + 1):
                    for city in chain[earlier]:
                        push(tour, city)
                return gain
            t2 = chain[depth, 4]
        take_back(tour, written)
    return 0.0


@inline
def _stays(edges: Candidates, chain: np.ndarray, depth: int, a: int, b: int) -> bool:
    """A chain never removes an edge that it has added."""
    found = _is_fixed(edges, a, b)
    for earlier in range(depth):
        for at in (0, 2):
            one, other = chain[earlier, at], chain[earlier, at + 1]
            found |= (one == a and other == b) or (one == b and other == a)
    return found


@inline
def _best_step(
    graph: Graph,
    edges: Candidates,
    tour: Circuit,
    chain: np.ndarray,
    depth: int,
    t1: int,
    t2: int,
    g0: float,
) -> tuple[int, float, bool]:
    """A step that closes with a gain, or else the most promising. Its t2 to t6 go in `chain`."""
    step = 1 if beside(tour, t1, 1) == t2 else -1
    side = (step < 0) ^ tour.counters[MIRRORED] if edges.directed else 0
    back = 1 - side if edges.directed else 0
    kind, most, tries, found = NONE, 0.0, 2, chain[depth]
    for rank in range(edges.ends.shape[2]):
        t3, g1 = int64(edges.ends[back, t2, rank]), g0 - edges.costs[back, t2, rank]
        if g1 <= edges.tolerance:
            break
        reach = steps_to(tour, t2, t3, step)
        if t3 == t1 or reach == 1:
            continue
        for swaps in range(int(edges.directed), 2):
            t4 = beside(tour, t3, step if swaps else -step)
            if _stays(edges, chain, depth, t3, t4):
                continue
            g2 = g1 + directed_distance(graph, side, t3, t4)
            total = 0.0 if swaps else g2 - directed_distance(graph, side, t1, t4)
            if total > edges.tolerance:
                found[0], found[1], found[2], found[3], found[4] = t2, t3, t4, t4, t4
                return TWO_OPT, total, True
            for other in range(edges.ends.shape[2]):
                t5, g3 = int64(edges.ends[back, t4, other]), g2 - edges.costs[back, t4, other]
                if g3 <= edges.tolerance:
                    break
                tries += 1
                span = steps_to(tour, t2, t5, step)
                inside = span < reach
                if (
                    t5 == t3
                    or (swaps and not inside)
                    or (not swaps and (t5 == t1 or span == reach - 2))
                ):
                    continue
                for turns in range(2 if swaps and not edges.directed and t5 != t2 else 1):
                    t6 = beside(tour, t5, step if inside and not turns else -step)
                    g4 = g3 + directed_distance(graph, side, t5, t6)
                    total = g4 - directed_distance(graph, side, t1, t6)
                    closes = total > edges.tolerance
                    if not closes and (
                        g4 <= most
                        or max(_shorter(graph, reach), _shorter(graph, span)) > LONGEST_TRIAL
                    ):
                        continue
                    if _stays(edges, chain, depth, t5, t6):
                        continue
                    found[0], found[1], found[2], found[3], found[4] = t2, t3, t4, t5, t6
                    kind, most = SWAP + turns if swaps else TWO_REVERSALS, g4
                    if closes:
                        tour.stats[0].work += TRY_WORK * tries
                        return kind, total, True
    tour.stats[0].work += TRY_WORK * tries
    return kind, most, False


@inline
def _shorter(graph: Graph, steps: int) -> int:
    return min(steps, graph.size - steps)


@inline
def _take_step(tour: Circuit, kind: int, t1: int, cities: np.ndarray) -> None:
    t2, t3, t4, t5, t6 = cities
    if kind == SWAP:
        swapped = (
            exchange(tour, t1, t2, t3) + exchange(tour, t1, t3, t6) + exchange(tour, t3, t5, t2)
        )
    elif kind == SWAP_REVERSED:
        swapped = exchange(tour, t1, t2, t6) + exchange(tour, t2, t5, t3)
    else:
        swapped = exchange(tour, t1, t2, t4)
        swapped += exchange(tour, t1, t4, t6) if kind == TWO_REVERSALS else 0
    tour.stats[0].work += 60 + 0.7 * swapped
