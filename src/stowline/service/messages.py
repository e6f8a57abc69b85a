"""What requests and answers hold, and their limits."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

MAX_BODY = 8 * 2**20  # It is counted in bytes.
MAX_INSTANCES = 1000
MAX_SECONDS = 30.0  # The time limits of one request's instances may add up to this.
MAX_WAITING = 16  # This many requests of each kind may wait, besides those being answered.
MAX_SLOTS = 250_000  # A snapshot's layout may have this many.
MAX_CONTAINERS = 50_000
MAX_ROWS = 5000  # This and the next limit each table of a request for a wave.
MAX_COLUMNS = 100
CLIENT_GONE = 499  # The metrics count an abandoned request under this status, as nginx does.
RETRY_SOON = {"Retry-After": "5"}
NOT_WARM = "the yard's kernels are not warm yet"

Name = Annotated[str, Field(max_length=64)]
Number = Annotated[int, Field(ge=1, le=1_000_000)]
Time = Annotated[str, Field(max_length=40, description="ISO 8601", examples=["2026-03-02T10:15"])]
Moment = Annotated[float | Annotated[str, Field(max_length=40)], Field(examples=["10:00"])]
Rows = Annotated[list[dict[Name, str | bool | int | float | None]], Field(max_length=MAX_ROWS)]


class Message(BaseModel):
    """A body of a request or an answer. An unknown key or a NaN is an error."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class SolveRequest(Message):
    """An input to solve, with the options of `stowline solve`."""

    text: str = Field(description="What the input file would hold")
    options: dict[Name, str | float | int | bool] = Field(
        {}, description="The problem's options. One that takes a file takes that file's text"
    )
    time_limit: float | None = Field(
        None,
        ge=0,
        le=MAX_SECONDS,
        description="For each instance, or for each wave or step; by default, as in `solve`",
    )
    step_ms: float | None = Field(
        None, ge=0, le=1000 * MAX_SECONDS, description="The time limit of a step, in milliseconds"
    )
    rule: Name | None = None
    seed: int = Field(0, ge=0, le=2**53)


class Solved(Message):
    """The result of one instance, with the keys of `stowline solve --json`."""

    instance: str
    cost: int | float | None
    feasible: bool
    seconds: float
    method: str
    solution: list[Any] | dict[str, Any] | None
    optimal: bool
    reason: str
    details: dict[str, Any]


class SolveAnswer(Message):
    """The results of a request's instances, in order."""

    results: list[Solved]
    notes: list[str] = Field(description="Such as columns that were ignored")


class WaveRequest(Message):
    """The orders that are open now, and the site that they leave from."""

    orders: Rows = Field(description="As in a table of stops")
    now: Moment
    depots: Rows = Field([], description="Further rows of that table")
    fleet: Rows | None = Field(None, description="As in a table of vehicles")
    waves: list[Moment] | None = Field(
        None, max_length=100, description="The departures; by default, the policy's own"
    )
    away: dict[Number, Moment] = Field({}, description="When vehicles that have left are back")
    options: dict[Name, str | float | int | bool] = Field(
        {}, description="Those of a table of orders. One that takes a file takes that file's text"
    )
    time_limit: float = Field(1.0, ge=0, le=MAX_SECONDS)
    iterations: int | None = Field(None, ge=1, le=10**9, description="The time limit holds too")
    rule: Name | None = None
    seed: int = Field(0, ge=0, le=2**53)


Work = SolveRequest | WaveRequest  # Worker processes answer these.


class Stack(Message):
    """A stack's place in the yard."""

    block: Name
    bay: Number
    row: Number


class Box(Message):
    """A container, with what is known of its departure."""

    id: Name
    length_ft: int | Name = Field(40, description="Feet, or an ISO 6346 size-type code")
    cargo: Name = "dry"
    weight_kg: float | None = None
    outbound_mode: Name = "unknown"
    outbound_visit: Name = ""
    discharge_port: Name = ""
    planned_departure: Time | None = None
    appointment: Time | None = None
    imo_class: Name = Field("", description="Of dangerous goods, such as 3 or 5.1")
    line: Name = ""
    inbound_visit: Name = Field("", description="The call that the container came on")
    features: dict[Name, str | bool | int | float | None] = Field(
        {}, max_length=100, description="Values of the columns that the policy was trained with"
    )


class Stacked(Box, Stack):
    """A container that stands in the yard, and its slot."""

    tier: Number
    arrival: Time | None = None


class SlotRequest(Message):
    """A snapshot of a yard, and a container that needs a slot in it."""

    layout: dict[str, Any] = Field(description="As in a layout file")
    time: Time
    timezone: Name | None = Field(None, description="Of times without an offset")
    stock: list[Stacked] = Field(max_length=MAX_CONTAINERS)
    container: Box | Name = Field(description="An arrival, or the id of a container in the way")
    candidates: list[Stack] | None = Field(None, max_length=1000)
    top: int = Field(5, ge=1, le=100)


# The live yard sends it too. Both pydantic and msgspec can send and describe a dataclass.
@dataclass(slots=True)
class Ranked:
    """A legal slot, with the policy's preference and its reasons."""

    block: str
    bay: int
    row: int
    tier: int
    preference: float
    chance_of_blocking: float
    reasons: list[str]


class SlotAnswer(Message):
    """The best slots for the container."""

    slots: list[Ranked] = Field(description="Best first; empty if none is legal")


class Status(Message):
    """The answer to a probe that passes."""

    status: Literal["ok"] = "ok"


class Refusal(Message):
    """The reason why a request was not answered."""

    detail: str


# Routes that take a body list these statuses in their OpenAPI description.
REFUSALS: dict[int | str, Any] = {
    status: {"model": Refusal} for status in (400, 401, 413, 422, 503)
}
