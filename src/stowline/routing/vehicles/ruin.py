"""The ruin step: remove strings of consecutive clients from the routes around a seed client.

Each route loses at most one string. That frees capacity and time in several routes that pass close
to each other, so their clients can change places. A split string leaves a run of clients in its
middle where they are, and so opens two gaps in one route.
"""

import numpy as np

from stowline.jit.decorators import inline, int64
from stowline.jit.random import below, uniform
from stowline.routing.vehicles import move
from stowline.routing.vehicles.problem_data import DEPOT, NO_PARTNER, ProblemData, with_extras
from stowline.routing.vehicles.recreate import enqueue
from stowline.routing.vehicles.search_state import MAX_REMOVED, Context
from stowline.routing.vehicles.solution import (
    NO_ROUTE,
    Solution,
    is_first,
    is_reload,
    next_node,
    previous_node,
    route_of,
    route_size,
    unsigned,
)

NUM_RANDOM_ROUTES = 3  # This many draws add candidate routes from anywhere.
SPLIT_RATE = 0.5  # It is the chance that a string is split, if the route is long enough.
MAX_KEPT = 30  # A split string leaves at most this many clients in its middle.


@inline
def list_candidate_routes(context: Context, seed: int, max_routes: int) -> None:
    """List the routes of the seed and its neighbours, nearest first, and a few random ones.

    An iteration then costs about the same on any size of instance. The random routes are there
    because a far route may pass by on its way to the depot. A thorough move lists `max_routes`.
    """
    data, solution, state, workspace = context
    totals = state.totals[0]
    # NO_ROUTE counts as listed already, which keeps it out of the list without a further test.
    state.accounts[NO_ROUTE].listed_in = totals.move_number
    count = move.list_once(context, route_of(solution, seed), 0)
    for client in data.neighbours[unsigned(seed)]:
        count = move.list_once(context, route_of(solution, client), count)
    num_routes = totals.end_of_routes - data.first_route - 1
    offset = below(state.streams, 0, num_routes)
    num_draws = NUM_RANDOM_ROUTES
    if workspace.move[0].is_thorough:
        num_draws = min(num_routes, max_routes)
    for draw in range(num_draws):
        if workspace.move[0].is_thorough:
            route = data.first_route + 1 + (offset + draw) % num_routes
        else:
            route = route_of(solution, 1 + below(state.streams, 0, data.num_clients))
        count = move.list_once(context, route, count)
    workspace.move[0].num_candidates = count


@inline
def _near_client(data: ProblemData, seed: int, rank: int) -> int:
    return seed if rank == 0 else int64(data.neighbours[unsigned(seed), unsigned(rank - 1)])


@inline
def queue_unassigned(context: Context, seed: int, count: int) -> None:
    """Queue up to `count` jobs near the seed that are in no route, and are worth serving."""
    data, solution, _, _ = context
    for rank in range(1 + data.neighbours.shape[1]):
        client = _near_client(data, seed, rank)
        if route_of(solution, client) == NO_ROUTE:
            job = int64(data.clients[client].job)
            if data.clients[job].weight > 0 or data.clients[job].prize > 0:
                enqueue(context, job)
                count -= 1
                if count == 0:
                    return


@inline
def queue_strings(
    context: Context, seed: int, max_string_size: int, mean_removed: int, empties_route: bool
) -> None:
    """Queue a string at the seed, and then at its nearest neighbours in other routes.

    With `empties_route`, the first string is its whole route.
    """
    data, solution, state, workspace = context
    totals = state.totals[0]
    max_size = min(max_string_size, totals.num_routed / max(1, totals.num_routes))
    # The number of strings and their sizes are uniform, and this makes their product's mean right.
    max_strings = 4 * mean_removed / (1 + max_size) - 1
    strings_left = 1 + int(uniform(state.streams, 0) * max_strings)

    state.accounts[NO_ROUTE].ruined_in = totals.move_number
    for rank in range(1 + data.neighbours.shape[1]):
        client = _near_client(data, seed, rank)
        route = route_of(solution, client)
        account = state.accounts[unsigned(route)]
        if account.ruined_in == totals.move_number:
            continue
        account.ruined_in = totals.move_number
        size = 1 + int(uniform(state.streams, 0) * min(route_size(solution, route), max_size))
        if empties_route:
            size = route_size(solution, route) + solution.routes[route].num_reloads
            empties_route = False
        if workspace.move[0].num_queued + size >= MAX_REMOVED:
            break
        _queue_string(context, client, route, size)
        strings_left -= 1
        if strings_left == 0:
            break


@inline
def _queue_string(context: Context, client: int, route: int, size: int) -> None:
    """Queue the jobs of `size` nodes from a random stretch of the route that holds `client`."""
    data, solution, state, _ = context
    num_others = route_size(solution, route) - size
    num_kept = 0
    if size > 1 and num_others > 0 and uniform(state.streams, 0) < SPLIT_RATE:
        num_kept = 1 + below(state.streams, 0, min(num_others, MAX_KEPT))
    node = _first_of_stretch(data, solution, client, size + num_kept, state.streams)
    first_kept = 1 + below(state.streams, 0, size - 1)
    for offset in range(size + num_kept):
        if not first_kept <= offset < first_kept + num_kept and not is_reload(data, node):
            enqueue(context, int64(data.clients[unsigned(node)].job))
        node = next_node(solution, node)


@inline
def _first_of_stretch(
    data: ProblemData, solution: Solution, client: int, size: int, streams: np.ndarray
) -> int:
    """Return the first of `size` consecutive nodes, placed at random so as to hold `client`.

    A stretch that would run over either end of the route is shifted back into it.
    """
    num_before = size - 1
    last = client
    for _ in range(below(streams, 0, size)):
        if next_node(solution, last) == DEPOT:
            break
        last = next_node(solution, last)
        num_before -= 1
    first = client
    for _ in range(num_before):
        if is_first(data, solution, first):
            break
        first = previous_node(solution, first)
    return first


@inline
def remove_queued(context: Context) -> None:
    """Take the queued jobs out of their routes, and note the gaps that they leave."""
    data, solution, _, workspace = context
    record = workspace.move[0]
    for index in range(record.num_queued):
        client = int64(workspace.queue[index].job)
        while route_of(solution, client) != NO_ROUTE:
            move.remove(context, client)
            client = _partner(data, client)
    count = 0
    last_gap = DEPOT
    for index in range(record.num_edits):
        node = int64(workspace.edits[index].before)
        workspace.gaps[unsigned(count)] = node
        count += (node != last_gap) & (route_of(solution, node) != NO_ROUTE)
        last_gap = node
    record.num_gaps = count


@with_extras(otherwise=NO_PARTNER)
def _partner(data: ProblemData, client: int) -> int:
    return int64(data.clients[client].partner)
