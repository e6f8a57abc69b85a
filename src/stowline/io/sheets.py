"""Rows of cells before any header is known, and the numbers in them."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from stowline.core.errors import InputError
from stowline.io.bad_rows import BadRows, Fault
from stowline.io.cells import (
    Cell,
    Record,
    TypedNumber,
    cell_text,
    is_blank,
    to_number,
    to_number_with_either_mark,
)
from stowline.io.decimals import certain_marks, decimal_mark, marks_of
from stowline.io.joins import with_joined
from stowline.io.mappings import mapping_of
from stowline.io.options import TableOptions, told_columns
from stowline.io.splitting import delimiter_of, split


class Row(NamedTuple):
    """The cells of a row, and the line of the file that it begins on."""

    line: int
    cells: Record


class _FrameName(str):
    """Data frames share one name. Each has its own copy, whose identity tells them apart."""

    __slots__ = ()


class Sheet:
    """The rows of a file that are not empty: `records` has their cells, and `lines` their lines."""

    def __init__(
        self,
        source: str | Path,
        rows: Iterable[tuple[int, Record]],
        options: TableOptions,
        delimiter: str = ",",
    ):
        self.source = source
        self.options = options
        self.delimiter = delimiter
        self.mapping = mapping_of(options.mapping)
        self.ends_with_break = True
        self.has_merged_cells = False
        self.lines: list[int] = []
        self.records: list[Record] = []
        for line, cells in rows:
            if any(cells):
                self.lines.append(line)
                self.records.append(cells)
        self.joined: set[str] = set()  # It holds the headers that are read as part of another.
        for name in self._given_headers():
            self.records, parts = with_joined(self.records, name)
            self.joined.update(parts)

    @classmethod
    def from_text(cls, text: str, source: str | Path, options: TableOptions) -> "Sheet":
        """Split text at the delimiter that it uses."""
        # An accent may be stored apart from its letter, which must not make two ids of one.
        text = unicodedata.normalize("NFC", text)
        delimiter = delimiter_of(text)
        if delimiter == " ":
            text = text.replace("\t", " ")
        sheet = cls(source, split(text, delimiter, source), options, delimiter)
        sheet.ends_with_break = text.rstrip(" ").endswith("\n")
        return sheet

    @classmethod
    def from_frame(cls, frame: Any, options: TableOptions) -> "Sheet":
        """Take the cells of a pandas or Polars data frame. Its header counts as line 1."""
        columns = [[str(name), *map(cell_text, frame[name])] for name in frame.columns]
        rows = enumerate(zip(*columns, strict=True), 1)
        return cls(_FrameName("the data frame"), rows, options)

    @cached_property
    def rows(self) -> list[Row]:
        """The rows, each with its line."""
        return list(map(Row, self.lines, self.records))

    def error(self, cause: str) -> InputError:
        """Return an error at the sheet's first line."""
        return InputError(cause, self.source, self.lines[0] if self.lines else None)

    def numbers(self, cells: Sequence[Cell]) -> np.ndarray:
        """Return finite numbers, all read with the same decimal mark."""
        texts = [cell.text for cell in cells]
        name = cells[0].column if cells else ""
        values = self.values(texts, self.decimal_mark(texts, [cell.line for cell in cells], name))
        if faulty := np.flatnonzero(~np.isfinite(values)).tolist():
            raise BadRows(self.no_number(cells[index]) for index in faulty)
        return values

    def optional_numbers(self, cells: Sequence[Cell]) -> np.ndarray:
        """Return numbers as `numbers` does, with NaN where a cell is blank."""
        values = np.full(len(cells), np.nan)
        given = [index for index, cell in enumerate(cells) if not is_blank(cell.text)]
        values[given] = self.numbers([cells[index] for index in given])
        return values

    def decimal_mark(
        self, texts: Sequence[str], lines: Sequence[int] | np.ndarray, name: str
    ) -> str:
        """Return the decimal mark of the column with that `name`, or ask if it could be either."""
        written = dict.fromkeys(text for text in texts if not isinstance(text, TypedNumber))
        mark = self.options.decimal or decimal_mark(
            written, name, self.delimiter, self._certain_marks
        )
        if mark:
            return mark
        doubtful = next(filter(marks_of, written))
        cause = (
            f"in {doubtful!r}, '{'.' if '.' in doubtful else ','}' may mark decimals or thousands"
        )
        advice = "settle it with --decimal . or --decimal ,"
        raise InputError(f"{cause}; {advice}", self.source, int(lines[texts.index(doubtful)]))

    def values(self, texts: Sequence[str], mark: str) -> np.ndarray:
        """Return the texts as numbers with that decimal mark, and NaN for those that are none."""
        known = {text: to_number(text, mark) for text in set(texts)}
        return np.array(
            [float(text) if isinstance(text, TypedNumber) else known[text] for text in texts], float
        )

    def no_number(self, cell: Cell) -> Fault:
        """Return the fault of a cell that should hold a number."""
        if not cell.text:
            cause = f"{cell.column} is empty"
            return Fault(self.source, cell.line, cause, cause)
        if np.isfinite(to_number_with_either_mark(cell.text)):
            why = "has another decimal mark than its column; correct it, or give --decimal"
            return Fault.of_cell(self.source, cell, why)
        message = f"{cell.column} is {cell.text!r}, which is not a finite number"
        return Fault(self.source, cell.line, f"{cell.column} is not a number", message, cell.text)

    def _given_headers(self) -> list[str]:
        """Return the headers that `--columns` and the mapping name."""
        told = list(told_columns(self.options).values())
        mapped = self.mapping.columns.values() if self.mapping else ()
        return told + [name for names in mapped for name in names]

    def _certain_marks(self) -> set[str]:
        texts = {
            text for cells in self.records for text in cells if not isinstance(text, TypedNumber)
        }
        return set(certain_marks(texts))
