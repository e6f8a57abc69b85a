"""What is known of departures beforehand: a schedule, appointments, and revisions of plans."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stowline.core.errors import InputError
from stowline.io.dates import TimeReader
from stowline.io.tables import Table
from stowline.problems.yard.instance import Revisions, Visits
from stowline.problems.yard.io.records import Context, texts_of
from stowline.problems.yard.io.stays import Stays

SAME_PLAN_SECONDS = 900


class Revision(NamedTuple):
    """One entry of `Revisions`."""

    visit: int
    known: float
    planned: float
    call: str
    is_appointment: bool


def in_order(news: Sequence[Revision]) -> Revisions:
    """Return revisions as columns, in the order in which they became known."""
    ordered = sorted(news, key=lambda revision: revision.known)
    return Revisions(*map(np.array, zip(*ordered, strict=True)))


def schedule_of(table: Table, times: TimeReader) -> dict[str, float]:
    """Return the planned departure of each call, whose name is in lower case."""
    calls = texts_of(table, "outbound_visit").tolist()
    table.refuse([row for row, call in enumerate(calls) if not call], "outbound_visit is empty")
    [planned] = times.columns(table, "planned_departure")
    first: dict[str, int] = {}
    conflicts = []
    for row in np.flatnonzero(np.isfinite(planned)).tolist():
        if planned[first.setdefault(calls[row].casefold(), row)] != planned[row]:
            conflicts.append(row)
    table.refuse(
        conflicts,
        "a call has two planned departures",
        lambda row: (
            f"{calls[row]} has another planned departure on line "
            f"{table.lines[first[calls[row].casefold()]]}; changes belong in --revisions"
        ),
    )
    return {call: float(planned[row]) for call, row in first.items()}


def changed_plans(visits: Visits, stays: Stays) -> list[Revision]:
    """Return the plans in a move log's later rows, each of which is news from that move on."""
    current = visits.planned.tolist()
    rows = stays.rows.visits
    news = []
    for row, move in enumerate(stays.moves):
        planned = float(rows.planned[row])
        if move.kind != "retrieve" and np.isfinite(planned) and planned != current[move.visit]:
            current[move.visit] = planned
            call = str(rows.call[row] or visits.call[move.visit])
            news.append(Revision(move.visit, move.time, planned, call, False))
    return news


def appointments(visits: Visits, stays: Stays) -> list[Revision]:
    """Return the appointments in the log's own columns."""
    rows = stays.rows
    news = []
    for row in np.flatnonzero(np.isfinite(rows.appointment)).tolist():
        visit = int(stays.visit_of[row])
        call = str(visits.call[visit])
        news.append(Revision(visit, rows.announced[row], rows.appointment[row], call, True))
    return list(dict.fromkeys(news))


def with_revisions(
    visits: Visits, table: Table, plans: str | None, context: Context
) -> tuple[Visits, list[Revision]]:
    """Read a table of revisions.

    If the log's own `plans` are final ones, those that were revised count as unknown until then.
    """
    news, is_rebooked = _revisions(visits, table, context.times)
    if not news:
        raise InputError("no row is about a container or a call of the log", table.source)
    last = {revision.visit: revision.planned for revision in news if not revision.is_appointment}
    agreeing = sum(
        abs(visits.planned[visit] - planned) <= SAME_PLAN_SECONDS for visit, planned in last.items()
    )
    if plans is None and 2 * agreeing > len(last):
        plans = "final"
        context.notes.append(
            f"{agreeing} of {len(last)} revised visits have their last plan in the log, so its "
            "plans count as final values, unknown on arrival. If they are not, add --plans initial."
        )
    if plans == "final":
        is_revised = np.isin(np.arange(len(is_rebooked)), list(last))
        visits = visits._replace(
            planned=np.where(is_revised, np.nan, visits.planned),
            call=np.where(is_rebooked, "", visits.call),
        )
    return visits, news


def _revisions(
    visits: Visits, table: Table, times: TimeReader
) -> tuple[list[Revision], np.ndarray]:
    """Return the revisions, and which visits they move to another call.

    A row revises one container, or every container that is on a call at that time.
    """
    known, planned, booked = times.columns(table, "time", "planned_departure", "appointment")
    table.refuse(np.isnan(known), "time is empty")
    names = texts_of(table, "container")
    calls = texts_of(table, "outbound_visit")
    table.refuse((names == "") & (calls == ""), "container or outbound_visit is empty")

    call_of = visits.call.tolist()
    stays = defaultdict(list)
    on_call = defaultdict(set)
    for visit in np.argsort(visits.departure, kind="stable").tolist():
        stays[visits.container[visit]].append(visit)
        on_call[call_of[visit]].add(visit)
    news = []
    is_rebooked = np.zeros(len(call_of), bool)
    for row in np.argsort(known, kind="stable").tolist():
        targets = stays[names[row]] if names[row] else sorted(on_call[calls[row]])
        targets = [visit for visit in targets if visits.departure[visit] > known[row]]
        if names[row]:
            targets = targets[:1]  # Only the container's present or next visit is meant.
        is_appointment = not np.isnan(booked[row])
        plan = booked[row] if is_appointment else planned[row]
        for visit in targets:
            on_call[call_of[visit]].discard(visit)
            call_of[visit] = str(calls[row]) or call_of[visit]
            on_call[call_of[visit]].add(visit)
            is_rebooked[visit] |= bool(names[row] and calls[row])
            news.append(Revision(visit, known[row], plan, call_of[visit], is_appointment))
    return news, is_rebooked
