"""A day of orders that arrive over time, and the settings of its generator and environment."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from stowline.core.env import EnvSettings
from stowline.core.errors import InputError
from stowline.routing.distances import full_matrix
from stowline.routing.vehicles.model import RoutingModel

MAX_ORDERS = 5000
MAX_WAVES = 100


class DispatchSettings(EnvSettings, frozen=True):
    """The settings of the generator, and of the search that routes each wave."""

    # Without a time limit, as in training, each wave's search makes this many iterations.
    iterations: Annotated[int, Meta(ge=1, le=10**9)] = 400
    # Training draws this many days in all from the files of the contest, or from the generator.
    days: Annotated[int, Meta(ge=1, le=10_000)] = 360
    # The generator draws this many orders an hour, and drops those that are too late to serve.
    # By default it draws 100 in most regions, and from 20 to 200 in the others.
    orders_per_hour: Annotated[int, Meta(ge=5, le=300)] | None = None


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
        if len(self.model.clients) > MAX_ORDERS:
            raise InputError(f"a day is limited to {MAX_ORDERS:,} orders")
        if not 1 <= len(self.waves) <= MAX_WAVES:
            raise InputError(f"a day needs from 1 to {MAX_WAVES} waves")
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

    @cached_property
    def travel(self) -> np.ndarray:
        """The (places, places) travel times of the first vehicle type, which features go by."""
        model = self.model
        vehicle = model.vehicle_types[0]
        durations = model.durations
        if vehicle.profile is not None and model.profiles[vehicle.profile].durations is not None:
            durations = model.profiles[vehicle.profile].durations
        if durations is None:
            durations = full_matrix(model.places)
        return durations if vehicle.pace == 1 else vehicle.pace * durations

    def fingerprint(self) -> bytes:
        """Return bytes that tell this day from others."""
        locations = repr([client.location for client in self.model.clients]).encode()
        return self.model.fingerprint() + locations + self.known.tobytes()
