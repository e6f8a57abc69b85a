"""The rows of a log or an inventory, each read on its own and with its file and line."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from stowline.io.bad_rows import BadRows, Fault
from stowline.io.dates import TimeReader
from stowline.io.tables import Table
from stowline.problems.yard import imo
from stowline.problems.yard.instance import TRUCK, Visits
from stowline.problems.yard.io import codes, contents, features
from stowline.problems.yard.io.weights import weights_of
from stowline.problems.yard.layout import Layout

T = TypeVar("T")

MAX_TEXT = 64
NAMES_SHOWN = 5


@dataclass
class Context:
    """What the tables of one log are read with, and what there is to say about them."""

    layout: Layout | None  # It is None while a layout is being drafted.
    times: TimeReader
    kind_of: Callable[[str], str]
    features: Sequence[str] = ()
    schedule: Mapping[str, float] | None = None  # It holds the planned departure of each call.
    unscheduled: set[str] = field(default_factory=set)  # The schedule lacks these calls.
    duplicates: int = 0
    stays_left_out: int = 0
    notes: list[str] = field(default_factory=list)


class Origin(NamedTuple):
    """The file and the line of a row."""

    source: str | Path
    line: int

    def fault(self, cause: str, message: str) -> Fault:
        """Return a fault of this row."""
        return Fault(self.source, self.line, cause, message)

    def second_arrival(self, container: str, first: "Origin") -> Fault:
        """Return the fault of this row's arrival, during the visit that another row began."""
        message = f"{container} arrives while its visit from {first.seen_from(self)} goes on"
        return self.fault("a container arrives while its visit goes on", message)

    def seen_from(self, other: "Origin") -> str:
        """Return the words by which a message about another row refers to this one."""
        place = f"line {self.line}"
        return place if self.source == other.source else f"{place} of {self.source}"


class Records(NamedTuple):
    """An entry for each row. A length that is not given is 0, and a time NaN."""

    visits: Visits
    origins: list[Origin]
    appointment: np.ndarray
    announced: np.ndarray

    def take(self, indices: Sequence[int]) -> "Records":
        """Return the entries with these indices."""
        rows = np.array(indices, dtype=int)
        origins = [self.origins[index] for index in indices]
        return Records(
            self.visits.where(rows), origins, self.appointment[rows], self.announced[rows]
        )

    def refuse(self, faulty: np.ndarray, cause: str, advice: str = "") -> None:
        """Raise `BadRows` for the marked entries. The cause is said of their containers."""
        refuse(
            self.origins[index].fault(
                f"a container {cause}", f"{self.visits.container[index]} {cause}{advice}"
            )
            for index in np.flatnonzero(faulty).tolist()
        )


def refuse(faults: Iterable[Fault]) -> None:
    """Raise `BadRows` if there are any faults."""
    if found := list(faults):
        raise BadRows(found)


def join(parts: Sequence[Records]) -> Records:
    """Return the entries of several tables, one table after the other."""
    columns = zip(*(part.visits for part in parts), strict=True)
    return Records(
        Visits(*map(np.concatenate, columns)),
        [origin for part in parts for origin in part.origins],
        np.concatenate([part.appointment for part in parts]),
        np.concatenate([part.announced for part in parts]),
    )


def records_of(table: Table, context: Context, arrival_role: str = "arrival") -> Records:
    """Read what each row says of its container, with the time in `arrival_role` as its arrival."""
    containers = texts_of(table, "container")
    table.refuse(containers == "", "container is empty")
    arrival, planned = context.times.columns(table, arrival_role, "planned_departure")
    departure = np.full(len(table), np.nan)
    if arrival_role == "arrival":
        [departure] = context.times.columns(table, "departure")
    imo_classes = table.parse("imo_class", imo.imo_class)
    lengths, cargo = _lengths_and_cargo(table, imo_classes, context.layout)
    visits = Visits(
        container=containers,
        arrival=arrival,
        departure=np.where(np.isnan(departure), np.inf, departure),
        length_ft=np.array(lengths, dtype=int),
        cargo=np.array(cargo, dtype=str),
        weight_kg=weights_of(table),
        mode=np.array(table.parse("outbound_mode", codes.mode_number), dtype=int),
        call=texts_of(table, "outbound_visit"),
        port=texts_of(table, "discharge_port"),
        planned=planned,
        stack=np.full(len(table), -1),
        tier=np.full(len(table), -1),
        imo_class=np.array(imo_classes, dtype=str),
        line=features.labels_of(table, "line").astype(str),
        inbound_call=features.labels_of(table, "inbound_visit").astype(str),
        features=features.read(table, context.features),
    )
    _plan_by_schedule(visits, context)
    origins = [Origin(table.source, line) for line in table.lines.tolist()]
    return Records(visits, origins, *_bookings(table, context.times))


def texts_of(table: Table, role: str) -> np.ndarray:
    """Return a column of short texts, which are empty where a cell is blank."""
    texts = table.identifiers(role)
    too_long = np.array([len(text) > MAX_TEXT for text in texts], dtype=bool)
    table.refuse(too_long, f"{role} is longer than {MAX_TEXT} characters")
    return np.array(texts, dtype=str)


def without_duplicates(table: Table, context: Context) -> Table:
    """Return the table with only the first of any rows that are exactly alike."""
    first: dict[tuple[str, ...], int] = {}
    for index, number in enumerate(table.indices.tolist()):
        first.setdefault(tuple(table.body.records[number]), index)
    context.duplicates += len(table) - len(first)
    return table.select(list(first.values()))


def readable(table: Table, read: Callable[[Table], Iterable[T]]) -> dict[int, T]:
    """Return by line what `read` makes of each row, leaving out the rows that it refuses."""
    while len(table):
        try:
            return dict(zip(table.lines.tolist(), read(table), strict=True))
        except BadRows as error:
            table = table.without(fault.line for fault in error.faults)
    return {}


def listing(names: Iterable[str]) -> str:
    """Return the first few of some names, for a note."""
    ordered = sorted(names)
    shown = ", ".join(ordered[:NAMES_SHOWN])
    more = len(ordered) - NAMES_SHOWN
    return f"{shown} and {more:,} more" if more > 0 else shown


def _lengths_and_cargo(
    table: Table, imo_classes: list[str], layout: Layout | None
) -> tuple[list[int], list[str]]:
    @functools.cache
    def cargo_of(word: str, freight: str, is_reefer: bool, imo_class: str) -> str:
        if not word and not imo_class and codes.is_empty(freight):
            return "empty"
        return codes.cargo_of(word, is_reefer, imo_class, layout)

    lengths = []
    reefers = []
    in_feet = codes.feet_of_teu if contents.is_in_teu(table.heading("length_ft")) else str
    stated = table.parse("length_ft", lambda text: _size(in_feet(text)))
    coded = table.parse("iso", _size)
    flags = table.parse("reefer", codes.is_flagged)
    for stated_size, iso_size, flag in zip(stated, coded, flags, strict=True):
        stated_length, stated_reefer = stated_size
        iso_length, iso_reefer = iso_size
        lengths.append(stated_length or iso_length)
        reefers.append(stated_reefer or iso_reefer or flag)
    words = texts_of(table, "cargo").tolist()
    return lengths, list(map(cargo_of, words, table.texts("freight"), reefers, imo_classes))


def _size(text: str) -> tuple[int, bool]:
    return codes.size_type(text) if text else (0, False)


def _plan_by_schedule(visits: Visits, context: Context) -> None:
    """Give the rows whose call the schedule lists its plan, in place of any of their own."""
    if context.schedule is None:
        return
    calls = visits.call.tolist()
    for index in np.flatnonzero(visits.call != "").tolist():
        if calls[index].casefold() in context.schedule:
            visits.planned[index] = context.schedule[calls[index].casefold()]
        elif visits.mode[index] != TRUCK and np.isnan(visits.planned[index]):
            context.unscheduled.add(calls[index])


def _bookings(table: Table, times: TimeReader) -> tuple[np.ndarray, np.ndarray]:
    appointment, announced = times.columns(table, "appointment", "announced")
    table.refuse(
        np.isfinite(appointment) & np.isnan(announced),
        "an appointment needs the time it was announced, or the replay would see the future; "
        "add the column announced",
    )
    return appointment, announced
