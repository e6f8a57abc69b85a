"""A bay from a table with a row for each container."""

import logging
import re
from collections.abc import Sequence

from stowline.core.errors import InputError
from stowline.io.bad_rows import refuse_rounded
from stowline.io.headers import find_header
from stowline.io.roles import Role, header_words
from stowline.io.tables import Document, Table, find_table, read_rows, to_number
from stowline.problems.relocation.instance import Bay, check_size

log = logging.getLogger("stowline")

_NUMBERED = ("no", "nr", "number", "index")


def _several_bays(header: str, texts: Sequence[str]) -> bool:
    return "bay" in header_words(header) and len(set(texts)) > 1


COLUMNS = {
    "stack": Role(("row", "column", "pile"), ("stack", "pile"), fillers=(*_NUMBERED, "id", "name")),
    "tier": Role(("level", "height"), ("tier", "level"), fillers=_NUMBERED),
    "order": Role(
        names=("priority", "label", "sequence", "retrieval order", "rank"),
        words=("priority", "sequence", "seq", "rank", "retrieval", "departure order", "load order"),
        fillers=(*_NUMBERED, "departure", "load", "loading"),
    ),
    "bay": Role(words=("bay",), fits=_several_bays, fillers=(*_NUMBERED, "id", "name")),
}
NEEDED = ("stack", "tier", "order")


def read(document: Document, name: str, max_tiers: int | None, stack_count: int | None) -> Bay:
    """Return the bay in a table. `stack_count` includes the empty stacks that it leaves out."""
    sheet = document.sheet(lambda sheet: find_header(sheet, COLUMNS, NEEDED) is not None)
    if sheet.mapping:
        sheet.mapping.check_roles(COLUMNS)
    table = find_table(sheet, COLUMNS, NEEDED)
    if table is None:
        cause = "expected a Caserta bay, a Lee yard, or a header with stack, tier and order"
        raise sheet.error(f"{cause}. Name other headers with --columns or --mapping")
    table.ask_about_unread(*COLUMNS)
    bay, _ = read_rows(lambda rows: _bay(rows, name, max_tiers, stack_count), table)
    return bay


def _bay(table: Table, name: str, max_tiers: int | None, stack_count: int | None) -> Bay:
    refuse_rounded([*table.cells("stack"), *table.cells("order")], table.source)
    names = table.parse("stack", _stack_name)
    if len(set(table.texts("bay"))) > 1:
        raise table.error("a table holds one bay; for several, use Lee's format")
    all_names, is_numbered = _all_stack_names(table, list(dict.fromkeys(names)), stack_count)
    # A row with nothing but its stack says that the stack is empty.
    pairs = zip(table.texts("tier"), table.texts("order"), strict=True)
    filled = table.select([bool(tier or order) for tier, order in pairs])
    counts_from_one = is_numbered and "0" not in all_names
    shown = () if counts_from_one else all_names
    return Bay(_stacks(filled, all_names), max_tiers, (), name, shown)


def _stack_name(text: str) -> str:
    """Return a stack's name, in which 02 and 2.0 are both 2."""
    number = to_number(text.replace(",", "."))
    if number.is_integer():
        return f"{number:.0f}"
    if not any(map(str.isalnum, text)):
        raise InputError("this row names no stack")
    return text


def _all_stack_names(table: Table, listed: list[str], count: int | None) -> tuple[list[str], bool]:
    """Return the names of all stacks, empty ones too, and whether they go by their numbers."""
    numbers = [int(name) for name in listed if re.fullmatch("[0-9]{1,9}", name)]
    first = 0 if 0 in numbers else 1
    span = range(first, max(numbers, default=0) + 1)
    exceeds_count = count is not None and len(span) > count
    if len(numbers) < len(listed) or exceeds_count:
        return listed + [f"empty {index + 1}" for index in range(len(listed), count or 0)], False
    many_are_missing = len(numbers) > 2 and len(span) >= 2 * len(numbers) - 1
    if not count and (min(numbers) > 1 or many_are_missing):
        cause = f"{len(numbers)} stacks are numbered up to {span[-1]}. Are the others empty?"
        raise InputError(f"{cause} Say how many there are with --stacks", table.source)
    check_size(0, len(span), 0)
    if missing := [str(number) for number in span if number not in numbers]:
        log.warning("%s: took the stacks %s to be empty", table.source, ", ".join(missing))
    return [str(first + index) for index in range(count or len(span))], True


def _stacks(table: Table, all_names: list[str]) -> list[list[float]]:
    """Return the labels in each stack, from the ground up."""
    names = table.parse("stack", _stack_name)
    tiers, labels = table.numbers("tier", "order").T
    ground = 0 if (tiers == 0).any() else 1
    stacks: dict[str, list[float]] = {name: [] for name in all_names}
    faults = {}
    for row in tiers.argsort(kind="stable").tolist():
        stack = stacks[names[row]]
        if tiers[row] == ground + len(stack):
            stack.append(float(labels[row]))
        elif ground <= tiers[row] < ground + len(stack):
            faults[row] = "is listed twice"
        else:
            faults[row] = "has nothing under it"
    table.refuse(
        sorted(faults),
        "a tier is listed twice, or has nothing under it",
        lambda row: f"tier {tiers[row]:g} of stack {names[row]} {faults[row]}",
    )
    return list(stacks.values())
