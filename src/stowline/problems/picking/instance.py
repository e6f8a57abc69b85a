"""A wave of orders, and the settings of its generator and environment."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal, NamedTuple

import numpy as np
from msgspec import Meta

from stowline.core.results import Unassigned
from stowline.core.settings import Share
from stowline.problems.picking.layout import Layout
from stowline.solving.local_search import SearchSettings

MAX_ORDERS = 100_000  # in one wave
TOLERANCE = 1e-9  # relative, on loads

Routing = Literal["exact", "s-shape", "return", "midpoint", "largest-gap", "combined"]
RuleName = Literal[
    "fcfs", "seed", "seed-far", "seed-large", "savings", "savings-large", "savings-small"
]
Size = Annotated[int, Meta(ge=1, le=MAX_ORDERS)]


class PickingSettings(SearchSettings, frozen=True):
    orders: tuple[Size, Size] = (20, 100)  # the fewest and the most
    # Waves unlike Henn and Wäscher's: small orders, and other aisles, depots and carts.
    varied_share: Share = 0.0
    heuristics: tuple[RuleName, ...] = ()  # the actions; by default all
    rounds: Annotated[int, Meta(ge=1, le=100)] = 8  # decisions in a pass, at the most


class Lines(NamedTuple):
    """An entry for each order line, in file order."""

    row: np.ndarray  # the file's data row, from 1
    order: np.ndarray  # its place in `Wave.orders`
    x: np.ndarray  # its aisle's
    position: np.ndarray


class Shift(NamedTuple):
    """Carts go out in order, each to the first picker who is free. Times are in minutes."""

    due: np.ndarray  # by order, from the wave's start; infinite if it has none
    pickers: int
    speed: float
    line_minutes: float
    cart_minutes: float
    weight: float  # the distance that a minute of one order's lateness counts as


class Present(NamedTuple):
    """The site's present method, and what it costs on a wave."""

    method: str
    cost: float
    distance: float


@dataclass(frozen=True, eq=False)
class Wave:
    """Orders that may share carts. Those that fit no cart are only in `unassigned`."""

    layout: Layout = field(repr=False)
    lines: Lines = field(repr=False)
    orders: Sequence[str] = field(repr=False)  # in order of arrival
    loads: np.ndarray = field(repr=False)
    capacity: float = math.inf
    routing: Routing = "exact"
    name: str = "orders"
    shift: Shift | None = field(default=None, repr=False)
    present: Present | None = None
    labels: Mapping[str, Sequence[str]] = field(default_factory=dict, repr=False)  # for pick lists
    unassigned: Sequence[Unassigned] = field(default=(), repr=False)

    @property
    def size(self) -> int:
        return len(self.orders) + 1

    @property
    def shape(self) -> int:
        return 0

    def fingerprint(self) -> bytes:
        return b"".join(
            np.sort(it).tobytes() for it in (self.lines.x, self.lines.position, self.loads)
        )
