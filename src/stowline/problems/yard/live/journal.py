"""The rows of a yard's database, as the objects that they stand for."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from stowline.problems.yard.ground import Stack
from stowline.problems.yard.layout import Slot
from stowline.problems.yard.live.calls import Call
from stowline.problems.yard.live.messages import Event, Unit
from stowline.problems.yard.live.reports import Flagged, Receipt
from stowline.problems.yard.live.stays import News, Stay
from stowline.problems.yard.live.store import Store, encode

_decode_slot = msgspec.json.Decoder(Slot).decode


class MoveRow(NamedTuple):
    """A move. A snapshot makes the kinds stock (if it is the first), added, moved and removed."""

    time: float
    kind: str
    container: str
    visit: int
    done: Slot | None = None
    advised: Slot | None = None
    was_asked: bool = False  # If it is false, `advised` is what the advice would have been.


class Journal:
    """Reads and writes rows. The caller begins and ends the transaction."""

    def __init__(self, store: Store):
        self._store = store
        self._execute = store.execute

    def find_event(self, event_id: str) -> tuple[Event, Receipt] | None:
        """Return the event with this id and its receipt, if it has been applied."""
        query = "SELECT body, receipt FROM events WHERE event_id = ?"
        row = self._execute(query, (event_id,)).fetchone()
        if row is None:
            return None
        body, stored = row
        receipt = Receipt(event_id, "applied", [])
        if stored:
            receipt = msgspec.json.decode(stored, type=Receipt)
        return msgspec.json.decode(body, type=Event), receipt

    def add_event(self, event: Event, receipt: Receipt) -> None:
        """Append an event. A receipt that says nothing takes no room."""
        is_plain = not receipt.breaches and receipt.added is None
        row = (receipt.event_id, encode(event), None if is_plain else encode(receipt))
        self._execute("INSERT INTO events VALUES (NULL, ?, ?, ?)", row)

    def flagged_events(self) -> Iterable[Flagged]:
        """Yield the events that had breaches, newest first."""
        query = "SELECT body, receipt FROM events WHERE receipt IS NOT NULL ORDER BY event DESC"
        for body, stored in self._execute(query):
            receipt = msgspec.json.decode(stored, type=Receipt)
            if receipt.breaches:
                event = msgspec.json.decode(body, type=Event)
                name = event.container.id if isinstance(event.container, Unit) else event.container
                container = None if name is None else str(name)
                yield Flagged(receipt.event_id, event.kind, event.time, container, receipt.breaches)

    def count_events(self) -> int:
        """Return the number of events."""
        return self._store.value("SELECT max(event) FROM events") or 0

    def add_move(self, move: MoveRow) -> None:
        """Append a move."""
        time, kind, container, visit, done, advised, was_asked = move
        row = (time, kind, container, visit, _blob(done), _blob(advised), int(was_asked))
        self._execute("INSERT INTO moves VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row)

    def last_moves(self, count: int) -> list[MoveRow]:
        """Return the latest moves, oldest first."""
        rows = self._execute(f"SELECT {MOVE_COLUMNS} FROM moves ORDER BY move DESC LIMIT {count}")
        return [move_of(*row) for row in rows][::-1]

    def begin_visit(self, stay: Stay, is_stock: bool) -> None:
        """Add a stay to the history, and give it its number."""
        row = (stay.arrival, int(is_stock), encode(stay.facts))
        cursor = self._execute("INSERT INTO visits VALUES (NULL, ?, NULL, ?, ?)", row)
        stay.visit = cursor.lastrowid or 0

    def end_visit(self, stay: Stay, time: float) -> None:
        """Note a stay's departure, which no clock's error may put before its arrival."""
        row = (max(time, stay.arrival), stay.visit)
        self._execute("UPDATE visits SET departure = ? WHERE visit = ?", row)

    def add_revision(self, stay: Stay, known: float) -> None:
        """Note that a stay's present plan became known."""
        plan = stay.plan
        row = (stay.visit, stay.container, known, plan.planned, plan.call, int(plan.is_appointment))
        self._execute("INSERT INTO revisions VALUES (?, ?, ?, ?, ?, ?)", row)

    def put_stay(self, stay: Stay, slot: Slot | None) -> None:
        """Write a container of the stock."""
        row = (stay.container, _blob(slot), encode(stay))
        self._execute("INSERT OR REPLACE INTO stock VALUES (?, ?, ?)", row)

    def delete_stay(self, container: str) -> None:
        """Remove a container from the stock."""
        self._execute("DELETE FROM stock WHERE container = ?", (container,))

    def stock(self) -> list[tuple[Stay, Slot | None]]:
        """Return the stock from the ground up."""
        decode_stay = msgspec.json.Decoder(Stay).decode
        rows = self._execute("SELECT stay, slot FROM stock")
        stock = [(decode_stay(stay), _slot(slot)) for stay, slot in rows]
        return sorted(stock, key=lambda pair: pair[1].tier if pair[1] else 0)

    def put_closure(self, stack: Stack, is_closed: bool) -> None:
        """Note that an event has closed or opened a stack."""
        row = (encode(stack), int(is_closed))
        self._execute("INSERT OR REPLACE INTO closures VALUES (?, ?)", row)

    def closures(self) -> Iterable[tuple[Stack, bool]]:
        """Yield each stack that an event has closed or opened, and whether it is closed now."""
        for stack, is_closed in self._execute("SELECT stack, is_closed FROM closures").fetchall():
            yield msgspec.json.decode(stack, type=Stack), bool(is_closed)

    def early_news(self, container: str) -> list[News]:
        """Return the plans that were announced for a container that has yet to arrive."""
        news = self._store.value("SELECT news FROM early_news WHERE container = ?", container)
        return msgspec.json.decode(news, type=list[News]) if news else []

    def put_early_news(self, container: str, news: list[News]) -> None:
        """Replace those plans."""
        self._execute("DELETE FROM early_news WHERE container = ?", (container,))
        if news:
            self._execute("INSERT INTO early_news VALUES (?, ?)", (container, encode(news)))


class StoredCalls:
    """A `CallTable` in the database, of which only the calls in recent use are in memory."""

    def __init__(self, store: Store, table: str):
        self._store = store
        self._table = table
        self._count: int | None = None
        self._cached = functools.lru_cache(4096)(self._read)

    def get(self, name: str) -> Call | None:
        """Return the call of this name, if there is one."""
        return self._cached(name)

    def __setitem__(self, name: str, call: Call) -> None:
        self._count = max(len(self), call.number)
        query = f"INSERT OR REPLACE INTO {self._table} VALUES (?, ?)"
        self._store.execute(query, (name, encode(call)))
        self._cached.cache_clear()

    def __len__(self) -> int:
        if self._count is None:
            self._count = int(self._store.value(f"SELECT count(*) FROM {self._table}"))
        return self._count

    def _read(self, name: str) -> Call | None:
        call = self._store.value(f"SELECT call FROM {self._table} WHERE name = ?", name)
        return msgspec.json.decode(call, type=Call) if call else None


MOVE_COLUMNS = "time, kind, container, visit, done, advised, was_asked"


def move_of(*row: object) -> MoveRow:
    """Return the move in a row of MOVE_COLUMNS."""
    *head, done, advised, was_asked = row
    return MoveRow._make((*head, _slot(done), _slot(advised), bool(was_asked)))


def _blob(slot: Slot | None) -> bytes | None:
    return encode(slot) if slot else None


def _slot(blob: object) -> Slot | None:
    return _decode_slot(blob) if isinstance(blob, bytes) else None
