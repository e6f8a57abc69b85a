"""Why a plan leaves a required job out.

A job is tried alone on each vehicle. Bounds over all jobs at once rule out most vehicles first,
since there may be thousands of jobs and hundreds of vehicle types.
"""

import dataclasses
import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from stowline.core.errors import Infeasible
from stowline.core.results import Unassigned
from stowline.routing.distances import distances_from
from stowline.routing.vehicles.check import left_out
from stowline.routing.vehicles.checking.constraints import check_route
from stowline.routing.vehicles.checking.nodes import NO_PLACE, Nodes
from stowline.routing.vehicles.checking.route import Route
from stowline.routing.vehicles.checking.timing import SLACK
from stowline.routing.vehicles.model import Client, Routes, RoutingModel, Shipment, VehicleType

Job = Client | Shipment


def unassigned(model: RoutingModel, routes: Routes) -> list[Unassigned]:
    """Return each stop of a required job that a feasible plan leaves out, with the reason."""
    jobs = [job for job in left_out(model, routes) if model.is_required(job)]
    if not jobs:
        return []
    trials = _Trials(model, jobs)
    served = {name for route in routes for name in route}
    entries = []
    for index, job in enumerate(jobs):
        names = [stop.id for stop in job.stops]
        subject = names[0] if len(names) == 1 else f"the shipment from {names[0]} to {names[1]}"
        reason = f"{subject} {trials.reason(index)}"
        entries += [Unassigned(name, reason) for name in names if name not in served]
    return entries


class _Trials:
    """Some jobs, each of which is tried as the only one of a vehicle."""

    def __init__(self, model: RoutingModel, jobs: Sequence[Job]):
        # A backhaul may share a trip with any delivery, so being alone must not count against it.
        self.nodes = Nodes(dataclasses.replace(model, backhauls="mixed", validate=False))
        self.jobs = jobs
        self.stops = [[self.nodes.number[stop.id] for stop in job.stops] for job in jobs]
        self.types = [each for each in model.vehicle_types if model.num_available(each)]
        capacities = model.load_table([each.capacity for each in self.types])
        self.capacities = capacities * SLACK
        self.sizes = _sizes(model, jobs)
        bounds = _Bounds(self.nodes, self.stops)
        self.excess = np.empty((len(jobs), len(self.types)), np.float32)
        for column, vehicle_type in enumerate(self.types):
            self.excess[:, column] = bounds.excess(vehicle_type)
        self.shortage = _shortage(model, self.types, capacities)
        self.skilled = cache(self._skilled)

    def reason(self, index: int) -> str:
        """Return why a job is left out, as a sentence without its subject."""
        stops = self.stops[index]
        owner = self.nodes.owners.get(stops[0])
        if owner is not None:
            fault = self._fault(owner, stops)
            if not fault:
                return f"is promised to {owner.name}, which has no room or time left for it"
            return f"is promised to {owner.name}, but can no longer be made: {fault}"
        if not self.types:
            return "has no vehicle, since the fleet is empty"
        skills = frozenset(self.jobs[index].skills)
        is_able = self.skilled(skills)
        if not is_able.any():
            return self._lack_of_skills(skills)
        is_able = is_able & (self.sizes[index] <= self.capacities).all(axis=1)
        if not is_able.any():
            size = ", ".join(f"{amount:g}" for amount in self.sizes[index])
            which = " that has its skills" if skills else ""
            return f"has a load of {size}, which is too large for any vehicle{which}"
        able = np.flatnonzero(is_able)
        excess = self.excess[index, able]
        for column in able[excess <= 0].tolist():
            if not self._fault(self.types[column], stops):
                return f"fits a vehicle alone, but {self.shortage}"
        nearest = self.types[able[excess.argmin()]]
        fault = self._fault(nearest, stops)
        if not fault:  # A reload made a shortcut that the bounds do not know.
            return f"fits a vehicle alone, but {self.shortage}"
        which = f"with {nearest.name}, " if len(self.types) > 1 else ""
        return f"cannot be served even alone: {which}{fault}"

    def _skilled(self, skills: frozenset) -> np.ndarray:
        return np.array([skills.issubset(each.skills) for each in self.types])

    def _lack_of_skills(self, skills: frozenset) -> str:
        unknown = [skill for skill in skills if not self.skilled(frozenset([skill])).any()]
        if unknown:
            return f"needs the skill {min(unknown, key=str)}, which no vehicle has"
        names = ", ".join(sorted(map(str, skills)))
        return f"needs the skills {names}, and no vehicle has them all"

    def _fault(self, vehicle_type: VehicleType, stops: list[int]) -> str:
        """Return why a vehicle cannot make these stops as its next, or else an empty text."""
        number = self.nodes.number
        done = [number[name] for name in vehicle_type.done]
        ahead = [stop for stop in stops if stop not in done]
        options = [ahead]
        if _is_under_way(vehicle_type) or np.any(vehicle_type.initial_load):
            options += [[number[depot], *ahead] for depot in vehicle_type.reload_depots]
        faults = []
        for visits in options:
            try:
                check_route(Route(self.nodes, vehicle_type, done + visits))
            except Infeasible as reason:
                faults.append(str(reason))
            else:
                return ""
        # Goods that are still at a depot fail for what happens after a reload.
        needs_depot = self.nodes.has_delivery(stops[0]) and stops[0] not in self.nodes.owners
        return faults[-1] if needs_depot else faults[0]


class _Bounds:
    """Limits on what any vehicle needs for each of some jobs, without breaks or setups."""

    def __init__(self, nodes: Nodes, stops: list[list[int]]):
        self.nodes = nodes
        self.firsts = np.array([each[0] for each in stops])
        lasts = [each[-1] for each in stops]
        self.lasts = np.array(lasts)
        places = np.array(nodes.places)
        self.first_places = places[self.firsts]
        self.last_places = places[self.lasts]
        self.opens = np.array([nodes.windows[node][0][0] for node in lasts])
        self.first_closes = np.array([nodes.windows[each[0]][-1][1] for each in stops])
        self.last_closes = np.array([nodes.windows[node][-1][1] for node in lasts])
        self.releases = np.array([nodes.releases.get(node, 0.0) for node in lasts])
        self.needs_depot = np.array([nodes.has_delivery(node) for node in lasts])
        self.services = cache(lambda category: np.array(nodes.work(category)[1]))
        self.between = cache(self._between)

    def excess(self, vehicle_type: VehicleType) -> np.ndarray:
        """Return how far each job is at least beyond a limit. Without a road it is infinite."""
        nodes = self.nodes
        done = vehicle_type.done
        start = nodes.number[done[-1] if done else vehicle_type.start_depot]
        end = nodes.number[vehicle_type.end_depot]
        services = self.services(vehicle_type.category)
        outward = self._legs(vehicle_type.profile, nodes.places[start], is_inward=False)
        homeward = self._legs(vehicle_type.profile, nodes.places[end], is_inward=True)
        between = self.between(vehicle_type.profile)
        pace = vehicle_type.pace
        departure = np.full(len(self.firsts), max(nodes.model.now, vehicle_type.tw_early))
        if not _is_under_way(vehicle_type):
            opens, _ = nodes.windows[start][0]
            departure = np.maximum(departure, np.maximum(opens, self.releases)) + services[start]
        distance, driving = outward + between + homeward
        first_arrival = departure + pace * outward[1]
        last_begin = np.maximum(first_arrival + pace * between[1], self.opens)
        end_time = last_begin + services[self.lasts] + pace * homeward[1]
        pairs: list[tuple[np.ndarray, np.ndarray | float]] = [
            (first_arrival, self.first_closes),
            (last_begin, self.last_closes),
            (end_time, min(vehicle_type.tw_late, nodes.windows[end][0][1])),
            (pace * driving + services[self.lasts], vehicle_type.shift_duration),
            (pace * driving, vehicle_type.max_travel_duration),
            (distance, vehicle_type.max_distance),
        ]
        largest = np.finfo(np.float32).max
        overs = [value - np.minimum(limit * SLACK, largest) for value, limit in pairs]
        excess = np.max(overs, axis=0)
        if _is_under_way(vehicle_type) and not vehicle_type.reload_depots:
            excess[self.needs_depot] = largest
        return excess

    def _legs(self, profile: str | None, place: int, is_inward: bool) -> np.ndarray:
        """Return (distances, durations) from a place to each job, or from each job to it."""
        others = self.last_places if is_inward else self.first_places
        if place == NO_PLACE:
            return np.zeros((2, len(others)))
        legs = (others, place) if is_inward else (place, others)
        model = self.nodes.model
        distances = model.places.matrix
        durations = model.durations
        if profile is not None:
            own = model.profiles[profile]
            distances = distances if own.distances is None else own.distances
            durations = durations if own.durations is None else own.durations
        if distances is None:
            lengths = np.where(others == place, 0.0, distances_from(model.places, place)[others])
        else:
            lengths = distances[legs]
        return np.array([lengths, lengths if durations is None else durations[legs]])

    def _between(self, profile: str | None) -> np.ndarray:
        """Return (distances, durations) from the first stop of each job to its last."""
        vehicle_type = VehicleType(start_depot=None, end_depot=None, profile=profile)
        between = np.zeros((2, len(self.firsts)))
        for index in np.flatnonzero(self.first_places != self.last_places):
            places = [int(self.first_places[index]), int(self.last_places[index])]
            try:
                legs = self.nodes.legs(vehicle_type, places)
                between[:, index] = legs.distances + legs.durations
            except Infeasible:
                between[:, index] = math.inf
        return between


def _is_under_way(vehicle_type: VehicleType) -> bool:
    return bool(vehicle_type.done) or vehicle_type.on_board is not None


def _sizes(model: RoutingModel, jobs: Sequence[Job]) -> np.ndarray:
    """Return the room that each job needs, as (jobs, kinds of capacity)."""
    unloaded = [job.delivery if isinstance(job, Client) else job.amount for job in jobs]
    loaded = [job.pickup if isinstance(job, Client) else job.amount for job in jobs]
    return np.maximum(model.load_table(unloaded), model.load_table(loaded))


def _shortage(model: RoutingModel, types: list[VehicleType], capacities: np.ndarray) -> str:
    """Return what the fleet lacks, as a clause."""
    if any(each.num_available is None for each in types):
        return "the plan has no room or time left for it"
    counts = np.array([model.num_available(each) for each in types])
    clause = f"the fleet is limited to {counts.sum()} and has no room or time left"
    if any(each.reload_depots or each.done for each in types):
        return f"{clause} in this plan"
    required = [client for client in model.clients if client.required]
    deliveries = model.load_table([client.delivery for client in required]).sum(axis=0)
    pickups = model.load_table([client.pickup for client in required]).sum(axis=0)
    demands = np.maximum(deliveries, pickups)
    for demand, capacity in zip(demands, counts @ capacities, strict=True):
        if demand > capacity * SLACK:
            return f"{clause}: a capacity of {capacity:g} cannot carry a demand of {demand:g}"
    return f"{clause} in this plan"
