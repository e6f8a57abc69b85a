"""Distances and travel times: their matrices, their units and the speed."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from stowline.core.errors import InputError
from stowline.io.durations import has_unit, span_minutes
from stowline.io.headers import find_header
from stowline.io.options import without_columns
from stowline.io.questions import columns_option
from stowline.io.tables import Document, Sheet, Table, find_table
from stowline.io.units import KILOMETRES, MINUTES, distance_unit, time_unit
from stowline.routing.cities import Cities
from stowline.routing.io import city_table, files as city_files, json_matrix
from stowline.routing.io.stops.options import StopOptions

NEEDS_TRAVEL_TIMES = "these times need a --speed, or a matrix of --durations"
SPEED_OR_DURATIONS = "give --speed or --durations, not both"
UNIT_OF_SPEED = {"m": "km", "km": "km", "ft": "mi", "mi": "mi"}
_TOP_SPEED = 1000  # A speed from here on can only be in metres or feet an hour.


class Matrix(NamedTuple):
    """A matrix of distances, and their unit if its file names one."""

    places: Cities
    unit: str | None = None
    has_durations: bool = False  # It is from a routing service's answer that has travel times.


def read_matrix(source: Any, options: StopOptions) -> Matrix:
    """Return the distances in a file, a data frame or an array."""
    options = without_columns(options)
    if isinstance(source, dict):
        return _of_json(city_files.from_answer(source), source)
    if isinstance(source, str):
        document = Document(source, options, side=True)
        places = city_files.from_document(document, Path(source))
        if json_matrix.is_json(document.text):
            content = json_matrix.parse(document.text, Path(source))
            return _of_json(places, content)
    # A square frame with pandas' own numbering has no labels.
    elif hasattr(source, "columns") and list(source.columns) != list(range(len(source))):
        document = Document(source, options, side=True)
        places = city_files.from_frame(source, options)
    else:
        return Matrix(Cities(matrix=source))
    return Matrix(places, _unit_in(document, places))


def _of_json(places: Cities, content: Any) -> Matrix:
    has_durations = isinstance(content, dict) and content.get("durations") is not None
    return Matrix(places, json_matrix.distance_unit(content), has_durations)


def aligned(matrix: Cities, places: Cities, option: str) -> np.ndarray:
    """Return a matrix in the order of `places`: by label, or else as it stands."""
    if matrix.matrix is None:
        raise InputError(f"{option} takes a square matrix, or a table of from, to and distance")
    if isinstance(matrix.ids, range):
        if matrix.size != places.size:
            raise InputError(f"{option} has {matrix.size} places, and the table has {places.size}")
        return matrix.matrix
    position = {str(name): index for index, name in enumerate(matrix.ids)}
    missing = [name for name in places.ids if str(name) not in position]
    if missing:
        raise InputError(f"{option} has no row for {missing[0]}")
    order = [position[str(name)] for name in places.ids]
    return matrix.matrix[np.ix_(order, order)]


def unit_of_axes(table: Table, places: Cities, options: StopOptions) -> str | None:
    """Return the unit of the distances between a table's coordinates, if anything names it."""
    if places.metric == "great-circle":
        if options.distance_unit not in (None, "km"):
            raise InputError("distances between lat and lon are in km; drop --distance-unit")
        return "km"
    units = {distance_unit(table.heading(axis)) for axis in ("x", "y", "z")} - {None}
    if not units and options.speed and not options.distance_unit:
        _ask_if_degrees(table, places.data[:, :2], options)
    return units.pop() if units else None


def with_travel_times(
    values: dict[str, Any], places: Cities, options: StopOptions
) -> dict[str, Any]:
    """Return the fields of `Customers` with the shift, and the speed or the durations."""
    values = dict(values)
    in_minutes = values.pop("in_minutes", False)
    unit_in_file = values.pop("distance_unit", None)
    has_windows = np.isfinite(values.get("closes", np.inf)).any()
    if options.shift is not None:
        values["shift"] = longest_shift(options)
        values["clock"] = values.get("clock") or has_unit(str(options.shift))
    if options.speed and options.durations is not None:
        raise InputError(SPEED_OR_DURATIONS)
    if options.speed:
        values["pace"] = pace(options.speed, options.distance_unit or unit_in_file)
    if options.durations is not None:
        matrix, unit = read_durations(options.durations, options)
        values["durations"] = MINUTES[unit] * aligned(matrix, places, "--durations")
        if unit != "min" and has_windows and not in_minutes:
            raise plain_windows_error(unit)
    if options.has_travel_times:
        values["time_unit"] = "minutes"
    is_timed = has_windows or "shift" in values
    needs_speed = values.get("clock") or in_minutes or (is_timed and values.get("on_globe"))
    if needs_speed and not {"pace", "durations"} & values.keys():
        raise InputError(NEEDS_TRAVEL_TIMES)
    return values


def plain_windows_error(unit: str) -> InputError:
    """Return the question for windows without a unit, beside durations in this one."""
    advice = f"name their unit, as in closes ({unit}) or --times {unit}"
    return InputError(f"the windows are plain numbers; {advice}")


def longest_shift(options: StopOptions) -> float:
    """Return the minutes in `--shift`, or infinity without one."""
    minutes = math.inf if options.shift is None else span_minutes(str(options.shift))
    if math.isnan(minutes):
        raise InputError(f"the shift {options.shift!r} is not a length of time like 8h or 7:30")
    return minutes


def pace(speed: float, unit: str | None) -> float:
    """Return the minutes that one unit of distance takes."""
    if unit is None or speed >= _TOP_SPEED:
        return 60 / speed
    return 60 * KILOMETRES[unit] / KILOMETRES[UNIT_OF_SPEED[unit]] / speed


def _unit_in(document: Document, places: Cities) -> str | None:
    """Return the unit in the header of a list of distances, or in the corner of a matrix."""
    sheet = document.sheet(city_table.fits)
    header = find_header(sheet, city_table.COLUMNS, city_table.PAIRS)
    if header:
        return distance_unit(sheet.records[header.position][header.candidates["distance"][0]])
    corner = sheet.records[0][0]
    return None if corner in map(str, places.ids) else distance_unit(corner)


def _ask_if_degrees(table: Table, points: np.ndarray, options: StopOptions) -> None:
    """Ask about coordinates that lie close together, far from zero, within the range of degrees."""
    extent = np.ptp(points, axis=0).max()
    reach = np.abs(points).max(axis=0)
    is_precise = not np.allclose(points, points.round(3), rtol=0, atol=1e-9)
    is_compact = extent <= 3 and reach.max() > 5 * extent and (points % 1).any()
    is_regional = extent <= 30 and reach.max() > 2 * extent and is_precise
    if reach.max() > 180 or reach.min() > 90 or not (is_compact or is_regional):
        return
    x = table.heading("x")
    y = table.heading("y")
    readings = [{"lon": x, "lat": y}, {"lat": x, "lon": y}]
    possible = [
        columns_option(reading, options)
        for reading, latitude in zip(readings, reach[::-1], strict=True)
        if latitude <= 90
    ]
    advice = f"If they are, add {' or '.join(possible)}; if not, add --distance-unit km"
    raise table.error(
        f"{x!r} and {y!r} look like degrees, which --speed would take for km. {advice}"
    )


def read_durations(source: Any, options: StopOptions) -> tuple[Cities, str]:
    """Return the matrix of travel times, and their unit. A list may hold distances too."""
    if isinstance(source, dict):
        return _seconds_in(source, None), "s"
    if isinstance(source, str) or hasattr(source, "columns"):
        document = Document(source, without_columns(options), side=True)
        if document.text.lstrip().startswith("{"):
            return _seconds_in(json_matrix.parse(document.text, Path(source)), source), "s"
        sheet = document.sheet(_lists_durations, city_table.fits)
        if table := find_table(sheet, city_table.COLUMNS, city_table.TIMES):
            unit = time_unit(table.heading("duration")) or options.duration_unit
            return city_table.pairs(table, "", "duration"), unit
        if isinstance(source, str):
            return city_files.from_document(document, Path(source)), options.duration_unit
    return read_matrix(source, options).places, options.duration_unit


def _seconds_in(answer: dict[str, Any], source: str | None) -> Cities:
    """Return the durations in a routing service's answer."""
    try:
        return Cities(matrix=json_matrix.table_rows(answer, "durations"))
    except InputError as error:
        raise error.within(source) from None


def _lists_durations(sheet: Sheet) -> bool:
    return find_header(sheet, city_table.COLUMNS, city_table.TIMES) is not None
