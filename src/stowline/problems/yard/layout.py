"""A yard's layout: its blocks of bays, rows and tiers, their hard rules, and their cranes."""

import json
import math
from collections.abc import Iterable
from datetime import UTC, datetime, tzinfo
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta

from stowline.core.settings import Count, Settings, Weight
from stowline.io.toml import layout_from
from stowline.problems.yard import imo

MAX_STACKS = 200_000
SHORT_FT = 20  # Containers up to this length never share a stack with longer ones.
HEAVIEST_KG = 30_480  # This is the usual largest gross weight of a container.
OVERFLOW_COST = 2  # A container in the overflow area counts as this many relocations.

Distance = Annotated[int, Meta(ge=0, le=1000)]
ImoClasses = Annotated[tuple[str | float, ...], Meta(min_length=1)]
PoolKey = Literal["line", "outbound_mode", "outbound_visit", "discharge_port", "weight_class"]


class Slot(NamedTuple):
    """A container's place in the yard. Bays, rows and tiers count from 1."""

    block: str
    bay: int
    row: int
    tier: int

    def __str__(self) -> str:
        return "-".join(map(str, self))


class Block(Settings, frozen=True):
    """A rectangle of stacks.

    With `paired_bays`, `bays` counts 20 ft positions, which are numbered 1, 3, 5 and so on. A
    longer container stands across two of them, in bay 2, 6, 10 and so on.
    """

    name: str
    bays: Count
    rows: Count
    tiers: Annotated[int, Meta(ge=1, le=20)]
    lengths_ft: tuple[Count, ...] = ()  # If it is empty, the block takes any length.
    cargo: tuple[str, ...] = ()  # If it is empty, the block takes any cargo.
    closed: tuple[tuple[int, int], ...] = ()  # These (bay, row) stacks take nothing more.
    paired_bays: bool | None = None  # None means that the layout does not say.
    max_weight_above_kg: Weight | None = None  # It limits the total on top of any container.
    reach_stacker: bool = False  # A stack is reachable only over empty ground from the aisle.
    aisle: Literal["first", "last"] = "first"  # Trucks and reach stackers are beside this row.

    def __post_init__(self) -> None:
        for bay, row in self.closed:
            if not self.has(bay, row):
                raise ValueError(f"block {self.name} has no bay {bay}, row {row} to close")

    @property
    def slots(self) -> int:
        """The number of slots, which in a paired block are 20 ft long."""
        return self.bays * self.rows * self.tiers

    @property
    def bay_numbers(self) -> list[int]:
        """The numbers of the bays in which a container can stand, in rising order."""
        return [bay for bay in range(1, 2 * self.bays) if self.has(bay, 1)]

    def has(self, bay: int, row: int) -> bool:
        """Return whether the block has a stack at this bay and row."""
        if not 1 <= row <= self.rows:
            return False
        if self.paired_bays:
            return 1 <= bay < 2 * self.bays and bay % 4 != 0
        return 1 <= bay <= self.bays

    def fits_bay(self, bay: int, length_ft: int) -> bool:
        """Return whether a bay's number goes with this length, as it must in a paired block."""
        return not self.paired_bays or (bay % 2 == 1) == (length_ft <= SHORT_FT)

    def has_slot(self, bay: int, row: int, tier: int) -> bool:
        """Return whether the block has a stack at this bay and row, and this tier in it."""
        return self.has(bay, row) and 1 <= tier <= self.tiers

    def fits_slot(self, slot: "Slot", length_ft: int) -> bool:
        """Return whether the block has this slot for a container of this length."""
        return self.has_slot(slot.bay, slot.row, slot.tier) and self.fits_bay(slot.bay, length_ft)

    def overlapping_bays(self, bay: int) -> tuple[int, ...]:
        """Return the other bay numbers that share a bay's ground. They need not all exist."""
        return (bay - 1, bay + 1) if self.paired_bays else ()

    def bay_position(self, bay: int) -> float:
        """Return where the middle of a bay lies along the block, in bays, counted from 1."""
        return (bay + 1) / 2 if self.paired_bays else bay

    def row_position(self, row: int) -> int:
        """Return how many rows a row lies from the aisle, so 1 for the one beside it."""
        return row if self.aisle == "first" else self.rows + 1 - row

    def is_closed(self, bay: int, row: int) -> bool:
        """Return whether a stack is closed, or shares its ground with one that is."""
        if (bay, row) in self.closed:
            return True
        if not self.paired_bays:
            return False
        return (bay - 1, row) in self.closed or (bay + 1, row) in self.closed

    def takes_length(self, length_ft: int) -> bool:
        """Return whether the block takes containers of this length."""
        return not self.lengths_ft or length_ft in self.lengths_ft

    def takes_cargo(self, cargo: str) -> bool:
        """Return whether the block takes this kind of cargo."""
        return not self.cargo or cargo in map(cargo_name, self.cargo)

    def takes(self, length_ft: int, cargo: str) -> bool:
        """Return whether the block takes containers of this length and this kind of cargo."""
        return self.takes_length(length_ft) and self.takes_cargo(cargo)


class Separation(Settings, frozen=True):
    """A rule that keeps dangerous goods of some IMO classes away from those of others.

    Two such containers may not stand within `bays` bays and `rows` rows of each other in a block.
    """

    classes: ImoClasses
    away_from: ImoClasses
    bays: Distance = 1
    rows: Distance = 1

    def __post_init__(self) -> None:
        if not all(self.divisions):
            raise ValueError("a separation needs IMO classes, such as 3 or 5.1")

    @property
    def divisions(self) -> tuple[frozenset[str], frozenset[str]]:
        """The divisions of `classes`, and those of `away_from`."""
        ours = imo.divisions(" ".join(map(str, self.classes)))
        theirs = imo.divisions(" ".join(map(str, self.away_from)))
        return ours, theirs


class Crane(Settings, frozen=True):
    """The crane that each block has. The default times are from Shin and others (2026)."""

    lift_seconds: Weight = 30.0
    row_seconds: Weight = 1.2
    bay_seconds: Weight = 3.5
    gantry_seconds: Weight = 40.0  # It is added whenever the bay changes.
    weight: Weight = 0.0  # One minute of crane time counts as this many relocations.


class PoolRule(Settings, frozen=True):
    """A rule that declares containers interchangeable.

    A container falls under the first rule whose `cargo` and `outbound_mode` cover it. Containers
    under one rule form a pool if they agree in length, cargo, IMO class and every key of `same`.
    One whose value of such a key is unknown is in no pool. `pools.pool_numbers` applies the rules.

    A retrieval may take any member of the wanted container's pool that stands in a stack. Whatever
    is in the way of a member may therefore be relocated at that instant. The two containers then
    trade places in the rest of the log: each later departure, revision and arrival that names one
    of them applies to the other. The wanted one thus stays with the other's booking and pool, and
    keeps only its own weight. Moves always name the container that is really lifted or wanted.
    """

    same: tuple[PoolKey, ...]
    cargo: tuple[str, ...] = ()  # If it is empty, the rule covers any cargo.
    outbound_mode: tuple[Literal["vessel", "train", "truck"], ...] = ()  # Empty means any mode.
    weight_classes_kg: tuple[Weight, ...] = (10_000, 20_000)  # Each limit begins a class.

    def __post_init__(self) -> None:
        if not (self.same or self.cargo):
            raise ValueError("a pool needs keys in `same`, or at least a `cargo`")

    def covers(self, cargo: str, mode: str) -> bool:
        """Return whether the rule applies to a container of this cargo and outbound mode."""
        if self.outbound_mode and mode not in self.outbound_mode:
            return False
        return not self.cargo or cargo in map(cargo_name, self.cargo)


class Housekeeping(Settings, frozen=True):
    """When, and how often, each block's crane may restack containers that nobody has asked for.

    Such a move lifts a container that nothing is in the way of onto another stack of its block. The
    stack must be legal for a relocation, except that `relocate_within_bay` does not apply. The move
    comes after all arrivals and retrievals up to and including its time, and before all later ones.

    A crane may move at a time only if both conditions hold. First, its last placement, relocation
    or retrieval, if it has had one, lies at least `idle_minutes` back. A move between two blocks
    counts for both. Second, the hour of the log's local time is one of `quiet_hours`, if any are
    listed. A crane makes at most `moves_per_hour` such moves within one value of `time // 3600`.
    """

    moves_per_hour: Annotated[int, Meta(ge=1, le=60)]
    idle_minutes: Annotated[float, Meta(ge=0, le=1440)] = 5.0
    quiet_hours: tuple[Annotated[int, Meta(ge=0, le=23)], ...] = ()
    # A policy's move must lower a container's risk, which lies from 0 to 1, by this much.
    min_saving: Annotated[float, Meta(gt=0, le=1)] = 0.06

    def is_quiet(self, time: float, zone: tzinfo | None) -> bool:
        """Return whether `quiet_hours` allows a move at a time, in seconds since 1970."""
        if not self.quiet_hours:
            return True
        return datetime.fromtimestamp(time, zone or UTC).hour in self.quiet_hours


class Layout(Settings, frozen=True):
    """A whole yard, as a layout file describes it."""

    block: Annotated[tuple[Block, ...], Meta(min_length=1, max_length=1000)]
    relocate_within_bay: bool = True  # A container in the way stays in its bay if it can.
    crane: Crane = Crane()
    separation: Annotated[tuple[Separation, ...], Meta(max_length=400)] = ()
    pool: Annotated[tuple[PoolRule, ...], Meta(max_length=100)] = ()
    housekeeping: Housekeeping | None = None

    def __post_init__(self) -> None:
        if len({block.name for block in self.block}) < len(self.block):
            raise ValueError("two blocks have the same name")
        if sum(block.bays * block.rows for block in self.block) > MAX_STACKS:
            raise ValueError(f"a layout is limited to {MAX_STACKS:,} stacks")

    def stacks(self) -> list[tuple[str, int, int]]:
        """Return the block, bay and row of every stack, in the order in which they are numbered."""
        return [
            (block.name, bay, row)
            for block in self.block
            for bay in block.bay_numbers
            for row in range(1, block.rows + 1)
        ]

    def accepts(self, kinds: Iterable[tuple[int, str]]) -> np.ndarray:
        """Return which blocks take each pair of a length and a cargo, as (kinds, blocks)."""
        table = [[block.takes(*kind) for block in self.block] for kind in kinds]
        return np.array(table, np.bool_).reshape(-1, len(self.block))

    def to_toml(self) -> str:
        """Return the text of a layout file, without the settings that have their defaults."""
        sections = [] if self.relocate_within_bay else ["relocate_within_bay = false\n"]
        sections += [_toml_table("[[block]]", block) for block in self.block]
        sections += [_toml_table("[[separation]]", rule) for rule in self.separation]
        sections += [_toml_table("[[pool]]", rule) for rule in self.pool]
        if self.housekeeping:
            sections.append(_toml_table("[housekeeping]", self.housekeeping))
        if self.crane != Crane():
            sections.append(_toml_table("[crane]", self.crane))
        return "\n".join(sections)

    def fingerprint(self) -> bytes:
        """Return bytes that are equal for equal yards.

        Stored runs know their logs by this, so a rule that is not in use must leave no trace in it.
        """
        values = msgspec.to_builtins(self)
        for block in values["block"]:
            for name, unused in _UNUSED_BLOCK_RULES.items():
                if block[name] in unused:
                    del block[name]
        for name in ("separation", "pool", "housekeeping"):
            if not values[name]:
                del values[name]
        return msgspec.json.encode(values)


_UNUSED_BLOCK_RULES = {
    "paired_bays": (None, False),
    "max_weight_above_kg": (None,),
    "reach_stacker": (False,),
    "aisle": ("first",),
}
_CARGO = {
    **dict.fromkeys(("", "general", "gp", "standard", "laden", "full", "fcl", "lcl"), "dry"),
    **dict.fromkeys(("mt", "mty"), "empty"),
    **dict.fromkeys(("rf", "refrigerated"), "reefer"),
    **dict.fromkeys(("dg", "imo", "imdg", "hazardous", "dangerous goods"), "dangerous"),
}


def cargo_name(text: str) -> str:
    """Return Stowline's word for a kind of cargo, or the user's own if it has none."""
    name = text.strip().casefold().replace("_", " ")
    return _CARGO.get(name, name)


def lifted_weight_kg(weight_kg: float) -> int:
    """Return the whole kilograms that count against a limit. An unknown weight counts as heavy."""
    return HEAVIEST_KG if math.isnan(weight_kg) else round(weight_kg)


def layout_of(source: Any) -> Layout:
    """Return the layout in a TOML file or a dict."""
    return layout_from(Layout, source)


def _toml_table(header: str, settings: Settings) -> str:
    lines = [header]
    for field in msgspec.structs.fields(settings):
        value = getattr(settings, field.name)
        if value != field.default:
            # JSON writes texts, numbers, booleans and lists of them as TOML does.
            lines.append(f"{field.name} = {json.dumps(value, ensure_ascii=False)}")
    return "\n".join(lines) + "\n"
