"""Units of time, distance and weight, as headers and cells name them."""

import re
from collections.abc import Mapping

MINUTES = {"ms": 1 / 60_000, "s": 1 / 60, "min": 1.0, "h": 60.0, "day": 1440.0}
KILOMETRES = {"m": 0.001, "km": 1.0, "ft": 0.0003048, "mi": 1.609344}
KILOGRAMS = {"g": 0.001, "lb": 0.45359237, "kg": 1.0, "t": 1000.0}

_TIME = {
    "ms": "ms|millis|milliseconds?",
    "s": "s|secs?|seconds?",
    "min": "m|mins?|minutes?",
    "h": "h|hrs?|hours?",
    "day": "days",
}
_DISTANCE = {
    "m": "m|metres?|meters?",
    "km": "kms?|kilometres?|kilometers?",
    "ft": "ft|feet",
    "mi": "mi|miles?",
}
_WEIGHT = {
    "g": "g|grams?",
    "lb": "lbs?|pounds?",
    "kg": "kgs?|kilos?|kilograms?",
    "t": "t|tons?|tonnes?",
}
_LONGEST_ABBREVIATION = 4


def time_unit(text: str) -> str | None:
    """Return the key of `MINUTES` that a header or a value names, as `service (s)` does."""
    return _named_unit(text, _TIME)


def distance_unit(text: str) -> str | None:
    """Return the key of `KILOMETRES` that a header or a value names, as `x_m` does."""
    return _named_unit(text, _DISTANCE)


def weight_unit(text: str) -> str | None:
    """Return the key of `KILOGRAMS` that a header or a value names, as `1.2 t` does."""
    return _named_unit(text, _WEIGHT)


def _named_unit(text: str, spellings: Mapping[str, str]) -> str | None:
    words = re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", text).casefold())
    # An abbreviation is a unit only at the end: the "min" in "min time" is none.
    candidates = words[-1:] + [word for word in words if len(word) > _LONGEST_ABBREVIATION]
    for word in candidates:
        for unit, pattern in spellings.items():
            if re.fullmatch(pattern, word):
                return unit
    return None
