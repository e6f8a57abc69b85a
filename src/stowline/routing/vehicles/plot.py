"""A picture of a `RoutingModel`: its depots, its routes by vehicle type, and what is left out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from stowline.routing.cities import Id
from stowline.routing.plot import draw_cities
from stowline.routing.vehicles.model import Routes, RoutingModel

# These are the colours of Matplotlib's default cycle, but for red, which marks what is unassigned.
_COLOURS = ("C0", "C1", "C2", "C4", "C5", "C6", "C7", "C8", "C9")
_LINE_STYLES = ("solid", "dashed", "dotted", "dashdot")
_MOST_TYPES_IN_LEGEND = 12
_MOST_NAMED_DEPOTS = 20
_LABEL_CHARACTERS = 24

Legend = list[tuple[Any, str]]  # Each entry has a line or a marker, and its label.


def plot(axes: Any, model: RoutingModel, routes: Routes | None) -> None:
    """Draw a model and any routes on Matplotlib axes.

    Each vehicle type has a style of its own. If the fleet has only one, each route has a colour.
    """
    places = model.places
    if model.on_globe:
        places = replace(places, matrix=None, metric="great-circle")
    points, dot_size = draw_cities(axes, places, mark_first=False)
    place_points = dict(zip(places.ids, points, strict=True))
    point_of = {depot.id: place_points[depot.location] for depot in model.depots}
    point_of |= {stop.id: place_points[stop.location] for stop in model.stops}
    legend = _draw_depots(axes, model, point_of)
    if routes is not None:
        legend += _draw_routes(axes, model, routes, point_of, dot_size)
        legend += _draw_left_out(axes, model, routes, point_of, dot_size)
    _draw_legend(axes, legend)


def _mark_unassigned(axes: Any, points: Sequence[np.ndarray], dot_size: float) -> Legend:
    style = {"color": "tab:red", "markeredgecolor": "white", "markeredgewidth": 0.5, "zorder": 4}
    return _mark(axes, points, "unassigned", marker="X", markersize=6 + dot_size, **style)


def _draw_legend(axes: Any, legend: Legend) -> None:
    """Put a legend below the picture. Its labels are shown as they are, whatever is in them."""
    if not legend:
        return
    handles = [handle for handle, _ in legend]
    is_narrow = axes.bbox.width / axes.figure.dpi < 4
    box = axes.legend(
        handles,
        ["-"] * len(handles),
        loc="upper center",
        bbox_to_anchor=(0.5, -0.04 if axes.get_xlabel() else 0),
        ncols=2 if is_narrow else 4,
        fontsize="x-small" if is_narrow else "small",
        frameon=False,
    )
    # Matplotlib would drop a label that begins with an underscore, and typeset one with dollars.
    for text, (_, label) in zip(box.get_texts(), legend, strict=True):
        text.set(text=label, parse_math=False)


def _draw_depots(axes: Any, model: RoutingModel, point_of: dict[Id, np.ndarray]) -> Legend:
    if not model.depots:
        return []
    points = np.array([point_of[depot.id] for depot in model.depots])
    style = {"color": "black", "markeredgecolor": "white", "markersize": 8, "zorder": 3}
    [marker] = axes.plot(*points.T, "s", **style)
    if 1 < len(model.depots) <= _MOST_NAMED_DEPOTS:
        backing = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 1}
        for depot, point in zip(model.depots, points, strict=True):
            offset = {"xytext": (6, 5), "textcoords": "offset points"}
            label = _short(depot.id)
            axes.annotate(label, point, fontsize="small", parse_math=False, bbox=backing, **offset)
    return [(marker, "depot")]


def _draw_routes(
    axes: Any, model: RoutingModel, routes: Routes, point_of: dict[Id, np.ndarray], dot_size: float
) -> Legend:
    used = [(each, route) for each, route in zip(model.vehicles, routes, strict=False) if route]
    counts = Counter(vehicle_type.name for vehicle_type, _ in used)
    rank = {name: index for index, name in enumerate(counts)}
    is_mixed = len({vehicle_type.name for vehicle_type in model.vehicle_types}) > 1
    depots = {depot.id for depot in model.depots}
    lines: dict[Id, Any] = {}
    for number, (vehicle_type, route) in enumerate(used):
        style = _style(rank[vehicle_type.name] if is_mixed else number % len(_COLOURS))
        path = [vehicle_type.start_depot, *route, vehicle_type.end_depot]
        visits = [name for name in path if name is not None]
        # A depot leaves a gap in the full line. Its legs are faint, or they would hide the rest.
        stops = [np.full(2, np.nan) if name in depots else point_of[name] for name in visits]
        width = max(0.7, dot_size / 2.5)
        [lines[vehicle_type.name]] = axes.plot(*np.transpose(stops), linewidth=width, **style)
        for leg in pairwise(visits):
            if depots.intersection(leg):
                ends = np.transpose([point_of[name] for name in leg])
                axes.plot(*ends, linewidth=0.6 * width, alpha=0.4, **style)
    if not is_mixed:
        return []
    legend = [(lines[name], f"{_short(name)} ({count})") for name, count in counts.items()]
    if len(legend) > _MOST_TYPES_IN_LEGEND:
        [blank] = axes.plot([], [], linestyle="none")
        more = f"and {len(legend) - _MOST_TYPES_IN_LEGEND} more types"
        legend = [*legend[:_MOST_TYPES_IN_LEGEND], (blank, more)]
    return legend


def _draw_left_out(
    axes: Any, model: RoutingModel, routes: Routes, point_of: dict[Id, np.ndarray], dot_size: float
) -> Legend:
    served = {name for route in routes for name in route}
    unassigned: list[np.ndarray] = []
    skipped: list[np.ndarray] = []
    for job in model.jobs:
        points = [point_of[stop.id] for stop in job.stops if stop.id not in served]
        (unassigned if model.is_required(job) else skipped).extend(points)
    style = {"marker": "o", "color": "0.6", "markerfacecolor": "white", "markeredgewidth": 0.6}
    legend = _mark(axes, skipped, "optional, left out", markersize=2 + dot_size, **style)
    return legend + _mark_unassigned(axes, unassigned, dot_size)


def _mark(axes: Any, points: Sequence[np.ndarray], label: str, **style: Any) -> Legend:
    if not len(points):
        return []
    [marker] = axes.plot(*np.transpose(points), linestyle="none", **style)
    return [(marker, f"{label} ({len(points):,})")]


def _style(index: int) -> dict[str, Any]:
    line_style = _LINE_STYLES[index // len(_COLOURS) % len(_LINE_STYLES)]
    return {"color": _COLOURS[index % len(_COLOURS)], "linestyle": line_style, "zorder": 1}


def _short(name: Id) -> str:
    text = " ".join(str(name).split())
    return text if len(text) <= _LABEL_CHARACTERS else f"{text[: _LABEL_CHARACTERS - 1]}…"
