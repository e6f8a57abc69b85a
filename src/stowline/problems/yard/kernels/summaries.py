"""Each stack's summary, which lets a decision judge a stack without looking at its containers.

A summary is worked out when it is first read after its stack has changed, and again every few
hours, since forecasts change as time passes. It uses the time at which those hours began, so it
does not depend on when it was read.
"""

import math

import numpy as np

from stowline.jit.decorators import inline, subroutine
from stowline.problems.yard.departures import DepartureModel
from stowline.problems.yard.kernels.forecasts import forecast, hours_left, same_call
from stowline.problems.yard.kernels.records import NONE, Decision, Record, Stock

SUMMARY_HOURS = 3.0
# One step of `loading_place` counts as this many hours, which orders the containers of one call.
HOURS_PER_PLACE = 0.25


@inline
def touch(stock: Stock, stack: int) -> None:
    """Note that a stack's containers, or their plans, have changed."""
    stock.summaries[stack].period = np.nan


@inline
def refresh(decision: Decision, stack: int) -> None:
    """Bring a stack's summary, and its row of `Stock.departures`, up to date."""
    period = period_of(decision.now)
    if decision.stock.summaries[stack].period != period:
        _summarise(decision.stock, decision.model, stack, period)


@inline
def own_departure(decision: Decision) -> float:
    """Return the expected departure of the container in hand, as a summary would hold it."""
    return _expected_departure(
        decision.model, decision.stock, decision.container, period_of(decision.now)
    )


@inline
def loading_place(model: DepartureModel, container: Record) -> float:
    """Return a number from about -1, for a container that is loaded first, to 1."""
    by_weight = 0.0
    if container.weight_class != NONE:
        by_weight = max(-0.6, 0.3 * (1 - container.weight_class))
    rank = model.port_ranks[container.port]
    return by_weight + (0.0 if rank < 0 else 2.5 * (rank - 0.5))


@inline
def period_of(now: float) -> float:
    """Return the hour at which the period that holds `now` began."""
    return SUMMARY_HOURS * math.floor(now / SUMMARY_HOURS)


@inline
def _expected_departure(
    model: DepartureModel, stock: Stock, container: Record, now: float
) -> float:
    number, anchor = forecast(model, stock, container, now)
    departure = now + hours_left(model.distributions[number], now - anchor)
    if same_call(container, container):
        departure += HOURS_PER_PLACE * loading_place(model, container)
    return departure


@subroutine
def _summarise(stock: Stock, model: DepartureModel, stack: int, period: float) -> None:
    summary = stock.summaries[stack]
    summary.period = period
    summary.first_departure = np.inf
    summary.last_departure = -np.inf
    summary.first_call = NONE
    summary.blockers = 0
    summary.weight_above_kg = 0
    summary.has_short = False
    summary.has_long = False
    for tier in range(stock.height[stack]):
        container = stock.containers[stack, tier]
        departure = _expected_departure(model, stock, container, period)
        stock.departures[stack, tier] = departure
        if departure < summary.first_departure:
            summary.first_departure = departure
            summary.first_call = container.call
        summary.last_departure = max(summary.last_departure, departure)
        summary.blockers += container.blocking_chance
        summary.has_short |= container.is_short
        summary.has_long |= not container.is_short
        if tier > 0:
            summary.weight_above_kg += container.weight_kg
