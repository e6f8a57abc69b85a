"""The arrays that the ruin-and-recreate search works on. `search` explains the algorithm."""

from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import inline
from stowline.routing.vehicles.problem_data import ProblemData
from stowline.routing.vehicles.solution import Solution, empty_solution
from stowline.solving.local_search import new_stats

MAX_REMOVED = 128  # An iteration removes fewer clients than this.
NUM_RANDOM_ROUTES = 3  # This many draws add candidate routes from anywhere.
NOT_LISTED = -1

COUNTS = np.dtype(
    [
        ("num_routes", np.int64),  # It counts the routes that have clients.
        ("num_unassigned", np.int64),
        ("num_nodes", np.int64),  # No route from this node on has ever had a client.
    ]
)

MOVE = np.dtype(
    [
        ("delta_cost", np.float64),  # It is the change in distance so far.
        ("num_candidates", np.int64),
        ("num_removed", np.int64),
        ("num_queued", np.int64),
        ("num_positions", np.int64),  # It counts the positions scanned, as a measure of work.
    ]
)

REMOVAL = np.dtype([("client", np.int64), ("previous", np.int64)])
QUEUED = np.dtype([("client", np.int64), ("sort_key", np.float64)])


class SearchState(NamedTuple):
    """All that lasts from one iteration to the next. A copy of it is an independent search."""

    nodes: np.ndarray  # The first three make up the current `Solution`.
    times: np.ndarray
    routes: np.ndarray
    best_next: np.ndarray  # (nodes,): the node after each node in the best solution so far
    unassigned: np.ndarray  # (locations,): the first `num_unassigned` are the clients in no route
    attempts: np.ndarray  # (locations,): how often each has been the seed while it was unassigned
    counts: np.ndarray  # (1,) of COUNTS
    stats: np.ndarray  # (1,) of STATS
    streams: np.ndarray  # (1,): the random state

    @classmethod
    def allocate(cls, num_locations: int, streams: np.ndarray) -> "SearchState":
        """Return the state of a search that has no routes yet."""
        return cls(
            *empty_solution(num_locations),
            best_next=np.zeros(2 * num_locations, np.uint32),
            unassigned=np.zeros(num_locations, np.int64),
            attempts=np.zeros(num_locations, np.int64),
            counts=np.zeros(1, COUNTS),
            stats=new_stats(),
            streams=streams,
        )


class Workspace(NamedTuple):
    """What one iteration notes down. The counts in `move` say how much of each list is filled."""

    move: np.ndarray  # (1,) of MOVE
    candidates: np.ndarray  # It lists the routes that the iteration may change.
    listed_in: np.ndarray  # (nodes,): the last iteration that listed each route, or NOT_LISTED
    removed: np.ndarray  # (MAX_REMOVED,) of REMOVAL, in the order of removal
    queue: np.ndarray  # (MAX_REMOVED,) of QUEUED, in the order of insertion

    @classmethod
    def allocate(cls, data: ProblemData) -> "Workspace":
        """Return an empty workspace for an instance."""
        # The seed and each neighbour can list a route, and each queued client can open one.
        max_candidates = 1 + data.neighbours.shape[1] + NUM_RANDOM_ROUTES + MAX_REMOVED
        return cls(
            move=np.zeros(1, MOVE),
            candidates=np.zeros(max_candidates, np.int64),
            listed_in=np.full(2 * data.num_locations, NOT_LISTED),
            removed=np.zeros(MAX_REMOVED, REMOVAL),
            queue=np.zeros(MAX_REMOVED, QUEUED),
        )


class Context(NamedTuple):
    """Everything that a step of the search reads or writes."""

    data: ProblemData
    solution: Solution
    state: SearchState
    workspace: Workspace


@inline
def current_solution(state: SearchState) -> Solution:
    """Return the current solution, which shares its arrays with the state."""
    return Solution(state.nodes, state.times, state.routes)
