"""Putting containers into the classes of a fitted model, which needs only NumPy."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from stowline.problems.yard.departures import DWELLS, FIRST_CLASS, dwell_number, dwell_numbers
from stowline.problems.yard.dwell.attributes import Attributes, binned, key_of, label_of
from stowline.problems.yard.dwell.parameters import DwellClass, DwellModel, Shift, Variable
from stowline.problems.yard.instance import MODES, Log

NO_SHIFT = (0, 0)

Lookup = tuple[tuple[Variable, ...], dict[int, Shift]]


class Classifier:
    """Gives each container the number of its distribution of dwell."""

    def __init__(self, model: DwellModel):
        self._model = model
        self._effects: dict[str, list[Lookup]] = defaultdict(list)
        for effect in model.effects:
            shifts = dict(zip(effect.keys, effect.shifts, strict=False))
            self._effects[effect.mode].append((effect.variables, shifts))
        self._classes = _by_group(model.classes)

    def of_log(self, log: Log) -> np.ndarray:
        """Return the numbers for a log's visits."""
        numbers = dwell_numbers(log.visits)
        if not self._classes:
            return numbers
        shifts = total_shifts(self._model, Attributes(log), log)
        for group, (choices, centres) in self._classes.items():
            rows = (numbers == group) & shifts.any(axis=1)
            numbers[rows] = choices[nearest(shifts[rows], centres)]
        return numbers

    def of_container(self, mode: int, cargo: str, values: Mapping[str, Any]) -> int:
        """Return the number for one container, given its attributes by name."""
        group = dwell_number(mode, cargo)
        if group not in self._classes:
            return group
        level = 0
        slope = 0
        for variables, shifts in self._effects[MODES[mode]]:
            texts = [
                binned(label_of(values.get(variable.name)), variable) for variable in variables
            ]
            more_level, more_slope = shifts.get(key_of(texts), NO_SHIFT)
            level += more_level
            slope += more_slope
        # If none of its values is known, the container is like any other of its mode and cargo.
        if (level, slope) == NO_SHIFT:
            return group
        choices, centres = self._classes[group]
        return int(choices[nearest(np.array((level, slope)), centres)])


def total_shifts(model: DwellModel, attributes: Attributes, log: Log) -> np.ndarray:
    """Return the sum of the effects on each visit, as (visits, 2).

    In a log for training, a visit gets the effects that were fitted without its own fold.
    """
    folds = np.full(log.size, len(model.fold_ends))
    if log.is_for_training:
        folds = np.searchsorted(model.fold_ends, log.visits.arrival)
    total = np.zeros((log.size, 2), np.int64)
    for effect in model.effects:
        rows = np.flatnonzero(log.visits.mode == MODES.index(effect.mode))
        keys = attributes.keys(effect.variables, rows)
        places = {key: place for place, key in enumerate(effect.keys)}
        listed = np.array([places.get(key, -1) for key in keys.values], int)
        # A value that is not listed takes the last place, which shifts nothing.
        shifts = np.array([(*fold, NO_SHIFT) for fold in (*effect.held_out, effect.shifts)])
        total[rows] += shifts[folds[rows], listed[keys.codes]]
    return total


def nearest(shifts: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return the index of the centre nearest to each shift. Whole numbers keep it exact."""
    return ((centres * centres).sum(axis=1) - 2 * shifts @ centres.T).argmin(axis=-1)


def _by_group(classes: Sequence[DwellClass]) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """Return the numbers and the centres of each group's classes."""
    groups = np.array([dwell_class.group for dwell_class in classes], str)
    centres = np.array([dwell_class.centre for dwell_class in classes], np.int64)
    return {
        number: (FIRST_CLASS + np.flatnonzero(groups == name), centres[groups == name])
        for number, name in enumerate(DWELLS)
        if name in groups
    }
