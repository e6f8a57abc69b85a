"""When containers leave: distributions fitted to a log, and their tables for the kernels.

Every belief has one form: departure = anchor + X, given that it has not happened yet. The anchor
is the arrival, a planned departure or an appointment, and X has one of a few distributions.
"""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from stowline.core.rng import stream
from stowline.io.dates import HOUR
from stowline.problems.yard.instance import MODES, Beliefs, Log

CLASSES = ("laden", "empty", "reefer")
DWELLS = tuple(f"{mode}/{cargo}" for mode in MODES for cargo in CLASSES)
DELAYS = (*MODES, "appointment", "exact")
FIRST_DELAY = len(DWELLS)  # tables are numbered with the dwells first
APPOINTMENT, EXACT = FIRST_DELAY + len(MODES), FIRST_DELAY + len(MODES) + 1

LEVELS = np.linspace(0.004, 0.996, 63)
BINS = 512
OVERDUE = 0.02  # the survival below which a table says nothing more
_NORMAL = np.array([NormalDist().inv_cdf(level) for level in LEVELS])
PRIOR_ORDER = (0.5, 0.8, 0.5)  # heavy containers are usually loaded first
PRIOR_VISITS, PRIOR_CALLS, PRIOR_PAIRS = 20, 3, 10  # how much evidence a prior is worth


class Tables(NamedTuple):
    """Beliefs, tabulated. In a pool, each array begins with (logs, refits)."""

    span: np.ndarray  # (tables, 3): the first hour, bins an hour, and the hour of being overdue
    survival: np.ndarray  # (tables, bins)
    median: np.ndarray  # (tables, bins): of the hours left, having lasted until this bin
    quantiles: np.ndarray  # (tables, levels)
    port_rank: np.ndarray  # by port number; negative if unknown
    order: np.ndarray  # (modes, 3)


def cargo_class(cargo: str) -> int:
    return CLASSES.index(cargo) if cargo in CLASSES else 0


def prior(name: str) -> np.ndarray:
    """Quantiles in hours. Dwell times follow ConFlowGen's defaults (Kastner and others)."""
    if name in DELAYS:
        centre, spread = {"exact": (0, 1e-3), "appointment": (0.5, 0.4)}.get(name, (6, 4))
        return centre + spread * _NORMAL
    mode, cargo = name.split("/")
    median, spread = (
        (290, 0.4) if cargo == "empty" else (120, 0.6) if mode == "vessel" else (55, 0.73)
    )
    return median * np.exp(spread * _NORMAL)


def fit(log: Log, now: float, weight_classes: Sequence[float]) -> Beliefs:
    """From what was known at `now`. Visits that were still open count as censored."""
    past = log.until(now)
    visits, news = past.visits, past.revisions
    ended, end = np.isfinite(visits.departure), np.minimum(visits.departure, now)
    cargo = np.select([visits.cargo == name for name in CLASSES], range(len(CLASSES)))
    dwell = {}
    for number, name in enumerate(DWELLS):
        # The starting stock over-represents long stays, and may lack its arrival.
        rows = (visits.mode * len(CLASSES) + cargo == number) & (visits.tier < 0)
        if evidence := int(ended[rows].sum()):
            hours = (end[rows] - visits.arrival[rows]) / HOUR
            dwell[name] = _quantiles(hours, ended[rows], name, evidence / (evidence + PRIOR_VISITS))

    visit = np.concatenate([np.arange(past.size), news.visit])
    planned = np.concatenate([visits.planned, news.planned])
    kind = np.concatenate(
        [visits.mode, np.where(news.is_appointment, len(MODES), visits.mode[news.visit])]
    )
    delay = {}
    for number, name in enumerate(DELAYS[:-1]):
        rows = (kind == number) & np.isfinite(planned)
        # The containers of one call are late together, so they count once.
        if evidence := len(set(planned[rows & ended[visit]].tolist())):
            hours = (end[visit[rows]] - planned[rows]) / HOUR
            delay[name] = _quantiles(
                hours, ended[visit[rows]], name, evidence / (evidence + PRIOR_CALLS)
            )
    return Beliefs(dwell, delay, *_loading_order(past, weight_classes))


def kaplan_meier(hours: np.ndarray, ended: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rising times, and the survival just after each."""
    order = np.lexsort((~ended, hours))
    return hours[order], np.cumprod(1 - ended[order] / np.arange(len(hours), 0, -1))


def _quantiles(hours: np.ndarray, ended: np.ndarray, name: str, trust: float) -> tuple[float, ...]:
    """Of a mixture of the log's distribution and the prior, which also supplies the far tail."""
    times, survival = kaplan_meier(hours, ended)
    assumed = prior(name)
    grid = np.unique(np.concatenate([times[:: max(1, len(times) // 2000)], times[-1:], assumed]))
    grid = np.append(grid, grid[-1] + np.ptp(grid) / 2)
    expected = np.interp(grid, assumed, 1 - LEVELS, left=1, right=0)
    tail = np.where(grid > times[-1], expected / max(np.interp(times[-1], grid, expected), 1e-9), 1)
    mixed = trust * np.interp(grid, times, survival, left=1) * tail + (1 - trust) * expected
    return tuple(np.interp(LEVELS, 1 - mixed, grid).round(3).tolist())


def _loading_order(
    log: Log, weight_classes: Sequence[float]
) -> tuple[dict[str, float], dict[str, tuple[float, float, float]]]:
    """Each port's place in its calls, and how well ports, weights and arrivals predict order."""
    left = log.visits.where(np.isfinite(log.visits.departure) & (log.visits.call != ""))
    _, call, sizes = np.unique(left.call, return_inverse=True, return_counts=True)
    place = np.empty(len(call))
    place[np.lexsort((left.departure, call))] = np.arange(len(call))
    place = (place - (np.cumsum(sizes) - sizes)[call] + 0.5) / sizes[call]
    names, port = np.unique(left.port, return_inverse=True)
    ranks = np.bincount(port, place) / np.bincount(port)

    shuffled = np.lexsort((stream(0, "pairs").random(len(call)), call))
    a, b = shuffled[:-1], shuffled[1:]
    heaviness = np.where(
        np.isnan(left.weight_kg), np.nan, np.digitize(left.weight_kg, weight_classes)
    )
    by_port = np.sign(ranks[port[b]] - ranks[port[a]]) * (
        (left.port[a] != "") & (left.port[b] != "")
    )
    by_weight = np.nan_to_num(np.sign(heaviness[a] - heaviness[b])) * (port[a] == port[b])
    by_arrival = (
        np.sign(left.arrival[b] - left.arrival[a]) * (port[a] == port[b]) * (by_weight == 0)
    )
    truth = np.sign(left.departure[b] - left.departure[a]) * (call[a] == call[b])
    order = {}
    for number in np.unique(left.mode).tolist():
        votes = [
            (truth * guess)[left.mode[a] == number] for guess in (by_port, by_weight, by_arrival)
        ]
        first, heavy, early = (
            round(
                float(
                    ((vote > 0).sum() + PRIOR_PAIRS * assumed) / ((vote != 0).sum() + PRIOR_PAIRS)
                ),
                4,
            )
            for vote, assumed in zip(votes, PRIOR_ORDER, strict=True)
        )
        order[MODES[number]] = (first, heavy, early)
    return {
        name: round(rank, 4)
        for name, rank in zip(names.tolist(), ranks.tolist(), strict=True)
        if name
    }, order


def tabulate(beliefs: Beliefs, ports: Sequence[str]) -> Tables:
    fitted = {**beliefs.dwell, **beliefs.delay}
    spans, survivals, medians, quantiles = [], [], [], []
    for name in (*DWELLS, *DELAYS):
        given = np.sort(fitted[name]) if name in fitted else prior(name)
        levels = np.interp(np.linspace(0, 1, len(LEVELS)), np.linspace(0, 1, len(given)), given)
        levels += 1e-6 * np.arange(len(levels))  # strictly rising
        step = np.ptp(levels) / (BINS - 2)
        hours = levels[0] + step * (np.arange(BINS) - 0.5)
        survival = np.interp(hours, levels, 1 - LEVELS, left=1, right=0)
        spans.append((levels[0] - step, 1 / step, np.interp(1 - OVERDUE, LEVELS, levels)))
        survivals.append(survival)
        medians.append(np.maximum(np.interp(1 - survival / 2, LEVELS, levels) - hours, 0))
        quantiles.append(levels)
    order = np.clip([beliefs.order.get(mode, PRIOR_ORDER) for mode in MODES], 0.002, 0.998)
    port_rank = [beliefs.ports.get(port, -1.0) for port in ports]
    return Tables(
        *(
            np.array(it, np.float32)
            for it in (spans, survivals, medians, quantiles, port_rank, order)
        )
    )
