"""Running a beam again and again, each time wider, for as long as the time allows."""

from collections.abc import Iterator
from typing import NamedTuple

from stowline.jit.timer import clock


class Widening(NamedTuple):
    """How a beam's width grows from one run to the next."""

    min_width: int  # It applies from the second run on.
    growth: int  # The width usually grows by this factor.
    last_growth: int  # It may grow by up to this factor, if that uses all the time that is left.

    def widths(self, max_width: int, deadline: float) -> Iterator[int]:
        """Yield the width of each run, from 1 up to `max_width`.

        The caller makes a run before it asks for the next width, which depends on how long that
        took. The caller also stops at the deadline.
        """
        started = clock()
        yield 1
        width = 1
        while True:
            now = clock()
            # Time grows no faster than width, so a run of this width ends by the deadline.
            affordable = width * (deadline - now) / (now - started)
            # The first run is too short to plan the last one by.
            is_last_run = width > 1 and affordable < self.last_growth * width
            wanted = affordable if is_last_run else min(self.growth * width, affordable)
            width = min(max_width, max(self.min_width, int(wanted)))
            started = now
            yield width
            if width == max_width:
                return
