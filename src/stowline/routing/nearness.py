"""Which edges are worth trying: those that lengthen the minimum spanning tree least.

This is Helsgaun's (2000) alpha-nearness. Unlike lists of nearest cities, it joins clusters.
"""

import numpy as np

from stowline.jit.decorators import inline, int64, kernel, subroutine
from stowline.routing.graphs import Graph, directed_distance, distance

CANDIDATES, NEAREST = 6, 8  # by alpha, and where only distance is used
PAIR_SECONDS = 4e-9  # alpha takes every pair of cities twice
MOST_CITIES = 12_000


def candidates(graph: Graph, directed: bool, seconds: float) -> tuple[np.ndarray, np.ndarray]:
    """Each city's candidates and their costs, forward and backward, cheapest first."""
    count = graph.size
    if (
        directed
        or count > MOST_CITIES
        or count <= 2 * NEAREST
        or PAIR_SECONDS * count**2 > seconds / 3
    ):
        ends = graph.near[:, :, :NEAREST].astype(np.uint32)
    else:
        ends = np.zeros((1, count, CANDIDATES), np.uint32)
        nodes, lengths = np.zeros((3, count), np.uint32), np.zeros((2, count))
        _by_alpha(graph, ends[0], nodes, lengths, np.zeros(CANDIDATES))
    costs = np.empty(ends.shape)
    _measure(graph, ends, costs)
    order = costs.argsort(2, kind="stable")
    return np.take_along_axis(ends, order, 2), np.take_along_axis(costs, order, 2)


@kernel
def _measure(graph: Graph, ends: np.ndarray, costs: np.ndarray) -> None:
    for side in range(len(ends)):
        for city in range(graph.size):
            for rank in range(ends.shape[2]):
                costs[side, city, rank] = directed_distance(
                    graph, side, city, int64(ends[side, city, rank])
                )


@kernel
def _by_alpha(
    graph: Graph,
    ends: np.ndarray,
    nodes: np.ndarray,
    lengths: np.ndarray,
    alphas: np.ndarray,
) -> None:
    """`longest[other]` is the longest tree edge between the city and `other`."""
    order, parent, seen, link, longest = nodes[0], nodes[1], nodes[2], lengths[0], lengths[1]
    _span(graph, order, parent, link)
    for city in range(graph.size):
        node, longest[city], seen[city] = city, 0.0, city + 1
        while node != order[0]:
            above = int64(parent[node])
            longest[above], seen[above], node = max(longest[node], link[node]), city + 1, above
        alphas.fill(np.inf)
        for other in order:
            if seen[other] != city + 1:
                longest[other] = max(longest[parent[other]], link[other])
            length = distance(graph, city, int64(other))
            # A little of the length breaks ties, and favours what is near.
            alpha = 1.05 * length - longest[other]
            if alpha < alphas[-1] and other != city:
                _insert(ends[city], alphas, other, alpha)


@inline
def _insert(ends: np.ndarray, alphas: np.ndarray, city: int, alpha: float) -> None:
    at = len(alphas) - 1
    while at > 0 and alphas[at - 1] > alpha:
        ends[at], alphas[at] = ends[at - 1], alphas[at - 1]
        at -= 1
    ends[at], alphas[at] = city, alpha


@subroutine
def _span(graph: Graph, order: np.ndarray, parent: np.ndarray, link: np.ndarray) -> None:
    """Prim's tree: the cities as they join, and each one's parent and the edge to it."""
    for city in range(graph.size):
        order[city], link[city] = city, np.inf
    for joined in range(1, graph.size):
        newest, nearest, shortest = int64(order[joined - 1]), joined, np.inf
        for at in range(joined, graph.size):
            city = int64(order[at])
            length = distance(graph, newest, city)
            if length < link[city]:
                link[city], parent[city] = length, newest
            if link[city] < shortest:
                nearest, shortest = at, link[city]
        order[joined], order[nearest] = order[nearest], order[joined]
