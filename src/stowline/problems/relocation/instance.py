"""Stacks of labelled containers, and the settings of their generator and environment."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal

from msgspec import Meta

from stowline.core.env import EnvSettings
from stowline.core.errors import InputError
from stowline.core.settings import Share

MAX_ROWS = 200
MAX_TIERS = 30
MAX_STACKS = 5000
MAX_LABEL = 1e15
# Without a height limit, a bay has this room above its highest stack (Caserta and others 2011).
SPARE_TIERS = 2

# These are the crane's times in Shin and others (2026).
LIFT_SECONDS = 30.0
ROW_SECONDS = 1.2
BAY_SECONDS = 3.5
GANTRY_SECONDS = 40.0  # Every change of bay takes this long, besides the travel.

RuleName = Literal["lowest", "reshuffle-index", "minmax"]
Rows = Annotated[int, Meta(ge=2, le=MAX_ROWS)]
Height = Annotated[int, Meta(ge=1, le=MAX_TIERS - SPARE_TIERS)]


class RelocationSettings(EnvSettings, frozen=True):
    """The bays to generate, and who decides in the environment."""

    stacks: tuple[Rows, Rows] = (3, 12)  # These are the fewest and the most.
    height: tuple[Height, Height] = (3, 10)
    crane_share: Share = 0.0  # This share of the bays is wide, uneven and costed in crane seconds.
    rule: RuleName | None = None  # It makes every decision, so that no agent is asked.


@dataclass(frozen=True, eq=False)
class Bay:
    """Stacks of containers that must leave in a known order.

    `stacks` lists each stack's labels from the bottom up. Smaller labels leave first, and equal
    ones in any order. `tiers` is the height limit, by default two above the highest stack.

    With `places`, a (bay, row) for each stack, it is a yard whose cost is crane seconds.
    `stack_names` are shown in place of the stacks' numbers.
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
        if not stacks or not all(abs(label) <= MAX_LABEL for stack in stacks for label in stack):
            raise InputError("a bay needs at least one stack, and finite labels")
        highest = max(map(len, stacks))
        object.__setattr__(self, "stacks", stacks)
        object.__setattr__(self, "tiers", self.tiers or highest + SPARE_TIERS)
        if highest > self.limit:
            number = [len(stack) for stack in stacks].index(highest) + 1
            raise InputError(f"stack {number} is {highest} high, over the limit of {self.limit}")
        check_size(len(stacks), self.rows, self.limit)
        if self.places and not self._places_fill_a_grid():
            raise InputError("a yard needs one stack for each bay and row, counted from 1")

    def _places_fill_a_grid(self) -> bool:
        rows = range(1, self.rows + 1)
        bays = range(1, len(self.stacks) // self.rows + 1)
        grid = [(bay, row) for bay in bays for row in rows]
        return len(grid) == len(self.stacks) and sorted(map(tuple, self.places)) == grid

    @property
    def limit(self) -> int:
        """The most containers that a stack may hold."""
        return self.tiers or 0

    @property
    def rows(self) -> int:
        """The number of stacks in one bay."""
        return max((row for _, row in self.places), default=len(self.stacks))

    @property
    def size(self) -> int:
        """A measure of the memory that an episode needs, which limits batches and beams."""
        return len(self.stacks) * self.limit * 10

    @property
    def shape(self) -> int:
        """A key that is equal for bays of similar size, which are played in one batch."""
        return self.size.bit_length()

    def fingerprint(self) -> bytes:
        """Return bytes that are equal for bays with the same stacks, in any order."""
        return repr((sorted(self.stacks), self.tiers)).encode()  # type: ignore[type-var]


def check_size(stacks: float, rows: float, tiers: float) -> None:
    """Raise InputError if a yard has too many stacks, stacks in a bay, or tiers."""
    if stacks > MAX_STACKS or rows > MAX_ROWS or tiers > MAX_TIERS:
        raise InputError(
            f"the limits are {MAX_STACKS:,} stacks, {MAX_ROWS} in a bay, and {MAX_TIERS} tiers"
        )
