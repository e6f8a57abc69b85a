"""When cranes may make housekeeping moves, and how each method judges those moves."""

import math
from collections import Counter
from datetime import tzinfo

import numpy as np

from stowline.io.dates import HOUR
from stowline.problems.yard.instance import Log, YardSettings
from stowline.problems.yard.kernels.housekeeping import HOUSEKEEPER, Method
from stowline.problems.yard.layout import Housekeeping, Layout

MAX_LULL_HOURS = 7 * 24  # Cranes stop looking this long after the last arrival or retrieval.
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
    seconds = np.arange(rule.moves_per_hour) * HOUR // rule.moves_per_hour
    times = (HOUR * hours[:, None] + seconds).ravel()
    times = times[(times >= work.min(initial=np.inf)) & (times < work.max(initial=-np.inf))]
    return times[np.array([rule.is_quiet(time, log.zone) for time in times.tolist()], bool)]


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


class CraneLog:
    """What a live yard's cranes have done, as far as the layout's housekeeping rule cares."""

    def __init__(self, rule: Housekeeping | None, zone: tzinfo | None):
        self._rule = rule
        self._zone = zone
        self._last_work: dict[str, float] = {}
        self._hour = -math.inf
        self._moves = Counter[str]()  # It counts each block's housekeeping moves in `_hour`.

    def note_work(self, block: str, time: float) -> None:
        """Note a placement, relocation or retrieval. Times are seconds since 1970."""
        self._last_work[block] = max(time, self._last_work.get(block, time))

    def note_housekeeping(self, block: str, time: float) -> None:
        """Note a housekeeping move."""
        if time // HOUR > self._hour:
            self._hour = time // HOUR
            self._moves.clear()
        self._moves[block] += time // HOUR == self._hour

    def objection(self, block: str, time: float) -> str | None:
        """Return why a block's crane may make no housekeeping move now, or None if it may."""
        rule = self._rule
        if rule is None:
            return "the layout allows no housekeeping"
        if time < self._last_work.get(block, -math.inf) + 60 * rule.idle_minutes:
            return f"its crane has not been idle for {rule.idle_minutes:g} minutes"
        if not rule.is_quiet(time, self._zone):
            return "that is not one of the quiet hours"
        if time // HOUR == self._hour and self._moves[block] >= rule.moves_per_hour:
            return f"its crane has used up its budget of {rule.moves_per_hour} in that hour"
        return None
