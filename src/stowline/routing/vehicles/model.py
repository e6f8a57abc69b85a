"""The model of vehicle routing: depots, jobs and vehicle types, as users and readers state them.

A job is a `Client`, which is one stop, or a `Shipment`, which is two. A trip runs from the start of
a route or a reload to the next reload or the end. A solution is a list of routes, of which route k
belongs to vehicle k. A route lists the ids of its stops, and a depot's id in it is a reload. The
depots at its start and its end are left out, and so are its breaks, which follow from its stops.

All times share one unit, and a limit that does not apply is infinite.
"""

import math
from collections.abc import Collection, Hashable, Mapping, Sequence, Sized
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from msgspec import Struct

from stowline.routing.cities import Cities, Id

# Loads and times may exceed a limit by this share, so three demands of 0.1 fit a capacity of 0.3.
TOLERANCE = 1e-9

Load = float | Sequence[float]  # It has one number for each kind of capacity. A bare 0 is nothing.
# Windows rise and do not overlap. Without any, every time is allowed.
TimeWindows = Sequence[tuple[float, float]]
Routes = Sequence[Sequence[Id]]


class Depot(Struct, frozen=True):
    """A place where routes start, end or reload.

    Args:
        id: It differs from the id of every other depot and stop.
        location: It is an id of the model's `places`.
        tw_early: Loading begins no sooner. A route may end here sooner, and then does not wait.
        tw_late: Loading begins no later, and a route that ends here arrives no later.
        service_duration: Loading takes this long before each trip from here, the first included.
    """

    id: Id
    location: Id
    tw_early: float = 0.0
    tw_late: float = math.inf
    service_duration: float = 0.0


class Stop(Struct, frozen=True):
    """One visit. A `Shipment` has two, and a `Client` is one.

    Args:
        id: It differs from the id of every other stop and depot.
        location: It is an id of the model's `places`. Stops may share one.
        service_duration: The work at the stop takes this long.
        time_windows: The work, with its setup, must begin within one of these.
        setup_duration: It comes before the service, unless the vehicle is at that location already.
        service_by_category: It replaces `service_duration` for vehicles of these categories.
        setup_by_category: It does so for `setup_duration`.
    """

    id: Id
    location: Id
    service_duration: float = 0.0
    time_windows: TimeWindows = ()
    setup_duration: float = 0.0
    service_by_category: Mapping[str, float] | None = None
    setup_by_category: Mapping[str, float] | None = None


class Client(Stop, frozen=True, kw_only=True):
    """A job of one stop, whose goods come from a depot or go to one.

    Args:
        delivery: It is on board from the start of the trip.
        pickup: It stays on board until the end of the trip.
        release_time: The loading for its trip begins no sooner.
        skills: Its vehicle must have all of these.
        required: A plan that leaves a required job out is partial, and lists it as unassigned.
        prize: Leaving out a job that is not required adds this to the cost.
        priority: It is a whole number from 0 to 100. A plan has first the highest sum of priorities
            among required jobs, then the most required jobs, then the highest sum of priorities
            among the others, and only then the lowest cost. A shipment counts twice, as in VROOM.
    """

    delivery: Load = 0.0
    pickup: Load = 0.0
    release_time: float = 0.0
    skills: Collection[Hashable] = ()
    required: bool = True
    prize: float = 0.0
    priority: int = 0

    @property
    def stops(self) -> tuple[Stop, ...]:
        """The job's one stop, which is the client itself."""
        return (self,)


class Shipment(Struct, frozen=True):
    """A job that carries an `amount` from one stop to another within one trip.

    The other fields mean what they do for a `Client`.
    """

    pickup: Stop
    delivery: Stop
    amount: Load = 0.0
    skills: Collection[Hashable] = ()
    required: bool = True
    prize: float = 0.0
    priority: int = 0

    @property
    def stops(self) -> tuple[Stop, ...]:
        """The pickup and the delivery."""
        return (self.pickup, self.delivery)


class Break(Struct, frozen=True):
    """A driver's rest. It may be taken anywhere on the way between two stops, or at either.

    A vehicle that is used takes all its breaks, in their order, before its route ends. Time that is
    spent waiting for a break's window can be spent driving.

    Args:
        duration: The break takes this long.
        time_windows: It must begin within one of these.
        max_load: It can only be taken with at most this on board.
        id: Results call it so.
    """

    duration: float
    time_windows: TimeWindows = ()
    max_load: Load | None = None
    id: Id = "break"


class VehicleType(Struct, frozen=True, kw_only=True):
    """Vehicles that are alike. One that is not used costs nothing and has no limits to keep.

    Args:
        name: Results call it so.
        num_available: With None there are as many as there are jobs.
        capacity: An infinity stands for no limit in any kind of capacity.
        start_depot: It is a depot's id. With None, a route starts at its first stop.
        end_depot: With None, a route ends when the service at its last stop ends.
        tw_early: A route starts no sooner.
        tw_late: A route ends no later.
        start_late: A route starts no later.
        shift_duration: It limits a route's duration, from its start to its end. A route starts at
            the moment that makes it shortest.
        max_distance: It limits a route's distance.
        max_travel_duration: It limits the time that a route spends driving.
        max_stops: It limits a route's stops, among which reloads and breaks do not count.
        fixed_cost: Using a vehicle costs this.
        unit_distance_cost: Each unit of distance costs this.
        unit_duration_cost: Each unit of a route's duration costs this.
        unit_travel_cost: Each unit of time spent driving costs this on top.
        unit_service_cost: Each unit of setup and service at stops costs this on top.
        profile: It is a key of the model's `profiles`. With None, the model's own matrices hold.
        pace: It multiplies the travel durations.
        skills: The vehicles have these.
        category: Stops may take a different time for each category of vehicle.
        breaks: Each vehicle takes these.
        reload_depots: A vehicle may begin another trip at any depot with one of these ids.
        max_reloads: It does so at most this often.
        initial_load: It is on board during the whole of the first trip.
        on_board: It is None for a vehicle that has yet to be loaded. Otherwise the vehicle is under
            way, and the deliveries of its first trip are those of the clients with these ids. No
            other trip or vehicle can serve them, and release times do not hold its first trip up.
        done: The one vehicle of this type has made these stops and reloads, so its route begins
            with them. See `RoutingModel.now`.
        promised: The one vehicle of this type must make these stops, in any order. If it has made
            any stop already, their deliveries are on board.
    """

    name: Id = "vehicle"
    num_available: int | None = 1
    capacity: Load = math.inf
    start_depot: Id | None
    end_depot: Id | None
    tw_early: float = 0.0
    tw_late: float = math.inf
    start_late: float = math.inf
    shift_duration: float = math.inf
    max_distance: float = math.inf
    max_travel_duration: float = math.inf
    max_stops: float = math.inf
    fixed_cost: float = 0.0
    unit_distance_cost: float = 1.0
    unit_duration_cost: float = 0.0
    unit_travel_cost: float = 0.0
    unit_service_cost: float = 0.0
    profile: str | None = None
    pace: float = 1.0
    skills: Collection[Hashable] = ()
    category: str | None = None
    breaks: Sequence[Break] = ()
    reload_depots: Sequence[Id] = ()
    max_reloads: float = math.inf
    initial_load: Load = 0.0
    on_board: Collection[Id] | None = None
    done: Sequence[Id] = ()
    promised: Collection[Id] = ()


class Profile(Struct, frozen=True, eq=False):
    """The roads as one kind of vehicle finds them. An infinity in any matrix means no road.

    Each matrix is (places, places), in the order of the model's `places`.

    Args:
        distances: With None, the distances of `places` hold.
        durations: With None, the model's `durations` hold, or else these distances.
        costs: Each leg costs this on top of the vehicle type's unit costs.
    """

    distances: Any = None
    durations: Any = None
    costs: Any = None


@dataclass(frozen=True, eq=False)
class RoutingModel:
    """An instance of vehicle routing.

    Done stops are history, and nothing about them is judged. They are timed as a route of their own
    would be, with late work begun on arrival. The vehicle leaves the last of them at `now`, or when
    its work there can have ended if that is later. On the clock, a vehicle that could have started
    at midnight is taken to have started as late as its done stops allow. Distance, driving, stops,
    reloads and the shift count from the start. A vehicle that has nothing left to do drives
    straight home, whatever its limits and breaks. Goods on board for a stop that a partial plan
    leaves out take no room.

    Args:
        places: They give the locations, the distances between them, and the instance's name.
        depots: Routes start, end and reload at these.
        vehicle_types: Vehicles are numbered through these, in their order.
        clients: These jobs have one stop.
        shipments: These jobs have two.
        durations: It is (places, places). With None, a leg takes as long as its distance.
        profiles: Vehicle types may name these, for matrices of their own.
        backhauls: A backhaul is a client with a pickup and no delivery. With "last", a trip makes
            no delivery to a client after a backhaul. With "strict", a trip that has a backhaul
            must also make such a delivery.
        now: No vehicle leaves its last done stop, or starts a route, before this moment. A break
            whose windows have closed by then counts as taken, and so do those before it.
        plan: These are the user's own routes, from which the search starts.
        time_unit: Results state it.
        clock: Times are minutes from midnight.
        on_globe: The points are latitudes and longitudes, even beside a matrix.
        origin: A reader keeps here what a writer of the same format needs.
        validate: A model that is derived from a valid one turns this off. It may then have negative
            fixed costs and priorities over 100.
    """

    places: Cities
    depots: Sequence[Depot] = field(repr=False)
    vehicle_types: Sequence[VehicleType] = field(repr=False)
    clients: Sequence[Client] = field(default=(), repr=False)
    shipments: Sequence[Shipment] = field(default=(), repr=False)
    durations: Any = field(default=None, repr=False)
    profiles: Mapping[str, Profile] = field(default_factory=dict, repr=False)
    backhauls: Literal["mixed", "last", "strict"] = "mixed"
    now: float = 0.0
    plan: Routes = field(default=(), repr=False)
    time_unit: str = "the file's own"
    clock: bool = False
    on_globe: bool = False
    origin: Any = field(default=None, repr=False)
    validate: bool = field(default=True, repr=False)

    def __post_init__(self) -> None:
        if self.validate:
            from stowline.routing.vehicles.validation import validate  # It imports this module.

            validate(self)
        if self.places.metric == "great-circle":
            object.__setattr__(self, "on_globe", True)  # The class is frozen.

    @property
    def name(self) -> str:
        """The name under which results report the instance."""
        return self.places.name

    @property
    def size(self) -> int:
        """The number of stops and depots."""
        return len(self.stops) + len(self.depots)

    @property
    def shape(self) -> int:
        """The same value for all instances."""
        return 0

    @cached_property
    def stops(self) -> list[Stop]:
        """The clients, followed by the pickup and the delivery of each shipment."""
        ends = [stop for job in self.shipments for stop in (job.pickup, job.delivery)]
        return [*self.clients, *ends]

    @cached_property
    def jobs(self) -> list[Client | Shipment]:
        """The clients, followed by the shipments."""
        return [*self.clients, *self.shipments]

    @cached_property
    def locked(self) -> set[Id]:
        """The ids that some vehicle has done or has been promised."""
        return {name for each in self.vehicle_types for name in (*each.done, *each.promised)}

    def is_required(self, job: Client | Shipment) -> bool:
        """Return whether a plan without a job is partial. A promise makes any job required."""
        return job.required or any(stop.id in self.locked for stop in job.stops)

    @cached_property
    def num_load_dimensions(self) -> int:
        """The number of kinds of capacity."""
        loads = [vehicle_type.capacity for vehicle_type in self.vehicle_types]
        loads += [load for client in self.clients for load in (client.delivery, client.pickup)]
        loads += [shipment.amount for shipment in self.shipments]
        if set(map(type, loads)) <= {float, int}:
            return 1
        sizes = [len(load) for load in loads if isinstance(load, Sized)]
        return max([1, *sizes])

    def load_table(self, loads: Sequence[Load]) -> np.ndarray:
        """Return loads as (loads, kinds of capacity). A bare number fills its row."""
        table = np.empty((len(loads), self.num_load_dimensions))
        if set(map(type, loads)) <= {float, int}:
            table.T[:] = loads
            return table
        for row, load in enumerate(loads):
            table[row] = load
        return table

    def num_available(self, vehicle_type: VehicleType) -> int:
        """Return the number of vehicles of a type, also if the type sets no limit."""
        if vehicle_type.num_available is None:
            return max(1, len(self.clients) + len(self.shipments))
        return vehicle_type.num_available

    @cached_property
    def vehicles(self) -> list[VehicleType]:
        """The type of each vehicle. Route k of a solution belongs to vehicle k."""
        return [each for each in self.vehicle_types for _ in range(self.num_available(each))]

    def format_time(self, value: float) -> str | float:
        """Return a moment as the user wrote times: on the clock, or as a plain number."""
        return format_time(value, self.clock)

    def fingerprint(self) -> bytes:
        """Return bytes that tell this instance from others."""
        deliveries = self.load_table([client.delivery for client in self.clients])
        return self.places.fingerprint() + np.sort(deliveries[:, 0]).tobytes()


def format_time(value: float, on_clock: bool) -> str | float:
    """Return minutes from midnight as a time of day, or any other moment as a plain number."""
    if not on_clock:
        return round(value, 6)
    minutes, seconds = divmod(round(60 * value), 60)
    return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
