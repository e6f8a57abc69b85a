"""The columns of a sheet, by role."""

import logging
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np

from stowline.core.errors import InputError
from stowline.io.bad_rows import BadRows, Fault, refuse_rounded
from stowline.io.body import Body
from stowline.io.cells import (
    SPREADSHEET_ERRORS,
    Cell,
    Merged,
    Record,
    is_blank,
    is_rounded,
    without_decimal,
)
from stowline.io.decimals import is_amount
from stowline.io.headers import column_labels, ignored_columns
from stowline.io.mappings import TableMapping
from stowline.io.questions import about_unread
from stowline.io.roles import Role, header_words
from stowline.io.sheets import Row, Sheet

log = logging.getLogger("stowline")

T = TypeVar("T")
Selection = np.ndarray | Sequence[int] | Sequence[bool]  # a mask of rows, or their indices

MAX_NAME = 200
_NAMES_LIKE_BLANKS = ("na", "nan", "nat")


@dataclass(frozen=True, eq=False)
class Table:
    """Some rows of a sheet. A role is our name for a column, and `places` has each role's column.

    `indices` counts these rows among all those under the header, from 0, and `skipped` does the
    same for the bad rows that have been dropped.
    """

    sheet: Sheet
    header: Row
    places: dict[str, int]
    body: Body
    indices: np.ndarray
    skipped: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    is_checked: bool = True  # whether reading a malformed row raises BadRows
    roles: dict[str, Role] = field(default_factory=dict)

    def __contains__(self, role: str) -> bool:
        return role in self.places

    def __len__(self) -> int:
        return len(self.indices)

    @property
    def source(self) -> str | Path:
        """The name of the file in messages."""
        return self.sheet.source

    @property
    def mapping(self) -> TableMapping | None:
        """The mapping of the run, if it has one."""
        return self.sheet.mapping

    @cached_property
    def lines(self) -> np.ndarray:
        """The line of the file that each row begins on."""
        return self.body.lines[self.indices]

    @cached_property
    def rows(self) -> list[Row]:
        """The rows as they are written, each with its line."""
        return list(map(Row, self.lines.tolist(), self._records))

    def heading(self, role: str) -> str:
        """Return the header of a role's column, or an empty text if there is none."""
        return self.header.cells[self.places[role]] if role in self else ""

    def error(self, cause: str) -> InputError:
        """Return an error at the header's line."""
        return InputError(cause, self.source, self.header.line)

    def select(self, rows: Selection) -> "Table":
        """Return a table of some of the rows."""
        return replace(self, indices=self.indices[_indices(rows)])

    def without(self, lines: Iterable[int]) -> "Table":
        """Return the table with the rows on these lines skipped."""
        dropped = np.isin(self.lines, list(lines))
        skipped = np.union1d(self.skipped, self.indices[dropped])
        return replace(self, indices=self.indices[~dropped], skipped=skipped)

    def left_out(self) -> "Table":
        """Return a table of the rows that have been skipped so far."""
        return self._unchecked(self.skipped)

    def whole(self) -> "Table":
        """Return a table of all the rows that are well formed, skipped or not."""
        every = np.arange(len(self.body.records))
        return self._unchecked(np.delete(every, list(self.body.malformed)))

    def with_records(
        self, headers: Mapping[str, str], lines: np.ndarray, records: list[Record]
    ) -> "Table":
        """Return a table of other cells from the same sheet, given each of their roles' header."""
        return replace(
            self,
            header=self.header._replace(cells=tuple(headers.values())),
            places={role: column for column, role in enumerate(headers)},
            body=Body(lines, records, {}),
            indices=np.arange(len(records)),
            skipped=np.zeros(0, int),
        )

    def column(self, index: int) -> list[str]:
        """Return the cells of any column as they are written."""
        return [cells[index] for cells in self._records]

    def filled_cells(self, index: int) -> list[str]:
        """Return the cells of any column that are not blank, in all rows that are well formed."""
        return [text for text in self.whole().column(index) if not is_blank(text)]

    def texts(self, role: str, keep: Sequence[str] = ()) -> list[str]:
        """Return a role's cells after the mapping's values, empty if blank or without a column.

        `keep` lists, in lower case, words that would otherwise count as blank.
        """
        if role not in self:
            return [""] * len(self)
        texts = self.column(self.places[role])
        distinct = set(texts)
        changes = {
            text: "" for text in distinct if text and is_blank(text) and text.casefold() not in keep
        }
        if self.mapping:
            changes |= self.mapping.changes(role, distinct)
        if changes:
            texts = [changes.get(text, text) for text in texts]
        if self.is_checked and distinct & SPREADSHEET_ERRORS:
            errors = [text in SPREADSHEET_ERRORS for text in texts]
            cause = f"{role} holds a spreadsheet's error"
            self.refuse(errors, cause, lambda row: f"{cause}, {texts[row]}")
        if self.is_checked and self.sheet.has_merged_cells:
            covered = [isinstance(text, Merged) and not text for text in texts]
            self.refuse(covered, f"{role} is merged with the cell beside it; unmerge them")
        return texts

    def identifiers(self, role: str, keep: Sequence[str] = ()) -> list[str]:
        """Return `texts` that tell things apart, which a spreadsheet must not have rounded."""
        texts = self.texts(role, keep)
        if self.is_checked and any(map(is_rounded, set(texts))):
            refuse_rounded(self._cells(role, texts), self.source)
        return texts

    def cells(self, role: str) -> list[Cell]:
        """Return a role's texts, each with its line."""
        return self._cells(role, self.texts(role))

    def names(self, role: str, may_be_na: bool = False) -> list[str]:
        """Return texts that no row may lack, with a spreadsheet's `7.0` put right.

        With `may_be_na`, a name such as the aisle NA or the city Nan is no blank.
        """
        texts = self.identifiers(role, _NAMES_LIKE_BLANKS if may_be_na else ())

        def name(text: str) -> str:
            if not text or len(text) > MAX_NAME:
                raise InputError(f"{role} is {'too long' if text else 'empty'}")
            return without_decimal(text)

        return self._parse(texts, name)

    def name_cells(self, role: str) -> list[Cell]:
        """Return cells that name something, so that a city called Nan is no blank."""
        return self._cells(role, self.identifiers(role, _NAMES_LIKE_BLANKS))

    def parse(self, role: str, function: Callable[[str], T]) -> list[T]:
        """Return what `function` makes of each cell, calling it once for each distinct text.

        The rows for which it raises InputError are raised together as BadRows.
        """
        return self._parse(self.texts(role), function)

    def numbers(self, *roles: str, optional: bool = False) -> np.ndarray:
        """Return finite numbers, a column for each role. If they are `optional`, a blank is NaN."""
        texts = [text for role in roles for text in self.texts(role)]
        lines = np.tile(self.lines, len(roles))
        self._refuse_merged_amounts(roles)
        values = self.sheet.values(texts, self.decimal_mark(*roles))
        faults = []
        for index in np.flatnonzero(~np.isfinite(values)).tolist():
            if texts[index] or not optional:
                role = roles[index // len(self)]
                written = self._records[index % len(self)][self.places[role]]
                faults.append(self.sheet.no_number(Cell(int(lines[index]), role, written)))
        if faults:
            raise BadRows(faults)
        return values.reshape(len(roles), len(self)).T

    def decimal_mark(self, *roles: str) -> str:
        """Return the decimal mark of these columns, from all their rows, or ask for it."""
        whole = self if len(self) == len(self.body.records) else self.whole()
        texts = [text for role in roles for text in whole.texts(role)]
        name = " ".join(f"{role} {self.heading(role)}" for role in roles)
        return self.sheet.decimal_mark(texts, np.tile(whole.lines, len(roles)), name)

    def refuse(
        self, rows: Selection, cause: str, describe: Callable[[int], str] | None = None
    ) -> None:
        """Raise BadRows if there are any such rows. `describe` gives the message for one row."""
        faults = [
            Fault(self.source, int(self.lines[row]), cause, describe(row) if describe else cause)
            for row in _indices(rows).tolist()
        ]
        if faults:
            raise BadRows(faults)

    def unread(self, *used: str) -> dict[int, str]:
        """Return by index the headers that have none of the `used` roles, nor are in `--ignore`."""
        read = {self.places[role] for role in used if role in self}
        read |= ignored_columns(self.header.cells, self.sheet.options)
        return {
            index: name
            for index, name in enumerate(self.header.cells)
            if index not in read and name not in self.sheet.joined
        }

    def report_ignored(self, *used: str) -> None:
        """Say which columns played no part, so that a misnamed constraint cannot vanish."""
        if ignored := list(filter(None, self.unread(*used).values())):
            log.warning("%s: ignored the columns %s", self.source, ", ".join(ignored))

    def ask_about_unread(self, *used: str) -> None:
        """Stop if unread columns fit any of the `used` roles that are vacant, or else list them.

        There is no question with a mapping.
        """
        if fitting := self.fitting_unread(*used):
            raise self.error(about_unread(fitting, self.sheet.options))
        self.report_ignored(*used)

    def fitting_unread(self, *used: str) -> dict[str, list[str]]:
        """Return the unread columns that fit vacant `used` roles, with the likeliest role first."""
        vacant = [role for role in dict.fromkeys(used) if role in self.roles and role not in self]
        tests = {role: fits for role in vacant if (fits := self.roles[role].fits)}
        if self.mapping or not tests:
            return {}
        labels = column_labels(self.header.cells)
        fitting = {}
        for index, header in self.unread(*self.places).items():
            texts = self.filled_cells(index)
            roles = [role for role, fits in tests.items() if texts and fits(header, texts)]
            if roles:
                words = set(header_words(header))
                is_remote = {role: words.isdisjoint(self.roles[role].words) for role in roles}
                fitting[labels[index]] = sorted(roles, key=is_remote.__getitem__)
        return fitting

    def _cells(self, role: str, texts: list[str]) -> list[Cell]:
        pairs = zip(self.lines.tolist(), texts, strict=True)
        return [Cell(line, role, text) for line, text in pairs]

    def _refuse_merged_amounts(self, roles: Sequence[str]) -> None:
        if not self.sheet.has_merged_cells:
            return
        for role in filter(is_amount, roles):
            cause = f"{role} is merged with the cell above, so it may be for each row or for all"
            covered = [isinstance(text, Merged) for text in self.texts(role)]
            self.refuse(covered, f"{cause}; unmerge them")

    def _unchecked(self, indices: np.ndarray) -> "Table":
        return replace(self, indices=indices, skipped=np.zeros(0, int), is_checked=False)

    @cached_property
    def _records(self) -> list[Record]:
        indices = self.indices.tolist()
        malformed = self.body.malformed
        if self.is_checked and malformed and not malformed.keys().isdisjoint(indices):
            raise BadRows(malformed[index] for index in indices if index in malformed)
        return [self.body.records[index] for index in indices]

    def _parse(self, texts: list[str], function: Callable[[str], T]) -> list[T]:
        meanings: dict[str, T] = {}
        failures: dict[str, tuple[str, str]] = {}
        for text in dict.fromkeys(texts):
            try:
                meanings[text] = function(text)
            except InputError as error:
                failures[text] = _without_value(str(error), text), str(error)
        if failures:
            pairs = zip(self.lines.tolist(), texts, strict=True)
            raise BadRows(
                Fault(self.source, line, *failures[text], text)
                for line, text in pairs
                if text in failures
            )
        return [meanings[text] for text in texts]


def _indices(rows: Selection) -> np.ndarray:
    array = np.asarray(rows)
    return np.flatnonzero(array) if array.dtype == bool else array.astype(int)


def _without_value(message: str, text: str) -> str:
    """Return a message without the cell's text, so that all cells with that fault share it."""
    message = re.sub(r"""(?<!\w)('.*?'|".*?")(?!\w)""", "...", message)
    for start in (" ", "="):
        message = f" {message} ".replace(f"{start}{text} ", f"{start}... ").strip()
    return message
