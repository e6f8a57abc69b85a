"""What a log says about the order in which the containers of one call are loaded."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stowline.core.rng import stream
from stowline.problems.yard.instance import MODES, Log, Visits

PRIOR_ORDER = (0.5, 0.8, 0.5)  # Heavy containers are usually loaded first.
PRIOR_PAIRS = 10  # The prior is worth this many pairs of containers.


class LoadingOrder(NamedTuple):
    """The fields of `DepartureParameters` that have the same names."""

    ports: dict[str, float]
    order: dict[str, tuple[float, float, float]]
    ties: dict[str, float]


def fit_loading_order(log: Log, weight_classes_kg: Sequence[float]) -> LoadingOrder:
    """Rank the ports, and count how well the cues predict the order in random pairs of a call."""
    loaded = log.visits.where(np.isfinite(log.visits.departure) & (log.visits.call != ""))
    # The fit must not depend on the order of the rows, which a live yard does not share.
    loaded = loaded.where(np.lexsort((loaded.container, loaded.arrival)))
    _, calls = np.unique(loaded.call, return_inverse=True)
    names, ports = np.unique(loaded.port, return_inverse=True)
    ranks = np.bincount(ports, _places_in_calls(loaded, calls)) / np.bincount(ports)

    shuffled = np.lexsort((stream(0, "pairs").random(len(calls)), calls))
    first = loaded.where(shuffled[:-1])
    second = loaded.where(shuffled[1:])
    rank_lead = np.diff(ranks[ports[shuffled]])
    guesses = _guesses(first, second, rank_lead, weight_classes_kg)
    truth = np.sign(second.departure - first.departure)

    order = {}
    ties = {}
    for mode in np.unique(loaded.mode).tolist():
        pairs = (first.call == second.call) & (first.mode == mode)
        by_port, by_weight, by_arrival = (
            _hit_rate((truth * guess)[pairs], assumed)
            for guess, assumed in zip(guesses, PRIOR_ORDER, strict=True)
        )
        order[MODES[mode]] = (by_port, by_weight, by_arrival)
        ties[MODES[mode]] = _tie_rate(truth[pairs])
    port_ranks = zip(names.tolist(), ranks.tolist(), strict=True)
    return LoadingOrder({name: round(rank, 4) for name, rank in port_ranks if name}, order, ties)


def _places_in_calls(loaded: Visits, calls: np.ndarray) -> np.ndarray:
    """Return how late in its call each container left, from 0 to 1."""
    sizes = np.bincount(calls)
    places = np.empty(len(calls))
    places[np.lexsort((loaded.departure, calls))] = np.arange(len(calls))
    call_starts = np.cumsum(sizes) - sizes
    return (places - call_starts[calls] + 0.5) / sizes[calls]


def _guesses(
    first: Visits, second: Visits, rank_lead: np.ndarray, weight_classes_kg: Sequence[float]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return which of each pair leaves first by port, by weight and by arrival: 1, -1 or 0.

    Each cue counts only where those before it are equal.
    """
    same_port = first.port == second.port
    are_weighed = ~np.isnan(first.weight_kg + second.weight_kg)
    first_class = np.digitize(first.weight_kg, weight_classes_kg)
    second_class = np.digitize(second.weight_kg, weight_classes_kg)
    by_port = np.sign(rank_lead) * ((first.port != "") & (second.port != ""))
    by_weight = np.sign(first_class - second_class) * (same_port & are_weighed)
    by_arrival = np.sign(second.arrival - first.arrival) * (same_port & (by_weight == 0))
    return by_port, by_weight, by_arrival


def _hit_rate(outcomes: np.ndarray, assumed: float) -> float:
    """Return the share of right guesses, which are positive, drawn toward the prior."""
    hits = (outcomes > 0).sum() + PRIOR_PAIRS * assumed
    return round(float(hits / ((outcomes != 0).sum() + PRIOR_PAIRS)), 4)


def _tie_rate(truth: np.ndarray) -> float:
    """Return the share of pairs that left at one instant. A stray coincidence is not counted."""
    share = float((truth == 0).sum() / (len(truth) + PRIOR_PAIRS))
    return round(share, 4) if share >= 0.02 else 0.0
