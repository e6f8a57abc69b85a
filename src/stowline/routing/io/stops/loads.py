"""Loads, in the unit of the capacity."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from stowline.core.errors import InputError
from stowline.io.tables import Cell, Table
from stowline.io.units import KILOGRAMS, weight_unit
from stowline.routing.io.stops.options import StopOptions

_MOST_TONNES = 200  # No road vehicle carries more, so a larger capacity may be in kilograms.
_UNIT_AT_END = re.compile(r"(?<=\d)\s*[a-z]+[3³]?\.?$", re.IGNORECASE)
_CUBIC_METRES = {"m3": 1.0, "l": 0.001, "ft3": 0.028316846592}
_VOLUMES = {
    "m3": r"m[3³]|cbm|cubic.met(re|er)s",
    "l": r"l|ltr|lit(re|er)s?",
    "ft3": r"ft[3³]|cu.?ft|cft|cubic.feet",
}
_SIZES = KILOGRAMS | _CUBIC_METRES
_NO_LIMIT = frozenset(("inf", "infinity", "∞", "unlimited", "no limit", "any"))


class Amounts(NamedTuple):
    """A column of loads or capacities in one unit, with NaN where a cell is blank."""

    values: np.ndarray
    unit: str | None
    header: str


def read_demands(table: Table, options: StopOptions) -> np.ndarray:
    """Return each row's demand in the unit of the capacity, with NaN where a cell is blank."""
    demands, units = _numbers_and_units(table, "demand", weight_unit)
    named = sorted(set(filter(None, units)))
    target = _capacity_unit(table, named, options)
    if target is None:
        return demands
    if len(named) > 1:
        is_bare = np.array([unit is None for unit in units])
        table.refuse(is_bare & (demands > 0), "demand has no unit, and others have several")
    return demands * [KILOGRAMS[unit or named[0]] / KILOGRAMS[target] for unit in units]


def read_amounts(table: Table, role: str) -> Amounts:
    """Return a column of weights, volumes or counts in the first unit that it names."""
    values, units = _numbers_and_units(table, role, _load_unit)
    header = table.heading(role)
    named = list(dict.fromkeys(filter(None, [_load_unit(header), *units])))
    if not named:
        return Amounts(values, None, header)
    if len(named) > 1:
        is_bare = np.array([unit is None for unit in units])
        table.refuse(is_bare & (values > 0), f"{role} has no unit, and others have several")
    factors = [_factor(unit or named[0], named[0], table, header) for unit in units]
    return Amounts(values * factors, named[0], header)


def in_unit_of(
    capacity: Amounts, table: Table, roles: Sequence[str], options: StopOptions
) -> dict[str, np.ndarray]:
    """Return the loads under some roles in the unit of their capacity.

    A column that names no unit is in that of the other side, unless their sizes make that doubtful.
    """
    columns = {role: read_amounts(table, role) for role in roles}
    units = {column.unit for column in columns.values() if column.unit}
    target = capacity.unit
    if target is None and units <= KILOGRAMS.keys() and units:
        target = options.capacity_unit
    largest = capacity.values[np.isfinite(capacity.values)].max(initial=0)
    if target is None and (len(units) > 1 or (units == {"t"} and largest > _MOST_TONNES)):
        advice = "name it in its header, or add --capacity-unit kg or --capacity-unit t"
        raise table.error(f"the unit of {capacity.header!r} is unclear; {advice}")
    for column in columns.values():
        is_doubtful = column.unit is None and target in ("t", "m3")
        if is_doubtful and 0 < largest < np.median(column.values[column.values > 0].tolist() or 0):
            cause = f"{column.header!r} has no unit, and is mostly too much for {capacity.header!r}"
            raise table.error(f"{cause}; name the unit in its header, as in weight (kg)")
    return {
        role: column.values * _factor(column.unit, target, table, column.header)
        for role, column in columns.items()
    }


def is_no_limit(text: str) -> bool:
    """Return whether a cell says in words that there is no limit."""
    return text.casefold() in _NO_LIMIT


def _factor(unit: str | None, target: str | None, table: Table, header: str) -> float:
    if unit is None or target is None:
        return 1.0
    if (unit in KILOGRAMS) != (target in KILOGRAMS):
        raise table.error(f"{header!r} has loads in {unit}, which cannot be converted to {target}")
    return _SIZES[unit] / _SIZES[target]


def _load_unit(text: str) -> str | None:
    for unit, pattern in _VOLUMES.items():
        if re.search(rf"(?<![a-z])({pattern})\W*$", text, re.IGNORECASE):
            return unit
    return weight_unit(text)


def _numbers_and_units(
    table: Table, role: str, unit_of: Callable[[str], str | None]
) -> tuple[np.ndarray, list[str | None]]:
    """Return a column's numbers as they are written, and the unit of each."""
    cells = table.cells(role)
    units = [unit_of(cell.text) if _UNIT_AT_END.search(cell.text) else None for cell in cells]
    is_open = np.array([role.startswith("capacity") and is_no_limit(cell.text) for cell in cells])
    if any(units) or is_open.any():
        bare = [
            _without_unit(cell) if unit else cell for cell, unit in zip(cells, units, strict=True)
        ]
        values = np.full(len(cells), np.inf)
        rows = np.flatnonzero(~is_open)
        values[rows] = table.sheet.optional_numbers([bare[row] for row in rows])
    else:
        values = table.numbers(role, optional=True)[:, 0]
    column_unit = unit_of(table.heading(role))
    return values, [unit or column_unit for unit in units]


def _without_unit(cell: Cell) -> Cell:
    return cell._replace(text=_UNIT_AT_END.sub("", cell.text))


def _capacity_unit(table: Table, named: list[str], options: StopOptions) -> str | None:
    """Return the unit to convert the demands to, or None if they stay as they are."""
    header = table.heading("demand")
    if options.capacity_unit and not named:
        raise InputError("--capacity-unit needs demands with a unit, as in demand (kg)")
    if options.capacity_unit:
        return options.capacity_unit
    if len(named) > 1:
        choices = " or ".join(f"--capacity-unit {unit}" for unit in named)
        raise table.error(f"{header!r} mixes units; name that of the capacity with {choices}")
    if named == ["t"] and (options.capacity or 0) > _MOST_TONNES:
        cause = f"{header!r} is in tonnes, and a capacity of {options.capacity:g} may not be"
        raise table.error(f"{cause}; add --capacity-unit kg or --capacity-unit t")
    return None
