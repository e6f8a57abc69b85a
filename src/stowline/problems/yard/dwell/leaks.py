"""Refusing a feature that predicts too well to have been known on arrival.

Each test is a sign that no honest column of a terminal's export should show. They are applied
within one outbound mode and class of cargo, since those are known and explain much.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stowline.core.errors import InputError
from stowline.core.rng import stream
from stowline.io.dates import DAY
from stowline.io.roles import header_words
from stowline.problems.yard.departures import dwell_numbers
from stowline.problems.yard.dwell import selection
from stowline.problems.yard.dwell.attributes import Attributes, Column, name_key
from stowline.problems.yard.instance import TRUCK, UNKNOWN, VESSEL, Log

MAX_VISITS = 50_000  # Only the latest are tested.
MIN_VISITS = 50
MIN_SIDE = 15  # A comparison needs so many visits on each side.
MIN_PAIRS = 30
NUM_BINS = 40
MAX_EXPLAINED = 0.65  # It is a share of the variance. A telling consignee explains about 0.3.
MAX_SEPARATION = 0.995  # It is the chance that a visit from one side outstays one from the other.
CYCLES = {"time": np.inf, "day of the week": 7 * DAY, "time of day": DAY}
SAME_TRUCK_SECONDS = 600
MANY_VALUES = 100

_NUMBER = re.compile(r"(\d+(?:\.\d+)?)")
_TRUCK_WORDS = frozenset("truck lorry tractor vehicle carrier".split())
_CERTAIN_WORDS = frozenset("plate licence license".split())
_OTHER_WORDS = frozenset("in inbound ib i arrival company operator type line".split())


class _Stays(NamedTuple):
    """Some visits, with the rank of each one's value among the column's. A blank has rank 0."""

    ranks: np.ndarray
    arrival: np.ndarray
    departure: np.ndarray
    mode: np.ndarray
    group: np.ndarray
    call: np.ndarray
    has_plan: np.ndarray
    is_scheduled: np.ndarray  # It leaves on a vessel or a train, whose call is known early.

    def where(self, keep: np.ndarray) -> "_Stays":
        return _Stays(*(column[keep] for column in self))

    @property
    def ended(self) -> "_Stays":
        return self.where(np.isfinite(self.departure))

    @property
    def filled(self) -> "_Stays":
        return self.where(self.ranks > 0)

    @property
    def dwell(self) -> np.ndarray:
        return self.departure - self.arrival

    def groups(self) -> list["_Stays"]:
        groups = (self.where(self.group == number) for number in np.unique(self.group))
        return [group for group in groups if len(group.ranks) >= MIN_VISITS]


def check(log: Log) -> None:
    """Raise `InputError` if a feature that the user has not vouched for shows the future."""
    if not log.is_read:
        return
    vouched = set(map(name_key, log.known_on_arrival))
    attributes = Attributes(log)
    for name in log.feature_names:
        if name_key(name) in vouched:
            continue
        if sign := next(_signs(name, _stays(log, attributes.labels(name))), None):
            quoted = name if name.isidentifier() else f'"{name}"'
            raise InputError(
                f"the column {name} predicts too well to have been known on arrival: {sign}. "
                "A forecast from it would read the future. Leave it out of --features or, if it "
                f"really is known on arrival, add --known-on-arrival {quoted}",
                log.name,
            )


def _stays(log: Log, column: Column) -> _Stays:
    visits = log.visits
    order = sorted(range(len(column.values)), key=lambda code: _natural(column.values[code]))
    ranks = np.argsort(order) + ("" not in column.values)
    has_plan = np.isfinite(visits.planned)
    is_unbooked = (visits.mode == UNKNOWN) & (visits.call == "") & ~has_plan
    stays = _Stays(
        ranks[column.codes],
        visits.arrival,
        visits.departure,
        visits.mode,
        dwell_numbers(visits),
        visits.call,
        has_plan,
        is_scheduled=(visits.mode != TRUCK) & ~is_unbooked,
    )
    rows = np.flatnonzero(visits.tier < 0)
    return stays.where(
        rows[np.lexsort((visits.container[rows], visits.arrival[rows]))][-MAX_VISITS:]
    )


def _natural(label: str | float) -> list:
    """Return a key that sorts a blank first, and a text by the numbers in it, as in `9 days`."""
    if isinstance(label, float):
        return ["", label]
    parts = _NUMBER.split(label)
    return [float(part) if index % 2 else part for index, part in enumerate(parts)]


def _signs(name: str, stays: _Stays) -> Iterator[str]:
    """Yield a clause for each sign of a leak."""
    # With a plan, the dwell is known well anyway, and so is whatever follows from that plan.
    ended = stays.ended
    for group in ended.where(~ended.has_plan).groups() or ended.groups():
        yield from _tells_dwell(group)
        if not group.ranks.all():
            yield from _tells_dwell(group.filled)
    by_truck = ended.where(~ended.is_scheduled).filled
    yield from _tells_departure(by_truck)
    for group in stays.groups():
        yield from _tells_who_has_left(group)
    if _names_the_truck(name, by_truck, ended.where(ended.mode == VESSEL).filled):
        yield "it seems to name the truck that collected each container"


def _tells_dwell(stays: _Stays) -> Iterator[str]:
    """Predict each stay from those of other weeks with the same value, or with one near it."""
    from scipy.special import ndtri

    count = len(stays.ranks)
    if count < MIN_VISITS or not np.ptp(stays.dwell):
        return
    levels = _mid_levels(stays.dwell)
    scores = ndtri(levels) - ndtri(levels).mean()
    folds = np.searchsorted(selection.fold_ends(stays.arrival), stays.arrival)
    bins = (min(NUM_BINS, count // 10) * _mid_levels(stays.ranks)).astype(int)
    for codes in (stays.ranks, bins):
        counts = selection.held_out_totals(codes, folds, np.ones(count))
        predicted = selection.held_out_totals(codes, folds, scores) / (counts + 0.5)
        explained = 1 - np.square(scores - predicted).mean() / scores.var()
        if explained > MAX_EXPLAINED:
            yield f"it explains {explained:.0%} of the variance in dwell"
        if _separation(predicted, levels) > MAX_SEPARATION:
            yield "it tells long stays from short ones almost without error"


def _mid_levels(values: np.ndarray) -> np.ndarray:
    """Return each value's rank as a share of all. Equal values get the mean of theirs."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[codes] / len(values)


def _separation(predicted: np.ndarray, levels: np.ndarray) -> float:
    """Return the best chance, over all cuts of `predicted`, that the higher side stays longer."""
    count = len(levels)
    order = np.argsort(predicted, kind="stable")
    below = np.arange(1, count)
    outstayed = count * np.cumsum(levels[order])[:-1] - below**2 / 2
    chances = 1 - outstayed / (below * (count - below))
    is_large = np.minimum(below, count - below) >= max(MIN_SIDE, 0.04 * count)
    return float(chances[is_large & (np.diff(predicted[order]) > 0)].max(initial=0))


def _tells_departure(stays: _Stays) -> Iterator[str]:
    """Look for values that bring containers together by their departure, and not by their arrival.

    A bill of lading's containers leave together too, but they also came together.
    """
    if len(stays.ranks) < MIN_VISITS:
        return
    shuffled = stays.where(stream(0, "leaks").permutation(len(stays.ranks)))
    ordered = shuffled.where(np.argsort(shuffled.ranks, kind="stable"))
    usual_gap = np.median(np.abs(np.diff(shuffled.dwell)))
    is_same = np.diff(ordered.ranks) == 0
    on_one_truck = np.abs(np.diff(ordered.departure))[is_same] <= SAME_TRUCK_SECONDS
    if len(on_one_truck) >= MIN_PAIRS and on_one_truck.mean() > 0.9:
        yield "containers with the same value leave at the same moment, as if on one truck"
    for pairs, values in ((is_same, "the same value"), (~is_same, "successive values")):
        arrivals = np.abs(np.diff(ordered.arrival))[pairs]
        departures = np.abs(np.diff(ordered.departure))[pairs]
        if pairs.sum() < MIN_PAIRS or np.median(arrivals) <= 0.3 * usual_gap:
            continue
        for unit, cycle in CYCLES.items():
            by_chance = _typical_gap(np.diff(shuffled.departure), cycle)
            limit = min(0.4 * _typical_gap(arrivals, cycle), 0.25 * by_chance)
            if _typical_gap(departures, cycle) < limit:
                yield f"containers with {values} leave at about one {unit}, whenever they arrived"


def _typical_gap(seconds: np.ndarray, cycle: float) -> float:
    within = np.abs(seconds) % cycle
    return float(np.median(np.minimum(within, cycle - within)))


def _tells_who_has_left(stays: _Stays) -> Iterator[str]:
    """Look for a blank or a placeholder that gives way to another value only on departure."""
    is_open = np.isinf(stays.departure)
    if is_open.sum() < MIN_SIDE:
        return
    placeholder = np.bincount(stays.ranks[is_open]).argmax()
    has_other = stays.ranks != placeholder
    if (has_other & ~is_open).sum() < MIN_SIDE:
        return
    # The containers of the last call or two honestly share its name and its ports.
    may_be_call = stays.is_scheduled[is_open].any() and len(set(stays.call[is_open])) <= 2
    if placeholder and (may_be_call or has_other[~is_open].mean() < 0.9):
        return
    # Quick containers are honestly rare among old ones, so only young ones are compared.
    end = max(stays.arrival.max(), stays.departure[~is_open].max())
    is_young = is_open & (end - stays.arrival < np.quantile(stays.dwell[has_other & ~is_open], 0.7))
    if not is_young.any():
        return
    # A column may also have been new or given up, so those that left must be as recent.
    is_recent = ~is_open & (stays.arrival >= np.quantile(stays.arrival[is_young], 0.1))
    if is_recent.sum() < MIN_SIDE / 3:
        return
    expected = has_other[is_recent].mean() * is_young.sum()
    if expected >= MIN_SIDE and has_other[is_young].sum() <= 0.02 * expected:
        yield "it is filled in only for containers that have left"


def _names_the_truck(name: str, by_truck: _Stays, by_vessel: _Stays) -> bool:
    """Return whether it is the outbound carrier, which has a value for each truck or its visit."""
    num_values = len(np.unique(by_truck.ranks))
    if num_values < max(MANY_VALUES, 0.02 * len(by_truck.ranks)):
        return False
    words = set(header_words(name))
    # A haulier is known early and may be called a carrier too, but there are fewer of those.
    is_truck = words & _CERTAIN_WORDS or (
        words & _TRUCK_WORDS and ("actual" in words or num_values > 0.1 * len(by_truck.ranks))
    )
    if name == "outbound_visit" or (is_truck and not words & _OTHER_WORDS):
        return True
    # Under any other header, it shows by naming the call for the containers that leave by vessel.
    order = np.argsort(by_vessel.ranks, kind="stable")
    is_same = np.diff(by_vessel.ranks[order]) == 0
    if len(order) < MIN_VISITS or is_same.mean() < 0.97:
        return False
    return bool(np.median(np.abs(np.diff(by_vessel.departure[order]))[is_same]) < DAY / 2)
