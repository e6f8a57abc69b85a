"""Where vehicles start, end and reload."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from stowline.core.errors import InputError
from stowline.io.tables import Table
from stowline.routing.cities import Cities, Id
from stowline.routing.io import city_table
from stowline.routing.io.stops import measures, words
from stowline.routing.io.stops.options import StopOptions

_OPEN = ("open", "none", "any", "anywhere", "free", "laststop", "firststop")
_EVERY = ("all", "any")


class Depots(NamedTuple):
    """The depots that a fleet may name."""

    ids: Sequence[Id]  # These are rows of the stops, or the place of `--depot`.
    default: Id | None
    labels: Collection[Id]  # These are the labels of the matrix that are no stop's id.
    axes: Sequence[str]  # The stops have these coordinates. It is empty beside a matrix.


class Ends(NamedTuple):
    """The depots of each row of the fleet, and those that are no row of the stops."""

    starts: list[Id | None]
    ends: list[Id | None]
    reloads: list[tuple[Id, ...]]
    max_reloads: list[float]
    further: dict[Id, np.ndarray | None]  # Each has a point, or is a label of the matrix.


def named_depots(fleet: Table) -> set[str]:
    """Return the keys of all that the fleet names as a start, an end or a place to reload."""
    whole = fleet.whole()
    texts = [*whole.texts("start"), *whole.texts("end")]
    texts += [item for text in whole.texts("reload") for item in words.items(text)]
    keys = set(map(words.key, texts)) - {""}
    # A column of reloads may say no, but 0 may be the id of a depot.
    return keys - (words.NO - {"0"}) if "reload" in fleet else keys


def axes_of(points: Cities | None) -> Sequence[str]:
    """Return the names of the coordinates that the stops have."""
    if points is None:
        return ()
    return city_table.GLOBE if points.metric == "great-circle" else city_table.PLANE


def read(fleet: Table, names: Sequence[Id], depots: Depots, options: StopOptions) -> Ends:
    """Return the depots of each row. A blank end is the start, unless routes are open."""
    further: dict[Id, np.ndarray | None] = {}
    given_starts = _side(fleet, "start", names, depots, further)
    given_ends = _side(fleet, "end", names, depots, further)
    if depots.default is None:
        cause = "this vehicle has no start; name its depot in a column `start`, or add --depot"
        fleet.refuse([row not in given_starts for row in range(len(fleet))], cause)
    starts = [given_starts.get(row, depots.default) for row in range(len(fleet))]
    ends = []
    for row, returns in enumerate(fleet.parse("returns", words.yes_or_no)):
        is_open = options.open if returns is None else not returns
        ends.append(given_ends.get(row, None if is_open else starts[row]))
    max_reloads = _max_reloads(fleet)
    reloads = []
    for row, named in enumerate(fleet.parse("reload", lambda text: _reloads(text, depots))):
        own = [start for start in starts[row : row + 1] if start in depots.ids] or depots.ids
        if named is True or (named is None and max_reloads[row] > 0):
            reloads.append(tuple(depot for depot in own if depot is not None))
        else:
            reloads.append(named or ())
    further |= {depot: None for own in reloads for depot in own if depot not in depots.ids}
    limits = np.nan_to_num(max_reloads, nan=np.inf, posinf=np.inf).tolist()
    return Ends(starts, ends, reloads, limits, further)


def _side(
    fleet: Table,
    side: str,
    names: Sequence[Id],
    depots: Depots,
    further: dict[Id, np.ndarray | None],
) -> dict[int, Id | None]:
    """Return the starts or the ends that are given, by row, and add new depots to `further`."""
    texts = fleet.texts(side, keep=("none",))
    named = fleet.parse(side, lambda text: _depot(text, depots) if text else None)
    given = {row: named[row] for row, text in enumerate(texts) if text}
    further |= {own: None for own in named if own is not None and own not in depots.ids}
    points = _points(fleet, side, depots.axes)
    fleet.refuse([row for row in points if row in given], f"{side} is both a name and coordinates")
    by_point = {point.tobytes(): own for own, point in further.items() if point is not None}
    for row, point in points.items():
        depot = by_point.setdefault(point.tobytes(), f"{names[row]} {side}")
        further[depot] = point
        given[row] = depot
    return given


def _points(fleet: Table, side: str, axes: Sequence[str]) -> dict[int, np.ndarray]:
    given = [
        role for role in fleet.places if role.startswith(f"{side}_") and any(fleet.texts(role))
    ]
    roles = [f"{side}_{axis}" for axis in axes]
    if not given:
        return {}
    if not axes:
        cause = f"a matrix has no distances for {fleet.heading(given[0])!r}"
        raise fleet.error(f"{cause}; give the place a row in it, and name that as the {side}")
    if sorted(given) != sorted(roles):
        raise fleet.error(f"the stops have {' and '.join(axes)}, so give {' and '.join(roles)}")
    points = fleet.numbers(*roles, optional=True)
    is_blank = np.isnan(points)
    fleet.refuse(is_blank.any(axis=1) & ~is_blank.all(axis=1), f"{side} has only one coordinate")
    if axes == city_table.GLOBE:
        fleet.refuse((np.abs(points) > (90, 360)).any(axis=1), f"{side} is out of range")
    return {row: points[row] for row in np.flatnonzero(~is_blank.any(axis=1)).tolist()}


def _depot(text: str, depots: Depots) -> Id | None:
    known = [*depots.ids, *depots.labels]
    found = [depot for depot in known if str(depot) == text]
    found += [depot for depot in known if words.key(str(depot)) == words.key(text)]
    if not found and words.key(text) not in _OPEN:
        raise words.unknown("depot", text, depots.ids or depots.labels)
    return found[0] if found else None


def _reloads(text: str, depots: Depots) -> tuple[Id, ...] | bool | None:
    """Return the depots in a cell, or whether it says yes, or None for a blank."""
    if text in map(str, depots.ids):
        return tuple(depot for depot in depots.ids if str(depot) == text)
    if not text or words.is_yes_or_no(text):
        return words.yes_or_no(text)
    if text.casefold() in _EVERY:
        return tuple(depots.ids)
    named = [_depot(item, depots) for item in words.items(text)]
    if None in named:
        raise InputError(f"{text!r} is no depot to reload at")
    return tuple(depot for depot in named if depot is not None)


def _max_reloads(fleet: Table) -> np.ndarray:
    trips = measures.counts(fleet, "max_trips")
    fleet.refuse(trips < 1, "max_trips must be at least 1")
    return np.fmin(measures.counts(fleet, "max_reloads"), trips - 1)
