"""How near an order is to others with which it could share a route."""

from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import inline, kernel

NUM_NEAREST = 8
WAITING_WEIGHT = 0.2  # Waiting between two orders counts this much beside driving.
NOBODY = -1

ORDER = np.dtype(
    [
        ("number", np.int32),  # It is NOBODY for an order of the forecast.
        ("place", np.uint32),
        ("opens", np.float64),
        ("closes", np.float64),
        ("service", np.float64),
        ("from_depot", np.float64),  # This and the next are travel times.
        ("to_depot", np.float64),
    ]
)

# `measure_company` gives these for each order. All are travel times.
MEASURES = ("nearest", "nearest 3", "nearest 8", "detour")


class Nearest(NamedTuple):
    """Room for the nearest others of one order, in rising order of their gaps."""

    gaps: np.ndarray
    others: np.ndarray


def company(
    travel: np.ndarray, orders: np.ndarray, others: np.ndarray, departure: float, far: float
) -> np.ndarray:
    """Return (orders, MEASURES) for routes that leave at `departure`. None exceeds `far`."""
    measures = np.empty((len(orders), len(MEASURES)), np.float32)
    nearest = Nearest(np.empty(NUM_NEAREST), np.empty(NUM_NEAREST, np.int64))
    measure_company(travel, orders, others, (float(departure), float(far)), nearest, measures)
    return measures


@kernel
def measure_company(
    travel: np.ndarray,
    orders: np.ndarray,
    others: np.ndarray,
    times: tuple[float, float],
    nearest: Nearest,
    measures: np.ndarray,
) -> None:
    """Fill in the gap to the nearest other, the mean gaps to 3 and to 8, and the least detour."""
    departure, far = times
    gaps = nearest.gaps
    for index in range(len(orders)):
        order = orders[index]
        _find_nearest(travel, order, others, departure, far, nearest)
        total = 0.0
        for rank in range(NUM_NEAREST):
            total += gaps[rank]
        measures[index, 0] = gaps[0]
        measures[index, 1] = (gaps[0] + gaps[1] + gaps[2]) / 3
        measures[index, 2] = total / NUM_NEAREST
        measures[index, 3] = min(far, _least_detour(travel, order, others, departure, nearest))


@inline
def _done_by(order: np.void, departure: float) -> float:
    """Return when an order is served if it is the first of a route."""
    return max(departure + order["from_depot"], order["opens"]) + order["service"]


@inline
def _find_nearest(
    travel: np.ndarray,
    order: np.void,
    others: np.ndarray,
    departure: float,
    far: float,
    nearest: Nearest,
) -> None:
    gaps = nearest.gaps
    for rank in range(NUM_NEAREST):
        gaps[rank] = far
        nearest.others[rank] = NOBODY
    for index in range(len(others)):
        other = others[index]
        there = travel[order["place"], other.place]
        back = travel[other.place, order["place"]]
        if min(there, back) >= gaps[NUM_NEAREST - 1] or other.number == order["number"]:
            continue
        gap = min(_gap(order, other, there, departure), _gap(other, order, back, departure))
        rank = NUM_NEAREST - 1
        if gap >= gaps[rank]:
            continue
        while rank > 0 and gaps[rank - 1] > gap:
            gaps[rank] = gaps[rank - 1]
            nearest.others[rank] = nearest.others[rank - 1]
            rank -= 1
        gaps[rank] = gap
        nearest.others[rank] = index


@inline
def _gap(first: np.void, second: np.void, drive: float, departure: float) -> float:
    """Return the drive and the least wait between two orders, or infinity if they do not fit."""
    if _done_by(first, departure) + drive > second["closes"]:
        return np.inf
    waiting = second["opens"] - first["closes"] - first["service"] - drive
    return drive + WAITING_WEIGHT * max(0.0, waiting)


@inline
def _least_detour(
    travel: np.ndarray, order: np.void, others: np.ndarray, departure: float, nearest: Nearest
) -> float:
    """Return the least that an order adds between two of its nearest, or on the way home."""
    place = order["place"]
    least = np.inf
    for first in nearest.others:
        if first == NOBODY:
            break
        before = others[first]
        there = travel[before.place, place]
        arrival = _done_by(before, departure) + there
        if arrival > order["closes"]:
            continue
        done = max(arrival, order["opens"]) + order["service"]
        least = min(least, there + order["to_depot"] - before.to_depot)
        for second in nearest.others:
            if second == NOBODY:
                break
            after = others[second]
            onward = travel[place, after.place]
            if second != first and done + onward <= after.closes:
                least = min(least, there + onward - travel[before.place, after.place])
    return max(0.0, least)


@kernel
def measure_detours(
    travel: np.ndarray, orders: np.ndarray, stops: np.ndarray, times: np.ndarray, out: np.ndarray
) -> None:
    """Lower `out` to the least that each order adds to the driving of some routes, if on time.

    `stops` lists the routes as ORDER, each between two entries for the depot. `times` is
    (stops, 2), with each one's earliest departure and latest arrival. An order that is among the
    stops is measured by what leaving it out would save.
    """
    for index in range(len(orders)):
        order = orders[index]
        for position in range(len(stops) - 1):
            before = stops[position]
            following = position + 2 if stops[position + 1].number == order.number else position + 1
            after = stops[following]
            there = travel[before.place, order.place]
            onward = travel[order.place, after.place]
            detour = there + onward - travel[before.place, after.place]
            if detour >= out[index] or before.number == order.number:
                continue
            begin = max(times[position, 0] + there, order.opens)
            if begin <= order.closes and begin + order.service + onward <= times[following, 1]:
                out[index] = detour
