"""Routes as doubly linked lists, so that a client is inserted or removed in constant time.

With n locations there are 2n nodes.

- Node 0 is the depot at the end of every route, so a route ends where `next` is DEPOT.
- Nodes 1 to n - 1 are the clients.
- Nodes n to 2n - 1 are the depot at the start of a route. A route has the number of its start node,
  so "after node `route`" means "first in that route".

Outside the kernels, routes travel as a giant tour: one array of clients with DEPOT after each
route, such as [3, 1, 0, 2, 0].
"""

from typing import Any, NamedTuple

import numpy as np

from stowline.jit.decorators import inline, int64, kernel
from stowline.routing.vehicles.problem_data import DEPOT, ProblemData, distance

# An index that is known to be unsigned spares Numba's check for negative ones.
unsigned: Any = np.uint32

NO_ROUTE = 0  # It is the route of a client that is in none.

NODE = np.dtype(
    [
        ("next", np.uint32),
        ("previous", np.uint32),
        ("route", np.uint32),
        ("distance_to_next", np.float64),
    ],
    align=True,
)

TIMES = np.dtype(
    [
        ("earliest_departure", np.float64),
        ("latest_arrival", np.float64),  # A later one misses a window here or further on.
    ]
)

ROUTE = np.dtype(
    [
        ("load", np.float64),
        ("num_clients", np.uint32),
        ("is_scheduled", np.bool_),  # `is_on_time` and the TIMES of its nodes are up to date.
        ("is_on_time", np.bool_),
    ],
    align=True,
)


class Solution(NamedTuple):
    """A set of routes, which need not hold every client. Each array has an entry for each node."""

    nodes: np.ndarray  # (nodes,) of NODE
    times: np.ndarray  # (nodes,) of TIMES
    routes: np.ndarray  # (nodes,) of ROUTE, of which only those of start nodes are used


def empty_solution(num_locations: int) -> Solution:
    """Return a solution in which every route is empty."""
    num_nodes = 2 * num_locations
    nodes = np.zeros(num_nodes, NODE)
    nodes["route"][num_locations:] = np.arange(num_locations, num_nodes)
    return Solution(nodes, np.zeros(num_nodes, TIMES), np.zeros(num_nodes, ROUTE))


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
    """Return the client after a node, or DEPOT at the end of the route."""
    return int64(solution.nodes[unsigned(node)].next)


@inline
def previous_node(solution: Solution, client: int) -> int:
    """Return the node before a client, which is a start node if the client is first."""
    return int64(solution.nodes[unsigned(client)].previous)


@inline
def route_of(solution: Solution, node: int) -> int:
    """Return the route that holds a node, or NO_ROUTE."""
    return int64(solution.nodes[unsigned(node)].route)


@inline
def distance_to_next(solution: Solution, node: int) -> float:
    """Return the length of the edge that leaves a node."""
    return solution.nodes[unsigned(node)].distance_to_next


@inline
def route_size(solution: Solution, route: int) -> int:
    """Return the number of clients in a route."""
    return int64(solution.routes[unsigned(route)].num_clients)


@inline
def is_first(data: ProblemData, solution: Solution, client: int) -> bool:
    """Return whether a client is the first of its route."""
    return previous_node(solution, client) >= data.num_locations


@inline
def has_room(data: ProblemData, solution: Solution, route: int, demand: float) -> bool:
    """Return whether a route's vehicle can carry that much more."""
    return solution.routes[unsigned(route)].load + demand <= data.capacity


@inline
def location_of(data: ProblemData, node: int) -> int:
    """Return a node's location, which is the depot for a start node."""
    return int64(unsigned(node if node < data.num_locations else DEPOT))


@inline
def insert(data: ProblemData, solution: Solution, client: int, previous: int) -> float:
    """Insert a client after the node `previous`, and return the change in distance."""
    location = int64(unsigned(client))
    node = solution.nodes[location]
    before = solution.nodes[unsigned(previous)]
    following = int64(before.next)
    route = before.route
    old_edge = before.distance_to_next

    before.next = client
    solution.nodes[following].previous = client
    node.next = following
    node.previous = previous
    node.route = route

    inbound = distance(data, location_of(data, previous), location)
    outbound = distance(data, location, following)
    before.distance_to_next = inbound
    node.distance_to_next = outbound
    _update_route(solution, int64(route), 1, data.locations[location].demand)
    return inbound + outbound - old_edge


@inline
def remove(data: ProblemData, solution: Solution, client: int) -> float:
    """Take a client out of its route, and return the change in distance."""
    node = solution.nodes[unsigned(client)]
    previous = int64(node.previous)
    following = int64(node.next)
    route = int64(node.route)
    before = solution.nodes[previous]
    old_edges = before.distance_to_next + node.distance_to_next

    before.next = following
    solution.nodes[following].previous = previous
    node.route = NO_ROUTE

    new_edge = distance(data, location_of(data, previous), following)
    before.distance_to_next = new_edge
    _update_route(solution, route, -1, -data.locations[unsigned(client)].demand)
    return new_edge - old_edges


@inline
def _update_route(solution: Solution, route: int, clients: int, demand: float) -> None:
    """Add to a route's totals, and mark its times as out of date."""
    record = solution.routes[unsigned(route)]
    record.num_clients += clients
    record.load += demand
    record.is_scheduled = False
