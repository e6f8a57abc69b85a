"""When cranes may make housekeeping moves, and how each method judges those moves."""

import math
from datetime import tzinfo

import msgspec
import numpy as np

from stowline.io.dates import HOUR
from stowline.problems.yard.instance import Log, YardSettings
from stowline.problems.yard.kernels.housekeeping import HOUSEKEEPER, Method
from stowline.problems.yard.layout import Housekeeping, Layout

MAX_LULL_HOURS = 7 * 24  # Cranes stop looking this long after the last arrival or retrieval.
# An event that is earlier than a crane's last one by more than this shows that one to be misdated.
MAX_LATE_HOURS = 24
# Each method looks this far beyond the cranes' next chance to restack.
HORIZON_HOURS = {Method.OFF: 0.0, Method.DUE: 12.0, Method.SAVING: 6.0}


def turns(log: Log) -> np.ndarray:
    """Return the times at which each crane of a replay may make one move, if it is idle then.

    They divide each hour evenly, so the budget cannot be exceeded. They follow the clock, and say
    nothing of the events to come.
    """
    rule = log.layout.housekeeping
    if rule is None:
        return np.zeros(0)
    work = np.concatenate([log.visits.arrival[log.visits.stack < 0], log.departures])
    hours = np.unique(np.unique(work // HOUR)[:, None] + np.arange(MAX_LULL_HOURS))
    return _turns_in(hours, work.min(initial=np.inf), work.max(initial=-np.inf), rule, log.zone)


def turns_between(start: float, stop: float, rule: Housekeeping, zone: tzinfo | None) -> np.ndarray:
    """Return a replay's turns from one piece of work up to, but not including, the next."""
    hours = np.arange(start // HOUR, min(start // HOUR + MAX_LULL_HOURS, stop // HOUR + 1))
    return _turns_in(hours, start, stop, rule, zone)


def _turns_in(
    hours: np.ndarray, start: float, stop: float, rule: Housekeeping, zone: tzinfo | None
) -> np.ndarray:
    seconds = np.arange(rule.moves_per_hour) * HOUR // rule.moves_per_hour
    times = (HOUR * hours[:, None] + seconds).ravel()
    times = times[(times >= start) & (times < stop)]
    return times[np.array([rule.is_quiet(time, zone) for time in times.tolist()], bool)]


def housekeepers(layout: Layout, settings: YardSettings) -> np.ndarray:
    """Return (2,) of HOUSEKEEPER: the method that the settings ask for, and the warm-up's."""
    rows = np.zeros(2, HOUSEKEEPER)
    rule = layout.housekeeping
    if rule is None:
        return rows
    is_rule = settings.rule is not None or settings.alone
    name = settings.housekeeping or ("due" if is_rule else "saving")
    methods = [Method[name.upper()], Method.DUE]
    rows["method"] = methods
    rows["idle_seconds"] = 60 * rule.idle_minutes
    rows["min_saving"] = rule.min_saving
    rows["horizon_hours"] = [HORIZON_HOURS[method] + _longest_break(rule) for method in methods]
    return rows


def _longest_break(rule: Housekeeping) -> int:
    """Return the most hours in a row that are not quiet, or 0 if any hour will do."""
    hours = sorted(rule.quiet_hours)
    return int(np.diff(hours, append=hours[0] + 24).max()) - 1 if hours else 0


class CraneLog(msgspec.Struct):
    """What a live yard's cranes have done, as far as the layout's housekeeping rule cares."""

    last_work: dict[str, float] = {}  # Times are seconds since 1970, by block.
    hour: float | None = None
    moves: dict[str, int] = {}  # It counts each block's housekeeping moves in `hour`.

    def note_work(self, block: str, time: float) -> None:
        """Note a placement, relocation or retrieval."""
        last = self.last_work.get(block, time)
        is_late = time < last <= time + MAX_LATE_HOURS * HOUR
        self.last_work[block] = last if is_late else time

    def note_housekeeping(self, block: str, time: float) -> None:
        """Note a housekeeping move."""
        if self.hour is None or not 0 <= self.hour - time // HOUR <= MAX_LATE_HOURS:
            self.hour = time // HOUR
            self.moves.clear()
        self.moves[block] = self.moves.get(block, 0) + (time // HOUR == self.hour)

    def objection(
        self, block: str, time: float, rule: Housekeeping | None, zone: tzinfo | None
    ) -> str | None:
        """Return why a block's crane may make no housekeeping move now, or None if it may."""
        if rule is None:
            return "the layout allows no housekeeping"
        if time < self.last_work.get(block, -math.inf) + 60 * rule.idle_minutes:
            return f"its crane has not been idle for {rule.idle_minutes:g} minutes"
        if not rule.is_quiet(time, zone):
            return "that is not one of the quiet hours"
        if time // HOUR == self.hour and self.moves.get(block, 0) >= rule.moves_per_hour:
            return f"its crane has used up its budget of {rule.moves_per_hour} in that hour"
        return None
