"""Classing one container at a time, as a live yard hears of it."""

import functools
from collections.abc import Mapping
from datetime import tzinfo
from typing import Any

from stowline.core.errors import InputError
from stowline.problems.yard.dwell.attributes import CLOCK, ROLES, clock_of, name_key
from stowline.problems.yard.dwell.classes import Classifier
from stowline.problems.yard.encoding import Arrival
from stowline.problems.yard.instance import DepartureParameters, YardSettings
from stowline.problems.yard.live.advice import Container


class Describer:
    """Gives a live container the attributes, and so the class, that it would have in a log."""

    def __init__(self, settings: YardSettings, zone: tzinfo | None):
        self.features = settings.features
        self._zone = zone
        parameters = settings.departure_parameters or DepartureParameters()
        self._classifier = Classifier(parameters.by_attributes)
        self._spellings = functools.lru_cache(64)(self._match)

    def number(self, container: Container, arrival: Arrival, seconds: float) -> int:
        """Return the number of the distribution of dwell, for an arrival at `seconds`."""
        given = container.features
        if not isinstance(given, Mapping):
            raise InputError(f"the features of {container.id} must map names to values")
        values: dict[str, Any] = {
            "line": container.line,
            "inbound_visit": container.inbound_visit,
            "outbound_visit": container.outbound_visit,
            "discharge_port": arrival.port,
            "cargo": arrival.cargo,
            "length_ft": arrival.length_ft,
            "weight_kg": arrival.weight_kg,
        }
        values.update(zip(CLOCK, clock_of(seconds, self._zone), strict=True))
        for name, spelling in self._spellings(tuple(given)):
            if name not in ROLES or not values[name]:
                values[name] = given[spelling]
        return self._classifier.of_container(arrival.mode, arrival.cargo, values)

    def _match(self, given: tuple[str, ...]) -> list[tuple[str, str]]:
        """Return the policy's features with their given names. Refuse what may be a misspelling."""
        spellings = {name_key(str(name)): name for name in given}
        pairs = [
            (name, spellings.pop(name_key(name)))
            for name in self.features
            if name_key(name) in spellings
        ]
        missing = [name for name in self.features if name not in {*dict(pairs), *ROLES}]
        if missing and spellings:
            raise InputError(
                f"the policy reads the feature {missing[0]}, but the container has "
                f"{', '.join(map(str, spellings.values()))}; give None for an unknown value"
            )
        return pairs
