"""The scaling that the features of both kinds of look-ahead share."""

from stowline.jit.decorators import inline
from stowline.problems.tsp.kernels.tour import Tour
from stowline.problems.tsp.kernels.window import WINDOW_SIZE

MAX_FEATURE = 6.0  # Lengths are clipped to this many mean edges.


@inline
def scaled(length: float, unit: float) -> float:
    """Return a length, or a change in length, in clipped multiples of `unit`."""
    return max(-MAX_FEATURE, min(MAX_FEATURE, length / unit))


@inline
def share_unvisited(tour: Tour) -> float:
    """Return the unvisited cities as a share of the window, or just over 1 if they do not fit."""
    return min(WINDOW_SIZE + 1, tour.num_unvisited[0]) / WINDOW_SIZE
