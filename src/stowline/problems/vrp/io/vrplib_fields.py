"""The values that a VRPLIB file gives for each node or each vehicle."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from stowline.core.errors import InputError
from stowline.io.tables import to_number
from stowline.routing.io import tsplib

END_OF_LIST = -1


class Row(NamedTuple):
    """The numbers of one node or vehicle, and the line that they stand on."""

    line: int
    values: tuple[float, ...]


def line_of(document: tsplib.Document, key: str) -> int:
    """Return the line of a keyword or of its section, or 0 if the file has neither."""
    heading, *_ = document.sections.get(f"{key}_SECTION", [document.entries.get(key, (0, ""))])
    number, _ = heading
    return number


def keyword(document: tsplib.Document, key: str) -> Row:
    """Return the numbers after a keyword that the file has. None of them may be negative."""
    line, text = document.entries[key]
    values = tuple(to_number(word) for word in text.split())
    if not values or not all(0 <= value < math.inf for value in values):
        raise InputError(f"{key} {text!r} is not a usable number", document.path, line)
    return Row(line, values)


def section_lines(document: tsplib.Document, key: str) -> tsplib.Lines:
    """Return the lines of a section that hold a row."""
    lines = document.sections.get(f"{key}_SECTION", [])
    return [(number, line) for number, line in lines if line.strip() not in ("", str(END_OF_LIST))]


def rows(
    document: tsplib.Document, key: str, owners: Sequence[int], noun: str, width: int | None
) -> dict[int, Row]:
    """Return a row for each owner, from a section or from a keyword that holds for all of them.

    Args:
        document: Without the section and the keyword, it gives no rows.
        key: It is the keyword, or the name of the section without `_SECTION`.
        owners: These are the numbers of the nodes or the vehicles.
        noun: Messages call an owner so.
        width: Each row has this many values. With None, rows may have any number.
    """
    name = f"{key}_SECTION"
    if name in document.sections and key in document.entries:
        cause = f"{key} and {name} both give values; keep one"
        raise InputError(cause, document.path, line_of(document, key))
    if name in document.sections:
        found = _section_rows(document, key, owners, noun)
    elif key in document.entries:
        found = dict.fromkeys(owners, keyword(document, key))
    else:
        return {}
    for owner, row in found.items():
        if width not in (None, len(row.values)):
            cause = f"{key} has {len(row.values)} values for {noun} {owner}; expected {width}"
            raise InputError(cause, document.path, row.line)
        # A delivery's demand is negative in this one section.
        if key != "PICKUP_AND_DELIVERY" and min(row.values, default=0) < 0:
            raise InputError(f"{key} is negative for {noun} {owner}", document.path, row.line)
    return found


def _section_rows(
    document: tsplib.Document, key: str, owners: Sequence[int], noun: str
) -> dict[int, Row]:
    path = document.path
    known = set(owners)
    found: dict[int, Row] = {}
    for number, line in section_lines(document, key):
        owner, *values = tsplib.numbers([(number, line)], path).tolist()
        if owner not in known:
            cause = f"{key}_SECTION has {noun} {owner:g}, but the file has no such {noun}"
            raise InputError(cause, path, number)
        if owner in found:
            raise InputError(f"{key}_SECTION has {noun} {owner:g} twice", path, number)
        if len(values) > 1 and values[-1] == END_OF_LIST and key.startswith("VEHICLES"):
            values.pop()
        found[int(owner)] = Row(number, tuple(values))
    missing = known - found.keys()
    if missing:
        cause = f"{key}_SECTION has no row for {noun} {min(missing)}"
        raise InputError(cause, path, line_of(document, key))
    return found
