"""The savings heuristic of Clarke and Wright (1964).

Every client starts on a route of its own. Driving from the last client of one route straight to the
first of another saves a return to the depot. Routes are joined in the order of these savings.
"""

import numpy as np

from stowline.jit.decorators import inline, kernel, subroutine
from stowline.jit.references import by_reference
from stowline.routing.vehicles.construction import check_times, empty_routes, has_room, place_after
from stowline.routing.vehicles.problem_data import DEPOT, ProblemData, distance
from stowline.routing.vehicles.solution import (
    NO_ROUTE,
    Solution,
    giant_tour,
    is_first,
    next_node,
    route_of,
)

NUM_NEIGHBOURS = 24  # A client is only joined to this many of its nearest neighbours.


def rank_pairs(data: ProblemData, shape: float = 1.0) -> np.ndarray:
    """Return (pairs, 2) neighbouring clients whose joining saves distance, best first.

    `shape` weighs the edge between the two. Above 1 it favours clients that are close together.
    """
    neighbours = data.neighbours[1:, :NUM_NEIGHBOURS]
    clients = np.arange(1, len(data.clients)).repeat(neighbours.shape[1])
    pairs = np.column_stack([clients, neighbours.ravel()])
    if not data.is_reversible:
        pairs = np.concatenate([pairs, pairs[:, ::-1]])
    saved = np.empty(len(pairs))
    _compute_savings(data, pairs, shape, saved)
    useful = np.flatnonzero(saved >= 0)
    return pairs[useful[(-saved[useful]).argsort()]]


def savings(data: ProblemData, clients: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Return a giant tour of the clients, by joining routes at the `pairs` from `rank_pairs`."""
    solution = empty_routes(data)
    _join_routes(data, solution, clients, pairs)
    return giant_tour(solution, len(clients))


@kernel
def _compute_savings(data: ProblemData, pairs: np.ndarray, shape: float, saved: np.ndarray) -> None:
    for index in range(len(pairs)):
        tail, head = pairs[index]
        if tail == DEPOT or head == DEPOT:
            saved[index] = -1.0
        else:
            via_depot = data.clients[tail].to_depot + data.clients[head].from_depot
            saved[index] = via_depot - shape * distance(data, tail, head)


@kernel
def _join_routes(
    data: ProblemData, solution: Solution, clients: np.ndarray, pairs: np.ndarray
) -> None:
    """For each pair in turn, drive from its `tail` to its `head` if their routes allow that."""
    data = by_reference(data)
    solution = by_reference(solution)
    for client in clients:
        place_after(data, solution, client, data.first_route + client)
    for index in range(len(pairs)):
        tail, head = pairs[index]
        tail_route = route_of(solution, tail)
        head_route = route_of(solution, head)
        if NO_ROUTE in (tail_route, head_route) or tail_route == head_route:
            continue
        if not has_room(data, solution, tail_route, solution.routes[head_route].load):
            continue
        if data.is_reversible and _is_end(data, solution, tail) and _is_end(data, solution, head):
            if next_node(solution, tail) != DEPOT:
                _reverse(data, solution, tail_route)
            if not is_first(data, solution, head):
                _reverse(data, solution, head_route)
        if next_node(solution, tail) == DEPOT and is_first(data, solution, head):
            _move_rest(data, solution, head_route, tail)
            if not check_times(data, solution, tail_route):
                _move_rest(data, solution, tail, head_route)


@inline
def _is_end(data: ProblemData, solution: Solution, client: int) -> bool:
    return next_node(solution, client) == DEPOT or is_first(data, solution, client)


@subroutine
def _move_rest(data: ProblemData, solution: Solution, source: int, target: int) -> None:
    """Move all the clients after the node `source` to after the node `target`, in their order."""
    while next_node(solution, source) != DEPOT:
        client = next_node(solution, source)
        place_after(data, solution, client, target)
        target = client


@subroutine
def _reverse(data: ProblemData, solution: Solution, route: int) -> None:
    """Reverse a route, by moving each client after the first one to the front."""
    first = next_node(solution, route)
    while next_node(solution, first) != DEPOT:
        place_after(data, solution, next_node(solution, first), route)
