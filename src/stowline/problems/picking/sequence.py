"""The order in which each cart's lines are picked."""

import math
from itertools import pairwise

import numpy as np

from stowline.jit.timer import clock
from stowline.problems.picking import tracing
from stowline.problems.picking.floor import BLOCKS, EXACT, Floor, Plan, Trolley
from stowline.routing.cities import Cities
from stowline.routing.tour_search import short_tour

SEARCH_SECONDS = 6e-5  # for each pick, to improve a route in several blocks
PAIR_SECONDS = 5e-8  # and for each pair of picks
# A small wave keeps its improved routes even if the search before them ends a little late.
GRACE_SECONDS = 0.02


def walking_orders(plan: Plan, cart_of: np.ndarray, deadline: float = math.inf) -> list[list[int]]:
    """Return each cart's data rows in walking order. `cart_of` has a number for each line.

    In several blocks, the TSP's search improves as many routes as it can by the deadline.
    """
    if not len(cart_of):
        return []
    floor = plan.floor
    spot_count = len(floor.depth)
    # A stop is a cart's visit to a spot, for one line or more.
    stops, stop_of = np.unique(cart_of * spot_count + plan.spot_of, return_inverse=True)
    spots = stops % spot_count
    starts = np.append(np.flatnonzero(np.diff(stops // spot_count, prepend=-1)), len(stops))
    turns = _turns(floor, plan.trolley(), spots, starts)
    if floor.routing == BLOCKS:
        _improve(floor, plan.trolley(), spots, starts, turns, deadline)
    order = np.lexsort((turns[stop_of], cart_of))
    rows = plan.wave.lines.row[order].tolist()
    firsts = np.flatnonzero(np.diff(cart_of[order], prepend=-1)).tolist()
    return [rows[start:end] for start, end in pairwise([*firsts, len(rows)])]


def _turns(floor: Floor, trolley: Trolley, spots: np.ndarray, starts: np.ndarray) -> np.ndarray:
    turns = np.zeros(len(spots), np.int64)
    tracing.number_stops(floor, trolley, tracing.graph_for(floor), spots, starts, turns)
    return turns


def _improve(
    floor: Floor,
    trolley: Trolley,
    spots: np.ndarray,
    starts: np.ndarray,
    turns: np.ndarray,
    deadline: float,
) -> None:
    """Shorten the quick routes through several blocks."""
    # With many picks, the best route without the middle cross aisles beats the quick one.
    one_block = _turns(floor._replace(routing=EXACT), trolley, spots, starts)
    is_shorter = _lengths(floor, spots, starts, one_block) < _lengths(floor, spots, starts, turns)
    np.copyto(turns, one_block, where=is_shorter.repeat(np.diff(starts)))
    for start, end in pairwise(starts.tolist()):
        seconds = (end - start) * (SEARCH_SECONDS + PAIR_SECONDS * (end - start))
        if clock() + seconds < deadline + GRACE_SECONDS:
            turns[start:end] = _turns_by_search(floor, spots[start:end])


def _lengths(floor: Floor, spots: np.ndarray, starts: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """Return the length of each cart's route."""
    carts = np.arange(len(starts) - 1)
    in_order = spots[np.lexsort((turns, carts.repeat(np.diff(starts))))]
    path = np.insert(in_order, starts, floor.depot)
    return np.add.reduceat(_distances(floor, path[:-1], path[1:]), starts[:-1] + carts)


def _distances(floor: Floor, tails: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """Return the shortest ways between spots. The two arrays are broadcast together."""
    across = np.abs(floor.x[floor.column[tails]] - floor.x[floor.column[heads]])
    one = floor.depth[tails]
    other = floor.depth[heads]
    around = np.min([np.abs(one - cross) + np.abs(other - cross) for cross in floor.cross], axis=0)
    return np.where(across == 0, np.abs(one - other), across + around)


def _turns_by_search(floor: Floor, picks: np.ndarray) -> np.ndarray:
    """Return each of the sorted picks' place in a short tour from the depot."""
    spots = np.union1d(picks, [floor.depot])
    matrix = _distances(floor, spots[:, None], spots)
    turns = np.argsort(short_tour(Cities(matrix=matrix)))
    from_depot = (turns - turns[spots.searchsorted(floor.depot)]) % len(spots)
    return from_depot[spots.searchsorted(picks)]
