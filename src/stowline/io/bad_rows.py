"""Bad rows, and how they are reported."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from stowline.core.errors import InputError
from stowline.io.cells import Cell, is_rounded

MAX_EXAMPLES = 20  # This many distinct values or messages are shown for one cause.
MAX_LINES = 150  # This many lines, or ranges of lines, are listed for one cause.


class Fault(NamedTuple):
    """What is wrong with one row. Rows with the same `cause` are reported together."""

    source: str | Path
    line: int
    cause: str
    message: str
    value: str = ""  # the cell's text, if that is all that `message` adds to `cause`

    @classmethod
    def of_cell(cls, source: str | Path, cell: Cell, why: str) -> "Fault":
        """Return the fault of one cell. `why` is said of its text, as in `is not a date`."""
        line, column, text = cell
        return cls(source, line, f"{column} {why}", f"{column} is {text!r}, which {why}", text)


class BadRows(InputError):
    """Some rows cannot be read. `can_skip` says that `--bad-rows skip` would leave them out."""

    def __init__(self, faults: Iterable[Fault], can_skip: bool = False):
        self.faults = list(faults)
        self.can_skip = can_skip
        first = self.faults[0]
        if len(self.faults) == 1:
            advice = " (--bad-rows skip leaves the row out)" if can_skip else ""
            super().__init__(first.message + advice, first.source, first.line)
            return
        advice = "; correct them, or leave them out with --bad-rows skip" if can_skip else ""
        super().__init__(f"{count_rows(self.faults)}{advice}:\n{by_cause(self.faults)}")
        self.source = first.source

    def __reduce__(self) -> tuple[Any, ...]:
        return BadRows, (self.faults, self.can_skip)


def refuse_rounded(cells: Iterable[Cell], source: str | Path) -> None:
    """Raise BadRows for the ids that a spreadsheet has rounded, since several may now be one."""
    advice = "export the column again, formatted as text"
    faults = [
        Fault(
            source,
            line,
            f"{column} was rounded by a spreadsheet; {advice}",
            f"{column} {text!r} was rounded by a spreadsheet, and has lost digits; {advice}",
            text,
        )
        for line, column, text in cells
        if is_rounded(text)
    ]
    if faults:
        raise BadRows(faults)


def count_rows(faults: Sequence[Fault]) -> str:
    """Return how many rows have these faults, in words."""
    count = len({(fault.source, fault.line) for fault in faults})
    return "1 bad row" if count == 1 else f"{count:,} bad rows"


def by_cause(faults: Sequence[Fault]) -> str:
    """Return an entry for each file and cause, with its lines and its distinct values."""
    groups = defaultdict(list)
    for fault in faults:
        groups[fault.source, fault.cause].append(fault)
    return "\n".join(_entry(group) for group in groups.values())


def _entry(faults: Sequence[Fault]) -> str:
    first = faults[0]
    lines = sorted({int(fault.line) for fault in faults})
    place = f"line {lines[0]}" if len(lines) == 1 else f"lines {_ranges(lines)}"
    count = "" if len(lines) == 1 else f" ({len(lines):,} rows)"
    start = f"  {first.source}, {place}{count}: "
    messages = list(dict.fromkeys(fault.message for fault in faults))
    if len(messages) == 1:
        return start + first.message
    if all(fault.value for fault in faults):
        values = list(dict.fromkeys(repr(fault.value[:60]) for fault in faults))
        return f"{start}{first.cause}\n    The values are {', '.join(_examples(values))}."
    return "\n    ".join([start + first.cause, *_examples(messages)])


def _examples(texts: list[str]) -> list[str]:
    if len(texts) <= MAX_EXAMPLES:
        return texts
    return [*texts[:MAX_EXAMPLES], f"and {len(texts) - MAX_EXAMPLES:,} more"]


def _ranges(lines: list[int]) -> str:
    """Return sorted numbers as in `2, 3, 7-12`."""
    parts = []
    for _, pairs in groupby(enumerate(lines), lambda pair: pair[1] - pair[0]):
        run = [str(line) for _, line in pairs]
        parts += [f"{run[0]}-{run[-1]}"] if len(run) > 2 else run
    if len(parts) > MAX_LINES:
        return ", ".join(parts[:MAX_LINES]) + " and others"
    return ", ".join(parts)
