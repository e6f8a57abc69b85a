"""Finding the stacks that are worth scoring for one container, at a cost that has a bound.

The legal stacks are listed from their summaries. In a large yard, the list begins at a random bay
and stops when it is long enough. It is then thinned to a stratified sample: stacks of one height
whose first departure fits the container about equally well are much alike, so a few of them stand
for the rest. Rare kinds of stack, such as those of the container's own call, are all kept.
"""

import math

import numpy as np

from stowline.jit.decorators import inline, subroutine
from stowline.jit.random import below, uniform
from stowline.problems.yard.kernels.forecasts import MIN_HOURS
from stowline.problems.yard.kernels.masks import is_legal
from stowline.problems.yard.kernels.records import NONE, NUM_FITS, NUM_HEIGHTS, Decision
from stowline.problems.yard.kernels.summaries import HOURS_PER_PLACE, own_departure

DIGGING_STACKS = 2  # Newcomers leave this many stacks' worth of free slots in a block.
LISTED_PER_SCORED = 6  # The list holds about this many stacks for each one that will be scored.

# A stack's fit is the class of its time left over the container's. These are the classes' limits.
_RATIO_LIMITS = (0.125, 0.25, 0.5, 0.75, 1.0, 1.125, 1.375, 1.75, 2.5, 4.0)
_STEPS = 8  # The table has this many entries for each whole ratio.
_FIT_OF_RATIO = np.searchsorted(_RATIO_LIMITS, np.arange(4 * _STEPS + 1) / _STEPS, side="right")
# The stacks whose first container is of the container's own call have the four classes after those.
_FIRST_OWN_FIT = len(_RATIO_LIMITS) + 1


@subroutine
def list_legal_stacks(decision: Decision, max_scored: int) -> int:
    """Fill `decision.scores` with legal stacks, and return how many there are.

    A container in the way tries its bay, then its block, and then the other blocks. Housekeeping
    has the whole block, and no other. The list is empty only if no stack is legal. It is complete
    and sorted if `max_scored` is 0.
    """
    site = decision.site
    decision.scores.block_room.fill(0)
    decision.scores.census[0].departure = own_departure(decision)
    enough = LISTED_PER_SCORED * max_scored
    if decision.origin != NONE:
        origin = site.stacks[decision.origin]
        block = site.blocks[origin.block]
        count = 0
        if site.operation[0].relocate_within_bay and not decision.is_housekeeping:
            count = _list_between(decision, origin.bay_start, origin.bay_start + block.rows, 0)
        if count == 0:
            count = _list_between(decision, block.start, block.stop, enough)
        if count > 0 or decision.is_housekeeping:
            return count
    return _list_between(decision, 0, len(site.stacks), enough)


@subroutine
def drop_wasteful_stacks(decision: Decision, count: int) -> int:
    """Drop the listed stacks that no rule should propose, and return how many are left.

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
        _keep(decision, index, kept, 1.0)
        kept += 1
    return kept


@subroutine
def thin_out(decision: Decision, count: int, max_scored: int) -> int:
    """Keep a stratified sample of about `max_scored` listed stacks, and return its size."""
    if max_scored == 0 or count <= max_scored:
        return count
    scores = decision.scores
    strata = scores.strata
    _count_strata(decision, count)
    quota = _quota(strata, max_scored)
    for stratum in strata:
        stratum.unseen = stratum.size
        stratum.wanted = min(stratum.size, quota)

    kept = 0
    for index in range(count):
        stratum = strata[scores.stratum[index]]
        # This is selection sampling (Knuth's algorithm S), which keeps exactly the wanted number.
        if uniform(decision.stream, 0) * stratum.unseen < stratum.wanted:
            _keep(decision, index, kept, max(1.0, stratum.size / quota))
            stratum.wanted -= 1
            kept += 1
        stratum.unseen -= 1
    return kept


@subroutine
def _list_between(decision: Decision, start: int, stop: int, enough: int) -> int:
    """List the legal stacks of some whole bays, or about `enough` of them unless that is 0."""
    site = decision.site
    census = decision.scores.census[0]
    census.slots = 0
    first = _random_bay(decision, start, stop) if 0 < enough < stop - start else start
    count = 0
    bay_start = first
    has_wrapped = False
    while not (has_wrapped and bay_start >= first) and not (0 < enough <= count):
        place = site.stacks[bay_start]
        block = site.blocks[place.block]
        # A pool pads the smaller yards with stacks that lie outside their block.
        if bay_start >= block.stop:
            bay_start = stop
        elif site.accepts[decision.container.kind, place.block]:
            count = _list_bay(decision, bay_start, count)
            census.slots += block.rows * block.tiers
            bay_start += block.rows
        else:
            bay_start = block.stop
        if bay_start >= stop:
            if has_wrapped:
                break
            bay_start = start
            has_wrapped = True
    return count


@inline
def _random_bay(decision: Decision, start: int, stop: int) -> int:
    """Return the first stack of a random bay between these, in a block that takes the container."""
    site = decision.site
    accepts = site.accepts[decision.container.kind]
    total = 0
    for number, block in enumerate(site.blocks):
        if accepts[number] and start <= block.start < stop:
            total += block.stop - block.start
    offset = below(decision.stream, 0, total)
    for number, block in enumerate(site.blocks):
        if accepts[number] and start <= block.start < stop:
            if offset < block.stop - block.start:
                return site.stacks[block.start + offset].bay_start
            offset -= block.stop - block.start
    return start


@inline
def _list_bay(decision: Decision, bay_start: int, count: int) -> int:
    """Append the legal stacks of one bay, and return the new count."""
    scores = decision.scores
    number = decision.site.stacks[bay_start].block
    block = decision.site.blocks[number]
    first_of_bay = count
    room = 0
    empties = 0
    for stack in range(bay_start, bay_start + block.rows):
        if is_legal(decision, block, stack):
            room += block.tiers - decision.stock.height[stack]
            empties += decision.stock.height[stack] == 0
            scores.stack[count] = stack
            scores.weight[count] = 1
            count += 1
    for index in range(first_of_bay, count):
        scores.bay_room[index] = room
        scores.bay_empties[index] = empties
    scores.block_room[number] += room
    return count


@inline
def _has_digging_room(decision: Decision, block: int) -> bool:
    return decision.scores.block_room[block] > DIGGING_STACKS * decision.site.blocks[block].tiers


@subroutine
def _has_room_behind(decision: Decision, stack: int) -> bool:
    place = decision.site.stacks[stack]
    block = decision.site.blocks[place.block]
    return place.row_position < block.rows and is_legal(decision, block, stack - block.aisle_step)


@inline
def _keep(decision: Decision, source: int, target: int, weight: float) -> None:
    scores = decision.scores
    scores.stack[target] = scores.stack[source]
    scores.bay_room[target] = scores.bay_room[source]
    scores.bay_empties[target] = scores.bay_empties[source]
    scores.weight[target] = weight


@inline
def _count_strata(decision: Decision, count: int) -> None:
    """Note the stratum of each listed stack, and the size of each stratum."""
    scores = decision.scores
    stock = decision.stock
    call = decision.container.call
    departure = scores.census[0].departure
    steps_per_hour = _STEPS / max(departure - decision.now, MIN_HOURS)
    for stratum in scores.strata:
        stratum.size = 0
    for index in range(count):
        stack = scores.stack[index]
        summary = stock.summaries[stack]
        if call != NONE and summary.first_call == call:
            places = (summary.first_departure - departure) / HOURS_PER_PLACE
            fit = _FIRST_OWN_FIT + (places > -0.1) + (places > 0.1) + (places > 0.7)
        else:
            steps = (summary.first_departure - decision.now) * steps_per_hour
            fit = _FIT_OF_RATIO[int(min(max(steps, 0.0), len(_FIT_OF_RATIO) - 1.0))]
        height = min(stock.height[stack], NUM_HEIGHTS - 1)
        scores.stratum[index] = height * NUM_FITS + fit
        scores.strata[height * NUM_FITS + fit].size += 1


@inline
def _quota(strata: np.ndarray, max_scored: int) -> int:
    """Return the most stacks that each stratum may keep, which is at least 1."""
    num_filled = 0
    for stratum in strata:
        num_filled += stratum.size > 0
    quota = math.ceil(max_scored / num_filled)
    while True:
        total = 0
        for stratum in strata:
            total += min(stratum.size, quota)
        if total >= max_scored:
            return quota
        quota += 1
