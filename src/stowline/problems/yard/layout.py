"""Blocks of bays, rows and tiers, their hard rules, and their cranes."""

from typing import Annotated, Any, NamedTuple

from msgspec import Meta

from stowline.core.settings import Count, Settings, Weight
from stowline.io.toml import layout_from

MAX_STACKS = 200_000
SHORT_FT = 20  # containers up to this length never share a stack with longer ones


class Slot(NamedTuple):
    """Bays, rows and tiers count from 1."""

    block: str
    bay: int
    row: int
    tier: int

    def __str__(self) -> str:
        return "-".join(map(str, self))


class Block(Settings, frozen=True):
    name: str
    bays: Count
    rows: Count
    tiers: Annotated[int, Meta(ge=1, le=20)]
    lengths_ft: tuple[Count, ...] = ()  # none: any
    cargo: tuple[str, ...] = ()
    closed: tuple[tuple[int, int], ...] = ()  # (bay, row) of stacks that take nothing more

    def __post_init__(self) -> None:
        for bay, row in self.closed:
            if not self.has(bay, row):
                raise ValueError(f"block {self.name} has no bay {bay}, row {row} to close")

    def has(self, bay: int, row: int) -> bool:
        return 1 <= bay <= self.bays and 1 <= row <= self.rows

    def takes_length(self, length_ft: int) -> bool:
        return not self.lengths_ft or length_ft in self.lengths_ft

    def takes_cargo(self, cargo: str) -> bool:
        return not self.cargo or cargo in map(cargo_name, self.cargo)

    @property
    def slots(self) -> int:
        return self.bays * self.rows * self.tiers


class Crane(Settings, frozen=True):
    """One crane a block, with trucks beside row 1. The times are from Shin and others (2026)."""

    lift_seconds: Weight = 30.0
    row_seconds: Weight = 1.2
    bay_seconds: Weight = 3.5
    gantry_seconds: Weight = 40.0  # whenever the bay changes
    weight: Weight = 0.0  # relocations that one minute of crane time counts as


class Layout(Settings, frozen=True):
    block: Annotated[tuple[Block, ...], Meta(min_length=1, max_length=1000)]
    relocate_within_bay: bool = True  # while the bay has a legal stack; then within the block
    crane: Crane = Crane()

    def __post_init__(self) -> None:
        if len({block.name for block in self.block}) < len(self.block):
            raise ValueError("two blocks have the same name")
        if sum(block.bays * block.rows for block in self.block) > MAX_STACKS:
            raise ValueError(f"a layout is limited to {MAX_STACKS:,} stacks")

    def stacks(self) -> list[tuple[str, int, int]]:
        """(block, bay, row), in the order in which the kernels number them."""
        return [
            (block.name, bay, row)
            for block in self.block
            for bay in range(1, block.bays + 1)
            for row in range(1, block.rows + 1)
        ]


_CARGO = {
    **dict.fromkeys(("", "general", "gp", "standard", "laden", "full"), "dry"),
    **dict.fromkeys(("mt", "mty"), "empty"),
    **dict.fromkeys(("rf", "refrigerated"), "reefer"),
    **dict.fromkeys(("dg", "imo", "imdg", "hazardous", "dangerous goods"), "dangerous"),
}


def cargo_name(text: str) -> str:
    name = text.strip().casefold().replace("_", " ")
    return _CARGO.get(name, name)


def layout_of(source: Any) -> Layout:
    return layout_from(Layout, source)
