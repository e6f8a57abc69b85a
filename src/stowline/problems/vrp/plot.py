"""A picture of routes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from stowline.problems.vrp.instance import Customers
from stowline.routing.cities import Id
from stowline.routing.plot import draw_cities


def plot(axes: Any, customers: Customers, routes: Sequence[Sequence[Id]] | None) -> None:
    places = customers.places
    points, dot = draw_cities(
        axes, replace(places, matrix=None, metric="great-circle") if customers.on_globe else places
    )
    position = {name: at for at, name in enumerate(places.ids)}
    for number, route in enumerate(routes or ()):
        stops, style = [position[it] for it in route], {"color": f"C{number % 10}", "zorder": 1}
        axes.plot(*points[stops].T, linewidth=max(0.4, dot / 2.5), **style)
        # Faint, or they would hide everything near the depot.
        ends = [stops[0], 0] + [stops[-1]] * (not customers.is_open)
        axes.plot(*points[ends].T, linewidth=max(0.3, dot / 5), alpha=0.3, **style)
