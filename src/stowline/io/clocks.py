"""Times of day and lengths of time as people write them, in minutes."""

import math
import re
from collections.abc import Sequence

from stowline.io.cells import to_number

MINUTES = {"s": 1 / 60, "min": 1.0, "h": 60.0}
_CLOCK = re.compile(
    r"(\d\d?)(?:[:h](\d\d)(?::(\d\d))?\s*(?:([ap])\.?m\.?)?|\s*([ap])\.?m\.?)", re.I | re.A
)
_BARE = re.compile(r"([012]?[0-9])\.?([0-5][0-9])")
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


def with_colons(texts: Sequence[str]) -> list[str]:
    """Times like 0830 or 08.30, if a leading zero shows that they are no plain numbers."""
    found = [_BARE.fullmatch(text) for text in texts]
    if not (all(found) and any(len(it) > 3 and it[0] == "0" and it[1].isdigit() for it in texts)):
        return list(texts)
    return [f"{it[1]}:{it[2]}" for it in found if it]


def unit_of(text: str) -> float | None:
    """The minutes in the unit that a header or a value ends with."""
    match = _UNIT.search(re.sub("(?<=[a-z])(?=[A-Z])", " ", text))
    return MINUTES["s" if match[1] else "h" if match[2] else "min"] if match else None


def span_minutes(text: str) -> float:
    """From 7:30, 7.5h, 450 min or 450."""
    minutes = clock_minutes(text)
    number = _UNIT.sub("", text).strip().replace(",", ".")
    return to_number(number) * (unit_of(text) or 1) if math.isnan(minutes) else minutes
