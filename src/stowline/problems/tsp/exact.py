"""Proven optima: dynamic programming for tiny instances, and OR-Tools for small ones."""

import numpy as np

from stowline.core.errors import require
from stowline.core.kernels import kernel, subroutine
from stowline.problems.tsp.instance import Cities
from stowline.problems.tsp.maps import full_matrix

TINY = 17  # 2^16 subsets take some tens of milliseconds
SMALL = 60
# In CP-SAT's own units of work, about a second each, so that results do not depend on the machine.
EFFORT = 20.0
PRECISION = 1e9  # CP-SAT needs whole numbers; the longest edge becomes this


def is_tiny(cities: Cities, seconds: float) -> bool:
    """Whether `held_karp` is done in that time."""
    count = cities.size
    return count <= 8 or (count <= TINY and 1e-9 * count**2 * 2**count < seconds)


def held_karp(cities: Cities) -> list[int]:
    first, last = cities.ends
    middle = [city for city in range(cities.size) if city not in (first, last)]
    stops = np.array([*middle, first, last])
    order = np.empty(len(middle), np.int64)
    best = np.empty((1 << len(middle), len(middle)))
    _held_karp(full_matrix(cities)[np.ix_(stops, stops)], best, order)
    return [first, *stops[order].tolist(), *([last] if last != first else [])]


def cp_sat(cities: Cities) -> tuple[list[int], bool] | None:
    """An order of the cities and whether it is proven optimal; None if there are too many."""
    if cities.size > SMALL:
        return None
    if cities.size <= 2:
        return held_karp(cities), True
    require("reference", "ortools")
    from ortools.sat.python import cp_model

    matrix, (first, last) = full_matrix(cities), cities.ends
    if matrix.max() > PRECISION or (matrix != matrix.round()).any():
        matrix = matrix * (PRECISION / matrix.max())
    costs = matrix.round().astype(np.int64).tolist()
    model = cp_model.CpModel()
    arcs = [(i, j) for i in range(cities.size) for j in range(cities.size) if i != j]
    used = {arc: model.new_bool_var("") for arc in arcs}
    model.add_circuit([(i, j, used[i, j]) for i, j in arcs])
    if cities.is_open:
        model.add(used[last, first] == 1)
    model.minimize(
        cp_model.LinearExpr.weighted_sum(list(used.values()), [costs[i][j] for i, j in arcs])
    )
    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    solver.parameters.linearization_level = 2
    solver.parameters.cp_model_presolve = False
    solver.parameters.cp_model_probing_level = 0
    solver.parameters.symmetry_level = 0
    solver.parameters.catch_sigint_signal = False
    solver.parameters.max_deterministic_time = EFFORT
    status = solver.solve(model)
    if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        return None
    after = dict(arc for arc in arcs if solver.boolean_value(used[arc]))
    order = [first]
    while len(order) < cities.size:
        order.append(after[order[-1]])
    return order, status == cp_model.OPTIMAL


@kernel
def _held_karp(cost: np.ndarray, best: np.ndarray, order: np.ndarray) -> None:
    """`best[subset, city]`: the shortest way from `city` through `subset` to the last stop."""
    count = len(order)
    first, last = count, count + 1
    for subset in range(len(best)):
        for city in range(count):
            if not subset >> city & 1:
                onward = _best_next(cost, best, city, subset)[1] if subset else cost[city, last]
                best[subset, city] = onward
    city, subset = first, len(best) - 1
    for at in range(count):
        order[at] = city = _best_next(cost, best, city, subset)[0]
        subset ^= 1 << city


@subroutine
def _best_next(cost: np.ndarray, best: np.ndarray, city: int, subset: int) -> tuple[int, float]:
    choice, shortest = 0, np.inf
    for other in range(best.shape[1]):
        if subset >> other & 1:
            length = cost[city, other] + best[subset ^ (1 << other), other]
            if length < shortest:
                choice, shortest = other, length
    return choice, shortest
