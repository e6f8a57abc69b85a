"""Which jobs may be left out, and which matter most."""

import math
import re
from typing import NamedTuple

import numpy as np

from stowline.core.errors import InputError
from stowline.io.fits import number_in
from stowline.io.tables import Table
from stowline.routing.io.stops import measures, words
from stowline.routing.io.stops.options import StopOptions

_HIGHEST = 100
_NORMAL = 5
_LEVELS = {
    "low": 1,
    **dict.fromkeys(("normal", "medium", "standard", "no", "n", "false"), _NORMAL),
    **dict.fromkeys(("high", "yes", "y", "true", "x"), 25),
    **dict.fromkeys(("urgent", "critical"), _HIGHEST),
}
_RANK = re.compile(r"p\s?(\d)", re.IGNORECASE)
_MOST_GRADES = 5  # Numbers up to this are as often ranks as they are weights.
_MOST_RANKS = 10  # The same holds up to this if they begin at 1.


class Worth(NamedTuple):
    """What serving each row is worth, under the names of the fields of `Client`."""

    required: np.ndarray
    prize: np.ndarray
    priority: np.ndarray


def read(table: Table, options: StopOptions) -> Worth:
    """Return the worth of each row. A job with a prize is optional, unless a column says not."""
    prize = np.nan_to_num(measures.money(table, "prize"))
    required = prize == 0
    for role in ("optional", "required"):
        for row, says_yes in enumerate(table.parse(role, words.yes_or_no)):
            if says_yes is not None:
                required[row] = says_yes == (role == "required")
    priority = _priorities(table, options)
    # Without a prize or a priority, it would always be cheapest to leave an optional job out.
    priority[~required & (prize == 0) & (priority == 0)] = 1
    return Worth(required, np.where(required, 0.0, prize), priority)


def _priorities(table: Table, options: StopOptions) -> np.ndarray:
    texts = set(table.whole().texts("priority")) - {""}
    if any(text.casefold() in _LEVELS for text in texts):
        return np.array(table.parse("priority", _level))
    numbers = np.array(table.parse("priority", _number))
    given = numbers[~np.isnan(numbers)]
    top = options.top_priority
    if top is None and texts and all(map(_RANK.fullmatch, texts)):
        top = "lowest"
    is_mapped = table.mapping is not None and table.mapping.has_values("priority")
    if top is None and not is_mapped and _could_be_ranks(np.unique(given[given > 0])):
        cause = f"in {table.heading('priority')!r}, {given.min():g} could matter most or least"
        choices = (
            f"--top-priority lowest if most, or --top-priority highest if {given.max():g} does"
        )
        raise table.error(f"{cause}; add {choices}")
    if top == "lowest" and len(given):
        numbers = np.minimum(given.max() + 1 - numbers, _HIGHEST)
    return np.nan_to_num(numbers).astype(int)


def _could_be_ranks(numbers: np.ndarray) -> bool:
    return len(numbers) > 1 and numbers.max() <= (_MOST_RANKS if 1 in numbers else _MOST_GRADES)


def _level(text: str) -> int:
    if text and text.casefold() not in _LEVELS:
        raise InputError(f"the priority {text!r} is not low, normal, high or urgent, as others are")
    return _LEVELS.get(text.casefold(), _NORMAL)


def _number(text: str) -> float:
    if not text:
        return math.nan
    rank = _RANK.fullmatch(text)
    number = number_in(rank[1] if rank else text)
    if not (0 <= number <= _HIGHEST and number.is_integer()):
        advice = "translate your own codes under [values] in a --mapping"
        raise InputError(f"the priority {text!r} is no whole number from 0 to 100; {advice}")
    return number
