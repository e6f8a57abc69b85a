"""Maps of a day, wave by wave: the routes that leave, the urgent orders and those that wait."""

import math
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from stowline.core.evaluator import Frame
from stowline.core.results import Solution
from stowline.core.words import counted
from stowline.problems.dispatch.check import routes_by_wave
from stowline.problems.dispatch.instance import Day, Wave
from stowline.problems.dispatch.prepared import prepared
from stowline.routing.cities import Cities, Id
from stowline.routing.plot import layout
from stowline.routing.vehicles.model import Client, Depot, Routes, RoutingModel

# Black, grey, orange and red are kept for the markers.
_ROUTE_COLOURS = ("C0", "C2", "C4", "C5", "C6", "C8", "C9")
_MARKERS: dict[str, dict[str, Any]] = {
    "depot": {"marker": "s", "color": "black", "markeredgecolor": "white", "zorder": 5},
    "urgent": {"marker": "^", "color": "tab:orange", "markeredgecolor": "0.2", "zorder": 4},
    "leaves early": {"marker": "o", "color": "0.15", "markeredgewidth": 0, "zorder": 3},
    "waits": {"marker": "o", "color": "0.5", "markerfacecolor": "white", "zorder": 1},
    "unserved": {"marker": "X", "color": "tab:red", "markeredgecolor": "white", "zorder": 6},
}
_SIZES = {"depot": 2.0, "urgent": 1.5, "leaves early": 1.0, "waits": 1.1, "unserved": 2.0}
_MAX_ASPECT = 2.0  # The label needs room even on the map of a long, thin region.
_MARGIN = 0.04
_ESTIMATED = "places estimated from the distances"


class _View(NamedTuple):
    """What one map shows."""

    wave: Wave
    routes: Routes
    marked: dict[str, list[Id]]  # It holds the ids that get each of the markers.


def plot(axes: Any, day: Day, solution: Solution | None) -> None:
    """Draw a small map of each wave on Matplotlib axes, or without a solution the day's orders."""
    point_of = _points(day.model)
    if solution is None or day.size == 0:
        marked = {"depot": _depots(day), "waits": [order.id for order in day.model.clients]}
        _draw_map(axes, day, point_of, _View(day.waves[0], [], marked), dot_size=4)
        return
    views = _views(day, solution)
    columns = _num_columns(len(views), point_of)
    rows = math.ceil(len(views) / columns)
    inches = axes.bbox.width / axes.figure.dpi / columns
    axes.set(xticks=[], yticks=[], frame_on=False)
    for index, view in enumerate(views):
        row, column = divmod(index, columns)
        bounds = (column / columns, 1 - (row + 1) / rows, 0.97 / columns, 0.97 / rows)
        panel = axes.inset_axes(bounds)
        _draw_map(panel, day, point_of, view, dot_size=min(4.0, 1.3 * inches))
        label = f"wave {view.wave.number}, {_time(day, view.wave.departure)}"
        style = {"fontsize": min(9.0, 3 + 3 * inches), "va": "top", "zorder": 7}
        panel.text(0.03, 0.97, label, transform=panel.transAxes, **style)
    _draw_legend(axes, day, views)


def frames(day: Day, solution: Solution) -> list[Frame]:
    """Return a map of each wave, with a sentence about it."""
    if day.size == 0:
        return []
    point_of = _points(day.model)
    views = _views(day, solution)

    def draw(view: _View, axes: Any) -> None:
        _draw_map(axes, day, point_of, view, dot_size=4)
        _draw_legend(axes, day, views)

    return [Frame(_caption(day, view), partial(draw, view)) for view in views]


def _num_columns(num_maps: int, point_of: dict[Id, np.ndarray]) -> int:
    """Return the number of columns with which the maps are largest in a square."""
    width, height = np.ptp(list(point_of.values()), axis=0)
    shape = np.clip(width / height, 1 / _MAX_ASPECT, _MAX_ASPECT) if height else _MAX_ASPECT
    choices = range(1, num_maps + 1)
    return min(choices, key=lambda columns: max(columns * shape, math.ceil(num_maps / columns)))


def _views(day: Day, solution: Solution) -> list[_View]:
    arrays = prepared(day)
    ids = np.array([client.id for client in day.model.clients], object)
    final_wave = len(day.waves) - 1
    is_served = np.zeros(day.size, bool)
    views = []
    for index, (wave, routes) in enumerate(routes_by_wave(day, solution).items()):
        names = {name for route in routes for name in route}
        leaves = np.array([name in names for name in ids])
        is_served |= leaves
        is_urgent = arrays.last_wave.clip(None, final_wave) == index
        may_wait = (arrays.first_wave <= index) & (arrays.last_wave > index)
        masks = {
            "urgent": leaves & is_urgent,
            "leaves early": leaves & ~is_urgent,
            "waits": ~is_served & may_wait,
            "unserved": ~is_served & is_urgent,
        }
        marked = {label: ids[mask].tolist() for label, mask in masks.items()}
        views.append(_View(wave, routes, {"depot": _depots(day), **marked}))
    return views


def _depots(day: Day) -> list[Id]:
    return [depot.id for depot in day.model.depots]


def _points(model: RoutingModel) -> dict[Id, np.ndarray]:
    """Return where each depot and order lies. The places of other days play no part."""
    places = model.places
    visited: list[Depot | Client] = [*model.depots, *model.clients]
    positions = places.positions([each.location for each in visited])
    used, row_of = np.unique(positions, return_inverse=True)
    if places.points is None:
        cities = Cities(matrix=places.data[np.ix_(used, used)])
    elif model.on_globe or places.metric in ("great-circle", "GEO"):
        cities = Cities(places.points[used], metric="GEO")
    else:
        cities = Cities(places.points[used, :2])
    return dict(zip((each.id for each in visited), layout(cities)[row_of], strict=True))


def _draw_map(
    axes: Any, day: Day, point_of: dict[Id, np.ndarray], view: _View, dot_size: float
) -> None:
    depots = set(_depots(day))
    vehicles = zip(day.model.vehicles, view.routes, strict=False)
    used = [(vehicle, route) for vehicle, route in vehicles if route]
    for number, (vehicle, route) in enumerate(used):
        path = [vehicle.start_depot, *route, vehicle.end_depot]
        legs = list(pairwise(name for name in path if name is not None))
        colour = _ROUTE_COLOURS[number % len(_ROUTE_COLOURS)]
        inner = [leg for leg in legs if depots.isdisjoint(leg)]
        _draw_legs(axes, point_of, inner, color=colour, linewidth=0.35 * dot_size)
        # The legs from and to a depot are faint, or they would hide the rest.
        outer = [leg for leg in legs if not depots.isdisjoint(leg)]
        _draw_legs(axes, point_of, outer, color=colour, linewidth=0.2 * dot_size, alpha=0.4)
    for label, names in view.marked.items():
        _mark(axes, label, [point_of[name] for name in names], dot_size)
    # Every wave shows the whole day's area, so that a place stays where it is from map to map.
    axes.update_datalim(list(point_of.values()))
    axes.margins(_MARGIN)
    axes.set(xticks=[], yticks=[])
    axes.set_aspect("equal", "datalim")
    axes.spines[:].set_color("0.8")


def _draw_legs(
    axes: Any, point_of: dict[Id, np.ndarray], legs: list[tuple[Id, Id]], **style: Any
) -> None:
    gap = np.full(2, np.nan)
    points = [point for start, end in legs for point in (point_of[start], point_of[end], gap)]
    axes.plot(*np.reshape(points, (-1, 2)).T, zorder=2, **style)


def _mark(axes: Any, label: str, points: list[np.ndarray], dot_size: float) -> Any:
    style = {"markeredgewidth": dot_size / 6, "markersize": _SIZES[label] * dot_size}
    style |= _MARKERS[label]
    [marker] = axes.plot(*np.reshape(points, (-1, 2)).T, linestyle="none", label=label, **style)
    return marker


def _draw_legend(axes: Any, day: Day, views: list[_View]) -> None:
    labels = [label for label in _MARKERS if any(view.marked[label] for view in views)]
    is_narrow = axes.bbox.width / axes.figure.dpi < 4
    axes.legend(
        handles=[_mark(axes, label, [], dot_size=4) for label in labels],
        title=_ESTIMATED if day.model.places.points is None else None,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=3 if is_narrow else len(labels),
        fontsize="x-small" if is_narrow else "medium",
        title_fontsize="x-small" if is_narrow else "medium",
        columnspacing=1,
        handletextpad=0.1,
        frameon=False,
    )


def _caption(day: Day, view: _View) -> str:
    counts = {label: len(names) for label, names in view.marked.items()}
    vehicles = sum(map(bool, view.routes))
    orders = counts["urgent"] + counts["leaves early"]
    text = f"Wave {view.wave.number}, at {_time(day, view.wave.departure)}, "
    if vehicles:
        text += f"sends {counted(vehicles, 'vehicle')} with {counted(orders, 'order')}"
        text += f" ({counts['urgent']:,} urgent)"
    else:
        text += "sends nothing"
    text += f", and keeps {counted(counts['waits'], 'order')} waiting."
    if counts["unserved"]:
        text += f" It leaves {counted(counts['unserved'], 'order')} unserved."
    return text


def _time(day: Day, moment: float) -> str:
    """Return a moment as hours and minutes, if the day's unit of time is known."""
    if not (day.model.clock or day.model.time_unit == "s"):
        return f"{moment:,.7g}"
    hours, minutes = divmod(round(moment if day.model.clock else moment / 60), 60)
    return f"{hours:02}:{minutes:02}"
