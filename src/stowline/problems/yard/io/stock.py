"""The starting stock: where each container stands, and which of the log's visits it is."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stowline.core.errors import InputError
from stowline.io.bad_rows import Fault
from stowline.io.tables import Table
from stowline.problems.yard.instance import UNKNOWN, Visits
from stowline.problems.yard.io import positions
from stowline.problems.yard.io.codes import USUAL_LENGTH_FT
from stowline.problems.yard.io.records import (
    Context,
    Records,
    join,
    readable,
    records_of,
    refuse,
    without_duplicates,
)
from stowline.problems.yard.io.stays import Stays, Stock
from stowline.problems.yard.layout import Layout, Slot

# Where the log has one of these for a container of the stock, the inventory's value counts.
_BLANKS = {
    **{"arrival": np.nan, "departure": np.inf, "planned": np.nan, "weight_kg": np.nan},
    **{"length_ft": 0, "cargo": "dry", "imo_class": "", "mode": UNKNOWN, "call": "", "port": ""},
    **{"line": "", "inbound_call": "", "features": ""},
}


class Inventory(NamedTuple):
    """An entry for each row of an inventory."""

    records: Records
    slots: list[Slot | None]
    skipped: Table

    @property
    def stock(self) -> Stock:
        """The containers that it lists, and those of which it had only bad rows."""
        listed = set(self.records.visits.container.tolist())
        return Stock(listed, set(self.skipped.texts("container")) - listed)


def read(table: Table, context: Context) -> Inventory:
    """Read an inventory's rows, without holding them against the layout yet."""
    if positions.has_unread_positions(table.whole(), context.layout):
        raise InputError(f"the positions cannot be read; {positions.FORMAT_HINT}", table.source)
    distinct = without_duplicates(table, context)
    slots = positions.slots_of(distinct, context.layout)
    return Inventory(records_of(distinct, context), slots, table.left_out())


def stacked(inventory: Inventory, layout: Layout) -> Visits:
    """Return the inventory's containers with their stacks and tiers."""
    numbers = {stack: number for number, stack in enumerate(layout.stacks())}
    refuse(_misplaced(inventory, layout))
    slots = [slot for slot in inventory.slots if slot]
    refuse(_floating(inventory, slots, layout))
    visits = inventory.records.visits._replace(
        stack=np.array([numbers[slot[:3]] for slot in slots], dtype=int),
        tier=np.array([slot.tier for slot in slots], dtype=int),
    )
    _sink(visits)
    return visits


def with_stock(stays: Stays, inventory: Inventory, layout: Layout) -> Records:
    """Give slots to the log's visits that the inventory lists, and append those that it lacks.

    A listed container is its first visit in the log, unless the inventory says it left before.
    """
    visits = stays.records.visits
    listed = inventory.records.visits
    visit_of = _first_visits(visits, listed.container)
    arrival = np.append(visits.arrival, np.nan)[visit_of]
    is_logged = (visit_of >= 0) & ~(listed.departure <= arrival)
    others = np.delete(visits.arrival, visit_of[is_logged])
    begins = np.nanmin(np.concatenate([others, visits.departure, [np.inf]]))
    arrives_later = is_logged & (arrival > begins)
    is_lost = np.isin(listed.container, [*stays.lost]) & np.isinf(listed.departure)
    is_lost &= ~is_logged | arrives_later
    inventory.records.refuse(
        arrives_later & ~is_lost,
        "is in the starting stock, but the log has it arrive later",
        "; give the departure that ends this stay",
    )
    is_logged &= ~is_lost
    rows = visit_of[is_logged]
    logged_lengths = visits.length_ft[rows]
    lengths = np.where(logged_lengths > 0, logged_lengths, listed.length_ft[is_logged])
    listed.length_ft[is_logged] = lengths

    stock = inventory.records._replace(visits=stacked(inventory, layout))
    merged = join([stays.records, stock.take(np.flatnonzero(~is_logged & ~is_lost).tolist())])
    _fill(merged.visits, rows, stock.visits.where(is_logged))
    _sink(merged.visits)
    return merged


def _first_visits(visits: Visits, names: np.ndarray) -> np.ndarray:
    """Return the first visit of each of these containers, or -1 if it has none."""
    order = np.argsort(np.nan_to_num(visits.arrival, nan=-np.inf), kind="stable")[::-1]
    first = dict(zip(visits.container[order].tolist(), order.tolist(), strict=True))
    return np.array([first.get(name, -1) for name in names.tolist()], dtype=int)


def _fill(visits: Visits, rows: np.ndarray, listed: Visits) -> None:
    visits.stack[rows] = listed.stack
    visits.tier[rows] = listed.tier
    for name, blank in _BLANKS.items():
        column = getattr(visits, name)
        is_blank = np.isnan(column[rows]) if blank is np.nan else column[rows] == blank
        column[rows] = np.where(is_blank, getattr(listed, name), column[rows])


def _sink(visits: Visits) -> None:
    """Lower the containers that stood on one that was left out."""
    heights: dict[int, int] = defaultdict(int)
    for index in np.argsort(visits.tier, kind="stable").tolist():
        if visits.stack[index] >= 0:
            heights[visits.stack[index]] += 1
            visits.tier[index] = heights[visits.stack[index]]


def _exists(slot: Slot | None, layout: Layout) -> bool:
    for block in layout.block:
        if slot and block.name == slot.block:
            return block.has_slot(slot.bay, slot.row, slot.tier)
    return False


def _misplaced(inventory: Inventory, layout: Layout) -> Iterator[Fault]:
    """Yield the rows whose slot does not exist, does not fit the container, or is taken."""
    blocks = {block.name: block for block in layout.block}
    visits = inventory.records.visits
    lines: dict[str | Slot, int] = {}
    for index, slot in enumerate(inventory.slots):
        origin = inventory.records.origins[index]
        name = str(visits.container[index])
        length_ft = int(visits.length_ft[index]) or USUAL_LENGTH_FT
        if slot is None or not _exists(slot, layout):
            message = f"{name} has no slot of the layout" + (f" at {slot}" if slot else "")
            yield origin.fault("a container has no slot of the layout", message)
            continue
        block = blocks[slot.block]
        neighbours = block.overlapping_bays(slot.bay)
        claims: list[str | Slot] = [name, slot, *(slot._replace(bay=bay) for bay in neighbours)]
        taken = next((claim for claim in claims if claim in lines), None)
        if not block.fits_bay(slot.bay, length_ft):
            rule = "20 ft containers stand in odd bays, and longer ones in bays 2, 6, 10 and so on"
            message = f"{name} is {length_ft} ft long and does not fit {slot}; {rule}"
            yield origin.fault("a container does not fit its bay", message)
        elif taken in (name, slot):
            message = f"{taken} is also on line {lines[taken]}"
            yield origin.fault("a container or a slot is listed twice", message)
        elif taken:
            message = f"{slot} overlaps {taken}, which is on line {lines[taken]}"
            yield origin.fault("two slots overlap", message)
        else:
            lines[name] = origin.line
            lines[slot] = origin.line


def _floating(inventory: Inventory, slots: list[Slot], layout: Layout) -> Iterator[Fault]:
    """Yield the rows with nothing under them, unless a skipped row may have stood there."""
    skipped = readable(inventory.skipped, lambda table: positions.slots_of(table, layout))
    free = {slot for slot in skipped.values() if slot and _exists(slot, layout)} - set(slots)
    occupied = free | set(slots)

    def stands(slot: Slot) -> bool:
        return slot.tier == 1 or slot._replace(tier=slot.tier - 1) in occupied

    # A skipped row whose own slot is wrong may belong in any gap.
    if sum(map(stands, free)) < len(inventory.skipped):
        return
    for slot, origin in zip(slots, inventory.records.origins, strict=True):
        if not stands(slot):
            yield origin.fault("nothing stands under a container", f"nothing stands under {slot}")
