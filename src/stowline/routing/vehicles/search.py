"""Ruin and recreate with simulated annealing.

DOC
"""

from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import inline, int64, kernel
from stowline.jit.random import below, uniform
from stowline.jit.references import by_reference
from stowline.routing.vehicles import move
from stowline.routing.vehicles.editing import set_depot
from stowline.routing.vehicles.exchanges import change_vehicle_type, exchange_tails, fit_vehicles
from stowline.routing.vehicles.problem_data import DEPOT, ProblemData, record_type, with_extras
from stowline.routing.vehicles.recreate import enqueue, insert_queued, sort_queue
from stowline.routing.vehicles.reloads import drop_reloads, split_trip
from stowline.routing.vehicles.ruin import (
    list_candidate_routes,
    queue_strings,
    queue_unassigned,
    remove_queued,
)
from stowline.routing.vehicles.search_state import Context, SearchState, Workspace
from stowline.routing.vehicles.solution import NO_ROUTE, next_node, route_of
from stowline.solving.local_search import Segment, acceptance_threshold

# The operators differ only in the most clients that one string may have.
OPERATORS = ("short strings", "strings", "long strings")
MAX_STRING_SIZES = (5, 10, 25)

BLINK_RATE = 0.01

# Smaller changes in cost are rounding errors. Both are shares of the penalty, which sets the scale.
MIN_CHANGE = 1e-12
MIN_NEW_BEST = 1e-10

# Work is a clock that runs alike on every machine. Its unit is about a nanosecond.
WORK_PER_MOVE = 180.0
WORK_PER_EDIT = 22.0
WORK_PER_POSITION = 2.0
WORK_PER_TIMED_POSITION = 4.0

# A step of a route to start from is a client, or DEPOT with a label. That is the route's vehicle
# type in its first step, and the depot in a reload.
STEP = record_type("", "client label is_start")


class Start(NamedTuple):
    """How a search gets its first solution, before its first iteration."""

    steps: np.ndarray  # It lists routes as STEP. Those that are not feasible are left out.
    jobs: np.ndarray  # Those of these jobs that are still unassigned are then inserted in turn.


class Limits(NamedTuple):
    """What a move may lose. `insert_queued` explains the last two."""

    threshold: float  # The move is kept if it adds less than this to the cost.
    credit: float
    ejection_budget: float


@kernel
def run(
    data: ProblemData, state: SearchState, workspace: Workspace, start: Start, segment: Segment
) -> None:
    """Build any `start`, and then iterate until the statistics reach a total of the segment."""
    data = by_reference(data)
    state = by_reference(state)
    workspace = by_reference(workspace)
    context = Context(data, state.solution, state, workspace)
    stats = state.stats[0]
    num_loaded = 0
    num_offered = 0
    while True:
        move.begin_move(context)
        limits = Limits(np.inf, 0.0, 0.0)
        if num_loaded < len(start.steps):
            num_loaded = _load_route(context, start.steps, num_loaded)
        elif num_offered < len(start.jobs):
            job = start.jobs[num_offered]
            num_offered += 1
            if route_of(state.solution, job) != NO_ROUTE:
                continue
            workspace.move[0].is_thorough = True
            enqueue(context, job)
        elif stats.iterations < segment.max_iterations and stats.work < segment.max_work:
            stats.iterations += 1
            limits = _ruin(context, segment)
        else:
            return
        _recreate(context, limits)


@inline
def _load_route(context: Context, steps: np.ndarray, first: int) -> int:
    """Open the route that begins at an index of the steps, and return where the next begins."""
    data, _, _, workspace = context
    record = workspace.move[0]
    previous = move.open_route(context, int64(steps[first].label))
    for index in range(first + 1, len(steps)):
        if steps[index].is_start:
            return index
        node = int64(steps[index].client)
        record.missed_prize -= data.clients[node].prize
        record.missed_weight -= data.clients[node].weight
        if node == DEPOT:
            node = move.free_reload(context)
            set_depot(data, context.solution, node, int64(steps[index].label))
        move.insert(context, node, previous)
        previous = node
    return len(steps)


@inline
def _ruin(context: Context, segment: Segment) -> Limits:
    """Choose a seed, take jobs out around it, and return what the move may lose."""
    data, _, state, workspace = context
    P = workspace.tuning
    record = workspace.move[0]
    totals = state.totals[0]
    streams = state.streams
    record.blink_rate = BLINK_RATE
    record.is_thorough = uniform(streams, 0) < P[4]
    record.opens_route = uniform(streams, 0) < P[5]
    threshold = acceptance_threshold(segment.temperature, streams)
    credit = 0.0
    ejection_budget = 0.0
    seed = 1 + below(streams, 0, data.num_clients)
    if totals.weight > 0 and uniform(streams, 0) < max(0.1, totals.ejection_rate):
        seed = _next_unassigned(context, seed)
        record.is_thorough = True
        enqueue(context, seed)
        if totals.ejection_rate > 0:
            record.is_ejection = True
            threshold = np.inf
            ejection_budget = state.attempts[seed] * data.clients[seed].weight
            state.attempts[seed] += 1
    num_first = record.num_queued
    if threshold < np.inf and (data.has_optional or totals.weight > 0):
        count = 1 + below(streams, 0, int(P[6]))
        if data.has_optional and uniform(streams, 0) < P[7]:
            credit = P[8] * uniform(streams, 0) * data.mean_prize
        if data.has_optional and record.opens_route:
            count = int(P[9])
            credit = np.inf
        queue_unassigned(context, seed, count)
    empties_route = uniform(streams, 0) < P[10]
    queue_strings(context, seed, MAX_STRING_SIZES[segment.operator], segment.strength, empties_route)
    list_candidate_routes(context, seed)
    remove_queued(context)
    sort_queue(context, num_first)
    if uniform(streams, 0) < P[11]:
        exchange_tails(context)
    _shake_fleet(context)
    return Limits(threshold, credit, ejection_budget)


@with_extras()
def _shake_fleet(context: Context) -> None:
    data, solution, state, workspace = context
    P = workspace.tuning
    if len(data.vehicle_types) > 1 and uniform(state.streams, 0) < P[12]:
        change_vehicle_type(context)
    elif uniform(state.streams, 0) < P[13]:
        fit_vehicles(context)
    drop_reloads(context, True)
    num_gaps = workspace.move[0].num_gaps
    if data.extras.has_reloads and num_gaps > 0 and uniform(state.streams, 0) < P[14]:
        node = workspace.gaps[below(state.streams, 0, num_gaps)]
        if route_of(solution, node) != NO_ROUTE:
            split_trip(context, node)


@inline
def _next_unassigned(context: Context, client: int) -> int:
    """Return the first unassigned job with a weight from a client on. There must be one."""
    data, solution, _, _ = context
    while route_of(solution, client) != NO_ROUTE or data.clients[client].weight == 0:
        client = client + 1 if client < data.num_clients else 1
    return client


@inline
def _recreate(context: Context, limits: Limits) -> None:
    """Insert the queued jobs, and then keep the move or undo it."""
    data, _, state, workspace = context
    record = workspace.move[0]
    if record.num_candidates == 0 and record.num_queued > 0 and record.blink_rate == 0:
        list_candidate_routes(context, int64(workspace.queue[0].job))
    budget = limits.threshold - move.cost_change(context)
    is_kept = budget > -np.inf  # It is not if a hard capacity is exceeded.
    if is_kept:
        # Where an insertion can lower the cost, a move that is over its budget may still recover.
        if data.insertion_may_gain:
            budget = np.inf
        is_kept = insert_queued(context, budget, limits.credit, limits.ejection_budget)
    change = 0.0
    if is_kept:
        drop_reloads(context, False)
        fit_vehicles(context)
        change = move.cost_change(context) + record.missed_prize
        is_kept = change < (np.inf if record.missed_weight < 0 else limits.threshold)
    _count_work(context)
    if is_kept and move.changed_routes_are_feasible(context):
        _accept(context, change)
    else:
        move.undo_edits(context, 0)
    _adapt_penalty(context)


@inline
def _adapt_penalty(context: Context) -> None:
    totals = context.state.totals[0]
    P = context.workspace.tuning
    if totals.penalty == np.inf:
        return
    if totals.num_overloaded > totals.allowed_overloaded:
        totals.penalty = min(totals.penalty * (1 + P[15] * P[16]), 1e30)
    else:
        totals.penalty = max(totals.penalty / (1 + P[15]), P[17])


@inline
def _count_work(context: Context) -> None:
    record = context.workspace.move[0]
    work_per_position = WORK_PER_TIMED_POSITION if context.data.is_timed else WORK_PER_POSITION
    work = WORK_PER_MOVE + WORK_PER_EDIT * record.num_edits
    context.state.stats[0].work += work + work_per_position * record.num_positions


@inline
def _accept(context: Context, change: float) -> None:
    """Keep the move, count it in the statistics, and save the solution if it is the best yet."""
    data, _, state, workspace = context
    move.keep_move(context)
    stats = state.stats[0]
    totals = state.totals[0]
    stats.current_cost = totals.cost + data.unassigned_penalty * totals.weight
    change += data.unassigned_penalty * workspace.move[0].missed_weight
    if abs(change) > MIN_CHANGE * data.unassigned_penalty:
        stats.accepted += 1
    if change < -MIN_CHANGE * data.unassigned_penalty:
        stats.improved += 1
    if totals.num_overloaded > 0:
        stats.current_cost += totals.penalty * totals.excess
    if totals.num_overloaded > 0 or totals.num_off_road > 0:
        return
    is_cheaper = totals.cost < totals.best_cost - MIN_NEW_BEST * data.unassigned_penalty
    if totals.weight < totals.best_weight or (totals.weight == totals.best_weight and is_cheaper):
        _save_as_best(context)


@inline
def _save_as_best(context: Context) -> None:
    """Copy the links of the routes that have changed since the last time."""
    _, solution, state, _ = context
    totals = state.totals[0]
    totals.best_cost = totals.cost
    totals.best_weight = totals.weight
    state.stats[0].best_cost = state.stats[0].current_cost
    for index in range(totals.num_unsaved):
        node = state.unsaved[index]
        state.accounts[node].is_unsaved = False
        while node != DEPOT:
            state.best[node].next = solution.nodes[node].next
            state.best[node].label = solution.nodes[node].label
            node = next_node(solution, node)
    totals.num_unsaved = 0
