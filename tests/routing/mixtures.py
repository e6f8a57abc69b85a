"""Tiny random models that mix all constraints, and their best plans by brute force.

All numbers are whole or halves, so sums are exact and no result hangs on a tolerance.
"""

import math
import random
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from stowline import (
    Break,
    Cities,
    Client,
    Depot,
    Profile,
    RoutingModel,
    Shipment,
    Stop,
    VehicleType,
)
from stowline.core.errors import Infeasible
from stowline.routing.vehicles import check
from stowline.routing.vehicles.checking.constraints import check_route
from stowline.routing.vehicles.checking.nodes import Nodes
from stowline.routing.vehicles.checking.route import Route

FEATURES = (
    *("depots", "free_ends", "loading", "depot_hours", "hours", "start_late", "shift", "limits"),
    *("capacities", "pickups", "shipments", "backhauls", "initial_load", "reloads", "releases"),
    *("windows", "several_windows", "setups", "categories", "breaks", "break_loads", "skills"),
    *("optional", "priorities", "fixed_costs", "time_costs", "durations", "profiles", "pace"),
    *("non_metric", "missing_roads", "unlimited", "on_board", "now", "promised", "done"),
)
PLACES = 7


class Rank(NamedTuple):
    """The worth of a plan. A lower rank is better, so all but the cost count what is left out."""

    promised: int
    required_priority: int
    required: int
    optional_priority: int
    cost: float


def mixture(seed, features=None):
    """Return a model of 4 to 6 stops and 1 to 3 vehicles. By default, features are drawn too."""
    rng = random.Random(seed)
    if features is None:
        share = rng.choice([0.15, 0.3, 0.5])
        features = [name for name in FEATURES if rng.random() < share]
    return _Generator(rng, set(features)).model(f"mixture-{seed}")


def rank(model, routes):
    """Return the rank of a plan, or raise `Infeasible`."""
    cost, _ = check.audit(model, routes)
    return _rank(model, check.left_out(model, routes), cost)


def best_by_brute_force(model):
    """Return the best routes among those of `candidate_routes`, with one for each vehicle."""
    nodes = Nodes(model)
    best_routes = {id(each): _best_routes(nodes, each) for each in model.vehicle_types}
    plans = {frozenset(): (0.0, [])}
    for vehicle_type in model.vehicles:
        longer = {}
        for served, (cost, routes) in plans.items():
            for group, (added, route) in best_routes[id(vehicle_type)].items():
                record, _ = longer.get(served | group, (math.inf, None))
                if served.isdisjoint(group) and cost + added < record:
                    longer[served | group] = (cost + added, [*routes, route])
        plans = longer

    def plan_rank(plan):
        cost, routes = plan
        left = check.left_out(model, routes)
        prizes = sum(job.prize for job in left if not model.is_required(job))
        return _rank(model, left, cost + prizes)

    return min(plans.values(), key=plan_rank)[1]


def candidate_routes(model, vehicle_type):
    """Yield each route after the done stops that keeps shipments in order, the empty one included.

    No trip is empty, except the first of a vehicle that is under way or has an initial load.
    """
    done = {name for each in model.vehicle_types for name in each.done}
    delivery_of = {job.pickup.id: job.delivery.id for job in model.shipments}
    carried = [delivery_of[name] for name in vehicle_type.done if name in delivery_of]
    free = {client.id for client in model.clients}.union(delivery_of, carried) - done
    is_loaded = vehicle_type.done or vehicle_type.on_board is not None
    is_loaded = is_loaded or np.any(vehicle_type.initial_load)

    def extend(route, free, awaited, reloads):
        ends_with_stop = bool(route) and route[-1] not in vehicle_type.reload_depots
        if not awaited and (ends_with_stop or not route):
            yield route
        for name in sorted(free | awaited):
            opened = {delivery_of[name]} if name in delivery_of else set()
            yield from extend([*route, name], free - {name}, awaited - {name} | opened, reloads)
        if reloads and not awaited and (ends_with_stop or (not route and is_loaded)):
            for depot in vehicle_type.reload_depots:
                yield from extend([*route, depot], free, awaited, reloads - 1)

    return extend([], free, set(), vehicle_type.max_reloads)


def _best_routes(nodes, vehicle_type):
    """Return the cost and the best route for each set of stops that one vehicle can make."""
    best = {}
    depots = {depot.id for depot in nodes.model.depots}
    for rest in candidate_routes(nodes.model, vehicle_type):
        names = [*vehicle_type.done, *rest]
        cost = 0.0
        if names:
            try:
                route = Route(nodes, vehicle_type, [nodes.number[name] for name in names])
                check_route(route)
            except Infeasible:
                continue
            cost = sum(route.costs())
        group = frozenset(names) - depots
        if cost < best.get(group, (math.inf, None))[0]:
            best[group] = (cost, names)
    return best


def _rank(model, left, cost):
    left = [job for job in left for _ in job.stops]
    promised = [job for job in left if any(stop.id in model.locked for stop in job.stops)]
    required = [job.priority for job in left if job.required and job not in promised]
    optional = [job.priority for job in left if not model.is_required(job)]
    return Rank(len(promised), sum(required), len(required), sum(optional), round(cost, 6))


class _Generator:
    def __init__(self, rng, features):
        self.rng = rng
        self.features = features
        self.kinds = 2 if "capacities" in features else 1
        self.depots = ["D0", "D1"] if "depots" in features else ["D0"]

    def has(self, feature, share=0.6):
        return feature in self.features and self.rng.random() < share

    def number(self, feature, low, high, default=0, share=0.6):
        return self.rng.randint(low, high) if self.has(feature, share) else default

    def load(self, low, high):
        amounts = [self.rng.randint(low, high) for _ in range(self.kinds)]
        return amounts if self.kinds > 1 else amounts[0]

    def windows(self):
        count = self.number("several_windows", 2, 3, default=int(self.has("windows", 0.8)))
        windows = []
        closes = -1
        for _ in range(count):
            opens = closes + self.rng.randint(1, 70 // count)
            closes = opens + self.rng.randint(0, 50 // count)
            windows.append((opens, closes))
        return windows

    def matrix(self):
        rng = self.rng
        points = np.array([[rng.randint(0, 10), rng.randint(0, 10)] for _ in range(PLACES)])
        matrix = np.abs(points[:, None] - points).sum(axis=2).astype(float)
        for origin, target in np.ndindex(PLACES, PLACES):
            matrix[origin, target] = self.number("non_metric", 1, 25, matrix[origin, target])
            if self.has("missing_roads", 0.1) and "done" not in self.features:
                matrix[origin, target] = math.inf
        return matrix

    def stop(self, name):
        return {
            "id": name,
            "location": self.rng.randrange(PLACES),
            "service_duration": self.rng.randint(0, 5),
            "time_windows": self.windows(),
            "setup_duration": self.number("setups", 1, 6),
            "service_by_category": {"big": 8} if self.has("categories") else None,
            "setup_by_category": {"big": 2} if self.has("categories", 0.3) else None,
        }

    def job(self):
        is_optional = self.has("optional", 0.5)
        return {
            "skills": [skill for skill in "xy" if self.has("skills", 0.3)],
            "required": not is_optional,
            "prize": self.rng.randint(0, 30) if is_optional else 0,
            "priority": self.number("priorities", 1, 5, share=0.4),
        }

    def client(self, name):
        is_backhaul = self.has("backhauls", 0.4) or self.has("pickups", 0.25)
        return Client(
            **self.stop(name),
            **self.job(),
            delivery=0 if is_backhaul else self.load(0, 5),
            pickup=self.load(1, 5) if is_backhaul or self.has("pickups", 0.4) else 0,
            release_time=self.number("releases", 1, 40, share=0.5),
        )

    def shipment(self, number):
        pickup = Stop(**self.stop(f"p{number}"))
        return Shipment(pickup, Stop(**self.stop(f"q{number}")), self.load(0, 5), **self.job())

    def depot(self, name):
        opens = self.number("depot_hours", 0, 15)
        closes = self.number("depot_hours", 60, 140, math.inf)
        return Depot(name, self.rng.randrange(PLACES), opens, closes, self.number("loading", 1, 6))

    def breaks(self):
        count = self.number("breaks", 1, 2, share=0.8)
        breaks = []
        for number in range(count or self.number("break_loads", 1, 1)):
            opens = 30 * number + self.rng.randint(5, 35)
            options = [[(opens, opens + 15)], [(opens, opens + 3), (opens + 20, opens + 25)], []]
            max_load = self.load(0, 6) if self.has("break_loads") else None
            breaks.append(Break(self.rng.randint(1, 8), self.rng.choice(options), max_load, number))
        return breaks

    def vehicle_type(self, name, count):
        rng = self.rng
        tw_early = self.number("hours", 0, 20)
        reload_depots = [depot for depot in self.depots if self.has("reloads", 0.75)]
        return VehicleType(
            name=name,
            num_available=None if self.has("unlimited") else count,
            capacity=self.load(4, 7) if reload_depots else self.load(5, 14),
            start_depot=None if self.has("free_ends", 0.4) else rng.choice(self.depots),
            end_depot=None if self.has("free_ends", 0.4) else rng.choice(self.depots),
            tw_early=tw_early,
            tw_late=self.number("hours", 60, 130, math.inf),
            start_late=tw_early + self.number("start_late", 0, 15, math.inf),
            shift_duration=self.number("shift", 35, 90, math.inf),
            max_distance=self.number("limits", 25, 60, math.inf, 0.4),
            max_travel_duration=self.number("limits", 25, 60, math.inf, 0.4),
            max_stops=self.number("limits", 1, 4, math.inf, 0.4),
            fixed_cost=self.number("fixed_costs", 1, 30),
            unit_distance_cost=self.number("fixed_costs", 0, 3, default=1),
            unit_duration_cost=self.number("time_costs", 1, 2),
            unit_travel_cost=self.number("time_costs", 1, 2, share=0.3),
            unit_service_cost=self.number("time_costs", 1, 2, share=0.3),
            profile="own" if self.has("profiles") else None,
            pace=rng.choice([0.5, 1.5, 2.0]) if self.has("pace") else 1.0,
            skills=[skill for skill in "xy" if self.has("skills", 0.7)],
            category="big" if self.has("categories") else None,
            breaks=self.breaks(),
            reload_depots=reload_depots,
            max_reloads=rng.choice([1, 2, math.inf][: 4 - len(self.depots)]),
            initial_load=self.load(0, 3) if self.has("initial_load") else 0,
        )

    def under_way(self, vehicle_type, free):
        """Return a vehicle that has taken some of the free jobs, which are removed."""
        rng = self.rng
        changes = {}
        if self.has("done", 0.7) and free:
            first, *others = (stop.id for stop in free.pop().stops)
            changes["done"] = [first, *others[: rng.randint(0, 1)]]
            changes["done"] += vehicle_type.reload_depots[: rng.random() < 0.25]
        if self.has("promised", 0.7) and free:
            changes["promised"] = [rng.choice(free.pop().stops).id]
        if self.has("on_board"):
            loaded = [job for job in free if isinstance(job, Client) and rng.random() < 0.4]
            free[:] = [job for job in free if job not in loaded]
            changes["on_board"] = [client.id for client in loaded]
        return replace(vehicle_type, num_available=1, **changes) if changes else vehicle_type

    def model(self, name):
        rng = self.rng
        size = rng.randint(4, 5 if "reloads" in self.features else 6)
        shipments = [
            self.shipment(number) for number in range(self.number("shipments", 1, 2, 0, 1))
        ]
        clients = [self.client(f"c{number}") for number in range(size - 2 * len(shipments))]
        free = rng.sample(clients + shipments, len(clients + shipments))
        counts = rng.choice([[1], [2], [1, 1], [1, 1], [2, 1], [1, 1, 1]])
        types = [self.vehicle_type(f"v{number}", count) for number, count in enumerate(counts)]
        rules = ["last"] if "done" in self.features else ["last", "strict"]
        return RoutingModel(
            Cities(matrix=self.matrix(), name=name),
            [self.depot(depot) for depot in self.depots],
            [self.under_way(each, free) for each in types],
            clients,
            shipments,
            durations=self.matrix() if "durations" in self.features else None,
            profiles=self.profiles(),
            backhauls=rng.choice(rules) if "backhauls" in self.features else "mixed",
            now=self.number("now", 1, 40, share=1),
        )

    def profiles(self):
        if "profiles" not in self.features:
            return {}
        return {
            "own": Profile(*(self.matrix() if self.has("profiles") else None for _ in range(3)))
        }
