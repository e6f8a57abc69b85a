"""Batching rules. Each gives every `waiting` order the number of its cart's first order."""

import numpy as np

from stowline.jit.callbacks import call_rule, write_candidate
from stowline.jit.decorators import kernel, subroutine
from stowline.problems.picking.floor import Floor, Trolley, mark_all
from stowline.problems.picking.lengths import measure

FIELDS = ("added_distance", "alone", "load", "lines", "order", "cart_load", "cart_orders")
MOST_OFFERED = 1000
WINDOW = 160  # orders, or carts in the making, that are compared with each other


@kernel
def first_come(floor: Floor, waiting: np.ndarray, cart: np.ndarray) -> None:
    """In the order of `waiting`, until the next one does not fit."""
    first, load = 0, np.inf
    for order in waiting:
        load += floor.load[order]
        if load > 1:
            first, load = order, floor.load[order]
        cart[order] = first


@kernel
def seed(
    floor: Floor,
    trolley: Trolley,
    seeds: np.ndarray,
    solo: np.ndarray,
    following: np.ndarray,
    cart: np.ndarray,
    window: int,
) -> None:
    """Open a cart with the next of `seeds`, and add the order that saves most, while any fits.

    `cart` is -1 for those that wait. The `window` nearest of them are compared at each step.
    """
    for first in seeds:
        if cart[first] >= 0:
            continue
        newest, load, following[first], cart[first] = first, floor.load[first], 0, first
        length = solo[first]
        while newest:
            head, newest, most, joined, seen = newest, 0, -np.inf, 0.0, 0
            for offset in range(2, 2 * len(cart)):
                order = first + (offset // 2 if offset % 2 else -(offset // 2))
                if not 0 < order < len(cart) or cart[order] >= 0:
                    continue
                seen += 1
                if seen > window:
                    break
                if load + floor.load[order] <= 1:
                    following[order] = head
                    together = _together(floor, trolley, order, 0, following)
                    worth = length + solo[order] - together
                    if worth > most:
                        newest, most, joined = order, worth, together
            if newest:
                cart[newest], load, length = first, load + floor.load[newest], joined


@kernel
def follow(
    floor: Floor,
    trolley: Trolley,
    waiting: np.ndarray,
    solo: np.ndarray,
    desk: int,
    origin: np.ndarray,
    following: np.ndarray,
    cart: np.ndarray,
    offers: np.ndarray,
) -> None:
    """An own rule picks among the oldest orders that fit the newest cart."""
    left, head, first, load, held, length = len(waiting), 0, 0, 0.0, 0.0, 0.0
    while left:
        count = 0
        for order in waiting:
            if count < MOST_OFFERED and not cart[order] and load + floor.load[order] <= 1:
                following[order], lines = head, 1.0 * floor.starts[order + 1] - floor.starts[order]
                added = _together(floor, trolley, order, 0, following) - length
                write_candidate(
                    desk,
                    count,
                    (added, solo[order], floor.load[order], lines, 1.0 * origin[order], load, held),
                )
                offers[count], count = order, count + 1
        if not count:
            head, first, load, held, length = 0, 0, 0.0, 0.0, 0.0
            continue
        head = offers[call_rule(desk, count)]
        first = cart[head] = first or head
        left, load, held = left - 1, load + floor.load[head], held + 1
        length = _together(floor, trolley, head, 0, following)


@subroutine
def _together(floor: Floor, trolley: Trolley, one: int, other: int, following: np.ndarray) -> float:
    mark_all(floor, trolley, one, following)
    mark_all(floor, trolley, other, following)
    return measure(floor, trolley)


@kernel
def savings(
    floor: Floor,
    trolley: Trolley,
    waiting: np.ndarray,
    solo: np.ndarray,
    bias: float,
    following: np.ndarray,
    cart: np.ndarray,
    heads: np.ndarray,
    table: np.ndarray,
) -> None:
    """Join the two carts that save most, and work their savings out anew, while any two fit.

    Savings are multiplied by the joint load to the power `bias`. A cart that fits with no other
    leaves the window, and a waiting order takes its place. The first three lines of `table` hold
    each cart's load, length and best saving; then come all savings.
    """
    load, length, best, saved, slots, coming = (
        table[0],
        table[1],
        table[2],
        table[3:],
        len(heads),
        0,
    )
    heads.fill(0)
    table.fill(-np.inf)
    while True:
        for slot in range(slots):
            if best[slot] == -np.inf and (coming >= slots or not heads[slot]):
                _close(heads[slot], following, cart)
                heads[slot] = 0
                if coming < len(waiting):
                    order = heads[slot] = waiting[coming]
                    following[order], load[slot], length[slot] = 0, floor.load[order], solo[order]
                    coming += 1
                    _rate(floor, trolley, slot, bias, following, heads, table)
        one = other = 0
        for slot in range(slots):
            one = slot if best[slot] > best[one] else one
        if best[one] == -np.inf:
            if coming == len(waiting):
                break
            continue
        for slot in range(slots):
            other = slot if saved[one, slot] > saved[one, other] else other
        length[one], load[one] = (
            _together(floor, trolley, heads[one], heads[other], following),
            load[one] + load[other],
        )
        last = heads[one]
        while following[last]:
            last = following[last]
        following[last], heads[other] = heads[other], 0
        _rate(floor, trolley, other, bias, following, heads, table)
        _rate(floor, trolley, one, bias, following, heads, table)
    for first in heads:
        _close(first, following, cart)


@subroutine
def _close(first: int, following: np.ndarray, cart: np.ndarray) -> None:
    order = first
    while order:
        cart[order], order = first, following[order]


@subroutine
def _rate(
    floor: Floor,
    trolley: Trolley,
    slot: int,
    bias: float,
    following: np.ndarray,
    heads: np.ndarray,
    table: np.ndarray,
) -> None:
    load, length, best, saved = table[0], table[1], table[2], table[3:]
    best[slot] = -np.inf
    for other in range(len(heads)):
        worth, was_best = -np.inf, saved[other, slot] == best[other] > -np.inf
        if heads[slot] and heads[other] and other != slot and load[slot] + load[other] <= 1:
            worth = (
                length[slot]
                + length[other]
                - _together(floor, trolley, heads[slot], heads[other], following)
            )
            worth = (worth + 1e-9) * (load[slot] + load[other] + 0.02) ** bias
        saved[slot, other] = saved[other, slot] = worth
        best[slot] = max(best[slot], worth)
        if other != slot:
            best[other] = worth if was_best else max(best[other], worth)
            for third in range(len(heads) if was_best else 0):
                best[other] = max(best[other], saved[other, third])
