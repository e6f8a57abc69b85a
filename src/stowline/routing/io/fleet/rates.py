"""The costs, limits and speeds of vehicles, in the units of the model."""

import math
import re

import numpy as np

from stowline.core.errors import InputError
from stowline.io.durations import has_unit, span_minutes
from stowline.io.questions import columns_option
from stowline.io.tables import Table
from stowline.io.units import KILOMETRES, MINUTES, distance_unit, time_unit
from stowline.routing.io.stops import measures, travel
from stowline.routing.io.stops.headers import named_roles
from stowline.routing.io.stops.options import StopOptions

_UNIT_AT_END = re.compile(r"(?<=\d)\s*[a-z/]+\.?$", re.IGNORECASE)
_MILES_AN_HOUR = re.compile(r"mph|mi(les?)?\b", re.IGNORECASE)
_KM_AN_HOUR = re.compile(r"km|kph", re.IGNORECASE)
_PER_DISTANCE = {"cost_per_km": "km", "cost_per_mile": "mi", "distance_cost": None}
_PER_TIME = {"cost_per_hour": MINUTES["h"], "cost_per_minute": 1.0, "time_cost": 1.0}
# A route of so many minutes is too short to be meant, and one of more is too long.
_ROUTE_MINUTES = (24, 3000)
_BREAK_MINUTES = (2, 240)


def costs(fleet: Table, unit: str | None, options: StopOptions) -> dict[str, np.ndarray]:
    """Return the costs of each row, by their fields in `VehicleType`. `unit` is of distances."""
    if unit in ("m", "ft"):
        _ask_about_rate(fleet, "distance_cost", ("cost_per_km", "cost_per_mile"), options)
    if options.has_travel_times:
        _ask_about_rate(fleet, "time_cost", ("cost_per_hour", "cost_per_minute"), options)
    time_role = _one_of(fleet, list(_PER_TIME))
    per_time = np.nan_to_num(measures.money(fleet, time_role)) / _PER_TIME[time_role]
    distance_role = _one_of(fleet, list(_PER_DISTANCE))
    per_distance = measures.money(fleet, distance_role)
    # A vehicle that is paid by the hour alone must not pay for its distance as well.
    per_distance = np.where(np.isnan(per_distance), per_time == 0, per_distance)
    return {
        "fixed_cost": np.nan_to_num(measures.money(fleet, "fixed_cost")),
        "unit_distance_cost": per_distance / _length(_PER_DISTANCE[distance_role], unit),
        "unit_duration_cost": per_time,
    }


def limits(fleet: Table, unit: str | None, options: StopOptions) -> dict[str, np.ndarray]:
    """Return the limits of each row, by their fields in `VehicleType`."""
    longest = _minutes(fleet, "max_duration", _ROUTE_MINUTES, options)
    found = {
        "shift_duration": np.where(np.isnan(longest), travel.longest_shift(options), longest),
        "max_travel_duration": _minutes(fleet, "max_driving", _ROUTE_MINUTES, options),
        "max_distance": _max_distance(fleet, unit),
        "max_stops": measures.counts(fleet, "max_stops"),
    }
    for role in ("max_duration", "max_driving", "max_distance", "max_stops"):
        is_zero = [text.strip("0.,:") == "" and bool(text) for text in fleet.texts(role)]
        fleet.refuse(is_zero, f"{role} is 0; leave it blank for no limit")
    return {key: np.where(np.isnan(values), np.inf, values) for key, values in found.items()}


def break_minutes(fleet: Table, role: str, options: StopOptions) -> np.ndarray:
    """Return the length of one break for each row, with NaN for a blank."""
    minutes = _minutes(fleet, role, _BREAK_MINUTES, options)
    if options.has_travel_times:
        cause = f"{role} is too long for a break; write a length as in 30 min, or a window"
        fleet.refuse(minutes >= 8 * MINUTES["h"], cause)
    return minutes


def paces(fleet: Table, unit: str | None) -> np.ndarray:
    """Return the minutes that each row takes for a unit of distance, with NaN for a blank."""
    speeds = measures.numbers(fleet, "speed", _without_unit)
    fleet.refuse(speeds == 0, "speed is 0")
    found = []
    for speed, text in zip(speeds.tolist(), fleet.texts("speed"), strict=True):
        own = _unit_of_speed(f"{text} {fleet.heading('speed')}")
        found.append(60 / (speed * _length(own, unit)) if own else travel.pace(speed, unit))
    return np.array(found)


def needs_real_time(fleet: Table) -> bool:
    """Return whether the fleet gives a length of time, or a cost of time, in hours or minutes."""
    roles = [
        role for role in fleet.places if re.fullmatch(r"max_duration|max_driving|break\d?", role)
    ]
    has_units = any(
        time_unit(fleet.heading(role)) or has_unit(text)
        for role in roles
        for text in filter(None, fleet.texts(role))
    )
    return has_units or any(fleet.texts("cost_per_hour")) or any(fleet.texts("cost_per_minute"))


def _without_unit(text: str) -> str:
    return _UNIT_AT_END.sub("", text)


def _unit_of_speed(text: str) -> str | None:
    """Return the unit of distance that a speed is an hour's worth of, if the text names one."""
    if _MILES_AN_HOUR.search(text):
        return "mi"
    return "km" if _KM_AN_HOUR.search(text) else None


def _length(unit: str | None, target: str | None) -> float:
    """Return one `unit` in the `target` unit. If either is not named, they are the same."""
    return KILOMETRES[unit] / KILOMETRES[target] if unit and target else 1.0


def _one_of(fleet: Table, roles: list[str]) -> str:
    """Return the one of the roles that the fleet has, or else the last."""
    present = [role for role in roles if role in fleet]
    if len(present) > 1:
        both = " and ".join(repr(fleet.heading(role)) for role in present)
        raise fleet.error(f"{both} give the same cost; drop one with --ignore")
    return present[0] if present else roles[-1]


def _ask_about_rate(
    fleet: Table, role: str, readings: tuple[str, ...], options: StopOptions
) -> None:
    if role in fleet and role not in named_roles(options):
        header = fleet.heading(role)
        choices = " or ".join(columns_option({own: header}, options) for own in readings)
        raise fleet.error(f"the unit of {header!r} is unclear; add {choices}")


def _max_distance(fleet: Table, unit: str | None) -> np.ndarray:
    header = fleet.heading("max_distance")
    texts = fleet.texts("max_distance")
    values = measures.limits(
        fleet, "max_distance", lambda text: _without_unit(text) if distance_unit(text) else text
    )
    units = [distance_unit(text) or distance_unit(header) for text in texts]
    is_bare = np.isfinite(values) & np.array([own is None for own in units])
    if is_bare.any() and unit in ("m", "ft"):
        advice = f"name it in the header, as in max distance (km) or max distance ({unit})"
        raise fleet.error(f"the unit of {header!r} is unclear; {advice}")
    return values * [_length(own, unit) for own in units]


def _minutes(
    fleet: Table, role: str, usual: tuple[float, float], options: StopOptions
) -> np.ndarray:
    """Return lengths of time. Bare numbers beyond the `usual` minutes need a unit."""
    header = fleet.heading(role)
    texts = fleet.texts(role)
    spelt = [span_minutes(text) if has_unit(text) else math.nan for text in texts]
    bare = measures.limits(fleet, role, lambda text: "" if has_unit(text) else text)
    unit = time_unit(header) or ("h" if re.search("hours", header, re.IGNORECASE) else None)
    given = bare[np.isfinite(bare) & (bare > 0)]
    is_unusual = (given <= usual[0]) | (given > usual[1])
    if unit is None and options.has_travel_times and is_unusual.any():
        cause = f"the unit of {header!r} is unclear"
        advice = f"name it in the header, as in {header} (h), or in the cells, as in 8h or 30 min"
        raise InputError(f"{cause}; {advice}", fleet.source, fleet.header.line)
    return np.where(np.isnan(spelt), bare * MINUTES[unit or "min"], spelt)
