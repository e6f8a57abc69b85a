"""What a policy sees of each order that may wait, and the hand-made prize that it corrects.

An order's price is what it would cost to serve later. That depends most on its company: how near it
is to the orders that must leave now, to those that may wait with it, and to those still to come.
"""

from typing import NamedTuple

import numpy as np

from stowline.problems.dispatch.instance import Forecast
from stowline.problems.dispatch.kernels.company import MEASURES, company
from stowline.problems.dispatch.prepared import Prepared

# The hand-made prize is this share of the round trip, more for a large load, plus a multiple of the
# gap to the company that later waves will bring. It falls with the number of waves that are left.
TRIP_SHARE = 0.04
LOAD_WEIGHT = 0.57
COMPANY_WEIGHT = 1.22
SLACK_FACTORS = (1.0, 0.76, 0.42)
URGENCY_WEIGHT = 0.55  # It raises the prize of an order that the next wave can only just serve.

GAP_UNIT = 1 / 7  # Gaps and prices are counted in this share of a typical round trip.
MAX_TIME = 12.0  # Times are counted in intervals between waves, up to this many.

_GROUPS = {
    "urgent": MEASURES,
    "waiting": MEASURES,
    "next urgent": MEASURES[1:3],
    "next arrivals": MEASURES,
    "next urgent arrivals": MEASURES[:2],
    "later arrivals": MEASURES[1:],
}
FEATURES = (
    "hand-made prize",  # This is a logarithm, and so are the gaps.
    *(f"{group}: {measure}" for group, measures in _GROUPS.items() for measure in measures),
    *("one wave left", "two waves left", "waves left", "spare time", "little spare time"),
    *("time until it opens", "window", "round trip", "load", "service"),
    # The rest are the same for every order.
    *("last wave is next", "day's waves left", "is first wave", "urgent orders", "waiting orders"),
    *("mean load", "mean service", "typical round trip"),
)


class Outlook(NamedTuple):
    """The company that later waves are expected to bring."""

    round_trip: float  # It is the duration of a typical one, and the most that a gap can be.
    arrivals: np.ndarray  # (waves, orders, 6): the two groups of "next ... arrivals", by wave
    later: np.ndarray  # (waves, orders, 6): their least values from each wave on


class Observation(NamedTuple):
    """What a wave shows of its orders that may wait."""

    obs: np.ndarray  # (orders, FEATURES)
    price_unit: float  # An order's price is this times the exponential of its score.


def observe(day: Prepared, wave: int, urgent: np.ndarray, waiting: np.ndarray) -> Observation:
    """Return the observation of the orders that may wait, beside those that must leave."""
    if len(waiting) == 0:
        return Observation(np.zeros((0, len(FEATURES)), np.float32), 1.0)
    outlook = _outlook(day, wave, waiting)
    far = outlook.round_trip
    orders = day.orders[waiting]
    now, then = day.departures[wave : wave + 2]
    slack = day.last_wave[waiting] - wave
    later = outlook.later[wave + 1, waiting]
    gaps = np.hstack(
        [
            company(day.travel, orders, day.orders[urgent], now, far),
            company(day.travel, orders, orders, then, far),
            company(day.travel, orders, orders[slack == 1], now, far)[:, 1:3],
            outlook.arrivals[wave + 1, waiting],
            later[:, 1:4],
        ]
    )
    unit = GAP_UNIT * far
    trip = (orders["from_depot"] + orders["to_depot"]).clip(1e-3 * far, 100 * far)
    spare = (orders["closes"] - orders["from_depot"] - then) / day.interval
    prize = _hand_made_prize(day, waiting, slack, trip, later[:, 1], spare)

    obs = np.empty((len(waiting), len(FEATURES)), np.float32)
    obs[:, 0] = np.log(prize / unit + 0.01)
    obs[:, 1 : 1 + gaps.shape[1]] = np.log(gaps / unit + 0.2)
    columns = _own_features(day, wave, waiting, spare, trip / far)
    columns += _shared_features(day, wave, urgent, waiting, far)
    for index, column in enumerate(columns, 1 + gaps.shape[1]):
        obs[:, index] = column
    cost_per_time = np.sort(day.round_trip[waiting] / trip)[len(waiting) // 2]
    # Orders at a depot cost nothing, but a rule's prices are divided by this unit.
    return Observation(obs, float(unit * cost_per_time) or 1.0)


def _hand_made_prize(
    day: Prepared,
    waiting: np.ndarray,
    slack: np.ndarray,
    trip: np.ndarray,
    gap: np.ndarray,
    spare: np.ndarray,
) -> np.ndarray:
    prize = trip * (TRIP_SHARE + LOAD_WEIGHT * day.load_share[waiting]) + COMPANY_WEIGHT * gap
    prize *= np.take(SLACK_FACTORS, slack - 1, mode="clip")
    return prize * (1 + URGENCY_WEIGHT * (slack == 1) * np.exp(-spare.clip(0, MAX_TIME)))


def _own_features(
    day: Prepared, wave: int, waiting: np.ndarray, spare: np.ndarray, trip: np.ndarray
) -> list[np.ndarray]:
    orders = day.orders[waiting]
    slack = day.last_wave[waiting] - wave
    spare = spare.clip(0, MAX_TIME)
    until_open = (orders["opens"] - orders["from_depot"] - day.departures[wave]) / day.interval
    window = ((orders["closes"] - orders["opens"]) / day.interval).clip(0, MAX_TIME)
    return [
        slack == 1,
        slack == 2,
        np.minimum(slack, MAX_TIME) / 3,
        np.log1p(4 * spare) - 2,
        np.minimum(spare, 2) - 1,
        until_open.clip(-1, 4) / 2,
        np.log1p(window) - 1,
        np.log(trip + 0.05),
        np.log(day.load_share[waiting] + 0.01) + 2.7,
        np.minimum(6 * orders["service"] / day.interval, 4) - 1,
    ]


def _shared_features(
    day: Prepared, wave: int, urgent: np.ndarray, waiting: np.ndarray, round_trip: float
) -> list:
    waves_left = len(day.departures) - 1 - wave
    return [
        waves_left == 1,
        min(waves_left, MAX_TIME) / 3 - 1,
        wave == 0,
        np.log(len(urgent) / 30 + 0.3),
        np.log(len(waiting) / 120 + 0.1),
        np.log(15 * day.load_share[waiting].mean() + 0.1),
        min(6 * day.orders["service"][waiting].mean() / day.interval, 4) - 1,
        np.clip(np.log(round_trip / day.interval), -2, 2),
    ]


def _outlook(day: Prepared, wave: int, waiting: np.ndarray) -> Outlook:
    """Return the outlook of the day's forecast, or else as if the waiting orders came again."""
    if day.forecast is not None and len(day.forecast.day):
        if "outlook" not in day.cache:
            day.cache["outlook"] = _measure_outlook(day, day.forecast, np.arange(len(day.orders)))
        outlook = day.cache["outlook"]
        assert isinstance(outlook, Outlook)
        return outlook
    orders = np.tile(day.orders[waiting], len(day.cutoffs) - wave - 1)
    known = day.cutoffs[wave + 1 :].repeat(len(waiting))
    zeros = np.zeros(len(orders), np.int64)
    times = (orders["opens"], orders["closes"], orders["service"])
    forecast = Forecast(zeros, orders["place"], known, *times, demand=zeros)
    return _measure_outlook(day, forecast, waiting, orders["number"])


def _measure_outlook(
    day: Prepared, forecast: Forecast, chosen: np.ndarray, numbers: np.ndarray | None = None
) -> Outlook:
    """Return the outlook for some orders. One is no company for a forecast with its number."""
    others, first, last = day.forecast_records(forecast)
    if numbers is not None:
        others["number"] = numbers
    trips = others["from_depot"] + others["to_depot"]
    far = float(trips[np.isfinite(trips)].sum() / len(trips)) or 1.0
    num_days = forecast.day.max() + 1
    arrivals = np.full((len(day.departures), len(day.orders), 6), far, np.float32)
    for wave, departure in enumerate(day.departures[1:], 1):
        waits = chosen[(day.first_wave[chosen] < wave) & (wave <= day.last_wave[chosen])]
        orders = day.orders[waits]
        total = np.zeros((len(waits), 6), np.float32)
        for other_day in range(num_days):
            can_go = (forecast.day == other_day) & (first <= wave) & (wave <= last)
            new = others[can_go & (first == wave)]
            total[:, :4] += company(day.travel, orders, new, departure, far)
            due = others[can_go & (last == wave)]
            total[:, 4:] += company(day.travel, orders, due, departure, far)[:, :2]
        arrivals[wave, waits] = total / num_days
    return Outlook(far, arrivals, np.minimum.accumulate(arrivals[::-1])[::-1])
