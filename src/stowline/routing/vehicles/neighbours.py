"""The lists of clients that are near each client."""

from typing import Any

import numpy as np

from stowline.routing import graphs
from stowline.routing.vehicles.legs import Legs
from stowline.routing.vehicles.problem_data import DEPOT

NUM_NEIGHBOURS = 48
NUM_COMPANIONS = 36
MAX_PER_LOCATION = 6  # A list has at most this many clients of one location, so it reaches others.
WAITING_WEIGHT = 0.2  # Between companions, waiting counts this much beside driving.


def nearest_clients(legs: Legs, locations: np.ndarray) -> np.ndarray:
    """Return (clients, neighbours) other clients, nearest first and padded with DEPOT.

    `locations` is (clients,), and rises from its entry 1 on.
    """
    places, used = legs.used_places()
    near = used[graphs.neighbours(places, NUM_NEIGHBOURS)][used.argsort()]
    counts = np.bincount(locations[1:], minlength=legs.anywhere)
    firsts = 1 + np.cumsum(counts) - counts
    own = np.minimum(locations, legs.anywhere - 1)
    if counts.max() <= 1:
        return np.where(counts > 0, firsts, DEPOT)[near[own]].astype(np.uint32)
    # Each client begins at another of a location's clients, so that all of them are in some list.
    clients = np.arange(len(locations))[:, None, None]
    slots = np.arange(min(counts.max(), MAX_PER_LOCATION))
    near = np.column_stack([own, near[own]])[:, :, None]
    listed = firsts[near] + (clients + 1 - firsts[own][:, None, None] + slots) % counts[near].clip(
        1
    )
    listed[(slots >= counts[near]) | (listed == clients)] = DEPOT
    listed = listed.reshape(len(locations), -1)
    order = (listed == DEPOT).argsort(axis=1, kind="stable")[:, :NUM_NEIGHBOURS]
    return np.take_along_axis(listed, order, axis=1).astype(np.uint32)


def companions(legs: Legs, vehicle: Any, clients: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """Return the neighbours that are likeliest to come just before or after each client.

    They are ranked by the drive and the least wait between the two, in the better order (Vidal and
    others 2013).
    """
    locations = clients["location"].clip(None, legs.anywhere)
    drive = vehicle["pace"] * legs.between(
        vehicle["duration_table"], locations[:, None], locations[neighbours]
    )
    earliest = clients["earliest"]
    latest = clients["latest"]
    service = clients["service_duration"]
    own = np.arange(len(clients))[:, None]
    gaps = []
    for first, second in ((own, neighbours), (neighbours, own)):
        busy = service[first] + drive
        waiting = (earliest[second] - latest[first] - busy).clip(0)
        is_late = earliest[first] + busy > latest[second]
        gaps.append(np.where(is_late, np.inf, drive + WAITING_WEIGHT * waiting))
    gap = np.where(neighbours == DEPOT, np.inf, np.minimum(*gaps))
    order = gap.argsort(axis=1, kind="stable")[:, :NUM_COMPANIONS]
    return np.take_along_axis(neighbours, order, axis=1)
