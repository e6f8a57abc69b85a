"""An instance as the `Encoding` that the heuristics and the search work on."""

import dataclasses

import numpy as np

from stowline.problems.vrp import detours
from stowline.problems.vrp.instance import Customers
from stowline.routing.cities import Cities
from stowline.routing.distances import full_matrix
from stowline.routing.vehicles.model import RoutingModel


def model_of(customers: Customers) -> RoutingModel:
    """Return the model to solve. It lacks the roads at the depot that are too slow for any route.

    The search takes missing roads at first, and works its way off them. In that way it finds routes
    for clients that are on time only by way of others.
    """
    has_matrix = customers.places.matrix is not None or customers.durations is not None
    if not has_matrix or not (customers.lacks_roads or detours.stranded(customers)):
        return customers.model
    distances = full_matrix(customers.places).copy()
    durations = customers.pace * distances if customers.durations is None else customers.durations
    is_missing = np.isinf(distances) | np.isinf(durations)
    from_depot, to_depot = detours.useless_depot_roads(customers)
    is_missing[0] |= from_depot
    is_missing[:, 0] |= to_depot
    places = Cities(matrix=np.where(is_missing, np.inf, distances), ids=customers.places.ids)
    timing = None if customers.durations is None else np.where(is_missing, np.inf, durations)
    return dataclasses.replace(customers, places=places, durations=timing).model
