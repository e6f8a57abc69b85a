"""The stops that are done or promised, for replanning during the day."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from stowline.core.errors import InputError
from stowline.io.tables import Table
from stowline.routing.cities import Id
from stowline.routing.io.stops import words
from stowline.routing.io.stops.options import StopOptions
from stowline.routing.vehicles.model import VehicleType

_STATUSES = {
    "done": "done completed complete finished delivered served visited collected pickedup",
    "promised": "promised locked committed fixed assigned onboard loaded enroute outfordelivery",
    "open": "open new pending planned todo unassigned unplanned",
}
_STATUS_OF = {word: status for status, own in _STATUSES.items() for word in own.split()}


def single_vehicles(vehicle_type: VehicleType) -> list[VehicleType]:
    """Return a type for each vehicle of a counted type, called `van 1`, `van 2` and so on."""
    count = vehicle_type.num_available
    if count is None or count == 1:
        return [vehicle_type]
    names = (f"{vehicle_type.name} {number}" for number in range(1, count + 1))
    return [replace(vehicle_type, name=name, num_available=1) for name in names]


def statuses(table: Table, is_depot: np.ndarray) -> np.ndarray:
    """Return each row's status. In a table without any, a row with a vehicle is `promised`."""
    found = np.full(len(table), "open", object)
    jobs = table.select(~is_depot)
    if "status" in table:
        found[~is_depot] = jobs.parse("status", _status)
    else:
        found[~is_depot] = ["promised" if text else "open" for text in jobs.texts("vehicle")]
    is_unnamed = np.array([not text for text in table.texts("vehicle")])
    table.refuse((found != "open") & is_unnamed, "a stop that is done or promised needs a vehicle")
    return found


def locked(
    table: Table,
    ids: Sequence[Id],
    status: np.ndarray,
    vehicle_types: list[VehicleType],
    options: StopOptions,
) -> list[VehicleType]:
    """Return the vehicle types, with a type of its own for each vehicle that has locked stops."""
    rows = np.flatnonzero(status != "open")
    if not len(rows):
        return vehicle_types
    if "done" in status and options.now is None:
        raise table.error("some stops are done; say what time it is, as in --now 11:30")
    if options.fleet is None:
        vehicle_types = _named_by_stops(table.select(rows), vehicle_types)
    names = _vehicles(table.select(rows), vehicle_types)
    done: dict[Id, list[int]] = defaultdict(list)
    promised: dict[Id, list[int]] = defaultdict(list)
    for row, name in zip(rows.tolist(), names, strict=True):
        (done if status[row] == "done" else promised)[name].append(row)
    in_order = {name: _in_sequence(table, own) for name, own in done.items()}
    result = []
    for vehicle_type in vehicle_types:
        singles = single_vehicles(vehicle_type)
        if {own.name for own in singles}.isdisjoint(names):
            result.append(vehicle_type)
            continue
        result += [
            replace(
                own,
                done=tuple(ids[row] for row in in_order.get(own.name, ())),
                promised=tuple(ids[row] for row in promised[own.name]),
            )
            for own in singles
        ]
    return result


def _status(text: str) -> str:
    if text and words.key(text) not in _STATUS_OF:
        advice = "translate your own codes under [values] in a --mapping"
        raise InputError(f"the status {text!r} is not done, promised or open; {advice}")
    return _STATUS_OF.get(words.key(text), "open")


def _named_by_stops(table: Table, vehicle_types: list[VehicleType]) -> list[VehicleType]:
    """Return the vehicles that the stops name, followed by the rest of a fleet that is alike."""
    if len(vehicle_types) > 1:
        raise table.error(
            "replanning from several depots needs a --fleet, to say where each starts"
        )
    [rest] = vehicle_types
    names = {words.key(name): name for name in table.names("vehicle")}
    named = [replace(rest, name=name, num_available=1) for name in names.values()]
    left = None if rest.num_available is None else rest.num_available - len(named)
    if left is not None and left < 0:
        raise table.error(f"the stops name {len(named)} vehicles, which is more than --vehicles")
    return named if left == 0 else [*named, replace(rest, name="spare", num_available=left)]


def _vehicles(table: Table, vehicle_types: list[VehicleType]) -> list[Id]:
    """Return the name of each row's vehicle, as the fleet spells it."""
    counted = [own for own in vehicle_types if own.num_available]
    names = [single.name for own in counted for single in single_vehicles(own)]
    by_text = {str(name): name for name in names}
    by_key = {words.key(text): name for text, name in by_text.items()}
    types = {words.key(str(own.name)): own for own in vehicle_types}

    def vehicle(text: str) -> Id:
        key = words.key(text.replace("#", ""))
        if text in by_text:
            return by_text[text]
        if key in by_key:
            return by_key[key]
        if key in types:
            advice = f"say which, as in {text} 1" if types[key].num_available else "give it a count"
            raise InputError(f"the fleet has several of {text!r}; {advice}")
        raise words.unknown("vehicle", text, names)

    return table.parse("vehicle", vehicle)


def _in_sequence(table: Table, rows: list[int]) -> list[int]:
    """Return the rows of one vehicle's done stops, in the order in which it made them."""
    if len(rows) == 1:
        return rows
    if "sequence" not in table:
        raise table.error("a vehicle has several done stops; add a column `sequence` to order them")
    done = table.select(rows)
    numbers = done.numbers("sequence")[:, 0].tolist()
    cause = "another done stop of this vehicle has the same sequence"
    uses = Counter(numbers)
    done.refuse([uses[number] > 1 for number in numbers], cause)
    return [row for _, row in sorted(zip(numbers, rows, strict=True))]
