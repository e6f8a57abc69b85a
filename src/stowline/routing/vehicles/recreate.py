"""The recreate step: sort the removed clients, and insert each where it adds the least distance."""

from enum import IntEnum

import numpy as np

from stowline.jit.decorators import inline
from stowline.jit.random import below, uniform
from stowline.routing.vehicles.insertion import NO_POSITION, best_position
from stowline.routing.vehicles.problem_data import ProblemData
from stowline.routing.vehicles.search_state import Context, Workspace
from stowline.routing.vehicles.solution import has_room, insert, route_size

# Greedy insertion would hardly ever open a route, so the first client does so with this chance.
NEW_ROUTE_RATE = 0.02

POSITIONS_PER_ROUTE = 4  # Starting on a route is as much work as scanning this many positions.


class Order(IntEnum):
    """Which of the removed clients are inserted first."""

    RANDOM = 0
    LARGEST_DEMAND = 1
    FARTHEST = 2
    CLOSEST = 3
    NARROWEST_WINDOW = 4
    EARLIEST_OPENING = 5
    LATEST_CLOSING = 6


_WEIGHTS = {Order.RANDOM: 4, Order.LARGEST_DEMAND: 4, Order.FARTHEST: 2, Order.CLOSEST: 1}
_WINDOW_WEIGHTS = {Order.NARROWEST_WINDOW: 2, Order.EARLIEST_OPENING: 1, Order.LATEST_CLOSING: 1}


def _repeat_by_weight(weights: dict[Order, int]) -> np.ndarray:
    """Return an array from which a uniform draw gives each order by its weight."""
    return np.repeat(list(weights), list(weights.values()))


_ORDERS = _repeat_by_weight(_WEIGHTS)
_TIMED_ORDERS = _repeat_by_weight(_WEIGHTS | _WINDOW_WEIGHTS)


@inline
def queue_removed(context: Context) -> None:
    """Add the removed clients to the queue, sorted by an order that is drawn at random."""
    data, _, state, workspace = context
    orders = _TIMED_ORDERS if data.is_timed else _ORDERS
    order = orders[below(state.streams, 0, len(orders))]
    for index in range(workspace.move[0].num_removed):
        client = workspace.removed[index].client
        enqueue(workspace, client, _sort_key(data, client, order, state.streams))


@inline
def _sort_key(data: ProblemData, client: int, order: int, streams: np.ndarray) -> float:
    location = data.locations[client]
    if order == Order.RANDOM:
        return uniform(streams, 0)
    if order == Order.LARGEST_DEMAND:
        return -location.demand
    if order == Order.FARTHEST:
        return -location.from_depot
    if order == Order.CLOSEST:
        return location.from_depot
    if order == Order.NARROWEST_WINDOW:
        return location.latest - location.earliest
    if order == Order.EARLIEST_OPENING:
        return location.earliest
    return -location.latest


@inline
def enqueue(workspace: Workspace, client: int, sort_key: float) -> None:
    """Put a client into the queue, behind all those whose key is no larger."""
    queue = workspace.queue
    index = workspace.move[0].num_queued
    while index > 0 and queue[index - 1].sort_key > sort_key:
        queue[index] = queue[index - 1]
        index -= 1
    queue[index].client = client
    queue[index].sort_key = sort_key
    workspace.move[0].num_queued += 1


@inline
def insert_queued(context: Context, max_delta_cost: float, ejection_budget: int) -> bool:
    """Insert the queued clients in turn, and return False as soon as the move has failed.

    A client that has no position which keeps the move's cost under `max_delta_cost` stays out. That
    takes its number of attempts, plus one, from `ejection_budget`, and the move fails if the budget
    is overdrawn. So with a budget of 0, every client must get in.
    """
    data, solution, state, workspace = context
    move = workspace.move[0]
    for index in range(move.num_queued):
        client = workspace.queue[index].client
        position = _choose_position(context, client, max_delta_cost - move.delta_cost, index == 0)
        if position != NO_POSITION:
            move.delta_cost += insert(data, solution, client, position)
            continue
        ejection_budget -= state.attempts[client] + 1
        if ejection_budget < 0:
            return False
    return True


@inline
def _choose_position(
    context: Context, client: int, cost_to_beat: float, is_first_in_queue: bool
) -> int:
    """Return a client's best position in a candidate route or a new one, or else NO_POSITION."""
    data, _, state, _ = context
    round_trip = data.locations[client].round_trip
    can_open_route = state.counts[0].num_routes < data.num_vehicles and round_trip < cost_to_beat
    must_open_route = (
        can_open_route and is_first_in_queue and uniform(state.streams, 0) < NEW_ROUTE_RATE
    )
    position = NO_POSITION
    if not must_open_route:
        position = _best_in_candidates(
            context, client, round_trip if can_open_route else cost_to_beat
        )
    if position == NO_POSITION and can_open_route:
        position = _open_route(context)
    return position


@inline
def _best_in_candidates(context: Context, client: int, cost_to_beat: float) -> int:
    """Return the cheapest position in the candidate routes, if any beats `cost_to_beat`."""
    data, solution, state, workspace = context
    demand = data.locations[client].demand
    best = NO_POSITION
    num_positions = 0
    for index in range(workspace.move[0].num_candidates):
        route = workspace.candidates[index]
        # A route that the ruin has emptied has given its vehicle back, and must be opened anew.
        if not has_room(data, solution, route, demand) or route_size(solution, route) == 0:
            continue
        position, cost_to_beat = best_position(
            data, solution, client, route, cost_to_beat, state.streams
        )
        if position != NO_POSITION:
            best = position
        num_positions += route_size(solution, route) + POSITIONS_PER_ROUTE
    workspace.move[0].num_positions += num_positions
    return best


@inline
def _open_route(context: Context) -> int:
    """Take an empty route into use, make it a candidate, and return its start node."""
    data, solution, state, workspace = context
    route = data.num_locations
    while route_size(solution, route) > 0:
        route += 1
    counts = state.counts[0]
    counts.num_routes += 1
    counts.num_nodes = max(counts.num_nodes, route + 1)
    move = workspace.move[0]
    workspace.candidates[move.num_candidates] = route
    move.num_candidates += 1
    return route
