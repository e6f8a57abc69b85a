"""Ruin and recreate by string removal (SISR: Christiaens and Vanden Berghe 2020), with annealing.

Customers that the fleet cannot take wait aside. One of them may push others out, if it has failed
to get in more often than they have together.
"""

import math
from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import inline, int64, kernel, subroutine
from stowline.jit.random import below, uniform
from stowline.problems.vrp.roads import ALONE, CLOSES, DEMAND, OPENS, OUTWARD, Roads
from stowline.problems.vrp.routes import (
    AFTER,
    UNROUTED,
    Routes,
    after,
    before,
    cheapest,
    has_room,
    is_on_time,
    link,
    route_of,
    stops,
    unlink,
)

OPERATORS = ("short strings", "strings", "long strings")
LONGEST = (5, 10, 25)  # customers in a string, by operator
BLINK, SPLIT, NEW_ROUTE = 0.01, 0.5, 0.02  # chances
MOST_REMOVED = 128
FAR_ROUTES = 3  # tried besides the nearby ones: a route may pass on its way to the depot
USED, TOP, ASIDE = range(3)  # routes with customers; the first start never used; customers aside
CUSTOMER_WORK, PLACE_WORK = 45.0, 2.0


class Plan(NamedTuple):
    links: np.ndarray
    marks: np.ndarray
    best: np.ndarray  # what comes after each node in the best routes so far
    aside: np.ndarray
    failures: np.ndarray  # by customer
    counters: np.ndarray
    stats: np.ndarray
    streams: np.ndarray


class Scratch(NamedTuple):
    removed: np.ndarray  # (2, most): customers in the order of removal, and the node before each
    queue: np.ndarray  # the same, in the order of insertion
    keys: np.ndarray
    tried: np.ndarray  # the routes to insert into
    listed: np.ndarray  # by start: the last iteration in which it was one of those


def blank_scratch(roads: Roads) -> Scratch:
    whole = np.zeros((3, MOST_REMOVED), np.int64)
    tried = np.zeros(roads.near.shape[1] + MOST_REMOVED + FAR_ROUTES + 1, np.int64)
    return Scratch(
        whole[:2], whole[2], np.zeros(MOST_REMOVED), tried, np.full(2 * roads.size, -1.0)
    )


@kernel
def load(roads: Roads, plan: Plan, tour: np.ndarray, penalty: float) -> None:
    """From customers with a 0 after each route. Routes beyond the fleet are put aside."""
    routes, node, counters = Routes(plan.links, plan.marks), roads.size, plan.counters
    for customer in tour:
        if counters[USED] == roads.fleet:
            plan.aside[counters[ASIDE]] = customer
            counters[ASIDE] += customer > 0
        elif customer:
            plan.stats[0].current_cost += link(roads, routes, customer, node)
            node = customer
        else:
            counters[USED] += 1
            node = counters[TOP] = roads.size + counters[USED]
    plan.stats[0].current_cost += penalty * counters[ASIDE]
    _keep_as_best(plan)


@kernel
def iterate(
    roads: Roads,
    plan: Plan,
    scratch: Scratch,
    penalty: float,
    operator: int,
    strength: int,
    temperature: float,
    iterations: float,
    work: float,
) -> None:
    routes, stats, counters, streams = (
        Routes(plan.links, plan.marks),
        plan.stats,
        plan.counters,
        plan.streams,
    )
    while stats[0].iterations < iterations and stats[0].work < work:
        stats[0].iterations += 1
        seed, pushing, used = 1 + below(streams, 0, roads.size - 1), -1, counters[USED]
        if counters[ASIDE] and uniform(streams, 0) < 0.5:
            pushing = below(streams, 0, counters[ASIDE])
            seed = plan.aside[pushing]
        limit = -temperature * math.log(1 - uniform(streams, 0)) if pushing < 0 else np.inf
        patience = plan.failures[seed] if pushing >= 0 else 0

        tried = _list_routes(roads, routes, plan, scratch, seed)
        removed, change = _ruin(roads, routes, plan, scratch, seed, LONGEST[operator], strength)
        queued = _sort(roads, scratch, removed, seed if pushing >= 0 else 0, streams)
        # Where a later insertion can bridge a missing road, it is too soon to give up halfway.
        cutoff = np.inf if roads.needs_detours else limit
        change, tried = _recreate(
            roads, routes, plan, scratch, queued, tried, change, cutoff, patience
        )
        stats[0].work += CUSTOMER_WORK * (queued + 4)

        # Where a detour can be quicker than the direct road, removal can make a route late.
        accepted = change < limit
        for at in range(tried if accepted and roads.timed else 0):
            accepted &= is_on_time(roads, routes, scratch.tried[at])
        if pushing >= 0:
            plan.failures[seed] += 1
        if not accepted:
            _restore(roads, routes, scratch, removed, queued)
            counters[USED] = used
            continue
        if pushing >= 0:
            change += penalty * _put_aside(routes, plan, scratch, pushing, queued)
        stats[0].current_cost += change
        stats[0].accepted += abs(change) > 1e-12 * penalty
        stats[0].improved += change < -1e-12 * penalty
        if stats[0].current_cost < stats[0].best_cost - 1e-10 * penalty:
            _keep_as_best(plan)


@inline
def _keep_as_best(plan: Plan) -> None:
    plan.stats[0].best_cost = plan.stats[0].current_cost
    plan.stats[0].work += 0.3 * plan.counters[TOP]
    for node in range(plan.counters[TOP]):
        plan.best[node] = plan.links[node, AFTER]


@inline
def _list_routes(roads: Roads, routes: Routes, plan: Plan, scratch: Scratch, seed: int) -> int:
    """Those of the seed and its neighbours, nearest first, and a few from anywhere."""
    count, stamp = 0, plan.stats[0].iterations
    scratch.listed[UNROUTED] = stamp
    for rank in range(-1, roads.near.shape[1] + FAR_ROUTES):
        if rank >= roads.near.shape[1]:
            route = route_of(routes, below(plan.streams, 0, roads.size))
        else:
            route = route_of(routes, seed if rank < 0 else int64(roads.near[seed, rank]))
        scratch.tried[count] = route
        count += scratch.listed[route] != stamp
        scratch.listed[route] = stamp
    return count


@inline
def _ruin(
    roads: Roads,
    routes: Routes,
    plan: Plan,
    scratch: Scratch,
    seed: int,
    longest: int,
    strength: int,
) -> tuple[int, float]:
    """Remove a string from each route near the seed: `strength` customers on average."""
    streams, stamp = plan.streams, plan.stats[0].iterations
    most = min(longest, (roads.size - 1) / max(1, plan.counters[USED]))
    strings, removed, change = (
        1 + int(uniform(streams, 0) * (4 * strength / (1 + most) - 1)),
        0,
        0.0,
    )
    for rank in range(-1, roads.near.shape[1]):
        customer = seed if rank < 0 else int64(roads.near[seed, rank])
        route = route_of(routes, customer)
        if route == UNROUTED or scratch.listed[route] != stamp:
            continue
        scratch.listed[route] = -1
        length = 1 + int(uniform(streams, 0) * min(stops(routes, route), most))
        if strings == 0 or removed + length >= MOST_REMOVED:
            break
        spared = 0
        if 1 < length < stops(routes, route) and uniform(streams, 0) < SPLIT:
            spared = 1 + below(streams, 0, min(stops(routes, route) - length, 30))
        node, gap = (
            _string_start(roads, routes, customer, length + spared, streams),
            1 + below(streams, 0, length - 1),
        )
        for at in range(length + spared):
            customer, node = node, after(routes, node)
            if not gap <= at < gap + spared:
                scratch.removed[0, removed], scratch.removed[1, removed] = (
                    customer,
                    before(routes, customer),
                )
                change += unlink(roads, routes, customer)
                removed += 1
        plan.counters[USED] -= stops(routes, route) == 0
        strings -= 1
    return removed, change


@inline
def _string_start(
    roads: Roads, routes: Routes, customer: int, length: int, streams: np.ndarray
) -> int:
    """Of a random string of that length that holds the customer."""
    last, behind = customer, length - 1
    for _ in range(below(streams, 0, length)):
        if not after(routes, last):
            break
        last, behind = after(routes, last), behind - 1
    for _ in range(behind):
        if before(routes, customer) >= roads.size:
            break
        customer = before(routes, customer)
    return customer


@inline
def _sort(roads: Roads, scratch: Scratch, removed: int, first: int, streams: np.ndarray) -> int:
    """Queue the removed customers in one of several orders, after `first` if there is one."""
    way, count = below(streams, 0, 15 if roads.timed else 11), int(first > 0)
    scratch.queue[0], scratch.keys[0] = first, -np.inf
    for number in range(removed):
        customer, at = scratch.removed[0, number], count
        facts = roads.facts[customer]
        if way < 4:
            key = uniform(streams, 0)
        elif way < 11:
            key = -facts[DEMAND] if way < 8 else -facts[OUTWARD] if way < 10 else facts[OUTWARD]
        else:
            key = (
                facts[CLOSES] - facts[OPENS]
                if way < 13
                else facts[OPENS]
                if way < 14
                else -facts[CLOSES]
            )
        while at > 0 and scratch.keys[at - 1] > key:
            scratch.queue[at], scratch.keys[at] = scratch.queue[at - 1], scratch.keys[at - 1]
            at -= 1
        scratch.queue[at], scratch.keys[at] = customer, key
        count += 1
    return count


@inline
def _recreate(
    roads: Roads,
    routes: Routes,
    plan: Plan,
    scratch: Scratch,
    queued: int,
    tried: int,
    change: float,
    limit: float,
    patience: int,
) -> tuple[float, int]:
    """Insert the queue greedily. Once it cannot be accepted, the change is infinite."""
    counters, places = plan.counters, 0
    for number in range(queued):
        customer, best, least = scratch.queue[number], 0, limit - change
        demand = roads.facts[customer, DEMAND]
        alone = roads.facts[customer, ALONE]
        opens = counters[USED] < roads.fleet and alone < least
        least = alone if opens else least
        # Greedy insertion alone would hardly ever open a route.
        forced = opens and number == 0 and uniform(plan.streams, 0) < NEW_ROUTE
        for at in range(0 if forced else tried):
            route = scratch.tried[at]
            if has_room(roads, routes, route, demand) and stops(routes, route):
                node, least = cheapest(roads, routes, customer, route, least, BLINK, plan.streams)
                best, places = node or best, places + stops(routes, route) + 4
        if opens and not best:
            best = scratch.tried[tried] = _empty_route(roads, routes, counters)
            tried += 1
        if best:
            change += link(roads, routes, customer, best)
            continue
        patience -= plan.failures[customer] + 1
        if patience < 0:
            change = np.inf
            break
    plan.stats[0].work += PLACE_WORK * places * (2 if roads.timed else 1)
    return change, tried


@inline
def _empty_route(roads: Roads, routes: Routes, counters: np.ndarray) -> int:
    route = roads.size
    while stops(routes, route):
        route += 1
    counters[USED], counters[TOP] = counters[USED] + 1, max(counters[TOP], route + 1)
    return route


@inline
def _restore(roads: Roads, routes: Routes, scratch: Scratch, removed: int, queued: int) -> None:
    for at in range(queued):
        if route_of(routes, scratch.queue[at]) != UNROUTED:
            unlink(roads, routes, scratch.queue[at])
    for at in range(removed - 1, -1, -1):
        link(roads, routes, scratch.removed[0, at], scratch.removed[1, at])


@subroutine
def _put_aside(routes: Routes, plan: Plan, scratch: Scratch, pushing: int, queued: int) -> int:
    """Returns how many more are aside now."""
    counters, earlier = plan.counters, plan.counters[ASIDE]
    counters[ASIDE] -= 1
    plan.aside[pushing] = plan.aside[counters[ASIDE]]
    for at in range(queued):
        plan.aside[counters[ASIDE]] = scratch.queue[at]
        counters[ASIDE] += route_of(routes, scratch.queue[at]) == UNROUTED
    return counters[ASIDE] - earlier
