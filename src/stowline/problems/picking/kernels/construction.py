"""The constructive batching rules: first come first served, seed, savings, and a user's own.

Each rule fills in `cart_of` for the waiting orders. A cart goes by the number of its first order.
"""

from typing import NamedTuple

import numpy as np

from stowline.jit.callbacks import call_rule, write_candidate
from stowline.jit.decorators import inline, kernel, subroutine
from stowline.problems.picking.kernels.records import ProblemData, Route
from stowline.problems.picking.kernels.route_length import mark_orders, measure_route

# A user's rule sees these fields of each candidate order.
FIELDS = ("added_distance", "alone", "load", "lines", "order", "cart_load", "cart_orders")
MAX_CANDIDATES = 1000
WINDOW = 160  # This many orders, or unfinished carts, are compared with each other.
WAITING = -1  # It stands in `cart_of` for an order that has yet to get a cart.


class Construction(NamedTuple):
    """The context of batching by one rule. The arrays have the shape (orders + 1,)."""

    data: ProblemData
    route: Route
    solo_length: np.ndarray  # It is the length of each order's route if it is picked alone.
    next_order: np.ndarray
    cart_of: np.ndarray


class SavingsTable(NamedTuple):
    """The unfinished carts that the savings rule compares, each in a slot."""

    first_order: np.ndarray  # (slots,): 0 in an empty slot
    load: np.ndarray  # (slots,)
    length: np.ndarray  # (slots,)
    saving: np.ndarray  # (slots, slots): -inf where two carts cannot be merged
    best_saving: np.ndarray  # (slots,): the maximum of each row of `saving`
    load_exponent: float  # Savings are multiplied by the merged load to this power.

    @classmethod
    def allocate(cls, num_slots: int, load_exponent: float) -> "SavingsTable":
        """Return a table of empty slots."""
        return cls(
            first_order=np.zeros(num_slots, np.int64),
            load=np.zeros(num_slots),
            length=np.zeros(num_slots),
            saving=np.full((num_slots, num_slots), -np.inf),
            best_saving=np.full(num_slots, -np.inf),
            load_exponent=load_exponent,
        )


@kernel
def first_come(load: np.ndarray, waiting: np.ndarray, cart_of: np.ndarray) -> None:
    """Take the orders in turn, and open a new cart whenever the next one does not fit."""
    cart = 0
    cart_load = np.inf
    for order in waiting:
        cart_load += load[order]
        if cart_load > 1:
            cart = order
            cart_load = load[order]
        cart_of[order] = cart


@subroutine
def _merged_length(
    data: ProblemData, route: Route, next_order: np.ndarray, first: int, second: int
) -> float:
    """Return the length of one route for two linked lists of orders. A list may be 0, for empty."""
    mark_orders(data, route, first, next_order)
    mark_orders(data, route, second, next_order)
    return measure_route(data, route)


@inline
def _length_with(context: Construction, order: int, head: int) -> float:
    """Link an order in front of the list that begins with `head`, and return their length."""
    context.next_order[order] = head
    return _merged_length(context.data, context.route, context.next_order, order, 0)


@kernel
def seed(context: Construction, seeds: np.ndarray, window: int) -> None:
    """Open a cart with the next of `seeds`, and add the order that saves most, while any fits."""
    for seed_order in seeds:
        if context.cart_of[seed_order] != WAITING:
            continue
        context.next_order[seed_order] = 0
        order = seed_order
        length = context.solo_length[seed_order]
        load = 0.0
        while order:
            context.cart_of[order] = seed_order
            load += context.data.load[order]
            order, length = _best_addition(context, order, load, length, window)


@inline
def _best_addition(
    context: Construction, head: int, load: float, length: float, window: int
) -> tuple[int, float]:
    """Return the order that saves most by joining a cart, or 0, and the cart's length with it.

    The candidates are the `window` waiting orders whose numbers are nearest to the cart's seed.
    """
    cart_of = context.cart_of
    seed_order = cart_of[head]
    best_order = 0
    best_saving = -np.inf
    best_length = 0.0
    num_seen = 0
    for step in range(2, 2 * len(cart_of)):
        offset = step // 2 if step % 2 else -(step // 2)  # It runs -1, 1, -2, 2 and so on.
        order = seed_order + offset
        if not 0 < order < len(cart_of) or cart_of[order] != WAITING:
            continue
        num_seen += 1
        if num_seen > window:
            break
        if load + context.data.load[order] <= 1:
            new_length = _length_with(context, order, head)
            saving = length + context.solo_length[order] - new_length
            if saving > best_saving:
                best_order = order
                best_saving = saving
                best_length = new_length
    return best_order, best_length


@kernel
def user_rule(
    context: Construction,
    waiting: np.ndarray,
    callback: int,
    original_index: np.ndarray,
    candidates: np.ndarray,
) -> None:
    """Fill one cart after another. A user's rule picks among the first waiting orders that fit."""
    data = context.data
    num_left = len(waiting)
    while num_left:
        cart = 0
        head = 0
        cart_load = 0.0
        cart_orders = 0.0
        length = 0.0
        while True:
            count = 0
            for order in waiting:
                is_waiting = context.cart_of[order] == WAITING
                if count < MAX_CANDIDATES and is_waiting and cart_load + data.load[order] <= 1:
                    added = _length_with(context, order, head) - length
                    lines = float(data.first_line[order + 1]) - data.first_line[order]
                    number = float(original_index[order])
                    of_order = (added, context.solo_length[order], data.load[order], lines, number)
                    write_candidate(callback, count, (*of_order, cart_load, cart_orders))
                    candidates[count] = order
                    count += 1
            if count == 0:
                break
            chosen = candidates[call_rule(callback, count)]
            length = _length_with(context, chosen, head)
            head = chosen
            cart = cart or chosen
            context.cart_of[chosen] = cart
            cart_load += data.load[chosen]
            cart_orders += 1
            num_left -= 1


@kernel
def savings(context: Construction, waiting: np.ndarray, table: SavingsTable) -> None:
    """Merge the two carts that save most, and work out their savings anew, while any two fit.

    Every order begins in a cart of its own. A cart that fits with no other leaves the table, and
    the next waiting order takes its slot.
    """
    num_admitted = 0
    while True:
        num_admitted = _refill(context, table, waiting, num_admitted)
        slot = _first_maximum(table.best_saving)
        if table.best_saving[slot] > -np.inf:
            _merge(context, table, slot, _first_maximum(table.saving[slot]))
        elif num_admitted == len(waiting):
            break
    for first_order in table.first_order:
        _close_cart(context.cart_of, context.next_order, first_order)


@inline
def _first_maximum(values: np.ndarray) -> int:
    best = 0
    for position in range(len(values)):
        if values[position] > values[best]:
            best = position
    return best


@inline
def _refill(
    context: Construction, table: SavingsTable, waiting: np.ndarray, num_admitted: int
) -> int:
    """Replace finished carts with waiting orders, and return how many have been admitted in all."""
    num_slots = len(table.first_order)
    for slot in range(num_slots):
        # Until the table has been filled once, a cart may still find a partner.
        may_leave = num_admitted >= num_slots or table.first_order[slot] == 0
        if table.best_saving[slot] > -np.inf or not may_leave:
            continue
        _close_cart(context.cart_of, context.next_order, table.first_order[slot])
        table.first_order[slot] = 0
        if num_admitted < len(waiting):
            order = waiting[num_admitted]
            num_admitted += 1
            context.next_order[order] = 0
            table.first_order[slot] = order
            table.load[slot] = context.data.load[order]
            table.length[slot] = context.solo_length[order]
            _update_savings(context, table, slot)
    return num_admitted


@inline
def _merge(context: Construction, table: SavingsTable, slot: int, other: int) -> None:
    """Move the orders of the `other` slot's cart into this one's."""
    next_order = context.next_order
    first = table.first_order[slot]
    second = table.first_order[other]
    table.length[slot] = _merged_length(context.data, context.route, next_order, first, second)
    table.load[slot] += table.load[other]
    last = first
    while next_order[last]:
        last = next_order[last]
    next_order[last] = second
    table.first_order[other] = 0
    _update_savings(context, table, other)
    _update_savings(context, table, slot)


@subroutine
def _close_cart(cart_of: np.ndarray, next_order: np.ndarray, first_order: int) -> None:
    order = first_order
    while order:
        cart_of[order] = first_order
        order = next_order[order]


@subroutine
def _update_savings(context: Construction, table: SavingsTable, slot: int) -> None:
    """Work out the savings between a slot that has changed and every other one."""
    best_saving = table.best_saving
    best_saving[slot] = -np.inf
    for other in range(len(best_saving)):
        if other == slot:
            continue
        was_best = table.saving[other, slot] == best_saving[other] > -np.inf
        saving = _saving(context, table, slot, other)
        table.saving[slot, other] = saving
        table.saving[other, slot] = saving
        best_saving[slot] = max(best_saving[slot], saving)
        if was_best:
            best_saving[other] = saving
            for partner in range(len(best_saving)):
                best_saving[other] = max(best_saving[other], table.saving[other, partner])
        else:
            best_saving[other] = max(best_saving[other], saving)


@inline
def _saving(context: Construction, table: SavingsTable, slot: int, other: int) -> float:
    """Return the weighted distance that merging two slots' carts saves, or -inf if they cannot."""
    first = table.first_order[slot]
    second = table.first_order[other]
    load = table.load[slot] + table.load[other]
    if first == 0 or second == 0 or load > 1:
        return -np.inf
    merged = _merged_length(context.data, context.route, context.next_order, first, second)
    saving = table.length[slot] + table.length[other] - merged
    # The small terms let loads decide where nothing is saved, and keep a load of 0 finite.
    return (saving + 1e-9) * (load + 0.02) ** table.load_exponent
