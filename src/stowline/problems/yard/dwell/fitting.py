"""Fitting the model of dwell to a log, so that it does not flatter itself on those weeks.

Effects are cross-fitted: each visit is classed by effects from other weeks. The distributions of
the classes are estimated from those visits, and training sees the same classes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace as changed

from stowline.core.errors import require
from stowline.problems.yard import departures
from stowline.problems.yard.departures import DWELLS, LEVELS, PRIOR_VISITS
from stowline.problems.yard.dwell import leaks, selection
from stowline.problems.yard.dwell.attributes import Attributes
from stowline.problems.yard.dwell.classes import nearest, total_shifts
from stowline.problems.yard.dwell.parameters import MAX_CLASSES, DwellClass, DwellModel, Effect
from stowline.problems.yard.dwell.selection import NUM_FOLDS, Term
from stowline.problems.yard.instance import MODES, DepartureParameters, Log, YardSettings

MAX_VISITS = 60_000  # Only the latest are used.
MIN_DEPARTURES = 100  # A mode with fewer gets no effects.
DEPARTURES_PER_CLASS = 50
MAX_VALUES = 3000  # An effect lists only its commonest values.


class _Sample(NamedTuple):
    """Visits to fit to. A level is the share of its group that leaves within so many hours."""

    rows: np.ndarray
    groups: np.ndarray
    hours: np.ndarray
    has_ended: np.ndarray
    levels: np.ndarray
    horizons: np.ndarray  # They are the levels of the hours from arrival to the log's end.

    def where(self, keep: np.ndarray) -> "_Sample":
        return _Sample(*(column[keep] for column in self))


def with_features(settings: YardSettings, logs: Sequence[Log]) -> YardSettings:
    """Return the settings with the features of these logs, unless one of them shows the future."""
    for log in logs:
        leaks.check(log)
    longest = max(logs, key=lambda log: log.size)
    return changed(
        settings, features=longest.feature_names, known_on_arrival=longest.known_on_arrival
    )


def with_forecasts(settings: YardSettings, log: Log, now: float) -> YardSettings:
    """Return the settings with all forecasts fitted to a log that ends at `now`."""
    parameters = departures.fit(log, now, settings.weight_classes_kg, settings.shared_forecasts)
    if settings.dwell_by_attributes or log.feature_names:
        parameters = changed(parameters, by_attributes=fit(log, now, parameters))
    return changed(settings, departure_parameters=parameters)


def fit(log: Log, now: float, parameters: DepartureParameters) -> DwellModel:
    """Return the model of a log that ends at `now`, to which `parameters` have been fitted."""
    sample = _sample(log, now, parameters)
    if not len(sample.rows):
        return DwellModel()
    attributes = Attributes(log)
    fold_ends = selection.fold_ends(log.visits.arrival[sample.rows])
    effects: list[Effect] = []
    for number, mode in enumerate(MODES):
        own = sample.where(log.visits.mode[sample.rows] == number)
        if own.has_ended.sum() < MIN_DEPARTURES:
            continue
        folds = np.searchsorted(fold_ends, log.visits.arrival[own.rows])
        variables = selection.variables_of(attributes, log.feature_names, own.rows)
        scores = selection.rank_scores(own.levels, own.has_ended)
        if terms := selection.select(attributes, variables, own.rows, folds, scores):
            effects += _effects(mode, terms, own, folds)

    model = DwellModel(tuple(effects), fold_ends=tuple(fold_ends.tolist()))
    shifts = total_shifts(model, attributes, replace(log, is_for_training=True))
    shifted = sample.where(shifts[sample.rows].any(axis=1))
    classes = tuple(_classes(shifted, shifts[shifted.rows], parameters))
    return changed(model, classes=classes) if classes else DwellModel()


def _sample(log: Log, now: float, parameters: DepartureParameters) -> _Sample:
    """Return the visits that came without a plan, since a plan takes the place of this forecast."""
    visits = log.visits
    # The starting stock over-represents long stays, and may lack its arrival.
    rows = np.flatnonzero((visits.tier < 0) & np.isnan(visits.planned))
    rows = rows[np.lexsort((visits.container[rows], visits.arrival[rows]))][-MAX_VISITS:]
    groups = departures.dwell_numbers(visits)[rows]
    hours = departures.dwell_hours(log, np.minimum(visits.departure, now), parameters)[rows]
    longest = departures.dwell_hours(log, np.full(log.size, now), parameters)[rows]
    levels = np.zeros(len(rows))
    horizons = np.zeros(len(rows))
    for number, name in enumerate(DWELLS):
        quantiles = _quantiles_of(name, parameters)
        is_own = groups == number
        levels[is_own] = np.interp(hours[is_own], quantiles, LEVELS)
        horizons[is_own] = np.interp(longest[is_own], quantiles, LEVELS)
    return _Sample(rows, groups, hours, np.isfinite(visits.departure[rows]), levels, horizons)


def _quantiles_of(group: str, parameters: DepartureParameters) -> np.ndarray:
    return np.array(parameters.dwell.get(group) or departures.prior(group))


def _effects(
    mode: str, terms: Sequence[Term], sample: _Sample, folds: np.ndarray
) -> Iterator[Effect]:
    """Yield each term's effect, fitted without each fold in turn and then to all visits."""
    require("train", "sklearn")
    from stowline.problems.yard.dwell import hazards

    trials = hazards.trials_of(sample.levels, sample.has_ended, sample.horizons)
    regression = hazards.Regression(terms, sample.groups, trials)
    fits = [regression.fit(folds != fold) for fold in range(NUM_FOLDS + 1)]
    for term, by_fit in zip(terms, zip(*fits, strict=True), strict=True):
        commonest = np.argsort(-np.bincount(term.keys.codes), kind="stable")[:MAX_VALUES]
        listed = commonest[by_fit[-1][commonest].any(axis=1)]
        *held_out, shifts = (tuple(map(tuple, shifts[listed].tolist())) for shifts in by_fit)
        keys = tuple(term.keys.values[code] for code in listed.tolist())
        yield Effect(mode, term.variables, keys, shifts, tuple(held_out))


def _classes(
    sample: _Sample, shifts: np.ndarray, parameters: DepartureParameters
) -> Iterator[DwellClass]:
    """Yield the classes of each group, whose own distribution is their prior."""
    groups = np.unique(sample.groups).tolist()
    for number in groups:
        from stowline.problems.yard.dwell import hazards

        is_own = sample.groups == number
        own = sample.where(is_own)
        allowance = 2 + int((MAX_CLASSES - 2 * len(groups)) * is_own.mean())
        most = min(allowance, int(own.has_ended.sum()) // DEPARTURES_PER_CLASS)
        centres = hazards.cluster(shifts[is_own], most)
        if not len(centres):
            continue
        members = nearest(shifts[is_own], centres)
        assumed = _quantiles_of(DWELLS[number], parameters)
        for index in np.unique(members).tolist():
            stays = own.where(members == index)
            trust = len(stays.rows) / (len(stays.rows) + PRIOR_VISITS)
            quantiles = departures.quantiles_of(stays.hours, stays.has_ended, assumed, trust)
            yield DwellClass(DWELLS[number], tuple(centres[index].tolist()), quantiles)
