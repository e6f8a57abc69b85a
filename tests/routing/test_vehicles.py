"""The ruin-and-recreate search on plain arrays, without the problem around it."""

import math
from itertools import pairwise

import numpy as np
import pytest

from stowline.routing.cities import Cities
from stowline.routing.vehicles.encoding import Clients, Model, VehicleType
from stowline.routing.vehicles.local_search import RuinAndRecreate
from stowline.routing.vehicles.problem_data import DEPOT
from stowline.solving.local_search import Segment

NUM_PLACES = 41
CAPACITY = 20


def new_search(num_vehicles):
    rng = np.random.default_rng(num_vehicles)
    demand = np.append(0.0, rng.integers(1, 8, NUM_PLACES - 1))
    zeros = np.zeros(NUM_PLACES)
    clients = Clients(demand, zeros, np.full(NUM_PLACES, np.inf), zeros)
    vehicles = VehicleType(num_vehicles, CAPACITY, math.inf, False, 1.0, None)
    return RuinAndRecreate(Model(Cities(rng.random((NUM_PLACES, 2))), clients, vehicles), seed=0)


def current_routes(search):
    following = search.state.nodes["next"].tolist()
    routes = []
    for first in filter(None, following[NUM_PLACES:]):
        route = [first]
        while following[route[-1]] != DEPOT:
            route.append(following[route[-1]])
        routes.append(route)
    return routes


@pytest.mark.parametrize("num_vehicles", [5, 8, 40])
def test_the_running_totals_match_the_routes_after_every_move(num_vehicles):
    search = new_search(num_vehicles)
    data = search.model.data
    for iteration in range(1, 300):
        search.run(Segment(iteration % 3, 10, search.unit, float(iteration), math.inf))
        routes = current_routes(search)
        counts = search.state.counts[0]
        unassigned = search.state.unassigned[: counts["num_unassigned"]].tolist()
        routed = [client for route in routes for client in route]
        assert sorted(routed + unassigned) == list(range(1, NUM_PLACES))
        assert len(routes) == counts["num_routes"] <= num_vehicles
        assert all(data.locations["demand"][route].sum() <= CAPACITY for route in routes)
        edges = [edge for route in routes for edge in pairwise([DEPOT, *route, DEPOT])]
        length = sum(data.distances[edge] for edge in edges)
        penalty = data.unassigned_penalty * len(unassigned)
        assert search.stats.current_cost == pytest.approx(length + penalty)


def test_a_rejected_move_leaves_the_routes_as_they_were():
    search = new_search(40)
    # At this temperature, no gain is large enough to be accepted.
    never = -1e12
    routes = current_routes(search)
    search.run(Segment(1, 10, never, 500.0, math.inf))
    assert search.stats.iterations == 500
    assert current_routes(search) == routes
