"""The features that look ahead: what a placement does to its stack, its bay and the yard."""

import math

from stowline.jit.decorators import inline, subroutine
from stowline.problems.yard.kernels.bays import (
    count_leaving_with,
    count_refuges,
    count_seekers,
    survey_neighbours,
)
from stowline.problems.yard.kernels.forecasts import MIN_HOURS, float32, same_call
from stowline.problems.yard.kernels.records import NUM_SAMPLES, Decision, Record

SAFE_CHANCE = 0.15  # A stack is safe if the chance of blocking there is below this.
SOON_HOURS = 24.0
TYPICAL_HOURS = 72.0

# Each key is a field of the kernels' record, and each value is its name in policy files.
OUTLOOK_FEATURES = {
    "first_left": "stack's first departure",
    "last_left": "stack's last departure",
    "extends_stack": "outlasts the whole stack",
    "top_slack": "top's slack",
    "days_wasted": "days wasted",
    "moving_with": "relocated with it",
    "own_port": "top has its port",
    "own_class": "top has its port and weight class",
    "bay_empty_in": "time until the bay has an empty stack",
    "refuges_now": "refuges now",
    "refuges_later": "refuges when it is in the way",
    "has_no_refuge": "no refuge when it is in the way",
    "earlier_seekers": "bay's earlier relocations",
    "served_seekers": "relocations that the stack could take",
    "lost_seekers": "relocations that it could no longer take",
    "spare_room": "bay's room beside the stack",
    # These are the same for every candidate.
    "free_slots": "free slots",
    "safe_slots": "safe slots",
    "lasting_slots": "slots that last a week",
    "soon_empty": "stacks that will soon be empty",
    "later_stacks": "stacks that end later",
    "num_legal": "legal stacks",
}


@subroutine
def describe_supply(decision: Decision, count: int, features: Record) -> None:
    """Describe the room that the legal stacks offer, as shares of the slots that were searched."""
    site = decision.site
    scores = decision.scores
    census = scores.census[0]
    num_legal = 0.0
    free = 0.0
    safe = 0.0
    lasting = 0.0
    soon_empty = 0.0
    later = 0.0
    for index in range(count):
        stack = scores.stack[index]
        summary = decision.stock.summaries[stack]
        weight = scores.weight[index]
        room = weight * (site.blocks[site.stacks[stack].block].tiers - decision.stock.height[stack])
        num_legal += weight
        free += room
        safe += room * (scores.blocking_chance[index] < SAFE_CHANCE)
        lasting += room * (summary.first_departure > decision.now + 7 * SOON_HOURS)
        soon_empty += weight * (summary.last_departure < decision.now + SOON_HOURS)
        later += weight * (summary.last_departure > census.departure)
    features.free_slots = 3 * free / census.slots - 1
    features.safe_slots = 2 * math.sqrt(safe / census.slots)
    features.lasting_slots = 2 * math.sqrt(lasting / census.slots)
    features.soon_empty = 2 * math.sqrt(soon_empty / num_legal)
    features.later_stacks = 2 * later / num_legal - 1
    features.num_legal = math.log(min(num_legal, 100.0) / 10) / 2


@subroutine
def describe_outlook(decision: Decision, index: int, features: Record) -> None:
    """Describe what putting the container on one scored stack would lead to."""
    scores = decision.scores
    stack = scores.stack[index]
    departure = scores.census[0].departure
    chance = scores.blocking_chance[index]
    if decision.stock.height[stack] > 0:
        _describe_times(decision, stack, departure, features)

    _describe_neighbours(decision, stack, departure, features)
    refuges_now, refuges_later = count_refuges(decision, stack, departure)
    features.refuges_now = math.sqrt(refuges_now) / 2
    features.refuges_later = chance * math.sqrt(refuges_later)
    features.has_no_refuge = chance * (refuges_later == 0)
    earlier, served, still_served = count_seekers(decision, stack, departure)
    features.earlier_seekers = math.sqrt(earlier) / 2
    features.served_seekers = math.sqrt(served) / 2
    features.lost_seekers = math.sqrt(served - still_served) / 2
    tiers = decision.site.blocks[decision.site.stacks[stack].block].tiers
    room_beside = scores.bay_room[index] - (tiers - decision.stock.height[stack])
    features.spare_room = min(room_beside, tiers) / tiers


@inline
def _describe_neighbours(
    decision: Decision, stack: int, departure: float, features: Record
) -> None:
    longest, first_empty = survey_neighbours(decision, stack)
    num_later = 0
    for sample in range(NUM_SAMPLES):
        num_later += decision.scores.departures[sample] > longest
    features.bay_refuge = num_later / NUM_SAMPLES
    slack = _log_hours_left(decision, longest) - _log_hours_left(decision, departure)
    features.bay_slack = max(-2.0, min(2.0, slack)) / 2
    features.bay_empty_in = max(-3.0, _log_hours_left(decision, first_empty)) / 2


@inline
def _describe_times(decision: Decision, stack: int, departure: float, features: Record) -> None:
    """Compare the container with those of a stack that is not empty."""
    stock = decision.stock
    container = decision.container
    summary = stock.summaries[stack]
    top_tier = stock.height[stack] - 1
    own_left = _log_hours_left(decision, departure)
    features.first_left = _log_hours_left(decision, summary.first_departure) / 2
    features.last_left = _log_hours_left(decision, summary.last_departure) / 2
    features.extends_stack = min(2.0, max(0.0, own_left - 2 * features.last_left))
    top_slack = _log_hours_left(decision, stock.departures[stack, top_tier]) - own_left
    features.top_slack = max(-1.0, min(1.0, 2 * top_slack))
    days_wasted = max(0.0, summary.first_departure - departure) / SOON_HOURS
    features.days_wasted = min(2.0, math.sqrt(days_wasted) / 2)
    features.moving_with = count_leaving_with(stock, stack, summary) / 2

    top = stock.containers[stack, top_tier]
    if same_call(container, top) and top.port == container.port:
        features.own_port = 1
        features.own_class = top.weight_class == container.weight_class


@inline
def _log_hours_left(decision: Decision, departure: float) -> float:
    hours = min(max(departure - decision.now, MIN_HOURS), 50 * TYPICAL_HOURS)
    return math.log(float32(hours / TYPICAL_HOURS))
