"""Solving a part of an encoded model, quickly enough to do so hundreds of times a second.

The clients outside a part affect it only through the flags and scales of the encoding.
"""

import math
from typing import NamedTuple

import numpy as np

from stowline.jit.timer import clock
from stowline.routing.vehicles.data_search import DataSearch
from stowline.routing.vehicles.encoding import Encoding, Route
from stowline.routing.vehicles.neighbours import NUM_COMPANIONS, NUM_NEIGHBOURS
from stowline.routing.vehicles.problem_data import DEPOT, ProblemData
from stowline.solving.local_search import Segment

RESOLUTION = 2**20  # Neighbours are sorted by their distance in this many steps.
BLOCK_ROWS = 128  # Neighbours are found for this many clients at a time, which saves memory.
ITERATIONS_PER_SEGMENT = 100  # Fewer would cost more in Python than a finer cooling gains.
MAX_SEGMENTS = 48
FIRST_ITERATIONS = 20  # A search with a deadline times this many, to learn how fast it is.
MAX_ITERATIONS_PER_PAIR = 50  # A tiny part needs no more for each pair of its clients.


class Part(NamedTuple):
    """Which clients of an encoded model to serve, and with what. It has no shipments."""

    clients: np.ndarray  # (clients,): their numbers in the encoding
    prizes: np.ndarray  # (clients,): it is infinite for those that must be served.
    earliest_start: float
    num_available: np.ndarray  # (types,)
    release_times: np.ndarray | None = None  # (clients,), if the encoded model has any
    is_urgent: np.ndarray | None = None  # (clients,): one of these outweighs all that are not.


class SearchBudget(NamedTuple):
    """How long to search. The first of the two limits to be reached ends the search."""

    iterations: float = math.inf
    deadline: float = math.inf  # It is a time on `jit.timer.clock`.


class Solved(NamedTuple):
    """The routes for a part, with the clients' numbers in the encoding."""

    routes: list[Route]
    cost: float  # It is that of the routes alone.


def solve(encoding: Encoding, part: Part, budget: SearchBudget, seed: int) -> Solved:
    """Return the best routes that the search finds for a part."""
    if len(part.clients) == 0 or not part.num_available.any():
        return Solved([], 0.0)
    data = _data_of(encoding, part)
    search = DataSearch(data)
    search.begin(search.state_of([], np.array([seed], np.uint64)))
    anneal(search, budget)
    routes = search.solution()
    served = [stop for route in routes for stop in route.stops if stop > 0]
    prizes = data.clients["prize"]
    cost = search.state.totals[0]["best_cost"] - prizes.sum() + prizes[served].sum()
    numbers = [DEPOT, *part.clients.tolist()]
    for route in routes:
        route.stops[:] = [numbers[stop] if stop > 0 else stop for stop in route.stops]
    return Solved(routes, float(cost))


def anneal(search: DataSearch, budget: SearchBudget) -> None:
    """Run the search at falling temperatures, with the setting of its fixed schedule."""
    operators = search.operator_set
    total = min(budget.iterations, MAX_ITERATIONS_PER_PAIR * search.size**2)
    step = max(ITERATIONS_PER_SEGMENT, total / MAX_SEGMENTS)
    started = clock()
    seconds = budget.deadline - started
    done = 0.0
    elapsed = 0.0
    while done < total and elapsed < seconds:
        count = min(step, total - done)
        if seconds < math.inf:
            # The segments shrink near the deadline, since their speed is known only roughly.
            wanted = min(seconds / MAX_SEGMENTS, (seconds - elapsed) / 2)
            count = min(count, math.ceil(wanted * done / elapsed) if done else FIRST_ITERATIONS)
        progress = max((done + count) / total, elapsed / seconds)
        temperature = search.unit * operators.temperature(progress, effort=0.01)
        done += count
        segment = Segment.of(operators.fixed, temperature, done, math.inf)
        search.run(segment._replace(progress=float(progress)))
        elapsed = clock() - started


def _data_of(encoding: Encoding, part: Part) -> ProblemData:
    data = encoding.data
    rows = np.append(DEPOT, part.clients)
    clients = data.clients[rows]
    clients["job"] = np.arange(len(rows))
    is_required = np.isinf(part.prizes)
    # A client that no vehicle can serve has lost its weight in the encoding, and stays so.
    has_hope = (clients["weight"] + clients["prize"])[1:] > 0
    clients["prize"][1:] = np.where(is_required, 0.0, part.prizes) * has_hope
    clients["weight"][1:] = np.where(is_required, clients["weight"][1:].clip(1), 0.0) * has_hope
    if part.is_urgent is not None:
        clients["weight"][1:][part.is_urgent] *= 1 + clients["weight"][1:][~part.is_urgent].sum()
    if part.release_times is not None:
        clients["release_time"][1:] = part.release_times
    types = data.vehicle_types.copy()
    types["earliest_start"] = types["earliest_start"].clip(part.earliest_start)
    types["num_available"] = part.num_available.clip(None, len(part.clients))
    neighbours = _neighbours(encoding, clients["location"][1:])
    prizes = np.sort(clients["prize"][clients["prize"] > 0])
    return data._replace(
        num_clients=len(rows) - 1,
        first_route=len(rows) + (3 * len(rows) + 8 if data.first_route > len(data.clients) else 0),
        neighbours=neighbours,
        companions=neighbours[:, :NUM_COMPANIONS].copy(),
        clients=clients,
        vehicle_types=types,
        unassigned_penalty=2 * float(clients["round_trip"].max()) + 1e-9,
        typical_prize=float(prizes[len(prizes) // 2]) if len(prizes) else 0.0,
        has_optional=len(prizes) > 0,
        insertion_may_gain=encoding.insertion_may_gain(len(rows) - 1),
        extras=data.extras and _extras_of(data, rows),
    )


def _extras_of(data: ProblemData, rows: np.ndarray) -> object:
    extras = data.extras
    return extras._replace(
        is_allowed=extras.is_allowed.take(rows, axis=1),
        demands=extras.demands[rows],
        amounts=extras.amounts[rows],
        work=extras.work.take(rows, axis=1),
    )


def _neighbours(encoding: Encoding, locations: np.ndarray) -> np.ndarray:
    """Return the neighbour lists of clients at these locations, with an empty row before them."""
    count = len(locations)
    table = encoding.data.vehicle_types["cost_table"][0]
    blocks = [slice(first, first + BLOCK_ROWS) for first in range(0, count, BLOCK_ROWS)]
    lengths = np.empty((count, count))
    for rows in blocks:
        lengths[rows] = encoding.legs.between(table, locations[rows, None], locations)
    lengths *= RESOLUTION / (lengths.max() or 1.0)
    np.fill_diagonal(lengths, -1)
    neighbours = np.zeros((count + 1, min(count - 1, NUM_NEIGHBOURS)), np.uint32)
    for rows in blocks:
        # Sorting whole numbers that hold the distance and the client is much quicker than argsort.
        keys = lengths[rows].astype(np.int64)
        keys <<= 16
        keys += np.arange(1, count + 1)
        keys.sort(axis=1)
        neighbours[1:][rows] = keys[:, 1 : NUM_NEIGHBOURS + 1] & 0xFFFF
    return neighbours
