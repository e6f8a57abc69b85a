"""The options with which a terminal's log is read."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from stowline.io.dates import TimeOptions


class YardOptions(TimeOptions, frozen=True):
    """The files that come with a log, and what its exports leave open."""

    layout: Annotated[
        Any, Meta(description="the yard's blocks, as TOML; or draft, to take them from a move log")
    ] = None
    inventory: Annotated[Any, Meta(description="a table of the starting stock, with slots")] = None
    schedule: Annotated[Any, Meta(description="a table of each call's planned departure")] = None
    revisions: Annotated[Any, Meta(description="a table of plans, with when each became known")] = (
        None
    )
    plans: Annotated[
        Literal["initial", "final"] | None,
        Meta(description="with --revisions: initial or final, for the plans in the log itself"),
    ] = None
    kinds: Annotated[
        str | None, Meta(description="your names for kinds of move, as in relocate=SHFT,place=RECV")
    ] = None
    logs: Annotated[
        Literal["one", "separate"] | None,
        Meta(description="one or separate, for several files (default: one if they follow on)"),
    ] = None
    features: Annotated[
        str | tuple[str, ...] | None,
        Meta(description="further columns that are known on arrival, for train to forecast with"),
    ] = None
    known_on_arrival: Annotated[
        str | tuple[str, ...] | None,
        Meta(description="features that you vouch for, although they predict suspiciously well"),
    ] = None
    warm_up: Annotated[
        Annotated[float, Meta(ge=0, le=1e4)] | None,
        Meta(description="days that evaluate leaves unscored (default: up to 7)"),
    ] = None
