"""The cheapest feasible positions for the two stops of a shipment in one route."""

from typing import Any

import numpy as np

from stowline.jit.decorators import inline, int64
from stowline.routing.vehicles.chains import Chain, drive_duration, waiting_with_chain
from stowline.routing.vehicles.insertion import NO_POSITION, Scan, blinks, cost_of_waiting
from stowline.routing.vehicles.problem_data import DEPOT, entry, leg, leg_duration, row_of
from stowline.routing.vehicles.schedule import (
    Prefix,
    prefix_of,
    update_backward,
    update_forward,
    visit,
    waiting_time,
)
from stowline.routing.vehicles.solution import is_client, last_node, vehicle_of
from stowline.routing.vehicles.trips import has_room_on_leg


@inline
def best_positions(scan: Scan, route: int, cost_to_beat: float) -> tuple[int, int, float]:
    """Return the nodes that the pickup and the delivery should follow, and what that costs.

    If they are the same node, the delivery comes right after the pickup. If no positions are
    feasible and cheaper than `cost_to_beat`, return NO_POSITION twice and that cost.
    """
    data = scan.data
    solution = scan.solution
    vehicle = vehicle_of(data, solution, route)
    update_forward(solution, route, last_node(solution, route))
    update_backward(data, solution, route, route)
    location = solution.nodes[scan.client].location
    inward = row_of(data, vehicle.inward_table, location)
    outward = row_of(data, vehicle.cost_table, location)
    pickup = solution.times[scan.client]
    best_pickup = NO_POSITION
    best_delivery = NO_POSITION
    node = route
    while node != DEPOT and solution.times[node].departure <= pickup.latest:
        links = solution.nodes[node]
        inbound = entry(data, inward, links.location)
        outbound = entry(data, outward, links.next_location)
        # Under the triangle inequality, the delivery can only add to the pickup's detour.
        detour = vehicle.cost_scale * (inbound + outbound - links.length)
        is_cheap = detour < cost_to_beat or data.insertion_may_gain
        if is_cheap and solution.times[node].latest_arrival >= pickup.earliest:
            drive = leg_duration(data, vehicle, links.location, location, inbound)
            prefix = visit(prefix_of(solution.times[node]), drive, pickup)
            position, cost_to_beat = _best_delivery(
                scan, vehicle, node, prefix, inbound - links.length, cost_to_beat
            )
            if position != NO_POSITION:
                best_pickup = node
                best_delivery = position
        node = int64(links.next)
    return best_pickup, best_delivery, cost_to_beat


@inline
def _best_delivery(
    scan: Scan, vehicle: Any, first: int, prefix: Prefix, added: float, cost_to_beat: float
) -> tuple[int, float]:
    """Return the best position and cost for the delivery, if the pickup follows the node `first`.

    The route is followed from the pickup on. `prefix` has its times so far, and `added` is the
    length that it has gained, without the leg that leaves the last node.
    """
    data = scan.data
    solution = scan.solution
    partner = int64(data.clients[scan.client].partner)
    location = solution.nodes[partner].location
    origin = solution.nodes[scan.client].location
    best = NO_POSITION
    scan.chain[0] = scan.client
    size = 1
    last = first
    while prefix.departure <= solution.times[partner].latest:
        if not has_room_on_leg(data, solution, scan.client, last):
            break
        links = solution.nodes[last]
        length = added + leg(data, vehicle.inward_table, location, origin)
        length += leg(data, vehicle.cost_table, location, links.next_location)
        cost = vehicle.cost_scale * length
        if cost < cost_to_beat:
            scan.chain[size] = partner
            cost += _waiting_cost(scan, vehicle, prefix, origin, Chain(first, last, size + 1, 0.0))
            if cost < cost_to_beat and not blinks(scan, last):
                best = last
                cost_to_beat = cost
        if not is_client(data, links.next):
            break
        length = links.length
        if last == first:
            length = leg(data, vehicle.cost_table, origin, links.next_location)
        drive = leg_duration(data, vehicle, origin, links.next_location, length)
        origin = links.next_location
        last = int64(links.next)
        prefix = visit(prefix, drive, solution.times[last])
        added += length - solution.nodes[last].length
        scan.chain[size] = last
        size += 1
    return best, cost_to_beat


@inline
def _waiting_cost(scan: Scan, vehicle: Any, prefix: Prefix, origin: int, chain: Chain) -> float:
    """Return the cost of the waiting if the delivery comes next, or else infinity."""
    data = scan.data
    solution = scan.solution
    partner = data.clients[scan.client].partner
    location = solution.nodes[partner].location
    drive = drive_duration(data, vehicle, origin, location)
    prefix = visit(prefix, drive, solution.times[partner])
    drive = drive_duration(data, vehicle, location, solution.nodes[chain.last].next_location)
    waiting = waiting_time(data, vehicle, prefix, drive, solution.times[chain.last])
    if waiting < np.inf and (data.extras.minds_distances or data.extras.minds_gaps):
        notes = solution.extras.visits[chain.first]
        release = max(notes.release_before, notes.release_after)
        released = Chain(chain.first, chain.last, chain.size, release)
        waiting = waiting_with_chain(data, solution, scan.chain, released)
    return cost_of_waiting(vehicle, waiting)
