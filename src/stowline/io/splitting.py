"""Splitting CSV text into rows, without losing any to a stray quote."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from stowline.core.errors import InputError
from stowline.io.cells import Record
from stowline.io.files import has_escapes, unescaped

_FIGURES = re.compile(r"[-+]?\d[\d.,:/ T-]*")  # a number, a date or a time
_ADVICE = 'close it, or remove it; inside quotes, write a quote as ""'


def delimiter_of(text: str) -> str:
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


def split(text: str, delimiter: str, source: str | Path) -> Iterator[tuple[int, Record]]:
    """Yield the cells of each row, with the line that it begins on."""
    # Only an open quote can take the empty line that is added here into its row.
    lines = [*io.StringIO(text), "\n"]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    is_escaped = has_escapes(text)
    line = 1
    try:
        for cells in reader:
            if reader.line_num == len(lines) and cells:
                raise InputError(f"a quote in this row is never closed; {_ADVICE}", source, line)
            spanned = lines[line - 1 : reader.line_num]
            if len(spanned) > 1 and _swallows_rows(cells, spanned, delimiter):
                cause = f"a quote in this row is open until line {reader.line_num}"
                raise InputError(f"{cause}, and takes in other rows; {_ADVICE}", source, line)
            if is_escaped:
                cells = list(map(unescaped, cells))
            if cells and cells[0].lower() != "sep=":
                yield line, tuple(map(str.strip, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{error}; is a quote left open?", source, line) from None


def _swallows_rows(cells: list[str], lines: list[str], delimiter: str) -> bool:
    """Return whether a row of several lines is really several rows."""
    try:
        # Text follows the closing quote if that was meant to open another cell.
        padding = re.compile(rf'" +(?={re.escape(delimiter)}|$)')
        tight = [padding.sub('"', line) for line in lines]
        next(csv.reader(tight, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    return any(_holds_row(cell, cells, delimiter) for cell in cells if "\n" in cell)


def _holds_row(cell: str, cells: list[str], delimiter: str) -> bool:
    """Return whether a cell has as many delimiters or numbers as a row, which a note has not."""
    lines = [line for line in cell.split("\n") if line]
    parts = [part for line in lines for part in line.split(delimiter)]
    figures_outside = sum(bool(_FIGURES.fullmatch(other)) for other in cells)
    figures_inside = sum(bool(_FIGURES.fullmatch(part.strip())) for part in parts)
    delimiters = cell.count(delimiter)
    has_whole_rows = delimiters == max(len(lines) - 1, 1) * (len(cells) - 1) > 0
    # Prose has a space after its commas, and spaces between its words.
    is_prose = delimiter == " " or delimiters == cell.count(f"{delimiter} ")
    if is_prose:
        return has_whole_rows and figures_inside >= max(2, figures_outside)
    if has_whole_rows and figures_inside >= min(1, figures_outside):
        return True
    return figures_inside >= max(2, figures_outside)
