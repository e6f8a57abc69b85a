"""Reloads, which come into a route together with a client, and go when they are of no more use."""

from typing import Any

import numpy as np

from stowline.jit.decorators import inline, int64, outlined
from stowline.jit.random import below, uniform
from stowline.routing.vehicles import move
from stowline.routing.vehicles.chains import Chain, waiting_with_chain
from stowline.routing.vehicles.editing import set_depot
from stowline.routing.vehicles.insertion import NO_POSITION, Scan, blinks, cost_of_waiting
from stowline.routing.vehicles.problem_data import DEPOT, entry, row_of, with_extras
from stowline.routing.vehicles.search_state import Context
from stowline.routing.vehicles.solution import (
    is_client,
    is_reload,
    next_node,
    previous_node,
    route_of,
    type_of,
    unsigned,
    vehicle_of,
)
from stowline.routing.vehicles.trips import Reload, can_be_cut, fits_in_trip, update_trips

JOIN_RATE = 0.5  # It is the chance that a ruin joins two trips which fit into one vehicle load.


@inline
def best_position_with_reload(
    scan: Scan, route: int, reload: int, cost_to_beat: float
) -> tuple[int, Reload, float]:
    """Return the best position for a client together with a reload, their order, and the cost.

    If none is feasible and cheaper than `cost_to_beat`, the position is NO_POSITION.
    """
    data = scan.data
    nodes = scan.solution.nodes
    vehicle = vehicle_of(data, scan.solution, route)
    client = data.clients[scan.client]
    depot = nodes[reload].location
    to_client = row_of(data, vehicle.inward_table, client.location)
    from_client = row_of(data, vehicle.cost_table, client.location)
    to_depot = row_of(data, vehicle.inward_table, depot)
    from_depot = row_of(data, vehicle.cost_table, depot)
    there = entry(data, to_client, depot)
    back = entry(data, from_client, depot)
    best = NO_POSITION
    best_order = Reload.NONE
    node = route
    while node != DEPOT and scan.solution.times[unsigned(node)].earliest <= client.latest:
        links = nodes[unsigned(node)]
        before = entry(data, to_depot, links.location) + there
        before += entry(data, from_client, links.next_location)
        after = entry(data, to_client, links.location) + back
        after += entry(data, from_depot, links.next_location)
        is_cheap = vehicle.cost_scale * (min(before, after) - links.length) < cost_to_beat
        for index in range(2 if is_cheap and not blinks(scan, node) else 0):
            order = Reload.BEFORE if index == 0 else Reload.AFTER
            cost = vehicle.cost_scale * ((before if index == 0 else after) - links.length)
            if cost < cost_to_beat:
                cost += _waiting_cost(scan, vehicle, node, reload, order)
                if cost < cost_to_beat:
                    best = node
                    best_order = order
                    cost_to_beat = cost
        node = int64(links.next)
    return best, best_order, cost_to_beat


@inline
def _waiting_cost(scan: Scan, vehicle: Any, node: int, reload: int, order: Reload) -> float:
    """Return the cost of the waiting with a client and a reload after a node, or infinity."""
    data = scan.data
    solution = scan.solution
    is_before = order == Reload.BEFORE
    if is_before:
        leaves_empty_trip = not _may_precede_reload(scan.data, vehicle, node)
    else:
        leaves_empty_trip = not is_client(data, next_node(solution, node))
    if leaves_empty_trip or not can_be_cut(data, solution, node):
        return np.inf
    if not fits_in_trip(data, solution, scan.client, node, order):
        return np.inf
    notes = solution.extras.visits[node]
    release = data.clients[scan.client].release_time
    first_release = max(notes.release_before, 0.0 if is_before else release)
    second_release = max(notes.release_after, release if is_before else 0.0)
    opening = data.extras.depots[solution.nodes[reload].label].earliest
    solution.times[reload].earliest = max(opening, second_release)
    scan.chain[0] = reload if is_before else scan.client
    scan.chain[1] = scan.client if is_before else reload
    chain = Chain(node, node, 2, first_release)
    return cost_of_waiting(vehicle, waiting_with_chain(data, solution, scan.chain, chain))


@inline
def _may_precede_reload(data: Any, vehicle: Any, node: int) -> bool:
    return is_client(data, node) or (node >= data.first_route and vehicle.may_reload_first)


@with_extras()
def drop_reloads(context: Context, may_join: bool) -> None:
    """Remove the reloads that border an empty trip from the routes that the move has changed.

    With `may_join`, some others are removed too, where two trips fit into one.
    """
    data, solution, state, workspace = context
    if not data.extras.has_reloads:
        return
    for index in range(workspace.move[0].num_changed):
        route = workspace.changed[index]
        vehicle = vehicle_of(data, solution, route)
        node = int64(solution.routes[route].last)
        while node != route and solution.routes[route].num_reloads > 0:
            previous = previous_node(solution, node)
            if is_reload(data, node):
                is_needed = _may_precede_reload(data, vehicle, previous)
                is_needed &= is_client(data, next_node(solution, node))
                if is_needed and may_join and uniform(state.streams, 0) < JOIN_RATE:
                    is_needed = not _can_join_trips(context, node)
                if not is_needed:
                    _remove_reload(context, node)
            node = previous


@outlined
def _remove_reload(context: Context, reload: int) -> None:
    context.state.taken_in[reload] = context.state.totals[0].move_number
    move.remove(context, reload)


@inline
def _can_join_trips(context: Context, reload: int) -> bool:
    """Return whether the loads and release times of the trips around a reload allow one trip."""
    data, solution, _, _ = context
    route = route_of(solution, reload)
    update_trips(data, solution, route)
    previous = previous_node(solution, reload)
    visits = solution.extras.visits
    if data.extras.minds_releases and visits[reload].release_after > visits[previous].latest_start:
        return False
    for dimension in range(data.extras.amounts.shape[1]):
        first = solution.extras.loads[previous, dimension]
        second = solution.extras.loads[reload, dimension]
        peak = max(first.peak_before + second.to_deliver, second.peak_after + first.picked_up)
        if peak > data.extras.holds[type_of(data, solution, route), dimension].capacity:
            return False
    return True


@with_extras()
def split_trip(context: Context, node: int) -> None:
    """Put a reload after a node if its vehicle may, since greedy insertion seldom begins a trip."""
    data, solution, state, _ = context
    route = route_of(solution, node)
    vehicle_type = type_of(data, solution, route)
    if is_reload(data, node):
        # The reload that is there makes way for one at a depot that is drawn anew.
        reload = node
        node = previous_node(solution, reload)
        _remove_reload(context, reload)
    if solution.routes[route].num_reloads >= data.vehicle_types[vehicle_type].max_reloads:
        return
    update_trips(data, solution, route)
    if not can_be_cut(data, solution, node):
        return
    depot = below(state.streams, 0, len(data.extras.depots))
    while not data.extras.may_reload[vehicle_type, depot]:
        depot = (depot + 1) % len(data.extras.depots)
    reload = move.free_reload(context)
    set_depot(data, solution, reload, depot)
    move.insert(context, reload, node)
