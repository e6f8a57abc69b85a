"""A picture of a plan's first moves, with a panel for each. The text format draws them all."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np

from stowline.problems.relocation import check
from stowline.problems.relocation.instance import Bay

MAX_PANELS = 12
MAX_PANELS_IF_CRAMPED = 4
MAX_FONT_SIZE = 9
MIN_FONT_SIZE = 2.5


def plot(axes: Any, bay: Bay, moves: Sequence[Sequence[int]] | None) -> None:
    """Draw the bay before each of the first relocations, or as it stands if there is none."""
    moves = moves or ()
    inches = axes.figure.get_figheight()
    is_cramped = inches <= 5 or bay.rows > 10
    max_panels = MAX_PANELS_IF_CRAMPED if is_cramped else MAX_PANELS
    num_panels = max(1, min(len(moves), max_panels))
    across = math.ceil(math.sqrt(num_panels * 0.75))
    down = math.ceil(num_panels / across)
    for index, lift in enumerate(islice(_lifts_to_draw(bay, moves), num_panels)):
        row, column = divmod(index, across)
        panel = axes.inset_axes((column / across, 1 - (row + 1) / down, 0.94 / across, 0.85 / down))
        shown = check.stacks_in_same_bays(bay, lift.origin, lift.target or lift.origin)
        font_size = 32 * inches / max(across * len(shown), 1.3 * down * bay.limit)
        stacks = [lift.stacks[stack] for stack in shown]
        _draw_stacks(panel, bay, stacks, min(MAX_FONT_SIZE, font_size))
        if lift.target is not None:
            start = (shown.index(lift.origin) + 0.5, len(lift.stacks[lift.origin]) - 0.2)
            end = (shown.index(lift.target) + 0.5, len(lift.stacks[lift.target]) + 0.5)
            _draw_arrow(panel, start, end)
            panel.set_title(f"move {index + 1} of {len(moves)}", fontsize="x-small", pad=2)
        panel.set(xticks=[], yticks=[])
    axes.set_axis_off()


def _lifts_to_draw(bay: Bay, moves: Sequence[Sequence[int]]) -> Iterable[check.Lift]:
    if not moves:
        return [check.Lift(origin=0, target=None, stacks=[list(stack) for stack in bay.stacks])]
    return (lift for lift in check.lifts(bay, moves) if lift.target is not None)


def _draw_stacks(panel: Any, bay: Bay, stacks: list[list[float]], font_size: float) -> None:
    """Shade each container by its place in the order of retrieval, and label it if that fits."""
    labels = np.unique([label for stack in bay.stacks for label in stack])
    grid = np.array([stack + [np.nan] * (bay.limit - len(stack)) for stack in stacks]).T
    shades = np.ma.masked_where(np.isnan(grid), np.searchsorted(labels, grid))
    panel.pcolormesh(shades, cmap="YlGnBu", vmin=0, vmax=1.8 * len(labels), edgecolors="white")
    if font_size > MIN_FONT_SIZE:
        for tier, column in np.argwhere(~np.isnan(grid)):
            text = f"{grid[tier, column]:g}"
            panel.text(column + 0.5, tier + 0.5, text, ha="center", va="center", size=font_size)


def _draw_arrow(panel: Any, start: tuple[float, float], end: tuple[float, float]) -> None:
    """Draw an arrow that arches upward, whichever way it points."""
    bend = 0.3 if start > end else -0.3
    style = {"arrowstyle": "->", "color": "tab:red", "connectionstyle": f"arc3,rad={bend}"}
    panel.annotate("", end, start, arrowprops=style)
