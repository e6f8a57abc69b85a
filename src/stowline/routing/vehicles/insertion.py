"""The cheapest feasible position for a client in one route.

The search "blinks": it overlooks each position that would be the best so far with a small chance.
A greedy insertion then does not rebuild the same routes every time.
"""

import numpy as np

from stowline.jit.decorators import inline, int64, subroutine
from stowline.jit.random import uniform
from stowline.routing.vehicles.problem_data import (
    DEPOT,
    ProblemData,
    distance,
    distance_into,
    duration,
)
from stowline.routing.vehicles.schedule import is_on_time
from stowline.routing.vehicles.solution import (
    Solution,
    distance_to_next,
    insert,
    location_of,
    next_node,
    remove,
    route_of,
    unsigned,
)

NO_POSITION = 0  # A position is the node to insert after, and nothing comes after node 0.
BLINK_RATE = 0.01


@inline
def best_position(
    data: ProblemData,
    solution: Solution,
    client: int,
    route: int,
    cost_to_beat: float,
    streams: np.ndarray | None,
) -> tuple[int, float]:
    """Return the position where a client adds the least distance to a route, and that distance.

    If no position is on time and cheaper than `cost_to_beat`, return NO_POSITION and that cost.
    The caller checks the capacity. With random `streams`, the scan blinks.
    """
    best = NO_POSITION
    best_cost = cost_to_beat
    if not is_on_time(data, solution, route):
        return best, best_cost
    location = int64(unsigned(client))
    node = route
    inbound = data.locations[location].from_depot
    while True:
        following = next_node(solution, node)
        outbound = distance(data, location, following)
        cost = inbound + outbound - distance_to_next(solution, node)
        if (
            cost < best_cost
            and (
                not data.is_timed
                or _fits_in_time(data, solution, location, node, inbound, outbound)
            )
            and not _blinks(streams)
        ):
            best = node
            best_cost = cost
        if following == DEPOT:
            return best, best_cost
        node = following
        inbound = distance_into(data, location, following)


@inline
def _blinks(streams: np.ndarray | None) -> bool:
    if streams is None:
        return False
    return uniform(streams, 0) < BLINK_RATE


@inline
def _fits_in_time(
    data: ProblemData, solution: Solution, client: int, node: int, inbound: float, outbound: float
) -> bool:
    """Return whether a route stays on time with a client after `node`, given its two edges."""
    location = data.locations[client]
    following = next_node(solution, node)
    drive = duration(data, location_of(data, node), client, inbound)
    arrival = solution.times[unsigned(node)].earliest_departure + drive
    departure = max(arrival, location.earliest) + location.service_duration
    next_arrival = departure + duration(data, client, following, outbound)
    keeps_own_window = arrival <= location.latest
    keeps_later_windows = next_arrival <= solution.times[following].latest_arrival
    # Both are hard to predict, so one branch on the pair is quicker than one on each.
    if not keeps_own_window & keeps_later_windows:
        return False
    return data.shift_duration == np.inf or _fits_in_shift(data, solution, client, node)


@subroutine
def _fits_in_shift(data: ProblemData, solution: Solution, client: int, node: int) -> bool:
    """Try an insertion out and take it back, since a route's duration depends on all its waits."""
    route = route_of(solution, node)
    load = solution.routes[route].load
    insert(data, solution, client, node)
    fits = is_on_time(data, solution, route)
    remove(data, solution, client)
    # Adding and subtracting a demand can leave a rounding error.
    solution.routes[route].load = load
    # The caller's scan goes on to read the route's times, so they must be restored now.
    is_on_time(data, solution, route)
    return fits
