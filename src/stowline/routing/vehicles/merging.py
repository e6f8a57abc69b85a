"""A smaller model in which the orders for one address, or for one village, are a single client.

Strings hold only a few clients, so the search can hardly move a crowd of them to another route. It
therefore solves the merged model first, and then goes on from that solution with the real clients.
"""

import dataclasses
from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from stowline.routing import clusters
from stowline.routing.cities import Id
from stowline.routing.distances import longest_road
from stowline.routing.vehicles.client_data import window_rows
from stowline.routing.vehicles.encoding import Encoding
from stowline.routing.vehicles.model import Client, Routes, RoutingModel
from stowline.routing.vehicles.problem_data import Kind

MAX_SIZE_SHARE = 0.8  # Merging pays if it leaves at most this share of the stops.
MAX_COMPARED = 200
MAX_TIME_SHARE = 0.3  # A merged client takes at most this share of the shortest working day.


class Merged(NamedTuple):
    """A merged model. Each of its clients has the id of the first client that it stands for."""

    model: RoutingModel
    members: dict[Id, list[Id]]

    def expand(self, routes: Routes) -> list[list[Id]]:
        """Return routes of the merged model with the real clients."""
        return [
            [member for name in route for member in self.members.get(name, [name])]
            for route in routes
        ]


class _Limits(NamedTuple):
    """The most that a merged client may hold, so that any vehicle can still serve it."""

    load: np.ndarray
    duration: float
    stops: float


def merge(encoding: Encoding) -> Merged | None:
    """Return the merged model, or None if there is too little to merge."""
    model = encoding.model
    limits = _limits(encoding)
    clients = []
    members = {}
    for group in _groups(encoding):
        for crowd in _crowds(encoding, group, limits):
            clients.append(crowd.client())
            members[clients[-1].id] = encoding.ids(crowd.members)
    if len(clients) + 2 * len(model.shipments) > MAX_SIZE_SHARE * len(model.stops):
        return None
    return Merged(dataclasses.replace(model, clients=clients, plan=(), validate=False), members)


def _limits(encoding: Encoding) -> _Limits:
    types = encoding.data.vehicle_types
    holds = encoding.fleet.holds["capacity"]
    # A small vehicle that carries little of the whole must not keep all crowds small.
    load = np.median(holds.repeat(types["num_available"], axis=0), axis=0)
    day = np.minimum(types["shift_duration"], types["latest_end"] - types["earliest_start"])
    return _Limits(load, MAX_TIME_SHARE * np.median(day), types["max_stops"].min() / 4)


def _groups(encoding: Encoding) -> list[list[int]]:
    """Return the groups of clients that share a cluster and their needs, sorted by window."""
    cluster_of = _cluster_of_locations(encoding).tolist()
    records = encoding.data.clients
    _, skill_group = encoding.clients.skill_groups()
    traits = records[["weight", "release_time", "kind"]].tolist()
    locations = records["location"].tolist()
    singles = np.sort(encoding.clients.singles)
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for number in singles[records["latest"][singles].argsort(kind="stable")].tolist():
        client = encoding.clients.stops[number - 1]
        has_own_rules = client.service_by_category or client.setup_by_category
        is_apart = has_own_rules or records["kind"][number] & Kind.ON_BOARD
        windows = tuple(map(tuple, client.time_windows)) if len(client.time_windows) > 1 else None
        key = (cluster_of[locations[number]], skill_group[number], traits[number], windows)
        groups[number if is_apart else key].append(number)
    return list(groups.values())


def _cluster_of_locations(encoding: Encoding) -> np.ndarray:
    """Return a number for each location, which is the same for those at one address or village."""
    places, locations = encoding.legs.used_places()
    _, parents = clusters.inserted(places)
    longest = np.inf if places.matrix is None else longest_road(places.matrix)
    villages = clusters.find_clusters(parents, longest)
    cluster_of = villages.cluster_of if villages else clusters.centres_within(parents, 0.0)
    return cluster_of[locations.argsort()]


def _load_of(encoding: Encoding, client: int) -> np.ndarray:
    """Return a client's delivery and pickup as (kinds of capacity, 2)."""
    return encoding.clients.amounts[client].view(np.float64).reshape(-1, 2)


class _Crowd:
    """Clients that are served one after another."""

    def __init__(self, encoding: Encoding, first: int):
        self._encoding = encoding
        self.members = [first]
        self._load = _load_of(encoding, first)
        client = encoding.clients.stops[first - 1]
        self._first = client
        self._duration = client.service_duration
        windows = window_rows(client.time_windows)
        self._opens = windows[0][0]  # If the first begins within these, all are on time.
        self._closes = windows[-1][1]
        self._width = windows[0][1] - windows[0][0]

    def add(self, number: int, drive: float, limits: _Limits) -> bool:
        """Add a client that is `drive` after the last, and return True, if it fits."""
        client = self._encoding.clients.stops[number - 1]
        load = self._load + _load_of(self._encoding, number)
        offset = self._duration + drive + (client.setup_duration if drive else 0.0)
        windows = window_rows(client.time_windows)
        opens = max(self._opens, windows[0][0] - offset)
        closes = min(self._closes, windows[-1][1] - offset)
        duration = offset + client.service_duration
        is_small = duration <= limits.duration and len(self.members) < limits.stops
        # The crowd keeps half of a member's freedom, so that routes can still take it.
        narrowest = min(self._width, windows[0][1] - windows[0][0])
        if not is_small or closes - opens < narrowest / 2 or (limits.load < load.T).any():
            return False
        self.members.append(number)
        self._load = load
        self._duration = duration
        self._opens = opens
        self._closes = closes
        return True

    def client(self) -> Client:
        """Return the one client that stands for them all."""
        first = self._first
        assert isinstance(first, Client)
        if len(self.members) == 1:
            return first
        windows = [(self._opens, self._closes)]
        if len(first.time_windows) > 1:
            earlier = first.time_windows[-1][1] - self._closes
            windows = [
                (opens, max(opens, closes - earlier)) for opens, closes in first.time_windows
            ]
        delivery, pickup = self._load.T.tolist()
        return replace(
            first,
            service_duration=self._duration,
            time_windows=windows,
            delivery=delivery,
            pickup=pickup,
            prize=float(self._encoding.data.clients["prize"][self.members].sum()),
        )


def _crowds(encoding: Encoding, group: list[int], limits: _Limits) -> Iterator[_Crowd]:
    """Yield the crowds that a group of clients makes when each takes clients until it is full."""
    locations = encoding.data.clients["location"]
    vehicle = encoding.data.vehicle_types[0]
    left = np.array(group)
    while len(left):
        crowd = _Crowd(encoding, int(left[0]))
        left = left[1:]
        while len(left):
            # Only the next few are compared, so that the time stays linear in a huge group.
            ahead = locations[left[:MAX_COMPARED]]
            here = locations[crowd.members[-1]]
            drives = vehicle["pace"] * encoding.legs.between(vehicle["duration_table"], here, ahead)
            nearest = int(drives.argmin())
            if not crowd.add(int(left[nearest]), float(drives[nearest]), limits):
                break
            left[1 : nearest + 1] = left[:nearest]
            left = left[1:]
        yield crowd
