"""Lengths of time as people write them, in minutes."""

import math
import re

import numpy as np

from stowline.core.errors import InputError
from stowline.io.cells import to_number
from stowline.io.notations import are_day_fractions, to_minutes
from stowline.io.table import Table
from stowline.io.units import MINUTES, time_unit

_WITH_COLONS = re.compile(r"(\d+)[:h]([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?", re.ASCII)
_PART = re.compile(r"(\d+(?:[.,]\d*)?|\.\d+)\s*([a-z]+)\.?\s*", re.ASCII)
_LONG_STOP = 240  # As minutes, this is more than a usual stop takes.


def span_minutes(text: str) -> float:
    """Return the minutes in 7:30, 7.5h, 1 h 30 min, PT15M or 450, and NaN for any other text."""
    text = text.strip().casefold().removeprefix("pt")
    if match := _WITH_COLONS.fullmatch(text):
        return 60 * int(match[1]) + int(match[2]) + float(match[3] or 0) / 60
    parts = _PART.findall(text)
    if not parts or _PART.sub("", text):
        return to_number(text.replace(",", "."))
    return sum(
        float(number.replace(",", ".")) * MINUTES.get(time_unit(word) or "", math.nan)
        for number, word in parts
    )


def has_unit(text: str) -> bool:
    """Return whether a text is a length of time with a colon or a unit, and no bare number."""
    return math.isnan(to_number(text.replace(",", "."))) and not math.isnan(span_minutes(text))


def read_durations(
    table: Table, role: str, unit: str | None, needs_unit: bool = True, likely: str | None = None
) -> np.ndarray:
    """Return a column of lengths of time in minutes, with NaN where a cell is blank.

    `unit` is the value of the option `--ROLE-unit`, which overrides the header. Without either,
    bare numbers are minutes, unless they look more like another unit. That is a question if they
    `needs_unit`. `likely` is the unit of the table's other times.
    """
    header = table.heading(role)
    texts = table.texts(role)
    if any(map(has_unit, texts)):
        return _read_spelt(table, role, unit)
    values = table.numbers(role, optional=True)[:, 0]
    unit = unit or time_unit(header)
    positive = values[values > 0]
    if unit is None and needs_unit and len(positive):
        if positive.max() < 0.25 and are_day_fractions(positive):
            return to_minutes(values, "day")
        if positive.max() < 1 or (likely == "h" and positive.max() <= 2):
            raise _question(table, role, "h if they are hours", "min if they are minutes")
        if np.median(positive) >= (60 if likely == "s" else _LONG_STOP):
            raise _question(table, role, "s if they are seconds", "min if they are minutes")
    return to_minutes(values, unit or "min")


def _read_spelt(table: Table, role: str, unit: str | None) -> np.ndarray:
    """Return lengths of time of which some have a colon or a unit."""
    header = table.heading(role)
    texts = set(table.texts(role))
    pairs = [span_minutes(text) for text in texts if text.count(":") == 1]
    pairs = [minutes for minutes in pairs if minutes > 0]
    is_mm_ss = unit in ("min", "s") or bool(re.search(r"(?<![:h])mm?:ss", header.casefold()))
    is_settled = unit or is_mm_ss or time_unit(header) == "h" or "h:mm" in header.casefold()
    if pairs and not is_settled and np.median(pairs) >= _LONG_STOP:
        raise _question(table, role, "min if 5:00 is five minutes", "h if it is five hours")
    bare_unit = MINUTES[unit or time_unit(header) or "min"]

    def minutes(text: str) -> float:
        span = span_minutes(text)
        if text and math.isnan(span):
            raise InputError(f"{role} is {text!r}, which is no length of time")
        if is_mm_ss and text.count(":") == 1:
            return span / 60
        return span if has_unit(text) else span * bare_unit

    return np.array(table.parse(role, minutes))


def _question(table: Table, role: str, *choices: str) -> InputError:
    options = ", or ".join(f"--{role}-unit {choice}" for choice in choices)
    return table.error(f"the unit of {table.heading(role)!r} is unclear; add {options}")
