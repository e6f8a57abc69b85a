"""One route's legs, loads, times and cost.

A path is a route's nodes, with its start and its end. A position is an index into it.
"""

import math
from collections.abc import Sequence
from itertools import accumulate
from operator import add
from typing import NamedTuple, cast

import numpy as np

from stowline.core.errors import Infeasible
from stowline.routing.vehicles.checking.nodes import ALWAYS, Nodes
from stowline.routing.vehicles.checking.timing import (
    SLACK,
    Itinerary,
    Schedule,
    drive,
    shortest_schedule,
    window_for,
)
from stowline.routing.vehicles.model import Break, Load, TimeWindows, VehicleType


class Costs(NamedTuple):
    """The parts of a route's cost."""

    fixed_cost: float
    distance_cost: float
    duration_cost: float
    travel_cost: float
    service_cost: float
    leg_cost: float


class Route:
    """A vehicle's way through some stops and reloads, which begin with those that are done.

    Making one raises `Infeasible` if a road is missing, and `schedule` does if the times do not
    fit. `constraints.check_route` judges the rest.
    """

    def __init__(self, nodes: Nodes, vehicle_type: VehicleType, visits: Sequence[int]):
        self.nodes = nodes
        self.vehicle_type = vehicle_type
        number = nodes.number
        self.path = [number[vehicle_type.start_depot], *visits, number[vehicle_type.end_depot]]
        self.end = len(self.path) - 1
        self.present = len(vehicle_type.done)  # The vehicle is at this position now.
        self.reloads: list[int] = []  # These are positions.
        if max(visits) >= nodes.first_depot:
            numbered = enumerate(visits, 1)
            self.reloads = [position for position, node in numbered if node >= nodes.first_depot]
        self.places = [nodes.places[node] for node in self.path]
        self.legs = nodes.legs(vehicle_type, self.places)
        self.loads = [self._loads(kind) for kind in range(len(nodes.loads))]
        self._schedule: Schedule | None = None

    @property
    def is_finished(self) -> bool:
        """Whether all its stops are done. It then drives straight home, and nothing is judged."""
        return self.present == self.end - 1

    def trips(self, first: int) -> list[tuple[int, int]]:
        """Return the positions at which each trip begins and ends, from a position onward."""
        if not self.reloads:
            return [(first, self.end)]
        later = [position for position in self.reloads if position > first]
        return list(zip([first, *later], [*later, self.end], strict=True))

    def carried(self) -> list[int]:
        """Return the deliveries, on the route or not, of the shipments that are on board now."""
        done = self.path[1 : self.present + 1]
        jobs = [self.nodes.job_nodes(node) for node in done if node < self.nodes.first_depot]
        return [stops[-1] for stops in jobs if stops[-1] not in done]

    def collected(self, kind: int) -> float:
        """Return the load that is on board now and stays until the end of the trip."""
        from_depot, change = self.nodes.loads[kind]
        began = max((position for position in self.reloads if position <= self.present), default=0)
        done = self.path[began + 1 : self.present + 1]
        clients = [node for node in done if node < self.nodes.num_clients]
        initial = 0.0 if began else amount(self.vehicle_type.initial_load, kind)
        return initial + math.fsum(from_depot[node] + change[node] for node in clients)

    def _loads(self, kind: int) -> list[float]:
        """Return what is on board after each position, in one kind of capacity."""
        loads = self._loads_from(0, amount(self.vehicle_type.initial_load, kind), kind)
        if self.present:
            _, change = self.nodes.loads[kind]
            shipped = -math.fsum(change[node] for node in self.carried() if node in self.path)
            on_board = self.collected(kind) + shipped
            loads[self.present :] = self._loads_from(self.present, on_board, kind)
        return loads

    def _loads_from(self, first: int, on_board: float, kind: int) -> list[float]:
        from_depot, change = self.nodes.loads[kind]
        loads: list[float] = []
        for begin, end in self.trips(first):
            stops = self.path[begin + 1 : end]
            on_board += math.fsum([from_depot[node] for node in stops])
            loads += accumulate([change[node] for node in stops], initial=on_board)
            on_board = 0.0
        loads.append(loads[-1])
        return loads

    def work(self) -> tuple[list[float], list[float]]:
        """Return the setup and the service at each position."""
        node_setups, node_services = self.nodes.work(self.vehicle_type.category)
        setups = [node_setups[node] for node in self.path]
        if any(setups):
            for position in range(1, self.end):
                if self.places[position] == self.places[position - 1]:
                    setups[position] = 0.0
        services = [node_services[node] for node in self.path]
        services[-1] = 0.0  # Nothing is loaded at the end.
        return setups, services

    def schedule(self) -> Schedule:
        """Return the times of the whole route, or raise `Infeasible` if there are none."""
        if self._schedule is None:
            itinerary = self._itinerary()
            if self.present:
                self._schedule = self._continued(itinerary)
            else:
                now = self.nodes.model.now
                opens, closes = itinerary.windows[0][0]
                itinerary.windows[0] = ((max(opens, now), closes),)
                breaks = breaks_after(now, self.vehicle_type.breaks)
                self._schedule = self._planned(itinerary, breaks)
        return self._schedule

    def departure(self) -> float:
        """Return when a vehicle with done stops leaves the last of them."""
        setups, services = self.work()
        begin = self._history(self._itinerary()).begins[-1]
        return max(self.nodes.model.now, begin + setups[self.present] + services[self.present])

    @property
    def duration(self) -> float:
        """The time from the start of loading to the end."""
        arrivals = self.schedule().arrivals
        return arrivals[-1] - arrivals[0]

    def costs(self) -> Costs:
        """Return the parts of the route's cost."""
        vehicle_type = self.vehicle_type
        setups, services = self.work()
        loading = [services[position] for position in (0, *self.reloads)]
        work = math.fsum(setups + services) - math.fsum(loading)
        return Costs(
            vehicle_type.fixed_cost,
            vehicle_type.unit_distance_cost * math.fsum(self.legs.distances),
            vehicle_type.unit_duration_cost * self.duration,
            vehicle_type.unit_travel_cost * math.fsum(self.legs.durations),
            vehicle_type.unit_service_cost * work,
            self.legs.cost,
        )

    def _itinerary(self) -> Itinerary:
        """Return the whole route's windows and durations, without its breaks."""
        vehicle_type = self.vehicle_type
        node_windows = self.nodes.windows
        windows = [node_windows[node] for node in self.path]
        opens, closes = windows[0][0]
        windows[0] = ((max(opens, vehicle_type.tw_early), min(closes, vehicle_type.start_late)),)
        _, closes = windows[-1][0]
        windows[-1] = ((0.0, min(closes, vehicle_type.tw_late)),)
        if self.nodes.releases:
            self._hold_back(windows)
        return Itinerary(windows, list(map(add, *self.work())), self.legs.durations)

    def _hold_back(self, windows: list[TimeWindows]) -> None:
        """Let the loading for each trip begin no sooner than its clients are released."""
        is_under_way = self.present or self.vehicle_type.on_board is not None
        trips = self.trips(self.present)
        if is_under_way:
            trips = trips[1:]  # The present trip has been loaded already.
        for begin, end in trips:
            releases = [self.nodes.releases.get(node, 0.0) for node in self.path[begin + 1 : end]]
            opens, closes = windows[begin][0]
            windows[begin] = ((max([opens, *releases]), closes),)

    def _history(self, itinerary: Itinerary) -> Schedule:
        """Return the times of the done stops, as `RoutingModel.now` describes them."""
        done = slice(self.present + 1)
        past = Itinerary(itinerary.windows[done], itinerary.work[done], itinerary.legs[done][:-1])
        opens, _ = past.windows[0][0]
        windows: list[TimeWindows] = []
        for arrival, stated in zip(drive(past, opens).arrivals, past.windows, strict=True):
            early, late = window_for(arrival, stated)
            windows.append(((early, max(late, arrival)),))
        # Midnight is no start that anybody stated, and would use up the shift. Waiting for `now`
        # moves the start as late as the done stops allow.
        model = self.nodes.model
        until = model.now if model.clock and not opens else 0.0
        kept = Itinerary([*windows, ((until, math.inf),)], [*past.work, 0.0], [*past.legs, 0.0])
        schedule = shortest_schedule(kept)
        assert schedule is not None
        return Schedule(schedule.arrivals[done], schedule.begins[done], [])

    def _continued(self, itinerary: Itinerary) -> Schedule:
        """Return the times of the done stops, followed by those of the rest."""
        present = self.present
        past = self._history(itinerary)
        departure = self.departure()
        windows = [((departure, departure),), *itinerary.windows[present + 1 :]]
        rest = Itinerary(windows, [0.0, *itinerary.work[present + 1 :]], itinerary.legs[present:])
        if self.is_finished:
            future = drive(rest, departure)
        else:
            future = self._planned(rest, breaks_after(departure, self.vehicle_type.breaks))
        rests = [each._replace(leg=each.leg + present) for each in future.rests]
        return Schedule(past.arrivals + future.arrivals[1:], past.begins + future.begins[1:], rests)

    def _planned(self, itinerary: Itinerary, breaks: Sequence[Break]) -> Schedule:
        """Return the times from the present position onward."""
        if breaks:
            break_legs = [self._legs_within(each.max_load) for each in breaks]
            itinerary = itinerary._replace(breaks=breaks, break_legs=break_legs)
        schedule = shortest_schedule(itinerary)
        if schedule is None:
            raise Infeasible(self._why_not_in_time(itinerary))
        return schedule

    def _legs_within(self, max_load: Load | None) -> list[bool]:
        """Return whether the load on each leg that is left is within a limit."""
        allowed = [True] * (self.end - self.present)
        if max_load is None:
            return allowed
        for kind, loads in enumerate(self.loads):
            # Unloading leaves noise behind, which a limit of 0 must not mistake for a load.
            limit = amount(max_load, kind) + (SLACK - 1) * max(loads)
            for leg, load in enumerate(loads[self.present : self.end]):
                allowed[leg] &= load <= limit
        return allowed

    def _why_not_in_time(self, itinerary: Itinerary) -> str:
        format_time = self.nodes.model.format_time
        opens, _ = itinerary.windows[0][0]
        moments = zip(drive(itinerary, opens).begins, itinerary.windows, strict=True)
        for position, (begin, windows) in enumerate(moments, self.present):
            opens, closes = windows[-1]
            if begin <= closes * SLACK:
                continue
            node = self.path[position]
            soonest = format_time(begin)
            limit = format_time(closes)
            if position == 0:
                return f"the route cannot start before {soonest}, and must start by {limit}"
            if position == self.end and closes == self.vehicle_type.tw_late:
                return f"the route ends at {soonest}, and the vehicle's hours end at {limit}"
            name = self.nodes.ids[node]
            if opens > closes:
                return f"the goods are released at {soonest}, and {name} closes at {limit}"
            return f"{name} is reached at {soonest} and closes at {limit}"
        for each, allowed in zip(itinerary.breaks, itinerary.break_legs, strict=True):
            if not any(allowed):
                return f"the load is never low enough for the break {each.id!r}"
        return "the time windows leave no room for the driver's breaks"


def breaks_after(moment: float, breaks: Sequence[Break]) -> Sequence[Break]:
    """Return the breaks that follow the last one whose windows have closed by a moment."""
    first = 0
    for number, each in enumerate(breaks, 1):
        _, closes = (each.time_windows or ALWAYS)[-1]
        if closes < moment:
            first = number
    return breaks[first:]


def amount(load: Load, kind: int) -> float:
    """Return one kind of a load, of which a bare number stands for all."""
    return load[kind] if isinstance(load, (list, tuple, np.ndarray)) else cast(float, load)
