"""What a user may say about days of orders besides their file."""

import math
from collections.abc import Collection
from itertools import pairwise
from typing import Annotated

from msgspec import Meta, structs

from stowline.core.errors import InputError
from stowline.core.settings import given_names
from stowline.io.clocks import clock_minutes
from stowline.io.durations import has_unit, span_minutes
from stowline.problems.dispatch.instance import DispatchSettings, Pattern, Wave
from stowline.routing.io.stops.options import StopOptions
from stowline.routing.io.stops.windows import DAY


class DispatchOptions(StopOptions, frozen=True):
    """The options of dispatching, on the command line and as keyword arguments."""

    waves: Annotated[
        str | list[str] | None, Meta(description="each day's departures, as in 08:00,10:00,12:00")
    ] = None
    lead: Annotated[
        str | float | None,
        Meta(description="from a wave's cutoff to its departure, as in 30min (default 0)"),
    ] = None
    arrivals_seed: Annotated[
        int, Meta(ge=0, description="of the contest's draws from a VRPLIB file")
    ] = 0


class _WithPattern(DispatchOptions, frozen=True):
    """The options, and what only a policy can add to them."""

    pattern: Pattern | None = None


def for_policy(options: DispatchOptions, settings: DispatchSettings) -> DispatchOptions:
    """Return the options with the pattern that a policy remembers."""
    return structs.replace(_WithPattern(**structs.asdict(options)), pattern=settings.pattern)


def pattern_in(options: DispatchOptions) -> Pattern | None:
    """Return the pattern that `for_policy` has added, if any."""
    return options.pattern if isinstance(options, _WithPattern) else None


def waves_of(options: DispatchOptions) -> list[Wave]:
    """Return the waves, numbered from 1, in minutes from midnight. A policy's are the default."""
    pattern = pattern_in(options)
    if options.waves is not None:
        departures = _departures(options.waves)
    elif pattern:
        departures = list(pattern.departures)
    else:
        raise InputError("a table of orders needs its departures, as in --waves 08:00,10:00,12:00")
    if options.lead is None and pattern and departures == list(pattern.departures):
        return pattern.waves
    lead = _lead(options.lead or 0)
    if lead > departures[0]:
        raise InputError(f"--lead {options.lead} puts the first cutoff before midnight")
    return [Wave(number, time - lead, time) for number, time in enumerate(departures, 1)]


def refuse_others(options: DispatchOptions, allowed: Collection[str], kind: str) -> None:
    """Refuse the options that would have no effect on an input that is no table."""
    for name in given_names(options, DispatchOptions):
        if name not in allowed:
            raise InputError(f"--{name.replace('_', '-')} does not go with {kind}")


def _departures(waves: str | list[str]) -> list[float]:
    texts = waves.replace(";", ",").strip(", ").split(",") if isinstance(waves, str) else waves
    departures = [clock_minutes(text.strip()) for text in texts]
    for text, time in zip(texts, departures, strict=True):
        if math.isnan(time):
            raise InputError(f"--waves has {text.strip()!r}, which is no time like 08:00")
    if not departures or any(time >= following for time, following in pairwise(departures)):
        raise InputError("--waves must have rising times; write one after midnight as in 26:00")
    if departures[-1] - departures[0] >= DAY:
        raise InputError("--waves must lie within 24 hours, since they repeat every day")
    return departures


def _lead(lead: str | float) -> float:
    minutes = span_minutes(str(lead))
    if not 0 <= minutes < math.inf or (minutes and not has_unit(str(lead))):
        raise InputError(f"--lead {lead} is not a length of time like 30min or 1h")
    return minutes
