"""Times of day on a 12-hour or a 24-hour clock."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stowline.io.bad_rows import BadRows, Fault
from stowline.io.cells import Cell
from stowline.io.table import Table

NOON = 720.0
DAWN = 360.0  # On a 12-hour clock without AM or PM, the hours before this are the afternoon's.
_TIME = re.compile(
    r"""(?P<hour>\d\d?) (?: (?P<mark>[:.h]?) (?P<minute>[0-5]\d)
                            (?: :(?P<second>[0-5]\d(?:\.\d+)?) )? )?
        \s* (?: (?P<half>[ap])\.?\s?(?:m\.?)? | (?P<word>h|hrs?|uhr|uur) )?""",
    re.IGNORECASE | re.VERBOSE,
)
_WORDS = {"noon": "12 pm", "midday": "12 pm", "midnight": "12 am"}
_FRAME_SPAN = re.compile(r"(\d+\.\d+) s")  # This is how the timedelta of a data frame arrives.


class _Time(NamedTuple):
    """A time as it is written. The minutes include what its AM or PM adds."""

    minutes: float
    has_half: bool = False
    is_bare: bool = False  # It could be a number, since it has neither a colon nor AM or PM.
    is_padded: bool = False

    @property
    def could_be_either_half(self) -> bool:
        return not self.has_half and 60 <= self.minutes < NOON + 60


_BLANK = _Time(math.nan)


def clock_minutes(text: str) -> float:
    """Return the minutes since midnight of a time such as 08:30, 8:30 PM or 26:00, or else NaN."""
    time = _parse(text)
    return math.nan if time is None or time.is_bare else time.minutes


def is_clock(text: str) -> bool:
    """Return whether a text is a time of day, and no bare number."""
    return not math.isnan(clock_minutes(text))


def read_dials(
    table: Table, columns: Sequence[Sequence[Cell]], dial: str | None, allows_bare: bool
) -> np.ndarray:
    """Return minutes since midnight, a row for each column. Two columns are a window's sides.

    `dial` is the value of `--times`. Halves of ranges are read with `allows_bare`: they may be bare
    hours, and they share an AM or PM.
    """
    times = _parse_all(table, columns, allows_bare)
    is_twelve = dial == "12h" or (dial != "24h" and _is_twelve_hour(table, times, allows_bare))
    rows = []
    for row in zip(*times, strict=True):
        if len(row) == 2:
            rows.append(_window(*row, is_twelve, shares_half=allows_bare))
        else:
            rows.append([_alone(time, is_twelve) for time in row])
    return np.array(rows).reshape(-1, len(columns)).T


def _parse(text: str) -> _Time | None:
    if span := _FRAME_SPAN.fullmatch(text):
        return _Time(float(span[1]) / 60, is_bare=True, is_padded=True)
    match = _TIME.fullmatch(_WORDS.get(text.casefold(), text.strip()))
    if match is None:
        return None
    hour = int(match["hour"])
    if match["half"]:
        if hour > 12:
            return None
        hour = hour % 12 + (12 if match["half"] in "pP" else 0)
    minutes = 60 * hour + int(match["minute"] or 0) + float(match["second"] or 0) / 60
    has_word = (match["word"] or "").casefold() in ("uhr", "uur")
    is_bare = not (match["half"] or has_word or match["mark"] in (":", "h", "H"))
    return _Time(minutes, bool(match["half"]), is_bare, match["hour"].startswith("0"))


def _parse_all(
    table: Table, columns: Sequence[Sequence[Cell]], allows_bare: bool
) -> list[list[_Time]]:
    times = {"": _BLANK}
    for text in {cell.text for column in columns for cell in column}:
        time = _parse(text)
        if time and (allows_bare or not time.is_bare or time.is_padded):
            times[text] = time
    faults = [
        Fault.of_cell(table.source, cell, "is no time like 08:30")
        for column in columns
        for cell in column
        if cell.text not in times
    ]
    if faults:
        raise BadRows(faults)
    return [[times[cell.text] for cell in column] for column in columns]


def _is_twelve_hour(table: Table, times: list[list[_Time]], shares_half: bool) -> bool:
    """Return whether the times without AM or PM are on a 12-hour clock, or else ask."""
    rows = list(zip(*times, strict=True))
    has_halves = any(time.has_half for row in rows for time in row)
    if shares_half:
        rows = [row for row in rows if not any(time.has_half for time in row)]
    unmarked = [time for row in rows for time in row if not time.has_half and time is not _BLANK]
    if any(time.is_padded or not time.could_be_either_half for time in unmarked):
        return False
    if has_halves or any(row[-1].minutes < row[0].minutes for row in rows):
        return True
    early = [time.minutes for time in unmarked if time.minutes < DAWN]
    if early:
        example = f"{early[0] // 60:.0f}:{early[0] % 60:02.0f}"
        advice = "add --times 12h for the afternoon, or --times 24h for the night"
        raise table.error(f"{example} has no AM or PM; {advice}")
    return False


def _alone(time: _Time, is_twelve: bool) -> float:
    is_afternoon = is_twelve and time.could_be_either_half and time.minutes < DAWN
    return time.minutes + NOON if is_afternoon else time.minutes


def _window(start: _Time, end: _Time, is_twelve: bool, shares_half: bool) -> list[float]:
    """Return both sides of a window. A side without AM or PM is the nearest to the other side."""
    if shares_half and end.has_half and start.could_be_either_half:
        length = (end.minutes - start.minutes) % NOON or NOON
        return [(end.minutes - length) % (2 * NOON), end.minutes]
    opens = _alone(start, is_twelve)
    follows_start = is_twelve or (shares_half and start.has_half)
    if follows_start and end.could_be_either_half and start is not _BLANK:
        length = (end.minutes - opens) % NOON
        return [opens, opens + length]
    return [opens, _alone(end, is_twelve)]
