"""A live yard that keeps its state in a folder."""

import contextlib
import threading
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, Self

from msgspec.structs import replace

from stowline.core.errors import Conflict, InputError, StorageError
from stowline.io.dates import DAY, find_zone, stamp
from stowline.policy.file import Policy
from stowline.problems.yard.layout import layout_of
from stowline.problems.yard.live import advising, snapshots
from stowline.problems.yard.live.actions import Action, action_of
from stowline.problems.yard.live.advice import Advice, Restacking, Time
from stowline.problems.yard.live.conflicts import Overlay
from stowline.problems.yard.live.export import Export
from stowline.problems.yard.live.messages import decode_events
from stowline.problems.yard.live.occupancy import occupancy_of
from stowline.problems.yard.live.reading import Reader, text_of
from stowline.problems.yard.live.recording import Batch
from stowline.problems.yard.live.reports import (
    Flagged,
    GivenAdvice,
    Occupancy,
    Receipt,
    ReservedSlot,
    ShadowReport,
)
from stowline.problems.yard.live.setup import settle_setup
from stowline.problems.yard.live.shadow import MAX_RECENT, AdviceLog
from stowline.problems.yard.live.state import YardState, forget_summaries
from stowline.problems.yard.live.store import Store
from stowline.problems.yard.live.tracker import agent_of

MAX_RESERVE_SECONDS = 366 * DAY


class PersistentYard:
    """A yard that is told of each event, advises on slots, and survives a crash.

    `layout` is a TOML file or a dict, `state` is a folder, and `policy` is by default the shipped
    one. `timezone` is that of times without an offset. Threads may share a yard, and take turns.
    A wrong input, or a folder that is in use or damaged, raises `InputError`.
    """

    def __init__(
        self,
        layout: Any,
        state: str | PathLike,
        policy: Policy | str | PathLike | None = None,
        *,
        timezone: str | None = None,
    ):
        self.layout = layout_of(layout)
        self._agent = agent_of(policy)
        find_zone(timezone)
        self._lock = threading.RLock()
        self._is_closed = False
        self._store = Store(Path(state))
        try:
            with self._store.opening():
                self._zone = settle_setup(self._store, self.layout, timezone)
                loaded = YardState(self._store, self.layout, self._agent, self._zone)
                self._advice = AdviceLog(self._zone, loaded.journal.last_moves(4 * MAX_RECENT))
        except BaseException:
            self._store.close()
            raise
        self._state: YardState | None = loaded  # It is None if it must be read again.
        self._reader = Reader(self.layout, self._zone)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __len__(self) -> int:
        with self._using() as state:
            return len(state.tracker.stays)

    @property
    def has_backlog(self) -> bool:
        """Whether the next call may be slow, as it must fit forecasts or read the state again."""
        state = self._state
        return state is None or state.refits.is_due

    def close(self) -> None:
        """Release the folder."""
        with self._lock:
            self._is_closed = True
            self._store.close()

    def warm_up(self) -> None:
        """Load the kernels, so that the first real request need not wait. It changes nothing."""
        advising.warm_up(self._agent)

    def apply(self, events: Any) -> list[Receipt]:
        """Record a batch of events durably, whole or not at all, and return a receipt for each.

        `events` is a JSON array as bytes, or a list of dicts or of `messages.Event`. A wrong form
        raises `InputError`, an impossible event `Conflict`, and a failed write `StorageError`.
        """
        messages = decode_events(events)
        actions = [action_of(message, self._reader) for message in messages]
        with self._using() as state:
            receipts, new = self._sift(state, actions)
            if new:
                batch = Batch(state, self._advice)
                with self._changing():
                    for index in new:
                        receipt = batch.record(actions[index])
                        state.journal.add_event(messages[index], receipt)
                        receipts[receipt.event_id] = receipt
                    state.save()
                for move in batch.first_moves.values():
                    self._advice.settle(move)
        answers = [receipts[action.event_id] for action in actions]
        for index in set(range(len(actions))).difference(new):
            answers[index] = replace(answers[index], status="repeated")
        return answers

    def advise(
        self,
        container: Any,
        time: Time,
        candidates: Iterable[Any] | None = None,
        top: int = 5,
        reserve_seconds: float | None = None,
    ) -> list[Advice]:
        """Return legal slots, best first, for an arrival or for a container that is in the way.

        `container` is an id, a dict, a `messages.Unit` or a `Container`. A candidate is a dict, a
        `messages.Position` or a tuple. With `reserve_seconds`, the best slot is reserved durably.
        """
        seconds = self._reader.moment(time)
        if reserve_seconds and not 0 < reserve_seconds <= MAX_RESERVE_SECONDS:
            raise InputError(f"reserve_seconds must lie from 0 to {MAX_RESERVE_SECONDS:,.0f}")
        stacks = None if candidates is None else advising.stacks_of(candidates)
        with self._using() as state:
            stay = advising.stay_of(state, self._reader, container, seconds)
            advice = advising.advise(state, stay, seconds, stacks, max(top, 1))
            best = advice[0].slot if advice else None
            until = seconds + reserve_seconds if reserve_seconds and best else None
            if best and until:
                with self._changing():
                    state.reservations.expire(seconds)
                    state.reservations.add(advising.reservation(state, stay, best, until))
            self._advice.add(stay.container, seconds, best, until)
        return advice

    def release(self, container: str | int) -> bool:
        """Give up a container's reservation, and return whether it had one."""
        name = text_of(container)
        with self._using() as state:
            if name not in state.reservations:
                return False
            with self._changing():
                state.reservations.remove(name)
        return True

    def member_to_take(self, container: str | int) -> str:
        """Return the most accessible member of a wanted container's pool, which may be itself."""
        with self._using() as state:
            return state.tracker.member_to_take(text_of(container))

    def in_the_way(self, container: str | int) -> list[str]:
        """Return the containers that must move before this one can, in the order of lifting."""
        with self._using() as state:
            return state.tracker.in_the_way(state.tracker.stay_of(text_of(container)).container)

    def housekeeping(self, time: Time, block: str | None = None, top: int = 5) -> list[Restacking]:
        """Return the best move of each crane, or of one block's, that may restack now."""
        seconds = self._reader.moment(time)
        with self._using() as state:
            moves = advising.restackings(state, seconds, None if block is None else str(block))
            for container, advice in moves:
                self._advice.add(container, seconds, advice[0].slot)
        return [Restacking(container, advice[: max(top, 1)]) for container, advice in moves]

    def stock(self) -> list[dict[str, Any]]:
        """Return each container with its slot and present plan, as a stock event takes it."""
        with self._using() as state:
            return snapshots.entries(state.tracker)

    def occupancy(self) -> Occupancy:
        """Return how full each block and stack is."""
        with self._using() as state:
            return occupancy_of(state)

    def recent_advice(self, limit: int = 50) -> list[GivenAdvice]:
        """Return the latest advice, newest first."""
        with self._lock:
            return self._advice.recent(limit)

    def recent_breaches(self, limit: int = 50) -> list[Flagged]:
        """Return the latest events that were flagged, newest first."""
        with self._using() as state:
            return list(islice(state.journal.flagged_events(), max(limit, 0)))

    def reservations(self) -> list[ReservedSlot]:
        """Return the reservations that had not run out at the last change, by their expiry."""
        with self._using() as state:
            held = sorted(state.reservations, key=lambda reservation: reservation.expires)
        return [
            ReservedSlot(each.container, each.stack, stamp(each.expires, self._zone))
            for each in held
        ]

    def shadow_report(self) -> ShadowReport:
        """Return the agreement with the policy and the relocations, in all and by day."""
        with self._using() as state:
            return state.tallies.report()

    def export(self, path: str | PathLike) -> dict[str, Any]:
        """Write the journal as a move log in CSV, and return the options that `train` needs.

        Side files stand beside it, and the options `layout`, `inventory` and `revisions` name them.
        The move log can also be read alone. Other threads may use the yard meanwhile.
        """
        with self._store.guarded(), self._store.snapshot() as db:
            return Export(db, self.layout, self._zone).write(Path(path))

    def use_policy(self, policy: Policy | str | PathLike | None) -> None:
        """Advise with another policy from now on. If it is refused, the old one stays."""
        agent = agent_of(policy)
        advising.warm_up(agent)
        with self._using():
            with self._changing():
                forget_summaries(self._store)
                state = YardState(self._store, self.layout, agent, self._zone)
            self._agent = agent
            self._state = state

    def _sift(
        self, state: YardState, actions: Sequence[Action]
    ) -> tuple[dict[str, Receipt], list[int]]:
        """Return the receipts of known events and the indices of new ones, or raise `Conflict`."""
        overlay = Overlay(state.tracker)
        receipts = {}
        new = []
        seen: dict[str, Action] = {}
        for index, action in enumerate(actions):
            event_id = action.event_id
            if event_id not in seen and (found := state.journal.find_event(event_id)):
                event, receipts[event_id] = found
                seen[event_id] = action_of(event, self._reader)
            if event_id not in seen:
                overlay.play(action)
                seen[event_id] = action
                new.append(index)
            elif seen[event_id] != action:
                raise Conflict(event_id, "another event already has this event_id")
        return receipts, new

    @contextlib.contextmanager
    def _using(self) -> Iterator[YardState]:
        """Wait for the other threads, and return the state."""
        with self._lock, self._store.guarded():
            if self._is_closed:
                raise StorageError("the yard is closed")
            if self._state is None:
                self._state = YardState(self._store, self.layout, self._agent, self._zone)
            yield self._state

    @contextlib.contextmanager
    def _changing(self) -> Iterator[None]:
        """Run a transaction. If it fails, the memory is read again from the database."""
        state = self._state
        self._state = None
        with self._store.transaction():
            yield
        self._state = state
