"""The departure model: distributions fitted to a log, and their tables for the kernels.

Every forecast has one form: departure = anchor + X, given that it has not happened yet. The anchor
is the arrival, a planned departure or an appointment, and X has one of a few distributions.
"""

from collections.abc import Sequence
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace as changed

from stowline.io.dates import HOUR
from stowline.problems.yard.call_timing import (
    INFERRED,
    fit_timings,
    inferred_errors,
    tabulate_timings,
)
from stowline.problems.yard.instance import MODES, DepartureParameters, Log, TruckTiming, Visits
from stowline.problems.yard.loading_order import PRIOR_ORDER, fit_loading_order
from stowline.problems.yard.trucks import fit_gate, fit_inbound, stay_hours, tabulate_trucks

CARGO_CLASSES = ("laden", "empty", "reefer")
DWELLS = tuple(f"{mode}/{cargo}" for mode in MODES for cargo in CARGO_CLASSES)
DELAYS = (*MODES, "appointment", "exact", "loading", *INFERRED)
# Distributions are numbered with the dwell times first, and the delays after them.
FIRST_DELAY = len(DWELLS)
APPOINTMENT = FIRST_DELAY + DELAYS.index("appointment")
EXACT = FIRST_DELAY + DELAYS.index("exact")
FIRST_CLASS = FIRST_DELAY + len(DELAYS)  # The classes of a fitted model of dwell come last.
LOADING = FIRST_DELAY + DELAYS.index("loading")
FIRST_INFERRED = FIRST_DELAY + DELAYS.index(INFERRED[0])

LEVELS = np.linspace(0.004, 0.996, 63)  # A distribution is stored as its quantiles at these.
NUM_BINS = 512
OVERDUE_SURVIVAL = 0.02  # Below this survival, a distribution says nothing more.
PRIOR_VISITS = 20  # A prior of dwell times is worth this many visits.
PRIOR_CALLS = 3  # A prior of delays is worth this many calls.
_NORMAL_QUANTILES = np.array([NormalDist().inv_cdf(level) for level in LEVELS])

DISTRIBUTION = np.dtype(
    [
        ("start", np.float32),  # The first bin begins this many hours after the anchor.
        ("bins_per_hour", np.float32),
        ("overdue", np.float32),  # After these hours, the survival is OVERDUE_SURVIVAL.
        ("survival", np.float32, (NUM_BINS,)),
        ("median_left", np.float32, (NUM_BINS,)),  # In hours, having lasted until this bin.
        ("quantiles", np.float32, (len(LEVELS),)),
    ]
)

# Of two containers on one call, the first three are the chances that the one so described leaves
# first, and the last is the chance that they leave at the same recorded instant.
LOADING_ORDER = np.dtype(
    [(name, np.float32) for name in ("earlier_port", "heavier", "earlier_arrival", "together")]
)


class DepartureModel(NamedTuple):
    """A fitted model, tabulated for the kernels."""

    distributions: np.ndarray  # (dwells, delays and classes,) of DISTRIBUTION
    port_ranks: np.ndarray  # (ports,): how late in a call each is loaded; negative if unknown
    loading_orders: np.ndarray  # (modes,) of LOADING_ORDER
    call_timings: np.ndarray  # (modes,) of CALL_TIMING
    trucks: np.ndarray  # (1,) of TRUCK_TIMING


def dwell_number(mode: int, cargo: str) -> int:
    """Return the number of the distribution of dwell times for such a container."""
    cargo_class = CARGO_CLASSES.index(cargo) if cargo in CARGO_CLASSES else 0
    return mode * len(CARGO_CLASSES) + cargo_class


def dwell_numbers(visits: Visits) -> np.ndarray:
    """Return the `dwell_number` of each visit."""
    is_class = [visits.cargo == name for name in CARGO_CLASSES]
    return visits.mode * len(CARGO_CLASSES) + np.select(is_class, range(len(CARGO_CLASSES)))


def dwell_hours(log: Log, ends: np.ndarray, parameters: DepartureParameters) -> np.ndarray:
    """Return the hours from each visit's arrival to its entry of `ends`, as the model counts."""
    return stay_hours(log, ends, parameters.trucks.gate)


def prior(name: str) -> np.ndarray:
    """Return quantiles in hours. Dwell times follow ConFlowGen's defaults (Kastner and others)."""
    if name in DELAYS:
        narrow = {"exact": (0, 1e-3), "appointment": (0.5, 0.4), "loading": (0, 4)}
        centre, spread = narrow.get(name, (6, 4))
        return centre + spread * _NORMAL_QUANTILES
    mode, cargo = name.split("/")
    if cargo == "empty":
        return 290 * np.exp(0.4 * _NORMAL_QUANTILES)
    if mode == "vessel":
        return 120 * np.exp(0.6 * _NORMAL_QUANTILES)
    return 55 * np.exp(0.73 * _NORMAL_QUANTILES)


def fit(
    log: Log, now: float, weight_classes_kg: Sequence[float], shared_forecasts: bool = False
) -> DepartureParameters:
    """Fit the model to what was known at `now`. Visits that were still open count as censored."""
    past = log.until(now)
    gate = fit_gate(past, now) if shared_forecasts else ()
    hours = stay_hours(past, np.minimum(past.visits.departure, now), gate)
    dwells = _fit_dwells(past.visits, hours)
    loading = fit_loading_order(past, weight_classes_kg)
    parameters = DepartureParameters(dwells, _fit_delays(past, now), *loading)
    if not shared_forecasts:
        return parameters
    calls = fit_timings(past.visits, now, loading.ports, weight_classes_kg)
    trucks = TruckTiming(gate, *_fit_inbound(past, hours, dwells))
    return changed(parameters, calls=calls, trucks=trucks)


def kaplan_meier(hours: np.ndarray, has_ended: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the times in rising order, and the estimated survival just after each."""
    order = np.lexsort((~has_ended, hours))
    num_at_risk = np.arange(len(hours), 0, -1)
    return hours[order], np.cumprod(1 - has_ended[order] / num_at_risk)


def tabulate(parameters: DepartureParameters, ports: Sequence[str]) -> DepartureModel:
    """Return the kernels' tables of a fitted model, with the ports numbered as in `ports`."""
    inferred = inferred_errors(parameters.calls, _NORMAL_QUANTILES)
    fitted: dict[str, Any] = {**parameters.dwell, **parameters.delay, **inferred}
    distributions = [
        _distribution(np.sort(fitted[name]) if name in fitted else prior(name))
        for name in (*DWELLS, *DELAYS)
    ]
    classes = parameters.by_attributes.classes
    distributions += [_distribution(np.sort(dwell_class.quantiles)) for dwell_class in classes]
    loading_orders = [
        (
            *np.clip(parameters.order.get(mode, PRIOR_ORDER), 0.002, 0.998),
            parameters.ties.get(mode, 0),
        )
        for mode in MODES
    ]
    return DepartureModel(
        np.array(distributions, DISTRIBUTION),
        port_ranks(parameters, ports),
        np.array(loading_orders, LOADING_ORDER),
        tabulate_timings(parameters.calls),
        tabulate_trucks(parameters.trucks),
    )


def port_ranks(parameters: DepartureParameters, ports: Sequence[str]) -> np.ndarray:
    """Return how late in a call each port is loaded, from 0 to 1, or -1 if that is unknown."""
    return np.array([parameters.ports.get(port, -1.0) for port in ports], np.float32)


def _fit_inbound(
    log: Log, hours: np.ndarray, dwells: dict[str, tuple[float, ...]]
) -> tuple[float, float]:
    numbers = dwell_numbers(log.visits)
    levels = np.zeros(log.size)
    for name, quantiles in dwells.items():
        rows = numbers == DWELLS.index(name)
        levels[rows] = np.interp(hours[rows], quantiles, LEVELS)
    return fit_inbound(log, levels, float(np.median(dwells.get("truck/laden", 0))))


def _fit_dwells(visits: Visits, hours: np.ndarray) -> dict[str, tuple[float, ...]]:
    has_ended = np.isfinite(visits.departure)
    numbers = dwell_numbers(visits)
    dwells = {}
    for number, name in enumerate(DWELLS):
        # The starting stock over-represents long stays, and may lack its arrival.
        rows = (numbers == number) & (visits.tier < 0)
        if num_ended := int(has_ended[rows].sum()):
            trust = num_ended / (num_ended + PRIOR_VISITS)
            dwells[name] = quantiles_of(hours[rows], has_ended[rows], prior(name), trust)
    return dwells


def _fit_delays(log: Log, now: float) -> dict[str, tuple[float, ...]]:
    visits = log.visits
    news = log.revisions
    departure = np.concatenate([visits.departure, visits.departure[news.visit]])
    planned = np.concatenate([visits.planned, news.planned])
    revised = np.where(news.is_appointment, DELAYS.index("appointment"), visits.mode[news.visit])
    numbers = np.concatenate([visits.mode, revised])
    has_ended = np.isfinite(departure)
    delays = {}
    for number, name in enumerate(DELAYS):
        rows = (numbers == number) & np.isfinite(planned)
        # The containers of one call are late together, so they count once.
        if num_calls := len(np.unique(planned[rows & has_ended])):
            hours = (np.minimum(departure[rows], now) - planned[rows]) / HOUR
            trust = num_calls / (num_calls + PRIOR_CALLS)
            delays[name] = quantiles_of(hours, has_ended[rows], prior(name), trust)
    return delays


def quantiles_of(
    hours: np.ndarray, has_ended: np.ndarray, assumed: np.ndarray, trust: float
) -> tuple[float, ...]:
    """Return the quantiles of a mixture of the log's distribution and the `assumed` prior.

    The log has the weight `trust`. Beyond its last observation it follows the prior's shape.
    """
    times, survival = kaplan_meier(hours, has_ended)
    thinned = times[:: max(1, len(times) // 2000)]
    grid = np.unique(np.concatenate([thinned, times[-1:], assumed]))
    grid = np.append(grid, grid[-1] + np.ptp(grid) / 2)
    prior_survival = np.interp(grid, assumed, 1 - LEVELS, left=1, right=0)
    prior_at_last = max(np.interp(times[-1], grid, prior_survival), 1e-9)
    tail = np.where(grid > times[-1], prior_survival / prior_at_last, 1)
    observed = np.interp(grid, times, survival, left=1)
    mixed = trust * observed * tail + (1 - trust) * prior_survival
    return tuple(np.interp(LEVELS, 1 - mixed, grid).round(3).tolist())


def _distribution(given: np.ndarray) -> tuple:
    """Return the fields of a DISTRIBUTION, from any number of evenly spaced quantiles."""
    quantiles = np.interp(np.linspace(0, 1, len(LEVELS)), np.linspace(0, 1, len(given)), given)
    # Interpolating between them needs them to rise strictly.
    quantiles += 1e-6 * np.arange(len(quantiles))
    bin_hours = np.ptp(quantiles) / (NUM_BINS - 2)
    hours = quantiles[0] + bin_hours * (np.arange(NUM_BINS) - 0.5)
    survival = np.interp(hours, quantiles, 1 - LEVELS, left=1, right=0)
    median_left = np.maximum(np.interp(1 - survival / 2, LEVELS, quantiles) - hours, 0)
    overdue = np.interp(1 - OVERDUE_SURVIVAL, LEVELS, quantiles)
    return quantiles[0] - bin_hours, 1 / bin_hours, overdue, survival, median_left, quantiles
