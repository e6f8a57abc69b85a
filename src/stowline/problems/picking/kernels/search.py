"""Simulated annealing on carts, by exchanges and by ruin and recreate.

An iteration makes one move in place, and undoes it if it is not accepted. There are two kinds.

- An *exchange* swaps up to two orders of one cart for up to two of another.
- *Ruin and recreate* removes orders from a few carts, and puts each where it adds least distance.
  As in Christiaens and Vanden Berghe's (2020) search, it *blinks*: it sometimes skips a cart.

Both draw orders from a window of near numbers, since those pick in the same part of the warehouse.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import inline, int64, kernel
from stowline.jit.random import below, uniform
from stowline.problems.picking.kernels.carts import (
    Carts,
    Schedule,
    add_order,
    cart_length,
    cart_length_with,
    keep_as_best,
    lateness_cost,
    remove_order,
)
from stowline.problems.picking.kernels.records import ProblemData, Route, index
from stowline.solving.local_search import Segment, acceptance_threshold


class Operator(IntEnum):
    """The kinds of iteration that steering chooses among."""

    REMOVE_ONE = 0  # Each ruined cart loses one order.
    REMOVE_SOME = 1  # Each loses up to MAX_REMOVED_PER_CART.
    EXCHANGE = 2  # Most iterations are exchanges, and the rest are like REMOVE_SOME.


OPERATOR_NAMES = ("one from each", "some from each", "exchanges")

WINDOW = 120  # A move draws from this many orders with consecutive numbers.
NUM_BYSTANDERS = 4  # This many carts may take an order without having lost one.
BLINK_RATE = 0.05
# Distance does not show which cart would be on time, so with due times more is left to chance.
TIMED_BLINK_RATE = 6 * BLINK_RATE
# Heat spreads orders over more carts than cooling can gather again. So while it lasts, uneven
# loads are favoured, by this many temperatures for each squared load.
PACKING_BONUS = 10.0
# An exchange draws one of these pairs, which say how many orders leave each of its two carts.
EXCHANGE_SIZES = ((1, 0), (1, 1), (1, 1), (1, 1), (2, 1), (2, 1), (2, 1), (2, 2))
EXCHANGES_PER_RUIN = 7
MAX_EXCHANGE_DRAWS = 20
MAX_REMOVED_PER_CART = 4
MAX_MOVED_ORDERS = 64
MAX_SAVED_CARTS = 96

# These are the amounts of work, in about nanoseconds, that the search's budget is charged.
RUIN_WORK = 150
REMOVAL_WORK = 50
INSERTION_WORK = 15
EXCHANGE_DRAW_WORK = 12
EXCHANGE_WORK = 70

MOVED_ORDER = np.dtype([("order", index), ("old_cart", index)])
SAVED_CART = np.dtype(
    [("cart", index), ("old_load", np.float64), ("old_length", np.float64)], align=True
)


class Search(NamedTuple):
    """The context of an iteration. `moved` and `saved` hold what is needed to undo its move."""

    data: ProblemData
    route: Route
    carts: Carts
    moved: np.ndarray  # (MAX_MOVED_ORDERS,) of MOVED_ORDER
    saved: np.ndarray  # (MAX_SAVED_CARTS,) of SAVED_CART: the carts that the move may change

    @classmethod
    def on(cls, data: ProblemData, carts: Carts) -> "Search":
        """Return a context with scratch space of its own."""
        moved = np.zeros(MAX_MOVED_ORDERS, MOVED_ORDER)
        saved = np.zeros(MAX_SAVED_CARTS, SAVED_CART)
        return cls(data, Route.allocate(data), carts, moved, saved)


class Move(NamedTuple):
    """The outcome of a move. The counts say how much of the context's two arrays is filled."""

    num_moved: int
    num_saved: int
    added_distance: float  # It is infinite if the move was given up.


@kernel
def run_segment(search: Search, schedule: Schedule, segment: Segment) -> None:
    """Iterate until the statistics reach either of the segment's totals."""
    carts = search.carts
    stats = carts.stats[0]
    packing_bonus = PACKING_BONUS * segment.temperature
    blink_rate = TIMED_BLINK_RATE if schedule.lateness_weight > 0 else BLINK_RATE
    while stats.iterations < segment.max_iterations and stats.work < segment.max_work:
        stats.iterations += 1
        threshold = acceptance_threshold(segment.temperature, carts.streams)
        may_exchange = segment.operator == Operator.EXCHANGE
        if may_exchange and below(carts.streams, 0, EXCHANGES_PER_RUIN + 1) > 0:
            move = _exchange(search)
        else:
            # A move may add more distance than the threshold if it ends lateness or packs better.
            max_added = threshold + carts.lateness_cost[0] + packing_bonus / 2
            move = _ruin(search, segment)
            move = _recreate(search, move, max_added, blink_rate)
            stats.work += RUIN_WORK + REMOVAL_WORK * move.num_moved
        lateness = lateness_cost(carts, schedule) if move.added_distance < np.inf else 0.0
        cost_change = move.added_distance + (lateness - carts.lateness_cost[0])
        for entry in range(move.num_saved):
            saved = search.saved[entry]
            threshold += packing_bonus * (carts.load[saved.cart] ** 2 - saved.old_load**2)
        if cost_change < threshold:
            carts.lateness_cost[0] = lateness
            _accept(carts, cost_change)
        else:
            _undo(search, move)


@inline
def _accept(carts: Carts, cost_change: float) -> None:
    stats = carts.stats[0]
    rounding_error = 1e-12 * stats.current_cost
    stats.current_cost += cost_change
    # Conditional expressions compile without branches, which would be hard to predict here.
    stats.accepted += 1.0 if abs(cost_change) > rounding_error else 0.0
    stats.improved += 1.0 if cost_change < -rounding_error else 0.0
    if stats.current_cost < stats.best_cost - 100 * rounding_error:
        keep_as_best(carts)


@inline
def _undo(search: Search, move: Move) -> None:
    carts = search.carts
    for entry in range(move.num_moved):
        moved = search.moved[entry]
        if carts.cart_of[moved.order] != moved.old_cart:
            remove_order(search.data, carts, moved.order)
            add_order(search.data, carts, moved.order, moved.old_cart)
    for entry in range(move.num_saved):
        saved = search.saved[entry]
        carts.length[saved.cart] = saved.old_length


@inline
def _save_cart(carts: Carts, saved: np.ndarray, entry: int, cart: int) -> None:
    saved[entry].cart = cart
    saved[entry].old_load = carts.load[index(cart)]
    saved[entry].old_length = carts.length[index(cart)]


@inline
def _draw_window(carts: Carts) -> tuple[int, int]:
    """Return the first order of a random window, and the number of orders in it."""
    num_orders = len(carts.cart_of) - 1
    width = min(num_orders, WINDOW)
    # The draw overshoots both ends, or else the first and last orders would seldom be covered.
    start = below(carts.streams, 0, num_orders + width) - width
    return 1 + min(max(0, start), num_orders - width), width


@inline
def _exchange(search: Search) -> Move:
    """Swap orders between two carts."""
    data = search.data
    carts = search.carts
    num_moved = _draw_exchange(search)
    if num_moved == 0:
        return Move(0, 0, np.inf)
    first_cart = search.saved[0].cart
    second_cart = search.saved[1].cart
    _save_cart(carts, search.saved, 0, first_cart)
    _save_cart(carts, search.saved, 1, second_cart)
    for entry in range(num_moved):
        moved = search.moved[entry]
        new_cart = second_cart if moved.old_cart == first_cart else first_cart
        remove_order(data, carts, moved.order)
        add_order(data, carts, moved.order, new_cart)
    added_distance = 0.0
    for side in range(2):
        saved = search.saved[side]
        length = cart_length(data, search.route, carts, saved.cart)
        carts.length[index(saved.cart)] = length
        added_distance += length - saved.old_length
    carts.stats[0].work += EXCHANGE_WORK
    return Move(num_moved, 2, added_distance)


@inline
def _draw_exchange(search: Search) -> int:
    """List the orders and two carts of an exchange that fits. Return the number of orders, or 0."""
    carts = search.carts
    start, width = _draw_window(carts)
    for _ in range(MAX_EXCHANGE_DRAWS):
        carts.stats[0].work += EXCHANGE_DRAW_WORK
        sizes = EXCHANGE_SIZES[below(carts.streams, 0, len(EXCHANGE_SIZES))]
        num_moved = 0
        net_load = 0.0  # This much goes from the first cart to the second.
        for side in range(2):
            order = index(start + below(carts.streams, 0, width))
            cart = carts.cart_of[order]
            search.saved[side].cart = cart
            for _ in range(sizes[side]):
                if num_moved > 0 and search.moved[num_moved - 1].order == order:
                    break
                search.moved[num_moved].order = order
                search.moved[num_moved].old_cart = cart
                num_moved += 1
                load = search.data.load[order]
                net_load += load if side == 0 else -load
                order = carts.next_order[order] or carts.first_order[cart]
        first_cart = index(search.saved[0].cart)
        second_cart = index(search.saved[1].cart)
        first_fits = carts.load[first_cart] - net_load <= 1
        second_fits = carts.load[second_cart] + net_load <= 1
        # One unpredictable branch costs less than three.
        if (first_cart != second_cart) & first_fits & second_fits:
            return num_moved
    return 0


@inline
def _draw_carts(carts: Carts, saved: np.ndarray, num_draws: int) -> int:
    """Save the carts of random orders from one window, and return how many distinct ones came."""
    start, width = _draw_window(carts)
    num_saved = 0
    for _ in range(num_draws):
        cart = int64(carts.cart_of[index(start + below(carts.streams, 0, width))])
        is_new = True
        for entry in range(num_saved):
            is_new &= saved[entry].cart != cart
        # A repeated cart is overwritten by the next one, which is faster than branching on it.
        _save_cart(carts, saved, num_saved, cart)
        if is_new:
            num_saved += 1
    return num_saved


@inline
def _ruin(search: Search, segment: Segment) -> Move:
    """Remove random orders from `segment.strength` carts, on average.

    They are listed for reinsertion either from large to small or in a random order.
    """
    data = search.data
    carts = search.carts
    num_ruined = 2 + below(carts.streams, 0, 2 * segment.strength - 3)
    num_saved = _draw_carts(carts, search.saved, num_ruined + NUM_BYSTANDERS + 1)
    is_largest_first = uniform(carts.streams, 0) < 0.5
    num_moved = 0
    added_distance = 0.0
    for entry in range(min(num_ruined, num_saved)):
        cart = search.saved[entry].cart
        cart_size = _count_orders(carts, cart)
        num_wanted = 1
        if segment.operator != Operator.REMOVE_ONE:
            num_wanted += below(carts.streams, 0, min(MAX_REMOVED_PER_CART, (cart_size + 2) // 2))
        for _ in range(min(num_wanted, cart_size, MAX_MOVED_ORDERS - num_moved)):
            order = carts.first_order[cart]
            for _ in range(below(carts.streams, 0, cart_size)):
                order = carts.next_order[order]
            remove_order(data, carts, int64(order))
            _list_removed(search, num_moved, int64(order), cart, is_largest_first)
            num_moved += 1
            cart_size -= 1
        length = cart_length(data, search.route, carts, cart)
        added_distance = added_distance + length - carts.length[cart]
        carts.length[cart] = length
    return Move(num_moved, num_saved, added_distance)


@inline
def _count_orders(carts: Carts, cart: int) -> int:
    count = 0
    order = carts.first_order[cart]
    while order:
        count += 1
        order = carts.next_order[order]
    return count


@inline
def _list_removed(
    search: Search, num_moved: int, order: int, cart: int, is_largest_first: bool
) -> None:
    """Insert an order among the moved ones, by its load or else at a random place."""
    moved = search.moved
    load = search.data.load
    if is_largest_first:
        place = num_moved
        while place > 0 and load[moved[place - 1].order] < load[index(order)]:
            place -= 1
    else:
        place = below(search.carts.streams, 0, num_moved + 1)
    for entry in range(num_moved, place, -1):
        moved[entry] = moved[entry - 1]
    moved[place].order = order
    moved[place].old_cart = cart


@inline
def _recreate(search: Search, ruin: Move, max_added: float, blink_rate: float) -> Move:
    """Put each removed order where it adds least. Give up once the move has added `max_added`."""
    carts = search.carts
    num_saved = ruin.num_saved
    added_distance = ruin.added_distance
    for entry in range(ruin.num_moved):
        order = search.moved[entry].order
        cart, added = _cheapest_cart(search, order, num_saved, blink_rate)
        if cart == 0 and num_saved < MAX_SAVED_CARTS:
            cart = _draw_empty_cart(carts)
            _save_cart(carts, search.saved, num_saved, cart)
            num_saved += 1
            added = _insertion_cost(search, order, cart)
        added_distance += added
        if added_distance >= max_added:
            return Move(ruin.num_moved, num_saved, np.inf)
        add_order(search.data, carts, order, cart)
        carts.length[cart] += added
    return Move(ruin.num_moved, num_saved, added_distance)


@inline
def _cheapest_cart(
    search: Search, order: int, num_saved: int, blink_rate: float
) -> tuple[int, float]:
    """Return the saved cart to which an order adds least, or 0, and the distance that it adds."""
    carts = search.carts
    best_cart = 0
    least_added = np.inf
    for entry in range(num_saved):
        cart = search.saved[entry].cart
        if carts.first_order[index(cart)]:
            is_too_full = carts.load[index(cart)] + search.data.load[index(order)] > 1
            if is_too_full or uniform(carts.streams, 0) < blink_rate:
                continue
        added = _insertion_cost(search, order, cart)
        if added < least_added:
            best_cart = cart
            least_added = added
    return best_cart, least_added


@inline
def _insertion_cost(search: Search, order: int, cart: int) -> float:
    carts = search.carts
    length = cart_length_with(search.data, search.route, carts, cart, order)
    carts.stats[0].work += INSERTION_WORK
    return length - carts.length[index(cart)]


@inline
def _draw_empty_cart(carts: Carts) -> int:
    """Return an empty cart. There is one whenever an order is unassigned."""
    num_carts = len(carts.first_order) - 1
    # The carts in use are bunched at the low numbers, so a random start makes the scan short.
    cart = 1 + below(carts.streams, 0, num_carts)
    while carts.first_order[cart]:
        cart = cart % num_carts + 1
    return cart
