"""Reading cities from any source: a file, a data frame, an array or a service's answer."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from stowline.core.errors import InputError
from stowline.io.documents import with_index_as_column
from stowline.io.files import stem
from stowline.io.tables import Document, Sheet, TableOptions
from stowline.routing.cities import Cities
from stowline.routing.io import city_table, json_matrix, tsplib


def from_document(document: Document, path: Path) -> Cities:
    """Return the cities in a TSPLIB file, in JSON or in a table."""
    text = document.text
    try:
        if tsplib.is_tsplib(text):
            return tsplib.read(text, path)
        if json_matrix.is_json(text):
            return _from_json(json_matrix.parse(text, path), path)
        return city_table.read(document.sheet(city_table.fits), stem(path))
    except InputError as error:
        raise error.within(path) from None


def _from_json(content: Any, path: Path) -> Cities:
    cities = from_answer(content) if isinstance(content, dict) else from_array(content)
    return dataclasses.replace(cities, ids=range(1, cities.size + 1), name=stem(path))


def from_answer(answer: dict[str, Any]) -> Cities:
    """Return the cities in a routing service's answer: its distances, or else its durations."""
    return Cities(matrix=json_matrix.table_rows(answer, "distances", "durations"))


def from_frame(frame: Any, options: TableOptions) -> Cities:
    """Return the cities in a data frame: a matrix if its index and columns are the same."""
    index = list(getattr(frame, "index", ()))
    columns = list(frame.columns)
    if len(index) == len(columns) and set(index) == set(columns):
        return Cities(matrix=frame.loc[columns].to_numpy(), ids=columns)
    frame = with_index_as_column(frame)
    return city_table.read(Sheet.from_frame(frame, options), "cities")


def from_array(data: Any) -> Cities:
    """Return the cities in an array. A square one is a matrix, and any other holds points."""
    try:
        array = np.asarray(data, float)
    except (TypeError, ValueError, OverflowError):
        raise InputError("expected a rectangular array of numbers") from None
    if array.ndim != 2 or array.shape[0] != array.shape[1]:
        return Cities(array)
    # Two points in the plane, or three in space, are square too, but have no diagonal of zeros.
    if len(array) in (2, 3) and np.nan_to_num(array.diagonal(), posinf=0).any():
        return Cities(array)
    if len(array) == 2 and np.isfinite(array).all() and array[0, 1] != array[1, 0]:
        raise InputError(
            "a 2×2 array could be points or a matrix; use Cities(points=...) or Cities(matrix=...)"
        )
    return Cities(matrix=data)
