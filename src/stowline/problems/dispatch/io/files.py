"""Which reader an input goes to."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from stowline.core.errors import InputError
from stowline.io.tables import Document
from stowline.problems.dispatch.instance import Day
from stowline.problems.dispatch.io import contest_file
from stowline.problems.dispatch.io.contest import Contest
from stowline.routing.io.stops.options import StopOptions


class DispatchOptions(StopOptions, frozen=True):
    """The options of dispatching, on the command line and as keyword arguments."""

    arrivals_seed: Annotated[
        int, Meta(ge=0, description="of the contest's draws from a VRPLIB file")
    ] = 0


def read(path: Path, options: DispatchOptions) -> list[Day]:
    """Return the contest's day on a VRPLIB file."""
    try:
        return [_contest_day(Document(path, options).text, path, options)]
    except InputError as error:
        raise error.within(path) from None


def convert(data: Any, options: DispatchOptions) -> Day:
    """Return a `Day` as it is."""
    if not isinstance(data, Day):
        raise InputError("dispatch takes a file or a Day")
    return data


def _contest_day(text: str, path: Path, options: DispatchOptions) -> Day:
    _refuse_options(options, ("arrivals_seed",), "a VRPLIB file")
    day = Contest(contest_file.read(text, path)).day(options.arrivals_seed)
    if not day.size:
        cause = "no order can be served in time, since the first wave leaves after an hour"
        raise InputError(f"{cause}; the file's times must be seconds")
    return day


def _refuse_options(options: DispatchOptions, allowed: Collection[str], kind: str) -> None:
    """Refuse the options that would have no effect on an input that is no table."""
    defaults = DispatchOptions()
    for name in options.__struct_fields__:
        value = getattr(options, name)
        default = getattr(defaults, name)
        is_given = value is not None if default is None else value != default
        if is_given and name not in allowed:
            raise InputError(f"--{name.replace('_', '-')} does not go with {kind}")
