"""The routing model that a table of stops and a table of vehicles describe together."""

import dataclasses
import logging
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from stowline.core.errors import InputError
from stowline.io.durations import has_unit
from stowline.io.tables import Table, read_rows
from stowline.routing.cities import Cities, Id
from stowline.routing.io.fleet import ends, rates, vehicle_types
from stowline.routing.io.stops import (
    depots,
    jobs,
    load_kinds,
    locations,
    locks,
    profiles,
    shipments,
    skills,
    timeline,
    travel,
    words,
)
from stowline.routing.io.stops.options import StopOptions
from stowline.routing.io.stops.profiles import SHARED
from stowline.routing.io.stops.tables import Tables, with_fleet_speed
from stowline.routing.vehicles.model import Depot, RoutingModel, VehicleType
from stowline.routing.vehicles.validation import ModelError

log = logging.getLogger("stowline")

T = TypeVar("T")


class Reading(NamedTuple):
    """A model, and what else its rows have shown."""

    model: RoutingModel
    is_depot: np.ndarray  # It has an entry for each row of the stops.
    time_kinds: set[str]  # These are the notations that were met, as in `Times.kind`.


def read(tables: Tables, name: str, options: StopOptions) -> RoutingModel:
    """Return the model. The bad rows of both tables are reported together."""
    return read_with(tables, options, lambda rest: read_once(rest, name, options).model)


def read_with(tables: Tables, options: StopOptions, function: Callable[[Tables], T]) -> T:
    """Return what a function makes of the tables and all their matrices, as `read_rows` does."""
    if tables.fleet is not None and options.vehicles:
        raise InputError("--vehicles does not go with --fleet; give the fleet a column `count`")
    roads = tables.roads._replace(durations=profiles.read_durations(options))
    if options.speed and SHARED in roads.durations:
        raise InputError(travel.SPEED_OR_DURATIONS)
    stops = tables.stops
    if roads.durations and not roads.distances:
        stops = locations.with_location_column(stops, roads.matrices[0])

    def build(stops: Table, fleet: Table | None = None) -> T:
        return function(Tables(stops, fleet, roads))

    result, _ = read_rows(build, stops, *([] if tables.fleet is None else [tables.fleet]))
    return result


def read_once(tables: Tables, name: str, options: StopOptions, batch: int = 0) -> Reading:
    """Return the model of the tables that `read_with` gives, or raise their first bad rows.

    With a `batch`, that many clients are validated at a time, so there may be too many to solve.
    """
    reader = _ModelReader(tables, name, options)
    try:
        model = reader.model(validate=not batch)
        if batch:
            model = _validated_in_batches(model, batch)
    except ModelError as error:
        raise reader.at_its_line(error) from None
    return Reading(model, reader.is_depot, reader.timeline.kinds)


def _validated_in_batches(model: RoutingModel, batch: int) -> RoutingModel:
    clients = model.clients
    for start in range(0, len(clients), batch):
        part = dataclasses.replace(model, clients=clients[start : start + batch], validate=True)
        model = dataclasses.replace(part, clients=clients, validate=False)
    return model


class _ModelReader:
    """One reading of the rows that are left."""

    def __init__(self, tables: Tables, name: str, options: StopOptions):
        self.stops, self.fleet, self.roads = tables
        self.name = name
        self.speed = options.speed
        self.options = with_fleet_speed(options, self.fleet)
        shipments.check_types(self.stops)
        self.points = locations.points(self.stops, name)
        if self.points is None and self.roads.matrix is None:
            raise InputError("without coordinates, this needs a --matrix", self.stops.source)
        self.on_globe = self.points is not None and self.points.metric == "great-circle"
        self.ids = jobs.row_ids(self.stops)
        self.loads = load_kinds.read(self.stops, self.fleet, self.options)
        self.is_depot = self._depot_rows()
        self.timeline = timeline.read(self.stops, self.fleet, self.is_depot, self.options)
        self.unit = self._distance_unit()

    def model(self, validate: bool) -> RoutingModel:
        """Return the model that the rows describe."""
        default, further = self._default_depot()
        depot_ids = [*(self.ids[row] for row in np.flatnonzero(self.is_depot)), *further]
        if self.fleet is None:
            types = self._alike_vehicles(depot_ids)
        else:
            types, own = self._fleet_vehicles(self.fleet, depot_ids, default)
            further |= own
        status = locks.statuses(self.stops, self.is_depot)
        types = locks.locked(self.stops, self.ids, status, types, self.options)
        places, where = locations.read(self.stops, self.ids, self.points, further, self.roads)
        needs = skills.read(self.stops, "skills", skills.of_fleet(self.fleet))
        rows = jobs.Rows(
            self.stops, self.ids, self.is_depot, where, self.loads, needs, self.timeline
        )
        in_rows, clients, pairs = jobs.read(rows, self.options)
        return RoutingModel(
            dataclasses.replace(places, name=self.name),
            [*in_rows, *map(Depot, further, where[len(self.ids) :])],
            types,
            clients,
            pairs,
            durations=self.roads.minutes(SHARED, places),
            profiles=self.roads.profiles(places),
            backhauls=self.options.backhauls or "mixed",
            now=self.timeline.now,
            time_unit="minutes" if self.options.has_travel_times else "the file's own",
            clock=self._is_on_clock(),
            on_globe=self.on_globe,
            validate=validate,
        )

    def at_its_line(self, error: ModelError) -> InputError:
        """Return the error of a stop, a depot or a vehicle with the line that it stands on."""
        table = self.stops
        names = self.ids
        if error.role == "vehicle" and self.fleet is not None:
            table = self.fleet
            names = vehicle_types.names_of(self.fleet)
        if error.id not in names:
            return error
        return error.within(table.source, table.lines[names.index(error.id)])

    def _depot_rows(self) -> np.ndarray:
        """Return which rows are marked as depots, or are named as one by the fleet or `--depot`."""
        named = set() if self.fleet is None else ends.named_depots(self.fleet)
        keys = [words.key(str(own)) for own in self.ids]
        has_load = self.loads.demand.any(axis=1) | self.loads.pickup.any(axis=1)
        is_typed = np.array(list(map(bool, self.stops.texts("type"))))
        is_confirmed = np.array([str(own) == str(self.options.depot) for own in self.ids])
        is_depot = is_confirmed | (np.isin(keys, list(named)) & ~has_load & ~is_typed)
        has_points = self.fleet is not None and bool(
            {"start_lat", "start_x"} & self.fleet.places.keys()
        )
        by_place = self.options.depot is None and not named and not has_points
        # A depot may be among the skipped rows, and then no other row may replace it.
        whole = self.stops.whole()
        lines = whole.lines[depots.candidates(whole, by_place)]
        if not np.isin(lines, self.stops.lines).all() or depots.may_be_malformed(self.stops):
            raise InputError("the row of a depot cannot be read, nor left out", self.stops.source)
        is_marked = np.isin(self.stops.lines, lines)
        if self.options.depot is not None:
            is_marked &= ~has_load
        cause = "a depot has a load; clear it, or give the row the type customer"
        self.stops.refuse(is_marked & has_load & ~is_confirmed, cause)
        for row in np.flatnonzero(is_confirmed & has_load).tolist():
            log.warning("The depot %s has a load, which plays no part.", self.ids[row])
        return is_depot | is_marked

    def _default_depot(self) -> tuple[Id | None, dict[Id, np.ndarray | None]]:
        """Return the depot of vehicles that name none, and its place if no row has it."""
        if self.options.depot is None:
            rows = np.flatnonzero(self.is_depot)
            return self.ids[rows[0]] if len(rows) == 1 else None, {}
        named = [own for own in self.ids if str(own) == str(self.options.depot)]
        if named:
            return named[0], {}
        depot = depots.new_id(
            self.stops, Cities(np.zeros((len(self.ids), 2)), ids=self.ids), self.options
        )
        point = depots.coordinates(self.options)
        if point is not None and self.points is not None:
            point = depots.with_depot(self.points, depot, self.options).data[-1]
        return depot, {depot: point}

    def _alike_vehicles(self, depot_ids: Sequence[Id]) -> list[VehicleType]:
        """Return the vehicles that the options describe, at each depot."""
        options = self.options
        if not depot_ids:
            raise depots.missing(self.stops, options)
        if options.vehicles and len(depot_ids) > 1:
            cause = f"--vehicles could be for each of the {len(depot_ids)} depots, or for all"
            raise InputError(f"{cause}; give a --fleet with the columns depot and count")
        return [
            VehicleType(
                name="vehicle" if len(depot_ids) == 1 else depot,
                num_available=options.vehicles,
                capacity=tuple(self.loads.capacity[0].tolist()),
                start_depot=depot,
                end_depot=None if options.open else depot,
                shift_duration=travel.longest_shift(options),
                pace=travel.pace(options.speed, self.unit) if options.speed else 1.0,
            )
            for depot in depot_ids
        ]

    def _fleet_vehicles(
        self, fleet: Table, depot_ids: Sequence[Id], default: Id | None
    ) -> tuple[list[VehicleType], dict[Id, np.ndarray | None]]:
        """Return the fleet's vehicles, and the depots that only it gives."""
        matrix = self.roads.matrix
        has_labels = matrix is not None and not isinstance(matrix.places.ids, range)
        taken = set(map(str, self.ids))
        labels = [own for own in matrix.places.ids if str(own) not in taken] if matrix else []
        axes = () if self.roads.matrices else ends.axes_of(self.points)
        known = ends.Depots(depot_ids, default, labels if has_labels else (), axes)
        own = ends.read(fleet, vehicle_types.names_of(fleet), known, self.options)
        used = {*own.starts, *own.ends, *(depot for row in own.reloads for depot in row)}
        if idle := [str(depot) for depot in depot_ids if depot not in used]:
            log.warning(
                "%s: no vehicle starts, ends or reloads at %s", fleet.source, ", ".join(idle)
            )
        context = vehicle_types.Context(
            own, self.loads.capacity, self.timeline, self.roads, self.unit, self.speed
        )
        return vehicle_types.read(fleet, context, self.options), own.further

    def _distance_unit(self) -> str | None:
        if self.roads.matrix:
            return self.options.distance_unit or self.roads.matrix.unit
        assert self.points is not None
        named = travel.unit_of_axes(self.stops, self.points, self.options)
        return self.options.distance_unit or named

    def _is_on_clock(self) -> bool:
        """Return whether times are clock times, after refusing those that travel cannot match."""
        kinds = self.timeline.kinds
        has_real_shift = self.options.shift is not None and has_unit(str(self.options.shift))
        is_real = bool(kinds - {"plain"}) or has_real_shift
        is_real |= self.fleet is not None and rates.needs_real_time(self.fleet)
        is_timed = bool(kinds) or travel.longest_shift(self.options) < math.inf
        if (is_real or (is_timed and self.on_globe)) and not self.options.has_travel_times:
            raise InputError(travel.NEEDS_TRAVEL_TIMES)
        units = {unit for _, unit in self.roads.durations.values()} - {"min"}
        if units and kinds == {"plain"}:
            raise travel.plain_windows_error(units.pop())
        return has_real_shift or not kinds.isdisjoint(("clock", "dates"))
