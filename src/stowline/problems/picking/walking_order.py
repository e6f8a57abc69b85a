"""The order in which each cart's lines are picked.

A *stop* is a cart's visit to a location, for one line or more. Its *rank* is its place in the
route. The stops of all carts are in one array, and `starts` says where each cart's stops begin.
"""

import math
from itertools import pairwise

import numpy as np

from stowline.jit.timer import clock
from stowline.problems.picking.kernels.records import ProblemData, Route, RoutingMethod
from stowline.problems.picking.kernels.tracing import Graph, rank_stops
from stowline.problems.picking.prepared import PreparedWave
from stowline.routing.cities import Cities
from stowline.routing.tour_search import short_tour

SEARCH_SECONDS = 6e-5  # Improving a route in several blocks takes this long for each pick.
PAIR_SECONDS = 5e-8  # Each pair of picks adds this much.
# A small wave keeps its improved routes even if the search before them ends a little late.
GRACE_SECONDS = 0.02


def walking_orders(
    prepared: PreparedWave, cart_of: np.ndarray, deadline: float = math.inf
) -> list[list[int]]:
    """Return each cart's data rows in walking order. `cart_of` has a number for each line.

    In several blocks, the TSP's search improves as many routes as it can by the deadline.
    """
    if not len(cart_of):
        return []
    data = prepared.data
    num_locations = len(data.depth)
    stop_keys = cart_of * num_locations + prepared.location_of_line
    stops, stop_of = np.unique(stop_keys, return_inverse=True)
    locations = stops % num_locations
    starts = np.append(np.flatnonzero(np.diff(stops // num_locations, prepend=-1)), len(stops))
    ranks = _ranks(data, locations, starts)
    if data.routing == RoutingMethod.INSERTION:
        _improve(data, locations, starts, ranks, deadline)
    order = np.lexsort((ranks[stop_of], cart_of))
    rows = prepared.wave.lines.row[order].tolist()
    firsts = np.flatnonzero(np.diff(cart_of[order], prepend=-1)).tolist()
    return [rows[start:end] for start, end in pairwise([*firsts, len(rows)])]


def _ranks(data: ProblemData, locations: np.ndarray, starts: np.ndarray) -> np.ndarray:
    ranks = np.zeros(len(locations), np.int64)
    rank_stops(data, Route.allocate(data), Graph.allocate(data), locations, starts, ranks)
    return ranks


def _improve(
    data: ProblemData,
    locations: np.ndarray,
    starts: np.ndarray,
    ranks: np.ndarray,
    deadline: float,
) -> None:
    """Shorten the quick routes through several blocks."""
    # With many picks, the best route without the middle cross aisles beats the quick one.
    one_block = _ranks(data._replace(routing=RoutingMethod.EXACT.value), locations, starts)
    _keep_shorter(data, locations, starts, ranks, one_block)
    searched = ranks.copy()
    for start, end in pairwise(starts.tolist()):
        seconds = (end - start) * (SEARCH_SECONDS + PAIR_SECONDS * (end - start))
        if clock() + seconds < deadline + GRACE_SECONDS:
            searched[start:end] = _ranks_by_search(data, locations[start:end])
    _keep_shorter(data, locations, starts, ranks, searched)


def _keep_shorter(
    data: ProblemData,
    locations: np.ndarray,
    starts: np.ndarray,
    ranks: np.ndarray,
    other_ranks: np.ndarray,
) -> None:
    """Copy the other ranks into `ranks` for each cart whose route they shorten."""
    lengths = _lengths(data, locations, starts, ranks)
    is_shorter = _lengths(data, locations, starts, other_ranks) < lengths
    np.copyto(ranks, other_ranks, where=is_shorter.repeat(np.diff(starts)))


def _lengths(
    data: ProblemData, locations: np.ndarray, starts: np.ndarray, ranks: np.ndarray
) -> np.ndarray:
    """Return the length of each cart's route."""
    carts = np.arange(len(starts) - 1)
    in_order = locations[np.lexsort((ranks, carts.repeat(np.diff(starts))))]
    path = np.insert(in_order, starts, data.depot)
    return np.add.reduceat(_distances(data, path[:-1], path[1:]), starts[:-1] + carts)


def _distances(data: ProblemData, tails: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """Return the shortest ways between locations. The two arrays are broadcast together."""
    across = np.abs(data.aisle_x[data.aisle[tails]] - data.aisle_x[data.aisle[heads]])
    one = data.depth[tails]
    other = data.depth[heads]
    around = np.min(
        [np.abs(one - cross) + np.abs(other - cross) for cross in data.cross_aisles], axis=0
    )
    return np.where(across == 0, np.abs(one - other), across + around)


def _ranks_by_search(data: ProblemData, picks: np.ndarray) -> np.ndarray:
    """Return each of the sorted picks' place in a short tour from the depot."""
    locations = np.union1d(picks, [data.depot])
    matrix = _distances(data, locations[:, None], locations)
    ranks = np.argsort(short_tour(Cities(matrix=matrix)))
    from_depot = (ranks - ranks[locations.searchsorted(data.depot)]) % len(locations)
    return from_depot[locations.searchsorted(picks)]
