"""The cheapest way to insert one job: into a candidate route, into a long route, or a new one."""

import numpy as np

from stowline.jit.decorators import inline, int64
from stowline.jit.random import below, uniform
from stowline.routing.vehicles import move
from stowline.routing.vehicles.costs import (
    cheapest_relative,
    excess_load,
    is_available,
    is_feasible,
    is_off_road,
    may_visit,
    penalised,
    route_excess,
)
from stowline.routing.vehicles.editing import set_depot
from stowline.routing.vehicles.insertion import (
    BLINK_PERIOD,
    NO_BLINK,
    NO_POSITION,
    Scan,
    best_position,
    blinks,
    prepare_route,
    waiting_cost,
)
from stowline.routing.vehicles.pairs import best_positions
from stowline.routing.vehicles.problem_data import NO_PARTNER, leg, with_extras
from stowline.routing.vehicles.reloads import best_position_with_reload
from stowline.routing.vehicles.search_state import Context
from stowline.routing.vehicles.solution import (
    cost_scale,
    previous_node,
    route_of,
    route_size,
    type_of,
    unsigned,
    vehicle_of,
)
from stowline.routing.vehicles.trips import Reload

POSITIONS_PER_ROUTE = 4  # Starting on a route is as much work as scanning this many positions.
# In a route with more clients than this, only the positions near a job are tried.
MAX_SCANNED = 50
MAX_SCANNED_TIMED = 20
MAX_REFUSED = 4  # A job stays out once this many insertions have failed the full check.


@inline
def place_job(context: Context, job: int, cost_to_beat: float, opens_route: bool) -> float:
    """Insert a job in the cheapest way and return the cost, or infinity if none beats that cost.

    With `opens_route`, the job gets a new route if it can.
    """
    workspace = context.workspace
    insertion = workspace.insertion[0]
    workspace.move[0].num_refused = 0
    while workspace.move[0].num_refused < MAX_REFUSED:
        insertion.cost = cost_to_beat
        insertion.node = NO_POSITION
        _find_insertion(context, job, opens_route)
        if insertion.node == NO_POSITION:
            if not opens_route:
                break
            opens_route = False
            continue
        num_edits = workspace.move[0].num_edits
        _apply_insertion(context, job)
        if _passes_full_check(context, job, num_edits):
            return insertion.cost
    return np.inf


@inline
def _find_insertion(context: Context, job: int, opens_route: bool) -> None:
    """Scan the short candidate routes, then the long routes, and then a new route of each type."""
    data, solution, state, workspace = context
    record = workspace.move[0]
    blink = below(state.streams, 0, BLINK_PERIOD) if record.blinks else NO_BLINK
    scan = Scan(data, solution, job, blink, workspace.chain)
    longest = MAX_SCANNED_TIMED if data.is_timed else MAX_SCANNED
    if record.is_thorough or _needs_whole_routes(context, job):
        longest = data.num_clients
    num_routes = 0
    if not opens_route:
        num_routes, has_long_routes = _list_routes_with_room(context, job, longest)
        if has_long_routes:
            _scan_long_routes(context, scan, longest)
    for index in range(num_routes + len(data.vehicle_types)):
        if index < num_routes:
            route = workspace.shortlist[index]
        else:
            if data.clients[unsigned(job)].round_trip >= workspace.insertion[0].cost:
                return
            route = data.first_route
            if not _try_vehicle_type(context, job, index - num_routes, opens_route):
                continue
        _scan_route(context, scan, route)


@inline
def _list_routes_with_room(context: Context, job: int, longest: int) -> tuple[int, bool]:
    """Shortlist the short candidates that may take a job. Return their number, and if any is long.

    Whether a route has room is hard to predict, so this loop has no branch on it.
    """
    data, solution, state, workspace = context
    demand = data.clients[unsigned(job)].demand
    # The penalty for more excess load than this would be more than the insertion may cost.
    allowance = 0.0
    if state.totals[0].penalty < np.inf:
        allowance = workspace.insertion[0].cost / state.totals[0].penalty
    if _may_upgrade(context) or demand <= allowance:
        allowance = np.inf
    count = 0
    has_long_routes = False
    for index in range(workspace.move[0].num_candidates):
        route = workspace.candidates[index]
        record = solution.routes[unsigned(route)]
        excess = record.load + demand - vehicle_of(data, solution, route).capacity
        # A route that the ruin has emptied has given its vehicle back, and must be opened anew.
        has_room = (excess <= allowance) & (record.num_clients > 0)
        is_long = record.num_clients > longest
        workspace.shortlist[unsigned(count)] = route
        count += has_room & (not is_long)
        has_long_routes |= has_room & is_long
    return count, has_long_routes


@with_extras(otherwise=False)
def _needs_whole_routes(context: Context, job: int) -> bool:
    return context.data.extras.has_reloads or context.data.clients[job].partner != NO_PARTNER


@inline
def _try_vehicle_type(context: Context, job: int, vehicle_type: int, at_random: bool) -> bool:
    """Give the trial route a vehicle type and return True, if that may be the job's best choice.

    With `at_random`, half of the types are passed over, so that not always the cheapest is opened.
    """
    data, solution, state, workspace = context
    if not is_available(data, solution, vehicle_type):
        return False
    if at_random and len(data.vehicle_types) > 1 and uniform(state.streams, 0) < 0.5:
        return False
    vehicle = data.vehicle_types[vehicle_type]
    location = data.clients[job].location
    partner = data.clients[job].partner
    length = leg(data, vehicle.inward_table, location, vehicle.start_location)
    if partner != NO_PARTNER:
        length += leg(data, vehicle.cost_table, location, data.clients[partner].location)
        location = data.clients[partner].location
    length += leg(data, vehicle.cost_table, location, vehicle.end_location)
    if vehicle.fixed_cost + vehicle.cost_scale * length >= workspace.insertion[0].cost:
        return False
    if excess_load(data, solution, data.first_route, vehicle_type, job) > 0:
        return False
    move.set_type_unnoted(data, solution, data.first_route, vehicle_type)
    return True


@inline
def _scan_route(context: Context, scan: Scan, route: int) -> None:
    """Note a job's best positions in one route, if they are the cheapest so far."""
    insertion = context.workspace.insertion[0]
    vehicle_type, surcharge = _surcharge(context, scan.client, route)
    if surcharge >= insertion.cost and not scan.data.insertion_may_gain:
        return
    if surcharge == np.inf:
        return
    surcharge += prepare_route(scan, route)
    size = route_size(scan.solution, route)
    context.workspace.move[0].num_positions += size + POSITIONS_PER_ROUTE
    if _scan_for_shipment(context, scan, route, vehicle_type, surcharge):
        return
    node, cost = best_position(scan, route, insertion.cost - surcharge)
    if node != NO_POSITION:
        _note_insertion(context, node, vehicle_type, cost + surcharge)
    _scan_with_reloads(context, scan, route, surcharge)


@with_extras(otherwise=False)
def _scan_for_shipment(
    context: Context, scan: Scan, route: int, vehicle_type: int, surcharge: float
) -> bool:
    """Scan a route and return True if the job is a shipment."""
    if scan.data.clients[scan.client].partner == NO_PARTNER:
        return False
    insertion = context.workspace.insertion[0]
    node, delivery_node, cost = best_positions(scan, route, insertion.cost - surcharge)
    context.workspace.move[0].num_positions += 2 * route_size(scan.solution, route)
    if node != NO_POSITION:
        _note_insertion(context, node, vehicle_type, cost + surcharge)
        insertion.delivery_node = delivery_node
    return True


@with_extras()
def _scan_with_reloads(context: Context, scan: Scan, route: int, surcharge: float) -> None:
    data, solution, _, workspace = context
    vehicle_type = type_of(data, solution, route)
    if solution.routes[route].num_reloads >= data.vehicle_types[vehicle_type].max_reloads:
        return
    insertion = workspace.insertion[0]
    reload = move.free_reload(context)
    for depot in range(len(data.extras.depots)):
        if not data.extras.may_reload[vehicle_type, depot]:
            continue
        set_depot(data, solution, reload, depot)
        cost_to_beat = insertion.cost - surcharge
        node, order, cost = best_position_with_reload(scan, route, reload, cost_to_beat)
        workspace.move[0].num_positions += 2 * route_size(solution, route)
        if node != NO_POSITION:
            _note_insertion(context, node, vehicle_type, cost + surcharge)
            insertion.reload = order.value
            insertion.depot = depot


@inline
def _scan_long_routes(context: Context, scan: Scan, longest_short: int) -> None:
    """Try only the new legs of long routes, and those at the client's companions."""
    data, solution, _, workspace = context
    insertion = workspace.insertion[0]
    location = data.clients[unsigned(scan.client)].location
    num_gaps = workspace.move[0].num_gaps
    num_positions = num_gaps + 2 * data.companions.shape[1]
    workspace.move[0].num_positions += 2 * num_positions
    for index in range(num_positions):
        if index < num_gaps:
            node = workspace.gaps[index]
        else:
            node = int64(data.companions[unsigned(scan.client), unsigned(index - num_gaps) >> 1])
        route = route_of(solution, node)
        if route_size(solution, route) <= longest_short:
            continue
        if index >= num_gaps and (index - num_gaps) & 1:
            node = previous_node(solution, node)
        links = solution.nodes[unsigned(node)]
        vehicle = vehicle_of(data, solution, route)
        inbound = leg(data, vehicle.inward_table, location, links.location)
        outbound = leg(data, vehicle.cost_table, location, links.next_location)
        cost = cost_scale(data, vehicle) * (inbound + outbound - links.length)
        if cost >= insertion.cost:
            continue
        vehicle_type, surcharge = _surcharge(context, scan.client, route)
        cost += surcharge
        if cost < insertion.cost:
            cost += prepare_route(scan, route)
            cost += waiting_cost(scan, vehicle, node, inbound, outbound)
            if cost < insertion.cost and not blinks(scan, node):
                _note_insertion(context, node, vehicle_type, cost)


@inline
def _surcharge(context: Context, job: int, route: int) -> tuple[int, float]:
    """Return the vehicle type with which a route would take a job, and the cost before any detour.

    That is the penalty for more excess load, or the price of a larger vehicle or a new one. It is
    infinite if the route cannot take the job.
    """
    data, solution, state, _ = context
    vehicle_type = type_of(data, solution, route)
    if _is_barred(context, job, route):
        return vehicle_type, np.inf
    cost = 0.0
    if route == data.first_route:
        vehicle = data.vehicle_types[vehicle_type]
        cost = vehicle.fixed_cost + vehicle.cost_scale * solution.routes[route].length
    excess = excess_load(data, solution, route, vehicle_type, job)
    if excess == 0:
        return vehicle_type, cost
    penalty = state.totals[0].penalty
    if _may_upgrade(context):
        vehicle_type, cost = cheapest_relative(data, solution, route, job, penalty)
        if penalty < np.inf:
            cost -= penalty * route_excess(data, solution, route)
        return vehicle_type, cost
    if penalty == np.inf:
        return vehicle_type, np.inf
    return vehicle_type, penalised(excess - route_excess(data, solution, route), penalty)


@with_extras(otherwise=False)
def _may_upgrade(context: Context) -> bool:
    return context.data.extras.has_families and context.workspace.move[0].may_upgrade


@with_extras(otherwise=False)
def _is_barred(context: Context, job: int, route: int) -> bool:
    data, solution, _, workspace = context
    vehicle_type = type_of(data, solution, route)
    num_stops = route_size(solution, route) + (1 if data.clients[job].partner == NO_PARTNER else 2)
    is_barred = num_stops > data.vehicle_types[vehicle_type].max_stops
    for index in range(workspace.move[0].num_refused):
        is_barred |= workspace.refused[index] == _refusal(context, route)
    return is_barred or not may_visit(data, solution, vehicle_type, job)


@inline
def _refusal(context: Context, route: int) -> int:
    """Return what `refused` lists for a route. For the trial route, that is its vehicle type."""
    data, solution, _, _ = context
    return -1 - type_of(data, solution, route) if route == data.first_route else route


@inline
def _note_insertion(context: Context, node: int, vehicle_type: int, cost: float) -> None:
    insertion = context.workspace.insertion[0]
    insertion.cost = cost
    insertion.node = node
    insertion.vehicle_type = vehicle_type
    insertion.reload = Reload.NONE.value


@inline
def _apply_insertion(context: Context, job: int) -> None:
    data, solution, _, workspace = context
    insertion = workspace.insertion[0]
    node = int64(insertion.node)
    if node == data.first_route:
        node = move.open_route(context, int64(insertion.vehicle_type))
    elif insertion.vehicle_type != type_of(data, solution, route_of(solution, node)):
        move.set_vehicle_type(context, route_of(solution, node), int64(insertion.vehicle_type))
    move.insert(context, job, node)
    move.note_gap(context, job)
    _apply_second_node(context, job, node)


@with_extras()
def _apply_second_node(context: Context, job: int, position: int) -> None:
    """Insert the delivery of a shipment or the reload of a client, which follows `position`."""
    data, solution, _, workspace = context
    insertion = workspace.insertion[0]
    node = int64(data.clients[job].partner)
    if node != NO_PARTNER:
        is_adjacent = insertion.delivery_node == insertion.node
        position = job if is_adjacent else int64(insertion.delivery_node)
    elif insertion.reload != Reload.NONE.value:
        node = move.free_reload(context)
        set_depot(data, solution, node, insertion.depot)
        if insertion.reload == Reload.AFTER.value:
            position = job
    else:
        return
    move.insert(context, node, position)


@with_extras(otherwise=True)
def _passes_full_check(context: Context, job: int, num_edits_before: int) -> bool:
    """Return whether the route that has just taken a job is feasible, or else undo the insertion.

    The tests of a position can miss a fault that takes several constraints together, such as a
    shift that only a break makes too long.
    """
    data, solution, state, workspace = context
    route = route_of(solution, job)
    insertion = workspace.insertion[0]
    is_fine = not data.extras.minds_trips or is_feasible(data, solution, route)
    if is_off_road(data, solution, route) and not state.totals[0].is_forcing:
        # A route that the ruin has cut may need several insertions to get back on the road.
        vehicle = vehicle_of(data, solution, route)
        is_fine &= insertion.cost < vehicle.cost_scale * vehicle.missing_road / 2
    if is_fine:
        return True
    record = workspace.move[0]
    is_new = insertion.node == data.first_route
    workspace.refused[record.num_refused] = -1 - int64(insertion.vehicle_type) if is_new else route
    record.num_refused += 1
    move.undo_edits(context, num_edits_before)
    return False
