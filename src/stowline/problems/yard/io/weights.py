"""A column of container weights, which has one unit throughout."""

import math
import re
from itertools import repeat

import numpy as np

from stowline.io.cells import Cell
from stowline.io.tables import Table
from stowline.io.units import KILOGRAMS

LIGHTEST_KG = 100
HEAVIEST_KG = 100_000
_CELL_UNIT = re.compile(
    r"(?<=[0-9.])\s*(?:(?P<kg>kgs?|kgm)|(?P<t>m?t|tons?|tonnes?)|(?P<lb>lbs?|pounds))$",
    re.IGNORECASE,
)
_POUNDS = re.compile(r"(?<![a-z])(lbs?|pounds)(?![a-z])|weightlbs?", re.IGNORECASE)
_THOUSANDS = re.compile(r"([1-9][0-9]?)[.,]([0-9]{3})")


def kilograms(weight: float) -> float:
    """Return a weight on its own in kilograms. One under 100 is in tonnes, and 0 is unknown."""
    if not weight > 0:
        return math.nan
    return 1000 * weight if weight < LIGHTEST_KG else weight


def weights_of(table: Table) -> np.ndarray:
    """Return each row's weight in kilograms, or NaN where it is unknown."""
    role = "weight_kg" if "weight_kg" in table else "weight_t"
    if role not in table:
        return np.full(len(table), np.nan)
    small_unit = "lb" if _POUNDS.search(table.heading(role)) else "kg"
    texts = table.texts(role)
    parts = {text: _split(text, small_unit) for text in set(texts)}
    bare = [parts[text][0] for text in texts]
    numbers = table.sheet.optional_numbers(
        list(map(Cell, table.lines.tolist(), repeat(role), bare))
    )
    units = np.array([parts[text][1] for text in texts], dtype=object)

    # Systems write 0, 1 or -1 for a container that was not weighed.
    numbers[(numbers <= 0) | ((numbers == 1) & (units != "t"))] = np.nan
    lacks_unit = units == ""
    plain = numbers[lacks_unit & ~np.isnan(numbers)]
    in_tonnes = len(plain) > 0 and np.median(plain) <= LIGHTEST_KG
    units[lacks_unit] = "t" if in_tonnes else small_unit

    weights = np.round(numbers * np.array([KILOGRAMS[unit] for unit in units]), 6)
    table.refuse(
        (weights < LIGHTEST_KG) | (weights > HEAVIEST_KG),
        "a weight is impossible in its column's unit",
        lambda index: (
            f"no container weighs {numbers[index]:g} {units[index]}; a column has one unit, "
            "unless a cell names its own"
        ),
    )
    return weights


def _split(text: str, small_unit: str) -> tuple[str, str]:
    """Return a cell's number and its unit, which is empty if the cell leaves it open."""
    unit = ""
    if match := _CELL_UNIT.search(text):
        unit = match.lastgroup or ""
        text = text[: match.start()]
    if match := _THOUSANDS.fullmatch(text):
        # 20,900 is the same weight in kilograms with a grouping mark and in tonnes with decimals.
        return match[1] + match[2], "kg" if unit == "t" else unit or small_unit
    return text, unit
