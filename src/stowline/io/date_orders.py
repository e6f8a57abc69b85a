"""Deciding whether the dates of a file have the day, the month or the year first."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from stowline.io.spellings import ORDERS, has_full_year, readings

YEAR = timedelta(days=365)


@dataclass
class Evidence:
    """The dates whose reading depends on the order, with their counts, and the days of the rest."""

    counts: Counter[str] = field(default_factory=Counter)
    known_days: set[datetime] = field(default_factory=set)

    @classmethod
    def pooled(cls, parts: Iterable["Evidence"]) -> "Evidence":
        """Return the evidence of several files together."""
        whole = cls()
        for part in parts:
            whole.counts.update(part.counts)
            whole.known_days |= part.known_days
        return whole

    def add(self, date: str, count: int) -> None:
        """Take note of a date as it is written."""
        possible = readings(date)
        if len(possible) == len(ORDERS) and len(set(possible.values())) == 1:
            self.known_days.add(possible["ymd"])
        elif possible:
            self.counts[date] += count

    def orders(self) -> list[str]:
        """Return the orders that remain. Where cells contradict each other, the majority wins."""
        fitting = Counter[str]()
        for date, count in self.counts.items():
            fitting.update(dict.fromkeys(readings(date), count))
        if not fitting:
            return list(ORDERS)
        most = max(fitting["dmy"], fitting["mdy"])
        year_last = [order for order in ("dmy", "mdy") if most and fitting[order] == most]
        for date in self.counts:
            # In a tie, the first date that can be read in only one of the two ways wins.
            if len(year_last) == 2 and len(sole := readings(date).keys() & year_last) == 1:
                year_last = list(sole)
        if not fitting["ymd"]:
            return year_last
        if any(self._excludes_year_first(order, fitting["ymd"] < most) for order in year_last):
            return year_last
        return [*year_last, "ymd"]

    def _excludes_year_first(self, order: str, fits_fewer: bool) -> bool:
        """Return whether a year-last `order` is beyond doubt.

        Reading days as years scatters a log over decades, and that gives the wrong order away.
        """
        anchors = set(self.known_days)
        year_last = set()
        year_first = set()
        for date in self.counts:
            possible = readings(date)
            if order in possible and "ymd" in possible:
                year_last.add(possible[order])
                year_first.add(possible["ymd"])
            elif order in possible and has_full_year(date):
                anchors.add(possible[order])
        last_spread = _spread(year_last | anchors)
        first_spread = _spread(year_first | anchors)
        if fits_fewer:  # One mistyped day must not rule out an order that suits all the rest.
            return last_spread < YEAR or last_spread <= first_spread
        return first_spread >= YEAR and first_spread > last_spread


def _spread(days: set[datetime]) -> timedelta:
    return max(days) - min(days) if days else timedelta(0)
