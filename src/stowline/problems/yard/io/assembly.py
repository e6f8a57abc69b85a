"""One log from its tables: the exports, the inventory, the schedule and the revisions."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from stowline.core.errors import InputError
from stowline.core.rng import stream
from stowline.io.bad_rows import Fault
from stowline.io.tables import Table
from stowline.problems.yard.instance import Log, Move, Visits
from stowline.problems.yard.io import movelog, plans, stock, visitlog
from stowline.problems.yard.io.codes import USUAL_LENGTH_FT
from stowline.problems.yard.io.records import Context, Records, listing, refuse
from stowline.problems.yard.io.stays import Stock
from stowline.problems.yard.layout import Layout


class SideTables(NamedTuple):
    """The tables that may come with a log."""

    inventory: Table | None = None
    schedule: Table | None = None
    revisions: Table | None = None


def assemble(
    exports: Sequence[Table],
    has_moves: bool,
    sides: SideTables,
    layout: Layout,
    own_plans: str | None,
    context: Context,
) -> Log:
    """Return the log in exports that stand from old to new, or raise `BadRows`."""
    if sides.schedule is not None:
        context.schedule = plans.schedule_of(sides.schedule, context.times)
    listed = None if sides.inventory is None else stock.read(sides.inventory, context)
    read = movelog.read if has_moves else visitlog.read
    stays = read(exports, listed.stock if listed else Stock(), context)
    records = stock.with_stock(stays, listed, layout) if listed else stays.records
    if not records.origins:
        raise InputError("no row is left that is about a stay in the yard", exports[0].source)
    if not has_moves:
        records.refuse(
            np.isnan(records.visits.arrival) & (records.visits.stack < 0),
            "has no arrival",
            "; list it in an --inventory if it was there before",
        )
    visits = _completed(records, stays.moves, context)
    news = plans.changed_plans(visits, stays) + plans.appointments(visits, stays)
    if sides.revisions is not None:
        visits, revised = plans.with_revisions(visits, sides.revisions, own_plans, context)
        news += revised
    return Log(
        layout,
        visits,
        plans.in_order(news),
        zone=context.times.zone,
        moves=tuple(stays.moves),
        notes=tuple(_notes(context)),
        feature_names=tuple(context.features),
        is_read=True,
    )


def _completed(records: Records, moves: list[Move], context: Context) -> Visits:
    """Fill in what may be left out, and refuse what cannot have happened."""
    visits = records.visits
    records.refuse(visits.departure < visits.arrival, "departs before it arrives")
    if visits.length_ft.any():
        records.refuse(visits.length_ft == 0, "has no length")
    is_stock = visits.stack >= 0
    first_move = [move.time for move in moves[:1]]
    moments = np.concatenate([visits.arrival[~is_stock], visits.departure, first_move])
    known = moments[np.isfinite(moments)]
    start = known.min() if len(known) else 0.0
    arrival = np.where(is_stock, np.fmin(visits.arrival, start), visits.arrival)
    is_unplaced = np.isnan(arrival)
    if count := int(is_unplaced.sum()):
        # These rows are in the order of leaving, which the stock must not show.
        arrival[is_unplaced] = start - 1 - stream(0, "stock").permutation(count)
        visits.tier[is_unplaced] = 0
        context.notes.append(
            f"{count:,} containers were there before the first move, and are stacked in a random "
            "order; an --inventory gives their slots."
        )
    lengths = np.where(visits.length_ft > 0, visits.length_ft, USUAL_LENGTH_FT)
    visits = visits._replace(arrival=arrival, length_ft=lengths)
    refuse(_overlaps(records._replace(visits=visits), context))
    return visits


def _overlaps(records: Records, context: Context) -> Iterator[Fault]:
    """Yield the visits that begin before the same container's last one has ended."""
    visits = records.visits
    order = np.lexsort((visits.departure, visits.arrival, visits.container))
    comes_again = visits.container[order[1:]] == visits.container[order[:-1]]
    for position in np.flatnonzero(comes_again).tolist():
        earlier, later = order[position : position + 2].tolist()
        if visits.arrival[later] >= visits.departure[earlier]:
            continue
        [arrival] = context.times.later_reading(visits.arrival[[later]])
        if visits.departure[earlier] <= arrival <= visits.departure[later]:
            visits.arrival[later] = arrival
            continue
        container = visits.container[later]
        yield records.origins[later].second_arrival(container, records.origins[earlier])


def _notes(context: Context) -> Iterator[str]:
    yield from context.notes
    if context.duplicates:
        yield (
            f"Duplicate rows, which count once: {context.duplicates:,}. Two real moves that agree "
            "in every column cannot be told from a duplicate."
        )
    if context.stays_left_out:
        yield (
            "Stays left out because the row of their arrival or departure was skipped: "
            f"{context.stays_left_out:,}."
        )
    if context.unscheduled:
        yield (
            "The schedule lacks these calls, whose containers have no planned departure: "
            f"{listing(context.unscheduled)}."
        )
