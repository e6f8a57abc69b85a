"""What a user may say about a floor and its robots besides their file."""

from typing import Annotated, Any

from msgspec import Meta

from stowline.io.options import TableOptions
from stowline.problems.fleet.instance import MAX_HORIZON, MAX_ROBOTS

DEFAULT_HORIZON = 1000


class FleetOptions(TableOptions, frozen=True):
    """The options of a fleet, on the command line and as keyword arguments.

    They take precedence over what a League's file or a `FleetInstance` says.
    """

    robots: Annotated[
        Annotated[int, Meta(ge=1, le=MAX_ROBOTS)] | None,
        Meta(description="how many there are; starts that no file gives are drawn"),
    ] = None
    horizon: Annotated[
        Annotated[int, Meta(ge=1, le=MAX_HORIZON)] | None,
        Meta(description=f"the number of steps to play (default {DEFAULT_HORIZON})"),
    ] = None
    no_turning: Annotated[
        bool, Meta(description="robots move in any direction, without a step to turn")
    ] = False
    no_following: Annotated[
        bool, Meta(description="no robot enters a cell in the step in which another leaves it")
    ] = False
    tasks: Annotated[
        Any, Meta(description="a League's list or a table of the goals (default: drawn)")
    ] = None
    starts: Annotated[
        Any, Meta(description="a League's list or a table of the robots' cells (default: drawn)")
    ] = None
    map: Annotated[Any, Meta(description="a floor in place of a League's mapFile")] = None
    service_time: Annotated[
        Annotated[int, Meta(ge=0, le=MAX_HORIZON)] | None,
        Meta(description="the steps that a robot waits at each goal (default 0)"),
    ] = None
    delay: Annotated[
        Annotated[float, Meta(ge=0, lt=1)] | None,
        Meta(description="the probability that a robot fails to act in a step (default 0)"),
    ] = None
    blocked: Annotated[
        float, Meta(ge=0, le=0.5, description="the share of cells that people and pallets block")
    ] = 0.0
    blockages: Annotated[
        Any, Meta(description="a table of blocked cells, with row, column, from and until")
    ] = None
    closed: Annotated[
        Any, Meta(description="closed cells by row and column, as in '3,4;10,2', or a file of them")
    ] = None
    tasks_seed: Annotated[
        Annotated[int, Meta(ge=0, le=2**63 - 1)] | None,
        Meta(description="of the drawn starts, tasks, delays and blockages (default 0)"),
    ] = None
