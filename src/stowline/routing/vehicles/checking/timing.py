"""The shortest schedule of a route with time windows and breaks.

Once the windows and the legs for the breaks are chosen, a route that starts at `start` is ready at
`max(start + busy, earliest)`, and keeps its windows if `start <= latest`. A label holds these three
numbers. Labels that have taken as many breaks have been equally busy, so the search keeps each one
that no such label beats in both `earliest` and `latest`.
"""

import math
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from stowline.routing.vehicles.checking.nodes import ALWAYS
from stowline.routing.vehicles.model import TOLERANCE, Break, TimeWindows

# The kernels allow one TOLERANCE. The checker allows more, since it adds in another order.
SLACK = 1 + 4 * TOLERANCE
# Adding the same durations in another order changes a sum by less than this share.
_NOISE = 1e-14


class Itinerary(NamedTuple):
    """What a schedule must fit. Leg k leads from position k to position k + 1."""

    windows: list[TimeWindows]  # Each position has at least one, and the start has exactly one.
    work: list[float]
    legs: list[float]
    breaks: Sequence[Break] = ()
    break_legs: Sequence[Sequence[bool]] = ()  # Each break has the legs whose load allows it.


class Rest(NamedTuple):
    """A break as it is taken."""

    taken: Break
    leg: int
    driven: float  # The vehicle has driven this long on the leg.
    arrival: float
    begin: float


class Schedule(NamedTuple):
    """When a vehicle arrives at each position, when its work there begins, and when it rests."""

    arrivals: list[float]
    begins: list[float]
    rests: list[Rest]


class _Label(NamedTuple):
    busy: float
    earliest: float
    latest: float
    rest_legs: tuple[int, ...]  # It has the leg of each break that was taken.


def shortest_schedule(itinerary: Itinerary) -> Schedule | None:
    """Return the earliest of the shortest schedules, or None if none keeps windows and breaks."""
    if itinerary.breaks or max(map(len, itinerary.windows)) > 1:
        labels = _final_labels(itinerary)
    else:
        labels = _only_label(itinerary)
    if not labels:
        return None
    opens, _ = itinerary.windows[0][0]
    options = []
    for busy, earliest, latest, rest_legs in labels:
        start = max(opens, min(latest, earliest - busy))
        # Rounding lets the start decide between durations that differ only by noise.
        options.append((round(max(busy, earliest - start), 9), start, rest_legs))
    _, start, rest_legs = min(options)
    return drive(itinerary, start, rest_legs)


def drive(itinerary: Itinerary, start: float, rest_legs: Sequence[int] = ()) -> Schedule:
    """Return the schedule that does everything at once. After its last window, work is late."""
    arrivals = [start]
    begins = [start]
    rests: list[Rest] = []
    windows = itinerary.windows
    work = itinerary.work
    now = start
    for leg, duration in enumerate(itinerary.legs):
        now += work[leg]
        driven = 0.0
        while rest_legs and len(rests) < len(rest_legs) and rest_legs[len(rests)] == leg:
            taken = itinerary.breaks[len(rests)]
            opens, _ = window_for(now, taken.time_windows or ALWAYS)
            begin = max(now, opens)
            meanwhile = min(duration - driven, begin - now)
            driven += meanwhile
            rests.append(Rest(taken, leg, driven, now + meanwhile, begin))
            now = begin + taken.duration
        now += duration - driven
        arrivals.append(now)
        ahead = windows[leg + 1]
        opens, _ = ahead[0] if len(ahead) == 1 else window_for(now, ahead)
        if now < opens:
            now = opens
        begins.append(now)
    return Schedule(arrivals, begins, rests)


def window_for(arrival: float, windows: TimeWindows) -> tuple[float, float]:
    """Return the first window that has not closed on arrival, or else the last."""
    for opens, closes in windows:
        if arrival <= closes * SLACK:
            return opens, closes
    return windows[-1]


def _only_label(itinerary: Itinerary) -> list[_Label]:
    """Return what `_final_labels` would, for the common route that leaves nothing to choose."""
    earliest, latest = itinerary.windows[0][0]
    busy = 0.0
    legs = [0.0, *itinerary.legs]
    for ((opens, closes),), work, leg in zip(itinerary.windows, itinerary.work, legs, strict=True):
        busy += leg
        earliest += leg
        if earliest < opens:
            earliest = opens
        if earliest > closes * SLACK:
            return []
        if closes - busy < latest:
            latest = closes - busy
        busy += work
        earliest += work
    return [_Label(busy, earliest, latest, ())]


def _final_labels(itinerary: Itinerary) -> list[_Label]:
    """Return the labels at the end of the route that have taken every break."""
    windows = itinerary.windows
    opens, _ = windows[0][0]
    labels = list(_after_work(_Label(0.0, opens, math.inf, ()), windows[0], itinerary.work[0]))
    for leg in range(len(itinerary.legs)):
        labels = _undominated(
            [
                served
                for label in labels
                for arrived in _after_leg(itinerary, leg, label)
                for served in _after_work(arrived, windows[leg + 1], itinerary.work[leg + 1])
            ]
        )
    return [label for label in labels if len(label.rest_legs) == len(itinerary.breaks)]


def _after_work(label: _Label, windows: TimeWindows, work: float) -> Iterator[_Label]:
    """Yield the label after some work, for each window in which it can begin."""
    for opens, closes in windows:
        begin = max(label.earliest, opens)
        if begin <= closes * SLACK:
            latest = min(label.latest, closes - label.busy)
            yield _Label(label.busy + work, begin + work, latest, label.rest_legs)
            if label.latest + label.busy <= closes:
                break  # Every start reaches this window, so a later one gains nothing.


def _after_leg(itinerary: Itinerary, leg: int, label: _Label) -> list[_Label]:
    """Return the labels on arrival, for each number of breaks on the leg and their windows."""
    duration = itinerary.legs[leg]
    arrivals = []
    # A break begins as if the vehicle had not moved, since it can drive while it waits.
    standing = [label]
    for number in range(len(label.rest_legs), len(itinerary.breaks) + 1):
        for busy, earliest, latest, rest_legs in standing:
            without_waiting = label.earliest + duration + (busy - label.busy)
            arrival = max(earliest, without_waiting)
            arrivals.append(_Label(busy + duration, arrival, latest, rest_legs))
        if number == len(itinerary.breaks) or not itinerary.break_legs[number][leg]:
            break
        taken = itinerary.breaks[number]
        standing = _undominated(
            [
                rested._replace(rest_legs=(*rested.rest_legs, leg))
                for before in standing
                for rested in _after_work(before, taken.time_windows or ALWAYS, taken.duration)
            ]
        )
    return arrivals


def _undominated(labels: list[_Label]) -> list[_Label]:
    """Return the labels that no other with as many breaks matches or beats in both moments."""
    if len(labels) < 2:
        return labels
    kept: dict[int, list[_Label]] = {}
    for label in sorted(labels, key=attrgetter("earliest")):
        rivals = kept.setdefault(len(label.rest_legs), [])
        if rivals and label.latest <= rivals[-1].latest + _NOISE * label.earliest:
            continue
        if rivals and label.earliest <= rivals[-1].earliest + _NOISE * label.earliest:
            rivals.pop()
        rivals.append(label)
    return [label for rivals in kept.values() for label in rivals]
