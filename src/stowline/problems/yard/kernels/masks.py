"""The layout's hard rules: where a container may go, and what is in its way."""

from stowline.jit.decorators import inline, subroutine
from stowline.problems.yard.kernels.records import (
    NONE,
    ONLY_LONG,
    ONLY_SHORT,
    Decision,
    Record,
    Site,
    Stock,
)
from stowline.problems.yard.kernels.summaries import refresh

STACKS_PER_ROW = 3  # A stack's ground is shared by at most two other stacks.


@inline
def is_legal(decision: Decision, block: Record, stack: int) -> bool:
    """Return whether a stack can take the container, given that its block accepts it."""
    site = decision.site
    stock = decision.stock
    container = decision.container
    place = site.stacks[stack]
    height = stock.height[stack]
    if height >= block.tiers or place.is_closed or stack == decision.origin:
        return False
    if block.is_paired and not _fits_pair(stock, place, container):
        return False

    refresh(decision, stack)
    summary = stock.summaries[stack]
    if summary.has_long if container.is_short else summary.has_short:
        return False
    if height > 0 and summary.weight_above_kg + container.weight_kg > block.max_weight_above_kg:
        return False

    if block.has_reach_stacker and not _is_reachable(site, stock, stack, decision.origin):
        return False
    if container.imo_divisions == 0:
        return True
    return _is_separated(site, stock, container, stack, decision.origin)


@inline
def is_occupied(stock: Stock, stack: int) -> bool:
    """Return whether a stack exists and holds a container."""
    return stack != NONE and stock.height[stack] > 0


@inline
def splits_pair(site: Site, stock: Stock, stack: int) -> bool:
    """Return whether using this 20 ft stack takes the ground of a longer container."""
    partner = site.stacks[stack].partner
    return partner != NONE and stock.height[stack] == 0 and stock.height[partner] == 0


@inline
def next_to_lift(site: Site, stock: Stock, stack: int) -> int:
    """Return the stack whose top container must be lifted first to dig in `stack`."""
    if not site.blocks[site.stacks[stack].block].has_reach_stacker:
        return stack
    while True:
        obstacle = _obstacle(site, stock, stack)
        if obstacle == NONE:
            return stack
        stack = obstacle


@inline
def count_covered(site: Site, stack: int) -> int:
    """Return how many indices `covered_stack` takes for this stack."""
    place = site.stacks[stack]
    block = site.blocks[place.block]
    if not block.has_reach_stacker:
        return 1
    return 1 + STACKS_PER_ROW * (block.rows - place.row_position)


@inline
def covered_stack(site: Site, stack: int, index: int) -> int:
    """Return one of the stacks that a container on `stack` is in the way of, or NONE.

    The first is the stack itself. The others are behind it, as seen by a reach stacker.
    """
    if index == 0:
        return stack
    rows_between, side = divmod(index - 1, STACKS_PER_ROW)
    aisle_step = site.blocks[site.stacks[stack].block].aisle_step
    return _on_same_ground(site, stack - aisle_step * (rows_between + 1), side)


@inline
def count_in_front(site: Site, stock: Stock, stack: int) -> int:
    """Return how many containers stand between a stack and its block's reach stacker, if any."""
    place = site.stacks[stack]
    block = site.blocks[place.block]
    count = 0
    for distance in range(1, place.row_position if block.has_reach_stacker else 0):
        for side in range(STACKS_PER_ROW):
            other = _on_same_ground(site, stack + block.aisle_step * distance, side)
            if other != NONE:
                count += stock.height[other]
    return count


@inline
def _on_same_ground(site: Site, stack: int, side: int) -> int:
    if side == 0:
        return stack
    if side == 1:
        return site.stacks[stack].left_overlap
    return site.stacks[stack].right_overlap


@inline
def _fits_pair(stock: Stock, place: Record, container: Record) -> bool:
    if place.lengths == (ONLY_LONG if container.is_short else ONLY_SHORT):
        return False
    return not (is_occupied(stock, place.left_overlap) or is_occupied(stock, place.right_overlap))


@subroutine
def _obstacle(site: Site, stock: Stock, stack: int) -> int:
    """Return the occupied stack in front of this one that is nearest to the aisle, or NONE."""
    place = site.stacks[stack]
    aisle_step = site.blocks[place.block].aisle_step
    for distance in range(place.row_position - 1, 0, -1):
        for side in range(STACKS_PER_ROW):
            other = _on_same_ground(site, stack + aisle_step * distance, side)
            if is_occupied(stock, other):
                return other
    return NONE


@inline
def _is_reachable(site: Site, stock: Stock, stack: int, origin: int) -> bool:
    # A container that stayed in its pair of bays could be in the way of the same one again.
    if origin != NONE and site.stacks[origin].pair_start == site.stacks[stack].pair_start:
        return False
    return _obstacle(site, stock, stack) == NONE


@subroutine
def _is_separated(site: Site, stock: Stock, container: Record, stack: int, origin: int) -> bool:
    """Return whether the container would be far enough from all goods that it must avoid."""
    place = site.stacks[stack]
    block = site.blocks[place.block]
    for rule in site.separations:
        avoided = 0
        if container.imo_divisions & rule.classes:
            avoided |= rule.away_from
        if container.imo_divisions & rule.away_from:
            avoided |= rule.classes
        if avoided == 0:
            continue
        # No stack farther off in the numbering can be within the rule's distance.
        reach = STACKS_PER_ROW * (rule.bays + 1) * block.rows
        for other in range(max(block.start, stack - reach), min(block.stop, stack + reach)):
            if not _is_within(place, site.stacks[other], rule):
                continue
            # The top container of the origin is the one that moves.
            height = stock.height[other] - (other == origin)
            for tier in range(height):
                if stock.containers[other, tier].imo_divisions & avoided:
                    return False
    return True


@inline
def _is_within(place: Record, other: Record, rule: Record) -> bool:
    # A long container in a paired block reaches half a position to each side of its middle.
    overhang = 0.5 * (place.lengths == ONLY_LONG) + 0.5 * (other.lengths == ONLY_LONG)
    bays_apart = abs(place.bay_position - other.bay_position) - overhang
    return bays_apart <= rule.bays and abs(place.row - other.row) <= rule.rows
