"""Routing a wave so that no order outside it has any effect.

An encoding chooses its kernels, scales its loads and groups its vehicles by all the orders that it
holds, and a day's encoding holds the later ones too. It can serve every wave only if those choices
are the same for any of the day's orders. Otherwise each wave is encoded on its own.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from stowline.routing.vehicles import subsets
from stowline.routing.vehicles.encoding import Encoding, Route
from stowline.routing.vehicles.problem_data import NEVER
from stowline.routing.vehicles.subsets import Part, SearchBudget, Solved


def is_uniform(encoding: Encoding) -> bool:
    """Return whether any of the encoded orders would on their own be searched in the same way."""
    model = encoding.model
    types = encoding.data.vehicle_types
    clients = encoding.data.clients[1:]
    is_always_timed = min(types["latest_end"].min(), clients["latest"].max()) < NEVER
    has_plain_loads = (
        model.num_load_dimensions == 1 and not encoding.clients.amounts["pickup"].any()
    )
    # A wave's own encoding lacks the types whose vehicles are all away.
    is_unlimited = all(each.num_available is None for each in model.vehicle_types)
    return bool(
        is_always_timed
        and (is_unlimited or len(types) == 1)
        and has_plain_loads
        and encoding.legs.missing_road_cost == np.inf
        and model.backhauls == "mixed"
        and not any(
            order.skills
            or order.priority
            or order.release_time
            or order.setup_duration
            or order.service_by_category
            or order.setup_by_category
            or not order.required
            or len(order.time_windows) > 1
            for order in model.clients
        )
    )


def solve_alone(
    whole: Encoding, part: Part, free: Sequence[Sequence[int]], budget: SearchBudget, seed: int
) -> Solved:
    """Return what `subsets.solve` does, from an encoding of the part alone.

    `free` has the numbers of the vehicles that can leave, for each type of the `whole` encoding.
    """
    if len(part.clients) == 0 or not any(free):
        return Solved([], 0.0)
    model = whole.model
    orders = [model.clients[order] for order in whole.clients.order[part.clients - 1]]
    # An optional order is never worth more than its own prize, not even in its last wave.
    prizes = np.minimum(part.prizes, [np.inf if each.required else each.prize for each in orders])
    type_of = {vehicle: index for index, vehicles in enumerate(free) for vehicle in vehicles}
    types = []
    vehicles: list[int] = []
    first = 0
    for each in model.vehicle_types:
        numbers = range(first, first + model.num_available(each))
        chosen = [vehicle for vehicle in numbers if vehicle in type_of][: len(orders)]
        types.append(replace(each, num_available=len(chosen)))
        vehicles += chosen
        first = numbers.stop
    own = Encoding(dataclasses.replace(model, clients=orders, vehicle_types=types, validate=False))
    num_available = own.data.vehicle_types["num_available"]
    alone = part._replace(clients=own.clients.client_of, prizes=prizes, num_available=num_available)
    solved = subsets.solve(own, alone, budget, seed)

    client_of = part.clients[own.clients.order].tolist()
    unused = [iter(numbers) for numbers in own.fleet.vehicles]
    routes = [
        Route(
            type_of[vehicles[next(unused[route.vehicle_type])]],
            [client_of[stop - 1] if stop > 0 else stop for stop in route.stops],
        )
        for route in solved.routes
    ]
    return Solved(routes, solved.cost)
