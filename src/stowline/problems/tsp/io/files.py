"""The TSP's input options, and the files that tours are written as."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from stowline.core.errors import InputError
from stowline.core.results import Result
from stowline.io.files import csv_text
from stowline.io.options import with_mapping_loaded
from stowline.io.tables import Document, TableOptions
from stowline.routing.cities import Cities
from stowline.routing.io import city_table, tsplib, user_plan
from stowline.routing.io.files import from_answer, from_array, from_document, from_frame
from stowline.routing.rounding import RoundingName, with_rounding


class TspOptions(TableOptions, frozen=True):
    """The options for reading cities, and for the ends of their route."""

    start: Annotated[str | int | None, Meta(description="the id of the first city")] = None
    end: Annotated[
        str | int | None, Meta(description="the id of the last city: the route stays open")
    ] = None
    open: Annotated[bool, Meta(description="the route ends wherever is shortest")] = False
    rounding: Annotated[
        RoundingName | None,
        Meta(description="of each distance: nearest, tenths (cut), thousandths or none"),
    ] = None
    plan: Annotated[Any, Meta(description="your own tour to start from: .tour, or CSV with id")] = (
        None
    )


def read(path: Path, options: TspOptions) -> list[Cities]:
    """Return the one instance in a file."""
    options = _with_mapping(options)
    cities = from_document(Document(path, options), path)
    try:
        return [_with_options(cities, options)]
    except InputError as error:
        raise error.within(path) from None


def _with_mapping(options: TspOptions) -> TspOptions:
    return with_mapping_loaded(options, (*city_table.COLUMNS, *user_plan.COLUMNS))


def convert(data: Any, options: TspOptions) -> Cities:
    """Return the cities in a data frame or an array."""
    options = _with_mapping(options)
    if hasattr(data, "columns"):
        data = from_frame(data, options)
    elif isinstance(data, dict):
        data = from_answer(data)
    cities = data if isinstance(data, Cities) else from_array(data)
    return _with_options(cities, options)


def export(suffix: str, solved: Sequence[tuple[Cities, Result]]) -> str:
    """Return the tours as CSV text with a row for each stop, or else in TSPLIB's format."""
    if suffix == ".csv":
        rows = (
            (result.instance, stop, city)
            for _, result in solved
            for stop, city in enumerate(result.solution or (), 1)
        )
        return csv_text(("instance", "stop", "id"), rows)
    return "".join(_tour_text(cities, result) for cities, result in solved)


def texts(cities: Cities) -> dict[str, str]:
    """Return generated cities as CSV text, under its file name."""
    rows = ((city, *point) for city, point in zip(cities.ids, cities.data.tolist(), strict=True))
    return {f"{cities.name}.csv": csv_text(("id", "x", "y"), rows)}


def _tour_text(cities: Cities, result: Result) -> str:
    """Return a TSPLIB tour. Its nodes are numbers, so named cities go by their position."""
    if all(isinstance(city, int) and city >= 0 for city in cities.ids):
        node_of = {city: int(city) for city in cities.ids}
    else:
        node_of = {city: number for number, city in enumerate(cities.ids, 1)}
    nodes = [node_of[city] for city in result.solution or ()]
    return tsplib.tour_text(cities.name, result.cost or 0, nodes)


def _with_options(cities: Cities, options: TspOptions) -> Cities:
    """Return the cities with the rounding, the ends and the plan that the options give."""
    cities = with_rounding(cities, options.rounding)
    is_open = options.open or cities.open
    if options.start is not None or options.end is not None:
        cities = dataclasses.replace(cities, start=options.start, end=options.end, open=is_open)
    elif options.open:
        cities = dataclasses.replace(cities, open=True)
    if options.plan is None:
        return cities
    return dataclasses.replace(cities, plan=user_plan.tour(options.plan, cities, options))
