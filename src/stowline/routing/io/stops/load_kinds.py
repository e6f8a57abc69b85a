"""Several kinds of load, each matched by name with a capacity of the fleet."""

import logging
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stowline.io import fits
from stowline.io.headers import column_labels
from stowline.io.questions import columns_option, ignore_option
from stowline.io.tables import Table
from stowline.routing.io.stops import loads
from stowline.routing.io.stops.headers import kinds_in, load_header, load_role, named_roles
from stowline.routing.io.stops.options import StopOptions

log = logging.getLogger("stowline")

SIDES = ("demand", "pickup")


class Loads(NamedTuple):
    """Loads with a column for each kind, in the unit of that kind's capacity."""

    demand: np.ndarray  # This and `pickup` have a row for each stop, with 0 for a blank.
    pickup: np.ndarray
    capacity: np.ndarray  # It has a row for each vehicle type.


def kinds_among(table: Table) -> set[str]:
    """Return the kinds of load that the headers of a table could name."""
    return {load.kind for load in map(load_header, table.header.cells) if load}


def with_load_columns(stops: Table, fleet: Table, options: StopOptions) -> Table:
    """Return the stops with a role such as `demand_volume` for each column of loads."""
    capacities = kinds_in(fleet.places, "capacity")
    named = named_roles(options)
    places = {role: own for role, own in stops.places.items() if role not in SIDES or role in named}
    for side in places.keys() & SIDES:
        load = load_header(stops.heading(side))
        if load and load.kind in capacities and "" not in capacities:
            places.setdefault(load_role(side, load.kind), places.pop(side))
    labels = column_labels(stops.header.cells)
    given = set(places)
    for column, header in stops.unread(*places.keys() - SIDES).items():
        role = _role_of(header, stops.filled_cells(column), stops, fleet)
        if role is None or role in given or column in places.values():
            continue
        if role in places:
            rivals = (labels[places[role]], labels[column])
            choices = " or ".join(ignore_option([label], options) for label in rivals)
            raise stops.error(
                f"{rivals[0]!r} and {rivals[1]!r} could each be {role}; add {choices}"
            )
        places[role] = column
    return replace(stops, places=places)


def possible_roles(stops: Table, fleet: Table) -> dict[str, list[str]]:
    """Return the unread columns that could be the load for a capacity that has none."""
    used = {kind for side in SIDES for kind in kinds_in(stops.places, side)}
    vacant = kinds_in(fleet.places, "capacity").keys() - used
    if len(used) == 1 and len(kinds_in(fleet.places, "capacity")) == 1:
        return {}
    labels = column_labels(stops.header.cells)
    return {
        labels[column]: [load_role("demand", kind) for kind in sorted(vacant)]
        for column, header in stops.unread(*stops.places).items()
        if vacant and _could_be_loads(header, stops.filled_cells(column))
    }


def _could_be_loads(header: str, texts: list[str]) -> bool:
    return fits.amounts(header, texts) and not fits.are_zeros(texts)


def read(stops: Table, fleet: Table | None, options: StopOptions) -> Loads:
    """Return the loads of the stops and the capacities of the fleet."""
    if fleet is None or not kinds_in(fleet.places, "capacity"):
        return _with_one_capacity(stops, fleet, options)
    capacities = kinds_in(fleet.places, "capacity")
    if options.capacity and len(capacities) > 1:
        raise fleet.error("the fleet has several kinds of capacity; drop --capacity")
    matches = _matches(stops, fleet, options)
    by_side = {side: np.zeros((len(stops), len(capacities))) for side in SIDES}
    limits = []
    for index, (kind, capacity_role) in enumerate(capacities.items()):
        roles = [role for role, own in matches.items() if own == kind]
        if not roles:
            log.warning("%s: no stop has a load for %r", fleet.source, fleet.heading(capacity_role))
        limit = loads.read_amounts(fleet, capacity_role)
        fleet.refuse(limit.values < 0, f"{capacity_role} is negative")
        limits.append(np.nan_to_num(limit.values, nan=options.capacity or np.inf, posinf=np.inf))
        for role, values in loads.in_unit_of(limit, stops, roles, options).items():
            by_side[role.partition("_")[0]][:, index] += np.nan_to_num(values)
    return Loads(by_side["demand"], by_side["pickup"], np.column_stack(limits))


def _role_of(header: str, texts: list[str], stops: Table, fleet: Table) -> str | None:
    load = load_header(header)
    if load is None or load.side in ("capacity", "max"):
        return None
    role = load_role(load.side or "demand", load.kind)
    if load.kind and load.kind in kinds_in(fleet.places, "capacity"):
        return role
    if not any(fits.number_in(text) > 0 for text in texts):
        return None
    if header in map(stops.heading, SIDES):
        return role
    is_load = load.is_usual or (not load.kind and "amount" not in header.casefold())
    return role if is_load and not stops.mapping else None


def _with_one_capacity(stops: Table, fleet: Table | None, options: StopOptions) -> Loads:
    """Return the loads where `--capacity` is all that limits them."""
    roles = {side: list(kinds_in(stops.places, side).values()) for side in SIDES}
    every = [role for own in roles.values() for role in own]
    kinds = {role.partition("_")[2] for role in every} - {""}
    if len(kinds) > 1 or any(len(own) > 1 for own in roles.values()):
        headers = " and ".join(repr(stops.heading(role)) for role in every)
        raise stops.error(f"{headers} need a --fleet with a capacity column for each kind of load")
    if every and options.capacity is None:
        where = "" if fleet is None else ", or a capacity column in the fleet"
        raise stops.error(f"{stops.heading(every[0])!r} needs a --capacity{where}")
    if options.capacity and not every:
        raise stops.error("a capacity needs demands; name their column with --columns demand=NAME")
    capacity = np.full(1 if fleet is None else len(fleet), options.capacity or np.inf)
    limit = loads.Amounts(capacity, None, "--capacity")
    values = loads.in_unit_of(limit, stops, every, options)
    demand, pickup = (
        np.nan_to_num(values[own[0]]) if own else np.zeros(len(stops)) for own in roles.values()
    )
    return Loads(demand[:, None], pickup[:, None], capacity[:, None])


def _matches(stops: Table, fleet: Table, options: StopOptions) -> dict[str, str]:
    """Return the kind of capacity that each role of the stops counts against."""
    capacities = kinds_in(fleet.places, "capacity")
    by_side = [kinds_in(stops.places, side) for side in SIDES]
    kinds = {role: kind for own in by_side for kind, role in own.items()}
    named = {*kinds.values(), *capacities} - {""}
    # A bare `capacity` or `quantity` can only mean one thing if each table has one kind of load.
    if len(capacities) == 1 and len(named) <= 1 and all(len(own) <= 1 for own in by_side):
        return dict.fromkeys(kinds, next(iter(capacities)))
    for role, kind in kinds.items():
        if kind not in capacities:
            header = stops.heading(role)
            side = role.partition("_")[0]
            taken = kinds_in(stops.places, side)
            free = [load_role(side, other) for other in capacities if other not in taken]
            choices = [columns_option({other: header}, options) for other in free]
            choices.append(ignore_option([header], options))
            cause = f"{header!r} is a load, and {fleet.source} has no capacity column for it"
            raise stops.error(f"{cause}; give it one, or add {' or '.join(choices)}")
    return kinds
