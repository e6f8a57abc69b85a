"""Ready-made tests of whether an unread column could have a role, for `Role.fits`.

Each takes a column's header and its filled cells, in the order of the rows.
"""

import math
import re
from collections.abc import Callable, Sequence

from stowline.io.cells import to_number_with_either_mark
from stowline.io.dials import clock_minutes, is_clock
from stowline.io.roles import AMOUNT_UNITS, AMOUNT_WORDS, TIME_UNITS, UNITS, Fits, header_words
from stowline.io.spellings import is_date

MOST = 0.8  # A column fits if this share of its cells does, so that a typo cannot hide it.
_MEASURES = (AMOUNT_WORDS | AMOUNT_UNITS | TIME_UNITS) - {"g", "l", "t", "s", "h"} | frozenset(
    "pallet colli menge gewicht anzahl aantal poids peso cantidad time duration deadline".split()
)
_NUMBER_WORDS = frozenset(("no", "nr", "nbr", "num", "number"))
_ID_WORD = re.compile(
    r"id|uid|uuid|key|code|ref|reference|idx|index|seq|no|nr|nbr|num|number|numero|número|nº|nro"
    r"|\w*nummer|\w+nr|(order|customer|cust|stop|item|row|line|object|f)(id|no)"
)
_LABEL_WORD = re.compile(
    r"\w*name|unnamed|notes?|comments?|remarks?|description|instructions?|contact|account|invoice"
    r"|\w*phone|tel|tele?fo\w+|teléfono|mobile?|cell|fax|e?mail|zip|zipcode|\w*postcode|postal"
    r"|plz|postleitzahl|cep|cp|pincode|house|street|address|addr|floor|apt|suite|city|sku|ean|upc"
    r"|gtin|barcode|price|revenue|eur|usd|gbp|rating|year|created|modified|updated|exported"
    r"|civico|pocztowy|psč|zip\d|postalcode|whatsapp|etage|piso|balance|cod|cash|since|birth\w*"
)
# On its own, such a word heads a column of ids. With others, as in `Order size`, it may not.
_THINGS = frozenset(
    "customer client order store shop branch route tour zone region area district territory sector "
    "group cluster category segment status building apartment door room ward product article "
    "material supplier vendor booking seal kunde auftrag artikel filiale gebiet klant cliente "
    "pedido zona ruta commande cap npa".split()
)
_OTHER_MEASURES = frozenset(
    "amount value cost sales score length width height depth altitude elevation distance dist km "
    "miles temperature temp population percent".split()
)
_CODE = re.compile(r"0\d{2,}|\+\d[\d ]{6,}|\d{7,}|\d{3} \d{3} \d{3,4}")
_QUANTITY = re.compile(r"(.*\d)\s*([a-z]+3?)\.?", re.IGNORECASE)
_RANGE = re.compile(r"\s*(?:-|–|—|\bto\b)\s*")
_BARE_CLOCK = re.compile(r"([01]?\d|2[0-4])\.?(00|15|30|45)")


def is_label(header: str) -> bool:
    """Return whether a header announces names, notes, ids, addresses, prices or the like."""
    words = header_words(header)
    if len(words) > 1 and words[0] in _NUMBER_WORDS:  # "No. of pallets" is a count.
        return False
    if words and _ID_WORD.fullmatch(words[-1]):
        return True
    if header.strip().endswith(("#", "°")) and _MEASURES.isdisjoint(words):
        return True
    if len(words) == 1 and words[0] in _THINGS:
        return True
    return any(map(_LABEL_WORD.fullmatch, words)) and _MEASURES.isdisjoint(words)


def mostly(test: Callable[[str], object]) -> Fits:
    """Return a test that most cells pass `test`, under a header that is no label."""

    def fits(header: str, texts: Sequence[str]) -> bool:
        return not is_label(header) and share(test, texts) >= MOST

    return fits


def share(test: Callable[[str], object], texts: Sequence[str]) -> float:
    """Return the share of the texts that pass a test. A long column is sampled evenly."""
    sample = texts[:: len(texts) // 1000 + 1]
    return sum(bool(test(text)) for text in sample) / max(len(sample), 1)


def any_of(*tests: Fits) -> Fits:
    """Return a test that a column passes if it passes one of these."""
    return lambda header, texts: any(test(header, texts) for test in tests)


def all_of(*tests: Fits) -> Fits:
    """Return a test that a column passes if it passes all of these."""
    return lambda header, texts: all(test(header, texts) for test in tests)


def header_has(*words: str) -> Fits:
    """Return a test that the header has one of these words, whatever its other words are."""
    return lambda header, _: not set(words).isdisjoint(header_words(header))


def number_in(text: str) -> float:
    """Return the number in a cell, with either decimal mark and perhaps a unit, or NaN."""
    match = _QUANTITY.fullmatch(text)
    if match and match[2].casefold() in UNITS:
        text = match[1]
    return to_number_with_either_mark(text)


def are_zeros(texts: Sequence[str]) -> bool:
    """Return whether every cell holds 0, so that the column says nothing."""
    return all(number_in(text) == 0 for text in texts)


def numbers(header: str, texts: Sequence[str]) -> bool:
    """Return whether a column holds numbers that measure something, rather than name it."""
    if not mostly(lambda text: math.isfinite(number_in(text)))(header, texts):
        return False
    if are_zeros(texts):
        return False
    return not _MEASURES.isdisjoint(header_words(header)) or not _are_codes(texts)


def amounts(header: str, texts: Sequence[str]) -> bool:
    """Return whether a column could hold demands, quantities or weights."""
    words = set(header_words(header))
    is_time = not words.isdisjoint(TIME_UNITS - {"s"} | {"time", "duration"})
    if is_time and words.isdisjoint(AMOUNT_WORDS):
        return False
    return numbers(header, texts) and not any(number_in(text) < 0 for text in texts)


def durations(header: str, texts: Sequence[str]) -> bool:
    """Return whether a column could hold lengths of time, such as 15, 15 min or 0:15."""
    if not (AMOUNT_WORDS | AMOUNT_UNITS).isdisjoint(header_words(header)):
        return False
    if header_has(*_OTHER_MEASURES)(header, texts) and not header_has(*TIME_UNITS)(header, texts):
        return False
    if mostly(lambda text: 0 <= clock_minutes(text) < 4 * 60)(header, texts):
        return True
    return numbers(header, texts) and not any(number_in(text) < 0 for text in texts)


def clock_times(header: str, texts: Sequence[str]) -> bool:
    """Return whether a column holds times of day, such as 08:30, 8 am or 0830."""
    if mostly(is_clock)(header, texts):
        return True
    has_leading_zero = any(text.startswith("0") and len(text) > 3 for text in texts)
    return has_leading_zero and mostly(_BARE_CLOCK.fullmatch)(header, texts)


def clock_ranges(header: str, texts: Sequence[str]) -> bool:
    """Return whether a column holds time windows, such as 08:00-12:00 or 1-5 PM."""

    def is_range(text: str) -> bool:
        ends = _RANGE.split(text)
        return len(ends) == 2 and ends[0][:1].isdigit() and is_clock(ends[1])

    return mostly(is_range)(header, texts)


def dates(header: str, texts: Sequence[str]) -> bool:
    """Return whether a column holds dates, with or without times. Bare numbers do not count."""
    return mostly(lambda text: math.isnan(number_in(text)) and is_date(text))(header, texts)


def times(header: str, texts: Sequence[str]) -> bool:
    """Return whether a column holds times of day or dates."""
    return clock_times(header, texts) or dates(header, texts)


def _are_codes(texts: Sequence[str]) -> bool:
    """Return whether numbers look like running numbers, postcodes, phone numbers or ids."""
    if share(_CODE.fullmatch, texts) >= MOST:
        return True
    if not all(text.isdecimal() and len(text) < 20 for text in texts):
        return False
    values = [int(text) for text in texts]
    if len(values) > 2 and values == list(range(values[0], values[0] + len(values))):
        return True
    widths = set(map(len, texts))
    if len(widths) == 1 and any(len(text) > 2 and text.startswith("0") for text in texts):
        return True
    return len(widths) == 1 and min(widths) >= 5 and any(value % 10 for value in values)
