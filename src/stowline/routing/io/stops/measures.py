"""Columns of numbers that may carry a unit or a currency, and cannot be negative."""

import re
from collections.abc import Callable

import numpy as np

from stowline.io.tables import Table
from stowline.routing.io.stops.loads import is_no_limit

CURRENCY = re.compile(r"[€$£¥]|(?<![a-z])(?:eur|euros?|usd|gbp|chf)(?![a-z])", re.IGNORECASE)


def numbers(table: Table, role: str, bare: Callable[[str], str] = str) -> np.ndarray:
    """Return a column's numbers, with NaN for a blank. `bare` takes the unit off a cell."""
    cells = table.cells(role)
    texts = [bare(cell.text).strip() for cell in cells]
    if texts == [cell.text for cell in cells]:
        values = table.numbers(role, optional=True)[:, 0]
    else:
        changed = [cell._replace(text=text) for cell, text in zip(cells, texts, strict=True)]
        values = table.sheet.optional_numbers(changed)
    table.refuse(values < 0, f"{role} is negative")
    return values


def money(table: Table, role: str) -> np.ndarray:
    """Return a column of costs, whose cells may name a currency."""
    return numbers(table, role, lambda text: CURRENCY.sub("", text))


def limits(table: Table, role: str, bare: Callable[[str], str] = str) -> np.ndarray:
    """Return a column of limits, with infinity for a word such as `unlimited`."""
    values = numbers(table, role, lambda text: "" if is_no_limit(text) else bare(text))
    return np.where(list(map(is_no_limit, table.texts(role))), np.inf, values)


def counts(table: Table, role: str) -> np.ndarray:
    """Return a column of limits that are whole numbers."""
    values = limits(table, role)
    table.refuse(np.floor(values) < values, f"{role} is not a whole number")
    return values
