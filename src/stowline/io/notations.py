"""What a column of bare numbers means as times. All its values settle that together."""

import re
from collections.abc import Sequence

import numpy as np

from stowline.core.errors import InputError
from stowline.io.units import MINUTES, time_unit

DIGITS = ("hhmm", "hhmmss", "hh.mm")  # These are clock times without their colons.
_UNIX_SECONDS = (1e9, 4e9)  # These are the years 2001 to 2096.
_SERIAL_DAYS = (36_526, 73_050)  # These are the years 2000 to 2099.
_NO_LIMIT = re.compile(r"9{4,}|10{4,}|2147483647|4294967295")
_PADDED = re.compile(r"0\d[.,]?\d\d(\d\d)?")
_MEANINGS = {
    "hhmm": "850 is 08:50",
    "hhmmss": "85000 is 08:50",
    "hh.mm": "8.30 is 08:30",
    "12h": "5 is 17:00",
    "h": "they are hours",
    "min": "they are minutes",
    "s": "they are seconds",
    "day": "0.5 is 12:00",
}


def is_no_limit(values: np.ndarray) -> np.ndarray:
    """Return which numbers are placeholders for no limit, such as 99999."""
    return np.array([_NO_LIMIT.fullmatch(f"{value:.0f}") is not None for value in values], bool)


def settle(header: str, texts: Sequence[str], values: np.ndarray, needs_unit: bool) -> str | None:
    """Return one of `DIGITS`, a key of `MINUTES`, `unix`, `unix-ms` or `serial`.

    None stands for numbers with no unit. If they are to be compared with real minutes, as
    `needs_unit` says, and could be something else, raise the question instead.
    """
    telling = np.unique(values)
    telling = telling[(telling > 0) & ~is_no_limit(telling)]
    if not len(telling):
        return time_unit(header)
    if moments := _moments(telling):
        return moments
    if digits := _evident_digits(header, texts, telling):
        return digits
    unit = time_unit(header)
    if unit == "h" and _looks_like_hh_mm(telling):
        raise _question(header, ["hh.mm", "h"])
    # "Opening hours" may well hold 800 and 1700.
    if unit and not (unit == "h" and "hhmm" in _readings(telling)):
        return unit
    if not needs_unit and unit is None:
        return None
    # As seconds, these would all lie within half a minute, and not on a whole one.
    if _are_days_of_a_month(telling) and not _are_whole(telling / 60):
        return "serial"
    if telling.max() < 2 and are_day_fractions(telling):
        return "day"
    readings = _readings(telling)
    if len(readings) > 1:
        raise _question(header, readings)
    return None


def are_day_fractions(values: np.ndarray) -> bool:
    """Return whether numbers are whole minutes as fractions of a day, and not as hours."""
    return _are_whole(values * MINUTES["day"], 0.01) and not _are_whole(values * 60, 0.01)


def to_minutes(values: np.ndarray, notation: str) -> np.ndarray:
    """Return the minutes that numbers mean in a unit or in `DIGITS`, and NaN where none."""
    if notation == "day":
        # A spreadsheet writes 08:00 as 0.333333, which is a moment too early.
        return np.round(values * MINUTES["day"] * 60) / 60
    if notation in MINUTES:
        return values * MINUTES[notation]
    digits = values * {"hh.mm": 10_000, "hhmm": 100, "hhmmss": 1}[notation]
    step = 1 if notation == "hhmmss" else 100
    is_whole = np.abs(digits / step - np.round(digits / step)) < 1e-6
    hours, rest = np.divmod(np.round(digits), 10_000)
    minutes, seconds = np.divmod(rest, 100)
    is_time = is_whole & (values >= 0) & (hours < 48) & (minutes < 60) & (seconds < 60)
    return np.where(is_time, 60 * hours + minutes + seconds / 60, np.nan)


def _moments(values: np.ndarray) -> str | None:
    """Return the notation of numbers that can only be dates with times."""
    for notation, per_second in (("unix", 1), ("unix-ms", 1000)):
        if _are_within(values / per_second, _UNIX_SECONDS):
            return notation
    if _are_days_of_a_month(values) and not _are_whole(values):
        return "serial"
    return None


def _are_days_of_a_month(values: np.ndarray) -> bool:
    return _are_within(values, _SERIAL_DAYS) and bool(np.ptp(values) < 32)


def _evident_digits(header: str, texts: Sequence[str], values: np.ndarray) -> str | None:
    """Return the one of `DIGITS` that the header names, or that a leading zero shows."""
    is_named = re.search(r"hh\W?mm|military|24 ?h", header, re.IGNORECASE)
    if not (is_named or any(map(_PADDED.fullmatch, texts))):
        return None
    if is_named and values.max() < 2 and not _are_whole(values):
        return "day"
    if values.max() < 48 and not all(text.isdigit() and len(text) > 2 for text in texts):
        return "hh.mm" if _fits(values, "hh.mm") else None
    if is_named:
        return "hhmm" if values.max() < 4800 else "hhmmss"
    if not _are_whole(values):
        return "hhmm" if _fits(values[values >= 48], "hhmm") else None
    return next((digits for digits in ("hhmm", "hhmmss") if _fits(values, digits)), None)


def _readings(values: np.ndarray) -> list[str]:
    """Return the notations in which distinct positive numbers are a plausible working day."""
    middle = np.median(values)
    is_plausible = {
        "day": values.max() < 2 and not _are_whole(values),
        "hhmm": middle >= 400 and values.max() < 3600 and _nearly_fits(values, "hhmm"),
        "hhmmss": middle >= 40_000 and _fits(values, "hhmmss"),
        "hh.mm": values.max() <= 24 and not _are_whole(values) and _fits(values, "hh.mm"),
        "12h": values.max() <= 12 and values.min() < 6 and _are_whole(values),
        "h": values.max() <= 24,
        "s": middle > MINUTES["day"] and values.max() >= 3600,
        "min": True,
    }
    return [notation for notation, plausible in is_plausible.items() if plausible]


def _question(header: str, readings: Sequence[str]) -> InputError:
    choices = ", or ".join(f"--times {reading} if {_MEANINGS[reading]}" for reading in readings)
    return InputError(
        f"the numbers in {header!r} can be read as times in several ways; add {choices}"
    )


def _looks_like_hh_mm(values: np.ndarray) -> bool:
    hundredths = set(np.round(values % 1 * 100).tolist())
    return _fits(values, "hh.mm") and not hundredths.isdisjoint((15, 30, 45))


def _fits(values: np.ndarray, notation: str) -> bool:
    return bool(np.isfinite(to_minutes(values, notation)).all())


def _nearly_fits(values: np.ndarray, notation: str) -> bool:
    """Return whether nine values in ten fit, so that one slip cannot turn a column into minutes."""
    return bool(np.isfinite(to_minutes(values, notation)).mean() >= 0.9)


def _are_whole(values: np.ndarray, tolerance: float = 0.0) -> bool:
    return bool((np.abs(values - np.round(values)) <= tolerance).all())


def _are_within(values: np.ndarray, bounds: tuple[float, float]) -> bool:
    return bool(bounds[0] <= values.min() and values.max() <= bounds[1])
