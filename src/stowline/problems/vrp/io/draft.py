"""What every reader returns, before the options are applied to it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from stowline.routing.cities import Cities, Id


class Draft(NamedTuple):
    """What a file says, in its own order, so the depot need not come first."""

    places: Cities
    values: dict[str, Any]  # These are fields of `Customers`.
    depot: Id | None
    lines: Sequence[int] = ()  # Each place stands on this line of the file, where that is known.
