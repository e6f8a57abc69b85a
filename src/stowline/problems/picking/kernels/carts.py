"""The solution that the search changes: which cart each order is in, and what that costs.

The search meets the same carts again and again, so their lengths are cached. A cart's key is the
exclusive or of its orders' hashes, which adding or removing an order updates in one step.
"""

from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import inline, int64, kernel, subroutine
from stowline.jit.random import scramble
from stowline.problems.picking.kernels.records import ProblemData, Route, RoutingMethod, index
from stowline.problems.picking.kernels.route_length import mark_orders, measure_polished_route
from stowline.solving.local_search import new_stats

CACHE_SIZE = 2**16  # It is a power of two, so that a key's low bits give its slot.

# These are the amounts of work, in about nanoseconds, that the search's budget is charged.
ROUTE_WORK = 100
INSERTION_ROUTE_WORK = 3000
DESCENT_WORK = 4000
ROUTE_WORK_PER_AISLE = 15
LATENESS_WORK_PER_ORDER = 5


class Carts(NamedTuple):
    """The state of a search. There are as many carts as orders, and both are numbered from 1."""

    cart_of: np.ndarray  # (orders + 1,): 0 while an order is unassigned
    next_order: np.ndarray  # (orders + 1,)
    first_order: np.ndarray  # (carts + 1,): 0 for an empty cart
    load: np.ndarray  # (carts + 1,)
    length: np.ndarray  # (carts + 1,)
    key: np.ndarray  # (carts + 1,)
    best_cart_of: np.ndarray  # It is `cart_of` in the best solution so far.
    cached_key: np.ndarray  # (CACHE_SIZE,)
    cached_length: np.ndarray  # (CACHE_SIZE,)
    lateness_cost: np.ndarray  # (1,): the part of the current cost that is not distance
    stats: np.ndarray
    streams: np.ndarray

    @classmethod
    def allocate(cls, size: int, streams: np.ndarray) -> "Carts":
        """Return empty carts for `size` - 1 orders."""
        return cls(
            cart_of=np.zeros(size, np.uint32),
            next_order=np.zeros(size, np.uint32),
            first_order=np.zeros(size, np.uint32),
            load=np.zeros(size),
            length=np.zeros(size),
            key=np.zeros(size, np.uint64),
            best_cart_of=np.zeros(size, np.uint32),
            cached_key=np.zeros(CACHE_SIZE, np.uint64),
            cached_length=np.zeros(CACHE_SIZE),
            lateness_cost=np.zeros(1),
            stats=new_stats(),
            streams=streams,
        )


class Schedule(NamedTuple):
    """What is needed to work out lateness. Times are in minutes."""

    orders_by_due: np.ndarray  # (orders,)
    due: np.ndarray  # (orders + 1,)
    pick_minutes: np.ndarray  # (orders + 1,)
    speed: float
    cart_minutes: float
    lateness_weight: float  # If it is 0, lateness is ignored and the arrays may be empty.
    picker_free: np.ndarray  # (pickers,): scratch space for when each picker is free
    cart_done: np.ndarray  # (carts + 1,): scratch space for when each cart is finished


@kernel
def load_tour(
    data: ProblemData, route: Route, carts: Carts, schedule: Schedule, tour: np.ndarray
) -> None:
    """Fill empty carts from a tour, and make that the best solution so far."""
    stats = carts.stats[0]
    cart = 1
    for order in tour:
        if order:
            add_order(data, carts, order, cart)
        else:
            carts.length[cart] = cart_length(data, route, carts, cart)
            stats.current_cost += carts.length[cart]
            cart += 1
    carts.lateness_cost[0] = lateness_cost(carts, schedule)
    stats.current_cost += carts.lateness_cost[0]
    keep_as_best(carts)


@inline
def keep_as_best(carts: Carts) -> None:
    """Record the current solution as the best one."""
    carts.stats[0].best_cost = carts.stats[0].current_cost
    for order in range(len(carts.cart_of)):
        carts.best_cart_of[order] = carts.cart_of[order]


@inline
def _order_key(order: int) -> np.uint64:
    return scramble(np.uint64(order))


@inline
def add_order(data: ProblemData, carts: Carts, order: int, cart: int) -> None:
    """Put an unassigned order in a cart. The caller updates the cart's length."""
    carts.next_order[index(order)] = carts.first_order[index(cart)]
    carts.first_order[index(cart)] = order
    carts.cart_of[index(order)] = cart
    carts.load[index(cart)] += data.load[index(order)]
    carts.key[index(cart)] ^= _order_key(order)


@inline
def remove_order(data: ProblemData, carts: Carts, order: int) -> None:
    """Take an order out of its cart, if it is in one. The caller updates the cart's length."""
    removed = index(order)
    cart = carts.cart_of[removed]
    if cart == 0:
        return
    carts.cart_of[removed] = 0
    previous = carts.first_order[cart]
    if previous == removed:
        carts.first_order[cart] = carts.next_order[removed]
    else:
        while carts.next_order[previous] != removed:
            previous = carts.next_order[previous]
        carts.next_order[previous] = carts.next_order[removed]
    carts.load[cart] -= data.load[removed]
    carts.key[cart] ^= _order_key(order)


@inline
def cart_length(data: ProblemData, route: Route, carts: Carts, cart: int) -> float:
    """Return the length of the route for the orders that are now in a cart."""
    first_order = int64(carts.first_order[index(cart)])
    return _cached_length(data, route, carts, first_order, carts.key[index(cart)])


@inline
def cart_length_with(data: ProblemData, route: Route, carts: Carts, cart: int, order: int) -> float:
    """Return the length that a cart's route would have with an unassigned order added."""
    # The order's link is unused, so it can head the cart's list without changing the cart.
    carts.next_order[index(order)] = carts.first_order[index(cart)]
    return _cached_length(data, route, carts, order, carts.key[index(cart)] ^ _order_key(order))


@inline
def _cached_length(
    data: ProblemData, route: Route, carts: Carts, first_order: int, key: np.uint64
) -> float:
    slot = key & np.uint64(CACHE_SIZE - 1)
    if carts.cached_key[slot] != key:
        mark_orders(data, route, first_order, carts.next_order)
        carts.cached_key[slot] = key
        carts.cached_length[slot] = measure_polished_route(data, route) if first_order else 0.0
        work = INSERTION_ROUTE_WORK if data.routing == RoutingMethod.INSERTION else ROUTE_WORK
        work += DESCENT_WORK * data.descents
        carts.stats[0].work += work + ROUTE_WORK_PER_AISLE * len(data.aisle_x)
    return carts.cached_length[slot]


@inline
def lateness_cost(carts: Carts, schedule: Schedule) -> float:
    """Return the weighted lateness of all orders."""
    if schedule.lateness_weight == 0:
        return 0.0
    return schedule.lateness_weight * _late_minutes(carts, schedule)


@subroutine
def _late_minutes(carts: Carts, schedule: Schedule) -> float:
    """Send out the carts by their earliest due time, each with the first picker who is free."""
    picker_free = schedule.picker_free
    picker_free.fill(0)
    schedule.cart_done.fill(-1)
    late_minutes = 0.0
    for order in schedule.orders_by_due:
        cart = carts.cart_of[order]
        if schedule.cart_done[cart] < 0:
            picker = 0
            for other in range(len(picker_free)):
                if picker_free[other] < picker_free[picker]:
                    picker = other
            picker_free[picker] += schedule.cart_minutes + carts.length[cart] / schedule.speed
            member = carts.first_order[cart]
            while member:
                picker_free[picker] += schedule.pick_minutes[member]
                member = carts.next_order[member]
            schedule.cart_done[cart] = picker_free[picker]
        late_minutes += max(0.0, schedule.cart_done[cart] - schedule.due[order])
    carts.stats[0].work += LATENESS_WORK_PER_ORDER * len(schedule.orders_by_due)
    return late_minutes
