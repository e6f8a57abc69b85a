"""Slots, from columns of their own or from a position written as one string."""

import functools
import re
from collections.abc import Callable

from stowline.core.errors import InputError
from stowline.io.tables import Table
from stowline.problems.yard.io.codes import slot_number
from stowline.problems.yard.io.columns import SLOT
from stowline.problems.yard.layout import Layout, Slot

FORMAT_HINT = (
    "give their form in a --mapping file, as in [formats] position = "
    r"'(?P<block>[A-Z])(?P<bay>\d\d)(?P<row>[A-Z])(?P<tier>\d)'"
)
_SEPARATED = re.compile(
    r"[-./_:,; ]+".join(
        [r"(?P<block>\S.*?)", *(f"(?P<{part}>[0-9]{{1,6}}|[A-Za-z])" for part in SLOT[1:])]
    )
)

Parts = dict[str, str]
Splitter = Callable[[str], Parts | None]


def slots_of(table: Table, layout: Layout | None) -> list[Slot | None]:
    """Return each row's slot, or None if it names no block. A part that is not given is 0."""
    block_names = _block_names(layout)
    split = _splitter(table, block_names)

    def numbered(parts: Parts) -> tuple[str, int, int, int]:
        bay, row, tier = (_number(parts.get(part, "")) for part in SLOT[1:])
        return parts.get("block", ""), bay, row, tier

    def read_position(text: str) -> tuple[str, int, int, int]:
        parts = split(text) if split and text else {}
        if parts is None:
            raise InputError(f"the position {text!r} does not have the form of the others")
        if table.mapping:
            parts = {part: table.mapping.translate(part, code) for part, code in parts.items()}
        return numbered(parts)

    @functools.cache
    def slot_of(position: tuple, columns: tuple) -> Slot | None:
        block, bay, row, tier = (own or part for own, part in zip(columns, position, strict=True))
        if not block:
            return None
        name = block_names.get(block) or block_names.get(_key(block), block)
        return Slot(name, bay, row, tier) if bay and row else Slot(name, 0, 0, 0)

    numbers = [table.parse(part, _number) for part in SLOT[1:]]
    columns = zip(table.texts("block"), *numbers, strict=True)
    return list(map(slot_of, table.parse("position", read_position), columns))


def has_unread_positions(table: Table, layout: Layout | None) -> bool:
    """Return whether the table's slots are in a column that cannot be read without a format."""
    if all(part in table for part in SLOT) or not any(table.texts("position")):
        return False
    return _splitter(table, _block_names(layout)) is None


def _splitter(table: Table, block_names: dict[str, str]) -> Splitter | None:
    """Return the function that takes this table's positions apart, if there is one."""
    if all(part in table for part in SLOT):
        return None
    texts = list(filter(None, table.texts("position")))
    pattern = table.mapping.position if table.mapping else None
    if pattern:
        for find in (pattern.fullmatch, pattern.search):
            if any(map(find, texts)):
                return functools.partial(_groups, find)

    def separated(text: str) -> Parts | None:
        if _key(text) in block_names:
            return {"block": text}
        return _groups(_SEPARATED.fullmatch, text)

    blocks = [parts["block"] for parts in map(separated, texts) if parts]
    # If no block is the layout's, the form is another one, such as T1-A-12-C-4.
    if block_names and not any(_is_known(block, table, block_names) for block in set(blocks)):
        blocks = []
    if 2 * len(blocks) >= len(texts):
        return separated
    return _misfit if pattern else None


def _is_known(block: str, table: Table, block_names: dict[str, str]) -> bool:
    name = table.mapping.translate("block", block) if table.mapping else block
    # A plain name may be that of a block which the layout lacks.
    return _key(name) in block_names or name.isalnum()


def _misfit(text: str) -> Parts:
    raise InputError(f"the position {text!r} does not match the mapping's [formats] position")


def _groups(find: Callable[[str], re.Match | None], text: str) -> Parts | None:
    match = find(text)
    return match.groupdict("") if match else None


def _number(text: str) -> int:
    return slot_number(text) if text else 0


def _block_names(layout: Layout | None) -> dict[str, str]:
    names = [block.name for block in layout.block] if layout else []
    return {_key(name): name for name in names} | {name: name for name in names}


def _key(name: str) -> str:
    """Return a block's name without its case, or the zeros that a spreadsheet would drop."""
    return name.casefold().lstrip("0") or "0"
