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

MAX_ORDERS = 100_000  # One wave may have this many.
TOLERANCE = 1e-9  # A load may exceed the capacity by this share, for rounding.

Routing = Literal["exact", "s-shape", "return", "midpoint", "largest-gap", "combined"]
RuleName = Literal[
    "fcfs", "seed", "seed-far", "seed-large", "savings", "savings-large", "savings-small"
]
Size = Annotated[int, Meta(ge=1, le=MAX_ORDERS)]


class PickingSettings(SearchSettings, frozen=True):
    """The settings of the generator and of the single pass."""

    orders: tuple[Size, Size] = (20, 100)  # A generated wave has between these numbers of orders.
    # This share is unlike Henn and Wäscher's waves: small orders, other aisles, depots and carts.
    varied_share: Share = 0.0
    heuristics: tuple[RuleName, ...] = ()  # These rules are the actions. By default, all are.
    rounds: Annotated[int, Meta(ge=1, le=100)] = 8  # A pass has at most this many decisions.


class Lines(NamedTuple):
    """The order lines of a wave. Each array has the shape (lines,), and is in file order."""

    row: np.ndarray  # It is the file's data row, counted from 1.
    order: np.ndarray  # It is an index into `Wave.orders`.
    x: np.ndarray  # It is the x of the line's aisle.
    position: np.ndarray


class Shift(NamedTuple):
    """Carts go out in order, each to the first picker who is free. Times are in minutes."""

    due: np.ndarray  # (orders,): from the wave's start, and infinite if an order has none
    pickers: int
    speed: float
    line_minutes: float
    cart_minutes: float
    weight: float  # A minute of one order's lateness counts as this distance.


class PresentMethod(NamedTuple):
    """The site's present method, and what it costs on a wave."""

    method: str
    cost: float
    distance: float
    rerouted_distance: float  # The same carts walk this far under the wave's own routing.


@dataclass(frozen=True, eq=False)
class Wave:
    """Orders that may share carts. Those that fit no cart are only in `unassigned`."""

    layout: Layout = field(repr=False)
    lines: Lines = field(repr=False)
    orders: Sequence[str] = field(repr=False)  # These are ids, in order of arrival.
    loads: np.ndarray = field(repr=False)
    capacity: float = math.inf
    routing: Routing = "exact"
    name: str = "orders"
    shift: Shift | None = field(default=None, repr=False)
    present: PresentMethod | None = None
    # These are the texts of further columns, by role, with an entry for each line.
    labels: Mapping[str, Sequence[str]] = field(default_factory=dict, repr=False)
    unassigned: Sequence[Unassigned] = field(default=(), repr=False)
    # Each line has a quantity, which is NaN if it is no number. Without any, each counts as 1.
    quantities: np.ndarray | None = field(default=None, repr=False)

    @property
    def size(self) -> int:
        """The number of orders, plus 1 because the kernels number them from 1."""
        return len(self.orders) + 1

    @property
    def shape(self) -> int:
        """A constant, since waves of any size can share an environment."""
        return 0

    def fingerprint(self) -> bytes:
        """Return bytes that identify the wave, whatever the order of its lines."""
        arrays = (self.lines.x, self.lines.position, self.loads)
        return b"".join(np.sort(array).tobytes() for array in arrays)
