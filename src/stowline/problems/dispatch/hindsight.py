"""The routes that one would drive if all of a day's orders were known from its start."""

import dataclasses

import numpy as np
from msgspec.structs import replace

from stowline.problems.dispatch.instance import Day
from stowline.problems.dispatch.prepared import prepared
from stowline.routing.vehicles import subsets
from stowline.routing.vehicles.encoding import Encoding
from stowline.routing.vehicles.subsets import Effort, Part


def hindsight_routes(day: Day, effort: Effort, seed: int) -> tuple[list[list[int]], float]:
    """Return routes of orders in which none leaves before it is known, and their cost.

    Every vehicle type is unlimited here, so with a limited fleet this may not be a plan.
    """
    arrays = prepared(day)
    orders = np.flatnonzero(arrays.first_wave < len(day.waves))
    releases = arrays.departures[arrays.first_wave.clip(None, len(day.waves) - 1)].tolist()
    clients = [
        replace(client, release_time=max(release, client.release_time))
        for client, release in zip(day.model.clients, releases, strict=True)
    ]
    encoding = Encoding(dataclasses.replace(day.model, clients=clients, validate=False))
    num_available = np.full(len(encoding.data.vehicle_types), day.size)
    part = Part(arrays.client_of[orders], np.full(len(orders), np.inf), 0.0, num_available)
    solved = subsets.solve(encoding, part, effort, seed)
    routes = [[stop for stop in route.stops if stop > 0] for route in solved.routes]
    return [arrays.order_of[route].tolist() for route in routes], solved.cost
