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
from stowline.problems.yard.dwell.parameters import DwellModel, Quantiles
from stowline.problems.yard.layout import Layout, Slot

MODES = ("unknown", "vessel", "train", "truck")
UNKNOWN = MODES.index("unknown")
VESSEL = MODES.index("vessel")
TRAIN = MODES.index("train")
TRUCK = MODES.index("truck")

RuleName = Literal["random", "lowest", "category", "minmax", "reshuffles", "risk"]
Level = Annotated[float, Meta(ge=-1000, le=1000)]


class Visits(NamedTuple):
    """The stays of containers, as columns in file order. Times are seconds since 1970."""

    container: np.ndarray
    arrival: np.ndarray
    departure: np.ndarray  # It is infinite while the container is still there.
    length_ft: np.ndarray
    cargo: np.ndarray
    weight_kg: np.ndarray  # NaN, like an empty text, means unknown.
    mode: np.ndarray  # It is an index into MODES.
    call: np.ndarray  # It names the call of the vessel or train that the container leaves on.
    port: np.ndarray
    planned: np.ndarray  # It is the planned departure, as it was known on arrival.
    stack: np.ndarray  # The starting stock stands in these stacks. The others have -1.
    tier: np.ndarray  # It is 0 for stock whose slot is not known, and -1 for arrivals.
    imo_class: np.ndarray  # It is empty for goods that are not dangerous.
    line: np.ndarray  # It names the shipping line.
    inbound_call: np.ndarray  # It names the call of the vessel or train that the container came on.
    # (visits, columns): the texts of `Log.feature_names`. As objects, equal texts share memory.
    features: np.ndarray

    def where(self, keep: np.ndarray) -> "Visits":
        """Return the visits that a mask or indices select."""
        return Visits(*(column[keep] for column in self))


class Revisions(NamedTuple):
    """News about when a visit will end, in the order in which it became known."""

    visit: np.ndarray = np.zeros(0, int)
    known: np.ndarray = np.zeros(0)
    planned: np.ndarray = np.zeros(0)  # NaN withdraws the plan.
    call: np.ndarray = np.zeros(0, str)
    is_appointment: np.ndarray = np.zeros(0, bool)

    def where(self, keep: np.ndarray) -> "Revisions":
        """Return the revisions that a mask or indices select."""
        return Revisions(*(column[keep] for column in self))


class Move(NamedTuple):
    """A row of a move log."""

    time: float
    visit: int
    kind: str  # It is place, relocate, housekeeping or retrieve.
    slot: Slot | None


@dataclass(frozen=True, eq=False)
class Log:
    """A terminal's history: its layout, the visits of its containers, and news about them."""

    layout: Layout = field(repr=False)
    visits: Visits = field(repr=False)
    revisions: Revisions = field(default=Revisions(), repr=False)
    name: str = "log"
    zone: tzinfo | None = None
    moves: tuple[Move, ...] = field(default=(), repr=False)  # A move log says what was done.
    warm_up_days: float | None = None
    notes: tuple[str, ...] = ()  # They tell the report what the reader assumed or left out.
    # For a verdict: the risk rule decides before `take_over`, so that all methods share a stock.
    take_over: float = -math.inf
    scored_from: float = -math.inf
    clairvoyant: bool = False  # Every plan is exact. Only replays with hindsight use this.
    feature_names: tuple[str, ...] = ()  # They name the columns of `visits.features`.
    known_on_arrival: tuple[str, ...] = ()  # The user vouches for these features.
    is_read: bool = False  # It comes from a user's tables, and not from the simulator.
    is_for_training: bool = False  # No visit's forecast may then have been fitted to that visit.
    # A slice holds one in `scale` of a terminal's visits, and has the forecasts of the whole.
    scale: float = 1.0
    departure_parameters: "DepartureParameters | None" = field(default=None, repr=False)

    @property
    def size(self) -> int:
        """The number of visits."""
        return len(self.visits.arrival)

    @property
    def shape(self) -> Layout:
        """The layout, since logs of one yard can be replayed in one batch."""
        return self.layout

    @property
    def start(self) -> float:
        """The time of the first arrival."""
        return float(self.visits.arrival.min())

    @property
    def departures(self) -> np.ndarray:
        """The times of the departures that have happened, in order."""
        return np.sort(self.visits.departure[np.isfinite(self.visits.departure)])

    def fingerprint(self) -> bytes:
        """Return bytes that are equal for the same log under any name and in any row order."""
        visits = self.visits
        news = self.revisions
        numbers = (visits.arrival, visits.departure, visits.planned, visits.stack, news.known)
        return self.layout.fingerprint() + b"".join(np.sort(column).tobytes() for column in numbers)

    def only(self, keep: np.ndarray) -> "Log":
        """Return the log with only the visits for which `keep` is true."""
        news = self.revisions.where(keep[self.revisions.visit])
        news = news._replace(visit=(np.cumsum(keep) - 1)[news.visit])
        return replace(self, visits=self.visits.where(keep), revisions=news, moves=())

    def until(self, time: float) -> "Log":
        """Return the log as it would have been exported at `time`."""
        past = self.only((self.visits.arrival <= time) | (self.visits.stack >= 0))
        departure = np.where(past.visits.departure <= time, past.visits.departure, np.inf)
        news = past.revisions.where(past.revisions.known <= time)
        return replace(past, visits=past.visits._replace(departure=departure), revisions=news)


class CallTiming(Settings, frozen=True):
    """When the calls of one mode load. See `call_timing`."""

    # The logarithm of a call's time left is the mean of these over its containers, by their class
    # of age, plus `by_count` times the logarithm of their number. Without them it is not inferred.
    by_age: Annotated[tuple[Level, ...], Meta(max_length=9)] = ()
    by_count: Level = 0.0
    spread: Annotated[float, Meta(ge=0.01, le=10)] = 0.35  # It is that logarithm's deviation.
    hours_by_port: Level = 0.0  # The last port loads this much later than the first.
    hours_by_weight: Level = 0.0  # Each weight class loads this much later than the one below.


class TruckTiming(Settings, frozen=True):
    """What the containers that leave by truck share. See `trucks`."""

    # This is the intensity of collections in each of the week's 168 hours, from Monday. With it,
    # the dwell of trucks is counted on the gate's clock.
    gate: tuple[Annotated[float, Meta(gt=0, le=1000)], ...] = ()
    # The usual pace of an inbound call counts as this many collections.
    prior_count: Annotated[float, Meta(gt=0, le=1000)] = 1.0
    shift_hours: Weight = (
        0.0  # A pace that is e times the usual brings departures this far forward.
    )


class DepartureParameters(Settings, frozen=True):
    """What a log says about departures. Whatever is missing comes from built-in priors."""

    # These are the hours from arrival to departure, by "mode/cargo".
    dwell: dict[str, Quantiles] = msgspec.field(default_factory=dict)
    # These are the hours from the plan to the departure, by mode and for "appointment".
    delay: dict[str, Quantiles] = msgspec.field(default_factory=dict)
    # This says how late in a call each port is loaded, from 0 to 1.
    ports: dict[str, float] = msgspec.field(default_factory=dict)
    # By mode, these are the chances of leaving first with the earlier port, the heavier weight
    # class and the earlier arrival.
    order: dict[str, tuple[Share, Share, Share]] = msgspec.field(default_factory=dict)
    # By mode, this is the chance that two containers of one call leave at one recorded instant.
    ties: dict[str, Share] = msgspec.field(default_factory=dict)
    # This refines `dwell` by what else is known of a container on its arrival.
    by_attributes: DwellModel = DwellModel()
    calls: dict[str, CallTiming] = msgspec.field(default_factory=dict)  # They go by mode.
    trucks: TruckTiming = TruckTiming()


class RiskWeights(Settings, frozen=True):
    """What the risk rule adds to the chance of blocking. The defaults suit the simulator."""

    waste: Weight = 0.4  # It multiplies the slack where the stack outlasts the container.
    haste: Weight = 0.2  # It multiplies minus the slack where the container outlasts the stack.
    height: Annotated[float, Meta(ge=-10, le=10)] = -0.15  # It multiplies the stack's fullness.
    room: Weight = 1.0  # It is divided by the number of free slots in the bay.
    split: Weight = 0.3  # It is added for starting a 20 ft stack on a free pair of bays.


class TrainingLog(Settings, frozen=True):
    """Where training on a log stopped, and hashes by which to know the log in a longer export."""

    until: float
    marks: tuple[str, ...]


class YardSettings(EnvSettings, frozen=True):
    """The settings of the simulator and of training, and what has been fitted to a user's log."""

    slots: Annotated[int, Meta(ge=300, le=500_000)] = 1200
    weeks: Annotated[float, Meta(ge=1, le=520)] = 8.0
    terminal: Literal["mixed", "gateway", "imports", "hub"] = "mixed"
    # Without an occupancy, each kind of terminal has its own.
    occupancy: Annotated[float, Meta(ge=0.05, le=0.9)] | None = None
    information: Literal["good", "poor", "none"] = "good"
    appointments: Share = 0.5  # This share of trucks books, where information is good.
    paired_bays: bool = False  # If it is true, blocks take both lengths and `slots` counts TEU.

    # Training never sees this last share of a log's retrievals.
    verdict_share: Annotated[float, Meta(ge=0, le=0.9)] = 0.25
    weight_classes_kg: tuple[Weight, ...] = (10_000, 20_000)
    # If it is false, forecasts of dwell go by mode and cargo alone, unless features are named.
    dwell_by_attributes: bool = True
    # Training takes these two from the options of the same names, and the policy remembers them.
    features: tuple[str, ...] = ()
    known_on_arrival: tuple[str, ...] = ()

    # A decision scores a sample of about this many legal stacks. With 0, it scores them all.
    scored_stacks: Annotated[int, Meta(ge=0)] = 64
    candidates: Literal[12, 16] = 16  # The built-in rules put this many forward for the policy.
    # PPO trains on slices of each zone with about these numbers of stacks, or else on whole logs.
    slice_stacks: tuple[Annotated[int, Meta(ge=12)], ...] = (48, 72, 108)

    # If it is false, each container is forecast without regard to the others or to the gate.
    shared_forecasts: bool = True
    # Without these parameters, a replay fits its own to its past as it goes.
    departure_parameters: DepartureParameters | None = msgspec.field(default=None, name="beliefs")
    risk: RiskWeights = RiskWeights()  # The policy reads the risk rule's scores with these weights.
    # Where the risk rule itself decides, as a baseline or in a warm-up, it has these instead.
    tuned_risk: RiskWeights | None = None
    # If the layout allows housekeeping, None means "saving" for a policy and "due" for a rule.
    housekeeping: Literal["saving", "due", "off"] | None = None
    seen: tuple[TrainingLog, ...] = ()
    rule: RuleName | None = None  # This rule makes every decision, so that no agent is asked.

    @property
    def max_scored(self) -> int:
        """The size of a decision's sample of stacks, or 0 for all, which a user's rule needs."""
        return 0 if self.own else self.scored_stacks
