"""Cities from a square matrix in a sheet.

The labels may stand above the matrix and beside it, only above it, or nowhere. Without labels
beside it, a matrix is told from a list of points by the one value along its diagonal.
"""

import logging
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stowline.core.errors import InputError
from stowline.io.cells import HEADER_WITHIN, is_number
from stowline.io.tables import (
    Cell,
    Row,
    Sheet,
    ids,
    is_blank,
    to_number,
)
from stowline.io.totals import is_total
from stowline.routing.cities import MAX_MATRIX, Cities, Id

log = logging.getLogger("stowline")

_INFINITY = re.compile(r"\+?(inf|infinity|∞)", re.IGNORECASE)


class _Square(NamedTuple):
    """A matrix as it was found in a sheet."""

    rows: list[Row]  # They hold only distances, and are in the order of the columns.
    labels: Row | None


def fits(sheet: Sheet) -> bool:
    """Return whether a sheet has the shape of a matrix."""
    return _find_square(sheet) is not None


def read(sheet: Sheet, name: str) -> Cities:
    """Return the cities of a sheet that has no other form, and so must hold a matrix."""
    found = _find_square(sheet)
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


def _find_square(sheet: Sheet) -> _Square | None:
    """Return the sheet's matrix, which may stand below a few lines of titles."""
    rows = _without_empty_columns(sheet.rows)
    for start, top in enumerate(rows[:HEADER_WITHIN]):
        below = rows[start + 1 :]
        if is_labelled(rows[start:]):
            return _in_column_order(top, below)
        width = len(top.cells)
        if width == len(below) > 1 and all(top.cells) and _has_diagonal(below):
            return _Square(below, labels=top)
        if width == len(below) + 1 and _has_diagonal(rows[start:]):
            return _Square(rows[start:], labels=None)
        if width > 1 and all(is_number(text) for text in top.cells if text):
            break  # A row of numbers is no title, so the matrix cannot begin below it.
    return None


def _in_column_order(top: Row, below: list[Row]) -> _Square:
    """Return a matrix with labels on both sides, with its rows sorted as its columns are."""
    row_with_label = {row.cells[0].casefold(): row for row in below}
    ordered = [row_with_label[label.casefold()] for label in top.cells[-len(below) :]]
    labels = Row(top.line, tuple(row.cells[0] for row in ordered))
    return _Square([Row(row.line, row.cells[1:]) for row in ordered], labels)


def _without_empty_columns(rows: list[Row]) -> list[Row]:
    """Return the rows without the columns at either side that are empty throughout."""
    width = max((len(row.cells) for row in rows), default=0)
    used = [column for column in range(width) if any(_text(row, column) for row in rows)]
    return [Row(row.line, row.cells[used[0] : used[-1] + 1]) for row in rows]


def _text(row: Row, column: int) -> str:
    return row.cells[column] if column < len(row.cells) else ""


def is_labelled(rows: list[Row]) -> bool:
    """Return whether the first row and the first column name the same cities."""
    top = rows[0].cells
    below = rows[1:]
    size = len(below)
    # The first row may or may not have a cell in the corner, above the labels.
    if size == 0 or len(top) not in (size, size + 1) or len(below[0].cells) <= size:
        return False
    # A symmetric matrix without labels also has its first row as its first column.
    corner = top[0]
    if len(top) > size and corner and _is_distance(corner) and _has_diagonal(rows):
        return False
    if not corner and _has_diagonal(rows) and all(map(_is_distance, top[1:])):
        return False
    labels_above = sorted(label.casefold() for label in top[-size:])
    labels_beside = sorted(row.cells[0].casefold() for row in below)
    return labels_above == labels_beside


def _has_diagonal(rows: list[Row]) -> bool:
    """Return whether the diagonal holds one value, such as 0, 9999 or nothing."""
    diagonal = {_text(row, index) for index, row in enumerate(rows)}
    values = {to_number(text.replace(",", ".")) if is_number(text) else text for text in diagonal}
    return len(values) == 1 and (len(rows) > 1 or values == {0})


def is_no_road(text: str) -> bool:
    """Return whether a cell is blank or infinite, which means that there is no road."""
    return is_blank(text) or bool(_INFINITY.fullmatch(text))


def _is_distance(text: str) -> bool:
    return is_number(text) or is_no_road(text)


def _matrix(sheet: Sheet, rows: list[Row], labels: Row | None, name: str) -> Cities:
    size = len(rows)
    if size > MAX_MATRIX:
        raise InputError(f"a matrix is limited to {MAX_MATRIX:,} cities", sheet.source)
    cells = []
    for diagonal, (line, written) in enumerate(rows):
        if any(written[size:]):
            raise InputError(f"this row has more than {size} distances", sheet.source, line)
        # A row that is cut short may have lost distances, unlike one with empty cells.
        # The last row may lack only its diagonal.
        is_last = diagonal == size - 1
        if len(written) < (size - 1 if is_last else size):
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
    no_road = {text for text in {cell.text for cell in cells} if is_no_road(text)}
    is_road = np.array([cell.text not in no_road for cell in cells])
    matrix = np.full((size, size), np.inf)
    matrix[is_road.reshape(size, size)] = sheet.numbers(
        [cell for cell in cells if cell.text not in no_road]
    )
    is_empty = np.array([not cell.text for cell in cells]).reshape(size, size)
    lower = np.tri(size, k=-1, dtype=bool)
    is_triangle = np.array_equal(is_empty, lower) or np.array_equal(is_empty, lower.T)
    if size > 2 and is_triangle:
        return np.minimum(matrix, matrix.T)
    if is_empty.any():
        line = cells[int(is_empty.argmax())].line
        log.warning("%s, line %d: an empty cell means that there is no road", sheet.source, line)
    return matrix
