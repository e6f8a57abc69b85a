"""A picture of routes."""

from dataclasses import replace
from typing import Any

from stowline.problems.vrp.instance import Customers
from stowline.routing.plot import draw_cities
from stowline.routing.vehicles import plot as model_plot
from stowline.routing.vehicles.model import Routes, RoutingModel

_NUM_COLOURS = 10  # Matplotlib's default cycle has this many.


def plot(axes: Any, instance: Customers | RoutingModel, routes: Routes | None) -> None:
    """Draw an instance and any routes on Matplotlib axes."""
    if isinstance(instance, RoutingModel):
        model_plot.plot(axes, instance, routes)
    elif routes is not None and sum(map(len, routes)) < instance.size - 1:
        model_plot.plot(axes, instance.model, routes)  # It marks the customers that are left out.
    else:
        _plot_customers(axes, instance, routes)


def _plot_customers(axes: Any, customers: Customers, routes: Routes | None) -> None:
    """Draw the places, and each route in a colour of its own."""
    places = customers.places
    if customers.on_globe:
        places = replace(places, matrix=None, metric="great-circle")
    points, dot_size = draw_cities(axes, places)
    position = {name: index for index, name in enumerate(places.ids)}
    for number, route in enumerate(filter(None, routes or ())):
        stops = [position[name] for name in route]
        style = {"color": f"C{number % _NUM_COLOURS}", "zorder": 1}
        axes.plot(*points[stops].T, linewidth=max(0.4, dot_size / 2.5), **style)
        # The legs at the depot are faint, or they would hide everything near it.
        depot_legs = [stops[0], 0] if customers.is_open else [stops[0], 0, stops[-1]]
        axes.plot(*points[depot_legs].T, linewidth=max(0.3, dot_size / 5), alpha=0.3, **style)
