"""The recreate step: sort the queued jobs, and insert each where it adds the least cost."""

from enum import IntEnum

import numpy as np

from stowline.jit.decorators import inline, int64
from stowline.jit.random import below, uniform
from stowline.routing.vehicles.placement import place_job
from stowline.routing.vehicles.problem_data import ProblemData
from stowline.routing.vehicles.search_state import Context
from stowline.routing.vehicles.solution import NO_ROUTE, route_of, unsigned

BY_WORTH_RATE = 0.65  # Where jobs may be left out, this share of the moves sorts them by worth.


class Order(IntEnum):
    """Which of the queued jobs are inserted first."""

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
def enqueue(context: Context, job: int) -> None:
    """Put a job at the end of the queue, unless this move has queued it already."""
    _, solution, state, workspace = context
    number = state.totals[0].move_number
    if state.taken_in[unsigned(job)] == number:
        return
    state.taken_in[unsigned(job)] = number
    move = workspace.move[0]
    entry = workspace.queue[unsigned(move.num_queued)]
    entry.job = job
    entry.was_routed = route_of(solution, job) != NO_ROUTE
    move.num_queued += 1


@inline
def sort_queue(context: Context, first: int) -> None:
    """Sort the queue from the index `first` on, by an order that is drawn at random."""
    data, _, state, workspace = context
    orders = _TIMED_ORDERS if data.is_timed else _ORDERS
    order = orders[below(state.streams, 0, len(orders))]
    may_leave_out = data.has_optional or state.totals[0].weight > 0
    is_by_worth = may_leave_out and uniform(state.streams, 0) < BY_WORTH_RATE
    keys = workspace.sort_keys
    count = workspace.move[0].num_queued - first
    for index in range(count):
        workspace.unsorted[index] = workspace.queue[first + index]
        job = int64(workspace.unsorted[index].job)
        keys[index] = _sort_key(data, job, order, state.streams)
        if is_by_worth:
            client = data.clients[job]
            worth = client.prize + data.unassigned_penalty * client.weight
            keys[index] = -worth * (1 + uniform(state.streams, 0))
    # Counting the smaller keys has no branches, which makes it the quickest way to sort a few.
    for index in range(count):
        key = keys[index]
        rank = first
        for other in range(count):
            rank += (keys[other] < key) | ((keys[other] == key) & (other < index))
        workspace.queue[unsigned(rank)] = workspace.unsorted[index]


@inline
def _sort_key(data: ProblemData, job: int, order: int, streams: np.ndarray) -> float:
    client = data.clients[job]
    if order == Order.RANDOM:
        return uniform(streams, 0)
    if order == Order.LARGEST_DEMAND:
        return -client.demand
    if order == Order.FARTHEST:
        return -client.from_depot
    if order == Order.CLOSEST:
        return client.from_depot
    if order == Order.NARROWEST_WINDOW:
        return client.latest - client.earliest
    if order == Order.EARLIEST_OPENING:
        return client.earliest
    return -client.latest


@inline
def insert_queued(context: Context, budget: float, credit: float, ejection_budget: float) -> bool:
    """Insert the queued jobs in turn, and return False as soon as the move has failed.

    The move begins as if every queued job were served at no cost. Each job then takes either the
    cost of its insertion or its prize from `budget`. A job with a prize may cost up to `credit`
    more than that, since the next ones may be cheap beside it.

    A job with a weight may stay out if as much weight gets in. Otherwise, that takes its weight
    times its attempts, plus one, from `ejection_budget`.
    """
    data, _, state, workspace = context
    move = workspace.move[0]
    for index in range(move.num_queued):
        if not workspace.queue[index].was_routed:
            client = data.clients[workspace.queue[index].job]
            move.missed_prize -= client.prize
            move.missed_weight -= client.weight
    budget -= move.missed_prize
    for index in range(move.num_queued):
        job = int64(workspace.queue[index].job)
        client = data.clients[unsigned(job)]
        cost_to_beat = np.inf if move.missed_weight < 0 else budget
        if client.weight == 0:
            cost_to_beat = min(cost_to_beat, client.prize + credit)
        cost = place_job(context, job, cost_to_beat, move.opens_route and index == 0)
        if cost == np.inf:
            cost = client.prize
            move.missed_prize += client.prize
            move.missed_weight += client.weight
            ejection_budget -= client.weight * (state.attempts[job] + 1)
            if ejection_budget < 0 and (move.is_ejection or move.missed_weight > 0):
                return False
        elif client.weight == 0:
            credit -= max(0.0, cost - client.prize)
        budget -= cost
        if budget < 0 and move.missed_weight >= 0:
            return False
    return True
