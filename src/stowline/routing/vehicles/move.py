"""The edits of one move, which are noted so that it can be priced, and then kept or undone."""

from enum import IntEnum

from stowline.jit.decorators import inline, int64, outlined
from stowline.routing.vehicles import editing
from stowline.routing.vehicles.costs import (
    is_feasible,
    is_off_road,
    penalised,
    route_cost,
    route_excess,
)
from stowline.routing.vehicles.problem_data import DEPOT, ProblemData, is_plain
from stowline.routing.vehicles.search_state import Context
from stowline.routing.vehicles.solution import (
    NO_ROUTE,
    Solution,
    next_node,
    previous_node,
    route_of,
    route_size,
    unsigned,
)


class Action(IntEnum):
    """What an edit did."""

    INSERT = 0
    REMOVE = 1
    SET_TYPE = 2


@inline
def begin_move(context: Context) -> None:
    """Start a move that has changed nothing yet."""
    context.state.totals[0].move_number += 1
    move = context.workspace.move[0]
    move.missed_prize = 0.0
    move.missed_weight = 0.0
    move.blinks = False
    move.may_upgrade = True
    move.is_thorough = False
    move.is_ejection = False
    move.opens_route = False
    move.num_candidates = 0
    move.num_queued = 0
    move.num_edits = 0
    move.num_changed = 0
    move.num_gaps = 0
    move.num_positions = 0


@inline
def insert(context: Context, node: int, previous: int) -> None:
    """Insert a node after another."""
    _note(context, Action.INSERT, node, previous, route_of(context.solution, previous))
    editing.insert(context.data, context.solution, node, previous)


@inline
def remove(context: Context, node: int) -> None:
    """Take a node out of its route."""
    solution = context.solution
    _note(context, Action.REMOVE, node, previous_node(solution, node), route_of(solution, node))
    editing.remove(context.data, solution, node)


@inline
def set_vehicle_type(context: Context, route: int, vehicle_type: int) -> None:
    """Give a route another vehicle type."""
    _note(context, Action.SET_TYPE, route, context.solution.nodes[route].label, route)
    set_type_unnoted(context.data, context.solution, route, vehicle_type)


@inline
def set_type_unnoted(data: ProblemData, solution: Solution, route: int, vehicle_type: int) -> None:
    """Give a route a vehicle type in a way that is not undone with the move."""
    # A single call that is not inlined would make the whole search reload its arrays after each
    # write. A plain search has no other such call, and is quicker without this one.
    if is_plain(data):
        editing.set_vehicle_type(data, solution, route, vehicle_type)
    else:
        _set_type_outlined(data, solution, route, vehicle_type)


@outlined
def _set_type_outlined(
    data: ProblemData, solution: Solution, route: int, vehicle_type: int
) -> None:
    editing.set_vehicle_type(data, solution, route, vehicle_type)


@inline
def _note(context: Context, action: Action, node: int, before: int, route: int) -> None:
    _, _, state, workspace = context
    move = workspace.move[0]
    edit = workspace.edits[unsigned(move.num_edits)]
    edit.action = action.value
    edit.node = node
    edit.before = before
    move.num_edits += 1
    # Writing in any case, and counting only a new route, compiles to code without a branch.
    account = state.accounts[unsigned(route)]
    number = state.totals[0].move_number
    workspace.changed[unsigned(move.num_changed)] = route
    move.num_changed += account.changed_in != number
    account.changed_in = number


@inline
def note_gap(context: Context, node: int) -> None:
    """Note that the leg after a node is new, so that insertions into long routes try it."""
    move = context.workspace.move[0]
    context.workspace.gaps[unsigned(move.num_gaps)] = node
    move.num_gaps += 1


@inline
def add_candidate(context: Context, route: int) -> None:
    """List a route as a candidate for insertions, unless it is listed already."""
    move = context.workspace.move[0]
    move.num_candidates = list_once(context, route, move.num_candidates)


@inline
def list_once(context: Context, route: int, count: int) -> int:
    """Add a route to the `count` candidates unless it is among them, and return the new count."""
    _, _, state, workspace = context
    account = state.accounts[unsigned(route)]
    number = state.totals[0].move_number
    is_new = account.listed_in != number
    workspace.candidates[unsigned(count)] = route
    account.listed_in = number
    return count + is_new


@inline
def open_route(context: Context, vehicle_type: int) -> int:
    """Return an empty route of a type, and make it a candidate."""
    data, solution, state, _ = context
    route = data.first_route + 1
    while next_node(solution, route) != DEPOT:
        route += 1
    totals = state.totals[0]
    totals.end_of_routes = max(totals.end_of_routes, route + 1)
    set_vehicle_type(context, route, vehicle_type)
    add_candidate(context, route)
    return route


@inline
def free_reload(context: Context) -> int:
    """Return a reload node that is in no route, and that undoing this move will not need."""
    data, solution, state, _ = context
    totals = state.totals[0]
    num_reloads = data.first_route - data.num_clients - 1
    while True:
        node = data.num_clients + 1 + totals.next_reload
        if route_of(solution, node) == NO_ROUTE and state.taken_in[node] != totals.move_number:
            return node
        totals.next_reload = (totals.next_reload + 1) % num_reloads


@inline
def cost_change(context: Context) -> float:
    """Return what the move has added so far to the routes' costs and their penalties."""
    data, solution, state, workspace = context
    change = 0.0
    excess_change = 0.0
    for index in range(workspace.move[0].num_changed):
        route = workspace.changed[index]
        account = state.accounts[unsigned(route)]
        change += route_cost(data, solution, route) - account.cost
        excess_change += route_excess(data, solution, route) - account.excess
    return change + penalised(excess_change, state.totals[0].penalty)


@inline
def changed_routes_are_feasible(context: Context) -> bool:
    """Return whether the routes that the move has edited keep their limits.

    Every insertion has been checked. But a removal can break a route too, as where a detour is
    quicker than the direct road.
    """
    data, solution, state, workspace = context
    for index in range(workspace.move[0].num_changed):
        route = workspace.changed[index]
        if is_off_road(data, solution, route) and not state.totals[0].is_forcing:
            return False
        if not is_feasible(data, solution, route):
            return False
    return True


@inline
def keep_move(context: Context) -> None:
    """Book the move into the accounts of its routes, and into the totals."""
    data, solution, state, workspace = context
    move = workspace.move[0]
    totals = state.totals[0]
    totals.cost += move.missed_prize
    totals.weight += move.missed_weight
    for index in range(move.num_changed):
        route = workspace.changed[index]
        account = state.accounts[unsigned(route)]
        cost = route_cost(data, solution, route)
        excess = route_excess(data, solution, route)
        size = route_size(solution, route)
        totals.cost += cost - account.cost
        totals.excess += excess - account.excess
        totals.num_overloaded += int64(excess > 0) - int64(account.excess > 0)
        totals.num_routes += int64(size > 0) - int64(account.size > 0)
        totals.num_routed += size - account.size
        takes_missing_road = is_off_road(data, solution, route)
        totals.num_off_road += int64(takes_missing_road) - int64(account.is_off_road)
        account.is_off_road = takes_missing_road
        account.cost = cost
        account.excess = excess
        account.size = size
        if not account.is_unsaved:
            account.is_unsaved = True
            state.unsaved[totals.num_unsaved] = route
            totals.num_unsaved += 1


@inline
def undo_edits(context: Context, num_kept: int) -> None:
    """Undo all but the move's first `num_kept` edits, the last one first."""
    data, solution, _, workspace = context
    move = workspace.move[0]
    while move.num_edits > num_kept:
        move.num_edits -= 1
        edit = workspace.edits[unsigned(move.num_edits)]
        if edit.action == Action.INSERT.value:
            editing.remove(data, solution, int64(edit.node))
        elif edit.action == Action.REMOVE.value:
            editing.insert(data, solution, int64(edit.node), int64(edit.before))
        else:
            set_type_unnoted(data, solution, int64(edit.node), int64(edit.before))
