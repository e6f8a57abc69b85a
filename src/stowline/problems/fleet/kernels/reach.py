"""Breadth-first search for the cells that one cell reaches."""

import numpy as np

from stowline.jit.decorators import kernel
from stowline.problems.fleet.instance import NO_CELL


@kernel
def mark_reached(
    neighbours: np.ndarray, start: int, is_reached: np.ndarray, queue: np.ndarray
) -> None:
    """Set `is_reached`, which must begin all False, for `start` and every cell that it leads to."""
    is_reached[start] = True
    queue[0] = start
    num_done = 0
    num_queued = 1
    while num_done < num_queued:
        cell = queue[num_done]
        num_done += 1
        for other in neighbours[cell]:
            if other != NO_CELL and not is_reached[other]:
                is_reached[other] = True
                queue[num_queued] = other
                num_queued += 1
