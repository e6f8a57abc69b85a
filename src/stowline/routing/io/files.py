"""Which reader an input goes to, and the files that tours are written as."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from stowline.core.errors import InputError
from stowline.core.results import Result
from stowline.io.files import csv_text, stem
from stowline.io.options import with_mapping_loaded
from stowline.io.tables import Document, Sheet, TableOptions
from stowline.routing.cities import Cities
from stowline.routing.io import json_matrix, plans, sheets, tsplib
from stowline.routing.rounding import RoundingName, with_rounding


class TspOptions(TableOptions, frozen=True):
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


def from_document(document: Document, path: Path) -> Cities:
    """Return the cities in a TSPLIB file, in JSON or in a table."""
    text = document.text
    try:
        if tsplib.is_tsplib(text):
            return tsplib.read(text, path)
        if json_matrix.is_json(text):
            return _from_json(json_matrix.parse(text, path), path)
        return sheets.read(document.sheet(sheets.fits), stem(path))
    except InputError as error:
        raise error.within(path) from None


def _with_mapping(options: TspOptions) -> TspOptions:
    return with_mapping_loaded(options, (*sheets.COLUMNS, *plans.COLUMNS))


def convert(data: Any, options: TspOptions) -> Cities:
    """Return the cities in a data frame or an array."""
    options = _with_mapping(options)
    if hasattr(data, "columns"):
        data = from_frame(data, options)
    elif isinstance(data, dict):
        data = from_answer(data)
    return _with_options(data if isinstance(data, Cities) else _from_array(data), options)


def export(suffix: str, solved: Sequence[tuple[Cities, Result]]) -> str:
    if suffix == ".csv":
        rows = (
            (result.instance, stop, city)
            for _, result in solved
            for stop, city in enumerate(result.solution or (), 1)
        )
        return csv_text(("instance", "stop", "id"), rows)
    return "".join(_tour_text(*each) for each in solved)


def texts(cities: Cities) -> dict[str, str]:
    rows = ((city, *point) for city, point in zip(cities.ids, cities.data.tolist(), strict=True))
    return {f"{cities.name}.csv": csv_text(("id", "x", "y"), rows)}


def _tour_text(cities: Cities, result: Result) -> str:
    """TSPLIB's nodes are numbers, so cities with names go by their place in the file."""
    numbered = all(isinstance(city, int) and city >= 0 for city in cities.ids)
    node = {city: int(city) if numbered else at for at, city in enumerate(cities.ids, 1)}
    return tsplib.tour_text(cities.name, result.cost or 0, [node[c] for c in result.solution or ()])


def _with_options(cities: Cities, options: TspOptions) -> Cities:
    cities = with_rounding(cities, options.rounding)
    is_open = options.open or cities.open
    if options.start is not None or options.end is not None:
        cities = dataclasses.replace(cities, start=options.start, end=options.end, open=is_open)
    elif options.open:
        cities = dataclasses.replace(cities, open=True)
    if options.plan is None:
        return cities
    return dataclasses.replace(cities, plan=plans.tour(options.plan, cities, options))


def _from_json(content: Any, path: Path) -> Cities:
    cities = from_answer(content) if isinstance(content, dict) else _from_array(content)
    return dataclasses.replace(cities, ids=range(1, cities.size + 1), name=stem(path))


def from_answer(answer: dict[str, Any]) -> Cities:
    """Return the cities in a routing service's answer: its distances, or else its durations."""
    return Cities(matrix=json_matrix.table_rows(answer, "distances", "durations"))


def from_frame(frame: Any, options: TableOptions) -> Cities:
    """Return the cities in a data frame: a matrix if its index and columns are the same."""
    index, columns = list(getattr(frame, "index", ())), list(frame.columns)
    if len(index) == len(columns) and set(index) == set(columns):
        return Cities(matrix=frame.loc[columns].to_numpy(), ids=columns)
    if getattr(getattr(frame, "index", None), "name", None) is not None:
        frame = frame.reset_index()
    return sheets.read(Sheet.from_frame(frame, options), "cities")


def _from_array(data: Any) -> Cities:
    """A square array is a matrix, and any other holds points."""
    try:
        array = np.asarray(data, float)
    except (TypeError, ValueError, OverflowError):
        raise InputError("expected a rectangular array of numbers") from None
    if array.ndim != 2 or array.shape[0] != array.shape[1]:
        return Cities(array)
    if len(array) in (2, 3) and np.nan_to_num(array.diagonal(), posinf=0).any():
        return Cities(array)
    if len(array) == 2 and np.isfinite(array).all() and array[0, 1] != array[1, 0]:
        raise InputError(
            "a 2×2 array could be points or a matrix; use Cities(points=...) or Cities(matrix=...)"
        )
    return Cities(matrix=data)
