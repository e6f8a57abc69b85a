"""Which container answers to which visit of a log, as members of a pool trade places.

This is part of the checker, so it shares no code with the kernels.
"""

import numpy as np

from stowline.problems.yard.instance import Log
from stowline.problems.yard.pools import NO_POOL, pool_numbers


class Bookings:
    """A booking is a visit's departure and news. A container is known by the visit it came on."""

    def __init__(self, log: Log):
        self.held_by = list(range(log.size))  # This is the booking that each container holds.
        self.holders = self.held_by.copy()  # This is the container that holds each booking.
        self.names: dict[str, str] = {}  # A name in the log now means this other container.
        self._logged_names = log.visits.container
        self._pools, revised = pool_numbers(log)
        news = log.revisions
        is_after_arrival = news.known > log.visits.arrival[news.visit]
        rows = np.flatnonzero(is_after_arrival & (news.known < log.visits.departure[news.visit]))
        columns = (column[rows].tolist() for column in (news.known, news.visit, revised))
        revisions = zip(*columns, strict=True) if log.layout.pool else ()
        # The next revision comes last, so that it can be popped.
        self._revisions = sorted(revisions, key=lambda revision: revision[0])[::-1]

    def pool(self, visit: int, time: float) -> int | None:
        """Return a container's pool, if it has one. The times of successive calls never fall."""
        while self._revisions and self._revisions[-1][0] <= time:
            _, booking, pool = self._revisions.pop()
            self._pools[booking] = pool
        pool = int(self._pools[self.held_by[visit]])
        return None if pool == NO_POOL else pool

    def trade(self, visit: int, other: int) -> None:
        """Let two containers trade their bookings, and their names in the log's later arrivals."""
        booking = self.held_by[visit]
        other_booking = self.held_by[other]
        self.held_by[visit] = other_booking
        self.held_by[other] = booking
        self.holders[booking] = other
        self.holders[other_booking] = visit
        name = str(self._logged_names[booking])
        other_name = str(self._logged_names[other_booking])
        meant = self.names.get(name, name)
        self.names[name] = self.names.get(other_name, other_name)
        self.names[other_name] = meant
