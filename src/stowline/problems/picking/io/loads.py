"""What each order takes up in a cart, in the unit of the capacity."""

import string

import numpy as np

from stowline.core.errors import InputError
from stowline.io.tables import Table
from stowline.io.units import KILOGRAMS, weight_unit
from stowline.problems.picking.io.options import PickingOptions

LARGEST = 1e12


def order_loads(table: Table, first_row: np.ndarray, options: PickingOptions) -> np.ndarray:
    """Return the load of each line's whole order, given the first row of that order."""
    if options.capacity_in == "orders":
        return np.ones(len(table))
    if not options.is_by_weight:
        loads = _quantities(table)
    elif "weight" in table:
        loads = _weights(table, "weight", options)
    elif "unit_weight" in table:
        loads = _quantities(table) * _weights(table, "unit_weight", options)
    elif "order_weight" in table:
        totals = _weights(table, "order_weight", options)
        cause = "order_weight differs within an order; if it is the line's, name it as weight"
        table.refuse(totals != totals[first_row], f"{cause} with --columns")
        return totals
    else:
        raise table.error("a capacity in weight needs the column weight or unit_weight")
    return np.bincount(first_row, loads)[first_row]


def listed_quantities(table: Table) -> np.ndarray | None:
    """Return the quantities for the pick lists. They are all NaN if some cannot be read.

    A capacity in orders or in weight may not need them, so a bad one must not stop the run here.
    """
    if "quantity" not in table:
        return None
    try:
        return table.numbers("quantity", optional=True)[:, 0]
    except InputError:
        return np.full(len(table), np.nan)


def _quantities(table: Table) -> np.ndarray:
    if "quantity" not in table:
        return np.ones(len(table))
    return _checked(table, "quantity", table.numbers("quantity")[:, 0])


def _weights(table: Table, role: str, options: PickingOptions) -> np.ndarray:
    """Return weights in the unit that `--capacity-in` names, or else in the column's own."""
    texts = table.texts(role)
    unit_of = {text: weight_unit(text) for text in set(texts)}
    if not any(unit_of.values()):
        values = table.numbers(role)[:, 0]
    else:
        bare = [
            cell._replace(text=cell.text.rstrip(string.ascii_letters + ". "))
            if unit_of[cell.text]
            else cell
            for cell in table.cells(role)
        ]
        values = table.sheet.numbers(bare)
    _checked(table, role, values)
    in_cells = sorted(set(filter(None, unit_of.values())))
    column_unit = weight_unit(table.heading(role))
    if column_unit is None and len(in_cells) == 1:
        column_unit = in_cells[0]
    if column_unit is None and not in_cells:
        return values
    units = [unit_of[text] or column_unit or "" for text in texts]
    table.refuse([not unit for unit in units], f"{role} has no unit, and others have several")
    target = column_unit if options.capacity_in == "weight" else options.capacity_in
    if target is None:
        cause = f"the column {table.heading(role)} mixes {' and '.join(in_cells)}"
        raise table.error(f"{cause}; give the capacity's unit, as in --capacity-in kg")
    return values * np.array([KILOGRAMS[unit] / KILOGRAMS[target] for unit in units])


def _checked(table: Table, role: str, values: np.ndarray) -> np.ndarray:
    table.refuse(
        (values < 0) | (values > LARGEST),
        f"{role} is negative or too large",
        lambda row: f"{role} is {values[row]:g}, which cannot be",
    )
    return values
