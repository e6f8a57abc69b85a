"""The rows under a header, and which of them are malformed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from stowline.core.errors import InputError
from stowline.io.bad_rows import Fault
from stowline.io.cells import Record, header_key
from stowline.io.sheets import Sheet
from stowline.io.totals import total_rows

_DIGIT = re.compile(r"\d")
_TOTAL = "this row looks like a total; if it is data, add --keep-totals"
_CUT_OFF = "the file seems to be cut off in this row; if it is whole, end it with a line break"


@dataclass(frozen=True, eq=False)
class Body:
    """All the rows under a header, with the faults of those that are malformed, by index."""

    lines: np.ndarray
    records: list[Record]
    malformed: dict[int, Fault]

    @classmethod
    def under(cls, sheet: Sheet, position: int, read: Sequence[int]) -> "Body":
        """Return the rows after the one at `position`. `read` has the columns with a role."""
        header = sheet.records[position]
        below = range(position + 1, len(sheet.records))
        # Joined exports repeat their header.
        kept = [index for index in below if sheet.records[index] != header]
        if not kept:
            cause = "there are no rows under the header"
            raise InputError(cause, sheet.source, sheet.lines[position])
        lines = [sheet.lines[index] for index in kept]
        written = [sheet.records[index] for index in kept]
        records = [cells + ("",) * (len(header) - len(cells)) for cells in written]
        totals = [] if sheet.options.keep_totals else list(total_rows(records, read))
        if headers := set(_headers_below(written, lines, header)).difference(totals):
            cause = "a second table seems to begin here; give it a file or a sheet of its own"
            raise InputError(cause, sheet.source, lines[min(headers)])

        faults = {index: (cause, text) for index, cause, text in _misfits(written, header, read)}
        if not sheet.ends_with_break and _is_cut_off(written, header):
            faults[len(written) - 1] = (_CUT_OFF, _CUT_OFF)
        faults |= dict.fromkeys(totals, (_TOTAL, _TOTAL))
        malformed = {index: Fault(sheet.source, lines[index], *faults[index]) for index in faults}
        return cls(np.array(lines), records, malformed)


def _headers_below(records: list[Record], lines: list[int], header: Record) -> Iterator[int]:
    """Yield the rows without digits that have our headers, or that begin a block after a gap."""
    if not any(map(_DIGIT.search, records[0])):
        return
    keys = list(map(header_key, header))
    for index in range(1, len(records) - 1):
        cells = records[index]
        if any(map(_DIGIT.search, cells)) or sum(map(bool, cells)) < 2:
            continue
        own_keys = list(map(header_key, cells))
        shared = set(filter(None, own_keys)).intersection(keys)
        has_title = sum(map(bool, records[index - 1])) == 1
        is_apart = lines[index] > lines[index - 1] + 1 or has_title
        # A row that only lacks some values has no words where the first row has numbers.
        pairs = zip(cells, records[0], strict=False)
        replaces_number = any(len(cell) > 2 and first[:1].isdigit() for cell, first in pairs)
        if len(shared) > 1 or (is_apart and replaces_number):
            yield index


def _misfits(
    records: list[Record], header: Record, read: Sequence[int]
) -> Iterator[tuple[int, str, str]]:
    """Yield the index, the cause and the message of each row with too many or too few cells."""
    for index, cells in enumerate(records):
        if any(cells[len(header) :]):
            advice = "quote text that holds a comma"
            message = f"{len(cells)} cells under a header of {len(header)}; {advice}"
            yield index, f"there are more cells than headers; {advice}", message
    width = _named_width(header)
    for index in _lacking_cells(records, width, read):
        advice = "write out the empty ones, so that it is clear which are missing"
        message = f"{len(records[index])} cells under a header of {width}; {advice}"
        yield index, f"there are fewer cells than headers; {advice}", message


def _lacking_cells(records: list[Record], width: int, read: Sequence[int]) -> list[int]:
    """Return the short rows, unless the file's habit is to leave out blanks at the end."""
    # The first row is often a depot that was typed in by hand.
    short = [index for index in range(1, len(records)) if len(records[index]) < width]
    full = [cells for cells in records if len(cells) >= width] if short else []
    writes_blanks = len(short) <= len(full) and any(not cells[width - 1] for cells in full)
    if not writes_blanks and (len(short) > 1 or len(full) < 3):
        return []
    # A missing note shifts no number into another column.
    numeric = [
        column for column in range(width) if all(cells[column][:1].isdigit() for cells in full)
    ]
    last_that_counts = max([*read, *numeric], default=0)
    return [index for index in short if len(records[index]) <= last_that_counts]


def _is_cut_off(records: list[Record], header: Record) -> bool:
    """Return whether the last row lacks cells that others have, or the end of its timestamp."""
    *above, last = records
    width = _named_width(header)
    if not above or any(len(cells) < width for cells in above[1:] or above):
        return False
    if len(last) < width:
        return True
    column = len(last) - 1
    texts = {cells[column] for cells in above[-100:] if column < len(cells)}
    shapes = {_DIGIT.sub("0", text) for text in texts if text}
    if len(shapes) != 1 or not last[column]:
        return False
    [shape] = shapes
    own_shape = _DIGIT.sub("0", last[column])
    return "0:0" in shape and shape != own_shape and shape.startswith(own_shape)


def _named_width(header: Record) -> int:
    return max(column for column, name in enumerate(header, 1) if name)
