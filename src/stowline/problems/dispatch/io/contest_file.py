"""The VRPLIB files from which the contest draws its days. Their times are seconds."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from stowline.core.errors import InputError
from stowline.problems.dispatch.instance import MAX_WAVES
from stowline.problems.dispatch.io.contest import HOUR, Catalogue
from stowline.routing.cities import MAX_MATRIX, Cities
from stowline.routing.io import tsplib, vrplib


def read(text: str, path: Path) -> Catalogue:
    """Return a file's customers, with the depot first. As in the contest, VEHICLES is ignored."""
    document = tsplib.parse(text, path)
    tsplib.dimension(document, MAX_MATRIX)
    places, values, depot = vrplib.read(document)
    _refuse_other_problems(document, values["is_open"])
    if depot not in places.ids:
        line, _ = document.section("DEPOT_SECTION")[0]
        raise InputError(f"the depot {depot} is not one of the nodes", path, line)
    if places.size < 2:
        raise InputError("the file has no customers", path)
    service = np.broadcast_to(values.get("service", 0.0), places.size)
    columns = (values["demand"], values["opens"], values["closes"], service)
    _refuse_impossible(document, Catalogue(places, *columns, values["capacity"]))
    first = places.ids.index(depot)
    order = np.array([first, *range(first), *range(first + 1, places.size)])
    if first:
        places = _reordered(places, order)
    demand, opens, closes, service = (column[order] for column in columns)
    return Catalogue(places, demand, opens, closes, service, values["capacity"])


def text(catalogue: Catalogue) -> str:
    """Return the text of a file with these customers."""
    places = catalogue.places
    is_explicit = places.matrix is not None
    lines = [
        f"NAME : {places.name}",
        "TYPE : VRPTW",
        f"DIMENSION : {places.size}",
        f"EDGE_WEIGHT_TYPE : {'EXPLICIT' if is_explicit else places.metric}",
        f"CAPACITY : {catalogue.capacity:.12g}",
    ]
    if is_explicit:
        lines += ["EDGE_WEIGHT_FORMAT : FULL_MATRIX", "EDGE_WEIGHT_SECTION"]
        lines += map(_line, places.data.tolist())
    sections = {
        "NODE_COORD": [] if places.points is None else list(places.points.T),
        "DEMAND": [catalogue.demand],
        "SERVICE_TIME": [catalogue.service],
        "TIME_WINDOW": [catalogue.opens, catalogue.closes],
    }
    for name, columns in sections.items():
        if columns:
            rows = zip(range(1, places.size + 1), *columns, strict=True)
            lines += [f"{name}_SECTION", *map(_line, rows)]
    return "\n".join([*lines, "DEPOT_SECTION", "1", "-1", "EOF", ""])


def _line(numbers: Iterable[float]) -> str:
    return " ".join(f"{number:.12g}" for number in numbers)


def _refuse_other_problems(document: tsplib.Document, is_open: bool) -> None:
    """Refuse a file that lacks what the contest needs, or has a constraint that it has not."""
    path = document.path
    document.section("DEMAND_SECTION")
    document.section("TIME_WINDOW_SECTION")
    if "CAPACITY" not in document.entries:
        raise InputError("CAPACITY is missing", path)
    if "VEHICLES_MAX_DURATION" in document.entries:
        line, _ = document.entries["VEHICLES_MAX_DURATION"]
        raise InputError("the contest's days have no VEHICLES_MAX_DURATION", path, line)
    if is_open:
        line, _ = document.entries["TYPE"]
        raise InputError("the contest's days have no open routes", path, line)
    if len(vrplib.depots_in(document)) > 1:
        line, _ = document.section("DEPOT_SECTION")[0]
        raise InputError("the contest's days have one depot; for more, give a table", path, line)


def _refuse_impossible(document: tsplib.Document, catalogue: Catalogue) -> None:
    def refuse(is_bad: np.ndarray, section: str, cause: str) -> None:
        if is_bad.any():
            node = catalogue.places.ids[int(is_bad.argmax())]
            lines = document.section(section)
            numbers = [number for number, line in lines if line.split()[:1] == [str(node)]]
            raise InputError(f"node {node} {cause}", document.path, min(numbers, default=None))

    too_large = f"has a demand above the capacity of {catalogue.capacity:g}"
    too_late = f"opens after {MAX_WAVES} hours, and times must be seconds from the start of the day"
    refuse(catalogue.demand < 0, "DEMAND_SECTION", "has a negative demand")
    refuse(catalogue.demand > catalogue.capacity, "DEMAND_SECTION", too_large)
    refuse(catalogue.service < 0, "SERVICE_TIME_SECTION", "has a negative service time")
    refuse(catalogue.opens < 0, "TIME_WINDOW_SECTION", "has a negative time")
    refuse(catalogue.closes < catalogue.opens, "TIME_WINDOW_SECTION", "closes before it opens")
    refuse(catalogue.opens > MAX_WAVES * HOUR, "TIME_WINDOW_SECTION", too_late)


def _reordered(places: Cities, order: np.ndarray) -> Cities:
    return dataclasses.replace(
        places,
        points=None if places.points is None else places.points[order],
        matrix=None if places.matrix is None else places.matrix[np.ix_(order, order)],
        ids=[places.ids[index] for index in order],
    )
