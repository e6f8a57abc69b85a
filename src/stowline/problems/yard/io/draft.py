"""A layout drafted from where a move log and its inventory have put containers."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from stowline.core.settings import parse
from stowline.io.tables import Table
from stowline.problems.yard.io import positions
from stowline.problems.yard.io.records import Context, readable, records_of
from stowline.problems.yard.layout import SHORT_FT, Layout, Slot

AGREEING_SHARE = 0.95  # Real logs have a few wrong sizes and positions.


class Sighting(NamedTuple):
    """A container in a slot. A length that is not given is 0."""

    slot: Slot | None
    length_ft: int
    cargo: str


def drafted(move_logs: Sequence[Table], inventory: Table | None, context: Context) -> Layout | None:
    """Return the smallest layout that holds what was seen, or None without full positions."""
    moved = [seen for table in move_logs for seen in _sightings(_putting(table, context), context)]
    in_full = sum(bool(seen.slot and seen.slot.tier) for seen in moved)
    if 2 * in_full <= len(moved):
        return None
    stocked = _sightings(inventory, context) if inventory else []
    by_block = defaultdict(list)
    spellings: dict[str, str] = {}
    for seen in [*moved, *stocked]:
        if seen.slot and seen.slot.tier:
            name = spellings.setdefault(seen.slot.block.casefold(), seen.slot.block)
            by_block[name].append(seen)
    return parse(Layout, {"block": [_block(name, by_block[name]) for name in sorted(by_block)]})


def _putting(table: Table, context: Context) -> Table:
    """Return the rows that put a container in a slot."""
    kinds = readable(table, lambda rows: rows.parse("kind", context.kind_of))
    wanted = ("place", "relocate", "housekeeping")
    return table.select([row for row, line in enumerate(table.lines) if kinds.get(line) in wanted])


def _sightings(table: Table, context: Context) -> list[Sighting]:
    """Read the good rows. The bad ones are reported when the log itself is read."""

    def read(rows: Table) -> list[Sighting]:
        visits = records_of(rows, context, "time").visits
        slots = positions.slots_of(rows, None)
        return list(map(Sighting, slots, visits.length_ft.tolist(), visits.cargo.tolist()))

    return list(readable(table, read).values())


def _block(name: str, sightings: list[Sighting]) -> dict[str, Any]:
    slots = [seen.slot for seen in sightings if seen.slot]
    last_bay = max(slot.bay for slot in slots)
    block = {
        "name": name,
        "bays": last_bay,
        "rows": max(slot.row for slot in slots),
        "tiers": max(slot.tier for slot in slots),
        "cargo": sorted({seen.cargo for seen in sightings}),
        "paired_bays": _is_paired(sightings),
    }
    if block["paired_bays"]:
        return block | {"bays": last_bay // 2 + 1}
    return block | {"lengths_ft": sorted({seen.length_ft for seen in sightings} - {0})}


def _is_paired(sightings: list[Sighting]) -> bool | None:
    """Return whether the bay numbers are those of paired bays, or None if they leave it open."""
    sized = [(seen.slot.bay, seen.length_ft) for seen in sightings if seen.slot and seen.length_ft]
    short_bays = [bay for bay, length_ft in sized if length_ft <= SHORT_FT]
    long_bays = [bay for bay, length_ft in sized if length_ft > SHORT_FT]
    if not long_bays and set(short_bays) <= {1}:
        return None
    odd = sum(bay % 2 == 1 for bay in short_bays)
    if odd + sum(bay % 4 == 2 for bay in long_bays) >= AGREEING_SHARE * len(sized):
        return True
    # Long containers in bays 4, 8 and so on stand across two pairs, which a layout cannot say.
    if odd + sum(bay % 2 == 0 for bay in long_bays) >= AGREEING_SHARE * len(sized):
        return None
    return False
