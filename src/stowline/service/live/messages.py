"""What the live yard's requests and answers hold, besides the library's events and reports.

These are msgspec's types, because FastAPI's own checking would take longer than the advice.
"""

from typing import Annotated

from msgspec import Meta

from stowline.problems.yard.live.messages import Location, Message, Name, StockEntry, Time, Unit
from stowline.problems.yard.live.reports import GivenAdvice, Receipt
from stowline.service.messages import Ranked

RESERVE_SECONDS = 600.0  # A reservation lasts this long unless the request says otherwise.

Top = Annotated[int, Meta(ge=1, le=100)]


class AdviceRequest(Message):
    """An arrival, or the id of a container in the way, that needs a slot.

    `reserve` holds the best slot for ten minutes, and `reserve_seconds` for that long.
    """

    time: Time
    container: Name | Unit
    candidates: Annotated[list[Location], Meta(max_length=1000)] | None = None
    top: Top = 5
    reserve: bool | None = None
    reserve_seconds: Annotated[float, Meta(gt=0, le=86_400)] | None = None

    def __post_init__(self) -> None:
        if self.reserve is False and self.reserve_seconds is not None:
            raise ValueError("`reserve_seconds` asks for a reservation, but `reserve` is false")
        if self.reserve and self.reserve_seconds is None:
            self.reserve_seconds = RESERVE_SECONDS


class ContainerRequest(Message):
    """A question about one container. Only its id counts."""

    container: Name | Unit
    time: Time | None = None

    @property
    def container_id(self) -> str:
        """The container's id."""
        return str(self.container.id if isinstance(self.container, Unit) else self.container)


class HousekeepingRequest(Message):
    """The present time, and perhaps the only block whose crane is free."""

    time: Time
    block: Name | None = None
    top: Top = 5


class Nothing(Message):
    """An empty object. The body may also be left out."""


class AdviceAnswer(Message):
    """The legal slots, best first. `reserved_seconds` appears if the first one is now reserved."""

    slots: list[Ranked]
    reserved_seconds: float | None = None


class RetrievalAnswer(Message):
    """The container to take for the wanted one, and those to lift off it first, in order."""

    container: str
    in_the_way: list[str]


class HousekeepingMove(Message):
    """A container that is worth restacking now, and its slots, best first."""

    container: str
    slots: list[Ranked]


class HousekeepingAnswer(Message):
    """The best move of each crane that has one."""

    moves: list[HousekeepingMove]


class EventsAnswer(Message):
    """What became of each event, in the order of the batch. All of them are on disk."""

    events: list[Receipt]


class ConflictAnswer(Message):
    """An event is impossible, so no event of its batch was applied."""

    detail: str
    event_id: str


class ReleaseAnswer(Message):
    """Whether the container had a reservation."""

    released: bool


class StockAnswer(Message):
    """Every container in the yard. One in the overflow area has a null block."""

    stock: list[StockEntry]


class RecentAdviceAnswer(Message):
    """The latest advice, newest first. A slot is a list of block, bay, row and tier."""

    advice: list[GivenAdvice]


class PolicyAnswer(Message):
    """The policy was read again, and is in use."""

    reloaded: bool
