"""Proven optima: dynamic programming for tiny instances, and OR-Tools for small ones."""

import math

import numpy as np

from stowline.core.errors import require
from stowline.jit.decorators import inline, kernel, subroutine
from stowline.routing.cities import Cities
from stowline.routing.distances import full_matrix, with_penalties

TINY = 17  # Held–Karp takes up to this many cities, whose 2^16 subsets need tens of milliseconds.
SMALL = 60  # CP-SAT takes up to this many.
# CP-SAT counts its own units of work, about a second each, so results do not depend on the machine.
MAX_DETERMINISTIC_TIME = 20.0
PRECISION = 1e9  # CP-SAT needs whole numbers, and the longest edge is scaled to this.
FINE_PRECISION = 1e14  # It is the most at which a tour's length is still exact as a float.
NEGLIGIBLE = 1e-5  # A proof allows this much rounding, relative to the tour's median edge.


def is_tiny(cities: Cities, seconds: float) -> bool:
    """Return whether `held_karp` is done in that time. Up to eight cities, it always is."""
    size = cities.size
    return size <= 8 or (size <= TINY and 1e-9 * size**2 * 2**size < seconds)


def held_karp(cities: Cities) -> list[int]:
    """Return the best order of the cities. It takes a missing road only if every order does."""
    first, last = cities.ends
    middle = [city for city in range(cities.size) if city not in (first, last)]
    stops = np.array([*middle, first, last])
    order = np.empty(len(middle), np.int64)
    cost_to_go = np.empty((1 << len(middle), len(middle)))
    costs = with_penalties(full_matrix(cities))[np.ix_(stops, stops)]
    _held_karp(costs, cost_to_go, order)
    tour = [first, *stops[order].tolist()]
    return tour if last == first else [*tour, last]


def cp_sat(cities: Cities) -> tuple[list[int], bool] | None:
    """Return an order of the cities and whether it is optimal, or None if there are too many.

    The order is empty if the roads allow no tour.
    """
    if cities.size > SMALL:
        return None
    if cities.size <= 2:
        return held_karp(cities), True
    require("reference", "ortools")
    matrix = full_matrix(cities).copy()
    first, last = cities.ends
    if cities.is_open:
        matrix[last, first] = 0
    precision = PRECISION
    while True:
        costs, error = _whole_costs(matrix, precision)
        found = _solve_circuit(cities, costs)
        if found is None:
            return None
        order, is_proven = found
        if not order:
            return found
        edges = matrix[order, np.roll(order, -1)]
        if not edges.any() or error <= NEGLIGIBLE * np.median(edges[edges > 0]):
            return order, is_proven
        # Huge edges have drowned the others. No better tour has an edge longer than this tour.
        useless = np.isfinite(matrix) & (matrix > edges.sum())
        if precision == FINE_PRECISION and not useless.any():
            return order, False
        matrix[useless] = np.inf
        precision = PRECISION if useless.any() else FINE_PRECISION


def _whole_costs(matrix: np.ndarray, precision: float) -> tuple[np.ndarray, float]:
    """Return whole costs up to `precision`, and the largest rounding error in the matrix's unit."""
    roads = matrix[np.isfinite(matrix)]
    if roads.max() <= precision and (roads == roads.round()).all():
        return matrix, 0.0
    scale = precision / roads.max()
    if precision == FINE_PRECISION:  # A power of ten keeps decimals exact.
        scale = 10.0 ** math.floor(math.log10(scale))
    error = np.abs((roads * scale).round() / scale - roads).max()
    return (matrix * scale).round(), float(error)


def _solve_circuit(cities: Cities, costs: np.ndarray) -> tuple[list[int], bool] | None:
    """Return what `cp_sat` does, for whole costs that are infinite where there is no road."""
    from ortools.sat.python import cp_model

    first, last = cities.ends
    model = cp_model.CpModel()
    arcs = [(i, j) for i in range(cities.size) for j in range(cities.size) if i != j]
    used = {arc: model.new_bool_var("") for arc in arcs}
    model.add_circuit([(i, j, used[i, j]) for i, j in arcs])
    model.add_bool_and([~used[arc] for arc in arcs if math.isinf(costs[arc])])
    if cities.is_open:
        model.add(used[last, first] == 1)
    weights = [0 if math.isinf(costs[arc]) else int(costs[arc]) for arc in arcs]
    model.minimize(cp_model.LinearExpr.weighted_sum(list(used.values()), weights))
    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1  # Several workers would make the result depend on timing.
    solver.parameters.linearization_level = 2
    solver.parameters.cp_model_presolve = False
    solver.parameters.cp_model_probing_level = 0
    solver.parameters.symmetry_level = 0
    solver.parameters.catch_sigint_signal = False
    solver.parameters.max_deterministic_time = MAX_DETERMINISTIC_TIME
    status = solver.solve(model)
    if status == cp_model.INFEASIBLE:
        return [], True
    if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        return None
    successor = dict(arc for arc in arcs if solver.boolean_value(used[arc]))
    order = [first]
    while len(order) < cities.size:
        order.append(successor[order[-1]])
    return order, status == cp_model.OPTIMAL


@kernel
def _held_karp(costs: np.ndarray, cost_to_go: np.ndarray, order: np.ndarray) -> None:
    """Fill `order` with the best order of the n cities between the first stop and the last.

    `costs` is (n + 2, n + 2), with those two stops at the end. A subset has a bit for each of the
    n cities, and `cost_to_go[subset, city]` is the shortest way from `city` through the subset to
    the last stop.
    """
    num_cities = len(order)
    first = num_cities
    last = num_cities + 1
    for city in range(num_cities):
        cost_to_go[0, city] = costs[city, last]
    for subset in range(1, len(cost_to_go)):
        for city in range(num_cities):
            if not _contains(subset, city):
                _, length = _best_next(costs, cost_to_go, city, subset)
                cost_to_go[subset, city] = length

    city = first
    unvisited = len(cost_to_go) - 1
    for position in range(num_cities):
        city, _ = _best_next(costs, cost_to_go, city, unvisited)
        order[position] = city
        unvisited ^= 1 << city


@subroutine
def _best_next(
    costs: np.ndarray, cost_to_go: np.ndarray, city: int, subset: int
) -> tuple[int, float]:
    """Return the city of the subset to visit after `city`, and the length from `city` on."""
    best = 0
    shortest = np.inf
    for other in range(cost_to_go.shape[1]):
        if _contains(subset, other):
            length = costs[city, other] + cost_to_go[subset ^ (1 << other), other]
            if length < shortest:
                best = other
                shortest = length
    return best, shortest


@inline
def _contains(subset: int, city: int) -> bool:
    return (subset >> city) & 1 == 1
