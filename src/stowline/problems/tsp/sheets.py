"""Cities from tables: coordinates, a list of distances, or a square matrix."""

import math
from collections.abc import Sequence

import numpy as np

from stowline.core.errors import InputError
from stowline.io.headers import HEADER_WITHIN
from stowline.io.tables import Cell, Row, Sheet, Table, find_table, ids, to_number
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


def read(sheet: Sheet, name: str) -> Cities:
    table = find_table(sheet, COLUMNS, PLANE, GLOBE, PAIRS, TIMES)
    # A matrix may well have cities called X and Y.
    if table is None or _is_labelled(sheet.rows[sheet.rows.index(table.header) :]):
        return _square(sheet, name)
    for columns in (PAIRS, TIMES):
        if all(column in table for column in columns):
            return pairs(table, name, columns[-1])
    return points(table, name)


def points(table: Table, name: str, *used: str) -> Cities:
    """`used` names the columns that the caller reads itself."""
    source = table.sheet.source
    on_globe = all(column in table for column in GLOBE)
    if on_globe and all(column in table for column in PLANE):
        mapped = (table.sheet.options.columns or "").replace(" ", "")
        if not any(f"{column}=" in mapped for column in PLANE + GLOBE):
            cause = (
                "there are both x, y and lat, lon; choose with --columns x=x or --columns lat=lat"
            )
            raise InputError(cause, source, table.header.line)
        on_globe = any(f"{column}=" in mapped for column in GLOBE)
    axes = GLOBE if on_globe else (*PLANE, "z") if "z" in table else PLANE
    places = table.numbers(*axes)
    if on_globe:
        for at, axis in np.argwhere(np.abs(places) > (90, 360)):
            cause = f"{('latitude', 'longitude')[axis]} {places[at, axis]:g} is out of range"
            raise InputError(cause, source, table.rows[at].line)
    labels = ids(table.cells("id"), source) if "id" in table else range(1, len(places) + 1)
    table.report_ignored("id", *axes, *(it for it in used if it not in COLUMNS))
    return Cities(places, metric="great-circle" if on_globe else "euclidean", ids=labels, name=name)


def pairs(table: Table, name: str, column: str) -> Cities:
    """A pair that is given in one direction only costs the same in both."""
    source, starts, stops = table.sheet.source, table.cells("from"), table.cells("to")
    named = {cell.text: cell for pair in zip(starts, stops, strict=True) for cell in pair}
    labels, position = (
        ids(list(named.values()), source),
        {text: at for at, text in enumerate(named)},
    )
    if len(labels) > MAX_MATRIX:
        raise InputError(f"a matrix is limited to {MAX_MATRIX:,} cities", source)
    matrix = np.full((len(labels), len(labels)), np.nan)
    for start, stop, length in zip(starts, stops, table.numbers(column)[:, 0], strict=True):
        pair = position[start.text], position[stop.text]
        if not (math.isnan(matrix[pair]) or matrix[pair] == length):
            raise InputError(
                f"a second distance from {start.text} to {stop.text}", source, start.line
            )
        matrix[pair] = length
    matrix = np.where(np.isnan(matrix), matrix.T, matrix)
    np.fill_diagonal(matrix, 0)
    for i, j in np.argwhere(np.isnan(matrix)):
        raise InputError(f"there is no distance between {labels[i]} and {labels[j]}", source)
    table.report_ignored("from", "to", column)
    return Cities(matrix=matrix, ids=labels, name=name)


def _square(sheet: Sheet, name: str) -> Cities:
    """A matrix with labels above and beside it, only above it, or nowhere; titles come before."""
    rows = _without_empty_columns(sheet.rows)
    for at in range(min(HEADER_WITHIN, len(rows))):
        top, below = rows[at], rows[at + 1 :]
        if _is_labelled(rows[at:]):
            beside = {row.cells[0].casefold(): row for row in below}
            ordered = [beside[label.casefold()] for label in top.cells[-len(below) :]]
            labels = Row(top.line, [row.cells[0] for row in ordered])
            return _matrix(sheet, [Row(line, cells[1:]) for line, cells in ordered], labels, name)
        if len(top.cells) == len(below) > 1 and all(top.cells) and _has_diagonal(below):
            return _matrix(sheet, below, top, name)
        if len(top.cells) == len(below) + 1 and _has_diagonal(rows[at:]):
            return _matrix(sheet, rows[at:], None, name)
        if all(map(_is_number, filter(None, top.cells))) and len(top.cells) > 1:
            break
    raise InputError(
        "expected a header with x and y, with lat and lon, or with from, to and distance; or a "
        "square matrix, with the same labels above and beside it or one value along its diagonal. "
        "Name other headers with --columns",
        sheet.source,
        rows[0].line if rows else None,
    )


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
    for at, (line, texts) in enumerate(rows):
        if any(texts[size:]):
            raise InputError(f"this row has more than {size} distances", sheet.source, line)
        texts = [*texts[:size], *[""] * (size - len(texts))]
        texts[at] = "0"
        cells += [Cell(line, "a distance", text) for text in texts]
    names: Sequence[Id] = range(1, size + 1)
    if labels:
        names = [*ids([Cell(labels.line, "label", text) for text in labels.cells], sheet.source)]
    return Cities(matrix=sheet.numbers(cells).reshape(size, size), ids=names, name=name)
