"""One reader for every table, as spreadsheets save them and as people type them."""

import csv
import io
import logging
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from msgspec import Meta

from stowline.core.errors import InputError
from stowline.core.settings import Settings
from stowline.io.files import read_text

log = logging.getLogger("stowline")

HEADER_WITHIN = 30  # rows of titles and notes that may stand above the header
_SPACING = str.maketrans({"−": "-", "\u00a0": " ", "\u202f": " ", "'": " ", "’": " "})
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum):?", re.IGNORECASE)
_BLANKS = frozenset(("", "-", "n/a", "#n/a", "na", "nan", "nat", "none", "null", "\\n"))
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(\d*|[1-9]\d{{0,2}}([{group} ]\d{{3}})+)([{mark}]\d*)?([eE][+-]?\d+)?", re.ASCII
    )
    for mark, group in (".,", ",.")
}


class TableOptions(Settings, frozen=True):
    columns: Annotated[
        str | None, Meta(description="your names for our columns, as in x=Easting,y=Northing")
    ] = None
    decimal: Annotated[
        Literal[".", ","] | None, Meta(description="the decimal mark, where a table leaves it open")
    ] = None


class Row(NamedTuple):
    line: int
    cells: list[str]


class Cell(NamedTuple):
    line: int
    column: str
    text: str


@dataclass(frozen=True)
class Sheet:
    """The rows of a file that are not empty, split into cells."""

    source: str | Path
    rows: list[Row]
    delimiter: str
    options: TableOptions

    @classmethod
    def from_text(cls, text: str, source: str | Path, options: TableOptions) -> "Sheet":
        delimiter = _delimiter(text)
        if delimiter == " ":
            text = text.replace("\t", " ")
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        rows, line = [], 1
        try:
            for cells in reader:
                rows.append(Row(line, [cell.strip() for cell in cells]))
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{error}; is a quote left open?", source, line) from None
        rows = [row for row in rows if any(row.cells) and row.cells[0].lower() != "sep="]
        return cls(source, rows, delimiter, options)

    @classmethod
    def from_frame(cls, frame: Any, options: TableOptions) -> "Sheet":
        """A pandas or Polars data frame. Its header counts as line 1."""
        columns = [[_text(value) for value in frame[name]] for name in frame.columns]
        records = [[str(name) for name in frame.columns], *map(list, zip(*columns, strict=True))]
        rows = [Row(line, cells) for line, cells in enumerate(records, 1) if any(cells)]
        return cls("the data frame", rows, ",", options)

    def table(
        self, names: Mapping[str, Sequence[str]], *needed: Sequence[str], all_mapped: bool = True
    ) -> "Table | None":
        """The rows under the first header that has all the columns of one `needed` set.

        `names` maps each column that the caller knows to its other spellings. Where several files
        share one `--columns`, not `all_mapped` columns are in each.
        """
        known = {
            header_key(name): ours for ours, others in names.items() for name in (ours, *others)
        }
        mapped = self._mapped(names)
        for at, header in enumerate(self.rows[:HEADER_WITHIN]):
            keys = [header_key(cell) for cell in header.cells]
            taken = {mapped[key] for key in keys if key in mapped}
            found = [
                mapped.get(key) or (None if known.get(key) in taken else known.get(key))
                for key in keys
            ]
            if any(set(columns) <= set(found) for columns in needed):
                for theirs, ours in mapped.items():
                    if all_mapped and ours not in taken:
                        raise InputError(f"no column is named {theirs}", self.source, header.line)
                return self._under(at, found, names)
        return None

    def _mapped(self, names: Iterable[str]) -> dict[str, str]:
        mapped = {}
        for pair in filter(None, (self.options.columns or "").split(",")):
            ours, _, theirs = pair.partition("=")
            if ours.strip() not in names or not theirs:
                raise InputError(
                    f"--columns takes OURS=YOURS pairs, where OURS is one of {', '.join(names)}; "
                    f"got {pair!r}"
                )
            mapped[header_key(theirs)] = ours.strip()
        return mapped

    def _under(self, at: int, found: list[str | None], names: Iterable[str]) -> "Table":
        header = self.rows[at]
        places: dict[str, int] = {}
        for ours in names:
            rivals = [place for place, name in enumerate(found) if name == ours]
            exact = [
                place for place in rivals if header_key(header.cells[place]) == header_key(ours)
            ]
            if ours == "id" and not exact:  # Customer ID, rather than Name
                exact = [it for it in rivals if header_key(header.cells[it]).endswith(("id", "no"))]
            if len(exact or rivals) > 1:
                both = " and ".join(repr(header.cells[place]) for place in exact or rivals)
                cause = f"{both} could each be {ours}; choose with --columns {ours}=NAME"
                raise InputError(cause, self.source, header.line)
            if rivals:
                places[ours] = (exact or rivals)[0]
        # Joined exports repeat their header.
        body = [row for row in self.rows[at + 1 :] if row.cells != header.cells]
        if not body:
            raise InputError("there are no rows under the header", self.source, header.line)
        if any(_TOTAL.fullmatch(cell) for cell in body[-1].cells):
            cause = "this last row looks like a total; remove it, or move it up if it is data"
            raise InputError(cause, self.source, body[-1].line)
        for row in body:
            if any(row.cells[len(header.cells) :]):
                cause = f"{len(row.cells)} cells under a header of {len(header.cells)}"
                raise InputError(f"{cause}; quote text that holds a comma", self.source, row.line)
        return Table(self, header, places, body)

    def numbers(self, cells: Sequence[Cell]) -> np.ndarray:
        """Finite numbers, all read with the same decimal mark."""
        mark = self.options.decimal or self._decimal_mark(cells)
        values = np.array([to_number(cell.text, mark) for cell in cells])
        for at in np.flatnonzero(~np.isfinite(values)).tolist():
            line, column, text = cells[at]
            cause = f"is {text!r}, which is not a finite number" if text else "is empty"
            raise InputError(f"{column} {cause}", self.source, line)
        return values

    def _decimal_mark(self, cells: Sequence[Cell]) -> str:
        """A number that can be read in only one way settles it: of these, or else of the sheet."""
        doubtful = None
        for cell in cells:
            if "." in cell.text or "," in cell.text:
                marks = _marks(cell.text)
                if len(marks) == 1:
                    return marks[0]
                doubtful = doubtful or (cell if marks else None)
        if doubtful is None:
            return "."
        others = {text for _, row in self.rows for text in row if "." in text or "," in text}
        if len(settled := {marks[0] for it in others if len(marks := _marks(it)) == 1}) == 1:
            return settled.pop()
        mark = "." if "." in doubtful.text else ","
        # Semicolons go with decimal commas, and everything else with decimal points.
        if (mark == ",") == (self.delimiter == ";"):
            return mark
        raise InputError(
            f"in {doubtful.text!r}, '{mark}' may mark decimals or thousands; "
            "settle it with --decimal . or --decimal ,",
            self.source,
            doubtful.line,
        )

    def optional_numbers(self, cells: Sequence[Cell]) -> np.ndarray:
        """NaN where blank."""
        values = np.full(len(cells), np.nan)
        given = [at for at, cell in enumerate(cells) if not is_blank(cell.text)]
        values[given] = self.numbers([cells[at] for at in given])
        return values


@dataclass(frozen=True)
class Table:
    """Named columns of a sheet."""

    sheet: Sheet
    header: Row
    places: dict[str, int]
    rows: list[Row]

    def __contains__(self, name: str) -> bool:
        return name in self.places

    def heading(self, name: str) -> str:
        return self.header.cells[self.places[name]] if name in self else ""

    def cells(self, name: str) -> list[Cell]:
        at = self.places[name]
        return [Cell(line, name, cells[at] if at < len(cells) else "") for line, cells in self.rows]

    def names(self, name: str) -> list[str]:
        """With whole numbers that a spreadsheet has made decimal put right."""
        for line, _, text in self.cells(name):
            if not text or len(text) > 200:
                raise InputError(
                    f"{name} is {'too long' if text else 'empty'}", self.sheet.source, line
                )
        return [re.sub(r"^(\d+)[.,]0$", r"\1", cell.text) for cell in self.cells(name)]

    def numbers(self, *names: str) -> np.ndarray:
        """An array with a column for each name."""
        cells = [cell for name in names for cell in self.cells(name)]
        return self.sheet.numbers(cells).reshape(len(names), -1).T

    def report_ignored(self, *used: str) -> None:
        """Say which columns played no part, so that a misnamed constraint cannot vanish."""
        places = {self.places[name] for name in used if name in self}
        ignored = [name for at, name in enumerate(self.header.cells) if name and at not in places]
        if ignored:
            log.warning("%s: ignored the columns %s", self.sheet.source, ", ".join(ignored))


def sheet_of(source: Any, options: TableOptions) -> Sheet:
    if isinstance(source, str | Path):
        return Sheet.from_text(read_text(Path(source)), Path(source), options)
    if hasattr(source, "columns"):
        return Sheet.from_frame(source, options)
    raise InputError("expected a CSV file or a data frame")


def table_of(
    source: Any,
    options: TableOptions,
    names: Mapping[str, Sequence[str]],
    *needed: Sequence[str],
    all_mapped: bool = True,
) -> Table:
    """From a file or a data frame. The arguments are those of `Sheet.table`."""
    sheet = sheet_of(source, options)
    if table := sheet.table(names, *needed, all_mapped=all_mapped):
        return table
    wanted = "; or ".join(", ".join(columns) for columns in needed)
    cause = f"expected a header with {wanted}. Name other headers with --columns"
    raise InputError(cause, sheet.source, sheet.rows[0].line if sheet.rows else None)


def is_blank(text: str) -> bool:
    """Empty, or one of the ways in which databases say so."""
    return len(text) < 5 and text.casefold() in _BLANKS


def to_number(text: str, mark: str = ".") -> float:
    """NaN unless `text` is a number with that decimal mark and, perhaps, grouped thousands."""
    if not text.isascii() or "'" in text:
        text = text.translate(_SPACING)
    if not _NUMBER[mark].fullmatch(text):
        return math.nan
    try:
        return float(
            text.replace(" ", "").replace("," if mark == "." else ".", "").replace(mark, ".")
        )
    except ValueError:
        return math.nan


def ids(cells: Sequence[Cell], source: str | Path) -> list[int] | list[str]:
    """Distinct ids: whole numbers if all of them are, and otherwise the text as it stands."""
    first: dict[str, int] = {}
    for line, column, text in cells:
        if not text:
            raise InputError(f"{column} is empty", source, line)
        if text in first:
            raise InputError(f"{column} {text!r} is also on line {first[text]}", source, line)
        first[text] = line
    if all(re.fullmatch(r"(0|-?[1-9][0-9]{0,14})([.,]0)?", text) for text in first):
        numbers = [int(re.split("[.,]", text)[0]) for text in first]
        if len(set(numbers)) == len(numbers):
            return numbers
    return list(first)


def _marks(text: str) -> list[str]:
    return [mark for mark in ".," if not math.isnan(to_number(text, mark))]


def _delimiter(text: str) -> str:
    """The mark that splits the most lines alike. Commas come late: they may be decimal marks."""
    lines = [line for line in text[:200_000].split("\n")[:200] if line.strip()]
    if told := re.match(r'"?sep=(.)', lines[0], re.IGNORECASE):
        return told[1]

    def alike(mark: str) -> int:
        unquoted = (re.sub(r'"[^"]*"', "", line).strip(" ") for line in lines)
        counts = Counter(line.count(mark) for line in unquoted if mark in line)
        return max(counts.values(), default=0)

    best = max(";\t|,", key=alike)
    return best if any(best in line for line in lines[len(lines) // 2 :]) else " "


def header_key(header: str) -> str:
    """A header without its case, spacing, punctuation and unit."""
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", header.casefold())


def _text(value: Any) -> str:
    if isinstance(value, timedelta):
        return f"{value.total_seconds()} s"
    text = str(value).strip()
    return "" if not isinstance(value, str) and text in ("None", "nan", "NaT", "<NA>") else text
