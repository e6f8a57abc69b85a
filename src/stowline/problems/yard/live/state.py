"""A persistent yard's state in memory, and how it is read from its database and written back."""

import io
from datetime import tzinfo

import msgspec
import numpy as np

from stowline.core.env import Agent
from stowline.problems.yard.housekeeping import CraneLog
from stowline.problems.yard.layout import Layout
from stowline.problems.yard.live.advisor import SUMMARIES, TABLES
from stowline.problems.yard.live.calls import Calls
from stowline.problems.yard.live.journal import Journal, StoredCalls
from stowline.problems.yard.live.refits import Refits, Schedule
from stowline.problems.yard.live.reservations import Reservations
from stowline.problems.yard.live.shadow import Tallies
from stowline.problems.yard.live.store import Store, encode
from stowline.problems.yard.live.tracker import Tracker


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


def _as_bytes(array: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def _as_array(blob: bytes) -> np.ndarray:
    try:
        return np.load(io.BytesIO(blob), allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise msgspec.DecodeError(f"an array cannot be read: {error}") from None
