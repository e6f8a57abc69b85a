"""Which days a run trains on, and which it chooses its weights on."""

import math
from collections.abc import Sequence

from stowline.problems.dispatch.instance import Day, DispatchSettings

VALIDATION_DAYS = 72
FIRST_SEED = 10**6  # Days that are drawn for training have seeds that a user would not choose.


def prepare(
    settings: DispatchSettings, days: Sequence[Day]
) -> tuple[DispatchSettings, Sequence[Day], Sequence[Day]]:
    """Return the settings, the days to train on, and those to validate on."""
    redraws = [day.redraw for day in days if day.redraw]
    if len(redraws) < len(days):
        split = math.ceil(0.8 * len(days))
        return settings, days[:split], days[split:] or days
    count = settings.days + VALIDATION_DAYS
    drawn = [redraws[index % len(redraws)](FIRST_SEED + index) for index in range(count)]
    return settings, drawn[: settings.days], drawn[settings.days :]
