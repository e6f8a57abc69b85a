"""Finding the tables of a run, and whether they say more than one depot and one kind of vehicle."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, TypeVar

import msgspec

from stowline.core.errors import InputError
from stowline.io.durations import span_minutes
from stowline.io.mappings import mapping_of
from stowline.io.options import told_columns
from stowline.io.tables import Document, Role, Table
from stowline.routing.io.fleet import columns as fleet_columns
from stowline.routing.io.stops import (
    depots,
    job_columns,
    load_kinds,
    locations,
    profiles,
    questions,
    shipments,
    skills,
)
from stowline.routing.io.stops.columns import COLUMNS, find_customers
from stowline.routing.io.stops.headers import named_roles
from stowline.routing.io.stops.options import StopOptions
from stowline.routing.io.stops.profiles import RoadMatrices
from stowline.routing.io.stops.timeline import split_windows

Options = TypeVar("Options", bound=StopOptions)
# These options are about tables, and no other kind of input can honour them.
_ONLY_FOR_TABLES = ("fleet", "backhauls", "now", "top_priority")
_NEED_DISTANCES = ("cost_per_km", "cost_per_mile", "max_distance", "speed")


class Tables(NamedTuple):
    """The tables of a run, with a role for each column that is read, and its matrices."""

    stops: Table
    fleet: Table | None
    roads: RoadMatrices


def known_roles(options: StopOptions) -> list[str]:
    """Return the roles against which to check a mapping, with those of it that are numbered."""
    mapping = mapping_of(options.mapping)
    named = mapping.columns if mapping else ()
    own = [role for role in named if job_columns.is_role(role) or fleet_columns.is_role(role)]
    of_fleet = () if options.fleet is None else (*fleet_columns.COLUMNS, "capacity")
    return [*COLUMNS, *job_columns.JOB_COLUMNS, *of_fleet, *own]


def for_stops(options: Options) -> Options:
    """Return the options with which to open the stops: without the fleet's part of `--columns`."""
    told = told_columns(options)
    own = [f"{role}={header}" for role, header in told.items() if not fleet_columns.is_role(role)]
    if options.fleet is None or len(own) == len(told):
        return options
    return msgspec.structs.replace(options, columns=",".join(own) or None)


def refuse_table_options(options: StopOptions) -> None:
    """Refuse the options that would have no effect on an input that is no table."""
    given = [name for name in _ONLY_FOR_TABLES if getattr(options, name) is not None]
    if given:
        raise InputError(f"--{given[0].replace('_', '-')} goes with a table of stops")


def find(
    document: Document, options: StopOptions, own_roles: Mapping[str, Role] | None = None
) -> Tables:
    """Return the tables, after asking about any unread column that could change the answer.

    `own_roles` are the columns of stops that only the caller's problem has.
    """
    roads = RoadMatrices(profiles.read_distances(options), {})
    named = [role for role in named_roles(options) if job_columns.is_role(role)]
    told = told_columns(for_stops(options))
    if any(role not in (*COLUMNS, *named, *(own_roles or ())) for role in told):
        named += job_columns.JOB_COLUMNS  # So the error lists these too.
    further = {**dict.fromkeys(named, Role()), **(own_roles or {})}
    stops = find_customers(document, roads.matrix.places if roads.matrix else None, further)
    if not _is_settled_by_mapping(Tables(stops, None, roads), options):
        stops = shipments.with_shipment_column(job_columns.with_job_columns(stops, options))
    stops = locations.with_location_column(stops, roads.matrix.places if roads.matrix else None)
    fleet = None
    possible_roles = shipments.possible_roles(stops)
    if options.fleet is not None:
        fleet = fleet_columns.find_fleet(options.fleet, options, load_kinds.kinds_among(stops))
        stops = load_kinds.with_load_columns(stops, fleet, options)
        possible_roles = load_kinds.possible_roles(stops, fleet) | shipments.possible_roles(stops)
    possible_roles |= job_columns.possible_roles(stops, skills.of_fleet(fleet))
    if not is_plain(Tables(stops, fleet, roads), options):
        possible_roles = job_columns.restrictions(stops, skills.of_fleet(fleet)) | possible_roles
    _refuse_seconds_as_distances(roads, fleet, options)
    timed = with_times_of_matrix(options, Tables(stops, fleet, roads))
    if own_roles:
        possible_roles |= replace(stops, roles=dict(own_roles)).fitting_unread(*own_roles)
    questions.ask(stops, with_fleet_speed(timed, fleet), possible_roles)
    if fleet is not None:
        fleet_columns.ask(fleet, timed)
    return Tables(stops, fleet, roads)


def with_fleet_speed(options: Options, fleet: Table | None) -> Options:
    """Return options that have travel times if the fleet has speeds, since units depend on that."""
    speeds = [] if fleet is None else list(filter(None, fleet.whole().texts("speed")))
    if options.has_travel_times or not speeds:
        return options
    return msgspec.structs.replace(options, speed=1.0)


def with_times_of_matrix(options: Options, tables: Tables) -> Options:
    """Return options whose `--matrix` also gives the travel times, if only it has any."""
    matrices = tables.roads.distances.values()
    is_timed = bool(matrices) and all(matrix.has_durations for matrix in matrices)
    if not is_timed or with_fleet_speed(options, tables.fleet).has_travel_times:
        return options
    return msgspec.structs.replace(options, durations=options.matrix)


def is_plain(tables: Tables, options: StopOptions) -> bool:
    """Return whether there is one depot, one kind of vehicle, and one window and load a stop."""
    whole = tables.stops.whole()
    orders_backhauls = options.backhauls not in (None, "mixed")
    if options.fleet is not None or options.now is not None or orders_backhauls:
        return False
    if any(map(job_columns.is_role, whole.places)) or shipments.pickups(whole).any():
        return False
    if any(len(split_windows(text)) > 1 for text in set(whole.texts("window"))):
        return False
    rows = depots.candidates(whole)
    if options.depot is not None:
        rows = [row for row, text in enumerate(whole.texts("id")) if text == str(options.depot)][:1]
    loading = whole.select(rows).texts("service")
    return len(rows) < 2 and not any(span_minutes(text) > 0 for text in loading)


def _refuse_seconds_as_distances(
    roads: RoadMatrices, fleet: Table | None, options: StopOptions
) -> None:
    """Refuse an answer that has only durations as `--matrix`, where real distances matter."""
    if not any(own.has_durations and own.unit is None for own in roads.distances.values()):
        return
    users = ["--speed"] if options.speed else []
    if fleet is not None:
        users += [repr(fleet.heading(role)) for role in _NEED_DISTANCES if any(fleet.texts(role))]
    if users:
        cause = f"--matrix has only durations, and {users[0]} needs distances"
        raise InputError(f"{cause}; ask the routing service for both, or give it as --durations")


def _is_settled_by_mapping(tables: Tables, options: StopOptions) -> bool:
    """Return whether a mapping describes a plain table, whose other columns then stay unread."""
    mapping = tables.stops.mapping
    if mapping is None or any(map(mapping.has_values, job_columns.JOB_COLUMNS)):
        return False
    return is_plain(tables, options)
