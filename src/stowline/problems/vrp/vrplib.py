"""VRPLIB and Solomon files."""

import logging
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from stowline.core.errors import InputError
from stowline.io.files import stem
from stowline.io.tables import Cell, ids, to_number
from stowline.routing.cities import Cities, Id
from stowline.routing.io import tsplib

log = logging.getLogger("stowline")

TYPES = ("CVRP", "ACVRP", "VRP", "VRPTW", "CVRPTW", "OVRP", "OVRPTW")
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
_CONSTRAINT = re.compile(
    r"DISTANCE|DURATION|MAX|MIN|LIMIT|COST|VEHICLE|TRUCK|FLEET|CAPACIT|DEPOT|PICK_?UP|HAUL|PRIZE"
    r"|ENERGY|SCALE|SHIFT|SPEED|SERVICE|WINDOW|DEMAND|LOAD|LENGTH|VOLUME|SALESMEN|BREAK|HORIZON"
)


class Draft(NamedTuple):
    """What a file says, in its own order."""

    places: Cities
    values: dict[str, Any]  # fields of `Customers`
    depot: Id | None
    lines: Sequence[int] = ()  # by place


def read(text: str, path: Path) -> Draft:
    document = tsplib.parse(text, path)
    kind, values = document.word("TYPE", TYPES, "CVRP"), dict[str, Any]()
    for name, lines in document.sections.items():
        if name not in _SECTIONS:
            raise InputError(f"{name} is a constraint that is not supported", path, lines[0][0])
    for key, (line, value) in document.entries.items():
        if key in NUMBERS:
            number = values[NUMBERS[key]] = to_number(value)
            if not 0 <= number < math.inf or (key == "VEHICLES" and number % 1):
                raise InputError(f"{key} {value!r} is not a usable number", path, line)
        elif _CONSTRAINT.search(key) and key not in tsplib.KEYS:
            raise InputError(f"{key} is a constraint that is not supported", path, line)
        elif key not in tsplib.KEYS:
            log.warning("%s, line %d: ignored %s", path, line, key)
    places = tsplib.cities_of(document)
    document.section("TIME_WINDOW_SECTION" if "TW" in kind else "DEMAND_SECTION")
    for name in COLUMNS.keys() & document.sections.keys():
        nodes, table = tsplib.nodes_of(document, name, places.size, len(COLUMNS[name]))
        if nodes != list(places.ids):
            raise InputError(f"{name} has other node numbers", path, document.sections[name][0][0])
        values |= dict(zip(COLUMNS[name], table.T, strict=True))
    depots = [places.ids[0]]
    if lines := document.sections.get("DEPOT_SECTION", []):
        depots = [int(it) for it in tsplib.numbers(lines, path) if it != -1]
        if len(depots) != 1:
            raise InputError(f"{len(depots)} depots; only one is supported", path, lines[0][0])
    return Draft(places, values | {"is_open": kind.startswith("O")}, depots[0])


def is_solomon(text: str) -> bool:
    return bool(re.search(r"NUMBER\s+CAPACITY|CUST\s*NO\.?\s+XCOORD", text[:2000], re.IGNORECASE))


def read_solomon(text: str, path: Path) -> Draft:
    """Distances are cut to one decimal, as for the published optima."""
    lines = [(at, it.strip().rstrip("\x1a")) for at, it in enumerate(text.split("\n"), 1)]
    headed = next(
        at for at, it in lines if re.match(r"NUMBER|CUST", it, re.IGNORECASE) or at == len(lines)
    )
    rows = [
        (at, it) for at, it in lines[headed:] if it and not re.match(r"CUST|EOF", it, re.IGNORECASE)
    ]
    values: dict[str, Any] = {}
    if rows and len(rows[0][1].split()) == 2:
        values["vehicles"], values["capacity"] = tsplib.numbers([rows.pop(0)], path).tolist()
    for at, line in rows or [(len(lines), "")]:
        if len(line.split()) != 7:
            cause = "expected a number, x, y, demand, ready time, due date and service time"
            raise InputError(f"{cause}; found {line[:60]!r}", path, at)
    table = tsplib.numbers(rows, path).reshape(-1, 7)
    names = ids([Cell(at, "customer", line.split()[0]) for at, line in rows], path)
    values |= dict(zip(("demand", "opens", "closes", "service"), table[:, 3:].T, strict=True))
    title = next(it for _, it in lines if it)
    name = stem(path) if title.upper().startswith(("VEHICLE", "NUMBER", "CUST")) else title
    places = Cities(table[:, 1:3], metric="solomon", ids=names, name=name)
    return Draft(places, values, names[int(np.argmin(table[:, 0]))], [at for at, _ in rows])
