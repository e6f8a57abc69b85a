"""A terminal's log, and the settings of the simulator and the environment."""

import math
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from typing import Annotated, Literal, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta

from stowline.core.env import EnvSettings
from stowline.core.settings import Settings, Share, Weight
from stowline.problems.yard.layout import Layout, Slot

MODES = ("unknown", "vessel", "train", "truck")
UNKNOWN, VESSEL, TRAIN, TRUCK = range(len(MODES))

RuleName = Literal["random", "lowest", "category", "minmax", "reshuffles", "risk"]
Quantiles = Annotated[tuple[float, ...], Meta(min_length=2)]


class Visits(NamedTuple):
    """An entry for each stay of a container, in file order. Times are seconds since 1970."""

    container: np.ndarray
    arrival: np.ndarray
    departure: np.ndarray  # infinite while it is still there
    length_ft: np.ndarray
    cargo: np.ndarray
    weight_kg: np.ndarray  # NaN, like an empty text, is unknown
    mode: np.ndarray
    call: np.ndarray
    port: np.ndarray
    planned: np.ndarray  # as known on arrival
    stack: np.ndarray  # where the starting stock stands; -1 for the others
    tier: np.ndarray  # 0 for starting stock whose slot is not known; -1 for the others
    imo_class: np.ndarray  # as `imo.imo_class` spells it; empty for goods that are not dangerous

    def where(self, keep: np.ndarray) -> "Visits":
        return Visits(*(column[keep] for column in self))


class Revisions(NamedTuple):
    """News about when a visit will end, in the order in which it became known."""

    visit: np.ndarray = np.zeros(0, int)
    known: np.ndarray = np.zeros(0)
    planned: np.ndarray = np.zeros(0)  # NaN withdraws the plan
    call: np.ndarray = np.zeros(0, str)
    is_appointment: np.ndarray = np.zeros(0, bool)

    def where(self, keep: np.ndarray) -> "Revisions":
        return Revisions(*(column[keep] for column in self))


class Move(NamedTuple):
    """A row of a move log."""

    time: float
    visit: int
    kind: str  # place, relocate, housekeeping or retrieve
    slot: Slot | None


@dataclass(frozen=True, eq=False)
class Log:
    layout: Layout = field(repr=False)
    visits: Visits = field(repr=False)
    revisions: Revisions = field(default=Revisions(), repr=False)
    name: str = "log"
    zone: tzinfo | None = None
    moves: tuple[Move, ...] = field(default=(), repr=False)  # what was really done, if known
    warm_up_days: float | None = None
    notes: tuple[str, ...] = ()  # what the reader assumed or left out, for the report
    # For a verdict: the risk rule decides before `take_over`, so that all methods share a stock.
    take_over: float = -math.inf
    scored_from: float = -math.inf
    clairvoyant: bool = False  # every plan is exact; only for the hindsight bound

    @property
    def size(self) -> int:
        return len(self.visits.arrival)

    @property
    def shape(self) -> Layout:
        return self.layout

    @property
    def start(self) -> float:
        return float(self.visits.arrival.min())

    @property
    def departures(self) -> np.ndarray:
        """Those that have happened, in order."""
        return np.sort(self.visits.departure[np.isfinite(self.visits.departure)])

    def fingerprint(self) -> bytes:
        visits, news = self.visits, self.revisions
        numbers = (visits.arrival, visits.departure, visits.planned, visits.stack, news.known)
        return self.layout.fingerprint() + b"".join(np.sort(it).tobytes() for it in numbers)

    def only(self, keep: np.ndarray) -> "Log":
        """The visits for which `keep` is true."""
        news = self.revisions.where(keep[self.revisions.visit])
        news = news._replace(visit=(np.cumsum(keep) - 1)[news.visit])
        return replace(self, visits=self.visits.where(keep), revisions=news, moves=())

    def until(self, time: float) -> "Log":
        """The log as it would have been exported at `time`."""
        past = self.only((self.visits.arrival <= time) | (self.visits.stack >= 0))
        departure = np.where(past.visits.departure <= time, past.visits.departure, np.inf)
        news = past.revisions.where(past.revisions.known <= time)
        return replace(past, visits=past.visits._replace(departure=departure), revisions=news)


class Beliefs(Settings, frozen=True):
    """What a log says about departures. Whatever is missing comes from built-in priors."""

    dwell: dict[str, Quantiles] = msgspec.field(
        default_factory=dict
    )  # hours from arrival, by "mode/cargo"
    delay: dict[str, Quantiles] = msgspec.field(
        default_factory=dict
    )  # hours after the plan, by mode, and for "appointment"
    ports: dict[str, float] = msgspec.field(
        default_factory=dict
    )  # how late in a call each port is loaded, from 0 to 1
    # By mode, the chance of leaving first for the earlier port, heavier class and earlier arrival.
    order: dict[str, tuple[Share, Share, Share]] = msgspec.field(default_factory=dict)
    # By mode, the chance that two containers of one call leave at the same recorded instant.
    ties: dict[str, Share] = msgspec.field(default_factory=dict)


class RiskWeights(Settings, frozen=True):
    """What the risk rule adds to the chance of blocking. The defaults suit the simulator."""

    waste: Weight = 0.4  # a log-unit by which the stack outlasts the container
    haste: Weight = 0.2  # a log-unit by which the container outlasts the stack
    height: Annotated[float, Meta(ge=-10, le=10)] = -0.15  # a full stack's worth of height
    room: Weight = 1.0  # using up the bay's free slots
    split: Weight = 0.3  # starting a 20 ft stack on a free pair of bays


class Seen(Settings, frozen=True):
    """A training log: where training stopped, and marks to know it by in a longer export."""

    until: float
    marks: tuple[str, ...]


class YardSettings(EnvSettings, frozen=True):
    # The simulator.
    slots: Annotated[int, Meta(ge=300, le=500_000)] = 1200
    weeks: Annotated[float, Meta(ge=1, le=520)] = 8.0
    occupancy: Annotated[float, Meta(ge=0.05, le=0.9)] = 0.6
    information: Literal["good", "poor", "none"] = "good"
    appointments: Share = 0.5  # of trucks, where information is good
    paired_bays: bool = False  # blocks take both lengths, and `slots` counts TEU
    # Training on a log.
    verdict_share: Annotated[float, Meta(ge=0, le=0.9)] = 0.25  # of its retrievals, the last ones
    weight_classes_kg: tuple[Weight, ...] = (10_000, 20_000)
    # Fitted to that log. Without beliefs, a replay fits its own to its past as it goes.
    beliefs: Beliefs | None = None
    risk: RiskWeights = RiskWeights()
    seen: tuple[Seen, ...] = ()
    rule: RuleName | None = None  # makes every decision, so that no agent is asked
