"""What a single route must keep to. Its done stops are history, and are not judged."""

import math

from stowline.core.errors import Infeasible
from stowline.routing.vehicles.checking.route import Route, amount
from stowline.routing.vehicles.checking.timing import SLACK


def check_route(route: Route) -> None:
    """Raise `Infeasible` with the reason if a route breaks any constraint."""
    if not route.is_finished:
        check_stops(route)
        check_times(route)


def check_stops(route: Route) -> None:
    """Raise `Infeasible` if a route breaks a constraint that needs no schedule."""
    nodes = route.nodes
    if nodes.has_skills or nodes.owners:
        _check_vehicle(route)
    if route.reloads:
        _check_reloads(route)
    if nodes.model.shipments:
        _check_shipments(route)
    if route.present or route.vehicle_type.on_board is not None:
        _check_on_board(route)
    if nodes.model.backhauls != "mixed":
        _check_backhauls(route)
    _check_capacity(route)
    _check_limits(route)


def check_times(route: Route) -> None:
    """Raise `Infeasible` if a route has no schedule, or is longer than the shift."""
    shift = route.vehicle_type.shift_duration
    if route.duration > shift * SLACK:
        unit = " minutes" if route.nodes.model.clock else ""
        raise Infeasible(f"the route takes {route.duration:g}{unit}, and the shift is {shift:g}")


def on_board(route: Route) -> set[int]:
    """Return the clients whose goods a vehicle under way has on board, on its route or not."""
    nodes = route.nodes
    vehicle_type = route.vehicle_type
    clients = {nodes.number[name] for name in vehicle_type.on_board or ()}
    if route.present:
        promised = (nodes.number[name] for name in vehicle_type.promised)
        clients.update(filter(nodes.has_delivery, promised))
    return clients.difference(route.path[: route.present + 1])


def _check_vehicle(route: Route) -> None:
    nodes = route.nodes
    vehicle_type = route.vehicle_type
    for node in route.path[route.present + 1 : route.end]:
        if node >= nodes.first_depot:
            continue
        name = nodes.ids[node]
        owner = nodes.owners.get(node, vehicle_type)
        if owner is not vehicle_type:
            raise Infeasible(f"{name} is promised to {owner.name}, or on board of it")
        lacking = [skill for skill in nodes.job(node).skills if skill not in vehicle_type.skills]
        if lacking:
            skill = min(lacking, key=str)
            raise Infeasible(f"{name} needs the skill {skill}, which the vehicle lacks")


def _check_reloads(route: Route) -> None:
    vehicle_type = route.vehicle_type
    ahead = [position for position in route.reloads if position > route.present]
    for position in ahead:
        depot = route.nodes.ids[route.path[position]]
        if depot not in vehicle_type.reload_depots:
            raise Infeasible(f"the vehicle may not reload at {depot}")
    if ahead and len(route.reloads) > vehicle_type.max_reloads:
        count = len(route.reloads)
        raise Infeasible(f"the route has {count} reloads, over {vehicle_type.max_reloads:g}")


def _check_shipments(route: Route) -> None:
    nodes = route.nodes
    # A shipment that is on board may stay undelivered, and is then listed as unassigned.
    carried = set(route.carried())
    for begin, end in route.trips(route.present):
        awaited = set()
        for node in route.path[begin + 1 : end]:
            if node < nodes.num_clients:
                continue
            pickup, delivery = nodes.job_nodes(node)
            if node == pickup:
                awaited.add(delivery)
            elif node in awaited:
                awaited.remove(node)
            elif node not in carried:
                cause = f"does not follow its pickup {nodes.ids[pickup]} in the same trip"
                raise Infeasible(f"the delivery {nodes.ids[node]} {cause}")
        if awaited:
            pickup, delivery = nodes.job_nodes(min(awaited))
            cause = f"is not followed by its delivery {nodes.ids[delivery]} in the same trip"
            raise Infeasible(f"the pickup {nodes.ids[pickup]} {cause}")
        carried.clear()


def _check_on_board(route: Route) -> None:
    nodes = route.nodes
    loaded = on_board(route)
    _, end = route.trips(route.present)[0]
    for node in route.path[route.present + 1 : end]:
        if node not in loaded and nodes.has_delivery(node):
            cause = "are not on board of the vehicle, which is under way"
            raise Infeasible(f"the goods for {nodes.ids[node]} {cause}")
    too_late = loaded.intersection(route.path[end:])
    if too_late:
        name = nodes.ids[min(too_late)]
        raise Infeasible(f"the goods for {name} are on board, and must go before any reload")


def _check_backhauls(route: Route) -> None:
    nodes = route.nodes
    carried = route.carried()
    for begin, end in route.trips(route.present):
        backhaul = None
        has_delivered = False
        for node in route.path[begin + 1 : end]:
            changes = [change[node] for _, change in nodes.loads]
            if nodes.has_delivery(node) or (node in carried and any(changes)):
                has_delivered = True
                if backhaul is not None:
                    name = nodes.ids[node]
                    raise Infeasible(f"the delivery to {name} follows the backhaul {backhaul}")
            elif node < nodes.num_clients and any(changes):
                backhaul = nodes.ids[node]
        if nodes.model.backhauls == "strict" and backhaul is not None and not has_delivered:
            raise Infeasible(f"the trip with the backhaul {backhaul} makes no delivery")


def _check_capacity(route: Route) -> None:
    for kind, loads in enumerate(route.loads):
        capacity = amount(route.vehicle_type.capacity, kind)
        peak = max(loads[route.present :])
        if peak <= capacity * SLACK:
            continue
        ids = route.nodes.ids
        position = loads.index(peak, route.present)
        which = f" in capacity {kind + 1}" if len(route.loads) > 1 else ""
        where = f" after {ids[route.path[position]]}" if position else ""
        excess = f"{peak:g}{which}{where}, over {capacity:g}"
        raise Infeasible(f"the route from {ids[route.path[1]]} carries {excess}")


def _check_limits(route: Route) -> None:
    vehicle_type = route.vehicle_type
    stops = route.end - 1 - len(route.reloads)
    if stops > vehicle_type.max_stops:
        raise Infeasible(f"the route has {stops} stops, over {vehicle_type.max_stops:g}")
    limit = vehicle_type.max_distance
    if limit < math.inf and (distance := math.fsum(route.legs.distances)) > limit * SLACK:
        raise Infeasible(f"the route's distance is {distance:g}, over {limit:g}")
    limit = vehicle_type.max_travel_duration
    if limit < math.inf and (driving := math.fsum(route.legs.durations)) > limit * SLACK:
        raise Infeasible(f"the route's driving time is {driving:g}, over {limit:g}")
