"""What a user may say about an instance besides its file."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from stowline.routing.io.stops.options import StopOptions


class VrpOptions(StopOptions, frozen=True):
    """The options of vehicle routing, on the command line and as keyword arguments."""

    rounding: Annotated[
        Literal["nearest", "tenths", "thousandths", "none"] | None,
        Meta(description="of distances: nearest, tenths, thousandths or none; default: the file's"),
    ] = None
    plan: Annotated[
        Any, Meta(description="your own routes to start from: .sol, or CSV with route and id")
    ] = None
