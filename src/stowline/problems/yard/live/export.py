"""Writing a persistent yard's journal as the files that `train` and `evaluate` read."""

import functools
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from datetime import tzinfo
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from stowline.core.errors import InputError
from stowline.io.dates import stamp
from stowline.io.files import check_writable, csv_text, write_atomic
from stowline.problems.yard.dwell.attributes import name_key
from stowline.problems.yard.instance import MODES
from stowline.problems.yard.io.columns import COLUMNS, SLOT
from stowline.problems.yard.io.weights import HEAVIEST_KG, LIGHTEST_KG
from stowline.problems.yard.layout import Layout
from stowline.problems.yard.live.journal import MOVE_COLUMNS, MoveRow, move_of
from stowline.problems.yard.live.stays import Facts

_ATTRIBUTES = (
    *("length_ft", "cargo", "weight_kg", "outbound_mode", "outbound_visit", "discharge_port"),
    *("planned_departure", "imo_class", "line", "inbound_visit"),
)
_KINDS = {"stock": "place", "added": "place", "moved": "relocate", "removed": "retrieve"}
_NO_SLOT = (None,) * len(SLOT)


class Export:
    """One export, from a connection that sees a single moment of the database."""

    def __init__(self, db: sqlite3.Connection, layout: Layout, zone: tzinfo | None):
        self._db = db
        self._layout = layout
        self._zone = zone
        self._stamp = functools.lru_cache(4096)(self._spell)
        self._decode = msgspec.json.Decoder(Facts).decode
        self._features = self._feature_columns()
        self._starting = self._starting_stock()

    def write(self, path: Path) -> dict[str, Any]:
        """Write the move log and its side files, and return the options for reading them."""
        if path.suffix.casefold() != ".csv":
            raise InputError("a move log is written as CSV, so its name must end in .csv", path)
        check_writable(path)
        features = list(dict.fromkeys(self._features.values()))
        header = ["container", "time", "kind", *SLOT, *_ATTRIBUTES, *features]
        write_atomic(path, csv_text([*header, "appointment", "announced"], self._moves(features)))
        options: dict[str, Any] = {"layout": path.with_suffix(".layout.toml")}
        write_atomic(options["layout"], _settled(self._layout).to_toml())

        header = ["container", "arrival", *SLOT, *_ATTRIBUTES, *features]
        if side := _write_side(path, "inventory", header, self._inventory(features)):
            options["inventory"] = side
        header = ["container", "time", "outbound_visit", "planned_departure", "appointment"]
        if side := _write_side(path, "revisions", header, self._revisions()):
            options |= {"revisions": side, "plans": "initial"}
        header = ["container", "time", "kind", "advised", "done", "asked"]
        _write_side(path, "advice", header, self._advice())
        if self._zone:
            options["timezone"] = str(self._zone)
        return options

    def _rows(self, condition: str = "1") -> Iterator[tuple[MoveRow, float, bytes]]:
        """Yield the moves in the journal's order, each with its visit's arrival and facts."""
        tables = "moves CROSS JOIN visits USING (visit)"
        query = f"SELECT arrival, facts, {MOVE_COLUMNS} FROM {tables} WHERE {condition}"
        for arrival, facts, *move in self._db.execute(f"{query} ORDER BY move"):
            yield move_of(*move), arrival, facts

    def _feature_columns(self) -> dict[str, str]:
        """Return the column of each feature. Names that differ only in spelling share one."""
        query = "SELECT DISTINCT key FROM visits, json_each(CAST(facts AS TEXT), '$.features')"
        taken = {name_key(name) for role, known in COLUMNS.items() for name in (role, *known.names)}
        columns: dict[str, str] = {}
        features = {}
        for (name,) in self._db.execute(query):
            # A feature must not pass for one of the log's own columns.
            column = f"feature {name}" if name_key(name) in taken or not name_key(name) else name
            features[name] = columns.setdefault(name_key(name), column)
        return features

    def _starting_stock(self) -> dict[int, tuple[MoveRow, float, Facts]]:
        """Return the visits that an inventory can hold. The rest are written as placements."""
        blocks = {block.name: block for block in self._layout.block}
        stock = {}
        slots = set()
        for move, arrival, blob in self._rows("kind = 'stock'"):
            slot = move.done
            facts = self._decode(blob)
            if not (slot and slot.block in blocks):
                continue
            block = blocks[slot.block]
            sides = block.overlapping_bays(slot.bay)
            overlaps = any(slot._replace(bay=bay) in slots for bay in sides)
            stands = slot.tier == 1 or slot._replace(tier=slot.tier - 1) in slots
            if stands and not overlaps and block.fits_slot(slot, facts.length_ft):
                stock[move.visit] = (move, arrival, facts)
                slots.add(slot)
        return dict(sorted(stock.items()))

    def _moves(self, features: Sequence[str]) -> Iterator[tuple]:
        last_times: dict[str, float] = {}
        for move, _, blob in self._rows():
            # Whatever the senders' clocks said, a container's moves happened in this order.
            time = max(move.time, last_times.get(move.container, move.time))
            last_times[move.container] = time
            if move.kind == "stock" and move.visit in self._starting:
                continue
            kind = _KINDS.get(move.kind, move.kind)
            head = (move.container, self._stamp(time), kind, *(move.done or _NO_SLOT))
            facts = self._decode(blob)
            if kind != "place":
                # A plan in a later row would count as news.
                yield (*head, facts.length_ft, *[None] * (len(_ATTRIBUTES) + len(features) + 1))
                continue
            announced = None if facts.appointment is None else time
            booking = (self._stamp(facts.appointment), self._stamp(announced))
            yield (*head, *self._attributes(facts, features), *booking)

    def _inventory(self, features: Sequence[str]) -> Iterator[tuple]:
        for move, arrival, facts in self._starting.values():
            head = (move.container, self._stamp(arrival), *(move.done or _NO_SLOT))
            yield (*head, *self._attributes(facts, features))

    def _revisions(self) -> Iterator[tuple]:
        for move, arrival, facts in self._starting.values():
            if facts.appointment is not None:
                yield (
                    move.container,
                    self._stamp(arrival),
                    None,
                    None,
                    self._stamp(facts.appointment),
                )
        rows = self._db.execute(
            "SELECT container, known, call, planned, is_appointment FROM revisions "
            "CROSS JOIN visits USING (visit) WHERE departure IS NULL OR known < departure"
        )
        for container, known, call, planned, is_appointment in rows:
            plan = (None, self._stamp(planned)) if is_appointment else (self._stamp(planned), None)
            yield (container, self._stamp(known), call, *plan)

    def _advice(self) -> Iterator[tuple]:
        for move, _, _ in self._rows("kind IN ('place', 'relocate', 'housekeeping')"):
            slots = (str(move.advised or ""), str(move.done or ""))
            yield (move.container, self._stamp(move.time), move.kind, *slots, int(move.was_asked))

    def _attributes(self, facts: Facts, features: Sequence[str]) -> tuple:
        is_weighed = LIGHTEST_KG < (facts.weight_kg or 0) <= HEAVIEST_KG
        values = {self._features[name]: value for name, value in facts.features.items()}
        return (
            facts.length_ft,
            facts.cargo,
            f"{facts.weight_kg:.4f}".removesuffix(".0000") if is_weighed else None,
            MODES[facts.mode],
            facts.call,
            facts.port,
            self._stamp(facts.planned),
            facts.imo_class,
            facts.line,
            facts.inbound_call,
            *map(values.get, features),
        )

    def _spell(self, seconds: float | None) -> str | None:
        return None if seconds is None else stamp(seconds, self._zone)


def _settled(layout: Layout) -> Layout:
    """Return the layout as live use reads it, so that a replay has nothing to ask."""
    blocks = tuple(replace(block, paired_bays=bool(block.paired_bays)) for block in layout.block)
    return replace(layout, block=blocks)


def _write_side(path: Path, name: str, header: list[str], rows: Iterable[tuple]) -> Path | None:
    """Write a side file and return its path, unless it would have no rows."""
    text = csv_text(header, rows)
    if text == csv_text(header, ()):
        return None
    side = path.with_suffix(f".{name}.csv")
    write_atomic(side, text)
    return side
