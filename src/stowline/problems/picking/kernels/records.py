"""The arrays that the picking kernels work on.

A *location* is a distinct point that a picker visits. Locations are numbered aisle by aisle, and by
depth within an aisle. *Depth* is measured from the outer cross aisle that is nearer to the depot,
which is called the *front*. A depot that stands between aisles gets an aisle of its own, of
infinite length, so that nobody walks through it.

Orders are numbered from 1, and those with near numbers pick in the same part of the warehouse. The
orders of a cart form a linked list: `next_order[order]` is the following one, or 0 at the end.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

# An unsigned index spares Numba's check for negative ones.
index = np.uint32

MAX_POLISHED_PICKS = 200  # A cart with more keeps its quick tour.


class RoutingMethod(IntEnum):
    """How a cart's route is found. All but the last are the user's routings."""

    EXACT = 0
    S_SHAPE = 1
    RETURN = 2
    MIDPOINT = 3
    LARGEST_GAP = 4
    COMBINED = 5
    INSERTION = 6  # It stands in for EXACT where there are several blocks.


class ProblemData(NamedTuple):
    """A wave and its warehouse, as arrays."""

    depth: np.ndarray  # (locations,)
    aisle: np.ndarray  # (locations,)
    aisle_x: np.ndarray  # (aisles,)
    aisle_length: np.ndarray  # (aisles,)
    cross_aisles: np.ndarray  # It holds their depths, in ascending order.
    first_line: np.ndarray  # (orders + 2,): where each order begins in `line_location`
    line_location: np.ndarray  # (lines,)
    load: np.ndarray  # (orders + 1,): each order's share of a cart's capacity
    depot: int  # It is the location at which a picker from the depot joins the aisles.
    approach: float  # It is the distance from the depot to that location and back.
    routing: int  # It is a `RoutingMethod`.
    descents: int  # A quick tour through several blocks is polished with this many.


class PartialTours(NamedTuple):
    """The length of the shortest partial tour in each of Ratliff and Rosenthal's classes.

    A partial tour covers all picks up to some aisle. Its class says how it meets that aisle's ends.
    """

    odd: float  # It has an odd number of edges at both ends.
    front: float  # It touches only the front.
    back: float  # It touches only the back.
    joined: float  # It has an even number of edges at both ends, and is in one piece.
    apart: float  # It has an even number at both ends, and is in two pieces that must still meet.


class AisleWays(NamedTuple):
    """The length of each way to collect the picks of one aisle."""

    through: float
    twice: float
    from_front: float
    from_back: float
    split: float  # The picker enters from both ends, and leaves out the largest gap.


NUM_CLASSES = len(PartialTours._fields)
NUM_WAYS = len(AisleWays._fields)

# Measuring notes this for each aisle, so that the route can be traced back.
AISLE_TRACE = np.dtype(
    [
        ("tours", np.float64, (NUM_CLASSES,)),  # These are the `PartialTours` before the aisle.
        ("ways", np.float64, (NUM_WAYS,)),
        ("crosses_to_front", np.bool_),  # Combined routing best reaches that end through the aisle.
        ("crosses_to_back", np.bool_),
    ],
    align=True,
)


class Route(NamedTuple):
    """Scratch space for one cart's route at a time."""

    marked: np.ndarray  # It has a bit for each location to visit. Measuring clears them.
    picks: np.ndarray  # Measuring lists the marked locations here, in ascending order.
    tour: np.ndarray  # It holds the same locations in walking order.
    trace: np.ndarray  # (aisles,) of AISLE_TRACE
    distances: np.ndarray  # (picks, picks): polishing tabulates them in the quick tour's order
    orders: np.ndarray  # (2, picks + 1): the best and the present tour of polishing

    @classmethod
    def allocate(cls, data: ProblemData) -> "Route":
        """Return scratch space that is large enough for any route."""
        num_locations = len(data.depth)
        num_polished = min(num_locations, MAX_POLISHED_PICKS) if data.descents else 0
        return cls(
            marked=np.zeros(num_locations // 64 + 1, np.uint64),
            picks=np.zeros(num_locations + 1, np.uint32),
            tour=np.zeros(num_locations + 1, np.uint32),
            trace=np.zeros(len(data.aisle_x), AISLE_TRACE),
            distances=np.zeros((num_polished, num_polished)),
            orders=np.zeros((2, num_polished + 1), np.uint32),
        )
