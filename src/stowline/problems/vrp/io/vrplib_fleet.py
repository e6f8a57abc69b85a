"""The vehicles of a file in PyVRP's dialect of VRPLIB."""

from collections.abc import Collection, Sequence
from itertools import groupby
from typing import Any

from stowline.core.errors import InputError
from stowline.problems.vrp.io import vrplib_fields
from stowline.problems.vrp.io.nodes import Node, as_load
from stowline.routing.io import tsplib
from stowline.routing.vehicles.model import VehicleType

# Each of these keywords has one number, which fills a field of `VehicleType`.
_NUMBERS = {
    "VEHICLES_MAX_DISTANCE": "max_distance",
    "VEHICLES_MAX_DURATION": "shift_duration",
    "VEHICLES_MAX_RELOADS": "max_reloads",
    "VEHICLES_FIXED_COST": "fixed_cost",
    "VEHICLES_UNIT_DISTANCE_COST": "unit_distance_cost",
}
KEYS = (
    *_NUMBERS,
    "CAPACITY",
    "VEHICLES_DEPOT",
    "VEHICLES_RELOAD_DEPOT",
    "VEHICLES_ALLOWED_CLIENTS",
)

Vehicles = dict[int, dict[str, Any]]  # Each vehicle's number has fields of `VehicleType`.


def read(
    document: tsplib.Document, depots: Sequence[int], stops: Sequence[Node], is_open: bool
) -> list[VehicleType]:
    """Return a type for each run of equal vehicles, and give the stops the skills they need."""
    count = _count(document)
    is_listed = any(f"{key}_SECTION" in document.sections for key in KEYS)
    # Without a section all vehicles are alike, so one stands for them all.
    numbers = range(1, count + 1) if is_listed and count else range(1, 2)
    vehicles: Vehicles = {number: {"start_depot": depots[0]} for number in numbers}
    for key, field in _NUMBERS.items():
        for number, row in vrplib_fields.rows(document, key, numbers, "vehicle", 1).items():
            vehicles[number][field] = row.values[0]
    _add_capacities(document, vehicles, stops)
    _add_depots(document, vehicles, depots)
    _add_skills(document, vehicles, depots, stops)
    names: dict[tuple[Any, ...], str] = {}
    return [
        VehicleType(
            name=names.setdefault(tuple(fields.values()), f"type {len(names) + 1}"),
            num_available=len(list(run)) if is_listed else count,
            end_depot=None if is_open else fields["start_depot"],
            **fields,
        )
        for fields, run in groupby(vehicles.values())
    ]


def _count(document: tsplib.Document) -> int | None:
    """Return the number of vehicles, or None if the file sets no limit."""
    listed = {key: len(vrplib_fields.section_lines(document, key)) for key in KEYS}
    longest = max(listed, key=lambda key: listed[key])
    if "VEHICLES" not in document.entries:
        return listed[longest] or None
    line, (count, *others) = vrplib_fields.keyword(document, "VEHICLES")
    if others or count < 1 or count % 1:
        raise InputError("VEHICLES must be one whole number above 0", document.path, line)
    if listed[longest] not in (0, count):
        cause = f"VEHICLES is {count:g}, but {longest}_SECTION has {listed[longest]} rows"
        raise InputError(cause, document.path, vrplib_fields.line_of(document, longest))
    return int(count)


def _add_capacities(document: tsplib.Document, vehicles: Vehicles, stops: Sequence[Node]) -> None:
    kinds = max((len(stop.delivery or stop.pickup) for stop in stops), default=0) or 1
    rows = vrplib_fields.rows(document, "CAPACITY", list(vehicles), "vehicle", kinds)
    for number, row in rows.items():
        vehicles[number]["capacity"] = as_load(row.values)


def _add_depots(document: tsplib.Document, vehicles: Vehicles, depots: Sequence[int]) -> None:
    homes = _named_nodes(document, "VEHICLES_DEPOT", vehicles, depots, 1)
    for number, (depot,) in homes.items():
        vehicles[number]["start_depot"] = depot
    reloads = _named_nodes(document, "VEHICLES_RELOAD_DEPOT", vehicles, depots, None)
    for number, reload_depots in reloads.items():
        vehicles[number]["reload_depots"] = reload_depots


def _add_skills(
    document: tsplib.Document, vehicles: Vehicles, depots: Sequence[int], stops: Sequence[Node]
) -> None:
    """Make one skill for each group of stops that the same vehicles may serve."""
    known = {*depots, *(stop.id for stop in stops)}
    allowed = _named_nodes(document, "VEHICLES_ALLOWED_CLIENTS", vehicles, known, None)
    sets = {clients: frozenset(clients) for clients in allowed.values()}
    skills: dict[tuple[bool, ...], str] = {}
    for stop in stops:
        is_allowed = tuple(stop.id in clients for clients in sets.values())
        if not all(is_allowed):
            stop.skills = (skills.setdefault(is_allowed, f"access to {stop.id}"),)
    skills_of = {
        clients: tuple(skill for is_allowed, skill in skills.items() if is_allowed[index])
        for index, clients in enumerate(sets)
    }
    for number, clients in allowed.items():
        vehicles[number]["skills"] = skills_of[clients]


def _named_nodes(
    document: tsplib.Document,
    key: str,
    vehicles: Vehicles,
    known: Collection[int],
    width: int | None,
) -> dict[int, tuple[int, ...]]:
    """Return the nodes that a section names for each vehicle. They must be among `known`."""
    named = {}
    for number, row in vrplib_fields.rows(document, key, list(vehicles), "vehicle", width).items():
        unknown = [node for node in row.values if node not in known]
        if unknown:
            noun = "depot" if key.endswith("DEPOT") else "node"
            cause = f"{key} has {unknown[0]:g} for vehicle {number}, which is no {noun}"
            raise InputError(cause, document.path, row.line)
        named[number] = tuple(sorted(set(map(int, row.values))))
    return named
