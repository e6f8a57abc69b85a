"""Ruin and recreate with simulated annealing.

This is SISR, or slack induction by string removals (Christiaens and Vanden Berghe 2020), with
exchanges of tails and of vehicles added. One iteration tries one move:

1. Draw annealing's threshold, which is the most that the move may add to the cost. Knowing it in
   advance lets step 4 give up as soon as a job would exceed it.
2. Ruin: draw a seed client, and remove a string of consecutive clients from each of a few routes
   near it. Unassigned jobs near the seed join them in a queue (`perturbation` and `ruin`).
3. Sometimes let two routes swap their tails or their vehicles (`exchanges`).
4. Recreate: insert the queued jobs one by one, each at its cheapest feasible position, unless that
   costs more than its prize (`recreate` and `placement`).
5. Keep the move or undo it. The routes are changed in place and never copied (`move`).

A solution is better if it leaves out less weight, and only then if it costs less. Required jobs and
those with a priority have a weight. While some are unassigned, a share of the moves are ejections.
Their seed is an unassigned job, which is inserted first, and the move is kept whatever it costs.
Removed jobs that then fit nowhere are ejected, and become unassigned in turn. Each job counts its
attempts to get in, and a seed may only eject jobs whose attempts, plus one each, add up to no more
than its own. So the jobs that are hard to place end up in routes, and the easy ones look for the
remaining gaps.

Unlike in PyVRP, a move that breaks a time window or a shift is never kept. Only loads may exceed
their limits at a penalty, and only on instances that need it (`phases`).

The temperature is constant within a call of `run`. `stowline.solving.annealing` lowers it between
calls.
"""

from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import inline, int64, kernel
from stowline.jit.references import by_reference
from stowline.routing.vehicles import move
from stowline.routing.vehicles.editing import set_depot
from stowline.routing.vehicles.exchanges import fit_vehicles
from stowline.routing.vehicles.perturbation import Limits, perturb
from stowline.routing.vehicles.problem_data import DEPOT, ProblemData, record_type
from stowline.routing.vehicles.recreate import enqueue, insert_queued
from stowline.routing.vehicles.reloads import drop_reloads
from stowline.routing.vehicles.ruin import list_candidate_routes
from stowline.routing.vehicles.search_state import MAX_CANDIDATES, Context, SearchState, Workspace
from stowline.routing.vehicles.solution import NO_ROUTE, next_node, route_of
from stowline.solving.local_search import Segment

# Smaller changes in cost are rounding errors. Both are shares of the penalty, which sets the scale.
MIN_CHANGE = 1e-12
MIN_NEW_BEST = 1e-10

# The first solution scans about this many far routes in all, so that it is quick at any size.
MAX_FIRST_SCANS = 100_000

PENALTY_STEP = 1.001  # Each move multiplies or divides the penalty for excess load by this.
# A penalty that has grown this much has trapped the search, and starts again.
MAX_PENALTY_GROWTH = 1e6

# Work is a clock that runs alike on every machine. Its unit is about a nanosecond.
WORK_PER_MOVE = 250.0
WORK_PER_EDIT = 22.0
WORK_PER_POSITION = 2.0
WORK_PER_TIMED_POSITION = 4.0

# A step of a route to start from is a client, or DEPOT with a label. That is the vehicle type at
# the route's start, and the depot at a reload.
STEP = record_type("", "client label is_start")


class Start(NamedTuple):
    """How a search gets its first solution, before its first iteration."""

    steps: np.ndarray  # It lists routes as STEP. Those that are not feasible are left out.
    jobs: np.ndarray  # Those of these jobs that are still unassigned are then inserted in turn.
    credit: float  # A job with a prize may cost this much more than that.


@kernel
def run(
    data: ProblemData, state: SearchState, workspace: Workspace, start: Start, segment: Segment
) -> None:
    """Build any `start`, and then iterate until the statistics reach a total of the segment."""
    shared = by_reference(state)
    context = Context(by_reference(data), shared.solution, shared, by_reference(workspace))
    stats = state.stats[0]
    num_loaded = 0
    num_offered = 0
    while True:
        move.begin_move(context)
        limits = Limits(np.inf, start.credit, 0.0)
        if num_loaded < len(start.steps):
            num_loaded = _load_route(context, start.steps, num_loaded)
        elif num_offered < len(start.jobs):
            _offer_job(context, start.jobs[num_offered])
            num_offered += 1
        elif stats.iterations < segment.max_iterations and stats.work < segment.max_work:
            stats.iterations += 1
            limits = perturb(context, segment)
        else:
            return
        _finish_move(context, limits)


@inline
def _load_route(context: Context, steps: np.ndarray, first: int) -> int:
    """Open the route that begins at an index of the steps, and return where the next begins."""
    data, solution, _, workspace = context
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
            set_depot(data, solution, node, int64(steps[index].label))
        move.insert(context, node, previous)
        previous = node
    return len(steps)


@inline
def _offer_job(context: Context, job: int) -> None:
    if route_of(context.solution, job) == NO_ROUTE:
        context.workspace.move[0].is_thorough = True
        max_routes = min(MAX_CANDIDATES, 1 + MAX_FIRST_SCANS // context.data.num_clients)
        list_candidate_routes(context, job, max_routes)
        enqueue(context, job)


@inline
def _finish_move(context: Context, limits: Limits) -> None:
    """Insert the queued jobs, and then keep the move or undo it."""
    data, _, _, workspace = context
    record = workspace.move[0]
    change = move.cost_change(context)
    is_kept = change < np.inf  # It is infinite if a hard capacity is exceeded.
    if is_kept:
        # Where an insertion can lower the cost, a move that is over its budget may still recover.
        budget = np.inf if data.insertion_may_gain else limits.threshold - change
        is_kept = insert_queued(context, budget, limits.credit, limits.ejection_budget)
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
    """Change a finite penalty so that about half of the solutions have no excess load."""
    totals = context.state.totals[0]
    if totals.penalty == np.inf:
        return
    if totals.num_overloaded == 0:
        totals.penalty = max(
            totals.penalty / PENALTY_STEP, totals.first_penalty / MAX_PENALTY_GROWTH
        )
    elif totals.penalty < MAX_PENALTY_GROWTH * totals.first_penalty:
        totals.penalty *= PENALTY_STEP
    else:
        totals.penalty = totals.first_penalty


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
