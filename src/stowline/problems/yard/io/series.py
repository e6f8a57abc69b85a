"""Whether several exports continue one another, and in which order."""

import itertools
from collections.abc import Sequence

import numpy as np

from stowline.io.dates import DAY, TimeReader
from stowline.io.tables import Table
from stowline.problems.yard.io.records import readable

LONGEST_GAP = 3 * DAY
RAGGED_SHARE = 0.1  # Exports may overlap by this share of their periods without common rows.
SHARED_ROWS = 0.5  # Beyond that, this share of the rows in the overlap must be in both.

Events = set[tuple[float, str]]  # It holds times, each with its container.


def in_sequence(
    tables: Sequence[Table], times: TimeReader, has_moves: bool
) -> tuple[list[int], bool]:
    """Return the order of the exports from old to new, and whether each continues the last."""
    if has_moves:
        views = [[_events(table, "time", times) for table in tables]]
    else:
        # An export of visits may be cut by arrival, by departure or by either.
        arrivals = [_events(table, "arrival", times) for table in tables]
        departures = [_events(table, "departure", times) for table in tables]
        views = [arrivals, departures, list(map(set.union, arrivals, departures))]
    for events in views:
        ends = [max(export, default=(np.inf, ""))[0] for export in events]
        order = np.argsort(ends, kind="stable").tolist()
        if all(_continues(events[old], events[new]) for old, new in itertools.pairwise(order)):
            return order, True
    return order, False


def _events(table: Table, role: str, times: TimeReader) -> Events:
    seconds = readable(table, lambda rows: times.columns(rows, role)[0].tolist())
    names = dict(zip(table.lines, table.texts("container"), strict=True))
    return {(time, names[line]) for line, time in seconds.items() if np.isfinite(time)}


def _continues(old: Events, new: Events) -> bool:
    if not old or not new:
        return False
    old_start, _ = min(old)
    old_end, _ = max(old)
    new_start, _ = min(new)
    new_end, _ = max(new)
    if new_end <= old_end:
        return False
    shorter_period = min(old_end - old_start, new_end - new_start)
    gap = new_start - old_end
    if gap >= -min(LONGEST_GAP, RAGGED_SHARE * shorter_period):
        return gap <= LONGEST_GAP
    overlap = {(time, name) for time, name in new if old_start <= time <= old_end}
    return len(overlap & old) > SHARED_ROWS * len(overlap)
