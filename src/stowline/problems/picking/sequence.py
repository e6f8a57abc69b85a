"""The order in which each cart's lines are picked."""

import math
from itertools import pairwise

import numpy as np

from stowline.core.kernels import clock
from stowline.problems.picking import tracing
from stowline.problems.picking.floor import BLOCKS, Floor, Plan
from stowline.problems.tsp.instance import Cities
from stowline.problems.tsp.walk import short_tour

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
    turns = np.zeros(len(stops), np.int64)
    tracing.number_stops(floor, plan.trolley(), tracing.graph_for(floor), spots, starts, turns)
    if floor.routing == BLOCKS:
        for start, end in pairwise(starts.tolist()):
            seconds = (end - start) * (SEARCH_SECONDS + PAIR_SECONDS * (end - start))
            if clock() + seconds < deadline + GRACE_SECONDS:
                turns[start:end] = _turns_by_search(floor, spots[start:end])
    order = np.lexsort((turns[stop_of], cart_of))
    rows = plan.wave.lines.row[order].tolist()
    firsts = np.flatnonzero(np.diff(cart_of[order], prepend=-1)).tolist()
    return [rows[start:end] for start, end in pairwise([*firsts, len(rows)])]


def _turns_by_search(floor: Floor, picks: np.ndarray) -> np.ndarray:
    """Return each of the sorted picks' place in a short tour from the depot."""
    spots = np.union1d(picks, [floor.depot])
    x = floor.x[floor.column[spots]]
    depth = floor.depth[spots]
    reach = np.abs(depth - floor.cross[:, None])
    around = np.abs(x - x[:, None]) + (reach[:, None] + reach[:, :, None]).min(0)
    matrix = np.where(x == x[:, None], np.abs(depth - depth[:, None]), around)
    turns = np.argsort(short_tour(Cities(matrix=matrix)))
    from_depot = (turns - turns[spots.searchsorted(floor.depot)]) % len(spots)
    return from_depot[spots.searchsorted(picks)]
