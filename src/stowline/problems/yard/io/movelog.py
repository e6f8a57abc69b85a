"""A log with a row for each move, as terminal operating systems export it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stowline.io.bad_rows import Fault
from stowline.io.tables import Table
from stowline.problems.yard.instance import UNKNOWN, Move
from stowline.problems.yard.io import positions
from stowline.problems.yard.io.ordering import UNKNOWN_KIND, Step, in_order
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
from stowline.problems.yard.layout import Slot


class MoveRows(NamedTuple):
    """An entry for each row. Its time stands in the records as the arrival."""

    records: Records
    kinds: list[str]
    slots: list[Slot | None]

    def take(self, indices: Sequence[int]) -> "MoveRows":
        """Return the entries with these indices."""
        kinds = [self.kinds[index] for index in indices]
        slots = [self.slots[index] for index in indices]
        return MoveRows(self.records.take(indices), kinds, slots)


def read(tables: Sequence[Table], stock: Stock, context: Context) -> Stays:
    """Read exports, oldest first, and pair each container's arrivals with its departures."""
    rows = _join_exports([_rows_of(table, context) for table in tables], context)
    times = rows.records.visits.arrival.tolist()
    readings = zip(times, context.times.later_reading(np.array(times)).tolist(), strict=True)
    later_readings = {first: second for first, second in readings if second != first}
    steps: dict[str, list[Step]] = defaultdict(list)
    for row, name in enumerate(rows.records.visits.container.tolist()):
        steps[name].append(Step(times[row], row, rows.kinds[row], row))
    for table in tables:
        _add_skipped_steps(steps, table.left_out(), rows.records, context)

    stays = []
    lost = set()
    faults: list[Fault] = []
    for name, unordered in steps.items():
        is_stocked = name in stock.listed
        ordered = in_order(unordered, is_stocked, later_readings)
        for stay in _split(name, _with_kinds(ordered, is_stocked), rows.records, faults):
            came_before = stay[0].kind != "place"
            lacks_end = any(step.row is None for step in stay)
            if lacks_end or (came_before and name in stock.left_out):
                context.stays_left_out += 1
                if came_before:
                    lost.add(name)
            else:
                stays.append(stay)
    refuse(faults)
    return _stays(sorted(stays, key=lambda stay: _moment(stay[0])), rows, lost)


def _rows_of(table: Table, context: Context) -> MoveRows:
    """Read the moves of one export that concern the yard, turned round if the newest is first."""
    kinds = table.parse("kind", context.kind_of)
    in_yard = [index for index, kind in enumerate(kinds) if kind != "ignore"]
    table = without_duplicates(table.select(in_yard), context)
    kinds = table.parse("kind", context.kind_of)
    records = records_of(table, context, "time")
    table.refuse(np.isnan(records.visits.arrival), "time is empty")

    # A retrieval's position is a truck's or a vessel's.
    putting = table.select([index for index, kind in enumerate(kinds) if kind != "retrieve"])
    slot_by_line = dict(
        zip(putting.lines, positions.slots_of(putting, context.layout), strict=True)
    )
    if positions.has_unread_positions(putting, context.layout):
        context.notes.append(
            f"The positions in {table.source} were not read; {positions.FORMAT_HINT}."
        )
    rows = MoveRows(records, kinds, [slot_by_line.get(line) for line in table.lines])
    is_newest_first = np.sign(np.diff(records.visits.arrival)).sum() < 0
    return rows.take(range(len(kinds))[::-1]) if is_newest_first else rows


def _join_exports(exports: list[MoveRows], context: Context) -> MoveRows:
    """Join the exports, without the moves that an earlier one lists, in whatever columns."""
    if len(exports) == 1:
        return exports[0]
    all_have_slots = all(any(export.slots) for export in exports)
    listed: Counter[tuple] = Counter()
    parts = []
    for export in exports:
        visits = export.records.visits
        slots = export.slots if all_have_slots else [None] * len(export.slots)
        keys = zip(visits.container.tolist(), visits.arrival, export.kinds, slots, strict=True)
        counts: Counter[tuple] = Counter()
        new = []
        for index, key in enumerate(keys):
            counts[key] += 1
            if counts[key] > listed[key]:
                new.append(index)
        listed |= counts
        context.duplicates += len(export.kinds) - len(new)
        parts.append(export.take(new))
    return MoveRows(
        join([part.records for part in parts]),
        [kind for part in parts for kind in part.kinds],
        [slot for part in parts for slot in part.slots],
    )


def _add_skipped_steps(
    steps: dict[str, list[Step]], skipped: Table, records: Records, context: Context
) -> None:
    """Add what can be read of the skipped rows that may have begun or ended a stay."""
    kinds = readable(skipped, lambda table: table.parse("kind", context.kind_of))
    times = readable(skipped, lambda table: context.times.columns(table, "time")[0].tolist())
    for line, name in zip(skipped.lines.tolist(), skipped.texts("container"), strict=True):
        kind = kinds.get(line, UNKNOWN_KIND)
        if not name or kind not in ("place", "retrieve", UNKNOWN_KIND):
            continue
        time = times.get(line, np.nan)
        if np.isnan(time):
            time = _time_nearby(steps[name], records, skipped, line, kind)
        steps[name].append(Step(time, np.inf, kind, None))


def _time_nearby(
    steps: list[Step], records: Records, skipped: Table, line: int, kind: str
) -> float:
    """Return the time of the container's nearest row, which stands in for an unreadable one."""
    distances = {}
    for step in steps:
        if step.row is not None and records.origins[step.row].source is skipped.source:
            distances[abs(records.origins[step.row].line - line)] = step.time
    if distances:
        return distances[min(distances)]
    times = [step.time for step in steps] or [0.0]
    return min(times) if kind == "place" else max(times)


def _with_kinds(steps: list[Step], is_stocked: bool) -> list[Step]:
    """Take a move of unknown kind for the arrival or the departure that its neighbours lack."""
    known = []
    is_inside = is_stocked
    for index, step in enumerate(steps):
        if step.kind == UNKNOWN_KIND:
            is_last = index + 1 == len(steps) or steps[index + 1].kind == "place"
            if is_inside and not is_last:
                continue
            step = step._replace(kind="retrieve" if is_last else "place")
        known.append(step)
        is_inside = step.kind != "retrieve"
    return known


def _split(name: str, steps: list[Step], records: Records, faults: list[Fault]) -> list[list[Step]]:
    """Cut a container's moves into stays, and add to `faults` those that cannot have happened."""
    stays: list[list[Step]] = []
    for step in steps:
        is_inside = bool(stays) and stays[-1][-1].kind != "retrieve"
        if not stays or (step.kind == "place" and not is_inside):
            stays.append([step])
        elif step.kind != "place" and is_inside:
            stays[-1].append(step)
        elif step.row is not None:
            rival = stays[-1][0] if is_inside else stays[-1][-1]
            if rival.row is not None:
                faults.append(_conflict(name, records, step.row, rival.row, is_inside))
            elif is_inside and len(stays[-1]) == 1:
                stays[-1] = [step]  # The skipped row was a faulty copy of this one.
            elif step.kind == "retrieve":
                stays[-1][-1] = step
    return stays


def _conflict(name: str, records: Records, row: int, rival_row: int, is_inside: bool) -> Fault:
    origin = records.origins[row]
    rival = records.origins[rival_row]
    if is_inside:
        return origin.second_arrival(name, rival)
    message = f"{name} is moved, but it left on {rival.seen_from(origin)}"
    return origin.fault("a container is moved after it left", message)


def _moment(step: Step) -> tuple[float, float]:
    return step.time, step.rank


def _stays(stays: list[list[Step]], rows: MoveRows, lost: set[str]) -> Stays:
    """Give each visit the attributes of its first move, since later rows know its future."""
    firsts = [stay[0] for stay in stays]
    records = rows.records.take([step.row for step in firsts if step.row is not None])
    visits = records.visits
    visits.arrival[:] = [step.time for step in firsts]
    visits.departure[:] = [
        stay[-1].time if stay[-1].kind == "retrieve" else np.inf for stay in stays
    ]
    came_before = np.array([step.kind != "place" for step in firsts], dtype=bool)
    visits.arrival[came_before] = np.nan
    visits.planned[came_before] = np.nan
    visits.mode[came_before] = UNKNOWN
    visits.call[came_before] = ""
    visits.port[came_before] = ""
    visits.inbound_call[came_before] = ""
    visits.features[came_before] = ""

    timeline = [(step, visit) for visit, stay in enumerate(stays) for step in stay]
    timeline.sort(key=lambda entry: _moment(entry[0]))
    ordered = rows.take([step.row for step, _ in timeline if step.row is not None])
    moves = [
        Move(step.time, visit, step.kind, slot)
        for (step, visit), slot in zip(timeline, ordered.slots, strict=True)
    ]
    visit_of = np.array([move.visit for move in moves], dtype=int)
    return Stays(records, ordered.records, visit_of, moves, lost)
