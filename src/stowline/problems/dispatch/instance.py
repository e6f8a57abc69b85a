"""A day of orders that arrive over time, and the settings of its generator and environment."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from stowline.core.env import EnvSettings
from stowline.core.errors import InputError
from stowline.core.settings import Settings
from stowline.problems.dispatch.travel import travel_times
from stowline.routing.vehicles.model import RoutingModel

MAX_ORDERS = 5000
MAX_WAVES = 100


class SampleDay(Settings, frozen=True):
    """The orders of an earlier day. Each tuple is empty, or has an entry for each order."""

    name: str
    locations: tuple[str, ...]  # They are the ids of a matrix.
    points: tuple[tuple[float, ...], ...]
    known: tuple[float, ...]
    opens: tuple[float, ...]
    closes: tuple[float, ...]
    service: tuple[float, ...]
    demand: tuple[float, ...]

    def __post_init__(self) -> None:
        columns = (self.known, self.opens, self.closes, self.service, self.demand)
        places = [column for column in (self.locations, self.points) if column] or [()]
        if len({len(column) for column in (*columns, *places)}) > 1:
            raise ValueError("the columns of a sample day differ in length")


class Pattern(Settings, frozen=True):
    """What a policy remembers of a user's days: the last few, their waves and their region."""

    days: Annotated[tuple[SampleDay, ...], Meta(min_length=1)]
    cutoffs: tuple[float, ...]
    departures: tuple[float, ...]
    first_day: str  # It names the first of all the days that the policy has seen.
    on_globe: bool
    depots: tuple[str, ...]  # They are the ids of a matrix.
    depot_points: tuple[tuple[float, ...], ...]

    @property
    def waves(self) -> list["Wave"]:
        """The waves of the days, numbered from 1."""
        times = zip(self.cutoffs, self.departures, strict=False)
        return [Wave(number, *own) for number, own in enumerate(times, 1)]


class DispatchSettings(EnvSettings, frozen=True):
    """The settings of the generator, and of the search that routes each wave."""

    # Without a time limit, as in training, each wave's search makes this many iterations.
    iterations: Annotated[int, Meta(ge=1, le=10**9)] = 400
    # Training draws this many days in all from the files of the contest, or from the generator.
    days: Annotated[int, Meta(ge=1, le=10_000)] = 360
    # The generator draws this many orders an hour, and drops those that are too late to serve.
    # By default it draws 100 in most regions, and from 20 to 200 in the others.
    orders_per_hour: Annotated[int, Meta(ge=5, le=300)] | None = None
    # Training on a table of orders sets this, and later days take their forecast from it.
    pattern: Pattern | None = None


class Wave(NamedTuple):
    """One departure. The orders that are known by `cutoff` may leave from `departure` on."""

    number: int  # Solutions call the wave so.
    cutoff: float
    departure: float


class Forecast(NamedTuple):
    """The orders of some other days, which show what may still come. Each array is (orders,)."""

    day: np.ndarray  # It counts from 0.
    place: np.ndarray  # It is a position among the places of the day that is forecast.
    known: np.ndarray
    opens: np.ndarray
    closes: np.ndarray
    service: np.ndarray
    demand: np.ndarray  # It is the first kind of load.


@dataclass(frozen=True, eq=False)
class Day:
    """An instance of dispatching. A solution maps each wave's number to its routes.

    An order must leave by the last wave from which a vehicle of its own could still serve it. A
    wave's routes are a solution of the model, so route k belongs to vehicle k. Where a type has a
    limited number of vehicles, a vehicle can leave again with any wave that it is back for.

    Args:
        model: Its clients are all the day's orders, and it has no shipments.
        known: It is (orders,), and gives the time at which each became known.
        waves: They are in the order of their times.
        forecast: Without one, the policy expects more orders like those that are waiting.
        name: Results call the day so.
        redraw: If the day was drawn at random, this returns another such day for a seed.
    """

    model: RoutingModel
    known: np.ndarray = field(repr=False)
    waves: Sequence[Wave] = field(repr=False)
    forecast: Forecast | None = field(default=None, repr=False)
    name: str = "day"
    redraw: Callable[[int], "Day"] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "known", np.asarray(self.known, float))
        if self.known.shape != (self.size,) or not np.isfinite(self.known).all():
            raise InputError(f"`known` needs a finite time for each of the {self.size} orders")
        _check_waves(self.waves)
        if len(self.model.clients) > MAX_ORDERS:
            raise InputError(f"a day is limited to {MAX_ORDERS:,} orders")
        if not 1 <= len(self.waves) <= MAX_WAVES:
            raise InputError(f"a day needs from 1 to {MAX_WAVES} waves")
        if all(each.num_available == 0 for each in self.model.vehicle_types):
            raise InputError("the fleet has no vehicles")
        if self.model.shipments or self.model.locked:
            raise InputError("dispatch takes no shipments, and no done or promised stops")

    @property
    def size(self) -> int:
        """The number of orders."""
        return len(self.model.clients)

    @property
    def shape(self) -> int:
        """The same value for all days, since any of them can share an environment."""
        return 0

    @property
    def travel(self) -> np.ndarray:
        """The (places, places) travel times of the first vehicle type, which features go by."""
        return travel_times(self.model)

    def fingerprint(self) -> bytes:
        """Return bytes that tell this day from others, whatever its forecast and row order."""
        places = self.model.places
        locations = [depot.location for depot in self.model.depots]
        positions = places.positions(locations + [order.location for order in self.model.clients])
        where = (
            places.data[positions]
            if places.matrix is None
            else places.data[positions, positions[0]]
        )
        windows = [
            time for order in self.model.clients for own in order.time_windows for time in own
        ]
        columns = (where, self.known, windows)
        return b"".join(np.sort(np.asarray(own, float), axis=None).tobytes() for own in columns)


def _check_waves(waves: Sequence[Wave]) -> None:
    if len({wave.number for wave in waves}) < len(waves):
        raise InputError("each wave needs a number of its own")
    if not all(wave.cutoff <= wave.departure for wave in waves):
        raise InputError("a wave's cutoff must not be after its departure")
    for wave, following in pairwise(waves):
        if wave.cutoff > following.cutoff or wave.departure >= following.departure:
            raise InputError(f"wave {following.number} must come after wave {wave.number}")
