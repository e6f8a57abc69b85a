"""What happens on a route, step by step. The checker works it out, and the writers show it."""

from typing import Literal, NamedTuple

from stowline.routing.cities import Id
from stowline.routing.vehicles.model import VehicleType

StepKind = Literal["start", "client", "pickup", "delivery", "reload", "break", "end"]


class Step(NamedTuple):
    """One step of a route. Work begins at `arrival + waiting`, with the setup."""

    kind: StepKind
    id: Id | None  # It names a stop, a depot or a break. A start or end without a depot has None.
    location: Id | None  # It is an id of the model's places. A break has None.
    arrival: float
    waiting: float
    setup: float
    service: float
    load: tuple[float, ...]  # It is on board after the step.
    distance: float  # This and the next are totals from the start of the route up to the arrival.
    travel_duration: float


class Timetable(NamedTuple):
    """A route that is used. Its steps begin with a start and finish with an end."""

    vehicle: int  # It counts from 0, and is the route's index in the solution.
    vehicle_type: VehicleType
    steps: list[Step]
    cost: float
