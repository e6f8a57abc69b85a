"""The events that a persistent yard is sent, as they are spelt in JSON.

These types hold what the sender wrote. `actions` works out what it means.
"""

from collections.abc import Mapping
from datetime import date
from typing import Annotated, Any, Literal, TypeVar

import msgspec
import numpy as np
from msgspec import UNSET, Meta, UnsetType

from stowline.core.errors import InputError

T = TypeVar("T")

Text = Annotated[str, Meta(max_length=64)]  # A log's reader takes no longer one.
Name = Text | int
Number = int | float | Text  # A bay, a row or a tier may be a letter.
Time = Annotated[Text, Meta(description="ISO 8601, with or without an offset")]
Features = Annotated[dict[Text, str | int | float | bool | None], Meta(max_length=100)]
Kind = Literal[
    "place",
    "relocate",
    "housekeeping",
    "retrieve",
    "revise",
    "appointment",
    "close",
    "open",
    "stock",
]


class Message(msgspec.Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """An object in which a misspelt key is an error."""


class Position(Message):
    """A stack, or with `tier` a slot. A null block is the overflow area."""

    block: Name | None
    bay: Number | None = None
    row: Number | None = None
    tier: Number | None = None


class Unit(Message):
    """A container, with the fields of `stowline.Container`. Null means unknown."""

    id: Name
    length_ft: Number | None = None
    cargo: Text | None = None
    weight_kg: float | None = None
    outbound_mode: Text | None = None
    outbound_visit: Name | None = None
    discharge_port: Name | None = None
    planned_departure: Time | None = None
    appointment: Time | None = None
    imo_class: Number | None = None
    line: Name | None = None
    inbound_visit: Name | None = None
    features: Features | None = None


Location = Position | Annotated[list[Number | None], Meta(min_length=3, max_length=4)]


class StockEntry(Unit):
    """A container of a snapshot: flat, as `stock()` lists it, or as `container` and `slot`."""

    id: Name | None = None  # type: ignore[assignment]
    container: Name | Unit | None = None
    slot: Location | UnsetType | None = UNSET
    block: Name | UnsetType | None = UNSET
    bay: Number | None = None
    row: Number | None = None
    tier: Number | None = None
    arrival: Time | None = None


class Event(Message):
    """Something that happened in the yard. Its `kind` says which of the other fields it needs.

    A slot is given as `slot`, as `stack`, or as `block`, `bay`, `row` and `tier`.
    """

    event_id: Annotated[str, Meta(min_length=1, max_length=200)] | int
    kind: Kind
    time: Time
    container: Name | Unit | None = None
    slot: Location | UnsetType | None = UNSET
    stack: Location | None = None
    block: Name | UnsetType | None = UNSET
    bay: Number | None = None
    row: Number | None = None
    tier: Number | None = None
    instead_of: Name | Unit | None = None
    outbound_visit: Name | None = None
    planned_departure: Time | UnsetType | None = UNSET  # Null withdraws the plan.
    appointment: Time | UnsetType | None = UNSET
    stock: list[StockEntry] | None = None


def decode_events(events: Any) -> list[Event]:
    """Return the events in JSON, or in dicts or `Event`s. Raise `InputError` for a wrong form."""
    if isinstance(events, Mapping | Event):
        events = [events]
    elif not isinstance(events, bytes | bytearray | memoryview | str | list):
        events = list(events)
    if not isinstance(events, list):
        return _decode(events, list[Event])
    return converted(events, list[Event])


def converted(value: Any, form: type[T]) -> T:
    """Return Python values as a message. Going through JSON gives them JSON's meaning."""
    try:
        return _decode(_ENCODER.encode(value), form)
    except (TypeError, OverflowError, RecursionError, UnicodeError) as error:
        raise InputError(f"this cannot be written as JSON: {error}") from None


def _decode(data: Any, form: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=form)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise InputError(str(error)) from None


def _plain(value: Any) -> Any:
    """Return a value from NumPy or a data frame as one that JSON can hold."""
    if isinstance(value, np.datetime64):
        return value.astype("datetime64[us]").item()
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, date):
        return value.isoformat() if value == value else None
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"{value!r} is a {type(value).__name__}")


_ENCODER = msgspec.json.Encoder(enc_hook=_plain)
