"""What an event means, whichever way it is spelt. Two events that mean the same compare equal."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from stowline.core.errors import InputError
from stowline.problems.yard.ground import Stack
from stowline.problems.yard.live.messages import Event, Kind, Position, StockEntry, Unit
from stowline.problems.yard.live.reading import Reader, number_of, stack_of, text_of
from stowline.problems.yard.live.stays import Facts, News

MOVES = ("place", "relocate", "housekeeping")


class Target(msgspec.Struct, frozen=True, gc=False):
    """Where a container is put. A stack of None is the overflow area."""

    stack: Stack | None = None
    tier: int | None = None  # It is None if it was not reported.


class Listed(msgspec.Struct, frozen=True):
    """A container of a snapshot."""

    container: str
    target: Target
    arrival: float | None
    facts: Facts
    given: dict[str, Any]  # These are the fields of a `Unit` that the snapshot fills in.


class Action(msgspec.Struct, frozen=True):
    """An event with its times in seconds since 1970, and only the fields that its kind has."""

    event_id: str
    kind: Kind
    time: float
    container: str = ""  # It is empty in the revision of a whole call.
    target: Target = Target()
    facts: Facts | None = None
    instead_of: str | None = None
    news: News | None = None
    stock: Sequence[Listed] = ()


def action_of(event: Event, reader: Reader) -> Action:
    """Return an event's meaning, or raise an `InputError` that names the event."""
    try:
        return _action_of(event, reader)
    except InputError as error:
        raise InputError(f"event {event.event_id}: {error}") from None


def id_of(container: Unit | str | int | None) -> str:
    """Return the id of a container that is given alone or with its attributes."""
    name = text_of(container.id if isinstance(container, Unit) else container)
    if not name:
        raise InputError("it needs a container, as an id or as an object with an id")
    return name


def target_of(location: Position | Sequence[Any] | None) -> Target:
    """Return the target in an object, or in a list of block, bay, row and perhaps tier."""
    if location is None:
        return Target()
    parts = msgspec.structs.astuple(location) if isinstance(location, Position) else location
    block, bay, row, tier, *_ = (*parts, None)
    if block is None:
        return Target()
    if bay is None or row is None:
        raise InputError(f"the slot in block {block} needs a bay and a row")
    return Target(stack_of((block, bay, row)), None if tier is None else number_of(tier))


def _action_of(event: Event, reader: Reader) -> Action:
    kind = event.kind
    time = reader.moment(event.time)
    head = (str(event.event_id), kind, time)
    if kind == "place":
        facts = reader.facts(_arriving(event))
        return Action(*head, id_of(event.container), _target_in(event), facts)
    if kind in MOVES:
        return Action(*head, id_of(event.container), _target_in(event))
    if kind == "retrieve":
        wanted = None if event.instead_of in (None, "") else id_of(event.instead_of)
        return Action(*head, id_of(event.container), instead_of=wanted)
    if kind in ("revise", "appointment"):
        news = _news_in(event, time, reader)
        is_whole_call = event.container is None and news.call and not news.is_appointment
        return Action(*head, "" if is_whole_call else id_of(event.container), news=news)
    if kind == "stock":
        if event.stock is None:
            raise InputError("it needs the key stock, which lists every container in the yard")
        return Action(*head, stock=[_listed(entry, reader) for entry in event.stock])
    stack = _target_in(event).stack
    if stack is None:
        raise InputError("it needs a stack, with a block, a bay and a row")
    return Action(*head, target=Target(stack))


def _arriving(event: Event) -> Unit:
    """Return an arrival, with any plan that stands beside it in the event."""
    unit = event.container if isinstance(event.container, Unit) else Unit(id=id_of(event.container))
    if event.outbound_visit or event.planned_departure or event.appointment:
        names = ("outbound_visit", "planned_departure", "appointment")
        return replace(
            unit, **{name: getattr(event, name) or getattr(unit, name) for name in names}
        )
    return unit


def _target_in(message: Event | StockEntry) -> Target:
    if message.slot is not UNSET:
        return target_of(message.slot)
    if message.block is not UNSET:
        return target_of([message.block, message.bay, message.row, message.tier])
    if isinstance(message, Event) and message.stack is not None:
        return target_of(message.stack)
    raise InputError("it needs a slot, with a block, a bay and a row; null is the overflow area")


def _news_in(event: Event, time: float, reader: Reader) -> News:
    """Return the plan that stands in the event, or else in its container."""
    unit = event.container if isinstance(event.container, Unit) else Unit(id="")
    call = unit.outbound_visit if event.outbound_visit is None else event.outbound_visit
    appointment = reader.optional(event.appointment or unit.appointment)
    planned = reader.optional(event.planned_departure or unit.planned_departure)
    is_stated = event.planned_departure is not UNSET or event.appointment is not UNSET
    is_rebooked = event.container is not None and call is not None
    if not (is_stated or is_rebooked or unit.appointment or unit.planned_departure):
        wanted = "an appointment" if event.kind == "appointment" else "a planned_departure"
        raise InputError(f"it needs {wanted}, which may be null to withdraw the plan")
    new_call = None if call is None else text_of(call)
    if appointment is not None:
        return News(time, appointment, new_call, is_appointment=True)
    return News(time, planned, new_call, event.kind == "appointment" and planned is not None)


def _listed(entry: StockEntry, reader: Reader) -> Listed:
    units = [entry, entry.container] if isinstance(entry.container, Unit) else [entry]
    container = id_of(entry if entry.container is None else entry.container)
    given = {
        name: value
        for unit in units
        for name in Unit.__struct_fields__
        if name != "id" and (value := getattr(unit, name)) is not None
    }
    try:
        facts = reader.facts(Unit(id=container, **given))
        return Listed(container, _target_in(entry), reader.optional(entry.arrival), facts, given)
    except InputError as error:
        raise InputError(f"{container}: {error}") from None
