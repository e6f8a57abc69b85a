"""Answers that need no search: one cart for a whole wave, and set partitioning for small waves."""

import numpy as np

from stowline.core.results import Answer
from stowline.problems.picking.instance import Wave
from stowline.problems.picking.rules import BatchingPlanner

MAX_CARTS = 4000
MAX_ORDERS = 100
MAX_NODES = 300  # The solver is limited by nodes, so that results do not depend on the machine.


def single_cart(wave: Wave, deadline: float) -> Answer | None:
    """Return one cart with all the orders, or None if more carts may be needed or cheaper.

    No two exact routes are shorter than one through all their picks.
    """
    fits = wave.loads.sum() <= wave.capacity
    is_one_cart_best = fits and wave.routing == "exact" and _is_cost_exact_distance(wave)
    if len(wave.orders) > 1 and not is_one_cart_best:
        return None
    tour = np.append(np.arange(1, wave.size), 0)
    carts = BatchingPlanner(wave).solution(tour, deadline)
    if wave.routing != "exact":
        return Answer(carts, wave.routing)
    if wave.layout.is_single_block:
        return Answer(carts, "ratliff-rosenthal", optimal=True)
    return Answer(carts, "lin-kernighan", optimal=False)


def set_partitioning(wave: Wave) -> Answer | None:
    """Choose the best of all carts that fit, or return None if there are too many to list."""
    if len(wave.orders) > MAX_ORDERS or not _is_cost_exact_distance(wave):
        return None
    if not wave.orders:
        return Answer([], "set-partitioning", optimal=True)
    planner = BatchingPlanner(wave)
    tour = _all_carts(planner.data.load.tolist())
    if tour is None:
        return None
    from scipy.optimize import LinearConstraint, milp
    from scipy.sparse import csr_array

    is_order = tour > 0
    cart_of_entry = np.append(0, np.cumsum(~is_order)[:-1])
    # Before SciPy 1.15, `milp` refuses a matrix with 64-bit indices.
    rows = (tour[is_order] - 1).astype(np.int32)
    columns = cart_of_entry[is_order].astype(np.int32)
    is_in_cart = csr_array((np.ones(len(rows)), (rows, columns)))
    result = milp(
        planner.lengths(tour)[~is_order],
        constraints=LinearConstraint(is_in_cart, 1, 1),
        integrality=1,
        options={"mip_rel_gap": 0, "node_limit": MAX_NODES, "presolve": False},
    )
    if result.x is None:
        return None
    is_chosen = result.x[cart_of_entry] > 0.5
    return Answer(planner.solution(tour[is_chosen]), "set-partitioning", optimal=result.status == 0)


def _is_cost_exact_distance(wave: Wave) -> bool:
    """Return whether the cost is only a sum of lengths that the kernels know exactly."""
    has_lateness_cost = wave.shift is not None and wave.shift.weight != 0
    return wave.layout.is_single_block and not has_lateness_cost


def _all_carts(loads: list[float]) -> np.ndarray | None:
    """Return a tour that lists every set of orders that fits, or None if there are too many."""
    load_of_cart: dict[tuple[int, ...], float] = {(): 0.0}
    for order in range(1, len(loads)):
        load_of_cart |= {
            (order, *cart): load + loads[order]
            for cart, load in load_of_cart.items()
            if load + loads[order] <= 1
        }
        if len(load_of_cart) > MAX_CARTS:
            return None
    return np.array([order for cart in load_of_cart if cart for order in (*cart, 0)])
