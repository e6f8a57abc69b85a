"""Demands, in the unit of the capacity."""

import re

import numpy as np

from stowline.core.errors import InputError
from stowline.io.tables import Cell, Table
from stowline.io.units import KILOGRAMS, weight_unit
from stowline.routing.io.stops.options import StopOptions

_MOST_TONNES = 200  # No road vehicle carries more, so a larger capacity may be in kilograms.
_UNIT_AT_END = re.compile(r"(?<=\d)\s*[a-z]+\.?$", re.IGNORECASE)


def read_demands(table: Table, options: StopOptions) -> np.ndarray:
    """Return each row's demand in the unit of the capacity, with NaN where a cell is blank."""
    cells = table.cells("demand")
    units = [weight_unit(cell.text) if _UNIT_AT_END.search(cell.text) else None for cell in cells]
    column_unit = weight_unit(table.heading("demand"))
    if any(units):
        bare = [
            _without_unit(cell) if unit else cell for cell, unit in zip(cells, units, strict=True)
        ]
        demands = table.sheet.optional_numbers(bare)
    else:
        demands = table.numbers("demand", optional=True)[:, 0]
    units = [unit or column_unit for unit in units]
    named = sorted(set(filter(None, units)))
    target = _capacity_unit(table, named, options)
    if target is None:
        return demands
    if len(named) > 1:
        is_bare = np.array([unit is None for unit in units])
        table.refuse(is_bare & (demands > 0), "demand has no unit, and others have several")
    return demands * [KILOGRAMS[unit or named[0]] / KILOGRAMS[target] for unit in units]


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
