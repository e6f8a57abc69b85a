"""Classing one container at a time, as a live yard hears of it."""

import functools
from datetime import tzinfo
from typing import Any

from stowline.problems.yard.departures import dwell_number
from stowline.problems.yard.dwell.attributes import CLOCK, ROLES, clock_of, name_key
from stowline.problems.yard.dwell.classes import Classifier
from stowline.problems.yard.instance import DepartureParameters, YardSettings
from stowline.problems.yard.live.stays import Facts


class Describer:
    """Gives a live container the attributes, and so the class, that it would have in a log."""

    def __init__(self, settings: YardSettings, zone: tzinfo | None):
        self.features = settings.features
        self._zone = zone
        parameters = settings.departure_parameters or DepartureParameters()
        self._classifier = Classifier(parameters.by_attributes)
        self._has_classes = bool(parameters.by_attributes.classes)
        self._spellings = functools.lru_cache(64)(self._match)

    def number(self, facts: Facts, arrival: float) -> int:
        """Return the number of the distribution of dwell, for an arrival at this time."""
        if not self._has_classes:
            return dwell_number(facts.mode, facts.cargo)
        values: dict[str, Any] = {name: getattr(facts, field) for name, field in ROLES.items()}
        values.update(zip(CLOCK, clock_of(arrival, self._zone), strict=True))
        pairs, _ = self._spellings(tuple(facts.features))
        for name, spelling in pairs:
            if name not in ROLES or not values[name]:
                values[name] = facts.features[spelling]
        return self._classifier.of_container(facts.mode, facts.cargo, values)

    def doubt(self, facts: Facts) -> str | None:
        """Return why a feature's name may be misspelt, if it may."""
        _, doubt = self._spellings(tuple(facts.features))
        return doubt

    def _match(self, given: tuple[str, ...]) -> tuple[list[tuple[str, str]], str | None]:
        """Return the policy's features with their given names, and any doubt about them."""
        spellings = {name_key(str(name)): name for name in given}
        pairs = [
            (name, spellings.pop(name_key(name)))
            for name in self.features
            if name_key(name) in spellings
        ]
        missing = [name for name in self.features if name not in {*dict(pairs), *ROLES}]
        if not (missing and spellings):
            return pairs, None
        return pairs, (
            f"the policy reads the feature {missing[0]}, but the container has "
            f"{', '.join(map(str, spellings.values()))}; give None for an unknown value"
        )
