"""Proven optima for small waves: every cart that fits, and set partitioning over them."""

import numpy as np

from stowline.problems.picking.instance import Wave
from stowline.problems.picking.rules import Batching

MOST_CARTS, MOST_ORDERS = 4000, 100
MOST_NODES = 300  # of the solver's tree, so that results do not depend on the machine


def is_additive(wave: Wave) -> bool:
    """Whether the cost is the sum of lengths that the kernels know exactly."""
    return len(wave.layout.cross_aisles) == 2 and not (wave.shift and wave.shift.weight)


def partition(wave: Wave) -> tuple[list[list[int]], bool] | None:
    """Carts, and whether they are proven optimal; None if there are too many to list."""
    if wave.size > MOST_ORDERS + 1 or not is_additive(wave):
        return None
    if not wave.orders:
        return [], True
    job = Batching(wave)
    load = job.floor.load.tolist()
    carts: list[tuple[tuple[int, ...], float]] = [((0,), 0.0)]
    for order in range(1, job.size):
        carts += [
            ((order, *cart), held + load[order]) for cart, held in carts if held + load[order] <= 1
        ]
        if len(carts) > MOST_CARTS:
            return None
    from scipy.optimize import LinearConstraint, milp
    from scipy.sparse import csr_array

    tour = np.array([order for cart, _ in carts[1:] for order in cart])
    column = np.append(0, (tour == 0).cumsum()[:-1])
    is_order = tour > 0
    # Before SciPy 1.15, `milp` refuses a matrix with 64-bit indices.
    indices = (tour[is_order] - 1).astype(np.int32), column[is_order].astype(np.int32)
    holds = csr_array((np.ones(is_order.sum()), indices))
    options = {"mip_rel_gap": 0, "node_limit": MOST_NODES, "presolve": False}
    found = milp(
        job.lengths(tour)[tour == 0],
        constraints=LinearConstraint(holds, 1, 1),
        integrality=1,
        options=options,
    )
    return None if found.x is None else (job.carts(tour[found.x[column] > 0.5]), found.status == 0)
