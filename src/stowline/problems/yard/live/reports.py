"""What a persistent yard answers. `msgspec.to_builtins` and `msgspec.json.encode` take them all."""

from typing import Literal

import msgspec

from stowline.problems.yard.layout import Slot


class Receipt(msgspec.Struct, frozen=True, omit_defaults=True):
    """What became of one event. A repeated one has the receipt of its first time."""

    event_id: str
    status: Literal["applied", "repeated"]
    breaches: list[str]  # These are the layout's rules that it broke, and other oddities.
    # Only a stock event has these ids of containers.
    added: list[str] | None = None
    moved: list[str] | None = None
    removed: list[str] | None = None


class BlockOccupancy(msgspec.Struct, frozen=True):
    """How full a block is."""

    name: str
    containers: int
    slots: int
    used: int  # In a paired block, a long container uses two slots.
    tiers: int
    rows: int
    paired_bays: bool
    bays: list[int]  # These are the bays' numbers.
    heights: list[list[int]]  # (bays, rows)
    closed: list[tuple[int, int]]  # These are bays and rows.
    reserved: list[tuple[int, int]]


class Occupancy(msgspec.Struct, frozen=True):
    """How full the yard is."""

    time: str | None  # It is the time of the last event.
    events: int
    containers: int  # It includes those in the overflow area.
    overflow: int
    blocks: list[BlockOccupancy]


class GivenAdvice(msgspec.Struct):
    """The best slot of one piece of advice, and what was then done."""

    time: str
    container: str
    advised: Slot | None  # It is None if no slot was legal.
    reserved_until: str | None = None
    status: Literal["open", "followed", "overruled"] = "open"
    done: Slot | None = None  # It is None while open, or if the container went to no stack.


class ReservedSlot(msgspec.Struct, frozen=True):
    """A stack whose next slot is kept for a container."""

    container: str
    stack: tuple[str, int, int]
    until: str


class Flagged(msgspec.Struct, frozen=True):
    """An event that was recorded with breaches."""

    event_id: str
    kind: str
    time: str  # It is spelt as it was sent.
    container: str | None
    breaches: list[str]


class Tally(msgspec.Struct):
    """The moves of a day or of all time. A rate is None if there is nothing to divide by."""

    day: str | None = None
    placements: int = 0
    relocations: int = 0
    housekeeping: int = 0
    retrievals: int = 0
    overflows: int = 0
    flagged: int = 0  # These moves had breaches.
    decisions: int = 0  # These are the placements and relocations.
    asked: int = 0  # Advice was asked for before so many of them.
    agreed: int = 0  # So many of them went where the policy would have sent them.
    agreement: float | None = None
    relocations_per_retrieval: float | None = None


class ShadowReport(msgspec.Struct, frozen=True):
    """How often the yard did as the policy would have, and how much digging it took."""

    total: Tally
    days: list[Tally]  # The oldest comes first.
