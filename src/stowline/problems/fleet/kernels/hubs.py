"""Choosing hubs so that every cell lies a few moves from one."""

import numpy as np

from stowline.jit.decorators import kernel


@kernel
def choose_hubs(
    neighbours: np.ndarray,
    candidates: np.ndarray,
    reach: int,
    moves_from_hub: np.ndarray,
    queue: np.ndarray,
) -> None:
    """Make a hub of each candidate, in turn, that no earlier hub reaches in `reach` moves.

    `moves_from_hub` must begin above `reach` for every cell, and ends at 0 for the hubs.
    """
    for hub in candidates:
        if moves_from_hub[hub] <= reach:
            continue
        moves_from_hub[hub] = 0
        queue[0] = hub
        num_done = 0
        num_queued = 1
        while num_done < num_queued:
            cell = queue[num_done]
            num_done += 1
            for other in neighbours[cell]:
                if moves_from_hub[cell] + 1 < moves_from_hub[other]:
                    moves_from_hub[other] = moves_from_hub[cell] + 1
                    queue[num_queued] = other
                    num_queued += 1
