"""A picture of a tour."""

from collections.abc import Sequence
from typing import Any

from stowline.routing.cities import Cities, Id
from stowline.routing.plot import draw_cities


def plot(axes: Any, cities: Cities, tour: Sequence[Id] | None) -> None:
    """Draw the cities on Matplotlib axes, with the tour if there is one."""
    points, dot_size = draw_cities(axes, cities)
    if not tour:
        return
    position_of = {city: position for position, city in enumerate(cities.ids)}
    stops = [position_of[city] for city in tour]
    if not cities.is_open:
        stops.append(stops[0])
    axes.plot(*points[stops].T, color="tab:blue", linewidth=max(0.3, dot_size / 3), zorder=1)
