"""Times of day and lengths of time as people write them, in minutes."""

import math
import re

from stowline.core.tables import to_number

MINUTES = {"s": 1 / 60, "min": 1.0, "h": 60.0}
_CLOCK = re.compile(
    r"(\d\d?)(?:[:h](\d\d)(?::(\d\d))?\s*(?:([ap])\.?m\.?)?|\s*([ap])\.?m\.?)", re.I | re.A
)
_UNIT = re.compile(
    r"(?<![a-z])(?:(s|secs?|seconds?)|(h|hrs?|hours?)|(m|mins?|minutes?))\b\W*$", re.I
)


def clock_minutes(text: str) -> float:
    """NaN unless it is a time such as 08:30, 8:30 PM or 26:00."""
    if not (match := _CLOCK.fullmatch(text.strip())):
        return math.nan
    hours, minutes, seconds = (int(it or 0) for it in match.groups()[:3])
    half = (match[4] or match[5] or "").lower()
    if max(minutes, seconds) > 59 or (half and hours > 12):
        return math.nan
    return 60 * (hours % 12 + 12 * (half == "p") if half else hours) + minutes + seconds / 60


def unit_of(text: str) -> float:
    """The minutes in the unit that a header or a value ends with; 1 if it names none."""
    match = _UNIT.search(text)
    return MINUTES["s" if match[1] else "h" if match[2] else "min"] if match else 1.0


def span_minutes(text: str) -> float:
    """From 7:30, 7.5h, 450 min or 450."""
    minutes = clock_minutes(text)
    number = _UNIT.sub("", text).strip().replace(",", ".")
    return to_number(number) * unit_of(text) if math.isnan(minutes) else minutes
