"""What requests and answers hold, and their limits."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

MAX_BODY = 8 * 2**20
MAX_SECONDS = 30.0  # the time limits of one request's instances together
MAX_WAITING = 16  # requests of each kind, besides those being answered
MAX_SLOTS = 250_000  # in a snapshot's layout
MAX_CONTAINERS = 50_000

Name = Annotated[str, Field(max_length=64)]
Number = Annotated[int, Field(ge=1, le=1_000_000)]
Time = Annotated[str, Field(max_length=40, description="ISO 8601", examples=["2026-03-02T10:15"])]


class Message(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class SolveRequest(Message):
    text: str = Field(description="What the input file would hold")
    options: dict[Name, str | float | int | bool] = Field(
        {}, description="The problem's options. One that takes a file takes that file's text"
    )
    time_limit: float = Field(1.0, ge=0, le=MAX_SECONDS, description="For each instance")
    rule: Name | None = None
    seed: int = Field(0, ge=0, le=2**53)


class Solved(Message):
    instance: str
    cost: int | float | None
    feasible: bool
    seconds: float
    method: str
    solution: list[Any] | None
    optimal: bool
    reason: str
    details: dict[str, Any]


class SolveAnswer(Message):
    results: list[Solved]
    notes: list[str] = Field(description="Such as columns that were ignored")


class Stack(Message):
    block: Name
    bay: Number
    row: Number


class Box(Message):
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


class Stacked(Box, Stack):
    tier: Number
    arrival: Time | None = None


class SlotRequest(Message):
    layout: dict[str, Any] = Field(description="As in a layout file")
    time: Time
    timezone: Name | None = Field(None, description="Of times without an offset")
    stock: list[Stacked] = Field(max_length=MAX_CONTAINERS)
    container: Box | Name = Field(description="An arrival, or the id of a container in the way")
    candidates: list[Stack] | None = Field(None, max_length=1000)
    top: int = Field(5, ge=1, le=100)


class Ranked(Message):
    block: str
    bay: int
    row: int
    tier: int
    preference: float
    chance_of_blocking: float
    reasons: list[str]


class SlotAnswer(Message):
    slots: list[Ranked] = Field(description="Best first; empty if none is legal")


class Status(Message):
    status: Literal["ok"] = "ok"


class Refusal(Message):
    detail: str
