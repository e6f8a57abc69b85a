"""What the departure model says of one container, or of two that leave on one call."""

import math
from typing import Any

import numpy as np

from stowline.jit.decorators import inline
from stowline.problems.yard.departures import (
    APPOINTMENT,
    EXACT,
    LEVELS,
    LOADING,
    NUM_BINS,
    DepartureModel,
)
from stowline.problems.yard.gate import WEEK_HOURS
from stowline.problems.yard.instance import TRUCK
from stowline.problems.yard.kernels.records import NONE, NUM_SAMPLES, Record, Stock
from stowline.problems.yard.pools import NO_POOL, SAME_CALL_HOURS
from stowline.problems.yard.trucks import BURST_HOURS

float32: Any = np.float32  # The inner loops stay in single precision, which is twice as wide.

MIN_HOURS = 0.5  # It is added to every time left, so that its logarithm stays tame.
EARLY_HOURS = 24.0  # A call that loads longer before a container's plan is another of that name.
MAX_PROBES = 6  # A call's row in the table is one of this many.
_FIRST_BURST = 1 << 30  # No named call has so high a number.
_GOLDEN = 2654435761  # Knuth's multiplier spreads consecutive numbers evenly.
_LOWEST_LEVEL = float(LEVELS[0])
_LEVEL_STEP = float(LEVELS[1] - LEVELS[0])


@inline
def forecast(
    model: DepartureModel, stock: Stock, container: Record, now: float
) -> tuple[int, float]:
    """Return the number of a container's distribution, and the hour that it counts from.

    A container follows its call if that is loading, or if it has no plan of its own.
    """
    plan = container.delay_distribution
    if len(stock.calls) > 0 and container.mode == TRUCK and plan == NONE:
        return _truck_forecast(model, stock, container, now)
    if len(stock.calls) == 0 or container.call == NONE or plan in (APPOINTMENT, EXACT):
        return _own_forecast(model, container, now, float32(0))
    turn = _hours_to_turn(model, container)
    row = _find_row(stock.calls, container.call)
    if row != NONE:
        call = stock.calls[row]
        if call.distribution == LOADING:
            if plan == NONE or container.planned < now + EARLY_HOURS:
                return LOADING, call.anchor
        elif call.distribution != NONE and plan == NONE:
            return call.distribution, call.anchor + turn
    return _own_forecast(model, container, now, turn)


@inline
def _probed_row(calls: np.ndarray, call: int, probe: int) -> int:
    """Return one of the rows where a call may be. The table's size is a power of two."""
    home = (call * _GOLDEN & 0xFFFFFFFF) * len(calls) >> 32
    return (home + probe) & (len(calls) - 1)


@inline
def _find_row(calls: np.ndarray, call: int) -> int:
    """Return a call's row in the table, or NONE."""
    for probe in range(MAX_PROBES):
        row = _probed_row(calls, call, probe)
        if calls[row].call == call:
            return row
    return NONE


@inline
def claim_row(calls: np.ndarray, call: int) -> int:
    """Return a call's row in a table, which is a free one if it had none, or else NONE."""
    found = _find_row(calls, call)
    if found != NONE:
        return found
    for probe in range(MAX_PROBES):
        row = _probed_row(calls, call, probe)
        if calls[row].call == NONE:
            calls[row].call = call
            return row
    return NONE


@inline
def inbound_key(container: Record) -> int:
    """Return the number of a container's inbound call, or else of its burst of arrivals."""
    if container.inbound_call != NONE:
        return container.inbound_call
    return _FIRST_BURST + math.floor(container.arrival / BURST_HOURS)


@inline
def gate_arrival(model: DepartureModel, container: Record, now: float) -> float:
    """Return the hour that lies as long before `now` as the gate's clock has run since arrival."""
    trucks = model.trucks[0]
    # Adding many weeks makes the hours positive, even for a starting stock.
    start = trucks.first_hour + 1000.0 * WEEK_HOURS
    lead_then = trucks.lead[int(start + container.arrival) % WEEK_HOURS]
    return container.arrival + lead_then - trucks.lead[int(start + now) % WEEK_HOURS]


@inline
def _truck_forecast(
    model: DepartureModel, stock: Stock, container: Record, now: float
) -> tuple[int, float]:
    """Forecast from a container's age on the gate's clock, and the pace of its inbound call."""
    anchor = gate_arrival(model, container, now)
    if model.trucks[0].shift_hours > 0:
        row = _find_row(stock.inbound, inbound_key(container))
        if row != NONE:
            anchor += stock.inbound[row].shift
    overdue = model.distributions[container.dwell_distribution].overdue
    return container.dwell_distribution, max(anchor, float32(now) - overdue)


@inline
def _hours_to_turn(model: DepartureModel, container: Record) -> float:
    """Return how much later than the middle of its call a container is expected to load."""
    timing = model.call_timings[container.mode]
    rank = model.port_ranks[container.port]
    hours = float32(0) if rank < 0 else timing.hours_by_port * (rank - float32(0.5))
    if container.weight_class != NONE:
        hours += timing.hours_by_weight * float32(container.weight_class - 1)
    return hours


@inline
def _own_forecast(
    model: DepartureModel, container: Record, now: float, turn: float
) -> tuple[int, float]:
    """Forecast from a container's arrival, or from its plan and its `turn` in the call.

    A plan that is long overdue counts as a new stay without a plan.
    """
    number = container.delay_distribution
    if number == NONE:
        overdue = model.distributions[container.dwell_distribution].overdue
        return container.dwell_distribution, max(container.arrival, float32(now) - overdue)
    overdue = model.distributions[number].overdue
    if now - container.planned > overdue + 2 * MIN_HOURS:
        return container.dwell_distribution, float32(now)
    return number, max(container.planned + turn, float32(now) - overdue)


@inline
def bin_of(distribution: Record, hours: float) -> int:
    """Return the bin of a distribution's tables in which these hours fall."""
    position = (float32(hours) - distribution.start) * distribution.bins_per_hour
    return int(min(max(position, float32(0)), float32(NUM_BINS - 1)))


@inline
def hours_left(distribution: Record, age: float) -> float:
    """Return the median time left for a container that is still there after `age` hours."""
    until_start = max(distribution.start - age, 0.0)
    return until_start + distribution.median_left[bin_of(distribution, age)] + MIN_HOURS


@inline
def sample_departures(
    model: DepartureModel, stock: Stock, container: Record, now: float, departures: np.ndarray
) -> float:
    """Fill in a container's equally likely departures, and return its median time left."""
    number, anchor = forecast(model, stock, container, now)
    distribution = model.distributions[number]
    still_there = distribution.survival[bin_of(distribution, now - anchor)]
    quantiles = distribution.quantiles
    for sample in range(NUM_SAMPLES):
        level = 1 - still_there * (1 - (sample + 0.5) / NUM_SAMPLES)
        position = min(max((level - _LOWEST_LEVEL) / _LEVEL_STEP, 0.0), len(quantiles) - 1.001)
        below = int(position)
        hours = quantiles[below] + (position - below) * (quantiles[below + 1] - quantiles[below])
        departures[sample] = max(now, anchor + hours)
    return hours_left(distribution, now - anchor)


@inline
def same_pool(container: Record, other: Record) -> bool:
    """Return whether two containers are interchangeable, so that neither blocks the other."""
    return container.pool != NO_POOL and container.pool == other.pool


@inline
def same_call(container: Record, other: Record) -> bool:
    """Return whether two containers are booked on one call of a vessel or a train."""
    if container.call == NONE or container.call != other.call:
        return False
    if container.delay_distribution == EXACT:
        return False
    is_near = abs(container.planned - other.planned) < SAME_CALL_HOURS
    return is_near and container.delay_distribution == other.delay_distribution


@inline
def leaves_first(model: DepartureModel, container: Record, other: Record) -> float:
    """Return the chance that `container` is loaded no later than `other`, of the same call."""
    order = model.loading_orders[container.mode]
    are_weighed = min(container.weight_class, other.weight_class) >= 0
    if container.port != other.port:
        rank = model.port_ranks[container.port]
        other_rank = model.port_ranks[other.port]
        chance = order.earlier_port
        lead = 0.0 if min(rank, other_rank) < 0 else other_rank - rank
    elif container.weight_class != other.weight_class and are_weighed:
        chance = order.heavier
        lead = container.weight_class - other.weight_class
    else:
        chance = order.earlier_arrival
        lead = other.arrival - container.arrival

    if lead > 0:
        before = 1.0 * chance
    elif lead < 0:
        before = 1.0 - chance
    else:
        before = 0.5
    return before + (1 - before) * order.together
