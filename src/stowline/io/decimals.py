"""The decimal mark of a column of numbers, which is settled once from all that is known of it."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable

from stowline.io.cells import to_number
from stowline.io.roles import AMOUNT_WORDS, header_words

_DEGREES = frozenset("lat latitude lon lng long longitude deg degrees".split())
_LARGE_UNITS = frozenset("t tonne tonnes tons m3 cbm".split())
# This common form needs no trial of both marks, since its decimals cannot be a group of thousands.
_PLAIN_DECIMAL = re.compile(r"-?\d+([.,])(?:\d{4,}|\d\d?)", re.ASCII)


def marks_of(text: str) -> list[str]:
    """Return the decimal marks with which a text that holds a point or a comma is a number."""
    if "." not in text and "," not in text:
        return []
    if plain := _PLAIN_DECIMAL.fullmatch(text):
        return [plain[1]]
    return [mark for mark in ".," if not math.isnan(to_number(text, mark))]


def certain_marks(texts: Iterable[str]) -> Counter[str]:
    """Count by decimal mark the numbers that can be read in only one way."""
    return Counter(marks[0] for marks in map(marks_of, texts) if len(marks) == 1)


def is_amount(name: str) -> bool:
    """Return whether a column's name says that it holds demands, quantities or weights."""
    return not AMOUNT_WORDS.isdisjoint(header_words(name))


def decimal_mark(
    texts: Collection[str], name: str, delimiter: str, elsewhere: Callable[[], set[str]]
) -> str | None:
    """Return a column's decimal mark, or None if two readings remain.

    `name` has its header and its role. `elsewhere` returns the marks that are certain in the rest
    of the sheet, which takes longer to find.
    """
    marked = [text for text in texts if "." in text or "," in text]
    if certain := certain_marks(marked):
        return certain.most_common(1)[0][0]
    doubtful = [text for text in marked if marks_of(text)]
    written = {"." if "." in text else "," for text in doubtful}
    if len(written) != 1:
        return None if written else "."
    [mark] = written
    words = set(header_words(name))
    if not words.isdisjoint(_DEGREES):
        return mark
    often_thousands = is_amount(name) and words.isdisjoint(_LARGE_UNITS)
    looks_grouped = _looks_grouped(doubtful, texts, often_thousands)
    others = elsewhere()
    # Decimal commas elsewhere show the file's convention. Decimal points show less, since
    # coordinates are pasted with points into files of every convention.
    if others == {","}:
        return "," if mark == "," or often_thousands or looks_grouped else None
    if others == {"."} and mark == ",":
        return None if delimiter == ";" else "."
    if looks_grouped:
        return None
    if others == {mark}:
        return mark
    # Semicolons go with decimal commas, and everything else with decimal points.
    is_usual = (mark == ",") == (delimiter == ";")
    return mark if is_usual and not often_thousands else None


def _looks_grouped(doubtful: list[str], texts: Iterable[str], often_thousands: bool) -> bool:
    """Return whether numbers such as 1.200 would be odd as decimals beside the whole ones."""
    whole = [float(text) for text in texts if text.removeprefix("-").isdecimal()]
    if any(abs(number) >= 100 for number in whole):
        return True
    # A program that pads 1.2 to 1.200 also writes 5 as 5.000.
    is_padded = any(text.endswith("0") for text in doubtful)
    if not often_thousands:
        return is_padded and any(whole)
    return (is_padded and bool(whole)) or all(text.endswith("00") for text in doubtful)
