"""Routes on the floor plan."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from stowline.problems.picking.instance import Wave

DRAWN = 4  # carts; more would hide each other


def plot(axes: Any, wave: Wave, carts: Sequence[Sequence[int]] | None) -> None:
    layout, lines, entrance = wave.layout, wave.lines, wave.layout.entrance
    places, drawn = layout.places, (carts or ())[:DRAWN]
    x = [*places.values(), entrance.x]
    axes.vlines(x[:-1], layout.front, layout.back, color="0.9", linewidth=min(9, 150 / len(x)))
    axes.hlines(layout.cross_aisles, min(x), max(x), color="0.9", linewidth=9)
    axes.plot(lines.x, lines.position, ".", color="0.6", markersize=2)
    for number, cart in enumerate(drawn):
        at = np.searchsorted(lines.row, cart)
        picks, path = np.column_stack([lines.x[at], lines.position[at]]), [entrance[:2]]
        for a, b in pairwise([entrance[:2], *map(tuple, picks), entrance[:2]]):
            _, cross = min((abs(a[1] - it) + abs(b[1] - it), it) for it in layout.cross_aisles)
            path += [b] if a[0] == b[0] else [(a[0], cross), (b[0], cross), b]
        # Side by side, so that shared stretches show.
        aside = (
            (number - (len(drawn) - 1) / 2)
            * 0.007
            * np.array([np.ptp(x), layout.back - layout.front])
        )
        axes.plot(*(path + aside).T, color=f"C{number}", linewidth=1.2)
        axes.plot(*(picks + aside).T, "o", color=f"C{number}", markersize=3.5)
    axes.plot(*entrance[:2], "s", color="black")
    names = list(places)[:: 1 + len(places) // 13]
    axes.set_xticks([places[it] for it in names], names, fontsize="x-small", parse_math=False)
    axes.set(yticks=[], xlabel=f"the first {len(drawn)} of {len(carts or ())} carts")
