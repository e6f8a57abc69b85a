"""A picture of a tour."""

from collections.abc import Sequence
from typing import Any

from stowline.routing.cities import Cities, Id
from stowline.routing.plot import draw_cities


def plot(axes: Any, cities: Cities, tour: Sequence[Id] | None) -> None:
    points, dot = draw_cities(axes, cities)
    if tour:
        position = {city: at for at, city in enumerate(cities.ids)}
        stops = [position[city] for city in (*tour, *([] if cities.is_open else tour[:1]))]
        axes.plot(*points[stops].T, color="tab:blue", linewidth=max(0.3, dot / 3), zorder=1)
