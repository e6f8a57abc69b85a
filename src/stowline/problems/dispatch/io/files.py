"""Which reader an input goes to."""

from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from stowline.core.errors import InputError
from stowline.io.tables import Document
from stowline.problems.dispatch.instance import Day
from stowline.problems.dispatch.io.contest import Catalogue, Contest
from stowline.routing.io import tsplib
from stowline.routing.io.stops.options import StopOptions


class DispatchOptions(StopOptions, frozen=True):
    """The options of dispatching, on the command line and as keyword arguments."""

    arrivals_seed: Annotated[
        int, Meta(ge=0, description="of the contest's draws from a VRPLIB file")
    ] = 0


def read(path: Path, options: DispatchOptions) -> list[Day]:
    """Return the contest's day on a VRPLIB file."""
    document = tsplib.parse(Document(path, options).text, path)
    places = tsplib.cities_of(document)
    _, demand = tsplib.nodes_of(document, "DEMAND_SECTION", places.size, 1)
    _, windows = tsplib.nodes_of(document, "TIME_WINDOW_SECTION", places.size, 2)
    _, service = tsplib.nodes_of(document, "SERVICE_TIME_SECTION", places.size, 1)
    capacity = float(document.entries["CAPACITY"][1])
    catalogue = Catalogue(places, demand[:, 0], *windows.T, service[:, 0], capacity)
    return [Contest(catalogue).day(options.arrivals_seed)]


def convert(data: Any, options: DispatchOptions) -> Day:
    """Return a `Day` as it is."""
    if not isinstance(data, Day):
        raise InputError("dispatch takes a file or a Day")
    return data
