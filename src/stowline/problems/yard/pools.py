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


class PoolNumbers:
    """Numbers the pools as they turn up, so that no number depends on later containers."""

    def __init__(self, rules: Sequence[PoolRule]):
        self._rules = rules
        self._numbers: dict[tuple, int] = {}
        self._plans: dict[str, list[float]] = defaultdict(list)

    def number(self, traits: Traits, call: str, planned_hour: float) -> int:
        """Return a container's pool, or NO_POOL. `planned_hour` is NaN if it has no plan."""
        key = pool_key(self._rules, traits, call, planned_hour, self._plans[call])
        return NO_POOL if key is None else self._numbers.setdefault(key, len(self._numbers))


def pool_key(
    rules: Sequence[PoolRule],
    traits: Traits,
    call: str,
    planned_hour: float,
    first_plans: list[float],
) -> tuple | None:
    """Return what the members of a container's pool have in common, or None if it is in none.

    `first_plans` has the first plan of each call of this name, and gains one if the call is new.
    """
    for position, rule in enumerate(rules):
        if not rule.covers(traits.cargo, MODES[traits.mode]):
            continue
        known = {
            "line": traits.line or None,
            "outbound_mode": None if traits.mode == UNKNOWN else traits.mode,
            "outbound_visit": _call_key(call, planned_hour, first_plans),
            "discharge_port": traits.port or None,
            "weight_class": _weight_class(rule, traits.weight_kg),
        }
        values = [known[key] for key in rule.same]
        if None in values:
            return None
        return (position, traits.length_ft, traits.cargo, traits.imo_class, *values)
    return None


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


def _call_key(name: str, planned_hour: float, first_plans: list[float]) -> tuple | None:
    """Return what tells a call from all others, since a weekly service may keep its name."""
    if not name:
        return None
    if math.isnan(planned_hour):
        return name, None
    for number, first_plan in enumerate(first_plans):
        if abs(planned_hour - first_plan) < SAME_CALL_HOURS:
            return name, number
    first_plans.append(planned_hour)
    return name, len(first_plans) - 1


def _weight_class(rule: PoolRule, weight_kg: float) -> int | None:
    if math.isnan(weight_kg):
        return None
    return bisect_right(sorted(rule.weight_classes_kg), weight_kg)
