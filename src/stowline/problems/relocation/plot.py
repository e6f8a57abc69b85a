"""A picture of a plan's first moves. The text format draws them all."""

import math
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from stowline.problems.relocation import check
from stowline.problems.relocation.instance import Bay

PANELS = 12


def plot(axes: Any, bay: Bay, moves: Sequence[Sequence[int]] | None) -> None:
    moved = (it for it in check.lifts(bay, moves or ()) if it.target is not None)
    count = min(
        len(moves or ()), PANELS if axes.figure.get_figheight() > 5 and bay.rows <= 10 else 4
    )
    across = math.ceil(math.sqrt(max(count, 1) * 0.75))
    down, ranks = (
        math.ceil(max(count, 1) / across),
        np.unique([it for stack in bay.stacks for it in stack]),
    )
    frames = (
        islice(moved, count) if count else [check.Lift(0, None, [list(it) for it in bay.stacks])]
    )
    for number, (origin, target, stacks) in enumerate(frames):
        row, column = divmod(number, across)
        panel = axes.inset_axes((column / across, 1 - (row + 1) / down, 0.94 / across, 0.85 / down))
        shown = check.beside(bay, origin, target or origin)
        grid = np.array([stacks[at] + [np.nan] * (bay.limit - len(stacks[at])) for at in shown]).T
        shades = np.ma.masked_where(np.isnan(grid), np.searchsorted(ranks, grid))
        panel.pcolormesh(shades, cmap="YlGnBu", vmin=0, vmax=1.8 * len(ranks), edgecolors="white")
        size = min(
            9, 32 * axes.figure.get_figheight() / max(across * len(shown), 1.3 * down * bay.limit)
        )
        for tier, at in np.argwhere(~np.isnan(grid)) if size > 2.5 else ():
            panel.text(
                at + 0.5, tier + 0.5, f"{grid[tier, at]:g}", ha="center", va="center", size=size
            )
        if target is not None:
            start, end = (
                (shown.index(it) + 0.5, len(stacks[it]) + up)
                for it, up in ((origin, -0.2), (target, 0.5))
            )
            bend = f"arc3,rad={0.3 * np.sign(start[0] - end[0])}"
            panel.annotate(
                "",
                end,
                start,
                arrowprops={"arrowstyle": "->", "color": "tab:red", "connectionstyle": bend},
            )
            panel.set_title(f"move {number + 1} of {len(moves or ())}", fontsize="x-small", pad=2)
        panel.set(xticks=[], yticks=[])
    axes.set_axis_off()
