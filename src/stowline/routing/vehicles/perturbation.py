"""The first half of a move: what it takes out of the solution, and what else it changes.

The rates here were tuned together on generated instances of each kind.
"""

from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import inline
from stowline.jit.random import below, uniform
from stowline.routing.vehicles.exchanges import (
    NO_CUTS,
    change_vehicle_type,
    crossing_at,
    crossing_of_gaps,
    fit_vehicles,
    split_at_gap,
    swap_tails,
)
from stowline.routing.vehicles.problem_data import DEPOT, is_plain, with_extras
from stowline.routing.vehicles.recreate import enqueue, sort_queue
from stowline.routing.vehicles.reloads import drop_reloads, split_trip
from stowline.routing.vehicles.ruin import (
    list_candidate_routes,
    queue_strings,
    queue_unassigned,
    remove_queued,
)
from stowline.routing.vehicles.search_state import MAX_CANDIDATES, Context
from stowline.routing.vehicles.solution import NO_ROUTE, route_of
from stowline.solving.local_search import Segment, acceptance_threshold

# The operators differ only in the most clients that one string may have.
OPERATORS = ("short strings", "strings", "long strings")
MAX_STRING_SIZES = (4, 7, 20)
TIMED_STRING_SIZES = (5, 10, 25)  # These suit a plain instance with time windows.

# Each rate is the share of the moves that do so.
THOROUGH_RATE = 0.02
NEW_ROUTE_RATE = 0.04  # Greedy insertion would hardly ever open a route by itself.
EMPTY_ROUTE_RATE = 0.05
CROSSING_RATE = 0.9  # The move looks for a 2-opt* at its seed, and only ruins if there is none.
GAP_CROSSING_RATE = 0.4
SPLIT_ROUTE_RATE = 0.015
SPLIT_TRIP_RATE = 0.1
UPGRADE_RATE = 0.5
CHANGE_TYPE_RATE = 0.07
FIT_VEHICLES_RATE = 0.7  # Vehicles shrink with the ruin, which frees the large ones for others.
UNASSIGNED_SEED_RATE = 0.3  # This applies while a job with a weight is unassigned.
CREDIT_RATE = 0.5

UNTIMED_CROSSING_SHARE = 0.25
MAX_SEED_BIAS = 5.0  # An unassigned job is the seed at most this much more often than others.
MAX_RIVALS = 8  # An unassigned seed is the heaviest of up to this many.
MAX_OFFERED = 20  # A move offers up to this many unassigned jobs a place.
OFFERED_TO_NEW_ROUTE = 25
MAX_CREDIT = 3.0  # It counts typical prizes.


class Limits(NamedTuple):
    """What a move may lose. `recreate.insert_queued` explains the last two."""

    threshold: float  # The move is kept if it adds less than this to the cost.
    credit: float
    ejection_budget: float


@inline
def perturb(context: Context, segment: Segment) -> Limits:
    """Choose a seed, change the routes around it, and return what the move may lose."""
    data, _, state, workspace = context
    record = workspace.move[0]
    streams = state.streams
    _draw_manner(context)
    threshold = acceptance_threshold(segment.temperature, streams)
    seed = _draw_seed(context)
    credit = 0.0
    ejection_budget = 0.0
    if record.is_ejection:
        threshold = np.inf
        ejection_budget = state.attempts[seed] * data.clients[seed].weight
        state.attempts[seed] += 1

    first, second = NO_CUTS
    if uniform(streams, 0) < CROSSING_RATE * _crossing_share(context):
        first, second = crossing_at(context, seed, threshold)
    if first == DEPOT:
        # An unassigned seed is in the queue already, and stays at its head.
        num_fixed = record.num_queued
        credit = _offer_unassigned(context, seed)
        empties_route = uniform(streams, 0) < EMPTY_ROUTE_RATE
        sizes = TIMED_STRING_SIZES if data.is_timed and is_plain(data) else MAX_STRING_SIZES
        queue_strings(context, seed, sizes[segment.operator], segment.strength, empties_route)
        list_candidate_routes(context, seed, MAX_CANDIDATES)
        remove_queued(context)
        sort_queue(context, num_fixed)
        first, second = _draw_cuts(context)
    if first != DEPOT:
        swap_tails(context, first, second)
    _perturb_vehicles(context)
    return Limits(threshold, credit, ejection_budget)


@inline
def _draw_manner(context: Context) -> None:
    """Draw how the move will insert."""
    data, _, state, workspace = context
    record = workspace.move[0]
    record.blinks = True
    record.may_upgrade = len(data.vehicle_types) > 1 and uniform(state.streams, 0) < UPGRADE_RATE
    record.is_thorough = uniform(state.streams, 0) < THOROUGH_RATE
    record.opens_route = uniform(state.streams, 0) < NEW_ROUTE_RATE


@inline
def _draw_seed(context: Context) -> int:
    """Return the next client, or now and then an unassigned job with a weight, which is queued."""
    data, _, state, workspace = context
    totals = state.totals[0]
    rate = UNASSIGNED_SEED_RATE
    if not totals.is_forcing:
        # A few jobs that never fit must not take much of a large instance's time.
        rate = min(rate, MAX_SEED_BIAS * (1 - totals.num_routed / data.num_clients))
    if totals.weight == 0 or uniform(state.streams, 0) >= rate:
        # Clients with close numbers lie close together, so what a move needs is still in the cache.
        totals.last_seed = totals.last_seed + 1 if totals.last_seed < data.num_clients else 1
        return totals.last_seed
    seed = DEPOT
    for _rival in range(1 + below(state.streams, 0, MAX_RIVALS)):
        rival = _some_unassigned(context)
        if data.clients[rival].weight > data.clients[seed].weight:
            seed = rival
        if rival == seed and totals.weight == data.clients[seed].weight:
            break
    record = workspace.move[0]
    record.is_thorough = True
    record.is_ejection = totals.is_forcing
    enqueue(context, seed)
    return seed


@inline
def _some_unassigned(context: Context) -> int:
    """Return an unassigned job with a weight. There must be one."""
    data, solution, state, _ = context
    client = 1 + below(state.streams, 0, data.num_clients)
    while route_of(solution, client) != NO_ROUTE or data.clients[client].weight == 0:
        client = client + 1 if client < data.num_clients else 1
    return client


@inline
def _offer_unassigned(context: Context, seed: int) -> float:
    """Queue some unassigned jobs near the seed, and return the credit for those with a prize."""
    data, _, state, workspace = context
    record = workspace.move[0]
    if record.is_ejection or not (data.has_optional or state.totals[0].weight > 0):
        return 0.0
    count = 1 + below(state.streams, 0, MAX_OFFERED)
    credit = 0.0
    if data.has_optional and record.opens_route:
        count = OFFERED_TO_NEW_ROUTE
        credit = np.inf
    elif data.has_optional and uniform(state.streams, 0) < CREDIT_RATE:
        credit = MAX_CREDIT * uniform(state.streams, 0) * data.typical_prize
    queue_unassigned(context, seed, count)
    return credit


@inline
def _draw_cuts(context: Context) -> tuple[int, int]:
    """Return two nodes whose routes are to swap tails after the ruin, or else NO_CUTS."""
    draw = uniform(context.state.streams, 0)
    if draw < SPLIT_ROUTE_RATE:
        return split_at_gap(context)
    return (
        crossing_of_gaps(context)
        if draw < GAP_CROSSING_RATE * _crossing_share(context)
        else NO_CUTS
    )


@inline
def _crossing_share(context: Context) -> float:
    """Return the factor on the rates of crossings. Where only one capacity counts, few pay."""
    return UNTIMED_CROSSING_SHARE if is_plain(context.data) and not context.data.is_timed else 1.0


@with_extras()
def _perturb_vehicles(context: Context) -> None:
    """Now and then give the changed routes other vehicles, or other trips."""
    data, solution, state, workspace = context
    if len(data.vehicle_types) > 1 and uniform(state.streams, 0) < CHANGE_TYPE_RATE:
        change_vehicle_type(context)
    elif uniform(state.streams, 0) < FIT_VEHICLES_RATE:
        fit_vehicles(context)
    drop_reloads(context, True)
    num_gaps = workspace.move[0].num_gaps
    if data.extras.has_reloads and num_gaps > 0 and uniform(state.streams, 0) < SPLIT_TRIP_RATE:
        node = workspace.gaps[below(state.streams, 0, num_gaps)]
        if route_of(solution, node) != NO_ROUTE:
            split_trip(context, node)
