"""Routes that may end anywhere, restated with fixed ends for the solvers."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from stowline.routing.cities import MAX_MATRIX, Cities, Id
from stowline.routing.distances import distances_from, full_matrix, longest_road

MOST_POINTS = 2000  # Beyond this, tabulating the distances takes longer than a short search.


def has_room_for_dummy(cities: Cities) -> bool:
    """Return whether the cities are few enough for the matrix that a dummy city needs."""
    return cities.size <= (MOST_POINTS if cities.matrix is None else MAX_MATRIX - 1)


def with_dummy_city(cities: Cities, toll: float = 0.0) -> Cities:
    """Return cities in which a dummy city, placed last and `toll` from all others, is the free end.

    The ids of the result are positions. Cities without a free end are returned as they are.
    """
    if not cities.has_free_end:
        return cities
    if not has_room_for_dummy(cities):
        return with_farthest_ends(cities)
    dummy = cities.size
    first = dummy if cities.start is None else cities.ids.index(cities.start)
    last = dummy if cities.end is None else cities.ids.index(cities.end)
    plan = cities.positions(cities.plan)
    if plan:
        plan = [dummy, *plan] if first == dummy else [*plan, dummy]
    matrix = np.pad(full_matrix(cities), (0, 1), constant_values=toll)
    return Cities(matrix=matrix, start=first, end=last, name=cities.name, plan=plan)


def with_farthest_ends(cities: Cities) -> Cities:
    """Return cities whose free end is fixed: where their plan has it, or else farthest away."""
    if not cities.has_free_end:
        return cities
    start = cities.plan[0] if cities.plan else cities.start
    end = cities.plan[-1] if cities.plan else cities.end
    if start is None:
        start = cities.ids[_farthest(cities, 0 if end is None else cities.ids.index(end))]
    if end is None:
        end = cities.ids[_farthest(cities, cities.ids.index(start))]
    return dataclasses.replace(cities, start=start, end=end, open=False)


def ids_in_order(ids: Sequence[Id], order: Sequence[int]) -> list[Id]:
    """Return the ids at these positions, without any dummy city."""
    return [ids[position] for position in order if position < len(ids)]


def typical_distance(cities: Cities) -> float:
    """Return the median length of the roads from the first city."""
    distances = distances_from(cities, 0)
    longest = np.inf if cities.matrix is None else longest_road(cities.matrix)
    return float(np.median(distances[distances <= longest]))


def _farthest(cities: Cities, origin: int) -> int:
    """Return the position of the city, other than `origin`, that lies farthest from it."""
    distances = distances_from(cities, origin).copy()
    distances[origin] = -1
    return int(distances.argmax())
