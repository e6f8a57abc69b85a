"""What a user may say about a relocation file."""

from typing import Annotated

from msgspec import Meta

from stowline.io.tables import TableOptions
from stowline.problems.relocation.instance import MAX_ROWS, MAX_TIERS


class RelocationOptions(TableOptions, frozen=True):
    """The options for reading a bay or a yard."""

    max_tiers: Annotated[
        Annotated[int, Meta(ge=1, le=MAX_TIERS)] | None,
        Meta(description="the height limit (default: the file's, or the highest stack + 2)"),
    ] = None
    stacks: Annotated[
        Annotated[int, Meta(ge=1, le=MAX_ROWS)] | None,
        Meta(description="how many a bay has, if a table leaves out empty ones"),
    ] = None

    def with_empty_stacks(self, listed: list[list[float]]) -> list[list[float]]:
        """Return the listed stacks, and enough empty ones to make up the number in `stacks`."""
        num_missing = (self.stacks or 0) - len(listed)
        return listed + [[] for _ in range(num_missing)]
