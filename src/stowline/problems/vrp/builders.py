"""Constructive rules. Each routes the `waiting` customers, and pays no heed to the fleet's size."""

import numpy as np

from stowline.jit.callbacks import call_rule, write_candidate
from stowline.jit.decorators import inline, kernel, subroutine
from stowline.problems.vrp.roads import CLOSES, DEMAND, HOMEWARD, OPENS, OUTWARD, Roads, leg
from stowline.problems.vrp.routes import (
    LEAVE,
    LOAD,
    UNROUTED,
    Routes,
    after,
    before,
    cheapest,
    clear,
    has_room,
    is_on_time,
    link,
    route_of,
    stops,
    unlink,
)

FIELDS = ("added_distance", "from_depot", "demand", "opens", "closes", "customer", "load", "stops")
BATCH = 16  # customers whose regret is compared
OPEN_ROUTES = 6  # that a sweep may still add to, where windows leave routes half empty


@kernel
def savings(roads: Roads, routes: Routes, waiting: np.ndarray, pairs: np.ndarray) -> None:
    """From a route for each customer, join the ends of routes in the order of `pairs`."""
    clear(roads, routes)
    for customer in waiting:
        _put(roads, routes, customer, roads.size + customer)
    for at in range(len(pairs)):
        tail, head = pairs[at, 0], pairs[at, 1]
        ours, theirs = route_of(routes, tail), route_of(routes, head)
        if ours in (theirs, UNROUTED) or theirs == UNROUTED:
            continue
        if not has_room(roads, routes, ours, routes.marks[theirs, LOAD]):
            continue
        if roads.reversible and _is_end(roads, routes, tail) and _is_end(roads, routes, head):
            if after(routes, tail):
                _turn(roads, routes, ours)
            if before(routes, head) != theirs:
                _turn(roads, routes, theirs)
        if not after(routes, tail) and before(routes, head) == theirs:
            _move(roads, routes, theirs, tail)
            if not _keeps_time(roads, routes, ours):
                _move(roads, routes, tail, theirs)


@inline
def _is_end(roads: Roads, routes: Routes, customer: int) -> bool:
    return not after(routes, customer) or before(routes, customer) >= roads.size


@subroutine
def _put(roads: Roads, routes: Routes, customer: int, node: int) -> None:
    if route_of(routes, customer):
        unlink(roads, routes, customer)
    link(roads, routes, customer, node)


@subroutine
def _keeps_time(roads: Roads, routes: Routes, route: int) -> bool:
    return is_on_time(roads, routes, route)


@subroutine
def _move(roads: Roads, routes: Routes, source: int, target: int) -> None:
    """Everything after one node goes after another."""
    while after(routes, source):
        customer = after(routes, source)
        _put(roads, routes, customer, target)
        target = customer


@subroutine
def _turn(roads: Roads, routes: Routes, route: int) -> None:
    first = after(routes, route)
    while after(routes, first):
        _put(roads, routes, after(routes, first), route)


@subroutine
def _quote(
    roads: Roads, routes: Routes, customer: int, route: int, streams: np.ndarray
) -> tuple[int, float]:
    if not has_room(roads, routes, route, roads.facts[customer, DEMAND]):
        return 0, np.inf
    return cheapest(roads, routes, customer, route, np.inf, 0.0, streams)


@kernel
def sweep(roads: Roads, routes: Routes, waiting: np.ndarray, streams: np.ndarray) -> None:
    """Round the depot, each customer goes where it is cheapest in the newest route with room."""
    clear(roads, routes)
    unused = roads.size
    for customer in waiting:
        node = 0
        for route in range(max(roads.size, unused - (OPEN_ROUTES if roads.timed else 1)), unused):
            node = _quote(roads, routes, customer, route, streams)[0] or node
        _put(roads, routes, customer, node or unused)
        unused += not node


@kernel
def nearest(roads: Roads, routes: Routes, waiting: np.ndarray) -> None:
    """Drive on to the nearest customer that fits, waiting included. It reorders `waiting`."""
    clear(roads, routes)
    route = node = roads.size
    done = refused = 0
    while done < len(waiting):
        best, least, here = -1, np.inf, node if node < roads.size else 0
        for at in range(done + refused, len(waiting)):
            customer = waiting[at]
            length = leg(roads, here, customer)
            if roads.timed:
                length = max(
                    length, (roads.facts[customer, OPENS] - routes.marks[node, LEAVE]) / roads.pace
                )
            if length < least and has_room(roads, routes, route, roads.facts[customer, DEMAND]):
                best, least = at, length
        if best < 0 or refused > BATCH:
            route = node = route + 1
            refused = 0
            continue
        customer = waiting[best]
        waiting[best] = waiting[done + refused]
        _put(roads, routes, customer, node)
        if _keeps_time(roads, routes, route) or node == route:
            waiting[done + refused], waiting[done] = waiting[done], customer
            done, refused, node = done + 1, 0, customer
        else:
            unlink(roads, routes, customer)
            _keeps_time(roads, routes, route)
            waiting[done + refused] = customer
            refused += 1


@kernel
def regret(
    roads: Roads, routes: Routes, waiting: np.ndarray, quotes: np.ndarray, streams: np.ndarray
) -> None:
    """Of the next few customers, insert the one whose second-best route is dearest.

    `quotes` holds what each of those would add to each route. It reorders `waiting`.
    """
    clear(roads, routes)
    used, batch = 0, min(BATCH, len(waiting))
    for following in range(batch, batch + len(waiting)):
        chosen, target, most = 0, used, -1.0
        for at in range(batch):
            alone = roads.facts[waiting[at], OUTWARD] + roads.facts[waiting[at], HOMEWARD]
            best, first, second = used, alone, np.inf
            for route in range(used):
                if quotes[at, route] <= first:
                    best, first, second = route, quotes[at, route], first
                second = second if route == best else min(second, quotes[at, route])
            # One that fits nowhere waits until the others are placed, and then opens a route.
            loss = 0.0 if best == used else second - first + 1e-9
            if loss > most:
                chosen, target, most = at, best, loss
        customer, start = waiting[chosen], roads.size + target
        _put(roads, routes, customer, _quote(roads, routes, customer, start, streams)[0] or start)
        used += target == used
        batch -= following >= len(waiting)
        waiting[chosen] = waiting[following if following < len(waiting) else batch]
        for at in range(batch):
            for route in range(0 if at == chosen else target, used if at == chosen else target + 1):
                quotes[at, route] = _quote(roads, routes, waiting[at], roads.size + route, streams)[
                    1
                ]


@kernel
def follow(
    roads: Roads,
    routes: Routes,
    waiting: np.ndarray,
    desk: int,
    origin: np.ndarray,
    offers: np.ndarray,
    streams: np.ndarray,
) -> None:
    """An own rule picks a customer that fits the newest route, to go where it is cheapest."""
    clear(roads, routes)
    route, left = roads.size, len(waiting)
    while left:
        count, held = 0, (routes.marks[route, LOAD], 1.0 * stops(routes, route))
        for customer in waiting:
            if route_of(routes, customer) != UNROUTED:
                continue
            node, added = _quote(roads, routes, customer, route, streams)
            if node or not held[1]:
                it, number = roads.facts[customer], 1.0 * origin[customer]
                write_candidate(
                    desk,
                    count,
                    (added, it[OUTWARD], it[DEMAND], it[OPENS], it[CLOSES], number, *held),
                )
                offers[count, 0], offers[count, 1], count = customer, node or route, count + 1
        if count:
            chosen = call_rule(desk, count)
            _put(roads, routes, offers[chosen, 0], offers[chosen, 1])
        left, route = left - (count > 0), route + (count == 0)


@kernel
def write_out(routes: Routes, starts: np.ndarray, tour: np.ndarray) -> None:
    """The routes of `starts` as one tour, with a 0 after each."""
    at = 0
    for node in starts:
        for _ in range(stops(routes, node) + 1):
            node = tour[at] = after(routes, node)
            at += 1
