"""Whether a route keeps its time windows and its shift.

A forward pass gives each node its earliest departure, and a backward pass its latest arrival. With
these two, `insertion` checks the windows for a new client in constant time (Savelsbergh 1992). A
route is timed again only when it is asked about after a change.
"""

import numpy as np

from stowline.jit.decorators import inline
from stowline.routing.vehicles.problem_data import DEPOT, ProblemData, duration
from stowline.routing.vehicles.solution import (
    Solution,
    distance_to_next,
    location_of,
    next_node,
    previous_node,
    unsigned,
)


@inline
def is_on_time(data: ProblemData, solution: Solution, route: int) -> bool:
    """Return whether a route keeps its windows and its shift, and bring its times up to date."""
    if not data.is_timed:
        return True
    record = solution.routes[unsigned(route)]
    if not record.is_scheduled:
        record.is_on_time = _schedule(data, solution, route)
        record.is_scheduled = True
    return record.is_on_time


@inline
def _schedule(data: ProblemData, solution: Solution, route: int) -> bool:
    """Set the times of a route's nodes, and return whether the route is on time."""
    now = data.locations[DEPOT].earliest
    busy = 0.0  # It sums driving and service, but not waiting.
    keeps_windows = True
    node = route
    solution.times[unsigned(route)].earliest_departure = now
    while next_node(solution, node) != DEPOT:
        client = next_node(solution, node)
        location = data.locations[client]
        drive = duration(data, location_of(data, node), client, distance_to_next(solution, node))
        keeps_windows &= now + drive <= location.latest
        now = max(now + drive, location.earliest) + location.service_duration
        solution.times[client].earliest_departure = now
        busy += drive + location.service_duration
        node = client

    drive = duration(data, location_of(data, node), DEPOT, distance_to_next(solution, node))
    now += drive
    busy += drive
    latest_return = np.inf if data.is_open else data.locations[DEPOT].latest
    keeps_windows &= now <= latest_return

    latest_start = _set_latest_arrivals(data, solution, route, node, latest_return)
    # Leaving as late as possible saves waiting, but no route is shorter than its busy time.
    shortest_duration = max(busy, now - latest_start)
    return keeps_windows and shortest_duration <= data.shift_duration


@inline
def _set_latest_arrivals(
    data: ProblemData, solution: Solution, route: int, last: int, latest_return: float
) -> float:
    """Go back from a route's `last` node, and return the latest moment to leave the depot."""
    # All routes share their end node, and all have the same latest return.
    solution.times[DEPOT].latest_arrival = latest_return
    latest = latest_return
    following = DEPOT
    node = last
    while node != route:
        location = data.locations[unsigned(node)]
        drive = duration(data, node, following, distance_to_next(solution, node))
        latest = min(latest - (drive + location.service_duration), location.latest)
        solution.times[unsigned(node)].latest_arrival = latest
        following = node
        node = previous_node(solution, node)
    drive = duration(data, DEPOT, following, distance_to_next(solution, route))
    return min(data.locations[DEPOT].latest, latest - drive)
