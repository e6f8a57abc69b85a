"""A persistent yard's state in memory, and how it is read from its database and written back."""

import io
from collections.abc import Sequence
from datetime import tzinfo

import msgspec
import numpy as np

from stowline.core.env import Agent
from stowline.core.errors import InputError
from stowline.io.dates import find_zone
from stowline.problems.yard.housekeeping import CraneLog
from stowline.problems.yard.layout import Block, Layout, Slot
from stowline.problems.yard.live.advisor import SUMMARIES, TABLES
from stowline.problems.yard.live.calls import Calls
from stowline.problems.yard.live.journal import Journal, StoredCalls
from stowline.problems.yard.live.refits import Refits, Schedule
from stowline.problems.yard.live.reservations import Reservations
from stowline.problems.yard.live.shadow import Tallies
from stowline.problems.yard.live.stays import Stay
from stowline.problems.yard.live.store import Store, encode
from stowline.problems.yard.live.tracker import Tracker


class Setup(msgspec.Struct, frozen=True):
    """What a yard was last opened with."""

    layout: Layout
    timezone: str | None


class Progress(msgspec.Struct):
    """The small part of the state, which every batch writes anew."""

    origin: float | None = None
    latest: float | None = None
    period: float | None = None
    stream: int | None = None
    crane_positions: dict[str, tuple[float, float]] = {}  # They are a bay's and a row's, by block.
    crane_log: CraneLog = msgspec.field(default_factory=CraneLog)
    schedule: Schedule = msgspec.field(default_factory=Schedule)


class YardState:
    """All that decisions depend on. Reading it takes as long as the stock is large."""

    def __init__(self, store: Store, layout: Layout, agent: Agent, zone: tzinfo | None):
        self.store = store
        self.journal = Journal(store)
        tables = (StoredCalls(store, "outbound_calls"), StoredCalls(store, "inbound_calls"))
        self.tracker = Tracker(layout, agent, zone, Calls(layout, *tables))
        self.reservations = Reservations(store, self.tracker)
        self.tallies = Tallies(store, zone)
        progress = msgspec.json.decode(store.get("progress") or b"{}", type=Progress)
        self.schedule = progress.schedule
        self.refits = Refits(store, self.tracker, agent.settings, self.schedule)
        self._resume(progress)
        self._load_stock()
        self._load_arrays()
        self._saved_period = progress.period
        self._has_saved_summaries = store.get("summaries") is not None

    def save(self) -> None:
        """Write what a batch has changed, apart from the rows that its events have written."""
        tracker = self.tracker
        advisor = tracker.advisor
        stock = advisor.state.stock
        bays = stock.cranes["bay_position"].tolist()
        positions = zip(bays, stock.cranes["row_position"].tolist(), strict=True)
        progress = Progress(
            tracker.origin,
            tracker.latest,
            advisor.period,
            int(advisor.state.stream[0]),
            dict(zip(tracker.ground.blocks, positions, strict=True)),
            tracker.cranes,
            self.schedule,
        )
        self.store.put("progress", encode(progress))
        self.tallies.save()
        # The arrays are large, but they change only with the period or the model.
        is_older = advisor.has_older_summaries
        if is_older or self._has_saved_summaries or advisor.period != self._saved_period:
            for name in TABLES + SUMMARIES:
                is_kept = is_older or name in TABLES
                self.store.put(name, _as_bytes(getattr(stock, name)) if is_kept else None)
        self._saved_period = advisor.period
        self._has_saved_summaries = is_older

    def _resume(self, progress: Progress) -> None:
        tracker = self.tracker
        advisor = tracker.advisor
        if progress.origin is not None:
            tracker.start_clock(progress.origin)
        if progress.stream is not None:
            advisor.state.stream[0] = progress.stream
        tracker.latest = progress.latest
        tracker.cranes = progress.crane_log
        advisor.period = progress.period
        for name, crane in zip(tracker.ground.blocks, advisor.state.stock.cranes, strict=True):
            if name in progress.crane_positions:
                crane["bay_position"], crane["row_position"] = progress.crane_positions[name]

    def _load_stock(self) -> None:
        tracker = self.tracker
        for stack, is_closed in self.journal.closures():
            if stack in tracker.ground.numbers:
                tracker.set_closed(stack, is_closed)
        stock = self.journal.stock()
        tracker.replace_stock([(stay, slot[:3] if slot else None) for stay, slot in stock])

    def _load_arrays(self) -> None:
        """Read the stored arrays. Those of another policy or version are worked out afresh."""
        advisor = self.tracker.advisor
        advisor.has_older_summaries = False
        for name in TABLES + SUMMARIES:
            array = getattr(advisor.state.stock, name)
            if blob := self.store.get(name):
                stored = _as_array(blob)
                if stored.shape == array.shape and stored.dtype.descr == array.dtype.descr:
                    array[:] = stored
                    advisor.has_older_summaries |= name in SUMMARIES


def forget_summaries(store: Store) -> None:
    """Remove the stored summaries of stacks, which hold for one policy and layout only."""
    for name in SUMMARIES:
        store.put(name, None)


def settle_setup(store: Store, layout: Layout, timezone: str | None) -> tzinfo | None:
    """Record the layout and the zone, unless the stored yard contradicts them. Return the zone."""
    journal = Journal(store)
    blob = store.get("setup")
    stored = msgspec.json.decode(blob, type=Setup) if blob else None
    if stored and timezone not in (None, stored.timezone) and journal.count_events():
        known = stored.timezone or "UTC"
        if timezone != known:
            cause = f"this yard's times are in {known}, so it cannot go on in {timezone}"
            raise InputError(cause, store.path.parent)
    setup = Setup(layout, timezone or (stored.timezone if stored else None))
    zone = find_zone(setup.timezone)
    if setup != stored:
        with store.transaction():
            if stored and stored.layout != layout:
                _change_layout(store, journal, stored.layout, layout)
            store.put("setup", encode(setup))
    return zone


def _change_layout(store: Store, journal: Journal, old: Layout, new: Layout) -> None:
    stock = journal.stock()
    if misfits := _misfits(stock, old, new):
        more = f" and {len(misfits) - 1:,} more" if len(misfits) > 1 else ""
        cause = f"the layout has changed, and the stock does not fit it: {misfits[0]}{more}"
        raise InputError(f"{cause}; move those under the old layout first", store.path.parent)
    forget_summaries(store)
    if old.pool != new.pool:
        calls = Calls(new, StoredCalls(store, "outbound_calls"), {})
        for stay, slot in stock:
            calls.book(stay, stay.plan)
            journal.put_stay(stay, slot)


def _misfits(stock: Sequence[tuple[Stay, Slot | None]], old: Layout, new: Layout) -> list[str]:
    """Name the containers that lose their stack, or that only the old layout has room for."""
    before = {block.name: block for block in old.block}
    after = {block.name: block for block in new.block}
    misfits = []
    for stay, slot in stock:
        if slot is None:
            continue
        block = after.get(slot.block)
        length_ft = stay.facts.length_ft
        if (
            block is None
            or not block.has(slot.bay, slot.row)
            or (fits(before[slot.block], slot, length_ft) and not fits(block, slot, length_ft))
        ):
            misfits.append(f"{stay.container} at {slot}")
    return misfits


def fits(block: Block, slot: Slot, length_ft: int) -> bool:
    """Return whether a block has this slot for a container of this length."""
    is_there = block.has(slot.bay, slot.row) and slot.tier <= block.tiers
    return is_there and block.fits_bay(slot.bay, length_ft)


def _as_bytes(array: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def _as_array(blob: bytes) -> np.ndarray:
    try:
        return np.load(io.BytesIO(blob), allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise msgspec.DecodeError(f"an array cannot be read: {error}") from None
