"""VRPLIB files, which are TSPLIB files with demands, a capacity and a depot."""

import logging
import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from stowline.core.errors import InputError
from stowline.io.tables import to_number
from stowline.routing.cities import Cities, Id
from stowline.routing.io import tsplib

log = logging.getLogger("stowline")

TYPES = ("CVRP", "ACVRP", "VRP", "VRPTW", "CVRPTW", "OVRP", "OVRPTW")
# Other types combine these letters, such as MD for several depots and HF for a mixed fleet.
_COMBINED_TYPE = re.compile(r"O?(MD|HF|H|PC|MT|SD|A|C)*(VRP|PDP)(B|TW|R|PD|SPD|MPD)*")
# A type with such letters promises one of these sections.
_PROMISED = {
    "TW": ("TIME_WINDOW_SECTION", "PICKUP_AND_DELIVERY_SECTION"),
    "VRPB": ("BACKHAUL_SECTION",),
    "PD": ("PICKUP_AND_DELIVERY_SECTION", "BACKHAUL_SECTION"),
}
# The next two give the values that each keyword and each section fills.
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
SECTIONS = (*COLUMNS, *tsplib.SECTIONS, "DEPOT_SECTION")
_END_OF_DEPOTS = -1
# A plan could break a constraint under an unknown keyword like these, so it is not ignored.
_CONSTRAINT = re.compile(
    r"DISTANCE|DURATION|MAX|MIN|LIMIT|COST|VEHICLE|TRUCK|FLEET|CAPACIT|DEPOT|PICK_?UP|HAUL|PRIZE"
    r"|ENERGY|SCALE|SHIFT|SPEED|SERVICE|WINDOW|DEMAND|LOAD|LENGTH|VOLUME|SALESMEN|BREAK|HORIZON"
)


class Content(NamedTuple):
    """What a file with one depot and one kind of vehicle says."""

    places: Cities
    values: dict[str, Any]  # `NUMBERS` and `COLUMNS` name them, and `is_open` is among them.
    depot: Id


def read(document: tsplib.Document) -> Content:
    """Return what a VRPLIB file says. Refuse one with a constraint that is not supported."""
    path = document.path
    refuse_unknown(document, NUMBERS, SECTIONS)
    values: dict[str, Any] = _read_keywords(document, path)
    places = tsplib.cities_of(document)
    type_name = problem_type(document)
    if "TW" not in type_name:
        document.section("DEMAND_SECTION")  # Asking for a section refuses a file that lacks it.
    values |= _read_columns(document, places, path)
    values["is_open"] = type_name.startswith("O")
    depot, *_ = depots_in(document) or places.ids
    return Content(places, values, depot)


def text(places: Cities, capacity: float, columns: Mapping[str, Sequence[np.ndarray]]) -> str:
    """Return a file whose first node is its depot. `columns` has those of each further section."""
    is_explicit = places.matrix is not None
    lines = [
        f"NAME : {places.name}",
        f"TYPE : {'VRPTW' if 'TIME_WINDOW' in columns else 'CVRP'}",
        f"DIMENSION : {places.size}",
        f"EDGE_WEIGHT_TYPE : {'EXPLICIT' if is_explicit else places.metric}",
        f"CAPACITY : {capacity:.12g}",
    ]
    if is_explicit:
        lines += ["EDGE_WEIGHT_FORMAT : FULL_MATRIX", "EDGE_WEIGHT_SECTION"]
        lines += map(_line, places.data.tolist())
    if places.points is not None:
        columns = {"NODE_COORD": list(places.points.T), **columns}
    for name, own in columns.items():
        rows = zip(range(1, places.size + 1), *own, strict=True)
        lines += [f"{name}_SECTION", *map(_line, rows)]
    return "\n".join([*lines, "DEPOT_SECTION", "1", str(_END_OF_DEPOTS), "EOF", ""])


def _line(numbers: Iterable[float]) -> str:
    return " ".join(f"{number:.12g}" for number in numbers)


def problem_type(document: tsplib.Document) -> str:
    """Return the file's TYPE. It must be a known one, and have the sections that it promises."""
    line, text = document.entries.get("TYPE", (0, "CVRP"))
    name, *_ = text.upper().split() or [""]
    if not _COMBINED_TYPE.fullmatch(name):
        examples = "MDVRPTW, HFVRP, VRPB, PCVRPTW, MTVRPTWR, SDVRPTW and PDPTW"
        cause = f"TYPE {text!r} is not supported; these are: {', '.join(TYPES)}, {examples}"
        raise InputError(cause, document.path, line)
    for letters, sections in _PROMISED.items():
        if letters in name and not any(section in document.sections for section in sections):
            raise InputError(f"{sections[0]} is missing", document.path)
    return name


def refuse_unknown(
    document: tsplib.Document, keywords: Collection[str], sections: Collection[str]
) -> None:
    """Refuse any other section, and any other keyword that looks like a constraint."""
    path = document.path
    for name, lines in document.sections.items():
        if name not in sections and name not in tsplib.SECTIONS:
            cause = f"{name} is a constraint that is not supported"
            raise InputError(cause, path, _first_line_number(lines))
    for key, (line, _) in document.entries.items():
        if key not in keywords and key not in tsplib.KEYS:
            if _CONSTRAINT.search(key):
                raise InputError(f"{key} is a constraint that is not supported", path, line)
            log.warning("%s, line %d: ignored %s", path, line, key)


def depots_in(document: tsplib.Document) -> list[int]:
    """Return the depots that the file names, each once."""
    lines = document.sections.get("DEPOT_SECTION")
    if not lines:
        return []
    numbers = tsplib.numbers(lines, document.path)
    depots = [int(number) for number in numbers if number != _END_OF_DEPOTS]
    if not depots:
        raise InputError("DEPOT_SECTION names no depot", document.path, _first_line_number(lines))
    return list(dict.fromkeys(depots))


def _read_keywords(document: tsplib.Document, path: Path) -> dict[str, float]:
    values = {}
    for key, (line, text) in document.entries.items():
        if key in NUMBERS:
            number = to_number(text)
            if not 0 <= number < math.inf or (key == "VEHICLES" and number % 1):
                raise InputError(f"{key} {text!r} is not a usable number", path, line)
            values[NUMBERS[key]] = number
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


def _first_line_number(lines: Sequence[tuple[int, str]]) -> int:
    number, _ = lines[0]
    return number
