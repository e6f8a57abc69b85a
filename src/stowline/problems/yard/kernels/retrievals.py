"""Taking containers out of the yard: the wanted one, or another member of its pool."""

from stowline.jit.decorators import inline, subroutine
from stowline.problems.yard.events import EventKind
from stowline.problems.yard.kernels.cranes import crane_seconds
from stowline.problems.yard.kernels.episode import OVERFLOW, Episode, tier_of
from stowline.problems.yard.kernels.handling import charge, note_change, record_move
from stowline.problems.yard.kernels.masks import next_to_lift
from stowline.problems.yard.kernels.pools import most_accessible
from stowline.problems.yard.kernels.records import (
    NONE,
    Record,
)
from stowline.problems.yard.kernels.summaries import touch


@inline
def retrieve(episode: Episode, event: Record) -> float:
    """Take what a retrieval can take without digging, and return the cost.

    If its container is still there afterwards, `progress.digging` says where to dig.
    """
    episode.progress.digging = episode.stack_of[event.visit]
    has_choice = len(episode.links) > 0 and event.kind == EventKind.RETRIEVAL
    if has_choice and episode.progress.digging >= 0:
        return _retrieve_from_pool(episode, event.visit)
    return _retrieve_free_containers(episode, event.visit)


@subroutine
def _retrieve_from_pool(episode: Episode, visit: int) -> float:
    """Take the most accessible member of a visit's pool, or dig for it, and return the cost."""
    site = episode.site
    stock = episode.stock
    leaves = episode.timeline.leaves
    cost = 0.0
    while episode.stack_of[visit] != NONE:
        own_stack = int(episode.stack_of[visit])
        own_tier = tier_of(episode, visit)
        stack, tier = most_accessible(episode.links, site, stock, own_stack, own_tier)
        lifted = next_to_lift(site, stock, stack)
        top = stock.containers[lifted, stock.height[lifted] - 1].visit
        if leaves[top] == leaves[visit]:
            cost += _retrieve_free_containers(episode, top)
        elif top == stock.containers[stack, tier].visit:
            cost += _trade_places(episode, visit, top)
            first_move = episode.progress.num_moves
            cost += _retrieve_free_containers(episode, visit)
            if len(episode.moves) > 0:
                episode.moves[first_move].substitute = top
        else:
            episode.progress.digging = stack
            break
    return cost


@inline
def _trade_places(episode: Episode, wanted: int, taken: int) -> float:
    """Give the wanted container the other's visit, and the reverse. Return the change in charges.

    The taken one leaves at once, so only its visit matters.
    """
    stock = episode.stock
    stack = int(episode.stack_of[wanted])
    tier = tier_of(episode, wanted)
    staying = stock.containers[stack, tier]
    leaving = stock.containers[episode.stack_of[taken], tier_of(episode, taken)]
    weight_kg = staying.weight_kg
    chance = staying.blocking_chance
    stock.containers[stack, tier] = leaving
    staying.weight_kg = weight_kg
    staying.blocking_chance = chance
    leaving.visit = wanted
    touch(stock, stack)
    episode.stack_of[wanted] = episode.stack_of[taken]
    episode.stack_of[taken] = stack

    # Who blocks whom has changed in the stack of the one that stays.
    cost = 0.0
    for above in range(tier, stock.height[stack]):
        visit = stock.containers[stack, above].visit
        cost -= episode.is_charged[visit]
        cost += charge(episode, stack, above)
    return cost


@subroutine
def _retrieve_free_containers(episode: Episode, visit: int) -> float:
    """Take containers off a visit's stack, top first, while they leave at the visit's instant.

    For a reach stacker, the stacks in front come first. Return the cost, less any refunds.
    """
    site = episode.site
    stock = episode.stock
    leaves = episode.timeline.leaves
    stack = episode.stack_of[visit]
    if stack == OVERFLOW:
        record_move(episode, visit, NONE)
        episode.stack_of[visit] = NONE
    if stack in (NONE, OVERFLOW):
        return 0.0

    seconds = 0.0
    refunds = 0
    while stock.height[stack] > 0:
        lifted = next_to_lift(site, stock, stack)
        top = stock.containers[lifted, stock.height[lifted] - 1]
        if leaves[top.visit] != leaves[visit]:
            break
        record_move(episode, top.visit, NONE)
        seconds += crane_seconds(site, stock, lifted, NONE, True)
        stock.height[lifted] -= 1
        episode.stack_of[top.visit] = NONE
        refunds += episode.is_charged[top.visit]
        note_change(episode, lifted)
    return site.operation[0].cost_per_second * seconds - refunds
