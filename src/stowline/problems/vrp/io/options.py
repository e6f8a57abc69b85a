"""What a user may say about an instance besides its file."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from stowline.io.dates import TimeOptions

Positive = Annotated[float, Meta(gt=0, le=1e15)]


class VrpOptions(TimeOptions, frozen=True):
    capacity: Annotated[Positive | None, Meta(description="of a vehicle")] = None
    vehicles: Annotated[Annotated[int, Meta(ge=1)] | None, Meta(description="the most to use")] = (
        None
    )
    depot: Annotated[str | int | None, Meta(description="its id, where a table leaves it open")] = (
        None
    )
    open: Annotated[bool, Meta(description="routes end at their last customer")] = False
    matrix: Annotated[Any, Meta(description="a file of distances between the table's ids")] = None
    durations: Annotated[Any, Meta(description="a file of travel times between them")] = None
    duration_unit: Annotated[
        Literal["s", "min", "h"], Meta(description="of those: s, min (default) or h")
    ] = "min"
    speed: Annotated[Positive | None, Meta(description="in km, or the file's unit, an hour")] = None
    shift: Annotated[
        str | float | None, Meta(description="the longest route: 8h, 7:30, or in the file's unit")
    ] = None
    rounding: Annotated[
        Literal["nearest", "tenths", "thousandths", "none"] | None,
        Meta(description="of distances: nearest, tenths, thousandths or none; default: the file's"),
    ] = None
    plan: Annotated[
        Any, Meta(description="your own routes to start from: .sol, or CSV with route and id")
    ] = None
