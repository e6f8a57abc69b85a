"""What a `RoutingModel` must satisfy before anything reads it."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from stowline.core.errors import InputError
from stowline.routing.cities import MAX_VALUE, Cities, Id
from stowline.routing.vehicles.model import (
    Break,
    Client,
    Depot,
    Profile,
    RoutingModel,
    Shipment,
    Stop,
    VehicleType,
)

MAX_STOPS = 30_000
MAX_DEPOTS = 20_000
MAX_VEHICLE_TYPES = 10_000
MAX_VEHICLES = 1_000_000  # A type without a limit counts as one vehicle for each job.
MAX_PROFILES = 16
MAX_LOAD_DIMENSIONS = 16
MAX_WINDOWS = 16
MAX_BREAKS = 8
MAX_PRIORITY = 100

_LIMITS = ("tw_late", "start_late", "shift_duration", "max_distance", "max_travel_duration")
_COSTS = ("unit_distance_cost", "unit_duration_cost", "unit_travel_cost", "unit_service_cost")


class ModelError(InputError):
    """Something impossible about one part of a model. A reader can add the line that it stands on.

    `role` is "stop", "depot" or "vehicle", and `id` is the part's id or the vehicle type's name. A
    shipment goes by its pickup.
    """

    def __init__(self, message: str, role: str = "", id: Id | None = None):
        super().__init__(message)
        self.role = role
        self.id = id


class _Wrong(Exception):
    """The cause of a `ModelError`, before the part that it concerns is named."""


def validate(model: RoutingModel) -> None:
    """Raise `InputError` if a model is not valid, and turn its matrices into arrays of floats."""
    _check_lists(model)
    _check_settings(model)
    _normalise_matrices(model)
    rules = _Rules(model)
    parts: list[tuple[str, Iterable[Any], Any]] = [
        ("depot", model.depots, rules.depot),
        ("stop", model.stops, rules.stop),
        ("stop", model.clients, rules.client),
        ("stop", model.shipments, rules.shipment),
        ("vehicle", model.vehicle_types, rules.vehicle_type),
    ]
    for role, members, check in parts:
        for member in members:
            try:
                check(member)
            except _Wrong as cause:
                raise _error(role, member, str(cause)) from None
    _limit(sum(map(model.num_available, model.vehicle_types)), MAX_VEHICLES, "vehicles")


def _error(role: str, member: Any, cause: str) -> ModelError:
    if isinstance(member, Shipment):
        name = member.pickup.id
        return ModelError(f"the shipment from {name} to {member.delivery.id} {cause}", role, name)
    name = member.name if role == "vehicle" else member.id
    return ModelError(f"{role} {name} {cause}", role, name)


def _limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"a model is limited to {limit:,} {what}, and this has {count:,}")


def _check_lists(model: RoutingModel) -> None:
    if not isinstance(model.places, Cities):
        raise InputError("places must be Cities")
    lists = {"depots": Depot, "vehicle_types": VehicleType}
    lists |= {"clients": Client, "shipments": Shipment}
    for key, member_type in lists.items():
        members = getattr(model, key)
        if not isinstance(members, Sequence) or not set(map(type, members)) <= {member_type}:
            raise InputError(f"{key} must be a list of {member_type.__name__} objects")
    if not all(type(stop) is Stop for job in model.shipments for stop in job.stops):
        raise InputError("the pickup and the delivery of a shipment must be Stop objects")
    if not model.vehicle_types:
        raise InputError("there must be at least one vehicle type")
    _limit(len(model.stops), MAX_STOPS, "stops")
    _limit(len(model.depots), MAX_DEPOTS, "depots")
    _limit(len(model.vehicle_types), MAX_VEHICLE_TYPES, "vehicle types")
    _limit(model.num_load_dimensions, MAX_LOAD_DIMENSIONS, "kinds of capacity")


def _check_settings(model: RoutingModel) -> None:
    if model.backhauls not in ("mixed", "last", "strict"):
        raise InputError(f"backhauls is mixed, last or strict, and not {model.backhauls!r}")
    if model.backhauls == "strict" and any(each.done for each in model.vehicle_types):
        raise InputError('done stops do not go with backhauls="strict"; use "last"')
    try:
        _number(model.now, "now")
    except _Wrong as cause:
        raise InputError(f"the model {cause}") from None
    profiles = model.profiles
    if not isinstance(profiles, Mapping) or not set(map(type, profiles.values())) <= {Profile}:
        raise InputError("profiles must map names to Profile objects")
    _limit(len(profiles), MAX_PROFILES, "profiles")


def _normalise_matrices(model: RoutingModel) -> None:
    arrays: dict[int, np.ndarray] = {}  # A matrix that is named twice is kept once.

    def normalised(values: Any, what: str) -> np.ndarray | None:
        if values is None or values is model.places.matrix:
            return values
        if id(values) not in arrays:
            try:
                arrays[id(values)] = Cities(matrix=values).data
            except InputError as error:
                raise InputError(f"in {what}, {error}") from None
        size = len(arrays[id(values)])
        if size != model.places.size:
            raise InputError(f"{what} are for {size} places, not {model.places.size}")
        return arrays[id(values)]

    durations = normalised(model.durations, "the durations")
    profiles = {}
    for name, profile in model.profiles.items():
        keys = Profile.__struct_fields__
        matrices = [normalised(getattr(profile, key), f"the {key} of {name}") for key in keys]
        profiles[name] = Profile(*matrices)
    # The class is frozen, so its fields are normalised through `object`.
    object.__setattr__(model, "durations", durations)
    object.__setattr__(model, "profiles", profiles)


class _Rules:
    """The checks of each part of a model. Depots come first, then stops, and vehicles last."""

    def __init__(self, model: RoutingModel):
        self.model = model
        self.kinds = model.num_load_dimensions
        self.locations = set(model.places.ids)
        self.texts: set[str] = set()  # Files cannot tell the id 1 from the id "1".
        self.depots: set[Id] = set()
        self.clients: set[Id] = set()
        self.stops: set[Id] = set()
        self.pickups: dict[Id, Id] = {}  # It has the pickup of each shipment's delivery.
        self.owners: dict[Id, VehicleType] = {}  # It goes by the first stop of each job.

    def depot(self, depot: Depot) -> None:
        self._place(depot)
        self.depots.add(depot.id)
        _number(depot.tw_early, "tw_early")
        _number(depot.tw_late, "tw_late", math.inf)
        _number(depot.service_duration, "service_duration")
        if depot.tw_late < depot.tw_early:
            raise _Wrong(f"closes before it opens{self._advice}")

    def stop(self, stop: Stop) -> None:
        self._place(stop)
        self.stops.add(stop.id)
        _number(stop.service_duration, "service_duration")
        _number(stop.setup_duration, "setup_duration")
        self._windows(stop.time_windows, "time_windows")
        for key in ("service_by_category", "setup_by_category"):
            durations = getattr(stop, key)
            if durations is None:
                continue
            if not isinstance(durations, Mapping):
                raise _Wrong(f"needs a dict of categories and durations for {key}")
            for duration in durations.values():
                _number(duration, key)

    def client(self, client: Client) -> None:
        self.clients.add(client.id)
        self._load(client.delivery, "delivery")
        self._load(client.pickup, "pickup")
        _number(client.release_time, "release_time")
        _job(client)

    def shipment(self, shipment: Shipment) -> None:
        self.pickups[shipment.delivery.id] = shipment.pickup.id
        self._load(shipment.amount, "amount")
        _job(shipment)

    def vehicle_type(self, vehicle_type: VehicleType) -> None:
        if vehicle_type.num_available is not None:
            _whole(vehicle_type.num_available, "num_available", MAX_VEHICLES)
        self._load(vehicle_type.capacity, "capacity", math.inf)
        self._load(vehicle_type.initial_load, "initial_load")
        for key in ("tw_early", "fixed_cost", "pace", *_COSTS):
            _number(getattr(vehicle_type, key), key)
        for key in ("max_stops", "max_reloads", *_LIMITS):
            _number(getattr(vehicle_type, key), key, math.inf)
        if not vehicle_type.pace:
            raise _Wrong("needs a pace above 0")
        for key in ("tw_late", "start_late"):
            if getattr(vehicle_type, key) < vehicle_type.tw_early:
                raise _Wrong(f"has its {key} before its tw_early{self._advice}")
        for key in ("start_depot", "end_depot"):
            if (depot := getattr(vehicle_type, key)) is not None:
                _known([depot], key, self.depots, "a depot")
        _known(vehicle_type.reload_depots, "reload_depots", self.depots, "a depot")
        if vehicle_type.profile is not None:
            _known([vehicle_type.profile], "profile", self.model.profiles, "one of the profiles")
        if not isinstance(vehicle_type.category, str | None):
            raise _Wrong(f"has {vehicle_type.category!r} for category, which is not a text")
        _skills(vehicle_type.skills)
        self._breaks(vehicle_type.breaks)
        self._progress(vehicle_type)

    @property
    def _advice(self) -> str:
        return "; write a time after midnight as in 26:00" if self.model.clock else ""

    def _place(self, part: Depot | Stop) -> None:
        if not isinstance(part.id, (str, int, Integral)):
            raise _Wrong("needs a whole number or a text as its id")
        text = str(part.id)
        if text in self.texts:
            raise _Wrong("has the same id as another stop or depot")
        self.texts.add(text)
        if not _is_in(part.location, self.locations):
            raise _Wrong(f"has the location {part.location!r}, which is not one of the places")

    def _load(self, load: Any, key: str, largest: float = MAX_VALUE) -> None:
        if isinstance(load, (list, tuple, np.ndarray)):
            if len(load) != self.kinds:
                raise _Wrong(f"has {len(load)} numbers for {key}, and other loads {self.kinds}")
            for amount in load:
                _number(amount, key, largest)
            return
        _number(load, key, largest)
        if self.kinds > 1 and 0 < load < math.inf:
            raise _Wrong(f"has one number for {key}, and other loads {self.kinds}")

    def _windows(self, windows: Any, key: str) -> None:
        if not isinstance(windows, (list, tuple)):
            raise _Wrong(f"needs a list of pairs for {key}, such as [(480, 720)]")
        if len(windows) > MAX_WINDOWS:
            raise _Wrong(f"has {len(windows)} {key}, and the limit is {MAX_WINDOWS}")
        previous = 0.0
        for window in windows:
            if not isinstance(window, (list, tuple)) or len(window) != 2:
                raise _Wrong(f"needs a list of pairs for {key}, such as [(480, 720)]")
            opens, closes = window
            _number(opens, key)
            _number(closes, key, math.inf)
            if closes < opens:
                raise _Wrong(f"has a window in {key} that closes before it opens{self._advice}")
            if opens < previous:
                raise _Wrong(f"has {key} that overlap or are out of order")
            previous = closes

    def _breaks(self, breaks: Any) -> None:
        if not isinstance(breaks, Sequence) or not set(map(type, breaks)) <= {Break}:
            raise _Wrong("needs a list of Break objects for breaks")
        if len(breaks) > MAX_BREAKS:
            raise _Wrong(f"has {len(breaks)} breaks, and the limit is {MAX_BREAKS}")
        for each in breaks:
            _number(each.duration, "a break's duration")
            self._windows(each.time_windows, "a break's time_windows")
            if each.max_load is not None:
                self._load(each.max_load, "a break's max_load", math.inf)

    def _progress(self, vehicle_type: VehicleType) -> None:
        """Check the stops that are done, promised or on board."""
        loaded = () if vehicle_type.on_board is None else vehicle_type.on_board
        _known(loaded, "on_board", self.clients, "a client")
        _known(vehicle_type.promised, "promised", self.stops, "a stop")
        if not isinstance(vehicle_type.done, (list, tuple)):
            raise _Wrong("needs a list for done")
        done = [name for name in vehicle_type.done if not _is_in(name, self.depots)]
        _known(done, "done", self.stops, "a stop or a depot")
        is_one = vehicle_type.done or vehicle_type.promised or vehicle_type.on_board is not None
        if is_one and vehicle_type.num_available != 1:
            raise _Wrong("has done, promised or on_board, so its num_available must be 1")
        made: set[Id] = set()
        for name in done:
            if name in made:
                raise _Wrong(f"has done {name} twice")
            if name in self.pickups and self.pickups[name] not in made:
                raise _Wrong(f"has done {name}, but not its pickup {self.pickups[name]} before it")
            made.add(name)
        jobs = {self.pickups.get(name, name) for name in (*done, *vehicle_type.promised, *loaded)}
        shared = jobs & self.owners.keys()
        if shared:
            name = min(shared, key=str)
            other = self.owners[name].name
            raise _Wrong(f"and {other} both have {name} as done, promised or on board")
        self.owners.update(dict.fromkeys(jobs, vehicle_type))


def _job(job: Client | Shipment) -> None:
    _number(job.prize, "prize")
    _whole(job.priority, "priority", MAX_PRIORITY)
    if job.skills != ():
        _skills(job.skills)
    if job.required and job.prize:
        raise _Wrong("has a prize, which only a job with required=False can have")


def _number(value: Any, key: str, largest: float = MAX_VALUE) -> None:
    if not isinstance(value, (float, int, np.number)):
        raise _Wrong(f"has {value!r} for {key}, which is not a number")
    if not 0 <= value <= largest:
        allowed = "0 or more" if largest == math.inf else f"from 0 to {largest:g}"
        raise _Wrong(f"has {value} for {key}, which must be {allowed}")


def _whole(value: Any, key: str, largest: int) -> None:
    if not isinstance(value, (int, np.integer)) or not 0 <= value <= largest:
        raise _Wrong(f"has {value!r} for {key}, which must be a whole number from 0 to {largest:,}")


def _skills(skills: Any) -> None:
    if not _is_collection(skills) or not all(type(skill).__hash__ for skill in skills):
        raise _Wrong('needs a list or a set for skills, such as {"crane"}')


def _known(names: Any, key: str, known: Collection[Id], what: str) -> None:
    if not _is_collection(names):
        raise _Wrong(f"needs a list for {key}")
    unknown = [name for name in names if not _is_in(name, known)]
    if unknown:
        raise _Wrong(f"has {unknown[0]!r} for {key}, which is not {what}")


def _is_collection(values: Any) -> bool:
    """Return whether this holds several values. A text would be taken for its letters."""
    return isinstance(values, (list, tuple, set, frozenset, range))


def _is_in(name: Any, known: Collection[Id]) -> bool:
    return isinstance(name, (str, int, Integral)) and name in known
