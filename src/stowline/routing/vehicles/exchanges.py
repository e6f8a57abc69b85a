"""Changes to whole routes: exchanging their tails, or their vehicle types.

Strings move only a few clients at a time, so they can hardly make these changes by themselves. Most
exchanges follow a ruin. That has left some time and capacity free, which makes them feasible far
more often than in a full solution, and the recreate step then mends their seams.
"""

import numpy as np

from stowline.jit.decorators import inline
from stowline.jit.random import below, uniform
from stowline.routing.vehicles import move
from stowline.routing.vehicles.chains import drive_duration
from stowline.routing.vehicles.costs import cheapest_relative, is_available, may_visit
from stowline.routing.vehicles.problem_data import DEPOT, leg, with_extras
from stowline.routing.vehicles.schedule import update_backward, update_forward
from stowline.routing.vehicles.search_state import Context
from stowline.routing.vehicles.solution import (
    NO_ROUTE,
    cost_scale,
    is_client,
    last_node,
    next_node,
    previous_node,
    route_of,
    route_size,
    type_of,
    unsigned,
    vehicle_of,
)
from stowline.routing.vehicles.trips import can_be_cut, update_trips

NO_CUTS = (DEPOT, DEPOT)
NUM_DRAWS = 8  # This many pairs of gaps are tried for a crossing.
APPEND_RATE = 0.08  # This share of those pairs would append one whole route to another.
MAX_TAIL = 300  # Longer tails are not moved, so that a move's work has a bound.


@inline
def crossing_at(context: Context, seed: int, threshold: float) -> tuple[int, int]:
    """Return two nodes whose routes can swap tails for less than a threshold, or else NO_CUTS.

    After the swap, the seed is followed by one of its companions. This is the move 2-opt*.
    """
    data, solution, _, _ = context
    if route_of(solution, seed) == NO_ROUTE:
        return NO_CUTS
    for companion in data.companions[unsigned(seed)]:
        if route_of(solution, companion) == NO_ROUTE:
            continue
        other = previous_node(solution, companion)
        if _crossing_cost(context, seed, other) < threshold and _can_swap(context, seed, other):
            return seed, other
    return NO_CUTS


@inline
def crossing_of_gaps(context: Context) -> tuple[int, int]:
    """Return two nodes at the ruin's gaps whose routes can swap tails, or else NO_CUTS."""
    _, solution, state, workspace = context
    record = workspace.move[0]
    for _draw in range(NUM_DRAWS if record.num_gaps > 0 else 0):
        first = workspace.gaps[below(state.streams, 0, record.num_gaps)]
        second = workspace.gaps[below(state.streams, 0, record.num_gaps)]
        if uniform(state.streams, 0) < APPEND_RATE:
            second = workspace.candidates[below(state.streams, 0, record.num_candidates)]
            first = last_node(solution, route_of(solution, first))
        if _crossing_cost(context, first, second) < np.inf and _can_swap(context, first, second):
            return first, second
    return NO_CUTS


@inline
def split_at_gap(context: Context) -> tuple[int, int]:
    """Open a route for the tail at a gap, and return the two nodes to swap at, or else NO_CUTS."""
    data, solution, state, workspace = context
    num_gaps = workspace.move[0].num_gaps
    if num_gaps == 0:
        return NO_CUTS
    node = workspace.gaps[below(state.streams, 0, num_gaps)]
    vehicle_type = below(state.streams, 0, len(data.vehicle_types))
    update_trips(data, solution, route_of(solution, node))
    if not is_available(data, solution, vehicle_type) or not can_be_cut(data, solution, node):
        return NO_CUTS
    if _tail_demand(context, node, vehicle_type) == np.inf:
        return NO_CUTS
    return node, move.open_route(context, vehicle_type)


@inline
def _crossing_cost(context: Context, first: int, second: int) -> float:
    """Return about what it costs to swap the tails after two nodes, or infinity in one route."""
    data, solution, _, _ = context
    one = solution.nodes[unsigned(first)]
    other = solution.nodes[unsigned(second)]
    if one.route == other.route or (one.next == DEPOT and other.next == DEPOT):
        return np.inf
    vehicle = vehicle_of(data, solution, one.route)
    length = leg(data, vehicle.cost_table, one.location, other.next_location)
    length += leg(data, vehicle.cost_table, other.location, one.next_location)
    return cost_scale(data, vehicle) * (length - one.length - other.length)


@inline
def _can_swap(context: Context, first: int, second: int) -> bool:
    """Return whether quick tests allow two routes to swap the tails after these nodes."""
    data, solution, _, _ = context
    cuts = (first, second)
    for side in range(2):
        update_trips(data, solution, route_of(solution, cuts[side]))
    for side in range(2):
        head = cuts[side]
        if not can_be_cut(data, solution, head):
            return False
        if not _reaches_in_time(context, head, cuts[1 - side]):
            return False
    gained = 0.0  # The first route gains this demand, and the second loses it.
    for side in range(2):
        vehicle_type = type_of(data, solution, route_of(solution, cuts[side]))
        demand = _tail_demand(context, cuts[1 - side], vehicle_type)
        if demand == np.inf:
            return False
        gained += demand if side == 0 else -demand
    route = route_of(solution, first if gained > 0 else second)
    load = solution.routes[route].load + abs(gained)
    return load <= vehicle_of(data, solution, route).capacity or _may_change_vehicle(context)


@with_extras(otherwise=False)
def _may_change_vehicle(context: Context) -> bool:
    return context.data.extras.has_families


@inline
def _reaches_in_time(context: Context, head: int, tail: int) -> bool:
    """Return whether the node `head` can be followed in time by all that follows `tail`."""
    data, solution, _, _ = context
    if not data.is_timed or next_node(solution, tail) == DEPOT:
        return True
    route = route_of(solution, head)
    update_forward(solution, route, head)
    update_backward(data, solution, route_of(solution, tail), tail)
    origin = solution.nodes[head].location
    destination = solution.nodes[tail].next_location
    drive = drive_duration(data, vehicle_of(data, solution, route), origin, destination)
    return solution.times[head].departure + drive <= solution.times[tail].latest_arrival


@inline
def _tail_demand(context: Context, node: int, vehicle_type: int) -> float:
    """Return the demand of all that follows a node, or infinity if a type cannot take that."""
    data, solution, _, _ = context
    demand = 0.0
    for _ in range(MAX_TAIL):
        node = next_node(solution, node)
        if node == DEPOT:
            return demand
        if not may_visit(data, solution, vehicle_type, node):
            break
        if is_client(data, node):
            demand += data.clients[node].demand
    return np.inf


@inline
def swap_tails(context: Context, first: int, second: int) -> None:
    """Let the routes of two nodes swap all that follows these."""
    _, solution, _, workspace = context
    chain = workspace.chain
    size = 0
    first_size = 0
    for cut in (first, second):
        first_size = size
        while next_node(solution, cut) != DEPOT:
            chain[size] = next_node(solution, cut)
            move.remove(context, chain[size])
            size += 1
    previous = second
    for index in range(size):
        if index == first_size:
            previous = first
        move.insert(context, chain[index], previous)
        previous = chain[index]
    move.add_candidate(context, route_of(solution, second))
    move.note_gap(context, first)
    move.note_gap(context, second)


@with_extras()
def change_vehicle_type(context: Context) -> None:
    """Give a ruined route a random other type. If none of that is left, two routes swap types."""
    data, solution, state, workspace = context
    if workspace.move[0].num_changed == 0:
        return
    route = workspace.changed[0]
    old_type = type_of(data, solution, route)
    new_type = below(state.streams, 0, len(data.vehicle_types) - 1)
    new_type += new_type >= old_type
    other = workspace.changed[workspace.move[0].num_changed - 1]
    if uniform(state.streams, 0) < 0.5 and type_of(data, solution, other) != old_type:
        new_type = type_of(data, solution, other)
    elif is_available(data, solution, new_type):
        other = NO_ROUTE
    else:
        other = _route_of_type(context, new_type)
    # NO_ROUTE has no tail, so any type can take it.
    if _tail_demand(context, route, new_type) + _tail_demand(context, other, old_type) == np.inf:
        return
    move.set_vehicle_type(context, route, new_type)
    if other != NO_ROUTE:
        move.set_vehicle_type(context, other, old_type)
        move.add_candidate(context, other)


@inline
def _route_of_type(context: Context, vehicle_type: int) -> int:
    """Return a route in use that has a type, from a random one on, or else NO_ROUTE."""
    data, solution, state, _ = context
    num_routes = state.totals[0].end_of_routes - data.first_route - 1
    offset = below(state.streams, 0, num_routes)
    for index in range(num_routes):
        route = data.first_route + 1 + (offset + index) % num_routes
        if route_size(solution, route) > 0 and type_of(data, solution, route) == vehicle_type:
            return route
    return NO_ROUTE


@with_extras()
def fit_vehicles(context: Context) -> None:
    """Give each route that the move has changed the type of its family that suits it best."""
    data, solution, state, workspace = context
    if not data.extras.has_families:
        return
    for index in range(workspace.move[0].num_changed):
        route = workspace.changed[index]
        if route_size(solution, route) > 0:
            best, _ = cheapest_relative(data, solution, route, DEPOT, state.totals[0].penalty)
            if best != type_of(data, solution, route):
                move.set_vehicle_type(context, route, best)
