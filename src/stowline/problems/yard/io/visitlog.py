"""A log with a row for each visit, from one export or from several."""

from collections.abc import Sequence

import numpy as np

from stowline.io.dates import TimeReader
from stowline.io.tables import Table
from stowline.problems.yard.instance import Visits
from stowline.problems.yard.io.records import (
    Context,
    Records,
    join,
    records_of,
    without_duplicates,
)
from stowline.problems.yard.io.stays import Stays, Stock


def read(tables: Sequence[Table], stock: Stock, context: Context) -> Stays:
    """Read exports, oldest first. A visit that several of them list has what was known first."""
    parts = [records_of(without_duplicates(table, context), context) for table in tables]
    rows = join(parts)
    _keep_in_order(rows.visits, context.times)
    rows.refuse(rows.visits.departure < rows.visits.arrival, "departs before it arrives")
    export_of = np.repeat(np.arange(len(parts)), [len(part.origins) for part in parts])
    first_row = _first_rows(rows, export_of, context)

    skipped = [set(table.left_out().texts("container")) for table in tables]
    left_out = np.isnan(rows.visits.arrival) & np.isin(rows.visits.container, [*stock.left_out])
    for export, names in enumerate(skipped):
        # The row that was skipped would have closed this visit.
        is_open = np.isinf(rows.visits.departure) & (export_of < export)
        left_out |= is_open & np.isin(rows.visits.container, [*names])
    context.stays_left_out += len(np.unique(first_row[left_out[first_row]]))

    kept = np.flatnonzero(~left_out[first_row])
    firsts, visit_of = np.unique(first_row[kept], return_inverse=True)
    lost = set[str]().union(*skipped)
    return Stays(rows.take(firsts.tolist()), rows.take(kept.tolist()), visit_of, [], lost)


def _keep_in_order(visits: Visits, times: TimeReader) -> None:
    """Put a departure in the second of two like hours if it would else precede its arrival."""
    too_early = visits.departure < visits.arrival
    visits.departure[too_early] = times.later_reading(visits.departure[too_early])


def _first_rows(rows: Records, export_of: np.ndarray, context: Context) -> np.ndarray:
    """Return for each row the first that lists its visit, and complete that one from it."""
    visits = rows.visits
    first_row = np.arange(len(export_of))
    listed: dict[str, list[int]] = {}
    for index, name in enumerate(visits.container.tolist()):
        earlier = listed.setdefault(name, [])
        for first in earlier:
            if export_of[first] < export_of[index] and _is_same_visit(visits, first, index):
                first_row[index] = first
                context.duplicates += int(visits.departure[first] == visits.departure[index])
                visits.departure[first] = visits.departure[[first, index]].min()
                visits.length_ft[first] = visits.length_ft[first] or visits.length_ft[index]
                break
        else:
            earlier.append(index)
    return first_row


def _is_same_visit(visits: Visits, first: int, later: int) -> bool:
    departures = visits.departure[[first, later]]
    same_end = departures[0] == departures[1]
    if visits.arrival[first] == visits.arrival[later]:
        return bool(same_end or np.isinf(departures).any())
    # An export may leave out an arrival that lies before its own period.
    return bool(np.isnan(visits.arrival[later]) and (same_end or np.isinf(departures[0])))
