"""Which containers are interchangeable under a layout's pool rules."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stowline.io.dates import HOUR
from stowline.problems.yard.instance import MODES, UNKNOWN, Log
from stowline.problems.yard.layout import PoolRule

NO_POOL = -1
SAME_CALL_HOURS = 36.0  # Plans that lie farther apart are different calls under one name.


class Traits(NamedTuple):
    """What decides a container's pool, apart from the call that it is booked on."""

    length_ft: int
    cargo: str
    imo_class: str
    weight_kg: float
    mode: int
    port: str
    line: str


class Booking(NamedTuple):
    """What a live yard remembers of a container, to find its pool again after a revision."""

    traits: Traits
    call: str


class PoolNumbers:
    """Numbers the pools as they turn up, so that no number depends on later containers."""

    def __init__(self, rules: Sequence[PoolRule]):
        self._rules = rules
        self._numbers: dict[tuple, int] = {}
        self._plans: dict[str, list[float]] = defaultdict(list)  # Each call's first plan, by name.

    def __len__(self) -> int:
        return len(self._numbers)

    def number(self, traits: Traits, call: str, planned_hour: float) -> int:
        """Return a container's pool, or NO_POOL. `planned_hour` is NaN if it has no plan."""
        for position, rule in enumerate(self._rules):
            if not rule.covers(traits.cargo, MODES[traits.mode]):
                continue
            known = {
                "line": traits.line or None,
                "outbound_mode": None if traits.mode == UNKNOWN else traits.mode,
                "outbound_visit": self._call(call, planned_hour),
                "discharge_port": traits.port or None,
                "weight_class": _weight_class(rule, traits.weight_kg),
            }
            values = [known[key] for key in rule.same]
            if None in values:
                return NO_POOL
            key = (position, traits.length_ft, traits.cargo, traits.imo_class, *values)
            return self._numbers.setdefault(key, len(self._numbers))
        return NO_POOL

    def _call(self, name: str, planned_hour: float) -> tuple[str, int | None] | None:
        """Return what tells a call from all others, since a weekly service may keep its name."""
        if not name:
            return None
        if math.isnan(planned_hour):
            return name, None
        plans = self._plans[name]
        for number, first_plan in enumerate(plans):
            if abs(planned_hour - first_plan) < SAME_CALL_HOURS:
                return name, number
        plans.append(planned_hour)
        return name, len(plans) - 1


def pool_numbers(log: Log) -> tuple[np.ndarray, np.ndarray]:
    """Return the pool of each visit as it arrives, and that of each revision's visit after it.

    Equal numbers mean one pool, and NO_POOL means none. The first array includes the revisions that
    are known on arrival. Any other revision takes effect before the retrievals of its instant,
    unless its own visit has ended or ends then.
    """
    visits = log.visits
    news = log.revisions
    if not log.layout.pool:
        return np.full(log.size, NO_POOL, np.int32), np.full(len(news.visit), NO_POOL, np.int32)

    columns = [getattr(visits, name).tolist() for name in Traits._fields]
    traits = list(map(Traits, *columns))
    subjects = [*range(log.size), *news.visit.tolist()]
    calls = [*visits.call.tolist(), *news.call.tolist()]
    planned_hours = (np.concatenate([visits.planned, news.planned]) / HOUR).tolist()
    arrivals = np.where(visits.stack >= 0, -np.inf, visits.arrival)
    known = np.concatenate([arrivals, np.maximum(news.known, arrivals[news.visit])])

    numbers = PoolNumbers(log.layout.pool)
    pools = np.empty(len(subjects), np.int32)
    for row in np.argsort(known, kind="stable").tolist():
        pools[row] = numbers.number(traits[subjects[row]], calls[row], planned_hours[row])
    on_arrival, revised = np.split(pools, [log.size])
    for row in np.flatnonzero(news.known <= visits.arrival[news.visit]):
        on_arrival[news.visit[row]] = revised[row]
    return on_arrival, revised


def _weight_class(rule: PoolRule, weight_kg: float) -> int | None:
    if math.isnan(weight_kg):
        return None
    return bisect_right(sorted(rule.weight_classes_kg), weight_kg)
