"""Reading the times, containers and places that a live yard is given."""

import functools
import math
from collections.abc import Mapping, Sequence
from datetime import datetime, tzinfo
from typing import Any

import numpy as np

from stowline.core.errors import InputError
from stowline.io.dates import to_seconds
from stowline.io.spellings import YEARS
from stowline.problems.yard import imo
from stowline.problems.yard.encoding import MAX_WEIGHT_KG
from stowline.problems.yard.ground import Stack
from stowline.problems.yard.io.codes import (
    USUAL_LENGTH_FT,
    cargo_of,
    mode_number,
    size_type,
    slot_number,
)
from stowline.problems.yard.io.weights import kilograms
from stowline.problems.yard.layout import Layout
from stowline.problems.yard.live.advice import Container
from stowline.problems.yard.live.messages import Unit
from stowline.problems.yard.live.stays import Facts

_EARLIEST = to_seconds(datetime(YEARS.start, 1, 2), None)
_LATEST = to_seconds(datetime(YEARS.stop - 1, 12, 30), None)


class Reader:
    """Gives inputs the meaning that they would have in a log of this layout and zone."""

    def __init__(self, layout: Layout, zone: tzinfo | None):
        self.zone = zone
        self._kind_of = functools.lru_cache(1024)(functools.partial(_kind_of, layout))

    def seconds(self, time: Any) -> float:
        """Return a datetime or a time in ISO 8601 as seconds since 1970."""
        try:
            moment = datetime.fromisoformat(time) if isinstance(time, str) else time
            seconds = to_seconds(moment, self.zone)
        except (ValueError, AttributeError, OverflowError):
            seconds = math.nan
        if math.isnan(seconds):
            raise InputError(f"{time!r} is neither a datetime nor a time in ISO 8601")
        return seconds

    def moment(self, time: Any) -> float:
        """Return the `seconds` of something that happens, which no placeholder can stand for."""
        seconds = self.seconds(time)
        if not _EARLIEST <= seconds <= _LATEST:
            raise InputError(f"{time!r} is not between {YEARS.start} and {YEARS.stop - 1}")
        return seconds

    def optional(self, time: Any) -> float | None:
        """Return the `seconds` of a time, or None for a blank or a placeholder like 9999-12-31."""
        if not time:
            return None
        seconds = self.seconds(time)
        return seconds if _EARLIEST <= seconds <= _LATEST else None

    def facts(self, container: Container | Unit) -> Facts:
        """Return what is known of an arrival."""
        size = USUAL_LENGTH_FT if container.length_ft is None else container.length_ft
        length_ft, cargo, imo_class, mode = self._kind_of(
            str(size),
            text_of(container.cargo),
            text_of(container.imo_class),
            text_of(container.outbound_mode),
        )
        features = {} if container.features is None else container.features
        if not isinstance(features, Mapping):
            raise InputError(f"the features of {container.id} must map names to values")
        weight_kg = kilograms(container.weight_kg or 0)
        return Facts(
            length_ft,
            cargo,
            None if math.isnan(weight_kg) else min(weight_kg, MAX_WEIGHT_KG),
            mode,
            text_of(container.outbound_visit),
            text_of(container.discharge_port),
            self.optional(container.planned_departure),
            self.optional(container.appointment),
            imo_class,
            text_of(container.line),
            text_of(container.inbound_visit),
            dict(features),
        )


def text_of(value: object) -> str:
    """Return a name that may be a number or missing as text."""
    return "" if value is None else str(value).strip()


def stack_of(place: Any) -> Stack:
    """Return a place's block, bay and row. Letters count from A, which is 1."""
    if not isinstance(place, Sequence | np.ndarray) or isinstance(place, str) or len(place) < 3:
        raise InputError(f"{place!r} is not a block, a bay and a row")
    block, bay, row = place[:3]
    return str(block), number_of(bay), number_of(row)


def number_of(value: object) -> int:
    """Return the number of a bay, a row or a tier."""
    return value if isinstance(value, int) else slot_number(str(value))


def stack_name(stack: Stack) -> str:
    """Return a stack as messages name it."""
    return "-".join(map(str, stack))


def _kind_of(
    layout: Layout, size: str, cargo: str, classes: str, mode: str
) -> tuple[int, str, str, int]:
    """Return a container's length in feet, its cargo, its IMO class and its outbound mode."""
    length_ft, is_reefer = size_type(size)
    imo_class = imo.imo_class(classes)
    return length_ft, cargo_of(cargo, is_reefer, imo_class, layout), imo_class, mode_number(mode)
