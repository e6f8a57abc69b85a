"""The VRPLIB files from which the contest draws its days. Their times are seconds."""

from pathlib import Path

import numpy as np

from stowline.core.errors import InputError
from stowline.problems.dispatch.instance import MAX_WAVES
from stowline.problems.dispatch.io.contest import HOUR, Catalogue
from stowline.routing.cities import MAX_MATRIX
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
        places = places.reordered(order)
    demand, opens, closes, service = (column[order] for column in columns)
    return Catalogue(places, demand, opens, closes, service, values["capacity"])


def text(catalogue: Catalogue) -> str:
    """Return the text of a file with these customers."""
    columns = {
        "DEMAND": [catalogue.demand],
        "SERVICE_TIME": [catalogue.service],
        "TIME_WINDOW": [catalogue.opens, catalogue.closes],
    }
    return vrplib.text(catalogue.places, catalogue.capacity, columns)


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
