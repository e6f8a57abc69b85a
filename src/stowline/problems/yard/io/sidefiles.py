"""What may come with a log: the starting inventory, revisions of plans, and appointments."""

import logging
from collections import defaultdict

import numpy as np

from stowline.core.errors import InputError
from stowline.io.dates import TimeReader
from stowline.io.tables import Table
from stowline.problems.yard.instance import UNKNOWN, Revisions, Visits
from stowline.problems.yard.io import columns
from stowline.problems.yard.layout import Layout

log = logging.getLogger("stowline")

SAME_PLAN_SECONDS = 900
_BLANKS = {
    "arrival": np.nan, "departure": np.inf, "length_ft": 0, "cargo": "dry", "weight_kg": np.nan,
    "mode": UNKNOWN, "call": "", "port": "", "planned": np.nan,
}  # fmt: skip


def stock_of(table: Table, times: TimeReader, layout: Layout) -> Visits:
    listed = columns.visits_of(
        table, *times.columns(table, "arrival", "departure", "planned_departure")
    )
    listed.stack[:], listed.tier[:] = _places(table, layout, listed.container.tolist())
    table.report_ignored(*columns.ATTRIBUTES, *columns.SLOT, "arrival", "departure")
    return listed


def with_inventory(visits: Visits, table: Table, times: TimeReader, layout: Layout) -> Visits:
    """Give slots to the log's visits that the inventory lists, and append those that it lacks.

    A listed container is its first visit in the log, unless the inventory says it left before.
    """
    listed, first = stock_of(table, times, layout), {}
    for at in np.argsort(np.nan_to_num(visits.arrival, nan=-np.inf), kind="stable")[::-1].tolist():
        first[str(visits.container[at])] = at
    known = np.array([first.get(name, -1) for name in listed.container.tolist()])
    same = (known >= 0) & ~(listed.departure <= visits.arrival[known])
    others = np.delete(visits.arrival, known[same])
    begins = np.nanmin(np.concatenate([others, visits.departure, [np.inf]]))
    for at in np.flatnonzero(same & (visits.arrival[known] > begins))[:1].tolist():
        cause = f"{listed.container[at]} is in the starting stock, but the log has it arrive later"
        cause += "; give the departure that ends this stay"
        raise InputError(cause, table.sheet.source, table.rows[at].line)
    merged = Visits(*map(np.concatenate, zip(visits, listed.where(~same), strict=True)))
    rows, theirs = known[same], listed.where(same)
    merged.stack[rows], merged.tier[rows] = theirs.stack, theirs.tier
    for name, blank in _BLANKS.items():
        ours = getattr(merged, name)
        # NaN is the one value that differs from itself.
        missing = (ours[rows] == blank) | (ours[rows] != ours[rows])
        ours[rows] = np.where(missing, getattr(theirs, name), ours[rows])
    return merged


def _places(table: Table, layout: Layout, names: list[str]) -> tuple[list[int], list[int]]:
    numbers = {stack: at for at, stack in enumerate(layout.stacks())}
    tiers = {block.name: block.tiers for block in layout.block}
    slots, source = columns.slots_of(table), table.sheet.source
    lines: dict[object, int] = {}
    stacks, heights = [], []
    for name, slot, (line, _) in zip(names, slots, table.rows, strict=True):
        if slot is None or slot[:3] not in numbers or not 1 <= slot.tier <= tiers[slot.block]:
            raise InputError(f"{name} has no slot of the layout", source, line)
        for key in (name, slot):
            if lines.setdefault(key, line) != line:
                raise InputError(f"{key} is also on line {lines[key]}", source, line)
        stacks.append(numbers[slot[:3]])
        heights.append(slot.tier)
    for slot in filter(None, slots):
        if slot.tier > 1 and slot._replace(tier=slot.tier - 1) not in lines:
            raise InputError(f"nothing stands under {slot}", source, lines[slot])
    return stacks, heights


def appointments(
    visits: Visits, table: Table, times: TimeReader, visit_of: np.ndarray
) -> Revisions:
    """From the log's own columns; `visit_of` says which visit each row is about."""
    booked, known = times.columns(table, "appointment", "announced")
    for at in np.flatnonzero(np.isfinite(booked) & np.isnan(known))[:1].tolist():
        cause = "an appointment needs the time it was announced, or the replay would see the future"
        raise InputError(
            f"{cause}; add the column announced", table.sheet.source, table.rows[at].line
        )
    rows = np.flatnonzero(np.isfinite(booked))
    which = visit_of[rows]
    return Revisions(which, known[rows], booked[rows], visits.call[which], np.ones(len(rows), bool))


def with_revisions(
    visits: Visits, table: Table, times: TimeReader, plans: str | None
) -> tuple[Visits, Revisions]:
    """A row revises one container, or every container that is on a call at that time.

    If the log's own `plans` are final ones, those that were revised count as unknown until then.
    """
    known, planned, booked = times.columns(table, "time", "planned_departure", "appointment")
    columns.require(table, "time", np.isnan(known))
    names, calls = columns.texts(table, "container"), columns.texts(table, "outbound_visit")
    columns.require(
        table,
        "container or outbound_visit",
        np.array([not any(it) for it in zip(names, calls, strict=True)]),
    )
    table.report_ignored("time", "container", "outbound_visit", "planned_departure", "appointment")

    stays, on_call, call_of = defaultdict(list), defaultdict(set), visits.call.tolist()
    for visit in np.argsort(visits.departure, kind="stable").tolist():
        stays[str(visits.container[visit])].append(visit)
        on_call[call_of[visit]].add(visit)
    news, rebooked = [], np.zeros(len(call_of), bool)
    for at in np.argsort(known, kind="stable").tolist():
        targets = stays[names[at]] if names[at] else sorted(on_call[calls[at]])
        targets = [visit for visit in targets if visits.departure[visit] > known[at]]
        for visit in targets[:1] if names[at] else targets:
            on_call[call_of[visit]].discard(visit)
            call_of[visit] = calls[at] or call_of[visit]
            on_call[call_of[visit]].add(visit)
            rebooked[visit] |= bool(names[at] and calls[at])
            is_appointment = not np.isnan(booked[at])
            news.append(
                (
                    visit,
                    known[at],
                    booked[at] if is_appointment else planned[at],
                    call_of[visit],
                    is_appointment,
                )
            )
    if not news:
        raise InputError("no row is about a container or a call of the log", table.sheet.source)
    revisions = Revisions(*map(np.array, zip(*news, strict=True)))
    changes = revisions.where(~revisions.is_appointment)
    last, revised = np.full(len(call_of), np.nan), np.zeros(len(call_of), bool)
    last[changes.visit], revised[changes.visit] = changes.planned, True
    agree = int((np.abs(visits.planned - last) <= SAME_PLAN_SECONDS).sum())
    if plans is None and 2 * agree > revised.sum():
        plans = "final"
        log.warning(
            "%s: %d of %d revised visits have their last plan in the log, so its plans count as "
            "final values, unknown on arrival. If they are not, add --plans initial.",
            *(table.sheet.source, agree, revised.sum()),
        )
    if plans == "final":
        planned, call = (
            np.where(revised, np.nan, visits.planned),
            np.where(rebooked, "", visits.call),
        )
        visits = visits._replace(planned=planned, call=call)
    return visits, revisions
