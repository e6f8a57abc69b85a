"""What a route costs, how far it is overloaded, and whether it keeps its other limits."""

import numpy as np

from stowline.jit.decorators import inline
from stowline.routing.vehicles.problem_data import DEPOT, ProblemData, with_extras
from stowline.routing.vehicles.schedule import is_on_time
from stowline.routing.vehicles.solution import (
    Solution,
    cost_scale,
    route_size,
    type_of,
    unsigned,
    vehicle_of,
)
from stowline.routing.vehicles.trips import update_trips


@inline
def route_cost(data: ProblemData, solution: Solution, route: int) -> float:
    """Return the cost of a route, which is 0 if it has no clients."""
    if route_size(solution, route) == 0:
        return 0.0
    vehicle = vehicle_of(data, solution, route)
    length = solution.routes[unsigned(route)].length
    return cost_scale(data, vehicle) * length + _further_cost(data, solution, route)


@with_extras(otherwise=0.0)
def _further_cost(data: ProblemData, solution: Solution, route: int) -> float:
    cost = vehicle_of(data, solution, route).fixed_cost
    if data.extras.minds_time_costs:
        update_trips(data, solution, route)
        cost += solution.routes[route].time_cost
    return cost


@inline
def excess_load(
    data: ProblemData, solution: Solution, route: int, vehicle_type: int, client: int
) -> float:
    """Return how far a route's load would exceed a type's capacity with one more client.

    With DEPOT for the client, return the excess of the load as it is.
    """
    load = solution.routes[unsigned(route)].load + data.clients[unsigned(client)].demand
    excess = max(0.0, load - data.vehicle_types[unsigned(vehicle_type)].capacity)
    return excess + _further_excess(data, solution, route, vehicle_type, client)


@with_extras(otherwise=0.0)
def _further_excess(
    data: ProblemData, solution: Solution, route: int, vehicle_type: int, client: int
) -> float:
    excess = 0.0
    for index in range(data.extras.demands.shape[1]):
        load = solution.extras.sums[unsigned(route), index]
        load += data.extras.demands[unsigned(client), index]
        excess += max(0.0, load - data.extras.capacities[unsigned(vehicle_type), index])
    return excess


@inline
def route_excess(data: ProblemData, solution: Solution, route: int) -> float:
    """Return the excess load of a route as it is."""
    # Adding and subtracting demands can leave a rounding error, which matters if a capacity is 0.
    excess = excess_load(data, solution, route, type_of(data, solution, route), DEPOT)
    return excess if route_size(solution, route) > 0 else 0.0


@inline
def penalised(excess: float, penalty: float) -> float:
    """Return the cost of an excess load, or of a change in it. The penalty may be infinite."""
    return penalty * excess if excess != 0 else 0.0


@inline
def is_feasible(data: ProblemData, solution: Solution, route: int) -> bool:
    """Return whether a route keeps all its limits, leaving aside any excess load."""
    if route_size(solution, route) == 0:
        return True
    vehicle_type = type_of(data, solution, route)
    if solution.num_used[vehicle_type] > data.vehicle_types[vehicle_type].num_available:
        return False
    if not update_trips(data, solution, route) or not _keeps_counts(data, solution, route):
        return False
    return is_on_time(data, solution, route)


@with_extras(otherwise=True)
def _keeps_counts(data: ProblemData, solution: Solution, route: int) -> bool:
    record = solution.routes[route]
    vehicle = vehicle_of(data, solution, route)
    return record.num_clients <= vehicle.max_stops and record.num_reloads <= vehicle.max_reloads


@with_extras(otherwise=False)
def is_off_road(data: ProblemData, solution: Solution, route: int) -> bool:
    """Return whether a route with clients has a leg where there is no road."""
    record = solution.routes[route]
    missing_road = vehicle_of(data, solution, route).missing_road
    # A real route is shorter than a missing road by far more than any rounding error.
    return record.num_clients > 0 and record.length > 0.75 * missing_road


@inline
def is_available(data: ProblemData, solution: Solution, vehicle_type: int) -> bool:
    """Return whether a vehicle of a type is left."""
    return solution.num_used[vehicle_type] < data.vehicle_types[vehicle_type].num_available


@with_extras(otherwise=True)
def may_visit(data: ProblemData, solution: Solution, vehicle_type: int, node: int) -> bool:
    """Return whether a vehicle type may serve a client, or make a reload."""
    if node <= data.num_clients:
        return data.extras.is_allowed[vehicle_type, node]
    return data.extras.may_reload[vehicle_type, solution.nodes[node].label]


@with_extras(otherwise=(0, np.inf))
def cheapest_relative(
    data: ProblemData, solution: Solution, route: int, client: int, penalty: float
) -> tuple[int, float]:
    """Return the type of its family that suits a route best, and what changing to it costs.

    The route has the load of one more client, unless that is DEPOT, and any excess is penalised.
    """
    present = type_of(data, solution, route)
    vehicle = data.vehicle_types[present]
    length = solution.routes[route].length
    best = present
    lowest = np.inf
    for vehicle_type in range(vehicle.first_relative, vehicle.end_relative):
        relative = data.vehicle_types[vehicle_type]
        cost = relative.fixed_cost + relative.cost_scale * length
        if cost >= lowest:
            continue
        if vehicle_type == present or is_available(data, solution, vehicle_type):
            cost += penalised(excess_load(data, solution, route, vehicle_type, client), penalty)
            if cost < lowest:
                best = vehicle_type
                lowest = cost
    return best, lowest - vehicle.fixed_cost - vehicle.cost_scale * length
