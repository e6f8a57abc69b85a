"""What a user may say about an export besides its file."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from stowline.core.settings import Weight
from stowline.io.clocks import ClockOptions
from stowline.problems.picking.instance import Routing

Positive = Annotated[float, Meta(gt=0, le=1e15)]
_ROUTINGS = "exact, s-shape, return, midpoint, largest-gap or combined"


class PickingOptions(ClockOptions, frozen=True):
    """The warehouse, the carts, the waves and the shift."""

    layout: Annotated[Any, Meta(description="the aisles and the depot, as TOML (required)")] = None
    capacity: Annotated[Positive | None, Meta(description="of a cart")] = None
    capacity_in: Annotated[
        Literal["items", "orders", "weight", "g", "kg", "t", "lb"],
        Meta(description="items (default), orders or weight; or g, kg, t or lb"),
    ] = "items"
    locations: Annotated[Any, Meta(description="a CSV of location, aisle and position")] = None
    wave: Annotated[
        str | None, Meta(description="the column to batch within; none makes one pool")
    ] = None
    window: Annotated[
        str | None, Meta(description="group its times: by day, or as in 2h or 30min")
    ] = None
    routing: Annotated[Routing, Meta(description=f"{_ROUTINGS}; the first by default")] = "exact"
    present: Annotated[
        Literal[Routing, "as-listed"],
        Meta(description="the site's routing: s-shape (default), another, or as-listed"),
    ] = "s-shape"
    start: Annotated[
        str | None, Meta(description="for due times: when a wave starts, as in 08:00")
    ] = None
    before_start: Annotated[
        Literal["late", "next-day"] | None,
        Meta(description="late or next-day: what a due time before --start means"),
    ] = None
    pickers: Annotated[
        Annotated[int, Meta(ge=1)], Meta(description="for due times (default: 1)")
    ] = 1
    speed: Annotated[Positive, Meta(description="distance a minute (default: 48)")] = 48.0
    line_seconds: Annotated[Weight, Meta(description="to pick a line (default: 10)")] = 10.0
    cart_seconds: Annotated[Weight, Meta(description="to set up a cart (default: 180)")] = 180.0
    lateness: Annotated[
        Weight, Meta(description="the distance that a minute late counts as (default: 0)")
    ] = 0.0

    @property
    def is_by_weight(self) -> bool:
        """Return whether the capacity is a weight."""
        return self.capacity_in not in ("items", "orders")

    @property
    def is_pooled(self) -> bool:
        """Return whether all orders form one wave, whatever the columns say."""
        return (self.wave or "").casefold() == "none"
