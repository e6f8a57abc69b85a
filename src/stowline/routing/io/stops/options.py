"""What a user may say about a table of stops and its vehicles."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from stowline.io.clocks import ClockOptions

Positive = Annotated[float, Meta(gt=0, le=1e15)]
Count = Annotated[int, Meta(ge=1)]
TimeUnit = Literal["s", "min", "h"]


class StopOptions(ClockOptions, frozen=True):
    """The options of every problem that reads a table of stops."""

    fleet: Annotated[Any, Meta(description="a table of vehicles, or of types of vehicle")] = None
    capacity: Annotated[Positive | None, Meta(description="of a vehicle")] = None
    capacity_unit: Annotated[
        Literal["g", "kg", "t", "lb"] | None,
        Meta(description="of the capacity: g, kg, t or lb; default: that of the demands"),
    ] = None
    vehicles: Annotated[Count | None, Meta(description="the most to use")] = None
    depot: Annotated[
        str | int | tuple[float, float] | None,
        Meta(description="its id; or LAT,LON or X,Y if no row is the depot"),
    ] = None
    open: Annotated[bool, Meta(description="routes end at their last customer")] = False
    matrix: Annotated[Any, Meta(description="a file of distances between the table's ids")] = None
    distance_unit: Annotated[
        Literal["m", "km", "ft", "mi"] | None,
        Meta(description="of x and y, or of the matrix: m, km, ft or mi"),
    ] = None
    durations: Annotated[
        Any,
        Meta(description="a file of travel times between the ids; by profile: van=FILE,bike=FILE"),
    ] = None
    duration_unit: Annotated[TimeUnit, Meta(description="of those: s, min (default) or h")] = "min"
    service_unit: Annotated[
        TimeUnit | None, Meta(description="of the service times: s, min or h")
    ] = None
    speed: Annotated[
        Positive | None,
        Meta(description="in km an hour; in miles an hour if distances are miles or feet"),
    ] = None
    shift: Annotated[
        str | float | None, Meta(description="the longest route: 8h, 7:30, or in the file's unit")
    ] = None
    backhauls: Annotated[
        Literal["mixed", "last", "strict"] | None,
        Meta(description="last: pickups follow a trip's deliveries; strict: and it must have some"),
    ] = None
    top_priority: Annotated[
        Literal["highest", "lowest"] | None,
        Meta(description="which number in a column of priorities matters most: highest or lowest"),
    ] = None
    now: Annotated[
        str | float | None, Meta(description="the time from which to replan, as in 11:30")
    ] = None

    @property
    def has_travel_times(self) -> bool:
        """Whether trips take real minutes, rather than as long as their distance."""
        return self.speed is not None or self.durations is not None
