"""The candidate edges, which are the only ones that Lin–Kernighan search tries to add.

They are chosen by Helsgaun's (2000) alpha-nearness. An edge's alpha is how much longer the minimum
spanning tree becomes if it must hold that edge. This is the edge's length, less that of the longest
edge on the tree's path between its ends. Unlike lists of nearest cities, it joins clusters.

Alpha takes quadratic time and needs symmetric distances. Where it does not suit, the candidates
are the nearest cities.
"""

from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import inline, int64, kernel, subroutine
from stowline.routing.graphs import (
    FORWARD,
    NO_CITY,
    Graph,
    directed_distance,
    distance,
    insert_sorted,
)

NUM_BY_ALPHA = 6
NUM_BY_DISTANCE = 8
MAX_ALPHA_CITIES = 12_000
SECONDS_PER_PAIR = 4e-9  # Alpha-nearness takes about this long for each pair of cities.
LENGTH_WEIGHT = 1.05  # A little more of an edge's length breaks ties in favour of what is near.


class Candidates(NamedTuple):
    """The edges that the search may add, and the one that it may not remove.

    An open route is searched as a tour whose edge from the last city to the first is fixed.
    """

    cities: np.ndarray  # (sides, cities, candidates): the edges' other ends, cheapest first
    costs: np.ndarray  # (sides, cities, candidates)
    is_directed: bool  # Unless it is true, only the side FORWARD is used.
    fixed_edge: tuple[int, int]  # Both ends are NO_CITY for a round trip.
    tolerance: float  # A smaller gain is taken for a rounding error.


class _SpanningTree(NamedTuple):
    """A minimum spanning tree, as arrays of (cities,)."""

    order: np.ndarray  # It begins with the root, and has each city after its parent.
    parent: np.ndarray
    parent_distance: np.ndarray


@inline
def is_fixed(candidates: Candidates, a: int, b: int) -> bool:
    """Return whether the edge between a and b must stay in the tour."""
    first, last = candidates.fixed_edge
    return (a == first and b == last) or (a == last and b == first)


def candidate_lists(
    graph: Graph, is_directed: bool, seconds: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `cities` and the `costs` of `Candidates`, for a search of that many seconds."""
    suits_alpha = not is_directed and 2 * NUM_BY_DISTANCE < graph.size <= MAX_ALPHA_CITIES
    has_time = SECONDS_PER_PAIR * graph.size**2 <= seconds / 3
    if suits_alpha and has_time:
        cities = _alpha_nearest(graph)
    else:
        cities = graph.near[:, :, :NUM_BY_DISTANCE].astype(np.uint32)
    costs = np.empty(cities.shape)
    _fill_costs(graph, cities, costs)
    order = costs.argsort(2, kind="stable")
    return np.take_along_axis(cities, order, 2), np.take_along_axis(costs, order, 2)


def _alpha_nearest(graph: Graph) -> np.ndarray:
    """Return the cities of lowest alpha from each city, as (1, cities, NUM_BY_ALPHA)."""
    size = graph.size
    nearest = np.zeros((1, size, NUM_BY_ALPHA), np.uint32)
    tree = _SpanningTree(np.zeros(size, np.uint32), np.zeros(size, np.uint32), np.zeros(size))
    longest_edge = np.zeros(size)
    ancestor_of = np.full(size, NO_CITY, np.int32)
    alphas = np.zeros(NUM_BY_ALPHA)
    _rank_by_alpha(graph, tree, nearest[FORWARD], longest_edge, ancestor_of, alphas)
    return nearest


@kernel
def _fill_costs(graph: Graph, cities: np.ndarray, costs: np.ndarray) -> None:
    for side in range(len(cities)):
        for city in range(graph.size):
            for rank in range(cities.shape[2]):
                other = int64(cities[side, city, rank])
                costs[side, city, rank] = directed_distance(graph, side, city, other)


@kernel
def _rank_by_alpha(
    graph: Graph,
    tree: _SpanningTree,
    nearest: np.ndarray,
    longest_edge: np.ndarray,
    ancestor_of: np.ndarray,
    alphas: np.ndarray,
) -> None:
    """Fill in the tree and `nearest`. The other arrays are scratch space for one city at a time.

    `longest_edge[other]` is the longest edge on the tree's path from the city to `other`, and
    `ancestor_of[other]` is the city if `other` lies on its path to the root.
    """
    _prim(graph, tree)
    order, parent, parent_distance = tree
    for city in range(graph.size):
        # The paths to the city's ancestors lead up the tree.
        longest_edge[city] = 0.0
        ancestor_of[city] = city
        node = city
        while node != order[0]:
            above = int64(parent[node])
            longest_edge[above] = max(longest_edge[node], parent_distance[node])
            ancestor_of[above] = city
            node = above
        # The path to any other city comes down through that city's parent, which is done first.
        alphas.fill(np.inf)
        for other in order:
            if ancestor_of[other] != city:
                longest_edge[other] = max(longest_edge[parent[other]], parent_distance[other])
            alpha = LENGTH_WEIGHT * distance(graph, city, int64(other)) - longest_edge[other]
            if alpha < alphas[-1] and other != city:
                insert_sorted(nearest[city], alphas, len(alphas) - 1, other, alpha)


@subroutine
def _prim(graph: Graph, tree: _SpanningTree) -> None:
    """Fill in the tree by Prim's algorithm. The cities outside it wait at the back of `order`."""
    order, parent, parent_distance = tree
    for city in range(graph.size):
        order[city] = city
        parent_distance[city] = np.inf
    for num_joined in range(1, graph.size):
        newest = int64(order[num_joined - 1])
        nearest_position = num_joined
        shortest = np.inf
        for position in range(num_joined, graph.size):
            city = int64(order[position])
            length = distance(graph, newest, city)
            if length < parent_distance[city]:
                parent_distance[city] = length
                parent[city] = newest
            if parent_distance[city] < shortest:
                nearest_position = position
                shortest = parent_distance[city]
        nearest = order[nearest_position]
        order[nearest_position] = order[num_joined]
        order[num_joined] = nearest
