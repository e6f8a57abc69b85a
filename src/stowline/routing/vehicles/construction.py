"""Heuristics that build routes in one pass: sweep, nearest neighbour and regret insertion.

Each takes an array of clients, and returns a giant tour of them with the fullest route first. They
heed capacities and times, but not the size of the fleet. `savings` is a fourth such heuristic.
"""

import numpy as np

from stowline.jit.decorators import inline, kernel, subroutine
from stowline.jit.references import by_reference
from stowline.routing.vehicles.editing import insert, remove, set_vehicle_type
from stowline.routing.vehicles.insertion import NO_BLINK, NO_POSITION, Scan, best_position
from stowline.routing.vehicles.problem_data import DEPOT, ProblemData, distance
from stowline.routing.vehicles.schedule import is_on_time, update_forward
from stowline.routing.vehicles.solution import (
    NO_ROUTE,
    Solution,
    empty_solution,
    giant_tour,
    is_client,
    route_of,
)

SWEEP_TIMED_ROUTES = 6  # Windows leave routes half empty, so a sweep still adds to this many.
MAX_REFUSED = 16  # Nearest neighbour ends a route once more clients than this would be late in it.
REGRET_BATCH = 16  # Regret insertion compares this many clients at a time.
NOBODY = -1


def empty_routes(data: ProblemData) -> Solution:
    """Return a solution with an empty route for each client, and one more."""
    solution = empty_solution(data, data.num_clients + 1)
    _give_vehicles(data, solution)
    return solution


def sweep(data: ProblemData, clients: np.ndarray) -> np.ndarray:
    """Go round the depot, and insert each client into the newest route that can take it."""
    solution = empty_routes(data)
    # Clients are numbered by their angle round the depot.
    _sweep(data, solution, np.sort(clients))
    return giant_tour(solution, len(clients))


def nearest_neighbour(data: ProblemData, clients: np.ndarray) -> np.ndarray:
    """Drive on to the nearest client that fits, and start a new route when none does."""
    solution = empty_routes(data)
    _nearest_neighbour(data, solution, clients.copy())
    return giant_tour(solution, len(clients))


def regret_insertion(data: ProblemData, clients: np.ndarray) -> np.ndarray:
    """Of the farthest few clients, insert the one that loses most in its second-best route."""
    solution = empty_routes(data)
    farthest_first = clients[(-data.clients["from_depot"][clients]).argsort(kind="stable")]
    _regret_insertion(data, solution, farthest_first, np.empty((REGRET_BATCH, len(clients))))
    return giant_tour(solution, len(clients))


# The next three are subroutines, so that the large kernels which they wrap are compiled only once.


@subroutine
def place_after(data: ProblemData, solution: Solution, client: int, node: int) -> None:
    """Put a client after a node, wherever it was before."""
    if route_of(solution, client) != NO_ROUTE:
        remove(data, solution, client)
    insert(data, solution, client, node)


@subroutine
def check_times(data: ProblemData, solution: Solution, route: int) -> bool:
    """Return whether a route is on time, and bring its times up to date."""
    return is_on_time(data, solution, route)


@subroutine
def cheapest_insertion(
    data: ProblemData, solution: Solution, client: int, route: int
) -> tuple[int, float]:
    """Return a client's best position in a route and its cost, or NO_POSITION and infinity."""
    if not has_room(data, solution, route, data.clients[client].demand):
        return NO_POSITION, np.inf
    scan = Scan(data, solution, client, NO_BLINK, None)
    return best_position(scan, route, np.inf)


@inline
def has_room(data: ProblemData, solution: Solution, route: int, demand: float) -> bool:
    """Return whether a route's vehicle can carry that much more."""
    return solution.routes[route].load + demand <= data.vehicle_types[0].capacity


@kernel
def _give_vehicles(data: ProblemData, solution: Solution) -> None:
    for route in range(data.first_route, len(solution.routes)):
        set_vehicle_type(data, solution, route, 0)


@kernel
def _sweep(data: ProblemData, solution: Solution, clients: np.ndarray) -> None:
    data = by_reference(data)
    solution = by_reference(solution)
    first_route = data.first_route
    new_route = first_route
    num_open = SWEEP_TIMED_ROUTES if data.is_timed else 1
    for client in clients:
        chosen = new_route
        for route in range(max(first_route, new_route - num_open), new_route):
            position, _ = cheapest_insertion(data, solution, client, route)
            if position != NO_POSITION:
                chosen = position
        place_after(data, solution, client, chosen)
        if chosen == new_route:
            new_route += 1


@kernel
def _nearest_neighbour(data: ProblemData, solution: Solution, clients: np.ndarray) -> None:
    """Route the clients, and keep their array in three parts: routed, refused and untried.

    A client is refused if it would be late as the next stop. It is tried again a stop later.
    """
    data = by_reference(data)
    solution = by_reference(solution)
    route = data.first_route
    last = route
    num_routed = 0
    num_refused = 0
    while num_routed < len(clients):
        first_untried = num_routed + num_refused
        nearest = _nearest_with_room(data, solution, last, clients, first_untried)
        if nearest == NOBODY or num_refused > MAX_REFUSED:
            route += 1
            last = route
            num_refused = 0
            continue
        client = clients[nearest]
        clients[nearest] = clients[first_untried]
        place_after(data, solution, client, last)
        # An empty route takes even a client that is late, because no other route would.
        if check_times(data, solution, route) or last == route:
            clients[first_untried] = clients[num_routed]
            clients[num_routed] = client
            num_routed += 1
            num_refused = 0
            last = client
        else:
            remove(data, solution, client)
            check_times(data, solution, route)
            clients[first_untried] = client
            num_refused += 1


@inline
def _nearest_with_room(
    data: ProblemData, solution: Solution, last: int, clients: np.ndarray, start: int
) -> int:
    """Return the index, from `start` on, of the client with room nearest to `last`, or NOBODY."""
    route = route_of(solution, last)
    origin = last if is_client(data, last) else DEPOT
    if data.is_timed:
        update_forward(solution, route, last)
    nearest = NOBODY
    shortest = np.inf
    for index in range(start, len(clients)):
        client = clients[index]
        location = data.clients[client]
        length = distance(data, origin, client)
        if data.is_timed:
            # A client whose window opens late is as far as one could drive until then.
            until_open = location.earliest - solution.times[last].departure
            length = max(length, until_open / data.vehicle_types[0].pace)
        if length < shortest and has_room(data, solution, route, location.demand):
            nearest = index
            shortest = length
    return nearest


@kernel
def _regret_insertion(
    data: ProblemData, solution: Solution, clients: np.ndarray, costs: np.ndarray
) -> None:
    """Route the clients, of which the first few in the array are the batch that is compared.

    `costs` is (batch, routes), and holds what each client of the batch would add to each route.
    Routes are counted from 0 here, so a route's start node is `first_route` higher.
    """
    data = by_reference(data)
    solution = by_reference(solution)
    num_routes = 0
    batch_size = min(REGRET_BATCH, len(clients))
    for upcoming in range(batch_size, batch_size + len(clients)):
        chosen, target = _largest_regret(data, clients[:batch_size], costs, num_routes)
        start = data.first_route + target
        position, _ = cheapest_insertion(data, solution, clients[chosen], start)
        place_after(data, solution, clients[chosen], start if position == NO_POSITION else position)
        if target == num_routes:
            num_routes += 1

        if upcoming < len(clients):
            clients[chosen] = clients[upcoming]
        else:
            batch_size -= 1
            clients[chosen] = clients[batch_size]

        # The newcomer needs a cost for every route, and the others only for the one that changed.
        for index in range(batch_size):
            stale_routes = range(0, num_routes) if index == chosen else range(target, target + 1)
            for route in stale_routes:
                start = data.first_route + route
                _, costs[index, route] = cheapest_insertion(data, solution, clients[index], start)


@inline
def _largest_regret(
    data: ProblemData, batch: np.ndarray, costs: np.ndarray, num_routes: int
) -> tuple[int, int]:
    """Return the index of the client to insert next, and its route, which may be a new one."""
    new_route = num_routes
    chosen = 0
    target = new_route
    largest = -1.0
    for index in range(len(batch)):
        location = data.clients[batch[index]]
        best_route = new_route
        best_cost = location.from_depot + location.to_depot
        second_cost = np.inf
        for route in range(num_routes):
            cost = costs[index, route]
            if cost <= best_cost:
                second_cost = best_cost
                best_cost = cost
                best_route = route
            else:
                second_cost = min(second_cost, cost)
        # A client that is best off in a new route waits until the others are placed.
        regret = 0.0 if best_route == new_route else second_cost - best_cost + 1e-9
        if regret > largest:
            chosen = index
            target = best_route
            largest = regret
    return chosen, target
