"""Whether a route stays feasible when a chain of nodes takes the place of a stretch of it.

A chain is a client, perhaps with a reload, or the two stops of a shipment with the nodes that come
between them. It follows the node `first`, and leads on to whatever follows the node `last`.
"""

from typing import Any, NamedTuple

import numpy as np

from stowline.jit.decorators import inline, int64, outlined
from stowline.routing.vehicles import breaks
from stowline.routing.vehicles.problem_data import DEPOT, ProblemData, leg
from stowline.routing.vehicles.schedule import (
    Prefix,
    prefix_of,
    update_backward,
    update_forward,
    visit,
    waiting_time,
)
from stowline.routing.vehicles.solution import Solution, next_node, route_of, vehicle_of


class Chain(NamedTuple):
    """Where a chain goes, and how many entries of the array of nodes it has."""

    first: int
    last: int
    size: int
    release_time: float  # The trip that holds `first` would then be released at this time.


@outlined
def waiting_with_chain(
    data: ProblemData, solution: Solution, nodes: np.ndarray, chain: Chain
) -> float:
    """Return the `waiting_time` of the route with a chain, or infinity if it breaks a limit."""
    route = route_of(solution, chain.first)
    vehicle = vehicle_of(data, solution, route)
    update_forward(solution, route, chain.first)
    update_backward(data, solution, route, chain.last)
    prefix = _released_prefix(data, solution, vehicle, chain)
    distance = 0.0
    travel_duration = 0.0
    drive = 0.0
    origin = solution.nodes[chain.first].location
    for index in range(chain.size + 1):
        destination = solution.nodes[chain.last].next_location
        if index < chain.size:
            destination = solution.nodes[nodes[index]].location
        drive = drive_duration(data, vehicle, origin, destination)
        if index < chain.size:
            prefix = visit(prefix, drive, solution.times[nodes[index]])
        if vehicle.max_distance < np.inf:
            distance += leg(data, vehicle.distance_table, origin, destination)
        travel_duration += drive
        origin = destination
    waiting = waiting_time(data, vehicle, prefix, drive, solution.times[chain.last])
    if waiting == np.inf:
        return np.inf
    if data.extras.minds_distances and _goes_too_far(
        solution, vehicle, chain, distance, travel_duration
    ):
        return np.inf
    if data.extras.minds_gaps and not _fits_between_breaks(data, solution, vehicle, nodes, chain):
        return np.inf
    return waiting


@inline
def drive_duration(data: ProblemData, vehicle: Any, origin: int, destination: int) -> float:
    """Return how long a vehicle takes from one location to another."""
    return vehicle.pace * leg(data, vehicle.duration_table, origin, destination)


@inline
def _released_prefix(data: ProblemData, solution: Solution, vehicle: Any, chain: Chain) -> Prefix:
    """Return the prefix up to the chain, if its trip is released at the chain's time."""
    prefix = prefix_of(solution.times[chain.first])
    if not data.extras.minds_releases:
        return prefix
    in_trip = solution.extras.visits[chain.first]
    if vehicle.is_under_way and in_trip.is_in_first_trip:
        return prefix
    departure = max(in_trip.departure, chain.release_time + in_trip.busy)
    if chain.release_time > in_trip.latest_start:
        departure = np.inf
    return Prefix(departure, prefix.busy, prefix.latest_start)


@inline
def _goes_too_far(
    solution: Solution, vehicle: Any, chain: Chain, distance: float, travel_duration: float
) -> bool:
    """Return whether a chain with these totals takes its route past a limit."""
    visits = solution.extras.visits
    distance += visits[chain.first].distance
    travel_duration += visits[chain.first].travel_duration
    following = next_node(solution, chain.last)
    if following != DEPOT:
        record = solution.routes[route_of(solution, following)]
        distance += record.distance - visits[following].distance
        travel_duration += record.travel_duration - visits[following].travel_duration
    return distance > vehicle.max_distance or travel_duration > vehicle.max_travel_duration


@inline
def _fits_between_breaks(
    data: ProblemData, solution: Solution, vehicle: Any, nodes: np.ndarray, chain: Chain
) -> bool:
    """Return whether the exact times allow a chain. The node after it may get or lose a setup."""
    following = next_node(solution, chain.last)
    breaks.leave(solution, vehicle, chain.first)
    origin = int64(solution.nodes[chain.first].location)
    for index in range(chain.size + 1):
        node = nodes[index] if index < chain.size else following
        destination = int64(solution.nodes[chain.last].next_location)
        if index < chain.size:
            destination = int64(solution.nodes[node].location)
        duration = drive_duration(data, vehicle, origin, destination)
        breaks.drive(data, solution, vehicle, duration, DEPOT)
        if node != DEPOT:
            breaks.serve(data, solution, vehicle, node, origin)
        origin = destination
    return breaks.can_go_on(solution, vehicle, following)
