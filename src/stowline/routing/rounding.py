"""Distances rounded as a user or a file's SCALE asks."""

import dataclasses
from typing import Literal

from stowline.core.errors import InputError
from stowline.routing.cities import Cities, Rounding

RoundingName = Literal["nearest", "tenths", "thousandths", "none"]
ROUNDINGS: dict[str, Rounding | None] = {
    "nearest": Rounding(decimals=0),
    "tenths": Rounding(decimals=1, is_cut=True),
    "thousandths": Rounding(decimals=3),
    "none": None,
}
_STRAIGHT_LINES = ("euclidean", "solomon", "EUC_2D", "EUC_3D", "CEIL_2D")


def with_rounding(cities: Cities, name: RoundingName | None) -> Cities:
    """Return the cities with that rounding instead of their own. None keeps their own."""
    if name is None:
        return cities
    if cities.metric not in (*_STRAIGHT_LINES, "great-circle", "matrix"):
        raise InputError(f"{cities.metric} distances define their own rounding; drop --rounding")
    metric = "euclidean" if cities.metric in _STRAIGHT_LINES else cities.metric
    return dataclasses.replace(cities, metric=metric, rounding=ROUNDINGS[name])
