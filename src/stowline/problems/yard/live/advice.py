"""What a live yard is told, and what it answers."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from stowline.problems.yard.kernels.outlook import SAFE_CHANCE
from stowline.problems.yard.layout import Slot

Time = datetime | str
Place = Slot | tuple[str, int | str, int | str]  # A container goes on top, whatever the tier.


@dataclass(frozen=True)
class Container:
    """What is known of a container on its arrival. `length_ft` may be an ISO 6346 code."""

    id: str
    length_ft: int | str = 40
    cargo: str = "dry"
    weight_kg: float | None = None
    outbound_mode: str = "unknown"
    outbound_visit: str = ""
    discharge_port: str = ""
    planned_departure: Time | None = None
    appointment: Time | None = None  # Its truck's appointment takes the place of the plan.
    imo_class: str = ""  # Dangerous goods have a class such as "3" or "5.1".
    line: str = ""
    inbound_visit: str = ""  # It names the call of the vessel or train that the container came on.
    # These are the values of the columns that the policy was trained with, by their names.
    features: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        # A row of a data frame or a database says "unknown" with None, NaN or NaT.
        values = vars(self)
        for name, default in _DEFAULTS:
            if (value := values[name]) is None or value != value:
                values[name] = {} if name == "features" else default


_DEFAULTS = [(attribute.name, attribute.default) for attribute in fields(Container)[1:]]


@dataclass(frozen=True)
class Advice:
    """A legal slot for a container, and what the policy thinks of it."""

    slot: Slot
    preference: float  # It is the policy's probability, so all candidates' add up to 1.
    features: np.void = field(repr=False, compare=False)

    @property
    def chance_of_blocking(self) -> float:
        """The chance that the container will be in the way of one that leaves earlier."""
        return float(self.features["blocking_chance"])

    @property
    def reasons(self) -> list[str]:
        """Facts that the policy saw. They describe the slot, and are not its reasoning."""
        features = self.features
        beneath = self.slot.tier - 1
        if features["splits_pair"]:
            return ["an empty stack, which splits a free pair of bays", self._room()]
        if not beneath and self.chance_of_blocking > 0:
            chance = f"{self.chance_of_blocking:.0%} chance that it blocks one behind it"
            return [f"an empty stack, with a {chance}", self._room()]
        if not beneath:
            return ["an empty stack: it blocks nothing", self._room()]
        ratio = math.exp(2 * float(features["slack"]))
        fit = f"after {ratio:.1f} times its own time left"
        if 0.8 < ratio < 1.25:
            fit = "about when it does"
        reasons = [
            f"{self.chance_of_blocking:.0%} chance that it blocks one of the {beneath} beneath",
            f"the first of them should leave {fit}",
        ]
        if own := round(float(features["own_call"]) * beneath):
            reasons.append(f"{own} of them leave on the same call")
        if features["top_blocks"] > 0.5:
            reasons.append("the top container probably needs a relocation anyway")
        return [*reasons, self._room()]

    def _room(self) -> str:
        if self.features["bay_refuge"] < SAFE_CHANCE:
            return "its bay has another safe stack for it"
        return "its bay has no other safe stack for it"


class Restacking(NamedTuple):
    """A housekeeping move that is worth making."""

    container: str
    advice: list[Advice]  # These slots all save enough, and the best comes first.


class Entry(NamedTuple):
    """What was advised, and what was done."""

    time: Time
    container: str
    kind: str  # It is place, relocate, housekeeping or retrieve.
    advised: Slot | None
    done: Slot | None  # It is None if a container left that was not known to be there.
    breaches: tuple[str, ...]
