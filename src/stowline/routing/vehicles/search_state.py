"""The arrays that the ruin-and-recreate search works on. `search` explains the algorithm."""

from typing import NamedTuple

import numpy as np

from stowline.routing.vehicles.problem_data import ProblemData, record_type
from stowline.routing.vehicles.solution import Solution, empty_solution
from stowline.solving.local_search import new_stats

MAX_REMOVED = 128  # A ruin removes fewer clients than this.
MAX_CANDIDATES = 128  # A thorough move lists this many routes besides those near its seed.

TOTALS = np.dtype(
    [
        ("cost", np.float64),  # It includes the prizes that are missed, but no penalty.
        ("weight", np.float64),  # It is that of the unassigned jobs.
        ("excess", np.float64),  # It is the load beyond the capacities.
        ("penalty", np.float64),  # A unit of excess costs this. Infinity makes capacities hard.
        ("first_penalty", np.float64),
        ("best_cost", np.float64),
        ("best_weight", np.float64),
        ("is_forcing", np.bool_),  # Moves may eject jobs, and take missing roads. See `phases`.
        ("num_off_road", np.int64),  # It counts the routes that take a missing road.
        ("num_overloaded", np.int64),  # It counts those with an excess load.
        ("num_routed", np.int64),  # It counts clients.
        ("num_routes", np.int64),  # It counts the routes that have clients.
        ("num_unsaved", np.int64),
        ("end_of_routes", np.int64),  # No route from this node on has ever had a client.
        ("next_reload", np.int64),  # The search for a reload node that is free begins here.
        ("last_seed", np.int64),
        ("move_number", np.int64),
    ],
    align=True,
)

# A route's cost and excess are those of the current solution, without the move under way. The
# fields that end in "in" hold the number of the last move that did so.
ACCOUNT = np.dtype(
    [
        ("cost", np.float64),
        ("excess", np.float64),
        ("listed_in", np.int64),
        ("ruined_in", np.int64),
        ("changed_in", np.int64),
        ("size", np.int64),
        ("is_off_road", np.bool_),
        ("is_unsaved", np.bool_),  # The route has changed since the best solution was saved.
    ],
    align=True,
)

MOVE = np.dtype(
    [
        ("missed_prize", np.float64),  # This and the next are changes that the move makes.
        ("missed_weight", np.float64),
        ("blinks", np.bool_),
        ("may_upgrade", np.bool_),  # A route may get a larger vehicle for a job.
        ("is_thorough", np.bool_),  # Every position of every candidate route is tried.
        ("is_ejection", np.bool_),  # The first job in the queue must get in, whatever the cost.
        ("opens_route", np.bool_),  # The first job in the queue gets a new route if it can.
        ("num_candidates", np.int64),  # This and the next five count the entries of the lists.
        ("num_queued", np.int64),
        ("num_edits", np.int64),
        ("num_changed", np.int64),
        ("num_gaps", np.int64),
        ("num_refused", np.int64),
        ("num_positions", np.int64),  # It counts the positions scanned, as a measure of work.
    ],
    align=True,
)

# The cheapest way to insert a job that has been found so far. A job goes after `node`, and the
# delivery of a shipment after `delivery_node`, or right after its pickup if these are the same.
INSERTION = record_type("cost", "node delivery_node reload depot vehicle_type")
EDIT = record_type("", "action node before")  # `before` is a previous node, or an earlier type.
QUEUED = record_type("", "job was_routed")
SAVED = record_type("", "next label")


class SearchState(NamedTuple):
    """All that lasts from one iteration to the next. A deep copy of it is an independent search."""

    solution: Solution
    accounts: np.ndarray  # (nodes,) of ACCOUNT, of which only those of start nodes are used
    taken_in: np.ndarray  # (nodes,): the last move that queued each job, or removed each reload
    attempts: np.ndarray  # (clients,): how often each has tried to get in by an ejection move
    best: np.ndarray  # (nodes,) of SAVED: the links of the best solution so far
    unsaved: np.ndarray  # It lists the routes that differ from those of the best solution.
    totals: np.ndarray  # (1,) of TOTALS
    stats: np.ndarray  # (1,) of STATS
    streams: np.ndarray  # (1,): the random state

    @classmethod
    def allocate(cls, data: ProblemData, streams: np.ndarray) -> "SearchState":
        """Return the state of a search that has no routes yet, and hard capacities."""
        # The first route is only for trying vehicle types out, and another is always free.
        num_routes = 2 + min(data.num_clients, int(data.vehicle_types["num_available"].sum()))
        solution = empty_solution(data, num_routes)
        totals = np.zeros(1, TOTALS)
        totals["cost"] = data.clients["prize"].sum()
        totals["weight"] = data.clients["weight"].sum()
        totals[["best_cost", "best_weight"]] = totals[["cost", "weight"]]
        totals["penalty"] = np.inf
        totals["end_of_routes"] = data.first_route + 1
        stats = new_stats()
        stats["current_cost"] = totals["cost"] + data.unassigned_penalty * totals["weight"]
        stats["best_cost"] = stats["current_cost"]
        num_nodes = len(solution.nodes)
        return cls(
            solution,
            accounts=np.zeros(num_nodes, ACCOUNT),
            taken_in=np.zeros(num_nodes, np.int64),
            attempts=np.zeros(len(data.clients), np.int64),
            best=np.zeros(num_nodes, SAVED),
            unsaved=np.zeros(num_routes, np.int64),
            totals=totals,
            stats=stats,
            streams=streams,
        )


class Workspace(NamedTuple):
    """What one move notes down. The counts in `move` say how much of each list is filled."""

    move: np.ndarray  # (1,) of MOVE
    insertion: np.ndarray  # (1,) of INSERTION
    candidates: np.ndarray  # It lists the routes that are scanned for insertions.
    shortlist: np.ndarray  # It lists those among them that have room for the present job.
    unsorted: np.ndarray  # It is room for a copy of the queue.
    sort_keys: np.ndarray  # They belong to that copy.
    queue: np.ndarray  # It lists the jobs to insert as QUEUED, in their order.
    edits: np.ndarray  # It lists every change as an EDIT, so that the move can be undone.
    changed: np.ndarray  # It lists the routes that have been edited.
    gaps: np.ndarray  # It lists the nodes whose legs are new.
    refused: np.ndarray  # It lists the routes and types in which the present job did not fit.
    chain: np.ndarray  # It is room for a sequence of nodes.

    @classmethod
    def allocate(cls, state: SearchState) -> "Workspace":
        """Return an empty workspace for a search."""
        # A move edits each node at most a few times. Memory that it does not reach is never paged.
        size = 8 * (len(state.accounts) + MAX_REMOVED)
        return cls(
            move=np.zeros(1, MOVE),
            insertion=np.zeros(1, INSERTION),
            candidates=np.empty(size, np.int64),
            shortlist=np.empty(size, np.int64),
            unsorted=np.empty(size, QUEUED),
            sort_keys=np.empty(size, np.float32),
            queue=np.empty(size, QUEUED),
            edits=np.empty(size, EDIT),
            changed=np.empty(size, np.int64),
            gaps=np.empty(size, np.int64),
            refused=np.empty(size, np.int64),
            chain=np.empty(size, np.int64),
        )


class Context(NamedTuple):
    """Everything that a step of the search reads or writes."""

    data: ProblemData
    solution: Solution
    state: SearchState
    workspace: Workspace
