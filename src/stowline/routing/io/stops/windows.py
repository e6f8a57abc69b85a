"""The time windows and service times of a table."""

from typing import Any

import numpy as np

from stowline.io.clocks import Times, read_ranges, read_times
from stowline.io.durations import read_durations
from stowline.io.tables import Table
from stowline.io.units import MINUTES
from stowline.routing.io.stops.options import StopOptions

SIDES = ("opens", "closes")
DAY = MINUTES["day"]
NOON = DAY / 2


def read(table: Table, is_depot: np.ndarray, options: StopOptions) -> dict[str, Any]:
    """Return the fields of `Customers` that are times, and whether they are `in_minutes`."""
    times = _times(table, options)
    opens, closes = times.minutes
    if times.kind == "dates":
        opens, closes = from_midnight(opens, closes, np.nanmin([opens, closes]) // DAY * DAY)
    elif times.kind == "clock":
        opens, closes = over_midnight(table, opens, closes, is_depot)
    is_timed = np.isfinite(times.minutes).any() or options.shift is not None
    needs_unit = options.has_travel_times and bool(is_timed)
    service = read_durations(table, "service", options.service_unit, needs_unit, times.unit)
    return {
        "opens": np.nan_to_num(opens),
        "closes": np.nan_to_num(closes, nan=np.inf),
        "service": np.nan_to_num(service),
        "clock": times.kind in ("clock", "dates"),
        "in_minutes": times.kind != "plain",
    }


def _times(table: Table, options: StopOptions) -> Times:
    if "window" not in table:
        return read_times(table, options, *SIDES, needs_unit=options.has_travel_times)
    sides = [table.heading(side) for side in SIDES if side in table]
    if sides:
        cause = f"{table.heading('window')!r} and {sides[0]!r} both give a window"
        raise table.error(f"{cause}; drop one with --ignore")
    return read_ranges(table, options, "window", options.has_travel_times)


def from_midnight(
    opens: np.ndarray, closes: np.ndarray, midnight: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return dates as minutes after a midnight."""
    are_whole_days = not (np.array([opens, closes]) % DAY > 0).any()
    # A date without a time closes at the end of its day.
    return opens - midnight, closes - midnight + (DAY if are_whole_days else 0)


def over_midnight(
    table: Table, opens: np.ndarray, closes: np.ndarray, is_depot: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return clock times with those after midnight on the next day.

    A window that opens after noon and closes by noon is overnight. The depot's hours say to which
    day the others belong.
    """
    is_overnight = (opens > NOON) & (opens < DAY) & (closes <= NOON)
    ends_at_midnight = (closes == 0) & (opens > 0)
    closes = np.where(is_overnight | ends_at_midnight, closes + DAY, closes)
    is_overnight &= ~ends_at_midnight
    depot_opens = min(np.nan_to_num(opens[is_depot]), default=0)
    depot_closes = np.nan_to_num(closes[is_depot].max(initial=0)) or np.inf
    if not (is_overnight.any() or DAY < depot_closes < np.inf):
        return opens, closes
    is_early = closes <= closes[is_overnight].max(initial=0) - DAY
    if is_early.any() and not depot_opens:
        cause = "some windows run past midnight, so an early one could be on either day"
        raise table.error(f"{cause}; give the depot a row with its hours, or write 26:00")
    # For a depot that closes before such a window opens, only the window's morning is of use.
    is_last_night = is_overnight & (opens >= depot_closes)
    opens = np.where(is_last_night, 0, opens)
    closes = np.where(is_last_night, closes - DAY, closes)
    next_day = DAY * (closes < depot_opens)
    return opens + next_day, closes + next_day
