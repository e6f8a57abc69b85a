"""The ways in which one cell can spell a date and a time. No order is chosen here."""

import functools
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import NamedTuple

YEARS = range(1971, 2200)  # outside them lie placeholders such as 1900-01-01 and 9999-12-31
ORDERS = ("dmy", "mdy", "ymd")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_UNIVERSAL = ("UTC", "GMT", "Z")
_FLAGS = re.ASCII | re.IGNORECASE | re.VERBOSE

# These short names are Spanish, Portuguese, German, Dutch or Italian.
_MONTHS = {
    **{"ene": "jan", "gen": "jan", "fev": "feb", "mär": "mar", "mrz": "mar", "mrt": "mar"},
    **{"abr": "apr", "mai": "may", "mei": "may", "mag": "may", "giu": "jun", "lug": "jul"},
    **{"ago": "aug", "set": "sep", "okt": "oct", "ott": "oct", "out": "oct"},
    **{"dic": "dec", "dez": "dec"},
}
_WORD = re.compile(r"[^\W\d_]{3,}")
_SERIAL = re.compile(r"\d{5}([.,]\d*)?", re.ASCII)
_UNIX = re.compile(r"\d{10}(\.\d*)?", re.ASCII)
_COMPACT = re.compile(r"((?:19|20|21)\d\d)(0[1-9]|1[0-2])([0-3]\d)[T _]?(.*)", re.ASCII)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s*", _FLAGS)
_FIELD = r"(?: \d{1,4}(?!\d)(?:st|nd|rd|th)? | [a-z]{3,9}(?![a-z]) )"
_GAP = r"(?: \s+of\s+ | [\s./,-]{0,3} )"
_DATE_AND_CLOCK = re.compile(
    rf"({_FIELD}{_GAP}{_FIELD}{_GAP}{_FIELD}) \.? (?:\s+at\s|\s-\s|-(?=\d\d\.)|[\s,T:_@]*) (.*)",
    _FLAGS,
)
# As in "14:15 02/03/2026" and "Mar 2 14:15:00 CET 2026".
_CLOCK_INSIDE = re.compile(
    r"""([a-z]+\s+\d\d?\s+|) (\d\d?:\d\d(?::\d\d)? (?:\s*[ap]m)? (?:\s[a-z]{3,4}(?=\s\d{4}$))?)
    ,?\s+ (\w[^:]*)""",
    _FLAGS,
)
_CLOCK = re.compile(
    r"""(?: (?P<hour>\d\d?)
            (?: [:.h]? (?P<minute> [0-5]\d | (?<=:)\d(?!\d) )
                (?: [:.]? (?P<second> [0-5]\d(?:[.,]\d+)? | (?<=:)\d ) )? )?
            \s* (?: (?P<half>[ap])\.?\s?m\.? | h | hrs? | uhr )? (?![a-y]{1,2}\b) )?
        \s* (?P<name>[a-z]{3,5}|z)?
        \s* (?: (?P<sign>[+-]) (?P<hours>[01]?\d) :? (?P<minutes>[0-5]\d)?
                (?:\s\(?[a-z ]+\)?)? )?""",
    _FLAGS,
)


class Clock(NamedTuple):
    """A time of day, with either its offset from UTC or the abbreviation of its zone, if any."""

    since_midnight: timedelta
    offset: tzinfo | None
    zone_name: str | None


class Spelling(NamedTuple):
    """A date as it is written, which `readings` interprets, and the time on that day."""

    date: str
    clock: Clock


def spelling(text: str) -> datetime | Spelling | None:
    """Return the moment if the notation is a standard one, or else the text's parts, if any."""
    if moment := from_iso(text):
        return moment
    text = _in_english(text)
    # Most logs have one space after the date, and both halves recur, so they are worth caching.
    date, _, rest = text.partition(" ")
    if _is_whole_date(date) and (clock := _clock(rest)):
        return Spelling(date, clock)
    if _SERIAL.fullmatch(text):
        days = float(text.replace(",", "."))
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(days * 86400))
    if compact := _COMPACT.fullmatch(text):
        year, month, day, rest = compact.groups()
        if clock := _clock(rest):
            return Spelling(f"{year}-{month}-{day}", clock)
    if _UNIX.fullmatch(text):
        return datetime.fromtimestamp(float(text), UTC)
    if not text.isascii():
        text = " ".join(text.split())  # Some systems put a narrow space before PM.
    text = _WEEKDAY.sub("", text)
    if inside := _CLOCK_INSIDE.fullmatch(text):
        before, clock_text, after = inside.groups()
        text = f"{before}{after} {clock_text}"
    match = _DATE_AND_CLOCK.fullmatch(text)
    if match and (clock := _clock(match[2])):
        return Spelling(match[1], clock)
    return None


def is_date(text: str) -> bool:
    """Return whether a text is a date in some order of day, month and year."""
    parts = spelling(text)
    return bool(readings(parts.date)) if isinstance(parts, Spelling) else parts is not None


def from_iso(text: str) -> datetime | None:
    """Return the moment in an ISO 8601 text such as 2026-03-02 or 2026-03-02T14:15+01:00."""
    # Python would take the 14.30 in "2026-03-02 14.30" for a fraction of a second past 14:00.
    has_clock = text[10:11] in ("T", " ") and text[13:14] == ":"
    if text[4:5] != "-" or not (len(text) == 10 or has_clock):
        return None
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return None


def from_patterns(text: str, patterns: Sequence[str]) -> datetime | None:
    """Return the moment by the first `strptime` pattern that fits."""
    for pattern in patterns:
        try:
            moment = datetime.strptime(_in_english(text) if "%b" in pattern else text, pattern)
        except ValueError:
            continue
        # For %H%M, strptime would take 14 to be four minutes past one.
        if "%H%M" not in pattern or f"{moment.hour}{moment.minute:02}" in text:
            return moment
    return None


@functools.lru_cache(maxsize=2**16)
def readings(date: str) -> dict[str, datetime]:
    """Return the midnight that a date means in each order in which it is one.

    A year in four digits settles the order if it comes first, or if the month has a name. Such a
    date has the same reading under every order.
    """
    fields = re.findall(r"\d+|[a-z]{3,}", date.lower())
    possible = {}
    for order in ORDERS:
        parts = dict(zip(order, fields, strict=True))
        if day := _midnight(parts["y"], parts["m"], parts["d"]):
            possible[order] = day
    is_plain = len(fields[0]) == 4 or any(field.isalpha() for field in fields)
    if possible and is_plain and has_full_year(date):
        return dict.fromkeys(ORDERS, next(iter(possible.values())))
    return possible


def has_full_year(date: str) -> bool:
    """Return whether a date's year has four digits."""
    return re.search(r"\d{4}", date) is not None


def _in_english(text: str) -> str:
    return _WORD.sub(lambda word: _MONTHS.get(word[0].lower(), word[0]), text)


@functools.lru_cache(maxsize=2**16)
def _is_whole_date(text: str) -> bool:
    match = _DATE_AND_CLOCK.fullmatch(text)
    return match is not None and match[1] == text


def _midnight(year: str, month: str, day: str) -> datetime | None:
    if not (year.isdigit() and day.isdigit()) or len(year) not in (2, 4) or len(day) > 2:
        return None
    full_year = int(year) if len(year) == 4 else 2000 + int(year)
    try:
        return datetime(full_year, _month(month), int(day)) if full_year in YEARS else None
    except ValueError:
        return None


@functools.lru_cache(maxsize=256)
def _month(text: str) -> int:
    """Return the month's number, or 0. Names are English, whatever the computer's language."""
    if text.isdigit():
        return int(text) if len(text) <= 2 else 0
    from dateutil.parser import parserinfo

    return parserinfo().month(text) or 0


@functools.lru_cache(maxsize=2**17)
def _clock(text: str) -> Clock | None:
    match = _CLOCK.fullmatch(text)
    if match is None:
        return None
    hour = int(match["hour"] or 0)
    if match["half"]:
        if hour > 12:
            return None
        hour = hour % 12 + (12 if match["half"] in "pP" else 0)
    seconds = float((match["second"] or "0").replace(",", "."))
    since_midnight = timedelta(hours=hour, minutes=int(match["minute"] or 0), seconds=seconds)
    if since_midnight > timedelta(days=1):
        return None
    if match["sign"]:
        if match["hour"] is None:  # The end of "02.03.2026-1415" is more likely a clock.
            return None
        offset = timedelta(hours=int(match["hours"]), minutes=int(match["minutes"] or 0))
        return Clock(since_midnight, timezone(-offset if match["sign"] == "-" else offset), None)
    name = match["name"] and match["name"].upper()
    if name in _UNIVERSAL:
        return Clock(since_midnight, UTC, None)
    return Clock(since_midnight, None, name)
