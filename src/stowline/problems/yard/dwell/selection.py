"""Choosing the variables that tell something of dwell in weeks that they were not fitted on."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stowline.problems.yard.dwell.attributes import CLOCK, Attributes, Column
from stowline.problems.yard.dwell.parameters import Variable

NUM_FOLDS = 5
MAX_TERMS = 8
ALWAYS_KNOWN = ("line", "discharge_port", "cargo", "length_ft")
WEEKDAY = Variable(CLOCK[0])
TIME_OF_DAY = Variable(CLOCK[1], (4.0, 8.0, 12.0, 16.0, 20.0))
BIN_COUNTS = (4, 12)
SHRINKAGES = (2.0, 6.0, 20.0, 60.0, 200.0, math.inf)  # A value's prior is worth so many visits.
MIN_GAIN = 0.004  # A term must explain this share of the variance of the scores.
MIN_STANDARD_ERRORS = 2.5


class Term(NamedTuple):
    """One variable or a pair, with each visit's key, and the shrinkage for each kind of score."""

    variables: tuple[Variable, ...]
    keys: Column
    shrinkages: tuple[float, ...]


class _Trial(NamedTuple):
    gain: float
    term: Term
    residuals: np.ndarray


def fold_ends(arrival: np.ndarray) -> np.ndarray:
    """Return when each fold ends. Folds are periods, so a vessel's name is new in its own fold."""
    return np.quantile(arrival, np.arange(1, NUM_FOLDS + 1) / NUM_FOLDS, method="higher")


def held_out_totals(codes: np.ndarray, folds: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return for each visit the sum of the values that have its code in the other folds."""
    cells = codes * NUM_FOLDS + folds
    return np.bincount(codes, values)[codes] - np.bincount(cells, values)[cells]


def rank_scores(levels: np.ndarray, has_ended: np.ndarray) -> np.ndarray:
    """Return scores of location and of spread, as (2, visits), with a variance of about 1.

    `levels` says where each stay lies in its distribution, from 0 to 1. The scores are Legendre
    polynomials of that. A censored stay gets their mean over the levels that it may yet reach.
    """
    location = np.where(has_ended, 2 * levels - 1, levels)
    spread = np.where(has_ended, 6 * levels * (levels - 1) + 1, levels * (2 * levels - 1))
    return np.array([math.sqrt(3) * location, math.sqrt(5) * spread])


def variables_of(
    attributes: Attributes, features: Sequence[str], rows: np.ndarray
) -> list[Variable]:
    """Return the variables that differ between these visits. Numbers are tried in bins too."""
    variables = []
    for name in dict.fromkeys((*features, *ALWAYS_KNOWN, "weight_kg")):
        if name != "weight_kg":
            variables.append(Variable(name))
        labels = attributes.labels(name).where(rows)
        numbers = np.array(
            [label if isinstance(label, float) else np.nan for label in labels.values]
        )
        for count in BIN_COUNTS:
            if np.isfinite(numbers).sum() > count:
                edges = np.nanquantile(numbers[labels.codes], np.arange(1, count) / count)
                variables.append(Variable(name, tuple(np.unique(edges).tolist())))
    variables += [WEEKDAY, TIME_OF_DAY]
    return [variable for variable in variables if np.ptp(attributes.texts(variable).codes[rows])]


def select(
    attributes: Attributes,
    variables: Sequence[Variable],
    rows: np.ndarray,
    folds: np.ndarray,
    scores: np.ndarray,
) -> list[Term]:
    """Return terms one at a time, each the one that best predicts what the others leave over.

    Pairs come after all single variables, or a pair would stand in poorly for two of those.
    """
    chosen: list[Term] = []
    residuals = scores
    for are_pairs in (False, True):
        combinations = _pairs(variables, chosen) if are_pairs else [(one,) for one in variables]
        candidates = {each: attributes.keys(each, rows) for each in combinations}
        while candidates and len(chosen) < MAX_TERMS:
            trials = [_try(each, keys, folds, residuals) for each, keys in candidates.items()]
            best = max(trials, key=lambda trial: trial.gain)
            if best.gain < MIN_GAIN:
                break
            chosen.append(best.term)
            residuals = best.residuals
            del candidates[best.term.variables]
    return chosen


def _pairs(variables: Sequence[Variable], chosen: Sequence[Term]) -> list[tuple[Variable, ...]]:
    """Return the pairs with a chosen variable, or with the weekday, for weekly services."""
    partners = {WEEKDAY, *(variable for term in chosen for variable in term.variables)}
    return [
        (first, second)
        for first, second in itertools.combinations(variables, 2)
        if first.name != second.name and (first in partners or second in partners)
    ]


def _try(
    variables: tuple[Variable, ...], keys: Column, folds: np.ndarray, residuals: np.ndarray
) -> _Trial:
    """Return what a term gains, which is nothing unless that is clear and holds in most folds."""
    counts = held_out_totals(keys.codes, folds, np.ones(len(folds)))
    # A vessel that straddles two folds says nothing of later weeks, so a value must recur.
    first = np.full(len(keys.values), NUM_FOLDS)
    np.minimum.at(first, keys.codes, folds)
    recurs = np.bincount(keys.codes, folds > first[keys.codes] + 1)[keys.codes] > 0
    shrinkages = []
    left_over = []
    for scores in residuals:
        totals = recurs * held_out_totals(keys.codes, folds, scores)
        errors = [scores - totals / (counts + shrinkage) for shrinkage in SHRINKAGES]
        best = int(np.argmin([error @ error for error in errors]))
        shrinkages.append(SHRINKAGES[best])
        left_over.append(errors[best])
    gains = (np.square(residuals) - np.square(left_over)).sum(axis=0)
    is_clear = gains.mean() > MIN_STANDARD_ERRORS * gains.std() / math.sqrt(len(gains))
    is_steady = (np.bincount(folds, gains) < 0).sum() <= 1
    gain = float(gains.mean()) if is_clear and is_steady else 0.0
    return _Trial(gain, Term(variables, keys, tuple(shrinkages)), np.array(left_over))
