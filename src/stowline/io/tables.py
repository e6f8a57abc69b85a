"""One reader for every table, as spreadsheets save them and as people type them.

A problem's reader opens its tables with `table_of`, and reads them inside `read_rows`.
"""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from stowline.core.errors import InputError
from stowline.io.bad_rows import BadRows, Fault, by_cause, count_rows, refuse_rounded
from stowline.io.body import Body
from stowline.io.cells import Cell, header_key, is_blank, to_number, without_decimal
from stowline.io.documents import Document
from stowline.io.headers import choose_columns, find_header, missing_header
from stowline.io.options import TableOptions
from stowline.io.roles import Role, Roles, as_roles
from stowline.io.sheets import Row, Sheet
from stowline.io.table import Table

__all__ = [
    "BadRows",
    "Cell",
    "Document",
    "Fault",
    "Role",
    "Row",
    "Sheet",
    "Table",
    "TableOptions",
    "find_table",
    "header_key",
    "ids",
    "is_blank",
    "read_rows",
    "table_of",
    "to_number",
]

log = logging.getLogger("stowline")

T = TypeVar("T")
_WHOLE_ID = re.compile(r"0|-?[1-9][0-9]{0,14}")
_held: ContextVar[list[logging.LogRecord] | None] = ContextVar("held", default=None)


def table_of(
    source: Any,
    options: TableOptions,
    roles: Roles,
    *needed: Sequence[str],
    all_mapped: bool = True,
    side: bool = False,
) -> Table:
    """Return the table in a file, a data frame or a `Document`.

    `roles` has every column that the problem knows. `side` is as for `Document`, and the other
    arguments are those of `find_table`.
    """
    document = source if isinstance(source, Document) else Document(source, options, side)
    sheet = document.sheet(lambda sheet: find_header(sheet, roles, *needed) is not None)
    if sheet.mapping:
        sheet.mapping.check_roles(roles)
    table = find_table(sheet, roles, *needed, all_mapped=all_mapped)
    if table is None:
        raise missing_header(sheet, roles, *needed)
    return table


def find_table(
    sheet: Sheet, roles: Roles, *needed: Sequence[str], all_mapped: bool = True
) -> Table | None:
    """Return the rows under the first header that has all the roles of one `needed` set.

    Where several files share one `--columns`, not `all_mapped` columns are in each.
    """
    header = find_header(sheet, roles, *needed)
    if header is None:
        return None
    places = choose_columns(sheet, header, roles, all_mapped)
    body = Body.under(sheet, header.position, list(places.values()))
    row = Row(sheet.lines[header.position], sheet.records[header.position])
    return Table(sheet, row, places, body, np.arange(len(body.records)), roles=as_roles(roles))


def read_rows(function: Callable[..., T], *tables: Table) -> tuple[T, list[str]]:
    """Call `function(*tables)`, dropping bad rows until it passes. Return its result and notes.

    So one run finds the faults of all stages and files. They are raised together, unless the
    option `bad_rows` is `skip`; then a note lists them. Only the last call's warnings are logged.
    """
    may_skip = any(table.sheet.options.bad_rows == "skip" for table in tables)
    faults: list[Fault] = []
    with _holding_log() as records:
        while True:
            records.clear()
            try:
                result = function(*tables)
            except BadRows as error:
                faults += error.faults
                tables = _drop(tables, error.faults, faults)
                continue
            except InputError:
                # This error may be no more than a consequence of the rows that were dropped.
                if faults and not may_skip:
                    raise BadRows(faults, can_skip=True) from None
                _note_skipped(faults)
                raise
            if faults and not may_skip:
                raise BadRows(faults, can_skip=True)
            return result, _note_skipped(faults)


def ids(cells: Sequence[Cell], source: str | Path) -> list[int] | list[str]:
    """Return distinct ids: whole numbers if all of them are, and otherwise the text as it is."""
    refuse_rounded(cells, source)
    first_lines: dict[str, int] = {}
    faults = []
    for line, column, text in cells:
        if not text:
            faults.append(Fault(source, line, f"{column} is empty", f"{column} is empty"))
        elif text in first_lines:
            message = f"{column} {text!r} is also on line {first_lines[text]}"
            faults.append(Fault(source, line, f"{column} is used twice", message))
        first_lines.setdefault(text, line)
    if faults:
        raise BadRows(faults)
    whole = [without_decimal(text) for text in first_lines]
    if all(map(_WHOLE_ID.fullmatch, whole)) and len(set(whole)) == len(whole):
        return [int(text) for text in whole]
    return [str(text) for text in first_lines]


def _drop(tables: Sequence[Table], new: list[Fault], faults: list[Fault]) -> tuple[Table, ...]:
    """Return the tables without the rows of the `new` faults. Raise all `faults` if that fails."""
    own_sources = {id(table.source) for table in tables}

    def is_in(fault: Fault, table: Table) -> bool:
        if id(fault.source) in own_sources:
            return fault.source is table.source
        return str(fault.source) == str(table.source)

    rest = tuple(
        table.without(fault.line for fault in new if is_in(fault, table)) for table in tables
    )
    is_stuck = sum(map(len, rest)) == sum(map(len, tables))
    is_emptied = any(len(old) and not len(now) for old, now in zip(tables, rest, strict=True))
    if is_stuck or is_emptied:
        raise BadRows(faults) from None
    return rest


def _note_skipped(faults: list[Fault]) -> list[str]:
    if not faults:
        return []
    note = f"Skipped {count_rows(faults)}:\n{by_cause(faults)}"
    log.warning("%s", note)
    return [note]


@contextmanager
def _holding_log() -> Iterator[list[logging.LogRecord]]:
    """Collect this thread's log records, and emit those that are still in the list at the end."""
    records: list[logging.LogRecord] = []
    log.addFilter(_hold)
    token = _held.set(records)
    try:
        yield records
    finally:
        _held.reset(token)
        for record in records:
            log.handle(record)


def _hold(record: logging.LogRecord) -> bool:
    records = _held.get()
    if records is not None:
        records.append(record)
    return records is None
