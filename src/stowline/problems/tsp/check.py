"""The TSP's checker, which shares no code with the kernels."""

from collections.abc import Sequence
from itertools import pairwise, starmap

from stowline.core.errors import Infeasible
from stowline.routing.check import distance_function, require_roads, total_length
from stowline.routing.cities import Cities, Id


def check(cities: Cities, tour: Sequence[Id]) -> float:
    """Return the tour's length, or raise `Infeasible` with what is wrong.

    The length is an int when it is a whole number in a metric of whole numbers.
    """
    position_of = {city: position for position, city in enumerate(cities.ids)}
    if len(tour) != len(position_of) or set(tour) != set(position_of):
        raise Infeasible("the tour does not visit every city exactly once")
    if cities.start is not None and tour[0] != cities.start:
        raise Infeasible(f"the tour does not begin at {cities.start}")
    if cities.is_open and cities.end is not None and tour[-1] != cities.end:
        raise Infeasible(f"the route does not end at {cities.end}")
    stops = [position_of[city] for city in tour]
    if not cities.is_open and len(stops) > 1:
        stops.append(stops[0])
    require_roads(cities, cities.matrix, stops)
    return total_length(cities, starmap(distance_function(cities), pairwise(stops)))
