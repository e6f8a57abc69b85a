"""What depends on a route as a whole: loads on each leg, backhauls, releases, limits and breaks.

`update_trips` goes over a route that has changed. It decides whether the route is feasible, and
notes at each node what lies before and after it in its trip. With these notes, `fits_in_trip` tests
a position in constant time, also where the client brings a reload that splits the trip.
"""

from enum import IntEnum
from typing import Any

import numpy as np

from stowline.jit.decorators import inline, int64, outlined
from stowline.routing.vehicles.breaks import update_departures, work_duration
from stowline.routing.vehicles.problem_data import DEPOT, Kind, ProblemData, leg, with_extras
from stowline.routing.vehicles.schedule import (
    Prefix,
    reset_schedule,
    route_waiting_time,
    store_prefix,
    visit,
)
from stowline.routing.vehicles.solution import (
    Solution,
    is_client,
    last_node,
    next_node,
    previous_node,
    type_of,
    unsigned,
    vehicle_of,
)

LINEHAUL = int(Kind.LINEHAUL)
BACKHAUL = int(Kind.BACKHAUL)
LOADED_AT_DEPOT = int(Kind.LOADED_AT_DEPOT)
ON_BOARD = int(Kind.ON_BOARD)


class Reload(IntEnum):
    """Where a client that is inserted brings a reload with it."""

    NONE = 0
    BEFORE = 1
    AFTER = 2


@with_extras(otherwise=False)
def minds_trips(data: ProblemData) -> bool:
    """Return whether the instance has anything that this module checks."""
    return data.extras.minds_trips


@with_extras(otherwise=True)
def update_trips(data: ProblemData, solution: Solution, route: int) -> bool:
    """Bring the notes of a route up to date, and return whether its trips are feasible."""
    if not data.extras.minds_trips:
        return True
    record = solution.routes[unsigned(route)]
    if not record.are_trips_current:
        record.are_trips_feasible = _update(data, solution, route)
        record.are_trips_current = True
    return record.are_trips_feasible


@outlined
def _update(data: ProblemData, solution: Solution, route: int) -> bool:
    extras = data.extras
    is_feasible = True
    if extras.minds_kinds:
        is_feasible &= _update_kinds(data, solution, route)
    if extras.minds_loads:
        for dimension in range(extras.amounts.shape[1]):
            is_feasible &= _update_loads(data, solution, route, dimension)
    if extras.minds_releases:
        _update_releases(data, solution, route)
    if extras.minds_distances or extras.minds_gaps or extras.minds_time_costs:
        is_feasible &= _update_totals(data, solution, route)
    return is_feasible


@inline
def _update_kinds(data: ProblemData, solution: Solution, route: int) -> bool:
    """Note the kinds of clients around each node, and the shipments that are on board."""
    visits = solution.extras.visits
    kinds = 0
    node = last_node(solution, route)
    while node != DEPOT:
        visits[node].kinds_after = kinds
        kinds = kinds | data.clients[node].kind if is_client(data, node) else 0
        node = previous_node(solution, node)

    vehicle = vehicle_of(data, solution, route)
    is_feasible = True
    is_first_trip = True
    num_open_pairs = 0
    node = route
    while node != DEPOT:
        notes = visits[node]
        if is_client(data, node):
            client = data.clients[node]
            is_feasible &= not (client.kind & LINEHAUL and kinds & BACKHAUL)
            kinds |= client.kind
            if client.partner:
                num_open_pairs += 1 if client.job == node else -1
        else:
            kinds = 0
            is_first_trip = node == route
            is_feasible &= _allows_kinds(data, vehicle, notes.kinds_after, is_first_trip)
        notes.kinds_before = kinds
        notes.num_open_pairs = num_open_pairs
        notes.is_in_first_trip = is_first_trip
        node = next_node(solution, node)
    return is_feasible


@inline
def _allows_kinds(data: ProblemData, vehicle: Any, kinds: int, is_first_trip: bool) -> bool:
    """Return whether a trip may have clients of just these kinds."""
    if data.extras.has_strict_backhauls and kinds & (LINEHAUL | BACKHAUL) == BACKHAUL:
        return False
    is_under_way = is_first_trip and vehicle.is_under_way
    return not kinds & (LOADED_AT_DEPOT if is_under_way else ON_BOARD)


@inline
def _update_loads(data: ProblemData, solution: Solution, route: int, dimension: int) -> bool:
    """Note one kind of load on each leg, and return whether it stays within the capacity."""
    loads = solution.extras.loads
    hold = data.extras.holds[type_of(data, solution, route), dimension]
    picked_up = 0.0
    # Until the way back shows what the trip delivers, the loads lack that much.
    delivered = 0.0
    peak = 0.0
    node = route
    while node != DEPOT:
        if is_client(data, node):
            amount = data.extras.amounts[node, dimension]
            picked_up += amount.pickup
            delivered += amount.delivery
            peak = max(peak, picked_up - delivered)
        else:
            picked_up = hold.initial_load if node == route else 0.0
            delivered = 0.0
            peak = picked_up
        load = loads[node, dimension]
        load.picked_up = picked_up
        load.to_deliver = -delivered
        load.peak_before = peak
        node = next_node(solution, node)
    return _complete_loads(data, solution, route, dimension) <= hold.capacity


@inline
def _complete_loads(data: ProblemData, solution: Solution, route: int, dimension: int) -> float:
    """Add each trip's deliveries to its loads, note the later peaks, and return the highest."""
    highest = 0.0
    trip_delivery = 0.0
    peak = 0.0
    ends_trip = True
    node = last_node(solution, route)
    while node != DEPOT:
        load = solution.extras.loads[node, dimension]
        if ends_trip:
            trip_delivery = -load.to_deliver
            peak = 0.0
        load.to_deliver += trip_delivery
        load.peak_before += trip_delivery
        peak = max(peak, load.to_deliver + load.picked_up)
        load.peak_after = peak
        highest = max(highest, peak)
        ends_trip = not is_client(data, node)
        node = previous_node(solution, node)
    return highest


@inline
def _update_releases(data: ProblemData, solution: Solution, route: int) -> None:
    """Hold each trip back until its clients are released, and note its times without that."""
    _note_later_releases(data, solution, route)
    visits = solution.extras.visits
    vehicle = vehicle_of(data, solution, route)
    prefix = Prefix(0.0, 0.0, np.inf)
    waits = True
    release = 0.0
    drive = 0.0
    node = route
    while node != DEPOT:
        times = solution.times[node]
        if is_client(data, node):
            prefix = visit(prefix, drive, times)
            release = max(release, data.clients[node].release_time) if waits else 0.0
        else:
            waits = node != route or not vehicle.is_under_way
            arrival = max(prefix.departure, release + prefix.busy) + drive
            times.earliest = vehicle.earliest_start
            if node != route:
                times.earliest = data.extras.depots[solution.nodes[node].label].earliest
            prefix = visit(Prefix(arrival, 0.0, np.inf), 0.0, times)
            if waits:
                times.earliest = max(times.earliest, visits[node].release_after)
            release = 0.0
        store_prefix(visits[node], prefix)
        visits[node].release_before = release
        drive = times.drive
        node = next_node(solution, node)
    reset_schedule(solution, route, vehicle)


@inline
def _note_later_releases(data: ProblemData, solution: Solution, route: int) -> None:
    release = 0.0
    node = last_node(solution, route)
    while node != DEPOT:
        solution.extras.visits[node].release_after = release
        release = max(release, data.clients[node].release_time) if is_client(data, node) else 0.0
        node = previous_node(solution, node)


@inline
def _update_totals(data: ProblemData, solution: Solution, route: int) -> bool:
    """Add up a route's distance and times, and return whether they keep their limits."""
    vehicle = vehicle_of(data, solution, route)
    distance = 0.0
    travel_duration = 0.0
    at_clients = 0.0
    at_depots = 0.0
    origin = data.anywhere
    node = route
    while node != DEPOT:
        links = solution.nodes[node]
        solution.extras.visits[node].distance = distance
        solution.extras.visits[node].travel_duration = travel_duration
        if is_client(data, node):
            at_clients += work_duration(data, solution, vehicle, node, origin)
        else:
            at_depots += solution.times[node].service_duration
        if vehicle.max_distance < np.inf:
            distance += leg(data, vehicle.distance_table, links.location, links.next_location)
        travel_duration += solution.times[node].drive
        origin = int64(links.location)
        node = int64(links.next)

    duration = travel_duration + at_clients + at_depots + vehicle.break_duration
    if data.extras.minds_gaps:
        duration = update_departures(data, solution, route, duration)
    elif data.minds_duration:
        duration += route_waiting_time(data, solution, route)
    record = solution.routes[route]
    record.distance = distance
    record.travel_duration = travel_duration
    record.time_cost = vehicle.unit_service_cost * at_clients
    if duration == np.inf:
        return False
    record.time_cost += vehicle.unit_duration_cost * (duration - travel_duration)
    is_near = distance <= vehicle.max_distance and travel_duration <= vehicle.max_travel_duration
    return is_near and duration <= vehicle.shift_duration


@inline
def fits_in_trip(
    data: ProblemData, solution: Solution, client: int, node: int, reload: Reload
) -> bool:
    """Return whether the kinds and the loads of a trip allow a client after a node."""
    extras = data.extras
    if extras.minds_kinds and not _fits_kinds(data, solution, client, node, reload):
        return False
    if not extras.minds_loads:
        return True
    vehicle_type = type_of(data, solution, solution.nodes[node].route)
    for dimension in range(extras.amounts.shape[1]):
        load = solution.extras.loads[node, dimension]
        before = load.peak_before
        after = load.peak_after
        if reload == Reload.BEFORE:
            before = load.to_deliver
            after -= load.picked_up
        elif reload == Reload.AFTER:
            before -= load.to_deliver
            after = load.picked_up
        amount = extras.amounts[client, dimension]
        capacity = extras.holds[vehicle_type, dimension].capacity
        if max(before + amount.delivery, after + amount.pickup) > capacity:
            return False
    return True


@inline
def _fits_kinds(
    data: ProblemData, solution: Solution, client: int, node: int, reload: Reload
) -> bool:
    notes = solution.extras.visits[node]
    vehicle = vehicle_of(data, solution, solution.nodes[node].route)
    before = int64(notes.kinds_before)
    after = int64(notes.kinds_after)
    is_first_trip = notes.is_in_first_trip != 0
    if reload == Reload.BEFORE:
        if not _allows_kinds(data, vehicle, before, is_first_trip):
            return False
        before = 0
        is_first_trip = False
    elif reload == Reload.AFTER:
        if not _allows_kinds(data, vehicle, after, False):
            return False
        after = 0
    kind = int64(data.clients[client].kind)
    if (kind & LINEHAUL and before & BACKHAUL) or (kind & BACKHAUL and after & LINEHAUL):
        return False
    return _allows_kinds(data, vehicle, before | kind | after, is_first_trip)


@inline
def has_room_on_leg(data: ProblemData, solution: Solution, pickup: int, node: int) -> bool:
    """Return whether a shipment can be on board during the leg that leaves a node."""
    vehicle_type = type_of(data, solution, solution.nodes[node].route)
    for dimension in range(data.extras.amounts.shape[1]):
        load = solution.extras.loads[node, dimension]
        total = load.to_deliver + load.picked_up + data.extras.amounts[pickup, dimension].pickup
        if total > data.extras.holds[vehicle_type, dimension].capacity:
            return False
    return True


@with_extras(otherwise=True)
def can_be_cut(data: ProblemData, solution: Solution, node: int) -> bool:
    """Return whether no shipment is on board after a node. Its trips must be up to date."""
    return not data.extras.has_pairs or solution.extras.visits[node].num_open_pairs == 0
