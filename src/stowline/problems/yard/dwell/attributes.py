"""What is known of containers on arrival, as labels that are the same however it was written."""

import functools
import math
import unicodedata
import zlib
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from datetime import datetime, tzinfo
from typing import Any, NamedTuple

import numpy as np

from stowline.io.cells import cell_text, is_blank, to_number
from stowline.io.dates import HOUR
from stowline.problems.yard.dwell.parameters import Variable
from stowline.problems.yard.instance import Log

MAX_LABEL = 64
MAX_DIGITS = 15  # A longer number would lose digits, so it stays a text.
# These roles have a field of `Visits`, which is named on the right.
ROLES = {
    "line": "line",
    "inbound_visit": "inbound_call",
    "outbound_visit": "call",
    "discharge_port": "port",
    "cargo": "cargo",
    "length_ft": "length_ft",
    "weight_kg": "weight_kg",
}
CLOCK = ("arrival weekday", "arrival hour")


class Column(NamedTuple):
    """The distinct values of an attribute, and each visit's index into them."""

    values: list[Any]
    codes: np.ndarray

    def where(self, rows: np.ndarray) -> "Column":
        """Return the column of some visits, with only the values that they have."""
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return Column([self.values[code] for code in used.tolist()], codes)

    def relabelled(self, labels: Iterable[Any]) -> "Column":
        """Return the column with one label for each value. Equal labels become one value."""
        merged = factorise(list(labels))
        return Column(merged.values, merged.codes[self.codes])


def factorise(values: Sequence[Any]) -> Column:
    """Return the values as a column."""
    numbers = {value: number for number, value in enumerate(dict.fromkeys(values))}
    return Column(list(numbers), np.fromiter(map(numbers.__getitem__, values), int, len(values)))


def name_key(name: str) -> str:
    """Return a column's name without its case, spacing and punctuation."""
    return "".join(filter(str.isalnum, name.casefold())) or name


@functools.lru_cache(4096, typed=True)
def label_of(value: Any) -> str | float:
    """Return a value as a number if it is one, and else as lower-case text. A blank is empty."""
    text = unicodedata.normalize("NFKC", cell_text(value)[:MAX_LABEL])
    if is_blank(text):
        return ""
    number = to_number(text)
    if math.isfinite(number) and not (text.isdigit() and len(text) > MAX_DIGITS):
        return number + 0.0  # This makes a negative zero positive.
    return " ".join(text.casefold().split())


def binned(label: str | float, variable: Variable) -> str:
    """Return a label as the variable tells it from others."""
    if variable.edges and isinstance(label, float):
        return f"bin {bisect_right(variable.edges, label)}"
    return str(label)


def key_of(texts: Iterable[str]) -> int:
    """Return the checksum under which an effect lists these values of its variables."""
    return zlib.crc32("\n".join(texts).encode(errors="replace"))


def clock_of(seconds: float, zone: tzinfo | None) -> tuple[int, int]:
    """Return the local weekday, which is 0 on Monday, and the hour."""
    if zone is None:
        days, hour = divmod(int(seconds // HOUR), 24)
        return (days + 3) % 7, hour  # 1970 began on a Thursday.
    moment = datetime.fromtimestamp(seconds, zone)
    return moment.weekday(), moment.hour


class Attributes:
    """A log's attributes by name, each worked out once. One that the log lacks is blank."""

    def __init__(self, log: Log):
        self._log = log
        self._features = {name_key(name): index for index, name in enumerate(log.feature_names)}
        self.labels = functools.cache(self._labels)
        self.texts = functools.cache(self._texts)

    def keys(self, variables: Sequence[Variable], rows: np.ndarray) -> Column:
        """Return the keys of these visits in an effect of the variables."""
        columns = [self.texts(variable) for variable in variables]
        shape = [len(column.values) for column in columns]
        combined = np.ravel_multi_index([column.codes[rows] for column in columns], shape)
        distinct, codes = np.unique(combined, return_inverse=True)
        parts = [
            map(column.values.__getitem__, indices.tolist())
            for column, indices in zip(columns, np.unravel_index(distinct, shape), strict=True)
        ]
        return Column(list(map(key_of, zip(*parts, strict=True))), codes)

    def _texts(self, variable: Variable) -> Column:
        column = self.labels(variable.name)
        return column.relabelled(binned(label, variable) for label in column.values)

    def _labels(self, name: str) -> Column:
        column = self._written(name)
        return column.relabelled(map(label_of, column.values))

    def _written(self, name: str) -> Column:
        log = self._log
        if name in ROLES:
            distinct, codes = np.unique(getattr(log.visits, ROLES[name]), return_inverse=True)
            return Column(distinct.tolist(), codes)
        if name_key(name) in self._features:
            return factorise(log.visits.features[:, self._features[name_key(name)]].tolist())
        if name in CLOCK:
            # Every time zone differs from UTC by whole quarters of an hour.
            quarters, codes = np.unique(log.visits.arrival // (HOUR / 4), return_inverse=True)
            clocks = [clock_of(quarter * HOUR / 4, log.zone) for quarter in quarters.tolist()]
            return Column([clock[CLOCK.index(name)] for clock in clocks], codes)
        return Column([""], np.zeros(log.size, int))
