"""VROOM's input document, key by key. A key that is not declared here is refused by name."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta, Raw, Struct

from stowline.core.errors import InputError

DEFAULT_PROFILE = "car"
SECONDS_AN_HOUR = 3600

Key = Annotated[int, Meta(ge=0)]
Whole = Annotated[int, Meta(ge=0, lt=2**32)]  # The bound also stops timestamps in milliseconds.
Priority = Annotated[int, Meta(ge=0, le=100)]
Window = tuple[Whole, Whole]
Windows = Annotated[list[Window], Meta(min_length=1)]
Degrees = Annotated[float, Meta(ge=-1e15, le=1e15)]
Coordinates = tuple[Degrees, Degrees]  # The longitude comes first.
Amount = tuple[Whole, ...]
TaskKind = Literal["job", "pickup", "delivery"]


class Entry(Struct, frozen=True, forbid_unknown_fields=True):
    """Any object of the document."""


class Task(Entry, frozen=True):
    """The pickup or the delivery of a shipment, and what a job shares with them."""

    id: Key
    description: str | None = None
    location: Coordinates | None = None
    location_index: Whole | None = None
    setup: Whole = 0
    service: Whole = 0
    setup_per_type: dict[str, Whole] | None = None
    service_per_type: dict[str, Whole] | None = None
    time_windows: Windows | None = None


class Job(Task, frozen=True):
    """A job of one stop. `amount` is the deprecated name of `delivery`."""

    amount: Amount | None = None
    delivery: Amount | None = None
    pickup: Amount | None = None
    skills: frozenset[Whole] = frozenset()
    priority: Priority = 0


class Shipment(Entry, frozen=True):
    """A job of two stops."""

    pickup: Task
    delivery: Task
    amount: Amount | None = None
    skills: frozenset[Whole] = frozenset()
    priority: Priority = 0


class Costs(Entry, frozen=True):
    """What a vehicle costs."""

    fixed: Whole = 0
    per_hour: Whole = SECONDS_AN_HOUR
    per_task_hour: Whole = 0
    per_km: Whole = 0


class Break(Entry, frozen=True):
    """A driver's rest."""

    id: Key
    time_windows: Windows | None = None
    service: Whole = 0
    description: str | None = None
    max_load: Amount | None = None


class VehicleStep(Entry, frozen=True):
    """One step of the route from which the search starts."""

    type: Literal["start", "job", "pickup", "delivery", "break", "end"]
    id: Key | None = None
    service_at: Whole | None = None
    service_after: Whole | None = None
    service_before: Whole | None = None


class Vehicle(Entry, frozen=True):
    """One vehicle."""

    id: Key
    profile: str = DEFAULT_PROFILE
    description: str | None = None
    start: Coordinates | None = None
    start_index: Whole | None = None
    end: Coordinates | None = None
    end_index: Whole | None = None
    capacity: Amount | None = None
    costs: Costs = Costs()
    skills: frozenset[Whole] = frozenset()
    type: str | None = None
    time_window: Window | None = None
    breaks: tuple[Break, ...] = ()
    speed_factor: Annotated[float, Meta(ge=1e-6, le=5)] = 1.0
    max_tasks: Whole | None = None
    max_travel_time: Whole | None = None
    max_distance: Whole | None = None
    steps: tuple[VehicleStep, ...] = ()


class Matrices(Entry, frozen=True):
    """One profile's matrices. They stay undecoded, as lists of all their numbers would be huge."""

    durations: Raw = Raw()
    distances: Raw = Raw()
    costs: Raw = Raw()


class ServerOptions(Entry, frozen=True):
    """The flags that a request to vroom-express may hold."""

    g: bool = False


class Site(NamedTuple):
    """A mention of a location. `path` leads to its coordinates, as in `jobs[3].location`."""

    path: str
    coordinates: Coordinates | None
    row: int | None


class Request(Entry, frozen=True):
    """The whole document. `matrix` is the deprecated name of the default profile's durations."""

    vehicles: Annotated[list[Vehicle], Meta(min_length=1)]
    jobs: tuple[Job, ...] = ()
    shipments: tuple[Shipment, ...] = ()
    matrices: dict[str, Matrices] = {}
    matrix: Raw = Raw()
    options: ServerOptions = ServerOptions()

    def tasks(self) -> Iterator[tuple[str, TaskKind, Task]]:
        """Yield each task with its path and its kind, in the order of a model's stops."""
        for number, job in enumerate(self.jobs):
            yield f"jobs[{number}]", "job", job
        for number, shipment in enumerate(self.shipments):
            yield f"shipments[{number}].pickup", "pickup", shipment.pickup
            yield f"shipments[{number}].delivery", "delivery", shipment.delivery

    def sites(self) -> Iterator[Site]:
        """Yield the start and the end of each vehicle that has them, and each task's location."""
        for number, vehicle in enumerate(self.vehicles):
            if vehicle.start is not None or vehicle.start_index is not None:
                yield Site(f"vehicles[{number}].start", vehicle.start, vehicle.start_index)
            if vehicle.end is not None or vehicle.end_index is not None:
                yield Site(f"vehicles[{number}].end", vehicle.end, vehicle.end_index)
        for path, _, task in self.tasks():
            yield Site(f"{path}.location", task.location, task.location_index)

    def windows(self) -> Iterator[tuple[str, list[Window]]]:
        """Yield each list of time windows with its path, in rising order."""
        for number, vehicle in enumerate(self.vehicles):
            if vehicle.time_window:
                yield f"vehicles[{number}].time_window", [vehicle.time_window]
            for rank, rest in enumerate(vehicle.breaks):
                if rest.time_windows:
                    path = f"vehicles[{number}].breaks[{rank}].time_windows"
                    yield path, sorted(rest.time_windows)
        for path, _, task in self.tasks():
            if task.time_windows:
                yield f"{path}.time_windows", sorted(task.time_windows)


def is_vroom(text: str) -> bool:
    """Return whether a text begins like a JSON object, which no other input of vrp does.

    Comments and a Markdown fence before it are no JSON, but should get the message for JSON.
    """
    return bool(re.match(r"(?:\s*(?://|/\*|#|```).*\n)*\s*\{\s*[\"'/}]", text))


def decode(text: str | bytes, path: Path | None = None) -> Request:
    """Return the document in a text. A whole number may also be written as 300.0 or "300"."""
    try:
        return msgspec.json.decode(text, type=Request, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(described(error)) from None
    except msgspec.DecodeError as error:
        content = text.encode() if isinstance(text, str) else text
        position = re.search(r"\(byte (\d+)\)", str(error))
        line = content.count(b"\n", 0, int(position[1]) if position else None) + 1
        raise InputError(str(error), path, line) from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply") from None


def convert(data: Mapping[str, Any]) -> Request:
    """Return the document in a dict, which may hold NumPy's arrays and numbers."""
    try:
        text = msgspec.json.encode(data, enc_hook=lambda value: value.tolist())
    except (AttributeError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"a dict must hold VROOM's JSON, in plain values: {error}") from None
    return decode(text)


def described(error: msgspec.ValidationError, root: str = "") -> str:
    """Return a decoding error with its JSON path in front. The decoded value lies at `root`."""
    cause, _, place = str(error).partition(" - at `$")
    path = root + place.removesuffix("`")
    if key := re.fullmatch(r"Object contains unknown field `(.*)`", cause, re.DOTALL):
        return f"{path}.{key[1]} is not a key that Stowline reads in VROOM's input".lstrip(".")
    if key := re.fullmatch(r"Object missing required field `(.*)`", cause):
        return f"{path}.{key[1]} is missing".lstrip(".")
    return f"{path or 'the document'}: {cause[0].lower()}{cause[1:]}".lstrip(".")
