"""Routes as linked lists, and where a customer fits into one.

Nodes are the customers, and after them a start for each route. A route ends where `after` is 0.
"""

from typing import Any, NamedTuple

import numpy as np

from stowline.jit.decorators import inline, int64, subroutine
from stowline.jit.random import uniform
from stowline.problems.vrp.roads import (
    CLOSES,
    DEMAND,
    OPENS,
    OUTWARD,
    SERVICE,
    Roads,
    drive,
    leg,
    leg_into,
)

index: Any = np.uint32
AFTER, BEFORE, ROUTE, STOPS = range(4)  # `STOPS` belongs to a route's start
# The distance onward; the earliest departure; the latest arrival. For a start: its load, and
# whether its times are up to date and kept.
EDGE, LEAVE, LATEST, LOAD = range(4)
TIMING = LATEST
STALE, ON_TIME, LATE = 0.0, 1.0, 2.0
UNROUTED = 0


class Routes(NamedTuple):
    links: np.ndarray  # (nodes, 4); a route goes by the number of its start
    marks: np.ndarray  # (nodes, 4)


def blank_routes(places: int) -> Routes:
    routes = Routes(np.zeros((2 * places, 4), np.uint32), np.zeros((2 * places, 4)))
    routes.links[places:, ROUTE] = np.arange(places, 2 * places)
    return routes


@subroutine
def clear(roads: Roads, routes: Routes) -> None:
    routes.links.fill(0)
    routes.marks.fill(0)
    for start in range(roads.size, 2 * roads.size):
        routes.links[start, ROUTE] = start


@inline
def after(routes: Routes, node: int) -> int:
    return int64(routes.links[index(node), AFTER])


@inline
def before(routes: Routes, node: int) -> int:
    return int64(routes.links[index(node), BEFORE])


@inline
def route_of(routes: Routes, node: int) -> int:
    return int64(routes.links[index(node), ROUTE])


@inline
def stops(routes: Routes, route: int) -> int:
    return int64(routes.links[index(route), STOPS])


@inline
def has_room(roads: Roads, routes: Routes, route: int, demand: float) -> bool:
    return routes.marks[index(route), LOAD] + demand <= roads.capacity


@inline
def _place(roads: Roads, node: int) -> int:
    return int64(index(node if node < roads.size else 0))


@inline
def link(roads: Roads, routes: Routes, customer: int, previous: int) -> float:
    """Put a customer after a node. Returns the added distance."""
    links, marks, at, behind = routes.links, routes.marks, index(customer), index(previous)
    following, route, old = links[behind, AFTER], links[behind, ROUTE], marks[behind, EDGE]
    links[behind, AFTER] = links[following, BEFORE] = at
    links[at, AFTER], links[at, BEFORE], links[at, ROUTE] = following, behind, route
    marks[behind, EDGE] = leg(roads, _place(roads, previous), int64(at))
    marks[at, EDGE] = leg(roads, int64(at), int64(following))
    _count(routes, int64(route), 1, roads.facts[at, DEMAND])
    return marks[behind, EDGE] + marks[at, EDGE] - old


@inline
def unlink(roads: Roads, routes: Routes, customer: int) -> float:
    """Take a customer out; it remembers the node before it. Returns the added distance."""
    links, marks, at = routes.links, routes.marks, index(customer)
    behind, following, route = links[at, BEFORE], links[at, AFTER], links[at, ROUTE]
    old = marks[behind, EDGE] + marks[at, EDGE]
    links[behind, AFTER], links[following, BEFORE], links[at, ROUTE] = following, behind, UNROUTED
    marks[behind, EDGE] = leg(roads, _place(roads, int64(behind)), int64(following))
    _count(routes, int64(route), -1, -roads.facts[at, DEMAND])
    return marks[behind, EDGE] - old


@inline
def _count(routes: Routes, route: int, change: int, demand: float) -> None:
    routes.links[index(route), STOPS] += change
    routes.marks[index(route), LOAD] += demand
    routes.marks[index(route), TIMING] = STALE


@inline
def is_on_time(roads: Roads, routes: Routes, route: int) -> bool:
    """Whether a route keeps its windows and its shift. It brings the route's times up to date."""
    if not roads.timed:
        return True
    if routes.marks[index(route), TIMING] == STALE:
        _retime(roads, routes, route)
    return routes.marks[index(route), TIMING] == ON_TIME


@inline
def _retime(roads: Roads, routes: Routes, route: int) -> None:
    facts, marks = roads.facts, routes.marks
    node, now, busy, kept = route, facts[0, OPENS], 0.0, True
    marks[index(route), LEAVE] = now
    while after(routes, node):
        following = after(routes, node)
        trip = drive(roads, _place(roads, node), following, marks[index(node), EDGE])
        kept &= now + trip <= facts[following, CLOSES]
        now = max(now + trip, facts[following, OPENS]) + facts[following, SERVICE]
        marks[following, LEAVE], node = now, following
        busy += trip + facts[following, SERVICE]
    trip = drive(roads, _place(roads, node), 0, marks[index(node), EDGE])
    latest = marks[0, LATEST] = np.inf if roads.is_open else facts[0, CLOSES]
    now, busy, following = now + trip, busy + trip, 0
    kept &= now <= latest
    while node != route:
        latest -= (
            drive(roads, node, following, marks[index(node), EDGE]) + facts[index(node), SERVICE]
        )
        latest = marks[index(node), LATEST] = min(latest, facts[index(node), CLOSES])
        node, following = before(routes, node), node
    start = min(facts[0, CLOSES], latest - drive(roads, 0, following, marks[index(route), EDGE]))
    # Leaving as late as possible makes a route as short as it can be.
    marks[index(route), TIMING] = (
        ON_TIME if kept and max(busy, now - start) <= roads.shift else LATE
    )


@inline
def cheapest(
    roads: Roads,
    routes: Routes,
    customer: int,
    route: int,
    limit: float,
    blink: float,
    streams: np.ndarray,
) -> tuple[int, float]:
    """The node after which a customer adds least to a route, if under `limit`; or else 0.

    Each better place is overlooked with the chance `blink`.
    """
    best, node, at = 0, route, int64(index(customer))
    if not is_on_time(roads, routes, route):
        return best, limit
    there = roads.facts[at, OUTWARD]
    while True:
        following = after(routes, node)
        onward = leg(roads, at, following)
        added = there + onward - routes.marks[index(node), EDGE]
        if added < limit and (not roads.timed or _in_time(roads, routes, at, node, there, onward)):  # noqa: SIM102
            if blink == 0 or uniform(streams, 0) >= blink:
                best, limit = node, added
        if not following:
            return best, limit
        node, there = following, leg_into(roads, at, following)


@inline
def _in_time(
    roads: Roads, routes: Routes, customer: int, node: int, there: float, onward: float
) -> bool:
    facts, following = roads.facts, after(routes, node)
    arrival = routes.marks[index(node), LEAVE] + drive(roads, _place(roads, node), customer, there)
    leaving = max(arrival, facts[customer, OPENS]) + facts[customer, SERVICE]
    fits = (arrival <= facts[customer, CLOSES]) & (
        leaving + drive(roads, customer, following, onward) <= routes.marks[following, LATEST]
    )
    return fits and (roads.shift == np.inf or _in_shift(roads, routes, customer, node))


@subroutine
def _in_shift(roads: Roads, routes: Routes, customer: int, node: int) -> bool:
    route, load = route_of(routes, node), routes.marks[route_of(routes, node), LOAD]
    link(roads, routes, customer, node)
    fits = is_on_time(roads, routes, route)
    unlink(roads, routes, customer)
    routes.marks[route, LOAD] = load
    is_on_time(roads, routes, route)
    return fits
