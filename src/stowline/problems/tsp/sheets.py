"""Cities from tables: coordinates, a list of distances, or a square matrix."""

import math
from collections.abc import Sequence

import numpy as np

from stowline.core.errors import InputError
from stowline.io.headers import HEADER_WITHIN, find_header
from stowline.io.tables import Cell, Row, Sheet, Table, find_table, ids, read_rows, to_number
from stowline.problems.tsp.instance import MAX_MATRIX, Cities, Id

COLUMNS = {
    "id": (
        "name",
        "city",
        "node",
        "stop",
        "location",
        "label",
        "customer",
        "customer id",
        "customer no",
        "stop id",
        "location id",
    ),
    "x": ("xcoord", "x coordinate", "easting"),
    "y": ("ycoord", "y coordinate", "northing"),
    "z": ("zcoord", "z coordinate"),
    "lat": ("latitude",),
    "lon": ("lng", "long", "longitude"),
    "from": ("origin", "source"),
    "to": ("destination", "target"),
    "distance": ("cost", "length", "km"),
    "duration": (
        "time",
        "travel time",
        "minutes",
        "seconds",
        "hours",
        "duration s",
        "duration min",
        "duration h",
    ),
}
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
    """Return cities with a list of distances. A pair given one way costs the same both ways."""
    cities, _ = read_rows(lambda rows: _pairs(rows, name, column), table)
    return cities


def _pairs(table: Table, name: str, column: str) -> Cities:
    starts = table.names("from", may_be_na=True)
    stops = table.names("to", may_be_na=True)
    lengths = table.numbers(column)[:, 0]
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
        cause = f"there is no distance between {labels[one]} and {labels[other]}"
        raise InputError(cause, table.source)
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
    return _matrix(sheet, *found, name)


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
    if len(top) > len(below) and _is_number(top[0]) and _has_diagonal(rows):
        return False
    if not top[0] and _has_diagonal(rows) and all(map(_is_number, top[1:])):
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


def _matrix(sheet: Sheet, rows: list[Row], labels: Row | None, name: str) -> Cities:
    size = len(rows)
    if size > MAX_MATRIX:
        raise InputError(f"a matrix is limited to {MAX_MATRIX:,} cities", sheet.source)
    cells = []
    for diagonal, (line, written) in enumerate(rows):
        if any(written[size:]):
            raise InputError(f"this row has more than {size} distances", sheet.source, line)
        texts = [*written[:size], *[""] * (size - len(written))]
        texts[diagonal] = "0"
        cells += [Cell(line, "a distance", text) for text in texts]
    names: Sequence[Id] = range(1, size + 1)
    if labels:
        names = [*ids([Cell(labels.line, "label", text) for text in labels.cells], sheet.source)]
    return Cities(matrix=sheet.numbers(cells).reshape(size, size), ids=names, name=name)
