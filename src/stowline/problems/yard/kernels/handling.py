"""Moving the container in hand, and what that costs.

Costs are counted in relocations. A placement is charged one at once if, in hindsight, it covers a
container that leaves earlier. The relocation itself is then free, so over a whole log the charges
add up to the true cost. A container covers those below it. In a block that a reach stacker works
from the aisle, it also covers those behind it. If a pool or a housekeeping move spares a relocation
that has been charged, the charge is refunded.
"""

from stowline.jit.decorators import inline, inline_source, subroutine
from stowline.problems.yard.events import EventKind
from stowline.problems.yard.kernels.cranes import crane_seconds
from stowline.problems.yard.kernels.episode import OVERFLOW, Episode
from stowline.problems.yard.kernels.forecasts import same_pool
from stowline.problems.yard.kernels.masks import count_covered, covered_stack, next_to_lift
from stowline.problems.yard.kernels.pools import update_index
from stowline.problems.yard.kernels.records import (
    NONE,
    Record,
)
from stowline.problems.yard.kernels.summaries import touch
from stowline.problems.yard.layout import OVERFLOW_COST


@inline
def note_change(episode: Episode, stack: int) -> None:
    """Keep a stack's summary, the pools' index and the crane's last work up to date."""
    touch(episode.stock, stack)
    update_index(episode.links, episode.site, episode.stock, int(stack))
    event = episode.timeline.events[episode.progress.event]
    if event.kind != EventKind.HOUSEKEEPING:
        episode.stock.cranes[episode.site.stacks[stack].block].last_work = event.time


@inline_source
def container_in_hand(episode: Episode) -> tuple[Record, int]:
    """Return the container that needs a stack, and the stack that it leaves or NONE."""
    event = episode.timeline.events[episode.progress.event]
    if event.kind == EventKind.ARRIVAL:
        return episode.timeline.containers[event.visit], NONE
    stock = episode.stock
    origin = next_to_lift(episode.site, stock, episode.progress.digging)
    return stock.containers[origin, stock.height[origin] - 1], origin


@subroutine
def move_container(episode: Episode, stack: int, blocking_chance: float) -> float:
    """Put the container in hand on a stack or in the overflow area, and return the cost."""
    container, origin = container_in_hand(episode)
    is_free = episode.timeline.events[episode.progress.event].kind == EventKind.HOUSEKEEPING
    cost = 0.0
    if origin != NONE:
        # A relocation that no placement has paid for is charged now. This happens with a reach
        # stacker, where a container can be in the way without covering an earlier one itself.
        cost += 0 if is_free else 1
        cost -= episode.is_charged[container.visit]
    if stack == OVERFLOW:
        episode.stack_of[container.visit] = OVERFLOW
        cost += OVERFLOW_COST
    else:
        cost += stack_container(episode, container, stack, blocking_chance)
    record_move(episode, container.visit, stack)

    target = NONE if stack == OVERFLOW else stack
    seconds = crane_seconds(episode.site, episode.stock, origin, target, True)
    if origin != NONE:
        episode.stock.height[origin] -= 1
        note_change(episode, origin)
    if target != NONE:
        note_change(episode, target)
    if origin == NONE:
        episode.progress.event += 1
    return cost if is_free else cost + episode.site.operation[0].cost_per_second * seconds


@inline
def stack_container(
    episode: Episode, container: Record, stack: int, blocking_chance: float
) -> float:
    """Add a container to a stack. Return 1 if it covers one that leaves earlier, and else 0."""
    stock = episode.stock
    tier = stock.height[stack]
    stock.containers[stack, tier] = container
    stock.containers[stack, tier].blocking_chance = blocking_chance
    stock.height[stack] = tier + 1
    touch(stock, stack)
    episode.stack_of[container.visit] = stack
    return charge(episode, stack, tier)


@inline
def charge(episode: Episode, stack: int, tier: int) -> float:
    """Note and return whether a container covers one that leaves earlier and is not of its pool."""
    stock = episode.stock
    leaves = episode.timeline.leaves
    container = stock.containers[stack, tier]
    is_blocking = False
    for position in range(count_covered(episode.site, stack)):
        covered = covered_stack(episode.site, stack, position)
        if covered == NONE:
            continue
        for below in range(tier if covered == stack else stock.height[covered]):
            other = stock.containers[covered, below]
            is_earlier = leaves[other.visit] < leaves[container.visit]
            is_blocking |= is_earlier and not same_pool(container, other)
    # A method that takes over a stock pays for its relocations as they come. Refunds of the
    # warm-up's charges would otherwise count as that method's gain.
    is_blocking &= episode.progress.event >= episode.timeline.extent[0].take_over
    episode.is_charged[container.visit] = is_blocking
    return 1.0 * is_blocking


@inline
def record_move(episode: Episode, visit: int, stack: int) -> None:
    """Note a move, unless this is training. The container is already on top of its new stack."""
    if len(episode.moves) == 0:
        return
    move = episode.moves[episode.progress.num_moves]
    move.event = episode.progress.event
    move.visit = visit
    move.stack = stack
    move.tier = episode.stock.height[stack] if stack >= 0 else 0
    move.substitute = NONE
    episode.progress.num_moves += 1


@subroutine
def unspent_charges(episode: Episode) -> int:
    """Return how many containers of the stock were charged a relocation that has not come."""
    count = 0
    for stack, height in enumerate(episode.stock.height):
        for tier in range(height):
            count += episode.is_charged[episode.stock.containers[stack, tier].visit]
    return count
