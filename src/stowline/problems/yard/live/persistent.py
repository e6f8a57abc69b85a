"""A live yard that keeps its state in a folder."""

from collections.abc import Iterable
from os import PathLike
from typing import Any, Self

from stowline.policy.file import Policy
from stowline.problems.yard.live.advice import Advice, Restacking, Time
from stowline.problems.yard.live.reports import GivenAdvice, Occupancy, Receipt, ShadowReport


class PersistentYard:
    """A yard that is told of each event, advises on slots, and survives a crash.

    `layout` is a TOML file or a dict, `state` is a folder, and `policy` is by default the shipped
    one. `timezone` is that of times without an offset. Threads may share a yard, and take turns.
    A wrong input, or a folder that is in use or damaged, raises `InputError`.
    """

    def __init__(
        self,
        layout: Any,
        state: str | PathLike,
        policy: Policy | str | PathLike | None = None,
        *,
        timezone: str | None = None,
    ):
        raise NotImplementedError

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __len__(self) -> int:
        raise NotImplementedError

    def close(self) -> None:
        """Release the folder."""

    def warm_up(self) -> None:
        """Load the kernels, so that the first real request need not wait. It changes nothing."""

    def apply(self, events: Any) -> list[Receipt]:
        """Record a batch of events durably, whole or not at all, and return a receipt for each.

        `events` is a JSON array as bytes, or a list of dicts or of `messages.Event`. A wrong form
        raises `InputError`, an impossible event `Conflict`, and a failed write `StorageError`.
        """
        raise NotImplementedError

    def advise(
        self,
        container: Any,
        time: Time,
        candidates: Iterable[Any] | None = None,
        top: int = 5,
        reserve_seconds: float | None = None,
    ) -> list[Advice]:
        """Return legal slots, best first, for an arrival or for a container that is in the way.

        `container` is an id, a dict, a `messages.Unit` or a `Container`. A candidate is a dict, a
        `messages.Position` or a tuple. With `reserve_seconds`, the best slot is reserved durably.
        """
        raise NotImplementedError

    def release(self, container: str | int) -> bool:
        """Give up a container's reservation, and return whether it had one."""
        raise NotImplementedError

    def member_to_take(self, container: str | int) -> str:
        """Return the most accessible member of a wanted container's pool, which may be itself."""
        raise NotImplementedError

    def in_the_way(self, container: str | int) -> list[str]:
        """Return the containers that must move before this one can, in the order of lifting."""
        raise NotImplementedError

    def housekeeping(self, time: Time, block: str | None = None, top: int = 5) -> list[Restacking]:
        """Return the best move of each crane, or of one block's, that may restack now."""
        raise NotImplementedError

    def stock(self) -> list[dict[str, Any]]:
        """Return each container with its slot and present plan, as a stock event takes it."""
        raise NotImplementedError

    def occupancy(self) -> Occupancy:
        """Return how full each block and stack is."""
        raise NotImplementedError

    def recent_advice(self, limit: int = 50) -> list[GivenAdvice]:
        """Return the latest advice, newest first."""
        raise NotImplementedError

    def shadow_report(self) -> ShadowReport:
        """Return the agreement with the policy and the relocations, in all and by day."""
        raise NotImplementedError

    def export(self, path: str | PathLike) -> dict[str, Any]:
        """Write the journal as a move log in CSV, and return the options that `train` needs.

        Side files stand beside it, and the options `layout`, `inventory` and `revisions` name them.
        The move log can also be read alone. Other threads may use the yard meanwhile.
        """
        raise NotImplementedError

    def use_policy(self, policy: Policy | str | PathLike | None) -> None:
        """Advise with another policy from now on. If it is refused, the old one stays."""
        raise NotImplementedError
