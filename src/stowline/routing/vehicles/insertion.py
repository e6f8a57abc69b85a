"""The cheapest feasible position for a client, in one route or beside its companions.

The search "blinks": it overlooks a small random share of the positions for each client.
A greedy insertion then does not rebuild the same routes every time.
"""

from typing import Any, NamedTuple

import numpy as np

from stowline.jit.decorators import inline, int64
from stowline.jit.selection import unpredictable
from stowline.routing.vehicles.chains import Chain, waiting_with_chain
from stowline.routing.vehicles.editing import set_service_duration
from stowline.routing.vehicles.problem_data import (
    DEPOT,
    NEVER,
    ProblemData,
    entry,
    leg_duration,
    row_of,
    with_extras,
)
from stowline.routing.vehicles.schedule import (
    prefix_of,
    route_waiting_time,
    update_backward,
    update_forward,
    visit,
    waiting_time,
)
from stowline.routing.vehicles.solution import Solution, cost_scale, route_of, unsigned, vehicle_of
from stowline.routing.vehicles.trips import Reload, fits_in_trip, minds_trips, update_trips

NO_POSITION = 0  # A position is the node to insert after, and nothing comes after node 0.
BLINK_PERIOD = 128  # It is a power of two.
NO_BLINK = -1


class Scan(NamedTuple):
    """What is needed to try positions for one client."""

    data: ProblemData
    solution: Solution
    client: int
    blink: int  # Positions with this remainder by BLINK_PERIOD are overlooked.
    chain: Any  # It is room for a sequence of nodes, and may be None for a plain instance.


@inline
def best_position(scan: Scan, route: int, cost_to_beat: float) -> tuple[int, float]:
    """Return the position where a client adds least to the cost of a route's legs and waits.

    If no position is feasible and cheaper than `cost_to_beat`, return NO_POSITION and that cost.
    The caller checks the sums of the loads, and has called `prepare_route`.
    """
    data = scan.data
    nodes = scan.solution.nodes
    times = scan.solution.times
    vehicle = vehicle_of(data, scan.solution, route)
    scale = cost_scale(data, vehicle)
    client = data.clients[unsigned(scan.client)]
    inward = row_of(data, vehicle.inward_table, client.location)
    outward = row_of(data, vehicle.cost_table, client.location)
    has_tests = data.is_timed or minds_trips(data)
    latest = client.latest
    best = NO_POSITION
    node = route
    while node != DEPOT:
        links = nodes[unsigned(node)]
        inbound = entry(data, inward, links.location)
        outbound = entry(data, outward, links.next_location)
        cost = scale * (inbound + outbound - links.length)
        if has_tests:
            if latest < NEVER and times[unsigned(node)].earliest > latest:
                break
            if cost < cost_to_beat:
                cost += waiting_cost(scan, vehicle, node, inbound, outbound)
        # Whether a position is the best so far is hard to predict, so this has no branch.
        cost = np.inf if blinks(scan, node) else cost
        best = unpredictable(cost < cost_to_beat, node, best)
        cost_to_beat = min(cost_to_beat, cost)
        node = int64(links.next)
    return best, cost_to_beat


@with_extras(otherwise=0.0)
def prepare_route(scan: Scan, route: int) -> float:
    """Bring a route's notes up to date, and return the part of a job's cost that no position sets.

    That is the cost of its service, less that of the route's waiting. Each position then has to
    pay for all the waiting that it leaves.
    """
    data = scan.data
    solution = scan.solution
    update_trips(data, solution, route)
    if not data.is_timed:
        return 0.0
    vehicle = vehicle_of(data, solution, route)
    partner = data.clients[scan.client].partner
    set_service_duration(data, solution, vehicle, scan.client)
    set_service_duration(data, solution, vehicle, partner)
    if not data.extras.minds_time_costs:
        return 0.0
    service = solution.times[scan.client].service_duration
    service += solution.times[partner].service_duration
    cost = (vehicle.unit_service_cost + vehicle.unit_duration_cost) * service
    if vehicle.unit_duration_cost > 0:
        waiting = route_waiting_time(data, solution, route)
        if waiting < np.inf:
            cost -= vehicle.unit_duration_cost * waiting
    return cost


@inline
def blinks(scan: Scan, node: int) -> bool:
    """Return whether to overlook a position."""
    return node & (BLINK_PERIOD - 1) == scan.blink


@inline
def waiting_cost(scan: Scan, vehicle: Any, node: int, inbound: float, outbound: float) -> float:
    """Return the cost of a route's waiting with a client after a node, or else infinity.

    `inbound` and `outbound` are the lengths of the client's two legs.
    """
    data = scan.data
    solution = scan.solution
    if not _fits_in_trip(scan, node):
        return np.inf
    if not data.is_timed:
        return 0.0
    links = solution.nodes[unsigned(node)]
    route = route_of(solution, node)
    stop = solution.times[unsigned(scan.client)]
    before = solution.times[unsigned(node)]
    location = data.clients[unsigned(scan.client)].location
    update_forward(solution, route, node)
    drive = leg_duration(data, vehicle, links.location, location, inbound)
    prefix = visit(prefix_of(before), drive, stop)
    if prefix.departure == np.inf:
        return np.inf
    update_backward(data, solution, route, node)
    drive = leg_duration(data, vehicle, location, links.next_location, outbound)
    waiting = waiting_time(data, vehicle, prefix, drive, before)
    if waiting == np.inf:
        return np.inf
    return _further_waiting_cost(scan, vehicle, node, waiting)


@with_extras(otherwise=True)
def _fits_in_trip(scan: Scan, node: int) -> bool:
    return fits_in_trip(scan.data, scan.solution, scan.client, node, Reload.NONE)


@with_extras(otherwise=0.0)
def _further_waiting_cost(scan: Scan, vehicle: Any, node: int, waiting: float) -> float:
    """Return the cost of the waiting at a position that has passed the quick test of its times."""
    extras = scan.data.extras
    if extras.minds_releases or extras.minds_distances or extras.minds_gaps:
        notes = scan.solution.extras.visits[node]
        release = scan.data.clients[scan.client].release_time
        release = max(release, notes.release_before, notes.release_after)
        scan.chain[0] = scan.client
        chain = Chain(node, node, 1, release)
        waiting = waiting_with_chain(scan.data, scan.solution, scan.chain, chain)
    return cost_of_waiting(vehicle, waiting)


@inline
def cost_of_waiting(vehicle: Any, waiting: float) -> float:
    """Return what a waiting time costs. An infinite one, which is not feasible, stays infinite."""
    return vehicle.unit_duration_cost * waiting if waiting < np.inf else np.inf
