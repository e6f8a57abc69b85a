"""Customers to serve from one depot, and the settings of their generator and environment."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from stowline.core.errors import InputError
from stowline.core.settings import Share
from stowline.routing.cities import MAX_VALUE, Cities, Id
from stowline.routing.vehicles.model import (
    TOLERANCE,
    Client,
    Depot,
    RoutingModel,
    TimeWindows,
    VehicleType,
    format_time,
)
from stowline.solving.local_search import SearchSettings

MAX_CUSTOMERS = 30_000

RuleName = Literal[
    "savings", "savings-0.6", "savings-1.4", "savings-1.8", "sweep", "nearest", "regret"
]
Size = Annotated[int, Meta(ge=1, le=MAX_CUSTOMERS)]


class VrpSettings(SearchSettings, frozen=True):
    """The settings of the instance generator, and of the single pass."""

    customers: Size = 100
    most_customers: Size | None = None  # With it, sizes range from `customers` up to this.
    window_share: Share = 0.25  # This share of the instances has time windows.
    heuristics: tuple[RuleName, ...] = ()  # These are the actions. By default, all rules are.
    rounds: Annotated[int, Meta(ge=1, le=100)] = 8  # A pass has at most this many decisions.


@dataclass(frozen=True, eq=False)
class Customers:
    """An instance of vehicle routing.

    The first of `places` is the depot. `demand`, `opens`, `closes` and `service` each take one
    number for all places, or one for each.

    A trip takes `durations[i, j]`, or else `pace` times its distance. Service must begin within
    the place's window. `shift` limits a route's duration, and an open route ends at its last stop.
    """

    places: Cities
    demand: Any = field(default=0.0, repr=False)
    capacity: float = math.inf
    vehicles: int | None = None
    opens: Any = field(default=0.0, repr=False)
    closes: Any = field(default=math.inf, repr=False)
    service: Any = field(default=0.0, repr=False)
    durations: Any = field(default=None, repr=False)
    pace: float = 1.0
    shift: float = math.inf
    is_open: bool = False
    time_unit: str = "the file's own"
    clock: bool = False  # Times are minutes from midnight.
    on_globe: bool = False  # The points are latitudes and longitudes, even beside a matrix.
    plan: Sequence[Sequence[Id]] = field(default=(), repr=False)  # These are the user's own routes.

    def __post_init__(self) -> None:
        if self.size > MAX_CUSTOMERS + 1:
            raise InputError(f"an instance is limited to {MAX_CUSTOMERS:,} customers")
        # The class is frozen, so its fields are normalised through `object`.
        for key in ("demand", "opens", "closes", "service"):
            object.__setattr__(self, key, self._for_each_place(key))
        object.__setattr__(self, "on_globe", self.on_globe or self.places.metric == "great-circle")
        if self.durations is not None:
            object.__setattr__(self, "durations", Cities(matrix=self.durations).data)
        self._check_fleet()
        self._check_places()

    def _for_each_place(self, key: str) -> np.ndarray:
        """Return a field as an array with a usable number for each place."""
        try:
            values = np.broadcast_to(np.asarray(getattr(self, key), float), self.size).copy()
        except (TypeError, ValueError):
            raise InputError(f"{key} needs a number for each of the {self.size} places") from None
        largest = math.inf if key == "closes" else MAX_VALUE
        is_usable = (values >= 0) & (values <= largest)
        if not is_usable.all():
            place = int(is_usable.argmin())
            raise Fault(self, place, f"has {values[place]:g} for {key}, which cannot be")
        return values

    def _check_fleet(self) -> None:
        if self.durations is not None and len(self.durations) != self.size:
            raise InputError(f"the durations are for {len(self.durations)} places, not {self.size}")
        if not (self.capacity > 0 and self.shift > 0 and 0 < self.pace < math.inf):
            raise InputError("the capacity, the shift and the speed must be above 0")
        if self.vehicles is not None and self.vehicles < 1:
            raise InputError("there must be at least one vehicle")

    def _check_places(self) -> None:
        if self.demand[0]:
            raise Fault(self, 0, f"has a demand of {self.demand[0]:g}; name another with --depot")
        is_too_large = self.demand > self.capacity * (1 + TOLERANCE)
        if is_too_large.any():
            place = int(is_too_large.argmax())
            cause = (
                f"has a demand of {self.demand[place]:g}, over the capacity of {self.capacity:g}"
            )
            raise Fault(self, place, cause)
        is_reversed = self.closes < self.opens
        if is_reversed.any():
            advice = "; write a time after midnight as in 26:00" if self.clock else ""
            cause = f"has a window that closes before it opens{advice}"
            raise Fault(self, int(is_reversed.argmax()), cause)

    @property
    def name(self) -> str:
        """The name under which results report the instance."""
        return self.places.name

    @property
    def size(self) -> int:
        """The number of places, the depot included."""
        return self.places.size

    @property
    def shape(self) -> int:
        """The same value for all instances, since any of them can share an environment."""
        return 0

    @property
    def is_timed(self) -> bool:
        """Whether time limits anything."""
        return bool(min(self.closes.min(), self.shift) < math.inf)

    @property
    def lacks_roads(self) -> bool:
        """Whether the distances or the durations have no road between some places."""
        matrices = (self.places.matrix, self.durations)
        return any(matrix is not None and np.isinf(matrix).any() for matrix in matrices)

    @cached_property
    def model(self) -> RoutingModel:
        """The same instance as a `RoutingModel`, with one depot and one type of vehicle."""
        depot, *ids = self.places.ids
        opens, *earlies = self.opens.tolist()
        closes, *lates = self.closes.tolist()
        windows: list[TimeWindows] = [()] * len(ids)
        if any(earlies) or min(lates, default=math.inf) < math.inf:
            windows = [(window,) for window in zip(earlies, lates, strict=True)]
        rows = zip(ids, self.service[1:].tolist(), windows, self.demand[1:].tolist(), strict=True)
        vehicle_type = VehicleType(
            num_available=self.vehicles or None,
            capacity=float(self.capacity),
            start_depot=depot,
            end_depot=None if self.is_open else depot,
            shift_duration=float(self.shift),
            pace=float(self.pace),
        )
        return RoutingModel(
            self.places,
            [Depot(depot, depot, opens, closes)],
            [vehicle_type],
            [Client(name, name, time, window, delivery=load) for name, time, window, load in rows],
            durations=self.durations,
            plan=self.plan,
            time_unit=self.time_unit,
            clock=self.clock,
            on_globe=self.on_globe,
            validate=False,
        )

    def format_time(self, value: float) -> str | float:
        """Return a moment as the user wrote times: on the clock, or as a plain number."""
        return format_time(value, self.clock)

    def fingerprint(self) -> bytes:
        """Return bytes that tell this instance from others."""
        return self.places.fingerprint() + np.sort(self.demand).tobytes()


class Fault(InputError):
    """Something impossible about one place. A reader adds the line that it stands on."""

    def __init__(self, customers: Customers, place: int, cause: str):
        role = "the depot" if place == 0 else "customer"
        super().__init__(f"{role} {customers.places.ids[place]} {cause}")
        self.place = place
