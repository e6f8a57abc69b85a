"""The vehicle types in a table of vehicles."""

import logging
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from stowline.core.errors import InputError
from stowline.io.tables import Table, ids
from stowline.routing.cities import Id
from stowline.routing.io.fleet import rates
from stowline.routing.io.fleet.columns import BREAKS
from stowline.routing.io.fleet.ends import Ends
from stowline.routing.io.stops import measures, skills, travel, words
from stowline.routing.io.stops.headers import kinds_in, numbers_in
from stowline.routing.io.stops.options import StopOptions
from stowline.routing.io.stops.profiles import SHARED, RoadMatrices
from stowline.routing.io.stops.timeline import Timeline
from stowline.routing.vehicles.model import Break, VehicleType

log = logging.getLogger("stowline")

MAX_VEHICLES = 10_000  # Replanning may give each vehicle a type of its own.


class Context(NamedTuple):
    """What is read from the fleet and the stops together."""

    ends: Ends
    capacity: np.ndarray  # It is (rows of the fleet, kinds of load).
    timeline: Timeline
    roads: RoadMatrices
    unit: str | None  # The distances are in this unit.
    speed: float | None  # This is the speed of the vehicles that have none of their own.


def names_of(fleet: Table) -> list[Id]:
    """Return the name of each row, or else `vehicle 1`, `vehicle 2` and so on."""
    if "name" not in fleet:
        return [f"vehicle {index + 1}" for index in fleet.indices.tolist()]
    # One type of vehicle may have a row for each of its depots.
    uses = Counter(fleet.whole().texts("name"))
    cells = [
        cell._replace(text=f"{cell.text} {start}")
        if cell.text and start and uses[cell.text] > 1
        else cell
        for cell, start in zip(fleet.name_cells("name"), fleet.texts("start"), strict=True)
    ]
    return [*ids(cells, fleet.source)]


def read(fleet: Table, context: Context, options: StopOptions) -> list[VehicleType]:
    """Return a type for each row whose count is not 0."""
    names = names_of(fleet)
    profiles = _profiles(fleet, names, context.roads)
    numbers = rates.costs(fleet, context.unit, options) | rates.limits(fleet, context.unit, options)
    numbers["pace"] = _paces(fleet, profiles, context, options)
    fields: dict[str, Sequence[Any]] = {
        **{key: values.tolist() for key, values in numbers.items()},
        "name": names,
        "num_available": _counts(fleet),
        "capacity": list(map(tuple, context.capacity.tolist())),
        "start_depot": context.ends.starts,
        "end_depot": context.ends.ends,
        "reload_depots": context.ends.reloads,
        "max_reloads": context.ends.max_reloads,
        "tw_early": [start for start, _ in context.timeline.shifts],
        "tw_late": [end for _, end in context.timeline.shifts],
        "profile": profiles,
        "skills": skills.read(fleet, "vehicle_skills", skills.of_fleet(fleet)),
        "breaks": _breaks(fleet, context.timeline, options),
    }
    found = [
        VehicleType(**{key: values[row] for key, values in fields.items()})
        for row in range(len(fleet))
        if fields["num_available"][row] != 0
    ]
    if not found:
        raise fleet.error("no vehicle is available")
    # The options may hold a stand-in for the fleet's own speeds, which the user did not give.
    _report_overridden(fleet, replace(options, speed=context.speed))
    return found


def _report_overridden(fleet: Table, options: StopOptions) -> None:
    """Name the options that play no part, since every vehicle has a value of its own."""
    roles = {"shift": "max_duration", "speed": "speed", "open": "end"}
    for role in kinds_in(fleet.places, "capacity").values():
        roles["capacity"] = role
    for option, role in roles.items():
        if getattr(options, option) and role in fleet and all(fleet.texts(role)):
            cause = f"every vehicle has its own {fleet.heading(role)!r}"
            log.warning("%s: --%s plays no part, since %s", fleet.source, option, cause)


def _counts(fleet: Table) -> list[int | None]:
    texts = fleet.texts("count")
    if all(words.is_yes_or_no(text) for text in texts if text):
        return [int(words.yes_or_no(text) is not False) for text in texts]
    counts = np.nan_to_num(measures.counts(fleet, "count"), nan=1, posinf=np.inf)
    if counts[np.isfinite(counts)].sum() > MAX_VEHICLES:
        cause = f"the counts add up to over {MAX_VEHICLES:,}"
        raise fleet.error(f"{cause}; write unlimited for a type without a limit")
    return [None if math.isinf(count) else int(count) for count in counts.tolist()]


def _profiles(fleet: Table, names: Sequence[Id], roads: RoadMatrices) -> list[str | None]:
    """Return each row's profile: the one that it names, or else the one that has its name."""
    by_key = {words.key(name): name for name in roads.names}

    def profile(text: str) -> str | None:
        if text and words.key(text) not in by_key:
            advice = f"add --durations {text}=FILE, with a comma between profiles"
            raise InputError(f"the profile {text!r} has no matrix; {advice}")
        return by_key.get(words.key(text))

    named = zip(fleet.parse("profile", profile), names, strict=True)
    found = [own or by_key.get(words.key(str(name))) for own, name in named]
    unused = [name for name in roads.names if name not in found]
    if unused and not len(fleet.skipped):
        raise fleet.error(f"no vehicle has the profile or the name {unused[0]!r}")
    if roads.distances and SHARED not in roads.distances:
        is_lost = [own not in roads.distances for own in found]
        fleet.refuse(is_lost, "--matrix has no distances for this vehicle's profile")
    return found


def _paces(
    fleet: Table, profiles: list[str | None], context: Context, options: StopOptions
) -> np.ndarray:
    """Return what each row's travel times are multiplied by. Without any, they are distances."""
    durations = context.roads.durations
    has_matrix = np.array([SHARED in durations or own in durations for own in profiles])
    paces = rates.paces(fleet, context.unit)
    cause = "this vehicle has both a speed and --durations; give it a speed factor instead"
    fleet.refuse(has_matrix & ~np.isnan(paces), cause)
    if context.speed and has_matrix.all():
        raise InputError(travel.SPEED_OR_DURATIONS)
    paces[has_matrix] = 1.0
    if context.speed:
        paces[np.isnan(paces)] = travel.pace(context.speed, context.unit)
    if options.has_travel_times:
        cause = "this vehicle has no travel times; give it a speed or a profile, or add --speed"
        fleet.refuse(np.isnan(paces), cause)
    factors = measures.numbers(fleet, "speed_factor")
    fleet.refuse(factors == 0, "speed_factor is 0")
    return np.nan_to_num(paces, nan=1) / np.nan_to_num(factors, nan=1)


def _breaks(fleet: Table, timeline: Timeline, options: StopOptions) -> list[tuple[Break, ...]]:
    """Return each row's breaks. One with a window and no length takes the whole window."""
    found: list[list[Break]] = [[] for _ in range(len(fleet))]
    for number in numbers_in(fleet.places, *BREAKS):
        lengths = rates.break_minutes(fleet, f"break{number}", options).tolist()
        windows = timeline.breaks.get(number, [[] for _ in lengths])
        name = f"break {number}".strip()
        for row, (length, own) in enumerate(zip(lengths, windows, strict=True)):
            if length > 0:
                found[row].append(Break(length, tuple(own), id=name))
            elif math.isnan(length) and own:
                is_fixed = f"break{number}" not in fleet and math.isfinite(own[-1][1])
                fleet.refuse([] if is_fixed else [row], f"{name} has a window and no length")
                found[row] += [Break(end - start, ((start, start),), id=name) for start, end in own]
    return [tuple(_in_order(own)) for own in found]


def _in_order(breaks: list[Break]) -> list[Break]:
    if all(own.time_windows for own in breaks):
        return sorted(breaks, key=lambda own: own.time_windows[0])
    return breaks
