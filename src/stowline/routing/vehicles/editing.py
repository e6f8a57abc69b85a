"""The three changes that can be made to a route: inserting, removing, and another vehicle type."""

from typing import Any

from stowline.jit.decorators import inline, int64
from stowline.routing.vehicles.problem_data import (
    DEPOT,
    ProblemData,
    leg,
    leg_duration,
    with_extras,
)
from stowline.routing.vehicles.schedule import note_insertion, note_removal, reset_schedule
from stowline.routing.vehicles.solution import (
    NO_ROUTE,
    Solution,
    is_client,
    is_reload,
    next_node,
    type_of,
    unsigned,
    vehicle_of,
)


@inline
def insert(data: ProblemData, solution: Solution, node: int, previous: int) -> None:
    """Insert a client or a reload after the node `previous`."""
    inserted = solution.nodes[unsigned(node)]
    before = solution.nodes[unsigned(previous)]
    route = int64(before.route)
    record = solution.routes[route]
    old_length = before.length

    solution.nodes[before.next].previous = node
    if before.next == DEPOT:
        record.last = node
    inserted.next = before.next
    inserted.next_location = before.next_location
    inserted.previous = previous
    inserted.route = route
    before.next = node
    before.next_location = inserted.location

    vehicle = vehicle_of(data, solution, route)
    inbound = _measure_leg(data, solution, vehicle, previous)
    outbound = _measure_leg(data, solution, vehicle, node)
    record.length += inbound + outbound - old_length
    _add_to_totals(data, solution, route, node, 1)
    if data.is_timed:
        set_service_duration(data, solution, vehicle, node)
        note_insertion(solution, route, node)


@inline
def remove(data: ProblemData, solution: Solution, node: int) -> None:
    """Take a client or a reload out of its route."""
    removed = solution.nodes[unsigned(node)]
    previous = int64(removed.previous)
    before = solution.nodes[previous]
    route = int64(removed.route)
    record = solution.routes[route]
    old_length = before.length + removed.length

    solution.nodes[removed.next].previous = previous
    if removed.next == DEPOT:
        record.last = previous
    before.next = removed.next
    before.next_location = removed.next_location
    removed.route = NO_ROUTE

    vehicle = vehicle_of(data, solution, route)
    record.length += _measure_leg(data, solution, vehicle, previous) - old_length
    _add_to_totals(data, solution, route, node, -1)
    if data.is_timed:
        note_removal(solution, route, node, previous)


@inline
def set_vehicle_type(data: ProblemData, solution: Solution, route: int, vehicle_type: int) -> None:
    """Give a route a vehicle type, and with it that type's depots, legs and times."""
    record = solution.routes[unsigned(route)]
    start = solution.nodes[unsigned(route)]
    if record.num_clients > 0:
        solution.num_used[start.label] -= 1
        solution.num_used[vehicle_type] += 1
    vehicle = data.vehicle_types[vehicle_type]
    start.label = vehicle_type
    start.location = vehicle.start_location
    solution.nodes[record.last].next_location = vehicle.end_location
    record.are_trips_current = False
    record.length = 0.0
    node = route
    while node != DEPOT:
        record.length += _measure_leg(data, solution, vehicle, node)
        if data.is_timed:
            set_service_duration(data, solution, vehicle, node)
        node = next_node(solution, node)
    if data.is_timed:
        times = solution.times[unsigned(route)]
        times.earliest = vehicle.earliest_start
        times.latest = vehicle.latest_start
        times.service_duration = vehicle.loading_duration
        reset_schedule(solution, route, vehicle)


@with_extras()
def set_depot(data: ProblemData, solution: Solution, reload: int, depot: int) -> None:
    """Let a reload node that is in no route stand for a depot."""
    source = data.extras.depots[depot]
    solution.nodes[reload].label = depot
    solution.nodes[reload].location = source.location
    times = solution.times[reload]
    times.earliest = source.earliest
    times.latest = source.latest
    times.service_duration = source.service_duration


@with_extras()
def set_service_duration(data: ProblemData, solution: Solution, vehicle: Any, node: int) -> None:
    """Give a client the service duration that it has with a vehicle."""
    if len(data.extras.work) > 1 and is_client(data, node):
        work = data.extras.work[vehicle.category, node]
        solution.times[node].service_duration = work.service_duration


@inline
def _measure_leg(data: ProblemData, solution: Solution, vehicle: Any, node: int) -> float:
    """Set the length and the duration of the leg that leaves a node, and return the length."""
    record = solution.nodes[unsigned(node)]
    length = leg(data, vehicle.cost_table, record.location, record.next_location)
    record.length = length
    if data.is_timed:
        drive = leg_duration(data, vehicle, record.location, record.next_location, length)
        solution.times[unsigned(node)].drive = drive
    return length


@inline
def _add_to_totals(data: ProblemData, solution: Solution, route: int, node: int, sign: int) -> None:
    """Count a node in its route's totals if `sign` is 1, or out of them if it is -1."""
    record = solution.routes[unsigned(route)]
    record.are_trips_current = False
    if is_reload(data, node):
        record.num_reloads += sign
        return
    was_used = record.num_clients > 0
    record.num_clients += sign
    record.load += sign * data.clients[unsigned(node)].demand
    _add_to_sums(data, solution, route, node, sign)
    if was_used != (record.num_clients > 0):
        solution.num_used[type_of(data, solution, route)] += sign


@with_extras()
def _add_to_sums(data: ProblemData, solution: Solution, route: int, client: int, sign: int) -> None:
    for index in range(data.extras.demands.shape[1]):
        demand = data.extras.demands[unsigned(client), index]
        solution.extras.sums[unsigned(route), index] += sign * demand
