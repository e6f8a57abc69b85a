"""Building routes by a user's rule, which picks the next client for the newest route."""

import numpy as np

from stowline.jit.callbacks import call_rule, write_candidate
from stowline.jit.decorators import kernel
from stowline.jit.references import by_reference
from stowline.routing.vehicles.construction import cheapest_insertion, empty_routes, place_after
from stowline.routing.vehicles.insertion import NO_POSITION
from stowline.routing.vehicles.problem_data import NEVER, ProblemData
from stowline.routing.vehicles.solution import (
    NO_ROUTE,
    Solution,
    giant_tour,
    route_of,
    route_size,
)

# A user's rule sees these fields of each candidate.
FIELDS = ("added_distance", "from_depot", "demand", "opens", "closes", "customer", "load", "stops")

CANDIDATE = np.dtype([("client", np.int64), ("position", np.int64)])


def build_routes(
    data: ProblemData, place_of: np.ndarray, clients: np.ndarray, callback: int
) -> np.ndarray:
    """Return a giant tour of the clients, by the rule whose callback has that address."""
    solution = empty_routes(data)
    candidates = np.zeros(len(clients), CANDIDATE)
    _build_routes(data, solution, clients, place_of, candidates, callback)
    return giant_tour(solution, len(clients))


@kernel
def _build_routes(
    data: ProblemData,
    solution: Solution,
    clients: np.ndarray,
    place_of: np.ndarray,
    candidates: np.ndarray,
    callback: int,
) -> None:
    """Offer the rule every client that fits the newest route, and start another if none does."""
    data = by_reference(data)
    solution = by_reference(solution)
    route = data.first_route
    num_left = len(clients)
    while num_left > 0:
        load = solution.routes[route].load
        stops = float(route_size(solution, route))
        count = 0
        for client in clients:
            if route_of(solution, client) != NO_ROUTE:
                continue
            position, cost = cheapest_insertion(data, solution, client, route)
            # An empty route takes even a client that is late, because no other route would.
            if position == NO_POSITION and stops > 0:
                continue
            location = data.clients[client]
            about_client = (
                location.from_depot,
                location.demand,
                location.earliest,
                location.latest if location.latest < NEVER else np.inf,
            )
            number = float(place_of[client])
            write_candidate(callback, count, (cost, *about_client, number, load, stops))
            candidates[count].client = client
            candidates[count].position = route if position == NO_POSITION else position
            count += 1
        if count == 0:
            route += 1
        else:
            chosen = candidates[call_rule(callback, count)]
            place_after(data, solution, chosen.client, chosen.position)
            num_left -= 1
