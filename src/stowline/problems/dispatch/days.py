"""Which days a run trains on, which it chooses its weights on, and which it leaves unseen."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from stowline.core.errors import InputError
from stowline.core.rng import stream
from stowline.problems.dispatch import history, patterns
from stowline.problems.dispatch.instance import Day, DispatchSettings, Pattern
from stowline.problems.dispatch.resampling import resample

VALIDATION_DAYS = 72
FIRST_SEED = 10**6  # Days that are drawn for training have seeds that a user would not choose.
UNSEEN_SHARE = 0.25
VALIDATION_SHARE = 0.2
# The travel times of the real days to train on take at most this, and so do those to validate on.
MAX_BYTES = 4e8


class Split(NamedTuple):
    """A user's days in the order of time."""

    training: Sequence[Day]
    validation: Sequence[Day]
    unseen: Sequence[Day]


def split(days: Sequence[Day]) -> Split:
    """Return the earlier days, the following ones and the latest. Fewer than three are all used."""
    if all(history.date_of(day.name) for day in days):
        days = sorted(days, key=lambda day: day.name)
    num_unseen = math.ceil(UNSEEN_SHARE * len(days)) if len(days) > 2 else 0
    num_validation = max(1, round(VALIDATION_SHARE * len(days))) if len(days) > 1 else 0
    end = len(days) - num_unseen
    return Split(days[: end - num_validation], days[end - num_validation : end], days[end:])


def prepare(
    settings: DispatchSettings, days: Sequence[Day]
) -> tuple[DispatchSettings, Sequence[Day], Sequence[Day]]:
    """Return the settings with the days' pattern, the days to train on and those to validate on."""
    redraws = [day.redraw for day in days if day.redraw]
    if not redraws:
        return _prepare_history(settings, days)
    if len(redraws) < len(days):
        raise InputError("train on VRPLIB files or on tables of orders, and not on both at once")
    count = settings.days + VALIDATION_DAYS
    drawn = [redraws[index % len(redraws)](FIRST_SEED + index) for index in range(count)]
    settings = msgspec.structs.replace(settings, pattern=None)
    return settings, drawn[: settings.days], drawn[settings.days :]


def seen(days: Sequence[Day]) -> Sequence[Day]:
    """Return those of the days given to `prepare` that have a part in training."""
    if any(day.redraw for day in days):
        return days
    training, validation, _ = split(days)
    return [*training, *validation]


def unseen(days: Sequence[Day], policy: Any) -> tuple[Sequence[Day], list[str]]:
    """Return the days on which to judge a `Policy`, and notes about those that are left out.

    Days that are drawn at random all stay, and so do a user's if the policy has seen them all.
    """
    stored = [part.record.config["problem"].get("pattern") for part in policy.parts.values()]
    own_patterns = [msgspec.convert(pattern, Pattern) for pattern in stored if pattern]
    new = [
        day
        for day in days
        if day.redraw
        or not (policy.trained_on(day) or any(_covers(own, day) for own in own_patterns))
    ]
    if len(new) == len(days):
        return days, []
    if not new:
        return days, ["The policy was trained on all these days, so judge it on later ones."]
    counts = f"{len(days) - len(new)} of the {len(days)} days"
    rest = (
        new[0].name if len(new) == 1 else f"the other {len(new)}, {new[0].name} to {new[-1].name}"
    )
    return new, [f"The policy was trained on {counts}, so all methods are compared on {rest}."]


def _prepare_history(
    settings: DispatchSettings, days: Sequence[Day]
) -> tuple[DispatchSettings, Sequence[Day], Sequence[Day]]:
    training, validation, _ = split(days)
    pattern = patterns.pattern_of([*training, *validation])
    real = _latest_that_fit(training[-settings.days :])
    drawn = resample(training, settings.days - len(real), stream(0, "resampled days"))
    settings = msgspec.structs.replace(settings, pattern=pattern)
    return settings, [*real, *drawn], _latest_that_fit(validation or training)


def _latest_that_fit(days: Sequence[Day]) -> Sequence[Day]:
    """Return the latest days whose travel times fit in memory together, but at least one."""
    sizes = {}
    for count, day in enumerate(reversed(days)):
        sizes[day.model.places] = 8 * day.model.places.size**2
        if count and sum(sizes.values()) > MAX_BYTES:
            return days[-count:]
    return days


def _covers(pattern: Pattern, day: Day) -> bool:
    """Return whether a day lies in a pattern's period, whatever its waves or corrections."""
    names = (pattern.first_day, day.name, pattern.days[-1].name)
    is_within = all(map(history.date_of, names)) and list(names) == sorted(names)
    return is_within and patterns.fits(pattern, day.model)
