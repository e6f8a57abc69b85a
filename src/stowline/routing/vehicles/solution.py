"""Routes as doubly linked lists, so that a client is inserted or removed in constant time.

- Node 0 is the end of every route, so a route ends where `next` is DEPOT.
- The clients follow, and then any nodes that can stand for a reload.
- The nodes from `first_route` on are the starts of routes. A route has the number of its start
  node, so "after node `route`" means "first in that route". Any route can have any vehicle type.

A node also describes the leg that leaves it, and a position is the node to insert after.

Outside the kernels, the routes of a plain instance travel as a giant tour: one array of clients
with DEPOT after each route, such as [3, 1, 0, 2, 0].
"""

from typing import Any, NamedTuple

import numpy as np

from stowline.jit.decorators import inline, int64, kernel
from stowline.routing.vehicles.problem_data import DEPOT, ProblemData, record_type, with_extras

# An index that is known to be unsigned spares Numba's check for negative ones.
unsigned: Any = np.uint32

NO_ROUTE = 0  # It is the route of a node that is in none.

NODE = np.dtype(
    [
        ("next", np.uint32),
        ("previous", np.uint32),
        ("route", np.uint32),
        ("location", np.uint32),
        ("next_location", np.uint32),
        ("label", np.uint32),  # It is the vehicle type of a start node, or the depot of a reload.
        ("length", np.float64),  # It is the leg's entry in the vehicle's cost table.
    ],
    align=True,
)

# `schedule` explains these, and when they are up to date.
TIMES = np.dtype(
    [
        ("rank", np.float64),  # Ranks rise along a route.
        ("earliest", np.float64),
        ("latest", np.float64),
        ("service_duration", np.float64),
        ("drive", np.float64),  # It is the duration of the leg.
        ("departure", np.float64),
        ("latest_arrival", np.float64),  # It is at the leg's far end.
        ("busy", np.float64),  # It sums driving and service up to the departure, but not waiting.
        ("latest_start", np.float64),  # A route that starts later misses a window up to here.
        ("busy_after", np.float64),  # It sums driving and service from the leg's far end on.
        ("earliest_end", np.float64),  # The windows after the leg allow no earlier end.
    ]
)

ROUTE = np.dtype(
    [
        ("load", np.float64),
        ("length", np.float64),
        ("num_clients", np.uint32),
        ("num_reloads", np.uint32),
        ("last", np.uint32),
        ("forward_until", np.uint32),  # Departures are up to date as far as this node.
        ("backward_from", np.uint32),  # Latest arrivals are up to date from this node on.
        ("are_trips_current", np.bool_),  # This covers the next four, which `trips` works out.
        ("are_trips_feasible", np.bool_),
        ("time_cost", np.float64),  # It is the cost of the time that is not spent on the road.
        ("distance", np.float64),
        ("travel_duration", np.float64),
    ],
    align=True,
)

# `trips` explains the next three. "Before" includes the node, and both end with its trip.
VISIT = record_type(
    "distance travel_duration release_before release_after departure busy latest_start",
    "kinds_before kinds_after num_open_pairs is_in_first_trip",
)
LOAD = record_type("to_deliver picked_up peak_before peak_after")
DEPARTURES = record_type("earliest latest")


class RouteExtras(NamedTuple):
    """What a solution notes for an instance with `Extras`."""

    sums: np.ndarray  # (nodes, sums): each route's totals of `Extras.demands`
    visits: np.ndarray  # (nodes,) of VISIT
    loads: np.ndarray  # (nodes, kinds of capacity) of LOAD
    departures: np.ndarray  # (nodes, breaks + 1) of DEPARTURES, by the number of breaks taken
    moments: np.ndarray  # (breaks + 1,): room for one such row of times


class Solution(NamedTuple):
    """A set of routes, which need not hold every client."""

    nodes: np.ndarray  # (nodes,) of NODE
    times: np.ndarray  # (nodes,) of TIMES, or empty if the instance is not timed
    routes: np.ndarray  # (nodes,) of ROUTE, of which only those of start nodes are used
    num_used: np.ndarray  # (types,): the number of routes of each type that have clients
    extras: Any  # It is `RouteExtras`, or None for a plain instance.


def empty_solution(data: ProblemData, num_routes: int) -> Solution:
    """Return that many empty routes. Each needs `editing.set_vehicle_type` before it is used."""
    num_nodes = data.first_route + num_routes
    starts = np.arange(data.first_route, num_nodes)
    nodes = np.zeros(num_nodes, NODE)
    nodes["location"][: len(data.clients)] = data.clients["location"]
    nodes["route"][data.first_route :] = starts
    routes = np.zeros(num_nodes, ROUTE)
    routes["last"][data.first_route :] = starts
    times = np.zeros(num_nodes if data.is_timed else 0, TIMES)
    if data.is_timed:
        for name in ("earliest", "latest", "service_duration"):
            times[name][: len(data.clients)] = data.clients[name]
    num_used = np.zeros(len(data.vehicle_types), np.int64)
    return Solution(nodes, times, routes, num_used, _empty_extras(data, num_nodes))


def _empty_extras(data: ProblemData, num_nodes: int) -> RouteExtras | None:
    if data.extras is None:
        return None
    most_breaks = (data.vehicle_types["end_break"] - data.vehicle_types["first_break"]).max()
    return RouteExtras(
        sums=np.zeros((num_nodes, data.extras.demands.shape[1])),
        visits=np.zeros(num_nodes, VISIT),
        loads=np.zeros((num_nodes, data.extras.amounts.shape[1]), LOAD),
        departures=np.zeros((num_nodes, most_breaks + 1), DEPARTURES),
        moments=np.zeros(most_breaks + 1),
    )


def giant_tour(solution: Solution, num_clients: int) -> np.ndarray:
    """Return the giant tour of a solution with that many clients, the fullest route first."""
    routes = solution.routes["num_clients"].nonzero()[0]
    # Rounding makes loads tie that differ only in the order of their sums.
    loads = solution.routes["load"][routes].round(9)
    tour = np.empty(num_clients + len(routes), np.int64)
    _write_tour(solution.nodes, routes[np.lexsort((routes, -loads))], tour)
    return tour


@kernel
def _write_tour(nodes: np.ndarray, routes: np.ndarray, tour: np.ndarray) -> None:
    position = 0
    for route in routes:
        node = route
        while node != DEPOT:
            node = int64(nodes[node].next)
            tour[position] = node
            position += 1


@inline
def next_node(solution: Solution, node: int) -> int:
    """Return the node after a node, or DEPOT at the end of the route."""
    return int64(solution.nodes[unsigned(node)].next)


@inline
def previous_node(solution: Solution, node: int) -> int:
    """Return the node before a node. Before a route's start, that is DEPOT."""
    return int64(solution.nodes[unsigned(node)].previous)


@inline
def route_of(solution: Solution, node: int) -> int:
    """Return the route that holds a node, or NO_ROUTE."""
    return int64(solution.nodes[unsigned(node)].route)


@inline
def last_node(solution: Solution, route: int) -> int:
    """Return a route's last node, which is its start if it is empty."""
    return int64(solution.routes[unsigned(route)].last)


@inline
def route_size(solution: Solution, route: int) -> int:
    """Return the number of clients in a route."""
    return int64(solution.routes[unsigned(route)].num_clients)


@inline
def is_client(data: ProblemData, node: int) -> bool:
    """Return whether a node is a client, and not a start, a reload or the end."""
    return 0 < node <= data.num_clients


@with_extras(otherwise=False)
def is_reload(data: ProblemData, node: int) -> bool:
    """Return whether a node is a reload."""
    return data.num_clients < node < data.first_route


@inline
def is_first(data: ProblemData, solution: Solution, node: int) -> bool:
    """Return whether a node comes right after the start of its route."""
    return previous_node(solution, node) >= data.first_route


@with_extras(otherwise=0)
def type_of(data: ProblemData, solution: Solution, route: int) -> int:
    """Return the index of a route's vehicle type."""
    return int64(solution.nodes[unsigned(route)].label)


@inline
def vehicle_of(data: ProblemData, solution: Solution, route: int) -> Any:
    """Return the record of a route's vehicle type."""
    return data.vehicle_types[unsigned(type_of(data, solution, route))]


@with_extras(otherwise=1.0)
def cost_scale(data: ProblemData, vehicle: Any) -> float:
    """Return what a unit of length costs with a vehicle."""
    return vehicle.cost_scale
