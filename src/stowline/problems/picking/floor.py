"""A wave as the kernels see it: distinct spots, aisle by aisle, and a cart as a set of bits.

Depths are measured from the cross aisle that is nearer to the depot. Orders are numbered from 1,
so that those with near numbers pick in the same part of the floor.
"""

from typing import NamedTuple, get_args

import numpy as np

from stowline.jit.decorators import inline, int64
from stowline.problems.picking.instance import TOLERANCE, Routing, Wave

ROUTINGS: tuple[str, ...] = get_args(Routing)
EXACT, S_SHAPE, RETURN, MIDPOINT, LARGEST_GAP, COMBINED, BLOCKS = range(7)
index = np.uint32


class Floor(NamedTuple):
    depth: np.ndarray  # by spot
    column: np.ndarray  # by spot. Columns are the aisles, and the depot's x if it has its own
    x: np.ndarray  # by column
    length: np.ndarray  # by column; infinite where there is no aisle to walk
    cross: np.ndarray  # the cross aisles' depths
    starts: np.ndarray  # by order, where its spots begin
    spots: np.ndarray
    load: np.ndarray  # by order, as a share of the capacity
    depot: int  # a spot
    approach: float  # there and back
    routing: int


class Trolley(NamedTuple):
    """Scratch for one cart at a time."""

    marked: np.ndarray  # a bit for each spot; measuring clears them
    picks: np.ndarray  # the marked spots, in order
    tour: np.ndarray
    table: np.ndarray  # by column: what the dynamic programmes found


class Plan:
    """A wave's floor, and the way back to its lines."""

    def __init__(self, wave: Wave, routing: str | None = None):
        layout, lines, self.wave = wave.layout, wave.lines, wave
        self.entrance = entrance = layout.entrance
        self.routing = routing or wave.routing
        base = min(layout.front, layout.back, key=lambda it: abs(it - entrance.position))
        aisles = list(layout.places.values())
        x = np.unique(np.array([*aisles, entrance.x], float))
        column = np.searchsorted(x, np.append(lines.x, entrance.x))
        depth = np.abs(np.append(lines.position, entrance.position) - base)
        spots, spot_of = np.unique(column + 1j * depth, return_inverse=True)
        self.spot_of = spot_of[:-1]

        count = len(wave.orders)
        right, left, deep = np.zeros(count), np.full(count, np.inf), np.zeros(count)
        np.maximum.at(right, lines.order, column[:-1])
        np.minimum.at(left, lines.order, column[:-1])
        np.maximum.at(deep, lines.order, depth[:-1])
        self.origin = np.append(
            -1, np.lexsort((deep, left, right))
        )  # each order's place in the wave
        number = self.origin[1:].argsort() + 1
        self.by_order = np.argsort(number[lines.order], kind="stable")  # lines
        starts = np.searchsorted(number[lines.order][self.by_order], np.arange(count + 2))
        several = len(layout.cross_aisles) > 2 and self.routing == "exact"
        self.floor = Floor(
            spots.imag.copy(),
            spots.real.astype(np.uint32),
            x,
            np.where(np.isin(x, aisles), layout.back - layout.front, np.inf),
            np.sort(np.abs(np.array(layout.cross_aisles, float) - base)),
            starts.astype(np.uint32),
            self.spot_of[self.by_order].astype(np.uint32),
            np.append(0, wave.loads[self.origin[1:]] / (wave.capacity * (1 + TOLERANCE))),
            int(spot_of[-1]),
            2.0 * entrance.approach,
            BLOCKS if several else ROUTINGS.index(self.routing),
        )

    def trolley(self) -> Trolley:
        spots, columns = len(self.floor.depth), len(self.floor.x)
        picks, tour = np.zeros((2, spots + 1), np.uint32)
        return Trolley(np.zeros(spots // 64 + 1, np.uint64), picks, tour, np.zeros((columns, 10)))


@inline
def mark_spot(trolley: Trolley, spot: int) -> None:
    trolley.marked[index(spot) >> index(6)] |= np.uint64(1) << np.uint64(spot & 63)


@inline
def mark(floor: Floor, trolley: Trolley, order: int) -> None:
    for at in range(int64(floor.starts[index(order)]), int64(floor.starts[index(order + 1)])):
        mark_spot(trolley, floor.spots[index(at)])


@inline
def mark_all(floor: Floor, trolley: Trolley, first: int, following: np.ndarray) -> None:
    """A list of orders, which ends with 0."""
    while first:
        mark(floor, trolley, first)
        first = int64(following[index(first)])
