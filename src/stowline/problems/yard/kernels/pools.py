"""An index of the pools' members, which finds the most accessible one without a search.

Each pool has a doubly linked list for each rank of accessibility, and each slot that holds a member
is in one of them. A single array holds the links: first one for each slot, and then the heads of
the lists. The index knows only the stock, so it can reveal nothing of the future.
"""

import numpy as np

from stowline.jit.decorators import inline, subroutine
from stowline.problems.yard.kernels.masks import count_covered, count_in_front, covered_stack
from stowline.problems.yard.kernels.records import NONE, Site, Stock
from stowline.problems.yard.pools import NO_POOL

MAX_IN_THE_WAY = 7  # A member behind more containers than this is never taken for another.
NUM_RANKS = 2 * (MAX_IN_THE_WAY + 1)

LINK = np.dtype([(name, np.int32) for name in ("head", "previous", "next")])
UNLINKED = (NONE, NONE, NONE)


def count_links(num_slots: int, num_pools: int) -> int:
    """Return the length of an index, which is 0 if there are no pools."""
    return num_slots + NUM_RANKS * num_pools if num_pools else 0


@inline
def update_index(links: np.ndarray, site: Site, stock: Stock, stack: int) -> None:
    """Bring the index up to date after a change to a stack."""
    if len(links) > 0:
        _relist_covered(links, site, stock, stack)


@subroutine
def most_accessible(
    links: np.ndarray, site: Site, stock: Stock, stack: int, tier: int
) -> tuple[int, int]:
    """Return the stack and the tier, from 0, of the member to take for the container in a slot.

    That is the container itself, unless another member of its pool has a better rank.
    """
    pool = stock.containers[stack, tier].pool
    if pool == NO_POOL:
        return stack, tier
    rank = _rank(stock, stack, tier, count_in_front(site, stock, stack))
    first_head = _first_head(stock, pool)
    for head in range(first_head, first_head + min(rank, NUM_RANKS)):
        if links[head].next != NONE:
            return divmod(links[head].next, stock.containers.shape[1])
    return stack, tier


@inline
def _first_head(stock: Stock, pool: int) -> int:
    return stock.containers.size + NUM_RANKS * pool


@inline
def _rank(stock: Stock, stack: int, tier: int, num_in_front: int) -> int:
    """Rank a member by the containers in its way, and then by whether it covers a stranger."""
    pool = stock.containers[stack, tier].pool
    covers_only_members = True
    for below in range(tier):
        covers_only_members &= stock.containers[stack, below].pool == pool
    return 2 * (num_in_front + stock.height[stack] - 1 - tier) + covers_only_members


@subroutine
def _relist_covered(links: np.ndarray, site: Site, stock: Stock, changed: int) -> None:
    """List anew every slot that the changed stack may be in the way of."""
    num_tiers = stock.containers.shape[1]
    for position in range(count_covered(site, changed)):
        stack = covered_stack(site, changed, position)
        if stack == NONE:
            continue
        num_in_front = count_in_front(site, stock, stack)
        for tier in range(num_tiers):
            head = NONE
            pool = stock.containers[stack, tier].pool
            if tier < stock.height[stack] and pool != NO_POOL:
                rank = _rank(stock, stack, tier, num_in_front)
                if rank < NUM_RANKS:
                    head = _first_head(stock, pool) + rank
            _move_to_list(links, stack * num_tiers + tier, head)


@inline
def _move_to_list(links: np.ndarray, slot: int, head: int) -> None:
    """Put a slot first in the list of `head`, or in none, unless it is there already."""
    link = links[slot]
    if link.head == head:
        return
    if link.head != NONE:
        links[link.previous].next = link.next
        if link.next != NONE:
            links[link.next].previous = link.previous
    link.head = head
    if head != NONE:
        link.previous = head
        link.next = links[head].next
        if link.next != NONE:
            links[link.next].previous = slot
        links[head].next = slot
