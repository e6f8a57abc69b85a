"""Routes on the floor plan."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from stowline.core.words import counted
from stowline.problems.picking.instance import Wave
from stowline.problems.picking.layout import Layout, Point

MAX_DRAWN_CARTS = 4  # More would hide each other.
MAX_AISLE_LABELS = 13
ROUTE_SPACING = 0.007  # Routes lie this share of the warehouse apart, so that shared parts show.


def plot(axes: Any, wave: Wave, carts: Sequence[Sequence[int]] | None) -> None:
    """Draw the warehouse, all the picks, and the routes of the first few carts."""
    layout = wave.layout
    lines = wave.lines
    carts = carts or ()
    drawn = carts[:MAX_DRAWN_CARTS]
    extent = _draw_aisles(axes, layout)
    axes.plot(lines.x, lines.position, ".", color="0.6", markersize=2)
    for number, cart in enumerate(drawn):
        indices = np.searchsorted(lines.row, cart)
        picks = list(zip(lines.x[indices], lines.position[indices], strict=True))
        offset = (number - (len(drawn) - 1) / 2) * ROUTE_SPACING * extent
        axes.plot(*(_path(layout, picks) + offset).T, color=f"C{number}", linewidth=1.2)
        axes.plot(*(picks + offset).T, "o", color=f"C{number}", markersize=3.5)
    axes.plot(*layout.entrance.point, "s", color="black")
    which = f"the first {len(drawn)} of " if len(drawn) < len(carts) else ""
    axes.set(yticks=[], xlabel=f"{which}{counted(len(carts), 'cart')}")


def _draw_aisles(axes: Any, layout: Layout) -> np.ndarray:
    """Draw and label the aisles, and return the warehouse's width and depth."""
    x_by_aisle = layout.x_by_aisle
    aisle_x = list(x_by_aisle.values())
    all_x = [*aisle_x, layout.entrance.x]
    axes.vlines(aisle_x, layout.front, layout.back, color="0.9", linewidth=min(9, 150 / len(all_x)))
    axes.hlines(layout.cross_aisles, min(all_x), max(all_x), color="0.9", linewidth=9)
    step = 1 + len(aisle_x) // MAX_AISLE_LABELS
    names = list(x_by_aisle)
    axes.set_xticks(aisle_x[::step], names[::step], fontsize="x-small", parse_math=False)
    return np.array([np.ptp(all_x), layout.back - layout.front])


def _path(layout: Layout, picks: Sequence[Point]) -> list[Point]:
    """Return the corners of the shortest way from the depot along the picks and back."""
    depot = layout.entrance.point
    path = [depot]
    for (from_x, from_position), (to_x, to_position) in pairwise([depot, *picks, depot]):
        if from_x != to_x:
            _, cross_aisle = min(
                (abs(from_position - cross) + abs(to_position - cross), cross)
                for cross in layout.cross_aisles
            )
            path += [(from_x, cross_aisle), (to_x, cross_aisle)]
        path.append((to_x, to_position))
    return path
