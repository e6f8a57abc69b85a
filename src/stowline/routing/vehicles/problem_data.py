"""A vehicle routing instance as the kernels see it. `encoding` makes it from a `RoutingModel`.

Here every stop is a client, and they are numbered from 1. A shipment is two clients that name each
other as partners, and its pickup stands for the whole job.

An instance is plain if its vehicles are alike and mind only one capacity, one window a client and
the shift. Everything else is in `Extras`, which a plain instance does not have. Functions marked
`with_extras` are then left out when the search is compiled, so they cost such an instance nothing.
"""

from collections.abc import Callable
from enum import IntFlag
from typing import Any, NamedTuple

import numba
import numpy as np

from stowline.jit.decorators import F, compiled_if, inline
from stowline.jit.references import field_type
from stowline.routing.metrics import MATRIX, point_distance

DEPOT = 0  # No client has this number. It stands for the end of a route.
NO_PARTNER = 0
NEVER = 1e300  # A window that does not close has this end. Infinity is kept for being late.


class Kind(IntFlag):
    """What restricts the trips that a client may join, and its place in them."""

    LINEHAUL = 1
    BACKHAUL = 2
    LOADED_AT_DEPOT = 4  # A vehicle that is under way must reload first.
    ON_BOARD = 8  # It is on a vehicle that is under way.


def record_type(floats: str, integers: str = "") -> np.dtype:
    """Return the type of records with the float64 and the uint32 fields of these names."""
    fields: list[Any] = [(name, np.float64) for name in floats.split()]
    fields += [(name, np.uint32) for name in integers.split()]
    return np.dtype(fields, align=True)


CLIENT = np.dtype(
    [
        ("demand", np.float64),  # It is the first of the loads that add up over a route.
        ("location", np.uint32),
        ("partner", np.uint32),
        ("weight", np.float64),  # A plan leaves out as little weight as it can, whatever the cost.
        ("prize", np.float64),
        ("round_trip", np.float64),  # No route that serves only this job costs less.
        ("from_depot", np.float64),  # This and the next are the cheapest legs from and to a depot.
        ("to_depot", np.float64),
        ("earliest", np.float64),  # This and `latest` span all the client's windows.
        ("latest", np.float64),
        ("service_duration", np.float64),
        ("release_time", np.float64),
        ("job", np.uint32),  # It is the client itself, or the pickup of its shipment.
        ("kind", np.uint32),
        ("first_window", np.uint32),  # The client has `Extras.windows[first_window:end_window]`.
        ("end_window", np.uint32),
    ],
    align=True,
)

VEHICLE_TYPE = np.dtype(
    [
        ("capacity", np.float64),  # It limits the sum of a route's demands.
        ("fixed_cost", np.float64),
        ("cost_scale", np.float64),  # A leg costs this times its entry in the cost table.
        ("pace", np.float64),  # It takes this times its entry in the duration table.
        ("earliest_start", np.float64),
        ("latest_start", np.float64),
        ("loading_duration", np.float64),
        ("latest_end", np.float64),
        ("shift_duration", np.float64),
        ("break_duration", np.float64),  # It is the sum over all breaks.
        ("max_distance", np.float64),
        ("max_travel_duration", np.float64),
        ("max_stops", np.float64),
        ("max_reloads", np.float64),
        ("unit_duration_cost", np.float64),  # The cost table covers this for the time on the road.
        ("unit_service_cost", np.float64),
        ("missing_road", np.float64),  # It is that of the cost table, and exceeds any real route.
        ("num_available", np.int64),
        ("start_location", np.uint32),
        ("end_location", np.uint32),
        ("cost_table", np.uint32),  # This and the next three are indices into `tables`.
        ("inward_table", np.uint32),  # It is the transpose, so legs into a client lie side by side.
        ("duration_table", np.uint32),
        ("distance_table", np.uint32),
        ("category", np.uint32),
        ("first_break", np.int64),  # The type has `Extras.breaks[first_break:end_break]`.
        ("end_break", np.int64),
        # The types in this range are its family: they differ only in capacity and in costs.
        ("first_relative", np.int64),
        ("end_relative", np.int64),
        ("is_under_way", np.bool_),
        ("may_reload_first", np.bool_),  # An empty first trip can be of use.
    ],
    align=True,
)

DEPOT_DATA = record_type("earliest latest service_duration", "location")
WINDOW = record_type("earliest latest")
BREAK = record_type("duration", "first_window end_window")
WORK = record_type("service_duration setup_duration")
AMOUNT = record_type("delivery pickup")  # The delivery of a shipment is a negative pickup.
HOLD = record_type("capacity initial_load")


class Extras(NamedTuple):
    """What an instance has beyond a plain one. The flags let the search skip what is not used."""

    is_allowed: np.ndarray  # (types, clients)
    demands: np.ndarray  # (clients, sums): further loads that add up over a route
    capacities: np.ndarray  # (types, sums)
    amounts: np.ndarray  # (clients, kinds of capacity) of AMOUNT
    holds: np.ndarray  # (types, kinds of capacity) of HOLD
    work: np.ndarray  # (categories, clients) of WORK
    windows: np.ndarray  # It lists the WINDOW of all clients and breaks.
    breaks: np.ndarray  # It lists the BREAK of all types.
    break_loads: np.ndarray  # (breaks, kinds of capacity): the most on board during each
    depots: np.ndarray  # (depots,) of DEPOT_DATA
    may_reload: np.ndarray  # (types, depots)
    has_pairs: bool
    has_reloads: bool
    has_families: bool
    has_strict_backhauls: bool
    lacks_roads: bool
    minds_loads: bool  # Sums are not enough, so the load is checked on each leg.
    minds_kinds: bool
    minds_releases: bool
    minds_distances: bool  # A route's distance or travel duration is limited.
    minds_gaps: bool  # There are breaks, setups, or gaps between a client's windows.
    minds_time_costs: bool  # Time that is not spent on the road has a cost.
    minds_trips: bool  # Some of the above needs `trips.update_trips`.


class ProblemData(NamedTuple):
    """The clients, the vehicle types, and the legs between their locations."""

    num_clients: int
    first_route: int  # The nodes between the clients and this one are for reloads.
    metric: int  # It is MATRIX if legs are looked up, and else says how they are computed.
    anywhere: int  # Open routes start or end at this location, which is no way from any other.
    points: np.ndarray  # (locations, 3), or empty if legs are looked up
    tables: np.ndarray  # (tables, locations, locations) by origin, with empty rows if computed
    neighbours: np.ndarray  # (clients, neighbours): the nearest others first, padded with DEPOT
    companions: np.ndarray  # (clients, companions): the near ones whose windows suit best
    clients: np.ndarray  # (clients,) of CLIENT, where entry 0 is empty
    vehicle_types: np.ndarray  # (types,) of VEHICLE_TYPE
    unassigned_penalty: float  # Under the triangle inequality, no insertion costs more.
    typical_prize: float  # It is the median over the jobs that have one.
    is_timed: bool
    minds_duration: bool  # A route's duration has a limit or a cost.
    is_reversible: bool  # A route is as good backward as forward.
    has_optional: bool  # Some job has a prize.
    insertion_may_gain: bool  # It may bridge a missing road, or fill a wait that has a cost.
    extras: Any  # It is `Extras`, or None for a plain instance.


def with_extras(otherwise: Any = None) -> Callable[[F], F]:
    """Mark a function that gives `otherwise` on a plain instance, and is not compiled for one.

    Its first argument is the `ProblemData`, or a named tuple that holds this as `data`.
    """

    def has_extras(first: Any) -> bool:
        if "data" in first.fields:
            first = field_type(first, "data")
        return field_type(first, "extras") != numba.types.none

    return compiled_if(has_extras, otherwise)


@with_extras(otherwise=True)
def is_plain(data: ProblemData) -> bool:
    """Return whether the instance is plain. The answer is known when the search is compiled."""
    return False


@inline
def leg(data: ProblemData, table: int, origin: int, destination: int) -> float:
    """Return the entry of a table for the way from one location to another."""
    if data.metric == MATRIX:
        return data.tables[table, origin, destination]
    return _computed_leg(data, origin, destination)


class Row(NamedTuple):
    """One location's row of a table. A loop over many legs fetches it once."""

    entries: np.ndarray  # It is empty if legs are computed.
    location: int


@inline
def row_of(data: ProblemData, table: int, location: int) -> Row:
    """Return a location's row of a table."""
    return Row(data.tables[table, location], location)


@inline
def entry(data: ProblemData, row: Row, other: int) -> float:
    """Return the entry of a row for another location."""
    if len(row.entries):
        return row.entries[other]
    return _computed_leg(data, row.location, other)


@inline
def _computed_leg(data: ProblemData, origin: int, destination: int) -> float:
    if origin == data.anywhere or destination == data.anywhere:
        return 0.0
    return point_distance(data.metric, data.points, origin, destination)


@inline
def leg_duration(
    data: ProblemData, vehicle: Any, origin: int, destination: int, length: float
) -> float:
    """Return how long a leg takes, given its `length`, which is its entry in the cost table."""
    if vehicle.duration_table == vehicle.cost_table:
        return vehicle.pace * length
    return vehicle.pace * data.tables[vehicle.duration_table, origin, destination]


@inline
def distance(data: ProblemData, origin: int, destination: int) -> float:
    """Return the distance between two clients of a plain instance. Either may be the DEPOT."""
    vehicle = data.vehicle_types[0]
    start = vehicle.start_location if origin == DEPOT else data.clients[origin].location
    end = vehicle.end_location if destination == DEPOT else data.clients[destination].location
    return leg(data, vehicle.cost_table, start, end)
