"""Rows of cells before any header is known, and the numbers in them."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from stowline.core.errors import InputError
from stowline.io.bad_rows import BadRows, Fault
from stowline.io.cells import Cell, TypedNumber, cell_text, is_blank, to_number
from stowline.io.joins import Record, with_joined
from stowline.io.mappings import mapping_of
from stowline.io.options import TableOptions, told_columns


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
        delimiter = _delimiter(text)
        if delimiter == " ":
            text = text.replace("\t", " ")
        return cls(source, _split(text, delimiter, source), options, delimiter)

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
        values = self.values([cell.text for cell in cells], [cell.line for cell in cells])
        if faulty := np.flatnonzero(~np.isfinite(values)).tolist():
            raise BadRows(self.no_number(cells[index]) for index in faulty)
        return values

    def optional_numbers(self, cells: Sequence[Cell]) -> np.ndarray:
        """Return numbers as `numbers` does, with NaN where a cell is blank."""
        values = np.full(len(cells), np.nan)
        given = [index for index, cell in enumerate(cells) if not is_blank(cell.text)]
        values[given] = self.numbers([cells[index] for index in given])
        return values

    def values(self, texts: Sequence[str], lines: Sequence[int] | np.ndarray) -> np.ndarray:
        """Return the texts as numbers with one decimal mark, and NaN for those that are none."""
        written = dict.fromkeys(text for text in texts if not isinstance(text, TypedNumber))
        mark = self.options.decimal or _settled_mark(written)
        if mark is None:
            doubtful = next((text for text in written if _marks(text)), None)
            mark = self._assumed_mark(doubtful, lines[texts.index(doubtful)]) if doubtful else "."
        known = {text: to_number(text, mark) for text in written}
        return np.array(
            [float(text) if isinstance(text, TypedNumber) else known[text] for text in texts], float
        )

    def no_number(self, cell: Cell) -> Fault:
        """Return the fault of a cell that should hold a number."""
        if not cell.text:
            cause = f"{cell.column} is empty"
            return Fault(self.source, cell.line, cause, cause)
        message = f"{cell.column} is {cell.text!r}, which is not a finite number"
        return Fault(self.source, cell.line, f"{cell.column} is not a number", message, cell.text)

    def _given_headers(self) -> list[str]:
        """Return the headers that `--columns` and the mapping name."""
        told = list(told_columns(self.options).values())
        mapped = self.mapping.columns.values() if self.mapping else ()
        return told + [name for names in mapped for name in names]

    def _assumed_mark(self, doubtful: str, line: int) -> str:
        """Return the mark that the rest of the sheet or its delimiter suggests, or else ask."""
        if len(self._settled_marks) == 1:
            return next(iter(self._settled_marks))
        mark = "." if "." in doubtful else ","
        # Semicolons go with decimal commas, and everything else with decimal points.
        if (mark == ",") == (self.delimiter == ";"):
            return mark
        cause = f"in {doubtful!r}, '{mark}' may mark decimals or thousands"
        raise InputError(f"{cause}; settle it with --decimal . or --decimal ,", self.source, line)

    @cached_property
    def _settled_marks(self) -> set[str]:
        texts = {
            text for cells in self.records for text in cells if not isinstance(text, TypedNumber)
        }
        return {marks[0] for marks in map(_marks, texts) if len(marks) == 1}


def _settled_mark(texts: Iterable[str]) -> str | None:
    """Return the decimal mark of the first number that can be read in only one way."""
    return next((marks[0] for marks in map(_marks, texts) if len(marks) == 1), None)


def _marks(text: str) -> list[str]:
    """Return the decimal marks with which a text that holds a point or a comma is a number."""
    if "." not in text and "," not in text:
        return []
    return [mark for mark in ".," if not math.isnan(to_number(text, mark))]


def _split(text: str, delimiter: str, source: str | Path) -> Iterable[tuple[int, Record]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if cells and cells[0].lower() != "sep=":
                yield line, tuple(map(str.strip, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{error}; is a quote left open?", source, line) from None


def _delimiter(text: str) -> str:
    """Return the mark that splits the most lines alike. Commas come last: they may be decimal."""
    lines = [line for line in text[:200_000].split("\n")[:200] if line.strip()]
    if lines and (told := re.match(r'"?sep=(.)', lines[0], re.IGNORECASE)):
        return told[1]

    def alike(mark: str) -> int:
        unquoted = (re.sub(r'"[^"]*"', "", line).strip(" ") for line in lines)
        counts = Counter(line.count(mark) for line in unquoted if mark in line)
        return max(counts.values(), default=0)

    best = max(";\t|,", key=alike)
    return best if any(best in line for line in lines[len(lines) // 2 :]) else " "
