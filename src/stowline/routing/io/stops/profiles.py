"""The matrices of a run, of which each kind of vehicle may have its own."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from stowline.core.errors import InputError
from stowline.io.options import without_columns
from stowline.io.tables import Document
from stowline.io.units import KILOMETRES, MINUTES
from stowline.routing.cities import Cities
from stowline.routing.io import json_matrix
from stowline.routing.io.stops import travel
from stowline.routing.io.stops.options import StopOptions
from stowline.routing.vehicles.model import Profile

SHARED = ""  # This is the key of a matrix that is given without a profile's name.
_NAME = r"\s*(\w[\w -]*)="
_KEYS_OF_AN_ANSWER = frozenset(("durations", "distances", "code", "error"))


class RoadMatrices(NamedTuple):
    """The matrices as they were read, by the name of their profile."""

    distances: dict[str, travel.Matrix]
    durations: dict[str, tuple[Cities, str]]  # Each has its unit.

    @property
    def names(self) -> list[str]:
        """The names of the profiles."""
        return [name for name in self.distances | self.durations if name != SHARED]

    @property
    def matrix(self) -> travel.Matrix | None:
        """The distances that the places of the model have."""
        return self.distances.get(SHARED) or next(iter(self.distances.values()), None)

    @property
    def matrices(self) -> list[Cities]:
        """All the matrices, with the distances first."""
        distances = [matrix.places for matrix in self.distances.values()]
        return distances + [places for places, _ in self.durations.values()]

    def minutes(self, name: str, places: Cities) -> np.ndarray | None:
        """Return the travel times of a profile in the order of `places`, if it has any."""
        if name not in self.durations:
            return None
        matrix, unit = self.durations[name]
        return MINUTES[unit] * travel.aligned(matrix, places, f"--durations {name}".strip())

    def profiles(self, places: Cities) -> dict[str, Profile]:
        """Return the profiles, with their distances in the unit of `matrix`."""
        return {
            name: Profile(self._lengths(name, places), self.minutes(name, places))
            for name in self.names
        }

    def _lengths(self, name: str, places: Cities) -> np.ndarray | None:
        if name not in self.distances or self.matrix is None:
            return None
        matrix, unit, _ = self.distances[name]
        lengths = travel.aligned(matrix, places, f"--matrix {name}")
        if unit and self.matrix.unit:
            return lengths * (KILOMETRES[unit] / KILOMETRES[self.matrix.unit])
        return lengths


def read_distances(options: StopOptions) -> dict[str, travel.Matrix]:
    """Return the matrices that `--matrix` names."""
    sources = _by_profile(options.matrix, options)
    return {name: travel.read_matrix(source, options) for name, source in sources.items()}


def read_durations(options: StopOptions) -> dict[str, tuple[Cities, str]]:
    """Return the matrices that `--durations` names, each with its unit."""
    sources = _by_profile(options.durations, options)
    return {name: travel.read_durations(source, options) for name, source in sources.items()}


def _by_profile(source: Any, options: StopOptions) -> dict[str, Any]:
    """Return the sources in `van=FILE,bike=FILE`, a dict or a JSON object, or else the one."""
    if source is None:
        return {}
    if options.fleet is None:
        return {SHARED: source}
    if isinstance(source, str):
        parts = re.split(r",(?=\s*\w[\w -]*=)", source)
        if re.match(_NAME, parts[-1]) and not Path(source).is_file():
            matches = {part: re.match(_NAME, part) for part in parts}
            return {
                match[1].strip() if match else SHARED: part[match.end() if match else 0 :]
                for part, match in matches.items()
            }
        return _in_one_file(source, options)
    return source if _has_profiles(source) else {SHARED: source}


def _in_one_file(source: str, options: StopOptions) -> dict[str, Any]:
    text = Document(source, without_columns(options), side=True).text
    if not text.lstrip().startswith("{"):
        return {SHARED: source}
    content = json_matrix.parse(text, Path(source))
    if not _has_profiles(content):
        return {SHARED: source}
    if not all(isinstance(matrix, dict | list) for matrix in content.values()):
        raise InputError("expected a matrix, or an object with a matrix for each profile", source)
    return dict(content)


def _has_profiles(source: Any) -> bool:
    return isinstance(source, dict) and bool(source) and _KEYS_OF_AN_ANSWER.isdisjoint(source)
