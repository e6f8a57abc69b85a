"""Parallel aisles, the cross aisles that join them, and the depot.

A point has an `x`, which runs across the aisles, and a `position`, which runs along them.
"""

from typing import Annotated, NamedTuple

from msgspec import Meta

from stowline.core.settings import Settings

MAX_AISLES = 2000
Length = Annotated[float, Meta(ge=-1e12, le=1e12)]
Point = tuple[float, float]  # It holds an x and a position.


class Depot(Settings, frozen=True):
    """Where carts start and end. It is in line with an `aisle`, or at an `x` of its own."""

    aisle: int | str | None = None
    x: Length | None = None
    position: Length | None = None  # By default it is on the first cross aisle.


class Entrance(NamedTuple):
    """Where a picker from the depot joins an aisle or a cross aisle."""

    x: float
    position: float
    approach: float  # It is the distance from the depot.

    @property
    def point(self) -> Point:
        """The entrance's x and position."""
        return self.x, self.position


class Layout(Settings, frozen=True):
    """A warehouse, as a layout file gives it. `aisles` is a count, or each aisle's x by name."""

    aisles: Annotated[int, Meta(ge=1, le=MAX_AISLES)] | dict[str, Length]
    cross_aisles: Annotated[tuple[Length, ...], Meta(min_length=2, max_length=50)]
    aisle_pitch: Annotated[float, Meta(gt=0, le=1e9)] | None = None
    depot: Depot = Depot()

    def __post_init__(self) -> None:
        is_count = isinstance(self.aisles, int)
        has_pitch = self.aisle_pitch is not None
        if is_count != has_pitch and self.aisles != 1:
            raise ValueError(
                "give aisles as a count with an aisle_pitch, or as a table of x by name"
            )
        x_by_aisle = self.x_by_aisle
        are_distinct = len(set(x_by_aisle.values())) == len(x_by_aisle)
        if not (are_distinct and 0 < len(x_by_aisle) <= MAX_AISLES):
            raise ValueError(f"there must be 1 to {MAX_AISLES:,} aisles, each at an x of its own")
        if len(set(self.cross_aisles)) < len(self.cross_aisles):
            raise ValueError("two cross aisles have the same position")
        depot = self.depot
        if depot.aisle is not None and (depot.x is not None or str(depot.aisle) not in x_by_aisle):
            raise ValueError("the depot needs one of the aisles, or else an x")

    @property
    def x_by_aisle(self) -> dict[str, float]:
        """Each aisle's x, by name, from left to right."""
        if isinstance(self.aisles, int):
            pitch = self.aisle_pitch or 0.0
            return {str(index + 1): index * pitch for index in range(self.aisles)}
        names = sorted(self.aisles, key=self.aisles.__getitem__)
        return {name: self.aisles[name] for name in names}

    @property
    def aisle_names(self) -> dict[float, str]:
        """Each aisle's name, by its x."""
        return {x: name for name, x in self.x_by_aisle.items()}

    @property
    def front(self) -> float:
        """The position of the first cross aisle."""
        return min(self.cross_aisles)

    @property
    def back(self) -> float:
        """The position of the last cross aisle."""
        return max(self.cross_aisles)

    @property
    def is_single_block(self) -> bool:
        """Whether there are cross aisles only at the two ends of the aisles."""
        return len(self.cross_aisles) == 2

    @property
    def entrance(self) -> Entrance:
        """The depot itself if it is in an aisle, or else the nearest point of a cross aisle."""
        x_by_aisle = self.x_by_aisle
        x = self.depot.x
        if x is None:
            x = x_by_aisle.get(str(self.depot.aisle), min(x_by_aisle.values()))
        position = self.front if self.depot.position is None else self.depot.position
        if x in x_by_aisle.values() and self.front <= position <= self.back:
            return Entrance(x, position, 0.0)
        nearest = min(self.cross_aisles, key=lambda cross_aisle: abs(cross_aisle - position))
        return Entrance(x, nearest, abs(nearest - position))

    def outer_cross_aisle_near(self, position: float) -> float:
        """Return `front` or `back`, whichever is nearer to a position."""
        return min(self.front, self.back, key=lambda cross_aisle: abs(cross_aisle - position))
