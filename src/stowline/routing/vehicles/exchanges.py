"""Changes to whole routes after a ruin: exchanging their tails, or their vehicle types.

Strings move only a few clients at a time, so they can hardly make these changes by themselves. The
ruin has left some time and capacity free, which makes an exchange feasible far more often than in a
full solution, and the recreate step then mends its seams.
"""

import numpy as np

from stowline.jit.decorators import inline, int64
from stowline.jit.random import below, uniform
from stowline.routing.vehicles import move
from stowline.routing.vehicles.chains import drive_duration
from stowline.routing.vehicles.costs import cheapest_relative, is_available, may_visit, penalised
from stowline.routing.vehicles.problem_data import DEPOT, with_extras
from stowline.routing.vehicles.schedule import update_backward, update_forward
from stowline.routing.vehicles.search_state import Context
from stowline.routing.vehicles.solution import (
    NO_ROUTE,
    is_client,
    last_node,
    next_node,
    route_of,
    route_size,
    type_of,
    vehicle_of,
)
from stowline.routing.vehicles.trips import can_be_cut, update_trips

MAX_TAIL = 300  # Longer tails are not moved, so that a move's work has a bound.


@inline
def exchange_tails(context: Context) -> None:
    """Let two routes swap all that follows a gap in each, if some such pair is feasible."""
    data, solution, state, workspace = context
    num_gaps = workspace.move[0].num_gaps
    first = DEPOT
    second = DEPOT
    for _ in range(int(workspace.tuning[2]) if num_gaps > 0 else 0):
        first = workspace.gaps[below(state.streams, 0, num_gaps)]
        second = workspace.gaps[below(state.streams, 0, num_gaps)]
        if uniform(state.streams, 0) < workspace.tuning[3]:
            # One route is then appended to another.
            num_candidates = workspace.move[0].num_candidates
            second = workspace.candidates[below(state.streams, 0, num_candidates)]
            first = last_node(solution, route_of(solution, first))
        if _can_exchange(context, first, second):
            _swap_tails(context, first, second)
            return


@inline
def _can_exchange(context: Context, first: int, second: int) -> bool:
    data, solution, _, _ = context
    first_route = route_of(solution, first)
    second_route = route_of(solution, second)
    if NO_ROUTE in (first_route, second_route) or first_route == second_route:
        return False
    for side in range(2):
        head = first if side == 0 else second
        tail = second if side == 0 else first
        update_trips(data, solution, route_of(solution, tail))
        update_trips(data, solution, route_of(solution, head))
        if not can_be_cut(data, solution, head) or not _reaches_in_time(context, head, tail):
            return False
    moved = 0.0
    for side in range(2):
        demand = _tail_demand(context, first if side == 0 else second, second_route if side == 0 else first_route)
        if demand == np.inf:
            return False
        moved += demand if side == 0 else -demand
    excess = solution.routes[first_route].load - moved - vehicle_of(data, solution, first_route).capacity
    excess = max(excess, solution.routes[second_route].load + moved - vehicle_of(data, solution, second_route).capacity)
    return excess <= 0 or _may_change_vehicle(context)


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
def _tail_demand(context: Context, node: int, target: int) -> float:
    """Return the demand of all that follows a node, or infinity if it cannot go to that route."""
    data, solution, _, _ = context
    vehicle_type = type_of(data, solution, target)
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
def _swap_tails(context: Context, first: int, second: int) -> None:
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
    if _tail_demand_for(context, route, new_type) and _tail_demand_for(context, other, old_type):
        move.set_vehicle_type(context, route, new_type)
        if other != NO_ROUTE:
            move.set_vehicle_type(context, other, old_type)
            move.add_candidate(context, other)


@inline
def _tail_demand_for(context: Context, route: int, vehicle_type: int) -> bool:
    data, solution, _, _ = context
    if route == NO_ROUTE:
        return True
    node = next_node(solution, route)
    while node != DEPOT:
        if not may_visit(data, solution, vehicle_type, node):
            return False
        node = next_node(solution, node)
    return True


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
