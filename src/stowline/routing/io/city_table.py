"""Cities from tables: coordinates, a list of distances, or a square matrix."""

import logging
import math
import re
from collections.abc import Sequence

import numpy as np

from stowline.core.errors import InputError
from stowline.io.cells import HEADER_WITHIN
from stowline.io.headers import find_header
from stowline.io.roles import Role
from stowline.io.tables import (
    Cell,
    Row,
    Sheet,
    Table,
    find_table,
    ids,
    is_blank,
    read_rows,
    to_number,
)
from stowline.io.totals import is_total
from stowline.io.units import distance_unit
from stowline.routing.cities import MAX_MATRIX, Cities, Id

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
_INFINITY = re.compile(r"\+?(inf|infinity|∞)", re.IGNORECASE)
PLANE, GLOBE = ("x", "y"), ("lat", "lon")
PAIRS, TIMES = ("from", "to", "distance"), ("from", "to", "duration")


def fits(sheet: Sheet) -> bool:
    """Return whether a sheet of a workbook has the header of a table, or the shape of a matrix."""
    return bool(find_header(sheet, COLUMNS, PLANE, GLOBE, PAIRS, TIMES) or _matrix_rows(sheet))


def read(sheet: Sheet, name: str) -> Cities:
    """Return the cities of a sheet."""
    table = find_table(sheet, COLUMNS, PLANE, GLOBE, PAIRS, TIMES)
    # A matrix may well have cities called X and Y.
    if table is None or _is_labelled(sheet.rows[sheet.lines.index(table.header.line) :]):
        return _square(sheet, name)
    for columns in (PAIRS, TIMES):
        if all(column in table for column in columns):
            return pairs(table, name, columns[-1])
    cities, _ = read_rows(lambda rows: points(rows, name), table)
    return cities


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
    pairs = (table.sheet.options.columns or "").split(",")
    told = {pair.partition("=")[0].strip() for pair in pairs}
    for named in (told, set(table.mapping.columns if table.mapping else ())):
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
    is_road = np.array([not _is_no_road(text) for text in table.texts(column)])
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
    _, first_rows = np.unique(origins * len(named) + targets, return_index=True)
    matrix = np.full((len(labels), len(labels)), np.nan)
    matrix[origins[first_rows], targets[first_rows]] = lengths[first_rows]
    table.refuse(
        matrix[origins, targets] != lengths,
        "a second distance for one pair",
        lambda row: f"a second distance from {starts[row]} to {stops[row]}",
    )
    matrix = np.where(np.isnan(matrix), matrix.T, matrix)
    np.fill_diagonal(matrix, 0)
    if np.isnan(matrix).any():
        one, other = np.argwhere(np.isnan(matrix))[0]
        note = "%s: pairs that are not listed, such as %s and %s, have no road"
        log.warning(note, table.source, labels[one], labels[other])
    table.report_ignored("from", "to", column)
    return Cities(matrix=matrix, ids=labels, name=name)


def _square(sheet: Sheet, name: str) -> Cities:
    found = _matrix_rows(sheet)
    if found is None:
        raise sheet.error(
            "expected a header with x and y, with lat and lon, or with from, to and distance; or a "
            "square matrix, with the same labels above and beside it or one value along its "
            "diagonal. Name other headers with --columns or --mapping"
        )
    rows, labels = found
    if labels and is_total(labels.cells[-1]) and not sheet.options.keep_totals:
        cause = "this row and its column look like totals; remove them, or add --keep-totals"
        raise InputError(cause, sheet.source, rows[-1].line)
    return _matrix(sheet, rows, labels, name)


def _matrix_rows(sheet: Sheet) -> tuple[list[Row], Row | None] | None:
    """Return a matrix's rows and any labels, which stand above it and perhaps beside it."""
    rows = _without_empty_columns(sheet.rows)
    for start, top in enumerate(rows[:HEADER_WITHIN]):
        below = rows[start + 1 :]
        if _is_labelled(rows[start:]):
            beside = {row.cells[0].casefold(): row for row in below}
            ordered = [beside[label.casefold()] for label in top.cells[-len(below) :]]
            labels = Row(top.line, tuple(row.cells[0] for row in ordered))
            return [Row(line, cells[1:]) for line, cells in ordered], labels
        if len(top.cells) == len(below) > 1 and all(top.cells) and _has_diagonal(below):
            return below, top
        if len(top.cells) == len(below) + 1 and _has_diagonal(rows[start:]):
            return rows[start:], None
        if all(map(_is_number, filter(None, top.cells))) and len(top.cells) > 1:
            break
    return None


def _without_empty_columns(rows: list[Row]) -> list[Row]:
    width = max((len(row.cells) for row in rows), default=0)
    used = [at for at in range(width) if any(at < len(cells) and cells[at] for _, cells in rows)]
    return [Row(line, cells[used[0] : used[-1] + 1]) for line, cells in rows]


def _is_labelled(rows: list[Row]) -> bool:
    """Whether the first row and the first column name the same cities."""
    top, below = rows[0].cells, rows[1:]
    if not below or len(top) - len(below) not in (0, 1) or len(below[0].cells) <= len(below):
        return False
    # A symmetric matrix without labels also has its first row as its first column.
    if len(top) > len(below) and top[0] and _is_distance(top[0]) and _has_diagonal(rows):
        return False
    if not top[0] and _has_diagonal(rows) and all(map(_is_distance, top[1:])):
        return False
    above = sorted(label.casefold() for label in top[-len(below) :])
    return above == sorted(row.cells[0].casefold() for row in below)


def _has_diagonal(rows: list[Row]) -> bool:
    """Whether the diagonal holds one value, such as 0, 9999 or nothing, which a list would not."""
    diagonal = {cells[at] if at < len(cells) else "" for at, (_, cells) in enumerate(rows)}
    values = {to_number(text.replace(",", ".")) if _is_number(text) else text for text in diagonal}
    return len(values) == 1 and (len(rows) > 1 or values == {0})


def _is_number(text: str) -> bool:
    return not (math.isnan(to_number(text)) and math.isnan(to_number(text, ",")))


def _is_no_road(text: str) -> bool:
    return is_blank(text) or bool(_INFINITY.fullmatch(text))


def _is_distance(text: str) -> bool:
    return _is_number(text) or _is_no_road(text)


def _matrix(sheet: Sheet, rows: list[Row], labels: Row | None, name: str) -> Cities:
    size = len(rows)
    if size > MAX_MATRIX:
        raise InputError(f"a matrix is limited to {MAX_MATRIX:,} cities", sheet.source)
    cells = []
    for diagonal, (line, written) in enumerate(rows):
        if any(written[size:]):
            raise InputError(f"this row has more than {size} distances", sheet.source, line)
        # A row that is cut short may have lost distances, unlike one with empty cells.
        if len(written) < size - (diagonal == size - 1):
            cause = f"this row has {len(written)} distances instead of {size}"
            raise InputError(cause, sheet.source, line)
        texts = list(written[:size])
        texts[diagonal : diagonal + 1] = ["0"]
        cells += [Cell(line, "a distance", text) for text in texts]
    names: Sequence[Id] = range(1, size + 1)
    if labels:
        names = [*ids([Cell(labels.line, "label", text) for text in labels.cells], sheet.source)]
    return Cities(matrix=_distances(sheet, cells, size), ids=names, name=name)


def _distances(sheet: Sheet, cells: list[Cell], size: int) -> np.ndarray:
    """Return the matrix of the cells. A triangle whose other half is empty holds both ways."""
    no_road = {text for text in {cell.text for cell in cells} if _is_no_road(text)}
    is_road = np.array([cell.text not in no_road for cell in cells])
    matrix = np.full((size, size), np.inf)
    matrix[is_road.reshape(size, size)] = sheet.numbers(
        [cell for cell in cells if cell.text not in no_road]
    )
    is_empty = np.array([not cell.text for cell in cells]).reshape(size, size)
    lower = np.tri(size, k=-1, dtype=bool)
    if size > 2 and (np.array_equal(is_empty, lower) or np.array_equal(is_empty, lower.T)):
        return np.minimum(matrix, matrix.T)
    if is_empty.any():
        line = cells[int(is_empty.argmax())].line
        log.warning("%s, line %d: an empty cell means that there is no road", sheet.source, line)
    return matrix
