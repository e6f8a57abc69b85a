"""Stacks of labelled containers, and the settings of their generator and environment."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal

from msgspec import Meta

from stowline.core.env import EnvSettings
from stowline.core.errors import InputError
from stowline.core.settings import Share

MAX_ROWS, MAX_TIERS, MAX_STACKS = 200, 30, 5000
SPARE_TIERS = 2  # above the highest stack, unless a limit is given (Caserta and others 2011)
# Shin and others (2026).
LIFT_SECONDS, ROW_SECONDS, BAY_SECONDS, GANTRY_SECONDS = 30.0, 1.2, 3.5, 40.0

RuleName = Literal["lowest", "reshuffle-index", "minmax"]
Rows = Annotated[int, Meta(ge=2, le=MAX_ROWS)]
Height = Annotated[int, Meta(ge=1, le=MAX_TIERS - SPARE_TIERS)]


class RelocationSettings(EnvSettings, frozen=True):
    stacks: tuple[Rows, Rows] = (3, 12)  # the fewest and the most
    height: tuple[Height, Height] = (3, 10)
    crane_share: Share = 0.0  # of bays that are wide, uneven and costed in crane seconds
    rule: RuleName | None = None  # makes every decision, so that no agent is asked


@dataclass(frozen=True, eq=False)
class Bay:
    """Each stack's labels from the bottom up. Smaller ones leave first; equal ones in any order.

    With `places`, a (bay, row) for each stack, it is a yard whose cost is crane seconds.
    """

    stacks: Sequence[Sequence[float]] = field(repr=False)
    tiers: int | None = None
    places: Sequence[tuple[int, int]] = field(default=(), repr=False)
    name: str = "bay"
    stack_names: Sequence[str] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        try:
            stacks = tuple(tuple(map(float, stack)) for stack in self.stacks)
        except (TypeError, ValueError):
            raise InputError("expected a list of stacks, each a list of numbers") from None
        if not stacks or not all(abs(label) <= 1e15 for stack in stacks for label in stack):
            raise InputError("a bay needs at least one stack, and finite labels")
        highest = max(map(len, stacks))
        object.__setattr__(self, "stacks", stacks)
        object.__setattr__(self, "tiers", self.tiers or highest + SPARE_TIERS)
        if highest > self.limit:
            number = [len(stack) for stack in stacks].index(highest) + 1
            raise InputError(f"stack {number} is {highest} high, over the limit of {self.limit}")
        check_size(len(stacks), self.rows, self.limit)
        bays = range(1, len(stacks) // self.rows + 1)
        grid = [(bay, row) for bay in bays for row in range(1, self.rows + 1)]
        if self.places and not (
            len(grid) == len(stacks) and sorted(map(tuple, self.places)) == grid
        ):
            raise InputError("a yard needs one stack for each bay and row, counted from 1")

    @property
    def limit(self) -> int:
        return self.tiers or 0

    @property
    def rows(self) -> int:
        return max((row for _, row in self.places), default=len(self.stacks))

    @property
    def size(self) -> int:
        return len(self.stacks) * self.limit * 10

    @property
    def shape(self) -> int:
        return self.size.bit_length()

    def fingerprint(self) -> bytes:
        return repr((sorted(self.stacks), self.tiers)).encode()  # type: ignore[type-var]


def check_size(stacks: float, rows: float, tiers: float) -> None:
    if stacks > MAX_STACKS or rows > MAX_ROWS or tiers > MAX_TIERS:
        raise InputError(
            f"the limits are {MAX_STACKS:,} stacks, {MAX_ROWS} in a bay, and {MAX_TIERS} tiers"
        )
