"""Ruin and recreate with simulated annealing.

This is SISR, or slack induction by string removals (Christiaens and Vanden Berghe 2020). The cost
of a solution is its distance, plus a penalty for each unassigned client. One iteration tries one
move:

1. Draw a seed client, and list the candidate routes, which are mostly those near it. The move
   changes no others, but it may open new ones (`ruin`).
2. Ruin: remove a string of consecutive clients from each of a few routes near the seed (`ruin`).
3. Recreate: insert the removed clients one by one, each at its cheapest feasible position, but
   overlook a position now and then (`recreate` and `insertion`).
4. Accept the move if it raises the cost by less than annealing's random threshold. The threshold is
   drawn before step 2, so that step 3 can give up as soon as a client would exceed it.
5. Otherwise undo it. The routes are changed in place and never copied, so the undo takes out what
   was inserted, and puts back what was removed.

The search never uses more vehicles than the fleet has. Clients that do not fit are unassigned, and
while there are any, half of the iterations try an ejection move. Its seed is an unassigned client,
which is inserted first, and the move is accepted whatever the distance. Removed clients that then
fit nowhere are ejected, and become unassigned in turn. Each client counts its attempts to get in,
and a seed may only eject clients whose attempts, plus one each, add up to no more than its own. So
the clients that are hard to place end up in routes, and the easy ones look for the remaining gaps.

Unlike in PyVRP, there are no penalties for excess load or time warp. A move that breaks a capacity,
a time window or a shift is never accepted.

The temperature is constant within a call of `run`. `stowline.solving.annealing` lowers it between
calls.
"""

import numpy as np

from stowline.jit.decorators import inline, kernel, subroutine
from stowline.jit.random import below, uniform
from stowline.routing.vehicles.problem_data import DEPOT, ProblemData
from stowline.routing.vehicles.recreate import enqueue, insert_queued, queue_removed
from stowline.routing.vehicles.ruin import list_candidate_routes, remove_strings
from stowline.routing.vehicles.schedule import is_on_time
from stowline.routing.vehicles.search_state import (
    Context,
    SearchState,
    Workspace,
    current_solution,
)
from stowline.routing.vehicles.solution import NO_ROUTE, insert, remove, route_of
from stowline.solving.local_search import Segment, acceptance_threshold

# The operators differ only in the most clients that one string may have.
OPERATORS = ("short strings", "strings", "long strings")
MAX_STRING_SIZES = (5, 10, 25)

EJECTION_RATE = 0.5  # It is the share of ejection moves while some clients are unassigned.

# Smaller changes in cost are rounding errors. Both are shares of the penalty, which sets the scale.
MIN_CHANGE = 1e-12
MIN_NEW_BEST = 1e-10

# Work is a clock that runs alike on every machine. Its unit is about a nanosecond.
WORK_PER_MOVE = 180.0
WORK_PER_CLIENT = 45.0
WORK_PER_POSITION = 2.0
WORK_PER_TIMED_POSITION = 4.0
WORK_PER_COPIED_NODE = 0.3


@kernel
def load_tour(data: ProblemData, state: SearchState, tour: np.ndarray) -> None:
    """Make a giant tour the first solution. Clients of routes beyond the fleet are unassigned.

    Here a giant tour has DEPOT after each route, so it needs no split. See `solution`.
    """
    solution = current_solution(state)
    counts = state.counts[0]
    stats = state.stats[0]
    previous = data.num_locations  # It is the first route's start node.
    for stop in tour:
        if counts.num_routes == data.num_vehicles:
            if stop != DEPOT:
                _add_unassigned(state, stop)
        elif stop == DEPOT:
            counts.num_routes += 1
            counts.num_nodes = data.num_locations + counts.num_routes
            previous = data.num_locations + counts.num_routes  # It is the next route's start.
        else:
            stats.current_cost += insert(data, solution, stop, previous)
            previous = stop
    stats.current_cost += data.unassigned_penalty * counts.num_unassigned
    _save_as_best(state)


@kernel
def run(data: ProblemData, state: SearchState, workspace: Workspace, segment: Segment) -> None:
    """Iterate until the search's statistics reach either of the segment's totals."""
    context = Context(data, current_solution(state), state, workspace)
    stats = state.stats[0]
    while stats.iterations < segment.max_iterations and stats.work < segment.max_work:
        stats.iterations += 1
        _iterate(context, segment)


@inline
def _iterate(context: Context, segment: Segment) -> None:
    """Try one move, and keep it or undo it."""
    data, _, state, workspace = context
    counts = state.counts[0]
    num_routes_before = counts.num_routes
    _begin_move(workspace)

    seed = 1 + below(state.streams, 0, data.num_locations - 1)
    is_ejection = counts.num_unassigned > 0 and uniform(state.streams, 0) < EJECTION_RATE
    if is_ejection:
        seed_index = below(state.streams, 0, counts.num_unassigned)
        seed = state.unassigned[seed_index]
        enqueue(workspace, seed, -np.inf)
        threshold = np.inf
        ejection_budget = state.attempts[seed]
    else:
        seed_index = 0
        threshold = acceptance_threshold(segment.temperature, state.streams)
        ejection_budget = 0

    list_candidate_routes(context, seed)
    remove_strings(context, seed, MAX_STRING_SIZES[segment.operator], segment.strength)
    queue_removed(context)
    # A later insertion may bridge a missing road and lower the cost, so such a move must finish.
    max_delta_cost = np.inf if data.needs_detours else threshold
    is_complete = insert_queued(context, max_delta_cost, ejection_budget)
    _count_work(context)
    if is_ejection:
        state.attempts[seed] += 1

    delta_cost = workspace.move[0].delta_cost
    if is_complete and delta_cost < threshold and _candidates_are_on_time(context):
        if is_ejection:
            delta_cost += data.unassigned_penalty * _update_unassigned(state, workspace, seed_index)
        _accept(data, state, delta_cost)
    else:
        _undo(context)
        counts.num_routes = num_routes_before


@inline
def _begin_move(workspace: Workspace) -> None:
    move = workspace.move[0]
    move.delta_cost = 0.0
    move.num_removed = 0
    move.num_queued = 0
    move.num_positions = 0


@inline
def _count_work(context: Context) -> None:
    move = context.workspace.move[0]
    stats = context.state.stats[0]
    work_per_position = WORK_PER_TIMED_POSITION if context.data.is_timed else WORK_PER_POSITION
    stats.work += work_per_position * move.num_positions
    stats.work += WORK_PER_MOVE + WORK_PER_CLIENT * move.num_queued


@inline
def _candidates_are_on_time(context: Context) -> bool:
    """Return whether all routes that the move may have changed are on time.

    Every insertion has been checked. But where a detour is quicker than the direct road, a removal
    can make a route late too.
    """
    data, solution, _, workspace = context
    if not data.is_timed:
        return True
    for index in range(workspace.move[0].num_candidates):
        if not is_on_time(data, solution, workspace.candidates[index]):
            return False
    return True


@inline
def _accept(data: ProblemData, state: SearchState, delta_cost: float) -> None:
    """Count an accepted move in the statistics, and save the solution if it is the best yet."""
    stats = state.stats[0]
    stats.current_cost += delta_cost
    if abs(delta_cost) > MIN_CHANGE * data.unassigned_penalty:
        stats.accepted += 1
    if delta_cost < -MIN_CHANGE * data.unassigned_penalty:
        stats.improved += 1
    if stats.current_cost < stats.best_cost - MIN_NEW_BEST * data.unassigned_penalty:
        _save_as_best(state)


@inline
def _save_as_best(state: SearchState) -> None:
    """Keep the current solution's `next` links, which are enough to read its routes back."""
    stats = state.stats[0]
    num_nodes = state.counts[0].num_nodes
    stats.best_cost = stats.current_cost
    stats.work += WORK_PER_COPIED_NODE * num_nodes
    for node in range(num_nodes):
        state.best_next[node] = state.nodes[node].next


@inline
def _undo(context: Context) -> None:
    """Restore the routes as they were before the move."""
    data, solution, _, workspace = context
    move = workspace.move[0]
    for index in range(move.num_queued):
        client = workspace.queue[index].client
        if route_of(solution, client) != NO_ROUTE:
            remove(data, solution, client)
    # In reverse order, each client finds the node that was before it back in its place.
    for index in range(move.num_removed - 1, -1, -1):
        removal = workspace.removed[index]
        insert(data, solution, removal.client, removal.previous)


@subroutine
def _update_unassigned(state: SearchState, workspace: Workspace, seed_index: int) -> int:
    """Swap the seed for those it ejected, and return the change in the number unassigned."""
    counts = state.counts[0]
    num_before = counts.num_unassigned
    counts.num_unassigned -= 1
    state.unassigned[seed_index] = state.unassigned[counts.num_unassigned]
    for index in range(workspace.move[0].num_queued):
        client = workspace.queue[index].client
        if state.nodes[client].route == NO_ROUTE:
            _add_unassigned(state, client)
    return counts.num_unassigned - num_before


@inline
def _add_unassigned(state: SearchState, client: int) -> None:
    counts = state.counts[0]
    state.unassigned[counts.num_unassigned] = client
    counts.num_unassigned += 1
