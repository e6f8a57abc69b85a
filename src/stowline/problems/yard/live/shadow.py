"""Shadow mode: what was advised beside what was done."""

from collections import deque
from collections.abc import Iterable
from datetime import UTC, datetime, tzinfo
from itertools import islice
from typing import NamedTuple

import msgspec

from stowline.io.dates import stamp
from stowline.problems.yard.layout import Slot
from stowline.problems.yard.live.journal import MoveRow
from stowline.problems.yard.live.reports import GivenAdvice, ShadowReport, Tally
from stowline.problems.yard.live.store import Store, encode

MAX_RECENT = 500
MAX_OPEN = 20_000  # Beyond this, the oldest advice that no move has followed is forgotten.
_COUNTS = [field.name for field in msgspec.structs.fields(Tally) if field.type is int]


class Asked(NamedTuple):
    """A piece of advice. Its times are spelt out only if somebody looks."""

    time: float
    reserved_until: float | None
    report: GivenAdvice


class AdviceLog:
    """Recent advice, in memory only, so that giving it waits for no disk."""

    def __init__(self, zone: tzinfo | None, earlier: Iterable[MoveRow]):
        self._zone = zone
        self._recent = deque[Asked](maxlen=MAX_RECENT)
        self._open: dict[str, GivenAdvice] = {}
        for move in earlier:
            if move.was_asked:
                self.add(move.container, move.time, move.advised)
                self.settle(move)

    def add(
        self, container: str, time: float, best: Slot | None, reserved_until: float | None = None
    ) -> None:
        """Note the best slot of some advice."""
        report = GivenAdvice("", container, best)
        self._recent.append(Asked(time, reserved_until, report))
        self._open.pop(container, None)
        self._open[container] = report
        if len(self._open) > MAX_OPEN:
            self._open = dict(islice(self._open.items(), MAX_OPEN // 10, None))

    def open_for(self, container: str) -> GivenAdvice | None:
        """Return the latest advice for a container, unless it has moved since."""
        return self._open.get(container)

    def settle(self, move: MoveRow) -> None:
        """Note what was done after the advice, once that is durable."""
        if report := self._open.pop(move.container, None):
            report.done = move.done
            report.status = "followed" if move.was_asked and agrees(move) else "overruled"

    def recent(self, limit: int) -> list[GivenAdvice]:
        """Return copies of the latest advice, newest first."""
        return [
            msgspec.structs.replace(
                report,
                time=stamp(time, self._zone),
                reserved_until=None if until is None else stamp(until, self._zone),
            )
            for time, until, report in islice(reversed(self._recent), max(limit, 0))
        ]


class Tallies:
    """The counts of each day, which are kept up to date so that no report reads the journal."""

    def __init__(self, store: Store, zone: tzinfo | None):
        self._store = store
        self._zone = zone or UTC
        self._changed: dict[object, Tally] = {}

    def count(self, move: MoveRow, is_flagged: bool) -> None:
        """Count a move on its local day."""
        day = datetime.fromtimestamp(move.time, self._zone).date()
        if day not in self._changed:
            stored = self._store.value("SELECT tally FROM days WHERE day = ?", str(day))
            self._changed[day] = _decode(stored) if stored else Tally(str(day))
        tally = self._changed[day]
        tally.flagged += is_flagged
        if move.kind == "retrieve":
            tally.retrievals += 1
        elif move.kind == "housekeeping":
            tally.housekeeping += 1
        else:
            tally.placements += move.kind == "place"
            tally.relocations += move.kind == "relocate"
            tally.overflows += move.done is None
            tally.decisions += 1
            tally.asked += move.was_asked
            tally.agreed += agrees(move)

    def save(self) -> None:
        """Write the days that have changed."""
        rows = [(tally.day, encode(tally)) for tally in self._changed.values()]
        self._store.execute_many("INSERT OR REPLACE INTO days VALUES (?, ?)", rows)
        self._changed.clear()

    def report(self) -> ShadowReport:
        """Return all days and their total."""
        rows = self._store.execute("SELECT tally FROM days ORDER BY day")
        days = [_decode(tally) for (tally,) in rows]
        total = Tally()
        for name in _COUNTS:
            setattr(total, name, sum(getattr(day, name) for day in days))
        for tally in (total, *days):
            if tally.decisions:
                tally.agreement = tally.agreed / tally.decisions
            if tally.retrievals:
                tally.relocations_per_retrieval = tally.relocations / tally.retrievals
        return ShadowReport(total, days)


def agrees(move: MoveRow) -> bool:
    """Return whether a move went to the advised stack, or to the overflow area for lack of one."""
    if move.advised is None or move.done is None:
        return move.advised == move.done
    return move.advised[:3] == move.done[:3]


_decode = msgspec.json.Decoder(Tally).decode
