"""A discrete-time hazard regression, which scikit-learn fits to censored stays.

A stay is cut into periods. Each period that it began is one trial, in which it ends or goes on.
The log-odds of ending are a baseline for the period, plus a level and a slope for each term.
"""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from stowline.problems.yard.dwell.selection import Term

PERIOD_ENDS = np.array([0.1, 0.25, 0.45, 0.65, 0.82, 0.94])  # They are levels of the distribution.
PERIOD_SLOPES = np.array([-1.0, -0.5, 0.1, 0.7, 1.3, 1.9])
MIN_VISITS = 3  # A rarer value has no effect of its own.
MAX_ITERATIONS = 60
CLASS_COUNTS = (2, 3, 4, 6, 8, 12, 16, 24, 32)
CLUSTERED_VISITS = 4000
RESOLUTION = 130  # Classes are added until the shifts lie about this near to their centres.


class Trials(NamedTuple):
    """An entry for each period that a visit began, and whose end lies within the log."""

    visit: np.ndarray
    period: np.ndarray
    ends: np.ndarray


def trials_of(levels: np.ndarray, has_ended: np.ndarray, horizons: np.ndarray) -> Trials:
    """Return the trials of stays, given the levels that they reached and could have reached.

    A period that the log's end cuts short is left out for everyone, or it would seem too deadly.
    """
    last = np.searchsorted(PERIOD_ENDS, levels)
    is_begun = np.arange(len(PERIOD_ENDS)) <= last[:, None]
    visit, period = np.nonzero(is_begun & (horizons[:, None] > PERIOD_ENDS))
    return Trials(visit, period, has_ended[visit] & (period == last[visit]))


class Regression:
    """The trials of one outbound mode, to some of whose visits the effects can be fitted."""

    def __init__(self, terms: Sequence[Term], groups: np.ndarray, trials: Trials):
        self._terms = terms
        self._trials = trials
        baselines = groups[trials.visit] * len(PERIOD_ENDS) + trials.period
        blocks = [_one_hot(baselines, np.ones(len(baselines)), baselines.max() + 1)]
        for term in terms:
            codes = term.keys.codes[trials.visit]
            level, slope = _priors(term)
            blocks.append(_one_hot(codes, np.full(len(codes), level), len(term.keys.values)))
            blocks.append(
                _one_hot(codes, slope * PERIOD_SLOPES[trials.period], len(term.keys.values))
            )
        self._design = sparse.hstack(blocks, format="csr")
        self._starts = np.cumsum([block.shape[1] for block in blocks])[:-1]

    def fit(self, is_used: np.ndarray) -> list[np.ndarray]:
        """Return each term's shifts, as (values, 2) in thousandths, fitted to these visits."""
        rows = is_used[self._trials.visit]
        ends = self._trials.ends[rows]
        weights = np.zeros(self._design.shape[1])
        if ends.any() and not ends.all():
            # One thread makes the sums, and so the result, the same on every machine.
            with threadpool_limits(1), warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)
                model = LogisticRegression(max_iter=MAX_ITERATIONS, tol=3e-5)
                weights = model.fit(self._design[rows], ends).coef_[0]
        _, *parts = np.split(weights, self._starts)
        return [
            _centred(term, np.column_stack([levels, slopes]) * _priors(term), is_used)
            for term, levels, slopes in zip(self._terms, parts[::2], parts[1::2], strict=True)
        ]


def cluster(shifts: np.ndarray, most: int) -> np.ndarray:
    """Return the centres of as few classes as tell these shifts apart, and at most `most`."""
    sample = shifts[:: len(shifts) // CLUSTERED_VISITS + 1].astype(float)
    most = min(most, len(np.unique(sample, axis=0)))
    centres = np.zeros((0, 2))
    error = sample.var(axis=0).sum()
    for count in CLASS_COUNTS:
        if count > most or error < RESOLUTION**2:
            break
        with threadpool_limits(1):
            clusters = KMeans(count, n_init=2, random_state=0).fit(sample)
        centres = clusters.cluster_centers_
        error = clusters.inertia_ / len(sample)
    return np.unique(centres.round().astype(np.int64), axis=0)


def _priors(term: Term) -> tuple[float, float]:
    """Return the standard deviations of a term's levels and slopes, which scale its columns.

    The factors turn standard deviations of the rank scores into log-odds. A change of location
    tilts the hazard too.
    """
    location, spread = 1 / np.sqrt(term.shrinkages)
    return float(np.hypot(1.5 * location, 0.5 * spread)), float(np.hypot(0.5 * location, spread))


def _one_hot(codes: np.ndarray, values: np.ndarray, width: int) -> sparse.csr_array:
    row_starts = np.arange(len(codes) + 1, dtype=np.int32)
    return sparse.csr_array((values, codes.astype(np.int32), row_starts), (len(codes), width))


def _centred(term: Term, shifts: np.ndarray, is_used: np.ndarray) -> np.ndarray:
    """Return the shifts from the average visit, which is what a new value is taken to be."""
    counts = np.bincount(term.keys.codes[is_used], minlength=len(shifts))
    centred = shifts - counts @ shifts / max(counts.sum(), 1)
    return np.where(counts[:, None] >= MIN_VISITS, 1000 * centred, 0).round().astype(np.int64)
