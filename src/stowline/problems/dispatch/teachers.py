"""The two teachers of the supervised start. Each gives an expert its own idea of a price."""

from collections.abc import Callable, Sequence

import numpy as np

from stowline.core.simulator import Lesson
from stowline.problems.dispatch.features import LOAD_WEIGHT
from stowline.problems.dispatch.hindsight import hindsight_routes
from stowline.problems.dispatch.instance import Day, DispatchSettings
from stowline.problems.dispatch.kernels.company import measure_detours
from stowline.problems.dispatch.prepared import Prepared, prepared
from stowline.problems.dispatch.waves import DayInPlay
from stowline.routing.vehicles.subsets import SearchBudget

Scores = Callable[[np.ndarray], np.ndarray]

HINDSIGHT_DAYS = 216  # Solving a day in hindsight takes long, so only this many are.
HINDSIGHT_ITERATIONS_PER_ORDER = 60
# A hasty search leaves out orders that would pay, which would teach prices that are too high.
LESSON_EFFORT = 2
PRICE_NOISE = 0.2
SAMPLES_PER_LESSON = 500  # The slopes are divided by this, as if they were a mean.


def from_hindsight(
    settings: DispatchSettings, days: Sequence[Day], scores: Scores, rng: np.random.Generator
) -> Lesson:
    """Lower the prices of what leaves though hindsight holds it back, and raise the reverse.

    This is the slope of a perturbed Fenchel-Young loss, as in Baty and others (2024). Each wave
    has the orders that it would have in hindsight.
    """
    day = days[int(rng.integers(min(len(days), HINDSIGHT_DAYS)))]
    leaves_with = _hindsight_waves(day)
    play = DayInPlay(day, int(rng.integers(2**62)))
    budget = SearchBudget(LESSON_EFFORT * settings.iterations)
    observations = []
    slopes = []
    for wave in range(len(day.waves)):
        play.wave = wave
        play.is_served = leaves_with < wave
        play.look()
        obs = play.observation.obs
        leaves = np.zeros(day.size, bool)
        if len(obs):
            noisy = scores(obs) + rng.normal(0, PRICE_NOISE, len(obs))
            solved = play.route(play.prices(noisy), budget)
            leaves[play.orders_of(solved.routes)] = True
        observations.append(obs)
        slopes.append(1.0 * leaves[play.waiting] - (leaves_with[play.waiting] == wave))
    return Lesson(np.vstack(observations), np.concatenate(slopes) / SAMPLES_PER_LESSON)


def _hindsight_waves(day: Day) -> np.ndarray:
    """Return the wave with which each order leaves in hindsight, if routes leave late."""
    arrays = prepared(day)
    if "hindsight" not in arrays.cache:
        budget = SearchBudget(HINDSIGHT_ITERATIONS_PER_ORDER * day.size)
        routes, _ = hindsight_routes(day, budget, seed=0)
        waves = arrays.last_wave.copy()
        for route in routes:
            _, times = _timed_stops(arrays, route, 0.0)
            latest = arrays.departures.searchsorted(times[0, 1], side="right") - 1
            latest = min(latest, arrays.last_wave[route].min())
            waves[route] = max(latest, arrays.first_wave[route].max())
        arrays.cache["hindsight"] = waves
    return np.asarray(arrays.cache["hindsight"])


def from_later_detours(
    settings: DispatchSettings, days: Sequence[Day], scores: Scores, rng: np.random.Generator
) -> Lesson:
    """Move each price toward the least that its order would have added to a later wave's routes.

    The day is played with the hand-made prize. This is the slope of a Poisson loss, whose minimum
    is at the mean of those costs.
    """
    day = days[int(rng.integers(len(days)))]
    play = DayInPlay(day, int(rng.integers(2**62)))
    arrays = play.arrays
    seen = []
    while not play.is_over:
        seen.append((play.waiting, play.observation))
        obs = play.observation.obs
        play.dispatch(play.route(play.prices(obs[:, 0]), SearchBudget(settings.iterations)))

    trips = arrays.orders["from_depot"] + arrays.orders["to_depot"]
    detours = trips.copy()
    slopes = []
    for wave in range(len(seen) - 1, -1, -1):
        waiting, (obs, price_unit) = seen[wave]
        share = detours[waiting] / trips[waiting].clip(1e-300)
        share = share + LOAD_WEIGHT * arrays.load_share[waiting] * (1 - share)
        cost = share * arrays.round_trip[waiting] / price_unit
        slopes.append(np.exp(scores(obs).clip(None, 3)) - cost)
        _lower_to_detours(play, wave, detours)
    obs = np.vstack([observation.obs for _, observation in reversed(seen)])
    return Lesson(obs, np.concatenate(slopes) / SAMPLES_PER_LESSON)


def _lower_to_detours(play: DayInPlay, wave: int, detours: np.ndarray) -> None:
    """Lower the detours of the orders that could have waited for a wave to what they add to it."""
    arrays = play.arrays
    chosen = np.flatnonzero((arrays.first_wave < wave) & (wave <= arrays.last_wave))
    orders = arrays.orders[chosen]
    lowest = detours[chosen]
    for route in play.routes[wave]:
        stops, times = _timed_stops(arrays, play.orders_of([route]), arrays.departures[wave])
        measure_detours(arrays.travel, orders, stops, times, lowest)
    detours[chosen] = lowest.clip(0)


def _timed_stops(
    arrays: Prepared, route: Sequence[int] | np.ndarray, departure: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return a route as ORDER between two depots, with earliest departures and latest arrivals."""
    if "depot" not in arrays.cache:
        place = np.array(arrays.depots[:1])
        arrays.cache["depot"] = arrays.records(place, np.zeros(1), np.full(1, np.inf), np.zeros(1))
    stops = np.empty(len(route) + 2, arrays.orders.dtype)
    stops[1:-1] = arrays.orders[route]
    stops[[0, -1]] = arrays.cache["depot"]
    legs = arrays.travel[stops["place"][:-1], stops["place"][1:]] + stops["service"][:-1]
    busy = np.append(0.0, legs.cumsum())
    times = np.empty((len(stops), 2))
    begins = busy + np.maximum.accumulate(np.maximum(stops["opens"] - busy, departure))
    times[:, 0] = begins + stops["service"]
    times[:, 1] = busy + np.minimum.accumulate((stops["closes"] - busy)[::-1])[::-1]
    return stops, times


TEACHERS = {"hindsight": from_hindsight, "detour": from_later_detours}
