"""Ruin and recreate on carts, with annealing. Lengths are remembered by the set of orders."""

import math
from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import inline, int64, kernel, subroutine
from stowline.jit.random import below, scramble, uniform
from stowline.problems.picking.floor import BLOCKS, Floor, Trolley, index, mark_all
from stowline.problems.picking.lengths import measure

OPERATORS = ("one from each", "some from each", "exchanges")
ONE, SOME, EXCHANGE = range(len(OPERATORS))
NEAR = 60  # in number, for orders that are ruined together
BYSTANDERS = 4  # carts that may take an order without having lost one
BLINK = 0.05
# Heat spreads orders over more carts than cooling can gather again. So while it lasts, uneven
# loads are favoured, by this many temperatures for each squared load.
PACKING = 10.0
SHAPES = ((1, 0), (1, 1), (1, 1), (1, 1), (2, 1), (2, 1), (2, 1), (2, 2))  # of exchanges
EXCHANGES = 7  # for each ruin, under that operator
EXCHANGE_TRIES = 20  # to find one that fits
MOST_REMOVED, MOST_TRIED = 64, 96
LOAD, LENGTH = range(2)


class Carts(NamedTuple):
    """Carts are numbered like orders. A cart's orders are a list that ends with 0."""

    cart_of: np.ndarray
    following: np.ndarray
    first: np.ndarray  # by cart
    sums: np.ndarray  # (carts, 2)
    keys: np.ndarray  # by cart: its set of orders, hashed
    best: np.ndarray  # `cart_of` in the best plan so far
    known_keys: np.ndarray
    known_lengths: np.ndarray
    late: np.ndarray  # (1,): the weighted lateness in the current cost
    stats: np.ndarray
    streams: np.ndarray


class Timing(NamedTuple):
    """For lateness, which is left out if `weight` is 0."""

    by_due: np.ndarray  # orders
    due: np.ndarray
    minutes: np.ndarray  # by order, for picking its lines
    speed: float
    cart_minutes: float
    weight: float
    free: np.ndarray  # scratch, by picker
    done: np.ndarray  # scratch, by cart


@kernel
def load(floor: Floor, trolley: Trolley, carts: Carts, timing: Timing, tour: np.ndarray) -> None:
    cart = 1
    for order in tour:
        if order:
            _add(floor, carts, order, cart)
        else:
            carts.sums[cart, LENGTH] = _length(
                floor, trolley, carts, carts.first[cart], carts.keys[cart]
            )
            carts.stats[0].current_cost += carts.sums[cart, LENGTH]
            cart += 1
    carts.late[0] = _lateness(carts, timing)
    carts.stats[0].current_cost += carts.late[0]
    _keep_as_best(carts)


@kernel
def iterate(
    floor: Floor,
    trolley: Trolley,
    carts: Carts,
    timing: Timing,
    scratch: np.ndarray,
    earlier: np.ndarray,
    operator: int,
    strength: int,
    temperature: float,
    iterations: float,
    work: float,
) -> None:
    """`strength` carts lose orders, which then go where they add least."""
    stats, removed, homes, tried = carts.stats, scratch[0], scratch[1], scratch[2]
    while stats[0].iterations < iterations and stats[0].work < work:
        stats[0].iterations += 1
        limit = -temperature * math.log(1 - uniform(carts.streams, 0))
        if operator == EXCHANGE and below(carts.streams, 0, EXCHANGES + 1):
            count, listed, change = _exchange(floor, trolley, carts, removed, homes, tried, earlier)
        else:
            ruined = 2 + below(carts.streams, 0, 2 * strength - 3)
            listed = _list_carts(carts, tried, earlier, ruined + BYSTANDERS)
            count, change = _ruin(
                floor, trolley, carts, tried[: min(ruined, listed)], operator, removed, homes
            )
            change, listed = _recreate(
                floor,
                trolley,
                carts,
                removed[:count],
                tried,
                listed,
                earlier,
                change,
                limit + carts.late[0] + PACKING * temperature / 2,
                timing.weight > 0,
            )
            stats[0].work += 150 + 50 * count
        late = _lateness(carts, timing) if change < np.inf else 0.0
        change += late - carts.late[0]
        for at in range(listed):
            limit += (
                PACKING * temperature * (carts.sums[tried[at], LOAD] ** 2 - earlier[at, LOAD] ** 2)
            )
        if change < limit:
            carts.late[0], least = late, 1e-12 * stats[0].current_cost
            stats[0].current_cost += change
            stats[0].accepted += abs(change) > least
            stats[0].improved += change < -least
            if stats[0].current_cost < stats[0].best_cost - 100 * least:
                _keep_as_best(carts)
            continue
        for at in range(count):
            if carts.cart_of[removed[at]] != homes[at]:
                _take(floor, carts, removed[at])
                _add(floor, carts, removed[at], homes[at])
        for at in range(listed):
            carts.sums[tried[at], LENGTH] = earlier[at, LENGTH]


@inline
def _keep_as_best(carts: Carts) -> None:
    carts.stats[0].best_cost = carts.stats[0].current_cost
    for order in range(len(carts.best)):
        carts.best[order] = carts.cart_of[order]


@inline
def _key(order: int) -> np.uint64:
    return scramble(np.uint64(order))


@inline
def _add(floor: Floor, carts: Carts, order: int, cart: int) -> None:
    it, at = index(order), index(cart)
    carts.following[it], carts.first[at], carts.cart_of[it] = carts.first[at], it, at
    carts.sums[at, LOAD] += floor.load[it]
    carts.keys[at] ^= _key(order)


@inline
def _take(floor: Floor, carts: Carts, order: int) -> None:
    """Out of its cart, if it is in one."""
    it = index(order)
    cart, carts.cart_of[it] = carts.cart_of[it], 0
    if not cart:
        return
    earlier = carts.first[cart]
    if earlier == it:
        carts.first[cart] = carts.following[it]
    else:
        while carts.following[earlier] != it:
            earlier = carts.following[earlier]
        carts.following[earlier] = carts.following[it]
    carts.sums[cart, LOAD] -= floor.load[it]
    carts.keys[cart] ^= _key(order)


@inline
def _length(floor: Floor, trolley: Trolley, carts: Carts, first: int, key: np.uint64) -> float:
    """Of the list from `first`. The empty cart's key is 0, which the memory starts out with."""
    slot = key & np.uint64(len(carts.known_keys) - 1)
    if carts.known_keys[slot] != key:
        mark_all(floor, trolley, int64(first), carts.following)
        carts.known_keys[slot], carts.known_lengths[slot] = (
            key,
            measure(floor, trolley) if first else 0.0,
        )
        carts.stats[0].work += (3000 if floor.routing == BLOCKS else 100) + 15 * len(floor.x)
    return carts.known_lengths[slot]


@inline
def _remember(carts: Carts, tried: np.ndarray, earlier: np.ndarray, at: int, cart: int) -> None:
    tried[at] = cart
    earlier[at, LOAD], earlier[at, LENGTH] = (
        carts.sums[index(cart), LOAD],
        carts.sums[index(cart), LENGTH],
    )


@inline
def _window(carts: Carts) -> tuple[int, int]:
    """The first of some orders with near numbers, and their count."""
    orders = len(carts.cart_of) - 1
    span = min(orders, 2 * NEAR)
    return 1 + min(max(0, below(carts.streams, 0, orders + span) - span), orders - span), span


@inline
def _exchange(
    floor: Floor,
    trolley: Trolley,
    carts: Carts,
    moved: np.ndarray,
    homes: np.ndarray,
    tried: np.ndarray,
    earlier: np.ndarray,
) -> tuple[int, int, float]:
    """Two carts swap up to two orders each. Returns how many orders and carts, and the change."""
    (low, span), streams = _window(carts), carts.streams
    for _ in range(EXCHANGE_TRIES):
        carts.stats[0].work += 12
        shape, count, surplus = below(streams, 0, 8), 0, 0.0
        for side in range(2):
            order = index(low + below(streams, 0, span))
            cart = tried[side] = carts.cart_of[order]
            for _ in range(SHAPES[shape][side]):
                if count and moved[count - 1] == order:
                    break
                moved[count], homes[count], count = order, cart, count + 1
                surplus += floor.load[order] * (1 - 2 * side)
                order = carts.following[order] or carts.first[cart]
        one, other = index(tried[0]), index(tried[1])
        if (
            (one != other)
            & (carts.sums[one, LOAD] - surplus <= 1)
            & (carts.sums[other, LOAD] + surplus <= 1)
        ):
            break
    else:
        return 0, 0, np.inf
    for side in range(2):
        _remember(carts, tried, earlier, side, tried[side])
    for at in range(count):
        _take(floor, carts, moved[at])
        _add(floor, carts, moved[at], int64(one) + int64(other) - homes[at])
    change = 0.0
    for side in range(2):
        cart = index(tried[side])
        carts.sums[cart, LENGTH] = _length(
            floor, trolley, carts, carts.first[cart], carts.keys[cart]
        )
        change += carts.sums[cart, LENGTH] - earlier[side, LENGTH]
    carts.stats[0].work += 70
    return count, 2, change


@inline
def _list_carts(carts: Carts, tried: np.ndarray, earlier: np.ndarray, wanted: int) -> int:
    """Those of random orders near one."""
    (low, span), count = _window(carts), 0
    for _ in range(wanted + 1):
        cart, is_new = int64(carts.cart_of[index(low + below(carts.streams, 0, span))]), True
        for at in range(count):
            is_new &= tried[at] != cart
        _remember(carts, tried, earlier, count, cart)
        count += is_new
    return count


@inline
def _ruin(
    floor: Floor,
    trolley: Trolley,
    carts: Carts,
    ruined: np.ndarray,
    operator: int,
    removed: np.ndarray,
    homes: np.ndarray,
) -> tuple[int, float]:
    """The removed orders end up in a random order, or roughly from large to small."""
    count, change, streams = 0, 0.0, carts.streams
    by_size = uniform(streams, 0) < 0.5
    for cart in ruined:
        held, order = 0, carts.first[cart]
        while order:
            held, order = held + 1, carts.following[order]
        wanted = 1 if operator == ONE else 1 + below(streams, 0, min(4, (held + 2) // 2))
        for _ in range(min(wanted, held, MOST_REMOVED - count)):
            order = carts.first[cart]
            for _ in range(below(streams, 0, held)):
                order = carts.following[order]
            _take(floor, carts, int64(order))
            at = count if by_size else below(streams, 0, count + 1)
            while by_size and at > 0 and floor.load[removed[at - 1]] < floor.load[order]:
                at -= 1
            for later in range(count, at, -1):
                removed[later], homes[later] = removed[later - 1], homes[later - 1]
            removed[at], homes[at], count, held = order, cart, count + 1, held - 1
        length = _length(floor, trolley, carts, carts.first[cart], carts.keys[cart])
        change, carts.sums[cart, LENGTH] = change + length - carts.sums[cart, LENGTH], length
    return count, change


@inline
def _recreate(
    floor: Floor,
    trolley: Trolley,
    carts: Carts,
    removed: np.ndarray,
    tried: np.ndarray,
    listed: int,
    earlier: np.ndarray,
    change: float,
    limit: float,
    is_timed: bool,
) -> tuple[float, int]:
    """Once it cannot be accepted, the change is infinite."""
    # Distance does not show which cart would be on time, so then more is left to chance.
    blink = 6 * BLINK if is_timed else BLINK
    for order in removed:
        best, least, key = 0, np.inf, _key(order)
        for at in range(listed + 1):
            if at == listed and (best or listed == MOST_TRIED):
                break
            if at == listed:
                _remember(carts, tried, earlier, at, _empty_cart(carts))
                listed += 1
            if carts.first[tried[at]] and (
                carts.sums[tried[at], LOAD] + floor.load[order] > 1
                or uniform(carts.streams, 0) < blink
            ):
                continue
            cart = index(tried[at])
            carts.following[order] = carts.first[cart]
            added = (
                _length(floor, trolley, carts, order, carts.keys[cart] ^ key)
                - carts.sums[cart, LENGTH]
            )
            carts.stats[0].work += 15
            if added < least:
                best, least = int64(cart), added
        change += least
        if change >= limit:
            return np.inf, listed
        _add(floor, carts, order, best)
        carts.sums[best, LENGTH] += least
    return change, listed


@inline
def _empty_cart(carts: Carts) -> int:
    """There is one, since an order is out. The search begins anywhere, to be short."""
    count = len(carts.first) - 1
    cart = 1 + below(carts.streams, 0, count)
    while carts.first[cart]:
        cart = cart % count + 1
    return cart


@subroutine
def _lateness(carts: Carts, timing: Timing) -> float:
    """Weighted. A cart goes out when the first of its orders is due next."""
    if timing.weight == 0:
        return 0.0
    timing.free.fill(0)
    timing.done.fill(-1)
    late = 0.0
    for order in timing.by_due:
        cart = carts.cart_of[order]
        if timing.done[cart] < 0:
            picker, member = 0, carts.first[cart]
            for other in range(len(timing.free)):
                picker = other if timing.free[other] < timing.free[picker] else picker
            timing.free[picker] += timing.cart_minutes + carts.sums[cart, LENGTH] / timing.speed
            while member:
                timing.free[picker] += timing.minutes[member]
                member = carts.following[member]
            timing.done[cart] = timing.free[picker]
        late += max(0.0, timing.done[cart] - timing.due[order])
    carts.stats[0].work += 5 * len(timing.by_due)
    return timing.weight * late
