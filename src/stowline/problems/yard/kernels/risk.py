"""Scoring every legal stack for one container: its chance of blocking, and how well times fit.

A few equally likely times stand for the container's own departure. Given one of them, the
containers that it would cover outlast it independently. Those of its own call are the exception,
since their order follows from port and weight.
"""

import math

from stowline.jit.decorators import inline, subroutine
from stowline.problems.yard.kernels.forecasts import (
    bin_of,
    float32,
    forecast,
    hours_left,
    leaves_first,
    same_call,
    sample_departures,
)
from stowline.problems.yard.kernels.masks import count_covered, covered_stack, is_legal
from stowline.problems.yard.kernels.records import NONE, NUM_SAMPLES, Decision, Record, StackScores

DIGGING_STACKS = 2  # Newcomers leave this many stacks' worth of free slots in a block.
EMPTY_STACK_HOURS = 720.0  # The ground is taken to stay this long.


@subroutine
def score_legal_stacks(decision: Decision) -> int:
    """Fill `decision.scores` with the legal stacks, and return how many there are.

    A container in the way tries its bay, then its block, and then the other blocks.
    """
    site = decision.site
    scores = decision.scores
    time_left = sample_departures(
        decision.model, decision.container, decision.now, scores.departures
    )
    home = NONE
    if decision.origin != NONE:
        origin = site.stacks[decision.origin]
        home = origin.block
        block = site.blocks[home]
        count = 0
        if site.operation[0].relocate_within_bay:
            bay_stop = origin.bay_start + block.rows
            count = _score_bays(decision, origin.bay_start, bay_stop, time_left, 0)
        if count == 0:
            count = _score_bays(decision, block.start, block.stop, time_left, 0)
        if count > 0:
            return count

    count = 0
    for number, block in enumerate(site.blocks):
        if number != home and block.stop > block.start:
            count = _score_bays(decision, block.start, block.stop, time_left, count)
    return count


@subroutine
def drop_wasteful_stacks(decision: Decision, count: int) -> int:
    """Drop the legal stacks that no rule should propose, and return how many are left.

    A newcomer to a block leaves room there for digging, unless all blocks are that full. A reach
    stacker fills a bay from the back.
    """
    site = decision.site
    scores = decision.scores
    home = NONE if decision.origin == NONE else site.stacks[decision.origin].block
    spares_room = False
    for index in range(count):
        number = site.stacks[scores.stack[index]].block
        if number != home and _has_digging_room(decision, number):
            spares_room = True
            break

    kept = 0
    for index in range(count):
        stack = scores.stack[index]
        number = site.stacks[stack].block
        if spares_room and not _has_digging_room(decision, number):
            continue
        if site.blocks[number].has_reach_stacker and _has_room_behind(decision, stack):
            continue
        if kept < index:
            _copy_scores(scores, index, kept)
        kept += 1
    return kept


@subroutine
def blocking_chance(decision: Decision, stack: int) -> float:
    """Return the container's chance of blocking on one stack, whether that is legal or not."""
    scores = decision.scores
    time_left = sample_departures(
        decision.model, decision.container, decision.now, scores.departures
    )
    _score_stack(decision, stack, time_left, 0)
    return scores.blocking_chance[0]


@inline
def _has_digging_room(decision: Decision, block: int) -> bool:
    return decision.scores.block_room[block] > DIGGING_STACKS * decision.site.blocks[block].tiers


@inline
def _has_room_behind(decision: Decision, stack: int) -> bool:
    place = decision.site.stacks[stack]
    block = decision.site.blocks[place.block]
    return place.row_position < block.rows and is_legal(decision, block, stack - block.aisle_step)


@inline
def _copy_scores(scores: StackScores, source: int, target: int) -> None:
    scores.stack[target] = scores.stack[source]
    scores.blocking_chance[target] = scores.blocking_chance[source]
    scores.expected_blocked[target] = scores.expected_blocked[source]
    scores.slack[target] = scores.slack[source]
    scores.bay_room[target] = scores.bay_room[source]
    scores.bay_empties[target] = scores.bay_empties[source]


@subroutine
def _score_bays(decision: Decision, start: int, stop: int, time_left: float, count: int) -> int:
    """Append the legal stacks of some whole bays of one block, and return the new count."""
    site = decision.site
    scores = decision.scores
    number = site.stacks[start].block
    if not site.accepts[decision.container.kind, number]:
        return count
    block = site.blocks[number]
    scores.block_room[number] = 0
    for bay_start in range(start, stop, block.rows):
        first_of_bay = count
        room = 0
        empties = 0
        for stack in range(bay_start, bay_start + block.rows):
            if is_legal(decision, block, stack):
                room += block.tiers - decision.stock.height[stack]
                empties += decision.stock.height[stack] == 0
                _score_stack(decision, stack, time_left, count)
                count += 1
        for index in range(first_of_bay, count):
            scores.bay_room[index] = room
            scores.bay_empties[index] = empties
        scores.block_room[number] += room
    return count


@inline
def _score_stack(decision: Decision, stack: int, time_left: float, index: int) -> None:
    """Write the scores of one stack at `index`. The container has `time_left` hours to stay."""
    model = decision.model
    scores = decision.scores
    for sample in range(NUM_SAMPLES):
        scores.outlast[sample] = 1
    odds = 0.0
    blocked = 0.0
    earliest = max(EMPTY_STACK_HOURS, 1.2 * time_left)
    for position in range(count_covered(decision.site, stack)):
        covered = covered_stack(decision.site, stack, position)
        for tier in range(0 if covered == NONE else decision.stock.height[covered]):
            other = decision.stock.containers[covered, tier]
            if same_call(decision.container, other):
                first = leaves_first(model, decision.container, other)
                odds += (1 - first) / first
                blocked = blocked + 1 - first
                earliest = min(earliest, time_left * (1 + 0.01 * (first - 0.5)))
            else:
                number, anchor = forecast(model, other, decision.now)
                distribution = model.distributions[number]
                earliest = min(earliest, hours_left(distribution, decision.now - anchor))
                blocked += _chance_of_leaving_earlier(scores, distribution, anchor, decision.now)

    clear = 0.0
    for sample in range(NUM_SAMPLES):
        clear += scores.outlast[sample]
    scores.stack[index] = stack
    # Odds within its own call add up: on top of k equals, it leaves first 1 time in k + 1.
    scores.blocking_chance[index] = 1 - clear / NUM_SAMPLES / (1 + odds)
    scores.expected_blocked[index] = blocked
    scores.slack[index] = math.log(float32(earliest / time_left))


@inline
def _chance_of_leaving_earlier(
    scores: StackScores, distribution: Record, anchor: float, now: float
) -> float:
    """Return the chance that a covered container leaves first, and lower `outlast` by it."""
    if scores.departures[NUM_SAMPLES - 1] - anchor <= distribution.start:
        return 0.0
    survival = distribution.survival
    scale = float32(1) / survival[bin_of(distribution, now - anchor)]
    stays = float32(0)
    for sample in range(NUM_SAMPLES):
        chance = scale * survival[bin_of(distribution, scores.departures[sample] - anchor)]
        scores.outlast[sample] *= chance
        stays += chance
    return 1 - stays / NUM_SAMPLES
