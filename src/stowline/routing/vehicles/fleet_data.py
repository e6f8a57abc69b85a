"""The vehicle types of a model as the arrays of `ProblemData`."""

import math
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from stowline.routing.vehicles.client_data import (
    ClientData,
    deadline,
    widened,
    window_records,
    window_rows,
)
from stowline.routing.vehicles.legs import Legs
from stowline.routing.vehicles.model import TOLERANCE, Depot, RoutingModel, VehicleType
from stowline.routing.vehicles.problem_data import BREAK, DEPOT_DATA, HOLD, VEHICLE_TYPE, Kind

NO_DEPOT = Depot("", "")  # The open end of a route has no hours.
_OWN_FIELDS = ("fixed_cost", "cost_scale")  # The types of a family may differ in these.


class _Type(NamedTuple):
    """One vehicle type, with the vehicles of the model that have it."""

    source: VehicleType
    fields: dict[str, Any]  # They are those of VEHICLE_TYPE, but for the ranges and the count.
    is_allowed: np.ndarray
    vehicles: list[int]


class FleetData:
    """The vehicle types. Those that are alike become one, and each family stands together."""

    def __init__(self, model: RoutingModel, legs: Legs, clients: ClientData):
        self.model = model
        self._legs = legs
        self._clients = clients
        self._depots = {depot.id: depot for depot in model.depots}
        self._skill_groups, self._group_of = clients.skill_groups()
        by_category = any(s.service_by_category or s.setup_by_category for s in model.stops)
        categories = [each.category for each in model.vehicle_types] if by_category else [None]
        self.categories = list(dict.fromkeys(categories))
        self.minds_loads = self._minds_loads()

        families = self._families()
        types = [each for family in families for each in family]
        self.sources = [each.source for each in types]
        self.vehicles = [each.vehicles for each in types]
        self.is_allowed = np.array([each.is_allowed for each in types])
        self.records = np.zeros(len(types), VEHICLE_TYPE)
        for name in types[0].fields:
            self.records[name] = [each.fields[name] for each in types]
        self.records["num_available"] = [len(each.vehicles) for each in types]
        sizes = [len(family) for family in families]
        self.records["end_relative"] = np.repeat(np.cumsum(sizes), sizes)
        self.records["first_relative"] = self.records["end_relative"] - np.repeat(sizes, sizes)
        self.holds = self._holds()

    def sums(self) -> tuple[np.ndarray, np.ndarray]:
        """Return (clients, sums) loads that add up over a route, and their (types, sums) limits.

        These are each kind of delivery and of pickup. They are scaled to the size of the first,
        since an excess of any has the same penalty.
        """
        amounts = self._clients.amounts
        is_single = self._clients.records["partner"] == 0
        demands = np.hstack([amounts["delivery"], amounts["pickup"] * is_single[:, None]])
        room = self.holds["capacity"] - self.holds["initial_load"]
        room[self.records["max_reloads"] > 0] = np.inf
        is_used = demands.sum(axis=0) > 0
        is_used[0] |= not is_used.any()
        demands = demands[:, is_used]
        totals = demands.sum(axis=0)
        scale = totals[0] / totals if totals[0] else 1.0
        return demands * scale, np.hstack([room, room])[:, is_used] * scale

    def depots(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the depots as DEPOT_DATA, and the (types, depots) mask of where each reloads."""
        depots = self.model.depots
        records = np.zeros(len(depots), DEPOT_DATA)
        records["location"] = [self._legs.location(depot.location) for depot in depots]
        records["earliest"] = [depot.tw_early for depot in depots]
        records["latest"] = [deadline(depot.tw_late) for depot in depots]
        records["service_duration"] = [depot.service_duration for depot in depots]
        may_reload = [[depot.id in each.reload_depots for depot in depots] for each in self.sources]
        return records, np.array(may_reload, bool).reshape(len(self.sources), len(depots))

    def breaks(self, first_window: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return all breaks as BREAK, their windows, and their loads. Set each type's range too.

        The windows are to stand in a longer list from the index `first_window` on.
        """
        counts = [len(each.breaks) for each in self.sources]
        self.records["end_break"] = np.cumsum(counts)
        self.records["first_break"] = self.records["end_break"] - counts
        rests = [rest for each in self.sources for rest in each.breaks]
        rows = [window_rows(rest.time_windows) for rest in rests]
        sizes = np.array([len(row) for row in rows], np.int64)
        records = np.zeros(len(rests), BREAK)
        records["duration"] = [rest.duration for rest in rests]
        records["end_window"] = first_window + np.cumsum(sizes)
        records["first_window"] = records["end_window"] - sizes
        windows = window_records([window for row in rows for window in row])
        limits = [math.inf if rest.max_load is None else rest.max_load for rest in rests]
        loads = self._with_slack(self.model.load_table(limits))
        return records, windows, loads if np.isfinite(loads).any() else np.zeros((len(rests), 0))

    def _minds_loads(self) -> bool:
        """Return whether the load must be checked on each leg, since sums do not bound it."""
        model = self.model
        for each in model.vehicle_types:
            if _max_reloads(each) or any(rest.max_load is not None for rest in each.breaks):
                return True
        delivers = self._clients.amounts["delivery"].any(axis=1)
        picks_up = self._clients.amounts["pickup"].any(axis=1)
        if model.backhauls == "mixed":
            return bool(model.shipments or (delivers.any() and picks_up.any()))
        return bool(model.shipments or (delivers & picks_up).any())

    def _families(self) -> list[list[_Type]]:
        model = self.model
        families: dict[Hashable, dict[Hashable, _Type]] = {}
        first_vehicle = 0
        for source in model.vehicle_types:
            count = model.num_available(source)
            if count == 0:
                continue
            fields = self._fields(source)
            is_allowed = self._allowed_clients(source)
            capacity = model.load_table([source.capacity]).tobytes()
            own = (capacity, fields["fixed_cost"], fields["cost_scale"])
            shared = (
                *(value for name, value in fields.items() if name not in _OWN_FIELDS),
                is_allowed.tobytes(),
                repr([(rest.duration, rest.time_windows, rest.max_load) for rest in source.breaks]),
                frozenset(source.reload_depots),
                model.load_table([source.initial_load]).tobytes(),
                capacity if self.minds_loads else None,
            )
            family = families.setdefault(shared, {})
            known = family.setdefault(own, _Type(source, fields, is_allowed, []))
            known.vehicles.extend(range(first_vehicle, first_vehicle + count))
            first_vehicle += count
        return [list(family.values()) for family in families.values()]

    def _fields(self, vehicle: VehicleType) -> dict[str, Any]:
        start = NO_DEPOT if vehicle.start_depot is None else self._depots[vehicle.start_depot]
        end = NO_DEPOT if vehicle.end_depot is None else self._depots[vehicle.end_depot]
        is_under_way = vehicle.on_board is not None
        is_tied = is_under_way or np.any(vehicle.initial_load) or vehicle.start_late < math.inf
        return self._legs.tables_of(vehicle)._asdict() | {
            "fixed_cost": vehicle.fixed_cost,
            "pace": vehicle.pace,
            "earliest_start": max(vehicle.tw_early, start.tw_early),
            "latest_start": deadline(min(vehicle.start_late, vehicle.tw_late, start.tw_late)),
            "loading_duration": start.service_duration,
            "latest_end": deadline(min(vehicle.tw_late, end.tw_late)),
            "shift_duration": widened(vehicle.shift_duration),
            "break_duration": sum(rest.duration for rest in vehicle.breaks),
            "max_distance": widened(vehicle.max_distance),
            "max_travel_duration": widened(vehicle.max_travel_duration),
            "max_stops": vehicle.max_stops,
            "max_reloads": _max_reloads(vehicle),
            "unit_duration_cost": vehicle.unit_duration_cost,
            "unit_service_cost": vehicle.unit_service_cost,
            "start_location": self._location(start),
            "end_location": self._location(end),
            "category": self.categories.index(vehicle.category) if len(self.categories) > 1 else 0,
            "is_under_way": is_under_way,
            "may_reload_first": is_tied or (start.tw_late < math.inf and len(self._depots) > 1),
        }

    def _location(self, depot: Depot) -> int:
        return self._legs.anywhere if depot is NO_DEPOT else self._legs.location(depot.location)

    def _allowed_clients(self, vehicle: VehicleType) -> np.ndarray:
        skills = frozenset(vehicle.skills)
        is_allowed = np.array([group <= skills for group in self._skill_groups])[self._group_of]
        own = vehicle.on_board or ()
        for client in np.flatnonzero(self._clients.records["kind"] & Kind.ON_BOARD).tolist():
            is_allowed[client] &= self._clients.stops[client - 1].id in own
        return is_allowed

    def _holds(self) -> np.ndarray:
        model = self.model
        holds = np.zeros((len(self.sources), model.num_load_dimensions), HOLD)
        capacities = model.load_table([each.capacity for each in self.sources])
        holds["capacity"] = self._with_slack(capacities)
        holds["initial_load"] = model.load_table([each.initial_load for each in self.sources])
        return holds

    def _with_slack(self, limits: np.ndarray) -> np.ndarray:
        """Return limits on loads with slack for rounding errors, even where a limit is 0."""
        amounts = self._clients.amounts
        sizes = np.vstack([amounts["delivery"], amounts["pickup"]])
        smallest = sizes.min(axis=0, where=sizes > 0, initial=np.inf)
        return np.maximum(widened(limits), np.where(np.isinf(smallest), 0, smallest) * TOLERANCE)


def _max_reloads(vehicle: VehicleType) -> float:
    return vehicle.max_reloads if vehicle.reload_depots else 0.0
