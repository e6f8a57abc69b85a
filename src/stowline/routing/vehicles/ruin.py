"""The ruin step: remove strings of consecutive clients from the routes around a seed client.

Each route loses at most one string. That frees capacity and time in several routes that pass close
to each other, so their clients can change places. A split string leaves a run of clients in its
middle where they are, and so opens two gaps in one route.
"""

import numpy as np

from stowline.jit.decorators import inline, int64
from stowline.jit.random import below, uniform
from stowline.routing.vehicles.problem_data import DEPOT, ProblemData
from stowline.routing.vehicles.search_state import (
    MAX_REMOVED,
    NOT_LISTED,
    NUM_RANDOM_ROUTES,
    Context,
    Workspace,
)
from stowline.routing.vehicles.solution import (
    NO_ROUTE,
    Solution,
    is_first,
    next_node,
    previous_node,
    remove,
    route_of,
    route_size,
)

SPLIT_RATE = 0.5  # It is the chance that a string is split, if the route is long enough.
MAX_KEPT = 30  # A split string leaves at most this many clients in its middle.


@inline
def list_candidate_routes(context: Context, seed: int) -> None:
    """List the routes of the seed and its neighbours, nearest first, and a few random ones.

    Only these routes take insertions, so an iteration costs about the same on any size of instance.
    The random ones are there because a far route may pass by on its way to the depot.
    """
    data, solution, state, workspace = context
    iteration = int(state.stats[0].iterations)
    # NO_ROUTE counts as listed already, which keeps it out of the list without a further test.
    workspace.listed_in[NO_ROUTE] = iteration
    count = _list_once(workspace, route_of(solution, seed), 0, iteration)
    for rank in range(data.neighbours.shape[1]):
        route = route_of(solution, int64(data.neighbours[seed, rank]))
        count = _list_once(workspace, route, count, iteration)
    for _ in range(NUM_RANDOM_ROUTES):
        route = route_of(solution, below(state.streams, 0, data.num_locations))
        count = _list_once(workspace, route, count, iteration)
    workspace.move[0].num_candidates = count


@inline
def _list_once(workspace: Workspace, route: int, count: int, iteration: int) -> int:
    """Add a route to the `count` candidates unless it is among them, and return the new count."""
    # Writing in any case, and counting only a new route, compiles to code without a branch.
    is_new = workspace.listed_in[route] != iteration
    workspace.candidates[count] = route
    workspace.listed_in[route] = iteration
    return count + 1 if is_new else count


@inline
def remove_strings(context: Context, seed: int, max_string_size: int, mean_removed: int) -> None:
    """Remove a string at the seed, and then at its nearest neighbours in other routes."""
    data, solution, state, workspace = context
    iteration = int(state.stats[0].iterations)
    mean_route_size = (data.num_locations - 1) / max(1, state.counts[0].num_routes)
    max_size = min(max_string_size, mean_route_size)
    # The number of strings and their sizes are uniform, and this makes their product's mean right.
    max_strings = 4 * mean_removed / (1 + max_size) - 1
    strings_left = 1 + int(uniform(state.streams, 0) * max_strings)

    for rank in range(1 + data.neighbours.shape[1]):
        client = seed if rank == 0 else int64(data.neighbours[seed, rank - 1])
        route = route_of(solution, client)
        if route == NO_ROUTE or workspace.listed_in[route] != iteration:
            continue
        # The route stays a candidate, but without its mark it cannot lose a second string.
        workspace.listed_in[route] = NOT_LISTED
        size = 1 + int(uniform(state.streams, 0) * min(route_size(solution, route), max_size))
        if strings_left == 0 or workspace.move[0].num_removed + size >= MAX_REMOVED:
            break
        _remove_string(context, client, route, size)
        if route_size(solution, route) == 0:
            state.counts[0].num_routes -= 1
        strings_left -= 1


@inline
def _remove_string(context: Context, client: int, route: int, size: int) -> None:
    """Remove `size` clients from a random stretch of the route that holds `client`."""
    data, solution, state, workspace = context
    move = workspace.move[0]
    num_others = route_size(solution, route) - size
    num_kept = 0
    if size > 1 and num_others > 0 and uniform(state.streams, 0) < SPLIT_RATE:
        num_kept = 1 + below(state.streams, 0, min(num_others, MAX_KEPT))
    node = _first_of_stretch(data, solution, client, size + num_kept, state.streams)
    first_kept = 1 + below(state.streams, 0, size - 1)

    for offset in range(size + num_kept):
        following = next_node(solution, node)
        if not first_kept <= offset < first_kept + num_kept:
            removal = workspace.removed[move.num_removed]
            removal.client = node
            removal.previous = previous_node(solution, node)
            move.num_removed += 1
            move.delta_cost += remove(data, solution, node)
        node = following


@inline
def _first_of_stretch(
    data: ProblemData, solution: Solution, client: int, size: int, streams: np.ndarray
) -> int:
    """Return the first of `size` consecutive clients, placed at random so as to hold `client`.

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
