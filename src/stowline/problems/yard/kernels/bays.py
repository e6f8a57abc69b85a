"""What a placement means for its bay, where the containers in the way will have to go.

All of this takes each container's expected departure as certain, which makes it quick.
"""

import numpy as np

from stowline.jit.decorators import inline, subroutine
from stowline.problems.yard.kernels.records import Decision, Record, Stock
from stowline.problems.yard.kernels.summaries import refresh

SAME_HOURS = 0.01  # Departures that are this close count as the same.


@subroutine
def count_refuges(decision: Decision, stack: int, departure: float) -> tuple[int, int]:
    """Return how many other stacks of the bay outlast `departure` and have room, now and later.

    Later is when the first container of `stack` leaves, and so those on top of it must move.
    """
    stock = decision.stock
    place = decision.site.stacks[stack]
    block = decision.site.blocks[place.block]
    dug_out = min(stock.summaries[stack].first_departure, departure)
    now = 0
    later = 0
    for other in range(place.bay_start, place.bay_start + block.rows):
        if other == stack or decision.site.stacks[other].is_closed:
            continue
        refresh(decision, other)
        outlasts = stock.summaries[other].first_departure > departure - SAME_HOURS
        now += outlasts & (stock.height[other] < block.tiers)
        later += _is_refuge_then(stock, other, dug_out, departure, block.tiers)
    return now, later


@subroutine
def count_seekers(decision: Decision, stack: int, departure: float) -> tuple[int, int, int]:
    """Count the containers in the bay's other stacks that will be in the way.

    Return how many of them move before this stack's first container leaves, how many of those
    could take refuge on this stack, and how many still could with one of `departure` on top.
    """
    stock = decision.stock
    place = decision.site.stacks[stack]
    block = decision.site.blocks[place.block]
    stack_lasts = stock.summaries[stack].first_departure
    keeps_room = stock.height[stack] + 1 < block.tiers
    earlier = 0
    served = 0
    still_served = 0
    for other in range(place.bay_start, place.bay_start + block.rows):
        if other == stack:
            continue
        refresh(decision, other)
        first_below = np.inf
        for tier in range(stock.height[other]):
            leaves = stock.departures[other, tier]
            seeks = (first_below < leaves - SAME_HOURS) & (first_below <= stack_lasts)
            fits = seeks & (leaves <= stack_lasts)
            is_gone = departure < first_below
            earlier += seeks
            served += fits
            still_served += fits & (is_gone | (keeps_room & (leaves <= departure)))
            first_below = min(first_below, leaves)
    return earlier, served, still_served


@inline
def survey_neighbours(decision: Decision, stack: int) -> tuple[float, float]:
    """Return how long the bay's best other stack with room lasts, and when the first is empty."""
    stock = decision.stock
    place = decision.site.stacks[stack]
    block = decision.site.blocks[place.block]
    longest = -np.inf
    first_empty = np.inf
    for other in range(place.bay_start, place.bay_start + block.rows):
        if other == stack or decision.site.stacks[other].is_closed:
            continue
        refresh(decision, other)
        summary = stock.summaries[other]
        first_empty = min(first_empty, summary.last_departure)
        if stock.height[other] < block.tiers:
            longest = max(longest, summary.first_departure)
    return longest, first_empty


@inline
def count_leaving_with(stock: Stock, stack: int, summary: Record) -> int:
    """Return how many containers stand above the stack's first, and so move when that leaves."""
    above = 0
    for tier in range(stock.height[stack] - 1, -1, -1):
        if stock.departures[stack, tier] <= summary.first_departure + SAME_HOURS:
            break
        above += 1
    return above


@inline
def _is_refuge_then(stock: Stock, stack: int, then: float, departure: float, tiers: int) -> bool:
    """Return whether what is left of a stack at the hour `then` outlasts `departure`, with room."""
    # When a container leaves, those above it go too.
    height = 0
    outlasts = True
    is_standing = True
    for tier in range(stock.height[stack]):
        leaves = stock.departures[stack, tier]
        is_standing &= leaves >= then
        height += is_standing
        outlasts &= (leaves > departure - SAME_HOURS) | (not is_standing)
    return outlasts & (height < tiers)
