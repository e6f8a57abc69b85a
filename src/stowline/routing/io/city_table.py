"""Cities from tables: coordinates, a list of distances, or a square matrix."""

import logging
from collections.abc import Sequence

import numpy as np

from stowline.core.errors import InputError
from stowline.io.headers import find_header
from stowline.io.options import told_columns
from stowline.io.roles import Role
from stowline.io.tables import (
    Cell,
    Sheet,
    Table,
    find_table,
    ids,
    read_rows,
)
from stowline.io.units import distance_unit
from stowline.routing.cities import MAX_MATRIX, Cities, Id
from stowline.routing.io import matrix_table

log = logging.getLogger("stowline")

_PLACES = ("city", "node", "location", "place", "site", "point")
_OF_A_POINT = (*_PLACES, "coord", "coordinate", "pos", "position", "gps", "geo", "decimal")
_OF_AN_END = (*_PLACES, "id", "name")
_OF_A_ROAD = ("road", "travel", "driving", "drive")
COLUMNS = {
    "id": Role(
        ("name", "city", "node", "stop", "location", "label", "customer", "customer id",
         "customer no", "stop id", "location id"),
        words=("id",),
        fillers=_PLACES,
    ),
    "x": Role(("xcoord", "x coordinate", "easting"), words=("x", "easting"), fillers=_OF_A_POINT),
    "y": Role(("ycoord", "y coordinate", "northing"), words=("y", "northing"), fillers=_OF_A_POINT),
    "z": Role(("zcoord", "z coordinate"), words=("z",), fillers=_OF_A_POINT),
    "lat": Role(("latitude",), words=("lat", "latitude"), fillers=_OF_A_POINT),
    "lon": Role(
        ("lng", "long", "longitude"), words=("lon", "lng", "long", "longitude"), fillers=_OF_A_POINT
    ),
    "from": Role(("origin", "source"), words=("from", "origin", "source"), fillers=_OF_AN_END),
    "to": Role(
        ("destination", "target"), words=("to", "destination", "target"), fillers=_OF_AN_END
    ),
    "distance": Role(("cost", "length", "km"), words=("distance", "dist"), fillers=_OF_A_ROAD),
    "duration": Role(
        ("time", "travel time", "minutes", "seconds", "hours", "duration s", "duration min",
         "duration h"),
        words=("duration", "time"),
        fillers=_OF_A_ROAD,
    ),
}  # fmt: skip

# A table's header must have one of these sets of columns.
PLANE = ("x", "y")
GLOBE = ("lat", "lon")
PAIRS = ("from", "to", "distance")
TIMES = ("from", "to", "duration")


def fits(sheet: Sheet) -> bool:
    """Return whether a sheet of a workbook has the header of a table, or the shape of a matrix."""
    header = find_header(sheet, COLUMNS, PLANE, GLOBE, PAIRS, TIMES)
    return header is not None or matrix_table.fits(sheet)


def read(sheet: Sheet, name: str) -> Cities:
    """Return the cities of a sheet."""
    table = find_table(sheet, COLUMNS, PLANE, GLOBE, PAIRS, TIMES)
    if table is None:
        return matrix_table.read(sheet, name)
    # What looks like a header may be the labels of a matrix, with cities called X and Y.
    header_row = sheet.lines.index(table.header.line)
    if matrix_table.is_labelled(sheet.rows[header_row:]):
        return matrix_table.read(sheet, name)
    for columns in (PAIRS, TIMES):
        if all(column in table for column in columns):
            return pairs(table, name, columns[-1])
    cities, _ = read_rows(lambda rows: points(rows, name), table)
    return cities


def has_coordinates(table: Table) -> bool:
    """Return whether a table has x and y, or lat and lon."""
    return any(set(axes) <= table.places.keys() for axes in (PLANE, GLOBE))


def points(table: Table, name: str, *used: str) -> Cities:
    """Return cities with coordinates. `used` names the columns that the caller reads itself."""
    axes = _axes(table)
    places = table.numbers(*axes)
    if axes == GLOBE:
        latitude, longitude = places.T
        _refuse_beyond(table, "latitude", latitude, 90)
        _refuse_beyond(table, "longitude", longitude, 360)
    elif len({distance_unit(table.heading(axis)) for axis in axes} - {None}) > 1:
        raise table.error("the coordinates are in different units; convert them to one")
    table.report_ignored("id", *axes, *(role for role in used if role not in COLUMNS))
    metric = "great-circle" if axes == GLOBE else "euclidean"
    return Cities(places, metric=metric, ids=row_ids(table), name=name)


def row_ids(table: Table) -> Sequence[Id]:
    """Return each row's id, or else its number, which a skipped row does not change."""
    if "id" in table:
        return ids(table.name_cells("id"), table.source)
    return (table.indices + 1).tolist() if len(table.skipped) else range(1, len(table) + 1)


def _axes(table: Table) -> tuple[str, ...]:
    """Return the columns of the coordinates. Of two kinds, the user must have named one."""
    plane = (*PLANE, "z") if "z" in table else PLANE
    if not all(axis in table for axis in GLOBE):
        return plane
    if not all(axis in table for axis in PLANE):
        return GLOBE
    named_by_option = set(told_columns(table.sheet.options))
    named_by_mapping = set(table.mapping.columns if table.mapping else ())
    for named in (named_by_option, named_by_mapping):
        if not named.isdisjoint(PLANE + GLOBE):
            return plane if named.isdisjoint(GLOBE) else GLOBE
    advice = "choose with --columns x=x or --columns lat=lat"
    raise table.error(f"there are both x, y and lat, lon; {advice}")


def _refuse_beyond(table: Table, name: str, degrees: np.ndarray, limit: float) -> None:
    table.refuse(
        np.abs(degrees) > limit,
        f"{name} is out of range",
        lambda row: f"{name} {degrees[row]:g} is out of range",
    )


def pairs(table: Table, name: str, column: str) -> Cities:
    """Return cities with a list of distances. A pair given one way costs the same both ways.

    There is no road for a pair that is left out, or whose distance is blank or infinite.
    """
    cities, _ = read_rows(lambda rows: _pairs(rows, name, column), table)
    return cities


def _pairs(table: Table, name: str, column: str) -> Cities:
    starts = table.names("from", may_be_na=True)
    stops = table.names("to", may_be_na=True)
    is_road = np.array([not matrix_table.is_no_road(text) for text in table.texts(column)])
    lengths = np.full(len(table), np.inf)
    if is_road.any():
        lengths[is_road] = table.select(is_road).numbers(column)[:, 0]
    named = dict.fromkeys(city for pair in zip(starts, stops, strict=True) for city in pair)
    if len(named) > MAX_MATRIX:
        raise InputError(f"a matrix is limited to {MAX_MATRIX:,} cities", table.source)

    labels = ids([Cell(table.header.line, "id", city) for city in named], table.source)
    position = {city: index for index, city in enumerate(named)}
    origins = np.array([position[city] for city in starts])
    targets = np.array([position[city] for city in stops])

    # The first row of each pair sets its distance, and any other row must agree.
    _, first_rows = np.unique(origins * len(named) + targets, return_index=True)
    matrix = np.full((len(labels), len(labels)), np.nan)
    matrix[origins[first_rows], targets[first_rows]] = lengths[first_rows]
    table.refuse(
        matrix[origins, targets] != lengths,
        "a second distance for one pair",
        lambda row: f"a second distance from {starts[row]} to {stops[row]}",
    )
    matrix = _with_return_trips(matrix, labels, table)
    table.report_ignored("from", "to", column)
    return Cities(matrix=matrix, ids=labels, name=name)


def _with_return_trips(matrix: np.ndarray, labels: Sequence[Id], table: Table) -> np.ndarray:
    """Return the matrix with each NaN taken from the opposite direction. Warn if any remain."""
    matrix = np.where(np.isnan(matrix), matrix.T, matrix)
    np.fill_diagonal(matrix, 0)
    if np.isnan(matrix).any():
        one, other = np.argwhere(np.isnan(matrix))[0]
        note = "%s: pairs that are not listed, such as %s and %s, have no road"
        log.warning(note, table.source, labels[one], labels[other])
    return matrix
