"""What a live yard knows of a container. Times are seconds since 1970, and None is unknown.

A persistent yard stores these as JSON, so a change to their fields is a change of its format.
"""

from typing import Any

import msgspec

from stowline.problems.yard.ground import Box
from stowline.problems.yard.instance import UNKNOWN
from stowline.problems.yard.kernels.records import NONE


class Facts(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """What was known of a container on its arrival, under the names that `Visits` has."""

    length_ft: int
    cargo: str
    weight_kg: float | None = None
    mode: int = UNKNOWN
    call: str = ""
    port: str = ""
    planned: float | None = None
    appointment: float | None = None
    imo_class: str = ""
    line: str = ""
    inbound_call: str = ""
    features: dict[str, Any] = {}


class Plan(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """When and on which call a container is meant to leave."""

    planned: float | None = None
    call: str = ""
    is_appointment: bool = False


class News(msgspec.Struct, frozen=True):
    """A plan, and when it became known. A call of None leaves the container on its own call."""

    known: float
    planned: float | None
    call: str | None = None
    is_appointment: bool = False

    def plan_after(self, plan: Plan) -> Plan:
        """Return the plan that takes the place of this one."""
        call = plan.call if self.call is None else self.call
        return Plan(self.planned, call, self.is_appointment)


class Stay(msgspec.Struct, omit_defaults=True, gc=False):
    """A container in the yard. A member of a pool may have taken over all but its id and weight."""

    container: str
    facts: Facts
    arrival: float
    weight_kg: float | None
    plan: Plan = Plan()
    call_number: int = NONE
    inbound_number: int = NONE
    pool: str | None = None  # The members of a pool have the same text.
    visit: int = 0  # It numbers the stay in a persistent yard's history.
    blocking_chance: float | None = None  # It was judged when the container was stacked.

    @property
    def box(self) -> Box:
        """The container as the layout's rules see it."""
        facts = self.facts
        weight_kg = nan_if_none(self.weight_kg)
        return Box(self.container, facts.length_ft, facts.cargo, weight_kg, facts.imo_class)


def nan_if_none(value: float | None) -> float:
    """Return a number as arrays hold it."""
    return float("nan") if value is None else value
