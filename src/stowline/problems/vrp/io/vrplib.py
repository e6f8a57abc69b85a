"""VRPLIB files, which are TSPLIB files with demands, a capacity and a depot."""

import logging
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from stowline.core.errors import InputError
from stowline.io.tables import to_number
from stowline.problems.vrp.io.draft import Draft
from stowline.routing.cities import Cities, Id
from stowline.routing.io import tsplib

log = logging.getLogger("stowline")

TYPES = ("CVRP", "ACVRP", "VRP", "VRPTW", "CVRPTW", "OVRP", "OVRPTW")
# The next two give the fields of `Customers` that each keyword and each section fills.
NUMBERS = {
    "CAPACITY": "capacity",
    "VEHICLES": "vehicles",
    "SERVICE_TIME": "service",
    "VEHICLES_MAX_DURATION": "shift",
}
COLUMNS = {
    "DEMAND_SECTION": ("demand",),
    "TIME_WINDOW_SECTION": ("opens", "closes"),
    "SERVICE_TIME_SECTION": ("service",),
}
_SECTIONS = (*COLUMNS, *tsplib.SECTIONS, "DEPOT_SECTION")
_END_OF_DEPOTS = -1
# A plan could break a constraint under an unknown keyword like these, so it is not ignored.
_CONSTRAINT = re.compile(
    r"DISTANCE|DURATION|MAX|MIN|LIMIT|COST|VEHICLE|TRUCK|FLEET|CAPACIT|DEPOT|PICK_?UP|HAUL|PRIZE"
    r"|ENERGY|SCALE|SHIFT|SPEED|SERVICE|WINDOW|DEMAND|LOAD|LENGTH|VOLUME|SALESMEN|BREAK|HORIZON"
)


def read(text: str, path: Path) -> Draft:
    """Return what a VRPLIB file says. Refuse one with a constraint that is not supported."""
    document = tsplib.parse(text, path)
    problem_type = document.word("TYPE", TYPES, "CVRP")
    for name, lines in document.sections.items():
        if name not in _SECTIONS:
            cause = f"{name} is a constraint that is not supported"
            raise InputError(cause, path, _first_line_number(lines))
    values: dict[str, Any] = _read_keywords(document, path)
    places = tsplib.cities_of(document)
    # Asking for a section refuses a file that lacks it.
    document.section("TIME_WINDOW_SECTION" if "TW" in problem_type else "DEMAND_SECTION")
    values |= _read_columns(document, places, path)
    values["is_open"] = problem_type.startswith("O")
    return Draft(places, values, _read_depot(document, places, path))


def _read_keywords(document: tsplib.Document, path: Path) -> dict[str, float]:
    values = {}
    for key, (line, text) in document.entries.items():
        if key in NUMBERS:
            number = to_number(text)
            if not 0 <= number < math.inf or (key == "VEHICLES" and number % 1):
                raise InputError(f"{key} {text!r} is not a usable number", path, line)
            values[NUMBERS[key]] = number
        elif key not in tsplib.KEYS:
            if _CONSTRAINT.search(key):
                raise InputError(f"{key} is a constraint that is not supported", path, line)
            log.warning("%s, line %d: ignored %s", path, line, key)
    return values


def _read_columns(document: tsplib.Document, places: Cities, path: Path) -> dict[str, np.ndarray]:
    """Return the fields that have a value for each place."""
    columns: dict[str, np.ndarray] = {}
    for name, fields in COLUMNS.items():
        if name not in document.sections:
            continue
        nodes, table = tsplib.nodes_of(document, name, places.size, len(fields))
        if nodes != list(places.ids):
            line = _first_line_number(document.sections[name])
            raise InputError(f"{name} has other node numbers", path, line)
        columns.update(zip(fields, table.T, strict=True))
    return columns


def _read_depot(document: tsplib.Document, places: Cities, path: Path) -> Id:
    """Return the depot that the file names, or else its first place."""
    lines = document.sections.get("DEPOT_SECTION")
    if not lines:
        return places.ids[0]
    depots = [int(number) for number in tsplib.numbers(lines, path) if number != _END_OF_DEPOTS]
    if len(depots) != 1:
        cause = f"{len(depots)} depots; only one is supported"
        raise InputError(cause, path, _first_line_number(lines))
    return depots[0]


def _first_line_number(lines: Sequence[tuple[int, str]]) -> int:
    number, _ = lines[0]
    return number
