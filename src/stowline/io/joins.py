"""A date and its time of day in two columns, which a user names as one, as in `Date+Time`."""

from collections.abc import Sequence

from stowline.io.cells import HEADER_WITHIN, Record, TypedDate, header_key, is_blank


def with_joined(records: list[Record], name: str) -> tuple[list[Record], Record]:
    """Return the rows with a first column that joins the two in `name`, and their two headers.

    The rows stay as they are if no header has both, or if one has the whole name.
    """
    date_key, _, clock_key = map(header_key, name.partition("+"))
    if not clock_key:
        return records, ()
    for position, header in enumerate(records[:HEADER_WITHIN]):
        keys = list(map(header_key, header))
        if name in header or date_key not in keys or clock_key not in keys:
            continue
        below = records[position:]
        date_column = keys.index(date_key)
        clock_column = keys.index(clock_key)
        texts = map(_joined, _column(below, date_column), _padded(_column(below, clock_column)))
        rows = zip(texts, below, strict=True)
        joined = [(name if cells == header else text, *cells) for text, cells in rows]
        return records[:position] + joined, (header[date_column], header[clock_column])
    return records, ()


def _column(records: Sequence[Record], index: int) -> list[str]:
    texts = [cells[index] if index < len(cells) else "" for cells in records]
    return ["" if is_blank(text) else text for text in texts]


def _padded(clocks: list[str]) -> list[str]:
    """Put back the zeros that a spreadsheet drops from 0012, if others are written as 1415."""
    width = max((len(text) for text in clocks if text.isdigit()), default=0)
    if width <= 2:
        return clocks
    return [text.zfill(width + width % 2) if text.isdigit() else text for text in clocks]


def _joined(date: str, clock: str) -> str:
    if isinstance(date, TypedDate):
        date = date.removesuffix(" 00:00:00")
    return f"{date} {clock}".strip()
