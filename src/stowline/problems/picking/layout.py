"""Parallel aisles, the cross aisles that join them, and the depot."""

from typing import Annotated, Any, NamedTuple

from msgspec import Meta

from stowline.core.settings import Settings
from stowline.io.toml import layout_from

MAX_AISLES = 2000
Length = Annotated[float, Meta(ge=-1e12, le=1e12)]


class Depot(Settings, frozen=True):
    """In line with an `aisle`, or at an `x` of its own."""

    aisle: int | str | None = None
    x: Length | None = None
    position: Length | None = None  # by default on the first cross aisle


class Entrance(NamedTuple):
    """Where a picker from the depot joins an aisle or a cross aisle."""

    x: float
    position: float
    approach: float


class Layout(Settings, frozen=True):
    aisles: Annotated[int, Meta(ge=1, le=MAX_AISLES)] | dict[str, Length]  # a count, or x by name
    cross_aisles: Annotated[tuple[Length, ...], Meta(min_length=2, max_length=50)]
    aisle_pitch: Annotated[float, Meta(gt=0, le=1e9)] | None = None
    depot: Depot = Depot()

    def __post_init__(self) -> None:
        if isinstance(self.aisles, int) == (self.aisle_pitch is None) and self.aisles != 1:
            raise ValueError(
                "give aisles as a count with an aisle_pitch, or as a table of x by name"
            )
        places = self.places
        if not 0 < len(set(places.values())) == len(places) <= MAX_AISLES:
            raise ValueError(f"there must be 1 to {MAX_AISLES:,} aisles, each at an x of its own")
        if len(set(self.cross_aisles)) < len(self.cross_aisles):
            raise ValueError("two cross aisles have the same position")
        if self.depot.aisle is not None and (
            self.depot.x is not None or str(self.depot.aisle) not in places
        ):
            raise ValueError("the depot needs one of the aisles, or else an x")

    @property
    def places(self) -> dict[str, float]:
        """Each aisle's x, by name, from left to right."""
        if isinstance(self.aisles, int):
            return {str(at + 1): at * (self.aisle_pitch or 0.0) for at in range(self.aisles)}
        return dict(sorted(self.aisles.items(), key=lambda it: it[1]))

    @property
    def aisle_names(self) -> dict[float, str]:
        """Return each aisle's name, by its x."""
        return {x: name for name, x in self.places.items()}

    @property
    def front(self) -> float:
        return min(self.cross_aisles)

    @property
    def back(self) -> float:
        return max(self.cross_aisles)

    @property
    def entrance(self) -> Entrance:
        """A depot that is in no aisle is reached from the nearest cross aisle."""
        places, depot = self.places, self.depot
        x = places.get(str(depot.aisle), min(places.values())) if depot.x is None else depot.x
        position = self.front if depot.position is None else depot.position
        if x in places.values() and self.front <= position <= self.back:
            return Entrance(x, position, 0.0)
        nearest = min(self.cross_aisles, key=lambda it: abs(it - position))
        return Entrance(x, nearest, abs(nearest - position))


def layout_of(source: Any) -> Layout:
    return layout_from(Layout, source)
