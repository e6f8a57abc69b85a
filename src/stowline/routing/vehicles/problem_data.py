"""A vehicle routing instance as the kernels see it.

A location is the depot, which has the number 0, or a client. All vehicles are alike. Capacities,
time windows and shifts are hard limits: the kernels never trade them against distance.
"""

from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import inline
from stowline.routing.metrics import MATRIX, point_distance

DEPOT = 0

LOCATION = np.dtype(
    [
        ("demand", np.float64),
        ("earliest", np.float64),  # Service must begin between `earliest` and `latest`.
        ("latest", np.float64),
        ("service_duration", np.float64),
        ("from_depot", np.float64),  # This and the next two are distances.
        ("to_depot", np.float64),  # It is 0 if routes are open.
        ("round_trip", np.float64),  # It is infinite if the client is late on a route of its own.
    ]
)


class ProblemData(NamedTuple):
    """The locations, the distances and durations between them, and the fleet."""

    num_locations: int
    metric: int  # It is MATRIX if distances are looked up, and else says how they are computed.
    points: np.ndarray  # (locations, 3), or empty if the instance came as a matrix
    distances: np.ndarray  # (locations, locations) by origin, or empty if they are computed
    distances_into: np.ndarray  # It is the transpose, so the ways into a client lie side by side.
    durations: np.ndarray  # (locations, locations), or empty if `pace` holds
    neighbours: np.ndarray  # (locations, neighbours): the nearest other locations, nearest first
    locations: np.ndarray  # (locations,) of LOCATION
    pace: float  # It is the duration of one unit of distance.
    capacity: float
    shift_duration: float
    num_vehicles: int
    unassigned_penalty: float  # Under the triangle inequality, no insertion adds more distance.
    is_timed: bool  # There is a time window that closes, or a limit on the shift.
    is_open: bool  # Routes end at their last client.
    is_reversible: bool  # A route is as good backward as forward.
    needs_detours: bool  # Roads are missing, or some client is on time only by way of others.


@inline
def distance(data: ProblemData, origin: int, destination: int) -> float:
    """Return the distance from one location to another."""
    if data.metric == MATRIX:
        return data.distances[origin, destination]
    if destination != DEPOT:
        return point_distance(data.metric, data.points, origin, destination)
    return data.locations[origin].to_depot


@inline
def distance_into(data: ProblemData, destination: int, origin: int) -> float:
    """Return the distance between two clients. It is quick in a loop over many origins."""
    if data.metric == MATRIX:
        return data.distances_into[destination, origin]
    return point_distance(data.metric, data.points, destination, origin)


@inline
def duration(data: ProblemData, origin: int, destination: int, length: float) -> float:
    """Return how long it takes to drive between two locations that lie `length` apart."""
    if len(data.durations):
        return data.durations[origin, destination]
    return data.pace * length
