"""Customers to serve from one depot, and the settings of their generator and environment."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from stowline.core.errors import InputError
from stowline.core.settings import Share
from stowline.routing.cities import MAX_VALUE, Cities, Id
from stowline.solving.local_search import SearchSettings

MAX_CUSTOMERS = 30_000
TOLERANCE = 1e-9  # relative, on loads and times: three demands of 0.1 fit a capacity of 0.3

RuleName = Literal[
    "savings", "savings-0.6", "savings-1.4", "savings-1.8", "sweep", "nearest", "regret"
]
Size = Annotated[int, Meta(ge=1, le=MAX_CUSTOMERS)]


class VrpSettings(SearchSettings, frozen=True):
    customers: Size = 100
    most_customers: Size | None = None  # with it, sizes range up to this
    window_share: Share = 0.25  # of the instances
    heuristics: tuple[RuleName, ...] = ()  # the actions; by default all
    rounds: Annotated[int, Meta(ge=1, le=100)] = 8  # decisions in a pass, at the most


@dataclass(frozen=True, eq=False)
class Customers:
    """The first of `places` is the depot, and every array has an entry for each place.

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
    clock: bool = False  # times are minutes, from midnight
    on_globe: bool = False  # the points are latitudes and longitudes, even beside a matrix
    plan: Sequence[Sequence[Id]] = field(default=(), repr=False)  # the user's own routes

    def __post_init__(self) -> None:
        count = self.places.size
        if count > MAX_CUSTOMERS + 1:
            raise InputError(f"an instance is limited to {MAX_CUSTOMERS:,} customers")
        for key in ("demand", "opens", "closes", "service"):
            try:
                values = np.broadcast_to(np.asarray(getattr(self, key), float), count).copy()
            except (TypeError, ValueError):
                raise InputError(f"{key} needs a number for each of the {count} places") from None
            usable = (values >= 0) & ((values <= MAX_VALUE) | (key == "closes"))
            for at in np.flatnonzero(~usable)[:1].tolist():
                raise Fault(self, at, f"has {values[at]:g} for {key}, which cannot be")
            object.__setattr__(self, key, values)
        object.__setattr__(self, "on_globe", self.on_globe or self.places.metric == "great-circle")
        if self.durations is not None:
            object.__setattr__(self, "durations", Cities(matrix=self.durations).data)
            if len(self.durations) != count:
                raise InputError(f"the durations are for {len(self.durations)} places, not {count}")
        if not (self.capacity > 0 and self.shift > 0 and 0 < self.pace < math.inf):
            raise InputError("the capacity, the shift and the speed must be above 0")
        if self.vehicles is not None and self.vehicles < 1:
            raise InputError("there must be at least one vehicle")
        if self.demand[0]:
            raise Fault(self, 0, f"has a demand of {self.demand[0]:g}; name another with --depot")
        for at in np.flatnonzero(self.demand > self.capacity * (1 + TOLERANCE))[:1].tolist():
            cause = f"has a demand of {self.demand[at]:g}, over the capacity of {self.capacity:g}"
            raise Fault(self, at, cause)
        for at in np.flatnonzero(self.closes < self.opens)[:1].tolist():
            late = "; write a time after midnight as in 26:00" * self.clock
            raise Fault(self, at, f"has a window that closes before it opens{late}")

    @property
    def name(self) -> str:
        return self.places.name

    @property
    def size(self) -> int:
        return self.places.size

    @property
    def shape(self) -> int:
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

    def time(self, value: float) -> str | float:
        """As the user wrote times."""
        if not self.clock:
            return round(value, 6)
        minutes, seconds = divmod(round(60 * value), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"

    def fingerprint(self) -> bytes:
        return self.places.fingerprint() + np.sort(self.demand).tobytes()


class Fault(InputError):
    """Something impossible about one place. A reader adds the line that it stands on."""

    def __init__(self, customers: Customers, at: int, cause: str):
        super().__init__(f"{'customer' if at else 'the depot'} {customers.places.ids[at]} {cause}")
        self.at = at
