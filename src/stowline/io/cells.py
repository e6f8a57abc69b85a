"""What one cell holds: a blank, a number, or a typed value written as text."""

import math
import re
import unicodedata
from datetime import date, timedelta
from typing import Any, NamedTuple

import numpy as np

Record = tuple[str, ...]  # These are the cells of one row.

HEADER_WITHIN = 30  # rows of titles and notes that may stand above the header
UNCALCULATED = "a formula without a value (open the workbook in a spreadsheet and save it)"
SPREADSHEET_ERRORS = frozenset(
    ("#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", UNCALCULATED)
)
ROUNDED_FROM = 1e15  # Spreadsheets keep 15 digits of a number.
# Spreadsheets show smaller numbers in full.
_ROUNDED = re.compile(r"[1-9]([.,]\d+)?[eE]\+(0[6-9]|[1-9]\d+)")
_SPACING = str.maketrans({"−": "-", "\u00a0": " ", "\u202f": " ", "'": " ", "’": " "})
_BLANKS = frozenset(("", "-", "n/a", "#n/a", "na", "nan", "nat", "none", "null", "\\n"))
_WHOLE_WITH_DECIMAL = re.compile(r"(-?\d+)[.,]0")
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(\d*|[1-9]\d{{0,2}}([{group} ]\d{{3}})+)([{mark}]\d*)?([eE][+-]?\d+)?", re.ASCII
    )
    for mark, group in (".,", ",.")
}


class Cell(NamedTuple):
    """A text, with the line and the column that a message about it names."""

    line: int
    column: str
    text: str


class TypedNumber(str):
    """The text of a number from a workbook or a data frame. Its decimal mark is a point."""

    __slots__ = ()


class TypedDate(str):
    """The ISO 8601 text of a date from a workbook or a data frame."""

    __slots__ = ()


class Merged(str):
    """A cell that a merged one covers. It repeats the text above, and is empty beside it."""

    __slots__ = ()


class MergedNumber(Merged, TypedNumber):
    """A cell under a merged one that holds a number with decimals."""

    __slots__ = ()


def cell_text(value: Any) -> str:
    """Return a typed value as the text of a cell."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value.strip())
    if isinstance(value, timedelta):
        return f"{value.total_seconds()} s"
    text = str(value).strip()
    if text in ("None", "nan", "NaT", "<NA>"):
        return ""
    if isinstance(value, date):
        return TypedDate(text)
    if isinstance(value, float | np.floating) and ROUNDED_FROM <= value < math.inf:
        return TypedNumber(np.format_float_scientific(value, trim="-").upper())
    if isinstance(value, float | np.floating) and text.endswith(".0"):
        return text.removesuffix(".0")
    if "." in text and not math.isnan(to_number(text)):
        return TypedNumber(text)
    return text


def is_blank(text: str) -> bool:
    """Return whether a cell is empty, or holds one of the ways in which databases say so."""
    return len(text) < 5 and text.casefold() in _BLANKS


def is_rounded(text: str) -> bool:
    """Return whether an id has lost digits to a spreadsheet, as 4.50012E+11 has."""
    return "+" in text and _ROUNDED.fullmatch(text) is not None


def without_decimal(text: str) -> str:
    """Return `7` for the `7.0` that a spreadsheet made of it, and any other text as it is."""
    match = _WHOLE_WITH_DECIMAL.fullmatch(text)
    return match[1] if match else text


def to_number(text: str, mark: str = ".") -> float:
    """Return the number written with that decimal mark and perhaps grouped thousands, or NaN."""
    if not text.isascii() or "'" in text:
        text = text.translate(_SPACING)
    if not _NUMBER[mark].fullmatch(text):
        return math.nan
    thousands = "," if mark == "." else "."
    try:
        return float(text.replace(" ", "").replace(thousands, "").replace(mark, "."))
    except ValueError:
        return math.nan


def to_number_with_either_mark(text: str) -> float:
    """Return the number written with a decimal point or else with a decimal comma, or NaN."""
    number = to_number(text)
    return to_number(text, ",") if math.isnan(number) else number


def is_number(text: str) -> bool:
    """Return whether a text is a number with either decimal mark."""
    return not math.isnan(to_number_with_either_mark(text))


def number_of_letters(letters: str) -> int:
    """Return the number for letters that count as a spreadsheet's columns do: A is 1, AA is 27."""
    number = 0
    for letter in letters.upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number


def header_key(header: str) -> str:
    """Return a header without its case, spacing, punctuation and unit."""
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", header.casefold())
