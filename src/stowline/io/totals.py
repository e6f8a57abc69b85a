"""Rows that add up other rows, which must not be read as data."""

import math
import re
from collections.abc import Iterator, Sequence

from stowline.io.cells import Record, to_number_with_either_mark

_TOTAL = (
    r"(?:totals?|totale[ns]?|totaal|totalt|totaux|sum|summe|summa|suma|somme|gesamt\w*|insgesamt"
    r"|ergebnis|razem|toplam|итого|всего|合计|合計|总计)"
)
_PART = r"(?:grand|sub|sous|zwischen|teil|eind|end|net|running|overall|page)[ -]?"
_MEAN = r"(?:average|avg|mean|mittelwert|durchschnitt|moyenne|promedio|gemiddelde)"
_ONLY_TOTAL = re.compile(
    rf"\W*(?:{_TOTAL}|{_MEAN}|{_PART}{_TOTAL}\b.*"
    rf"|{_TOTAL}(?:\s*[:(\[=].*|\s+(?:for|of|all|per|g[eé]n[eé]ral|geral)\b.*))\W*",
    re.IGNORECASE,
)
# Spreadsheets label the subtotal of a group as in "North Total".
_ENDS_AS_TOTAL = re.compile(rf".*\s(?:{_PART})?(?!sum|som){_TOTAL}\W*", re.IGNORECASE)
_HAS_TOTAL = re.compile(rf"\b(?:{_PART})?{_TOTAL}\b", re.IGNORECASE)
_LETTER = re.compile(r"[^\W\d_]")
_ROWS_ADDED = 10_000  # A total is compared with the sums of up to this many rows above it.


def is_total(label: str) -> bool:
    """Return whether a label says nothing but that its row is a total or a mean."""
    return _ONLY_TOTAL.fullmatch(label) is not None


def total_rows(records: Sequence[Record], read: Sequence[int]) -> Iterator[int]:
    """Yield the index of each row that looks like a total. `read` has the columns with a role."""
    for index, cells in enumerate(records):
        label = next(filter(_LETTER.search, cells), "")
        is_last = index == len(records) - 1
        if is_total(label) or (is_last and any(map(is_total, cells))):
            yield index
        elif _HAS_TOTAL.search(label) and label == next(filter(None, cells)):
            # "Total Wine" may be a customer, so such a label needs more evidence.
            above = records[max(0, index - _ROWS_ADDED) : index]
            if _ENDS_AS_TOTAL.fullmatch(label) or any(_sums_up(cells, above, c) for c in read):
                yield index


def _sums_up(cells: Record, above: Sequence[Record], column: int) -> bool:
    """Return whether a cell is blank under a full column, or the sum of some cells just above."""
    if not cells[column]:
        return len(above) > 0 and all(row[column] for row in above)
    value = _number(cells[column])
    total = 0.0
    terms = 0
    for row in reversed(above):
        number = _number(row[column])
        if math.isnan(number):
            return False
        total += number
        terms += number != 0
        if terms > 1 and math.isclose(total, value):
            return True
    return False


def _number(text: str) -> float:
    return to_number_with_either_mark(text or "0")
