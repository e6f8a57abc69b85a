"""Reading a log with its layout and side files; writing logs and moves."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from stowline.core.errors import InputError
from stowline.core.problem import Result
from stowline.core.rng import stream
from stowline.io.dates import TimeOptions, TimeReader, stamp
from stowline.io.files import csv_text
from stowline.io.tables import Table, table_of
from stowline.problems.yard.instance import MODES, Log, Move, Revisions, Visits
from stowline.problems.yard.io import columns, movelog, sidefiles
from stowline.problems.yard.io.columns import ATTRIBUTES, COLUMNS, SLOT
from stowline.problems.yard.layout import Layout, layout_of

log = logging.getLogger("stowline")

VISITS, MOVES = ("container", "arrival", "departure"), ("container", "time", "kind")
SUSPECT_SECONDS, SUSPECT_SHARE, SUSPECT_FROM = 900, 0.5, 20


class YardOptions(TimeOptions, frozen=True):
    layout: Annotated[Any, Meta(description="the yard's blocks, as TOML (required)")] = None
    inventory: Annotated[Any, Meta(description="a CSV of the starting stock, with slots")] = None
    revisions: Annotated[Any, Meta(description="a CSV of plans, with when each became known")] = (
        None
    )
    plans: Annotated[
        Literal["initial", "final"] | None,
        Meta(description="with --revisions: initial or final, for the plans in the log itself"),
    ] = None
    kinds: Annotated[
        str | None, Meta(description="your names for kinds of move, as in relocate=SHFT,place=RECV")
    ] = None
    warm_up: Annotated[
        Annotated[float, Meta(ge=0, le=1e4)] | None,
        Meta(description="days that evaluate leaves unscored (default: up to 7)"),
    ] = None


def read(path: Path, options: YardOptions) -> list[Log]:
    return [_log(path, path.stem, options)]


def convert(data: Any, options: YardOptions) -> Log:
    return data if isinstance(data, Log) else _log(data, "log", options)


def inventory(source: Any, layout: Layout, timezone: str | None) -> Visits:
    """A starting stock on its own."""
    options = YardOptions(timezone=timezone)
    table = _table(source, options, ("container", *SLOT))
    return sidefiles.stock_of(table, TimeReader(options), layout)


def too_exact(visits: Visits) -> str | None:
    """A note if plans match the true departures so well that they seem filled in afterwards."""
    for number, mode in enumerate(MODES):
        both = np.isfinite(visits.planned) & np.isfinite(visits.departure) & (visits.mode == number)
        close = np.abs(visits.departure[both] - visits.planned[both]) <= SUSPECT_SECONDS
        if both.sum() >= SUSPECT_FROM and close.mean() >= SUSPECT_SHARE:
            return (
                f"{close.mean():.0%} of the planned departures{f' by {mode}' if number else ''} "
                "lie within 15 minutes of the true ones. If the export holds their final values, a "
                "replay sees the future and flatters every rule and policy that uses them; supply "
                "--revisions, or drop the column"
            )
    return None


def export(solved: Sequence[tuple[Log, Result]]) -> str:
    keys = ("container", "kind", "time", *SLOT)
    rows = ((it.instance, *map(move.get, keys)) for _, it in solved for move in it.solution or ())
    return csv_text(("instance", *keys), rows)


def texts(history: Log) -> dict[str, str]:
    """A simulated log and its layout, as the files that `read` takes."""
    visits, news = history.visits, history.revisions

    def stamps(times: np.ndarray) -> list[str]:
        return [stamp(time, history.zone) if np.isfinite(time) else "" for time in times.tolist()]

    booked, known = np.full((2, history.size), np.nan)
    booked[news.visit], known[news.visit] = news.planned, news.known
    table = {
        "container": visits.container.tolist(),
        "length_ft": visits.length_ft.tolist(),
        "cargo": visits.cargo.tolist(),
        "weight_kg": visits.weight_kg.astype(int).tolist(),
        "arrival": stamps(visits.arrival),
        "outbound_mode": [MODES[mode] for mode in visits.mode.tolist()],
        "outbound_visit": visits.call.tolist(),
        "discharge_port": visits.port.tolist(),
        "planned_departure": stamps(visits.planned),
        "appointment": stamps(booked),
        "announced": stamps(known),
        "departure": stamps(visits.departure),
    }
    rows = zip(*table.values(), strict=True)
    return {
        f"{history.name}.csv": csv_text(list(table), rows),
        "layout.toml": _toml(history.layout),
    }


def _toml(layout: Layout) -> str:
    return "\n".join(
        f'[[block]]\nname = "{it.name}"\nbays = {it.bays}\nrows = {it.rows}\ntiers = {it.tiers}\n'
        f"lengths_ft = {list(it.lengths_ft)}\ncargo = {list(it.cargo)}\n".replace("'", '"')
        for it in layout.block
    )


def _table(
    source: Any, options: YardOptions, *needed: Sequence[str], strict: bool = False
) -> Table:
    return table_of(source, options, COLUMNS, *needed, all_mapped=strict)


def _log(source: Any, name: str, options: YardOptions) -> Log:
    layout, times = layout_of(options.layout), TimeReader(options)
    alone = options.inventory is None and options.revisions is None
    table = _table(source, options, VISITS, MOVES, strict=alone)
    moves: list[Move] = []
    if all(column in table for column in VISITS):
        visits = columns.visits_of(
            table, *times.columns(table, "arrival", "departure", "planned_departure")
        )
        rows, visit_of, plans = (
            list(range(len(table.rows))),
            np.arange(len(table.rows)),
            Revisions(),
        )
        table.report_ignored(*ATTRIBUTES, *VISITS, "appointment", "announced")
    else:
        visits, rows, visit_of, moves, plans = movelog.read(table, times, options.kinds)
        table.report_ignored(*ATTRIBUTES, *MOVES, *SLOT, "appointment", "announced")
    news = [plans, sidefiles.appointments(visits, table, times, visit_of)]
    if options.inventory is not None:
        inventory = _table(options.inventory, options, ("container", *SLOT))
        visits = sidefiles.with_inventory(visits, inventory, times, layout)
    visits = _complete(visits, table, rows, moves)
    if options.revisions is not None:
        changes = _table(
            options.revisions, options, ("time", "planned_departure"), ("time", "appointment")
        )
        visits, revised = sidefiles.with_revisions(visits, changes, times, options.plans)
        news.append(revised)
    if note := too_exact(visits):
        log.warning("%s: %s.", table.sheet.source, note)
    revisions = Revisions(*map(np.concatenate, zip(*news, strict=True)))
    revisions = revisions.where(np.argsort(revisions.known, kind="stable"))
    return Log(layout, visits, revisions, name, times.zone, tuple(moves), options.warm_up)


def _complete(visits: Visits, table: Table, rows: list[int], moves: list[Move]) -> Visits:
    """Fill in what may be left out, and refuse what cannot have happened."""
    source, stock = table.sheet.source, visits.stack >= 0

    def refuse(faulty: np.ndarray, cause: str) -> None:
        for at in np.flatnonzero(faulty)[:1].tolist():
            line = table.rows[rows[at]].line if at < len(rows) else None
            raise InputError(
                f"{visits.container[at]} {cause}", source if line else "the inventory", line
            )

    if not moves:
        refuse(
            np.isnan(visits.arrival) & ~stock,
            "has no arrival; list it in an --inventory if it was there before",
        )
    refuse(visits.departure < visits.arrival, "departs before it arrives")
    if visits.length_ft.any():
        refuse(visits.length_ft == 0, "has no length")
    moments = np.concatenate(
        [visits.arrival[~stock], visits.departure, [it.time for it in moves[:1]]]
    )
    start = np.nanmin(np.append(moments, np.inf))
    start = start if np.isfinite(start) else 0.0
    # What was there before the log began comes before its first event. Rows are in the order of
    # leaving, which the stock must not show.
    arrival = np.where(stock, np.fmin(visits.arrival, start), visits.arrival)
    if (unplaced := np.isnan(arrival)).any():
        arrival[unplaced] = start - 1 - stream(0, "stock").permutation(unplaced.sum())
        visits.tier[unplaced] = 0
        cause = "containers were there before the first move, and are stacked in a random order"
        log.warning("%s: %d %s; an --inventory gives their slots.", source, unplaced.sum(), cause)
    order = np.lexsort((visits.departure, arrival, visits.container))
    again = visits.container[order[1:]] == visits.container[order[:-1]]
    overlaps = again & (arrival[order[1:]] < visits.departure[order[:-1]])
    for at in np.flatnonzero(overlaps)[:1].tolist():
        earlier = (
            f"line {table.rows[rows[order[at]]].line}" if order[at] < len(rows) else "the inventory"
        )
        refuse(
            np.arange(len(order)) == order[at + 1],
            f"arrives while its visit from {earlier} goes on",
        )
    lengths = np.where(visits.length_ft > 0, visits.length_ft, columns.USUAL_LENGTH_FT)
    return visits._replace(arrival=arrival, length_ft=lengths)
