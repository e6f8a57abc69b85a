"""`Customers` as the model that the heuristics and the search work on."""

import dataclasses

import numpy as np

from stowline.problems.vrp import detours
from stowline.problems.vrp.instance import TOLERANCE, Customers
from stowline.routing.cities import MAX_VALUE, Cities
from stowline.routing.distances import full_matrix, missing_road_cost
from stowline.routing.vehicles.encoding import Clients, Detours, Model, VehicleType

_SLACK = 1 + TOLERANCE  # Limits are this much wider, so that rounding errors do not break them.


def build_model(customers: Customers) -> Model:
    """Return the model of an instance."""
    late_alone = list(detours.stranded(customers))
    if not late_alone and not customers.lacks_roads:
        return _model(customers, None)
    if customers.places.matrix is None and customers.durations is None:
        return _model(customers, Detours(late_alone, np.inf))
    penalised, road_cost = _with_penalties(customers)
    return _model(penalised, Detours(list(detours.stranded(penalised)), road_cost))


def initial_tour(customers: Customers, model: Model) -> np.ndarray | None:
    """Return the user's own routes as a giant tour, if there are any."""
    if not customers.plan:
        return None
    depot = customers.places.ids[0]
    stops = [stop for route in customers.plan for stop in (*route, depot)]
    return model.location_of[customers.places.positions(stops)]


def _model(customers: Customers, needed_detours: Detours | None) -> Model:
    clients = Clients(
        demand=customers.demand,
        earliest=customers.opens,
        latest=customers.closes * _SLACK,
        service_duration=customers.service,
    )
    vehicles = VehicleType(
        num_available=customers.vehicles or customers.size,
        capacity=customers.capacity * _SLACK,
        shift_duration=customers.shift * _SLACK,
        is_open=customers.is_open,
        pace=customers.pace,
        durations=customers.durations,
    )
    return Model(customers.places, clients, vehicles, needed_detours)


def _with_penalties(customers: Customers) -> tuple[Customers, float]:
    """Return customers whose missing and useless roads are dear and take no time, and their cost.

    The search can then start from routes that take such roads, and work its way off them.
    """
    distances = full_matrix(customers.places)
    durations = customers.pace * distances if customers.durations is None else customers.durations
    is_missing = np.isinf(distances) | np.isinf(durations)
    from_depot, to_depot = detours.useless_depot_roads(customers)
    is_missing[0] |= from_depot
    is_missing[:, 0] |= to_depot
    cost = min(missing_road_cost(distances), MAX_VALUE)
    places = Cities(matrix=np.where(is_missing, cost, distances), ids=customers.places.ids)
    timing = np.where(is_missing, 0, durations) if customers.is_timed else None
    return dataclasses.replace(customers, places=places, durations=timing), cost
