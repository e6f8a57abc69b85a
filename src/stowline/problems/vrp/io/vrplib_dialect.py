"""PyVRP's dialect of VRPLIB, which adds depots, fleets, pickups, prizes and release times."""

import logging
from collections.abc import Sequence
from typing import cast

from stowline.core.errors import InputError
from stowline.problems.vrp.io import nodes, vrplib_fields, vrplib_fleet
from stowline.problems.vrp.io.benchmark_model import Benchmark
from stowline.problems.vrp.io.nodes import Node
from stowline.problems.vrp.io.vrplib_fields import line_of
from stowline.routing.io import tsplib, vrplib

log = logging.getLogger("stowline")

_PAIRS = "PICKUP_AND_DELIVERY"
# Each of these keywords has one number, which fills a field of `Node`.
_NUMBERS = {"SERVICE_TIME": "service", "RELEASE_TIME": "release", "PRIZE": "prize"}
_LOADS = {"DEMAND": "delivery", "LINEHAUL": "delivery", "BACKHAUL": "pickup"}
_NODE_KEYS = (*_NUMBERS, *_LOADS, "TIME_WINDOW")
_KEYWORDS = (*_NUMBERS, *vrplib_fleet.KEYS, "VEHICLES")
_SECTIONS = tuple(f"{key}_SECTION" for key in (*_NODE_KEYS, *vrplib_fleet.KEYS, _PAIRS, "DEPOT"))
# In LKH's files of these types, a row of pairs ends in two amounts instead of two nodes.
_SIMULTANEOUS = ("SPD", "MPD")


def is_needed(document: tsplib.Document) -> bool:
    """Return whether a file uses anything that `Customers` cannot say."""
    _, capacity = document.entries.get("CAPACITY", (0, ""))
    demands = vrplib_fields.section_lines(document, "DEMAND")
    kinds = len(capacity.split())
    has_several_kinds = kinds > 1 and any(len(line.split()) == kinds + 1 for _, line in demands[:1])
    return (
        any(name in _SECTIONS and name not in vrplib.SECTIONS for name in document.sections)
        or any(key in _KEYWORDS and key not in vrplib.NUMBERS for key in document.entries)
        or len(vrplib.depots_in(document)) > 1
        or has_several_kinds
    )


def read(document: tsplib.Document) -> Benchmark:
    """Return what a file says. Refuse one with a constraint that is not supported."""
    vrplib.refuse_unknown(document, _KEYWORDS, _SECTIONS)
    problem_type = vrplib.problem_type(document)
    places = tsplib.cities_of(document)
    ids = cast(Sequence[int], places.ids)
    has_shipments = bool(line_of(document, _PAIRS))
    if has_shipments:
        by_id = _read_pairs(document, ids, problem_type)
    else:
        by_id = _read_nodes(document, ids, problem_type)
    depots = sorted(vrplib.depots_in(document)) or [ids[0]]
    for depot in depots:
        _check_depot(document, depot, by_id.get(depot))
    stops = [by_id[node] for node in sorted(by_id.keys() - set(depots))]
    return Benchmark(
        places=places,
        nodes=list(by_id.values()),
        depots=depots,
        vehicle_types=vrplib_fleet.read(document, depots, stops, problem_type.startswith("O")),
        has_shipments=has_shipments,
        backhauls_come_last="VRPB" in problem_type,
    )


def _read_pairs(
    document: tsplib.Document, ids: Sequence[int], problem_type: str
) -> dict[int, Node]:
    path = document.path
    if any(letters in problem_type for letters in _SIMULTANEOUS):
        cause = f"{_PAIRS}_SECTION holds pairs of nodes, so it does not go with {problem_type}"
        advice = "give the amounts in DEMAND_SECTION and BACKHAUL_SECTION"
        raise InputError(f"{cause}; {advice}", path, line_of(document, _PAIRS))
    for key in _NODE_KEYS:
        if line := line_of(document, key):
            raise InputError(f"{key} is not supported beside {_PAIRS}_SECTION", path, line)
    rows = vrplib_fields.rows(document, _PAIRS, ids, "node", 6)
    return {node: nodes.from_pair_row(node, *rows[node], path) for node in ids}


def _read_nodes(
    document: tsplib.Document, ids: Sequence[int], problem_type: str
) -> dict[int, Node]:
    by_id = {node: Node(node) for node in ids}
    for key, field in _NUMBERS.items():
        for node, row in vrplib_fields.rows(document, key, ids, "node", 1).items():
            setattr(by_id[node], field, row.values[0])
    for node, row in vrplib_fields.rows(document, "TIME_WINDOW", ids, "node", 2).items():
        by_id[node].opens, by_id[node].closes = row.values
        if by_id[node].closes < by_id[node].opens:
            cause = f"node {node} has a window that closes before it opens"
            raise InputError(cause, document.path, row.line)
    _add_loads(document, by_id, "VRPB" in problem_type)
    return by_id


def _add_loads(document: tsplib.Document, by_id: dict[int, Node], are_apart: bool) -> None:
    """Give the nodes their loads. With `are_apart`, none may have a delivery and a pickup."""
    path = document.path
    keys = [key for key in _LOADS if line_of(document, key)]
    if "DEMAND" in keys and "LINEHAUL" in keys:
        cause = "DEMAND_SECTION and LINEHAUL_SECTION both give deliveries; keep one"
        raise InputError(cause, path, line_of(document, "LINEHAUL"))
    if not keys and line_of(document, "CAPACITY") and not line_of(document, "TIME_WINDOW"):
        raise InputError("DEMAND_SECTION is missing", path)
    widths = [
        len(line.split()) for key in keys for _, line in vrplib_fields.section_lines(document, key)
    ]
    kinds = max(1, widths[0] - 1) if widths else 1
    for key in keys:
        for number, row in vrplib_fields.rows(document, key, list(by_id), "node", kinds).items():
            node = by_id[number]
            setattr(node, _LOADS[key], row.values)
            if any(row.values):
                node.line = row.line
            if are_apart and any(node.delivery) and any(node.pickup):
                cause = f"node {number} has a delivery and a backhaul, which VRPB keeps apart"
                raise InputError(f"{cause}; for both at one stop, use TYPE VRPSPD", path, row.line)


def _check_depot(document: tsplib.Document, number: int, depot: Node | None) -> None:
    path = document.path
    if depot is None:
        cause = f"the depot {number} is not one of the ids"
        raise InputError(cause, path, line_of(document, "DEPOT"))
    if depot.amount or any(depot.delivery + depot.pickup):
        cause = f"the depot {number} has a demand; make it 0, or name another in DEPOT_SECTION"
        raise InputError(cause, path, depot.line)
    if depot.service and "SERVICE_TIME" not in document.entries:
        log.warning("%s: the service time of depot %d plays no part, as in PyVRP", path, number)
