"""The cells of a workbook, as text."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any

from stowline.core.errors import InputError
from stowline.io.cells import UNCALCULATED, Merged, MergedNumber, TypedDate, TypedNumber, cell_text
from stowline.io.files import check_size
from stowline.io.formulas import uncalculated

_ZIP_SIGNATURE = b"PK\x03\x04"
_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
_Range = tuple[tuple[int, int], tuple[int, int]]  # the first and the last cell, as row and column
_LAST_ROUNDED = datetime(9999, 12, 31)


def is_workbook(data: bytes) -> bool:
    """Return whether a file's content begins as a workbook does."""
    return data.startswith((_ZIP_SIGNATURE, _XLS_SIGNATURE))


class Workbook:
    """An open workbook. `names` lists its worksheets, and `visible` those that are not hidden."""

    def __init__(self, data: bytes, path: Path):
        from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

        self.path = path
        self._data = data
        with self._reading():
            if data.startswith(_ZIP_SIGNATURE):
                _check_archive(data, path)
            self._book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [
            sheet for sheet in self._book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet
        ]
        self.names = [sheet.name for sheet in sheets]
        self.visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]

    def find(self, name: str) -> str | None:
        """Return the sheet with that name, in any letter case."""
        wanted = name.strip().casefold()
        return next((own for own in self.names if own.strip().casefold() == wanted), None)

    def records(self, name: str) -> tuple[list[tuple[str, ...]], bool]:
        """Return the cells of every row of a sheet, from its row 1, and whether any are merged."""
        from python_calamine import MergedCellsNotSupported

        merged: list[_Range] = []
        with self._reading():
            sheet = self._book.get_sheet_by_name(name, load_merged_cells=True)
            rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            with suppress(MergedCellsNotSupported):
                merged = sheet.merged_cell_ranges
            formulas = uncalculated(self._data, name)
        columns = [_column_texts(column) for column in zip(*rows, strict=True)]
        grid = [list(cells) for cells in zip(*columns, strict=True)]
        for row, column in formulas:
            grid += [[] for _ in range(row + 1 - len(grid))]
            grid[row] += [""] * (column + 1 - len(grid[row]))
            grid[row][column] = UNCALCULATED
        width = max(map(len, grid), default=0)
        for cells in grid:
            cells += [""] * (width - len(cells))
        for cell_range in merged:
            _mark_merged(grid, cell_range)
        return list(map(tuple, grid)), bool(merged)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        from python_calamine import CalamineError, PasswordError

        try:
            yield
        except InputError:
            raise
        except PasswordError:
            raise InputError("this workbook has a password; save it without", self.path) from None
        except (
            CalamineError,
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            KeyError,
            OSError,
            OverflowError,
            RuntimeError,
            SyntaxError,  # of the XML
            ValueError,
        ) as error:
            cause = f"not a text file, and it cannot be read as a workbook: {error}"
            raise InputError(cause, self.path) from None


def _check_archive(data: bytes, path: Path) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_size(sum(member.file_size for member in archive.infolist()), path)
        if damaged := archive.testzip():
            raise zipfile.BadZipFile(f"{damaged} is damaged")


def _mark_merged(grid: list[list[str]], cell_range: _Range) -> None:
    """Repeat a merged cell's text in the rows below it, and mark the cells that it covers."""
    (top, left), (bottom, right) = cell_range
    if top >= len(grid) or left >= len(grid[top]) or not grid[top][left]:
        return
    text = grid[top][left]
    if not isinstance(text, TypedDate):
        text = MergedNumber(text) if isinstance(text, TypedNumber) else Merged(text)
    # Rows that hold nothing of their own only make the first one taller.
    for cells in filter(any, grid[top + 1 : bottom + 1]):
        cells[left] = text
    for cells in grid[top : bottom + 1]:
        for column in range(left + 1, min(right + 1, len(cells))):
            cells[column] = Merged()


def _column_texts(values: tuple[Any, ...]) -> list[str]:
    """Return a column's texts. Among times, a bare date is the way that midnight is stored."""
    if any(isinstance(value, datetime) for value in values):
        return [_text(datetime.combine(v, time()) if type(v) is date else v) for v in values]
    return list(map(_text, values))


def _text(value: Any) -> str:
    """Return a cell's text. Times are stored as fractions of a day, so they need rounding."""
    if isinstance(value, str | float | int):
        return cell_text(value)
    if isinstance(value, datetime):
        rounded = min(value, _LAST_ROUNDED) + timedelta(seconds=0.5)
        return TypedDate(rounded.isoformat(" ", "seconds"))
    if isinstance(value, date):
        return TypedDate(value.isoformat())
    if isinstance(value, time):
        return _clock(datetime.combine(date.min, value) - datetime.min)
    if isinstance(value, timedelta):
        return _clock(value)
    return value.value  # an error, such as #REF!


def _clock(span: timedelta) -> str:
    minutes, seconds = divmod(round(abs(span.total_seconds())), 60)
    hours, minutes = divmod(minutes, 60)
    sign = "-" if span < timedelta(0) else ""
    return f"{sign}{hours:02}:{minutes:02}:{seconds:02}"
