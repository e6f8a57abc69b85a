"""What may come with a log: the starting inventory, revisions of plans, and appointments."""

from collections import defaultdict

import numpy as np

from stowline.core.errors import InputError
from stowline.core.tables import Table
from stowline.core.times import TimeReader
from stowline.problems.yard import columns
from stowline.problems.yard.instance import Revisions, Visits
from stowline.problems.yard.layout import Layout


def with_inventory(visits: Visits, table: Table, times: TimeReader, layout: Layout) -> Visits:
    """Give slots to the log's visits that the inventory lists, and append those that it lacks.

    A listed container is its first visit in the log, unless the inventory says it left before.
    """
    listed = columns.visits_of(
        table, *times.columns(table, "arrival", "departure", "planned_departure")
    )
    listed.stack[:], listed.tier[:] = _places(table, layout, listed.container.tolist())
    first = {}
    for at in np.argsort(np.nan_to_num(visits.arrival, nan=-np.inf), kind="stable")[::-1].tolist():
        first[str(visits.container[at])] = at
    known = np.array([first.get(name, -1) for name in listed.container.tolist()])
    same = (known >= 0) & ~(listed.departure <= visits.arrival[known])
    table.report_ignored(*columns.ATTRIBUTES, *columns.SLOT, "arrival", "departure")
    merged = Visits(*map(np.concatenate, zip(visits, listed.where(~same), strict=True)))
    rows, theirs = known[same], listed.where(same)
    merged.stack[rows], merged.tier[rows] = theirs.stack, theirs.tier
    merged.length_ft[rows] = np.where(
        merged.length_ft[rows] > 0, merged.length_ft[rows], theirs.length_ft
    )
    for name in ("arrival", "planned", "weight_kg"):
        ours = getattr(merged, name)
        ours[rows] = np.where(np.isnan(ours[rows]), getattr(theirs, name), ours[rows])
    merged.call[rows] = np.where(merged.call[rows] == "", theirs.call, merged.call[rows])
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


def appointments(visits: Visits, table: Table, times: TimeReader, rows: list[int]) -> Revisions:
    """From the log's own columns; `rows` are those of its visits."""
    booked, known = (it[rows] for it in times.columns(table, "appointment", "announced"))
    for at in np.flatnonzero(np.isfinite(booked) & np.isnan(known))[:1].tolist():
        cause = "an appointment needs the time it was announced, or the replay would see the future"
        raise InputError(
            f"{cause}; add the column announced", table.sheet.source, table.rows[rows[at]].line
        )
    which = np.flatnonzero(np.isfinite(booked))
    return Revisions(
        which, known[which], booked[which], visits.call[which], np.ones(len(which), bool)
    )


def with_revisions(visits: Visits, table: Table, times: TimeReader) -> tuple[Visits, Revisions]:
    """A row revises one container, or every container that is on a call at that time.

    Where the log's own plan is a visit's last revision, it was exported with hindsight, and counts
    as unknown until the first revision.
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
    news = []
    for at in np.argsort(known, kind="stable").tolist():
        targets = stays[names[at]] if names[at] else sorted(on_call[calls[at]])
        targets = [visit for visit in targets if visits.departure[visit] > known[at]]
        for visit in targets[:1] if names[at] else targets:
            on_call[call_of[visit]].discard(visit)
            call_of[visit] = calls[at] or call_of[visit]
            on_call[call_of[visit]].add(visit)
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
    plans = revisions.where(~revisions.is_appointment)
    last = np.full(len(visits.planned), np.nan)
    last[plans.visit] = plans.planned
    moved = np.zeros(len(last), bool)
    moved[plans.visit[plans.call != visits.call[plans.visit]]] = True
    final = visits.planned == last
    # A call that revisions move the visit off and back onto was its final one too.
    call = np.where(final & moved, "", visits.call)
    return visits._replace(planned=np.where(final, np.nan, visits.planned), call=call), revisions
