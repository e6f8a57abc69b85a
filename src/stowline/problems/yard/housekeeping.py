"""When cranes look for housekeeping moves, and how each method judges those moves."""

import numpy as np

from stowline.io.dates import DAY, HOUR
from stowline.problems.yard.instance import Log, YardSettings
from stowline.problems.yard.kernels.housekeeping import HOUSEKEEPER, Method
from stowline.problems.yard.layout import Layout

MAX_LULL = 7 * DAY  # Cranes stop looking this long after the last arrival or retrieval.


def turns(log: Log) -> np.ndarray:
    """Return the times at which each crane may make one move, if it is idle then.

    They divide each hour evenly, so the budget cannot be exceeded. They follow the clock, and say
    nothing of the events to come.
    """
    rule = log.layout.housekeeping
    arrivals = log.visits.arrival[log.visits.stack < 0]
    work = np.unique(np.concatenate([arrivals, log.departures]))
    if rule is None or len(work) == 0:
        return np.zeros(0)
    hours = np.unique(np.unique(work // HOUR)[:, None] + np.arange(MAX_LULL // HOUR))
    seconds = np.arange(rule.moves_per_hour) * HOUR // rule.moves_per_hour
    times = (HOUR * hours[:, None] + seconds).ravel()
    times = times[(times >= work[0]) & (times < work[-1])]
    return times[np.array([rule.is_quiet(time, log.zone) for time in times.tolist()], bool)]


def housekeepers(layout: Layout, settings: YardSettings) -> np.ndarray:
    """Return (2,) of HOUSEKEEPER: the method that the settings ask for, and the warm-up's."""
    rows = np.zeros(2, HOUSEKEEPER)
    if layout.housekeeping is None:
        return rows
    is_rule = settings.rule is not None or settings.alone
    name = settings.housekeeping or ("due" if is_rule else "saving")
    rows["method"] = [Method[name.upper()], Method.DUE]
    rows["idle_seconds"] = 60 * layout.housekeeping.idle_minutes
    rows["min_saving"] = 0.3
    rows["horizon_hours"] = 24
    rows["late_weight"] = 0.2
    rows["num_tried"] = 8
    return rows
